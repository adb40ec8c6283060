//! TRC, as OpenSim and Cortex have it: two lines of settings, a row of markers and a row of axes.

use ca3_format::{Notes, Result};

use super::lines::{Text, cell, rate};
use super::{Group, Rows, Section, Timing};

pub(super) fn begins(head: &[Vec<String>]) -> bool {
    let [first, keys, ..] = head else { return false };
    cell(first, 0).starts_with("PathFileType") && cell(keys, 0) == "DataRate" && keys.len() > 1
}

pub(super) fn read(text: Text, notes: &mut Notes) -> Result<Section> {
    let head = text.head()?;
    let [(_, title), (_, keys), (_, values), (line, names), rest @ ..] = &head[..] else {
        return Err(text.error_at(4, "the file ends within its header. Save or copy it again"));
    };
    // Scripts pad these lines with further tabs and spaces.
    let words = |row: &[String]| -> Vec<_> {
        row.join(" ").split_whitespace().map(str::to_owned).collect()
    };
    let mut metadata: Vec<_> = words(keys).into_iter().zip(words(values)).collect();
    let origin = title.join(" ").split_once("(X/Y/Z)").map(|it| it.1.trim().to_owned());
    metadata.extend(origin.filter(|it| !it.is_empty()).map(|it| ("Path".to_owned(), it)));
    let setting = |key: &str| metadata.iter().find(|it| it.0 == key).map_or("", |it| &it.1);

    let axes = rest.first().filter(|(_, row)| row.iter().any(|it| it.starts_with(['X', 'x'])));
    let named: Vec<_> = names.iter().skip(2).enumerate().filter(|it| !it.1.is_empty()).collect();
    let markers: Vec<_> = if named.iter().all(|it| it.0.is_multiple_of(3)) {
        let with_axes =
            axes.map_or(0, |(_, row)| row.iter().filter(|it| it.starts_with('X')).count());
        let count = with_axes.max(names.len().saturating_sub(2).div_ceil(3));
        (0..count).map(|marker| cell(names, 2 + 3 * marker)).collect()
    } else if setting("NumMarkers").parse() == Ok(named.len()) {
        named.iter().map(|it| it.1.as_str()).collect()
    } else {
        let problem = "the markers' names are not three columns apart, nor as many as NumMarkers says. Put three tabs after each";
        return Err(text.error_at(*line, problem));
    };
    let group = |(marker, &name): (usize, &&str)| {
        let name = if name.is_empty() { format!("marker_{}", marker + 1) } else { name.to_owned() };
        let labelled: Vec<_> = (2 + 3 * marker..).zip(["X", "Y", "Z"]).collect();
        Group::new(&name, &labelled, setting("Units")).position_if(true)
    };
    let (groups, path) = (markers.iter().enumerate().map(group).collect(), text.path.clone());
    let stated = rate(setting("DataRate"));
    if stated.is_none() {
        notes.warn(format!(
            "{}: its DataRate is no rate, so only its times are used",
            path.display()
        ));
    }
    let lines = axes.map_or(*line, |it| it.0) + 1..u64::MAX;
    let section = Section::new(&path, Timing::Seconds(stated), groups, Rows::Lines(text, lines))?;
    Ok(Section { metadata, may_hide_at_origin: true, ..section })
}
