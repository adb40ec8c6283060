//! The samples in a chunk.

use ca3_ingest::bytes::take;

use crate::chunks::{Chunk, take_length};
use crate::header::Header;

/// Follows one stream from chunk to chunk.
#[derive(Default)]
pub(crate) struct SampleReader {
    /// The time of the latest sample.
    time: f64,
    /// Whether samples may have been lost since the latest one with a timestamp.
    is_adrift: bool,
    /// Samples that had a timestamp.
    pub stamped: u64,
    /// Samples that were passed over, because their times would have been deduced across a loss.
    pub untimed: u64,
}

impl SampleReader {
    /// Notes that samples may have been lost here.
    pub fn interrupt(&mut self) {
        self.is_adrift = true;
    }

    /// Visits the time and the bytes of each sample in `content`, which follows the stream's number.
    /// Of a damaged chunk it visits none, and returns `false`.
    pub fn read(
        &mut self,
        header: &Header,
        chunk: &Chunk<'_>,
        content: &[u8],
        mut visit: impl FnMut(f64, &[u8]),
    ) -> bool {
        if chunk.is_whole && each_sample(header, content, |_, _| {}).is_none() {
            self.interrupt();
            return false;
        }
        let period = if header.rate > 0.0 { 1.0 / header.rate } else { 0.0 };
        each_sample(header, content, |stamp, values| {
            self.time = stamp.unwrap_or(self.time + period);
            self.stamped += u64::from(stamp.is_some());
            self.is_adrift &= stamp.is_none();
            match self.is_adrift {
                true => self.untimed += 1,
                false => visit(self.time, values),
            }
        });
        true
    }
}

/// `None` unless the content is exactly its samples.
fn each_sample(
    header: &Header,
    mut content: &[u8],
    mut visit: impl FnMut(Option<f64>, &[u8]),
) -> Option<()> {
    for _ in 0..take_length(&mut content)? {
        let stamp = match take(&mut content)? {
            [0] => None,
            [8] => Some(f64::from_le_bytes(take(&mut content)?)),
            _ => return None,
        };
        let size = match header.scalar {
            Some(scalar) => scalar.size() * header.channel_count,
            None => {
                let mut rest = content;
                (0..header.channel_count).try_for_each(|_| take_string(&mut rest).map(drop))?;
                content.len() - rest.len()
            }
        };
        visit(stamp, content.split_off(..size)?);
    }
    content.is_empty().then_some(())
}

/// The strings of one sample.
pub(crate) fn strings(mut values: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || take_string(&mut values))
}

fn take_string<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_length(bytes)?;
    bytes.split_off(..length)
}
