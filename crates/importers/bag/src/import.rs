//! Reads the files of a bag into a recording.

use std::collections::BTreeMap;
use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Error, Notes, Result};
use ca3_ingest::pixels::Pixels;
use ca3_messages::bag::Bag;
use ca3_messages::{Message, Pass, Spool, Topics};

use crate::connection::{Connection, Route};
use crate::part::Part;
use crate::record::Kind;

pub(crate) fn import(
    bag: &Bag,
    pixels: Pixels,
    sink: &mut dyn Sink,
    scratch: &Path,
) -> Result<Notes> {
    let mut notes = bag.notes.clone();
    let parts = bag.open_parts(Part::open, &mut notes)?;
    let topics = Topics::survey(pixels, Spool::for_bag(bag, scratch), |pass| {
        parts.iter().try_for_each(|part| walk(part, pass).map(|found| notes.extend(found)))
    })?;
    let read_again =
        |pass: &mut Pass<'_>| parts.iter().try_for_each(|part| walk(part, pass).map(drop));
    let videos = topics.write(read_again, bag.folder(), sink, &mut notes)?;
    bag.leave_others(&videos, &mut notes);
    Ok(notes)
}

fn walk(part: &Part, pass: &mut Pass<'_>) -> Result<Notes> {
    let (mut routes, mut strays) = (BTreeMap::<u32, Route>::new(), 0_u64);
    let mut visit = |kind: &Kind, data: &[u8]| {
        match kind {
            &Kind::Message { connection, time } => match routes.get(&connection) {
                Some(route) => {
                    let topic = route.topic(data);
                    pass.message(Message {
                        topic,
                        log_time: time,
                        publish_time: time,
                        sequence: 0,
                        data,
                    })?;
                }
                None => strays += 1,
            },
            Kind::Connection { connection, topic } => {
                let Some(declared) = Connection::parse(topic, data) else { return Ok(()) };
                let route = declared.declare(pass).map_err(|limit| {
                    let remedy = "Take the topics that you need with `rosbag filter`";
                    Error::file(&part.path, format!("{limit}. {remedy}"))
                })?;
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
