//! The options of a check.

use ca3_timesync::TimeDelta;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;

const MOST_THUMBNAIL_ROWS: usize = 24;

/// The limits to hold recordings to, and what to show of them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Options {
    /// How far a sample may be from its row.
    #[serde(deserialize_with = "not_negative")]
    pub max_offset: Option<TimeDelta>,
    /// How much of a stream may be missing.
    pub max_gaps: Option<Share>,
    /// How much may be trimmed, both ends together.
    #[serde(deserialize_with = "not_negative")]
    pub max_trimmed: Option<TimeDelta>,
    /// How far apart two streams may stamp what both saw.
    #[serde(deserialize_with = "not_negative")]
    pub max_lag: Option<TimeDelta>,
    /// How much of the episodes may be idle.
    pub max_idle: Option<Share>,
    /// The kinds of warnings about content that are errors.
    #[serde(deserialize_with = "crate::content::kinds")]
    pub fail_on: Vec<String>,
    /// The rows to show pictures of. With none, some are chosen.
    #[serde(deserialize_with = "row_numbers")]
    pub thumbnails: Vec<usize>,
}

/// A part of a whole, from 0 to 1. It is read from a percentage, like `0.5%`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize)]
pub struct Share(pub(crate) f64);

impl<'de> Deserialize<'de> for Share {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = text_of(&Json::deserialize(deserializer)?);
        let percent = text.trim().strip_suffix('%').or(Some("0").filter(|zero| *zero == text));
        // Dividing by 100 would round twice, and put 7 of 1000 above 0.7%.
        let share = percent.and_then(|percent| format!("{}e-2", percent.trim()).parse().ok());
        share.filter(|share| (0.0..=1.0).contains(share)).map(Self).ok_or_else(|| {
            Error::custom(format!("{text:?} is not a percentage, such as 1% or 0.5%"))
        })
    }
}

fn text_of(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn not_negative<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<TimeDelta>, D::Error> {
    match Option::<TimeDelta>::deserialize(deserializer)? {
        Some(limit) if limit.as_nanos() < 0 => Err(Error::custom("a limit cannot be negative")),
        limit => Ok(limit),
    }
}

fn row_numbers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<usize>, D::Error> {
    let listed = Vec::<Json>::deserialize(deserializer)?;
    if listed.len() > MOST_THUMBNAIL_ROWS {
        return Err(Error::custom(format!("name at most {MOST_THUMBNAIL_ROWS} rows")));
    }
    let row = |text: String| {
        text.trim().parse().map_err(|_| Error::custom(format!("{text:?} is not a row number")))
    };
    listed.iter().map(text_of).map(row).collect()
}
