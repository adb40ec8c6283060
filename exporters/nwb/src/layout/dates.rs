//! ISO 8601 dates, which NWB wants with their offset from UTC.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

/// An instant, and the offset in which it is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Date {
    instant: Timestamp,
    offset: Offset,
}

impl Date {
    /// A date that states its offset.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_in(text, None)
    }

    /// A date in its own offset, or else in `zone`. Without a time of day it is midnight. `None`
    /// also for a time that the zone skipped, or had twice.
    pub fn parse_in(text: &str, zone: Option<&TimeZone>) -> Option<Self> {
        let pieces = Pieces::parse(text.trim()).ok()?;
        let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
        let own = pieces.to_time_zone().ok().flatten();
        let zone = own.as_ref().or(zone);
        let in_zone =
            || Some(zone?.to_ambiguous_zoned_datetime(local).unambiguous().ok()?.offset());
        let offset = pieces.to_numeric_offset().or_else(in_zone)?;
        Some(Self { instant: offset.to_timestamp(local).ok()?, offset })
    }

    /// A Unix time, written in UTC.
    pub fn utc(unix_ns: i128) -> Option<Self> {
        Some(Self { instant: Timestamp::from_nanosecond(unix_ns).ok()?, offset: Offset::UTC })
    }

    pub fn unix_ns(self) -> i128 {
        self.instant.as_nanosecond()
    }
}

impl std::fmt::Display for Date {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.instant.display_with_offset(self.offset).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_keeps_its_offset_and_needs_one() {
        let date = Date::parse("2024-05-01 09:30:00.25+02:00").unwrap();
        assert_eq!(date.to_string(), "2024-05-01T09:30:00.25+02:00");
        assert_eq!(date.unix_ns(), 1_714_548_600_250_000_000);
        assert_eq!(Date::parse("2024-05-01T09:30:00"), None);
        assert_eq!(
            Date::parse_in("2024-05-01T09:30:00.25", TimeZone::get("Europe/Berlin").ok().as_ref()),
            Some(date)
        );
        assert_eq!(Date::utc(0).unwrap().to_string(), "1970-01-01T00:00:00+00:00");
    }
}
