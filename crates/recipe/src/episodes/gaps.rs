//! Where an episode is cut in two: at long pauses, and at the gaps that a recipe does not bear.

use std::ops::Range;

use ca3_core::Kind;

use super::Cutter;
use crate::binding::Made;
use crate::feature::{Input, Rows, Scene};
use crate::syntax::OnGap;
use crate::{Error, Result, Selector};

impl Cutter<'_> {
    /// Cuts rows at long pauses, and where a stream with `on-gap = "split"` lacks a value. Such a stretch has words.
    pub(super) fn stretches(
        &self,
        rows: Range<usize>,
    ) -> Result<Vec<(Range<usize>, Option<String>)>> {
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
                    return Err(Error::Unfit(format!(
                        "{}: {problem}",
                        filling.place.and("on-gap")
                    )));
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

    pub(super) fn read(&self, input: &Input, rows: Range<usize>) -> Result<crate::Numbers> {
        input.read(&mut Rows::new(self.prepared, self.alignment, 0..0), rows)
    }

    /// All the numbers of a signal.
    pub(super) fn whole(&self, stream: usize) -> Result<Option<Input>> {
        let stream = &self.binding.aligned.streams[stream];
        self.input(&stream.name).map(|input| input.filter(|_| stream.kind == Kind::Signal))
    }

    pub(super) fn input(&self, selector: &str) -> Result<Option<Input>> {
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
}
