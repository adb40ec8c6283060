//! What can be said of a recipe only once it has met all the recordings.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ca3_format::{Error, Notes};
use ca3_recipe::{Applied, Line, Mistake, unknown};

use super::Scene;
use crate::Result;
use crate::export::base::{REPLACE, WHAT};
use crate::export::refusal::{refuse, some_of};
use crate::export::request::Request;
use crate::index::Listed;
use crate::work::{ExportPlan, Failed, Output, Work};

/// The table of episodes may grow, but its lines for the recordings that are exported must stay as they were.
pub(super) fn check_table(scene: Scene<'_>, known: &[Work], notes: &mut Notes) -> Result<()> {
    let Some(table) = scene.request.shaper.recipe.table() else { return Ok(()) };
    let lines = |applied: Option<&Applied>| applied.map_or(Vec::new(), |it| it.lines.clone());
    let (listed, mut changed): (HashMap<_, _>, _) =
        (scene.kept.iter().map(|it| (&it.name, it)).collect(), Vec::new());
    for (work, listed) in known.iter().filter_map(|work| Some((work, listed.get(&work.name)?))) {
        let then = listed.read_manifest(&**scene.output, "")?.recipe;
        if !same_lines(&lines(then.as_ref()), &lines(work.recipe.as_ref())) {
            changed.push(format!("{table} now says something else of recording {}", work.name));
        }
    }
    if !scene.request.options.general.append {
        return refuse(scene.output.root(), WHAT, &changed, REPLACE);
    } else if !changed.is_empty() {
        notes.warn(format!(
            "{}. --append leaves exported recordings as they are; --overwrite applies the change",
            some_of(&changed)
        ));
    }
    Ok(())
}

/// Wherever they stand in the table.
pub(super) fn same_lines(first: &[Line], second: &[Line]) -> bool {
    let unnumbered = |line: &Line| Line { number: 0, ..line.clone() };
    first.iter().map(unnumbered).eq(second.iter().map(unnumbered))
}

/// Recordings that are added follow the order of the export's first.
pub(super) fn read_model(request: &Request, output: &Output, kept: &[Listed]) {
    // The checks of the export report a manifest that cannot be read.
    if let Some(first) = kept.first().filter(|_| request.shaper.may_name_features())
        && let Some(applied) = first.read_manifest(&**output, "").ok().and_then(|it| it.recipe)
    {
        request.shaper.model.get_or_init(|| (first.name.clone(), applied.order));
    }
}

/// A selector that names no element must mean the same ones in every recording.
pub(super) fn check_elements(request: &Request, plan: &mut ExportPlan, failed: &mut Vec<Failed>) {
    let Some((name, model)) = request.shaper.model.get() else { return };
    let check = |work: &Work| {
        let difference = work.recipe.as_ref().and_then(|it| it.order.difference(model));
        let Some((field, lists)) = difference else { return Ok(()) };
        let [own, wanted] = lists.map(|names| names.join(","));
        let difference = format!(
            "{field} has [{own}] here, and [{wanted}] in {name:?}; name the elements that all have, in brackets after the selector"
        );
        Err(Error::Misfit { recording: work.name.clone(), difference })
    };
    let results = plan.works.iter().map(check).collect();
    plan.drop_failed(results, failed);
}

/// Whatever mends a recipe changes every recording, so none is worth writing before that.
pub(super) fn refuse_mistakes(
    request: &Request,
    failed: &mut Vec<Failed>,
    several: bool,
) -> Result<()> {
    // A flag that one recording does not fit fails that recording alone.
    let is_table = |key: &String| ["feature", "episode", "stream", "sync"].contains(&key.as_str());
    let is_mistake = |it: &Failed| match it.error.unshared() {
        Error::Recipe(mistake) => mistake.keys().first().is_some_and(is_table),
        _ => false,
    };
    if request.options.general.keep_going || !failed.iter().any(is_mistake) {
        return Ok(());
    }
    Err(crate::Error::of_recordings(failed.drain(..).map(|it| (it.name, it.error)), several))
}

/// A new export needs an episode, and each split should have one.
pub(super) fn check_episodes(
    scene: Scene<'_>,
    plan: &mut ExportPlan,
    failed: &[Failed],
) -> Result<()> {
    let all: Vec<_> = plan.works.iter().filter_map(|work| work.recipe.as_ref()).collect();
    let episodes = || all.iter().flat_map(|applied| &applied.episodes);
    let (recipe, is_going_on) = (
        &scene.request.shaper.recipe,
        failed.is_empty() || scene.request.options.general.keep_going,
    );
    let is_cut = |applied: &&Applied| applied.recipe.cuts_episodes() || !applied.dropped.is_empty();
    if episodes().next().is_none() && all.iter().any(is_cut) && scene.kept.is_empty() && is_going_on
    {
        return Err(nothing_left(&all, &plan.works, recipe.kept_attributes()).into());
    }
    let splits: BTreeSet<_> = episodes().filter_map(|episode| episode.split()).collect();
    if !scene.kept.is_empty() && splits.len() > 1 {
        plan.notes.warn("the new episodes are numbered after all the earlier ones, so a split is no longer one range of numbers; choose episodes by their `split`");
    }
    for empty in recipe
        .splits()
        .filter(|name| !splits.contains(name) && scene.kept.is_empty() && !all.is_empty())
    {
        let count = episodes().count();
        plan.notes.warn(format!("none of the {count} episodes falls in the split {empty:?}; give it a larger share, or a column `split` in a table"));
    }
    Ok(())
}

fn nothing_left<'a>(
    all: &[&Applied],
    works: &[Work],
    mut wanted: impl Iterator<Item = &'a String>,
) -> Mistake {
    let dropped = || all.iter().flat_map(|applied| &applied.dropped);
    let mut counts = BTreeMap::<_, usize>::new();
    dropped().for_each(|it| *counts.entry((it.by.as_str(), it.reason.as_str())).or_default() += 1);
    let Some((&(key, _), _)) = counts.iter().max_by_key(|it| it.1) else {
        let said = works
            .iter()
            .flat_map(|work| &work.notes.warnings)
            .find(|it| it.contains("never fires"));
        return Mistake::at(
            &["episode", "start"],
            format!(
                "no recording has an episode: {}",
                said.map_or("none is marked", String::as_str)
            ),
        );
    };
    let known: BTreeSet<_> = dropped().flat_map(|it| it.attributes.keys()).collect();
    if let Some(name) = wanted.find(|name| !known.contains(name)) {
        return Mistake::at(
            &["episode", "keep", name],
            format!("no episode is left, since {}", unknown("attribute", name, known)),
        );
    }
    let reasons: Vec<_> =
        counts.iter().map(|((_, reason), count)| format!("{count} because {reason}")).collect();
    let problem =
        format!("no episode is left, since all are dropped: {}. Loosen `{key}`", some_of(&reasons));
    Mistake::at(&["episode", key], problem)
}
