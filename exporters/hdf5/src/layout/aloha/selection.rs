//! Which fields make up each of an episode's vectors.

use ca3_core::{Field, Kind};
use ca3_format::{Error, ExportOptions, Result, View};
use ca3_hdf5_io::with_visible_nul;
use ca3_recipe::Selector;
use serde::{Deserialize, Serialize};

pub(super) const QPOS: &str = "observations/qpos";
pub(super) const QVEL: &str = "observations/qvel";
const ACTION: &str = "action";
const BASE_ACTION: &str = "base_action";

/// Each vector's dataset, its setting, and the streams that it takes when that is not given.
const VECTORS: [(&str, &str, &[&str]); 5] = [
    (QPOS, "state", &["state", "qpos", "observation.state"]),
    (ACTION, "action", &["action"]),
    (QVEL, "qvel", &["qvel", "observation.velocity"]),
    ("observations/effort", "effort", &["effort", "observation.effort"]),
    (BASE_ACTION, "base-action", &["base_action"]),
];

/// A dataset of `f32` rows, joined from fields.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Vector {
    pub path: String,
    /// Names of streams and their fields.
    parts: Vec<(String, String)>,
}

pub(super) fn vectors(view: &View<'_>, options: &ExportOptions) -> Result<Vec<Vector>> {
    let mut vectors = Vec::new();
    for (path, setting, defaults) in VECTORS {
        let parts = match options.setting::<Vec<String>>(setting)? {
            // Beside a recipe's features, the flags have become such too.
            Some(names)
                if !(0..view.recording.catalog().streams.len()).any(|at| view.is_named(at)) =>
            {
                let find = |name: &String| {
                    find(view, name).ok_or_else(|| unknown(view, setting, Some(name)))
                };
                names.iter().map(find).collect::<Result<Vec<_>>>()?.concat()
            }
            _ => defaults.iter().find_map(|name| find(view, name)).unwrap_or_default(),
        };
        if !parts.is_empty() {
            vectors.push(Vector { path: path.to_owned(), parts });
        } else if [QPOS, ACTION].contains(&path) {
            return Err(unknown(view, setting, None));
        }
    }
    Ok(vectors)
}

/// Every field of numbers in a signal, by the names of both.
fn choices<'a>(view: &View<'a>) -> impl Iterator<Item = (&'a String, &'a String)> + Clone {
    let signals =
        view.recording.catalog().streams.iter().filter(|stream| stream.kind == Kind::Signal);
    signals.flat_map(|stream| {
        let numeric = stream.fields.iter().filter(|field| field.ty.scalar().is_some());
        numeric.map(move |field| (&stream.name, &field.name))
    })
}

/// The fields that a selector names.
fn find(view: &View<'_>, name: &str) -> Option<Vec<(String, String)>> {
    let (selector, streams) = (Selector::new(name), &view.recording.catalog().streams);
    let owners = selector.streams(streams.iter().map(|stream| stream.name.as_str()));
    let owned = |(stream, field): (&String, &String)| (stream.clone(), field.clone());
    let of_owner = |at: usize| {
        let fields = choices(view).filter(move |(stream, _)| **stream == streams[at].name);
        fields.filter(|(stream, field)| selector.names(stream, field)).map(owned).collect()
    };
    owners.into_iter().map(of_owner).find(|fields: &Vec<_>| !fields.is_empty())
}

fn unknown(view: &View<'_>, setting: &str, name: Option<&String>) -> Error {
    let known: Vec<_> = choices(view).map(|(stream, field)| format!("{stream}.{field}")).collect();
    let problem = match name {
        Some(name) => format!("--{setting} names {name:?}, which is no signal or field of numbers"),
        None => format!("--layout aloha needs --{setting}, since no signal is called {setting:?}"),
    };
    Error::Usage(format!("{problem} in {:?}; it has: {}", view.name, known.join(", ")))
}

impl Vector {
    /// Each part's stream, its position there, and its field in the aligned view.
    pub fn fields(&self, view: &View<'_>) -> Result<Vec<(usize, usize, Field)>> {
        let locate = |(stream, field): &(String, String)| {
            let index = view.recording.catalog().stream_index(stream)?;
            let at = view.recording.catalog().streams[index].field_index(field)?;
            let aligned = view.alignment.aligned_fields(index).into_iter().nth(at)?;
            aligned.ty.scalar().map(|_| (index, at, aligned))
        };
        let fields =
            self.parts.iter().map(locate).collect::<Option<Vec<_>>>().filter(|f| !f.is_empty());
        fields.ok_or_else(|| {
            Error::Unfit(format!("the recording lacks what /{} is made of", self.path))
        })
    }

    /// For each element, whether it is a command. A measurement that stands in for one is not.
    pub fn commands(&self, view: &View<'_>, all: &[Self]) -> Result<Vec<bool>> {
        let is_state = |part| all.iter().any(|it| it.path == QPOS && it.parts.contains(part));
        let is_action = [ACTION, BASE_ACTION].contains(&self.path.as_str());
        let parts = self.parts.iter().zip(self.fields(view)?);
        let flags = parts.flat_map(|(part, (.., field))| {
            std::iter::repeat_n(is_action && !is_state(part), field.ty.element_count())
        });
        Ok(flags.collect())
    }

    pub fn element_names(&self, view: &View<'_>) -> Result<Vec<String>> {
        let names =
            self.fields(view)?.into_iter().flat_map(|(.., field)| match field.ty.element_count() {
                _ if !field.element_names.is_empty() => field.element_names,
                1 => vec![field.name],
                count => (0..count).map(|at| format!("{}[{at}]", field.name)).collect(),
            });
        Ok(names.map(|name| with_visible_nul(&name)).collect())
    }
}
