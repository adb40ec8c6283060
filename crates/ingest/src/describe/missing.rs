//! `missing`: the stored values that mean that there is none.

use arrow_array::{ArrayRef, UInt8Array};
use ca3_core::{Column, Field, Reason, Result, Scalar, Type, Validity, arrays};
use serde::Deserialize;
use toml::Value;

use crate::bytes::holds_integer;

/// The key in a field's metadata that says which values were taken for absent.
const KEY: &str = "ca3.missing";

/// One value or a list of them. A list within the list is a whole vector.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Sentinels(Vec<Value>);

impl TryFrom<Value> for Sentinels {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let is_plain = |it: &Value| it.is_integer() || it.is_float() || it.is_str();
        let is_vector = |it: &Value| it.as_array().is_some_and(|all| all.iter().all(is_plain));
        let all = value.as_array().cloned().unwrap_or_else(|| vec![value]);
        match all.iter().all(|it| is_plain(it) || is_vector(it)) {
            true => Ok(Self(all)),
            false => Err("it takes a number, a text or a list of them, such as [-999, \"nan\"]"),
        }
    }
}

/// What stands for absence in one field.
#[derive(Debug, Default)]
pub(super) struct Missing {
    /// Each is the stored bytes of a text, or of one element.
    single: Vec<Vec<u8>>,
    /// Each is those of every element.
    whole: Vec<Vec<Vec<u8>>>,
}

impl Sentinels {
    /// Those that a field could hold, and the first that it could not.
    pub fn of(&self, field: &Field) -> (Missing, Option<&Value>) {
        let (mut missing, mut unfit) = (Missing::default(), None);
        for value in &self.0 {
            let found = match (value, field.ty.scalar()) {
                (Value::String(text), None) if field.ty == Type::Text => {
                    missing.single.push(text.as_bytes().to_vec());
                    continue;
                }
                (Value::Array(all), Some(scalar)) if all.len() == field.ty.element_count() => {
                    let all: Option<_> = all.iter().map(|it| stored(it, scalar)).collect();
                    all.map(|all| missing.whole.push(all))
                }
                (_, Some(scalar)) => stored(value, scalar).map(|it| missing.single.push(it)),
                _ => None,
            };
            unfit = unfit.or(found.is_none().then_some(value));
        }
        (missing, unfit)
    }

    /// Gives a field its validity channel and the note of these values. `false` if it has that note already.
    pub fn declare(&self, field: &mut Field) -> bool {
        let note = (KEY.to_owned(), Value::Array(self.0.clone()).to_string());
        if field.metadata.contains(&note) {
            return false;
        }
        field.metadata.push(note);
        let is_array = !field.ty.shape().is_empty();
        field.validity = Some(if is_array { Validity::PerElement } else { Validity::PerField });
        true
    }
}

/// A number as a field of this type stores it, if it can.
fn stored(value: &Value, scalar: Scalar) -> Option<Vec<u8>> {
    let text = super::values::text(value);
    let float: f64 = text.trim().parse().ok()?;
    let fits = |rounded: f64| (rounded.is_finite() || !float.is_finite()).then_some(());
    let mut bytes = match scalar {
        Scalar::Bool => return None,
        Scalar::F64 => float.to_le_bytes().to_vec(),
        Scalar::F32 => {
            fits((float as f32).into()).map(|()| (float as f32).to_le_bytes().to_vec())?
        }
        Scalar::F16 => {
            let half = half::f16::from_f64(float);
            fits(half.into()).map(|()| half.to_le_bytes().to_vec())?
        }
        _ => {
            let whole =
                text.trim().parse().ok().or((float.fract() == 0.0).then_some(float as i128))?;
            holds_integer(scalar, whole).then(|| whole.to_le_bytes()[..scalar.size()].to_vec())?
        }
    };
    canonical(&mut bytes, scalar);
    Some(bytes)
}

/// Gives every NaN the same bytes, and both zeros.
fn canonical(bytes: &mut [u8], scalar: Scalar) {
    let infinity: u64 = match scalar {
        Scalar::F16 => 0x7c00,
        Scalar::F32 => f32::INFINITY.to_bits().into(),
        Scalar::F64 => f64::INFINITY.to_bits(),
        _ => return,
    };
    let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match bits & !(1 << (8 * bytes.len() - 1)) {
        0 => bytes.fill(0),
        magnitude if magnitude > infinity => bytes.fill(0xff),
        _ => {}
    }
}

impl Missing {
    pub fn is_empty(&self) -> bool {
        self.single.is_empty() && self.whole.is_empty()
    }

    /// A field's values with these made absent. `codes` are those that it had: none, or one for each sample
    /// or element.
    pub fn blank(
        &self,
        field: &Field,
        values: &ArrayRef,
        codes: &[u8],
    ) -> Result<(ArrayRef, UInt8Array)> {
        let (rows, width) = (values.len(), field.validity_width());
        let slots = 0..rows * width;
        let mut codes: Vec<u8> = match codes.len() {
            0 => vec![Reason::VALID; slots.len()],
            given => {
                slots.map(|slot| codes[if given == rows { slot / width } else { slot }]).collect()
            }
        };
        let mut mark = |slot: usize| {
            if !Reason::is_absent(codes[slot]) {
                codes[slot] = Reason::MISSING;
            }
        };
        let Column { values: given, mut lengths, .. } = arrays::pack(&field.ty, values)?;
        let mut kept = Vec::with_capacity(given.len());
        if let Some(scalar) = field.ty.scalar() {
            let (size, mut compared) = (scalar.size(), given.to_vec());
            compared.chunks_mut(size).for_each(|element| canonical(element, scalar));
            kept.extend_from_slice(&given);
            for (row, value) in compared.chunks((size * width).max(1)).enumerate() {
                let is_whole = self.whole.iter().any(|whole| value.chunks(size).eq(whole));
                for (slot, element) in (row * width..).zip(value.chunks(size)) {
                    if is_whole || self.single.iter().any(|single| single == element) {
                        kept[slot * size..][..size].fill(0);
                        mark(slot);
                    }
                }
            }
        } else {
            let mut rest = &given[..];
            for (row, length) in lengths.iter_mut().enumerate() {
                let text = rest.split_off(..*length as usize).unwrap_or_default();
                if self.single.iter().any(|single| single == text) {
                    *length = 0;
                    mark(row);
                } else {
                    kept.extend_from_slice(text);
                }
            }
        }
        let column = Column { values: kept.into(), lengths, ..Column::default() };
        Ok((
            arrays::unpack(&Field::new(&field.name, field.ty.clone()), &column, rows)?,
            codes.into(),
        ))
    }
}
