//! The descriptions that tell a reader what NWB has no attribute for.

use ca3_core::{Catalog, Field, Frame, Kind, Ratio, Role, Stream, Transform};

use crate::layout::Series;
use crate::layout::copies::{Drawn, Replica};
use crate::layout::objects::node::{PATH, lookup as metadata};

/// Longer lists are left to the manifest.
const LONGEST_LIST: usize = 1024;

/// A source's own description, to stand before ours.
fn stated(pairs: &[(String, String)]) -> Option<String> {
    metadata(pairs, "description").map(|text| format!("{}.", text.trim_end_matches('.')))
}

fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// `is_shown` says whether it is the table that readers are meant to use.
pub(super) fn table(stream: &Stream, is_shown: bool) -> String {
    let (name, own) = (&stream.name, metadata(&stream.metadata, "description").map(str::to_owned));
    match stream.kind {
        _ if is_shown => own.unwrap_or(format!("The {} {name:?}.", stream.kind)),
        Kind::Events => format!("The events of {name:?}, as they were recorded."),
        Kind::Intervals => {
            format!("The raw times of {name:?}. Row i belongs to row i of its table.")
        }
        Kind::Frames => format!("The source frames of the camera {name:?}, in decode order."),
        _ => format!("The samples of {name:?}. Row i belongs to row i of each of its series."),
    }
}

pub(super) fn ticks(what: &str, tick: Ratio, clock: Option<&String>) -> String {
    let clock = clock.map_or(String::new(), |clock| format!(" on the clock {clock:?}"));
    format!("{what}, in ticks of {tick} s{clock}.")
}

pub(super) fn validity(stream: &Stream, field: &Field) -> String {
    let reasons = stream.reasons.iter().map(|reason| format!(", {} {}", reason.code, reason.name));
    format!(
        "The validity of {:?}: 0 valid{}. Codes from 1 to 127 mean that there is no value.",
        field.name,
        reasons.collect::<String>()
    )
}

/// For a column, which holds the stored numbers with no attribute to scale them.
pub(super) fn field(field: &Field) -> String {
    let numbers = |what: &str, numbers: &[f64]| match numbers.len() {
        0 => None,
        1..=LONGEST_LIST => Some(format!("{what} {numbers:?}.")),
        _ => Some(format!("{what} each element's number in the manifest.")),
    };
    sentences([
        stated(&field.metadata).or(Some(format!("The field {:?}.", field.name))),
        numbers("Multiply by", &field.conversion),
        numbers("Then add", &field.offset),
        field.unit.as_ref().map(|unit| format!("The unit is {unit}.")),
        field.encoding.as_ref().map(|encoding| format!("The encoding is {}.", encoding.name)),
        columns(field, 0..field.element_names.len()),
        role(field),
    ])
}

/// The same, or what an NWB table said of it.
pub(super) fn column(stream: &Stream, column: &Field) -> String {
    let imported = metadata(&stream.metadata, PATH).and(metadata(&column.metadata, "description"));
    imported.map_or_else(|| field(column), str::to_owned)
}

pub(super) fn copy(stream: &Stream, copy: &Replica) -> String {
    let name = |(field, element): (usize, usize)| {
        let field = &stream.fields[field];
        field.element_names.get(element).unwrap_or(&field.name).as_str()
    };
    let names: Vec<_> = copy.elements(stream).into_iter().map(name).collect();
    sentences([
        stated(&stream.metadata),
        Some(format!("The {} {:?}.", stream.kind, stream.name)),
        (1..=LONGEST_LIST)
            .contains(&names.len())
            .then(|| format!("Columns: {}.", names.join(", "))),
        matches!(copy.of, Drawn::Steps(_)).then(|| {
            "Each channel's offset is added to its stored numbers, in steps of its gain.".into()
        }),
    ])
}

pub(super) fn series(stream: &Stream, field: &Field, series: &Series) -> String {
    let (shape, part) = (field.ty.shape(), series.part.as_ref());
    sentences([
        stated(&field.metadata).or(stated(&stream.metadata)),
        Some(format!("The field {:?} of the stream {:?}.", field.name, stream.name)),
        part.map(|part| format!("Only its elements {part:?}; the others have other scales.")),
        (part.is_none() && series.row.shape() != shape)
            .then(|| format!("Each row is flattened from the shape {shape:?}.")),
        columns(field, series.elements(field.element_names.len())),
        role(field),
    ])
}

pub(super) fn comments(
    catalog: &Catalog,
    field: &Field,
    table: &str,
    validity: Option<&str>,
) -> String {
    let blank = match field.ty.scalar() {
        Some(scalar) if scalar.is_float() => "NaN",
        Some(_) => "stored as 0",
        None => "empty",
    };
    sentences([
        Some(format!("The raw times are in {table}.")),
        validity.map(|column| {
            format!("An absent value is {blank}; its column {column:?} says which are.")
        }),
        field.frame.as_ref().map(|_| format!("Coordinates: {}", reference_frame(catalog, field))),
    ])
}

/// A field's coordinate frame, and those it is placed in.
pub(super) fn reference_frame(catalog: &Catalog, field: &Field) -> String {
    let named = |name: &Option<String>| catalog.frame(name.as_ref()?);
    let chain = std::iter::successors(named(&field.frame), |frame| named(&frame.parent));
    match sentences(chain.map(|it| Some(frame(it)))) {
        text if !text.is_empty() => text,
        _ => metadata(&field.metadata, "reference_frame").unwrap_or("Not stated.").to_owned(),
    }
}

fn frame(frame: &Frame) -> String {
    let mut facts = vec![format!("The frame {:?} is {}-handed", frame.name, frame.handedness)];
    facts.extend(frame.axes.map(|[x, y, z]| format!("x points {x}, y {y} and z {z}")));
    facts.extend((!frame.origin.is_empty()).then(|| format!("its origin is {}", frame.origin)));
    facts.extend(frame.parent.as_ref().map(|parent| format!("it is placed in {parent:?}")));
    facts.extend(frame.transform.map(|Transform { translation, rotation }| {
        format!(
            "it is at {translation:?} m there, turned by the quaternion {rotation:?} (x, y, z, w)"
        )
    }));
    facts.extend(frame.pose_stream.as_ref().map(|name| format!("its pose is the stream {name:?}")));
    facts.join("; ") + "."
}

fn columns(field: &Field, elements: impl IntoIterator<Item = usize>) -> Option<String> {
    let names = elements.into_iter().filter_map(|element| field.element_names.get(element));
    let names: Vec<_> = names.map(String::as_str).collect();
    (1..=LONGEST_LIST).contains(&names.len()).then(|| format!("Columns: {}.", names.join(", ")))
}

fn role(field: &Field) -> Option<String> {
    Some(match field.role? {
        Role::QuaternionXyzw => "A quaternion in the order x, y, z, w.".into(),
        Role::QuaternionWxyz => "A quaternion in the order w, x, y, z.".into(),
        other => format!("Role: {other}."),
    })
}

/// A field as it is once its values are in its unit.
pub(super) fn unscaled(field: &Field) -> Field {
    let mut plain = field.clone();
    (plain.conversion, plain.offset) = (Vec::new(), Vec::new());
    plain
}
