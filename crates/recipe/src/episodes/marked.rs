//! Where episodes are marked: by markers, by a table, by intervals, or by the pauses of the recording.

use std::ops::Range;

use serde_json::Value as Json;

use super::labels::Labels;
use super::{Attributes, Cutter, Line, TASK};
use crate::Result;
use crate::error::Place;

/// A stretch of time on the reference clock, without its end.
#[derive(Debug, Clone, Default)]
pub(super) struct Span {
    pub start: i64,
    pub end: i64,
    pub attributes: Attributes,
    pub is_unfinished: bool,
    pub interval: Option<u64>,
    /// Its rows, where those are given and not its times.
    pub rows: Option<Range<usize>>,
}

impl Cutter<'_> {
    pub(super) fn marked(&self, warnings: &mut Vec<String>) -> Result<Vec<Span>> {
        let has_markers = self.rule.start.is_some() || self.rule.end.is_some();
        if has_markers && self.alignment.plan().episodes.is_some() {
            let problem =
                "both its markers and the option `episodes` say where episodes are; remove one";
            return Err(Place::of(&["episode"]).mistake(problem).into());
        }
        let mut spans =
            if has_markers { self.between_markers(warnings)? } else { self.as_aligned()? };
        let lines = self.setting.lines;
        if lines.iter().any(|line| line.start_ns.or(line.end_ns).is_some()) {
            return lines
                .iter()
                .map(|line| self.of_line(line, if has_markers { &spans } else { &[] }))
                .collect();
        }
        if let Some(line) = lines.last().filter(|_| lines.len() > 1 && lines.len() != spans.len()) {
            return Err(self.in_table(line, format!(
                "the recording has {} lines with no times, and {} episodes; give it one line, one for each episode, or start_s and end_s",
                lines.len(),
                spans.len()
            )));
        }
        spans
            .iter_mut()
            .zip(lines.iter().cycle())
            .for_each(|(span, line)| span.attributes.extend(cells(line)));
        Ok(spans)
    }

    /// The intervals of `--episodes` with their fields, or else the rows between long pauses.
    fn as_aligned(&self) -> Result<Vec<Span>> {
        let (recording, times) = (self.prepared.source, self.alignment.row_times());
        let span = |it: &ca3_timesync::Episode| Span {
            start: times[it.rows.start],
            end: times[it.rows.end - 1],
            interval: it.sample,
            rows: Some(it.rows.clone()),
            ..Span::default()
        };
        let mut spans: Vec<_> = self.alignment.episodes().iter().map(span).collect();
        let stream = self
            .alignment
            .plan()
            .episodes
            .as_ref()
            .and_then(|name| recording.catalog().stream_index(name));
        for (name, labels) in
            stream.map_or(Vec::new(), |stream| Labels::of_fields(recording, stream))
        {
            labels.visit(recording, self.alignment, |label| {
                let first = spans.partition_point(|span| span.interval < Some(label.sample));
                for span in
                    spans[first..].iter_mut().take_while(|span| span.interval == Some(label.sample))
                {
                    span.attributes
                        .extend((label.value != "").then(|| (name.clone(), label.value.clone())));
                }
            })?;
        }
        Ok(spans)
    }

    /// It gets the attributes of the marked episode that it shares most time with.
    fn of_line(&self, line: &Line, marked: &[Span]) -> Result<Span> {
        let start = line.start_ns.map_or(self.origin, |it| self.origin.saturating_add(it));
        let end = line.end_ns.map_or(i64::MAX, |it| self.origin.saturating_add(it));
        if self.rows_between(start, end).is_empty() {
            let times = self.alignment.row_times();
            let [first, last] =
                [times.first(), times.last()].map(|it| it.map_or(0.0, |&time| self.seconds(time)));
            return Err(self.in_table(line, format!(
                "no row falls in it, since the rows are from {first:.2} to {last:.2} s; start_s and end_s count from the recording's first sample"
            )));
        }
        let shared = |it: &&Span| it.end.min(end).saturating_sub(it.start.max(start));
        let likeliest = marked.iter().filter(|it| shared(it) > 0).max_by_key(shared);
        let mut attributes = likeliest.map(|it| it.attributes.clone()).unwrap_or_default();
        attributes.extend(cells(line));
        Ok(Span { start, end, attributes, ..Span::default() })
    }

    fn in_table(&self, line: &Line, problem: String) -> crate::Error {
        let table = self.rule.table.as_deref().unwrap_or_default();
        Place::of(&["episode", "table"])
            .mistake(format!("{table}: line {}: {problem}", line.number))
            .into()
    }

    /// The changes of the recipe's task, by time. A plain text holds from the beginning.
    pub(super) fn tasks(&self) -> Result<Vec<(i64, String)>> {
        let (Some(text), recording) = (&self.rule.task, self.prepared.source) else {
            return Ok(Vec::new());
        };
        let names = recording.catalog().streams.iter().map(|it| it.name.as_str());
        let is_path = text.starts_with('/') && !text.contains(' ');
        if !is_path && crate::Selector::new(text).streams(names).is_empty() {
            return Ok(vec![(i64::MIN, text.clone())]);
        }
        let place = Place::of(&["episode", TASK]);
        let labels = Labels::select(recording, text).map_err(|it| place.mistake(it))?;
        if !labels.is_text() {
            return Err(place.mistake(format!("{text:?} names a stream that holds no text; choose one that does, or write the task out")).into());
        }
        let mut changes = Vec::<(i64, String)>::new();
        labels.visit(recording, self.alignment, |label| {
            let text = label.value.as_str().unwrap_or_default();
            if !text.is_empty() && changes.last().is_none_or(|last| last.1 != text) {
                changes.push((label.start, text.to_owned()));
            }
        })?;
        changes.sort_by_key(|change| change.0);
        Ok(changes)
    }
}

fn cells(line: &Line) -> impl Iterator<Item = (String, Json)> {
    line.cells.iter().map(|(name, text)| (name.clone(), text.as_str().into()))
}
