//! What a file says of its session and its subject: the settings, or else the recording's metadata.

mod dandi;
mod start;

use std::collections::BTreeMap;

use ca3_core::Catalog;
use ca3_format::{Error, ExportOptions, Job, Result, Setting, SettingKind};
use jiff::tz::TimeZone;
use serde_json::Value as Json;

pub(crate) use self::start::Start;
use crate::layout::REFERENCE_TIME;
use crate::layout::dates::Date;

pub(crate) const SETTINGS: &[Setting] = &[
    Setting::new(
        "start-time",
        SettingKind::Text,
        "DATE",
        "When the first sample was taken, such as 2024-05-01T09:30:00+02:00",
    )
    .varying(),
    Setting::new("subject", SettingKind::Table, "TABLE", "subject_id, species, sex, age and more")
        .varying(),
    Setting::new("session", SettingKind::Table, "TABLE", "description, experimenter and more")
        .varying(),
    Setting::new(
        "spikes",
        SettingKind::Table,
        "TABLE",
        "by stream, the column that names each spike's unit",
    )
    .varying(),
];

pub(crate) const START: &str = "session_start_time";
pub(crate) const DESCRIPTION: &str = "session_description";
pub(crate) const IDENTIFIER: &str = "identifier";
pub(crate) const BIRTH: &str = "date_of_birth";
/// PyNWB's name for the attribute `reference` of `age`.
pub(crate) const AGE_REFERENCE: &str = "age__reference";
/// The keys that take several texts.
pub(crate) const LISTS: [&str; 3] = ["experimenter", "keywords", "related_publications"];

const SUBJECT_KEYS: &[&str] = &[
    "subject_id",
    "species",
    "sex",
    "age",
    AGE_REFERENCE,
    BIRTH,
    "description",
    "genotype",
    "strain",
    "weight",
];
const SESSION_KEYS: &[&str] = &[
    DESCRIPTION,
    START,
    IDENTIFIER,
    "session_id",
    "experimenter",
    "experiment_description",
    "institution",
    "lab",
    "keywords",
    "related_publications",
    "notes",
    "protocol",
    "data_collection",
    "pharmacology",
    "slices",
    "stimulus",
    "surgery",
    "virus",
];
/// Metadata under these words alone could be about anything.
const VAGUE_KEYS: [&str; 4] = ["description", "weight", "stimulus", "slices"];

/// Texts by NWB's name for them. Only [`LISTS`] have more than one, and none has none.
pub(crate) type Facts = BTreeMap<&'static str, Vec<String>>;

/// The settings.
pub(crate) struct Given {
    start: Option<Date>,
    subject: Facts,
    session: Facts,
}

impl Given {
    pub fn parse(options: &ExportOptions) -> Result<Self> {
        let subject = table(options, "subject", SUBJECT_KEYS)?;
        let session = table(options, "session", SESSION_KEYS)?;
        if let Some(text) = first(&subject, BIRTH).filter(|text| birth(text).is_none()) {
            let problem = format!("[subject] {BIRTH} is {text:?}; write it like 2020-02-29");
            return Err(Error::Usage(problem));
        }
        let flag = options.setting::<String>("start-time")?;
        let start = flag.as_deref().or(first(&session, START)).map(|text| {
            Date::parse(text).ok_or_else(|| {
                Error::Usage(format!(
                    "--start-time is {text:?}; write a date with its offset from UTC, like \
                     2024-05-01T09:30:00+02:00"
                ))
            })
        });
        Ok(Self { start: start.transpose()?, subject, session })
    }
}

/// What one file says.
pub(crate) struct Session {
    pub start: Start,
    pub identifier: String,
    pub description: String,
    /// The members of `/general`.
    pub general: Facts,
    pub subject: Facts,
}

impl Session {
    /// Also warns of what is missing. `earliest_ns` is the time of the first sample.
    pub fn of(job: &Job<'_>, earliest_ns: i64) -> Result<Self> {
        let (given, catalog) = (Given::parse(job.options)?, job.source.recording.catalog());
        let mut subject = completed(given.subject, catalog, "subject", SUBJECT_KEYS);
        if let Some(text) = take(&mut subject, BIRTH) {
            match birth(&text) {
                Some(date) => drop(subject.insert(BIRTH, vec![date.to_string()])),
                None => job.warn(format!("the subject's {BIRTH}, {text:?}, is no ISO 8601 date")),
            }
        }
        if let Some(warning) = dandi::objections(&subject) {
            job.warn(warning);
        }
        let mut general = completed(given.session, catalog, "session", SESSION_KEYS);
        let stated = take(&mut general, START).and_then(|text| Date::parse(&text));
        let start = Start::choose(job, given.start, stated, earliest_ns);
        let other = || ["description", "task"].iter().find_map(|key| catalog.metadata_value(key));
        let mut description = take(&mut general, DESCRIPTION)
            .or_else(|| other().map(str::to_owned))
            .unwrap_or_else(|| format!("The recording {}", job.source.name));
        if start.is_placeholder {
            description += " (the session's start time is unknown; its date is a placeholder)";
        }
        let identifier =
            take(&mut general, IDENTIFIER).unwrap_or_else(|| job.content.hash.to_string());
        Ok(Self { start, identifier, description, general, subject })
    }
}

/// The key in the metadata of what an imported file has at a path.
pub(crate) fn key_of_path(path: &str) -> String {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["general", "subject", "age", "reference"] => format!("subject.{AGE_REFERENCE}"),
        ["general", "subject", name] => format!("subject.{name}"),
        ["general", name] | [name @ (DESCRIPTION | START | IDENTIFIER | REFERENCE_TIME)] => {
            format!("session.{name}")
        }
        _ => path.to_owned(),
    }
}

/// Whether such a key is one of the session's or the subject's details.
pub(crate) fn is_fact(key: &str) -> bool {
    match key.split_once('.') {
        Some(("session", name)) => SESSION_KEYS.contains(&name),
        Some(("subject", name)) => SUBJECT_KEYS.contains(&name),
        _ => false,
    }
}

fn first<'a>(facts: &'a Facts, key: &str) -> Option<&'a str> {
    facts.get(key)?.first().map(String::as_str)
}

fn take(facts: &mut Facts, key: &str) -> Option<String> {
    facts.remove(key)?.into_iter().next()
}

fn birth(text: &str) -> Option<Date> {
    Date::parse_in(text, Some(&TimeZone::UTC))
}

/// A table of settings. `id` may stand for `subject_id`, and `description` for `session_description`.
fn table(options: &ExportOptions, name: &str, keys: &[&'static str]) -> Result<Facts> {
    let entry = |(key, value): (String, Json)| {
        let in_full = format!("{name}_{key}");
        let Some(&known) = keys.iter().find(|known| **known == key || **known == in_full) else {
            let keys = keys.join(", ");
            return Err(Error::Usage(format!("[{name}] has no key {key:?}; it has {keys}")));
        };
        let text = |value: Json| match value {
            Json::String(text) => Ok(text),
            Json::Number(number) => Ok(number.to_string()),
            other => Err(Error::Usage(format!("[{name}] {key} takes text, not {other}"))),
        };
        Ok(match value {
            Json::Array(items) if LISTS.contains(&known) => {
                (known, items.into_iter().map(text).collect::<Result<_>>()?)
            }
            single => (known, vec![text(single)?]),
        })
    };
    let entries = options.setting::<BTreeMap<String, Json>>(name)?.unwrap_or_default();
    let mut facts = entries.into_iter().map(entry).collect::<Result<Facts>>()?;
    facts.retain(|_, texts| !texts.is_empty());
    Ok(facts)
}

/// Adds what the metadata has under `<table>.<key>`, `<table>_<key>` or `<key>`.
fn completed(mut facts: Facts, catalog: &Catalog, table: &str, keys: &[&'static str]) -> Facts {
    for &key in keys {
        let short = key.strip_prefix(&format!("{table}_")).unwrap_or(key);
        let qualified =
            [format!("{table}.{key}"), format!("{table}.{short}"), format!("{table}_{short}")];
        let bare = (!VAGUE_KEYS.contains(&key)).then(|| key.to_owned());
        let values = |spelling: String| {
            let pairs = catalog.metadata.iter().filter(|(name, _)| *name == spelling);
            let most = if LISTS.contains(&key) { usize::MAX } else { 1 };
            pairs.map(|(_, value)| value.clone()).take(most).collect::<Vec<_>>()
        };
        if let Some(found) = qualified.into_iter().chain(bare).map(values).find(|v| !v.is_empty()) {
            facts.entry(key).or_insert(found);
        }
    }
    facts
}
