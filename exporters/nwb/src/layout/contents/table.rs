//! DynamicTables.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use ca3_core::{Scalar, Type};
use ca3_format::{Result, filled};
use ca3_hdf5_io::{Dataset, Group, Leaf, Object, Value};

use super::pass::{Column, Pass};
use super::words;

pub(super) struct Heading {
    name: String,
    ty: Type,
    description: String,
    /// VectorData, or a type built on it that holds seconds.
    vector_type: &'static str,
    is_derived: bool,
}

impl Heading {
    /// For the recording's own values.
    pub fn own(name: &str, ty: impl Into<Type>, description: impl Into<String>) -> Self {
        let (name, ty, description) = (name.to_owned(), ty.into(), description.into());
        Self { name, ty, description, vector_type: "VectorData", is_derived: false }
    }

    /// For values that follow from the recording.
    pub fn derived(name: &str, ty: impl Into<Type>, description: impl Into<String>) -> Self {
        Self { is_derived: true, ..Self::own(name, ty, description) }
    }

    pub fn in_seconds(self, vector_type: &'static str) -> Self {
        Self { vector_type, ..self }
    }

    /// Gives the datasets of a column that was written their types and descriptions.
    pub fn mark(&self, pass: &Pass<'_>, leaf: &Leaf) -> Result<()> {
        let member = leaf.members.last().map(words::field);
        pass.mark(&leaf.data, self.vector_type)?;
        leaf.data.set("description", member.as_ref().unwrap_or(&self.description))?;
        if self.vector_type != "VectorData" {
            leaf.data.set("unit", "seconds")?;
        }
        let targets = std::iter::once(&leaf.data).chain(&leaf.indexes);
        leaf.indexes
            .iter()
            .zip(targets)
            .try_for_each(|(index, target)| mark_index(pass, index, target))
    }
}

fn mark_index(pass: &Pass<'_>, index: &Dataset, target: &Object) -> Result<()> {
    pass.mark(index, "VectorIndex")?;
    pass.remark(index, "description", "Where each list ends in the target.")?;
    pass.reference(index, "target", target)
}

/// Cuts a dataset into one list for each row of its table.
pub(super) fn index(pass: &Pass<'_>, target: &str, ends: &[u64]) -> Result<()> {
    // NumPy turns u64 into floats beside signed integers, and SpikeInterface then cannot index with them.
    let narrow: Option<Vec<u32>> = ends.iter().map(|&end| end.try_into().ok()).collect();
    let index =
        pass.value(&format!("{target}_index"), narrow.map_or_else(|| ends.into(), Value::from))?;
    mark_index(pass, &index, &*pass.root().dataset(target)?)
}

pub(super) struct DynamicTable<'a> {
    pass: &'a Pass<'a>,
    group: Group,
    columns: Vec<(Heading, Column)>,
    /// `None` if the caller gives them.
    ids: Option<Column>,
    rows: i64,
    colnames: Vec<String>,
}

impl<'a> DynamicTable<'a> {
    /// Begins a table in its group. `owner` is what messages call its rows.
    pub fn new(
        pass: &'a Pass<'a>,
        group: Group,
        owner: &str,
        headings: Vec<Heading>,
    ) -> Result<Self> {
        let path = format!("{}/id", group.path());
        let table = Self::with_own_ids(pass, group, owner, headings)?;
        Ok(Self { ids: Some(pass.derived_column(&path, &Scalar::I64.into(), owner)?), ..table })
    }

    /// The same for a table whose ids do not count its rows. [`Self::give_ids`] takes them.
    pub fn with_own_ids(
        pass: &'a Pass<'a>,
        group: Group,
        owner: &str,
        headings: Vec<Heading>,
    ) -> Result<Self> {
        let column = |heading: Heading| {
            let path = format!("{}/{}", group.path(), heading.name);
            let column = match heading.is_derived {
                true => pass.derived_column(&path, &heading.ty, owner)?,
                false => pass.own_column(&path, &heading.ty)?,
            };
            Ok((heading, column))
        };
        let columns = headings.into_iter().map(column).collect::<Result<_>>()?;
        Ok(Self { pass, group, columns, ids: None, rows: 0, colnames: Vec::new() })
    }

    pub fn give_ids(&self, ids: Vec<i64>) -> Result<()> {
        let ids = self.pass.value(&format!("{}/id", self.group.path()), ids)?;
        self.pass.mark(&ids, "ElementIdentifiers")
    }

    /// Appends rows, given each column's values and validity codes.
    pub fn append<'c>(
        &mut self,
        cells: impl IntoIterator<Item = (ArrayRef, &'c [u8])>,
    ) -> Result<()> {
        let mut end = self.rows;
        for ((_, column), (values, codes)) in self.columns.iter_mut().zip(cells) {
            end = self.rows + values.len() as i64;
            column.append(&values, codes)?;
        }
        let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(self.rows..end));
        self.rows = end;
        self.ids.iter_mut().try_for_each(|column| column.append(&ids, &[]))
    }

    /// Appends rows of derived values, whose nulls are [`filled`].
    pub fn append_derived(&mut self, columns: impl IntoIterator<Item = ArrayRef>) -> Result<()> {
        self.append(columns.into_iter().map(|values| (filled(values), &[][..])))
    }

    /// Lists a column that the caller writes.
    pub fn also_list(&mut self, name: &str) {
        self.colnames.push(name.to_owned());
    }

    pub fn finish(self) -> Result<Group> {
        let (pass, mut colnames) = (self.pass, Vec::new());
        for (heading, column) in self.columns {
            for leaf in column.finish()? {
                heading.mark(pass, &leaf)?;
                colnames.extend(leaf.data.path().rsplit('/').next().map(str::to_owned));
            }
        }
        let ids = self.ids.map(Column::finish).transpose()?;
        ids.iter().flatten().try_for_each(|ids| pass.mark(&ids.data, "ElementIdentifiers"))?;
        colnames.extend(self.colnames);
        pass.remark(&self.group, "colnames", colnames)?;
        Ok(self.group)
    }
}
