//! One way through a file, which either writes what it is told or compares the file with it.

use std::sync::Arc;

use arrow_array::ArrayRef;
use ca3_core::{Hash, Type};
use ca3_format::Result;
use ca3_hdf5_io::{
    ColumnReader, ColumnWriter, Dataset, Group, Leaf, Naming, Object, Value, with_visible_nul,
};
use ca3_tables::first_difference;

const COMMON_TYPES: [&str; 6] = [
    "AlignedDynamicTable",
    "DynamicTable",
    "VectorData",
    "VectorIndex",
    "ElementIdentifiers",
    "DynamicTableRegion",
];

/// Paths count from the root. Prose, types and object ids are only written, since PyNWB and its users
/// may change them without making any value or time wrong.
pub(crate) struct Pass<'a> {
    root: &'a Group,
    /// What object ids are derived from. `None` when checking.
    identity: Option<Hash>,
}

/// A dataset, or those of a ragged column, that is filled batch by batch.
pub(super) enum Column {
    Members(ColumnWriter),
    Compared(Box<Comparison>),
    /// The recording's own values, which the content hash checks.
    Skipped,
}

pub(super) struct Comparison {
    reader: ColumnReader,
    root: Group,
    path: String,
    /// Whose rows these are, for messages.
    owner: String,
    next_row: u64,
}

impl<'a> Pass<'a> {
    pub fn writing(root: &'a Group, identity: Hash) -> Self {
        Self { root, identity: Some(identity) }
    }

    pub fn checking(root: &'a Group) -> Self {
        Self { root, identity: None }
    }

    pub fn is_writing(&self) -> bool {
        self.identity.is_some()
    }

    pub fn root(&self) -> &Group {
        self.root
    }

    /// A group of one of NWB's types. A later call for the same path changes nothing.
    pub fn group(&self, path: &str, ty: &str, description: Option<&str>) -> Result<Group> {
        if !self.is_writing() || self.root.get(path)?.is_some() {
            return self.root.group(path);
        }
        let group = self.root.create_group(path)?;
        self.mark(&group, ty)?;
        description.map_or(Ok(()), |text| self.remark(&group, "description", text))?;
        Ok(group)
    }

    /// Gives an object its type, and an id that is the same whenever it is written.
    pub fn mark(&self, object: &Object, ty: &str) -> Result<()> {
        let Some(identity) = self.identity else { return Ok(()) };
        let hex = Hash::of(format!("{identity}{}", object.path()).as_bytes()).to_string();
        let [a, b, c, d, e] = [0..8, 8..12, 13..16, 17..20, 20..32].map(|digits| &hex[digits]);
        object.set("namespace", if COMMON_TYPES.contains(&ty) { "hdmf-common" } else { "core" })?;
        object.set("neurodata_type", ty)?;
        object.set("object_id", format!("{a}-{b}-4{c}-8{d}-{e}"))
    }

    /// An attribute that is not checked.
    pub fn remark(&self, object: &Object, name: &str, value: impl Into<Value>) -> Result<()> {
        if self.is_writing() { object.set(name, value) } else { Ok(()) }
    }

    /// A small dataset that is not checked.
    pub fn note(&self, path: &str, value: impl Into<Value>) -> Result<()> {
        if self.is_writing() { self.root.write(path, value).map(drop) } else { Ok(()) }
    }

    pub fn reference(&self, object: &Object, name: &str, target: &Object) -> Result<()> {
        if self.is_writing() { object.set_reference(name, target) } else { Ok(()) }
    }

    pub fn link(&self, path: &str, target: &Object) -> Result<()> {
        if self.is_writing() { self.root.link(path, target) } else { Ok(()) }
    }

    pub fn attribute(&self, object: &Object, name: &str, value: impl Into<Value>) -> Result<()> {
        let value = value.into();
        match self.is_writing() {
            true => object.set(name, value),
            false => difference(object.attribute(name)?.as_ref(), &value)
                .map_or(Ok(()), |how| Err(object.mismatch(format!("attribute {name:?}: {how}")))),
        }
    }

    /// A small dataset.
    pub fn value(&self, path: &str, value: impl Into<Value>) -> Result<Dataset> {
        let value = value.into();
        if self.is_writing() {
            return self.root.write(path, value);
        }
        let dataset = self.root.dataset(path)?;
        match difference(Some(&dataset.value()?), &value) {
            Some(how) => Err(dataset.mismatch(how)),
            None => Ok(dataset),
        }
    }

    /// Something that would change the meaning of its neighbours if it were there.
    pub fn absent(&self, path: &str) -> Result<()> {
        match self.is_writing() || self.root.get(path)?.is_none() {
            true => Ok(()),
            false => Err(self.root.mismatch(format!("{path} was added"))),
        }
    }

    /// A column of the recording's own values.
    pub(super) fn own_column(&self, path: &str, ty: &Type) -> Result<Column> {
        match self.is_writing() {
            true => ColumnWriter::new(self.root, path, ty, Naming::Table).map(Column::Members),
            false => Ok(Column::Skipped),
        }
    }

    /// A column of values that follow from the recording. `owner` is what messages call its rows.
    pub(super) fn derived_column(&self, path: &str, ty: &Type, owner: &str) -> Result<Column> {
        if self.is_writing() {
            return self.own_column(path, ty);
        }
        Ok(Column::Compared(Box::new(Comparison {
            reader: ColumnReader::open(self.root, path, ty, Naming::Table)?,
            root: self.root.clone(),
            path: path.to_owned(),
            owner: owner.to_owned(),
            next_row: 0,
        })))
    }
}

impl Column {
    pub fn append(&mut self, values: &ArrayRef, codes: &[u8]) -> Result<()> {
        match self {
            Self::Members(writer) => writer.append(values, codes),
            Self::Compared(comparison) => comparison.advance(values),
            Self::Skipped => Ok(()),
        }
    }

    /// Gives the datasets if they were written.
    pub fn finish(self) -> Result<Vec<Leaf>> {
        match self {
            Self::Members(writer) => writer.finish(),
            Self::Compared(rest) if rest.next_row < rest.reader.rows() => {
                Err(rest.differs(rest.next_row, "it was added"))
            }
            _ => Ok(Vec::new()),
        }
    }
}

impl Comparison {
    fn advance(&mut self, expected: &ArrayRef) -> Result<()> {
        let rows = self.next_row..self.next_row + expected.len() as u64;
        if rows.end > self.reader.rows() {
            return Err(self.differs(self.reader.rows(), "it is missing"));
        }
        let found = self.reader.read(rows.clone(), &mut [])?;
        if let Some(at) = first_difference(&found, expected) {
            let [found, expected] = [&found, expected].map(|all| Value::new(all.slice(at, 1), &[]));
            return Err(self.differs(rows.start + at as u64, &contrast(&found, &expected)));
        }
        self.next_row = rows.end;
        Ok(())
    }

    fn differs(&self, row: u64, how: &str) -> ca3_format::Error {
        let differs = |it: Dataset| it.mismatch(format!("{}, row {row}: {how}", self.owner));
        self.root.dataset(&self.path).map_or_else(|error| error, differs)
    }
}

/// How a small value differs, whatever the width of its numbers, which PyNWB may change.
fn difference(found: Option<&Value>, expected: &Value) -> Option<String> {
    let Some(found) = found else { return Some("it is missing".into()) };
    let meaning = |value: &Value| -> ArrayRef {
        match (value.numbers(), value.texts()) {
            (Some(numbers), _) => Arc::new(arrow_array::Float64Array::from(numbers)),
            (_, Some(texts)) => Arc::new(arrow_array::StringArray::from_iter_values(
                texts.iter().map(|text| with_visible_nul(text)),
            )),
            _ => value.elements().clone(),
        }
    };
    (meaning(found).to_data() != meaning(expected).to_data()).then(|| contrast(found, expected))
}

fn contrast(found: &Value, expected: &Value) -> String {
    let shown = |value: &Value| match (value.integers().as_deref(), value.number(), value.text()) {
        (Some([integer]), ..) => Some(integer.to_string()),
        (_, Some(number), _) => Some(number.to_string()),
        (.., text) => text.map(|text| format!("{text:?}")),
    };
    match shown(found).zip(shown(expected)) {
        Some((found, expected)) => format!("found {found}, but the recording gives {expected}"),
        None => "it is not what the recording gives".into(),
    }
}
