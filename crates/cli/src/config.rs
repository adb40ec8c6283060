//! The configuration file, and the line in it that a mistake is on.

use std::path::{Path, PathBuf};

use ca3::{Error, Options, Result};
use serde_json::{Map, Value as Json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A file of options, such as a recipe. The paths in it count from its folder.
pub struct Config {
    path: PathBuf,
    text: String,
    /// Its keys, as [`Options`] reads them.
    keys: Map<String, Json>,
    /// What it names as `inputs`.
    pub inputs: Vec<PathBuf>,
    /// What it names as `out`.
    pub out: Option<PathBuf>,
}

impl Config {
    /// Reads the file, and checks its options.
    pub fn read(path: &Path) -> Result<Self> {
        let in_file = |problem: &dyn std::fmt::Display| {
            Error::usage(format!("{}: {problem}", path.display()))
        };
        let bytes = std::fs::read(path).map_err(|error| in_file(&error))?;
        let (text, _, false) = encoding_rs::UTF_8.decode(&bytes) else {
            return Err(in_file(&"it is not UTF-8; save it as that"));
        };
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let line = line_at(&text, error.span().map_or(0, |span| span.start));
            in_file(&format!("line {line}: {}", error.message()))
        })?;
        let mut keys: Map<_, _> =
            table.into_iter().map(|(key, value)| (key, to_json(value))).collect();
        let beside = |value: &Json| {
            let folder = path.parent().filter(|_| !value.to_string().contains("://"));
            Some(folder.unwrap_or(Path::new("")).join(value.as_str()?))
        };
        let mut take_paths = |key: &str| {
            let listed = keys
                .remove(key)
                .map_or(Vec::new(), |value| value.as_array().cloned().unwrap_or(vec![value]));
            listed
                .iter()
                .map(beside)
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| in_file(&format!("{key} must be text")))
        };
        let (inputs, out) = (take_paths("inputs")?, take_paths("out")?.into_iter().next());
        let anchor = |value: Option<&mut Json>| {
            if let Some((path, value)) = value.and_then(|value| Some((beside(value)?, value))) {
                *value = path.to_string_lossy().into();
            }
        };
        anchor(keys.get_mut("episode").and_then(|episode| episode.get_mut("table")));
        anchor(keys.get_mut("messages"));
        match keys.get_mut("archive") {
            Some(Json::Array(several)) => several.iter_mut().for_each(|one| anchor(Some(one))),
            one => anchor(one),
        }
        let config = Self { path: path.to_owned(), text: text.into_owned(), keys, inputs, out };
        if let Err(error) = Options::from_json(config.keys.clone().into()) {
            let words = error.to_string();
            let located = config.locate(error, &Json::Null);
            return Err(if located.to_string() == words { in_file(&words) } else { located });
        }
        Ok(config)
    }

    /// Its options, under those that are given besides.
    pub fn under(config: Option<&Self>, given: &Json) -> Result<Options> {
        Options::layered(config.map(|it| it.keys.clone().into()).into_iter().chain([given.clone()]))
    }

    /// Adds the file and the line to each mistake in an error, unless it is in what is `given` besides.
    pub fn locate(&self, error: Error, given: &Json) -> Error {
        let Ok(table) = DeTable::parse(&self.text) else { return error };
        let top = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        error.located(|keys| {
            let keys: Vec<_> = keys.iter().map(String::as_str).collect();
            let overridden = keys
                .iter()
                .take(2)
                .try_fold(given, |it, key| if it.is_object() { it.get(key) } else { Some(it) });
            // The options for one stream may be written either way round.
            let of_stream = match keys[..] {
                [key, stream] if key != "stream" => {
                    follow(&top, &["stream", stream, key]).filter(|it| it.0 == 3)
                }
                _ => None,
            };
            let least = if keys.first() == Some(&"stream") { 2 } else { 1 };
            let (_, start) = of_stream
                .or(follow(&top, &keys))
                .filter(|it| it.0 >= least && overridden.is_none_or(Json::is_null))?;
            Some(format!("{}: line {}", self.path.display(), line_at(&self.text, start)))
        })
    }
}

/// How many of the keys are there, one within the other, and where the last of those starts.
fn follow(top: &Spanned<DeValue<'_>>, keys: &[&str]) -> Option<(usize, usize)> {
    let (mut value, mut found) = (top, None);
    for (depth, key) in (1..).zip(keys) {
        let is_it = |own: &str| own.replace('_', "-") == key.replace('_', "-");
        let inner = match value.get_ref() {
            DeValue::Table(table) => table
                .iter()
                .find(|it| is_it(it.0.get_ref()))
                .map(|(key, it)| (key.span().start, it)),
            DeValue::Array(items) => {
                key.parse().ok().and_then(|at: usize| items.get(at)).map(|it| (it.span().start, it))
            }
            _ => None,
        };
        let Some((start, inner)) = inner else { break };
        (value, found) = (inner, Some((depth, start)));
    }
    found
}

fn line_at(text: &str, position: usize) -> usize {
    1 + text.bytes().take(position).filter(|&byte| byte == b'\n').count()
}

fn to_json(value: toml::Value) -> Json {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, value)| (key, to_json(value))).collect()
        }
    }
}
