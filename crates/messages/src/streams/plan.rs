//! Decides which streams each topic becomes.

use std::cmp::Reverse;

use ca3_core::{Encoding, Field, Ratio, Role, Scalar, Stream, Unit};
use ca3_format::Notes;
use ca3_ingest::Distinct;
use ca3_ingest::pixels::Pixels;

use super::calibration;
use super::camera::{Camera, CameraDraft};
use super::frames::{FRAME_FIELDS, FrameTree, Place};
use super::survey::{Meaning, Typed};
use super::table::{TableDraft, TableWriter};
use super::timing::Timing;
use super::transforms::Link;
use crate::topics::{Dialect, Topic};

/// What a stream takes from its topic's messages.
pub(super) enum Feed {
    Table(Box<TableWriter>),
    Camera(Box<Camera>),
    /// The transforms of one link.
    Link(usize),
    /// The bytes of messages that no other stream takes.
    Undecoded,
}

/// A stream that still lacks its clock and its time columns.
pub(super) struct Draft<'a> {
    pub topic: usize,
    pub stream: Stream,
    pub timing: &'a Timing,
    pub feed: Feed,
}

/// The streams and the frames of all topics.
#[derive(Default)]
pub(super) struct Declarations<'a> {
    pub drafts: Vec<Draft<'a>>,
    pub frames: FrameTree,
    pub names: Distinct,
    /// The links of all TF topics: the topic's position and its stream name, then the link's position.
    links: Vec<(usize, String, usize, &'a Link)>,
}

impl<'a> Declarations<'a> {
    pub fn new(topics: &'a [Topic], pixels: &Pixels, notes: &mut Notes) -> Self {
        let count = |topic: &Topic| topic.survey.arrivals.count;
        let mut order: Vec<_> = topics.iter().enumerate().collect();
        order.sort_by_key(|&(_, topic)| {
            (&topic.name, Reverse(count(topic)), &topic.schema.name, &topic.schema.text)
        });
        // A second type on a topic matters only if it has messages.
        order.dedup_by(|(_, second), (_, first)| second.name == first.name && count(second) == 0);
        let mut plan = Self::default();
        // Topics take their names before any that is derived from one.
        let names: Vec<_> = order.iter().map(|(_, topic)| plan.names.claim(&topic.name)).collect();
        for ((index, topic), name) in order.into_iter().zip(names) {
            if name != topic.name {
                notes.warn(format!(
                    "the {} messages on {:?} are the stream {name}",
                    topic.schema.name, topic.name
                ));
            }
            plan.add_topic(index, name, topics, pixels, notes);
        }
        plan.add_links(topics);
        let mentioned = plan
            .drafts
            .iter()
            .flat_map(|draft| &draft.stream.fields)
            .flat_map(|field| &field.frame);
        mentioned.for_each(|frame| plan.frames.mention(frame));
        plan
    }

    fn add_topic(
        &mut self,
        index: usize,
        name: String,
        topics: &'a [Topic],
        pixels: &Pixels,
        notes: &mut Notes,
    ) {
        let Topic { survey, schema, encoding, dialect, .. } = &topics[index];
        let total = survey.arrivals.count;
        let typed = survey.typed.as_ref().ok().filter(|typed| typed.timing.count > 0 || total == 0);
        let taken = typed.map(|typed| self.add_typed(index, &name, typed, topics, pixels, notes));
        if taken == Some(total) {
            return;
        }
        let mut bytes = Encoding::new(encoding, schema.text.clone());
        (bytes.schema_name, bytes.schema_format) = (schema.name.clone(), schema.language.clone());
        let own_name = if taken.is_some() {
            self.names.claim(&format!("{name}/undecoded"))
        } else {
            name.clone()
        };
        let why = match (&survey.typed, survey.first_misfit) {
            _ if *dialect == Dialect::Guessed
                && encoding == "cdr"
                && schema.language.is_empty() =>
            {
                "no known definition fits them".into()
            }
            (Err(why), _) => why.clone(),
            (_, Some(misfit)) => format!("the first does not fit {}: {}", schema.name, misfit.0),
            _ => "their pictures are damaged, or differ from the others in size or encoding".into(),
        };
        let remedy = match *dialect == Dialect::Guessed && encoding == "cdr" && !survey.fits() {
            true => format!(
                ". The bag does not define {}; pass --messages DIR with the .msg files that it was recorded with",
                schema.name
            ),
            false => String::new(),
        };
        if total > 0 {
            let kept = total - taken.unwrap_or(0);
            notes.warn(format!("{name}: {kept} of {total} messages are kept as bytes in the stream {own_name}, because {why}{remedy}"));
        }
        let stream = Stream::packets(own_name, "", Ratio::NANOSECOND, bytes);
        self.drafts.push(Draft {
            topic: index,
            stream,
            timing: &survey.arrivals,
            feed: Feed::Undecoded,
        });
    }

    /// Returns how many messages the streams take.
    fn add_typed(
        &mut self,
        topic: usize,
        name: &str,
        typed: &'a Typed,
        topics: &[Topic],
        pixels: &Pixels,
        notes: &mut Notes,
    ) -> u64 {
        match &typed.meaning {
            Meaning::Cameras(cameras) => {
                if let Some(mut plan) = cameras.plan(pixels, notes) {
                    let others: Vec<_> =
                        (0..typed.fields.len()).filter(|&cell| !cameras.covers(cell)).collect();
                    plan.stream.calibration = calibration::find(
                        &topics[topic],
                        typed,
                        &plan.stream,
                        topics,
                        pixels.revision(),
                        notes,
                    );
                    if topics[topic].dialect == Dialect::RealSense {
                        state_depth_units(typed, &mut plan.stream.fields[Stream::DATA]);
                    }
                    if let Some(time) = cameras.first_loss {
                        notes.warn(format!(
                            "{name}: video packets were lost on the way, first before the message logged at \
                             {time} ns; from each loss to the next keyframe the pictures are distorted"
                        ));
                    }
                    return self.add_camera(topic, name, typed, plan, &others);
                } else if typed.timing.count > 0 {
                    notes.warn(format!(
                        "{name}: its pictures are damaged or in an encoding that is not read, so it is no \
                         camera; its messages are kept field by field"
                    ));
                }
            }
            Meaning::Transforms(transforms) if !transforms.links.is_empty() => {
                let links = transforms.links.iter().enumerate();
                self.links
                    .extend(links.map(|(position, link)| (topic, name.to_owned(), position, link)));
                // Fixed transforms have no stream of their own to keep their times.
                if !is_static(&topics[topic].name) {
                    return typed.timing.count;
                }
            }
            Meaning::Joints(joints) if !joints.names.is_empty() => {
                for field in joints.irregular.iter().map(|&field| &typed.fields[field].name) {
                    notes.warn(format!(
                        "{name}: {field} does not always hold one value for each of a message's distinct \
                         names, so it is kept as it came, beside the names"
                    ));
                }
            }
            _ => {}
        }
        self.add_table(topic, name.to_owned(), typed, TableDraft::new(typed, None));
        typed.timing.count
    }

    fn add_table(&mut self, topic: usize, name: String, typed: &'a Typed, plan: TableDraft) {
        let mut stream = Stream::events(name, "", Ratio::NANOSECOND, plan.fields);
        (stream.kind, stream.metadata) = (plan.kind, plan.metadata);
        self.drafts.push(Draft {
            topic,
            stream,
            timing: &typed.timing,
            feed: Feed::Table(plan.table.into()),
        });
    }

    /// A camera has no room for `others`, the fields besides its pictures. Any that vary get a table.
    fn add_camera(
        &mut self,
        topic: usize,
        name: &str,
        typed: &'a Typed,
        plan: CameraDraft<'a>,
        others: &[usize],
    ) -> u64 {
        let CameraDraft { camera, mut stream, timing, messages } = plan;
        let mut table = TableDraft::new(typed, Some(others));
        stream.name = name.to_owned();
        stream.metadata.splice(..0, std::mem::take(&mut table.metadata));
        stream.fields[Stream::DATA].frame = typed.frame(FRAME_FIELDS).map(String::from);
        self.drafts.push(Draft { topic, stream, timing, feed: Feed::Camera(camera.into()) });
        if !table.fields.is_empty() {
            let name = self.names.claim(&format!("{name}/fields"));
            self.add_table(topic, name, typed, table);
        }
        messages
    }

    /// A frame has one parent: the one in which it moves most often, else its first fixed one.
    fn add_links(&mut self, topics: &[Topic]) {
        let mut links = std::mem::take(&mut self.links);
        let fixed =
            |topic: usize, link: &Link| link.constant.filter(|_| is_static(&topics[topic].name));
        links.sort_by_key(|&(topic, _, _, link)| {
            Reverse(if fixed(topic, link).is_some() { 0 } else { link.timing.count })
        });
        for (topic, topic_name, position, link) in links {
            if let Some(transform) = fixed(topic, link) {
                self.frames.place(&link.child, &link.parent, Place::Fixed(transform));
                continue;
            }
            let name = self.names.claim(&format!("{topic_name}/{}", link.child));
            self.frames.place(&link.child, &link.parent, Place::Stream(name.clone()));
            let mut stream = Stream::signal(name, "", Ratio::NANOSECOND, link.fields());
            stream.on_change = is_static(&topics[topic].name);
            stream.metadata = vec![
                ("frame_id".into(), link.parent.clone()),
                ("child_frame_id".into(), link.child.clone()),
            ];
            self.drafts.push(Draft {
                topic,
                stream,
                timing: &link.timing,
                feed: Feed::Link(position),
            });
        }
    }
}

fn state_depth_units(camera: &Typed, data: &mut Field) {
    let stated = camera.constant(&["depth_units"], &Scalar::F32.into());
    let metres = stated.and_then(|cell| Some(f32::from_le_bytes(*cell.first_chunk()?)));
    // By way of its digits, so that 0.001 is exactly one millimetre.
    let step = metres.and_then(|metres| format!("{metres}e3").parse::<f64>().ok());
    if let Some(step) = step.filter(|&step| step > 0.0 && data.role == Some(Role::Depth)) {
        data.unit = Some(Unit::ucum("mm"));
        data.conversion = Vec::from_iter((step != 1.0).then_some(step));
    }
}

fn is_static(topic: &str) -> bool {
    topic.ends_with("tf_static")
}
