//! What happened to one stream: to its own samples, and in the rows.

use ca3_core::Stream;
use ca3_timesync::{Alignment, Placed, Policy, Roughness, Sampling, StreamSummary};
use serde::Serialize;

use crate::bins::{Bin, Bins, Marks};

/// The timing of one stream, in numbers.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "docs/report.md defines each")]
pub struct StreamTiming {
    pub name: String,
    pub kind: String,
    pub clock: String,
    pub sampling: Sampling,
    pub policy: Option<Policy>,
    pub samples: u64,
    pub first_ns: Option<i64>,
    pub last_ns: Option<i64>,
    pub rate_hz: Option<f64>,
    pub jitter_ns: Option<i64>,
    pub dropped: Option<u64>,
    pub absent_samples: u64,
    pub gap_rows: u64,
    pub repeat_rows: u64,
    pub missing_share: Option<f64>,
    pub worst_offset_ns: Option<i64>,
    pub worst_uncertainty_ns: Option<i64>,
}

/// Where things happened.
#[derive(Debug, Serialize)]
pub(crate) struct Lane {
    /// A continuous stream's stretches between pauses; any other's samples.
    pub present: Bins,
    #[serde(rename = "drops")]
    pub dropped: Marks,
    pub absent: Marks,
    pub gaps: Marks,
    pub offset: Bins,
    /// Each step less the periods that it spans; of an irregular stream, the whole step.
    pub jitter: Bins,
}

/// All that is found out about one stream.
#[derive(Debug)]
pub(crate) struct Measured<'a> {
    pub index: usize,
    pub stream: &'a Stream,
    pub summary: &'a StreamSummary,
    pub timing: StreamTiming,
    pub lane: Lane,
    /// 0 where it has none.
    pub period_ns: i64,
    pub roughness: Option<Roughness>,
    pub placed: u64,
    /// The first and last time of each stretch between pauses, if it is continuous.
    pub runs: Vec<(i64, i64)>,
    /// Its pauses while others went on, each with the samples that would have fitted in.
    pub dropouts: Marks,
    pub repeated_times: Marks,
    pub backward_steps: Marks,
    /// The longest step that is no pause.
    pub longest_wait: Option<Bin>,
    pub worst_offset_row: Option<usize>,
    /// The gap rows before its first match, and after its last.
    pub edge_gaps: [u64; 2],
}

impl<'a> Measured<'a> {
    /// Visits every sample and every row. `room` is the number of bins for each plot.
    pub fn new(
        alignment: &Alignment,
        index: usize,
        (stream, summary): (&'a Stream, &'a StreamSummary),
        room: usize,
    ) -> Self {
        let sampling = alignment.sampling(index);
        let plan = alignment.plan().streams.get(&stream.name);
        let mut measured = Self {
            index,
            stream,
            summary,
            timing: StreamTiming {
                name: stream.name.clone(),
                kind: stream.kind.to_string(),
                clock: stream.clock.clone(),
                sampling,
                policy: summary.policy,
                samples: summary.samples,
                first_ns: None,
                last_ns: None,
                rate_hz: summary.rate_hz.filter(|_| sampling != Sampling::OnChange),
                jitter_ns: None,
                dropped: None,
                absent_samples: 0,
                gap_rows: summary.gaps,
                repeat_rows: summary.repeats,
                missing_share: None,
                worst_offset_ns: None,
                worst_uncertainty_ns: None,
            },
            lane: Lane {
                present: Bins::new(room),
                dropped: Marks::new(room),
                absent: Marks::new(room),
                gaps: Marks::new(room),
                offset: Bins::new(room),
                jitter: Bins::new(room),
            },
            period_ns: plan.and_then(|plan| plan.period_ns).unwrap_or(0),
            roughness: alignment.roughness(index),
            placed: 0,
            runs: Vec::new(),
            dropouts: Marks::default(),
            repeated_times: Marks::default(),
            backward_steps: Marks::default(),
            longest_wait: None,
            worst_offset_row: None,
            edge_gaps: [0; 2],
        };
        if let Some(Roughness { period_ns, .. }) = measured.roughness {
            measured.period_ns = period_ns.round() as i64;
        }
        measured.visit_samples(alignment);
        if sampling != Sampling::Unmatched {
            measured.visit_rows(alignment);
        }
        measured
    }

    /// Whether it should have a sample near every row.
    pub fn is_continuous(&self) -> bool {
        matches!(self.timing.sampling, Sampling::Regular | Sampling::Irregular)
    }

    fn visit_samples(&mut self, alignment: &Alignment) {
        let (origin, continuous) = (origin(alignment), self.is_continuous());
        let reach = if self.timing.sampling == Sampling::Regular { self.period_ns / 2 } else { 0 };
        let (mut before, mut in_order) = (None::<Placed>, true);
        let (mut squares, mut steps) = (0.0, 0_u64);
        for mut sample in alignment.placed(self.index) {
            sample.time_ns = sample.time_ns.saturating_sub(origin);
            let (time, number) = (sample.time_ns, sample.frame_number as i64);
            if let Some((rough, before)) = self.roughness.zip(before) {
                sample.dropped_before = rough.dropped_between(&before, &sample);
            }
            self.placed += 1;
            self.timing.first_ns.get_or_insert(time);
            self.timing.last_ns = Some(time);
            in_order &= before.is_none_or(|before| before.frame_number < sample.frame_number);

            if !sample.absent || sample.after_pause || !continuous {
                self.lane.absent.close();
            }
            if sample.absent {
                let (start, end) = (time.saturating_sub(reach), time.saturating_add(reach));
                self.lane.absent.extend(Bin::stretch(start, end, number, 1));
            }
            match (before.filter(|_| !sample.after_pause), self.runs.last_mut()) {
                _ if !continuous => self.lane.present.push(Bin::point(time, number)),
                (Some(before), Some(run)) => {
                    run.1 = time;
                    squares += (self.visit_step(&before, &sample) as f64).powi(2);
                    steps += 1;
                }
                _ => self.runs.push((time, time)),
            }
            before = Some(sample);
        }
        self.lane.absent.close();
        self.timing.absent_samples = self.lane.absent.count;
        for &(start, end) in &self.runs {
            self.lane.present.push(Bin::stretch(start, end, 0, 1));
        }
        if self.timing.sampling == Sampling::Regular {
            self.timing.dropped = Some(self.lane.dropped.count);
            self.timing.jitter_ns = (steps > 0).then(|| (squares / steps as f64).sqrt() as i64);
        }
        if continuous && !in_order {
            for time in alignment.backward_steps(self.index) {
                self.backward_steps.push(Bin::point(time.saturating_sub(origin), 0));
            }
        }
    }

    /// Returns the step's jitter.
    fn visit_step(&mut self, before: &Placed, sample: &Placed) -> i64 {
        let step = Bin::stretch(before.time_ns, sample.time_ns, 0, 1);
        if sample.time_ns == before.time_ns {
            self.repeated_times.push(step);
        }
        if self.longest_wait.is_none_or(|longest| step.length() > longest.length()) {
            self.longest_wait = Some(step);
        }
        if sample.dropped_before > 0 {
            let margin = self.period_ns.min(step.length()) / 2;
            let (start, end) = (step.start + margin, step.end - margin);
            let after = before.frame_number as i64;
            self.lane.dropped.push(Bin::stretch(start, end, after, sample.dropped_before));
        }
        let expected = match self.timing.sampling {
            Sampling::Regular => self.period_ns.saturating_mul(sample.dropped_before as i64 + 1),
            _ => 0,
        };
        let jitter = step.length().saturating_sub(expected);
        self.lane.jitter.push(Bin::point(sample.time_ns, jitter));
        jitter
    }

    fn visit_rows(&mut self, alignment: &Alignment) {
        let (origin, reach) = (origin(alignment), alignment.plan().rows.period_ns / 2);
        let (mut matched_rows, mut all_known) = (None, true);
        for run in alignment.runs() {
            for row in run.clone() {
                let row_time = alignment.row_times()[row];
                let time = row_time.saturating_sub(origin);
                let Some(matched) = alignment.matched(self.index, row) else {
                    let (start, end) = (time.saturating_sub(reach), time.saturating_add(reach));
                    self.lane.gaps.extend(Bin::stretch(start, end, row as i64, 1));
                    continue;
                };
                self.lane.gaps.close();
                matched_rows.get_or_insert((row, row)).1 = row;
                let uncertainty = alignment.uncertainty(self.index, &matched);
                all_known &= uncertainty.is_some();
                self.timing.worst_uncertainty_ns =
                    self.timing.worst_uncertainty_ns.max(uncertainty).filter(|_| all_known);
                // A value that is held has an age, which says nothing about the sync.
                if self.is_continuous() {
                    let offset = matched.time_ns.saturating_sub(row_time);
                    self.lane.offset.push(Bin::point(time, offset));
                    if Some(offset.saturating_abs()) > self.timing.worst_offset_ns {
                        self.timing.worst_offset_ns = Some(offset.saturating_abs());
                        self.worst_offset_row = Some(row);
                    }
                }
            }
            self.lane.gaps.close();
        }
        if let Some((first, last)) = matched_rows {
            self.edge_gaps = [first as u64, (alignment.row_count() - 1 - last) as u64];
        }
    }

    /// Whether it has a stretch of samples that reaches into `start..=end`.
    fn runs_during(&self, start: i64, end: i64) -> bool {
        let next = self.runs.partition_point(|run| run.1 < start);
        self.runs.get(next).is_some_and(|run| run.0 <= end)
    }

    /// The samples that it dropped, or did not take while others went on.
    pub fn lost(&self) -> u64 {
        self.lane.dropped.count.saturating_add(self.dropouts.count)
    }

    pub fn share_of_samples(&self, missing: u64) -> f64 {
        missing as f64 / (self.timing.samples as f64 + self.lost() as f64).max(1.0)
    }
}

/// Tells each stream's dropouts from the pauses of the whole recording, and so how much is missing.
pub(crate) fn compare(streams: &mut [Measured<'_>], rows: u64) {
    for index in 0..streams.len() {
        let own = &streams[index];
        let mut dropouts = Marks::default();
        for both in own.runs.windows(2) {
            let mut pause = Bin::stretch(both[0].1, both[1].0, 0, 0);
            // Streams never stop and start quite together, so only the middle half counts.
            let (start, end) = (pause.start + pause.length() / 4, pause.end - pause.length() / 4);
            if streams.iter().any(|other| other.runs_during(start, end)) {
                let slots = (pause.length() as f64 / own.period_ns.max(1) as f64).round();
                pause.count = (slots as u64).saturating_sub(1);
                dropouts.push(pause);
            }
        }
        let own = &mut streams[index];
        own.dropouts = dropouts;
        let of_rows = own.timing.gap_rows as f64 / rows.max(1) as f64;
        own.timing.missing_share =
            own.is_continuous().then(|| own.share_of_samples(own.lost()).max(of_rows));
    }
}

/// The time of row 0, from which all others count.
pub(crate) fn origin(alignment: &Alignment) -> i64 {
    alignment.row_times().first().copied().unwrap_or(0)
}
