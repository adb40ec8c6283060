//! The formats that are built in, one line each.

use std::sync::LazyLock;

use ca3_format::{Registry, Setting};

/// The importer that takes what no other claims.
pub(crate) const CAPTURE_FOLDER: &str = "folder";

static BUILT_IN: LazyLock<Registry> = LazyLock::new(|| {
    let registry = Registry::default()
        .with_exporter(ca3_lerobot::LeRobot)
        .with_exporter(ca3_parquet::Parquet)
        .with_importer(ca3_parquet::Parquet)
        .with_importer(ca3_import_mcap::McapImporter)
        .with_importer(ca3_import_db3::Db3Importer)
        .with_importer(ca3_import_bag::BagImporter)
        .with_importer(ca3_import_rlds::RldsImporter)
        .with_importer(ca3_import_xdf::XdfImporter)
        .with_importer(ca3_lerobot::LeRobot)
        .with_importer(ca3_sds::SignalDataset)
        .with_importer(ca3_import_folder::FolderImporter);
    #[cfg(feature = "hdf5")]
    let registry = registry
        .with_exporter(ca3_hdf5::Hdf5)
        .with_exporter(ca3_nwb::Nwb)
        .with_importer(ca3_nwb::Nwb)
        .with_importer(ca3_hdf5::Hdf5)
        .with_importer(ca3_hdf5::Droid);
    registry
        .with_exporter(ca3_egoexo::EgoExo)
        .with_exporter(ca3_sds::SignalDataset)
        .with_exporter(ca3_mcap::Mcap)
});

/// The formats of this build, to which a program can add its own. See [`plugin`](crate::plugin).
pub fn registry() -> Registry {
    BUILT_IN.clone()
}

/// The words for `--to`.
pub fn targets() -> Vec<&'static str> {
    BUILT_IN.targets()
}

/// The words for `--from`.
pub fn source_formats() -> Vec<&'static str> {
    BUILT_IN.source_formats()
}

/// Each target's own flags and configuration tables, with the target.
pub fn target_settings() -> Vec<(&'static str, Setting)> {
    BUILT_IN.target_settings()
}
