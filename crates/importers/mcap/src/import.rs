//! Reads the files of a bag into a recording.

use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Notes, Result};
use ca3_ingest::pixels::Pixels;
use ca3_messages::bag::Bag;
use ca3_messages::{Pass, Spool, Topics};

use crate::channels::{Other, walk};
use crate::file::{Extras, Part};

pub(crate) fn import(
    bag: &Bag,
    pixels: Pixels,
    sink: &mut dyn Sink,
    scratch: &Path,
) -> Result<Notes> {
    let mut notes = bag.notes.clone();
    let parts = bag.open_parts(Part::open, &mut notes)?;
    let mut extras = Extras::default();
    let topics = Topics::survey(pixels, Spool::for_bag(bag, scratch), |pass| {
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
    let videos = topics.write(read_again, bag.folder(), sink, &mut notes)?;
    bag.leave_others(&videos, &mut notes);
    Ok(notes)
}
