//! What a recording holds.

use ca3::core::{Clock, Field, Frame, Kind, Stream};
use ca3::{Info, StreamInfo};

use super::{counted, duration, hertz, table};

/// The most names of one field's elements that are listed. Two arms with hands have fewer.
const MOST_ELEMENTS: usize = 64;

pub(crate) fn info(infos: &[Info]) -> String {
    infos.iter().map(recording).collect::<Vec<_>>().join("\n")
}

fn recording(info: &Info) -> String {
    let catalog = &info.catalog;
    let mut text = format!(
        "{}  {}\n",
        info.name,
        info.hash.map_or("(no hash in a seal)".to_owned(), |hash| hash.to_string())
    );
    for (stream, extent) in catalog.streams.iter().zip(&info.streams) {
        text += &format!("stream {}: {}\n", stream.name, stream_words(stream, extent).join(", "));
        let fields =
            stream.fields.iter().filter(|_| !matches!(stream.kind, Kind::Frames | Kind::Packets));
        text += &table(&fields.clone().map(field_cells).collect::<Vec<_>>(), &[]);
        text += &element_lines(fields);
    }
    text.extend(
        catalog
            .clocks
            .iter()
            .map(|clock| format!("clock {}: {}\n", clock.name, clock_words(clock))),
    );
    text.extend(
        catalog
            .frames
            .iter()
            .map(|frame| format!("frame {}: {}\n", frame.name, frame_words(frame).join(", "))),
    );
    text.extend(
        catalog
            .metadata
            .iter()
            .map(|(key, value)| format!("metadata {key}: {:.200}\n", value.replace('\n', " "))),
    );
    text.extend(catalog.attachments.iter().map(|attachment| {
        let owner = attachment.stream.as_ref().map_or(String::new(), |it| format!(" of {it}"));
        format!("attachment {}{owner} {}\n", attachment.name, attachment.media_type)
    }));
    text
}

fn stream_words(stream: &Stream, extent: &StreamInfo) -> Vec<String> {
    let mut words = vec![stream.kind.to_string(), counted(extent.samples, "sample")];
    words.extend(stream.encoding().map(|encoding| encoding.name.clone()));
    words.extend(
        stream.picture.as_ref().map(|picture| format!("{}x{}", picture.width, picture.height)),
    );
    // Across a reset, the first and last tick say nothing about the length.
    let length = extent.start_ns.zip(extent.end_ns).and_then(|(start, end)| end.checked_sub(start));
    if let Some(length) = length.filter(|&length| length > 0 && stream.segments.is_empty()) {
        words.push(duration(length));
        let is_sampled = matches!(stream.kind, Kind::Signal | Kind::Frames) && !stream.on_change;
        words.extend(is_sampled.then(|| {
            format!("{} on average", hertz((extent.samples - 1) as f64 * 1e9 / length as f64))
        }));
    }
    words.push(format!("clock {}", stream.clock));
    words.extend(
        (!stream.segments.is_empty()).then(|| counted(stream.segments.len() as u64, "reset")),
    );
    words.extend(stream.times.iter().map(|column| format!("time column {}", column.name)));
    let flags = [
        (stream.on_change, "on change"),
        (stream.nominal_times, "nominal times"),
        (stream.calibration.is_some(), "calibrated"),
    ];
    words.extend(flags.into_iter().filter(|(set, _)| *set).map(|(_, word)| word.to_owned()));
    words
}

fn field_cells(field: &Field) -> Vec<String> {
    let remarks = [
        (!field.conversion.is_empty() || !field.offset.is_empty()).then(|| "scaled".to_owned()),
        field.role.map(|role| role.to_string()),
        field.frame.as_ref().map(|frame| format!("in frame {frame}")),
        field.validity.map(|validity| format!("validity per {validity}")),
    ];
    let unit = field.unit.as_ref().map_or(String::new(), ToString::to_string);
    vec![
        field.name.clone(),
        format!("{:.60}", field.ty.to_string()),
        unit,
        remarks.into_iter().flatten().collect::<Vec<_>>().join(", "),
    ]
}

/// The names that selectors take. Fields in a row that have the same share a line.
fn element_lines<'a>(fields: impl Iterator<Item = &'a Field>) -> String {
    let named: Vec<_> = fields.filter(|field| !field.element_names.is_empty()).collect();
    let line = |alike: &[&Field]| {
        let owners: Vec<_> = alike.iter().map(|field| field.name.as_str()).collect();
        let names = &alike[0].element_names;
        let (listed, rest) = names.split_at(names.len().min(MOST_ELEMENTS));
        let more = match rest.len() {
            0 => String::new(),
            count => format!(" and {count} more, which --json lists"),
        };
        format!("  elements of {}: {}{more}\n", owners.join(", "), listed.join(", "))
    };
    named.chunk_by(|a, b| a.element_names == b.element_names).map(line).collect()
}

fn clock_words(clock: &Clock) -> String {
    match &clock.against {
        _ if clock.utc_epoch_ns.is_some() => "the reference, tied to UTC".to_owned(),
        _ if clock.is_reference => "the reference".to_owned(),
        Some(other) if !clock.pairs.is_empty() => {
            format!("{} against {other}", counted(clock.pairs.len() as u64, "sync pair"))
        }
        _ => "not linked to any other".to_owned(),
    }
}

fn frame_words(frame: &Frame) -> Vec<String> {
    let axes = frame.axes.map(|[x, y, z]| format!("x {x}, y {y}, z {z}"));
    let origin = (!frame.origin.is_empty()).then(|| format!("origin at {}", frame.origin));
    let parent = frame.parent.as_ref().map(|parent| format!("in {parent}"));
    [Some(format!("{}-handed", frame.handedness)), axes, origin, parent]
        .into_iter()
        .flatten()
        .collect()
}
