//! The passes over a bag.

use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Notes, Result};

use crate::decode::{Decoder, Row};
use crate::file::{Bag, Extras, Part};
use crate::streams::{self, Conveyor, Survey};
use crate::topics::{Item, Topics};

pub(crate) fn import(bag: &Bag, sink: &mut dyn Sink) -> Result<Notes> {
    let mut notes = Notes::default();
    for file in &bag.missing {
        notes.lose(format!("metadata.yaml lists {file:?}, which is not there"));
    }
    if bag.is_inferred {
        notes.warn(
            "there is no metadata.yaml; the numbered MCAP files are read as the parts of one bag",
        );
    }
    let parts = open_parts(bag, &mut notes)?;
    let mut topics = Topics::default();
    survey(bag, &parts, &mut topics, sink, &mut notes)?;
    survey_json(&parts, &mut topics)?;

    let mut writers = streams::declare(&topics.all, sink, &mut notes)?;
    let mut row = Row::default();
    Conveyor::run(sink, |conveyor| {
        for part in &parts {
            topics.walk(part, |topics, item| match item {
                Item::Message { topic, moment, data } => writers.write(
                    topic,
                    &mut topics[topic].survey,
                    moment,
                    data,
                    &mut row,
                    conveyor,
                ),
                _ => Ok(()),
            })?;
        }
        writers.flush(conveyor)
    })?;
    let folder = bag.files.first().and_then(|file| file.parent()).unwrap_or(Path::new(""));
    let videos = writers.bring_in_videos(&topics.all, folder, sink, &mut notes)?;

    let is_used = |path: &Path| {
        path.canonicalize().is_ok_and(|path| videos.iter().any(|video| video.starts_with(&path)))
    };
    for other in bag.others.iter().filter(|other| !is_used(other)) {
        notes.lose(format!("{} is no part of the bag, and was left behind", other.display()));
    }
    Ok(notes)
}

/// A recorder that stops short can leave its last file empty, which should not hold up the others.
fn open_parts(bag: &Bag, notes: &mut Notes) -> Result<Vec<Part>> {
    let (mut parts, mut errors) = (Vec::new(), Vec::new());
    for file in &bag.files {
        match Part::open(file) {
            Ok(part) => parts.push(part),
            Err(error) => errors.push(error),
        }
    }
    for error in errors {
        if parts.is_empty() {
            return Err(error);
        }
        notes.lose(format!("{error}, and was left behind"));
    }
    Ok(parts)
}

fn survey(
    bag: &Bag,
    parts: &[Part],
    topics: &mut Topics,
    sink: &mut dyn Sink,
    notes: &mut Notes,
) -> Result<()> {
    let (mut extras, mut row) = (Extras::default(), Row::default());
    for part in parts {
        let losses = topics.walk(part, |topics, item| {
            match item {
                Item::Message { topic, moment, data } => match &mut topics[topic].outline {
                    Some(outline) => outline.observe(data),
                    None => topics[topic].survey.observe(moment, data, &mut row),
                },
                Item::Unusable(what) => extras.leave(what.into()),
                Item::Other { opcode, body } => extras.add(opcode, body, sink)?,
            }
            Ok(())
        })?;
        notes.losses.extend(losses);
    }
    extras.finish(bag, sink, notes)
}

/// JSON can be decoded only once every message has shown its types, so it takes a pass of its own.
fn survey_json(parts: &[Part], topics: &mut Topics) -> Result<()> {
    let mut has_json = false;
    for topic in &mut topics.all {
        if let Some(outline) = &topic.outline {
            topic.survey = Survey::new(Ok(Decoder::json(outline)));
            has_json = true;
        }
    }
    let mut row = Row::default();
    for part in parts.iter().filter(|_| has_json) {
        topics.walk(part, |topics, item| {
            if let Item::Message { topic, moment, data } = item
                && topics[topic].outline.is_some()
            {
                topics[topic].survey.observe(moment, data, &mut row);
            }
            Ok(())
        })?;
    }
    Ok(())
}
