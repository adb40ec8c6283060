//! The metadata and the axes by which a record explains itself.

use ca3_core::{Field, Ratio, Stream, Unit, json};
use ca3_format::{EMPTY, View};
use serde_json::{Value as Json, json};

use crate::layout::columns::Leaf;
use crate::layout::record::{Axis, Coordinate, Metadata};
use crate::layout::tables::TIME;

/// The entries that have something to say.
pub(crate) fn entries<'a>(pairs: impl IntoIterator<Item = (&'a str, Json)>) -> Metadata {
    let pairs = pairs.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([]));
    pairs.map(|(key, value)| (key.to_owned(), value)).collect()
}

/// What every record of a recording says.
pub(crate) fn recording(view: &View<'_>) -> Metadata {
    let catalog = view.recording.catalog();
    let clocks = catalog.clocks.iter().cloned().map(|mut clock| {
        clock.pairs = Vec::new();
        json::to_json(&clock)
    });
    entries([
        ("clocks", clocks.collect()),
        ("frames", json::to_json(&catalog.frames)),
        ("task", catalog.metadata_value("task").into()),
    ])
}

pub(crate) fn stream(stream: &Stream) -> Metadata {
    let described = json::to_json(stream);
    let copied = ["kind", "picture", "calibration"].map(|key| (key, described[key].clone()));
    let own = [("stream", json!(stream.name)), ("rate", stream.rate.map(Ratio::to_f64).into())];
    entries(own.into_iter().chain(copied))
}

pub(crate) fn derived(name: &str) -> Metadata {
    entries([if name.ends_with("_ns") { ("unit", json!("ns")) } else { ("fill", json!(EMPTY)) }])
}

/// A column of raw times.
pub(crate) fn ticks(tick: Ratio, clock: Option<&String>) -> Metadata {
    entries([("seconds_per_tick", json!(tick.to_string())), ("clock", json!(clock))])
}

pub(crate) fn codes(stream: &Stream) -> Metadata {
    entries([("reasons", json::to_json(&stream.reasons))])
}

pub(crate) fn field(field: &Field) -> Metadata {
    let (unit, unit_text) = match &field.unit {
        Some(Unit::Ucum(code)) => (Some(code.as_str()), None),
        other => (other.as_ref().map(|_| "unknown"), other.as_ref().map(Unit::text)),
    };
    let scale = |numbers: &[f64]| if let [only] = numbers { json!(only) } else { json!(numbers) };
    let own = [
        ("type", json!(field.ty.to_string())),
        ("unit", json!(unit)),
        ("unit_text", json!(unit_text)),
        ("conversion", scale(&field.conversion)),
        ("offset", scale(&field.offset)),
    ];
    let described = json::to_json(field);
    let copied = ["name", "role", "frame", "element_names", "attributes", "encoding", "metadata"];
    entries(own.into_iter().chain(copied.map(|key| (key, described[key].clone()))))
}

/// A struct has no tensor of its own, so its members carry its frame.
pub(crate) fn member(member: &Field, around: &Metadata) -> Metadata {
    let mut about = entries([("frame", around.get("frame").cloned().unwrap_or_default())]);
    about.extend(field(member));
    about
}

/// The axes of a leaf whose first has this length. `clock` is the one that `time_ns` counts on.
pub(crate) fn axes(leaf: &Leaf, length: usize, clock: Option<&String>) -> Vec<Axis> {
    let plain = |name: &str, length| Axis { name: name.to_owned(), length, ..Axis::default() };
    let mut first = plain("item", length);
    if !leaf.is_in_list {
        let coordinate = Some(Coordinate {
            reference: Some(TIME.into()),
            unit: Some("ns".into()),
            metadata: entries([("clock", json!(clock))]),
            ..Coordinate::default()
        });
        let word = Some("time".to_owned());
        first = Axis { role: word.clone(), id: word, coordinate, ..plain("time", length) };
    }
    let further =
        (1..).zip(&leaf.shape).map(|(at, &length)| plain(&format!("axis_{at}"), length as usize));
    let mut axes: Vec<_> = [first].into_iter().chain(further).collect();
    if let ([_, only], Some(Json::Array(names))) =
        (&mut axes[..], leaf.metadata.get("element_names"))
        && names.len() == only.length
        && !leaf.is_in_list
    {
        only.coordinate = Some(Coordinate { values: Some(names.clone()), ..Coordinate::default() });
    }
    axes
}
