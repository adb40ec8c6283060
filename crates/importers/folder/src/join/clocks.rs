//! Which clock of the base a capture's own reference is.

use ca3_core::{Catalog, Clock, SyncPair};
use ca3_ingest::time::Era;

/// The capture's reference clock, where it is none of the base's.
const BESIDE: &str = "beside";

/// The clock that counts from a known date, with the Unix time of its zero. A simulator's bag has its stamps as the
/// reference, and only its recorder's clock is dated.
pub(super) fn dated_clock(catalog: &Catalog) -> Option<(&Clock, i64)> {
    let reference = catalog.reference_clock()?;
    let is_unix = |clock: &&Clock| {
        clock.pairs.first().is_some_and(|it| Era::of([it.time_ns; 2]) == Era::Unix)
    };
    let recorder = || catalog.clock("log").filter(is_unix).map(|clock| (clock, 0));
    reference.utc_epoch_ns.map(|epoch| (reference, epoch)).or_else(recorder)
}

/// How the capture's times stand to the base's.
pub(super) enum Relation {
    /// They count on this clock of the base, as their dates show.
    Same(String),
    /// Neither has a date, so they are taken to count from the zero of this clock.
    Assumed(String),
    /// They count on a clock of their own, which is linked if that can be done.
    Own(Clock),
}

impl Relation {
    /// `epoch` is the Unix time of the capture's zero.
    pub fn of(base: &Catalog, epoch: Option<i64>) -> Self {
        let Some(reference) = base.reference_clock() else {
            return Self::Own(Clock::reference(BESIDE));
        };
        match (epoch, dated_clock(base)) {
            (None, _) => Self::Assumed(reference.name.clone()),
            (Some(_), None) => Self::Own(Clock::unlinked(BESIDE)),
            (Some(own), Some((clock, epoch))) if own == epoch => Self::Same(clock.name.clone()),
            (Some(own), Some((clock, epoch))) => {
                let mut linked = Clock::against(BESIDE, &clock.name);
                linked.pairs.push(SyncPair::new(epoch.saturating_sub(own), 0));
                Self::Own(linked)
            }
        }
    }

    pub fn clock_name(&self) -> &str {
        match self {
            Self::Same(name) | Self::Assumed(name) => name,
            Self::Own(clock) => &clock.name,
        }
    }
}
