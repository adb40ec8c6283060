//! The keys of `[stream.NAME]` that describe a stream, and so are part of the source.

use std::collections::BTreeMap;
use std::path::Path;

use ca3_format::Error;
use ca3_ingest::describe::{Description, Misdescribed};
use ca3_recipe::{Mistake, unknown};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::OptionValues;

pub(super) const DROP_METADATA: &str = "drop-metadata";

/// What the options say of streams.
#[derive(Debug, Clone, Default)]
pub(crate) struct Descriptions {
    pub by_stream: BTreeMap<String, Description>,
    /// The same as options, each a table by stream.
    pub options: OptionValues,
    /// The patterns of `--drop-metadata`. No export records them, since one may be the very name that it drops.
    pub dropped: Vec<String>,
}

/// The option that gathers a key of the `[stream.NAME]` tables. Those that describe are set apart from the
/// flags, one of which may have the same name.
pub(super) fn option_of(key: String) -> String {
    match Description::KEYS.contains(&key.replace('-', "_").as_str()) {
        true => format!("stream.{}", key.replace('_', "-")),
        false => key,
    }
}

impl Descriptions {
    /// Moves them out of the table.
    pub(super) fn take(table: &mut OptionValues) -> Result<Self, Error> {
        let (mut all, mut tables) = (Self::default(), BTreeMap::<String, OptionValues>::new());
        all.dropped = match table.remove(DROP_METADATA) {
            Some(Json::String(pattern)) => vec![pattern],
            patterns => patterns
                .map(|it| Vec::deserialize(&it))
                .transpose()
                .map_err(|error| {
                    Mistake::about(&[DROP_METADATA], format!("--{DROP_METADATA}: {error}"))
                })?
                .unwrap_or_default(),
        };
        for &key in Description::KEYS {
            let Some((option, given)) = table.remove_entry(&option_of(key.into())) else {
                continue;
            };
            for (stream, value) in given.as_object().into_iter().flatten() {
                let problem = match Description::deserialize(json!({ key: value })) {
                    Ok(_) => None,
                    Err(_) if key == "missing" && has_null(value) => {
                        Some("write \"nan\", \"inf\" and \"-inf\" in quotes".to_owned())
                    }
                    Err(error) => Some(error.to_string()),
                };
                if let Some(problem) = problem {
                    return Err(Mistake::at(&["stream", stream, key], problem).into());
                }
                tables.entry(stream.clone()).or_default().insert(key.into(), value.clone());
            }
            all.options.insert(option, given);
        }
        for (stream, table) in tables {
            let description = Description::deserialize(Json::from(table));
            let wrong =
                |error: serde_json::Error| Mistake::at(&["stream", &stream], error.to_string());
            all.by_stream.insert(stream.clone(), description.map_err(wrong)?);
        }
        Ok(all)
    }

    pub fn is_empty(&self) -> bool {
        self.by_stream.is_empty() && self.dropped.is_empty()
    }

    /// Fails if a described stream is none of those in all the inputs.
    pub fn check<'a>(
        &self,
        streams: impl Iterator<Item = &'a String> + Clone,
    ) -> Result<(), Error> {
        match self.by_stream.keys().find(|name| streams.clone().all(|it| it != *name)) {
            Some(name) => {
                Err(Mistake::at(&["stream", name], unknown("stream", name, streams)).into())
            }
            None => Ok(()),
        }
    }

    /// The error for a description that does not fit the recording at `path`.
    pub fn mistake(Misdescribed { stream, key, problem }: Misdescribed, path: &Path) -> Error {
        Mistake::at(&["stream", &stream, key], format!("in {}: {problem}", path.display())).into()
    }
}

/// JSON has no form for a number that is not finite, so TOML's have become null.
fn has_null(value: &Json) -> bool {
    match value {
        Json::Array(items) => items.iter().any(has_null),
        Json::Object(table) => table.values().any(has_null),
        other => other.is_null(),
    }
}
