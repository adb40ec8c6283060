//! What the dataset's plan and each recording's manifest keep for this target.

use std::collections::BTreeMap;

use ca3_format::{Error, Manifest, Result};
use ca3_timesync::Fps;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::layout::Version;
use crate::layout::episodes::Episode;
use crate::layout::pictures::Pictures;
use crate::layout::schema::Schema;

/// What all recordings of a dataset share.
#[derive(Serialize, Deserialize)]
pub(crate) struct Shared {
    pub(crate) fps: Fps,
    pub(crate) schema: Schema,
    pub(crate) robot_type: Option<String>,
}

/// One recording's place in the dataset.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Allotment {
    pub(crate) first_episode: u64,
    pub(crate) episodes: u64,
    pub(crate) first_index: u64,
    pub(crate) rows: u64,
    /// The number of each of its tasks.
    pub(crate) tasks: BTreeMap<String, i64>,
    /// Each episode's number and first index, where splits put them elsewhere than one after another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) places: Vec<(u64, u64)>,
}

/// This target's part of a recording's manifest.
#[derive(Serialize, Deserialize)]
pub(crate) struct Details {
    pub(crate) version: Version,
    /// Whether the stream tables were left out.
    pub(crate) lossy: bool,
    /// What `--task` was.
    pub(crate) task: Option<String>,
    pub(crate) schema: Schema,
    pub(crate) allotment: Allotment,
    pub(crate) episodes: Vec<Episode>,
    /// For each camera of the schema.
    pub(crate) pictures: Vec<Pictures>,
}

impl Details {
    pub(crate) fn of(manifest: &Manifest) -> Result<Self> {
        let details: Self = manifest.details()?;
        let Self { schema, episodes, pictures, .. } = &details;
        let is_sound = schema.is_sound()
            && [0, episodes.len()].contains(&details.allotment.places.len())
            && pictures.len() == schema.cameras.len()
            && pictures.iter().all(|camera| camera.episodes.len() == episodes.len());
        let damaged = || {
            Error::file(manifest.path(), "it is damaged: its features and episodes do not agree")
        };
        is_sound.then_some(details).ok_or_else(damaged)
    }

    /// Each episode with its number in the dataset, and the index there of its first row.
    pub(crate) fn numbered(&self) -> Vec<(&Episode, u64, u64)> {
        let (mut number, mut index) = (self.allotment.first_episode, self.allotment.first_index);
        let numbered = |episode| {
            let numbered: (&Episode, _, _) = (episode, number, index);
            (number, index) =
                (number.wrapping_add(1), index.wrapping_add(numbered.0.rows.len() as u64));
            numbered
        };
        match &self.allotment.places[..] {
            [] => self.episodes.iter().map(numbered).collect(),
            places => {
                self.episodes.iter().zip(places).map(|(it, place)| (it, place.0, place.1)).collect()
            }
        }
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<Json> {
    serde_json::to_value(value).map_err(damaged)
}

pub(crate) fn from_json<T: DeserializeOwned>(json: &Json) -> Result<T> {
    T::deserialize(json).map_err(damaged)
}

impl Shared {
    pub(crate) fn parse(json: &Json) -> Result<Self> {
        let shared: Self = from_json(json)?;
        if shared.schema.is_sound() {
            Ok(shared)
        } else {
            Err(damaged("its features are impossible"))
        }
    }
}

pub(crate) fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::Unfit(format!("the dataset's plan is damaged ({problem}); plan it again"))
}
