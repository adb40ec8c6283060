//! Series that show values a second time, in the shape in which analysis tools look for them.

mod gaze;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Float64Array, StringArray};
use ca3_core::arrays::{elements, numbers, physical_numbers, reshape};
use ca3_core::{Batch, Field, Reason, Scalar, Stream, Type, Unit};
use ca3_format::{Namespace, Result};
use ca3_ingest::heading::words;

pub(super) use self::gaze::gaze;
use super::series::volts;
use super::{Series, SeriesKind};

/// The fields that name a marker, the likeliest first.
const LABELS: [&str; 6] = ["annotation", "label", "description", "marker", "name", "event"];
const BIOSIGNALS: [&str; 9] = ["eeg", "ieeg", "ecog", "lfp", "emg", "ecg", "ekg", "eog", "ephys"];
const POWER: [&str; 8] = ["battery", "batt", "bat", "vbat", "supply", "vcc", "bus", "cell"];

/// A field, and one of its elements.
pub(crate) type Element = (usize, usize);

#[derive(Debug, PartialEq)]
pub(crate) struct Replica {
    pub series: Series,
    pub of: Drawn,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Drawn {
    /// A field as it is stored.
    Stored(usize),
    /// Elements in their unit, with NaN for those that are absent.
    Numbers(Vec<Element>),
    /// A field in steps of its gains, counted from zero volts.
    Steps(usize),
    /// A field's texts, joined.
    Words(usize),
    /// The name of the stream.
    Name,
}

impl Replica {
    pub fn elements(&self, stream: &Stream) -> Vec<Element> {
        match self.of {
            Drawn::Stored(field) | Drawn::Steps(field) | Drawn::Words(field) => {
                (0..stream.fields[field].ty.element_count()).map(|at| (field, at)).collect()
            }
            Drawn::Numbers(ref elements) => elements.clone(),
            Drawn::Name => Vec::new(),
        }
    }

    pub fn values(&self, stream: &Stream, batch: &Batch) -> Result<ArrayRef> {
        let floats = match self.of {
            Drawn::Stored(field) => return Ok(batch.values[field].clone()),
            Drawn::Name => {
                return Ok(Arc::new(StringArray::from(vec![&*stream.name; batch.len()])));
            }
            Drawn::Words(field) => {
                let texts = elements(&batch.values[field]).as_string::<i32>();
                let texts: Vec<_> = texts.iter().map(Option::unwrap_or_default).collect();
                let rows = texts.chunks(stream.fields[field].ty.element_count());
                return Ok(Arc::new(StringArray::from_iter_values(rows.map(|it| it.join(", ")))));
            }
            Drawn::Steps(position) => {
                let (field, mut steps) =
                    (&stream.fields[position], numbers(&batch.values[position])?);
                let scales = (0..field.ty.element_count()).map(|element| field.scale(element));
                let zeros: Vec<_> = scales.map(|(gain, offset)| offset / gain).collect();
                steps.iter_mut().zip(zeros.iter().cycle()).for_each(|(step, zero)| *step += zero);
                blanked(steps, batch.codes(position))
            }
            Drawn::Numbers(ref elements) => {
                let mut rows = vec![0.0; batch.len() * elements.len()];
                for (column, &(field, element)) in elements.iter().enumerate() {
                    let width = stream.fields[field].ty.element_count();
                    let values = floats(stream, field, batch)?.into_iter().skip(element);
                    let cells = rows.iter_mut().skip(column).step_by(elements.len());
                    cells.zip(values.step_by(width)).for_each(|(cell, value)| *cell = value);
                }
                rows
            }
        };
        Ok(reshape(Arc::new(Float64Array::from(floats)), &self.series.row.shape())?)
    }
}

/// A field's elements in its unit, with NaN for those that are absent.
pub(crate) fn floats(stream: &Stream, field: usize, batch: &Batch) -> Result<Vec<f64>> {
    Ok(blanked(physical_numbers(&stream.fields[field], &batch.values[field])?, batch.codes(field)))
}

fn blanked(mut values: Vec<f64>, codes: &[u8]) -> Vec<f64> {
    let width = (values.len() / codes.len().max(1)).max(1);
    let slots = values.chunks_mut(width).zip(codes).filter(|(_, code)| Reason::is_absent(**code));
    slots.for_each(|(slot, _)| slot.fill(f64::NAN));
    values
}

fn in_acquisition(name: &str, taken: &mut Namespace) -> String {
    format!("/acquisition/{}", taken.claim(name))
}

/// Events for the readers that know no EventsTable: their labels under the stream's name, and a series for each
/// other field of single values.
pub(super) fn markers(stream: &Stream, taken: &mut Namespace) -> Vec<Replica> {
    let is_single =
        |field: &Field| matches!(field.ty, Type::Scalar(_)) || *field.ty.element() == Type::Text;
    let fields: Vec<_> = stream.fields.iter().enumerate().filter(|it| is_single(it.1)).collect();
    let rank = |field: &Field| LABELS.iter().position(|it| field.name.eq_ignore_ascii_case(it));
    let texts = fields.iter().filter(|(_, field)| field.ty.scalar().is_none());
    let label = texts.min_by_key(|(_, field)| rank(field).unwrap_or(LABELS.len()));
    let label = label.or(fields.first().filter(|_| fields.len() == 1)).map(|(at, _)| *at);
    let annotations = |path| Series {
        ty: "AnnotationSeries".into(),
        ..Series::new(path, SeriesKind::Plain, Type::Text, "n/a")
    };
    let mut copies = Vec::new();
    if label.is_none() {
        copies.push(Replica {
            series: annotations(in_acquisition(&stream.name, taken)),
            of: Drawn::Name,
        });
    }
    for (at, field) in fields {
        let name = format!("{}.{}", stream.name, field.name);
        let path = in_acquisition(if Some(at) == label { &stream.name } else { &name }, taken);
        let unit = field.unit.as_ref().map_or("n.a.", Unit::text);
        copies.push(match field.ty.scalar() {
            None => Replica { series: annotations(path), of: Drawn::Words(at) },
            Some(_) if field.validity.is_some() || field.scale(0) != (1.0, 0.0) => Replica {
                series: Series::new(path, SeriesKind::Plain, Scalar::F64.into(), unit),
                of: Drawn::Numbers(vec![(at, 0)]),
            },
            Some(_) => Replica {
                series: Series::new(path, SeriesKind::Plain, field.ty.clone(), unit),
                of: Drawn::Stored(at),
            },
        });
    }
    copies
}

/// The fields of single voltages that are taken for electrodes, as the columns of a table are.
pub(super) fn electrode_columns(stream: &Stream) -> Vec<usize> {
    let has =
        |name: &str, known: &[&str]| words(name).iter().any(|it| known.contains(&it.as_str()));
    let columns = stream.fields.iter().enumerate().filter(|(_, field)| {
        matches!(field.ty, Type::Scalar(scalar) if scalar != Scalar::Bool)
            && field.attributes.iter().all(|fact| fact.name != "location")
            && !has(&field.name, &POWER)
            && !has(&stream.name, &POWER)
    });
    let mut columns: Vec<_> = columns.filter_map(|(at, it)| Some((at, volts(it)?))).collect();
    let (count, is_all) = (columns.len(), columns.len() == stream.fields.len());
    let is_named =
        |at: usize| has(&stream.name, &BIOSIGNALS) || has(&stream.fields[at].name, &BIOSIGNALS);
    columns.retain(|&(at, volts)| {
        volts < 1e-4 || is_named(at) || (count > 1 && (volts < 0.1 || is_all))
    });
    // A series has one unit, and the smallest is that of the electrodes.
    let smallest = columns.iter().map(|(_, volts)| *volts).fold(f64::INFINITY, f64::min);
    columns.into_iter().filter(|(_, volts)| *volts == smallest).map(|(at, _)| at).collect()
}

/// Those columns side by side.
pub(super) fn electrodes(
    stream: &Stream,
    columns: &[usize],
    taken: &mut Namespace,
) -> Option<Replica> {
    let conversion = volts(&stream.fields[*columns.get(1)?])?;
    let row = Type::array(&[columns.len() as u32], Scalar::F64);
    let series =
        Series::new(in_acquisition(&stream.name, taken), SeriesKind::Electrical, row, "volts");
    let of = Drawn::Numbers(columns.iter().map(|&field| (field, 0)).collect());
    Some(Replica { series: Series { conversion, ..series }, of })
}

/// Electrodes whose offsets differ as one series, which can have only one offset.
pub(super) fn with_offsets(
    stream: &Stream,
    position: usize,
    taken: &mut Namespace,
) -> Option<Replica> {
    let field = &stream.fields[position];
    let conversion = volts(field).filter(|_| field.ty.shape().len() == 1)?;
    let scales = (0..field.ty.element_count()).map(|element| field.scale(element));
    let (gains, offsets): (Vec<_>, Vec<_>) = scales.unzip();
    let is_numbers = field.ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool);
    if !is_numbers || gains.contains(&0.0) || offsets.iter().all(|offset| *offset == offsets[0]) {
        return None;
    }
    let path = in_acquisition(&super::series::name(stream, field), taken);
    let row = Type::array(&field.ty.shape(), Scalar::F64);
    let series = Series::new(path, SeriesKind::Electrical, row, "volts");
    Some(Replica {
        series: Series { conversion, channel_conversion: gains, ..series },
        of: Drawn::Steps(position),
    })
}
