//! A plug-in's program, and what can be asked of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ca3_core::{Ca3File, Error as CoreError, Recording};
use ca3_format::{AtPath, Error, Notes, Result};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::PROTOCOL;
use crate::call::Call;
use crate::find::{Direction, find, interned};
use crate::replies::Replies;

pub(crate) type Options = BTreeMap<String, String>;

/// What the user says of a plug-in.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Its own options.
    pub options: Options,
    /// How long it may show no progress.
    pub timeout: Duration,
}

/// A plug-in that was found, and has not been run for that.
#[derive(Debug)]
pub struct Program {
    pub(crate) name: &'static str,
    pub(crate) settings: Settings,
    direction: Direction,
    path: PathBuf,
    description: OnceLock<Result<Description, Arc<Error>>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Description {
    #[serde(default = "first_version")]
    pub version: std::num::NonZeroU32,
    #[serde(default)]
    pub extensions: Vec<String>,
    #[serde(default)]
    pub reads: bool,
    #[serde(default)]
    pub takes_fps: bool,
}

fn first_version() -> std::num::NonZeroU32 {
    std::num::NonZeroU32::MIN
}

impl Program {
    /// The plug-in of a name, if there is one.
    pub fn find(direction: Direction, name: &str, settings: Settings) -> Option<Self> {
        let path = find(direction, name)?;
        Some(Self { name: interned(name), settings, direction, path, description: OnceLock::new() })
    }

    pub(crate) fn description(&self) -> Result<&Description> {
        let described = self.description.get_or_init(|| self.describe().map_err(Arc::new));
        described.as_ref().map_err(|error| Error::Shared(error.clone()))
    }

    fn describe(&self) -> Result<Description> {
        let blame = |problem: String| Error::file(&self.path, format!("it {problem}"));
        let replies = self.call("describe", &[], &self.settings.options)?.map_err(blame)?;
        let description = replies.description.ok_or_else(|| {
            blame(format!(
                "did not answer `describe` with {{\"protocol\":{PROTOCOL}}}, as a plug-in must"
            ))
        })?;
        match &description["protocol"] {
            protocol if *protocol == PROTOCOL => Description::deserialize(&description)
                .map_err(|error| blame(format!("gave a wrong description: {error}"))),
            other => Err(blame(format!(
                "speaks protocol {other}, and this release speaks {PROTOCOL}; upgrade the older of the two"
            ))),
        }
    }

    /// Has it do `verb` with some paths, of which the last is its output. `blame` makes the error of its failure.
    pub(crate) fn work(
        &self,
        (verb, paths): (&str, &[&Path]),
        options: &Options,
        blame: &dyn Fn(String) -> Error,
    ) -> Result<Notes> {
        let problem = match self.call(verb, paths, options)? {
            Ok(replies) if replies.is_done => return Ok(replies.into_notes()),
            Ok(_) => "ended without replying {\"done\":true}, so its work is not trusted".into(),
            Err(problem) => problem,
        };
        Err(blame(format!("{self} {problem}")))
    }

    /// The recording that it reads from `input`, as a file in `scratch` that was checked.
    pub(crate) fn read(
        &self,
        input: &Path,
        scratch: &Path,
        options: &Options,
        blame: &dyn Fn(String) -> Error,
    ) -> Result<(Ca3File, Notes)> {
        let out = scratch.join("read.ca3");
        let notes = self.work(("read", &[input, &out]), options, blame)?;
        // Opening a pipe would wait for ever.
        if !out.is_file() {
            return Err(blame(format!("{self} replied that it was done, but wrote no CA3 file")));
        }
        let checked = Ca3File::open(&out).and_then(|file| file.verify().map(|_| file));
        match checked.map_err(Error::from) {
            Ok(file) if file.catalog().streams.is_empty() && self.direction == Direction::From => {
                Err(blame(format!("{self} found no stream in it")))
            }
            Ok(file) => Ok((file, notes)),
            Err(error) if error.is_environmental() => Err(error),
            Err(Error::Recording(CoreError::File { problem, .. })) => {
                // What follows the semicolon is a remedy for a file that the user has.
                let problem = problem.to_string();
                let problem = problem.split(';').next().unwrap_or_default();
                Err(blame(format!("{self} wrote a bad CA3 file: {problem}")))
            }
            Err(error) => Err(blame(format!("{self} wrote a bad CA3 file: {error}"))),
        }
    }

    /// The inner error is the program's fault, in words that follow its name.
    fn call(
        &self,
        verb: &str,
        paths: &[&Path],
        options: &Options,
    ) -> Result<Result<Replies, String>> {
        let paths = paths.iter().map(|path| std::path::absolute(path).at(path));
        let paths = &paths.collect::<Result<Vec<_>>>()?;
        let request: Json = json!({ "protocol": PROTOCOL, "options": options });
        Call { program: &self.path, verb, paths, request, timeout: self.settings.timeout }.run()
    }
}

impl std::fmt::Display for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.direction.program(self.name))
    }
}

/// A folder for intermediate files, under a name that importers pass over.
pub(crate) fn scratch_in(folder: &Path) -> Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(".ca3-").tempdir_in(folder).at(folder)
}
