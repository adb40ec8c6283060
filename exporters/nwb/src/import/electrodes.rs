//! The rows of the electrodes table as attributes of a series' channels.

use std::collections::HashSet;

use ca3_core::{Attribute, Field, Unit};
use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Dataset, Group};

use super::series::per_element;
use super::{Keeper, Metadata, Reading};
use crate::layout::ELECTRODES;
use crate::layout::contents::MEASURES;

/// The columns that name a channel, the likeliest first.
const LABELS: [&str; 2] = ["channel_name", "label"];

/// How much of the file's electrodes table has gone into streams.
#[derive(Default)]
pub(super) struct UsedElectrodes {
    rows: HashSet<usize>,
    columns: Vec<String>,
}

impl UsedElectrodes {
    /// The columns that the streams do not hold in full, as metadata.
    pub fn rest(self, file: &Group, keeper: &mut Keeper, notes: &mut Notes) -> Result<Metadata> {
        let Ok(Some(table)) = file.find_group(ELECTRODES) else { return Ok(Vec::new()) };
        let rows = table.find_dataset("id")?.map_or(0, |ids| ids.rows());
        if keeper.is_on && rows > 0 {
            return keeper.table(&table, &ELECTRODES[1..], notes);
        }
        let used = if self.rows.len() as u64 == rows { &self.columns[..] } else { &[] };
        keeper.rest(&table, &format!("{}/", &ELECTRODES[1..]), used, notes)
    }
}

impl Reading {
    /// A region that does not fit the data is left to be kept as metadata.
    pub(super) fn attach_electrodes(
        &mut self,
        series: &Group,
        field: &mut Field,
        used: &mut Vec<String>,
    ) -> Result<()> {
        let Some(region) = series.find_dataset("electrodes")? else { return Ok(()) };
        let Some((table, rows)) = resolve(&region, field)? else {
            let problem = "it does not name one electrode for each channel";
            self.notes.warn(region.error(problem).to_string());
            return Ok(());
        };
        let (names, mut columns) = (table.names()?, Vec::new());
        let has = |name: &str| names.iter().any(|other| other == name);
        for name in &names {
            let is_ragged =
                has(&format!("{name}_index")) || name.strip_suffix("_index").is_some_and(has);
            let column = table.find_dataset(name).ok().flatten();
            let Some(column) = column.filter(|it| it.shape().len() == 1 && !is_ragged) else {
                continue;
            };
            if name != "group" || !has("group_name") {
                let Some(attribute) = attribute(name, &column, &rows)? else { continue };
                if field.attributes.iter().any(|other| other.name == attribute.name) {
                    continue;
                }
                field.attributes.push(attribute);
            }
            columns.push(name.clone());
        }
        let label = LABELS
            .iter()
            .find_map(|label| field.attributes.iter().position(|it| it.name == *label));
        if let Some(label) = label.filter(|_| field.ty.shape().len() <= 1) {
            field.element_names = field.attributes[label].texts.clone();
        }
        if table.path() == ELECTRODES && table.file_path() == series.file_path() {
            self.electrodes.rows.extend(rows);
            self.electrodes.columns = columns;
            if self.keeper.is_on {
                return Ok(());
            }
        }
        used.push("electrodes".into());
        Ok(())
    }
}

/// A region's table, and the row of each of a field's elements.
fn resolve(region: &Dataset, field: &Field) -> Result<Option<(Group, Vec<usize>)>> {
    let path = region.text_attribute("table").ok().flatten();
    let Some(table) = region.root()?.find_group(path.as_deref().unwrap_or(ELECTRODES))? else {
        return Ok(None);
    };
    let count = table.find_dataset("id")?.map_or(0, |ids| ids.rows() as usize);
    let row = |row: i128| usize::try_from(row).ok().filter(|&row| row < count);
    let rows = region
        .value()?
        .integers()
        .and_then(|all| all.into_iter().map(row).collect::<Option<Vec<_>>>());
    Ok(rows.and_then(|rows| per_element(&rows, field)).map(|rows| (table, rows)))
}

fn attribute(name: &str, column: &Dataset, rows: &[usize]) -> Result<Option<Attribute>> {
    fn pick<T: Copy>(cells: Vec<T>, rows: &[usize]) -> Option<Vec<T>> {
        rows.iter().map(|&row| cells.get(row).copied()).collect()
    }
    let value = column.value()?;
    if let Some(texts) = value.texts().and_then(|texts| pick(texts, rows)) {
        // A reference is read as the path of its target.
        let own = |text: &str| match name {
            "group" => text.rsplit('/').next().unwrap_or_default().to_owned(),
            _ => text.to_owned(),
        };
        let name = if name == "group" { "group_name" } else { name };
        return Ok(Some(Attribute::texts(name, texts.into_iter().map(own).collect())));
    }
    let unit = MEASURES.iter().find(|(known, _)| *known == name).map(|(_, unit)| Unit::ucum(*unit));
    let name = if name == "id" { "electrode_id" } else { name };
    Ok(value.numbers().and_then(|all| pick(all, rows)).map(|it| Attribute::numbers(name, unit, it)))
}
