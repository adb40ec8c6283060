//! `--sync`: takes signals out of recordings, has `ca3-sync` match them, and hands the links to the plan.

mod command;
mod evidence;
mod media;
mod pool;
mod propose;
mod readings;
mod rotation;
mod series;
mod settings;
mod signals;
mod subject;
mod take;
mod timecode;

use std::collections::BTreeMap;
use std::sync::Mutex;

use ca3_core::Recording;
use ca3_format::{Result, locked};
use ca3_timesync::{Link, Plan};

pub use self::command::{FoundLink, SyncReport, sync};
use self::pool::Pooled;
pub(crate) use self::settings::{Settings, TIMECODE};
use self::take::{Aim, Take};
use crate::Options;

/// Finds the links of one command's recordings.
pub(crate) struct Linker<'a> {
    options: &'a Options,
    /// By the text of the link. An error is told for each recording.
    pooled: BTreeMap<String, Result<Pooled, String>>,
    /// By the recording's name, for one that is planned twice.
    found: Mutex<BTreeMap<String, ca3_timesync::Options>>,
}

impl<'a> Linker<'a> {
    /// One that takes each recording by itself.
    pub fn new(options: &'a Options) -> Self {
        Self { options, pooled: BTreeMap::new(), found: Mutex::default() }
    }

    /// The options for the rows of a recording's `chosen` streams. Evidence may come from any of the `whole`.
    pub fn rows_options(
        &self,
        name: &str,
        whole: &dyn Recording,
        chosen: &dyn Recording,
    ) -> Result<ca3_timesync::Options> {
        if self.options.sync.sync.is_empty() {
            return Ok(self.options.timesync_for(chosen));
        }
        let known = locked(&self.found).get(name).cloned();
        let options = match known {
            Some(options) => options,
            None => {
                let take = Take::new(whole, self.options, &self.options.sync.sync, Aim::Move)?;
                let links = self.find_all(&take)?;
                take.join(links)?
            }
        };
        locked(&self.found).insert(name.to_owned(), options.clone());
        Ok(options.for_streams(|_, stream| chosen.catalog().stream_index(stream).is_some()))
    }

    fn find_all(&self, take: &Take<'_>) -> Result<Vec<Link>> {
        (0..take.wanted.len()).map(|link| self.find(take, link)).collect()
    }

    /// What remains between the streams of each link, under the options or an export's `plan`. Nothing is moved.
    pub fn audit(&self, whole: &dyn Recording, plan: Option<&Plan>) -> Result<Vec<Result<Link>>> {
        if self.options.sync.sync.is_empty() {
            return Ok(Vec::new());
        }
        let take = Take::new(whole, self.options, &self.options.sync.sync, Aim::Audit(plan))?;
        Ok((0..take.wanted.len()).map(|link| self.find(&take, link)).collect())
    }

    fn find(&self, take: &Take<'_>, link: usize) -> Result<Link> {
        match self.pooled.get(&take.wanted[link].sync) {
            Some(pooled) => pool::share(pooled, take, link),
            None => take.find(link),
        }
    }
}

impl Options {
    /// The options that decide the rows of some streams of a recording, with what `sync` finds in it. It is
    /// for the Python package, and any release may change it.
    #[doc(hidden)]
    pub fn linked_timesync(
        &self,
        whole: &dyn Recording,
        chosen: &dyn Recording,
    ) -> crate::Result<ca3_timesync::Options> {
        if self.sync.sync.is_empty() {
            return Ok(self.timesync.clone());
        }
        self.sync.check_streams(whole.catalog().streams.iter().map(|stream| &stream.name))?;
        Ok(Linker::new(self).rows_options("", whole, chosen)?)
    }
}
