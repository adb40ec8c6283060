//! A table's columns, with each member of a struct as a column of its own.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{DataType, Field as ArrowField};
use arrow_select::nullif::nullif;
use ca3_core::{Field, Unit, units};
use ca3_format::{Notes, Result};
use ca3_ingest::heading::{Heading, is_known_unit, make_distinct};
use ca3_tables::ParquetFile;
use serde_json::Value as Json;

use super::form::{Form, inner_hint};

const UNIT_KEYS: [&str; 2] = ["unit", "units"];
/// What pandas calls an index that has no name.
const UNNAMED_INDEX: &str = "__index_level_0__";

#[derive(Clone)]
pub(super) struct Column {
    /// Its position in the file, then among the members of each struct around it.
    place: Vec<usize>,
    pub heading: Heading,
    /// Its type as it is read.
    pub stored: DataType,
    /// Its type as it was meant, and its metadata.
    pub hint: ArrowField,
    pub is_pandas_index: bool,
    pub form: Form,
}

impl Column {
    pub fn all(file: &ParquetFile, notes: &mut Notes) -> Vec<Self> {
        let hints = file.hinted_schema();
        let pandas =
            file.value_of("pandas").and_then(|text| serde_json::from_str::<Json>(text).ok());
        let index = pandas.as_ref().and_then(|pandas| pandas["index_columns"].as_array());
        let mut pending = Vec::new();
        for (at, field) in file.schema().fields().iter().enumerate().rev() {
            let hint = hints.as_ref().and_then(|hints| hints.fields().get(at)).unwrap_or(field);
            pending.push((vec![at], field.name().clone(), field, hint));
        }
        let mut columns = Vec::new();
        while let Some((place, name, field, hint)) = pending.pop() {
            if let DataType::Struct(members) = field.data_type() {
                pending.extend(members.iter().enumerate().rev().map(|(at, member)| {
                    let (place, name) =
                        ([&place[..], &[at]].concat(), format!("{name}.{}", member.name()));
                    (place, name, member, inner_hint(hint, at).unwrap_or(member))
                }));
                continue;
            }
            let stored = field.data_type().clone();
            let Some(form) = Form::new(&stored, hint) else {
                let path = file.path().display();
                notes.lose(format!(
                    "{path}: the column {name:?} was left out: no field can hold {stored}"
                ));
                continue;
            };
            let is_pandas_index = index.is_some_and(|index| index.iter().any(|it| *it == *name));
            let heading = heading(&name, place[0]);
            columns.push(Self {
                place,
                heading,
                stored,
                hint: ArrowField::clone(hint),
                is_pandas_index,
                form,
            });
        }
        let mut headings: Vec<_> = columns.iter().map(|column| column.heading.clone()).collect();
        make_distinct(&mut headings);
        for (column, heading) in columns.iter_mut().zip(headings) {
            let unit = stated_unit(&column.hint).map_or(heading.unit, str::to_owned);
            column.heading = Heading { unit, ..heading };
        }
        columns
    }

    /// Whether the statistics say all that a survey of the values would.
    pub fn settle_by_statistics(&mut self, file: &ParquetFile) -> bool {
        let [position] = self.place[..] else { return false };
        file.null_count(position).is_some_and(|nulls| self.form.settle(nulls > 0))
    }

    pub fn field(&self) -> Field {
        let mut field = self.form.field(&self.heading.name);
        field.unit = field.unit.or_else(|| units::parse(&self.heading.unit, &field.name));
        with_metadata(field, &self.hint)
    }
}

/// Round brackets also follow a function's name, as in `avg(x)`, so they must hold a known unit.
fn heading(name: &str, position: usize) -> Heading {
    let whole =
        |text: &str| Heading { text: name.to_owned(), name: text.to_owned(), unit: String::new() };
    match Heading::new(name) {
        _ if name == UNNAMED_INDEX => whole("index"),
        split if split.name.is_empty() => whole(&format!("column {}", position + 1)),
        split if name.ends_with(')') && !is_known_unit(&split.unit) => whole(name),
        split => split,
    }
}

fn stated_unit(hint: &ArrowField) -> Option<&str> {
    let stated = hint.metadata().iter().filter(|(key, _)| is_unit_key(key)).min()?.1;
    // This is how our own tables keep a unit that has no code.
    Some(hint.metadata().get("unit_text").filter(|_| stated == "unknown").unwrap_or(stated))
}

fn is_unit_key(key: &str) -> bool {
    UNIT_KEYS.iter().any(|known| key.eq_ignore_ascii_case(known))
}

/// The field with what a column's metadata says: its unit and scale, and the rest as it is.
pub(super) fn with_metadata(mut field: Field, hint: &ArrowField) -> Field {
    // Our own tables name the field beside its unit, which is then a code and no spelling to guess at.
    let is_ours = hint.metadata().contains_key("name");
    let stated = stated_unit(hint).and_then(|text| match hint.metadata().get("unit") {
        Some(code) if is_ours && code == text && units::is_ucum(code) => Some(Unit::ucum(code)),
        _ => units::parse(text, &field.name),
    });
    field.unit = stated.or(field.unit);
    let numbers = |text: &str, count: usize| {
        let one = || serde_json::from_str(text).map(|number: f64| vec![number]).ok();
        serde_json::from_str(text).ok().filter(|all: &Vec<f64>| all.len() == count).or_else(one)
    };
    let mut pairs: Vec<_> = hint.metadata().iter().collect();
    pairs.sort();
    for (key, value) in pairs {
        match (key.as_str(), numbers(value, field.ty.element_count())) {
            ("conversion", Some(numbers)) => field.conversion = numbers,
            ("offset", Some(numbers)) => field.offset = numbers,
            ("unit_text" | "PARQUET:field_id", _) => {}
            (key, _) if is_unit_key(key) => {}
            _ => field.metadata.push((key.clone(), value.clone())),
        }
    }
    field
}

/// The first few names, for a message.
pub(super) fn list<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    ca3_ingest::first_few(columns.into_iter().map(|it| format!("{:?}", it.heading.name)))
}

/// The file's own columns that hold some of these.
pub(super) struct Projection(Vec<usize>);

impl Projection {
    pub fn of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Self {
        let mut positions: Vec<_> = columns.into_iter().map(|column| column.place[0]).collect();
        positions.sort_unstable();
        positions.dedup();
        Self(positions)
    }

    pub fn read(
        &self,
        file: &ParquetFile,
        rows: Range<u64>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let batches = (!self.0.is_empty()).then(|| file.read_as_stored(&self.0, rows));
        Ok(batches.transpose()?.into_iter().flatten())
    }

    /// A column of rows that were read so. A member is null where its struct is.
    pub fn values(&self, column: &Column, rows: &RecordBatch) -> Result<ArrayRef> {
        let mut values = rows.column(self.0.partition_point(|&at| at < column.place[0])).clone();
        for &member in &column.place[1..] {
            let inner = values.as_struct().column(member);
            values = match values.nulls().filter(|_| !inner.data_type().is_null()) {
                Some(nulls) => nullif(inner, &BooleanArray::from(!nulls.inner()))?,
                None => inner.clone(),
            };
        }
        Ok(values)
    }
}
