//! The surveys of earlier commands in one work folder, so that an unchanged input is not imported to be planned.

use std::collections::HashSet;
use std::sync::Mutex;

use ca3_archive::document;
use ca3_core::Hash;
use ca3_format::{Result, in_order, locked};
use ca3_timesync::{Consensus, Evidence};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::export::request::Request;
use crate::input::Source;
use crate::store::{Durability, key};
use crate::work::{Output, SURVEYS, Work};

/// What a survey that succeeded has found.
#[derive(Serialize, Deserialize)]
pub(super) struct Survey {
    pub work: Work,
    pub evidence: Evidence,
    /// Those of the whole recording.
    pub streams: Vec<String>,
}

#[derive(Default)]
pub(in crate::export) struct Memory {
    /// What all of a command's surveys depend on. `None` if they are not to be remembered.
    setting: Option<String>,
    stored: HashSet<String>,
    /// An object store gets them with the plan, so that a command that is refused leaves nothing there.
    unsent: Mutex<Vec<(String, Vec<u8>)>>,
}

impl Memory {
    pub(super) fn open(request: &Request, output: &Output) -> Result<Self> {
        // With pooled evidence, a recording's rows depend on the others.
        if request.options.sync.pool || !(output.is_guarded() || output.is_remote()) {
            return Ok(Self::default());
        }
        // Another build of the program may decide otherwise.
        let program = std::env::current_exe().and_then(std::fs::metadata).ok();
        let setting = (
            (env!("CARGO_PKG_VERSION"), program.map(|it| (it.len(), it.modified().ok()))),
            (ca3_timesync::Plan::VERSION, request.exporter.rules()),
            request.identity(),
        );
        let stored = output.children(SURVEYS)?.into_iter().collect();
        Ok(Self { setting: Some(format!("{setting:?}")), stored, unsent: Mutex::default() })
    }

    /// The name of the survey of an input with this fingerprint, as things now stand.
    pub(super) fn name(
        &self,
        request: &Request,
        (source, fingerprint): (&Source, Hash),
        consensus: &Consensus,
    ) -> Option<String> {
        let input = (fingerprint, &source.name, &source.path, crate::input::absolute(&source.path));
        let shaping = (request.shaper.place_of(&source.name), request.shaper.model.get());
        let all = format!("{:?}", (self.setting.as_ref()?, input, shaping, consensus));
        Some(format!("{:.32}.json", Hash::of(all.as_bytes())))
    }

    /// `None` also for one that a power cut has torn.
    pub(super) fn recall(&self, output: &Output, name: &str) -> Result<Option<Survey>> {
        let bytes =
            if self.stored.contains(name) { output.read(&key(SURVEYS, name))? } else { None };
        Ok(bytes.and_then(|bytes| document::parse(&bytes, name.as_ref()).ok()))
    }

    pub(super) fn remember(&self, output: &Output, name: &str, survey: &Survey) -> Result<()> {
        let (key, bytes) = (key(SURVEYS, name), document::to_bytes(survey, name.as_ref())?);
        match output.is_remote() {
            true => locked(&self.unsent).push((key, bytes)),
            false => drop(output.create(&key, &bytes, Durability::Cached)?),
        }
        Ok(())
    }

    /// Once the plan is saved.
    pub fn send(&self, output: &Output) -> Result<()> {
        let unsent = std::mem::take(&mut *locked(&self.unsent));
        in_order(unsent.par_iter().map(|(key, bytes)| output.replace(key, bytes))).map(drop)
    }
}
