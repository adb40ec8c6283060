//! Files too large to read whole.

use std::fs::File;
use std::io::{self, Seek, Write};

use ca3_container::*;

use crate::Result;

const MILLISECOND: Ratio = Ratio::new(1, 1000).unwrap();

fn column(values: Vec<u8>) -> Column<'static> {
    Column { values: values.into(), ..Column::default() }
}

fn words(numbers: impl Iterator<Item = i64>) -> Vec<u8> {
    numbers.flat_map(i64::to_le_bytes).collect()
}

/// Twenty minutes as a recorder leaves them, with five checkpoints a second: 24,000 chunks of two cameras,
/// 128 electrodes, and `count`, whose value is its tick.
pub fn gigabyte(jpeg: &[u8], out: &str) -> Result {
    const STEP: i64 = 200;
    let mut writer = Writer::new(File::create_new(out)?, WriterOptions::default())?;
    writer.add_clock(Clock::reference("host"))?;
    for name in ["left", "right"] {
        let (codec, picture) = (Encoding::new("jpeg", Vec::new()), Picture::new(128, 64));
        writer.add_stream(Stream::frames(name, "host", MILLISECOND, codec, picture))?;
    }
    let voltage =
        Field::new("voltage", Type::array(&[128], Scalar::I16)).with_unit(Unit::ucum("uV"));
    writer.add_stream(Stream::signal("electrodes", "host", MILLISECOND, vec![voltage]))?;
    writer.add_stream(count_stream())?;

    // A decoder stops at the end of the image.
    let mut jpeg = jpeg.to_vec();
    jpeg.resize(jpeg.len().max(12_000), 0);
    let voltages = (0..STEP * 128).map(|at| (at / 128 - 100).abs() as i16 + (at % 128) as i16 * 40);
    let voltages = Vec::from_iter(voltages.flat_map(i16::to_le_bytes));
    for start in (0..1_200_000).step_by(STEP as usize) {
        let ticks = words((start..start + STEP).step_by(40));
        let data = Column { lengths: vec![jpeg.len() as u32; 5], ..column(jpeg.repeat(5)) };
        let columns = vec![data, column(ticks.clone()), column(vec![1; 5]), column(vec![0; 5])];
        let frames = Samples { times: vec![ticks.into()], columns };
        (0..2).try_for_each(|camera| writer.append(camera, &frames))?;
        let ticks = words(start..start + STEP);
        for (stream, values) in [(2, voltages.clone()), (3, ticks.clone())] {
            writer.append(
                stream,
                &Samples { times: vec![(&ticks).into()], columns: vec![column(values)] },
            )?;
        }
        writer.checkpoint()?;
    }
    Ok(writer.seal(None).map(drop)?)
}

fn count_stream() -> Stream {
    Stream::signal("count", "host", MILLISECOND, vec![Field::new("count", Scalar::I64)])
}

/// The counts 0 to 1,999, with 4.25 GiB of attachments after the first thousand. Those take no room on the disk.
pub fn sparse(out: &str) -> Result {
    let mut writer = Writer::new(Holes(File::create_new(out)?), WriterOptions::default())?;
    writer.add_clock(Clock::reference("host"))?;
    writer.add_stream(count_stream())?;
    let counts = |counts| Samples {
        times: vec![words(Clone::clone(&counts)).into()],
        columns: vec![column(words(counts))],
    };
    writer.append(0, &counts(0..1000))?;
    writer.checkpoint()?;
    let zeros = vec![0; 16 << 20];
    for number in 0..272 {
        writer.add_attachment(Attachment::new(format!("zeros {number}"), ""), &zeros)?;
    }
    writer.append(0, &counts(1000..2000))?;
    Ok(writer.seal(None).map(drop)?)
}

/// Seeks over blocks of zeros.
struct Holes(File);

impl Write for Holes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        static ZEROS: [u8; 1 << 16] = [0; 1 << 16];
        if bytes.starts_with(&ZEROS) {
            return self.0.seek_relative(ZEROS.len() as i64).map(|()| ZEROS.len());
        }
        self.0.write(&bytes[..bytes.len().min(4096)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
