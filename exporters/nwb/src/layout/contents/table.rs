//! DynamicTables.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use ca3_core::{Scalar, Type};
use ca3_format::{Result, filled};
use ca3_hdf5_io::Group;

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
}

pub(super) struct DynamicTable<'a> {
    pass: &'a Pass<'a>,
    group: Group,
    columns: Vec<(Heading, Column)>,
    ids: Column,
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
        let column = |heading: Heading| {
            let path = format!("{}/{}", group.path(), heading.name);
            let column = match heading.is_derived {
                true => pass.derived_column(&path, &heading.ty, owner)?,
                false => pass.own_column(&path, &heading.ty)?,
            };
            Ok((heading, column))
        };
        let columns = headings.into_iter().map(column).collect::<Result<_>>()?;
        let ids =
            pass.derived_column(&format!("{}/id", group.path()), &Scalar::I64.into(), owner)?;
        Ok(Self { pass, group, columns, ids, rows: 0, colnames: Vec::new() })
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
        self.ids.append(&ids, &[])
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
                let member = leaf.members.last().map(words::field);
                pass.mark(&leaf.data, heading.vector_type)?;
                leaf.data.set("description", member.as_ref().unwrap_or(&heading.description))?;
                if heading.vector_type != "VectorData" {
                    leaf.data.set("unit", "seconds")?;
                }
                let targets = std::iter::once(&leaf.data).chain(&leaf.indexes);
                for (index, target) in leaf.indexes.iter().zip(targets) {
                    pass.mark(index, "VectorIndex")?;
                    index.set("description", "Where each list ends in the target.")?;
                    index.set_reference("target", target)?;
                }
                colnames.extend(leaf.data.path().rsplit('/').next().map(str::to_owned));
            }
        }
        self.ids.finish()?.iter().try_for_each(|ids| pass.mark(&ids.data, "ElementIdentifiers"))?;
        colnames.extend(self.colnames);
        pass.remark(&self.group, "colnames", colnames)?;
        Ok(self.group)
    }
}
