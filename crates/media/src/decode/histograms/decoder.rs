//! An ffmpeg that reads packets from a pipe, and answers with a few pixels of the frames that are wanted.
//!
//! It can take one clip after another. A wanted frame gets an even time that no other has had, and every other
//! frame an odd one. ffmpeg lists the times of what it answers with, so no frame is taken for another clip's.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use ca3_core::Cancellation;

use crate::codec::{self, Access, Coding};
use crate::ffmpeg::{Ffmpeg, Running};
use crate::mp4::{self, Movie, Timing, Track, entry, live};
use crate::{ClipRecord, Error, Result};

const PURPOSE: &str = "compute the pixel statistics of a video";

/// About this many pixels are taken along a picture's longer side.
const PIXELS_ALONG: u32 = 150;
const PACKETS_IN_A_FRAGMENT: usize = 16;

/// A decoder holds frames back until later ones come. After so long a silence it gets one more.
const SILENCE: Duration = Duration::from_millis(100);
/// No standard holds more than 16 back.
const MOST_NUDGES: usize = 20;
/// A silence may also be a busy machine's, so only so many are sent at once the next time.
const MOST_REMEMBERED_NUDGES: usize = 4;

/// ffmpeg's name for a pixel format, and the bytes of a pixel.
pub(super) type Format = (&'static str, usize);

/// What the clips have in common that one process can decode.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Kind {
    entry: Vec<u8>,
    size: (u32, u32),
    pixel_format: String,
    output: Format,
    /// What [`Request::constant_headers`] gives.
    headers: Option<Vec<u8>>,
}

/// Some frames of a clip.
pub(super) struct Request<'a> {
    path: &'a Path,
    movie: &'a Movie,
    track: &'a Track,
    record: &'a ClipRecord,
    /// The samples that are sent, in decode order.
    sent: Vec<usize>,
    /// Those whose pictures are wanted, in rising order.
    wanted: Vec<usize>,
}

impl<'a> Request<'a> {
    pub fn new(
        path: &'a Path,
        movie: &'a Movie,
        track: &'a Track,
        record: &'a ClipRecord,
        mut wanted: Vec<usize>,
    ) -> Self {
        wanted.sort_unstable();
        let sent = match wanted.last() {
            Some(&last) if wanted.iter().any(|&it| !track.samples[it].is_sync) => {
                (0..=last).collect()
            }
            _ => wanted.clone(),
        };
        Self { path, movie, track, record, sent, wanted }
    }

    pub fn kind(&self, output: Format, headers: Option<Vec<u8>>) -> Kind {
        let ClipRecord { width, height, pixel_format, .. } = self.record;
        let entry = self.track.entries[0].clone();
        Kind { entry, size: (*width, *height), pixel_format: pixel_format.clone(), output, headers }
    }

    /// The pixels that have to be decoded.
    pub fn pixels(&self) -> u64 {
        let each = u64::from(self.record.width) * u64::from(self.record.height);
        each.saturating_mul(self.sent.len() as u64)
    }

    /// The parameter sets or sequence header of all its packets, if those decode the same after any
    /// others that have these.
    pub fn constant_headers(&self) -> Result<Option<Vec<u8>>> {
        let visual = entry::read_visual(&self.track.entries[0], &self.track.matrix);
        let parser =
            visual.and_then(|(it, _)| codec::parser(Coding::from_name(&it.name), &it.config));
        let (Some(mut parser), mut packet) = (parser, Vec::new()) else { return Ok(None) };
        for &sample in &self.sent {
            packet.clear();
            self.read(sample, &mut packet)?;
            let traits = parser.parse(&packet);
            let is_first = sample == self.sent[0];
            let must_reset = is_first || self.track.samples[sample].is_sync;
            if traits.changes_headers && !is_first || must_reset && traits.access != Access::Closed
            {
                return Ok(None);
            }
        }
        Ok((!self.sent.is_empty()).then(|| parser.headers()))
    }

    fn read(&self, sample: usize, buffer: &mut Vec<u8>) -> Result<()> {
        mp4::read_samples(&self.movie.file, &[self.track.samples[sample]], buffer)
            .map_err(Error::io(self.path))
    }

    /// The frames by which the clip's decoding runs ahead.
    fn delay(&self) -> usize {
        let first = self.track.samples.iter().min_by_key(|sample| sample.time);
        first.map_or(0, |it| (it.time / i64::from(it.duration.max(1))).clamp(0, 16) as usize)
    }
}

enum Event {
    Decoded { time: u32 },
    Picture(Vec<u8>),
    Complaint(String),
}

/// What has come back for one request.
struct Answer<'a, T> {
    count: &'a dyn Fn(&[u8]) -> T,
    counts: Vec<T>,
    times: Vec<u32>,
    last_complaint: Option<String>,
}

impl<'a, T> Answer<'a, T> {
    fn new(count: &'a dyn Fn(&[u8]) -> T) -> Self {
        Self { count, counts: Vec::new(), times: Vec::new(), last_complaint: None }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Decoded { time } => self.times.push(time),
            Event::Picture(pixels) => self.counts.push((self.count)(&pixels)),
            Event::Complaint(words) => self.last_complaint = Some(words),
        }
    }
}

pub(super) struct Decoder {
    pub kind: Kind,
    process: Running,
    /// `None` once it takes no more.
    input: Option<ChildStdin>,
    events: Receiver<Event>,
    /// How far its times have come, in frames.
    pub clock: u32,
    /// The packets after a clip's last that bring all of its frames out.
    nudges: usize,
}

impl Decoder {
    /// One that `is_kept` for more clips has a single thread, since each further one holds a frame back.
    pub fn start(kind: Kind, is_kept: bool) -> Result<Self> {
        let ((width, height), (format, pixel_bytes)) = (kind.size, kind.output);
        let stride = (width.max(height) / PIXELS_ALONG).max(1);
        let (width, height) = (width.div_ceil(stride).max(1), height.div_ceil(stride).max(1));
        let filters = format!(
            "select='not(mod(pts,2))',metadata=mode=add:key=k:value=1,\
             metadata=mode=print:key=k:direct=1:file='pipe\\:2',settb=1/25,setpts=N,\
             scale={width}:{height}:flags=neighbor+accurate_rnd+full_chroma_int,format={format}"
        );
        let mut process = Ffmpeg::new(PURPOSE, Path::new("."))
            .words(if is_kept { "-filter_threads 1 -threads 1" } else { "" })
            .words("-hide_banner -loglevel error -probesize 32 -analyzeduration 1 -copyts -noautorotate")
            .words("-reinit_filter 0 -protocol_whitelist pipe -f mp4 -i pipe:0 -vf")
            .arg(filters)
            .words("-r 25 -threads 1 -flush_packets 1 -f rawvideo pipe:1")
            .spawn(Stdio::piped(), Stdio::piped())?;
        let (sender, events) = mpsc::channel();
        let (pictures, log) = (process.0.stdout.take(), process.0.stderr.take());
        let (size, second) = (width as usize * height as usize * pixel_bytes, sender.clone());
        // Both end with the process.
        let thread = std::thread::Builder::new;
        thread().spawn(move || read_pictures(pictures?, size, &sender)).map_err(failed)?;
        thread().spawn(move || read_log(log?, &second)).map_err(failed)?;
        let (input, opening) = (process.0.stdin.take(), live::opening(&kind.entry, 50));
        let mut decoder = Self { kind, process, input, events, clock: 0, nudges: 0 };
        decoder.write(&opening.map_err(failed)?);
        Ok(decoder)
    }

    /// `count` of each wanted picture, with the process left waiting for more. `None` unless exactly those
    /// came out, and without a complaint.
    pub fn decode_and_wait<T>(
        &mut self,
        request: &Request,
        count: &dyn Fn(&[u8]) -> T,
    ) -> Result<Option<Vec<T>>> {
        let (mut answer, has_started) = (Answer::new(count), self.clock > 0);
        let times = self.send(request, &mut answer)?;
        let mut nudges = self.nudges.max(request.delay());
        (0..nudges).try_for_each(|_| self.nudge(request))?;
        while answer.counts.len().min(answer.times.len()) < times.len() {
            Cancellation::check()?;
            match self.events.recv_timeout(SILENCE) {
                Ok(event) => answer.take(event),
                Err(RecvTimeoutError::Timeout) if nudges < MOST_NUDGES => {
                    self.nudge(request)?;
                    nudges += 1;
                    self.nudges = if has_started { nudges.min(MOST_REMEMBERED_NUDGES) } else { 0 };
                }
                Err(_) => return Ok(None),
            }
            if answer.last_complaint.is_some() || !times.starts_with(&answer.times) {
                return Ok(None);
            }
        }
        let is_exact = answer.times == times && answer.counts.len() == times.len();
        Ok((is_exact && answer.last_complaint.is_none()).then_some(answer.counts))
    }

    /// `count` of each wanted picture that can be decoded, from a process that has had no other clip.
    pub fn decode_and_end<T>(
        mut self,
        request: &Request,
        count: &dyn Fn(&[u8]) -> T,
    ) -> Result<Vec<T>> {
        let mut answer = Answer::new(count);
        self.send(request, &mut answer)?;
        self.input = None;
        loop {
            Cancellation::check()?;
            match self.events.recv_timeout(SILENCE) {
                Ok(event) => answer.take(event),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let status = self.process.0.wait().map_err(failed)?;
        let problem = match (status.success(), answer.counts.is_empty()) {
            (true, false) => return Ok(answer.counts),
            (true, true) => format!("it found no frame in {}", request.path.display()),
            (false, _) => answer.last_complaint.unwrap_or(format!("it ended with {status}")),
        };
        Err(Error::Ffmpeg { purpose: PURPOSE.into(), problem })
    }

    /// Sends a request's packets, and gives the times of its wanted frames in rising order.
    fn send<T>(&mut self, request: &Request, answer: &mut Answer<T>) -> Result<Vec<u32>> {
        let (sent, samples) = (&request.sent, &request.track.samples);
        let mut presented: Vec<_> = (0..sent.len()).collect();
        presented.sort_by_key(|&at| samples[sent[at]].time);
        let early = presented.iter().enumerate().map(|(rank, at)| at.saturating_sub(rank));
        let lead = early.max().unwrap_or(0);
        let (mut packets, mut times) = (vec![(0, 0); sent.len()], Vec::new());
        for (rank, at) in presented.into_iter().enumerate() {
            let is_wanted = request.wanted.binary_search(&sent[at]).is_ok();
            let delay = 2 * (rank + lead - at) as u32 + u32::from(!is_wanted);
            packets[at] = (sent[at], delay);
            times.extend(is_wanted.then_some(2 * (self.clock + at as u32) + delay));
        }
        for packets in packets.chunks(PACKETS_IN_A_FRAGMENT) {
            Cancellation::check()?;
            self.send_fragment(request, packets)?;
            self.events.try_iter().for_each(|event| answer.take(event));
        }
        self.clock += lead as u32;
        Ok(times)
    }

    /// Sends the first keyframe again, as a frame that is not wanted.
    fn nudge(&mut self, request: &Request) -> Result<()> {
        self.send_fragment(request, &[(request.sent[0], 1)])
    }

    /// Sends samples, each with the ticks from its decoding to its presentation.
    fn send_fragment(&mut self, request: &Request, packets: &[(usize, u32)]) -> Result<()> {
        let listed = packets.iter().map(|&(sample, delay)| {
            let mp4::Sample { is_sync, size, .. } = request.track.samples[sample];
            (Timing { duration: 2, delay, is_sync }, size)
        });
        let mut bytes = live::fragment_head(2 * self.clock, &listed.collect::<Vec<_>>());
        for &(sample, _) in packets {
            request.read(sample, &mut bytes)?;
            self.write(&bytes);
            bytes.clear();
        }
        self.clock += packets.len() as u32;
        Ok(())
    }

    /// If ffmpeg has stopped reading, its own words say why.
    fn write(&mut self, bytes: &[u8]) {
        self.input.take_if(|input| input.write_all(bytes).is_err());
    }
}

fn failed(error: io::Error) -> Error {
    Error::FfmpegIo { purpose: PURPOSE.into(), error }
}

fn read_pictures(mut pipe: impl Read, size: usize, events: &Sender<Event>) -> Option<()> {
    loop {
        let mut pixels = vec![0; size];
        pipe.read_exact(&mut pixels).ok()?;
        events.send(Event::Picture(pixels)).ok()?;
    }
}

fn read_log(pipe: impl Read, events: &Sender<Event>) -> Option<()> {
    for line in BufReader::new(pipe).split(b'\n') {
        let line = String::from_utf8_lossy(&line.ok()?).trim().to_owned();
        let time = line.split_whitespace().find_map(|it| it.strip_prefix("pts:")?.parse().ok());
        let event = match time {
            Some(time) if line.starts_with("frame:") => Event::Decoded { time },
            // Many cameras put notes of their own into each JPEG, which harm no pixel.
            _ if line == "k=1" || line.contains("APP fields") => continue,
            _ if line.starts_with("Last message repeated") => continue,
            _ => Event::Complaint(line),
        };
        events.send(event).ok()?;
    }
    Some(())
}
