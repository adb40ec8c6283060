//! OptiTrack Motive: a line of settings, then rows of types, names, IDs, quantities and axes.

use ca3_format::Result;

use super::groups::as_word;
use super::lines::{Text, cell, rate, starts_with};
use super::{Group, Rows, Section, Timing};

pub(super) fn begins(head: &[Vec<String>]) -> bool {
    head.first()
        .is_some_and(|row| starts_with(row, &["Format Version"]) && cell(row, 2) == "Take Name")
}

/// `None` for the export of a device, which has one header row.
pub(super) fn read(text: Text) -> Result<Option<Section>> {
    let head = text.head()?;
    let is_axes = |row: &[String]| starts_with(row, &["Frame"]) && cell(row, 1).starts_with("Time");
    let last = head.iter().position(|(_, row)| is_axes(row)).map_or(0, |last| last + 1);
    let is_types = |row: &[String]| {
        ["", "Type"].contains(&cell(row, 0)) && ["", "Type"].contains(&cell(row, 1))
    };
    let first = head[..last].iter().position(|(_, row)| is_types(row)).unwrap_or(last);
    let [(_, types), (_, names), between @ .., (_, quantities), (line, axes)] = &head[first..last]
    else {
        return Ok(None);
    };
    // The take's notes may hold line breaks.
    let mut settings = Vec::<String>::new();
    for (_, row) in &head[..first] {
        let begun = settings.pop().map_or(String::new(), |begun| begun + "\n");
        settings.push(begun + cell(row, 0));
        settings.extend(row.iter().skip(1).cloned());
    }
    let pairs = settings.chunks(2).map(|pair| (pair[0].clone(), cell(pair, 1).to_owned()));
    let metadata: Vec<_> =
        pairs.filter(|(key, value)| !key.is_empty() && !value.is_empty()).collect();
    let setting = |key: &str| metadata.iter().find(|it| it.0 == key).map_or("", |it| &it.1);

    let rows = [types, names, quantities].into_iter().chain(between.iter().map(|it| &it.1));
    let labelled: Vec<_> =
        (2..types.len().max(axes.len())).map(|at| (at, cell(axes, at))).collect();
    let runs = labelled
        .chunk_by(|a, b| a.1 != b.1 && rows.clone().all(|row| cell(row, a.0) == cell(row, b.0)));
    let group = |run: &[(usize, &str)]| {
        let [kind, name, quantity] = [types, names, quantities].map(|row| cell(row, run[0].0));
        // Where a body's model puts a marker has the same name as where that was seen.
        let owner = match kind.ends_with(" Marker") {
            true => format!("{name}_{}", as_word(kind)),
            false => name.to_owned(),
        };
        let name = match quantity {
            "Position" if kind.ends_with("Marker") && !name.is_empty() => owner,
            _ => format!("{owner}_{}", as_word(quantity)),
        };
        let unit = match quantity {
            "Rotation" if run.len() == 3 => "deg",
            _ if quantity == "Position" || quantity.contains("Error") => setting("Length Units"),
            _ => "",
        };
        let mut group = Group::new(&name, run, unit).position_if(quantity == "Position");
        let facts = between.iter().enumerate().map(|(at, (_, row))| {
            let label = format!("{}{}", cell(row, 0), cell(row, 1));
            (
                if label.is_empty() && at == 0 { "id".into() } else { as_word(&label) },
                cell(row, run[0].0),
            )
        });
        let facts =
            [("type".to_owned(), kind)].into_iter().chain(facts).filter(|it| !it.1.is_empty());
        group.field.metadata = facts.map(|(key, value)| (key, value.to_owned())).collect();
        group
    };
    let (groups, path) = (runs.map(group).collect(), text.path.clone());
    let timing =
        Timing::Seconds(rate(setting("Export Frame Rate")).or(rate(setting("Capture Frame Rate"))));
    let section = Section::new(&path, timing, groups, Rows::Lines(text, line + 1..u64::MAX))?;
    Ok(Some(Section { metadata, ..section }))
}
