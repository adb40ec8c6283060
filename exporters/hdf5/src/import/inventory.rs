//! Everything below a group, found before any of it is given a meaning.

use std::collections::HashSet;
use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use ca3_core::Type;
use ca3_format::{Notes, Result};
use ca3_hdf5_io::{ColumnReader, Dataset, Group, Member, ObjectId, batch_end};

use super::unwritten::first_rows;

const DEPTH: usize = 64;

/// A dataset, or one column of a table of records.
#[derive(Clone)]
pub(super) struct Item {
    /// The names that lead to it from the recording's group. A table counts as a group.
    pub parents: Vec<String>,
    pub name: String,
    pub dataset: Dataset,
    /// Its position in the table's records.
    pub column: Option<usize>,
    pub ty: Type,
}

impl Item {
    pub fn path(&self) -> String {
        [&self.parents[..], std::slice::from_ref(&self.name)].concat().join("/")
    }

    /// Its rows; none for a scalar.
    pub fn rows(&self) -> u64 {
        self.dataset.shape().first().copied().unwrap_or(0)
    }

    pub fn read(&self, rows: Range<u64>) -> Result<ArrayRef> {
        Ok(self.pick(&self.dataset.read(rows)?))
    }

    /// Its own part of rows that were read from its dataset.
    pub fn pick(&self, rows: &ArrayRef) -> ArrayRef {
        let column = self.column.zip(rows.as_struct_opt());
        column.map_or(rows, |(position, records)| records.column(position)).clone()
    }
}

#[derive(Default)]
pub(super) struct Inventory {
    pub items: Vec<Item>,
    /// With the names that lead to each.
    pub groups: Vec<(Vec<String>, Group)>,
    /// Datasets that hold no value, with their paths.
    pub empty: Vec<(String, Dataset)>,
    seen: Vec<ObjectId>,
}

impl Inventory {
    /// Leaves out the groups at the paths `skipped`. What cannot be read is noted as lost.
    pub fn of(root: &Group, skipped: &HashSet<String>, notes: &mut Notes) -> Result<Self> {
        let mut inventory = Self::default();
        inventory.add_group(root, Vec::new(), skipped, notes)?;
        Ok(inventory)
    }

    fn add_group(
        &mut self,
        group: &Group,
        path: Vec<String>,
        skipped: &HashSet<String>,
        notes: &mut Notes,
    ) -> Result<()> {
        let id = group.id()?;
        if self.seen.contains(&id) {
            notes.warn(format!(
                "{} is another name of a group that is read already",
                path.join("/")
            ));
            return Ok(());
        }
        if path.len() > DEPTH {
            return Err(
                group.error(format!("its groups are nested past the limit of {DEPTH} levels"))
            );
        }
        self.seen.push(id);
        self.groups.push((path.clone(), group.clone()));
        for name in group.names()? {
            let inner_path = [&path[..], std::slice::from_ref(&name)].concat();
            if skipped.contains(&inner_path.join("/")) {
                continue;
            }
            let added = group.get(&name).and_then(|member| match member {
                Some(Member::Group(inner)) => self.add_group(&inner, inner_path, skipped, notes),
                Some(Member::Dataset(dataset)) => self.add_dataset(dataset, &path, name),
                Some(Member::Datatype) => {
                    notes.pass_over(group.error(format!("the named type {name:?}")).to_string());
                    Ok(())
                }
                None => Err(group.error(format!("the name {name:?} cannot be read"))),
            });
            added.or_else(|error| ca3_ingest::lose(error, notes))?;
        }
        Ok(())
    }

    fn add_dataset(&mut self, dataset: Dataset, parents: &[String], name: String) -> Result<()> {
        if dataset.shape().contains(&0) {
            self.empty.push(([parents, &[name]].concat().join("/"), dataset));
            return Ok(());
        }
        let dataset = readable(dataset)?;
        match dataset.row_type()? {
            Type::Struct(members) if !dataset.shape().is_empty() => {
                let parents = [parents, &[name]].concat();
                self.items.extend(members.into_iter().enumerate().map(|(position, member)| Item {
                    parents: parents.clone(),
                    name: member.name,
                    dataset: dataset.clone(),
                    column: Some(position),
                    ty: member.ty,
                }));
            }
            ty => {
                self.items.push(Item { parents: parents.to_vec(), name, dataset, column: None, ty })
            }
        }
        Ok(())
    }
}

/// The dataset with its strings as text if all are UTF-8, and else as bytes.
fn readable(dataset: Dataset) -> Result<Dataset> {
    let as_bytes = dataset.clone().with_text_as_bytes();
    if as_bytes.element_type() == dataset.element_type() {
        return Ok(dataset);
    }
    // Reading one row first spares a large read of strings that hold images.
    let is_text = dataset.read(0..1).is_ok()
        && batches(&[&dataset], &first_rows(dataset.rows()))?
            .all(|rows| rows.and_then(|rows| dataset.read(rows)).is_ok());
    Ok(if is_text { dataset } else { as_bytes })
}

/// Some rows, in ranges that are small enough to read from all the datasets at once.
pub(super) fn batches(
    datasets: &[&Dataset],
    rows: &[Range<u64>],
) -> Result<impl Iterator<Item = Result<Range<u64>>> + use<>> {
    let columns = datasets.iter().map(|&dataset| ColumnReader::of(dataset.clone(), Vec::new()));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let mut waiting: Vec<_> = rows.iter().rev().filter(|rows| !rows.is_empty()).cloned().collect();
    Ok(std::iter::from_fn(move || {
        let rows = waiting.pop()?;
        let (first, end) =
            (rows.start, batch_end(&columns.iter().collect::<Vec<_>>(), rows.clone()));
        waiting.extend(end.as_ref().ok().map(|&end| end..rows.end).filter(|rest| !rest.is_empty()));
        Some(end.map(|end| first..end))
    }))
}
