//! The formats that a program knows.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::{Error, Exporter, Importer, Result, Setting};

/// A set of targets and source formats, each under its name.
#[derive(Clone, Default)]
pub struct Registry {
    exporters: Vec<Arc<dyn Exporter>>,
    importers: Vec<Arc<dyn Importer>>,
}

// A format is only ever shared, and each call hands it all the state that it works on.
impl UnwindSafe for Registry {}
impl RefUnwindSafe for Registry {}

impl Registry {
    /// The same with another target, which takes the place of any with its name.
    pub fn with_exporter(mut self, exporter: impl Exporter + 'static) -> Self {
        self.exporters.retain(|other| other.name() != exporter.name());
        self.exporters.push(Arc::new(exporter));
        self
    }

    /// The same with another source format, which takes the place of any with its name. Where two are equally
    /// sure of an input, the one added earlier reads it.
    pub fn with_importer(mut self, importer: impl Importer + 'static) -> Self {
        self.importers.retain(|other| other.name() != importer.name());
        self.importers.push(Arc::new(importer));
        self
    }

    /// The targets, in the order they were added.
    pub fn exporters(&self) -> &[Arc<dyn Exporter>] {
        &self.exporters
    }

    /// The source formats, in the order they were added.
    pub fn importers(&self) -> &[Arc<dyn Importer>] {
        &self.importers
    }

    /// The target of a name. The error lists those that there are.
    pub fn exporter(&self, name: &str) -> Result<&Arc<dyn Exporter>> {
        self.exporters.iter().find(|exporter| exporter.name() == name).ok_or_else(|| {
            let targets = self.targets().join(", ");
            Error::Usage(format!("this build has no target {name:?}; it has {targets}"))
        })
    }

    /// The source format of a name.
    pub fn importer(&self, name: &str) -> Option<&Arc<dyn Importer>> {
        self.importers.iter().find(|importer| importer.name() == name)
    }

    /// The words for `--to`.
    pub fn targets(&self) -> Vec<&'static str> {
        self.exporters.iter().map(|exporter| exporter.name()).collect()
    }

    /// The words for `--from`.
    pub fn source_formats(&self) -> Vec<&'static str> {
        let importers = self.importers.iter().map(|importer| importer.name());
        let mut names: Vec<_> = importers.chain(self.targets()).chain(["ca3"]).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Each target's own flags and configuration tables, with the target.
    pub fn target_settings(&self) -> Vec<(&'static str, Setting)> {
        let exporters = self.exporters.iter();
        exporters.flat_map(|it| it.settings().iter().map(|setting| (it.name(), *setting))).collect()
    }

    /// The source formats' flags, each once.
    pub fn source_settings(&self) -> Vec<Setting> {
        let mut names = std::collections::HashSet::new();
        let all = self.importers.iter().flat_map(|importer| importer.settings());
        all.filter(|setting| names.insert(setting.name)).copied().collect()
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut registry = f.debug_struct("Registry");
        registry.field("to", &self.targets()).field("from", &self.source_formats()).finish()
    }
}
