//! Inputs whose content an export lacks: each is a new take, or another state of one that it holds.

use std::collections::{HashMap, HashSet};

use ca3_format::{Notes, Result, in_order};
use rayon::prelude::*;

use super::Scene;
use super::likeness::{self, Likeness};
use super::relatives::{Relatives, free_name};
use crate::error::unless_damaged;
use crate::export::base::WHAT;
use crate::export::refusal::{refuse, some_of, source_difference};
use crate::index::Listed;
use crate::work::Work;

/// The new takes among the works, under names that are free. No input has the content of the `unclaimed`.
pub(super) fn new_takes<'a>(
    scene: Scene<'a>,
    works: Vec<Work>,
    unclaimed: impl Iterator<Item = &'a Listed>,
    notes: &mut Notes,
) -> crate::Result<Vec<Work>> {
    let by_name: HashMap<_, _> = scene.kept.iter().map(|it| (it.name.to_lowercase(), it)).collect();
    let relatives = Relatives::among(unclaimed);
    let originals = in_order(works.par_iter().map(|work| {
        let namesake = by_name.get(&work.name.to_lowercase()).copied();
        original(scene, work, namesake, &relatives)
    }))?;

    let given = scene.inputs.sources.iter().map(|source| source.name.to_lowercase());
    let mut taken: HashSet<_> = by_name.keys().cloned().chain(given).collect();
    let (mut new, mut renamed, mut differences) = (Vec::new(), Vec::new(), Vec::new());
    let deletes = scene.request.options.general.delete_source;
    for (work, original) in works.into_iter().zip(originals) {
        let is_taken = by_name.contains_key(&work.name.to_lowercase());
        match original {
            None if is_taken => {
                let source = scene.inputs.source_of(&work)?;
                let name = free_name(source, |name| taken.contains(&name.to_lowercase()));
                taken.insert(name.to_lowercase());
                renamed.push(format!("{} is added as {name}", work.name));
                new.push(Work { name, ..work });
            }
            None => new.push(work),
            Some((listed, _)) if is_taken && !deletes => {
                differences.extend(source_difference(&work.name, listed.source, Some(work.source)))
            }
            Some((listed, Likeness::Same)) if !deletes => notes.warn(format!(
                "the input called {} is skipped, since it is the take that the export holds as {}, although \
                 their hashes differ",
                work.name, listed.name
            )),
            Some((listed, _)) => notes.lose(format!(
                "the input called {} is not the recording {} of the export, but may be the same take, grown, \
                 edited or partly deleted. It stays where it is, and may hold what the export lacks. To export \
                 it too, pass a copy of it under a name of its own",
                work.name, listed.name
            )),
        }
    }
    let remedy =
        "It may be the same take, grown or edited. To append it too, give it a name of its own";
    refuse(scene.output.root(), WHAT, &differences, remedy)?;
    if !renamed.is_empty() {
        notes.warn(format!(
            "some new recordings have the names of others in the export: {}",
            some_of(&renamed)
        ));
    }
    Ok(new)
}

/// The exported recording that a work is another state of. One with its very name is that, unless it can be
/// shown not to be.
fn original<'a>(
    scene: Scene<'a>,
    work: &Work,
    namesake: Option<&'a Listed>,
    relatives: &Relatives<'a>,
) -> Result<Option<(&'a Listed, Likeness)>> {
    let or_unknown = |result| unless_damaged(result).map(|it| it.unwrap_or(Likeness::Unknown));
    if let Some(listed) = namesake {
        match or_unknown(compare(scene, work, listed))? {
            Likeness::Other => {}
            likeness => return Ok(Some((listed, likeness))),
        }
    }
    for listed in relatives.of(scene.inputs.source_of(work)?) {
        // The manifest is small, while to open a recording in an object store is to fetch it.
        let likeness = listed.read_manifest(&**scene.output, "").and_then(|manifest| {
            let (ours, theirs) = (&work.rows.rows, &manifest.plan.rows);
            match ours.start_ns <= theirs.end_ns && theirs.start_ns <= ours.end_ns {
                true => compare(scene, work, listed),
                false => Ok(Likeness::Other),
            }
        });
        if let likeness @ (Likeness::Same | Likeness::Changed) = or_unknown(likeness)? {
            return Ok(Some((listed, likeness)));
        }
    }
    Ok(None)
}

fn compare(scene: Scene<'_>, work: &Work, listed: &Listed) -> Result<Likeness> {
    let Scene { request, inputs, output, .. } = scene;
    let exported = listed.open(request.exporter, output.root())?;
    exported.require_complete()?;
    inputs.with_recording(request, work, |whole| {
        Ok(likeness::compare(&request.chosen_streams(&**whole)?, &exported)?)
    })
}
