//! Which of NWB's types an object is built on.

use std::collections::{HashMap, HashSet};

use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Group, Object};
use serde_json::Value as Json;

/// The core types under those that change how a series is read, for files that carry no schema.
const CORE: [(&str, &str); 1] = [("SpikeEventSeries", "ElectricalSeries")];
/// Longer chains of types are circles.
const MOST_ANCESTORS: usize = 64;

/// The schemas that every reader has.
const STANDARD: [&str; 2] = ["core", "hdmf-common"];
/// An extension that is built on one of these is all its own.
const ABSTRACT: [&str; 6] =
    ["Container", "Data", "NWBContainer", "NWBData", "NWBDataInterface", "LabMetaData"];

pub(super) struct Types {
    parents: HashMap<String, String>,
    extensions: HashSet<String>,
}

pub(super) fn name(object: &Object) -> Option<String> {
    object.text_attribute("neurodata_type").ok().flatten()
}

impl Types {
    /// From the schemas that a file carries.
    pub fn of(file: &Group, notes: &mut Notes) -> Self {
        let parents = CORE.map(|(ty, parent)| (ty.to_owned(), parent.to_owned())).into();
        let mut types = Self { parents, extensions: HashSet::new() };
        if let Err(error) = types.add_cached(file) {
            notes.warn(format!("{error}; extension types are judged by their members"));
        }
        types
    }

    /// Whether an object is of the type `base`, or of one built on it.
    pub fn is(&self, object: &Object, base: &str) -> bool {
        self.ancestors(object).any(|ty| ty == base)
    }

    /// An object's type if it is NWB's own, or else the one of those that can stand for it.
    pub fn standard(&self, object: &Object) -> Option<String> {
        let namespace = object.text_attribute("namespace").ok().flatten();
        if namespace.is_none_or(|name| STANDARD.contains(&name.as_str())) {
            return name(object);
        }
        let base = self.ancestors(object).skip(1).find(|ty| !self.extensions.contains(ty));
        base.filter(|ty| !ABSTRACT.contains(&ty.as_str()))
    }

    fn ancestors(&self, object: &Object) -> impl Iterator<Item = String> {
        std::iter::successors(name(object), |ty| self.parents.get(ty).cloned()).take(MOST_ANCESTORS)
    }

    fn add_cached(&mut self, file: &Group) -> Result<()> {
        let Some(cache) = file.find_group("specifications")? else { return Ok(()) };
        for namespace in cache.names()? {
            for version in cache.group(&namespace)?.names()? {
                let sources = cache.group(&format!("{namespace}/{version}"))?;
                for source in sources.names()? {
                    let source = sources.dataset(&source)?;
                    let schema = serde_json::from_str(source.value()?.text().unwrap_or_default());
                    let is_extension = !STANDARD.contains(&namespace.as_str());
                    self.add(&schema.map_err(|error| source.error(error))?, is_extension);
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, schema: &Json, is_extension: bool) {
        let word = |key: &str| {
            let value =
                schema.get(format!("neurodata_{key}")).or(schema.get(format!("data_{key}")));
            value?.as_str().map(str::to_owned)
        };
        self.extensions.extend(word("type_def").filter(|_| is_extension));
        self.parents.extend(word("type_def").zip(word("type_inc")));
        let inner =
            ["groups", "datasets"].into_iter().filter_map(|key| schema.get(key)?.as_array());
        inner.flatten().for_each(|schema| self.add(schema, is_extension));
    }
}
