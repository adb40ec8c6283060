//! Lists of names: of a folder, in the order that people expect, made distinct, and in messages.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Result};

/// What a folder holds, but for names that begin with a dot, in the order of their bytes.
pub fn visible_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().at(folder)?;
    let paths = entries.map(|entry| Ok(entry.at(folder)?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.retain(|path| !file_name(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

/// The last part of a path, as text.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The one item, if there is exactly one.
pub fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Text order, with runs of digits compared by value: `take2` comes before `take10`.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    fn runs(name: &str) -> impl Iterator<Item = (&[u8], usize, &[u8])> {
        name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|run| {
            let digits = &run[run.iter().take_while(|&&byte| byte == b'0').count()..];
            if run[0].is_ascii_digit() { (&b"0"[..], digits.len(), digits) } else { (run, 0, run) }
        })
    }
    runs(a).cmp(runs(b)).then_with(|| a.cmp(b))
}

/// The first few of some names, for a message.
pub fn first_few(names: impl IntoIterator<Item = impl Into<String>>) -> String {
    shortened(&names.into_iter().map(Into::into).collect::<Vec<_>>())
}

fn shortened(names: &[String]) -> String {
    const SHOWN: usize = 12;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// Hands out names that differ from each other, and changes them no more than that takes.
#[derive(Debug, Clone, Default)]
pub struct Distinct {
    /// Each name that is taken, with the highest number that was put after it.
    taken: HashMap<String, usize>,
}

impl Distinct {
    /// The name itself if it is free, else the first free of `name#2`, `name#3`, ... An empty one counts
    /// as `unnamed`.
    pub fn claim(&mut self, name: &str) -> String {
        self.claim_with(name, "#")
    }

    /// Keeps a name from being handed out.
    pub fn reserve(&mut self, name: &str) {
        self.taken.entry(name.to_owned()).or_insert(1);
    }

    /// As [`Self::claim`], with another `joint` before the number.
    pub fn claim_with(&mut self, name: &str, joint: &str) -> String {
        let name = if name.is_empty() { "unnamed" } else { name };
        let (mut candidate, mut number) =
            (name.to_owned(), self.taken.get(name).copied().unwrap_or(1));
        while self.taken.contains_key(&candidate) {
            number += 1;
            candidate = format!("{name}{joint}{number}");
        }
        self.taken.extend([(candidate.clone(), 1), (name.to_owned(), number)]);
        candidate
    }
}
