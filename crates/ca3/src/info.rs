//! `ca3 info`.

use std::path::{Path, PathBuf};

use ca3_core::{Ca3File, Catalog, ContainerError, Hash, Recording};
use ca3_format::{Error, Notes};
use serde::Serialize;

use crate::input::{self, Opened};
use crate::new_file::scratch_in;
use crate::{Options, Result};

/// What a recording holds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// Its name.
    pub name: String,
    /// The content hash in its seal, which this does not check. `None` if it is not sealed with one.
    pub hash: Option<Hash>,
    /// Its streams, in the order of the catalog.
    pub streams: Vec<StreamInfo>,
    /// Its descriptors.
    #[serde(with = "ca3_core::json")]
    pub catalog: Catalog,
    /// What the user should hear about it.
    #[serde(flatten)]
    pub notes: Notes,
}

/// The extent of one stream.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StreamInfo {
    /// Its name.
    pub name: String,
    /// How many samples it has.
    pub samples: u64,
    /// Its earliest time, on its own clock.
    pub start_ns: Option<i64>,
    /// Its latest time, on its own clock.
    pub end_ns: Option<i64>,
}

/// Describes each recording of an input. Of a CA3 file only the index is read, and one that is still being
/// written is shown as of its last checkpoint.
pub fn info(path: &Path, options: &Options) -> Result<Vec<Info>> {
    let (sources, mut general) = input::find(&[PathBuf::from(path)], options)?;
    let describe = |source: &input::Source| {
        let scratch = scratch_in(&std::env::temp_dir())?;
        let staged = source.stage(scratch.path(), options)?;
        let (path, mut notes) = (&source.path, staged.notes.clone());
        notes.extend(std::mem::take(&mut general));
        let file = match source.open(&staged) {
            Err(
                error @ Error::Recording(ca3_core::Error::File {
                    problem: ContainerError::Unsealed,
                    ..
                }),
            ) if path.is_file() => {
                let live = Ca3File::open_live(path)?;
                if live.catalog().streams.is_empty() {
                    return Err(error.into());
                }
                notes.lose(format!("{error}. It is shown as of its last checkpoint"));
                Opened::File(live.into())
            }
            opened => opened?,
        };
        let streams = (0..file.catalog().streams.len()).map(|stream| stream_info(&file, stream));
        let streams = streams.collect::<Result<_>>()?;
        Ok(Info {
            name: source.name.clone(),
            hash: file.recorded_hash(),
            streams,
            catalog: file.catalog().clone(),
            notes,
        })
    };
    let all: Vec<Info> = sources.iter().map(describe).collect::<Result<_>>()?;
    options.descriptions.check(all.iter().flat_map(|it| &it.streams).map(|it| &it.name))?;
    Ok(all)
}

fn stream_info(file: &Opened, index: usize) -> Result<StreamInfo> {
    let stream = &file.catalog().streams[index];
    let ticks = file.tick_range(index)?;
    let [start_ns, end_ns] =
        [ticks.as_ref().map(|ticks| *ticks.start()), ticks.as_ref().map(|ticks| *ticks.end())]
            .map(|tick| stream.tick.ticks_to_ns(tick?));
    Ok(StreamInfo {
        name: stream.name.clone(),
        samples: file.sample_count(index),
        start_ns,
        end_ns,
    })
}
