//! Every decision that a recipe makes for one recording.

use std::collections::{BTreeMap, HashSet};
use std::f64::consts::TAU;
use std::ops::Range;

use ca3_core::{Hash, Recording};
use ca3_timesync::{Alignment, Way};
use serde::{Deserialize, Serialize};

use crate::binding::{Binding, Made};
use crate::episodes::Cutter;
use crate::feature::{Turns, rows_before};
use crate::syntax::OnGap;
use crate::{Dropped, Episode, Line, Order, Prepared, Recipe, Result};

/// What a recipe is applied with, besides the recording.
#[derive(Debug, Clone, Copy)]
pub struct Setting<'a> {
    /// The recording's content hash, by which its episodes fall into splits.
    pub hash: Hash,
    /// Its lines in the table of episodes.
    pub lines: &'a [Line],
    /// The selectors of the state and the action, where those are no features.
    pub watched: &'a [String],
    /// Whether the target cuts episodes out of the rows itself.
    pub has_episodes: bool,
    /// The order that the dataset has already.
    pub order: &'a Order,
    /// How many recordings the export holds already.
    pub earlier: usize,
}

/// A recipe, and what it decided for one recording. Rows are counted among all those of the timesync plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Applied {
    /// The version of the rules that turn it into a view.
    pub version: u32,
    /// The recipe.
    pub recipe: Recipe,
    /// Whether the export has only the rows of the episodes.
    pub drops_rows: bool,
    /// The episodes that are kept.
    pub episodes: Vec<Episode>,
    /// The others.
    pub dropped: Vec<Dropped>,
    /// The rows that a kept episode has at least.
    pub least_rows: usize,
    /// The recording's lines in the table of episodes.
    pub lines: Vec<Line>,
    /// The order of the elements that it takes by their place.
    pub order: Order,
    /// The recordings that the export held before this one was added.
    pub earlier: usize,
    pub(crate) turns: Turns,
}

impl Applied {
    /// The highest version that this build reads.
    pub const VERSION: u32 = 1;

    /// Makes the decisions, and gives what the user should hear about them.
    pub fn decide(
        prepared: &Prepared<'_>,
        alignment: &Alignment,
        recipe: &Recipe,
        setting: Setting<'_>,
    ) -> Result<(Self, Vec<String>)> {
        let mut warnings = Vec::new();
        let mut binding = Binding::new(prepared, alignment, recipe, setting.order, &Turns::new())?;
        let turns = turns(prepared, &binding, &mut warnings)?;
        if !turns.is_empty() {
            binding = Binding::new(prepared, alignment, recipe, setting.order, &turns)?;
        }
        let inputs: Vec<_> = binding.features().flat_map(|feature| feature.inputs()).collect();
        let cameras =
            binding.streams.iter().filter(|it| matches!(it.1, Made::Same { is_feature: true, .. }));
        let mut needed: Vec<_> =
            inputs.iter().filter(|it| !it.is_preset()).map(|it| it.selection.stream).collect();
        needed.extend(cameras.flat_map(|it| it.1.sources()));
        needed.sort_unstable();
        needed.dedup();
        alignment.require_streams(|stream| needed.binary_search(&stream).is_ok())?;

        let cutter = Cutter::new(prepared, alignment, recipe, &binding, setting);
        let (episodes, dropped) = cutter.cut(&mut warnings)?;
        warnings.extend(
            needed.iter().filter_map(|&stream| late_start(prepared, alignment, stream, &episodes)),
        );

        let cuts = recipe.cuts_episodes() || binding.features().any(|it| it.reach() != (0, 0));
        let applied = Self {
            version: Self::VERSION,
            recipe: recipe.clone(),
            drops_rows: cuts && !setting.has_episodes,
            least_rows: cutter.least_rows(),
            lines: setting.lines.to_vec(),
            order: Order::of(inputs.into_iter(), &binding.aligned, setting.order),
            earlier: setting.earlier,
            episodes,
            dropped,
            turns,
        };
        Ok((applied, warnings))
    }

    /// The rows that are in some episode, as stretches that rise and do not overlap.
    pub fn kept_rows(&self) -> Vec<Range<usize>> {
        let mut all: Vec<_> = self.episodes.iter().map(|episode| episode.rows.clone()).collect();
        all.sort_by_key(|rows| rows.start);
        all.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
            overlaps
        });
        all
    }
}

impl Recipe {
    /// Whether it says where episodes are.
    pub fn cuts_episodes(&self) -> bool {
        self.episode.is_some() || self.fillings.values().any(|it| it.on_gap == Some(OnGap::Split))
    }
}

/// The angles that a `minus` meets, and that are seen to wrap.
fn turns(prepared: &Prepared<'_>, binding: &Binding, warnings: &mut Vec<String>) -> Result<Turns> {
    let (mut seen, mut turns) = (BTreeMap::new(), Turns::new());
    for (input, is_rotation) in binding.features().flat_map(|feature| feature.subtracted()) {
        let (index, elements) = (input.selection.stream, &input.selection.elements);
        let name = &prepared.catalog().streams[index].name;
        if let std::collections::btree_map::Entry::Vacant(entry) = seen.entry(index) {
            entry.insert(ca3_timesync::ways(prepared, index)?);
        }
        let places: HashSet<_> = elements.iter().map(|it| (it.field, it.index)).collect();
        let chosen = seen[&index].iter().filter(|(place, _)| places.contains(place));
        for &((field, element), way) in chosen.clone() {
            let turn = match way {
                Way::Radians | Way::PositiveRadians => TAU,
                Way::Degrees | Way::PositiveDegrees => 360.0,
                _ => continue,
            };
            turns.entry(name.clone()).or_default().push((field, element, turn));
        }
        let warning = format!(
            "`minus` takes numbers of {name:?} from each other that look like a quaternion; for the rotation between \
             them, state it with `quaternions` or `role` under [stream.{name:?}]"
        );
        if !is_rotation
            && chosen.filter(|it| it.1 == Way::Quaternion).count() >= 4
            && !warnings.contains(&warning)
        {
            warnings.push(warning);
        }
    }
    Ok(turns)
}

fn late_start(
    prepared: &Prepared<'_>,
    alignment: &Alignment,
    stream: usize,
    episodes: &[Episode],
) -> Option<String> {
    let (end, stream) = (rows_before(alignment, stream), &prepared.catalog().streams[stream]);
    let rows: usize =
        episodes.iter().map(|it| it.rows.end.min(end).saturating_sub(it.rows.start)).sum();
    (rows > 1 && stream.picture.is_none()).then(|| {
        format!("{rows} rows come before the first sample of {:?}; `initial` under [stream.{0:?}] gives it a value there", stream.name)
    })
}
