//! `ca3 init`: a first recipe for some recordings.

mod cameras;
mod draft;
pub(crate) mod likely;
mod markers;
mod stock;
mod text;
mod words;

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value as Json, json};

use self::draft::{Draft, Omit};
use self::stock::Stock;
use crate::new_file::scratch_in;
use crate::{Error, Options, Progress, Result, input};

/// A first recipe.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct InitReport {
    /// The text of the file, as TOML.
    pub recipe: String,
    /// Why an export of these inputs fails even so.
    pub problem: Option<String>,
    /// What the user should check.
    pub warnings: Vec<String>,
}

/// Drafts a recipe for exporting the inputs to the target that the option `to` names. The other options go
/// into it as they are given.
pub fn init(inputs: &[PathBuf], options: &Options, progress: &dyn Progress) -> Result<InitReport> {
    let exporter = options.target("say which target the recipe is for")?;
    let stock = options.on_threads(|| {
        let (sources, _) = input::find(inputs, options)?;
        Stock::take(&sources, options, exporter.default_span(), progress)
    })?;
    let draft = |omit: &Omit| Draft::write(&stock, options, exporter, omit);
    let first = draft(&Omit::Nothing);
    if !stock.is_worth_a_trial() {
        return Ok(first);
    }
    let Some(problem) = objection(&first.recipe, inputs, options, progress)? else {
        return Ok(first);
    };
    let mut last = problem.clone();
    for omit in [Omit::Markers(problem.clone()), Omit::Features(problem)] {
        let plainer = draft(&omit);
        if plainer.recipe != first.recipe {
            match objection(&plainer.recipe, inputs, options, progress)? {
                Some(problem) => last = problem,
                None => return Ok(plainer),
            }
        }
    }
    Ok(InitReport { problem: Some(last), ..first })
}

/// What a dry run has against a recipe.
fn objection(
    recipe: &str,
    inputs: &[PathBuf],
    options: &Options,
    progress: &dyn Progress,
) -> Result<Option<String>> {
    let keys: Json = toml::from_str(recipe).map_err(|error| Error::usage(error.to_string()))?;
    let scratch = scratch_in(&std::env::temp_dir())?;
    let trial = json!({ "dry-run": true, "jobs": options.general.jobs });
    let tried = Options::of_layers(options.registry.clone(), [keys, trial])
        .and_then(|options| crate::export(inputs, &scratch.path().join("out"), &options, progress));
    ca3_core::Cancellation::check()?;
    match tried {
        Err(error) if error.system_error().is_some() => Err(error),
        tried => Ok(tried.err().map(|error| error.to_string())),
    }
}
