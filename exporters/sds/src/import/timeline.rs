//! The time of each place along an axis.

use ca3_core::{Ratio, Scalar};
use ca3_ingest::heading::Heading;
use ca3_ingest::time::{SECOND, TimeOptions, TimeUnit, decimal, names};
use serde_json::{Number, Value as Json};

use super::fields;
use crate::layout::record::{Axis, Coordinate, Record, Tensor};

/// The most references from axis to axis before a circle is assumed.
const MOST_HOPS: usize = 8;

pub(super) struct Timeline<'a> {
    source: Source<'a>,
    /// The nanoseconds in the source's unit.
    unit: i64,
}

enum Source<'a> {
    /// `--fps`, for an axis that has no times.
    Rate(Ratio),
    Even {
        start: Reading,
        step: Reading,
    },
    Listed(&'a [Json]),
    Field(&'a str, &'a Tensor),
}

/// A time in the source's unit.
#[derive(Clone, Copy)]
enum Reading {
    Whole(i128),
    Float(f64),
}

impl Reading {
    fn of(number: &Number) -> Self {
        number.as_i128().map_or(Self::Float(number.as_f64().unwrap_or(f64::NAN)), Self::Whole)
    }

    fn in_tensor(tensor: &Tensor, index: usize) -> Option<Self> {
        let size = tensor.scalar.size();
        let mut bytes = [0; 8];
        bytes[..size].copy_from_slice(tensor.bytes.get(index * size..)?.get(..size)?);
        let (bits, unused) = (u64::from_le_bytes(bytes), 64 - 8 * size);
        Some(match tensor.scalar {
            Scalar::F16 => Self::Float(half::f16::from_bits(bits as u16).into()),
            Scalar::F32 => Self::Float(f32::from_bits(bits as u32).into()),
            Scalar::F64 => Self::Float(f64::from_bits(bits)),
            Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => Self::Whole(bits.into()),
            Scalar::Bool => return None,
            _ => Self::Whole((((bits as i64) << unused) >> unused).into()),
        })
    }

    fn float(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Float(float) => float,
        }
    }

    /// A float counts as its shortest decimal, so that 0.1 s is 100 ms exactly.
    fn nanoseconds(self, unit: i64) -> Option<i64> {
        match self {
            Self::Whole(whole) => whole.checked_mul(unit.into())?.try_into().ok(),
            Self::Float(float) if float.is_finite() => decimal::scaled(&format!("{float:e}"), unit),
            Self::Float(_) => None,
        }
    }
}

/// Whether a coordinate gives places, and not just a unit.
pub(super) fn has_places(coordinate: &Coordinate) -> bool {
    let Coordinate { values, start, step, reference, .. } = coordinate;
    values.is_some() || start.is_some() || step.is_some() || reference.is_some()
}

pub(super) fn time_unit(text: &str) -> Option<TimeUnit> {
    TimeUnit::named(&text.trim().to_lowercase())
}

impl<'a> Timeline<'a> {
    /// `column` is a field that the user wants the times taken from.
    pub fn new(
        record: &'a Record,
        axis: &'a Axis,
        column: Option<&'a str>,
        options: &TimeOptions,
    ) -> Result<Self, String> {
        let found = match column {
            Some(name) => Some(in_field(record, name, axis.length)?),
            None => follow(record, axis)?,
        };
        let Some((source, stated)) = found else {
            let rate = options.fps.ok_or(
                "it has no time coordinate. Give its rate with --fps, or name a field of times with \
                 --time-column",
            )?;
            return Ok(Self { source: Source::Rate(rate), unit: 1 });
        };
        let name = if let Source::Field(name, _) = source { name } else { &axis.name };
        let unit = match stated {
            Some(text) => time_unit(text),
            None => names::unit(&Heading::new(name)),
        };
        let unit = unit.or(options.unit).ok_or_else(|| {
            let found = stated.map_or("no unit".to_owned(), |text| format!("the unit {text:?}"));
            format!("its coordinate has {found}; give one with --time-unit s, ms, us or ns")
        })?;
        Ok(Self { source, unit: unit.nanoseconds() })
    }

    /// The field that holds the times.
    pub fn field(&self) -> Option<&'a str> {
        if let Source::Field(name, _) = self.source { Some(name) } else { None }
    }

    /// Whether the times are a count at the user's rate, which goes on from record to record.
    pub fn is_counted(&self) -> bool {
        matches!(self.source, Source::Rate(_))
    }

    pub fn is_nominal(&self) -> bool {
        matches!(self.source, Source::Rate(_) | Source::Even { .. })
    }

    pub fn rate(&self) -> Option<Ratio> {
        let step = match self.source {
            Source::Rate(rate) => return Some(rate),
            Source::Even { step, .. } => step.float() * self.unit as f64,
            _ => return None,
        };
        let whole = |number: f64| {
            let is_whole = (number / number.round() - 1.0).abs() < 1e-12;
            is_whole.then_some(number.round() as u64)
        };
        let by_rate = || Ratio::new(whole(SECOND as f64 / step)?, 1);
        by_rate().or_else(|| Ratio::new(SECOND.unsigned_abs(), whole(step)?))
    }

    /// Where the source's times are floats, the seconds in their unit.
    pub fn float_unit(&self) -> Option<Ratio> {
        let is_float = match self.source {
            Source::Rate(_) => false,
            Source::Even { start, step } => {
                [start, step].iter().any(|reading| matches!(reading, Reading::Float(_)))
            }
            Source::Listed(values) => values.iter().any(Json::is_f64),
            Source::Field(_, tensor) => tensor.scalar.is_float(),
        };
        Ratio::new(self.unit.unsigned_abs(), SECOND.unsigned_abs()).filter(|_| is_float)
    }

    /// The times from place `first` on: in nanoseconds, and as the source has them. A counted timeline
    /// comes after `before` other samples.
    pub fn times(
        &self,
        first: usize,
        before: u64,
    ) -> impl Iterator<Item = Result<(i64, f64), String>> {
        let origin = match self.source {
            Source::Even { start, .. } => start.nanoseconds(self.unit),
            _ => None,
        };
        (first..).map(move |index| {
            self.time(index, before, origin).ok_or_else(|| {
                format!("time number {index} is not a number that fits 64 bits of nanoseconds")
            })
        })
    }

    fn time(&self, index: usize, before: u64, origin: Option<i64>) -> Option<(i64, f64)> {
        let reading = match self.source {
            Source::Rate(rate) => {
                return Some((rate.inverse().ticks_to_ns(before as i64 + index as i64)?, 0.0));
            }
            // The start is added as an integer, since a float is too coarse for Unix time.
            Source::Even { start, step } => {
                let since = match step {
                    Reading::Whole(step) => (step * index as i128).checked_mul(self.unit.into())?,
                    Reading::Float(step) => {
                        (step * index as f64 * self.unit as f64).round() as i128
                    }
                };
                let float = start.float() + step.float() * index as f64;
                return Some((origin?.checked_add(since.try_into().ok()?)?, float));
            }
            Source::Listed(values) => Reading::of(values.get(index)?.as_number()?),
            Source::Field(_, tensor) => Reading::in_tensor(tensor, index)?,
        };
        Some((reading.nanoseconds(self.unit)?, reading.float()))
    }
}

/// Times, and the unit that is stated for them.
type Stated<'a> = (Source<'a>, Option<&'a str>);

fn in_field<'a>(record: &'a Record, name: &'a str, length: usize) -> Result<Stated<'a>, String> {
    match record.fields.get(name).filter(|it| it.shape() == [length] && !it.is_complex) {
        Some(tensor) if fields::is_scaled(tensor) => {
            Err(format!("its times in {name:?} have a conversion or an offset, which is not read"))
        }
        Some(tensor) => Ok((Source::Field(name, tensor), fields::unit_text(tensor))),
        None => Err(format!("{name:?} does not hold one time for each of {length} places")),
    }
}

/// The places of an axis, through any references. `None` if it has none.
fn follow<'a>(record: &'a Record, mut axis: &'a Axis) -> Result<Option<Stated<'a>>, String> {
    let (length, mut unit) = (axis.length, None);
    let misfit = || format!("its coordinate does not give one time for each of {length} places");
    for _ in 0..MOST_HOPS {
        let Some(coordinate) = axis.coordinate.as_ref().filter(|it| has_places(it)) else {
            return Ok(None);
        };
        unit = unit.or(coordinate.unit.as_deref());
        let source = match coordinate {
            Coordinate { values: Some(values), .. } if values.len() == length => {
                Source::Listed(values)
            }
            Coordinate { start: Some(start), step: Some(step), .. } => {
                Source::Even { start: Reading::of(start), step: Reading::of(step) }
            }
            Coordinate { reference: Some(name), .. } if record.fields.contains_key(name) => {
                let (source, own_unit) = in_field(record, name, length)?;
                unit = unit.or(own_unit);
                source
            }
            Coordinate { reference: Some(id), .. } => {
                let mut axes = record.fields.values().flat_map(|tensor| &tensor.axes);
                let named = axes.find(|other| other.id.as_ref() == Some(id));
                axis = named.filter(|other| other.length == length).ok_or_else(misfit)?;
                continue;
            }
            _ => return Err(misfit()),
        };
        return Ok(Some((source, unit)));
    }
    Err(misfit())
}
