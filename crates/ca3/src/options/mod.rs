//! The options of the commands: merged from their layers, checked, and sorted by whom they concern.

mod builder;
mod describing;
pub(crate) mod letter_case;
mod plugins;
pub(crate) mod recipe;

use ca3_format::{AtPath, ExportOptions, ImportOptions, Registry, Setting, SettingKind};
use ca3_recipe::{Mistake, Recipe, Selector, unknown};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

pub use self::builder::OptionsBuilder;
pub(crate) use self::describing::Descriptions;
use self::plugins::Plugins;
pub(crate) use self::plugins::reader_of;
use crate::{Error, Result, registry};

/// Options under their flags' names.
pub(crate) type OptionValues = Map<String, Json>;

/// The options of any command. A command ignores those that do not concern it.
#[derive(Debug, Clone)]
pub struct Options {
    pub(crate) registry: Registry,
    pub(crate) general: General,
    pub(crate) plugins: Plugins,
    pub(crate) timesync: ca3_timesync::Options,
    pub(crate) sync: crate::sync::Settings,
    pub(crate) import: ImportOptions,
    pub(crate) descriptions: Descriptions,
    pub(crate) export: ExportOptions,
    pub(crate) recipe: Recipe,
    /// As they were given, but for the letter case of fixed words. A job's plan keeps them.
    pub(crate) given: OptionValues,
    pub(crate) report: ca3_report::Options,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct General {
    pub to: Option<String>,
    pub from: Option<String>,
    pub streams: Vec<String>,
    pub exclude: Vec<String>,
    pub lossy: bool,
    pub archive: Vec<std::path::PathBuf>,
    pub overwrite: bool,
    pub append: bool,
    pub keep_going: bool,
    pub delete_source: bool,
    pub dry_run: bool,
    pub no_verify: bool,
    pub allow_modified: bool,
    pub join: bool,
    pub deep: bool,
    pub compress: bool,
    pub jobs: Option<std::num::NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            registry: registry(),
            general: General::default(),
            plugins: Plugins::default(),
            timesync: ca3_timesync::Options::default(),
            sync: Default::default(),
            import: ImportOptions::default(),
            descriptions: Descriptions::default(),
            export: ExportOptions::default(),
            given: OptionValues::new(),
            recipe: Recipe::default(),
            report: ca3_report::Options::default(),
        }
    }
}

impl Options {
    /// Sets options one by one, each with its own type.
    pub fn builder() -> OptionsBuilder {
        OptionsBuilder::new()
    }

    /// Reads options from an object whose keys are the commands' flags without their dashes, as in a
    /// configuration file. `_` may stand for `-`, and a value that is a fixed word may be in any letter case.
    pub fn from_json(options: Json) -> Result<Self> {
        Self::layered([options])
    }

    /// Reads several such objects, where later ones win: a configuration file, then flags.
    pub fn layered(layers: impl IntoIterator<Item = Json>) -> Result<Self> {
        Self::of_layers(registry(), layers)
    }

    pub(crate) fn of_layers(
        registry: Registry,
        layers: impl IntoIterator<Item = Json>,
    ) -> Result<Self> {
        let mut table = OptionValues::new();
        for layer in layers {
            for (key, value) in normalised(recipe::set_apart(layer, &registry)?)? {
                match (table.get_mut(&key), value) {
                    (Some(Json::Object(earlier)), Json::Object(later)) => earlier.extend(later),
                    (_, value) => drop(table.insert(key, value)),
                }
            }
        }
        letter_case::settle(&mut table, &registry);
        let given = table.clone();
        let mut import = ImportOptions::default();
        for setting in registry.source_settings() {
            let Some((key, value)) = table.remove_entry(setting.name) else { continue };
            let value = of_kind(setting, value);
            if setting.kind == SettingKind::Text {
                parse::<String>(&key, &value)?;
            }
            import.settings.insert(key, value);
        }
        // A rate is both that of the rows and that of an input without timestamps.
        table.extend(given.get("fps").map(|fps| ("fps".to_owned(), fps.clone())));
        let mut options = Self {
            registry,
            given,
            import,
            descriptions: Descriptions::take(&mut table)?,
            timesync: take(&mut table)?,
            sync: take(&mut table)?,
            report: take(&mut table)?,
            general: take(&mut table)?,
            plugins: take(&mut table)?,
            export: ExportOptions::default(),
            recipe: recipe::take(&mut table)?,
        };
        if let Some(mode) = table.remove("video") {
            options.export.video.mode = parse("video", &mode)?;
        }
        options.export.video.codec = take_one(&mut table, "codec")?;
        options.export.video.crf = take_one(&mut table, "crf")?;
        options.export.video.gop = take_one(&mut table, "gop")?;
        options.export.video.preset = take_one(&mut table, "preset")?.unwrap_or_default();
        options.export.video.encoder = take_one(&mut table, "encoder")?;
        options.export.video.validate().map_err(|error| Error::usage(error.to_string()))?;
        options.export.lossy = options.general.lossy;
        for (key, value) in table {
            let setting = options
                .registry
                .target_settings()
                .into_iter()
                .find(|(_, setting)| setting.name == key);
            let (_, setting) = setting.ok_or_else(|| options.no_such_option(&key))?;
            options.export.settings.insert(key, of_kind(setting, value));
        }
        options.registry = options.plugins.add_to(options.registry, &options.general)?;
        Ok(options)
    }

    fn no_such_option(&self, key: &str) -> Mistake {
        let defaults = [
            json!(self.general),
            json!(self.timesync),
            json!(self.sync),
            json!(self.report),
            json!(self.plugins),
        ];
        let mut known: Vec<_> = defaults
            .iter()
            .filter_map(Json::as_object)
            .flat_map(Map::keys)
            .map(String::as_str)
            .collect();
        let settings = self
            .registry
            .target_settings()
            .into_iter()
            .map(|it| it.1)
            .chain(self.registry.source_settings());
        known.extend(settings.map(|it| it.name).chain(Recipe::KEYS).chain([
            "video",
            "codec",
            "crf",
            "gop",
            "preset",
            "encoder",
            describing::DROP_METADATA,
        ]));
        let words = unknown("option", key, known);
        let nearest = words.rsplit_once(" There are ").map_or(&words[..], |it| it.0);
        Mistake::about(&[key], format!("{nearest} See --help"))
    }

    /// The options that decide the rows, for the Python package. Any release may change them.
    #[doc(hidden)]
    pub fn timesync(&self) -> &ca3_timesync::Options {
        &self.timesync
    }

    /// A flag with which an export is not proved to hold all of its source, if one is set.
    pub(crate) fn proves_less(&self) -> Option<&'static str> {
        let general = &self.general;
        let flags = [
            (general.lossy, "--lossy"),
            (general.no_verify, "--no-verify"),
            (general.allow_modified, "--allow-modified"),
            (!general.streams.is_empty(), "--streams"),
            (!general.exclude.is_empty(), "--exclude"),
            (!self.descriptions.dropped.is_empty(), "--drop-metadata"),
        ];
        flags.into_iter().find_map(|(is_set, flag)| is_set.then_some(flag))
    }

    /// Runs `work` on as many threads as `jobs` allows.
    pub(crate) fn on_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let threads = self.general.jobs.map_or(0, usize::from);
        ca3_core::Cancellation::thread_pool(threads).at("--jobs")?.install(work)
    }
}

/// One spelling for each key, with `[stream.NAME]` tables spread over the per-stream options.
fn normalised(layer: Json) -> Result<OptionValues> {
    let object = |value: Json, what: &str| match value {
        Json::Object(table) => Ok(table),
        _ => Err(Error::usage(format!("{what} must be a table"))),
    };
    let entries = object(layer, "the options")?.into_iter().filter(|(_, value)| !value.is_null());
    let mut table: OptionValues =
        entries.map(|(key, value)| (key.replace('_', "-"), value)).collect();
    for (key, value) in &mut table {
        *value = match (key.as_str(), value.take()) {
            ("streams" | "exclude", value) => listed(value),
            ("archive", one @ Json::String(_)) => json!([one]),
            ("fps", value) => as_text(value),
            ("dejitter" | "regular", value) => match listed(value) {
                Json::Array(names) => {
                    names.iter().filter_map(Json::as_str).map(|name| (name, true)).collect()
                }
                other => other,
            },
            (_, value) => value,
        };
    }
    for (stream, settings) in table
        .remove("stream")
        .map_or(Ok(OptionValues::new()), |streams| object(streams, "stream"))?
    {
        for (key, value) in object(settings, &format!("stream.{stream}"))? {
            let key = describing::option_of(key);
            match table.entry(&key).or_insert_with(|| OptionValues::new().into()) {
                Json::Object(by_stream) => drop(by_stream.insert(stream.clone(), value)),
                _ => return Err(Error::usage(format!("{key} cannot be set for one stream"))),
            }
        }
    }
    Ok(table)
}

fn of_kind(setting: Setting, value: Json) -> Json {
    match setting.kind {
        SettingKind::List if setting.value_name.contains("FIELD") => {
            // The command line cuts a list at every comma, and so also within a selector's brackets.
            let value = listed(value);
            Vec::<String>::deserialize(&value)
                .map_or(value.clone(), |pieces| Selector::split(pieces).into())
        }
        SettingKind::List => listed(value),
        SettingKind::Text => as_text(value),
        _ => value,
    }
}

fn listed(value: Json) -> Json {
    value.as_str().map_or(value.clone(), |text| text.split(',').collect())
}

fn as_text(value: Json) -> Json {
    if value.is_number() { value.to_string().into() } else { value }
}

fn parse<T: DeserializeOwned>(key: &str, value: &Json) -> Result<T> {
    T::deserialize(value)
        .map_err(|error| Mistake::about(&[key], format!("--{key}: {error}")).into())
}

fn take_one<T: DeserializeOwned>(table: &mut OptionValues, key: &str) -> Result<Option<T>> {
    table.remove(key).map(|value| parse(key, &value)).transpose()
}

/// Moves the keys that `T` has out of the table. Each is tried alone first, so that an error names it.
fn take<T: Default + Serialize + DeserializeOwned>(table: &mut OptionValues) -> Result<T> {
    let defaults = serde_json::to_value(T::default()).unwrap_or_default();
    let keys = defaults.as_object().into_iter().flat_map(Map::keys);
    let taken: OptionValues = keys.filter_map(|key| table.remove_entry(key)).collect();
    for (key, value) in &taken {
        parse::<T>(key, &Json::from_iter([(key, value.clone())]))?;
    }
    parse("config", &taken.into())
}

#[cfg(test)]
mod tests {
    use ca3_timesync::Policy;

    use super::*;
    use crate::ErrorKind;

    #[test]
    fn flags_win_over_the_file_stream_by_stream() {
        let file = json!({ "fps": 25, "max_gap": "5s", "stream": { "imu": { "align": "mean" }, "gaze": { "align": "linear" } } });
        let options =
            Options::layered([file, json!({ "fps": "30", "align": { "imu": "hold" } })]).unwrap();
        assert_eq!(options.timesync.fps.unwrap().to_string(), "30");
        assert_eq!(options.import.settings["fps"], "30");
        assert_eq!(options.timesync.max_gap.unwrap().as_nanos(), 5_000_000_000);
        assert_eq!(
            Vec::from_iter(options.timesync.align.into_values()),
            [Policy::Linear, Policy::Hold]
        );
    }

    #[test]
    fn typed_setters_give_what_json_gives() {
        let typed = Options::builder()
            .to("parquet")
            .keep_going(true)
            .exclude(&["a,b"])
            .fps("29.97".parse().unwrap())
            .video(crate::VideoMode::Copy)
            .align("imu", Policy::Mean)
            .align("gaze", Policy::Linear)
            .offset("imu", crate::TimeDelta::from_nanos(-12_000_001))
            .build()
            .unwrap();
        let untyped = Options::from_json(json!({
            "fps": 29.97, "video": "copy", "align": { "imu": "mean", "gaze": "linear" },
            "offset": { "imu": "-12000001ns" },
        }))
        .unwrap();
        assert_eq!((typed.timesync, typed.export), (untyped.timesync, untyped.export));
        assert!(typed.general.keep_going);
        assert_eq!(typed.general.exclude, ["a,b"]);
    }

    #[test]
    fn a_wrong_option_is_named() {
        for (options, name) in [
            (json!({ "spam": 1 }), "spam"),
            (json!({ "span": "most" }), "--span"),
            (json!({ "crf": 99 }), "--crf"),
        ] {
            let error = Options::from_json(options).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Usage);
            assert!(error.to_string().contains(name), "{error}");
        }
    }
}
