//! Reads the files of a bag into a recording.

use std::collections::BTreeMap;
use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Notes, Result};
use ca3_ingest::pixels::Pixels;
use ca3_messages::bag::Bag;
use ca3_messages::{Message, Pass, Topics};

use crate::connection::{Connection, Route};
use crate::part::Part;
use crate::record::Kind;

pub(crate) fn import(
    bag: &Bag,
    pixels: &Pixels,
    sink: &mut dyn Sink,
    scratch: &Path,
) -> Result<Notes> {
    let mut notes = bag.notes.clone();
    let parts = bag.open_parts(Part::open, &mut notes)?;
    let topics = Topics::survey(bag, pixels, scratch, &mut |pass| {
        parts.iter().try_for_each(|part| walk(part, pass).map(|found| notes.extend(found)))
    })?;
    topics.write(bag, sink, &mut notes, &mut |pass| {
        parts.iter().try_for_each(|part| walk(part, pass).map(drop))
    })?;
    Ok(notes)
}

fn walk(part: &Part, pass: &mut Pass<'_>) -> Result<Notes> {
    let (mut routes, mut strays) = (BTreeMap::<u32, Route>::new(), 0_u64);
    let mut visit = |kind: &Kind, data: &[u8]| {
        match kind {
            &Kind::Message { connection, time } => match routes.get(&connection) {
                Some(route) => pass.message(Message::logged(route.topic(data), time, data))?,
                None => strays += 1,
            },
            Kind::Connection { connection, topic } => {
                let Some(declared) = Connection::parse(topic, data) else { return Ok(()) };
                let route = declared
                    .declare(pass)
                    .map_err(|limit| limit.of_file(&part.path, "rosbag filter"))?;
                routes.insert(*connection, route);
            }
            _ => {}
        }
        Ok(())
    };
    // The index repeats the connections, so a damaged chunk does not take them with it.
    part.index(&mut visit)?;
    let mut notes = part.records(&mut visit)?;
    if strays > 0 {
        let path = part.path.display();
        notes.lose(format!(
            "{path}: messages whose connection is damaged or missing were left behind: {strays}"
        ));
    }
    Ok(notes)
}
