//! The top folder of an AgiBot World dataset, which keeps each episode's videos apart from its HDF5 file.

use std::path::{Path, PathBuf};

use ca3_format::{Error, Result};
use ca3_ingest::{file_name, first_few, natural_order, visible_in};

use super::Source;

const STATES: &str = "proprio_stats";
const STATE_FILE: &str = "proprio_stats.h5";

pub(super) fn is_dataset(root: &Path) -> bool {
    let tasks = children(&root.join(STATES)).unwrap_or_default();
    let mut episodes = tasks.iter().flat_map(|task| children(task).unwrap_or_default());
    episodes.any(|episode| episode.join(STATE_FILE).is_file())
}

/// The episodes in their order, each named `<task>_<episode>`.
pub(super) fn sources(root: &Path) -> Result<Vec<(Option<String>, Source)>> {
    let only_mentioned = |paths: Vec<PathBuf>| {
        let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        (!names.is_empty())
            .then(|| format!("only states and videos are read, not {}", first_few(&names)))
    };
    let mut sources = Vec::new();
    for task in children(&root.join(STATES))? {
        for episode in children(&task)? {
            let (task_name, episode_name) = (file_name(&task), file_name(&episode));
            let observations = root.join("observations").join(&task_name).join(&episode_name);
            let (file, video_folder) = (episode.join(STATE_FILE), observations.join("videos"));
            let is_video = |path: &PathBuf| path.extension().is_some_and(|found| found == "mp4");
            let (videos, mut others): (Vec<_>, Vec<_>) =
                children(&video_folder)?.into_iter().partition(is_video);
            others.extend(children(&observations)?.into_iter().chain(children(&episode)?));
            others.retain(|path| *path != file && *path != video_folder);
            let left_behind = only_mentioned(others).into_iter().collect();
            sources.push((
                Some(format!("{task_name}_{episode_name}")),
                Source { file, videos, left_behind, ..Source::default() },
            ));
        }
    }
    let (_, first) =
        sources.first_mut().ok_or_else(|| Error::file(root, "it holds no HDF5 file"))?;
    let mut others = children(root)?;
    others.retain(|path| {
        path.is_dir() && ![STATES, "observations"].contains(&file_name(path).as_str())
    });
    first.left_behind.extend(only_mentioned(others));
    Ok(sources)
}

/// What a folder holds that is not hidden, in natural order. Nothing if it is no folder.
pub(super) fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut paths = visible_in(folder)?;
    paths.sort_by(|a, b| natural_order(&file_name(a), &file_name(b)));
    Ok(paths)
}
