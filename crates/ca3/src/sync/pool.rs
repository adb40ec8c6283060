//! `--pool`: one offset for all the takes of a rig.

use std::path::Path;
use std::sync::Arc;

use ca3_format::{Error, Result};
use ca3_sync::{Found, Refusal, Search, Signal};
use ca3_timesync::Link;

use super::subject::Subject;
use super::take::{Aim, Take, widely_then_near};
use super::{Linker, evidence};
use crate::input::{Opened, Source};
use crate::new_file::scratch_in;
use crate::progress::run_stage_until;
use crate::{Options, Progress};

/// The signals of so many takes, evenly spread over the batch, are held at once.
const MOST_TAKES: usize = 32;

pub(super) struct Pooled {
    found: Found,
    takes: usize,
}

/// What one take has to say about one link.
struct Share {
    sync: String,
    subjects: [Subject; 2],
    search: Search,
    attempts: Vec<[Arc<Signal>; 2]>,
}

impl<'a> Linker<'a> {
    /// One for these sources, which first pools their evidence if the options ask for that. With `in_place`,
    /// an export is measured under its plan.
    pub fn for_batch(
        options: &'a Options,
        sources: &[Source],
        scratch: &Path,
        progress: &dyn Progress,
        in_place: bool,
    ) -> Result<Self> {
        let mut linker = Self::new(options);
        if !options.sync.pool || options.sync.sync.is_empty() {
            return Ok(linker);
        }
        let chosen: Vec<_> =
            sources.iter().step_by(sources.len().div_ceil(MOST_TAKES).max(1)).collect();
        let read = |_, source: &&Source| {
            let (source, scratch) = (source.readable(), scratch_in(scratch)?);
            let staged = source.stage(scratch.path(), options)?;
            let whole = source.open(&staged)?;
            let aim = match &whole {
                Opened::Export(export) if in_place => Aim::Audit(Some(&export.manifest().plan)),
                _ if in_place && options.report.max_lag.is_some() => Aim::Audit(None),
                _ => Aim::Move,
            };
            shares(&Take::new(&*whole, options, &options.sync.sync, aim)?)
        };
        // A take that cannot be read says so when its own turn comes.
        let all = run_stage_until(progress, "pooling", &chosen, read)?;
        let all: Vec<_> = all.into_iter().flatten().flatten().collect();
        for sync in &options.sync.sync {
            let shares: Vec<_> = all.iter().filter(|share| share.sync == *sync).collect();
            if let Some(first) = shares.first() {
                let told = |refusal| {
                    let reason = evidence::refused(sync, &first.subjects, refusal);
                    format!("with the evidence of {} takes pooled, {reason}", shares.len())
                };
                linker.pooled.insert(sync.clone(), pooled(&shares).map_err(told));
            }
        }
        Ok(linker)
    }
}

fn shares(take: &Take<'_>) -> Result<Vec<Share>> {
    let mut shares = Vec::new();
    for wanted in &take.wanted {
        let Some(subjects) = wanted.subjects.clone() else { continue };
        let attempts = take.signals.attempts(&subjects)?;
        let attempts = attempts.iter().map(|it| take.signals.both(it)).collect::<Result<_>>()?;
        shares.push(Share { sync: wanted.sync.clone(), subjects, search: wanted.search, attempts });
    }
    Ok(shares)
}

fn pooled(shares: &[&Share]) -> Result<Pooled, Refusal> {
    let mut first = None;
    for attempt in 0..shares.iter().map(|share| share.attempts.len()).max().unwrap_or(0) {
        let signals = shares.iter().filter_map(|share| share.attempts.get(attempt));
        let takes: Vec<_> = signals.map(|[a, b]| (&**a, &**b)).collect();
        match widely_then_near(shares[0].search, |search| ca3_sync::find_pooled(&takes, search)) {
            Ok(found) => return Ok(Pooled { found, takes: takes.len() }),
            Err(refusal) => first = first.or(Some(refusal)),
        }
    }
    Err(first.unwrap_or(Refusal::Unsuited))
}

/// A take's link under the pooled offset, which its own evidence must not contradict.
pub(super) fn share(pooled: &Result<Pooled, String>, take: &Take<'_>, link: usize) -> Result<Link> {
    let (wanted, signals) = (&take.wanted[link], &take.signals);
    let Pooled { found, takes } = pooled.as_ref().map_err(|reason| Error::Unfit(reason.clone()))?;
    let line = evidence::level_line(
        found.offset_ns,
        found.uncertainty_ns,
        signals.extent(wanted.ends[0])?,
    );
    let own = wanted.subjects.as_ref().map(|it| signals.search(it, wanted.search)).transpose()?;
    let mut link = signals.named(wanted);
    if let Some(Ok(own)) = own {
        link = evidence::link(link, &own);
        if !link.line.agrees_with(&line) {
            return Err(Error::Unfit(format!(
                "--sync {}: its own signals give an offset of {:.1} ms, and the pooled takes {:.1} ms. Leave \
                 it out of the batch, or do without --pool",
                wanted.sync,
                own.offset_ns as f64 / 1e6,
                found.offset_ns as f64 / 1e6,
            )));
        }
    }
    for [a, b, residual] in &mut link.pairs {
        *residual = b.saturating_sub(*a).saturating_sub(found.offset_ns);
    }
    (link.line, link.has_drift, link.takes) = (line, false, Some(*takes as u64));
    (link.method, link.score_ppm) = (found.method.name().to_owned(), (found.score * 1e6) as u32);
    Ok(link)
}
