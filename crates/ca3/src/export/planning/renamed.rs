//! Inputs that an export holds under other names of their streams. A table or a video names its streams after its
//! file, so to rename that changes its hash.

use std::collections::{BTreeSet, HashMap};

use ca3_core::{Hash, Recording, Select, Stream, StreamHasher};
use ca3_format::{Manifest, Notes, Result, in_order};
use rayon::prelude::*;

use super::Scene;
use crate::error::unless_damaged;
use crate::export::refusal::some_of;
use crate::index::Listed;
use crate::work::Work;

/// For each stream, its columns' hashes as a manifest shortens them. They do not depend on any name.
type Columns = Vec<Vec<String>>;

/// The exported recordings, by what is needed to find one that has been renamed.
#[derive(Default)]
struct Exported<'a> {
    by_columns: HashMap<Columns, Vec<&'a Listed>>,
    stream_names: BTreeSet<Vec<String>>,
}

/// The works that are not such inputs.
pub(super) fn without_renamed(
    scene: Scene<'_>,
    mut works: Vec<Work>,
    notes: &mut Notes,
) -> Result<Vec<Work>> {
    if works.is_empty() {
        return Ok(works);
    }
    let exported = Exported::read(scene)?;
    let originals = works.par_iter().map(|work| or_none(exported.original(scene, work)));
    let (mut originals, mut skipped) = (in_order(originals)?.into_iter(), Vec::new());
    works.retain(|work| {
        let original = originals.next().flatten();
        skipped.extend(original.map(|listed| format!("{} equals {}", work.name, listed.name)));
        original.is_none()
    });
    if !skipped.is_empty() {
        let message = format!(
            "some inputs are neither added nor deleted, since the export holds their samples under other names of \
             streams: {}",
            some_of(&skipped)
        );
        match scene.request.options.general.delete_source {
            true => notes.lose(message),
            false => notes.warn(message),
        }
    }
    Ok(works)
}

/// A fault of one recording is reported when that is written or verified.
fn or_none<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    unless_damaged(result).map(Option::flatten)
}

impl<'a> Exported<'a> {
    fn read(scene: Scene<'a>) -> Result<Self> {
        let outlines = in_order(scene.kept.par_iter().map(|listed| {
            or_none(listed.read_manifest(&**scene.output, "").map(|manifest| {
                let columns = manifest.content.streams.into_iter().map(|stream| stream.columns);
                Some((
                    listed,
                    Vec::from_iter(columns),
                    Vec::from_iter(manifest.plan.streams.into_keys()),
                ))
            }))
        }))?;
        let mut exported = Self::default();
        for (listed, columns, names) in outlines.into_iter().flatten() {
            exported.by_columns.entry(columns).or_default().push(listed);
            exported.stream_names.insert(names);
        }
        Ok(exported)
    }

    fn original(&self, scene: Scene<'a>, work: &Work) -> Result<Option<&'a Listed>> {
        // Most datasets have the same streams throughout, and then nothing need be read.
        let own = &work.rows.streams;
        let are_others = |names: &Vec<String>| names.len() == own.len() && own.keys().ne(names);
        if !self.stream_names.iter().any(are_others) {
            return Ok(None);
        }
        scene.inputs.with_recording(scene.request, work, |whole| {
            let recording = scene.request.chosen_streams(&**whole)?;
            let hashers = hash_streams(&recording)?;
            let shortened = |(hasher, stream): (&StreamHasher, &Stream)| -> Vec<String> {
                hasher.finish(stream).columns.iter().map(|hash| format!("{hash:.8}")).collect()
            };
            let streams = &recording.catalog().streams;
            let columns: Columns = hashers.iter().zip(streams).map(shortened).collect();
            for &listed in self.by_columns.get(&columns).into_iter().flatten() {
                let manifest = listed.read_manifest(&**scene.output, "")?;
                if own.keys().ne(manifest.plan.streams.keys())
                    && is_same(&recording, &hashers, &manifest)?
                {
                    return Ok(Some(listed));
                }
            }
            Ok(None)
        })
    }
}

fn hash_streams(recording: &dyn Recording) -> Result<Vec<StreamHasher>> {
    let mut hashers = Vec::new();
    for (index, stream) in recording.catalog().streams.iter().enumerate() {
        let mut hasher = StreamHasher::new(stream);
        for batch in recording.read_all(index, Select::All)? {
            hasher.update(&batch?.to_samples(stream)?);
        }
        hashers.push(hasher);
    }
    Ok(hashers)
}

/// Whether the samples, under the exported descriptors, have the exported hashes.
fn is_same(
    recording: &dyn Recording,
    hashers: &[StreamHasher],
    manifest: &Manifest,
) -> Result<bool> {
    let (catalog, content) = (recording.catalog(), &manifest.content);
    let mut attachments = Vec::new();
    for index in 0..catalog.attachments.len() {
        attachments.push(Hash::of(&recording.attachment(index)?));
    }
    let streams = catalog.streams.iter().zip(&manifest.catalog.streams);
    let mut streams = streams.zip(hashers.iter().zip(&content.streams));
    Ok(attachments == content.attachments
        && streams.all(|((ours, theirs), (hasher, recorded))| {
            (ours.tick, &ours.fields) == (theirs.tick, &theirs.fields)
                && hasher.finish(theirs).hash == recorded.hash
        }))
}
