//! What a command asks for, and which part of that decides the bytes.

use ca3_core::Recording;
use ca3_format::{ExportOptions, Exporter, Notes};
use serde::Serialize;
use serde_json::Value as Json;

use crate::options::{OptionValues, recipe};
use crate::progress::Watched;
use crate::shaping::Shaper;
use crate::subset::StreamsSeen;
use crate::work::{Failed, Failure};
use crate::{Error, Options, Progress, Result};

pub(super) struct Request<'a> {
    pub exporter: &'a dyn Exporter,
    pub options: &'a Options,
    /// Without the settings of other targets.
    pub own_options: ExportOptions,
    /// The options that decide the bytes, and that all recordings of an export share.
    pub shared: OptionValues,
    /// Those that decide the bytes, and that appended recordings may have of their own.
    pub varying: OptionValues,
    pub notes: Notes,
    pub shaper: Shaper<'a>,
    pub streams_seen: StreamsSeen,
    pub progress: &'a dyn Progress,
}

impl<'a> Request<'a> {
    pub fn new(options: &'a Options, progress: &'a dyn Progress) -> Result<Self> {
        let general = &options.general;
        let exporter = options.target("say which target to write")?;
        check_combination(options)?;

        let mut shared = changed(&options.timesync);
        shared.extend(changed(&options.sync));
        for (key, value) in changed(&options.export.video) {
            shared.insert(if key == "mode" { "video".into() } else { key }, value);
        }
        for (key, streams) in [("streams", &general.streams), ("exclude", &general.exclude)] {
            let streams: std::collections::BTreeSet<_> = streams.iter().cloned().collect();
            shared.extend((!streams.is_empty()).then(|| (key.into(), Json::from_iter(streams))));
        }
        shared.extend(options.descriptions.options.clone());
        shared.insert("to".into(), exporter.name().into());
        shared.extend(general.lossy.then(|| ("lossy".into(), true.into())));

        let (mut own_options, mut varying, mut notes) =
            (options.export.clone(), OptionValues::new(), Notes::default());
        own_options.settings.retain(|name, value| {
            let setting = exporter.settings().iter().find(|setting| setting.name == name);
            match setting {
                Some(it) if it.may_vary => drop(varying.insert(name.clone(), value.clone())),
                Some(_) => drop(shared.insert(name.clone(), value.clone())),
                // One configuration file may serve several targets.
                None => {
                    notes.warn(format!("the option {name} has no effect on {}", exporter.name()))
                }
            }
            setting.is_some()
        });
        shared.extend(options.plugins.target_options().map(|it| ("to-option".into(), it)));
        notes.warnings.extend(options.plugins.unused(ca3_plugin::Direction::To));
        exporter.check_options(&own_options)?;
        if general.delete_source && !exporter.reads_back() {
            return Err(Error::usage(format!(
                "--delete-source is refused with --to {}: it cannot read its output back, so the export is unverified",
                exporter.name()
            )));
        }
        let shaper = Shaper::new(options, Some(exporter))?;
        shared.extend(shaper.recipe.options().clone());
        own_options.recipe = (!shaper.recipe.is_empty()).then(|| recipe::as_toml(&shared));
        if shaper.recipe.is_empty() && !options.recipe.is_empty() {
            notes.warn(format!("{} keeps every stream as it was recorded, so features, episodes and resizing have no effect", exporter.name()));
        }
        Ok(Self {
            exporter,
            options,
            own_options,
            shared,
            varying,
            notes,
            shaper,
            streams_seen: StreamsSeen::default(),
            progress,
        })
    }

    /// Refuses an `--encoder` that does not work on this machine. A commit needs none.
    pub fn try_encoder(&self) -> Result<()> {
        ca3_media::try_encoder(&self.own_options.video).map_err(|error| match error {
            ca3_media::Error::Encoder { .. } => Error::usage(error.to_string()),
            other => ca3_format::Error::from(other).into(),
        })
    }

    /// Whether the options alone tell that cameras are encoded.
    pub fn asks_for_encoding(&self) -> bool {
        self.own_options.video.mode == ca3_media::VideoMode::Encode
            || self.shared.contains_key("resize")
    }

    /// All the options that decide the bytes.
    pub fn identity(&self) -> OptionValues {
        self.shared.clone().into_iter().chain(self.varying.clone()).collect()
    }

    pub fn verifies(&self) -> bool {
        !self.options.general.no_verify
    }

    /// The streams of a recording that are exported.
    pub fn chosen_streams<'r>(
        &'r self,
        whole: &'r dyn Recording,
    ) -> ca3_format::Result<impl Recording + use<'r>> {
        Ok(Watched(self.options.chosen_streams(whole)?, self.progress))
    }

    /// The failures to report, if the export may go on without them. There are `survivors` in all, and the
    /// work on `waiting` of them is kept.
    pub fn tolerate(
        &self,
        failed: Vec<Failed>,
        survivors: usize,
        waiting: usize,
    ) -> Result<Vec<Failure>> {
        if failed.is_empty() || self.options.general.keep_going && survivors > 0 {
            return Ok(failed.iter().map(Failure::of).collect());
        }
        let (count, all) = (failed.len(), failed.len() + waiting);
        let errors = failed.into_iter().map(|failed| (failed.name, failed.error));
        let error = Error::of_recordings(errors, all > 1);
        Err(match waiting {
            0 => error,
            _ => error.with_advice(format!(
                "{count} of {all} recordings failed, so nothing was published. Mend or remove them and run \
                 the command again, or pass --keep-going to publish the others"
            )),
        })
    }
}

impl Drop for Request<'_> {
    /// No ffmpeg outlives a command, however it ends.
    fn drop(&mut self) {
        ca3_media::end_idle_decoders();
    }
}

fn check_combination(options: &Options) -> Result<()> {
    let general = &options.general;
    if general.append && general.overwrite {
        return Err(Error::usage("--append and --overwrite exclude each other"));
    }
    if general.delete_source && general.overwrite {
        return Err(Error::usage(
            "--delete-source is refused with --overwrite: run again, it would replace the only copy of what it \
             had deleted. Overwrite first, and then repeat the command with --delete-source instead",
        ));
    }
    match options.proves_less().filter(|_| general.delete_source) {
        Some(flag) => Err(Error::usage(format!(
            "--delete-source is refused with {flag}: the export must be proved to hold all of its source"
        ))),
        None => Ok(()),
    }
}

/// The members that are not at their default.
fn changed<T: Default + Serialize>(options: &T) -> OptionValues {
    let defaults = serde_json::to_value(T::default()).unwrap_or_default();
    let Ok(Json::Object(mut table)) = serde_json::to_value(options) else {
        return OptionValues::new();
    };
    table.retain(|key, value| defaults[key] != *value);
    table
}
