//! From marked stretches to the episodes that are kept.

use std::ops::Range;

use ca3_core::{Kind, Recording};
use ca3_timesync::Alignment;

use super::idle::{self, Watched};
use super::marked::Span;
use super::{Attributes, Dropped, Episode, TASK, attributes};
use crate::binding::{Binding, Made};
use crate::error::Place;
use crate::feature::{Input, Rows, Scene};
use crate::syntax::OnGap;
use crate::syntax::episode::EpisodeRule;
use crate::{Element, Prepared, Recipe, Result, Selector, Setting, is_action};

/// A stream that begins this long before the rows has the wrong clock, or was kept for late listeners.
const STALE_NS: i64 = 3_600_000_000_000;
/// Streams start and stop this far apart.
const NOTICEABLE_SECONDS: f64 = 0.5;
/// Wider numbers, such as a scan, say little of whether the robot moves.
const MOST_WATCHED: usize = 256;

/// Cuts one recording's rows.
pub(crate) struct Cutter<'a> {
    pub(super) prepared: &'a Prepared<'a>,
    pub(super) alignment: &'a Alignment,
    pub(super) rule: EpisodeRule,
    pub(super) setting: Setting<'a>,
    /// The time of the recording's first sample.
    pub(super) origin: i64,
    recipe: &'a Recipe,
    binding: &'a Binding,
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
            warnings.push(format!("the rows do not cover {} of the episodes, and the first, from {start:.2} s, loses {lost:.2} s; see which stream starts late or ends early, or try span = \"all\"", beyond.len()));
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
            return vec![(0, own.as_str().map_or_else(|| own.to_string(), str::to_owned))];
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

    /// Cuts rows at long pauses, and where a stream with `on-gap = "split"` lacks a value. Such a stretch has words.
    fn stretches(&self, rows: Range<usize>) -> Result<Vec<(Range<usize>, Option<String>)>> {
        let mut stretches = Vec::new();
        for run in self.alignment.runs() {
            let rows = run.start.max(rows.start)..run.end.min(rows.end);
            let (lacking, mut start) = (self.lacking(rows.clone())?, rows.start);
            for alike in lacking.chunk_by(|a, b| a.is_some() == b.is_some()) {
                let words = alike[0].map(|stream| {
                    format!("{:?} has no value", self.binding.aligned.streams[stream].name)
                });
                stretches.push((start..start + alike.len(), words));
                start += alike.len();
            }
        }
        Ok(stretches)
    }

    /// For each row, a stream that splits episodes and lacks a value there.
    fn lacking(&self, rows: Range<usize>) -> Result<Vec<Option<usize>>> {
        let (mut lacking, catalog) = (vec![None; rows.len()], &self.binding.aligned);
        for (_, made) in self.binding.streams.iter().filter(|_| !rows.is_empty()) {
            let whole =
                if let Made::Same { source, .. } = made { Some((*source, None)) } else { None };
            for (stream, input) in
                made.inputs().into_iter().map(|it| (it.selection.stream, Some(it))).chain(whole)
            {
                let filling = self.recipe.fillings.get(&catalog.streams[stream].name);
                let Some(filling) =
                    filling.filter(|it| matches!(it.on_gap, Some(OnGap::Split | OnGap::Error)))
                else {
                    continue;
                };
                let gaps = self.gaps(stream, input, rows.clone())?;
                if let (Some(OnGap::Error), Some(&row)) = (filling.on_gap, gaps.first()) {
                    let at = self.seconds(self.alignment.row_times()[row]);
                    let problem = format!(
                        "the stream has no value in row {row}, at {at:.3} s; \"hold\" fills such rows in, and \"split\" leaves them out"
                    );
                    return Err(filling.place.and("on-gap").mistake(problem).into());
                }
                gaps.into_iter().for_each(|row| lacking[row - rows.start] = Some(stream));
            }
        }
        Ok(lacking)
    }

    /// The rows in which a selection lacks a number. A whole stream lacks them where it has none.
    fn gaps(&self, stream: usize, input: Option<&Input>, rows: Range<usize>) -> Result<Vec<usize>> {
        let whole = if input.is_none() { self.whole(stream)? } else { None };
        let Some(read) = input.or(whole.as_ref()) else {
            return Ok(rows.filter(|&row| self.alignment.matched(stream, row).is_none()).collect());
        };
        let mut gaps = Vec::new();
        for start in rows.clone().step_by(self.alignment.batch_rows()) {
            let numbers =
                self.read(read, start..rows.end.min(start + self.alignment.batch_rows()))?;
            let least = if input.is_some() { 1 } else { numbers.width };
            let lacks = |row: &[f64]| row.iter().filter(|it| it.is_nan()).count() >= least;
            gaps.extend(
                (start..)
                    .zip(numbers.values.chunks(numbers.width))
                    .filter(|it| lacks(it.1))
                    .map(|it| it.0),
            );
        }
        Ok(gaps)
    }

    fn read(&self, input: &Input, rows: Range<usize>) -> Result<crate::Numbers> {
        input.read(&mut Rows::new(self.prepared, self.alignment, 0..0), rows)
    }

    /// All the numbers of a signal.
    fn whole(&self, stream: usize) -> Result<Option<Input>> {
        let stream = &self.binding.aligned.streams[stream];
        self.input(&stream.name).map(|input| input.filter(|_| stream.kind == Kind::Signal))
    }

    fn input(&self, selector: &str) -> Result<Option<Input>> {
        let scene = Scene {
            recipe: self.recipe,
            alignment: self.alignment,
            catalog: &self.binding.aligned,
            order: self.setting.order,
        };
        Ok(Selector::new(selector)
            .select(scene.catalog)
            .ok()
            .map(|it| Input::new(scene, it))
            .transpose()?)
    }

    /// What `trim-idle` looks at: the state and the action, or without those, all numbers of the rows.
    fn watched(&self) -> Result<Vec<Watched<'_>>> {
        let mut watched = Vec::new();
        if !self.rule.trims_idle {
            return Ok(watched);
        }
        let is_chosen =
            |name: &str| is_action(name) || ["observation.state", "state"].contains(&name);
        let mut inputs =
            self.setting.watched.iter().map(|it| self.input(it)).collect::<Result<Vec<_>>>()?;
        let takes_all =
            inputs.is_empty() && !self.binding.streams.iter().any(|it| is_chosen(&it.0.name));
        for (_, made) in self.binding.streams.iter().filter(|it| takes_all || is_chosen(&it.0.name))
        {
            match made {
                Made::Same { source, .. } => inputs.push(self.whole(*source)?),
                Made::Filled(input) => inputs.push(Some(input.clone())),
                Made::Feature(feature) => watched.push(Watched {
                    read: Box::new(|rows| feature.read(self.prepared, self.alignment, rows)),
                    kinds: feature.slices.iter().map(|slice| slice.elements.clone()).collect(),
                }),
            }
        }
        for input in inputs.into_iter().flatten() {
            let mut end = 0;
            let kinds = input.selection.elements.chunk_by(Element::is_beside).map(|beside| {
                end += beside.len();
                end - beside.len()..end
            });
            watched.push(Watched {
                kinds: kinds.collect(),
                read: Box::new(move |rows| self.read(&input, rows)),
            });
        }
        watched.retain(|it| it.kinds.last().is_some_and(|last| last.end <= MOST_WATCHED));
        if watched.is_empty() {
            let problem = "the rows hold no numbers that could show motion; add a feature such as observation.state";
            return Err(Place::of(&["episode", "trim-idle"]).mistake(problem).into());
        }
        Ok(watched)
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
