//! Units, coordinate frames and metadata, as tables of text.

use ca3_core::{Field, Frame, Kind, Stream, Unit};
use serde::Serialize;

use crate::timing::Survey;
use crate::words::clipped;

const CELL_CHARACTERS: usize = 300;

#[derive(Debug, Serialize)]
pub(super) struct Descriptors {
    /// Stream, field, type, unit, coordinate frame, remarks.
    fields: Listing<6>,
    /// Name, handedness, axes, origin, placement.
    frames: Listing<5>,
    /// Key, value.
    metadata: Listing<2>,
}

#[derive(Debug, Serialize)]
struct Listing<const COLUMNS: usize> {
    rows: Vec<Vec<String>>,
    left_out: usize,
}

impl Descriptors {
    pub fn new(survey: &Survey<'_>, bytes: usize) -> Self {
        let catalog = survey.catalog;
        let fields = survey.streams.iter().flat_map(|one| stream_rows(one.stream));
        let metadata = catalog.metadata.iter().map(|(key, value)| [key.clone(), value.clone()]);
        let attachments = (catalog.attachments.iter()).map(|file| {
            let key = file
                .stream
                .as_ref()
                .map_or("attachment".to_owned(), |it| format!("attachment of {it}"));
            [key, file.name.clone()]
        });
        Self {
            fields: Listing::new(fields, bytes / 2),
            frames: Listing::new(catalog.frames.iter().map(frame_row), bytes / 4),
            metadata: Listing::new(metadata.chain(attachments), bytes / 4),
        }
    }
}

impl<const COLUMNS: usize> Listing<COLUMNS> {
    fn new(mut all: impl Iterator<Item = [String; COLUMNS]>, room: usize) -> Self {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while let Some(row) = (bytes < room).then(|| all.next()).flatten() {
            let row = row.map(|cell| clipped(&cell, CELL_CHARACTERS));
            bytes += row.iter().map(|cell| cell.len() + 3).sum::<usize>();
            rows.push(row.into());
        }
        Self { rows, left_out: all.count() }
    }
}

fn stream_rows(stream: &Stream) -> impl Iterator<Item = [String; 6]> {
    // The other fields of a camera only say how to decode it.
    let count = if stream.kind == Kind::Frames { 1 } else { usize::MAX };
    stream.fields.iter().take(count).map(|field| {
        let size = stream.picture.as_ref().map(|it| format!("{} × {}", it.width, it.height));
        let encoding = field.encoding.as_ref().map(|encoding| encoding.name.clone());
        let unit = match &field.unit {
            Some(Unit::Unknown(text)) => format!("{text} (not UCUM)"),
            unit => unit.as_ref().map_or("", Unit::text).to_owned(),
        };
        let remarks = [
            size,
            stream.calibration.as_ref().map(|_| "calibrated".to_owned()),
            field.role.map(|role| role.to_string()),
            scale(field),
            Some(field.element_names.join(", ")).filter(|names| !names.is_empty()),
        ];
        [
            stream.name.clone(),
            field.name.clone(),
            encoding.unwrap_or_else(|| clipped(&field.ty.to_string(), 80)),
            unit,
            field.frame.clone().unwrap_or_default(),
            remarks.into_iter().flatten().collect::<Vec<_>>().join("; "),
        ]
    })
}

fn scale(field: &Field) -> Option<String> {
    match (field.conversion.len().max(field.offset.len()), field.scale(0)) {
        (0, _) => None,
        (1, (conversion, 0.0)) => Some(format!("stored × {conversion}")),
        (1, (conversion, offset)) => Some(format!("stored × {conversion} + {offset}")),
        _ => Some("scaled per element".to_owned()),
    }
}

fn frame_row(frame: &Frame) -> [String; 5] {
    let placement = match (&frame.parent, &frame.transform, &frame.pose_stream) {
        (None, ..) => String::new(),
        (Some(parent), Some(fixed), _) => {
            format!("in {parent}, at {:?}, turned by {:?}", fixed.translation, fixed.rotation)
        }
        (Some(parent), _, Some(stream)) => format!("in {parent}, moved by {stream}"),
        (Some(parent), ..) => format!("in {parent}"),
    };
    [
        frame.name.clone(),
        frame.handedness.to_string(),
        frame.axes.map_or("unknown".to_owned(), |[x, y, z]| format!("x {x}, y {y}, z {z}")),
        frame.origin.clone(),
        placement,
    ]
}
