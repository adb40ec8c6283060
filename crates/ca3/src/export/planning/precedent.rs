//! The rate and the classes of streams that an export has decided already, and that an append keeps.

use std::collections::HashSet;

use ca3_core::Hash;
use ca3_format::Result;
use ca3_timesync::{Consensus, Evidence};

use crate::error::unless_damaged;
use crate::export::request::Request;
use crate::index::Listed;
use crate::work::{Output, Work};

/// The first recordings speak for all. They are several, since the first release decided for each alone.
const CONSULTED: usize = 9;

pub(super) struct Precedent {
    decided: Consensus,
    needs_one_rate: bool,
    sources: HashSet<Hash>,
}

impl Precedent {
    pub fn read(request: &Request, output: &Output, kept: &[Listed]) -> Result<Self> {
        let mut evidence = Vec::new();
        for listed in kept.iter().take(CONSULTED) {
            // The checks of the export report a damaged one.
            let manifest = unless_damaged(listed.read_manifest(&**output, ""))?;
            evidence.extend(manifest.map(|it| Evidence::of_plan(&it.plan)));
        }
        let needs_one_rate = request.exporter.has_one_rate();
        Ok(Self {
            decided: Consensus::of(&evidence, needs_one_rate),
            needs_one_rate,
            sources: kept.iter().map(|listed| listed.source).collect(),
        })
    }

    /// Its decisions, and for what they leave open, those that more recordings give.
    pub fn extended<'a>(&self, evidence: impl IntoIterator<Item = &'a Evidence>) -> Consensus {
        self.decided.clone().or(Consensus::of(evidence, self.needs_one_rate))
    }

    /// Whether the export has a work's recording, whose rows are then settled.
    pub fn holds(&self, work: &Work) -> bool {
        self.sources.contains(&work.source)
    }
}
