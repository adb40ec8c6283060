//! Chooses the topics and the types of each stream.

mod camera;
mod generated;
mod names;
mod qos;
mod recorded;
mod sensors;
mod standard;

use std::collections::HashMap;

use ca3_core::arrow_array::cast::AsArray;
use ca3_core::{Catalog, Kind, Select, Stream};
use ca3_format::{Error, ExportOptions, Job, Result, Source};
use ca3_ingest::Distinct;
use ca3_ingest::time::SECOND;

use self::names::Names;
use crate::layout::{
    self, Channel, LAST_STAMP, Layout, STREAM_KEY, StreamLayout, Timing, timed_batches,
};

struct Planner<'a> {
    source: Source<'a>,
    options: &'a ExportOptions,
    catalog: &'a Catalog,
    /// By stream, the attachment with the definition of its messages.
    schemas: HashMap<&'a String, usize>,
    names: Names,
    warnings: Vec<String>,
    /// What `--lossy` leaves out.
    omitted: Vec<String>,
}

/// What a stream's times are like, before any shift.
struct Extent {
    first_logged: i64,
    first: i64,
    last: i64,
    is_stamped_as_logged: bool,
}

pub(crate) fn layout<'a>(job: &'a Job<'a>) -> Result<Layout> {
    let catalog = job.source.recording.catalog();
    let mut planner = Planner::new(job.source, job.options);
    ["/tf", "/tf_static"].iter().for_each(|topic| planner.names.reserve(topic));
    catalog.streams.iter().filter_map(recorded::origin).for_each(|it| planner.names.reserve(it.0));
    let mut layout = Layout { attachments: planner.attachments(), ..Layout::default() };
    layout.streams.resize_with(catalog.streams.len(), StreamLayout::default);
    // The order of a catalog is no part of the recording, and must not decide who gets a name.
    let mut order: Vec<_> = (0..catalog.streams.len()).collect();
    order.sort_by_key(|&index| &catalog.streams[index].name);
    let (mut first_logged, mut first, mut last) = (i64::MAX, 0, 0);
    for index in order {
        let (extent, own) = (planner.extent(index)?, &mut layout.streams[index]);
        *own = planner.stream(index)?;
        own.zero_stamps =
            extent.is_stamped_as_logged && recorded::is_command(&catalog.streams[index]);
        first_logged = first_logged.min(extent.first_logged);
        (first, last) = (extent.first.min(first), extent.last.max(last));
    }
    if first < 0 {
        layout.shift_ns = first.div_euclid(SECOND).saturating_mul(-SECOND);
        job.warn(format!(
            "MCAP has no times below zero, so all are {} s later than on the reference clock",
            layout.shift_ns / SECOND
        ));
    }
    if last.saturating_add(layout.shift_ns) > LAST_STAMP {
        job.warn("ROS 2 stamps end in 2038, so later ones stop there; go by the log times");
    }
    let start =
        if first_logged == i64::MAX { 0 } else { first_logged.saturating_add(layout.shift_ns) };
    layout.fixed = planner.fixed_transforms()?.map(|channel| (channel, start));
    for (stream, channel) in layout.channels_mut() {
        channel
            .metadata
            .extend(stream.map(|it| (STREAM_KEY.into(), catalog.streams[it].name.clone())));
    }
    planner.warnings.into_iter().for_each(|warning| job.warn(warning));
    planner.omitted.into_iter().for_each(|what| job.omit(what));
    match layout.channels().count() > usize::from(u16::MAX - 1) {
        true => {
            Err(Error::Unfit("MCAP has room for 65,534 topics; choose fewer with --streams".into()))
        }
        false => Ok(layout),
    }
}

/// Whether a camera goes through an encoder.
pub(crate) fn is_encoded(
    source: Source<'_>,
    options: &ExportOptions,
    camera: usize,
) -> Result<bool> {
    Ok(!Planner::new(source, options).camera(camera)?.encoded.is_empty())
}

impl<'a> Planner<'a> {
    fn new(source: Source<'a>, options: &'a ExportOptions) -> Self {
        let (names, warnings, omitted) = Default::default();
        let catalog = source.recording.catalog();
        let schemas = catalog.attachments.iter().enumerate().rev();
        let schemas = schemas.filter(|(_, it)| it.name.starts_with("schema."));
        let schemas = schemas.filter_map(|(at, it)| Some((it.stream.as_ref()?, at))).collect();
        Self { source, options, catalog, schemas, names, warnings, omitted }
    }

    fn stream(&mut self, index: usize) -> Result<StreamLayout> {
        let stream = &self.catalog.streams[index];
        if stream.kind == Kind::Frames {
            return self.camera(index);
        }
        let mut channels = match self.recorded(stream)? {
            Some(channel) => vec![channel],
            None => self.well_known(stream)?,
        };
        let mut is_held = vec![false; stream.fields.len()];
        channels.iter().flat_map(Channel::holds).for_each(|field| is_held[field] = true);
        let others: Vec<_> = (0..is_held.len()).filter(|&field| !is_held[field]).collect();
        if channels.is_empty() || !others.is_empty() {
            let topic = match channels.first() {
                Some(main) => self.names.below(&main.topic, "fields"),
                None => self.names.topic(&stream.name),
            };
            channels.push(self.generated(topic, stream, &others));
        }
        Ok(StreamLayout { channels, ..StreamLayout::default() })
    }

    fn extent(&self, index: usize) -> Result<Extent> {
        let stream = &self.catalog.streams[index];
        let select = if stream.kind == Kind::Frames { Select::Fixed } else { Select::Timing };
        let mut extent =
            Extent { first_logged: i64::MAX, first: 0, last: 0, is_stamped_as_logged: true };
        for batch in timed_batches(self.source, index, select, Timing::default())? {
            let (batch, moments) = batch?;
            let logged = stream.time_index("log_time").map(|column| &batch.times[column]);
            extent.is_stamped_as_logged &= logged
                .and_then(|times| times.as_primitive_opt())
                .is_some_and(|it| *it == batch.ticks);
            // A hidden packet is never shown, so its time may be anything.
            let hidden =
                (stream.kind == Kind::Frames).then(|| batch.values[Stream::HIDDEN].as_boolean());
            let shown = moments
                .iter()
                .enumerate()
                .filter(|it| hidden.is_none_or(|flags| !flags.value(it.0)));
            for (_, moment) in shown {
                extent.first_logged = extent.first_logged.min(moment.log_time);
                extent.first = extent.first.min(moment.time).min(moment.log_time);
                extent.last = extent.last.max(moment.time);
            }
        }
        Ok(extent)
    }

    /// A stream's attachment has the stream's name before its own.
    fn attachments(&mut self) -> Vec<String> {
        let mut names = Distinct::default();
        [layout::MANIFEST, layout::REMAINDER, layout::TIMESYNC]
            .iter()
            .for_each(|it| names.reserve(it));
        let attachments = self.catalog.attachments.iter();
        if self.options.lossy {
            attachments.for_each(|it| self.omitted.push(format!("the attachment {:?}", it.name)));
            return Vec::new();
        }
        let name = |attachment: &ca3_core::Attachment| match &attachment.stream {
            Some(stream) => {
                names.claim(&format!("{}/{}", stream.trim_start_matches('/'), attachment.name))
            }
            None => names.claim(&attachment.name),
        };
        attachments.map(name).collect()
    }
}

/// The value under a key of a stream's metadata.
fn stated<'a>(stream: &'a Stream, key: &str) -> Option<&'a str> {
    stream.metadata.iter().find(|pair| pair.0 == key).map(|pair| pair.1.as_str())
}

/// The coordinate frame of a stream's values.
fn frame_of(stream: &Stream) -> Option<&str> {
    let own = stream.fields.iter().find_map(|field| field.frame.as_deref());
    own.or(stated(stream, "header.frame_id")).or(stated(stream, "frame_id"))
}
