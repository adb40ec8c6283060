//! The target's own flags.

use ca3_format::{Error, ExportOptions, Result, Setting, SettingKind};
use serde_json::Value as Json;

use crate::layout::Version;

pub(crate) const ALL: [Setting; 7] = [
    Setting::new(
        "task",
        SettingKind::Text,
        "TEXT",
        "The task of every episode [default: the recording's own]",
    )
    .varying(),
    Setting::new(
        "state",
        SettingKind::List,
        "STREAM[.FIELD],...",
        "What to join into observation.state",
    ),
    Setting::new("action", SettingKind::List, "STREAM[.FIELD],...", "What to join into action"),
    Setting::new(
        "on-gap",
        SettingKind::Text,
        "hold|split|error",
        "Where a row lacks a value: fill it in and flag it, end the episode, or fail [default: hold]",
    ),
    Setting::new(
        "lerobot-version",
        SettingKind::Text,
        "3.0|2.1",
        "The dataset's layout; openpi and GR00T need 2.1 [default: 3.0]",
    ),
    Setting::new(
        "robot-type",
        SettingKind::Text,
        "TEXT",
        "The dataset's robot_type [default: the recordings' own]",
    ),
    Setting::new(
        "float-depth",
        SettingKind::Text,
        "mm|keep",
        "Round floating-point depth that has a unit to whole millimetres, or keep it [default: mm]",
    ),
];

/// What becomes of a row that lacks a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnGap {
    Hold,
    Split,
    Error,
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) task: Option<String>,
    pub(crate) state: Vec<String>,
    pub(crate) action: Vec<String>,
    pub(crate) on_gap: OnGap,
    pub(crate) version: Version,
    pub(crate) robot_type: Option<String>,
    pub(crate) keeps_float_depth: bool,
}

impl Settings {
    pub(crate) fn of(options: &ExportOptions) -> Result<Self> {
        // A configuration file may give the version as a number.
        let word = |name| {
            let text = |json: &Json| json.as_str().map_or_else(|| json.to_string(), str::to_owned);
            options.settings.get(name).map(text)
        };
        let wrong = |name, found, known| {
            Error::Usage(format!("--{name} is {found:?}, but must be {known}"))
        };
        let on_gap = match word("on-gap").as_deref() {
            None | Some("hold") => OnGap::Hold,
            Some("split") => OnGap::Split,
            Some("error") => OnGap::Error,
            Some(other) => return Err(wrong("on-gap", other.to_owned(), "hold, split or error")),
        };
        let version = match word("lerobot-version").as_deref().map(|it| it.trim_start_matches('v'))
        {
            None | Some("3" | "3.0") => Version::V30,
            Some("2.1") => Version::V21,
            Some(other) => return Err(wrong("lerobot-version", other.to_owned(), "3.0 or 2.1")),
        };
        let keeps_float_depth = match word("float-depth").as_deref() {
            None | Some("mm") => false,
            Some("keep") => true,
            Some(other) => return Err(wrong("float-depth", other.to_owned(), "mm or keep")),
        };
        let task: Option<String> = options.setting("task")?;
        if task.as_ref().is_some_and(|task| task.trim().is_empty()) {
            return Err(Error::Usage("--task is empty; say what is done in the recordings".into()));
        }
        let (state, action) = (list(options, "state")?, list(options, "action")?);
        Ok(Self {
            task,
            state,
            action,
            on_gap,
            version,
            keeps_float_depth,
            robot_type: options.setting("robot-type")?,
        })
    }
}

fn list(options: &ExportOptions, name: &str) -> Result<Vec<String>> {
    match options.settings.get(name) {
        Some(Json::String(text)) => Ok(text.split(',').map(str::to_owned).collect()),
        _ => Ok(options.setting(name)?.unwrap_or_default()),
    }
}
