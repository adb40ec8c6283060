//! Turns topics into streams: a survey of each, a plan for all, then their samples.

mod calibration;
mod camera;
mod clocks;
mod compressed_depth;
mod conveyor;
mod external;
mod frames;
mod joints;
mod output;
mod pictures;
mod plan;
mod raw_image;
mod stills;
mod survey;
mod table;
mod timing;
mod transforms;

use std::path::{Path, PathBuf};

use ca3_core::{Attachment, Sink};
use ca3_format::{Notes, Result, Revision};
use ca3_ingest::Distinct;
use ca3_ingest::pixels::Pixels;

use self::camera::Camera;
use self::clocks::{Clocks, LOG};
pub(crate) use self::conveyor::Conveyor;
use self::output::{Output, push_varying};
use self::plan::{Declarations, Draft, Feed};
pub(crate) use self::survey::Survey;
use self::survey::{Meaning, Typed};
use self::table::TableWriter;
pub(crate) use self::timing::Moment;
use crate::decode::Row;
use crate::spool::Body;
use crate::topics::Topic;

/// The streams of every topic, by the topic's position.
pub(crate) struct Writers {
    topics: Vec<TopicWriter>,
    names: Distinct,
}

#[derive(Default)]
struct TopicWriter {
    table: Option<(Box<TableWriter>, Output)>,
    camera: Option<(Box<Camera>, Output)>,
    links: Vec<Option<Output>>,
    undecoded: Option<Output>,
}

/// Declares the clocks, the frames and the streams of surveyed topics.
pub(crate) fn declare(
    topics: &[Topic],
    pixels: &Pixels,
    sink: &mut dyn Sink,
    notes: &mut Notes,
) -> Result<Writers> {
    let Declarations { drafts, frames, names, .. } = Declarations::new(topics, pixels, notes);
    let timings: Vec<_> =
        drafts.iter().map(|draft| (topics[draft.topic].name.as_str(), draft.timing)).collect();
    let clocks = Clocks::declare(&timings, sink, notes)?;
    frames.declare(sink)?;

    let mut writers: Vec<_> = topics.iter().map(|_| TopicWriter::default()).collect();
    for Draft { topic, mut stream, timing, feed } in drafts {
        let (writer, topic) = (&mut writers[topic], &topics[topic]);
        let timer = timing.timer();
        stream.clock = clocks.of(timing).to_owned();
        stream.times = timer.columns(LOG);
        let origin = [("topic", &topic.name), ("type", &topic.schema.name)];
        stream.metadata.splice(..0, origin.map(|(key, value)| (key.to_owned(), value.clone())));
        stream.metadata.extend(topic.metadata.iter().cloned());
        // The schema holds what the fields do not: constants, the names of enum values, comments.
        let mut schema = Attachment::new(format!("schema.{}", topic.schema.language), "");
        schema.stream = Some(stream.name.clone());
        let output = Output::new(stream, timer, sink)?;
        if matches!(feed, Feed::Table(_)) && !topic.schema.text.is_empty() {
            sink.add_attachment(schema, &topic.schema.text)?;
        }
        match feed {
            Feed::Table(table) => writer.table = Some((table, output)),
            Feed::Camera(camera) => writer.camera = Some((camera, output)),
            Feed::Link(link) => {
                writer.links.resize_with(writer.links.len().max(link + 1), || None);
                writer.links[link] = Some(output);
            }
            Feed::Undecoded => writer.undecoded = Some(output),
        }
    }
    Ok(Writers { topics: writers, names })
}

impl Writers {
    /// Writes one message to the streams of its topic.
    #[inline]
    pub fn write(
        &mut self,
        topic: usize,
        survey: &mut Survey,
        moment: Moment,
        body: Body<'_>,
        row: &mut Row,
        conveyor: &Conveyor,
    ) -> Result<()> {
        let Some(writer) = self.topics.get_mut(topic) else { return Ok(()) };
        let data = match (body, &survey.typed) {
            (Body::Bytes(data), _) => data,
            (Body::Decoded(row), Ok(typed)) => {
                return writer.write_row(typed, moment, row, conveyor).map(drop);
            }
            (Body::Decoded(_), Err(_)) => return Ok(()),
        };
        if let Ok(typed) = &mut survey.typed
            && let Ok(moment) = typed.decode(moment, data, row)
            && writer.write_row(typed, moment, row, conveyor)?
        {
            return Ok(());
        }
        let keep = |output: &mut Output| {
            output.push(moment, conveyor, |columns| push_varying(&mut columns[0], data))
        };
        writer.undecoded.as_mut().map_or(Ok(()), keep)
    }

    /// Sends the last samples of every stream.
    pub fn flush(&mut self, conveyor: &Conveyor) -> Result<()> {
        for TopicWriter { table, camera, links, undecoded } in self.topics.drain(..) {
            let outputs = [table.map(|table| table.1), camera.map(|camera| camera.1), undecoded];
            for mut output in outputs.into_iter().chain(links).flatten() {
                output.flush(conveyor)?;
            }
        }
        Ok(())
    }

    /// Writes the videos in `folder` that messages point at, and returns their paths.
    pub fn bring_in_videos(
        mut self,
        topics: &[Topic],
        folder: &Path,
        revision: Revision,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<Vec<PathBuf>> {
        let mut videos = Vec::new();
        for Topic { name, survey, .. } in topics {
            if let Ok(Typed { meaning: Meaning::External(references), .. }) = &survey.typed {
                notes.points_elsewhere = true;
                videos.extend(references.bring_in(
                    name,
                    folder,
                    revision,
                    &mut self.names,
                    sink,
                    notes,
                )?);
            }
        }
        Ok(videos)
    }
}

impl TopicWriter {
    /// Tells whether the streams took all of the message.
    #[inline]
    fn write_row(
        &mut self,
        typed: &Typed,
        moment: Moment,
        row: &Row,
        conveyor: &Conveyor,
    ) -> Result<bool> {
        if let Some((table, output)) = &mut self.table {
            output.push(moment, conveyor, |columns| table.fill(row, columns))?;
        }
        if let Meaning::Transforms(transforms) = &typed.meaning {
            for (link, placement) in transforms.placements(row) {
                if let Some(Some(output)) = self.links.get_mut(link) {
                    let moment = Moment { stamp: placement.stamp, ..moment };
                    output.push(moment, conveyor, |columns| {
                        transforms.links[link].fill(&placement, columns)
                    })?;
                }
            }
        }
        self.camera
            .as_mut()
            .map_or(Ok(true), |(camera, output)| camera.write(moment, row, output, conveyor))
    }
}
