//! Files that hold many recordings, as groups such as `demo_0` or `Trial3`.

use ca3_format::Result;
use ca3_hdf5_io::Group;

use super::natural_key;

/// Other numbered groups, such as `cam0` and `cam1`, are parts of one recording.
const WORDS: [&str; 12] = [
    "demo",
    "demonstration",
    "ep",
    "episode",
    "recording",
    "rollout",
    "run",
    "session",
    "take",
    "traj",
    "trajectory",
    "trial",
];
/// A group with more names than this is not searched for a group of episodes.
const FEW: usize = 8;

/// The group of one recording.
#[derive(Debug, Clone)]
pub(super) struct Episode {
    /// The path of the group that holds all episodes; empty for the root.
    pub parent: String,
    pub name: String,
}

/// The episodes at the root, or else in the first group there that has any, in their order.
pub(super) fn find(file: &Group) -> Result<Vec<Episode>> {
    let names = Some(file.names()?).filter(|names| names.len() <= FEW).unwrap_or_default();
    for parent in [String::new()].into_iter().chain(names) {
        let Ok(Some(group)) = file.find_group(&parent) else { continue };
        let mut names = group.names()?;
        names.retain(|name| is_episode(&group, name));
        if !names.is_empty() {
            names.sort_by_cached_key(|name| natural_key(name));
            return Ok(names
                .into_iter()
                .map(|name| Episode { parent: parent.clone(), name })
                .collect());
        }
    }
    Ok(Vec::new())
}

impl Episode {
    pub fn path(&self) -> String {
        format!("{}/{}", self.parent, self.name)
    }
}

pub(super) fn is_episode(parent: &Group, name: &str) -> bool {
    let word = name.trim_end_matches(|c: char| c.is_ascii_digit());
    word.len() < name.len()
        && WORDS.contains(&word.trim_end_matches(['_', '-', ' ']).to_lowercase().as_str())
        && matches!(parent.find_group(name), Ok(Some(_)))
}
