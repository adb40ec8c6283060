//! Which datasets hold times, and whose.

use ca3_core::arrays::numbers;
use ca3_ingest::heading::Heading;
use ca3_ingest::time::{SECOND, names};

use super::inventory::Item;

/// The nanoseconds in each unit, and how names and attributes spell it.
pub(super) const UNITS: [(i64, &[&str]); 4] = [
    (SECOND, &["s", "sec", "secs", "second", "seconds"]),
    (1_000_000, &["ms", "msec", "millis", "millisecond", "milliseconds"]),
    (1_000, &["us", "µs", "usec", "micros", "microsecond", "microseconds"]),
    (1, &["ns", "nsec", "nanos", "nanosecond", "nanoseconds"]),
];
/// How many times are looked at to tell what they are.
pub(super) const SAMPLE: u64 = 1000;

pub(super) fn unit_named(word: &str) -> Option<i64> {
    UNITS
        .iter()
        .find(|(_, words)| words.contains(&word.to_lowercase().as_str()))
        .map(|(unit, _)| *unit)
}

/// A name in lower case, as words.
pub(super) fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// A name that ends in a word for time, and perhaps a unit: `time`, `cam_timestamps_ns`, `Time (s)`.
pub(super) struct TimeName {
    /// The words before that, which say whose time it is.
    pub owner: Vec<String>,
    /// Whether the word is `timestamp` or the like, which never means a duration.
    pub is_stamp: bool,
    pub unit: Option<i64>,
}

impl TimeName {
    pub fn parse(name: &str) -> Option<Self> {
        let mut owner = words(name);
        let unit =
            owner.pop_if(|word| unit_named(word).is_some()).and_then(|word| unit_named(&word));
        let is_stamp = match owner.pop()?.as_str() {
            "timestamp" | "timestamps" => true,
            "stamp" | "stamps" => {
                owner.pop_if(|word| word == "time");
                true
            }
            "time" | "times" | "t" | "ts" => false,
            _ => return None,
        };
        Some(Self { owner, is_stamp, unit })
    }
}

/// Whether its name lets it be the whole seconds of a stamp.
pub(super) fn may_be_seconds(item: &Item) -> bool {
    item.name.contains("sec")
}

/// Whether two datasets are the whole seconds and the fraction of one stamp, as in ROS.
pub(super) fn is_fraction(whole: &Item, part: &Item) -> bool {
    let is_count = |item: &Item| {
        item.ty.element_count() == 1 && item.ty.scalar().is_some_and(|scalar| !scalar.is_float())
    };
    (may_be_seconds(whole) && whole.parents == part.parents && whole.rows() == part.rows())
        && (is_count(whole) && is_count(part))
        && names::are_seconds_and_fraction(&Heading::new(&whole.name), &Heading::new(&part.name))
}

pub(super) fn fraction_of<'a>(whole: &Item, items: &'a [Item]) -> Option<&'a Item> {
    may_be_seconds(whole).then(|| items.iter().find(|part| is_fraction(whole, part)))?
}

/// Whether all of a dataset's times are the same, as in one that was never filled in.
pub(super) fn stands_still(item: &Item, items: &[Item]) -> bool {
    let rows = item.rows();
    let read = |rows| numbers(&item.read(rows).ok()?).ok();
    let is_constant = || {
        let times = [read(0..rows.min(SAMPLE))?, read(rows - 1..rows)?].concat();
        Some(times.iter().all(|time| *time == times[0]))
    };
    rows > 2 && fraction_of(item, items).is_none() && is_constant() == Some(true)
}
