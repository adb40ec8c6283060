//! Which numbers `trim-idle` looks at.

use super::Cutter;
use super::idle::Watched;
use crate::binding::Made;
use crate::error::Place;
use crate::{Element, Result, is_action};

/// Wider numbers, such as a scan, say little of whether the robot moves.
const MOST_WATCHED: usize = 256;

impl Cutter<'_> {
    /// The state and the action, or without those, all numbers of the rows.
    pub(super) fn watched(&self) -> Result<Vec<Watched<'_>>> {
        let mut watched = Vec::new();
        if !self.rule.trims_idle {
            return Ok(watched);
        }
        let all_rows = self.alignment.row_times().len();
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
                Made::Feature(feature) => watched.push(Watched::new(
                    |rows| feature.read(self.prepared, self.alignment, rows),
                    feature.slices.iter().map(|slice| slice.elements.clone()).collect(),
                    all_rows,
                )),
            }
        }
        for input in inputs.into_iter().flatten() {
            let mut end = 0;
            let kinds = input.selection.elements.chunk_by(Element::is_beside).map(|beside| {
                end += beside.len();
                end - beside.len()..end
            });
            let kinds = kinds.collect();
            watched.push(Watched::new(move |rows| self.read(&input, rows), kinds, all_rows));
        }
        watched.retain(|it| it.kinds.last().is_some_and(|last| last.end <= MOST_WATCHED));
        if watched.is_empty() {
            let problem = "the rows hold no numbers that could show motion; add a feature such as observation.state";
            return Err(Place::of(&["episode", "trim-idle"]).mistake(problem).into());
        }
        Ok(watched)
    }
}
