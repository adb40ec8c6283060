//! The forms that values take in recording.toml, and in a recipe's descriptions.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use ca3_core::Role;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use toml::Value;

/// A value that is parsed from its text, with or without quotes and in any case.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Word<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = text(&Value::deserialize(deserializer)?).trim().to_lowercase();
        word.parse().map(Self).map_err(D::Error::custom)
    }
}

/// A value as text: a string without its quotes, anything else as TOML writes it.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Datetime(date) => date.to_string(),
        other => other.to_string(),
    }
}

/// A table as pairs sorted by key, with dots in the keys of inner tables.
pub fn pairs(table: &toml::Table) -> Vec<(String, String)> {
    let flatten = |(key, value): (&String, &Value)| match value {
        Value::Table(inner) => {
            pairs(inner).into_iter().map(|(rest, text)| (format!("{key}.{rest}"), text)).collect()
        }
        other => vec![(key.clone(), text(other))],
    };
    let mut pairs: Vec<_> = table.iter().flat_map(flatten).collect();
    pairs.sort();
    pairs
}

/// One value for all fields, or a table with one for each field that it names.
#[derive(Debug, Clone)]
pub enum PerField<T> {
    /// For every field.
    All(T),
    /// By name.
    Each(BTreeMap<String, T>),
}

impl<T> PerField<T> {
    /// The value for every field, if it is that.
    pub fn for_all(&self) -> Option<&T> {
        if let Self::All(value) = self { Some(value) } else { None }
    }

    /// The value under the first of `names` that has one.
    pub fn named(&self, names: &[&str]) -> Option<&T> {
        let Self::Each(values) = self else { return None };
        names.iter().find_map(|name| values.get(*name))
    }

    /// The names that have a value.
    pub fn names(&self) -> Vec<&str> {
        let Self::Each(values) = self else { return Vec::new() };
        values.keys().map(String::as_str).collect()
    }
}

impl<T> Default for PerField<T> {
    fn default() -> Self {
        Self::Each(BTreeMap::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for PerField<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Table(table) => Value::Table(dotted(table)).try_into().map(Self::Each),
            single => single.try_into().map(Self::All),
        }
        .map_err(|error| D::Error::custom(error.message()))
    }
}

/// Takes `pose.position = "m"`, which TOML reads as a table in a table, for a name with a dot.
fn dotted(table: toml::Table) -> toml::Table {
    let flatten = |(key, value): (String, Value)| match value {
        Value::Table(inner) => dotted(inner)
            .into_iter()
            .map(|(rest, value)| (format!("{key}.{rest}"), value))
            .collect(),
        other => vec![(key, other)],
    };
    table.into_iter().flat_map(flatten).collect()
}

/// The four columns of a rotation.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Quaternion {
    /// In the order that `role` names.
    pub columns: Vec<String>,
    /// Whether the scalar part is first or last.
    pub role: Role,
}

impl TryFrom<Value> for Quaternion {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let by_key = |table: &toml::Table| {
            let under = |axis: &&str| table.iter().find(|(key, _)| key.eq_ignore_ascii_case(axis));
            let columns = ["x", "y", "z", "w"].iter().map(|axis| Some(text(under(axis)?.1)));
            let columns = columns.collect::<Option<_>>().filter(|_| table.len() == 4)?;
            Some(Self { columns, role: Role::QuaternionXyzw })
        };
        let by_last_letter = |list: &Vec<Value>| {
            let columns: Vec<_> = list.iter().map(text).collect();
            let letters: String =
                columns.iter().map(|name| name.chars().last().unwrap_or(' ')).collect();
            match letters.to_lowercase().as_str() {
                "xyzw" => Some(Self { columns, role: Role::QuaternionXyzw }),
                "wxyz" => Some(Self { columns, role: Role::QuaternionWxyz }),
                _ => None,
            }
        };
        value.as_table().and_then(by_key).or_else(|| value.as_array().and_then(by_last_letter)).ok_or(
            "a quaternion is a list of four columns whose names end in x, y, z, w or in w, x, y, z, or a \
             table such as { w = \"q0\", x = \"q1\", y = \"q2\", z = \"q3\" }",
        )
    }
}
