//! NWB files of other writers. `docs/formats/nwb.md` says what becomes of what.

mod asides;
mod constants;
mod electrodes;
mod inventory;
mod keeper;
mod rows;
mod series;
mod session;
mod tables;
mod times;
mod types;
mod video;

use std::collections::HashMap;
use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Detection, Entry, Error, ImportOptions, Notes, Result, Revision};
use ca3_hdf5_io::{File, Group, is_hdf5};
use ca3_ingest::time::{TimeOptions, Zone};

use self::electrodes::UsedElectrodes;
use self::inventory::{Found, Holder};
use self::keeper::Keeper;
use self::types::Types;
use crate::layout::objects::node::{PATH, TYPE};

/// All of a file's times count from its `timestamps_reference_time`.
const CLOCK: &str = "session";
const VERSION: &str = "nwb_version";
/// The revision from which objects with no times are kept so that they can be written again.
pub(crate) const WITH_OBJECTS: Revision = Revision(3);

type Metadata = Vec<(String, String)>;

/// What describing a file's streams needs and turns up.
struct Reading {
    keeper: Keeper,
    electrodes: UsedElectrodes,
    /// Whether to read as revision 2 does.
    is_corrected: bool,
    notes: Notes,
}

/// A stream that has been described, and whose samples are not read yet.
#[allow(clippy::large_enum_variant, reason = "there is one per stream")]
enum Source {
    Rows(rows::Rows),
    Video(video::Video),
}

pub(crate) fn detect(path: &Path) -> Detection {
    let is_nwb = |file: File| {
        matches!(file.attribute(VERSION), Ok(Some(_))) || matches!(file.get(VERSION), Ok(Some(_)))
    };
    match is_hdf5(path).then(|| File::open(path)) {
        Some(Ok(file)) => {
            if is_nwb(file) {
                Detection::Certain
            } else {
                Detection::No
            }
        }
        Some(Err(_)) if path.extension().is_some_and(|it| it == "nwb") => Detection::Certain,
        _ => Detection::No,
    }
}

pub(crate) fn open(path: &Path, options: &ImportOptions) -> Result<Entry> {
    let keeps_objects = options.revision >= WITH_OBJECTS;
    let (path, options) = (path.to_owned(), TimeOptions::parse(options)?);
    let basis = vec![path.clone()];
    let entry =
        Entry::new(move |sink, _| read(&*File::open(&path)?, &options, keeps_objects, sink));
    Ok(entry.based_on(basis))
}

fn read(
    file: &Group,
    options: &TimeOptions,
    keeps_objects: bool,
    sink: &mut dyn Sink,
) -> Result<Notes> {
    require_version_2(file)?;
    let mut notes = Notes::default();
    let mut keeper = Keeper::new(Types::of(file, &mut notes), keeps_objects);
    let (found, mut metadata) = inventory::take(file, &mut keeper, &mut notes)?;
    if let Err(error) = asides::report(file, &found, keeps_objects, &mut notes) {
        notes.pass_over(error.to_string());
    }
    let zone = options.zone.as_ref().map(Zone::rules);
    sink.add_clock(session::clock(file, zone.as_ref(), &mut metadata, &mut notes))?;
    keeper.attach(None, sink, &mut notes)?;

    let mut reading = Reading {
        keeper,
        electrodes: UsedElectrodes::default(),
        is_corrected: options.is_corrected,
        notes,
    };
    let mut samples = 0;
    for (found, name) in found.iter().zip(stream_names(&found)) {
        let (count, is_added) = match reading.describe(found, name) {
            Ok(Source::Rows(rows)) => (rows.copy(sink, &mut reading.notes)?, true),
            Ok(Source::Video(video)) => {
                video.copy(sink, &mut reading.notes).map(|it| (it, it > 0))?
            }
            Err(error) => ca3_ingest::lose(error, &mut reading.notes).map(|()| (0, false))?,
        };
        samples += count;
        match is_added {
            true => reading.keeper.attach(Some(name), sink, &mut reading.notes)?,
            false => reading.keeper.forget_arrays(),
        }
    }
    let Reading { electrodes, mut notes, mut keeper, .. } = reading;
    metadata.extend(electrodes.rest(file, &mut keeper, &mut notes)?);
    keeper.attach(None, sink, &mut notes)?;
    if samples == 0 {
        notes.warn(format!("{}: it holds no samples", file.file_path().display()));
    }
    metadata.iter().try_for_each(|(key, value)| sink.add_metadata(key, value))?;
    notes.points_elsewhere |= file.has_led_elsewhere();
    Ok(notes)
}

impl Reading {
    fn describe(&mut self, found: &Found, name: &str) -> Result<Source> {
        let mut source = match found.holder {
            Holder::Series => self.series(found, name)?,
            Holder::Intervals => Source::Rows(self.intervals(&found.group, name)?),
            Holder::Events => Source::Rows(self.events(&found.group, name)?),
            Holder::Units => Source::Rows(self.spikes(&found.group, name)?),
        };
        let metadata = match &mut source {
            Source::Rows(rows) => &mut rows.stream.metadata,
            Source::Video(video) => &mut video.metadata,
        };
        metadata.push((PATH.into(), found.path.clone()));
        metadata.extend(types::name(&found.group).map(|ty| (TYPE.into(), ty)));
        if !matches!(found.holder, Holder::Events) {
            metadata.extend(self.keeper.stream(&found.group));
        }
        Ok(source)
    }
}

fn require_version_2(file: &Group) -> Result<()> {
    let problem = match file.text_attribute(VERSION)? {
        Some(version) if !version.trim_start_matches("NWB-").starts_with("1.") => return Ok(()),
        None if file.get(VERSION)?.is_none() => "it has no nwb_version; try --from hdf5",
        _ => "it is in NWB 1, another format; convert it to NWB 2, or try --from hdf5",
    };
    Err(Error::file(file.file_path(), problem))
}

/// Each object's own name, or its whole path where two have the same.
fn stream_names(found: &[Found]) -> Vec<&str> {
    let mut counts = HashMap::new();
    found.iter().for_each(|found| *counts.entry(found.name()).or_insert(0) += 1);
    found.iter().map(|it| if counts[it.name()] == 1 { it.name() } else { &it.path }).collect()
}
