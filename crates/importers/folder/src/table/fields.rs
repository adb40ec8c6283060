//! Turns columns into fields: their types, units and groups.

use ca3_core::{Field, Role, Scalar, Type, Unit, Validity, units};
use ca3_format::{Notes, Result};
use ca3_ingest::describe::quantity;

use super::cell::{Mark, Traits};
use super::survey::ColumnSurvey;
use super::{Survey, Table};
use crate::settings::{CellType, StreamSettings};

/// A field, and the columns that hold its elements.
#[derive(Debug, Clone)]
pub struct TableField {
    pub field: Field,
    pub columns: Vec<(usize, Mark)>,
}

/// Plans the fields of one table.
pub struct Planner<'a> {
    pub table: &'a Table,
    pub survey: &'a Survey,
    pub stream: &'a str,
    pub settings: &'a StreamSettings,
    pub decimal: Option<Mark>,
}

struct Group {
    name: String,
    columns: Vec<usize>,
    is_array: bool,
    role: Option<Role>,
}

impl Planner<'_> {
    /// The fields of all columns but `used`, in the order of their first columns.
    pub fn fields(&self, used: &[usize], notes: &mut Notes) -> Result<Vec<TableField>> {
        let mut groups = self.declared_groups()?;
        let mut is_taken = vec![false; self.survey.columns.len()];
        used.iter().for_each(|&column| is_taken[column] = true);
        for &column in groups.iter().flat_map(|group| &group.columns) {
            if std::mem::replace(&mut is_taken[column], true) {
                let name = self.table.column_name(column);
                return Err(self
                    .table
                    .error(format!("recording.toml uses the column {name:?} twice")));
            }
        }
        let single = (0..is_taken.len()).filter(|&at| !is_taken[at] && !self.is_filler(at));
        groups.extend(single.map(|column| Group {
            name: self.table.column_name(column),
            columns: vec![column],
            is_array: false,
            role: None,
        }));
        groups.sort_by_key(|group| group.columns.iter().min().copied());
        groups.iter().map(|group| self.field(group, notes)).collect()
    }

    /// What a trailing separator leaves, or the unnamed row numbers of pandas and R.
    fn is_filler(&self, column: usize) -> bool {
        let found = &self.survey.columns[column];
        let is_index = column == 0 && self.table.layout.header.is_some() && found.is_row_number();
        self.table.headings()[column].name.is_empty() && (found.is_blank() || is_index)
    }

    fn declared_groups(&self) -> Result<Vec<Group>> {
        let group = |name: &String, words: &[String], role| {
            let columns = words.iter().map(|word| self.table.require_column(word));
            Ok(Group {
                name: name.clone(),
                columns: columns.collect::<Result<_>>()?,
                is_array: true,
                role,
            })
        };
        let vectors = self.settings.vectors.iter().map(|(name, words)| group(name, words, None));
        let quaternions = (self.settings.quaternions.iter())
            .map(|(name, quaternion)| group(name, &quaternion.columns, Some(quaternion.role)));
        vectors.chain(quaternions).collect()
    }

    fn field(&self, group: &Group, notes: &mut Notes) -> Result<TableField> {
        let declared =
            self.agreed(group, "types", |_, names| self.settings.types.named(names).copied())?;
        let columns = group.columns.iter().map(|&column| {
            let decimal =
                if declared == Some(CellType::Text) { Some(Mark::Point) } else { self.decimal };
            Ok((column, self.table.mark(self.survey, column, decimal)?))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let traits = (columns.iter())
            .fold(Traits::default(), |all, &(at, mark)| all | self.survey.columns[at].traits(mark));
        // A type for the whole stream leaves columns of words alone.
        let is_words = traits.has(Traits::TEXT) && !traits.has(Traits::NUMBER);
        let declared = declared.or(self.settings.types.for_all().copied().filter(|_| !is_words));
        let element = declared.unwrap_or_else(|| fitting_type(traits));
        if declared.is_none() && element == CellType::Text {
            self.explain_text(group, &columns, notes)?;
        }

        let (ty, absent) = match element {
            CellType::Scalar(scalar) => (Type::from(scalar), Traits::ABSENT),
            CellType::Text => (Type::Text, Traits::EMPTY),
        };
        let mut field = Field::new(&group.name, ty);
        field.role = group.role;
        field.unit = self.unit(group, element)?;
        field.validity = traits.has(absent).then_some(Validity::PerField);
        if group.is_array {
            if element == CellType::Text || columns.is_empty() {
                return Err(self
                    .table
                    .error(format!("the group {:?} needs columns of numbers", group.name)));
            }
            field.ty = Type::array(&[columns.len() as u32], field.ty);
            field.element_names =
                group.columns.iter().map(|&at| self.table.column_name(at)).collect();
            field.validity = field.validity.map(|_| Validity::PerElement);
        }
        Ok(TableField { field, columns })
    }

    fn unit(&self, group: &Group, element: CellType) -> Result<Option<Unit>> {
        let for_all = self.settings.units.for_all().filter(|_| element != CellType::Text);
        self.agreed(group, "units", |column, names| {
            let heading = &self.table.headings()[column];
            let written = Some(&heading.unit).filter(|unit| !unit.is_empty());
            let text = self.settings.units.named(names).or(written).or(for_all)?;
            units::parse(text, &quantity(self.stream, &group.name, &heading.name))
        })
    }

    /// A setting that all columns of a group must share. `find` is given a column and the names it goes by.
    fn agreed<T: PartialEq>(
        &self,
        group: &Group,
        what: &str,
        find: impl Fn(usize, &[&str]) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut found = group.columns.iter().map(|&column| {
            find(
                column,
                &[
                    &group.name,
                    &self.table.column_name(column),
                    &self.table.headings()[column].text,
                ],
            )
        });
        let first = found.next().flatten();
        if found.all(|other| other == first) {
            return Ok(first);
        }
        let name = &group.name;
        Err(self.table.error(format!(
            "the columns of {name:?} differ in their {what}. State one for {name:?} under `{what}` in \
             recording.toml, or group them otherwise"
        )))
    }

    /// Says why a column with numbers in it is text.
    fn explain_text(
        &self,
        group: &Group,
        columns: &[(usize, Mark)],
        notes: &mut Notes,
    ) -> Result<()> {
        for &(column, mark) in columns {
            let Some(reason) = text_reason(&self.survey.columns[column], mark) else { continue };
            let name = self.table.column_name(column);
            if group.is_array {
                return Err(self
                    .table
                    .error(format!("{reason}, so {name:?} cannot be part of {:?}", group.name)));
            }
            self.table.warn(
                notes,
                format!(
                    "{reason}, so the column {name:?} is kept as text. Correct the cell, or state the \
                     column's type in recording.toml"
                ),
            );
        }
        Ok(())
    }
}

/// The first of `i64`, `u64`, `f64` and text that changes no integer.
fn fitting_type(traits: Traits) -> CellType {
    let are_integers = traits.has(Traits::INTEGER) && !traits.has(Traits::REAL | Traits::HUGE);
    match are_integers {
        _ if traits.has(Traits::TEXT) => CellType::Text,
        true if !traits.has(Traits::ABOVE_I64) => CellType::Scalar(Scalar::I64),
        true if !traits.has(Traits::NEGATIVE) => CellType::Scalar(Scalar::U64),
        _ if traits.has(Traits::INEXACT) => CellType::Text,
        _ => CellType::Scalar(Scalar::F64),
    }
}

fn text_reason(column: &ColumnSurvey, mark: Mark) -> Option<String> {
    let Some(text) = column.example(mark, Traits::TEXT) else {
        let integer = column.example(mark, Traits::INEXACT)?;
        return Some(format!(
            "line {}: {} would be rounded as a float",
            integer.line, integer.text
        ));
    };
    let cell = text.text.trim_matches('"');
    let is_quantity = cell.split_once(' ').is_some_and(|(number, unit)| {
        super::cell::readings(number).iter().any(|traits| traits.has(Traits::NUMBER))
            && super::heading::is_known_unit(unit)
    });
    (is_quantity || column.traits(mark).has(Traits::NUMBER))
        .then(|| format!("line {}: {} is not a number", text.line, text.text))
}
