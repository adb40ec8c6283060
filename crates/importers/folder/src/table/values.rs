//! Converts cells to the stored bytes of a field.

use arrow_array::{ArrayRef, UInt8Array};
use ca3_core::{Column, Reason, Scalar, arrays};
use ca3_format::Result;
use ca3_ingest::bytes::holds_integer;

use super::cell::{Mark, Number, is_not_available, non_finite};
use super::fields::TableField;
use super::quoted;
use super::records::unquote;
use crate::time::decimal;

/// Gathers one field of a block of rows.
pub struct Values<'a> {
    source: &'a TableField,
    /// `None` for text.
    scalar: Option<Scalar>,
    bytes: Vec<u8>,
    lengths: Vec<u32>,
    codes: Vec<u8>,
}

impl<'a> Values<'a> {
    pub fn new(source: &'a TableField, rows: usize) -> Self {
        let field = &source.field;
        Self {
            source,
            scalar: field.ty.scalar(),
            bytes: Vec::with_capacity(rows * field.ty.fixed_size().unwrap_or_default()),
            lengths: Vec::new(),
            codes: Vec::with_capacity(rows * field.validity_width()),
        }
    }

    /// Takes the field's cells from a row.
    #[inline]
    pub fn push(&mut self, cells: &[&str]) -> Result<(), String> {
        let field = &self.source.field;
        for &(column, mark) in &self.source.columns {
            let is_present = match self.scalar {
                Some(scalar) => self.push_scalar(cells[column], scalar, mark)?,
                None => self.push_text(cells[column]),
            };
            if field.validity.is_some() {
                self.codes.push(if is_present { Reason::VALID } else { Reason::MISSING });
            } else if !is_present {
                return Err("the file changed while it was read. Import it again".into());
            }
        }
        Ok(())
    }

    pub fn finish(self, rows: usize) -> Result<(ArrayRef, Option<UInt8Array>)> {
        let field = &self.source.field;
        let Self { bytes, lengths, codes, .. } = self;
        let column = Column { values: bytes.into(), lengths, validity: codes[..].into() };
        Ok((arrays::unpack(field, &column, rows)?, field.validity.map(|_| codes.into())))
    }

    fn push_text(&mut self, cell: &str) -> bool {
        let text = unquote(cell);
        let text = if text.trim().is_empty() { "" } else { &text };
        self.bytes.extend_from_slice(text.as_bytes());
        // No row is longer than a block, which is far below 4 GiB.
        self.lengths.push(text.len() as u32);
        !text.is_empty()
    }

    #[inline]
    fn push_scalar(&mut self, cell: &str, scalar: Scalar, mark: Mark) -> Result<bool, String> {
        let plain = match (scalar, mark) {
            (Scalar::F64, Mark::Point) => {
                cell.parse::<f64>().ok().filter(|value| value.is_finite()).map(f64::to_le_bytes)
            }
            (Scalar::F64, Mark::Comma) => plain_comma_number(cell).map(f64::to_le_bytes),
            (Scalar::I64, _) => cell.parse().ok().map(i64::to_le_bytes),
            _ => None,
        };
        match plain {
            Some(bytes) => self.bytes.extend_from_slice(&bytes),
            None => return self.push_any_scalar(unquote(cell).trim(), scalar, mark),
        }
        Ok(true)
    }

    fn push_any_scalar(&mut self, cell: &str, scalar: Scalar, mark: Mark) -> Result<bool, String> {
        let bits = match scalar {
            Scalar::Bool => truth(cell),
            _ if scalar.is_float() => float_bits(cell, scalar, mark),
            _ => integer_bits(cell, scalar, mark),
        };
        if bits.is_none() && !cell.is_empty() && !is_not_available(cell) {
            let (cell, name, ty) = (quoted(cell), &self.source.field.name, scalar.name());
            return Err(format!(
                "{cell} in {name:?} does not fit the type {ty}. Correct the cell, or state another type \
                 in recording.toml"
            ));
        }
        self.bytes.extend_from_slice(&bits.unwrap_or(0).to_le_bytes()[..scalar.size()]);
        Ok(bits.is_some())
    }
}

/// A short number whose only separator is its decimal comma.
#[inline]
fn plain_comma_number(cell: &str) -> Option<f64> {
    let mut buffer = [0; 32];
    let respelled = buffer.get_mut(..cell.len())?;
    for (new, old) in respelled.iter_mut().zip(cell.bytes()) {
        // Swapping the two makes a thousands point fail here.
        *new = match old {
            b',' => b'.',
            b'.' => b',',
            other => other,
        };
    }
    str::from_utf8(respelled).ok()?.parse().ok().filter(|value: &f64| value.is_finite())
}

fn truth(cell: &str) -> Option<u64> {
    match cell.to_ascii_lowercase().as_str() {
        "1" | "1.0" | "true" | "t" | "yes" | "on" => Some(1),
        "0" | "0.0" | "false" | "f" | "no" | "off" => Some(0),
        _ => None,
    }
}

/// `None` also for a finite number that is too large for the type.
fn float_bits(cell: &str, scalar: Scalar, mark: Mark) -> Option<u64> {
    let number = Number::read(cell, mark).map(|number| number.text);
    let double = number.as_ref().map_or_else(|| non_finite(cell), |text| text.parse().ok())?;
    let (bits, is_finite) = match scalar {
        Scalar::F16 => {
            let half = half::f16::from_f64(double);
            (half.to_bits().into(), half.is_finite())
        }
        Scalar::F32 => {
            // Going through f64 would round twice.
            let single: f32 =
                number.as_ref().map_or(Some(double as f32), |text| text.parse().ok())?;
            (single.to_bits().into(), single.is_finite())
        }
        _ => (double.to_bits(), double.is_finite()),
    };
    (is_finite || number.is_none()).then_some(bits)
}

fn integer_bits(cell: &str, scalar: Scalar, mark: Mark) -> Option<u64> {
    let value = decimal::whole(&Number::read(cell, mark)?.text)?;
    holds_integer(scalar, value).then_some(value as u64)
}
