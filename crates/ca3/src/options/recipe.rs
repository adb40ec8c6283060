//! The options that make a recipe: taken out of the others, and written as a file again.

use ca3_format::{Registry, SettingKind};
use ca3_ingest::describe::Description;
use ca3_recipe::{Mistake, Recipe, unknown};
use serde_json::Value as Json;

use super::OptionValues;

/// The option that gathers the keys of `[stream.NAME]` which fill a stream in. One of them is a flag's name too.
pub(super) const FILLING: &str = "filling";
/// The flags that take a value for each stream.
const BY_STREAM: [&str; 7] =
    ["align", "tolerance", "offset", "time", "dejitter", "regular", "window"];

/// JSON has sorted the keys of parts and markers by name.
const READING_ORDER: [&str; 14] = [
    "select",
    "pose",
    "in",
    "point",
    "shift",
    "minus",
    "rotation",
    "unit",
    "scale",
    "add",
    "clip",
    "threshold",
    "when",
    "is",
];

/// Checks the keys of the `[stream.NAME]` tables, and moves the recipe's out of them.
pub(super) fn set_apart(mut layer: Json, registry: &Registry) -> Result<Json, Mistake> {
    let settings =
        registry.target_settings().into_iter().map(|it| it.1).chain(registry.source_settings());
    let tables: Vec<_> =
        settings.filter(|it| it.kind == SettingKind::Table).map(|it| it.name).collect();
    let known = [&BY_STREAM[..], &Recipe::STREAM_KEYS, Description::KEYS].concat();
    let mut fillings = OptionValues::new();
    for (stream, table) in
        layer.get_mut("stream").and_then(Json::as_object_mut).into_iter().flatten()
    {
        let Some(table) = table.as_object_mut() else { continue };
        for (key, value) in std::mem::take(table) {
            let spelt = key.replace('_', "-");
            if Recipe::STREAM_KEYS.contains(&spelt.as_str()) {
                fillings.entry(stream).or_insert(Json::Null)[spelt] = value;
            } else if known.iter().any(|it| it.replace('_', "-") == spelt)
                || tables.contains(&key.as_str())
            {
                table.insert(key, value);
            } else {
                let hint = if value.is_object() {
                    ". A stream's name needs quotes if it has a dot"
                } else {
                    ""
                };
                return Err(Mistake::at(
                    &["stream", stream, &key],
                    unknown("key", &key, &known) + hint,
                ));
            }
        }
    }
    if !fillings.is_empty() {
        layer[FILLING] = fillings.into();
    }
    Ok(layer)
}

/// Moves the recipe out of the table.
pub(super) fn take(table: &mut OptionValues) -> Result<Recipe, Mistake> {
    let entry = |key: &str| {
        Some((key.to_owned(), table.remove(if key == "stream" { FILLING } else { key })?))
    };
    Recipe::try_from(Recipe::KEYS.into_iter().filter_map(entry).collect::<OptionValues>())
}

/// A configuration file with these options.
pub(crate) fn as_toml(options: &OptionValues) -> String {
    let (mut top, mut streams, mut sections) = (OptionValues::new(), Json::Null, Vec::new());
    for (key, value) in options {
        let of_streams = key.strip_prefix("stream.").or(BY_STREAM.into_iter().find(|it| it == key));
        for (name, own) in value.as_object().into_iter().flatten() {
            match (key.as_str(), of_streams) {
                (_, Some(key)) => streams[name][key] = own.clone(),
                ("stream", _) => own
                    .as_object()
                    .into_iter()
                    .flatten()
                    .for_each(|it| streams[name][it.0] = it.1.clone()),
                ("feature", _) => {
                    sections.push(section(&format!("[feature.{}]", key_text(name)), own))
                }
                _ => {}
            }
        }
        if of_streams.is_none() && !["stream", "feature", "episode"].contains(&key.as_str()) {
            top.insert(key.clone(), value.clone());
        }
    }
    let streams = streams
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, it)| section(&format!("[stream.{}]", key_text(name)), it));
    let episode = options.get("episode").map(|it| section("[episode]", it));
    let all: Vec<_> = [section("", &top.into())]
        .into_iter()
        .chain(streams)
        .chain(sections)
        .chain(episode)
        .collect();
    all.join("\n").trim_start().to_owned()
}

fn section(head: &str, table: &Json) -> String {
    let entries = table.as_object().into_iter().flatten().filter(|it| !it.1.is_null());
    let line = |(key, value): (&String, &Json)| match value
        .as_array()
        .filter(|items| key == "from" && items.len() > 1)
    {
        Some(items) => format!(
            "from = [\n{}]\n",
            items.iter().map(|it| format!("  {},\n", inline(it))).collect::<String>()
        ),
        None => format!("{} = {}\n", key_text(key), inline(value)),
    };
    format!("{head}\n{}", entries.map(line).collect::<String>())
}

fn key_text(key: &str) -> String {
    let is_bare =
        !key.is_empty() && key.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    if is_bare { key.to_owned() } else { Json::from(key).to_string() }
}

/// JSON's texts and numbers are TOML's too. A null in a list was an open limit.
fn inline(value: &Json) -> String {
    match value {
        Json::Array(items) => {
            let item = |(at, it): (usize, &Json)| {
                if it.is_null() { if at == 0 { "-inf" } else { "inf" }.into() } else { inline(it) }
            };
            format!("[{}]", items.iter().enumerate().map(item).collect::<Vec<_>>().join(", "))
        }
        Json::Object(table) => {
            let mut entries: Vec<_> = table.iter().filter(|it| !it.1.is_null()).collect();
            entries.sort_by_key(|it| {
                READING_ORDER.iter().position(|key| key == it.0).unwrap_or(usize::MAX)
            });
            let entries =
                entries.into_iter().map(|(key, it)| format!("{} = {}", key_text(key), inline(it)));
            format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
