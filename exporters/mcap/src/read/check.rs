//! Whether the file's messages are those that the recording and its plan give.

use std::io::Write;

use ca3_core::ByteSource;
use ca3_format::{AtPath, Error, Result, Source, in_order};
use ca3_tables::ParquetFile;
use rayon::prelude::*;

use super::Export;
use crate::layout::{Lane, Message, TIMESYNC};

pub(super) fn everything(export: &Export, source: Source<'_>) -> Result<()> {
    let layout = &export.layout;
    in_order((0..layout.streams.len()).into_par_iter().map(|stream| {
        lane(export, Some(stream), Lane::of_stream(source, layout, stream)?)?;
        encoded(export, source, stream)
    }))?;
    layout.fixed.iter().try_for_each(|fixed| lane(export, None, Lane::once(fixed)?))?;
    timesync(export, source)
}

fn changed(export: &Export, topic: &str, number: usize, what: &str) -> Error {
    export.file.damaged(format!("topic {topic}, message {number}: {what}"))
}

/// What is wrong with the times of a message, if it is there and should be.
fn time_difference(found: Option<Message<'_>>, expected: Message<'_>) -> Option<String> {
    let Some(found) = found else { return Some("it is missing".into()) };
    let times = [
        ("log time", found.log_time, expected.log_time),
        ("publish time", found.publish_time, expected.publish_time),
    ];
    let (name, found, expected) =
        times.into_iter().find(|(_, found, expected)| found != expected)?;
    Some(format!("its {name} is {found}, and should be {expected}"))
}

fn lane(export: &Export, stream: Option<usize>, mut lane: Lane<'_>) -> Result<()> {
    let topics = lane.codecs.iter().map(|codec| &codec.channel.topic);
    let mut channels: Vec<_> =
        topics.map(|topic| (topic, export.messages(stream, topic, 0), 0)).collect();
    while let Some(moment) = lane.compose()? {
        let made = lane.codecs.iter_mut().zip(&mut channels).zip(&lane.composed);
        for ((codec, (topic, messages, number)), _) in made.filter(|it| it.1.is_some()) {
            let found = messages.next()?;
            if let Some(difference) = time_difference(found, Message::new(moment, &[])) {
                return Err(changed(export, topic, *number, &difference));
            } else if !found.is_some_and(|found| codec.means_the_same(found.data)) {
                return Err(changed(
                    export,
                    topic,
                    *number,
                    "its stamp or another value has changed",
                ));
            }
            *number += 1;
        }
        lane.cursor.advance()?;
    }
    channels.iter_mut().try_for_each(|(topic, messages, number)| match messages.next()? {
        Some(_) => Err(changed(export, topic, *number, "it was added")),
        None => Ok(()),
    })
}

/// An encoder does not promise the same bytes twice, so only the times of its pictures are checked.
fn encoded(export: &Export, source: Source<'_>, stream: usize) -> Result<()> {
    for channel in &export.layout.streams[stream].encoded {
        let moments = export.layout.frame_moments(source, stream)?;
        let mut messages = export.messages(Some(stream), &channel.topic, 0);
        for (number, &moment) in moments.iter().enumerate() {
            if let Some(difference) = time_difference(messages.next()?, Message::new(moment, &[])) {
                return Err(changed(export, &channel.topic, number, &difference));
            }
        }
        if messages.next()?.is_some() {
            return Err(changed(export, &channel.topic, moments.len(), "it was added"));
        }
    }
    Ok(())
}

fn timesync(export: &Export, source: Source<'_>) -> Result<()> {
    let file = &export.file;
    let part =
        file.attachment(TIMESYNC).ok_or_else(|| file.damaged(format!("it has lost {TIMESYNC}")))?;
    let mut copy = tempfile::NamedTempFile::new().at(std::env::temp_dir())?;
    let (size, mut buffer) = (part.size().at(&file.path)?, vec![0; 1 << 16]);
    for start in (0..size).step_by(buffer.len()) {
        let piece = &mut buffer[..(size - start).min(1 << 16) as usize];
        part.read_exact_at(start, piece).at(&file.path)?;
        copy.write_all(piece).at(copy.path())?;
    }
    let (schema, batches) = source.timesync();
    let checked = ParquetFile::open(copy.path()).and_then(|table| table.check(schema, batches));
    checked.map_err(|error| match error.is_environmental() {
        true => error,
        false => file.damaged(error.to_string().replace(&*copy.path().to_string_lossy(), TIMESYNC)),
    })
}
