//! The recordings to assess, and the checks of the exports that they belong to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ca3_format::{Error, Result};

use crate::index::{Index, Listed};
use crate::input::{self, Origin, Ours, Source};
use crate::subset::StreamsSeen;
use crate::sync::Linker;
use crate::{Options, Progress, dataset};

pub(super) struct Inputs<'a> {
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

        let mut dataset_faults = BTreeMap::new();
        let is_export = |source: &&Source| matches!(source.origin, Origin::Ours(_));
        let exports = || sources.iter().map(Source::readable).filter(is_export);
        for source in exports() {
            if !options.general.no_verify && !dataset_faults.contains_key(&source.path) {
                let checked =
                    dataset::check_at(&source.path, &options.registry, &mut notes, |files| {
                        files.check_bytes()
                    });
                let fault = checked.err().map(|error| error.to_string());
                dataset_faults.insert(source.path.clone(), fault);
            }
        }
        let chooses_rows = options.timesync != Default::default()
            || !(options.general.streams.is_empty() && options.general.exclude.is_empty());
        if chooses_rows && exports().next().is_some() {
            notes.warn(
                "flags that choose streams and rows do not apply to an export, which has its own",
            );
        }
        Ok(Self {
            linker: Linker::for_batch(options, &sources, &std::env::temp_dir(), progress, true)?,
            sources,
            dataset_faults,
            warnings: [notes.losses, notes.warnings].concat(),
            streams_seen: StreamsSeen::default(),
        })
    }
}

/// The recordings of an export, whatever has become of it. An import would refuse an edited one, and
/// read a lossy one as another program's.
fn listed(root: &Path, options: &Options) -> Result<Option<Vec<Source>>> {
    let Some(index) = Index::read(root)? else { return Ok(None) };
    let exporter = options.registry.exporter(&index.target)?;
    let source = |listed: Listed| Source {
        name: listed.name.clone(),
        path: root.to_owned(),
        inner_name: None,
        origin: Origin::Ours(Ours::Listed(exporter.clone(), Box::new(listed))),
    };
    Ok(Some(index.listed(root)?.into_iter().map(source).collect()))
}
