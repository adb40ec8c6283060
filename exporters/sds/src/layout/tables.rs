//! A recording's tables, and the records they are cut into. They serve both to write and to check it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};
use ca3_archive::aligned_video_path;
use ca3_core::{Batch, Field, Scalar, Select, Stream};
use ca3_format::{Exporter, Names, Result, View, derived_columns, filled, stored_fields};
use serde_json::json;

use crate::SignalDataset;
use crate::layout::columns::Form;
use crate::layout::describe;
use crate::layout::record::Metadata;
use crate::layout::windows::Windows;

pub(crate) const TIME: &str = "time_ns";
pub(crate) const TICK: &str = "tick";
pub(crate) const ALIGNED: &str = "aligned";
/// The key of a record's metadata that names its table.
pub(crate) const TABLE: &str = "table";

pub(crate) struct RecordTable<'a> {
    pub view: View<'a>,
    pub name: String,
    pub metadata: Metadata,
    pub forms: Vec<Form>,
    /// Values and codes for each form. The ticks are the numbers of the samples' windows.
    pub batches: Box<dyn Iterator<Item = Result<Batch>> + 'a>,
}

/// The tables in the order of their records: the aligned rows as `None`, then the streams by name.
pub(crate) fn all(view: &View<'_>) -> Vec<Option<usize>> {
    let streams = &view.source.recording.catalog().streams;
    let mut tables: Vec<_> = (0..streams.len()).map(Some).chain([None]).collect();
    tables.sort_by_key(|table| table.map(|stream| &streams[stream].name));
    tables
}

pub(crate) fn name(names: &Names, stream: Option<usize>) -> String {
    stream.map_or(ALIGNED.to_owned(), |stream| format!("streams/{}", names.streams[stream]))
}

pub(crate) fn video_path(view: &View<'_>, stream: usize) -> String {
    let folder = SignalDataset.folder(view.name);
    format!("{folder}/{}", aligned_video_path(&view.names.streams[stream]))
}

/// The columns that a stream is rebuilt from: its ticks, its further times and its stored fields.
pub(crate) fn stored_forms(stream: &Stream, names: &Names, index: usize) -> Vec<Form> {
    let ticks = plain(TICK, Scalar::I64, describe::ticks(stream.tick, Some(&stream.clock)));
    let times = stream.times.iter().zip(&names.times[index]).map(|(column, name)| {
        plain(name, column.kind.scalar(), describe::ticks(column.tick, column.clock.as_ref()))
    });
    let fields = stored_fields(stream).map(|at| field(&names.fields[index][at], stream, at));
    [ticks].into_iter().chain(times).chain(fields).collect()
}

fn plain(name: &str, scalar: Scalar, about: Metadata) -> Form {
    Form::new(name, Field::new(name, scalar), about, &Metadata::new())
}

fn derived(name: &str) -> Form {
    plain(name, Scalar::I64, describe::derived(name))
}

fn field(name: &str, stream: &Stream, at: usize) -> Form {
    let field = &stream.fields[at];
    Form::new(name, field.clone(), describe::field(field), &describe::codes(stream))
}

impl<'a> RecordTable<'a> {
    pub fn new(view: &View<'a>, stream: Option<usize>, windows: &'a Windows) -> Result<Self> {
        let mut table = Self {
            view: *view,
            name: name(view.source.names, stream),
            metadata: describe::recording(view),
            forms: Vec::new(),
            batches: Box::new(std::iter::empty()),
        };
        table.metadata.insert(TABLE.into(), json!(table.name));
        match stream {
            Some(stream) => table.fill_with_stream(stream, windows)?,
            None => table.fill_with_rows(windows)?,
        }
        Ok(table)
    }

    fn fill_with_stream(&mut self, index: usize, windows: &'a Windows) -> Result<()> {
        let stream = &self.view.source.recording.catalog().streams[index];
        self.metadata.extend(describe::stream(stream));
        self.forms.extend(derived_columns(stream.kind).iter().map(|name| derived(name)));
        self.forms.extend(stored_forms(stream, self.view.source.names, index));
        // The packets of aligned video go elsewhere, and all other fields of frames have a fixed size.
        let fields = stored_fields(stream);
        let select = if fields.start > 0 { Select::Fixed } else { Select::All };
        self.batches =
            Box::new(self.view.source.read_with_derived(index, select)?.map(move |read| {
                let (batch, derived) = read?;
                let times =
                    derived[0].as_primitive::<Int64Type>().unary(|time| windows.of_time(time));
                let leading = derived
                    .iter()
                    .cloned()
                    .map(filled)
                    .chain([Arc::new(batch.ticks.clone()) as ArrayRef]);
                let mut all =
                    Batch::new(times, leading.chain(batch.times.iter().cloned()).collect());
                all.values.extend_from_slice(&batch.values[fields.clone()]);
                all.validity.extend_from_slice(&batch.validity[fields.clone()]);
                Ok(all)
            }));
        Ok(())
    }

    fn fill_with_rows(&mut self, windows: &'a Windows) -> Result<()> {
        let view @ View { recording, alignment, .. } = self.view;
        let video =
            |at: usize| (recording.catalog().streams[at].name.clone(), video_path(&view, at));
        let videos = view.cameras().into_iter().map(video);
        self.metadata.insert("videos".into(), videos.collect());
        self.metadata.insert("rate".into(), json!(alignment.rate().to_f64()));
        self.forms.extend([plain("row", Scalar::I64, Metadata::new()), derived(TIME)]);
        let mut signals = Vec::new();
        for stream in view.signals() {
            let shown = alignment.aligned_stream(stream)?;
            for at in 0..shown.fields.len() {
                self.forms.push(field(&view.column(stream, at), &shown, at));
            }
            signals.push(alignment.values(recording, stream));
        }
        let step = alignment.batch_rows();
        let batches = (0..).step_by(step).zip(alignment.row_times().chunks(step));
        self.batches = Box::new(batches.map(move |(first, times)| {
            let rows = first..first + times.len();
            let mut all = Batch::new(
                Int64Array::from_iter_values(rows.clone().map(|row| windows.of_row(row))),
                vec![integers(rows.map(|row| row as i64)), integers(times.iter().copied())],
            );
            for batch in signals.iter_mut().filter_map(Iterator::next) {
                let batch = batch?;
                all.values.extend(batch.values);
                all.validity.extend(batch.validity);
            }
            Ok(all)
        }));
        Ok(())
    }
}

fn integers(values: impl Iterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}
