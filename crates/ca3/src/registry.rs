//! Every format, one line each.

use ca3_format::{Error, Exporter, Importer, Result, Setting};

#[rustfmt::skip]
pub(crate) static EXPORTERS: &[&dyn Exporter] = &[
    &ca3_lerobot::LeRobot,
    &ca3_parquet::Parquet,
    #[cfg(feature = "hdf5")] &ca3_hdf5::Hdf5,
    #[cfg(feature = "hdf5")] &ca3_nwb::Nwb,
    &ca3_egoexo::EgoExo,
    &ca3_sds::SignalDataset,
];

/// Where two are equally sure of an input, the earlier one reads it.
#[rustfmt::skip]
pub(crate) static IMPORTERS: &[&dyn Importer] = &[
    &ca3_parquet::Parquet,
    &ca3_import_mcap::McapImporter,
    &ca3_import_xdf::XdfImporter,
    &ca3_lerobot::LeRobot,
    &ca3_sds::SignalDataset,
    &ca3_import_folder::FolderImporter,
    #[cfg(feature = "hdf5")] &ca3_nwb::Nwb,
    #[cfg(feature = "hdf5")] &ca3_hdf5::Hdf5,
];

/// The importer that takes what no other claims.
pub(crate) const CAPTURE_FOLDER: &str = "folder";

/// The words for `--to`.
pub fn targets() -> Vec<&'static str> {
    EXPORTERS.iter().map(|exporter| exporter.name()).collect()
}

/// The words for `--from`.
pub fn source_formats() -> Vec<&'static str> {
    let mut names: Vec<_> =
        IMPORTERS.iter().map(|importer| importer.name()).chain(targets()).chain(["ca3"]).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Each target's own flags and configuration tables, with the target.
pub fn target_settings() -> Vec<(&'static str, Setting)> {
    EXPORTERS
        .iter()
        .flat_map(|exporter| exporter.settings().iter().map(|setting| (exporter.name(), *setting)))
        .collect()
}

pub(crate) fn exporter(name: &str) -> Result<&'static dyn Exporter> {
    let found = EXPORTERS.iter().find(|exporter| exporter.name() == name).copied();
    found.ok_or_else(|| {
        Error::Usage(format!("this build has no target {name:?}; it has {}", targets().join(", ")))
    })
}

pub(crate) fn importer(name: &str) -> Option<&'static dyn Importer> {
    IMPORTERS.iter().find(|importer| importer.name() == name).copied()
}
