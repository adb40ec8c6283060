//! Having ffmpeg decode exactly the frames that are wanted, each as often as it is wanted.
//!
//! The packets go into a temporary MP4 whose times carry the request: a wanted picture sits on a
//! grid, at the first row that shows it, and any other between two grid points. Filters keep what
//! is on the grid and fill the holes. They also list what they kept, so that a picture which failed
//! to decode is an error, and is not papered over by its neighbour.

use std::ops::Range;
use std::path::Path;

use ca3_core::Ratio;

use crate::align::Scan;
use crate::codec::{self, Access, Coding};
use crate::development::{mosaic_format, mosaic_samples};
use crate::ffmpeg::Ffmpeg;
use crate::mp4::{Layout, Timing, Writer, entry};
use crate::source::Source;
use crate::{Development, Error, Result, raw};

type Outputs<'a> = Box<dyn FnOnce(Ffmpeg, &str) -> Ffmpeg + 'a>;

/// Consecutive packets from a keyframe on.
struct Span {
    packets: Range<usize>,
    /// The wanted samples among them in presentation order, each with its number of rows.
    wanted: Vec<(usize, usize)>,
}

/// One run of ffmpeg. Each span after the first resets the decoder.
pub(crate) struct Job<'a> {
    source: &'a Source<'a>,
    scan: Option<&'a Scan>,
    spans: Vec<Span>,
    /// The rows of the request that it yields.
    pub rows: Range<usize>,
    /// How often the decoder halves the sides of JPEGs.
    pub halvings: u32,
}

impl<'a> Job<'a> {
    /// The jobs that, one after another, yield the pictures of `samples`. Mostly there is one.
    pub fn split(
        source: &'a Source<'a>,
        scan: Option<&'a Scan>,
        samples: &[usize],
    ) -> Result<Vec<Self>> {
        let rank = &source.rank;
        let keyframes: Vec<_> =
            (0..source.sample_count()).filter(|&it| source.is_keyframe(it)).collect();
        let mut packets = source.packets();
        let mut access =
            |sample: usize| match (scan, codec::parser(source.coding, &source.encoding.config)) {
                _ if source.coding.is_still() => Ok::<_, Error>(Access::Closed),
                (Some(scan), _) => Ok(scan.traits[sample].access),
                (None, Some(mut parser)) => Ok(parser.parse(packets.get(sample)?).access),
                (None, None) => Ok(Access::Open),
            };
        let mut jobs: Vec<Self> = Vec::new();
        for run in samples.chunk_by(PartialEq::eq) {
            let (sample, rows) = (run[0], run.len());
            let row = jobs.last().map_or(0, |job| job.rows.end);
            let current = jobs.last().and_then(|job| job.spans.last());
            let reached = current.filter(|span| {
                span.packets.start <= sample
                    && span.wanted.last().is_some_and(|last| rank[last.0] < rank[sample])
            });
            let reached = reached.map(|span| span.packets.end);

            let mut start = (0, Access::None);
            let earlier =
                keyframes[..keyframes.partition_point(|&keyframe| keyframe <= sample)].iter().rev();
            for &keyframe in earlier.filter(|&&keyframe| rank[keyframe] <= rank[sample]) {
                if reached.is_some_and(|reached| keyframe <= reached) {
                    start = (keyframe, Access::None);
                    break;
                }
                // Some streams refresh gradually, and call keyframes what cannot be decoded alone.
                start = (keyframe, access(keyframe)?);
                if start.1 != Access::None {
                    break;
                }
            }
            let new_span = || Span { packets: start.0..sample + 1, wanted: vec![(sample, rows)] };
            match jobs.last_mut() {
                Some(job) if start.1 == Access::Closed => job.spans.push(new_span()),
                Some(Self { spans, .. }) if reached.is_some() => {
                    if let Some(span) = spans.last_mut() {
                        span.packets.end = span.packets.end.max(sample + 1);
                        span.wanted.push((sample, rows));
                    }
                }
                _ => jobs.push(Self {
                    source,
                    scan,
                    spans: vec![new_span()],
                    rows: row..row,
                    halvings: 0,
                }),
            }
            if let Some(job) = jobs.last_mut() {
                job.rows.end += rows;
            }
        }
        Ok(jobs)
    }

    /// Runs in `folder`. `outputs` gets filters that yield one frame for each row at `rate`, and adds
    /// what is to be done with them.
    pub fn run(
        &self,
        rate: Ratio,
        folder: &Path,
        purpose: &str,
        outputs: impl FnOnce(Ffmpeg, &str) -> Ffmpeg,
    ) -> Result<()> {
        self.run_with(rate, folder, purpose, Box::new(outputs))
    }

    /// Not generic, so that it is compiled once.
    fn run_with(&self, rate: Ratio, folder: &Path, purpose: &str, outputs: Outputs) -> Result<()> {
        let ffmpeg = Ffmpeg::new(purpose, folder);
        let development = self.source.development;
        let last_filters = development.map(Development::filters).unwrap_or_default();
        let outputs = |ffmpeg, filters: &str| outputs(ffmpeg, &format!("{filters}{last_filters}"));
        if self.source.coding == Coding::Raw || development.is_some_and(|it| it.mosaic.is_some()) {
            return self.run_raw(ffmpeg, rate, outputs);
        }
        let unfit = || {
            self.source.error(format!(
                "its frames cannot be laid out for decoding at {rate} frames a second"
            ))
        };
        let grid = Grid::new(self, rate).ok_or_else(unfit)?;
        self.write_input(&folder.join("input.mp4"), &grid)?;

        let (period, first, rows, wanted) =
            (grid.period, grid.wanted[0].1, self.rows.len(), grid.wanted.len());
        // Two copies of the last frame, placed after the last row, make `fps` fill up to there.
        let filters = format!(
            "select='not(mod(pts,{period}))',metadata=mode=add:key=k:value=1,metadata=mode=print:file=decoded.txt,\
             tpad=stop=2:stop_mode=clone,setpts='if(lt(N,{wanted}),PTS-{first},({rows}+N-{wanted})*{period})',\
             fps={rate},trim=end_frame={rows}"
        );
        let input =
            "-copyts -noautorotate -reinit_filter 0 -protocol_whitelist file -f mp4 -i input.mp4";
        let ffmpeg = match self.halvings {
            0 => ffmpeg,
            halvings => ffmpeg.words(&format!("-lowres {halvings}")),
        };
        let log = outputs(ffmpeg.words(input), &filters).run(None)?;

        let list = std::fs::read_to_string(folder.join("decoded.txt")).unwrap_or_default();
        let mut times = list
            .split_ascii_whitespace()
            .filter_map(|word| word.strip_prefix("pts:")?.parse::<u64>().ok());
        match grid.wanted.iter().find(|&&(_, time)| times.next() != Some(time)) {
            None => Ok(()),
            Some(&(sample, _)) => Err(Error::Ffmpeg {
                purpose: purpose.into(),
                problem: format!(
                    "{} did not come out of the decoder in its turn, so its packets are damaged{}",
                    self.source.name_of(sample),
                    log.lines().next().map(|line| format!(" ({line})")).unwrap_or_default()
                ),
            }),
        }
    }

    fn write_input(&self, path: &Path, grid: &Grid) -> Result<()> {
        let source = self.source;
        let entry = entry::write_visual(source.encoding, &source.picture, false);
        let entry = entry.ok_or_else(|| {
            source.error(format!("{} pictures cannot be decoded", source.encoding.name))
        })?;
        let (timescale, timings) = (grid.timescale, grid.timings.clone());
        let layout = Layout::bare(entry, timescale, timings);
        let mut writer = Writer::create(path, layout)?;
        let mut packets = source.packets();
        for span in &self.spans {
            for sample in span.packets.clone() {
                let packet = packets.get(sample)?;
                let scan =
                    self.scan.filter(|scan| scan.headers_vary && sample == span.packets.start);
                match scan.and_then(|scan| scan.missing_headers(sample)) {
                    Some((at, headers)) => {
                        writer.write(&[&packet[..at], headers, &packet[at..]].concat())?
                    }
                    None => writer.write(packet)?,
                }
            }
        }
        writer.finish(None).map(drop)
    }

    fn run_raw(
        &self,
        ffmpeg: Ffmpeg,
        rate: Ratio,
        outputs: impl FnOnce(Ffmpeg, &str) -> Ffmpeg,
    ) -> Result<()> {
        let source = self.source;
        let (width, height) = (source.picture.width, source.picture.height);
        let stored = source.picture.pixel_format.as_deref().unwrap_or_default();
        let size = raw::picture_size(&source.picture);
        if source.coding == Coding::Raw && size.is_none() {
            return Err(source.error(format!("{stored:?} pixels cannot be shown")));
        }
        let format = match source.development.and_then(|it| it.mosaic) {
            Some(mosaic) => {
                mosaic_format(mosaic, source.coding, &source.picture).ok_or_else(|| {
                    source.error(
                        "only grey pictures of even width and height can be shown as a mosaic",
                    )
                })?
            }
            None => stored.to_owned(),
        };
        let input = format!(
            "-f rawvideo -pixel_format {format} -video_size {width}x{height} -framerate {rate} -i pipe:0"
        );
        let mut packets = source.packets();
        outputs(ffmpeg.words(&input), "null").run(Some(&mut |write| {
            for &(sample, rows) in self.spans.iter().flat_map(|span| &span.wanted) {
                let (packet, name) = (packets.get(sample)?, || source.name_of(sample));
                let decoded;
                let picture = if source.coding != Coding::Raw {
                    decoded = mosaic_samples(packet, source.coding, &source.picture);
                    let problem =
                        || format!("{} is not a whole grey image of {width}x{height}", name());
                    decoded.as_deref().ok_or_else(|| source.error(problem()))?
                } else if let Some(size) = size.filter(|&size| size != packet.len()) {
                    let (name, found) = (name(), packet.len());
                    return Err(source.error(format!(
                        "{name} has {found} bytes, but {width}x{height} {stored} takes {size}"
                    )));
                } else {
                    packet
                };
                (0..rows).try_for_each(|_| write(picture))?;
            }
            Ok(())
        }))?;
        Ok(())
    }
}

/// The times of a job's packets.
struct Grid {
    timescale: u32,
    /// Ticks per row.
    period: u64,
    timings: Vec<Timing>,
    /// Each wanted sample, with its time.
    wanted: Vec<(usize, u64)>,
}

impl Grid {
    fn new(job: &Job, rate: Ratio) -> Option<Self> {
        // Each packet's row, and how many steps after it the packet comes. Row 0 is left empty.
        let (mut places, mut wanted) = (Vec::new(), Vec::new());
        let (mut place, mut next_row) = ((0_u64, 0_u64), 1);
        for span in &job.spans {
            let offset = places.len();
            places.resize(offset + span.packets.len(), place);
            let mut presented: Vec<_> = span.packets.clone().collect();
            presented.sort_unstable_by_key(|&sample| job.source.rank[sample]);
            let mut pending = span.wanted.iter().peekable();
            for sample in presented {
                place.1 += 1;
                if let Some(&(_, rows)) = pending.next_if(|wanted| wanted.0 == sample) {
                    place = (next_row, 0);
                    wanted.push((sample, next_row));
                    next_row += rows as u64;
                }
                places[offset + sample - span.packets.start] = place;
            }
        }
        let steps = places.iter().map(|place| place.1).max()? + 1;
        let factor = steps.div_ceil(rate.denominator()).max(10_000_u64.div_ceil(rate.numerator()));
        let period = rate.denominator().checked_mul(factor).filter(|&period| period < 1 << 31)?;
        let timescale = i32::try_from(rate.numerator().checked_mul(factor)?).ok()? as u32;

        let times: Vec<u64> = places.iter().map(|(row, step)| row * period + step).collect();
        let mut decode_times = times.clone();
        decode_times.sort_unstable();
        let start = decode_times[0];
        let early = decode_times
            .iter()
            .zip(&times)
            .map(|(decoded, &shown)| (decoded - start).saturating_sub(shown));
        let shift = early.max()?.next_multiple_of(period);
        // Some decoders take a picture that is not marked as a keyframe for a difference to the last one.
        let is_sync = |span: &Span, sample: usize| {
            sample == span.packets.start || job.source.is_keyframe(sample)
        };
        let samples =
            job.spans.iter().flat_map(|span| span.packets.clone().map(move |it| is_sync(span, it)));
        let timings = samples.enumerate().map(|(index, is_sync)| {
            let duration =
                decode_times.get(index + 1).map_or(period, |next| next - decode_times[index]);
            let delay = times[index] + shift - (decode_times[index] - start);
            let fit = |ticks: u64| i32::try_from(ticks).ok().map(|ticks| ticks as u32);
            Some(Timing { duration: fit(duration)?, delay: fit(delay)?, is_sync })
        });
        let wanted =
            wanted.into_iter().map(|(sample, row)| (sample, row * period + shift)).collect();
        Some(Self { timescale, period, timings: timings.collect::<Option<_>>()?, wanted })
    }
}
