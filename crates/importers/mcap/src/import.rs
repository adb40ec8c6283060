//! Reads the files of a bag into a recording.

use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Notes, Result};
use ca3_ingest::pixels::Pixels;
use ca3_messages::{Pass, Topics};

use crate::channels::{Other, walk};
use crate::file::{Bag, Extras, Part};

pub(crate) fn import(bag: &Bag, pixels: Pixels, sink: &mut dyn Sink) -> Result<Notes> {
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
    let mut extras = Extras::default();
    let topics = Topics::survey(pixels, |pass| {
        for part in &parts {
            notes.losses.extend(walk(part, pass, |other| match other {
                Other::Record { opcode, body } => extras.add(opcode, body, sink),
                Other::Unusable(what) => {
                    extras.leave(what.into());
                    Ok(())
                }
            })?);
        }
        Ok(())
    })?;
    extras.finish(bag, sink, &mut notes)?;

    let read_again = |pass: &mut Pass<'_>| {
        parts.iter().try_for_each(|part| walk(part, pass, |_| Ok(())).map(drop))
    };
    let folder = bag.files.first().and_then(|file| file.parent()).unwrap_or(Path::new(""));
    let videos = topics.write(read_again, folder, sink, &mut notes)?;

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
            Err(error) if error.is_environmental() => return Err(error),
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
