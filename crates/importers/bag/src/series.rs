//! Finds the files that `rosbag record --split` made of one recording.

use std::path::{Path, PathBuf};

use ca3_format::Result;
use ca3_ingest::natural_order;
use ca3_messages::bag::{Bag, SPLIT_GAP_NS, Storage};

use crate::part::Part;

pub(crate) const ROS1: Storage =
    Storage { name: "ROS 1", endings: &[".bag", ".bag.active"], continues };
/// What the recorder puts into each part's name, unless it is given a whole name.
const DATE: &[u8] = b"0000-00-00-00-00-00";

/// How a file relates to the one before it.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Apart,
    Continues,
    /// It is of the same series, and the parts with these numbers are not there.
    Skips(u32, u32),
}

/// The bags in a folder, the first split one with the folder's other files. None, unless one of them is split.
pub(crate) fn split_bags(folder: &Path) -> Result<Vec<Bag>> {
    let (mut files, others) = ROS1.contents(folder)?;
    let series_of = |file: &Path| numbered(file).map(|(series, _)| series);
    files.sort_by(|a, b| {
        series_of(a).cmp(&series_of(b)).then_with(|| natural_order(&ROS1.stem(a), &ROS1.stem(b)))
    });
    let links = std::iter::once(Link::Apart).chain(files.windows(2).map(|it| link(&it[0], &it[1])));
    let linked: Vec<_> = links.zip(&files).collect();
    let mut bags = Vec::new();
    for run in linked.chunk_by(|_, next| next.0 != Link::Apart) {
        match run.iter().any(|(link, _)| *link == Link::Continues) {
            true => bags.push(joined(run)),
            false => bags.extend(run.iter().map(|(_, file)| Bag::of_file(file))),
        }
    }
    match bags.iter_mut().find(|bag| bag.files.len() > 1) {
        Some(bag) => bag.others = others,
        None => bags.clear(),
    }
    Ok(bags)
}

fn joined(run: &[(Link, &PathBuf)]) -> Bag {
    let mut bag = Bag { files: run.iter().map(|it| it.1.clone()).collect(), ..Bag::default() };
    let [first, last] =
        [0, run.len() - 1].map(|at| run[at].1.file_name().unwrap_or_default().display());
    bag.notes
        .warn(format!("{first} to {last} follow each other, and are read as the parts of one bag"));
    for (link, file) in run {
        if let Link::Skips(from, to) = link {
            let numbers = if from == to { from.to_string() } else { format!("{from} to {to}") };
            bag.notes.lose(format!("part {numbers}, before {}, is not there", file.display()));
        }
    }
    bag
}

/// The part after a file that was given by itself, if its name can be told.
pub(crate) fn sequel(file: &Path) -> Option<PathBuf> {
    let (series, number) = ROS1.numbered(file)?;
    let next = file.with_file_name(format!("{series}_{}.bag", number.checked_add(1)?));
    (next.is_file() && continues(file, &next)).then_some(next)
}

fn link(first: &Path, second: &Path) -> Link {
    match numbered(first).zip(numbered(second)) {
        Some(((one, from), (other, to))) if one == other && from < to => match to - from {
            1 if continues(first, second) => Link::Continues,
            1 => Link::Apart,
            _ => Link::Skips(from + 1, to - 1),
        },
        _ => Link::Apart,
    }
}

/// The series without its date, and the number in it.
fn numbered(file: &Path) -> Option<(String, u32)> {
    let (mut series, number) = ROS1.numbered(file)?;
    let start = series.len().saturating_sub(DATE.len());
    let form =
        series.as_bytes()[start..].iter().map(|&it| if it.is_ascii_digit() { b'0' } else { it });
    if form.eq(DATE.iter().copied()) {
        series.truncate(start);
    }
    Some((series, number))
}

fn continues(first: &Path, second: &Path) -> bool {
    let span = |path| Part::open(path).and_then(|part| part.span()).ok().flatten();
    let Some(before) = span(first) else {
        return false;
    };
    let Some(after) = span(second) else {
        // A recorder that was killed may not have written anything to its last part.
        return second.extension().is_some_and(|extension| extension == "active");
    };
    let spacing = (before.end - before.start).checked_div(before.messages as i64 - 1).unwrap_or(0);
    (-SPLIT_GAP_NS..=SPLIT_GAP_NS.max(spacing.saturating_mul(2)))
        .contains(&(after.start - before.end))
}
