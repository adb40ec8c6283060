//! The flags and the configuration file, merged.

use std::path::{Path, PathBuf};

use ca3::{Error, Options, Result};
use clap::ArgMatches;
use serde_json::Value as Json;

use crate::flags;

pub(crate) struct Invocation {
    inputs: Vec<PathBuf>,
    out: Option<PathBuf>,
    pub options: Options,
}

impl Invocation {
    pub fn read(matches: &ArgMatches) -> Result<Self> {
        let paths = |name| {
            matches.try_get_many::<PathBuf>(name).ok().flatten().into_iter().flatten().cloned()
        };
        let (mut inputs, mut out): (Vec<_>, _) = (paths("inputs").collect(), paths("out").next());
        let mut layers = Vec::new();
        if let Some(path) = paths("config").next() {
            let in_file = |problem: &dyn std::fmt::Display| {
                Error::usage(format!("{}: {problem}", path.display()))
            };
            let mut config = read_config(&path).map_err(|problem| in_file(&problem))?;
            let mut take_paths = |key: &str| {
                let listed = config
                    .remove(key)
                    .map_or(Vec::new(), |value| value.as_array().cloned().unwrap_or(vec![value]));
                let beside = |value: &Json| {
                    let folder = path.parent().filter(|_| !value.to_string().contains("://"));
                    Some(folder.unwrap_or(Path::new("")).join(value.as_str()?))
                };
                listed
                    .iter()
                    .map(beside)
                    .collect::<Option<Vec<_>>>()
                    .ok_or_else(|| in_file(&format!("{key} must be text")))
            };
            let (config_inputs, config_out) = (take_paths("inputs")?, take_paths("out")?);
            if inputs.is_empty() {
                inputs = config_inputs;
            }
            out = out.or(config_out.into_iter().next());
            Options::from_json(config.clone().into()).map_err(|error| in_file(&error))?;
            layers.push(config.into());
        }
        layers.push(flags::given(matches));
        Ok(Self { inputs, out, options: Options::layered(layers)? })
    }

    pub fn inputs(&self) -> Result<&[PathBuf]> {
        self.input(0).map(|_| &self.inputs[..])
    }

    pub fn input(&self, index: usize) -> Result<&Path> {
        self.inputs
            .get(index)
            .map(PathBuf::as_path)
            .ok_or_else(|| Error::usage("an input is missing; see --help"))
    }

    pub fn out(&self) -> Result<&Path> {
        self.out.as_deref().ok_or_else(|| Error::usage("say where to write with -o"))
    }
}

/// The keys of a configuration file, as [`Options`] reads them.
pub fn read_config(
    path: &Path,
) -> Result<serde_json::Map<String, Json>, Box<dyn std::error::Error>> {
    let bytes = std::fs::read(path)?;
    let (text, _, false) = encoding_rs::UTF_8.decode(&bytes) else {
        return Err("it is not UTF-8; save it as that".into());
    };
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let line = error.span().map_or(0, |span| {
            text.as_bytes()[..span.start].iter().filter(|&&byte| byte == b'\n').count()
        });
        format!("line {}: {}", line + 1, error.message())
    })?;
    Ok(table.into_iter().map(|(key, value)| (key, to_json(value))).collect())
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
