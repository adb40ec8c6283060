//! Time zones. Their rules are built in, so that a hash does not depend on the machine's.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::form::TOO_LARGE;
use super::{SECOND, date};

const SKIPPED: &str = "does not exist in its zone, whose clocks skipped that hour. If the logger kept \
                       winter time, give that offset with --time-zone, such as +01:00";
const UNKNOWN_NAME: &str = "has a zone's short name that --time-zone does not explain. Give the \
                            place with it, such as --time-zone Europe/Berlin";

/// What ties local times to UTC.
#[derive(Debug, Clone)]
pub enum Zone {
    /// So many nanoseconds ahead of UTC.
    Fixed(i64),
    /// A place, whose offset changes.
    Named(TimeZone),
}

impl Zone {
    /// `UTC`, `+02:00`, `GMT+2` or `Europe/Berlin`, in any case.
    pub fn parse(text: &str) -> Option<Self> {
        let fixed = date::zone(&text.to_ascii_uppercase()).map(Self::Fixed);
        fixed.or_else(|| TimeZone::get(text).ok().map(Self::Named))
    }

    /// The Unix time of a local time, or the rest of a sentence about it. In the hour that comes twice it is
    /// the first, which [`Folds`](super::folds::Folds) corrects.
    #[inline]
    pub fn utc(&self, local: i64) -> Result<i64, &'static str> {
        let ahead = match self {
            Self::Fixed(ahead) => *ahead,
            Self::Named(zone) => offsets(zone, local)?[0],
        };
        local.checked_sub(ahead).ok_or(TOO_LARGE)
    }

    /// The Unix time of a local time that is followed by a name such as `CEST` or `Europe/Berlin`.
    pub(super) fn utc_by_name(
        given: Option<&Self>,
        local: i64,
        name: &str,
    ) -> Result<i64, &'static str> {
        match given {
            _ if name.contains('/') => Self::parse(name).ok_or(UNKNOWN_NAME)?.utc(local),
            Some(Self::Named(zone)) => {
                let times = offsets(zone, local)?.map(|ahead| local.saturating_sub(ahead));
                let is_called =
                    |&time: &i64| zone.to_offset_info(instant(time)).abbreviation() == name;
                times.into_iter().find(is_called).ok_or(UNKNOWN_NAME)
            }
            _ => Err(UNKNOWN_NAME),
        }
    }

    /// The Unix times just before the next change whose local times then come again. It is empty where the
    /// clocks go forward.
    pub(super) fn next_fold(&self, time: i64) -> Range<i64> {
        let Self::Named(zone) = self else { return i64::MAX..i64::MAX };
        let Some(change) = zone.following(instant(time)).next() else { return i64::MAX..i64::MAX };
        let back = nanoseconds(zone.to_offset(instant(time))) - nanoseconds(change.offset());
        let end = change.timestamp().as_second().saturating_mul(SECOND);
        end.saturating_sub(back.max(0))..end
    }

    /// The second instant with the same local time as this one, if there is one.
    pub fn repeat_of(&self, time: i64) -> Option<i64> {
        let fold = Some(self.next_fold(time)).filter(|fold| fold.contains(&time))?;
        time.checked_add(fold.end - fold.start)
    }

    /// The same for the calendar's own types.
    pub fn rules(&self) -> TimeZone {
        match self {
            Self::Named(zone) => zone.clone(),
            Self::Fixed(ahead) => TimeZone::fixed(
                Offset::from_seconds((ahead / SECOND) as i32).unwrap_or(Offset::UTC),
            ),
        }
    }
}

/// A date, and the name of a zone that follows it: `CEST`, `Europe/Berlin` or `[Europe/Berlin]`.
#[inline]
pub fn split_name(text: &str) -> (&str, Option<&str>) {
    if !text.ends_with(|c: char| c.is_ascii_alphabetic() || c == ']') {
        return (text, None);
    }
    let split = text.trim_end_matches(']').rsplit_once([' ', '[']).filter(|(date, name)| {
        let is_short = name.len() > 2 && name.bytes().all(|byte| byte.is_ascii_uppercase());
        (is_short || name.contains('/'))
            && date::Stamp::read(text).is_none()
            && date::Stamp::read(date.trim_end()).is_some_and(|stamp| stamp.time.is_some())
    });
    split.map_or((text, None), |(date, name)| (date.trim_end(), Some(name)))
}

/// How far a local time is ahead of UTC when it first comes, and when it last does.
fn offsets(zone: &TimeZone, local: i64) -> Result<[i64; 2], &'static str> {
    match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(instant(local))).offset() {
        AmbiguousOffset::Unambiguous { offset } => Ok([nanoseconds(offset); 2]),
        AmbiguousOffset::Fold { before, after } => Ok([before, after].map(nanoseconds)),
        AmbiguousOffset::Gap { .. } => Err(SKIPPED),
    }
}

fn instant(time: i64) -> Timestamp {
    Timestamp::from_second(time.div_euclid(SECOND)).unwrap_or_default()
}

fn nanoseconds(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * SECOND
}
