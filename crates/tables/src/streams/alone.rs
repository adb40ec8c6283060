//! A stream table that was taken out of its export.

use crate::ParquetFile;
use ca3_core::{Catalog, Kind, Ratio, Select, Sink, Stream, TimeColumn, TimeKind, json};
use ca3_format::{Error, Names, Notes, Result};
use serde_json::{Value as Json, json};

use super::read::StreamTable;
use super::schema::{CLOCKS_KEY, FRAMES_KEY, Layout, STREAMS_KEY, TIME_CLOCK_KEY};

/// Writes the stream that a file describes and holds to an empty sink. `None`, with nothing written, if
/// the file is no stream table or no longer has the columns of one.
pub fn import_alone(file: &ParquetFile, sink: &mut dyn Sink) -> Result<Option<Notes>> {
    let Some(mut catalog) = described(file) else { return Ok(None) };
    let mut layout = Layout::of(&catalog, &Names::of(&catalog), 0);
    let columns = layout.schema(Default::default());
    let stored = crate::read::positions(file.schema());
    if columns.fields().len() != file.schema().fields().len()
        || !columns.fields().iter().all(|column| stored.contains_key(column.name().as_str()))
    {
        return Ok(None);
    }
    let mut stream = catalog.streams.remove(0);
    if layout.fields.len() < stream.fields.len() {
        let problem =
            "it has a camera's times but not its frames; import the export that it came from";
        return Err(Error::file(file.path(), problem));
    }
    let mut notes = Notes::default();
    if let Some(clock) = file.value_of(TIME_CLOCK_KEY).filter(|clock| *clock != stream.clock) {
        notes.warn(format!(
            "{}: the sync pairs of the clock {:?} are in its export, so its times are those of time_ns, \
             and its own are kept as source_tick",
            file.path().display(),
            stream.clock
        ));
        stamp_by_derived_times(&mut stream, &mut layout, clock);
    }
    catalog.clocks.into_iter().try_for_each(|clock| sink.add_clock(clock))?;
    catalog.frames.into_iter().try_for_each(|frame| sink.add_frame(frame))?;
    let table = StreamTable::new(file.clone(), layout, stream);
    let index = sink.add_stream(table.stream.clone())?;
    for batch in table.read(0..file.row_count(), Select::All)? {
        sink.append(index, &batch?)?;
    }
    Ok(Some(notes))
}

/// The catalog of one stream that the file's metadata gives.
fn described(file: &ParquetFile) -> Option<Catalog> {
    let list = |key| serde_json::from_str::<Json>(file.value_of(key)?).ok();
    let lists = json!({
        "clocks": list(CLOCKS_KEY)?,
        "frames": list(FRAMES_KEY)?,
        "streams": list(STREAMS_KEY)?,
    });
    let catalog = json::from_json::<Catalog>(lists).ok()?.checked().ok()?;
    (catalog.streams.len() == 1).then_some(catalog)
}

/// Makes `time_ns` the tick, and the tick a further time column.
fn stamp_by_derived_times(stream: &mut Stream, layout: &mut Layout, clock: &str) {
    let time = |name: &str, tick, clock: &str| {
        TimeColumn::new(name, TimeKind::I64, tick, Some(clock.to_owned()))
    };
    let mut added = vec![time("source_tick", stream.tick, &stream.clock)];
    if stream.kind == Kind::Intervals {
        stream.times[0].name = "source_end".to_owned();
        added.insert(0, time(Stream::END, Ratio::NANOSECOND, clock));
    }
    layout.times.splice(..0, layout.derived[..added.len()].iter().cloned());
    stream.times.splice(..0, added);
    (stream.clock, stream.tick) = (clock.to_owned(), Ratio::NANOSECOND);
    stream.segments.clear();
}
