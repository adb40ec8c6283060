//! What a user should know about an alignment, in plain words.

use ca3_core::Kind;

use crate::alignment::Aligned;
use crate::arith::{SECOND, difference};
use crate::doubts::shell_word;
use crate::values::blendable;
use crate::{
    Alignment, ClockFit, Error, FitMethod, Policy, Spacing, StreamSummary, Summary, bursts, files,
};

/// With more samples per row than this, picking one of them aliases enough to mention.
const ALIASING_SAMPLES: u64 = 5;
const ALIASING: &str = "a row shows one of about";

// Stored summaries keep only the words of their notices, so those tell them apart.
impl Summary {
    /// Drops the notices of aliasing, for a target that holds the samples and no aligned values.
    #[doc(hidden)]
    pub fn ignore_aliasing(&mut self) {
        self.notices.retain(|notice| !notice.starts_with(ALIASING));
    }

    /// Drops the notice of tables beside a video, for a recording that is no longer separate files.
    #[doc(hidden)]
    pub fn trust_tables(&mut self) {
        self.notices.retain(|notice| !notice.contains(files::AT_TABLES_ZERO));
    }
}

impl Alignment {
    pub(crate) fn notices(&self, summary: &Summary) -> Vec<String> {
        let mut notices = self.remarks.notices.clone();
        let irregular = summary
            .reference
            .as_ref()
            .filter(|&name| summary.streams.iter().any(|it| &it.name == name && !it.regular));
        if let (Some(name), Spacing::UniformRuns) = (irregular, self.plan.rows.spacing) {
            // A screen's recorder sends a frame when something changes, and those times are right.
            let is_signal = |it: &Aligned| {
                it.track.name() == name && it.track.source.stream.kind == Kind::Signal
            };
            let remedy = match self.streams.iter().any(is_signal) {
                true => bursts::remedy(name),
                false => format!("--dejitter {word}", word = shell_word(name)),
            };
            notices.push(format!(
                "the stream {name:?} is too irregular to follow, so the rows are a uniform grid at {} Hz; \
                 if its samples only arrived in bursts, use {remedy}",
                summary.rate,
            ));
        }
        if let Some(second) = self.runs().get(1) {
            let pause =
                difference(self.row_times()[second.start], self.row_times()[second.start - 1]);
            notices.push(format!(
                "long pauses cut the rows into {} runs; the first lasts {:.3} s, before row {}",
                summary.runs,
                pause as f64 / SECOND as f64,
                second.start
            ));
        }
        if let (Some(name), Some(first)) = (&self.plan.episodes, summary.empty_episodes.first()) {
            let count = summary.empty_episodes.len();
            notices.push(format!("intervals of {name:?} that hold no row make no episode: {count}, first number {first}"));
        }
        notices.extend(self.plan.clocks.iter().flat_map(clock_notices));
        notices.extend(summary.doubts.iter().map(|doubt| doubt.message.clone()));
        notices.extend(
            self.by_name()
                .filter_map(|(n, aligned)| self.stream_notice(aligned, &summary.streams[n])),
        );
        notices
    }

    fn stream_notice(&self, aligned: &Aligned, summary: &StreamSummary) -> Option<String> {
        let (stream, name) = (&aligned.track.source.stream, &summary.name);
        if self.remarks.unused.contains(name) {
            return None;
        } else if summary.meets_no_row {
            return Some(Error::MeetsNoRow { stream: name.clone() }.to_string());
        }
        let samples_per_row = aligned.plan.samples_per_row(self.rows.period());
        let has_numbers = blendable(stream).next().is_some();
        match summary.policy? {
            Policy::Nearest if stream.kind == Kind::Signal && has_numbers && self.row_count() > 1 => {
                (samples_per_row > ALIASING_SAMPLES).then(|| {
                    format!(
                        "{ALIASING} {:.0} samples of {name:?}, which can alias; --align {word}=mean \
                         averages them",
                        self.rows.period() as f64 * summary.rate_hz.unwrap_or(0.0) / SECOND as f64,
                        word = shell_word(name)
                    )
                })
            }
            _ => None,
        }
    }
}

fn clock_notices(fit: &ClockFit) -> Vec<String> {
    let name = &fit.clock;
    let mut notices = Vec::new();
    if let Some((after, jump)) = fit.steps().next() {
        notices.push(format!(
            "the offset of the clock {name:?} steps by {:.3} s before sync pair {}{}; a sample that \
             could be on either side has the step as its uncertainty",
            jump as f64 / SECOND as f64,
            after.pairs.start,
            and_more(fit.steps().count()),
        ));
    }
    let placed: Vec<_> =
        fit.pieces.iter().filter(|piece| piece.method == FitMethod::Placed).collect();
    if let Some(piece) = placed.first() {
        let which =
            format!("segment {} of the clock {name:?}{}", piece.segment, and_more(placed.len()));
        notices.push(match fit.against {
            Some(_) => format!("{which} has no sync pair, so its samples meet no row"),
            None => format!("{which} began at a reset of unknown time; it follows the one before"),
        });
    }
    let rejected: usize = fit.pieces.iter().map(|piece| piece.rejected.len()).sum();
    if rejected > 0 {
        notices.push(format!("sync pairs of the clock {name:?} left out as outliers: {rejected}"));
    }
    notices
}

fn and_more(count: usize) -> String {
    if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() }
}
