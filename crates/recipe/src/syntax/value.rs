//! Reads the values of a recipe, and knows where each one is.

use ca3_timesync::TimeDelta;
use serde_json::Value as Json;

use crate::error::{Mistake, Place, unknown};

pub(super) type Parsed<T> = Result<T, Mistake>;

#[derive(Clone)]
pub(super) struct Value<'a> {
    pub json: &'a Json,
    pub place: Place,
}

/// Python spells `trim-idle` as `trim_idle`, and `from` as `from_`.
pub fn spelt(key: &str) -> String {
    key.trim_end_matches('_').replace('_', "-")
}

impl<'a> Value<'a> {
    pub fn wrong<T>(&self, wanted: &str) -> Parsed<T> {
        Err(self.place.mistake(format!("it is {}, but must be {wanted}", self.json)))
    }

    /// The entries of a table whose keys are the user's own names.
    pub fn entries(&self) -> Parsed<Vec<(&'a str, Self)>> {
        let Some(table) = self.json.as_object() else { return self.wrong("a table") };
        let entries = table.iter().filter(|(_, json)| !json.is_null());
        Ok(entries
            .map(|(key, json)| (key.as_str(), Self { json, place: self.place.and(key) }))
            .collect())
    }

    /// Makes sure that it is a table with no other keys.
    pub fn allow(&self, keys: &[&str]) -> Parsed<()> {
        match self.entries()?.into_iter().find(|(key, _)| !keys.contains(&spelt(key).as_str())) {
            Some((key, value)) => Err(value.place.mistake(unknown("key", key, keys))),
            None => Ok(()),
        }
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.entries().ok()?.into_iter().find(|(own, _)| spelt(own) == key).map(|(_, value)| value)
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.get(key).as_ref().map(read).transpose()
    }

    pub fn required(&self, key: &str, meaning: &str) -> Parsed<Self> {
        self.get(key).ok_or_else(|| self.place.mistake(format!("it needs `{key}`, {meaning}")))
    }

    /// The items of a list, or else the value itself.
    pub fn items(&self) -> Parsed<Vec<Self>> {
        let item = |(at, json)| Self { json, place: self.place.and(at) };
        match self.json.as_array() {
            Some(items) if items.is_empty() => self.wrong("a list with something in it"),
            Some(items) => Ok(items.iter().enumerate().map(item).collect()),
            None => Ok(vec![self.clone()]),
        }
    }

    pub fn text(&self) -> Parsed<String> {
        let text = self.json.as_str().filter(|text| !text.trim().is_empty());
        text.map_or_else(|| self.wrong("a text in quotes"), |text| Ok(text.to_owned()))
    }

    pub fn texts(&self) -> Parsed<Vec<String>> {
        self.items()?.iter().map(Self::text).collect()
    }

    pub fn number(&self) -> Parsed<f64> {
        self.json.as_f64().map_or_else(|| self.wrong("a number"), Ok)
    }

    pub fn numbers(&self) -> Parsed<Vec<f64>> {
        self.items()?.iter().map(Self::number).collect()
    }

    pub fn flag(&self) -> Parsed<bool> {
        self.json.as_bool().map_or_else(|| self.wrong("true or false"), Ok)
    }

    pub fn duration(&self) -> Parsed<TimeDelta> {
        let parsed = self.json.as_str().and_then(|text| text.parse::<TimeDelta>().ok());
        parsed
            .filter(|it| it.as_nanos() >= 0)
            .map_or_else(|| self.wrong("a time with its unit, such as \"1.5s\""), Ok)
    }

    /// Texts, numbers and flags to compare with.
    pub fn choices(&self) -> Parsed<Vec<Json>> {
        let choice = |item: &Self| match item.json {
            Json::Array(_) | Json::Object(_) | Json::Null => {
                item.wrong("a text, a number, true or false")
            }
            json => Ok(json.clone()),
        };
        self.items()?.iter().map(choice).collect()
    }

    pub fn word<T: Copy>(&self, words: &[(&str, T)]) -> Parsed<T> {
        let text = self.text()?;
        let found = words.iter().find(|(word, _)| *word == spelt(&text.to_lowercase()));
        found.map(|it| it.1).ok_or_else(|| {
            self.place.mistake(unknown("choice", &text, words.iter().map(|it| it.0)))
        })
    }
}
