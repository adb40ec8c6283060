use crate::describe::{describe_struct, expected};
use crate::error::require;
use crate::{Describe, Result, Value};

/// A source of timestamps, with the evidence that links it to another.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Clock {
    /// Any text, distinct among the recording's clocks.
    pub name: String,
    /// Whether the others are mapped onto this one. True for the first clock declared, and no other.
    pub is_reference: bool,
    /// For the reference clock, the Unix time of its zero, if known.
    pub utc_epoch_ns: Option<i64>,
    /// The clock that the sync pairs compare it with, declared earlier.
    pub against: Option<String>,
    /// The floor that an asymmetric link puts under the uncertainty.
    pub asymmetry_ns: Option<f64>,
    /// How far its rate may wander away from the evidence.
    pub wander_ppm: Option<f64>,
    /// Readings of both clocks at one instant, in the order taken.
    pub pairs: Vec<SyncPair>,
}
describe_struct!(Clock {
    name,
    is_reference,
    utc_epoch_ns,
    against,
    asymmetry_ns,
    wander_ppm,
    pairs
});

impl Clock {
    /// The recording's reference clock.
    pub fn reference(name: impl Into<String>) -> Self {
        Self { is_reference: true, ..Self::unlinked(name) }
    }

    /// A clock with no known relation to any other.
    pub fn unlinked(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            is_reference: false,
            utc_epoch_ns: None,
            against: None,
            asymmetry_ns: None,
            wander_ppm: None,
            pairs: Vec::new(),
        }
    }

    /// A clock whose sync pairs will compare it with `other`.
    pub fn against(name: impl Into<String>, other: impl Into<String>) -> Self {
        Self { against: Some(other.into()), ..Self::unlinked(name) }
    }

    pub(super) fn check(&self) -> Result<()> {
        require!(
            self.is_reference || self.utc_epoch_ns.is_none(),
            "only the reference clock is tied to UTC"
        );
        let mut constants = self.asymmetry_ns.iter().chain(&self.wander_ppm);
        require!(
            constants.all(|x| x.is_finite() && *x >= 0.0),
            "asymmetry and wander must be finite, and not negative"
        );
        self.check_pairs(&self.pairs)
    }

    pub(super) fn check_pairs(&self, pairs: &[SyncPair]) -> Result<()> {
        require!(
            pairs.is_empty() || self.against.is_some(),
            "it has sync pairs but names no other clock"
        );
        let negative = pairs.iter().any(|pair| pair.round_trip_ns.is_some_and(|time| time < 0));
        require!(!negative, "a round-trip time is negative");
        Ok(())
    }
}

/// What two clocks read at one instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyncPair {
    /// The segment of this clock in which the pair was taken; 0 before any reset.
    pub segment: u32,
    /// This clock.
    pub time_ns: i64,
    /// The other clock.
    pub other_ns: i64,
    /// How long the exchange took, if known.
    pub round_trip_ns: Option<i64>,
}

impl SyncPair {
    /// A pair in segment 0 with no round-trip time.
    pub fn new(time_ns: i64, other_ns: i64) -> Self {
        Self { segment: 0, time_ns, other_ns, round_trip_ns: None }
    }
}

// A list, not a map: a long recording has many thousands of these.
impl Describe for SyncPair {
    fn to_value(&self) -> Value {
        let numbers = [i64::from(self.segment), self.time_ns, self.other_ns]
            .into_iter()
            .chain(self.round_trip_ns);
        Value::List(numbers.map(Value::Int).collect())
    }

    fn from_value(value: Value) -> Result<Self> {
        match Vec::<i64>::from_value(value)?[..] {
            [segment, time_ns, other_ns, ref rest @ ..] if rest.len() <= 1 => Ok(Self {
                segment: u32::from_value(Value::Int(segment))?,
                time_ns,
                other_ns,
                round_trip_ns: rest.first().copied(),
            }),
            _ => expected("a sync pair of three or four integers"),
        }
    }
}

/// A reset of a stream's clock: from this sample on, its ticks belong to another segment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Segment {
    /// The first sample after the reset.
    pub first_sample: u64,
    /// The segment, as [`SyncPair::segment`] numbers it.
    pub number: u32,
}
describe_struct!(Segment { first_sample, number });
