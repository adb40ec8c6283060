//! One track of a video file, as a stream.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int64Array};
use ca3_core::{Batch, Batches, Encoding, Picture, Ratio, Stream, TimeColumn, TimeKind};

use super::file::Storage;
use super::video::Video;
use super::{BATCH_BYTES, binary_array, probe};
use crate::codec::still;
use crate::mp4::{self, Sample, entry};
use crate::{Error, Result};

/// What a track holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrackKind {
    /// Pictures: a frames stream. The other kinds are streams of opaque packets.
    Video,
    /// Sound.
    Audio,
    /// Timed text.
    Subtitle,
    /// Anything else, such as a time code or a camera's telemetry.
    Data,
}

/// A track of a [`VideoFile`](super::VideoFile).
///
/// A video track's *frames* are the pictures that a player shows, counted in presentation order.
/// In other tracks every packet counts as a frame.
pub struct Track {
    storage: Arc<Storage>,
    kind: TrackKind,
    tick: Ratio,
    encoding: Encoding,
    picture: Option<Picture>,
    samples: Vec<Sample>,
    sample_pts: Vec<i64>,
    sample_of_frame: Vec<usize>,
    pts: Vec<i64>,
    /// For a track with several codec configurations, each one's parameter sets.
    headers: Vec<Vec<u8>>,
}

impl Track {
    pub(super) fn new(mut source: mp4::Track, storage: Arc<Storage>) -> Result<Self> {
        let kind = match &source.handler {
            b"vide" => TrackKind::Video,
            b"soun" => TrackKind::Audio,
            b"sbtl" | b"subt" | b"text" | b"clcp" => TrackKind::Subtitle,
            _ => TrackKind::Data,
        };
        let video = (kind == TrackKind::Video)
            .then(|| Video::inspect(&mut source, &storage))
            .transpose()?;
        let presented: Vec<_> =
            source.samples.iter().map(|sample| source.presentation(sample)).collect();
        let mut sample_of_frame: Vec<_> = (0..presented.len()).collect();
        if let Some(video) = &video {
            sample_of_frame.retain(|&index| {
                presented[index].1 && video.can_show(index, &source.samples[index])
            });
            sample_of_frame.sort_by_key(|&index| source.samples[index].time);
        }
        let (encoding, picture, headers) = match video {
            Some(video) => (video.encoding, Some(video.picture), video.headers),
            None => {
                (entry::opaque(&source.entries[source.samples[0].entry as usize]), None, Vec::new())
            }
        };
        Ok(Self {
            storage,
            kind,
            tick: Ratio::new(1, source.timescale.into()).unwrap_or(Ratio::ONE),
            encoding,
            picture,
            samples: source.samples,
            pts: sample_of_frame.iter().map(|&index| presented[index].0).collect(),
            sample_pts: presented.into_iter().map(|(time, _)| time).collect(),
            sample_of_frame,
            headers,
        })
    }

    /// What the track holds.
    pub fn kind(&self) -> TrackKind {
        self.kind
    }

    pub(crate) fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// Seconds per unit of [`pts`](Self::pts).
    pub fn tick(&self) -> Ratio {
        self.tick
    }

    /// The presentation time of each frame.
    pub fn pts(&self) -> &[i64] {
        &self.pts
    }

    /// The track as a stream whose ticks are its own presentation times. A caller that supplies
    /// capture times sets [`Stream::tick`] to their unit; the time column `pts` keeps its own.
    pub fn stream(&self, name: &str, clock: &str) -> Stream {
        let Some(picture) = self.picture.clone() else {
            return Stream::packets(name, clock, self.tick, self.encoding.clone());
        };
        let mut stream = Stream::frames(name, clock, self.tick, self.encoding.clone(), picture);
        stream.times.push(TimeColumn::new(Stream::PTS, TimeKind::I64, self.tick, None));
        let mut steps = self.pts.windows(2).map(|pair| pair[1].abs_diff(pair[0]));
        if let Some(step) = steps.next().filter(|&first| steps.all(|step| step == first)) {
            stream.rate = Ratio::new(self.tick.denominator(), step);
        }
        stream
    }

    /// The pixel format, if it is grey video of more than 8 bits that is stored without loss, as FFV1, PNG or raw.
    pub fn deep_grey(&self) -> Result<Option<&'static str>> {
        if self.encoding.name == "mp4:b16g" {
            return Ok(Some("gray16le"));
        }
        let is_ffv1 = self.encoding.name == "mp4:FFV1";
        let keyframe = self.samples.iter().find(|sample| sample.is_sync && sample.size > 0);
        let Some(&keyframe) = keyframe.filter(|_| is_ffv1 || self.encoding.name == "png") else {
            return Ok(None);
        };
        let mut packet = Vec::new();
        mp4::read_samples(&self.storage.file, &[keyframe], &mut packet)
            .map_err(Error::io(&self.storage.path))?;
        match is_ffv1 {
            true => probe::deep_grey(&self.encoding.config, &packet),
            false => Ok(still::identify(&packet)
                .filter(|it| it.1.pixel_format == "gray16be")
                .map(|_| "gray16le")),
        }
    }

    /// All packets. `ticks`, if given, has one capture time for each frame.
    pub fn batches(&self, ticks: Option<&[i64]>) -> Result<Batches<'_>> {
        self.read(0..self.samples.len(), &self.sample_of_frame, ticks)
    }

    /// The packets of some frames, given as a range or as rising numbers. Those between them, and
    /// those that they need, come along as hidden. `ticks`, if given, has one capture time for each.
    pub fn batches_of(
        &self,
        frames: impl IntoIterator<Item = usize>,
        ticks: Option<&[i64]>,
    ) -> Result<Batches<'_>> {
        let (path, count) = (self.storage.path.display(), self.pts.len());
        let mut previous = None;
        let sample_of = |frame: usize| match self.sample_of_frame.get(frame) {
            _ if previous.replace(frame) >= Some(frame) => {
                Err(format!("frame {frame} of {path} is asked for out of turn"))
            }
            Some(&sample) => Ok(sample),
            None => Err(format!("{path} has {count} frames, so there is no frame {frame}")),
        };
        let shown: Vec<usize> =
            frames.into_iter().map(sample_of).collect::<Result<_, _>>().map_err(Error::Invalid)?;
        let mut samples = 0..0;
        if let (Some(&first), Some(&last)) = (shown.iter().min(), shown.iter().max()) {
            let earliest = self.samples[shown[0]].time;
            let start =
                self.samples[..=first].iter().rposition(|it| it.is_sync && it.time <= earliest);
            samples = start.unwrap_or(0)..last + 1;
        }
        self.read(samples, &shown, ticks)
    }

    /// Reads `samples`, of which `shown` are frames, in presentation order.
    fn read(
        &self,
        samples: Range<usize>,
        shown: &[usize],
        ticks: Option<&[i64]>,
    ) -> Result<Batches<'_>> {
        if let Some(ticks) = ticks.filter(|ticks| ticks.len() != shown.len()) {
            return Err(Error::TimeCount {
                path: self.storage.path.clone(),
                frames: shown.len(),
                times: ticks.len(),
            });
        }
        let mut by_time: Vec<usize> = samples.clone().collect();
        if self.kind == TrackKind::Video {
            by_time.sort_by_key(|&index| self.samples[index].time);
        }
        let mut places = vec![Place::default(); samples.len()];
        let mut frames_before = 0_usize;
        for (order, index) in (0..).zip(by_time) {
            let is_shown = shown.get(frames_before) == Some(&index);
            frames_before += usize::from(is_shown);
            // A hidden packet was not captured at any stated time: it takes its neighbour's.
            let capture =
                ticks.and_then(|ticks| ticks.get(frames_before.saturating_sub(1)).copied());
            let pts = self.sample_pts[index];
            places[index - samples.start] =
                Place { tick: capture.unwrap_or(pts), pts, order, is_shown };
        }

        let mut done = 0;
        Ok(Box::new(std::iter::from_fn(move || {
            let rest = self
                .samples
                .get(samples.start + done..samples.end)
                .filter(|rest| !rest.is_empty())?;
            let mut size = 0;
            let full = rest.iter().position(|sample| {
                size += sample.size as usize + 32;
                size >= BATCH_BYTES
            });
            let count = full.map_or(rest.len(), |last| last + 1);
            done += count;
            Some(
                self.batch(&rest[..count], &places[done - count..done])
                    .map_err(ca3_core::Error::other),
            )
        })))
    }

    fn batch(&self, samples: &[Sample], places: &[Place]) -> Result<Batch> {
        let (mut bytes, mut sizes) = (Vec::new(), Vec::with_capacity(samples.len()));
        let headers_of = |it: &Sample| self.headers.get(it.entry as usize).filter(|_| it.is_sync);
        for run in samples.chunk_by(|_, next| headers_of(next).is_none()) {
            let headers = headers_of(&run[0]).map_or(&[][..], Vec::as_slice);
            bytes.extend_from_slice(headers);
            mp4::read_samples(&self.storage.file, run, &mut bytes)
                .map_err(Error::io(&self.storage.path))?;
            sizes.push(headers.len() + run[0].size as usize);
            sizes.extend(run[1..].iter().map(|sample| sample.size as usize));
        }
        let ticks = Int64Array::from_iter_values(places.iter().map(|place| place.tick));
        let data: ArrayRef = Arc::new(binary_array(bytes, sizes)?);
        if self.kind != TrackKind::Video {
            return Ok(Batch::new(ticks, vec![data]));
        }
        let order = Int64Array::from_iter_values(places.iter().map(|place| place.order));
        let keyframes =
            BooleanArray::from(samples.iter().map(|sample| sample.is_sync).collect::<Vec<_>>());
        let hidden =
            BooleanArray::from(places.iter().map(|place| !place.is_shown).collect::<Vec<_>>());
        let pts = Int64Array::from_iter_values(places.iter().map(|place| place.pts));
        let batch =
            Batch::new(ticks, vec![data, Arc::new(order), Arc::new(keyframes), Arc::new(hidden)]);
        Ok(batch.with_times(vec![Arc::new(pts)]))
    }
}

/// Where a packet stands among those that are read.
#[derive(Clone, Copy, Default)]
struct Place {
    tick: i64,
    pts: i64,
    order: i64,
    is_shown: bool,
}
