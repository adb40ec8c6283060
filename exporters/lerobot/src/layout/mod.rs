//! Where a dataset's files are. The modules say what they hold, for writing and checking alike.

pub(crate) mod depth;
mod depth_codes;
pub(crate) mod depth_tiff;
pub(crate) mod details;
pub(crate) mod episodes;
pub(crate) mod marks;
pub(crate) mod meta;
pub(crate) mod pictures;
pub(crate) mod rows;
pub(crate) mod schema;
pub(crate) mod settings;
pub(crate) mod stats;
pub(crate) mod tasks;

use ca3_media::{Demands, VideoCodec};
use serde::{Deserialize, Serialize};

pub(crate) const INFO: &str = "meta/info.json";
pub(crate) const STATS: &str = "meta/stats.json";
pub(crate) const MODALITY: &str = "meta/modality.json";
pub(crate) const TASKS_TABLE: &str = "meta/tasks.parquet";
pub(crate) const TASKS_LINES: &str = "meta/tasks.jsonl";
pub(crate) const EPISODES_FOLDER: &str = "meta/episodes";
pub(crate) const EPISODES_TABLE: &str = "meta/episodes/chunk-000/file-000.parquet";
pub(crate) const EPISODES_LINES: &str = "meta/episodes.jsonl";
pub(crate) const EPISODE_STATS_LINES: &str = "meta/episodes_stats.jsonl";

/// The files in one folder.
pub(crate) const CHUNK: u64 = 1000;
/// LeRobot reads data files in the order of their names, which holds only while those have one length.
pub(crate) const MOST_EPISODES: u64 = CHUNK * 1000;

/// A layout that can be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Version {
    #[serde(rename = "v2.1")]
    V21,
    #[serde(rename = "v3.0")]
    V30,
}

impl Version {
    /// The patterns of the data files and the videos, as `info.json` states them.
    pub(crate) fn patterns(self) -> (&'static str, &'static str) {
        match self {
            Self::V21 => (
                "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
                "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
            ),
            Self::V30 => (
                "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
                "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
            ),
        }
    }

    /// What LeRobot's loader and tools need of a video.
    pub(crate) fn demands(self) -> Demands {
        Demands {
            reader: "LeRobot",
            // Only v3.0 can point past the frames before an episode.
            shows_lead_in: self == Self::V30,
            // From here on, float32 cannot hold a row's time plus an offset within the loader's tolerance.
            lead_in_horizon: 1024.0,
            seeks: true,
            joins: true,
            upright: true,
            codecs: Some(&[VideoCodec::H264, VideoCodec::Hevc, VideoCodec::Av1]),
            gop: 2,
        }
    }

    /// Every episode has files of its own, so that deleting one never re-encodes another.
    pub(crate) fn data_path(self, episode: u64) -> String {
        Place::own(episode).fill(self.patterns().0, "")
    }

    pub(crate) fn video_path(self, feature: &str, episode: u64) -> String {
        Place::own(episode).fill(self.patterns().1, feature)
    }
}

/// The numbers in the name of an episode's file.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    pub(crate) episode: u64,
    pub(crate) chunk: u64,
    pub(crate) file: u64,
}

impl Place {
    pub(crate) fn own(episode: u64) -> Self {
        Self { episode, chunk: episode / CHUNK, file: episode % CHUNK }
    }

    /// Fills in a Python format string. What it does not know stays as it is.
    pub(crate) fn fill(self, pattern: &str, feature: &str) -> String {
        let mut pieces = pattern.split('{');
        let mut path = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (inside, rest) = piece.split_once('}').unwrap_or((piece, ""));
            let (name, format) = inside.split_once(':').unwrap_or((inside, ""));
            let width = format.trim_end_matches('d').parse::<u8>().map_or(0, usize::from);
            path += &match name {
                "video_key" => feature.to_owned(),
                "episode_index" => format!("{:0width$}", self.episode),
                "chunk_index" | "episode_chunk" => format!("{:0width$}", self.chunk),
                "file_index" => format!("{:0width$}", self.file),
                _ => format!("{{{inside}}}"),
            };
            path += rest;
        }
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chunk_rises_after_a_thousand_episodes() {
        assert_eq!(Version::V30.data_path(1002), "data/chunk-001/file-002.parquet");
        assert_eq!(Version::V21.video_path("a", 1002), "videos/chunk-001/a/episode_001002.mp4");
    }
}
