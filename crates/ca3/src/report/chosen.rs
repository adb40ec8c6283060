//! The state, the action and the episodes that a report draws and measures.

use std::ops::Range;

use ca3_core::{Hash, Kind, Recording};
use ca3_format::{Error, Result, Staging};
use ca3_recipe::{Applied, Feature, Prepared, Recipe, Setting, Shown, TASK, is_action};
use ca3_report::{Chosen, Cut, Vector};
use ca3_timesync::{Alignment, Policy};

use crate::init::likely::{Likely, Part, gives_commands};

/// In fewer rows, motion cannot be told from noise.
const LEAST_ROWS: usize = 30;

/// The selectors of the state, and those of the action.
pub(super) type Selectors = [Vec<String>; 2];

/// Where the state and the action are read from.
pub(super) enum Features<'a> {
    /// Those of the recipe.
    Named(&'a Shown<'a>),
    /// Some that were made for the report, on the same rows.
    Made {
        shown: Box<Shown<'a>>,
        is_guessed: bool,
    },
    None,
}

impl<'a> Features<'a> {
    /// The recipe's, or else those that were `asked` for, or else the likely ones.
    pub fn of(staging: &'a Staging<'a>, asked: &Selectors) -> Result<Self> {
        if let Some(shown) =
            staging.view().shown().filter(|shown| !state_and_action(shown).is_empty())
        {
            return Ok(Self::Named(shown));
        }
        if asked.iter().any(|selectors| !selectors.is_empty()) {
            return Self::make(staging, asked, false);
        }
        let all = Prepared::all(staging.aligned())?;
        let streams = all.catalog().streams.iter().enumerate();
        let likely =
            Likely::among(streams.filter(|(at, _)| all.sample_count(*at) > 0).map(|it| it.1));
        let guessed =
            [likely.state, likely.action].map(|parts| parts.iter().map(Part::selector).collect());
        Self::make(staging, &guessed, true)
    }

    /// The rows stay those whose timing is measured, so a command that was no signal there simply holds.
    fn make(staging: &'a Staging<'a>, selectors: &Selectors, is_guessed: bool) -> Result<Self> {
        let mut recipe = Recipe::default();
        for ((flag, feature), selectors) in
            [("state", "observation.state"), ("action", "action")].into_iter().zip(selectors)
        {
            if !selectors.is_empty() {
                recipe = recipe.joining(flag, feature, selectors)?;
            }
        }
        if recipe.is_empty() || staging.rows().row_count() == 0 {
            return Ok(Self::None);
        }
        let (prepared, mut plan) =
            (Prepared::new(staging.aligned(), &recipe)?, staging.rows().plan().clone());
        for stream in prepared.catalog().streams.iter().filter(|stream| stream.kind == Kind::Signal)
        {
            plan.streams.entry(stream.name.clone()).or_default().policy.get_or_insert(Policy::Hold);
        }
        let alignment = Alignment::replay(&prepared, &plan)?;
        let setting = Setting {
            hash: Hash::of(&[]),
            lines: &[],
            watched: &[],
            has_episodes: true,
            order: &Default::default(),
            earlier: 0,
        };
        let (applied, _) = Applied::decide(&prepared, &alignment, &recipe, setting)?;
        Ok(Self::Made { shown: Shown::new(prepared, alignment, applied)?.into(), is_guessed })
    }

    pub fn chosen(&self, staging: &Staging<'_>) -> Result<Chosen<'_>> {
        let (shown, is_guessed) = match self {
            Self::Named(shown) => (Some(*shown), false),
            Self::Made { shown, is_guessed } => (Some(&**shown), *is_guessed),
            Self::None => (None, false),
        };
        let features = shown.map(state_and_action).unwrap_or_default();
        let vectors: Vec<_> = features.iter().map(|feature| vector(feature)).collect();
        let streams_of = |action: bool| {
            vectors.iter().filter(move |it| it.is_action == action).flat_map(|it| &it.streams)
        };
        let is_command = |stream: &&ca3_core::Stream| {
            let is_in = |action| streams_of(action).any(|name| *name == stream.name);
            !is_in(false) && (is_in(true) || gives_commands(stream))
        };
        let commands = staging
            .aligned()
            .catalog()
            .streams
            .iter()
            .filter(is_command)
            .map(|it| it.name.clone())
            .collect();

        let (cuts, count) = (cuts(staging), staging.rows().row_count());
        let mut idle = Vec::new();
        if let Some(shown) = shown.filter(|_| count >= LEAST_ROWS) {
            idle = shown.idle_rows(&features, 0..count)?;
            // Motion is judged by the size of an episode's own, as `trim-idle` does.
            for rows in
                cuts.iter().flatten().map(|cut| cut.marked.clone()).filter(|rows| rows.end <= count)
            {
                idle.splice(rows.clone(), shown.idle_rows(&features, rows)?);
            }
        }
        let step = staging.rows().batch_rows();
        let read = move |start: usize| {
            let batch =
                shown.map(|shown| side_by_side(shown, &features, start..count.min(start + step)));
            Ok(batch.transpose()?.unwrap_or_default())
        };
        let rows = Box::new((0..count).step_by(step).map(read));
        Ok(Chosen { vectors, is_guessed, rows, idle, cuts, commands })
    }
}

fn state_and_action<'s>(shown: &'s Shown<'_>) -> Vec<&'s Feature> {
    let all = || (0..shown.catalog().streams.len()).filter_map(|stream| shown.feature(stream));
    let state =
        all().find(|feature| ["observation.state", "state"].contains(&feature.name.as_str()));
    let action =
        all().filter(|feature| is_action(&feature.name)).min_by_key(|feature| feature.name.len());
    state.into_iter().chain(action).collect()
}

fn vector(feature: &Feature) -> Vector {
    let mut streams: Vec<_> = feature.slices.iter().map(|slice| slice.stream.clone()).collect();
    streams.sort();
    streams.dedup();
    let (name, elements) = (feature.name.clone(), feature.elements.clone());
    Vector { is_action: is_action(&name), name, elements, streams }
}

fn side_by_side(
    shown: &Shown<'_>,
    features: &[&Feature],
    rows: Range<usize>,
) -> Result<Vec<f64>, Error> {
    let each = features.iter().map(|feature| shown.numbers(feature, rows.clone()));
    let each = each.collect::<Result<Vec<_>, _>>()?;
    let row = |row: usize| {
        each.iter().flat_map(move |it| it.values.iter().skip(row * it.width).take(it.width))
    };
    Ok((0..rows.len()).flat_map(row).copied().collect())
}

/// `None` if nothing says where the episodes are.
fn cuts(staging: &Staging<'_>) -> Option<Vec<Cut>> {
    let label = |number: usize| format!("episode {number}");
    let Some(applied) = staging.applied().filter(|applied| applied.recipe.cuts_episodes()) else {
        let marked = staging.rows().episodes().iter().enumerate();
        let cut = |(number, it): (usize, &ca3_timesync::Episode)| Cut {
            marked: it.rows.clone(),
            kept: it.rows.clone(),
            label: label(number),
        };
        return staging.rows().plan().episodes.as_ref().map(|_| marked.map(cut).collect());
    };
    let kept = applied.episodes.iter().enumerate().map(|(number, episode)| {
        let stated = episode.attributes.get(TASK).and_then(|task| task.as_str());
        let task = episode.tasks.first().map(|task| task.1.as_str()).or(stated);
        Cut {
            marked: episode.marked.clone(),
            kept: episode.rows.clone(),
            label: task.map_or(label(number), str::to_owned),
        }
    });
    let dropped = applied.dropped.iter().filter(|it| !it.rows.is_empty());
    let dropped =
        dropped.map(|it| Cut { marked: it.rows.clone(), kept: 0..0, label: it.reason.clone() });
    let mut cuts: Vec<_> = kept.chain(dropped).collect();
    cuts.sort_by_key(|cut| cut.marked.start);
    Some(cuts)
}
