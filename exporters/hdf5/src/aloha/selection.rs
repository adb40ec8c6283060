//! Which fields make up each of an episode's vectors.

use ca3_core::{Field, Kind};
use ca3_format::{Error, ExportOptions, Result, Subject};
use serde::{Deserialize, Serialize};

pub(super) const QPOS: &str = "observations/qpos";
pub(super) const QVEL: &str = "observations/qvel";
const ACTION: &str = "action";

/// Each vector's dataset, its setting, and the streams that it takes when that is not given.
const VECTORS: [(&str, &str, &[&str]); 5] = [
    (QPOS, "state", &["state", "qpos", "observation.state"]),
    (ACTION, "action", &["action"]),
    (QVEL, "qvel", &["qvel", "observation.velocity"]),
    ("observations/effort", "effort", &["effort", "observation.effort"]),
    ("base_action", "base-action", &["base_action"]),
];

/// A dataset of `f32` rows, joined from fields.
#[derive(Serialize, Deserialize)]
pub(super) struct Vector {
    pub path: String,
    /// Names of streams and their fields.
    parts: Vec<(String, String)>,
}

pub(super) fn vectors(subject: &Subject<'_>, options: &ExportOptions) -> Result<Vec<Vector>> {
    let mut vectors = Vec::new();
    for (path, setting, defaults) in VECTORS {
        let parts = match options.setting::<Vec<String>>(setting)? {
            Some(names) => {
                let find = |name: &String| {
                    find(subject, name).ok_or_else(|| unknown(subject, setting, Some(name)))
                };
                names.iter().map(find).collect::<Result<Vec<_>>>()?.concat()
            }
            None => defaults.iter().find_map(|name| find(subject, name)).unwrap_or_default(),
        };
        if !parts.is_empty() {
            vectors.push(Vector { path: path.to_owned(), parts });
        } else if [QPOS, ACTION].contains(&path) {
            return Err(unknown(subject, setting, None));
        }
    }
    Ok(vectors)
}

/// Every field of numbers in a signal, by the names of both.
fn choices<'a>(subject: &Subject<'a>) -> impl Iterator<Item = (&'a String, &'a String)> + Clone {
    let signals =
        subject.recording.catalog().streams.iter().filter(|stream| stream.kind == Kind::Signal);
    signals.flat_map(|stream| {
        let numeric = stream.fields.iter().filter(|field| field.ty.scalar().is_some());
        numeric.map(move |field| (&stream.name, &field.name))
    })
}

/// The fields of the stream `name`, or else the one field that it names as `stream.field`.
fn find(subject: &Subject<'_>, name: &str) -> Option<Vec<(String, String)>> {
    let owned = |(stream, field): (&String, &String)| (stream.clone(), field.clone());
    let whole: Vec<_> = choices(subject).filter(|(stream, _)| *stream == name).map(owned).collect();
    let single = || choices(subject).find(|(stream, field)| format!("{stream}.{field}") == name);
    if whole.is_empty() { single().map(|part| vec![owned(part)]) } else { Some(whole) }
}

fn unknown(subject: &Subject<'_>, setting: &str, name: Option<&String>) -> Error {
    let known: Vec<_> =
        choices(subject).map(|(stream, field)| format!("{stream}.{field}")).collect();
    let problem = match name {
        Some(name) => format!("--{setting} names {name:?}, which is no signal or field of numbers"),
        None => format!("--layout aloha needs --{setting}, since no signal is called {setting:?}"),
    };
    Error::Usage(format!("{problem} in {:?}; it has: {}", subject.name, known.join(", ")))
}

impl Vector {
    /// Each part's stream, its position there, and its field in the aligned view.
    pub fn fields(&self, subject: &Subject<'_>) -> Result<Vec<(usize, usize, Field)>> {
        let locate = |(stream, field): &(String, String)| {
            let index = subject.recording.catalog().stream_index(stream)?;
            let at = subject.recording.catalog().streams[index].field_index(field)?;
            let aligned = subject.alignment.aligned_fields(index).into_iter().nth(at)?;
            aligned.ty.scalar().map(|_| (index, at, aligned))
        };
        let fields =
            self.parts.iter().map(locate).collect::<Option<Vec<_>>>().filter(|f| !f.is_empty());
        fields.ok_or_else(|| {
            Error::Unfit(format!("the recording lacks what /{} is made of", self.path))
        })
    }

    pub fn element_names(&self, subject: &Subject<'_>) -> Result<Vec<String>> {
        let names = self.fields(subject)?.into_iter().flat_map(|(.., field)| {
            match field.ty.element_count() {
                _ if !field.element_names.is_empty() => field.element_names,
                1 => vec![field.name],
                count => (0..count).map(|at| format!("{}[{at}]", field.name)).collect(),
            }
        });
        Ok(names.map(|name| name.replace('\0', "␀")).collect())
    }
}
