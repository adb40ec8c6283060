//! Reads the files of a bag into a recording.

use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Notes, Result};
use ca3_ingest::pixels::Pixels;
use ca3_messages::Topics;
use ca3_messages::bag::Bag;

use crate::channels::{Other, walk};
use crate::file::{Extras, Part};

pub(crate) fn import(
    bag: &Bag,
    pixels: &Pixels,
    sink: &mut dyn Sink,
    scratch: &Path,
) -> Result<Notes> {
    let mut notes = bag.notes.clone();
    let parts = bag.open_parts(Part::open, &mut notes)?;
    let mut extras = Extras::default();
    let topics = Topics::survey(bag, pixels, scratch, &mut |pass| {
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

    topics.write(bag, sink, &mut notes, &mut |pass| {
        parts.iter().try_for_each(|part| walk(part, pass, |_| Ok(())).map(drop))
    })?;
    Ok(notes)
}
