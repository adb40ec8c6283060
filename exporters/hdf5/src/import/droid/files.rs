//! The files of an episode.

use std::path::{Path, PathBuf};

use ca3_format::{Error, Result};
use ca3_ingest::file_name;

use crate::import::folder::children;

pub(super) const TRAJECTORY: &str = "trajectory.h5";
pub(super) const VIDEOS: &str = "recordings/MP4";

pub(super) struct Episode {
    pub trajectory: PathBuf,
    pub descriptions: Vec<PathBuf>,
    /// Each with the list of its frames' times, if it has one.
    pub videos: Vec<(PathBuf, Option<PathBuf>)>,
    /// What is not read, such as the cameras' own SVO files.
    pub others: Vec<PathBuf>,
}

impl Episode {
    pub fn find(folder: &Path) -> Result<Self> {
        let trajectory = folder.join(TRAJECTORY);
        if !trajectory.is_file() {
            return Err(Error::file(
                folder,
                format!("name the folder of an episode, which holds {TRAJECTORY}"),
            ));
        }
        let (recordings, videos) = (folder.join("recordings"), folder.join(VIDEOS));
        let mut others = [children(folder)?, children(&recordings)?, children(&videos)?].concat();
        others.retain(|path| ![&trajectory, &recordings, &videos].contains(&path));
        // What was made of the episode is no part of it.
        others
            .retain(|path| !file_name(path).ends_with(".ca3") && !path.join("ca3.json").is_file());
        others.retain(|path| path.read_dir().map_or(true, |mut entries| entries.next().is_some()));
        let is_description = |path: &mut PathBuf| {
            file_name(path).starts_with("metadata") && file_name(path).ends_with(".json")
        };
        let descriptions = others.extract_if(.., is_description).collect();
        let is_video =
            |path: &mut PathBuf| path.starts_with(&videos) && file_name(path).ends_with(".mp4");
        let found: Vec<_> = others.extract_if(.., is_video).collect();
        let with_times = |video: PathBuf| {
            let times = video.with_file_name(file_name(&video).replace(".mp4", "_timestamps.json"));
            (video, others.iter().position(|other| *other == times).map(|at| others.remove(at)))
        };
        let videos = found.into_iter().map(with_times).collect();
        Ok(Self { trajectory, descriptions, videos, others })
    }

    /// Those that are read.
    pub fn files(&self) -> Vec<PathBuf> {
        let videos = self.videos.iter().flat_map(|(video, times)| times.iter().chain([video]));
        videos.chain(&self.descriptions).chain([&self.trajectory]).cloned().collect()
    }
}
