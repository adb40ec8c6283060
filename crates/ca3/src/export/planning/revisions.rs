//! Inputs that an earlier release exported, and that this one reads differently or would refuse.

use std::collections::{BTreeSet, HashMap, HashSet};

use ca3_core::Hash;
use ca3_format::{Notes, Result, Revision, Staging};

use super::Scene;
use super::exported::work_of;
use crate::export::base;
use crate::export::refusal::some_of;
use crate::index::Listed;
use crate::input::{Source, Staged};
use crate::progress::run_stage_until;
use crate::work::{Failed, Work};

/// The takes of one rig are alike, so a few show whether a correction touches them.
const TAKES_COMPARED: usize = 3;

/// Recordings that were written, and whose hash no input has now.
pub(super) struct Missing {
    hashes: HashSet<Hash>,
    revisions: BTreeSet<Revision>,
}

impl Missing {
    pub fn of(written: impl Iterator<Item = (Hash, Revision)>, works: &[Work]) -> Self {
        let given: HashSet<_> = works.iter().map(|work| work.source).collect();
        let (hashes, revisions) = written.filter(|(hash, _)| !given.contains(hash)).unzip();
        Self { hashes, revisions }
    }

    /// For each work, the one that an earlier revision of its importer makes of it, if any.
    pub fn former_hashes(&self, scene: Scene<'_>, works: &[&Work]) -> Result<Vec<Option<Hash>>> {
        let oldest = self.revisions.first();
        if !works.iter().any(|work| oldest.is_some_and(|it| *it < work.revision)) {
            return Ok(vec![None; works.len()]);
        }
        let find = |_, work: &&Work| {
            for &revision in self.revisions.range(..work.revision) {
                let hash = scene.inputs.hash_as_of(scene.request, work, revision)?;
                if hash.is_some_and(|hash| self.hashes.contains(&hash)) {
                    return Ok(hash);
                }
            }
            Ok(None)
        };
        let found = run_stage_until(scene.request.progress, "comparing", works, find)?;
        found.into_iter().collect()
    }

    /// The same for a source that has failed, with its import.
    fn find(&self, scene: Scene<'_>, source: &Source) -> Result<Option<(Hash, Staged)>> {
        for &revision in self.revisions.range(..=source.revision()) {
            let read = scene.inputs.read_as_of(scene.request, source, revision)?;
            if let Some(found) = read.filter(|(hash, _)| self.hashes.contains(hash)) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// Gives such inputs the hashes that they have in the finished export, so that they are known there.
pub(super) fn recognise(
    scene: Scene<'_>,
    (works, failed): (&mut Vec<Work>, &mut Vec<Failed>),
    notes: &mut Notes,
) -> Result<()> {
    let missing = Missing::of(scene.kept.iter().map(|it| (it.source, it.revision)), works);
    if missing.hashes.is_empty() {
        return Ok(());
    }
    let by_source: HashMap<_, _> = scene.kept.iter().map(|it| (it.source, it)).collect();
    let is_unknown = |work: &Work| !by_source.contains_key(&work.source);
    let unknown: Vec<_> = works.iter().filter(|work| is_unknown(work)).collect();
    let former = missing.former_hashes(scene, &unknown)?;
    let mut outdated = Vec::new();
    for (work, hash) in works.iter_mut().filter(|work| is_unknown(work)).zip(former) {
        if let Some(listed) = hash.and_then(|hash| by_source.get(&hash)) {
            (work.source, work.revision) = (listed.source, listed.revision);
            outdated.push(listed.name.clone());
        }
    }

    let sources: HashMap<_, _> = scene.inputs.sources.iter().map(|it| (&it.name, it)).collect();
    for failure in std::mem::take(failed) {
        let mut known = None;
        if let Some(source) = sources.get(&failure.name)
            && let Some((hash, staged)) = missing.find(scene, source)?
            && let Some(listed) = by_source.get(&hash)
        {
            outdated.push(format!("{}, of which it says: {}", listed.name, failure.error));
            known = Some(as_exported(scene, source, &staged, listed)?);
        }
        match known {
            Some(work) => works.push(work),
            None => failed.push(failure),
        }
    }
    if !outdated.is_empty() {
        notes.warn(format!(
            "the export holds some inputs as an earlier release read them, and they stay so. To correct them, \
             export all the sources to a new folder. This release reads differently: {}",
            some_of(&outdated)
        ));
    }
    Ok(())
}

/// Warns if the `oldest` revision in the export would have read the new works in another way.
pub(super) fn warn_of_mixing(
    scene: Scene<'_>,
    (works, oldest): (&[Work], Revision),
    notes: &mut Notes,
) -> Result<()> {
    let mut corrected = Vec::new();
    for work in works.iter().filter(|work| work.revision > oldest).take(TAKES_COMPARED) {
        // What it would have refused is like nothing in the export.
        let former = scene.inputs.hash_as_of(scene.request, work, oldest)?;
        if former.is_some_and(|hash| hash != work.source) {
            corrected.push(work.name.clone());
        }
    }
    notes.warnings.extend(base::mixed(&corrected));
    Ok(())
}

fn as_exported(
    scene: Scene<'_>,
    source: &Source,
    staged: &Staged,
    listed: &Listed,
) -> Result<Work> {
    let (whole, manifest) = (source.open(staged)?, listed.read_manifest(&**scene.output, "")?);
    let recording = scene.request.chosen_streams(&*whole)?;
    let (rows, recipe) = (&manifest.plan, manifest.recipe.as_ref());
    let summary = Staging::replay(&source.name, &recording, rows, recipe)?.rows().summary();
    Ok(Work { notes: staged.notes.clone(), ..work_of(source, listed, manifest, summary) })
}
