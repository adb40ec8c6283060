//! The flags about time, for importers.

use ca3_core::Ratio;
use ca3_format::{Error, ImportOptions, Result, Setting};
use ca3_timesync::Fps;

use super::date::DateOrder;
use super::wraps::Wrap;
use super::{TimeUnit, Zone, names};
use crate::heading::Heading;
use crate::settings::{DATE_ORDER, FPS, TIME_UNIT, TIME_WRAP, TIME_ZONE};

/// The [`ImportOptions`] that are about time, parsed.
#[derive(Debug, Clone, Default)]
pub struct TimeOptions {
    /// The unit of times that state none.
    pub unit: Option<TimeUnit>,
    /// The zone of dates that state none.
    pub zone: Option<Zone>,
    /// Where counters start again.
    pub wrap: Option<Wrap>,
    /// The order in dates that allow both.
    pub date_order: Option<DateOrder>,
    /// The rate of data that has no timestamps.
    pub fps: Option<Ratio>,
    /// Whether to read as revision 2 of the importers does, and not as the first.
    pub is_corrected: bool,
}

impl TimeOptions {
    /// A wrong value is an [`Error::Usage`].
    pub fn parse(options: &ImportOptions) -> Result<Self> {
        let date_order = |word: &str| match word {
            "dmy" => Some(DateOrder::DayFirst),
            "mdy" => Some(DateOrder::MonthFirst),
            _ => None,
        };
        // The same flag sets the rows, so 29.97 must mean the NTSC rate here too.
        let rate = |word: &str| word.parse().map(Fps::ratio).ok().or_else(|| word.parse().ok());
        Ok(Self {
            unit: flag(options, TIME_UNIT, "s, ms, us or ns", TimeUnit::named)?,
            zone: flag(
                options,
                TIME_ZONE,
                "UTC, an offset such as +02:00 or a place such as Europe/Berlin",
                Zone::parse,
            )?,
            wrap: flag(options, TIME_WRAP, "a count such as 65536 or 2^32, or none", Wrap::parse)?,
            date_order: flag(options, DATE_ORDER, "dmy or mdy", date_order)?,
            fps: flag(options, FPS, "a rate such as 30 or 30000/1001", rate)?,
            is_corrected: !options.revision.is_first(),
        })
    }

    /// The same, but for what the headings of a column of times state, and its dates allow.
    pub fn for_column(&self, headings: &[&Heading], order: Option<DateOrder>) -> Self {
        let says_utc = headings.iter().any(|heading| names::says_utc(heading));
        Self {
            unit: headings.first().and_then(|heading| names::unit(heading)).or(self.unit),
            zone: says_utc.then_some(Zone::Fixed(0)).or_else(|| self.zone.clone()),
            date_order: order.or(self.date_order),
            ..*self
        }
    }
}

fn flag<T>(
    options: &ImportOptions,
    setting: Setting,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let name = setting.name;
    let read = |word: &str| {
        parse(&word.trim().to_lowercase())
            .ok_or_else(|| Error::Usage(format!("--{name} takes {expected}, not {word:?}")))
    };
    options.text(setting).map(read).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_read_as_that_of_the_rows_is() {
        let mut options = ImportOptions::default();
        options.settings.insert("fps".into(), "29.97".into());
        assert_eq!(TimeOptions::parse(&options).unwrap().fps, Ratio::new(30_000, 1001));
    }

    #[test]
    fn an_offset_from_greenwich_is_read_in_any_case() {
        for word in ["GMT+2", "gmt+2", "Utc+02:00"] {
            let mut options = ImportOptions::default();
            options.settings.insert("time-zone".into(), word.into());
            let zone = TimeOptions::parse(&options).unwrap().zone.unwrap();
            assert_eq!(zone.utc(0), Ok(-7_200_000_000_000), "{word}");
        }
    }
}
