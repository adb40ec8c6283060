//! What the target fixes for the whole dataset, and which recordings do not fit that.

use ca3_core::Hash;
use ca3_format::{AtPath, Error, Result};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value as Json;

use crate::export::request::Request;
use crate::index::Listed;
use crate::work::{ExportPlan, Failed, PLAN, Work};

/// Has the target plan for the works after the `kept` recordings, and gives each work its id. Those that
/// do not fit move to `failed`.
pub(in crate::export) fn settle(
    request: &Request,
    plan: &mut ExportPlan,
    kept: &[Listed],
    failed: &mut Vec<Failed>,
) -> Result<()> {
    let (exporter, options) = (request.exporter, &request.own_options);
    let before: Vec<_> = kept.iter().map(|it| (it.name.clone(), it.survey.clone())).collect();
    let entry = |work: &Work| (work.name.clone(), work.survey.clone());
    plan.dataset = loop {
        if plan.works.is_empty() {
            return Ok(());
        }
        let surveys: Vec<_> = before.iter().cloned().chain(plan.works.iter().map(entry)).collect();
        let error = match exporter.plan(&surveys, options) {
            Ok(dataset) => break dataset,
            Err(error) => error,
        };
        let Error::Misfit { recording, .. } = &error else { return Err(error) };
        let Some(first) = plan.works.iter().position(|work| work.name == *recording) else {
            return Err(error);
        };
        // Each is tried against one model, or each misfit would cost a whole plan.
        let against = |model: &(String, Json)| -> Vec<_> {
            let fits = |work| exporter.plan(&[model.clone(), entry(work)], options).map(drop);
            plan.works.par_iter().map(fits).collect()
        };
        let fitting = |results: &[Result<()>]| results.iter().flatten().count();
        let mut results = against(&surveys[0]);
        if fitting(&results) == results.len() {
            results[first] = Err(error);
        } else if kept.is_empty() {
            // The first recording may be the odd one.
            let rival = against(&entry(&plan.works[first]));
            if (fitting(&results) + 1..rival.len()).contains(&fitting(&rival)) {
                results = rival;
            }
        }
        plan.drop_failed(results, failed);
    };
    if !kept.is_empty() {
        exporter.check_append(&exporter.plan(&before, options)?, &plan.dataset)?;
    }
    let shared = hash_of(&(&plan.options, &plan.dataset.shared))?;
    for number in 0..plan.works.len() {
        let Work { name, source, rows, recipe, .. } = &plan.works[number];
        let id = hash_of(&(shared, name, source, rows, plan.part(number)))?;
        let id = recipe.as_ref().map_or(Ok(id), |recipe| hash_of(&(id, recipe)))?;
        plan.works[number].id = format!("{id:.24}");
    }
    Ok(())
}

fn hash_of(value: &impl Serialize) -> Result<Hash> {
    Ok(Hash::of(&serde_json::to_vec(value).at(PLAN)?))
}
