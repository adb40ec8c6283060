//! The recordings to assess, and the checks of the exports that they belong to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ca3_format::{Error, Result};
use serde::Deserialize;

use super::chosen::Selectors;
use crate::index::{Index, Listed};
use crate::input::{self, Origin, Ours, Source};
use crate::options::reader_of;
use crate::shaping::Shaper;
use crate::subset::StreamsSeen;
use crate::sync::Linker;
use crate::{Options, Progress, dataset};

const FLAGS: [&str; 2] = ["state", "action"];

pub(super) struct Inputs<'a> {
    pub shaper: Shaper<'a>,
    /// By the folder of each export: the state and the action that it was made with.
    exported: BTreeMap<PathBuf, Selectors>,
    pub linker: Linker<'a>,
    pub sources: Vec<Source>,
    /// By the folder of each export: what is wrong with the files that belong to no one recording.
    pub dataset_faults: BTreeMap<PathBuf, Option<String>>,
    pub warnings: Vec<String>,
    pub streams_seen: StreamsSeen,
}

impl<'a> Inputs<'a> {
    pub fn find(paths: &[PathBuf], options: &'a Options, progress: &dyn Progress) -> Result<Self> {
        if options.report.max_lag.is_some() && options.sync.sync.is_empty() {
            return Err(Error::Usage(
                "--max-lag needs the streams to compare, as --sync A=B".into(),
            ));
        }
        let export = match paths {
            [path] if !options.general.allow_modified => listed(path, options)?,
            _ => None,
        };
        let (sources, mut notes) = match export {
            Some(sources) => (sources, Default::default()),
            None => input::find(paths, options)?,
        };

        let (mut dataset_faults, mut exported) = (BTreeMap::new(), BTreeMap::new());
        let is_export = |source: &&Source| matches!(source.origin, Origin::Ours(_));
        let exports = || sources.iter().map(Source::readable).filter(is_export);
        for source in exports() {
            exported.entry(source.path.clone()).or_insert_with(|| {
                let stored = Index::read(&source.path)
                    .ok()
                    .flatten()
                    .map(|index| index.options)
                    .unwrap_or_default();
                FLAGS.map(|flag| {
                    stored.get(flag).and_then(|it| Vec::deserialize(it).ok()).unwrap_or_default()
                })
            });
            if !options.general.no_verify && !dataset_faults.contains_key(&source.path) {
                let checked = dataset::check_at(&source.path, options, &mut notes, |files| {
                    files.check_bytes()
                });
                let fault = checked.err().map(|error| error.to_string());
                dataset_faults.insert(source.path.clone(), fault);
            }
        }
        let chooses_rows = options.timesync != Default::default()
            || !options.recipe.is_empty()
            || !(options.general.streams.is_empty() && options.general.exclude.is_empty());
        if chooses_rows && exports().next().is_some() {
            notes.warn(
                "flags that choose streams and rows do not apply to an export, which has its own",
            );
        }
        let shaper = Shaper::new(options, None)?;
        if !sources.iter().map(Source::readable).all(|source| is_export(&source)) {
            shaper.match_table(&sources, &[])?;
        }
        Ok(Self {
            linker: Linker::for_batch(options, &sources, &std::env::temp_dir(), progress, true)?,
            shaper,
            exported,
            sources,
            dataset_faults,
            warnings: [notes.losses, notes.warnings].concat(),
            streams_seen: StreamsSeen::default(),
        })
    }

    /// What `--state` and `--action` select, and whether they were given now and not to an export.
    pub fn selectors(&self, source: &Source, options: &Options) -> Result<(Selectors, bool)> {
        let [state, action] = FLAGS.map(|flag| options.export.setting::<Vec<String>>(flag));
        Ok(match (state?, action?) {
            (None, None) => (self.exported.get(&source.path).cloned().unwrap_or_default(), false),
            (state, action) => ([state, action].map(Option::unwrap_or_default), true),
        })
    }
}

/// The recordings of an export, whatever has become of it. An import would refuse an edited one, and
/// read a lossy one as another program's.
fn listed(root: &Path, options: &Options) -> Result<Option<Vec<Source>>> {
    let Some(index) = Index::read(root)? else { return Ok(None) };
    if index.archived && options.general.archive.is_empty() {
        return Ok(None);
    }
    let exporter = reader_of(&index.target, &options.registry);
    let source = |listed: Listed| Source {
        name: listed.name.clone(),
        path: root.to_owned(),
        inner_name: None,
        origin: Origin::Ours(Ours::Listed(exporter.clone(), Box::new(listed))),
    };
    Ok(Some(index.listed_with(root, &options.general.archive)?.into_iter().map(source).collect()))
}
