//! The caller's memory that samples are read into, so that a large sample is never copied.

use ca3_core::{Error, Result, Samples};

/// Room for samples, column by column. Each slice is what is left of a buffer, and shrinks as it is
/// filled.
#[derive(Debug, Default)]
pub struct Target<'a> {
    /// The ticks, then each further time column. Those left out are not read.
    pub times: Vec<&'a mut [u8]>,
    /// One for each field of the stream.
    pub fields: Vec<FieldTarget<'a>>,
}

/// Room for the values of one field.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct FieldTarget<'a> {
    pub(crate) values: &'a mut [u8],
    codes: &'a mut [u8],
    codes_per_sample: usize,
    /// The packed values of a type of varying size.
    pub heap: Vec<u8>,
    /// The bytes in each of those.
    pub lengths: Vec<u32>,
}

impl<'a> FieldTarget<'a> {
    /// `values` is for a type of fixed size. `codes_per_sample` may be more than a file has: a code for
    /// the whole field is then repeated, and a field without a channel is valid.
    pub fn new(values: &'a mut [u8], codes: &'a mut [u8], codes_per_sample: usize) -> Self {
        Self { values, codes, codes_per_sample, ..Self::default() }
    }

    /// Takes the codes of `count` samples.
    pub(crate) fn push_codes(&mut self, codes: &[u8], count: usize) -> Result<()> {
        let room = take(&mut self.codes, count * self.codes_per_sample)?;
        match codes.len() {
            0 => room.fill(0),
            all if all == room.len() => room.copy_from_slice(codes),
            each if each == count && !room.is_empty() => {
                let samples = room.chunks_mut(self.codes_per_sample).zip(codes);
                samples.for_each(|(sample, &code)| sample.fill(code));
            }
            _ => return Err(too_small()),
        }
        Ok(())
    }
}

impl<'a> Target<'a> {
    /// The next `size` bytes of the room for the first field's values.
    pub(crate) fn take_values(&mut self, size: usize) -> Result<&'a mut [u8]> {
        take(&mut self.fields.first_mut().ok_or_else(too_small)?.values, size)
    }

    pub(crate) fn push(&mut self, samples: &Samples<'_>) -> Result<()> {
        for (room, times) in self.times.iter_mut().zip(&samples.times) {
            take(room, times.len())?.copy_from_slice(times);
        }
        for (field, column) in self.fields.iter_mut().zip(&samples.columns) {
            field.push_codes(&column.validity, samples.len())?;
            if column.lengths.is_empty() {
                take(&mut field.values, column.values.len())?.copy_from_slice(&column.values);
            } else {
                field.heap.extend_from_slice(&column.values);
                field.lengths.extend_from_slice(&column.lengths);
            }
        }
        Ok(())
    }
}

/// Splits off the next `size` bytes.
pub(crate) fn take<'a>(room: &mut &'a mut [u8], size: usize) -> Result<&'a mut [u8]> {
    room.split_off_mut(..size).ok_or_else(too_small)
}

fn too_small() -> Error {
    Error::invalid("the buffers are too small for the samples")
}
