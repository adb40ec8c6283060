//! Files written here, and read back here and by h5dump.
#![allow(clippy::unwrap_used)]

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use arrow_array::types::Int16Type;
use arrow_array::{ArrayRef, Float32Array, Int16Array, Int32Array, ListArray, StringArray};
use ca3_core::arrays::{pack, reshape};
use ca3_core::testing::Random;
use ca3_core::{Field, Reason, Scalar, Type, Validity};
use ca3_hdf5_io::{
    ColumnReader, ColumnWriter, DatasetWriter, File, Group, Naming, Value, batch_end,
};

fn write_column(group: &Group, name: &str, ty: &Type, values: &ArrayRef, codes: &[u8]) {
    let mut column = ColumnWriter::new(group, name, ty, Naming::Groups).unwrap();
    column.append(values, codes).unwrap();
    column.finish().unwrap();
}

fn h5dump(path: &Path, arguments: &[&str]) -> String {
    let output = Command::new("h5dump").args(arguments).arg(path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Four channels over several chunks, whose low bytes are noise.
fn signal() -> (Type, ArrayRef) {
    let mut random = Random(5);
    let values = Int16Array::from_iter_values((0..1_300_000).map(|_| random.below(512) as i16));
    (Type::array(&[4], Scalar::I16), reshape(Arc::new(values), &[4]).unwrap())
}

fn write_everything(path: &Path) {
    let file = File::create(path).unwrap();
    let group = file.create_group("a/眼").unwrap();
    let (ty, values) = signal();
    write_column(&group, "signal", &ty, &values, &[]);
    let texts = StringArray::from_iter_values((0..2500).map(|at| "é".repeat(at % 7)));
    write_column(&group, "texts", &Type::Text, &(Arc::new(texts) as ArrayRef), &[]);
    let mut bytes = DatasetWriter::new(&file, "side/bytes", &Scalar::U8.into()).unwrap();
    (0..=250_u8).for_each(|byte| bytes.write_all(&[byte; 5000]).unwrap());
    bytes.finish().unwrap();
    let time = group.write("time", vec![1_i64, 2]).unwrap();
    time.make_scale("time", &[&group.write("x", vec![0.5, 1.5]).unwrap()]).unwrap();
    group.set("names", vec!["left", "a\0b"]).unwrap();
    group.set("many", vec![0.25; 20_000]).unwrap();
    group.set("none", Vec::<String>::new()).unwrap();
    group.set("big", u64::MAX).unwrap();
    file.set_reference("table", &group).unwrap();
    file.write_references("targets", &[&group, &time]).unwrap();
    file.write("title", "grasp").unwrap();
    file.write("nothing", Value::new(Arc::new(Int32Array::from(vec![0; 0])), &[0, 0, 0])).unwrap();
    file.link("alias", &time).unwrap();
    file.close().unwrap();
}

#[test]
fn any_type_comes_back_bit_for_bit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("types.h5");
    let file = File::create(&path).unwrap();
    let mut cases = Vec::new();
    for seed in 0..200 {
        let random = &mut Random(seed);
        let mut field = Field::new(format!("c{seed}"), random.ty(4));
        let shaped = field.ty.scalar().is_some() && !field.ty.shape().is_empty();
        field.validity =
            random.pick(&[Some(Validity::PerField), shaped.then_some(Validity::PerElement)]);
        let (naming, count) =
            (random.pick(&[Naming::Groups, Naming::Table]), random.pick(&[0, 1, 9, 600]));
        let (values, codes) = random.values(&field, count).unwrap();
        let (cut, width) = (random.below(count), field.validity_width());
        let mut column = ColumnWriter::new(&file, &field.name, &field.ty, naming).unwrap();
        column.append(&values.slice(0, cut), &codes[..cut * width]).unwrap();
        column.append(&values.slice(cut, count - cut), &codes[cut * width..]).unwrap();
        column.finish().unwrap();
        cases.push((field, naming, values, codes, random.below(count)..count));
    }
    file.close().unwrap();
    h5dump(&path, &[]);
    let file = File::open(&path).unwrap();
    for (field, naming, values, codes, rows) in cases {
        let column = ColumnReader::open(&file, &field.name, &field.ty, naming).unwrap();
        assert_eq!(column.rows(), values.len() as u64);
        let expected_codes = &codes[rows.start * field.validity_width()..];
        let mut found_codes = expected_codes.to_vec();
        let found = column.read(rows.start as u64..rows.end as u64, &mut found_codes).unwrap();
        let expected = values.slice(rows.start, rows.len());
        assert_eq!(
            pack(&field.ty, &found).unwrap(),
            pack(&field.ty, &expected).unwrap(),
            "{}",
            field.ty
        );
        assert_eq!(found_codes, expected_codes, "{}", field.ty);
    }
}

#[test]
fn long_and_empty_lists_and_escaped_text_come_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ragged.h5");
    let lists = [0, 5_000_000, 0, 3].map(|length| Some((0..length).map(|at| Some(at as i16))));
    let lists: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int16Type, _, _>(lists));
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["\0", "␀", "␛\0", "␛␀␛", ""]));
    let file = File::create(&path).unwrap();
    write_column(&file, "lists", &Type::list(Scalar::I16), &lists, &[]);
    write_column(&file, "texts", &Type::Text, &texts, &[]);
    file.close().unwrap();
    let file = File::open(&path).unwrap();
    let index = vec![file.dataset("lists/index").unwrap()];
    let column = ColumnReader::of(file.dataset("lists/values").unwrap(), index).unwrap();
    assert_eq!(&column.read(0..4, &mut []).unwrap(), &lists);
    assert_eq!([0, 1, 2].map(|start| batch_end(&[&column], start..4).unwrap()), [1, 2, 4]);
    let column = ColumnReader::open(&file, "texts", &Type::Text, Naming::Groups).unwrap();
    assert_eq!(&column.read(0..5, &mut []).unwrap(), &texts);
}

#[test]
fn a_value_under_an_absent_code_makes_the_code_valid() {
    let folder = tempfile::tempdir().unwrap();
    let file = File::create(&folder.path().join("edited.h5")).unwrap();
    file.write("floats", vec![f32::NAN, 0.0, 2.0]).unwrap();
    file.write("integers", vec![0, 0, 2]).unwrap();
    file.write("texts", vec!["", "␀", ""]).unwrap();
    let read = |name, ty: Type| {
        let mut codes = [Reason::DROPOUT; 3];
        let column = ColumnReader::open(&file, name, &ty, Naming::Groups).unwrap();
        (column.read(0..3, &mut codes).unwrap(), codes)
    };
    let (floats, codes) = read("floats", Scalar::F32.into());
    assert_eq!(&floats, &(Arc::new(Float32Array::from(vec![0.0, 0.0, 2.0])) as ArrayRef));
    assert_eq!(codes, [2, 0, 0]);
    assert_eq!(read("integers", Scalar::I32.into()).1, [2, 2, 0]);
    assert_eq!(read("texts", Type::Text).1, [2, 0, 2]);
}

#[test]
fn attributes_references_links_and_bytes_come_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("all.h5");
    write_everything(&path);
    let file = File::open(&path).unwrap();
    let group = file.group(&file.text_attribute("table").unwrap().unwrap()).unwrap();
    let attribute = |name| group.attribute(name).unwrap().unwrap();
    assert_eq!(attribute("names").texts().unwrap(), ["left", "a␀b"]);
    assert_eq!(attribute("many").numbers().unwrap(), [0.25; 20_000]);
    assert_eq!(attribute("none").shape(), [0]);
    assert_eq!(attribute("big").integers().unwrap(), [u64::MAX.into()]);
    let value = |name| file.dataset(name).unwrap().value().unwrap();
    assert_eq!(value("targets").texts().unwrap(), ["/a/眼", "/a/眼/time"]);
    assert_eq!(value("title").text(), Some("grasp"));
    assert_eq!(value("nothing").shape(), [0, 0, 0]);
    assert_eq!(value("a/眼/texts").texts().unwrap()[2498], "é".repeat(6));
    assert_eq!(
        file.dataset("alias").unwrap().id().unwrap(),
        group.dataset("time").unwrap().id().unwrap()
    );
    let (bytes, mut found) = (file.dataset("side/bytes").unwrap().into_bytes().unwrap(), [0; 2]);
    bytes.read_exact_at(1_249_999, &mut found).unwrap();
    assert_eq!(found, [249, 250]);
    assert!(bytes.read_exact_at(1_254_999, &mut found).is_err());
    let signal_read = group.dataset("signal").unwrap();
    for rows in [0..10, 10..140_000, 131_072..325_000] {
        let expected = signal().1.slice(rows.start as usize, (rows.end - rows.start) as usize);
        assert_eq!(&signal_read.read(rows).unwrap(), &expected);
    }
}

#[test]
fn h5dump_inflates_the_same_values() {
    let folder = tempfile::tempdir().unwrap();
    let (path, dumped) = (folder.path().join("all.h5"), folder.path().join("signal.bin"));
    write_everything(&path);
    h5dump(&path, &["-d", "/a/眼/signal", "-b", "LE", "-o", dumped.to_str().unwrap()]);
    let (ty, values) = signal();
    assert!(std::fs::read(dumped).unwrap() == *pack(&ty, &values).unwrap().values);
    assert!(h5dump(&path, &["-A"]).contains("DIMENSION_SCALE"));
}

#[test]
fn the_bytes_depend_on_neither_the_time_nor_the_threads() {
    let folder = tempfile::tempdir().unwrap();
    let files = [1, 3].map(|threads| {
        let path = folder.path().join(format!("{threads}.h5"));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| write_everything(&path));
        // HDF5 counts time in whole seconds.
        std::thread::sleep(std::time::Duration::from_secs(u64::from(threads == 1)));
        std::fs::read(path).unwrap()
    });
    assert!(files[0] == files[1]);
}

#[test]
fn links_stay_inside_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let inside = folder.path().join("inside");
    std::fs::create_dir(&inside).unwrap();
    for path in [folder.path().join("far.h5"), inside.join("near.h5")] {
        let file = File::create(&path).unwrap();
        file.write("x", 7).unwrap();
        file.close().unwrap();
    }
    let raw = hdf5_metno::File::create(inside.join("links.h5")).unwrap();
    raw.link_external("near.h5", "/x", "near").unwrap();
    raw.link_external("../far.h5", "/", "far").unwrap();
    raw.link_soft("/far/x", "through").unwrap();
    raw.link_soft("/gone", "dangling").unwrap();
    raw.link_soft("/circle", "circle").unwrap();
    raw.new_dataset::<u8>().external("../far.h5", 0, 8).shape(8).create("stored").unwrap();
    raw.close().unwrap();
    let file = File::open(&inside.join("links.h5")).unwrap();
    assert_eq!(file.dataset("near").unwrap().value().unwrap().number(), Some(7.0));
    assert!(file.get("unknown").unwrap().is_none());
    for (name, problem) in [
        ("far/x", "not in the input's folder"),
        ("through", "not in the input's folder"),
        ("dangling", "/dangling: it links to \"/gone\""),
        ("circle", "in a circle"),
        ("stored", "kept in other files"),
    ] {
        let error = file.get(name).err().unwrap().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
