//! Leaves out the objects that would make a file invalid, because something that they need is not there.

use std::collections::HashSet;

use ca3_core::Catalog;

use super::node::{Nature, REFERENCE};
use super::{Kept, MODULE, Objects, ancestors, items, name, parent};

impl Objects {
    pub(super) fn prune(&mut self, catalog: &Catalog) {
        loop {
            let holders =
                self.0.iter().filter(|it| it.1.is_stream() || it.1.node.columns.is_some());
            let filled: HashSet<_> = holders.flat_map(|(path, _)| ancestors(path)).collect();
            let mut gone = Vec::new();
            for (path, kept) in &self.0 {
                let is_cut_off = path != "/units" && !self.is_reachable(parent(path));
                let is_empty = is_container(path, kept)
                    && !filled.contains(path.as_str())
                    && !ancestors(path).any(|above| self.is_table(above));
                let targets = targets(kept, catalog);
                let dangles = targets.iter().flatten().any(|target| !self.has(target));
                if is_cut_off || is_empty || dangles || targets.is_none() {
                    gone.push(path.clone());
                    // A ragged column means nothing without its index.
                    gone.extend(kept.attribute(catalog, "target").map(str::to_owned));
                }
                let is_needed = match self.is_table(parent(path)) {
                    true => name(path) == "id" && targets.is_none(),
                    false => dangles && !self.can_do_without(path, catalog),
                };
                gone.extend(is_needed.then(|| parent(path).to_owned()));
            }
            if gone.is_empty() {
                return;
            }
            gone.iter().for_each(|path| drop(self.0.remove(path)));
        }
    }

    fn is_table(&self, path: &str) -> bool {
        self.0.get(path).is_some_and(|kept| kept.node.columns.is_some())
    }

    /// Whether a link or a region is optional in its group. Electrodes also follow from the channels' attributes.
    fn can_do_without(&self, path: &str, catalog: &Catalog) -> bool {
        self.0.get(parent(path)).is_none_or(|Kept { node, owner, .. }| {
            let fields = owner.iter().flat_map(|&stream| &catalog.streams[stream].fields);
            let has_channels = fields.take(1).all(|field| field.ty.shape().len() <= 1);
            node.ty.is_none()
                || node.is_a(MODULE)
                || (node.is_a("ElectricalSeries") && has_channels)
                || (owner.is_some() && name(path) == "device")
        })
    }
}

/// Whether it is there for the series or tables in it.
fn is_container(path: &str, kept: &Kept) -> bool {
    kept.node.is == Nature::Group
        && kept.owner.is_none()
        && kept.node.columns.is_none()
        && !kept.node.is_a(MODULE)
        && !path.starts_with("/general/")
}

/// The paths that an object points at. `None` if its value is gone.
fn targets(kept: &Kept, catalog: &Catalog) -> Option<Vec<String>> {
    let mut targets = match &kept.node.is {
        Nature::Group => Vec::new(),
        Nature::Link => vec![kept.value(catalog).unwrap_or_default().to_owned()],
        Nature::Attached(_) => kept.attachment(catalog).map(|_| Vec::new())?,
        Nature::Dataset(form) => {
            let items = items(kept.value(catalog)?, form)?;
            if form.of == REFERENCE { items } else { Vec::new() }
        }
    };
    let references = kept.node.attributes.iter().filter(|(_, form)| form.of == REFERENCE);
    let target = |(name, _): (&String, _)| kept.attribute(catalog, name).unwrap_or_default();
    targets.extend(references.map(target).map(str::to_owned));
    Some(targets)
}
