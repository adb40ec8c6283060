//! Reads the databases of a bag into a recording.

use std::collections::BTreeMap;
use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Error, Notes, Result};
use ca3_ingest::pixels::Pixels;
use ca3_messages::bag::Bag;
use ca3_messages::known::MessageFolder;
use ca3_messages::{Channel, Message, Pass, TopicId, Topics};

use crate::files::Location;
use crate::layouts::Layouts;
use crate::part::Part;

pub(crate) fn import(
    bag: &Bag,
    pixels: &Pixels,
    folder: &MessageFolder,
    sink: &mut dyn Sink,
    scratch: &Path,
) -> Result<Notes> {
    let (mut notes, mut count) = (bag.notes.clone(), 0);
    let open = |path: &Path| {
        count += 1;
        Part::open(Location::unpacked(path, scratch.join(format!("{count}.db3")))?)
    };
    let parts = bag.open_parts(open, &mut notes)?;
    let mut layouts = Layouts::new(&parts, folder);

    let survey = |layouts: &Layouts| {
        let mut walked = Walked::default();
        let topics = Topics::survey(bag, pixels, scratch, &mut |pass| {
            walk(&parts, layouts, pass, &mut walked)
        })?;
        Ok::<_, Error>((topics, walked))
    };
    // The likeliest definitions nearly always fit, and then no further pass is needed.
    let (mut topics, mut walked) = survey(&layouts)?;
    let doubted = (walked.topics.iter())
        .filter(|&(&layout, &topic)| layouts.all[layout].has_guesses() && !topics.fits(topic));
    let doubted: Vec<_> = doubted.map(|(&layout, _)| layout).collect();
    if !doubted.is_empty() && layouts.reconsider(&doubted, &parts, &mut notes)? {
        (topics, walked) = survey(&layouts)?;
    }
    notes.losses.extend(walked.losses);

    let of_parts = parts.iter().flat_map(|part| &part.custom_data);
    let custom_data: BTreeMap<_, _> = of_parts.chain(&bag.custom_data).cloned().collect();
    custom_data.iter().try_for_each(|(key, value)| sink.add_metadata(key, value))?;
    topics.write(bag, sink, &mut notes, &mut |pass| {
        walk(&parts, &layouts, pass, &mut Walked::default())
    })?;
    Ok(notes)
}

/// What a pass turned up.
#[derive(Default)]
struct Walked {
    /// By the position of their layouts.
    topics: BTreeMap<usize, TopicId>,
    losses: Vec<String>,
}

fn walk(parts: &[Part], layouts: &Layouts, pass: &mut Pass<'_>, walked: &mut Walked) -> Result<()> {
    for (part, positions) in parts.iter().zip(&layouts.of_topics) {
        let mut routes = BTreeMap::new();
        for ((&id, topic), &position) in part.topics.iter().zip(positions.values()) {
            let (layout, metadata) = (&layouts.all[position], topic.metadata.clone());
            let (encoding, schema) = (&topic.encoding, layout.schema());
            let channel = Channel { topic: &topic.name, encoding, schema, metadata };
            let found = pass.topic_in(layout.dialect(), channel);
            let found = found.map_err(|limit| limit.of_file(part.path(), "ros2 bag convert"))?;
            routes.insert(id, found);
            walked.topics.insert(position, found);
        }
        let mut strays = 0_u64;
        walked.losses.extend(part.messages(|stored| {
            let Some(&topic) = routes.get(&stored.topic) else {
                strays += 1;
                return Ok(());
            };
            pass.message(Message::logged(topic, stored.time, stored.data))
        })?);
        if strays > 0 {
            let path = part.path().display();
            let loss = format!(
                "{path}: messages on topics that it does not list were left behind: {strays}"
            );
            walked.losses.push(loss);
        }
    }
    Ok(())
}
