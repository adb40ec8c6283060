//! Which clock each stream is on, and what links it to the reference.

use std::collections::BTreeMap;

use ca3_core::{Clock, Sink, SyncPair};
use ca3_format::{Error, Notes, Result};

use crate::source::{Context, Source};
use crate::sync;
use crate::table::Table;
use crate::time::{Era, SECOND};

const REFERENCE: &str = "reference";
/// The clock of streams that count from `start` beside streams in Unix time.
const SINCE_START: &str = "since start";

/// The clocks of a recording.
pub struct Clocks {
    reference: Clock,
    others: BTreeMap<String, Clock>,
    /// The clock of each source.
    pub of_sources: Vec<Clock>,
    /// The `start` of recording.toml, if no clock holds it.
    pub unused_start: Option<i64>,
}

impl Clocks {
    pub fn plan(
        sources: &[Source],
        sync_files: Vec<(Vec<String>, Table)>,
        context: Context<'_>,
        notes: &mut Notes,
    ) -> Result<Self> {
        let Context { settings, options, .. } = context;
        let mut names: Vec<_> =
            sources.iter().map(|source| settings.stream(&source.name).clock.clone()).collect();
        let mut others = BTreeMap::new();
        let mut reference_eras = Vec::new();
        for (place, table) in sync_files {
            let name = owner(&place, sources, &mut names).ok_or_else(|| {
                table.error("no stream or clock has this file's name. Name it after one, as in imu.sync.csv")
            })?;
            let (pairs, era) = sync::read(&table, options, notes)?;
            let mut clock = Clock::against(&name, REFERENCE);
            clock.pairs = pairs;
            if name == REFERENCE || others.insert(name.clone(), clock).is_some() {
                return Err(table.error(format!(
                    "the clock {name:?} is the reference or has another sync file"
                )));
            }
            reference_eras.extend(era.map(|era| (era, table.path)));
        }
        // The other columns of a timestamps file follow their camera, and have its times.
        for at in (1..sources.len()).filter(|&at| sources[at].place == sources[at - 1].place) {
            names[at] = names[at - 1].clone();
        }
        let mut names: Vec<_> =
            names.into_iter().map(|name| name.unwrap_or(REFERENCE.into())).collect();
        let on_reference = sources.iter().zip(&names).filter(|(_, name)| *name == REFERENCE);
        reference_eras.extend(
            on_reference.filter_map(|(source, _)| Some((source.era?, source.path.clone()))),
        );

        let start = settings.start_ns(options)?;
        let path_in =
            |wanted| reference_eras.iter().find(|(era, _)| *era == wanted).map(|(_, path)| path);
        if let Some(path) = path_in(Era::Local) {
            if path_in(Era::Unix).is_some() || start.is_some() {
                let problem = "its dates state no zone, but other times in the recording are in UTC. Give \
                               their zone with --time-zone, such as UTC or +02:00";
                return Err(Error::file(path, problem));
            }
            let path = path.display();
            notes.warn(format!(
                "{path}: its dates state no zone and were read as UTC. For another, use --time-zone"
            ));
        }
        let is_dated = path_in(Era::Unix).or(path_in(Era::Local)).is_some();
        let starts_late = |(source, name): (&Source, &String)| {
            name == REFERENCE && source.starts_after(2 * SECOND)
        };
        let is_far_from_zero = sources.iter().zip(&names).any(starts_late);
        for (source, name) in sources.iter().zip(&mut names).filter(|(_, name)| *name == REFERENCE)
        {
            let (path, stream) = (source.path.display(), &source.name);
            match (source.era, is_dated, start) {
                (Some(Era::File | Era::Relative), true, Some(start)) => {
                    let mut clock = Clock::against(SINCE_START, REFERENCE);
                    clock.pairs.push(SyncPair::new(0, start));
                    others.insert(SINCE_START.to_owned(), clock);
                    SINCE_START.clone_into(name);
                }
                (Some(Era::File), true, None) => {
                    *name = format!("{stream} file");
                    notes.warn(format!(
                        "{path} has no timestamps, but other streams are in Unix time, so its clock is not \
                         linked to theirs. Add {stream}.timestamps.csv or {stream}.sync.csv, or set `start` \
                         in recording.toml"
                    ));
                }
                (Some(Era::Relative), true, None) => notes.warn(format!(
                    "{path}: its times are not Unix times as other streams' are, so they will not line up. \
                     Add {stream}.sync.csv, or set `start` in recording.toml"
                )),
                (Some(Era::File), false, _) if is_far_from_zero => notes.warn(format!(
                    "{path} has no timestamps and is taken to start at time 0, while other streams start \
                     later. If that is wrong, add {stream}.timestamps.csv or {stream}.sync.csv"
                )),
                _ => {}
            }
        }

        for name in names.iter().filter(|name| *name != REFERENCE) {
            others.entry(name.clone()).or_insert_with(|| Clock::unlinked(name));
        }
        for (name, constants) in &settings.clocks {
            let clock = others.get_mut(name).ok_or_else(|| {
                settings.error(format!(
                    "[clocks.{name}]: no stream has a clock of its own with that name"
                ))
            })?;
            (clock.asymmetry_ns, clock.wander_ppm) = (constants.asymmetry_ns, constants.wander_ppm);
        }
        let mut reference = Clock::reference(REFERENCE);
        reference.utc_epoch_ns = if is_dated { Some(0) } else { start };
        let of_sources =
            names.iter().map(|name| others.get(name).unwrap_or(&reference).clone()).collect();
        let unused_start = start.filter(|_| is_dated && !others.contains_key(SINCE_START));
        Ok(Self { reference, others, of_sources, unused_start })
    }

    pub fn declare(&self, sink: &mut dyn Sink) -> Result<()> {
        for clock in [&self.reference].into_iter().chain(self.others.values()) {
            sink.add_clock(clock.clone())?;
        }
        Ok(())
    }
}

/// The clock that a sync file is about. A stream that names no clock gets one with its own name.
fn owner(place: &[String], sources: &[Source], clocks: &mut [Option<String>]) -> Option<String> {
    let name = place.last()?;
    let source = (sources.iter().position(|source| source.place == place))
        .or_else(|| sources.iter().position(|source| source.name == *name));
    match source {
        Some(at) => Some(clocks[at].get_or_insert_with(|| sources[at].name.clone()).clone()),
        None => clocks.iter().flatten().find(|clock| *clock == name).cloned(),
    }
}
