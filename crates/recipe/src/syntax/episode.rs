//! `[episode]`.

use ca3_timesync::TimeDelta;
use serde_json::Value as Json;

use super::value::{Parsed, Value};
use crate::episodes::split_rank;
use crate::error::Place;

const KEYS: [&str; 9] =
    ["start", "end", "unfinished", "task", "table", "keep", "trim-idle", "min-length", "splits"];

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct EpisodeRule {
    pub start: Option<Marker>,
    pub end: Option<Marker>,
    /// Whether an episode that has a start and no end is kept. `None` makes it a mistake.
    pub keeps_unfinished: Option<bool>,
    pub task: Option<String>,
    pub table: Option<String>,
    /// The values that each of these attributes may have.
    pub keep: Vec<(String, Vec<Json>)>,
    pub trims_idle: bool,
    pub min_length: TimeDelta,
    /// Their shares add up to 1.
    pub splits: Vec<(String, f64)>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Marker {
    pub place: Place,
    pub when: String,
    /// Empty for any value.
    pub is: Vec<Json>,
    pub attribute: Option<String>,
}

impl EpisodeRule {
    pub(super) fn parse(table: &Value) -> Parsed<Self> {
        table.allow(&KEYS)?;
        let keep = |value: &Value| {
            value
                .entries()?
                .iter()
                .map(|(name, it)| Ok(((*name).to_owned(), it.choices()?)))
                .collect()
        };
        Ok(Self {
            start: table.optional("start", Marker::parse)?,
            end: table.optional("end", Marker::parse)?,
            keeps_unfinished: table
                .optional("unfinished", |it| it.word(&[("keep", true), ("drop", false)]))?,
            task: table.optional("task", Value::text)?,
            table: table.optional("table", Value::text)?,
            keep: table.optional("keep", keep)?.unwrap_or_default(),
            trims_idle: table.optional("trim-idle", Value::flag)?.unwrap_or(false),
            min_length: table.optional("min-length", Value::duration)?.unwrap_or_default(),
            splits: table.optional("splits", splits)?.unwrap_or_default(),
        })
    }
}

fn splits(table: &Value) -> Parsed<Vec<(String, f64)>> {
    let share = |(name, value): &(&str, Value)| Ok(((*name).to_owned(), value.number()?));
    let mut splits = table.entries()?.iter().map(share).collect::<Parsed<Vec<_>>>()?;
    splits.sort_by(|a, b| split_rank(&a.0).cmp(&split_rank(&b.0)));
    let sum: f64 = splits.iter().map(|it| it.1).sum();
    match splits.iter().all(|it| it.1 >= 0.0) && (sum - 1.0).abs() < 0.011 {
        true => Ok(splits.into_iter().map(|(name, share)| (name, share / sum)).collect()),
        false => table.wrong("shares that add up to 1, as in { train = 0.9, val = 0.1 }"),
    }
}

impl Marker {
    fn parse(table: &Value) -> Parsed<Self> {
        if !table.json.is_object() {
            return table.wrong("a table, as in { when = \"/marker\", is = \"start\" }");
        }
        table.allow(&["when", "is", "as"])?;
        Ok(Self {
            place: table.place.clone(),
            when: table.required("when", "the stream that holds the markers")?.text()?,
            is: table.optional("is", Value::choices)?.unwrap_or_default(),
            attribute: table.optional("as", Value::text)?,
        })
    }
}
