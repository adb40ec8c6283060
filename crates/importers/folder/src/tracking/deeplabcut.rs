//! DeepLabCut: rows of scorer, perhaps individuals, body parts and coordinates, over a row for each frame.

use std::path::Path;

use ca3_format::Result;

use super::lines::{Text, cell, starts_with};
use super::{Group, Rows, Section, Timing};

pub(super) fn begins(head: &[Vec<String>]) -> bool {
    let [scorer, next, ..] = head else { return false };
    starts_with(scorer, &["scorer"])
        && ["bodyparts", "individuals"].iter().any(|it| starts_with(next, &[it]))
}

/// `None` for a table of labelled images, whose rows are named after those.
pub(super) fn read(text: Text) -> Result<Option<Section>> {
    let head = text.head()?;
    let Some(last) = head.iter().position(|(_, row)| starts_with(row, &["coords"])) else {
        return Ok(None);
    };
    if head.get(last + 1).is_some_and(|(_, row)| text.number(cell(row, 0)).is_err()) {
        return Ok(None);
    }
    let names =
        |column| head[..=last].iter().map(|(_, row)| cell(row, column).to_owned()).collect();
    let columns: Vec<_> = (1..head[last].1.len()).map(names).collect();
    let path = text.path.clone();
    section(&path, &columns, Rows::Lines(text, head[last].0 + 1..u64::MAX)).map(Some)
}

/// `columns` has the names of each column after the index, from the scorer to the coordinate.
pub(super) fn section(path: &Path, columns: &[Vec<String>], rows: Rows) -> Result<Section> {
    let mut fields = Vec::<(String, Vec<(usize, &str)>)>::new();
    let mut scorers = Vec::new();
    for (column, names) in (1..).zip(columns) {
        let (owner, coordinate) = match &names[..] {
            [_, owner @ .., coordinate] => (owner.join("_"), coordinate.as_str()),
            _ => (String::new(), ""),
        };
        scorers.extend(names.first().filter(|&it| !scorers.contains(it)).cloned());
        let (name, label) = match coordinate {
            "x" | "y" | "z" if !owner.is_empty() => (owner, coordinate),
            _ => (format!("{owner}_{coordinate}"), ""),
        };
        let is_open = |it: &&mut (String, Vec<(usize, &str)>)| {
            it.0 == name && it.1.iter().all(|it| it.1 != label)
        };
        match fields.iter_mut().rev().find(is_open) {
            Some((_, labelled)) => labelled.push((column, label)),
            None => fields.push((name, vec![(column, label)])),
        }
    }
    // Triangulated points are in the unit of a calibration that the file does not name.
    let group = |(name, labelled): &(String, Vec<_>)| {
        Group::new(name, labelled, if labelled.len() == 2 { "px" } else { "" }).position_if(true)
    };
    let mut section =
        Section::new(path, Timing::VideoFrame, fields.iter().map(group).collect(), rows)?;
    section.metadata.extend(scorers.into_iter().map(|it| ("scorer".to_owned(), it)));
    Ok(section)
}
