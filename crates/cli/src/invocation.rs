//! The flags and the configuration file, merged.

use std::path::{Path, PathBuf};

use ca3::{Error, Options, Result};
use clap::ArgMatches;
use serde_json::Value as Json;

use crate::{Config, flags};

pub(crate) struct Invocation {
    inputs: Vec<PathBuf>,
    out: Option<PathBuf>,
    pub options: Options,
    config: Option<Config>,
    flags: Json,
}

impl Invocation {
    pub fn read(matches: &ArgMatches) -> Result<Self> {
        let paths = |name| {
            matches.try_get_many::<PathBuf>(name).ok().flatten().into_iter().flatten().cloned()
        };
        let (mut inputs, mut out): (Vec<_>, _) = (paths("inputs").collect(), paths("out").next());
        let config = paths("config").next().map(|path| Config::read(&path)).transpose()?;
        if let Some(config) = &config {
            if inputs.is_empty() {
                inputs.clone_from(&config.inputs);
            }
            out = out.or(config.out.clone());
        }
        let flags = flags::given(matches);
        Ok(Self { inputs, out, options: Config::under(config.as_ref(), &flags)?, config, flags })
    }

    /// Adds the line of the configuration file to a mistake that is in it.
    pub fn locate(&self, error: Error) -> Error {
        match &self.config {
            Some(config) => config.locate(error, &self.flags),
            None => error,
        }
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
