//! `invalid_times`: the stretches in which a signal lacks a value.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use ca3_core::{Batch, Reason, Scalar, Stream, Type};
use ca3_format::Result;

use super::Contents;
use super::table::{DynamicTable, Heading};
use crate::layout::INVALID_TIMES;

/// How long a last sample lasts in a stream with no period. NWB wants a stop after its start.
const SHORTEST_NS: i64 = 1000;
const ROWS_PER_BATCH: usize = 4096;

/// Consecutive samples in which one field lacks a value, for one reason.
pub(super) struct Absence {
    field: usize,
    code: u8,
    start_ns: i64,
    latest_ns: i64,
    /// The time of the sample after them, if that is later.
    stop_ns: Option<i64>,
}

/// Finds them as a stream's samples go by.
pub(super) struct Absences {
    /// By field, the one that the last sample belongs to.
    open: Vec<Option<Absence>>,
    closed: Vec<Absence>,
}

impl Absences {
    pub fn new(stream: &Stream) -> Self {
        Self { open: stream.fields.iter().map(|_| None).collect(), closed: Vec::new() }
    }

    pub fn extend(&mut self, batch: &Batch, times: &[i64]) {
        // What has no meaning at some time does not make that time unfit for analysis.
        let counts = |code: &u8| Reason::is_absent(*code) && *code != Reason::INAPPLICABLE;
        for (field, open) in self.open.iter_mut().enumerate() {
            let codes = batch.codes(field);
            for (codes, &time) in codes.chunks((codes.len() / times.len().max(1)).max(1)).zip(times)
            {
                let code = codes.iter().copied().find(counts);
                if let Some(ended) = open.take_if(|run| Some(run.code) != code) {
                    let stop_ns = Some(time).filter(|&time| time > ended.latest_ns);
                    self.closed.push(Absence { stop_ns, ..ended });
                }
                if let Some(code) = code {
                    let begun =
                        Absence { field, code, start_ns: time, latest_ns: time, stop_ns: None };
                    let run = open.get_or_insert(begun);
                    (run.start_ns, run.latest_ns) =
                        (run.start_ns.min(time), run.latest_ns.max(time));
                }
            }
        }
    }

    /// Those with no later sample last for one more period.
    pub fn finish(mut self, period_ns: Option<i64>) -> Vec<Absence> {
        self.closed.extend(self.open.into_iter().flatten());
        for run in &mut self.closed {
            run.stop_ns
                .get_or_insert(run.latest_ns.saturating_add(period_ns.unwrap_or(SHORTEST_NS)));
        }
        self.closed
    }
}

impl Contents<'_> {
    /// The rows do not overlap: a new one begins wherever the set of absent fields changes.
    pub(super) fn invalid_times(&self) -> Result<()> {
        let mut changes = Vec::new();
        for (stream, survey) in self.surveys.iter().enumerate() {
            for run in &survey.absences {
                let cause = (&self.descriptor(stream).name, stream, run.field, run.code);
                changes.extend([(run.start_ns, 1, cause), (run.stop_ns.unwrap_or(0), -1, cause)]);
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        changes.sort_unstable();
        let mut table = self.begin_invalid_times()?;
        let (mut starts, mut stops) = (Vec::new(), Vec::new());
        let (mut tags, mut current) = (ListBuilder::new(StringBuilder::new()), BTreeMap::new());
        for (at, &(time, step, cause)) in changes.iter().enumerate() {
            *current.entry(cause).or_insert(0) += step;
            current.retain(|_, count| *count != 0);
            let next = changes.get(at + 1).map(|&(next, ..)| next);
            if let Some(next) = next.filter(|&next| next > time && !current.is_empty()) {
                starts.push(time);
                stops.push(next);
                let causes =
                    current.keys().map(|&(_, stream, field, code)| self.tag(stream, field, code));
                tags.append_value(causes.map(Some));
            }
            if starts.len() == ROWS_PER_BATCH || next.is_none() {
                let tags = Arc::new(tags.finish());
                table.append_derived([self.seconds(&starts), self.seconds(&stops), tags])?;
                (starts, stops) = (Vec::new(), Vec::new());
            }
        }
        table.finish().map(drop)
    }

    fn begin_invalid_times(&self) -> Result<DynamicTable<'_>> {
        let description = "When a signal lacks values. The tags say which; the others are sound.";
        let group = self.pass.group(INVALID_TIMES, "TimeIntervals", Some(description))?;
        let headings = vec![
            Heading::derived("start_time", Scalar::F64, "The start in seconds, included."),
            Heading::derived("stop_time", Scalar::F64, "The end in seconds, not included."),
            Heading::derived("tags", Type::list(Type::Text), "Each as stream.field: reason."),
        ];
        DynamicTable::new(self.pass, group, "the invalid times", headings)
    }

    fn tag(&self, stream: usize, field: usize, code: u8) -> String {
        let stream = self.descriptor(stream);
        let reason = stream.reasons.iter().find(|reason| reason.code == code);
        let reason = reason.map_or("absent", |reason| &reason.name);
        format!("{}.{}: {reason}", stream.name, stream.fields[field].name)
    }
}
