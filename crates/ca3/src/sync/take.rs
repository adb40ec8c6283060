//! The links that are sought in one recording.

use ca3_core::{Catalog, Recording};
use ca3_format::{Error, Result};
use ca3_recipe::{Mistake, Prepared};
use ca3_sync::{Found, Refusal, Search};
use ca3_timesync::{Devices, Link, Linked, Placement, Plan};

use super::settings::{TIMECODE, sides};
use super::signals::Signals;
use super::subject::{Subject, stream_of};
use super::{evidence, timecode};
use crate::Options;

const NEAR_NS: i64 = 1_000_000_000;

#[derive(Clone, Copy)]
pub(super) enum Aim<'a> {
    /// To move each A. Its `--offset` is the search's start.
    Move,
    /// To measure what remains after the offsets, or under a stored plan.
    Audit(Option<&'a Plan>),
}

pub(super) struct Wanted {
    pub sync: String,
    /// The streams of A and B.
    pub ends: [usize; 2],
    /// `None` for timecodes.
    pub subjects: Option<[Subject; 2]>,
    pub search: Search,
}

pub(super) struct Take<'a> {
    pub wanted: Vec<Wanted>,
    pub signals: Signals<'a>,
    devices: Devices<'a>,
}

impl<'a> Take<'a> {
    pub fn new(
        recording: &'a dyn Recording,
        options: &Options,
        links: &[String],
        aim: Aim<'_>,
    ) -> Result<Self> {
        let (catalog, rows) = (recording.catalog(), options.timesync_for(recording));
        let (prepared, mut wanted) = (Prepared::all(recording)?, Vec::new());
        for link in links {
            let want = |ends, subjects| Wanted {
                sync: link.clone(),
                ends,
                subjects,
                search: Search::default(),
            };
            if link == TIMECODE {
                let pairs = timecode::pairs(recording, rows.reference.as_ref())?;
                wanted.extend(pairs.into_iter().map(|ends| want(ends, None)));
            } else if let Some(subjects) = subjects(link, prepared.catalog())? {
                wanted.push(want(subjects.each_ref().map(|it| it.stream), Some(subjects)));
            }
        }
        let ends: Vec<_> = wanted.iter().map(|wanted| wanted.ends).collect();
        let devices = Devices::new(catalog, &rows, &ends);
        for (number, wanted) in wanted.iter_mut().enumerate() {
            // Streams that claim one clock are more likely a little apart than a whole period.
            wanted.search.start_ns =
                if matches!(aim, Aim::Move) { devices.start_ns(number) } else { Some(0) };
        }
        let placement = match aim {
            Aim::Move => Placement::new(recording, devices.options())?,
            Aim::Audit(None) => Placement::new(recording, &rows)?,
            Aim::Audit(Some(plan)) => Placement::replay(recording, plan)?,
        };
        Ok(Self { wanted, signals: Signals::new(prepared, placement), devices })
    }

    /// The options under which the streams are where these links, one for each wanted, put them.
    pub fn join(self, links: Vec<Link>) -> Result<ca3_timesync::Options> {
        Ok(self.devices.join(&self.signals.placement, links)?)
    }

    /// The same links, each with what it moves or how well it closes its circle.
    pub fn joined(self, links: Vec<Link>) -> Result<Vec<Link>> {
        Ok(self.join(links)?.linked.map(Linked::into_links).unwrap_or_default())
    }

    /// From this recording's own evidence.
    pub fn find(&self, link: usize) -> Result<Link> {
        let wanted = &self.wanted[link];
        let Some(subjects) = &wanted.subjects else { return timecode::link(&self.signals, wanted) };
        match self.signals.search(subjects, wanted.search)? {
            Ok(found) => Ok(evidence::link(self.signals.named(wanted), &found)),
            Err(refusal) => Err(Error::Unfit(evidence::refused(&wanted.sync, subjects, refusal))),
        }
    }
}

impl Signals<'_> {
    /// The first attempt that succeeds, or why the first failed.
    pub fn search(
        &self,
        subjects: &[Subject; 2],
        search: Search,
    ) -> Result<Result<Found, Refusal>> {
        if let Some(reset) = subjects.iter().find(|it| self.placement.has_reset(it.stream)) {
            return Err(Error::Unfit(format!(
                "--sync: the clock of {} is reset during the recording, so no one offset fits it. Cut the \
                 recording there, or give that clock sync pairs",
                reset.text
            )));
        }
        let mut first = None;
        for readings in self.attempts(subjects)? {
            let [a, b] = self.both(&readings)?;
            match widely_then_near(search, |search| ca3_sync::find(&a, &b, search)) {
                Ok(found) => return Ok(Ok(found)),
                // Another reading of the same motion would repeat too, but might not show it.
                Err(refusal @ (Refusal::Periodic { .. } | Refusal::WindowsDisagree { .. })) => {
                    return Ok(Err(refusal));
                }
                Err(refusal) => first = first.or(Some(refusal)),
            }
            ca3_core::Cancellation::check()?;
        }
        Ok(Err(first.unwrap_or(Refusal::Unsuited)))
    }

    /// A link that has only its names yet.
    pub fn named(&self, wanted: &Wanted) -> Link {
        let mut link = Link::default();
        link.sync.clone_from(&wanted.sync);
        [link.stream, link.against] = wanted.ends.map(|stream| self.stream(stream).name.clone());
        link
    }
}

/// Among few offsets a weaker match beats chance, so where there is a start, its neighbourhood gets a second look.
pub(super) fn widely_then_near(
    search: Search,
    find: impl Fn(Search) -> Result<Found, Refusal>,
) -> Result<Found, Refusal> {
    find(search).or_else(|refusal| match (refusal, search.start_ns) {
        (Refusal::NothingInCommon, Some(_)) => {
            find(Search { within_ns: Some(NEAR_NS), ..search }).or(Err(refusal))
        }
        _ => Err(refusal),
    })
}

/// `None` if the recording lacks A, as some of a batch may.
fn subjects(link: &str, catalog: &Catalog) -> Result<Option<[Subject; 2]>> {
    let names: Vec<_> = catalog.streams.iter().map(|stream| stream.name.as_str()).collect();
    let is_known = |text: &str| stream_of(text, &names).is_some();
    let readable = sides(link).filter(|[a, _]| is_known(a));
    let Some([a, b]) = readable.min_by_key(|[_, b]| !is_known(b)) else { return Ok(None) };
    let wrong = |problem: String| {
        Error::from(Mistake::about(&["sync"], format!("--sync {link}: {problem}")))
    };
    let subjects =
        [Subject::new(a, catalog).map_err(wrong)?, Subject::new(b, catalog).map_err(wrong)?];
    if subjects[0].stream == subjects[1].stream {
        let name = names[subjects[0].stream];
        return Err(wrong(format!(
            "both sides are of the stream {name:?}, whose numbers share their times"
        )));
    }
    Ok(Some(subjects))
}
