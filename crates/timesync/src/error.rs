//! What can go wrong with an alignment.

use crate::TimeDelta;
use crate::doubts::shell_word;

/// The result of aligning.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a recording could not be aligned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    #[error("{text:?} is not {expected}")]
    Parse { text: String, expected: &'static str },

    #[error(
        "--{option} names the stream {name:?}, which does not exist; {}",
        list("streams", known)
    )]
    UnknownStream { option: &'static str, name: String, known: Vec<String> },

    #[error("the stream {stream:?} has no time column {name:?}; {}", list("time columns", known))]
    UnknownColumn { stream: String, name: String, known: Vec<String> },

    #[error("--{option} cannot be used {}: {reason}", stream.as_ref().map_or("so".into(), |name| format!("with the stream {name:?}")))]
    Unsuitable { option: &'static str, stream: Option<String>, reason: &'static str },

    #[error(
        "nothing links the clock {clock:?} of the stream {stream:?} to the other streams' clock; add sync \
         pairs, give the difference with --offset {word}=-12ms, or use --assume-synced if there is none. \
         `ca3 sync` looks for it in the signals",
        word = shell_word(.stream)
    )]
    UnlinkedClock { stream: String, clock: String },

    #[error(
        "the links {} form a circle that disagrees by {miss}, so nothing was moved. One of them is wrong, \
         or streams that are taken to share a clock do not: leave a link out, or link those streams too",
        links.join(", ")
    )]
    OpenCircle { links: Vec<String>, miss: String },

    #[error(
        "--sync {sync} would move the stream {stream:?} with its device, from which other links part it; \
         leave one of those out"
    )]
    SplitDevice { sync: String, stream: String },

    #[error(
        "the time of sample {sample} of the stream {stream:?} is not a number of nanoseconds that fits \
         in 64 bits; check the stream's time unit and its clock"
    )]
    TimeOutOfRange { stream: String, sample: u64 },

    #[error(
        "the first time of the stream {first:?} and the last of {last:?} are more than 146 years apart; \
         check their time units and clocks"
    )]
    SpanTooLong { first: String, last: String },

    #[error(
        "sample {sample} of the stream {stream:?}, at {time_ns} ns, is {} s from the rest of the data, \
         and {empty_rows} rows would be empty; correct that timestamp, leave the stream out, or choose \
         another --span, --fps or --max-gap",
        distance.as_nanos() / 1_000_000_000
    )]
    StrayTime { stream: String, sample: u64, time_ns: i64, distance: TimeDelta, empty_rows: u64 },

    #[error("there would be more than {limit} rows; choose a lower --fps or a slower --reference")]
    TooManyRows { limit: u64 },

    #[error(
        "the stream {stream:?} has no sample, and its blank in each row would be over the limit of \
         {limit} bytes; leave it out with --exclude"
    )]
    HugeBlank { stream: String, limit: usize },

    #[error(
        "no row lies after the start of the stream {starts:?} and before the end of {ends:?}; check \
         their clocks, leave one out, or use --span reference"
    )]
    NoOverlap { starts: String, ends: String },

    #[error(
        "the stream {stream:?} meets no row, which usually means that it has the wrong clock; give the \
         difference with --offset, align by another column with --time, or leave it out with --exclude"
    )]
    MeetsNoRow { stream: String },

    #[error(
        "the stream {stream:?} meets no row, and the stamps of {skewed:?} are {distance} from their \
         log times; use --time {word}=log_time, or give the difference with --offset",
        word = shell_word(.skewed)
    )]
    SkewedStamps { stream: String, skewed: String, distance: String },

    #[error(
        "a row of the stream {stream:?} would need a window of {samples} samples; raise --fps, or use \
         --align {word}=mean",
        word = shell_word(.stream)
    )]
    WindowTooWide { stream: String, samples: u64 },

    #[error("the stream {stream:?} is not a signal, so it has no aligned values")]
    NotASignal { stream: String },

    #[error("the stream {stream:?} ended before sample {sample}, which it was said to have")]
    MissingSample { stream: String, sample: u64 },

    #[error(
        "the timesync plan has version {found}, and this build reads up to {supported}; use a newer one"
    )]
    PlanVersion { found: u32, supported: u32 },

    #[error("the timesync plan is damaged or belongs to another recording: {0}")]
    BadPlan(String),

    #[error(transparent)]
    Recording(#[from] ca3_core::Error),

    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
}

impl Error {
    /// Whether the options are at fault, rather than the recording.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::Parse { .. }
                | Self::UnknownStream { .. }
                | Self::UnknownColumn { .. }
                | Self::Unsuitable { .. }
        )
    }
}

fn list(what: &str, names: &[String]) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("{name:?}")).collect();
    if names.is_empty() {
        format!("there are no {what}")
    } else {
        format!("the {what} are {}", quoted.join(", "))
    }
}
