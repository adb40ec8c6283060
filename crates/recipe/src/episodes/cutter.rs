//! From marked stretches to the episodes that are kept.

use std::ops::Range;

use ca3_core::Recording;
use ca3_timesync::Alignment;

use super::idle::{self, Watched};
use super::marked::Span;
use super::{Attributes, Dropped, Episode, TASK, attributes, text_of};
use crate::binding::Binding;
use crate::syntax::episode::EpisodeRule;
use crate::{Prepared, Recipe, Result, Setting};

/// A stream that begins this long before the rows has the wrong clock, or was kept for late listeners.
const STALE_NS: i64 = 3_600_000_000_000;
/// Streams start and stop this far apart.
const NOTICEABLE_SECONDS: f64 = 0.5;

/// Cuts one recording's rows.
pub(crate) struct Cutter<'a> {
    pub(super) prepared: &'a Prepared<'a>,
    pub(super) alignment: &'a Alignment,
    pub(super) rule: EpisodeRule,
    pub(super) setting: Setting<'a>,
    /// The time of the recording's first sample.
    pub(super) origin: i64,
    pub(super) recipe: &'a Recipe,
    pub(super) binding: &'a Binding,
}

/// The key that leaves an episode out, and why.
type Refusal = (&'static str, String);

impl<'a> Cutter<'a> {
    pub fn new(
        prepared: &'a Prepared<'a>,
        alignment: &'a Alignment,
        recipe: &'a Recipe,
        binding: &'a Binding,
        setting: Setting<'a>,
    ) -> Self {
        let first_row = alignment.row_times().first().copied().unwrap_or(0);
        let firsts =
            (0..prepared.catalog().streams.len()).filter_map(|stream| alignment.first_time(stream));
        let origin = firsts
            .filter(|&time| time >= first_row.saturating_sub(STALE_NS))
            .min()
            .unwrap_or(first_row);
        Self {
            prepared,
            alignment,
            rule: recipe.episode.clone().unwrap_or_default(),
            setting,
            origin,
            recipe,
            binding,
        }
    }

    pub(super) fn seconds(&self, time: i64) -> f64 {
        time.saturating_sub(self.origin) as f64 / 1e9
    }

    pub(super) fn rows_between(&self, start: i64, end: i64) -> Range<usize> {
        let before = |limit| self.alignment.row_times().partition_point(|&time| time < limit);
        before(start)..before(end.max(start))
    }

    pub fn least_rows(&self) -> usize {
        (self.rule.min_length.as_nanos() as f64 / 1e9 * self.alignment.rate().to_f64() - 1e-6)
            .ceil()
            .max(1.0) as usize
    }

    pub fn cut(&self, warnings: &mut Vec<String>) -> Result<(Vec<Episode>, Vec<Dropped>)> {
        let known = attributes::of_recording(self.prepared.catalog(), &self.rule);
        let (changes, watched) = (self.tasks()?, self.watched()?);
        let (mut kept, mut dropped, times) = (Vec::new(), Vec::new(), self.alignment.row_times());
        let mut beyond = Vec::new();
        for span in self.marked(warnings)? {
            let all = span.rows.clone().unwrap_or_else(|| self.rows_between(span.start, span.end));
            let seconds = |rows: &Range<usize>| match rows.is_empty() {
                true => [self.seconds(span.start.max(self.origin)); 2],
                false => [times[rows.start], times[rows.end - 1]].map(|time| self.seconds(time)),
            };
            let mut attributes = known.clone();
            attributes.extend(
                self.tasks_in(&span, &changes, all.clone())
                    .pop()
                    .map(|it| (TASK.to_owned(), it.1.into())),
            );
            attributes.extend(span.attributes.clone());
            let start_ms = span.start.max(self.origin).saturating_sub(self.origin) / 1_000_000;
            let start_ms = if span.rows.is_some() {
                span.interval.map_or(0, |it| it as i64)
            } else {
                start_ms
            };
            attributes::choose_split(&mut attributes, &self.rule, self.setting.hash, start_ms);

            let mut drop = |rows: Range<usize>, (by, reason): Refusal| {
                dropped.push(Dropped {
                    seconds: seconds(&rows),
                    rows,
                    attributes: attributes.clone(),
                    by: by.into(),
                    reason,
                });
            };
            let refusal = self.refusal(&span, &all, &attributes);
            if refusal.as_ref().is_none_or(|it| it.0 == "span") {
                beyond.extend(self.beyond_rows(&span));
            }
            if let Some(refusal) = refusal {
                let near_miss = attributes::near_miss(&attributes, &self.rule);
                warnings
                    .extend(near_miss.filter(|it| refusal.0 == "keep" && !warnings.contains(it)));
                drop(all, refusal);
                continue;
            }
            for (marked, gap) in self.stretches(all)? {
                match gap.map_or_else(
                    || self.shorten(marked.clone(), &watched),
                    |it| Ok(Err(("on-gap", it))),
                )? {
                    Err(refusal) => drop(marked, refusal),
                    Ok((rows, idle_rows)) => kept.push(Episode {
                        tasks: self.tasks_in(&span, &changes, rows.clone()),
                        seconds: seconds(&marked),
                        interval: span.interval,
                        attributes: attributes.clone(),
                        rows,
                        marked,
                        idle_rows,
                    }),
                }
            }
        }
        if let [(start, lost), ..] = beyond[..] {
            warnings.push(format!(
                "the rows do not cover {} of the episodes, and the first, from {start:.2} s, loses {lost:.2} s; \
                 see which stream starts late or ends early, or try span = \"all\"",
                beyond.len()
            ));
        }
        Ok((kept, dropped))
    }

    /// The start of a stretch that reaches well beyond the rows, and by how many seconds it does.
    fn beyond_rows(&self, span: &Span) -> Option<(f64, f64)> {
        let times = self.alignment.row_times();
        let [first, last] = [*times.first()?, *times.last()?].map(|time| self.seconds(time));
        let start = if span.start <= self.origin { first } else { self.seconds(span.start) };
        let end = if span.end == i64::MAX { last.max(start) } else { self.seconds(span.end) };
        let lost = (first.min(end) - start).max(0.0) + (end - last.max(start)).max(0.0);
        (lost > NOTICEABLE_SECONDS).then_some((start, lost))
    }

    fn refusal(
        &self,
        span: &Span,
        rows: &Range<usize>,
        attributes: &Attributes,
    ) -> Option<Refusal> {
        match attributes::refusal(attributes, &self.rule) {
            _ if span.is_unfinished => Some(("unfinished", "it has no end".into())),
            Some(reason) => Some(("keep", reason)),
            None => rows.is_empty().then(|| ("span", "no row falls in it".into())),
        }
    }

    /// A task of its own goes before the recipe's, whose first holds from the beginning.
    fn tasks_in(
        &self,
        span: &Span,
        changes: &[(i64, String)],
        rows: Range<usize>,
    ) -> Vec<(usize, String)> {
        if let Some(own) = span
            .attributes
            .get(TASK)
            .filter(|_| span.interval.is_none() || changes.is_empty() || self.rule.table.is_some())
        {
            return vec![(0, text_of(own))];
        }
        let mut runs = Vec::<(usize, String)>::new();
        for (row, &time) in
            self.alignment.row_times()[rows].iter().enumerate().filter(|_| !changes.is_empty())
        {
            let task =
                &changes[changes.partition_point(|change| change.0 <= time).saturating_sub(1)].1;
            if runs.last().is_none_or(|last| last.1 != *task) {
                runs.push((row, task.clone()));
            }
        }
        runs
    }

    /// The rows that `shift`, `trim-idle` and `min-length` leave, and how many were idle.
    fn shorten(
        &self,
        marked: Range<usize>,
        watched: &[Watched<'_>],
    ) -> Result<Result<(Range<usize>, usize), Refusal>> {
        let (back, ahead) = self
            .binding
            .features()
            .map(|it| it.reach())
            .fold((0, 0), |a, b| (b.0.max(a.0), b.1.max(a.1)));
        let valued = marked.start + back..marked.end.saturating_sub(ahead);
        if valued.is_empty() {
            return Ok(Err(("shift", format!("its {} rows are too few to shift", marked.len()))));
        }
        let rate = self.alignment.rate().to_f64();
        let moving = if self.rule.trims_idle {
            idle::moving(watched, valued.clone(), rate)?
        } else {
            Some(valued.clone())
        };
        Ok(match moving {
            None => Err(("trim-idle", "nothing moves in it".into())),
            Some(rows) if rows.len() < self.least_rows() => Err((
                "min-length",
                format!(
                    "it lasts {:.2} s, less than {}",
                    rows.len() as f64 / rate,
                    self.rule.min_length
                ),
            )),
            Some(rows) => Ok((rows.clone(), valued.len() - rows.len())),
        })
    }
}
