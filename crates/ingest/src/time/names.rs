//! What the name of a column says about time.

use ca3_core::{Unit, units};

use super::TimeUnit;
use crate::heading::{Heading, words};

const TIME: [&str; 17] = [
    "time",
    "times",
    "timestamp",
    "timestamps",
    "stamp",
    "datetime",
    "unixtime",
    "walltime",
    "zeit",
    "zeitstempel",
    "temps",
    "tiempo",
    "tempo",
    "tijd",
    "время",
    "时间",
    "時間",
];
const SHORT: [&str; 2] = ["t", "ts"];
/// Words that may stand for a time, but as well for a count or a length.
const WEAK: [&str; 9] = ["date", "datum", "elapsed", "epoch", "unix", "utc", "iso", "onset", "pts"];
const FILLER: [&str; 2] = ["in", "since"];
const START: [&str; 3] = ["start", "begin", "onset"];
const END: [&str; 3] = ["end", "stop", "offset"];

/// How surely a name is that of the time column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// `seconds`, `date`.
    Hint,
    /// `host_time_ns`, but also `exposure_time`.
    Compound,
    /// `t`.
    Short,
    /// `time`, `timestamp [ns]`.
    Plain,
}

/// The words of a name, with `timestampns` as two.
fn name_words(heading: &Heading) -> Vec<String> {
    let split = |word: String| {
        let stem = ["timestamp", "time"].into_iter().find(|stem| word.starts_with(stem));
        let parts = stem.map(|stem| word.split_at(stem.len()));
        match parts.filter(|(_, unit)| unit.len() > 1 && TimeUnit::named(unit).is_some()) {
            Some((stem, unit)) => vec![stem.to_owned(), unit.to_owned()],
            None => vec![word],
        }
    };
    words(&heading.name).into_iter().flat_map(split).collect()
}

fn is_among(word: &str, sets: &[&[&str]]) -> bool {
    sets.iter().any(|set| set.contains(&word))
}

fn is_about_time(word: &str) -> bool {
    is_among(word, &[&TIME, &SHORT, &WEAK, &FILLER]) || TimeUnit::named(word).is_some()
}

fn measures_something_else(heading: &Heading) -> bool {
    TimeUnit::named(&heading.unit.to_lowercase()).is_none()
        && matches!(units::parse(&heading.unit, "temperature"), Some(Unit::Ucum(_)))
}

/// `None` for a name that is not that of a time.
pub fn rank(heading: &Heading) -> Option<Rank> {
    let words = name_words(heading);
    let has = |set: &[&str]| words.iter().any(|word| set.contains(&word.as_str()));
    // One letter is too little: `h` is a height more often than a time.
    let is_pure = words.iter().all(|word| is_about_time(word));
    let is_hint =
        has(&WEAK) || words.iter().any(|word| word.len() > 1 && TimeUnit::named(word).is_some());
    match is_pure {
        _ if measures_something_else(heading) => None,
        true if has(&TIME) => Some(Rank::Plain),
        true if has(&SHORT) => Some(Rank::Short),
        false if has(&TIME) || (has(&SHORT) && unit(heading).is_some()) => Some(Rank::Compound),
        true if is_hint => Some(Rank::Hint),
        _ => None,
    }
}

/// Whether a name says "time" and nothing else.
pub fn is_plain_time(heading: &Heading) -> bool {
    rank(heading) >= Some(Rank::Short)
}

/// Whether a name may be that of a time.
pub fn mentions_time(heading: &Heading) -> bool {
    rank(heading).is_some() || is_start(heading)
}

/// Whether a name is that of the start of an interval.
pub fn is_start(heading: &Heading) -> bool {
    is_bound(heading, &START)
}

/// Whether a name is that of the end of an interval.
pub fn is_end(heading: &Heading) -> bool {
    is_bound(heading, &END)
}

fn is_bound(heading: &Heading, bounds: &[&str]) -> bool {
    let (found, others): (Vec<_>, Vec<_>) =
        name_words(heading).into_iter().partition(|word| bounds.contains(&word.as_str()));
    found.len() == 1
        && others.iter().all(|word| is_about_time(word))
        && !measures_something_else(heading)
}

/// Whether two columns are the seconds and the nanoseconds of one stamp, as in ROS and `timespec`.
pub fn are_seconds_and_fraction(seconds: &Heading, fraction: &Heading) -> bool {
    let (seconds, fraction) = (name_words(seconds), name_words(fraction));
    match (seconds.split_last(), fraction.split_last()) {
        (Some((whole, stem)), Some((part, other_stem))) => {
            stem == other_stem
                && ["sec", "secs", "seconds"].contains(&whole.as_str())
                && ["nsec", "nsecs", "nanosec", "nanos", "usec"].contains(&part.as_str())
        }
        _ => false,
    }
}

/// The unit that a heading states, in brackets or as a word of its name.
pub fn unit(heading: &Heading) -> Option<TimeUnit> {
    let in_brackets = words(&heading.unit.to_lowercase());
    let words = if heading.unit.is_empty() { name_words(heading) } else { in_brackets };
    let at = words.iter().rposition(|word| TimeUnit::named(word).is_some())?;
    // `0.1 ms` and `time_100_ns` count in other steps.
    let is_multiple = at > 0 && words[at - 1].bytes().all(|byte| byte.is_ascii_digit());
    TimeUnit::named(&words[at]).filter(|_| !is_multiple)
}

/// Whether a heading says that its dates are in UTC.
pub(super) fn says_utc(heading: &Heading) -> bool {
    !heading.text.contains(['+', '-'])
        && words(&heading.text).iter().any(|word| word == "utc" || word == "gmt")
}
