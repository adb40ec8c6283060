//! The names that one take may have had in different batches.
//!
//! A name gains or loses parent folders as inputs with the same name come and go, a folder that holds one
//! take gives it its own name, and a take whose name is taken gets a number.

use std::collections::HashMap;
use std::path::Path;

use ca3_format::{Namespace, original_name};

use crate::index::Listed;
use crate::input::{self, Origin, Source};

/// The name itself, and what is left of it without each of its parents.
fn endings(name: &str) -> impl Iterator<Item = &str> {
    std::iter::once(name).chain(name.match_indices('_').map(|(at, _)| &name[at + 1..]))
}

fn without_number(name: &str) -> Option<&str> {
    name.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok()).map(|it| it.0)
}

fn last_part(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_string_lossy().into_owned())
}

/// The name of the input that holds it among others.
fn holder(source: &Source) -> Option<String> {
    let name = source.inner_name.as_ref().and(last_part(&input::absolute(&source.path)))?;
    Some(Namespace::default().claim(&name))
}

/// Its name after that of the folder that it lies in.
fn with_parent(source: &Source) -> Option<String> {
    let name = original_name(&source.name);
    let files = match &source.origin {
        Origin::Foreign(_, entry) => entry.files().and_then(Result::ok).unwrap_or_default(),
        _ => Vec::new(),
    };
    let mut folders = files.first().into_iter().flat_map(|file| file.ancestors().skip(1));
    let own = folders.find(|it| it.starts_with(&source.path) && it.ends_with(&name));
    let parent = match own {
        None if source.inner_name.is_some() => last_part(&input::absolute(&source.path)),
        own => last_part(input::absolute(own.unwrap_or(&source.path)).parent()?),
    };
    Some(Namespace::default().claim(&format!("{}_{name}", parent?)))
}

pub(super) fn are_related(source: &Source, listed: &Listed) -> bool {
    let (name, other) = (source.name.as_str(), listed.name.as_str());
    endings(name).any(|it| it == other)
        || endings(other).chain(without_number(other)).any(|it| it == name)
        || holder(source).is_some_and(|it| it == other)
}

/// The first of `day2_take1`, `take1_2`, `take1_3` and so on that is not taken.
pub(super) fn free_name(source: &Source, is_taken: impl Fn(&str) -> bool) -> String {
    let name = original_name(&source.name);
    let numbered = (2..u32::MAX).map(|it| Namespace::default().claim(&format!("{name}_{it}")));
    with_parent(source).into_iter().chain(numbered).find(|it| !is_taken(it)).unwrap_or_default()
}

/// Some recordings of an export, by their names.
pub(super) struct Relatives<'a> {
    by_name: HashMap<&'a str, &'a Listed>,
    last_by_ending: HashMap<&'a str, &'a Listed>,
}

impl<'a> Relatives<'a> {
    pub fn among(listed: impl Iterator<Item = &'a Listed>) -> Self {
        let (mut by_name, mut last_by_ending) = (HashMap::new(), HashMap::new());
        for listed in listed {
            by_name.insert(listed.name.as_str(), listed);
            let endings = endings(&listed.name).chain(without_number(&listed.name));
            last_by_ending.extend(endings.map(|ending| (ending, listed)));
        }
        Self { by_name, last_by_ending }
    }

    /// The few that a source is most likely to have been exported as, if not under its own name.
    pub fn of(&self, source: &Source) -> Vec<&'a Listed> {
        let derived = [with_parent(source), holder(source)];
        let names = derived.iter().flatten().map(String::as_str).chain(endings(&source.name));
        let found = names.filter_map(|name| self.by_name.get(name));
        let mut found: Vec<_> =
            found.chain(self.last_by_ending.get(source.name.as_str())).copied().collect();
        found.retain(|listed| listed.name != source.name);
        found.sort_by(|a, b| a.name.cmp(&b.name));
        found.dedup_by(|a, b| a.name == b.name);
        found
    }
}
