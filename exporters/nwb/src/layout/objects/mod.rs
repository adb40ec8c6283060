//! The objects of an imported NWB file that can be written again: its streams in their own types and places,
//! and all that has no times.

mod left;
pub(crate) mod node;
mod pruning;

use std::collections::BTreeMap;

use ca3_core::{Catalog, Kind, Stream};
use serde_json::Value as Json;

use self::node::{Form, NODE, Nature, Node, PATH, PLAIN_TYPES, PROSE, TEXT, TYPE, key_of, lookup};
use super::session::key_of_path;
use super::{ELECTRODES, INVALID_TIMES, MISC, TIMESYNC, series};

/// The groups that hold data in any file.
const DATA_GROUPS: [&str; 6] = [
    "/acquisition",
    "/analysis",
    "/intervals",
    "/scratch",
    "/stimulus/presentation",
    "/stimulus/templates",
];
const MODULE: &str = "ProcessingModule";
/// What a camera's series says of its video, which is another one now.
const OF_THE_VIDEO: [&str; 3] = ["dimension", "num_samples", "starting_frame"];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Kept {
    pub node: Node,
    /// The stream whose metadata has its values, or `None` for the recording.
    pub owner: Option<usize>,
    /// Its key there. Empty for the stream itself.
    pub key: String,
}

/// By path, so that each comes after the group that holds it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Objects(pub BTreeMap<String, Kept>);

impl Kept {
    pub fn is_stream(&self) -> bool {
        self.key.is_empty()
    }

    /// Its value, or the target of a link.
    pub fn value<'a>(&self, catalog: &'a Catalog) -> Option<&'a str> {
        self.find(catalog, &self.key)
    }

    pub fn attribute<'a>(&self, catalog: &'a Catalog, name: &str) -> Option<&'a str> {
        self.find(catalog, &key_of(&self.key, name))
    }

    /// The position of the attachment with its values.
    pub fn attachment(&self, catalog: &Catalog) -> Option<usize> {
        let owner = self.owner.map(|stream| &catalog.streams[stream].name);
        let mut all = catalog.attachments.iter();
        all.position(|it| it.name == self.key && it.stream.as_ref() == owner)
    }

    fn find<'a>(&self, catalog: &'a Catalog, key: &str) -> Option<&'a str> {
        match self.owner {
            Some(stream) => lookup(&catalog.streams[stream].metadata, key),
            None => lookup(&catalog.metadata, &key_of_path(key)),
        }
    }
}

/// The items of a value in the metadata, which is JSON unless there is one.
pub(crate) fn items(text: &str, form: &Form) -> Option<Vec<String>> {
    fn flatten(json: Json, items: &mut Vec<String>) {
        match json {
            Json::Array(inner) => inner.into_iter().for_each(|json| flatten(json, items)),
            Json::String(text) => items.push(text),
            other => items.push(other.to_string()),
        }
    }
    let count = form.shape.iter().try_fold(1_u64, |count, &length| count.checked_mul(length))?;
    let mut items = Vec::new();
    match count {
        1 => items.push(text.to_owned()),
        _ => flatten(serde_json::from_str(text).ok()?, &mut items),
    }
    (items.len() as u64 == count).then_some(items)
}

impl Objects {
    /// `streams` are those with samples, and `spikes` those of spikes. A recording with further electrodes has a
    /// table of its own.
    pub fn of(
        catalog: &Catalog,
        streams: &[usize],
        spikes: &[usize],
        keeps_electrodes: bool,
    ) -> Self {
        let mut objects = Self::default();
        for (key, node) in nodes(&catalog.metadata).filter(|(key, _)| is_path(key)) {
            objects.0.insert(format!("/{key}"), Kept { node, owner: None, key: key.to_owned() });
        }
        let is_whole =
            ["id", "location", "group"].iter().all(|it| objects.has(&format!("{ELECTRODES}/{it}")));
        match objects.0.get_mut(ELECTRODES).filter(|_| keeps_electrodes && is_whole) {
            // Before NWB 2.9 it had no type of its own.
            Some(table) => table.node.ty = Some("ElectrodesTable".into()),
            None => drop(objects.0.remove(ELECTRODES)),
        }
        streams
            .iter()
            .for_each(|&stream| objects.add_stream(catalog, stream, spikes.contains(&stream)));
        objects.prune(catalog);
        objects
    }

    /// The path and the node of a stream that keeps its type.
    pub fn of_stream(&self, stream: usize) -> Option<(&str, &Node)> {
        let mut all = self.0.iter();
        let (path, kept) = all.find(|(_, kept)| kept.owner == Some(stream) && kept.is_stream())?;
        Some((path, &kept.node))
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    fn add_stream(&mut self, catalog: &Catalog, index: usize, is_spikes: bool) {
        let stream = &catalog.streams[index];
        let origin = lookup(&stream.metadata, PATH).filter(|path| is_path(path));
        let Some((origin, node)) = origin.zip(own_node(stream)) else { return };
        let Some(path) = self.place(&format!("/{origin}")) else { return };
        let is_ours = path == TIMESYNC
            || (path.starts_with(MISC) && path.ends_with(".samples"))
            || (path == INVALID_TIMES && super::has_validity(catalog));
        if is_ours || self.has(&path) || is_spikes != node.is_a("Units") || !fits(stream, &node) {
            return;
        }
        let is_stale = |key: &str| stream.kind == Kind::Frames && OF_THE_VIDEO.contains(&key);
        for (key, node) in nodes(&stream.metadata).filter(|it| is_path(it.0) && !is_stale(it.0)) {
            let kept = Kept { node, owner: Some(index), key: key.to_owned() };
            self.0.insert(format!("{path}/{key}"), kept);
        }
        self.0.insert(path, Kept { node, owner: Some(index), key: String::new() });
    }

    /// A stream's own path, or one in the module above it if its container is an extension's.
    fn place(&self, origin: &str) -> Option<String> {
        if origin == "/units" || self.is_reachable(parent(origin)) {
            return Some(origin.to_owned());
        }
        let takes_any = |path: &&str| {
            DATA_GROUPS.contains(path) || self.0.get(*path).is_some_and(|it| it.node.is_a(MODULE))
        };
        let home = ancestors(origin).find(takes_any)?;
        let path = format!("{home}/{}", name(origin));
        let longer = || format!("{home}/{}", origin[home.len() + 1..].replace('/', "."));
        Some(if self.has(&path) { longer() } else { path })
    }

    /// Whether a group and all those above it will be there.
    fn is_reachable(&self, path: &str) -> bool {
        DATA_GROUPS.contains(&path)
            || ["/general", "/processing"].contains(&path)
            || self.0.get(path).is_some_and(|kept| {
                kept.node.is == Nature::Group
                    && (path == "/units" || self.is_reachable(parent(path)))
            })
    }
}

fn nodes(metadata: &[(String, String)]) -> impl Iterator<Item = (&str, Node)> {
    metadata
        .iter()
        .filter_map(|(key, text)| Some((key.strip_prefix(NODE)?, serde_json::from_str(text).ok()?)))
}

fn own_node(stream: &Stream) -> Option<Node> {
    let stated = nodes(&stream.metadata).find(|(key, _)| key.is_empty());
    stated.map(|(_, node)| node).or_else(|| {
        let ty = lookup(&stream.metadata, TYPE).filter(|ty| PLAIN_TYPES.contains(ty))?;
        let prose = PROSE.iter().take(if stream.kind == Kind::Intervals { 1 } else { 2 });
        let attributes = prose.map(|&name| (name.to_owned(), Form::new(TEXT, &[]))).collect();
        Some(Node { ty: Some(ty.to_owned()), attributes, ..Node::default() })
    })
}

/// Whether a stream, which may have been described since, is still what its type holds.
fn fits(stream: &Stream, node: &Node) -> bool {
    match (stream.kind, node.ty.as_deref()) {
        (_, None) => false,
        (Kind::Intervals, _) => true,
        (Kind::Frames, _) => ca3_media::has_aligned_video(stream),
        (_, Some("Units")) => stream.fields.iter().any(|field| field.name == super::spikes::UNIT),
        (_, Some(ty)) => node.columns.is_none() && series::restored(stream, ty, "").is_some(),
    }
}

fn is_path(path: &str) -> bool {
    let names = path.split('/');
    names.clone().count() <= 64 && names.into_iter().all(|name| !matches!(name, "" | "." | ".."))
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(crate) fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// The nearest first.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}
