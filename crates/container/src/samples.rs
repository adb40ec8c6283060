use std::borrow::Cow;
use std::ops::Range;

use crate::cursor::{Cursor, utf8};
use crate::error::require;
use crate::{Field, Reason, Result, Stream, Type};

/// Consecutive samples of one stream, column by column, as packed little-endian bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Samples<'a> {
    /// The ticks, then each further time column: eight bytes per sample.
    pub times: Vec<Cow<'a, [u8]>>,
    /// One column per field.
    pub columns: Vec<Column<'a>>,
}

/// The values of one field.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Column<'a> {
    /// The packed values, one after another.
    pub values: Cow<'a, [u8]>,
    /// For a type of varying size, the bytes in each value. Otherwise empty.
    pub lengths: Vec<u32>,
    /// [`Field::validity_width`] codes per sample.
    pub validity: Cow<'a, [u8]>,
}

impl Samples<'_> {
    /// How many samples there are.
    pub fn len(&self) -> usize {
        self.times.first().map_or(0, |ticks| ticks.len() / 8)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The ticks.
    pub fn ticks(&self) -> impl Iterator<Item = i64> {
        let ticks = self.times.first().map_or(&[][..], |ticks| ticks);
        ticks.as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes))
    }

    /// Checks that these are well-formed samples of `stream`, and that absent slots hold zero.
    /// Errors count samples from `first_sample`.
    pub fn check(&self, stream: &Stream, first_sample: u64) -> Result<()> {
        let check = || {
            let count = self.len();
            let (times, columns) = (1 + stream.times.len(), stream.fields.len());
            require!(
                self.times.len() == times,
                "{} time columns were given for {times}",
                self.times.len()
            );
            require!(
                self.columns.len() == columns,
                "{} fields were given for {columns}",
                self.columns.len()
            );
            require!(
                self.times.iter().all(|times| times.len() == 8 * count),
                "its time columns differ in length"
            );
            self.columns.iter().zip(&stream.fields).try_for_each(|(column, field)| {
                let check = column.check_values(field, count);
                let check = check
                    .and_then(|()| column.check_validity(field, &stream.reasons, first_sample));
                check.map_err(|error| error.within(format_args!("field {:?}", field.name)))
            })
        };
        check().map_err(|error| error.within(format_args!("stream {:?}", stream.name)))
    }
}

impl Column<'_> {
    /// The byte range of each value of a type of varying size.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.lengths.iter().scan(0, |end, &length| {
            *end += length as usize;
            Some(*end - length as usize..*end)
        })
    }

    /// Checks that the column holds `count` well-formed values of the field's type.
    pub fn check_values(&self, field: &Field, count: usize) -> Result<()> {
        let codes = self.validity.len();
        require!(
            codes == count.saturating_mul(field.validity_width()),
            "{codes} validity codes were given for {count} samples"
        );
        let (lengths, bytes) = match field.ty.fixed_size() {
            Some(size) => (0, count.saturating_mul(size)),
            None => {
                (count, self.lengths.iter().map(|&it| it as usize).fold(0, usize::saturating_add))
            }
        };
        require!(
            self.lengths.len() == lengths && self.values.len() == bytes,
            "it does not hold {count} values"
        );
        match &field.ty {
            Type::Bytes => Ok(()),
            Type::Text => self.spans().try_for_each(|span| utf8(&self.values[span]).map(drop)),
            ty if lengths == 0 => ty.check_packed(&mut Cursor(&self.values), count),
            ty => self.spans().try_for_each(|span| {
                let mut cursor = Cursor(&self.values[span]);
                ty.check_packed(&mut cursor, 1)?;
                require!(cursor.0.is_empty(), "a value is longer than its type");
                Ok(())
            }),
        }
    }

    fn check_validity(&self, field: &Field, reasons: &[Reason], first_sample: u64) -> Result<()> {
        if self.validity.iter().all(|&code| code == Reason::VALID) {
            return Ok(());
        }
        let slot_bytes = self.values.len() / self.validity.len();
        let mut spans = self.spans();
        for (slot, &code) in self.validity.iter().enumerate() {
            let span = spans.next().unwrap_or(slot * slot_bytes..(slot + 1) * slot_bytes);
            if code == Reason::VALID {
                continue;
            }
            let sample = first_sample + (slot / field.validity_width()) as u64;
            let declared = reasons.iter().any(|reason| reason.code == code);
            require!(
                declared,
                "sample {sample} has the validity code {code}, which the stream does not declare"
            );
            let zero = match field.ty {
                Type::Text | Type::Bytes => span.is_empty(),
                _ => self.values[span].iter().all(|&byte| byte == 0),
            };
            require!(
                zero || !Reason::is_absent(code),
                "sample {sample} is marked absent but holds a value"
            );
        }
        Ok(())
    }
}
