//! What an NWB file may say that neither a stream nor the metadata keeps.

use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Group, has_user_block};

use super::constants::attributes;
use super::inventory::{Found, Holder};
use crate::layout::ELECTRODES;
use crate::layout::contents::EXTERNAL_FILE;

const PUBLISHED_SCHEMAS: [&str; 3] = ["core", "hdmf-common", "hdmf-experimental"];
/// The columns that the standard itself describes.
const ELECTRODE_COLUMNS: &str =
    "id x y z imp location filtering group group_name rel_x rel_y rel_z reference";

pub(super) fn report(
    file: &Group,
    found: &[Found],
    keeps_objects: bool,
    notes: &mut Notes,
) -> Result<()> {
    if has_user_block(file.file_path()) {
        notes.pass_over(file.error("its user block").to_string());
    }
    if let Some(schemas) = file.find_group("specifications")? {
        for name in schemas.names()?.iter().filter(|it| !PUBLISHED_SCHEMAS.contains(&it.as_str())) {
            notes.pass_over(
                schemas.error(format!("the schema of the extension {name}")).to_string(),
            );
        }
    }
    if let Some(table) = file.find_group(ELECTRODES)?.filter(|_| !keeps_objects) {
        let mut names = table.names()?;
        names.retain(|name| {
            !ELECTRODE_COLUMNS.split(' ').any(|it| it == name) && !name.ends_with("_index")
        });
        names.iter().try_for_each(|name| other_attributes(&table, name, &[], notes))?;
    }
    for Found { group, holder, .. } in found {
        let (times, known): (&[_], &[_]) = match holder {
            Holder::Series => (&["timestamps", "starting_time"], &["interval", "unit", "rate"]),
            _ => (&["start_time", "stop_time", "timestamp"], &["description", "unit"]),
        };
        times.iter().try_for_each(|name| other_attributes(group, name, known, notes))?;
        let is_filled =
            |name| matches!(group.find_dataset(name), Ok(Some(it)) if !it.shape().contains(&0));
        if is_filled(EXTERNAL_FILE) && is_filled("data") {
            notes.pass_over(group.error("the data beside its external files").to_string());
        }
    }
    Ok(())
}

fn other_attributes(group: &Group, name: &str, known: &[&str], notes: &mut Notes) -> Result<()> {
    let Ok(Some(dataset)) = group.find_dataset(name) else { return Ok(()) };
    let mut unreadable = Notes::default();
    if !attributes(&dataset, "", known, &mut unreadable)?.is_empty()
        || !unreadable.losses.is_empty()
    {
        notes.pass_over(dataset.error("its attributes").to_string());
    }
    Ok(())
}
