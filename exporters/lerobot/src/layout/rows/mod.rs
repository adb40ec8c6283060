//! The rows of an episode, as its data file holds them. Writing and checking both get them here.

mod cells;
mod episode;
mod gaps;
mod signal;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use ca3_format::{Error, Result, Rule, View};
use serde_json::json;

pub(crate) use cells::are_all;
pub(crate) use episode::seconds;
pub(crate) use gaps::{Gaps, Tally};

use self::signal::SignalReader;
use crate::layout::depth::{Depth, EXACT_DEPTH};
use crate::layout::schema::{Camera, Column, Schema, Signal};
use crate::layout::tasks::Tasks;

/// An action never borrows a later value, and an infinite range is the sensor's limit.
pub(crate) const FILLING: Rule = Rule::new("filling", 2);

/// What the rows that are made at once may weigh.
const CHUNK_BYTES: usize = 8 << 20;

/// What all episodes of one recording make their rows from.
pub(crate) struct Rows<'a> {
    view: View<'a>,
    schema: &'a Schema,
    tasks: Tasks<'a>,
    task_numbers: &'a BTreeMap<String, i64>,
    /// Whether they follow [`FILLING`].
    is_corrected: bool,
    /// For each signal, its position in the catalog, and which of its parts are filled as commands.
    streams: Vec<usize>,
    commands: Vec<Vec<bool>>,
    chunk_rows: usize,
    pub(crate) cameras: Vec<CameraRows<'a>>,
    pub(crate) columns: Vec<Column>,
    pub(crate) table: SchemaRef,
}

/// What one camera shows.
pub(crate) struct CameraRows<'a> {
    pub(crate) camera: &'a Camera,
    pub(crate) stream: usize,
    /// The frame of each row of the recording.
    pub(crate) shown: Vec<u64>,
    pub(crate) depth: Option<Depth<'a>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(
        view: &View<'a>,
        schema: &'a Schema,
        given_task: Option<&'a str>,
        task_numbers: &'a BTreeMap<String, i64>,
        follows: impl Fn(Rule) -> bool,
    ) -> Result<Self> {
        let camera = |camera: &'a Camera| {
            let stream = stream_index(view, &camera.stream)?;
            let shown = view.alignment.shown_frames(stream);
            if shown.len() != view.alignment.row_count() {
                return Err(Error::Unfit(format!(
                    "the camera {:?} has no frame that can be shown",
                    camera.stream
                )));
            }
            let open = || Depth::open(view.recording, stream, camera.floats, follows(EXACT_DEPTH));
            let depth = camera.is_depth.then(open).transpose()?;
            Ok(CameraRows { camera, stream, shown, depth })
        };
        let columns = schema.columns();
        let table =
            arrow_schema::Schema::new(columns.iter().map(Column::arrow).collect::<Vec<_>>());
        let (is_corrected, mut commands) = (follows(FILLING), signal::commands(schema));
        commands.iter_mut().flatten().for_each(|is_command| *is_command &= is_corrected);
        Ok(Self {
            view: *view,
            schema,
            tasks: Tasks::of(view, given_task)?,
            task_numbers,
            is_corrected,
            cameras: schema.cameras.iter().map(camera).collect::<Result<_>>()?,
            streams: signal_streams(view, schema)?,
            commands,
            chunk_rows: chunk_rows(view, schema),
            columns,
            table: Arc::new(table.with_metadata(image_metadata(schema))),
        })
    }

    fn reader(&self, position: usize, rows: Range<usize>) -> Result<SignalReader<'a>> {
        let signal = (&self.schema.signals[position], self.streams[position]);
        SignalReader::new(&self.view, signal, rows, &|it| self.task_number(it), self.is_corrected)
    }
}

/// The readers of v2.1 learn from the file itself that a column holds images.
fn image_metadata(schema: &Schema) -> HashMap<String, String> {
    let depth = schema.cameras.iter().filter(|camera| camera.is_depth);
    let features: BTreeMap<_, _> =
        depth.map(|camera| (&camera.feature, json!({"_type": "Image"}))).collect();
    let entry = || ("huggingface".to_owned(), json!({"info": {"features": features}}).to_string());
    (!features.is_empty()).then(entry).into_iter().collect()
}

/// The rows to make at once: a power of two that divides the alignment's batches.
fn chunk_rows(view: &View, schema: &Schema) -> usize {
    let depth = schema.cameras.iter().filter(|camera| camera.is_depth);
    let pixels = depth.map(|camera| {
        camera.size[0] as usize * camera.size[1] as usize * if camera.floats { 4 } else { 1 }
    });
    let elements = schema.signals.iter().map(|signal| 32 * Signal::width(signal));
    let row_bytes = pixels.chain(elements).fold(1, usize::saturating_add);
    1 << (CHUNK_BYTES / row_bytes).clamp(1, view.alignment.batch_rows()).ilog2()
}

fn stream_index(view: &View, name: &str) -> Result<usize> {
    view.recording.catalog().stream_index(name).ok_or_else(|| lacks(name))
}

/// The position of each signal in the catalog.
fn signal_streams(view: &View, schema: &Schema) -> Result<Vec<usize>> {
    let names = view.recording.catalog().streams.iter().map(|stream| &stream.name);
    let positions: HashMap<_, _> = names.zip(0..).collect();
    let find = |it: &Signal| positions.get(&it.stream).copied().ok_or_else(|| lacks(&it.stream));
    schema.signals.iter().map(find).collect()
}

fn lacks(stream: &str) -> Error {
    Error::Unfit(format!("it lacks the stream {stream:?}, which the dataset was planned with"))
}
