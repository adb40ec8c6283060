//! The flags. Each is also a key of the configuration file, and reaches the library under that key.

use clap::{Arg, ArgAction, ArgMatches};
use serde_json::Value as Json;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    Nothing,
    Text,
    Count,
    /// Texts, separated by commas or given by repeating the flag.
    List,
    /// Texts that may hold commas, given by repeating the flag.
    Repeated,
    /// `STREAM=VALUE`, repeatable.
    PerStream,
    /// `KEY=VALUE`, repeatable, where the value may hold `=`.
    Pairs,
}

/// A flag's name, what it takes, that value's name, and its help.
#[derive(Clone, Copy)]
pub(crate) struct Flag(pub &'static str, pub Takes, pub &'static str, pub &'static str);

use Takes::{Count, List, Nothing, Pairs, PerStream, Repeated, Text};

pub(crate) const OVERWRITE: Flag =
    Flag("overwrite", Nothing, "", "Replace the output if it exists");
pub(crate) const COMPRESS: Flag =
    Flag("compress", Nothing, "", "Compress the chunks with Zstandard");
pub(crate) const DEEP: Flag =
    Flag("deep", Nothing, "", "Also decode the videos, and check that every row shows its frame");
pub(crate) const JOBS: Flag = Flag("jobs", Count, "N", "Threads to use [default: one per core]");

pub(crate) const TO_OPTION: Flag =
    Flag("to-option", Pairs, "KEY=VALUE", "An option of the plug-in that --to names");
pub(crate) const PLUGIN_TIMEOUT: Flag =
    Flag("plugin-timeout", Text, "TIME", "How long a plug-in may show no progress [default: 5min]");

pub(crate) const KEEP_GOING: Flag =
    Flag("keep-going", Nothing, "", "Publish without the recordings that fail, and exit with 3");
pub(crate) const DELETE_SOURCE: Flag = Flag(
    "delete-source",
    Nothing,
    "",
    "Delete each input once the published export is verified to hold it",
);
pub(crate) const APPEND: Flag =
    Flag("append", Nothing, "", "Add the recordings to a finished export");
pub(crate) const ARCHIVE: Flag = Flag(
    "archive",
    Repeated,
    "DIR",
    "The folder or URL that keeps a LeRobot export's round-trip data apart from the dataset",
);
pub(crate) const DRY_RUN: Flag = Flag("dry-run", Nothing, "", "Print the plan, and write nothing");

/// The flags for reading any input, and those that the importers declare. `--fps` is among them only `with_fps`,
/// since commands that make rows have it for those.
pub(crate) fn reading(with_fps: bool) -> Vec<Flag> {
    let own = [
        Flag(
            "from",
            Text,
            "FORMAT",
            "The input's format, or a plug-in [default: told from its content]",
        ),
        Flag("from-option", Pairs, "KEY=VALUE", "An option of the plug-in that --from names"),
        PLUGIN_TIMEOUT,
        Flag(
            "join",
            Nothing,
            "",
            "Make the files beside a bag, an HDF5 file or a device's files part of its recording",
        ),
        Flag(
            "drop-metadata",
            Repeated,
            "PATTERN",
            "Leave out the metadata whose key or value matches, like hostname or '*/home/*'",
        ),
        Flag("allow-modified", Nothing, "", "Read an edited export as it now is, unverified"),
        ARCHIVE,
    ];
    let declared = ca3::registry().source_settings().into_iter().filter_map(Flag::of);
    own.into_iter().chain(declared.filter(|flag| with_fps || flag.0 != "fps")).collect()
}

pub(crate) const STREAMS: Flag = Flag("streams", List, "A,B", "Export only these streams");
pub(crate) const EXCLUDE: Flag = Flag("exclude", List, "A,B", "Export all streams but these");

pub(crate) const EXPORTING: &[Flag] = &[
    STREAMS,
    EXCLUDE,
    Flag("lossy", Nothing, "", "Leave out the side data that only the round trip needs"),
    Flag("no-verify", Nothing, "", "Do not read the export back before finishing it"),
];

pub(crate) const TIMESYNC: &[Flag] = &[
    Flag(
        "reference",
        Text,
        "STREAM",
        "The stream whose samples the rows follow [default: the first camera]",
    ),
    Flag(
        "fps",
        Text,
        "N",
        "Uniform rows at 30, 29.97, 30000/1001, ...; also the rate of an input without timestamps",
    ),
    Flag(
        "span",
        Text,
        "overlap|reference|all",
        "The time that gets rows [default: overlap for lerobot, else reference]",
    ),
    Flag(
        "max-gap",
        Text,
        "TIME",
        "A longer pause gets no filler rows [default: 2s, or 10 periods]",
    ),
    Flag("episodes", Text, "STREAM", "An intervals stream that marks the episodes"),
    Flag(
        "align",
        PerStream,
        "STREAM=POLICY",
        "nearest (default), previous, hold, linear, mean or window",
    ),
    Flag("tolerance", PerStream, "STREAM=TIME", "How far from a row its sample may be, like 20ms"),
    Flag("window", PerStream, "STREAM=N", "The least number of slots under the window policy"),
    Flag("time", PerStream, "STREAM=COLUMN", "Align by another time column"),
    Flag("offset", PerStream, "STREAM=TIME", "Add this to a stream's times, like -12ms"),
    Flag(
        "sync",
        Repeated,
        "A=B|timecode",
        "A and B saw the same thing: find the offset, and move A's device",
    ),
    Flag(
        "pool",
        Nothing,
        "",
        "The recordings are takes of one rig: find one offset for each --sync",
    ),
    Flag("assume-synced", Nothing, "", "Take clocks that nothing links to read the same"),
    Flag("keep-steps", Nothing, "", "Take times as they are where their clock seems to step"),
    Flag("regular", List, "STREAM", "Give a stream that was stamped in bursts evenly spaced times"),
    Flag("dejitter", List, "STREAM", "Even out burst arrival times, for matching only"),
];

pub(crate) const LIMITS: &[Flag] = &[
    Flag("max-offset", Text, "TIME", "How far a sample may be from its row, like 5ms"),
    Flag("max-idle", Text, "PERCENT", "How much of the episodes may be idle, like 30%"),
    Flag(
        "fail-on",
        List,
        "KIND,KIND",
        "Warnings that are errors, like black-camera; content is all such",
    ),
    Flag("max-gaps", Text, "PERCENT", "How much of a stream may be missing, like 1%"),
    Flag("max-trimmed", Text, "TIME", "How much may be trimmed as streams start late or end early"),
    Flag(
        "max-lag",
        Text,
        "TIME",
        "How far apart the sides of each --sync may be. Nothing is moved then",
    ),
];
pub(crate) const THUMBNAILS: Flag =
    Flag("thumbnails", List, "ROW,ROW", "The rows to show pictures of [default: a few are chosen]");

pub(crate) const VIDEO: &[Flag] = &[
    Flag(
        "video",
        Text,
        "auto|copy|encode",
        "Re-encode only what must be (default), nothing, or everything",
    ),
    Flag(
        "resize",
        Text,
        "WIDTHxHEIGHT",
        "Stretch every camera's pictures to this size, like 224x224",
    ),
    Flag(
        "preset",
        Text,
        "fast|balanced|small",
        "Encode in less time, as by default, or to smaller files",
    ),
    Flag("encoder", Text, "NAME", "An H.264, HEVC or AV1 encoder of your ffmpeg, like h264_nvenc"),
    Flag("codec", Text, "h264|hevc|av1", "The codec to encode with"),
    Flag("crf", Count, "N", "The encoder's quality: lower is better and larger"),
    Flag(
        "gop",
        Count,
        "N",
        "The most frames between keyframes when encoding; a short GOP loads faster",
    ),
];

/// The flags that the targets declare for themselves, each with its target.
pub(crate) fn target_flags() -> Vec<(&'static str, Flag)> {
    let mut flags: Vec<(_, Flag)> = Vec::new();
    for (target, setting) in ca3::target_settings() {
        if flags.iter().all(|(_, flag)| flag.0 != setting.name) {
            flags.extend(Flag::of(setting).map(|flag| (target, flag)));
        }
    }
    flags
}

impl Flag {
    /// `None` for a setting that only a configuration file can give.
    fn of(setting: ca3::Setting) -> Option<Self> {
        let takes = match setting.kind {
            ca3::SettingKind::Text => Text,
            ca3::SettingKind::List => List,
            _ => return None,
        };
        Some(Self(setting.name, takes, setting.value_name, setting.help))
    }

    pub fn arg(&self) -> Arg {
        let Self(name, takes, value_name, help) = *self;
        let arg = Arg::new(name).long(name).help(help);
        match takes {
            Nothing => arg.action(ArgAction::SetTrue),
            // A zone such as -05:00 starts with a dash.
            Text => arg.value_name(value_name).allow_hyphen_values(name == "time-zone"),
            Count => arg.value_name(value_name).value_parser(clap::value_parser!(u32)),
            List => arg.value_name(value_name).action(ArgAction::Append).value_delimiter(','),
            Repeated => arg.value_name(value_name).action(ArgAction::Append),
            Pairs => {
                arg.value_name(value_name).action(ArgAction::Append).value_parser(key_and_value)
            }
            PerStream => {
                arg.value_name(value_name).action(ArgAction::Append).value_parser(stream_and_value)
            }
        }
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it as KEY=VALUE")
}

fn stream_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.rsplit_once('=')
        .map(|(stream, value)| (stream.to_owned(), value.to_owned()))
        .ok_or("write it as STREAM=VALUE")
}

/// The flags that were given, as the library's options.
pub(crate) fn given(matches: &ArgMatches) -> Json {
    let own = [
        &[OVERWRITE, COMPRESS, DEEP, JOBS, TO_OPTION, Flag("to", Text, "", "")][..],
        &[KEEP_GOING, DELETE_SOURCE, APPEND, DRY_RUN],
        &reading(false),
        EXPORTING,
        TIMESYNC,
        VIDEO,
        LIMITS,
        &[THUMBNAILS],
    ]
    .concat();
    let flags = own.into_iter().chain(target_flags().into_iter().map(|(_, flag)| flag));
    let value = |Flag(name, takes, ..): Flag| -> Option<Json> {
        Some(match takes {
            Nothing => matches.try_get_one::<bool>(name).ok()?.copied().filter(|&set| set)?.into(),
            Text => matches.try_get_one::<String>(name).ok()??.as_str().into(),
            Count => (*matches.try_get_one::<u32>(name).ok()??).into(),
            List | Repeated => matches.try_get_many::<String>(name).ok()??.cloned().collect(),
            PerStream | Pairs => {
                let typed = |value: &str| {
                    value
                        .parse::<u32>()
                        .ok()
                        .filter(|_| name == "window")
                        .map_or(value.into(), Json::from)
                };
                matches
                    .try_get_many::<(String, String)>(name)
                    .ok()??
                    .map(|(stream, value)| (stream, typed(value)))
                    .collect()
            }
        })
    };
    flags.filter_map(|flag| Some((flag.0, value(flag)?))).collect()
}
