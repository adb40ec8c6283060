//! The columns and the metadata of a stream's table.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField, Schema, SchemaRef};
use ca3_core::{Catalog, Clock, Stream, TimeKind, arrays, json};
use ca3_format::{Names, Source, derived_columns, stored_fields};
use serde_json::Value as Json;

use super::FieldColumns;

pub(crate) const STREAMS_KEY: &str = "ca3.streams";
pub(crate) const CLOCKS_KEY: &str = "ca3.clocks";
pub(crate) const FRAMES_KEY: &str = "ca3.frames";
pub(crate) const TIME_CLOCK_KEY: &str = "ca3.time_ns.clock";

/// The columns of one stream's table.
#[derive(Debug, Clone)]
pub(crate) struct Layout {
    pub derived: Vec<ArrowField>,
    /// The tick, then the further time columns.
    pub times: Vec<ArrowField>,
    /// With each field's position in the stream.
    pub fields: Vec<(usize, FieldColumns)>,
}

impl Layout {
    pub fn of(catalog: &Catalog, names: &Names, index: usize) -> Self {
        let stream = &catalog.streams[index];
        let derived = derived_columns(stream.kind).iter().map(|name| match name.ends_with("_ns") {
            true => ArrowField::new(*name, DataType::Int64, false)
                .with_metadata(HashMap::from([("unit".into(), "ns".into())])),
            false => ArrowField::new(*name, DataType::Int64, true),
        });
        let time = |name: &str, kind: TimeKind, tick: ca3_core::Ratio, clock: Option<&String>| {
            let clock = clock.map(|clock| ("clock".to_owned(), clock.clone()));
            let metadata =
                clock.into_iter().chain([("seconds_per_tick".to_owned(), tick.to_string())]);
            let data_type = arrays::data_type(&kind.scalar().into());
            ArrowField::new(name, data_type, false)
                .with_metadata(metadata.collect::<HashMap<_, _>>())
        };
        let further = stream.times.iter().zip(&names.times[index]);
        let further = further
            .map(|(column, name)| time(name, column.kind, column.tick, column.clock.as_ref()));
        let fields = stored_fields(stream).map(|at| {
            (at, FieldColumns::new(stream, &stream.fields[at], &names.fields[index][at]))
        });
        Self {
            derived: derived.collect(),
            times: [time("tick", TimeKind::I64, stream.tick, Some(&stream.clock))]
                .into_iter()
                .chain(further)
                .collect(),
            fields: fields.collect(),
        }
    }

    /// The whole table.
    pub fn schema(&self, metadata: HashMap<String, String>) -> SchemaRef {
        let fields = self.fields.iter().flat_map(|(_, columns)| columns.arrow_fields());
        let all: Vec<_> = self.derived.iter().chain(&self.times).cloned().chain(fields).collect();
        Arc::new(Schema::new(all).with_metadata(metadata))
    }
}

/// What lets a file of these streams explain itself: their descriptors, the clocks without their sync
/// pairs, the coordinate frames, and the clock that `time_ns` counts on.
pub fn file_metadata(source: &Source<'_>, streams: &[Stream]) -> HashMap<String, String> {
    let catalog = source.recording.catalog();
    let without_pairs = |clock: &Clock| {
        let mut clock = clock.clone();
        clock.pairs.clear();
        json::to_json(&clock)
    };
    let lists: [(_, Json); 3] = [
        (STREAMS_KEY, streams.iter().map(json::to_json).collect()),
        (CLOCKS_KEY, catalog.clocks.iter().map(without_pairs).collect()),
        (FRAMES_KEY, json::to_json(&catalog.frames)),
    ];
    let clock =
        source.alignment.plan().clock.clone().map(|clock| (TIME_CLOCK_KEY.to_owned(), clock));
    lists.into_iter().map(|(key, list)| (key.to_owned(), list.to_string())).chain(clock).collect()
}
