//! What an imported NWB file held that is no NWB object in the export.

use std::collections::{BTreeSet, HashSet};

use ca3_core::{Catalog, Kind};

use super::node::{NODE, PATH, TYPE, key_of, lookup};
use super::{OF_THE_VIDEO, ancestors};
use crate::layout::session::{is_fact, key_of_path};
use crate::layout::{Layout, REFERENCE_TIME};

/// These say how a file was written, and the export says it of itself.
const OF_THE_FILE: [&str; 2] = ["nwb_version", "file_create_date"];
const OF_DATA: [&str; 5] =
    ["description", "reference_frame", "resolution", "continuity", "nwb.unit"];
const OF_TIMES: [&str; 3] = ["spike_times/", "start_time/", "stop_time/"];

impl Layout {
    /// In words, by the paths in that file.
    pub fn only_in_manifest(&self, catalog: &Catalog) -> BTreeSet<String> {
        let mut left = BTreeSet::new();
        if !catalog.streams.iter().any(|stream| lookup(&stream.metadata, PATH).is_some()) {
            return left;
        }
        let mut used = HashSet::new();
        for (path, kept) in &self.objects.0 {
            let attributes = kept.node.attributes.keys().map(|name| key_of(&kept.key, name));
            let keys = attributes.chain([kept.key.clone()]);
            used.extend(keys.map(|key| (kept.owner, key_of_path(&key))));
            left.extend(kept.node.extension.iter().map(|ty| format!("the type {ty} of {path}")));
        }
        for (key, _) in catalog.metadata.iter().filter(|(key, _)| !key.starts_with(NODE)) {
            let path = match key.split_once('.') {
                Some(("session", REFERENCE_TIME)) => continue,
                Some(("session", name)) => format!("/general/{name}"),
                Some(("subject", name)) => format!("/general/subject/{name}"),
                _ if key.contains('/') && !OF_THE_FILE.iter().any(|it| key.starts_with(it)) => {
                    format!("/{key}")
                }
                _ => continue,
            };
            if !is_fact(key) && !used.contains(&(None, key.clone())) {
                left.insert(self.outermost_missing(&path).to_owned());
            }
        }
        for index in 0..catalog.streams.len() {
            self.of_stream(catalog, index, &used, &mut left);
        }
        left
    }

    fn of_stream(
        &self,
        catalog: &Catalog,
        index: usize,
        used: &HashSet<(Option<usize>, String)>,
        left: &mut BTreeSet<String>,
    ) {
        let stream = &catalog.streams[index];
        let Some(origin) = lookup(&stream.metadata, PATH).map(|it| format!("/{it}")) else {
            return;
        };
        let ty = lookup(&stream.metadata, TYPE).unwrap_or("group");
        let kept = self.objects.of_stream(index);
        let Some(places) = &self.streams[index] else {
            left.insert(format!("{origin}, which is empty"));
            return;
        };
        left.extend(match kept {
            Some((path, _)) => {
                (path != origin).then(|| format!("the place of {origin}, now {path}"))
            }
            None if places.table == origin => None,
            None => Some(format!("the type {ty} and the place of {origin}")),
        });
        for (key, _) in stream.metadata.iter().filter(|(key, _)| !key.starts_with("nwb.")) {
            let member = key.split('/').next().unwrap_or_default();
            let is_written = key == "description"
                || key.starts_with("ca3.")
                || (kept.is_some() && OF_TIMES.iter().any(|it| key.starts_with(it)))
                || (stream.kind == Kind::Frames && OF_THE_VIDEO.contains(&member))
                || (member == "electrodes" && places.electrical(stream).next().is_some());
            if !is_written && !used.contains(&(Some(index), key.clone())) {
                left.insert(format!("{origin}/{member}"));
            }
        }
        for field in stream.fields.iter().filter(|_| !kept.is_some_and(|it| it.1.is_a("Units"))) {
            let keys = field.metadata.iter().filter(|(key, _)| !OF_DATA.contains(&key.as_str()));
            left.extend(keys.map(|(key, _)| format!("{origin}/{}/{key}", field.name)));
        }
    }

    /// The object at a path, or the highest above it that is missing too.
    fn outermost_missing<'a>(&self, path: &'a str) -> &'a str {
        let is_missing = |above: &&str| {
            above.matches('/').count() > 1
                && *above != "/general/subject"
                && !self.objects.is_reachable(above)
        };
        ancestors(path).take_while(is_missing).last().unwrap_or(path)
    }
}
