//! Writes the dataset's metadata from the manifests and the data files. No video is read.

use std::collections::BTreeMap;

use ca3_format::{Dataset, Error, Result, in_order};
use rayon::prelude::*;
use serde_json::Map;

use super::card::Card;
use super::modality::modality;
use crate::layout::details::{Details, Shared, damaged};
use crate::layout::meta::{self, EpisodeEntry, Totals};
use crate::layout::pictures;
use crate::layout::settings::Settings;
use crate::layout::stats::{DataFile, FeatureStats, Histogram, Scanner, Stats};
use crate::layout::{self, Version};

/// The episodes whose statistics are computed side by side.
const WAVE: usize = 128;

pub(crate) fn commit(dataset: &Dataset) -> Result<()> {
    let (version, shared) =
        (Settings::of(dataset.options)?.version, Shared::parse(&dataset.plan.shared)?);
    let (files, cameras) = (dataset.files, &shared.schema.cameras);
    let (mut totals, mut card, mut data) =
        (Totals::default(), Card::new(dataset.is_archived), Vec::new());
    let mut histograms = vec![Histogram::default(); cameras.len()];
    for (recording, manifest) in dataset.manifests().enumerate() {
        let manifest = manifest?;
        let details = Details::of(&manifest)?;
        if details.version != version || details.schema != shared.schema || !totals.add(&details) {
            let difference = "it was written for another plan; export the dataset afresh".into();
            return Err(Error::Misfit { recording: manifest.name, difference });
        }
        for (episode, number, _) in details.numbered() {
            let path = dataset.members.file(recording, &version.data_path(number))?;
            data.push((number, DataFile::new(path, episode.rows.len() as u64)));
        }
        histograms.iter_mut().zip(&details.pictures).for_each(|(all, own)| all.add(&own.histogram));
        card.add(&manifest, &details);
    }

    if totals.episodes == 0 {
        return Err(Error::Unfit("none of the recordings that are left has an episode".into()));
    }
    data.sort_by_key(|it| it.0);
    if !data.iter().map(|it| it.0).eq(0..totals.episodes) {
        return Err(damaged("its episodes are not numbered one after another"));
    }
    let data: Vec<_> = data.into_iter().map(|it| it.1).collect();

    let columns = shared.schema.columns();
    let scanner = Scanner::new(&columns, &data);
    let of_cameras = cameras
        .iter()
        .zip(&histograms)
        .map(|(it, all)| (it.feature.clone(), pictures::stats(all, it, version)));
    let stats: FeatureStats = scanner
        .names()
        .map(str::to_owned)
        .zip(scanner.describe(&data)?)
        .chain(of_cameras)
        .collect();

    let mut episodes =
        meta::EpisodesWriter::create(files, version, &shared, &stats, &totals.attributes)?;
    for_each_wave(dataset, |wave| {
        in_order(wave.par_iter_mut().map(|entry| {
            let own = scanner
                .describe(&data[entry.number as usize..][..1])?
                .into_iter()
                .chain(entry.stats.drain(..));
            entry.stats = own.zip(&stats).map(|(own, (_, all))| own.or(all)).collect();
            Ok(())
        }))?;
        episodes.write(wave)
    })?;
    episodes.finish()?;

    meta::write_tasks(files, version, &totals.tasks)?;
    // LeRobot takes a v2.1 dataset's statistics from the episodes', so there this file is GR00T's.
    let to_json = if version == Version::V21 { Stats::to_sliceable_json } else { Stats::to_json };
    let stats_json: Map<_, _> =
        stats.iter().map(|(name, stats)| (name.clone(), to_json(stats))).collect();
    meta::write_json(files, layout::STATS, &stats_json.into())?;
    if version == Version::V21 {
        meta::write_json(files, layout::MODALITY, &modality(&shared.schema))?;
    }
    files.write(
        "README.md",
        card.text(version, &shared, &totals, dataset.options.recipe.as_deref()),
    )?;
    // Last, since a loader takes a folder with this file for a whole dataset.
    meta::write_json(files, layout::INFO, &meta::info(version, &shared, &totals))
}

/// Visits all episodes in order, a few at a time. Their statistics are those of the cameras.
fn for_each_wave(
    dataset: &Dataset,
    mut visit: impl FnMut(&mut [EpisodeEntry]) -> Result<()>,
) -> Result<()> {
    // Splits put some episodes after those of later recordings.
    let (mut wave, mut waiting, mut next) = (Vec::new(), BTreeMap::new(), 0);
    for manifest in dataset.manifests() {
        let manifest = manifest?;
        let details = Details::of(&manifest)?;
        waiting.extend(EpisodeEntry::all(&manifest.name, &details).map(|it| (it.number, it)));
        while let Some(entry) = waiting.remove(&next) {
            wave.push(entry);
            next += 1;
            if wave.len() == WAVE {
                visit(&mut wave)?;
                wave.clear();
            }
        }
    }
    if wave.is_empty() { Ok(()) } else { visit(&mut wave) }
}
