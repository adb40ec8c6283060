//! Descriptors as JSON, with the keys under which a CA3 file stores them.
//!
//! Bytes become hex text, and a float that is not finite becomes the 16 hex digits of its bits. For a
//! struct member that is a descriptor, use `#[serde(with = "ca3_core::json")]`.

use ca3_container::{Describe, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Error, Result};

/// A descriptor as JSON.
pub fn to_json(descriptor: &impl Describe) -> Json {
    from_stored(descriptor.to_value())
}

/// A descriptor from JSON. A catalog still needs [`crate::Catalog::checked`].
pub fn from_json<T: Describe>(json: Json) -> Result<T> {
    Ok(T::from_value(to_stored(json)?)?)
}

/// Serialises a descriptor.
pub fn serialize<S: serde::Serializer>(
    descriptor: &impl Describe,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    to_json(descriptor).serialize(serializer)
}

/// Deserialises a descriptor.
pub fn deserialize<'de, T: Describe, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    from_json(Json::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn from_stored(value: Value) -> Json {
    match value {
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => number.into(),
        Value::Float(number) if number.is_finite() => number.into(),
        Value::Float(number) => format!("{:016x}", number.to_bits()).into(),
        Value::Text(text) => text.into(),
        Value::Bytes(bytes) => {
            bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
        }
        Value::List(items) => items.into_iter().map(from_stored).collect(),
        Value::Map(entries) => {
            entries.into_iter().map(|(key, value)| (key, from_stored(value))).collect()
        }
        _ => Json::Null,
    }
}

fn to_stored(json: Json) -> Result<Value> {
    Ok(match json {
        Json::Null => return Err(Error::invalid("a descriptor holds null")),
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => {
            number.as_i64().map_or(Value::Float(number.as_f64().unwrap_or(f64::NAN)), Value::Int)
        }
        Json::String(text) => Value::Text(text),
        Json::Array(items) => Value::List(items.into_iter().map(to_stored).collect::<Result<_>>()?),
        Json::Object(entries) => Value::Map(
            entries
                .into_iter()
                .map(|(key, json)| Ok((key, to_stored(json)?)))
                .collect::<Result<_>>()?,
        ),
    })
}
