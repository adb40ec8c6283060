//! An episode of DROID's raw data: `trajectory.h5`, a `metadata_*.json`, and an MP4 for each camera.
//! `docs/formats/droid.md` says what becomes of what.

mod cameras;
mod files;
mod steps;

use std::collections::HashSet;
use std::path::Path;

use ca3_core::{Attachment, Clock, Sink};
use ca3_format::{AtPath, Detection, Entry, ImportOptions, Importer, Notes, Result};
use ca3_hdf5_io::{File, Group};
use ca3_ingest::{file_name, limits};
use serde_json::{Map, Value as Json};

use self::cameras::Cameras;
use self::files::{Episode, TRAJECTORY};
use self::steps::Steps;
use super::describe::attributes;
use super::inventory::Inventory;
use super::times::CLOCK;

pub(super) const HINT: &str =
    "it is part of a DROID episode; name its folder to get its own times and its videos";

/// The importer of DROID's raw episodes.
#[derive(Debug, Clone, Copy)]
pub struct Droid;

/// Whether a file has the groups that DROID's recorder writes.
pub(super) fn is_trajectory(file: &Group) -> bool {
    ["action", "observation/robot_state", "observation/timestamp"]
        .iter()
        .all(|path| matches!(file.get(path), Ok(Some(_))))
}

impl Importer for Droid {
    fn name(&self) -> &'static str {
        "droid"
    }

    fn detect(&self, path: &Path) -> Detection {
        let file = path.join(TRAJECTORY);
        // A damaged file is still the episode's, whose videos are no recording of their own.
        let has_videos = || path.join(files::VIDEOS).is_dir();
        match file.is_file()
            && File::open(&file).map_or_else(|_| has_videos(), |it| is_trajectory(&it))
        {
            true => Detection::Certain,
            false => Detection::No,
        }
    }

    fn open(&self, path: &Path, _: &ImportOptions) -> Result<Vec<Entry>> {
        let episode = Episode::find(path)?;
        let (others, files) = (episode.others.clone(), episode.files());
        let entry = Entry::new(move |sink, _| read(&episode, sink)).based_on(files.clone());
        Ok(vec![entry.with_companions(others).with_files(move || Ok(files.clone()))])
    }
}

fn read(episode: &Episode, sink: &mut dyn Sink) -> Result<Notes> {
    let (file, mut notes) = (File::open(&episode.trajectory)?, Notes::default());
    let inventory = Inventory::of(&file, &HashSet::new(), &mut notes)?;
    let steps = Steps::of(&file, &inventory.items)?;
    let mut clock = Clock::reference(CLOCK);
    clock.utc_epoch_ns = Some(0);
    sink.add_clock(clock)?;
    let mut described = Map::new();
    for path in &episode.descriptions {
        let bytes = limits::read_whole(path, limits::DESCRIPTION_BYTES, "a description")?;
        match serde_json::from_slice::<Map<_, _>>(&bytes).at(path) {
            Ok(entries) => described.extend(entries),
            Err(error) => notes.warn(format!("{error}; it is only kept as an attachment")),
        }
        sink.add_attachment(Attachment::new(file_name(path), "application/json"), &bytes)?;
    }
    write_metadata(&inventory, &described, sink, &mut notes)?;
    let cameras = Cameras::of(&steps, &described)?;
    steps.write(&cameras, sink, &mut notes)?;
    cameras.write(episode, &steps, sink, &mut notes)?;
    for other in &episode.others {
        notes.lose(format!(
            "{} was left behind: only trajectory.h5 and the MP4s are read",
            other.display()
        ));
    }
    notes.points_elsewhere |= file.has_led_elsewhere();
    Ok(notes)
}

/// The file's attributes, and what else the description says, are those of the episode.
fn write_metadata(
    inventory: &Inventory,
    described: &Map<String, Json>,
    sink: &mut dyn Sink,
    notes: &mut Notes,
) -> Result<()> {
    let mut pairs = Vec::new();
    for (path, group) in &inventory.groups {
        let prefix = if path.is_empty() { String::new() } else { path.join("/") + "@" };
        pairs.extend(attributes(group, &prefix, notes)?);
    }
    for (key, value) in described.iter().filter(|it| !it.1.is_null() && !it.0.ends_with("_path")) {
        if pairs.iter().all(|pair| pair.0 != *key) {
            pairs.push((
                key.clone(),
                value.as_str().map_or_else(|| value.to_string(), str::to_owned),
            ));
        }
    }
    for (key, value) in pairs {
        let key = match key.as_str() {
            "current_task" => "task".into(),
            "success" => key,
            _ => format!("episode.{key}"),
        };
        sink.add_metadata(&key, &value)?;
    }
    Ok(())
}
