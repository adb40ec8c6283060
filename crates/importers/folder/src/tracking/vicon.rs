//! Vicon Nexus and Tracker: sections of a title, a rate, and rows of names, components and units.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use ca3_core::{Batch, Field, Ratio, Stream, Type};
use ca3_format::{Notes, Result};

use super::lines::{Line, Text, cell, owned, rate, starts_with};
use super::{Group, Part, Rows, Section, Timing};
use crate::table::records::{is_empty, unquote};

const FRAMES: [&str; 2] = ["Frame", "Sub Frame"];
const EVENTS: [&str; 4] = ["Subject", "Context", "Name", "Time (s)"];
const EVENT_TEXTS: [(&str, usize); 4] =
    [("name", 2), ("context", 1), ("subject", 0), ("description", 4)];
/// The rate, the names, the components and the units.
const HEADER_LINES: usize = 4;

pub(super) fn begins(head: &[Vec<String>]) -> bool {
    let [title, hertz, third, ..] = head else { return false };
    let has_names = starts_with(third, &["", ""]) && third.len() > 2;
    matches!((&title[..], &hertz[..]), ([title], [hertz]) if is_title(title) && rate(hertz).is_some())
        && (has_names || starts_with(third, &FRAMES) || starts_with(third, &EVENTS[..2]))
}

fn is_title(cell: &str) -> bool {
    cell.starts_with(char::is_alphabetic) && cell.parse::<f64>().is_err()
}

/// A section's title, and its first lines.
struct Start {
    line: u64,
    title: String,
    header: Vec<Line>,
}

/// `None` if no section holds frames or events, so that another program may have written it.
pub(super) fn parts(text: &Text, notes: &mut Notes) -> Result<Option<Vec<Part>>> {
    let mut starts = Vec::<Start>::new();
    text.each_line(text.first_line..u64::MAX, |line, cells| {
        let title = cells
            .split_first()
            .filter(|it| it.1.iter().all(|it| is_empty(it)))
            .map(|it| unquote(it.0));
        match (title.filter(|it| is_title(it)), starts.last_mut()) {
            (Some(title), _) => {
                starts.push(Start { line, title: title.into(), header: Vec::new() })
            }
            (None, Some(last)) if last.header.len() < HEADER_LINES => {
                last.header.push((line, owned(cells)))
            }
            (None, _) => {}
        }
        Ok(())
    })?;
    let ends = starts.iter().skip(1).map(|it| it.line).chain([u64::MAX]);
    let (mut parts, mut losses) = (Vec::new(), Vec::new());
    for (Start { line, title, header }, end) in starts.iter().zip(ends) {
        match &header[..] {
            [(at, hertz), (_, names), (_, labels), (last, units)] if starts_with(labels, &FRAMES) => {
                let rate = rate(cell(hertz, 0)).ok_or_else(|| text.error_at(*at, "this should be the section's rate, such as 100"))?;
                // A row of units that are all empty has been passed over.
                let has_units = cell(units, 0).is_empty() && units.iter().all(|it| it.is_empty() || it == "1" || it.parse::<f64>().is_err());
                let groups = groups(title, names, labels, if has_units { units } else { &[] });
                let rows = Rows::Lines(text.clone(), last + u64::from(has_units)..end);
                let section = Section::new(&text.path, Timing::SubFrame(rate), groups, rows)?;
                let metadata = vec![("section".to_owned(), title.clone())];
                parts.push(Part::Samples(Section { title: title.clone(), metadata, ..section }));
            }
            [_, (at, labels), rows @ ..] if starts_with(labels, &EVENTS) => {
                parts.extend((!rows.is_empty()).then(|| Events::read(text, at + 1..end)).transpose()?.map(Part::Events));
            }
            // One that was asked for, and has nothing in it.
            [_] | [_, _] if header.iter().skip(1).all(|it| starts_with(&it.1, &FRAMES) || starts_with(&it.1, &EVENTS[..2])) => {}
            _ => losses.push(format!(
                "{}: line {line}: the section {title:?} holds no frames and no events, and was left out",
                text.path.display()
            )),
        }
    }
    if parts.is_empty() {
        return Ok(None);
    }
    notes.losses.extend(losses);
    Ok(Some(parts))
}

/// A name stands over the first of its columns. Those with one unit are one field.
fn groups(title: &str, names: &[String], labels: &[String], units: &[String]) -> Vec<Group> {
    let labelled: Vec<_> = (2..labels.len()).map(|at| (at, cell(labels, at))).collect();
    let mut groups = Vec::new();
    for owned in labelled.chunk_by(|_, next| cell(names, next.0).is_empty()) {
        let owner = Some(cell(names, owned[0].0)).filter(|it| !it.is_empty()).unwrap_or(title);
        for run in owned.chunk_by(|a, b| cell(units, a.0) == cell(units, b.0)) {
            let (column, label) = run[0];
            let name = match label {
                _ if run.len() == owned.len() || label == "X" => owner.to_owned(),
                "RX" => format!("{owner}_rotation"),
                "TX" => format!("{owner}_position"),
                "X'" => format!("{owner}_velocity"),
                "X''" => format!("{owner}_acceleration"),
                _ => format!("{owner}_{label}"),
            };
            let unit = cell(units, column);
            let is_position = (label == "TX" || label == "X")
                && ["mm", "m"].contains(&unit)
                && title != "Devices";
            groups.push(Group::new(&name, run, unit).position_if(is_position));
        }
    }
    groups
}

/// Marked instants, such as a foot's strikes, each with its nanoseconds.
pub struct Events(Vec<(i64, Vec<String>)>);

impl Events {
    fn read(text: &Text, lines: std::ops::Range<u64>) -> Result<Self> {
        let mut events = Vec::new();
        text.each_line(lines, |line, cells| {
            let row = owned(cells);
            let seconds = text.number(cell(&row, 3)).ok().filter(|it| it.abs() < 1e9);
            let seconds = seconds.ok_or_else(|| {
                text.error_at(line, "the event has no time. Correct or remove the row")
            })?;
            events.push(((seconds * 1e9).round() as i64, row));
            Ok(())
        })?;
        // The file lists them by foot and kind.
        events.sort_by_key(|it| it.0);
        Ok(Self(events))
    }

    pub fn stream(&self, name: &str, clock: &str) -> (Stream, Batch) {
        let fields = EVENT_TEXTS.map(|(name, _)| Field::new(name, Type::Text));
        let texts = EVENT_TEXTS.map(|(_, column)| {
            Arc::new(StringArray::from_iter_values(self.0.iter().map(|it| cell(&it.1, column))))
                as ArrayRef
        });
        let ticks: Vec<_> = self.0.iter().map(|it| it.0).collect();
        (
            Stream::events(name, clock, Ratio::NANOSECOND, fields.into()),
            Batch::new(ticks, texts.into()),
        )
    }
}
