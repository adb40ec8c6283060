//! Opening a video file of any container.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::remux::{self, Container};
use super::{Track, TrackKind};
use crate::mp4::{self, Movie};
use crate::{Error, Result};

/// The MP4 that tracks read their packets from.
pub(super) struct Storage {
    pub file: File,
    /// The file that the user named.
    pub path: PathBuf,
    /// Keeps a remuxed copy alive.
    _folder: Option<Arc<TempDir>>,
}

/// An MP4, QuickTime, Matroska, WebM, AVI or MPEG-TS file. All but the first two need ffmpeg,
/// which copies their packets into a temporary folder.
pub struct VideoFile {
    tracks: Vec<Track>,
    left_behind: Vec<String>,
    asides: Vec<String>,
}

impl VideoFile {
    /// Whether a file that begins with these bytes is of a kind that [`open`](Self::open) reads.
    /// The first 512 are enough.
    pub fn recognises(head: &[u8]) -> bool {
        Movie::recognises(head) || Container::of(head).is_some()
    }

    /// Reads a file's index, and checks that the file holds all that the index lists.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_as(path.as_ref(), false)
    }

    /// With `first_release`, ffmpeg's copies are taken as they come, and so depend on its version.
    pub fn open_as(path: &Path, first_release: bool) -> Result<Self> {
        let mut head = Vec::new();
        File::open(path)
            .and_then(|file| file.take(512).read_to_end(&mut head))
            .map_err(Error::io(path))?;
        let mut video = Self { tracks: Vec::new(), left_behind: Vec::new(), asides: Vec::new() };
        if Movie::recognises(&head) {
            video.add(Movie::open(path)?, path, None)?;
        } else if let Some(container) = Container::of(&head) {
            let remuxed = remux::remux(path, container, &head, !first_release)?;
            let folder = Arc::new(remuxed.folder);
            for movie in remuxed.movies {
                video.add(movie, path, Some(folder.clone()))?;
            }
            video.left_behind.extend(remuxed.left_behind);
            video.asides.extend(remuxed.asides);
        } else if head.is_empty() {
            return Err(Error::damaged(path, "it is empty"));
        } else {
            return Err(Error::unsupported(
                path,
                "it is not an MP4, MOV, Matroska, WebM, AVI or MPEG-TS file",
            ));
        }
        video.asides.sort();
        video.asides.dedup();
        Ok(video)
    }

    /// The tracks that hold packets, in the file's order.
    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    /// The first video track.
    pub fn video(&self) -> Option<&Track> {
        self.tracks.iter().find(|track| track.kind() == TrackKind::Video)
    }

    /// What the file holds besides [`tracks`](Self::tracks) and why it is not read, for the user.
    pub fn left_behind(&self) -> &[String] {
        &self.left_behind
    }

    /// What the file says about itself that no stream keeps, such as its date, its place or its chapters.
    pub fn asides(&self) -> &[String] {
        &self.asides
    }

    fn add(&mut self, movie: Movie, path: &Path, folder: Option<Arc<TempDir>>) -> Result<()> {
        self.asides.extend(movie.asides());
        if folder.is_none() {
            self.asides.extend(movie.outside().map_err(Error::io(path))?);
        }
        let storage =
            Arc::new(Storage { file: movie.file, path: path.to_owned(), _folder: folder });
        for (number, track) in (1..).zip(movie.tracks) {
            match obstacle(&track) {
                Some(problem) if &track.handler == b"vide" => {
                    return Err(Error::unsupported(path, format!("track {number} {problem}")));
                }
                Some(problem) => self.left_behind.push(format!("track {number} {problem}")),
                None if track.samples.is_empty() => {}
                None => self.tracks.push(Track::new(track, storage.clone())?),
            }
        }
        Ok(())
    }
}

fn obstacle(track: &mp4::Track) -> Option<&'static str> {
    let is_encrypted = |entry: &Vec<u8>| matches!(entry.get(4..8), Some(b"encv" | b"enca"));
    if track.is_external {
        Some("lies in another file; save the movie as self-contained")
    } else if track.entries.iter().any(is_encrypted) {
        Some("is encrypted")
    } else if track.is_retimed
        || !track.windows.is_sorted_by(|one, next| one.media.end <= next.media.start)
    {
        Some(
            "has edits that repeat, reorder or speed up its parts; export it from an editor as a plain video",
        )
    } else {
        None
    }
}
