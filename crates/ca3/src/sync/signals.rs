//! The signals of one recording, each read once.

use std::sync::{Arc, Mutex};

use ca3_core::{Cancellation, Kind, Recording, Select, Stream};
use ca3_format::{Error, Result, locked};
use ca3_recipe::Prepared;
use ca3_sync::Signal;
use ca3_timesync::Placement;

use super::readings::Reading;
use super::rotation::of_angles;
use super::series::interpreted;

pub(super) struct Signals<'a> {
    /// With the numbers of messages that name their joints.
    pub recording: Prepared<'a>,
    pub placement: Placement,
    read: Mutex<Vec<(Reading, Arc<Signal>)>>,
}

impl<'a> Signals<'a> {
    pub fn new(recording: Prepared<'a>, placement: Placement) -> Self {
        Self { recording, placement, read: Mutex::default() }
    }

    pub fn stream(&self, index: usize) -> &Stream {
        &self.recording.catalog().streams[index]
    }

    pub fn both(&self, [a, b]: &[Reading; 2]) -> Result<[Arc<Signal>; 2]> {
        let (a, b) = rayon::join(|| self.get(a), || self.get(b));
        Ok([a?, b?])
    }

    pub fn get(&self, reading: &Reading) -> Result<Arc<Signal>> {
        if let Some((_, signal)) = locked(&self.read).iter().find(|(other, _)| other == reading) {
            return Ok(signal.clone());
        }
        let signal = Arc::new(match reading {
            &Reading::Motion(camera) => Signal::Camera(self.motion(camera)?),
            &Reading::Brightness(camera, region) => Signal::Light(self.brightness(camera, region)?),
            &Reading::SoundTrack(track) => Signal::Sound(self.sound_track(track)?),
            &Reading::Marks(stream) => self.marks(stream)?,
            Reading::Sound(channels) => Signal::Sound(self.sound(channels)?),
            Reading::Gyroscope(axes) => Signal::Gyroscope(self.series(axes)?),
            Reading::Orientation(parts) => Signal::Orientation(self.series(parts)?),
            Reading::Angles(angles) => Signal::Orientation(of_angles(angles, self.series(angles)?)),
            Reading::Values(all) => interpreted(self.stream(all.stream), self.series(all)?),
        });
        locked(&self.read).push((reading.clone(), signal.clone()));
        Ok(signal)
    }

    /// The ticks of all of a stream's samples.
    pub fn ticks(&self, stream: usize) -> Result<Vec<i64>> {
        let mut ticks = Vec::new();
        for batch in self.recording.read_all(stream, Select::Timing)? {
            Cancellation::check()?;
            ticks.extend(batch?.ticks.values());
        }
        Ok(ticks)
    }

    /// The time of one sample.
    pub fn time(&self, stream: usize, sample: u64) -> Result<Option<i64>> {
        let batch = self.recording.read_batch(stream, sample..sample + 1, Select::Timing)?;
        Ok(batch
            .ticks
            .values()
            .first()
            .and_then(|&ticks| self.placement.time(stream, sample, ticks)))
    }

    /// The times of a stream's first and last sample, in order.
    pub fn extent(&self, stream: usize) -> Result<[i64; 2]> {
        let last = self.recording.sample_count(stream).saturating_sub(1);
        match (self.time(stream, 0)?, self.time(stream, last)?) {
            (Some(first), Some(last)) => Ok([first.min(last), first.max(last)]),
            _ => Err(Error::Unfit(format!(
                "--sync: the stream {:?} has no sample, or none whose time is known",
                self.stream(stream).name
            ))),
        }
    }

    fn marks(&self, stream: usize) -> Result<Signal> {
        let ticks = self.ticks(stream)?.into_iter().zip(0..);
        let starts = ticks.filter_map(|(ticks, sample)| {
            Some((sample, self.placement.time(stream, sample, ticks)?))
        });
        if self.stream(stream).kind != Kind::Intervals {
            return Ok(Signal::Events(starts.map(|(_, time)| time).collect()));
        }
        let interval = |(sample, start)| Some((start, self.placement.end_time(stream, sample)?));
        Ok(Signal::Intervals(starts.filter_map(interval).collect()))
    }
}
