//! Signals from pictures and from sound. Neither is held as it is.

use ca3_core::{Cancellation, Recording, Select, arrays};
use ca3_format::Result;
use ca3_recipe::Selection;
use ca3_sync::{ImageMotion, Series, Sound};

use super::signals::Signals;

/// Compressed sound is decoded to this rate, which is above all that the matching keeps.
const SOUND_RATE: u32 = 16_000;
/// A region is scaled to at most this side before it is summed, which keeps fractions of a grey level.
const REGION_SIDE: usize = 16;
/// Sound is stamped anew after so many samples, so that a gap in it is seen.
const SOUND_PIECE: usize = 4096;

impl Signals<'_> {
    /// Visits each frame of a camera that has a time.
    fn frames(
        &self,
        camera: usize,
        region: Option<[u32; 4]>,
        size: [usize; 2],
        mut visit: impl FnMut(i64, &[u8]) + Send,
    ) -> Result<()> {
        let ticks = self.ticks(camera)?;
        Ok(ca3_media::grey_frames(&self.recording, camera, region, size, |sample, grey| {
            if let Some(time) = self.placement.time(camera, sample, ticks[sample as usize]) {
                visit(time, grey);
            }
        })?)
    }

    pub fn motion(&self, camera: usize) -> Result<ImageMotion> {
        let picture = self.stream(camera).picture.as_ref();
        let (width, height) = picture.map_or((1, 1), |it| (it.width as usize, it.height as usize));
        let (width, height) = ImageMotion::size_for(width, height);
        let mut motion = ImageMotion::new(width, height);
        self.frames(camera, None, [width, height], |time, grey| motion.push(time, grey))?;
        Ok(motion)
    }

    pub fn brightness(&self, camera: usize, region: Option<[u32; 4]>) -> Result<Series> {
        let size = region.map_or([4 * REGION_SIDE; 2], |[_, _, width, height]| {
            [width, height].map(|side| REGION_SIDE.min(side as usize))
        });
        let mut series = Series::scalar(Vec::new(), Vec::new());
        self.frames(camera, region, size, |time, grey| {
            let sum: u32 = grey.iter().map(|&level| u32::from(level)).sum();
            series.times.push(time);
            series.values.push(f64::from(sum) / grey.len() as f64);
        })?;
        Ok(series)
    }

    pub fn sound_track(&self, track: usize) -> Result<Sound> {
        let (ticks, [start, end]) = (self.ticks(track)?, self.extent(track)?);
        let own = ticks[ticks.len() - 1].saturating_sub(ticks[0]) as f64
            * self.stream(track).tick.to_f64();
        let rate = f64::from(SOUND_RATE) * pace(own, [start, end]);
        let (mut sound, mut count) = (Sound::new(rate), 0);
        ca3_media::decode_sound(&self.recording, track, &ticks, SOUND_RATE, |samples| {
            sound.push(start.saturating_add((count as f64 * 1e9 / rate) as i64), samples);
            count += samples.len();
        })?;
        Ok(sound)
    }

    /// The mean of the channels.
    pub fn sound(&self, channels: &Selection) -> Result<Sound> {
        let (index, stream) = (channels.stream, self.stream(channels.stream));
        let (extent, steps) = (self.extent(index)?, self.recording.sample_count(index) - 1);
        let measured = steps as f64 * 1e9 / extent[1].saturating_sub(extent[0]).max(1) as f64;
        let stated = stream.rate.map(|rate| rate.to_f64());
        let mut sound =
            Sound::new(stated.map_or(measured, |rate| rate * pace(steps as f64 / rate, extent)));
        let (mut first, mut mono) = (0, Vec::new());
        for batch in self.recording.read_all(index, Select::All)? {
            Cancellation::check()?;
            let batch = batch?;
            mono.clear();
            mono.resize(batch.len(), 0_f32);
            for elements in channels.elements.chunk_by(|one, next| one.field == next.field) {
                let field = &stream.fields[elements[0].field];
                let values = arrays::numbers(&batch.values[elements[0].field])?;
                for element in elements {
                    let (factor, offset) = field.scale(element.index);
                    let factor = factor / channels.elements.len() as f64;
                    let channel =
                        values.iter().skip(element.index).step_by(field.ty.element_count());
                    let offset = offset / channels.elements.len() as f64;
                    mono.iter_mut()
                        .zip(channel)
                        .for_each(|(sum, it)| *sum += (it * factor + offset) as f32);
                }
            }
            for (piece, at) in mono.chunks(SOUND_PIECE).zip((0..).step_by(SOUND_PIECE)) {
                if let Some(time) =
                    self.placement.time(index, first + at as u64, batch.ticks.value(at))
                {
                    sound.push(time, piece);
                }
            }
            first += batch.len() as u64;
        }
        Ok(sound)
    }
}

/// How much faster than the timeline a clock runs that counted `seconds` in `extent`. More than a clock
/// is ever off comes from gaps.
fn pace(seconds: f64, [start, end]: [i64; 2]) -> f64 {
    let pace = seconds * 1e9 / end.saturating_sub(start) as f64;
    if (pace - 1.0).abs() < 2e-3 { pace } else { 1.0 }
}
