//! The plug-ins that the options name. No other is ever run.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ca3_format::{Exporter, Registry, Result};
use ca3_plugin::{Direction, Program, Source, Target, Unnamed};
use ca3_timesync::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{General, Options};

const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Plugins {
    from_option: BTreeMap<String, Json>,
    to_option: BTreeMap<String, Json>,
    plugin_timeout: Option<TimeDelta>,
    /// Whether `from` names a program.
    #[serde(skip)]
    pub has_source: bool,
    #[serde(skip)]
    has_target: bool,
}

impl Plugins {
    /// The registry with the programs that `from` and `to` name.
    pub(super) fn add_to(&mut self, mut registry: Registry, general: &General) -> Result<Registry> {
        let timeout = match self.plugin_timeout.map(|it| u64::try_from(it.as_nanos())) {
            None => TIMEOUT,
            Some(Ok(nanos @ 1..)) => Duration::from_nanos(nanos),
            Some(_) => return Err(usage("--plugin-timeout must be more than 0".into())),
        };
        let settings = |options| ca3_plugin::Settings { options, timeout };
        let (reading, writing) = (texts("from", &self.from_option)?, texts("to", &self.to_option)?);
        let from = general.from.as_deref().filter(|&name| name != "ca3");
        if let Some(name) = from.filter(|name| registry.importer(name).is_none())
            && let Some(program) = Program::find(Direction::From, name, settings(reading))
        {
            (registry, self.has_source) = (registry.with_importer(Source::from(program)), true);
        }
        // A target reads its own exports back, so `from` may name one too.
        for name in [general.to.as_deref(), from].into_iter().flatten() {
            if registry.exporter(name).is_err()
                && let Some(program) = Program::find(Direction::To, name, settings(writing.clone()))
            {
                registry = registry.with_exporter(Target::from(program));
                self.has_target |= general.to.as_deref() == Some(name);
            }
        }
        match from.filter(|name| !registry.source_formats().contains(name)) {
            Some(name) => Err(usage(format!(
                "this build has no format {name:?} for --from; it has {}. {}",
                with_installed(registry.source_formats(), Direction::From),
                ca3_plugin::missing(Direction::From, name)
            ))),
            None => Ok(registry),
        }
    }

    /// The target's options, which decide the bytes. `None` if there is none, or no plug-in to take them.
    pub fn target_options(&self) -> Option<Json> {
        let options = texts("to", &self.to_option).ok()?;
        (self.has_target && !options.is_empty()).then(|| Json::from_iter(options))
    }

    /// The warning for options that no plug-in takes.
    pub fn unused(&self, direction: Direction) -> Option<String> {
        let (flag, options, is_taken) = match direction {
            Direction::From => ("from", &self.from_option, self.has_source),
            Direction::To => ("to", &self.to_option, self.has_target),
        };
        (!options.is_empty() && !is_taken)
            .then(|| format!("--{flag}-option has no effect, since --{flag} names no plug-in"))
    }
}

impl Options {
    /// The target that `to` names. `question` asks for one.
    pub(crate) fn target(&self, question: &str) -> Result<&dyn Exporter> {
        let targets = || with_installed(self.registry.targets(), Direction::To);
        let Some(name) = &self.general.to else {
            return Err(usage(format!("{question} with --to: {}", targets())));
        };
        self.registry.exporter(name).map(|it| &**it).map_err(|_| {
            let missing = ca3_plugin::missing(Direction::To, name);
            usage(format!("this build has no target {name:?}; it has {}. {missing}", targets()))
        })
    }
}

/// What opens the exports of a target. For a plug-in that the user has not named, it only checks files.
pub(crate) fn reader_of(target: &str, registry: &Registry) -> Arc<dyn Exporter> {
    match registry.exporter(target) {
        Ok(exporter) => exporter.clone(),
        Err(error) => Arc::new(Unnamed { unknown: error.to_string() }),
    }
}

fn with_installed(built_in: Vec<&str>, direction: Direction) -> String {
    let mut plugins = Vec::from_iter(ca3_plugin::installed(direction));
    plugins.retain(|name| !built_in.contains(&name.as_str()));
    match &plugins[..] {
        [] => built_in.join(", "),
        _ => format!("{}, and as plug-ins {}", built_in.join(", "), plugins.join(", ")),
    }
}

fn texts(flag: &str, options: &BTreeMap<String, Json>) -> Result<BTreeMap<String, String>> {
    let text = |(key, value): (&String, &Json)| match value {
        Json::String(text) => Ok((key.clone(), text.clone())),
        Json::Number(_) | Json::Bool(_) => Ok((key.clone(), value.to_string())),
        _ => Err(usage(format!("--{flag}-option: the value of {key} must be text or a number"))),
    };
    options.iter().map(text).collect()
}

fn usage(problem: String) -> ca3_format::Error {
    ca3_format::Error::Usage(problem)
}
