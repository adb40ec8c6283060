//! The names and the order of the recordings that were found.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use ca3_format::{Error, Namespace, Result};
use ca3_ingest::natural_order;

use super::{Origin, Source};
use crate::index;
use crate::store::is_url;

/// A recording with no final name yet.
pub(super) struct Found {
    pub path: PathBuf,
    /// Its name within the input, where that has names of its own.
    pub inner_name: Option<String>,
    pub origin: Origin,
}

/// Names each recording by the last part of its path, with more parts where two would collide.
pub(super) fn name_and_order(found: Vec<Found>) -> Result<Vec<Source>> {
    let parts: Vec<_> = found.iter().map(name_parts).collect();
    let mut depths = vec![1; found.len()];
    let name = |index: usize, depths: &[usize]| {
        parts[index][parts[index].len().saturating_sub(depths[index])..].join("_")
    };
    loop {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        (0..found.len())
            .for_each(|index| by_name.entry(name(index, &depths)).or_default().push(index));
        // The same stem in one folder stays a collision at any depth; the namespace tells those apart.
        let resolvable =
            |same: &Vec<usize>| same.iter().any(|&index| parts[index] != parts[same[0]]);
        let colliding = by_name.into_values().filter(resolvable).flatten();
        let deeper: Vec<_> =
            colliding.filter(|&index| depths[index] < parts[index].len()).collect();
        if deeper.is_empty() {
            break;
        }
        deeper.into_iter().for_each(|index| depths[index] += 1);
    }
    let names: Vec<_> = (0..found.len()).map(|index| name(index, &depths)).collect();
    let mut named: Vec<_> = names.into_iter().zip(found).collect();
    named.sort_by(|(a, first), (b, second)| {
        natural_order(a, b).then_with(|| first.path.cmp(&second.path))
    });
    let is_twice = |pair: &&[(String, Found)]| {
        pair[0].0 == pair[1].0 && absolute(&pair[0].1.path) == absolute(&pair[1].1.path)
    };
    if let Some(pair) = named.windows(2).find(is_twice) {
        return Err(Error::Usage(format!(
            "{} is among the inputs twice",
            pair[0].1.path.display()
        )));
    }
    let mut namespace = Namespace::reserving([index::FILE_NAME, index::PAGES_FOLDER]);
    let source = |(name, found): (String, Found)| Source {
        name: namespace.claim(&name),
        path: found.path,
        inner_name: found.inner_name,
        origin: found.origin,
    };
    Ok(named.into_iter().map(source).collect())
}

/// Symbolic links keep the name they were given under; only `..` needs the real path.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    if is_url(path) {
        return path.to_owned();
    }
    let climbs = path.components().any(|part| part == Component::ParentDir);
    let folder = path
        .parent()
        .zip(path.file_name())
        .and_then(|(folder, name)| Some(folder.canonicalize().ok()?.join(name)));
    let resolved = if climbs {
        folder.or_else(|| path.canonicalize().ok())
    } else {
        std::path::absolute(path).ok()
    };
    resolved.unwrap_or_else(|| path.to_owned())
}

fn name_parts(Found { path, inner_name, origin }: &Found) -> Vec<String> {
    let is_folder = match origin {
        Origin::Fetched { copy, .. } => copy.path.is_dir(),
        _ => path.is_dir(),
    };
    let full = if is_folder { absolute(path) } else { absolute(path).with_extension("") };
    let parts = full.components().filter(|part| matches!(part, Component::Normal(_)));
    parts
        .map(|part| part.as_os_str().to_string_lossy().into_owned())
        .chain(inner_name.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(paths: &[&str]) -> Result<Vec<String>> {
        let found = paths.iter().map(|path| Found {
            path: path.into(),
            inner_name: None,
            origin: Origin::Ca3,
        });
        Ok(name_and_order(found.collect())?.into_iter().map(|source| source.name).collect())
    }

    #[test]
    fn numbers_are_ordered_by_value() {
        assert_eq!(
            names(&["take10.ca3", "take2.ca3", "take.ca3", "take01.ca3"]).unwrap(),
            ["take", "take01", "take2", "take10"]
        );
    }

    #[test]
    fn parents_are_added_only_where_names_collide() {
        assert_eq!(
            names(&["a/x/run.ca3", "b/x/run.ca3", "b/x/walk.ca3"]).unwrap(),
            ["a_x_run", "b_x_run", "walk"]
        );
        assert_eq!(
            names(&["run.ca3", "run.mcap", "ca3.json.ca3"]).unwrap(),
            ["%63a3.json", "run", "%72un"]
        );
    }

    #[test]
    fn one_file_twice_is_refused() {
        assert!(names(&["run.ca3", "./run.ca3"]).unwrap_err().is_usage());
    }
}
