//! Applies the options' recipe to the recordings of one command.

mod outline;
mod table;

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use ca3_core::{Catalog, Hash, Picture, Recording, Stream};
use ca3_format::{Exporter, Result, Staging};
use ca3_recipe::{Applied, Line, Mistake, Order, Prepared, Recipe, Selector, Setting, Shown};
use ca3_timesync::{Alignment, Consensus, Evidence, Span};

pub use self::outline::{EpisodeOutline, FeatureOutline, Outline};
use crate::Options;
use crate::input::Source;

/// The flags that join selectors into a feature, and that feature.
const JOINING: [(&str, &str); 4] = [
    ("state", "observation.state"),
    ("action", "action"),
    ("qvel", "observation.velocity"),
    ("effort", "observation.effort"),
];

pub(crate) struct Shaper<'a> {
    options: &'a Options,
    /// `None` for a command that only looks.
    exporter: Option<&'a dyn Exporter>,
    /// It names its table without a folder, which may differ from one command to the next.
    pub recipe: Recipe,
    /// Each of [`JOINING`] that is given, with its selectors.
    joined: Vec<(&'static str, &'static str, Vec<String>)>,
    /// The recordings that the export holds already, and each input's lines in the table.
    batch: OnceLock<(usize, HashMap<String, Vec<Line>>)>,
    /// The order of the dataset's first recording, with its name, once that is known.
    pub model: OnceLock<(String, Order)>,
}

/// One recording with its rows.
pub(crate) struct Resolved<'r> {
    /// The evidence counts even where the recipe does not fit.
    pub staging: Result<Staging<'r>>,
    pub evidence: Evidence,
    pub warnings: Vec<String>,
}

/// The width and the height of a camera's pictures as a player shows them, which is how options count pixels.
pub(crate) fn upright_size(stream: &Stream) -> Option<[u32; 2]> {
    let Picture { width, height, rotation, .. } = *stream.picture.as_ref()?;
    Some(if rotation % 180 == 0 { [width, height] } else { [height, width] })
}

impl<'a> Shaper<'a> {
    pub fn new(options: &'a Options, exporter: Option<&'a dyn Exporter>) -> Result<Self> {
        let mut recipe = Recipe::default();
        if exporter.is_none_or(|it| it.takes_recipes()) {
            let name = options
                .recipe
                .table()
                .and_then(|path| Path::new(path).file_name())
                .unwrap_or_default();
            recipe = options.recipe.clone().with_table(&name.to_string_lossy());
        }
        let mut joined = Vec::new();
        for (flag, feature) in JOINING {
            let is_taken = exporter.is_none_or(|it| {
                it.takes_recipes() && it.settings().iter().any(|it| it.name == flag)
            });
            let selectors: Option<Vec<String>> =
                if is_taken { options.export.setting(flag)? } else { None };
            joined.extend(selectors.filter(|it| !it.is_empty()).map(|it| (flag, feature, it)));
        }
        Ok(Self {
            options,
            exporter,
            recipe,
            joined,
            batch: OnceLock::new(),
            model: OnceLock::new(),
        })
    }

    /// Reads the table of episodes, and finds each line's recording among the inputs or those `exported` already.
    pub fn match_table(&self, sources: &[Source], exported: &[&str]) -> Result<()> {
        let path = self.recipe.table().and(self.options.recipe.table());
        let lines = path.map(|path| table::lines(path.as_ref(), sources, exported)).transpose()?;
        self.batch.get_or_init(|| (exported.len(), lines.unwrap_or_default()));
        Ok(())
    }

    /// How many recordings the export holds already, and an input's lines in the table.
    pub fn place_of(&self, name: &str) -> (usize, Option<&[Line]>) {
        let Some((earlier, lines)) = self.batch.get() else { return (0, None) };
        (*earlier, lines.get(name).map(Vec::as_slice))
    }

    /// Whether some recording may get a feature of a recipe's.
    pub fn may_name_features(&self) -> bool {
        self.recipe.names_features() || !self.joined.is_empty()
    }

    /// A target joins whole fields of signals by itself. Anything more makes features of the flags.
    fn recipe_for(&self, catalog: &Catalog) -> Result<Recipe, Mistake> {
        let is_needed = self.exporter.is_none()
            || self.recipe.has_features()
            || self.joined.iter().any(|(.., selectors)| Recipe::is_needed_for(selectors, catalog));
        let mut joined = self.joined.iter().filter(|_| is_needed);
        joined.try_fold(self.recipe.clone(), |recipe, (flag, feature, selectors)| {
            recipe.joining(flag, feature, selectors)
        })
    }

    /// Makes every decision for one recording, whose whole source has this hash.
    pub fn resolve<'r>(
        &self,
        (name, hash): (&'r str, Hash),
        recording: &'r dyn Recording,
        mut options: ca3_timesync::Options,
        span: Span,
        consensus: &Consensus,
    ) -> Result<Resolved<'r>> {
        let recipe = self.recipe_for(recording.catalog())?;
        let prepared = Prepared::new(recording, &recipe)?;
        let mut commands;
        (options.uses, commands) = prepared.uses(&recipe)?;
        // The features that are named say which streams are commands.
        if let Some(exporter) = self.exporter.filter(|_| !recipe.names_features()) {
            let streams = &recording.catalog().streams;
            let owner = |selector: &String| {
                let owners =
                    Selector::new(selector).streams(streams.iter().map(|it| it.name.as_str()));
                Some(streams[*owners.first()?].name.clone())
            };
            commands.extend(
                exporter
                    .commands(recording.catalog(), &self.options.export)?
                    .iter()
                    .filter_map(owner),
            );
        }
        let (alignment, evidence) =
            Alignment::resolve_in(&prepared, &options, span, &commands, consensus)?;
        if recipe.is_empty() {
            return Ok(Resolved {
                staging: Ok(Staging::plain(name, recording, alignment)),
                evidence,
                warnings: Vec::new(),
            });
        }
        let mut warnings = Vec::new();
        let shape = || {
            let applied;
            (applied, warnings) = self.decide((name, hash), &prepared, &alignment, &recipe)?;
            Ok(Staging::shaped(name, recording, Shown::new(prepared, alignment, applied)?))
        };
        let staging = shape();
        Ok(Resolved { staging, evidence, warnings })
    }

    fn decide(
        &self,
        (name, hash): (&str, Hash),
        prepared: &Prepared<'_>,
        alignment: &Alignment,
        recipe: &Recipe,
    ) -> Result<(Applied, Vec<String>)> {
        let (earlier, lines) = self.place_of(name);
        if let Some(table) = recipe.table().filter(|_| lines.is_none()) {
            let problem = format!(
                "{table} has no line for {name:?}; add one, or leave that recording out of the inputs"
            );
            return Err(Mistake::at(&["episode", "table"], problem).into());
        }
        let flags = self.joined.iter().take_while(|it| ["state", "action"].contains(&it.0));
        let watched: Vec<_> =
            flags.filter(|_| !recipe.names_features()).flat_map(|it| it.2.clone()).collect();
        let unknown = Order::default();
        let has_episodes = self.exporter.is_none_or(|it| it.has_episodes());
        let setting = Setting {
            hash,
            lines: lines.unwrap_or_default(),
            watched: &watched,
            order: self.model.get().map_or(&unknown, |it| &it.1),
            has_episodes,
            earlier,
        };
        Ok(Applied::decide(prepared, alignment, recipe, setting)?)
    }
}
