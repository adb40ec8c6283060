//! A group of columns with equally many rows. One description serves both to write and to check it.

use arrow_array::{Array, ArrayRef, UInt8Array};
use ca3_core::Type;
use ca3_format::{Result, filled};
use ca3_hdf5_io::{ColumnReader, ColumnWriter, Group, Naming};
use ca3_tables::first_difference;

use crate::layout::attributes::Attributes;

/// The dimension scale of every table.
pub(crate) const TIME: &str = "time_ns";

pub(crate) struct ColumnGroup<'a> {
    pub path: String,
    pub columns: Vec<Column>,
    pub attributes: Attributes,
    /// One entry for each column. `None` where a check leaves the values to the content hash.
    pub batches: Box<dyn Iterator<Item = Result<Vec<Option<Cells>>>> + 'a>,
}

pub(crate) struct Column {
    pub name: String,
    pub ty: Type,
    /// For short words, the bytes of the longest.
    pub text_width: Option<usize>,
}

/// Some rows of a column, with the validity codes that say which floats are written as NaN.
pub(crate) struct Cells {
    values: ArrayRef,
    codes: Option<UInt8Array>,
}

impl Column {
    pub fn new(name: impl Into<String>, ty: impl Into<Type>) -> Self {
        Self { name: name.into(), ty: ty.into(), text_width: None }
    }
}

impl Cells {
    pub fn new(values: ArrayRef, codes: Option<UInt8Array>) -> Self {
        Self { values, codes }
    }

    /// Derived values, whose nulls are [`filled`].
    pub fn derived(values: &ArrayRef) -> Self {
        Self::new(filled(values.clone()), None)
    }

    fn codes(&self) -> &[u8] {
        self.codes.as_ref().map_or(&[], |codes| codes.values())
    }

    /// The first of these rows that the file has otherwise, counted from `start` there.
    fn first_difference(&self, column: &ColumnReader, start: u64) -> Result<Option<u64>> {
        let (count, mut codes) = (self.values.len(), self.codes().to_vec());
        let found = column.read(start..start + count as u64, &mut codes)?;
        let revived =
            codes.iter().zip(self.codes()).position(|(found, expected)| found != expected);
        let rows =
            [first_difference(&found, &self.values), revived.map(|at| at / (codes.len() / count))];
        Ok(rows.into_iter().flatten().min().map(|row| start + row as u64))
    }
}

impl ColumnGroup<'_> {
    pub fn write(self, root: &Group) -> Result<()> {
        let group = root.create_group(&self.path)?;
        let writer = |Column { name, ty, text_width }: &Column| {
            let writer = ColumnWriter::new(&group, name, ty, Naming::Groups)?;
            Ok(writer.with_text_width(text_width.unwrap_or(0)))
        };
        let mut writers = self.columns.iter().map(writer).collect::<Result<Vec<_>>>()?;
        for batch in self.batches {
            for (writer, cells) in writers.iter_mut().zip(batch?) {
                cells.iter().try_for_each(|cells| writer.append(&cells.values, cells.codes()))?;
            }
        }
        let (mut scale, mut others) = (Vec::new(), Vec::new());
        for (writer, column) in writers.into_iter().zip(&self.columns) {
            if column.name == TIME { &mut scale } else { &mut others }.extend(writer.finish()?);
        }
        let users: Vec<_> = others.iter().map(|leaf| leaf.outermost()).collect();
        scale.iter().try_for_each(|leaf| leaf.data.make_scale(TIME, &users))?;
        self.attributes.write(&group)
    }

    /// Names the first place where the file differs from this table.
    pub fn check(self, root: &Group) -> Result<()> {
        let group = root.group(&self.path)?;
        let open =
            |Column { name, ty, .. }: &Column| ColumnReader::open(&group, name, ty, Naming::Groups);
        let readers = self.columns.iter().map(open).collect::<Result<Vec<_>>>()?;
        let differs = |column: usize, row: u64, how: &str| {
            group.mismatch(format!("column {:?}, row {row}: {how}", self.columns[column].name))
        };
        let mut start = 0;
        for batch in self.batches {
            let batch = batch?;
            let end =
                start + batch.iter().flatten().next().map_or(0, |cells| cells.values.len() as u64);
            let mut differences = Vec::new();
            for (column, (reader, cells)) in readers.iter().zip(batch).enumerate() {
                if reader.rows() < end {
                    return Err(differs(column, reader.rows(), "it is missing"));
                }
                let row = cells.map(|cells| cells.first_difference(reader, start)).transpose()?;
                differences.extend(row.flatten().map(|row| (row, column)));
            }
            if let Some((row, column)) = differences.into_iter().min() {
                return Err(differs(column, row, "the value is not what the recording gives"));
            }
            start = end;
        }
        if let Some(column) = readers.iter().position(|reader| reader.rows() > start) {
            return Err(differs(column, start, "it was added"));
        }
        let mut known: Vec<_> = self.columns.iter().map(|c| c.name.split('/').next()).collect();
        known.sort_unstable();
        let is_added = |name: &String| known.binary_search(&Some(name)).is_err();
        match group.names()?.into_iter().find(is_added) {
            Some(name) => Err(group.mismatch(format!("{name:?} was added"))),
            None => self.attributes.check(&group),
        }
    }
}
