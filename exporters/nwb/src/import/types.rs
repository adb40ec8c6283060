//! Which of NWB's types an object is built on.

use std::collections::HashMap;

use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Group, Object};
use serde_json::Value as Json;

/// The core types under those that change how a series is read, for files that carry no schema.
const CORE: [(&str, &str); 1] = [("SpikeEventSeries", "ElectricalSeries")];
/// Longer chains of types are circles.
const MOST_ANCESTORS: usize = 64;

/// The parent of each type.
pub(super) struct Types(HashMap<String, String>);

pub(super) fn name(object: &Object) -> Option<String> {
    object.text_attribute("neurodata_type").ok().flatten()
}

impl Types {
    /// From the schemas that a file carries.
    pub fn of(file: &Group, notes: &mut Notes) -> Self {
        let mut types = Self(CORE.map(|(ty, parent)| (ty.to_owned(), parent.to_owned())).into());
        if let Err(error) = types.add_cached(file) {
            notes.warn(format!("{error}; extension types are judged by their members"));
        }
        types
    }

    /// Whether an object is of the type `base`, or of one built on it.
    pub fn is(&self, object: &Object, base: &str) -> bool {
        let ancestors = std::iter::successors(name(object), |ty| self.0.get(ty).cloned());
        ancestors.take(MOST_ANCESTORS).any(|ty| ty == base)
    }

    fn add_cached(&mut self, file: &Group) -> Result<()> {
        let Some(cache) = file.find_group("specifications")? else { return Ok(()) };
        for namespace in cache.names()? {
            for version in cache.group(&namespace)?.names()? {
                let sources = cache.group(&format!("{namespace}/{version}"))?;
                for source in sources.names()? {
                    let source = sources.dataset(&source)?;
                    let schema = serde_json::from_str(source.value()?.text().unwrap_or_default());
                    self.add(&schema.map_err(|error| source.error(error))?);
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, schema: &Json) {
        let word = |key: &str| {
            let value =
                schema.get(format!("neurodata_{key}")).or(schema.get(format!("data_{key}")));
            value?.as_str().map(str::to_owned)
        };
        self.0.extend(word("type_def").zip(word("type_inc")));
        let inner =
            ["groups", "datasets"].into_iter().filter_map(|key| schema.get(key)?.as_array());
        inner.flatten().for_each(|schema| self.add(schema));
    }
}
