//! Mistakes in a recipe, each with its place.

use std::fmt::{self, Display};

/// The most names that a message lists.
const MOST_LISTED: usize = 24;

/// The result of applying a recipe.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a recipe could not be applied.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It does not fit the recording.
    #[error(transparent)]
    Mistake(#[from] Mistake),
    /// The recording has a gap that it does not bear.
    #[error("{0}")]
    Unfit(String),
    /// The recording could not be read.
    #[error(transparent)]
    Recording(#[from] ca3_core::Error),
    /// It could not be aligned.
    #[error(transparent)]
    Timesync(#[from] ca3_timesync::Error),
}

/// Something wrong in the options, and the key that it is at.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Mistake {
    keys: Vec<String>,
    text: String,
}

impl Mistake {
    /// A problem with the value at some keys, which its text then starts with.
    pub fn at(keys: &[&str], problem: impl Display) -> Self {
        Place::of(keys).mistake(problem)
    }

    /// The same where the text names its option already.
    pub fn about(keys: &[&str], text: impl Display) -> Self {
        Self { keys: Place::of(keys).0, text: text.to_string() }
    }

    /// The keys from the top of the options down. A position in a list is its number, from 0.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    /// The same after some words that say where its keys are written.
    pub fn in_file(self, place: impl Display) -> Self {
        Self { keys: Vec::new(), text: format!("{place}: {}", self.text) }
    }
}

/// Where something is in a recipe.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Place(Vec<String>);

impl Place {
    pub fn of(keys: &[&str]) -> Self {
        Self(keys.iter().map(|&key| key.to_owned()).collect())
    }

    pub fn and(&self, key: impl Display) -> Self {
        Self(self.0.iter().cloned().chain([key.to_string()]).collect())
    }

    pub fn mistake(&self, problem: impl Display) -> Mistake {
        Mistake { keys: self.0.clone(), text: format!("{self}: {problem}") }
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, key) in self.0.iter().enumerate() {
            let dot = if depth == 0 { "" } else { "." };
            let is_bare = key.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
            match key.parse::<usize>() {
                Ok(position) if depth > 2 => write!(out, "[{position}]")?,
                _ if is_bare && !key.is_empty() => write!(out, "{dot}{key}")?,
                _ => write!(out, "{dot}{key:?}")?,
            }
        }
        Ok(())
    }
}

/// Says that there is no such thing, which one is spelt most like it, and which there are.
pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let known: Vec<_> = known.into_iter().map(|it| it.as_ref().to_owned()).collect();
    let lower = name.to_lowercase();
    let likeness = |other: &str| {
        let other = other.to_lowercase();
        let overlaps =
            lower.len().min(other.len()) > 2 && (other.contains(&lower) || lower.contains(&other));
        strsim::normalized_damerau_levenshtein(&lower, &other) + if overlaps { 0.3 } else { 0.0 }
    };
    let scored = known.iter().rev().map(|it| (likeness(it), it));
    let nearest = scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|it| it.0 >= 0.5);
    let hint = nearest.map_or(".".into(), |(_, it)| format!("; did you mean {it:?}?"));
    format!("there is no {what} {name:?}{hint} There {}", listed(&known))
}

/// `are "a", "b"`, or `are none`.
fn listed(names: &[String]) -> String {
    match names.len() {
        0 => "are none".into(),
        1 => format!("is only {:?}", names[0]),
        _ => format!("are {}", quoted(names)),
    }
}

/// The first of some names, each in quotes.
pub(crate) fn quoted(names: &[String]) -> String {
    let first: Vec<_> = names.iter().take(MOST_LISTED).map(|it| format!("{it:?}")).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
