//! The series that hold a field, such that NWB's formula gives its values in their unit.

use std::collections::HashMap;

use arrow_array::{ArrayRef, UInt32Array};
use ca3_core::arrays::{elements, reshape};
use ca3_core::{Field, Kind, Role, Scalar, Stream, Type, Unit, units};
use ca3_format::{Namespace, Result};

use super::objects::node::{UNIT, lookup};
use super::stored_type;

/// A field with more scales than this is a column of its stream's table instead.
const MOST_PARTS: usize = 1024;
/// NWB's words for the units of a SpatialSeries.
const SPATIAL_UNITS: [(&str, &str); 7] = [
    ("m", "meters"),
    ("cm", "centimeters"),
    ("mm", "millimeters"),
    ("um", "micrometers"),
    ("deg", "degrees"),
    ("rad", "radians"),
    ("{pixel}", "pixels"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SeriesKind {
    Plain,
    Electrical,
    Position,
    Gaze,
}

/// One series, with all of a field's elements or some.
#[derive(Debug, PartialEq)]
pub(crate) struct Series {
    pub path: String,
    pub ty: String,
    pub kind: SeriesKind,
    /// The elements it holds, if not all.
    pub part: Option<Vec<usize>>,
    /// The type of one row of its data.
    pub row: Type,
    pub unit: String,
    pub conversion: f64,
    pub offset: f64,
    /// For electrodes whose gains differ, one each.
    pub channel_conversion: Vec<f64>,
}

impl SeriesKind {
    /// The kind for a field, with its unit there and the factor into that unit.
    fn of(field: &Field, has_one_scale: bool, is_electrode: bool) -> (Self, &str, f64) {
        let shape = field.ty.shape();
        let is_vector = shape.len() <= 1 && field.ty.scalar().is_some_and(|s| s != Scalar::Bool);
        let is_electrodes = is_electrode
            || !shape.is_empty()
            || field.attributes.iter().any(|fact| fact.name == "location");
        if let Some(factor) = volts(field).filter(|_| is_vector && is_electrodes) {
            return (Self::Electrical, "volts", factor);
        }
        let kind = match field.role {
            Some(Role::Position) => Some(Self::Position),
            Some(Role::Gaze) => Some(Self::Gaze),
            _ => None,
        };
        let fits = is_vector && has_one_scale && field.ty.element_count() <= 3;
        match kind.filter(|_| fits).zip(spatial_unit(field)) {
            Some((kind, (unit, factor))) => (kind, unit, factor),
            None => {
                let unit = field.unit.as_ref().map(Unit::text).filter(|text| !text.is_empty());
                (Self::Plain, unit.unwrap_or("n.a."), 1.0)
            }
        }
    }

    fn neurodata_type(self) -> &'static str {
        match self {
            Self::Plain => "TimeSeries",
            Self::Electrical => "ElectricalSeries",
            Self::Position | Self::Gaze => "SpatialSeries",
        }
    }

    /// The typed group in the behavior module that holds such series.
    pub fn wrapper(self) -> Option<&'static str> {
        match self {
            Self::Position => Some("Position"),
            Self::Gaze => Some("EyeTracking"),
            Self::Plain | Self::Electrical => None,
        }
    }

    pub fn folder(self) -> String {
        self.wrapper().map_or("/acquisition".into(), |name| format!("/processing/behavior/{name}"))
    }
}

fn ucum_code(field: &Field) -> Option<&str> {
    if let Some(Unit::Ucum(code)) = &field.unit { Some(code) } else { None }
}

/// The volts in a field's unit.
pub(super) fn volts(field: &Field) -> Option<f64> {
    units::factor(ucum_code(field)?, "V")
}

/// NWB's word for a field's unit in a SpatialSeries, and the factor into it.
pub(super) fn spatial_unit(field: &Field) -> Option<(&'static str, f64)> {
    let code = ucum_code(field);
    match (&field.unit, SPATIAL_UNITS.iter().find(|(known, _)| Some(*known) == code)) {
        (None, _) => Some(("n.a.", 1.0)),
        (_, Some((_, word))) => Some((*word, 1.0)),
        _ => Some(("meters", units::factor(code?, "m")?)),
    }
}

pub(super) fn name(stream: &Stream, field: &Field) -> String {
    match stream.fields.len() {
        1 => stream.name.clone(),
        _ => format!("{}.{}", stream.name, field.name),
    }
}

/// An imported series in its own type. `None` if its first field is no longer what that type holds.
pub(super) fn restored(stream: &Stream, ty: &str, path: &str) -> Option<Series> {
    let field =
        stream.fields.first().filter(|it| it.name == "data" && stored_type(&it.ty) == it.ty)?;
    let is_plain = field.ty.scalar().is_some() || *field.ty.element() == Type::Text;
    let spelled = lookup(&field.metadata, UNIT);
    let is_described = spelled.is_some_and(|text| units::parse(text, &stream.name) != field.unit);
    let own_unit = field.unit.as_ref().map_or("n.a.", Unit::text);
    let (kind, (unit, factor)) = match (ty, spelled.filter(|_| !is_described)) {
        _ if !is_plain || (stream.kind == Kind::Events && field.validity.is_some()) => return None,
        ("ElectricalSeries" | "SpikeEventSeries", _) => {
            (SeriesKind::Electrical, ("volts", volts(field)?))
        }
        ("SpatialSeries", _) if field.ty.shape().len() > 1 || field.ty.element_count() > 3 => {
            return None;
        }
        ("SpatialSeries", None) => {
            (SeriesKind::Position, spatial_unit(field).unwrap_or((own_unit, 1.0)))
        }
        ("SpatialSeries", Some(spelled)) => (SeriesKind::Position, (spelled, 1.0)),
        (_, None) if is_described && ty != "TimeSeries" => return None,
        (_, spelled) => (SeriesKind::Plain, (spelled.unwrap_or(own_unit), 1.0)),
    };
    let channels = field.ty.shape().first().map_or(1, |&length| length as usize);
    let firsts = (0..field.ty.element_count()).step_by(field.ty.element_count() / channels);
    let gains: Vec<_> = firsts.map(|element| field.scale(element).0).collect();
    let has_one_gain = gains.iter().all(|gain| *gain == gains[0]);
    let has_one_offset = field.offset.iter().all(|offset| *offset == field.offset[0]);
    (has_one_offset && (has_one_gain || kind == SeriesKind::Electrical)).then(|| Series {
        ty: ty.to_owned(),
        conversion: if has_one_gain { gains[0] * factor } else { factor },
        offset: field.scale(0).1 * factor,
        channel_conversion: if has_one_gain { Vec::new() } else { gains },
        ..Series::new(path.to_owned(), kind, field.ty.clone(), unit)
    })
}

/// `None` for a field that no series can hold.
pub(super) fn of_field(
    stream: &Stream,
    field: &Field,
    is_electrode: bool,
    taken: &mut Namespace,
) -> Option<Vec<Series>> {
    if field.ty.scalar().is_none() && field.ty != Type::Text {
        return None;
    }
    let scales: Vec<_> = (0..field.conversion.len().max(field.offset.len()).max(1))
        .map(|element| field.scale(element))
        .collect();
    let (kind, unit, factor) =
        SeriesKind::of(field, scales.iter().all(|it| *it == scales[0]), is_electrode);
    let parts = parts(&scales, kind)?;
    let name = name(stream, field);
    let is_split = parts.len() > 1;
    let series = |part: Vec<usize>| {
        let (gain, offset) = scales[part[0]];
        let gains: Vec<_> = part.iter().map(|&element| scales[element].0).collect();
        let has_one_gain = gains.iter().all(|other| *other == gain);
        let label = field.element_names.get(part[0]).cloned().unwrap_or(part[0].to_string());
        let name = if is_split { format!("{name}.{label}") } else { name.clone() };
        Series {
            path: format!("{}/{}", kind.folder(), taken.claim(&name)),
            ty: kind.neurodata_type().to_owned(),
            kind,
            row: match (is_split, part.len()) {
                (false, _) => stored_type(&field.ty),
                (true, 1) => field.ty.element().clone(),
                (true, count) => Type::array(&[count as u32], field.ty.element().clone()),
            },
            part: is_split.then_some(part),
            unit: unit.to_owned(),
            conversion: if has_one_gain { gain * factor } else { factor },
            offset: offset * factor,
            channel_conversion: if has_one_gain { Vec::new() } else { gains },
        }
    };
    Some(parts.into_iter().map(series).collect())
}

/// The elements that can share a series. It has one offset and, except for electrodes, one gain.
fn parts(scales: &[(f64, f64)], kind: SeriesKind) -> Option<Vec<Vec<usize>>> {
    let (mut parts, mut known) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (element, &(gain, offset)) in scales.iter().enumerate() {
        let gain = if kind == SeriesKind::Electrical { 1.0 } else { gain };
        // Adding zero makes -0.0 and 0.0 one key.
        let key = [gain, offset].map(|number| (number + 0.0).to_bits());
        let part = *known.entry(key).or_insert(parts.len());
        parts.resize(parts.len().max(part + 1), Vec::new());
        parts[part].push(element);
    }
    (parts.len() <= MOST_PARTS).then_some(parts)
}

impl Series {
    /// One with no scale.
    pub(super) fn new(path: String, kind: SeriesKind, row: Type, unit: &str) -> Self {
        let (ty, unit) = (kind.neurodata_type().to_owned(), unit.to_owned());
        let (conversion, offset, channel_conversion) = (1.0, 0.0, Vec::new());
        Self { path, ty, kind, part: None, row, unit, conversion, offset, channel_conversion }
    }

    /// The positions of its elements among a field's `count`.
    pub fn elements(&self, count: usize) -> Vec<usize> {
        self.part.clone().unwrap_or_else(|| (0..count).collect())
    }

    /// The positions of its elements in a flat run of `rows` values, each of `width` elements.
    pub fn positions(&self, rows: usize, width: usize) -> Vec<usize> {
        let part = self.elements(width);
        (0..rows).flat_map(|row| part.iter().map(move |element| row * width + element)).collect()
    }

    /// Its share of a field's values and of their validity codes.
    pub fn share(&self, values: &ArrayRef, codes: &[u8]) -> Result<(ArrayRef, Vec<u8>)> {
        let (rows, flat) = (values.len(), elements(values));
        if self.part.is_none() || rows == 0 {
            return Ok((reshape(flat.clone(), &self.row.shape())?, codes.to_vec()));
        }
        let positions = self.positions(rows, flat.len() / rows);
        let codes = match codes.len() == flat.len() {
            true => positions.iter().map(|&at| codes[at]).collect(),
            false => codes.to_vec(),
        };
        let positions = UInt32Array::from_iter_values(positions.into_iter().map(|at| at as u32));
        Ok((reshape(arrow_select::take::take(flat, &positions, None)?, &self.row.shape())?, codes))
    }
}
