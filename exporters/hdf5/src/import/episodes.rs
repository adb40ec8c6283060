//! Files that hold many recordings, as groups such as `demo_0` or `Trial3`.

use std::collections::HashSet;
use std::sync::Arc;

use ca3_format::Result;
use ca3_hdf5_io::Group;
use ca3_ingest::natural_order;

/// Other numbered groups, such as `cam0` and `cam1`, are parts of one recording.
const WORDS: &str =
    "demo demonstration ep episode recording rollout run session take traj trajectory trial";

/// The group of one recording.
#[derive(Debug, Clone)]
pub(super) struct Episode {
    /// Its own name, after that of the group around it where several groups hold episodes.
    pub name: String,
    /// From the root, with no slash at the start.
    pub path: String,
    /// The paths of all the file's episodes.
    pub all: Arc<HashSet<String>>,
}

/// The episodes at the root, or else those in the groups there, in their order.
pub(super) fn find(file: &Group) -> Result<Vec<Episode>> {
    let mut paths = episodes_in(file)?;
    let mut holders = 0;
    for parent in if paths.is_empty() { file.names()? } else { Vec::new() } {
        // What cannot be opened is named when the recording is read.
        let Ok(Some(group)) = file.find_group(&parent) else { continue };
        let names = episodes_in(&group)?;
        holders += usize::from(!names.is_empty());
        paths.extend(names.iter().map(|name| format!("{parent}/{name}")));
    }
    paths.sort_by(|a, b| natural_order(a, b));
    let all = Arc::new(paths.iter().cloned().collect::<HashSet<_>>());
    let episode = |path: String| {
        let own = path.split_once('/').filter(|_| holders == 1).map_or(&path[..], |(_, own)| own);
        Episode { name: own.replace('/', "_"), path, all: all.clone() }
    };
    Ok(paths.into_iter().map(episode).collect())
}

fn episodes_in(group: &Group) -> Result<Vec<String>> {
    let mut names = group.names()?;
    names.retain(|name| is_numbered_episode(name) && matches!(group.find_group(name), Ok(Some(_))));
    Ok(names)
}

fn is_numbered_episode(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let word = stem.trim_end_matches(['_', '-', ' ']);
    stem.len() < name.len() && WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}
