//! Which frames of a clip are counted. That follows from the clip alone.

use std::ops::Range;

use crate::ClipRecord;
use crate::mp4::{Sample, Track};

/// Fewer keyframes than this say too little about a clip whose colours change.
const FEWEST_KEYFRAMES: usize = 32;

/// A clip with no more pixels than this is decoded in a moment, so a glance need not keep to keyframes.
const FEW_PIXELS: u64 = 1 << 21;
/// A glance takes a frame for each second, and at least so many: of any frames, and of keyframes.
const FEWEST_IN_A_GLANCE: (usize, usize) = (12, 4);
/// Keyframes that are further apart than this, and than a second, are no glance.
const LONGEST_GOP: usize = 32;

/// So many packets in a row hold both large and small ones of a steady scene.
const PACKETS_IN_A_RUN: usize = 8;
/// The factors by which the bytes may rise and fall from one such run to the next, as when an arm starts and stops.
const STEADY_RISE: u64 = 3;
const STEADY_FALL: u64 = 2;

/// A clip's frames. A position counts them in presentation order.
pub(super) struct Frames<'a> {
    track: &'a Track,
    /// The sample at each position.
    presented: Vec<usize>,
    /// The positions of the rows, and of the keyframes among them.
    rows: Range<usize>,
    keyframes: Vec<usize>,
    pixels: u64,
}

impl<'a> Frames<'a> {
    pub fn new(track: &'a Track, record: &ClipRecord) -> Self {
        let mut presented: Vec<_> = (0..track.samples.len()).collect();
        presented.sort_by_key(|&sample| track.samples[sample].time);
        let within = |position: u64| position.min(presented.len() as u64) as usize;
        let rows = within(record.lead_in)..within(record.lead_in.saturating_add(record.rows()));
        let keyframes = rows.clone().filter(|&at| track.samples[presented[at]].is_sync).collect();
        let pixels = u64::from(record.width) * u64::from(record.height);
        Self { track, presented, rows, keyframes, pixels }
    }

    /// The samples at these positions.
    pub fn samples(&self, positions: &[usize]) -> Vec<usize> {
        positions.iter().map(|&position| self.presented[position]).collect()
    }

    /// The positions of about `budget` rows.
    pub fn sample(&self, budget: usize) -> Vec<usize> {
        let budget = budget.max(1);
        if self.keyframes.len() >= budget.min(FEWEST_KEYFRAMES) {
            return spread(&self.keyframes, budget);
        }
        self.rows.clone().step_by((self.rows.len() / budget).max(1)).collect()
    }

    /// A few positions that cost far less to decode than `sample`, if there are such that cover the rows.
    pub fn glance(&self, sample: &[usize]) -> Option<Vec<usize>> {
        let period = self.track.samples.first()?.duration.max(1);
        let in_a_second = self.track.timescale.div_ceil(period).max(1) as usize;
        let seconds = self.rows.len().div_ceil(in_a_second);
        let glance = if self.pixels.saturating_mul(self.rows.end as u64) <= FEW_PIXELS {
            spread(sample, seconds.max(FEWEST_IN_A_GLANCE.0))
        } else {
            let (first, last) = (self.keyframes.first()?, self.keyframes.last()?);
            let gaps = self.keyframes.windows(2).map(|pair| pair[1] - pair[0]);
            let longest = gaps.chain([first - self.rows.start, self.rows.end - last]).max()?;
            let are_few = self.keyframes.len() < FEWEST_IN_A_GLANCE.0;
            if longest > in_a_second.max(LONGEST_GOP) || are_few && !self.has_steady_bytes() {
                return None;
            }
            spread(&self.keyframes, seconds.max(FEWEST_IN_A_GLANCE.1))
        };
        (2..=sample.len() / 2).contains(&glance.len()).then_some(glance)
    }

    /// A cut or a blackout between keyframes shows in the sizes of the packets there.
    fn has_steady_bytes(&self) -> bool {
        let rows = self.presented[self.rows.clone()].iter().map(|&it| &self.track.samples[it]);
        let between: Vec<&Sample> = rows.filter(|sample| !sample.is_sync).collect();
        let runs = between.windows(PACKETS_IN_A_RUN);
        let bytes = runs.map(|run| run.iter().map(|sample| u64::from(sample.size)).sum::<u64>());
        let mut neighbours = bytes.clone().zip(bytes.skip(PACKETS_IN_A_RUN));
        neighbours.all(|(one, next)| next <= STEADY_RISE * one && one <= STEADY_FALL * next)
    }
}

/// At most `count` of some positions: the middle one of each equal share.
fn spread(positions: &[usize], count: usize) -> Vec<usize> {
    let count = count.min(positions.len());
    (0..count).map(|step| positions[(2 * step + 1) * positions.len() / (2 * count)]).collect()
}

/// For each position of a glance, how many of the sample's are nearest to it.
pub(super) fn weights(glance: &[usize], sample: &[usize]) -> Vec<u64> {
    let borders: Vec<_> = glance.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
    let mut weights = vec![0; glance.len()];
    for position in sample {
        weights[borders.partition_point(|border| border < position)] += 1;
    }
    weights
}
