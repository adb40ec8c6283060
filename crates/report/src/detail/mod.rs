//! What the page draws of one recording, in bounded room.

mod clock;
mod descriptors;
mod labels;
mod thumbnails;

use std::cmp::Reverse;

use ca3_core::{Kind, Recording};
use serde::Serialize;

use self::clock::ClockPlot;
use self::descriptors::Descriptors;
use self::labels::Label;
use self::thumbnails::Thumbnails;
use crate::bins::{Bin, Bins, share_room};
use crate::streams::{Lane, Measured};
use crate::timing::Survey;
use crate::words::name;
use crate::{Options, StreamTiming, clocks};

/// How much a recording may put on the page. All of it together stays under 5 MB.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Room {
    /// Up to about 45 bytes each.
    bins: usize,
    streams: usize,
    clocks: usize,
    /// The points of fitted lines.
    fit_points: usize,
    labels: usize,
    pictures: usize,
    picture_bytes: usize,
    text_bytes: usize,
}

impl Room {
    pub fn one_of(recordings: usize) -> Self {
        let part = |whole: usize| whole / recordings.max(1);
        Self {
            bins: part(56_000),
            streams: part(600).min(200),
            clocks: part(96).min(32),
            fit_points: part(4000),
            labels: part(2000),
            pictures: part(96),
            picture_bytes: part(600_000),
            text_bytes: part(200_000),
        }
    }

    /// The bins that one plot may gather before the room is shared out.
    pub fn per_plot(&self, streams: usize) -> usize {
        (self.bins / streams.clamp(1, self.streams.max(1)) * 2).min(16_384)
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Detail {
    /// When row 0 was, if that is known.
    utc: Option<String>,
    /// The stretches that have rows.
    runs: Bins,
    /// Those of the plan, if an intervals stream marks them.
    episodes: Bins,
    streams: Vec<StreamPlot>,
    clocks: Vec<ClockPlot>,
    thumbnails: Thumbnails,
    descriptors: Descriptors,
    /// What found no room, in words.
    left_out: Vec<String>,
}

#[derive(Debug, Serialize)]
struct StreamPlot {
    #[serde(flatten)]
    timing: StreamTiming,
    #[serde(flatten)]
    lane: Lane,
    labels: Vec<Label>,
}

impl Detail {
    pub fn new(
        recording: &dyn Recording,
        mut survey: Survey<'_>,
        options: &Options,
        room: Room,
    ) -> ca3_core::Result<Self> {
        let (alignment, mut left_out) = (survey.alignment, Vec::new());
        let thumbnails = Thumbnails::new(recording, &survey, &options.thumbnails, room);
        let linked: Vec<_> = clocks::linked(survey.catalog, alignment.plan()).collect();
        if linked.len() > room.clocks {
            left_out.push(format!(
                "Of {} clocks, the first {} are drawn.",
                linked.len(),
                room.clocks
            ));
        }
        let points = room.fit_points / linked.len().clamp(1, room.clocks.max(1));
        let plot = |&linked| ClockPlot::new(&survey, linked, room.per_plot(room.clocks), points);
        let clocks = linked.iter().take(room.clocks).map(plot).collect();

        if survey.streams.len() > room.streams {
            let (all, drawn) = (survey.streams.len(), room.streams);
            left_out.push(format!(
                "Of {all} streams, the {drawn} with the most missing are drawn. The findings are of all."
            ));
            // The bits of floats that are not negative sort as the floats do.
            survey.streams.sort_by_key(|one| Reverse(one.timing.missing_share.map(f64::to_bits)));
            survey.streams.truncate(drawn);
        }
        survey.streams.sort_by_key(|one| (lane_order(one), &one.stream.name));
        let stretches = |ranges: &mut dyn Iterator<Item = &std::ops::Range<usize>>| {
            let mut bins = Bins::new(room.per_plot(1));
            for rows in ranges {
                let (start, end) = (survey.row_time(rows.start), survey.row_time(rows.end - 1));
                let stretch = Bin::stretch(start, end, rows.start as i64, rows.len() as u64);
                bins.push(Bin { max: rows.end as i64 - 1, ..stretch });
            }
            bins
        };
        let marked = alignment.episodes().iter().filter(|episode| episode.sample.is_some());
        let mut detail = Self {
            utc: utc(&survey),
            runs: stretches(&mut alignment.runs().iter()),
            episodes: stretches(&mut marked.map(|episode| &episode.rows)),
            streams: Vec::new(),
            clocks,
            thumbnails,
            descriptors: Descriptors::new(&survey, room.text_bytes),
            left_out,
        };
        let mut label_room = room.labels;
        for mut one in survey.streams {
            let labels = labels::read(recording, alignment, &mut one, room, &mut label_room)?;
            let (name, clock) = (name(&one.timing.name), name(&one.timing.clock));
            let timing = StreamTiming { name, clock, ..one.timing };
            detail.streams.push(StreamPlot { timing, lane: one.lane, labels });
        }
        detail.fit_into(room.bins);
        Ok(detail)
    }

    fn fit_into(&mut self, room: usize) {
        let mut all = vec![&mut self.runs, &mut self.episodes];
        for stream in &mut self.streams {
            let Lane { present, dropped, absent, gaps, offset, jitter } = &mut stream.lane;
            all.extend([present, &mut dropped.bins, &mut absent.bins, &mut gaps.bins]);
            all.extend([offset, jitter]);
        }
        all.extend(self.clocks.iter_mut().flat_map(ClockPlot::bins));
        share_room(all, room);
    }
}

/// Cameras, sampled signals, then what comes now and then.
fn lane_order(one: &Measured<'_>) -> (bool, bool, bool) {
    let kind = one.stream.kind;
    (kind != Kind::Frames, !one.is_continuous(), kind != Kind::Signal)
}

fn utc(survey: &Survey<'_>) -> Option<String> {
    let clock = survey.catalog.clock(survey.alignment.plan().clock.as_ref()?)?;
    let unix = clock.utc_epoch_ns.filter(|_| survey.timing.rows > 0)?;
    let time = jiff::Timestamp::from_nanosecond(unix.checked_add(survey.timing.start_ns)?.into());
    Some(time.ok()?.strftime("%Y-%m-%d %H:%M:%S UTC").to_string())
}
