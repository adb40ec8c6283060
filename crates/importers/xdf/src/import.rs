//! Declares what the survey found, then writes the samples.

use std::collections::BTreeMap;

use ca3_core::{Attachment, Kind, Ratio, Sink, Stream, TimeColumn, TimeKind};
use ca3_format::{Notes, Result, Revision};
use ca3_ingest::bytes::take;
use ca3_ingest::time::nanoseconds;

use crate::chunks::{self, Item, XdfFile};
use crate::header::element;
use crate::resets::Segmenter;
use crate::survey::{Source, Survey};
use crate::writer::StreamWriter;
use crate::{clocks, fields};

pub(crate) fn import(file: &XdfFile, revision: Revision, sink: &mut dyn Sink) -> Result<Notes> {
    let mut notes = Notes::default();
    let survey = Survey::new(file, &mut notes)?;
    if let Some(xml) = &survey.file_header {
        if let Some(start) = element(&String::from_utf8_lossy(xml), "datetime") {
            sink.add_metadata("datetime", start)?;
        }
        attach("header.xml", None, xml, sink)?;
    }
    let timebases = clocks::declare(&survey, sink, &mut notes)?;
    let mut writers = BTreeMap::new();
    for ((&number, source), timebase) in survey.sources.iter().zip(timebases) {
        let stream = describe(source, timebase.clock);
        let lag_ns = if revision.is_first() { 0 } else { lag_ns(source, &mut notes) };
        writers.insert(
            number,
            StreamWriter::new(source, stream, Segmenter::new(timebase.offsets), lag_ns, sink)?,
        );
        attach("header.xml", Some(source), &source.header.xml, sink)?;
        source.footer.iter().try_for_each(|xml| attach("footer.xml", Some(source), xml, sink))?;
        report(source, &mut notes);
    }
    file.walk(|item| match item {
        Item::Chunk(chunk) if chunk.tag == chunks::SAMPLES => {
            let mut content = chunk.content;
            let writer =
                take(&mut content).and_then(|number| writers.get_mut(&u32::from_le_bytes(number)));
            let writer = writer.filter(|writer| writer.source.start < chunk.start);
            writer.map_or(Ok(()), |writer| writer.write(&chunk, content, sink))
        }
        Item::Damage { start, .. } => {
            let begun = writers.values_mut().filter(|writer| writer.source.start < start);
            begun.for_each(|writer| writer.reader.interrupt());
            Ok(())
        }
        _ => Ok(()),
    })?;
    writers.into_values().try_for_each(|writer| writer.finish(sink))?;
    Ok(notes)
}

fn describe(source: &Source, clock: String) -> Stream {
    let header = &source.header;
    let seconds = TimeColumn::new("time_stamp", TimeKind::F64, Ratio::ONE, Some(clock.clone()));
    let mut stream = Stream::signal(&source.name, clock, Ratio::NANOSECOND, fields::of(source));
    let is_marker = header.rate == 0.0
        && ["marker", "event", "trigger"]
            .iter()
            .any(|word| header.get("type").to_lowercase().contains(word));
    if header.scalar.is_none() || is_marker || stream.fields.is_empty() {
        stream.kind = Kind::Events;
    }
    stream.times.push(seconds);
    stream.rate = header.rate_ratio();
    stream.nominal_times = source.count > 1 && source.reader.stamped <= 1;
    stream.metadata.clone_from(&header.origin);
    stream
}

/// By how much a stream says that its timestamps are late.
fn lag_ns(Source { name, header, .. }: &Source, notes: &mut Notes) -> i64 {
    let lag = &header.lag;
    match lag.replace(',', ".").parse().ok().and_then(nanoseconds) {
        _ if lag.is_empty() => 0,
        Some(0) => 0,
        Some(lag_ns) => {
            notes.warn(format!(
                "the stream {name:?} declares an offset_mean of {lag} s, which was subtracted from its \
                 times. pyxdf does not do that; for its times, use --time {name}=time_stamp"
            ));
            lag_ns
        }
        None => {
            notes.doubt(format!(
                "the stream {name:?} declares an offset_mean of {lag:?}, which is no number of seconds. If \
                 its timestamps are late, move it with --offset"
            ));
            0
        }
    }
}

fn attach(name: &str, source: Option<&Source>, xml: &[u8], sink: &mut dyn Sink) -> Result<()> {
    let mut attachment = Attachment::new(name, "application/xml");
    attachment.stream = source.map(|source| source.name.clone());
    Ok(sink.add_attachment(attachment, xml)?)
}

fn report(source: &Source, notes: &mut Notes) {
    let Source { name, header, count, timeless, reader, .. } = source;
    if name != header.get("name") {
        notes.warn(format!(
            "a stream called {:?} in the file is the stream {name:?}",
            header.get("name")
        ));
    }
    if let Some(problem) = &header.problem {
        notes
            .warn(format!("the stream {name:?} has no channel labels or units, because {problem}"));
    }
    if !source.is_utf8 {
        notes.warn(format!(
            "the stream {name:?} has strings that are not UTF-8, so all are kept as bytes"
        ));
    }
    if *timeless > 0 {
        notes.warn(format!("{timeless} timestamps of the stream {name:?} are no times; each takes the tick before it"));
    }
    if reader.untimed > 0 {
        notes.lose(format!(
            "{} samples of the stream {name:?} follow damage and have no timestamp, so they were left behind",
            reader.untimed
        ));
    }
    let footer = String::from_utf8_lossy(source.footer.as_deref().unwrap_or_default());
    let stated = element(&footer, "sample_count").and_then(|count| count.parse::<u64>().ok());
    if let Some(stated) = stated.filter(|stated| stated != count) {
        notes
            .warn(format!("the stream {name:?} has {count} samples, and its footer says {stated}"));
    }
}
