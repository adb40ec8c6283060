//! A recording's rows, and what each stream shows in them.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use ca3_core::{Batch, Kind, Ratio, Recording, Stream};
use rayon::prelude::*;

use crate::clock::{Route, clock_maps, pair_doubts};
use crate::episodes::Episodes;
use crate::layout::Remarks;
use crate::matching::Matches;
use crate::mentions::Mentions;
use crate::packed::Packed;
use crate::plan::{StreamPlan, require};
use crate::rows::Rows;
use crate::source::Source;
use crate::track::{Track, timeline_tracks};
use crate::{Episode, Plan, Policy, Result, Status, arrival, in_order, values};

/// A recording on one timeline.
///
/// A stream is addressed by its position in the recording's catalog. One that does not exist is
/// treated as having no samples.
#[derive(Debug)]
pub struct Alignment {
    pub(crate) plan: Plan,
    pub(crate) rows: Rows,
    pub(crate) streams: Vec<Aligned>,
    pub(crate) episodes: Episodes,
    pub(crate) batch_rows: usize,
    pub(crate) remarks: Remarks,
}

/// One stream of an alignment.
#[derive(Debug, Clone)]
pub(crate) struct Aligned {
    pub(crate) track: Arc<Track>,
    pub(crate) plan: StreamPlan,
    pub(crate) matches: Matches,
    /// Empty unless the plan has `carry_ns`.
    pub(crate) mentions: Mentions,
    /// The descriptor of a signal whose recording has a sample for each row.
    pub(crate) computed: Option<Stream>,
    /// The frame of each row, where rows were left out that gaps take theirs from.
    pub(crate) frames: Option<Packed>,
}

/// The source sample that a row shows of one stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Match {
    /// Its index in the stream; for a camera, in decode order.
    pub sample: u64,
    /// The same index, but for a camera in presentation order without hidden frames.
    pub frame_number: u64,
    /// Its PTS in the source video; with none, its tick minus the stream's first.
    pub pts: i64,
    /// Its time on its own clock.
    pub capture_ns: i64,
    /// Its time on the reference clock.
    pub time_ns: i64,
    /// Never [`Status::Gap`].
    pub status: Status,
}

impl Aligned {
    pub(crate) fn is_repeat(&self, row: usize) -> bool {
        let position = self.matches.position(row);
        position.is_some() && row > 0 && self.matches.position(row - 1) == position
    }

    pub(crate) fn matched(&self, row: usize) -> Option<Match> {
        let (track, source) = (&self.track, &self.track.source);
        let item = track.item_at(self.matches.position(row)?);
        let sample = source.sample_of(item);
        let status = match (source.has_absent_value(sample), self.is_repeat(row)) {
            (true, _) => Status::Absent,
            (false, true) => Status::Repeat,
            (false, false) => Status::Ok,
        };
        let capture_ns = source.own_time(sample)?;
        let time_ns = track.route.map(source, sample, capture_ns)?;
        Some(Match {
            sample,
            frame_number: item as u64,
            pts: source.pts(sample),
            capture_ns,
            time_ns,
            status,
        })
    }

    pub(crate) fn uncertainty(&self, sample: u64, own_time: i64) -> Option<i64> {
        self.track.route.uncertainty(&self.track.source, sample, own_time)
    }

    /// Whether it is a signal or camera with samples, none of which any row shows.
    pub(crate) fn meets_no_row(&self, rows: usize) -> bool {
        let sampled = self.plan.policy.is_some() && self.track.source.item_count() > 0;
        sampled && (0..rows).all(|row| self.matches.position(row).is_none())
    }
}

/// The streams on the timeline of a stored plan.
pub(crate) fn replayed_tracks(recording: &dyn Recording, plan: &Plan) -> Result<Vec<Track>> {
    let catalog = recording.catalog();
    plan.check(catalog)?;
    let maps = clock_maps(catalog, &plan.clocks);
    in_order(catalog.streams.par_iter().enumerate().map(|(index, stream)| {
        let planned = plan.stream(&stream.name);
        let source = Source::read(recording, index, planned.time.as_ref())?;
        let has_items =
            planned.regular.last().is_none_or(|last| last.last_item < source.item_count() as u64);
        require(has_items, || format!("it evens out samples that {:?} lacks", stream.name))?;
        let route = Route::new(catalog, &maps, &source, &planned);
        Track::new(source, route, planned.dejitter)
    }))
}

impl Alignment {
    /// Rebuilds the rows of a stored plan, with integer arithmetic only and no new decision.
    pub fn replay(recording: &dyn Recording, plan: &Plan) -> Result<Self> {
        let tracks = replayed_tracks(recording, plan)?;
        let rows = Rows::build(&plan.rows, plan.rate, &timeline_tracks(&tracks)?)?;
        let (planned, found) = (plan.rows.count, rows.len() as u64);
        require(planned == found, || {
            format!("it has {planned} rows, and the recording's times give {found}")
        })?;
        Self::assemble(recording, plan.clone(), tracks, rows, Remarks::default())
    }

    pub(crate) fn assemble(
        recording: &dyn Recording,
        plan: Plan,
        tracks: Vec<Track>,
        rows: Rows,
        mut remarks: Remarks,
    ) -> Result<Self> {
        let marks = tracks.iter().find(|track| Some(track.name()) == plan.episodes.as_ref());
        let episodes = Episodes::new(&rows, marks);
        let streams = in_order(tracks.into_par_iter().enumerate().map(|(index, track)| {
            let (is_followed, plan) = (plan.rows.follows(track.name()), plan.stream(track.name()));
            let matches = Matches::new(&track, &plan, &rows, is_followed);
            let mentions = plan.carry_ns.map(|_| Mentions::read(recording, index, &track));
            Ok(Aligned {
                mentions: mentions.transpose()?.unwrap_or_default(),
                track: Arc::new(track),
                plan,
                matches,
                computed: None,
                frames: None,
            })
        }))?;
        let batch_rows = values::batch_rows(recording, &streams)?;
        remarks.doubts.splice(0..0, pair_doubts(recording.catalog(), &plan));
        Ok(Self { plan, rows, streams, episodes, batch_rows, remarks })
    }

    /// Every decision behind this alignment.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The nominal number of rows per second.
    pub fn rate(&self) -> Ratio {
        self.plan.rate.ratio()
    }

    /// The number of rows. It is zero only for a recording without a sample.
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Each row's time on the reference clock. Times never fall; they repeat only where the
    /// reference stream's do.
    pub fn row_times(&self) -> &[i64] {
        &self.rows.times
    }

    /// The row ranges between long pauses. Together they hold every row.
    pub fn runs(&self) -> &[Range<usize>] {
        &self.rows.runs
    }

    /// The rows of each interval of [`Options::episodes`](crate::Options::episodes), cut at long
    /// pauses; without that option, the runs. Intervals with no row are left out, and the
    /// [`summary`](Self::summary) lists them.
    pub fn episodes(&self) -> &[Episode] {
        &self.episodes.found
    }

    /// The row whose window holds a time. A window reaches halfway to the neighbouring rows.
    pub fn row_at(&self, time_ns: i64) -> Option<usize> {
        self.rows.at(time_ns)
    }

    /// Whether a stream is matched to rows, as signals and cameras are.
    pub fn is_matched(&self, stream: usize) -> bool {
        self.streams.get(stream).is_some_and(|aligned| aligned.plan.policy.is_some())
    }

    /// The sample that a row shows; `None` in a gap.
    pub fn matched(&self, stream: usize, row: usize) -> Option<Match> {
        self.streams.get(stream)?.matched(row)
    }

    /// What a row holds of a stream.
    pub fn status(&self, stream: usize, row: usize) -> Status {
        self.matched(stream, row).map_or(Status::Gap, |matched| matched.status)
    }

    /// The frame number that a camera's video shows in each row. A gap shows the frame of the row
    /// before, or at the start the first that any row shows. Empty for a camera without a frame.
    pub fn shown_frames(&self, stream: usize) -> Vec<u64> {
        let Some(Aligned { track, matches, frames, .. }) = self.streams.get(stream) else {
            return Vec::new();
        };
        if let Some(frames) = frames {
            return frames.iter().map(|frame| frame as u64).collect();
        }
        if track.source.item_count() == 0 {
            return Vec::new();
        }
        let frames =
            || (0..self.row_count()).map(|row| Some(track.item_at(matches.position(row)?) as u64));
        let mut shown = frames().flatten().next().unwrap_or(0);
        let fill = |frame: Option<u64>| {
            shown = frame.unwrap_or(shown);
            shown
        };
        frames().map(fill).collect()
    }

    /// The times on the reference clock of a batch of any stream, which starts at `first_sample`.
    pub fn reference_times(&self, stream: usize, first_sample: u64, batch: &Batch) -> Vec<i64> {
        let Some(Aligned { track, .. }) = self.streams.get(stream) else { return Vec::new() };
        let own =
            (first_sample..).zip(track.source.base.own_times(batch)).zip(batch.ticks.values());
        own.map(|((sample, time), &ticks)| track.timeline_time(sample, time, ticks)).collect()
    }

    /// The same for the ends of intervals, clamped to 64 bits. Empty for any other kind of stream.
    pub fn reference_end_times(&self, stream: usize, first_sample: u64, batch: &Batch) -> Vec<i64> {
        let ends = || {
            let track = &self.streams.get(stream)?.track;
            let stream =
                Some(&track.source.stream).filter(|stream| stream.kind == Kind::Intervals)?;
            let ends = batch
                .times
                .get(stream.time_index(Stream::END)?)?
                .as_primitive_opt::<Int64Type>()?;
            Some(
                (first_sample..)
                    .zip(ends.values())
                    .map(|(sample, &end)| track.end_time(sample, end))
                    .collect(),
            )
        };
        ends().unwrap_or_default()
    }

    /// The standard error of each of [`reference_times`](Self::reference_times), in nanoseconds;
    /// `None` where it is unknown.
    pub fn uncertainties(
        &self,
        stream: usize,
        first_sample: u64,
        batch: &Batch,
    ) -> Vec<Option<i64>> {
        let Some(aligned) = self.streams.get(stream) else { return Vec::new() };
        let own = (first_sample..).zip(aligned.track.source.base.own_times(batch));
        own.map(|(sample, time)| aligned.uncertainty(sample, time?)).collect()
    }

    /// Fails if a camera or a sampled signal has samples but meets no row: the check for a target
    /// in which such a stream would be nothing but filled-in values.
    pub fn require_every_stream(&self) -> Result<()> {
        self.require_streams(|_| true)
    }

    /// The same for some of the streams.
    #[doc(hidden)]
    pub fn require_streams(&self, is_wanted: impl Fn(usize) -> bool) -> Result<()> {
        let sampled = self.by_name().filter(|(index, aligned)| {
            let is_read = aligned.computed.is_none() && self.row_count() > 0;
            is_read && aligned.plan.policy != Some(Policy::Hold) && is_wanted(*index)
        });
        match sampled
            .map(|(_, aligned)| aligned)
            .find(|aligned| aligned.meets_no_row(self.row_count()))
        {
            Some(aligned) => Err(arrival::why_unmet(self, aligned.track.name())),
            None => Ok(()),
        }
    }

    /// The streams in an order that survives a round trip, which the catalog's need not.
    pub(crate) fn by_name(&self) -> impl Iterator<Item = (usize, &Aligned)> {
        let mut streams: Vec<_> = self.streams.iter().enumerate().collect();
        streams.sort_by_key(|(_, aligned)| aligned.track.name());
        streams.into_iter()
    }
}
