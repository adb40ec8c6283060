//! Streams that are likely to mark the episodes, or to say their task.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::cast::AsArray;
use ca3_core::{Kind, Recording, Result, Scalar, Select, Stream, Type};
use serde_json::Value as Json;

use super::stock::{Listed, Stock};
use super::words::Words;

/// A field with more values than this is free text.
const MOST_VALUES: usize = 24;
const MOST_CHARACTERS: usize = 120;
const START: &str = "start started starting begin began record recording";
const END: &str = "stop stopped end ended done finish finished complete completed save saved idle";
const SUCCESS: &str = "success succeeded successful good ok";
const FAILURE: &str =
    "failure fail failed abort aborted discard discarded cancel cancelled canceled bad timeout";
/// A flag under such a name is on during an episode.
const SWITCH: &str = "recording record episode demo demonstration trial";
const TASK: &str = "task instruction instructions language prompt";

/// The values of one field of text, or of a flag.
#[derive(Default)]
pub(super) struct Sayings {
    pub values: BTreeSet<String>,
    pub has_more: bool,
    /// Whether some recording ends after a start, or starts again before an end.
    is_unfinished: bool,
}

/// A field whose values begin and end episodes.
pub(super) struct Markers {
    pub selector: String,
    pub starts: Vec<Json>,
    pub ends: Vec<Json>,
    /// Those of the ends that say that it went well.
    pub successes: Vec<Json>,
    pub is_unfinished: bool,
    pub is_everywhere: bool,
}

/// Whether a value begins an episode or ends one. A sentence does neither.
fn begins(value: &str, is_flag: bool) -> Option<bool> {
    let words = Words::of([value]);
    match is_flag {
        true => Some(value == "true"),
        false if value.split_whitespace().count() > 3 => None,
        false if [END, SUCCESS, FAILURE].iter().any(|list| words.any(list)) => Some(false),
        false => words.any(START).then_some(true),
    }
}

fn is_flag(ty: &Type) -> bool {
    *ty == Scalar::Bool.into()
}

/// Logs are passed over, and so are the many flags of a robot that mark nothing.
fn may_mark(stream: &Stream, at: usize) -> bool {
    let field = &stream.fields[at];
    let is_switch =
        is_flag(&field.ty) && Words::of([stream.name.as_str(), &field.name]).any(SWITCH);
    let is_log =
        ["Log", "ParameterEvent", "CameraInfo"].contains(&ca3_timesync::message_type(stream));
    matches!(stream.kind, Kind::Signal | Kind::Events)
        && !is_log
        && (field.ty == Type::Text || is_switch)
}

pub(super) fn read(recording: &dyn Recording, index: usize) -> Result<BTreeMap<String, Sayings>> {
    let stream = &recording.catalog().streams[index];
    let fields = (0..stream.fields.len()).filter(|&at| may_mark(stream, at));
    let mut fields: Vec<_> =
        fields.map(|at| (at, Sayings::default(), String::new(), false)).collect();
    for batch in
        recording.read_all(index, Select::All)?.take(if fields.is_empty() { 0 } else { usize::MAX })
    {
        let batch = batch?;
        for (at, sayings, last, is_open) in &mut fields {
            let (texts, flags) =
                (batch.values[*at].as_string_opt::<i32>(), batch.values[*at].as_boolean_opt());
            let words = flags
                .into_iter()
                .flatten()
                .flatten()
                .map(|flag| if flag { "true" } else { "false" });
            for value in texts.into_iter().flatten().flatten().chain(words) {
                if value != last && !value.is_empty() {
                    let begins = begins(value, flags.is_some());
                    sayings.is_unfinished |= *is_open && begins == Some(true);
                    *is_open = begins.unwrap_or(*is_open);
                    sayings.insert(value);
                    value.clone_into(last);
                }
            }
        }
    }
    let finished = |(at, mut sayings, _, is_open): (usize, Sayings, String, bool)| {
        sayings.is_unfinished |= is_open;
        (stream.fields[at].name.clone(), sayings)
    };
    Ok(fields.into_iter().map(finished).collect())
}

impl Sayings {
    fn insert(&mut self, value: &str) {
        match self.values.len() < MOST_VALUES && value.chars().count() <= MOST_CHARACTERS {
            true => drop(self.values.insert(value.to_owned())),
            false => self.has_more |= !self.values.contains(value),
        }
    }

    pub fn add(&mut self, other: Self) {
        other.values.iter().for_each(|value| self.insert(value));
        self.has_more |= other.has_more;
        self.is_unfinished |= other.is_unfinished;
    }
}

/// Each field with values, with its stream and its selector.
fn fields(stock: &Stock) -> impl Iterator<Item = (&Listed, &ca3_core::Field, &Sayings, String)> {
    stock.streams.values().flat_map(|listed| {
        listed.stream.fields.iter().filter_map(move |field| {
            let selector = match listed.stream.fields.len() {
                1 => listed.stream.name.clone(),
                _ => format!("{}.{}", listed.stream.name, field.name),
            };
            Some((listed, field, listed.sayings.get(&field.name)?, selector))
        })
    })
}

/// The field that has starts and ends, and the least besides.
pub(super) fn likely(stock: &Stock) -> Option<Markers> {
    let found = fields(stock).filter(|(_, _, sayings, _)| !sayings.has_more);
    let found = found.filter_map(|(listed, field, sayings, selector)| {
        let is_flag = is_flag(&field.ty);
        let those = |test: &dyn Fn(&str) -> bool| -> Vec<Json> {
            let typed = |value: &String| {
                if is_flag { (value == "true").into() } else { value.as_str().into() }
            };
            sayings.values.iter().filter(|value| test(value)).map(typed).collect()
        };
        let markers = Markers {
            selector,
            starts: those(&|value| begins(value, is_flag) == Some(true)),
            ends: those(&|value| begins(value, is_flag) == Some(false)),
            successes: those(&|value| Words::of([value]).any(SUCCESS)),
            is_unfinished: sayings.is_unfinished,
            is_everywhere: listed.recordings == stock.read,
        };
        let others = sayings.values.len() - markers.starts.len() - markers.ends.len();
        (!markers.starts.is_empty() && !markers.ends.is_empty())
            .then_some((is_flag, others, markers))
    });
    found.min_by_key(|(is_flag, others, _)| (*others, *is_flag)).map(|(.., markers)| markers)
}

/// The selector of the text that says the task, and one of its values.
pub(super) fn task(stock: &Stock) -> Option<(String, &str)> {
    let says_task =
        |(listed, field, _, selector): &(&Listed, &ca3_core::Field, &Sayings, String)| {
            let words = Words::of([selector.as_str()]);
            field.ty == Type::Text
                && listed.recordings == stock.read
                && words.any(TASK)
                && !words.any("status state id")
        };
    let (_, _, sayings, selector) = fields(stock).find(says_task)?;
    Some((selector, sayings.values.first()?))
}
