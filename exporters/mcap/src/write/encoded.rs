//! H.264 without B-frames, for the cameras that a viewer cannot show as they were recorded.

use ca3_core::{Ratio, Stream};
use ca3_format::{AtPath, Error, Job, Result, in_order};
use ca3_media::{Clip, Demands, Track, VideoFile, VideoMode};
use rayon::prelude::*;
use tempfile::TempDir;

use crate::layout::{Channel, Cursor, Fill, Framing, Layout, Moment};

/// Messages have times of their own, so the rate only guides the encoder.
const RATE: Option<Ratio> = Ratio::new(30, 1);

pub(super) struct Encoded {
    file: VideoFile,
    moments: Vec<Moment>,
    /// Those of the layout, with this video's parameter sets.
    channels: Vec<Channel>,
    _folder: TempDir,
}

impl Encoded {
    /// By stream.
    pub fn all(job: &Job<'_>, layout: &Layout) -> Result<Vec<Option<Self>>> {
        in_order(layout.streams.par_iter().enumerate().map(|(stream, own)| {
            (!own.encoded.is_empty()).then(|| Self::new(job, layout, stream)).transpose()
        }))
    }

    fn new(job: &Job<'_>, layout: &Layout, stream: usize) -> Result<Self> {
        let folder = tempfile::tempdir_in(job.files.root()).at(job.files.root())?;
        let (path, moments) =
            (folder.path().join("view.mp4"), layout.frame_moments(job.source, stream)?);
        let frames: Vec<_> = (0..moments.len() as u64).collect();
        let mut options = job.options.video.clone();
        options.mode = VideoMode::Encode;
        let (clips, rate) = ([Clip { path: &path, frames: &frames }], RATE.unwrap_or(Ratio::ONE));
        let demands = Demands { upright: true, ..Demands::PLAYER };
        ca3_media::write_aligned(
            job.source.recording,
            stream,
            &clips,
            rate,
            demands,
            &options,
            None,
        )?;
        let channels = layout.streams[stream].encoded.clone();
        let mut encoded =
            Self { file: VideoFile::open(&path)?, moments, channels, _folder: folder };
        let framing = encoded.track()?.1.encoding().and_then(|it| Framing::of_video(it, &[]));
        let framing = framing.ok_or_else(unreadable)?;
        for piece in encoded.channels.iter_mut().flat_map(|channel| &mut channel.pieces) {
            if let Fill::Packet(own) = &mut piece.fill {
                own.clone_from(&framing);
            }
        }
        Ok(encoded)
    }

    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    pub fn cursor(&self) -> Result<Cursor<'_>> {
        let ((track, stream), mut moments) = (self.track()?, self.moments.iter().copied());
        let batches = track.batches(None)?.map(move |batch| {
            let batch = batch?;
            let moments = moments.by_ref().take(batch.len()).collect();
            Ok((batch, moments))
        });
        Cursor::new(&stream, batches)
    }

    fn track(&self) -> Result<(&Track, Stream)> {
        self.file.video().map(|track| (track, track.stream("view", ""))).ok_or_else(unreadable)
    }
}

fn unreadable() -> Error {
    Error::Unfit("ffmpeg wrote no H.264 video; pass --video copy to do without it".into())
}
