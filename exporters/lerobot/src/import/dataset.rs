//! What a dataset says about itself.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use ca3_archive::document;
use ca3_core::Ratio;
use ca3_format::{AtPath, Error, Notes, Result, inside};
use ca3_ingest::{file_name, visible_in};
use jiter::serde::JiterDeserializer;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::listing::{self, Listed};
use super::names::Names;
use super::table::DataFiles;
use super::video::LastVideos;
use crate::layout::schema::Origin;
use crate::layout::{self, Place, Version};

#[derive(Deserialize)]
pub(super) struct Info {
    codebase_version: String,
    fps: f64,
    pub(super) features: BTreeMap<String, Declared>,
    pub(super) robot_type: Option<Json>,
    pub(super) chunks_size: Option<u64>,
    pub(super) total_episodes: Option<u64>,
    data_path: Option<String>,
    video_path: Option<String>,
}

/// A feature's entry in `info.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Declared {
    pub(super) dtype: String,
    pub(super) names: Option<Names>,
    info: Json,
    video_info: Json,
    ca3: Json,
}

impl Declared {
    /// An entry of its `info`, which v2.0 calls `video_info`.
    pub(super) fn info(&self) -> impl Iterator<Item = (&String, &Json)> {
        [&self.info, &self.video_info].into_iter().filter_map(Json::as_object).flatten()
    }

    pub(super) fn is_depth(&self) -> bool {
        self.info().any(|(key, value)| key.ends_with("is_depth_map") && *value == true)
    }

    /// For a `ca3.valid.*` feature of ours, its stream.
    pub(super) fn origin(&self) -> Option<Origin> {
        Origin::deserialize(&self.ca3).ok().filter(|origin| !origin.stream.is_empty())
    }
}

pub(super) struct Dataset {
    pub(super) root: PathBuf,
    pub(super) info: Info,
    pub(super) version: Version,
    pub(super) rate: Ratio,
    pub(super) tasks: HashMap<i64, String>,
    /// GR00T's description, or null.
    pub(super) modality: Json,
    /// The video features that have files.
    pub(super) cameras: Vec<String>,
    pub(super) tables: DataFiles,
    pub(super) last_videos: LastVideos,
}

impl Dataset {
    pub(super) fn open(root: &Path, notes: &mut Notes) -> Result<(Self, Vec<Listed>)> {
        let path = root.join(layout::INFO);
        if !path.is_file() {
            return Err(Error::file(
                root,
                match root.join("meta_data").is_dir() {
                    true => {
                        "it is a LeRobot v1 dataset; convert it to v2.0 with LeRobot's own script first"
                    }
                    false => {
                        "it has no meta/info.json, so it is no LeRobot dataset, or an unfinished one"
                    }
                },
            ));
        }
        let info: Info = read_json(&path)?;
        let version = match info.codebase_version.trim_start_matches('v').split('.').next() {
            Some("2") => Version::V21,
            Some("3") => Version::V30,
            _ => {
                let found = &info.codebase_version;
                return Err(Error::file(
                    path,
                    format!("its version is {found:?}; v2.0, v2.1 and v3.0 are read"),
                ));
            }
        };
        let rate = rate(info.fps)
            .ok_or_else(|| Error::file(&path, format!("its fps, {}, is no rate", info.fps)))?;
        let modality = root.join(layout::MODALITY);
        let videos = info.features.iter().filter(|(_, feature)| feature.dtype == "video");
        let mut dataset = Self {
            root: root.to_owned(),
            version,
            rate,
            tasks: listing::tasks(root)?,
            modality: if modality.is_file() { read_json(&modality)? } else { Json::Null },
            cameras: videos.map(|(name, _)| name.clone()).collect(),
            info,
            tables: DataFiles::default(),
            last_videos: LastVideos::default(),
        };
        let episodes = listing::episodes(&dataset)?;
        if let Some(total) =
            dataset.info.total_episodes.filter(|&total| total != episodes.len() as u64)
        {
            notes.warn(format!(
                "{} counts {total} episodes, but {} are listed",
                layout::INFO,
                episodes.len()
            ));
        }
        dataset.forget_cameras_without_files(&episodes, notes)?;
        dataset.name_unread_files(notes)?;
        Ok((dataset, episodes))
    }

    pub(super) fn data_path(&self, place: Place) -> Result<PathBuf> {
        let pattern = self.info.data_path.as_deref().unwrap_or(self.version.patterns().0);
        inside(&self.root, &place.fill(pattern, ""))
    }

    pub(super) fn video_path(&self, camera: &str, place: Place) -> Result<PathBuf> {
        let pattern = self.info.video_path.as_deref().unwrap_or(self.version.patterns().1);
        inside(&self.root, &place.fill(pattern, camera))
    }

    fn forget_cameras_without_files(
        &mut self,
        episodes: &[Listed],
        notes: &mut Notes,
    ) -> Result<()> {
        for camera in std::mem::take(&mut self.cameras) {
            let mut paths =
                episodes.iter().map(|it| self.video_path(&camera, it.clip(&camera).place));
            match paths
                .find(|path| path.as_ref().map_or(true, |path| path.is_file()))
                .transpose()?
            {
                Some(_) => self.cameras.push(camera),
                None => {
                    notes.warn(format!("the camera {camera:?} is declared, but has no video file"))
                }
            }
        }
        Ok(())
    }

    /// Statistics follow from the data, so leaving them behind loses nothing.
    fn name_unread_files(&self, notes: &mut Notes) -> Result<()> {
        use layout::{EPISODES_FOLDER, EPISODES_LINES, INFO, MODALITY, TASKS_LINES, TASKS_TABLE};
        for path in visible_in(&self.root.join("meta"))? {
            let name = format!("meta/{}", file_name(&path));
            let known = [INFO, MODALITY, TASKS_LINES, TASKS_TABLE, EPISODES_LINES, EPISODES_FOLDER];
            if !known.contains(&name.as_str()) && !name.contains("stats") {
                notes.lose(format!("{name}, which is no part of the LeRobot format"));
            }
        }
        Ok(())
    }
}

/// The text of a metadata file, without the mark that some editors put first.
pub(super) fn read_text(path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(&document::read_bytes(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::file(path, "it is not UTF-8; save it as that")),
    }
}

/// JSON as Python writes it. Where no type asks for a number, `NaN` and `Infinity` become text.
pub(super) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    let mut reader = JiterDeserializer::new(json.as_bytes()).with_allow_inf_nan();
    let parsed = T::deserialize(&mut reader).and_then(|value| reader.finish().map(|()| value));
    parsed.map_err(|error| format!("it is damaged: {}", error.description(json.as_bytes())))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&read_text(path)?).at(path)
}

/// The simplest fraction that a rate stands for.
fn rate(fps: f64) -> Option<Ratio> {
    let ntsc = (fps * 1.001).round();
    if !(1e-3..=1e6).contains(&fps) {
        None
    } else if ntsc > 10.0 && (fps * 1.001 - ntsc).abs() < 0.005 && fps.fract() != 0.0 {
        Ratio::new(ntsc as u64 * 1000, 1001)
    } else {
        let fits = |&seconds: &f64| ((fps * seconds).round() / (fps * seconds) - 1.0).abs() < 1e-7;
        let seconds = (1..1000).map(f64::from).find(fits).unwrap_or(1000.0);
        Ratio::new((fps * seconds).round() as u64, seconds as u64)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rates_become_exact() {
        let rates = [30.0, 29.97, 30000.0 / 1001.0, 12.5, 50.0 / 3.0, 1000.0]
            .map(|fps| super::rate(fps).unwrap().to_string());
        assert_eq!(rates, ["30", "30000/1001", "30000/1001", "25/2", "50/3", "1000"]);
        assert_eq!([0.0, -1.0, f64::NAN].map(super::rate), [None; 3]);
    }
}
