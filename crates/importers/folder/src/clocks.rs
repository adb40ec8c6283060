//! Which clock each stream is on, and what links it to the reference.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ca3_core::{Clock, Sink, SyncPair};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::time::READ_AS_UTC;
use ca3_ingest::time::wraps::Counter;

use crate::source::{Context, Source};
use crate::sync;
use crate::table::Table;
use crate::time::{Era, SECOND};

pub const REFERENCE: &str = "reference";
/// The clock of streams that count from `start` beside streams in Unix time.
const SINCE_START: &str = "since start";

/// The clocks of a recording.
pub struct Clocks {
    reference: Clock,
    others: BTreeMap<String, Clock>,
    /// The name of each source's clock; `None` for the reference.
    of_sources: Vec<Option<String>>,
    /// The `start` of recording.toml, if no clock holds it.
    pub unused_start: Option<i64>,
    /// The reference times in sync files that may start again, by the names of their clocks.
    pub counters: Vec<(String, Counter)>,
}

impl Clocks {
    /// `dated` is a recording with dates, to which these sources are added.
    pub fn plan(
        sources: &[Source],
        sync_files: Vec<(Vec<String>, Table)>,
        dated: Option<&Path>,
        context: Context<'_>,
        notes: &mut Notes,
    ) -> Result<Self> {
        let Context { settings, options, .. } = context;
        let stated = sources.iter().map(|source| settings.stream(&source.name).clock.clone());
        let mut clocks = Self {
            reference: Clock::reference(REFERENCE),
            others: BTreeMap::new(),
            of_sources: stated.map(|name| name.filter(|name| name != REFERENCE)).collect(),
            unused_start: None,
            counters: Vec::new(),
        };
        let mut eras = Vec::from_iter(dated.map(|path| (Era::Unix, path.to_owned())));
        for (place, table) in sync_files {
            let (pairs, era, counter) = sync::read(&table, options, notes)?;
            let name =
                clocks.link(&place, pairs, sources).map_err(|problem| table.error(problem))?;
            clocks.counters.extend(counter.map(|counter| (name, counter)));
            eras.extend(era.map(|era| (era, table.path)));
        }
        // The other columns of a timestamps file follow their camera, and have its times.
        for at in (1..sources.len()).filter(|&at| sources[at].place == sources[at - 1].place) {
            clocks.of_sources[at] = clocks.of_sources[at - 1].clone();
        }
        let sharing = clocks.on_reference(sources);
        eras.extend(
            sharing.iter().filter_map(|(_, source)| Some((source.era?, source.path.clone()))),
        );

        let start = settings.start_ns(options)?;
        if is_dated(&eras, start.is_some(), notes)? {
            clocks.reference.utc_epoch_ns = Some(0);
            clocks.place_undated(&sharing, start, notes);
        } else {
            clocks.reference.utc_epoch_ns = start;
            warn_of_assumed_starts(&sharing, notes);
        }
        for name in clocks.of_sources.iter().flatten() {
            clocks.others.entry(name.clone()).or_insert_with(|| Clock::unlinked(name));
        }
        for (name, constants) in &settings.clocks {
            let unknown =
                || settings.error(format!("[clocks.{name}]: no stream is on a clock of that name"));
            let clock = clocks.others.get_mut(name).ok_or_else(unknown)?;
            (clock.asymmetry_ns, clock.wander_ppm) = (constants.asymmetry_ns, constants.wander_ppm);
        }
        Ok(clocks)
    }

    /// The clock of the source at a position.
    pub fn of_source(&self, source: usize) -> &Clock {
        let own = self.of_sources[source].as_ref().and_then(|name| self.others.get(name));
        own.unwrap_or(&self.reference)
    }

    /// The pairs of a clock that has a sync file.
    pub fn measured_pairs(&mut self, name: &str) -> Option<&mut Vec<SyncPair>> {
        let pairs = &mut self.others.get_mut(name)?.pairs;
        (!pairs.is_empty() && name != SINCE_START).then_some(pairs)
    }

    pub fn declare(&self, sink: &mut dyn Sink) -> Result<()> {
        for clock in [&self.reference].into_iter().chain(self.others.values()) {
            sink.add_clock(clock.clone())?;
        }
        Ok(())
    }

    fn on_reference<'a>(&self, sources: &'a [Source]) -> Vec<(usize, &'a Source)> {
        sources.iter().enumerate().filter(|&(at, _)| self.of_sources[at].is_none()).collect()
    }

    /// Gives the pairs of the sync file at `place` to the clock that it is named after, and returns that name.
    fn link(
        &mut self,
        place: &[String],
        pairs: Vec<SyncPair>,
        sources: &[Source],
    ) -> Result<String, String> {
        let name = owner(place, sources, &mut self.of_sources).ok_or(
            "no stream or clock has this file's name. Name it after one, as in imu.sync.csv",
        )?;
        let mut clock = Clock::against(&name, REFERENCE);
        clock.pairs = pairs;
        match name == REFERENCE || self.others.insert(name.clone(), clock).is_some() {
            true => Err(format!("the clock {name:?} is the reference or has another sync file")),
            false => Ok(name),
        }
    }

    /// Deals with the sources that count from zero on a reference clock in Unix time.
    fn place_undated(
        &mut self,
        sharing: &[(usize, &Source)],
        start: Option<i64>,
        notes: &mut Notes,
    ) {
        self.unused_start = start;
        for &(at, source) in sharing {
            let (path, stream) = (source.path.display(), &source.name);
            match (source.era, start) {
                (Some(Era::File | Era::Relative), Some(start)) => {
                    let mut clock = Clock::against(SINCE_START, REFERENCE);
                    clock.pairs.push(SyncPair::new(0, start));
                    self.others.insert(SINCE_START.to_owned(), clock);
                    (self.of_sources[at], self.unused_start) = (Some(SINCE_START.to_owned()), None);
                }
                (Some(Era::File), None) => {
                    self.of_sources[at] = Some(format!("{stream} file"));
                    notes.warn(format!(
                        "{path} has no timestamps, but other streams are in Unix time, so its clock \
                         is not linked to theirs unless --sync does that. Or add {}, or set `start` \
                         in recording.toml",
                        source.timing_file()
                    ));
                }
                (Some(Era::Relative), None) => notes.warn(format!(
                    "{path}: its times are not Unix times as other streams' are, so they will not \
                     line up unless --sync links them. Or add {stream}.sync.csv, or set `start` in \
                     recording.toml"
                )),
                _ => {}
            }
        }
    }
}

/// Whether any of the files on the reference clock has dates or Unix times.
fn is_dated(eras: &[(Era, PathBuf)], has_start: bool, notes: &mut Notes) -> Result<bool> {
    let file_in = |wanted| eras.iter().find(|(era, _)| *era == wanted).map(|(_, path)| path);
    let Some(local) = file_in(Era::Local) else { return Ok(file_in(Era::Unix).is_some()) };
    if file_in(Era::Unix).is_some() || has_start {
        let problem = "its dates state no zone, but other times in the recording are in UTC. Give \
                       their zone with --time-zone, such as UTC or +02:00";
        return Err(Error::file(local, problem));
    }
    notes.warn(format!("{}: {READ_AS_UTC}", local.display()));
    Ok(true)
}

/// A logger that counts from its start-up does not share its zero with a video.
fn warn_of_assumed_starts(sharing: &[(usize, &Source)], notes: &mut Notes) {
    if !sharing.iter().any(|(_, source)| source.starts_after(2 * SECOND)) {
        return;
    }
    for (_, source) in sharing.iter().filter(|(_, source)| source.era == Some(Era::File)) {
        notes.warn(format!(
            "{} has no timestamps and is taken to start at time 0, while other streams start \
             later. If that is wrong, add {}",
            source.path.display(),
            source.timing_file()
        ));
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
