//! Encoding the rows that cannot be copied. One ffmpeg process decodes and encodes them.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_core::{Color, Encoding, Ratio};
use tempfile::TempDir;

use super::Scan;
use crate::codec::{self, Access, Shape};
use crate::decode::Job;
use crate::ffmpeg::encoder::{Encoder, Settings};
use crate::mp4::{self, Movie, Sample, entry};
use crate::source::Source;
use crate::{Error, Result, ffmpeg};

/// Their keyframes are listed on a command line, which is short on Windows.
const MOST_PATCHES_IN_A_RUN: usize = 1000;

pub(super) struct Request<'a> {
    pub source: &'a Source<'a>,
    pub scan: Option<&'a Scan>,
    pub rate: Ratio,
    pub settings: Settings,
    /// What is done to the decoded frames, each filter behind a comma.
    pub filters: String,
    /// How often the decoder halves the sides of JPEGs before that.
    pub halvings: u32,
    /// Further output options.
    pub options: &'static str,
    /// Completes "ffmpeg is needed to".
    pub purpose: String,
}

/// Encoded rows in a temporary folder: one packet for each, in order.
pub(super) struct Encoded {
    /// Each packet, with its place in `files`. Only those that reset a decoder count as sync samples.
    pub packets: Vec<(usize, Sample)>,
    pub encoding: Encoding,
    pub color: Option<Color>,
    pub shape: Shape,
    /// The parameter sets or sequence header, framed as in a packet.
    pub headers: Vec<u8>,
    /// Whether every keyframe brings them already.
    pub keyframes_have_headers: bool,
    files: Vec<PathBuf>,
    open: Option<(usize, File)>,
    _folder: Option<TempDir>,
}

impl Request<'_> {
    /// Encodes the stretches `patches` of the rows that show `samples`, in a folder under `parent`.
    pub fn encode(
        &self,
        samples: &[usize],
        patches: &[Range<usize>],
        parent: Option<&Path>,
    ) -> Result<Encoded> {
        let encoder = Encoder::choose(&self.settings, &self.purpose)?;
        let folder = ffmpeg::scratch(parent)?;
        let mut all: Option<Encoded> = None;
        for patches in
            patches.chunks(if encoder.obeys_forced_keyframes { MOST_PATCHES_IN_A_RUN } else { 1 })
        {
            let (mut wanted, mut starts) = (Vec::new(), Vec::new());
            for patch in patches {
                starts.push(wanted.len());
                wanted.extend_from_slice(&samples[patch.clone()]);
            }
            for mut job in Job::split(self.source, self.scan, &wanted)? {
                job.halvings = self.halvings;
                let later_starts =
                    starts.iter().filter(|&&start| start > job.rows.start && start < job.rows.end);
                let keyframes: Vec<_> = [0]
                    .into_iter()
                    .chain(later_starts.map(|start| start - job.rows.start))
                    .collect();
                let name = format!("encoded-{}.mp4", all.as_ref().map_or(0, |all| all.files.len()));
                self.run(&job, &encoder, &keyframes, folder.path(), &name)?;
                let (path, rows) = (folder.path().join(name), job.rows.len());
                let part = Encoded::open(path, &self.settings, rows, &keyframes, &self.purpose)?;
                match &mut all {
                    None => all = Some(part),
                    Some(all) if all.headers != part.headers => {
                        return Err(self.failure("its runs gave different headers"));
                    }
                    Some(all) => {
                        all.packets.extend(
                            part.packets.iter().map(|&(_, sample)| (all.files.len(), sample)),
                        );
                        all.keyframes_have_headers &= part.keyframes_have_headers;
                        all.files.extend(part.files);
                    }
                }
            }
        }
        let all = all.ok_or_else(|| self.failure("there is nothing to encode"))?;
        Ok(Encoded { _folder: Some(folder), ..all })
    }

    fn run(
        &self,
        job: &Job,
        encoder: &Encoder,
        keyframes: &[usize],
        folder: &Path,
        name: &str,
    ) -> Result<()> {
        job.run(self.rate, folder, &self.purpose, |ffmpeg, filters| {
            let mut ffmpeg =
                ffmpeg.arg("-vf").arg(format!("{filters}{}{}", self.filters, encoder.filters));
            if keyframes.len() > 1 {
                // A little early, so that rounding never moves one to the next frame.
                let seconds = |&row: &usize| {
                    format!("{:.6}", (row as f64 - 0.25).max(0.0) / self.rate.to_f64())
                };
                ffmpeg = ffmpeg
                    .arg("-force_key_frames")
                    .arg(keyframes.iter().map(seconds).collect::<Vec<_>>().join(","));
            }
            ffmpeg.words(&encoder.options).words(self.options).words("-strict -2 -f mp4").arg(name)
        })
    }

    fn failure(&self, problem: &str) -> Error {
        Error::Ffmpeg { purpose: self.purpose.clone(), problem: problem.into() }
    }
}

impl Encoded {
    /// Opens what ffmpeg wrote, and checks that it is what was asked for.
    pub fn open(
        path: PathBuf,
        settings: &Settings,
        rows: usize,
        keyframes: &[usize],
        purpose: &str,
    ) -> Result<Self> {
        let failure =
            |problem: &str| Error::Ffmpeg { purpose: purpose.into(), problem: problem.into() };
        let (movie, mut track) = Movie::open_single(&path).map_err(|error| match error {
            Error::Io { .. } => error,
            other => failure(&other.to_string()),
        })?;
        if track.samples.len() != rows {
            return Err(failure(&format!(
                "it wrote {} frames instead of {rows}",
                track.samples.len()
            )));
        }
        if !track.samples.is_sorted_by(|one, next| one.time < next.time) {
            return Err(failure("it reordered the frames"));
        }
        let unreadable = || failure("its output cannot be understood");
        let (encoding, picture) =
            entry::read_visual(&track.entries[0], &track.matrix).ok_or_else(unreadable)?;
        let mut parser =
            codec::parser(settings.codec.coding(), &encoding.config).ok_or_else(unreadable)?;
        let (mut packet, mut keyframes_have_headers) = (Vec::new(), true);
        for sample in track.samples.iter_mut().filter(|sample| sample.is_sync) {
            packet.clear();
            mp4::read_samples(&movie.file, &[*sample], &mut packet).map_err(Error::io(&path))?;
            let traits = parser.parse(&packet);
            sample.is_sync = traits.access == Access::Closed;
            keyframes_have_headers &= traits.has_all_headers;
        }
        if let Some(row) = keyframes.iter().find(|&&row| !track.samples[row].is_sync) {
            return Err(failure(&format!("it did not make frame {row} a keyframe")));
        }
        let shape = parser.shape().ok_or_else(unreadable)?;
        if let Some(problem) = disobedience(settings, &shape, picture.color, &track.samples) {
            return Err(failure(&problem));
        }
        Ok(Self {
            packets: track.samples.into_iter().map(|sample| (0, sample)).collect(),
            encoding,
            color: picture.color,
            shape,
            headers: parser.headers(),
            keyframes_have_headers,
            files: vec![path],
            open: None,
            _folder: None,
        })
    }

    /// Appends one packet to `buffer`.
    pub fn read(&mut self, packet: usize, buffer: &mut Vec<u8>) -> Result<()> {
        let (part, sample) = self.packets[packet];
        let path = &self.files[part];
        let file = match self.open.take() {
            Some((open, file)) if open == part => file,
            _ => File::open(path).map_err(Error::io(path))?,
        };
        mp4::read_samples(&self.open.insert((part, file)).1, &[sample], buffer)
            .map_err(Error::io(path))
    }
}

/// What an encoder that the user named did otherwise than it was told. ffmpeg passes over options that an
/// encoder lacks, and converts pictures to a format that it takes.
fn disobedience(
    settings: &Settings,
    shape: &Shape,
    color: Option<Color>,
    samples: &[Sample],
) -> Option<String> {
    /// BT.601 under its two numbers, and unspecified.
    const MATRICES: [u32; 3] = [5, 6, 2];
    let (name, (width, height)) = (settings.name.as_ref()?, settings.size);
    let format = if settings.is_420 { "yuv420p" } else { "yuv444p" };
    let gop = samples.chunk_by(|_, next| !next.is_sync).map(<[Sample]>::len).max().unwrap_or(0);
    if (shape.width, shape.height, &shape.pixel_format[..]) != (width, height, format) {
        let remedy = if settings.is_420 { "" } else { "; --resize to an even size needs no 4:4:4" };
        Some(format!(
            "{name} wrote {}x{} {} instead of {width}x{height} {format}{remedy}",
            shape.width, shape.height, shape.pixel_format
        ))
    } else if gop > settings.gop as usize {
        Some(format!(
            "{name} put {gop} frames from one keyframe to the next, instead of at most {}",
            settings.gop
        ))
    } else if color.is_some_and(|it| it.full_range || !MATRICES.contains(&it.matrix)) {
        Some(format!("{name} marked its video with other colours than it was given"))
    } else {
        None
    }
}
