use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::Float32Array;

use super::*;

fn refusal<T>(result: Result<T>) -> String {
    result.err().unwrap().to_string()
}

fn writer_with(field: Field) -> Result<Ca3Writer<Vec<u8>>> {
    let mut writer = Ca3Writer::new(Vec::new(), "test.ca3", WriterOptions::default())?;
    writer.add_clock(Clock::reference("host"))?;
    writer.add_stream(Stream::signal("gaze", "host", Ratio::NANOSECOND, vec![field]))?;
    Ok(writer)
}

#[test]
fn an_absent_value_must_be_zero_in_every_element() {
    let mut writer = writer_with(
        Field::new("xy", Type::array(&[2], Scalar::F32)).with_validity(Validity::PerField),
    )
    .unwrap();
    let values =
        arrays::reshape(Arc::new(Float32Array::from(vec![0.0, 0.0, 0.0, 4.0])), &[2]).unwrap();
    let with_codes = |codes: [u8; 2]| {
        Batch::new(vec![0, 1], vec![values.clone()]).with_validity(0, codes.to_vec())
    };
    assert_eq!(
        refusal(writer.append(0, &with_codes([1, 1]))),
        "stream \"gaze\": field \"xy\": sample 1 is marked absent but holds a value"
    );
    assert!(refusal(writer.append(0, &with_codes([77, 0]))).contains("code 77"));
    writer.append(0, &with_codes([Reason::DROPOUT, Reason::CLIPPED])).unwrap();
    assert_eq!(open(writer.seal().unwrap().0).sample_count(0), 2);
}

#[test]
fn a_null_is_never_turned_into_a_zero() {
    let mut writer = writer_with(Field::new("x", Scalar::F32)).unwrap();
    let batch = Batch::new(vec![0], vec![Arc::new(Float32Array::from(vec![None]))]);
    assert!(refusal(writer.append(0, &batch)).contains("no null"));
}

#[test]
fn a_unit_that_is_not_ucum_must_say_so() {
    assert!(
        refusal(writer_with(Field::new("x", Scalar::F32).with_unit(Unit::ucum("m/s^2"))))
            .contains("not a UCUM code")
    );
    writer_with(Field::new("x", Scalar::F32).with_unit(Unit::Unknown("m/s^2".into()))).unwrap();
}

#[test]
fn axes_must_agree_with_the_handedness() {
    use Direction::*;
    let declare = |handedness, axes| {
        let mut frame = Frame::new("f", handedness);
        frame.axes = Some(axes);
        MemoryRecording::default().add_frame(frame)
    };
    for axes in [[Forward, Left, Up], [Right, Down, Forward], [North, East, Down]] {
        declare(Handedness::Right, axes).unwrap();
        assert!(refusal(declare(Handedness::Left, axes)).contains("are right-handed"));
    }
    declare(Handedness::Left, [Right, Up, Forward]).unwrap();
    assert!(refusal(declare(Handedness::Right, [Up, Down, Left])).contains("not perpendicular"));
}

#[test]
fn a_failed_write_names_the_file_and_ends_it() {
    let mut room = [0; 600];
    let mut writer = Ca3Writer::new(&mut room[..], "full.ca3", chunks_of(100)).unwrap();
    let stream = add_counter(&mut writer, "a");
    assert!(refusal(writer.append(stream, &counting(0..100))).starts_with("full.ca3: "));
    assert!(writer.seal().is_err());
}

/// Fails on its first chunk, and makes none of the others smaller.
struct Unreliable {
    id: u32,
    has_failed: AtomicBool,
}

impl ca3_container::Codec for Unreliable {
    fn id(&self) -> u32 {
        self.id
    }

    fn compress(&self, bytes: &[u8]) -> std::io::Result<Vec<u8>> {
        match self.has_failed.swap(true, Ordering::Relaxed) {
            true => Ok(bytes.to_vec()),
            false => Err(std::io::ErrorKind::OutOfMemory.into()),
        }
    }

    fn decompress(&self, bytes: &[u8], _size: usize) -> std::io::Result<Vec<u8>> {
        Ok(bytes.to_vec())
    }
}

fn writer_with_codec(id: u32) -> Result<Ca3Writer<Vec<u8>>> {
    let mut options = chunks_of(10);
    options.codec = Some(Arc::new(Unreliable { id, has_failed: false.into() }));
    Ca3Writer::new(Vec::new(), "test.ca3", options)
}

#[test]
fn a_failed_compression_ends_the_file() {
    let mut writer = writer_with_codec(7).unwrap();
    let stream = add_counter(&mut writer, "a");
    assert!(writer.append(stream, &counting(0..25)).is_err());
    assert!(refusal(writer.seal()).contains("cannot be continued"));
}

#[test]
fn a_codec_cannot_pass_for_no_compression() {
    assert!(refusal(writer_with_codec(0)).contains("number 0"));
}

#[test]
fn struct_members_in_another_order_are_never_swapped() {
    let ty = Type::Struct(["x", "y"].map(|name| Field::new(name, Scalar::F32)).to_vec());
    let array = |names: [&str; 2]| {
        let members = names.map(|name| (name, Arc::new(Float32Array::from(vec![1.0])) as _));
        arrow_array::StructArray::try_from(members.to_vec()).unwrap()
    };
    assert!(arrays::pack(&ty, &array(["x", "y"])).is_ok());
    assert!(refusal(arrays::pack(&ty, &array(["y", "x"]))).contains("values are not"));
}
