//! The repetition and definition levels of a fixed shape, in Parquet's hybrid of runs and packed bits.

use arrow_buffer::NullBuffer;

/// Levels are packed in groups of eight, so those of eight rows end on a byte.
const GROUP: usize = 8;

pub(super) struct Levels {
    /// Elements per row.
    width: usize,
    repetition_bits: usize,
    /// The packed repetition levels of [`GROUP`] rows.
    repetitions: Vec<u8>,
    /// The definition level of an element that is there. A null has one less.
    present: u8,
}

impl Levels {
    pub fn new(shape: &[usize], highest_definition: i16) -> Self {
        // An element repeats the innermost list that it is not the first of.
        let (mut row, mut repetition_bits) = (vec![0_u8], 0);
        for (depth, &length) in shape.iter().enumerate() {
            let level = depth as u8 + 1;
            let widened =
                |&first: &u8| std::iter::once(first).chain(std::iter::repeat_n(level, length - 1));
            (row, repetition_bits) = (row.iter().flat_map(widened).collect(), bits_for(level));
        }
        let mut repetitions = Vec::new();
        pack(
            row.iter().copied().cycle().take(GROUP * row.len()),
            repetition_bits,
            &mut repetitions,
        );
        Self { width: row.len(), repetition_bits, repetitions, present: highest_definition as u8 }
    }

    /// What a data page of version 1 has before its values.
    pub fn of_page(&self, rows: usize, nulls: Option<&NullBuffer>) -> Vec<u8> {
        let (count, mut bytes) = (rows * self.width, Vec::new());
        let groups = count.div_ceil(GROUP);
        if self.repetition_bits > 0 {
            section(&mut bytes, groups << 1 | 1, |bytes| {
                let end = bytes.len() + groups * self.repetition_bits;
                while bytes.len() < end {
                    let count = self.repetitions.len().min(end - bytes.len());
                    bytes.extend_from_slice(&self.repetitions[..count]);
                }
            });
        }
        match nulls {
            _ if self.present == 0 => {}
            None => section(&mut bytes, count << 1, |bytes| bytes.push(self.present)),
            Some(nulls) => section(&mut bytes, groups << 1 | 1, |bytes| {
                let levels = nulls.iter().map(|is_there| self.present - u8::from(!is_there));
                let padding = std::iter::repeat_n(0, groups * GROUP - count);
                pack(levels.chain(padding), bits_for(self.present), bytes);
            }),
        }
        bytes
    }
}

fn bits_for(highest: u8) -> usize {
    (u8::BITS - highest.leading_zeros()) as usize
}

/// Appends one run with its header, after the length of both.
fn section(bytes: &mut Vec<u8>, mut header: usize, run: impl FnOnce(&mut Vec<u8>)) {
    let start = bytes.len() + 4;
    bytes.resize(start, 0);
    while header > 0x7f {
        bytes.push(header as u8 | 0x80);
        header >>= 7;
    }
    bytes.push(header as u8);
    run(bytes);
    let length = (bytes.len() - start) as u32;
    bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
}

/// Appends whole groups of levels, lowest bit first.
fn pack(levels: impl Iterator<Item = u8>, bits: usize, bytes: &mut Vec<u8>) {
    let (mut pending, mut filled) = (0_u16, 0);
    levels.for_each(|level| {
        pending |= u16::from(level) << filled;
        filled += bits;
        if filled >= 8 {
            bytes.push(pending as u8);
            (pending, filled) = (pending >> 8, filled - 8);
        }
    });
}
