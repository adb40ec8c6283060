//! Streams of single values, such as markers and instructions, read at their own times.

use arrow_array::cast::AsArray;
use ca3_core::{Field, Kind, Reason, Recording, Scalar, Select, Type};
use ca3_timesync::Alignment;
use serde_json::Value as Json;

use crate::error::{quoted, unknown};
use crate::selection::elements_of;
use crate::selector::within;
use crate::{Result, Selection, Selector};

/// One text, number or flag of each sample of a stream.
pub(super) struct Labels {
    pub stream: usize,
    column: Column,
}

enum Column {
    Text(usize),
    Number(Selection),
    /// The samples hold nothing but their times.
    Nothing,
}

/// A sample of [`Labels`]. Only an interval ends later than it starts.
pub(super) struct Label {
    pub sample: u64,
    pub start: i64,
    pub end: i64,
    pub value: Json,
}

impl Labels {
    pub fn select(recording: &dyn Recording, text: &str) -> Result<Self, String> {
        let (selector, catalog) = (Selector::new(text), recording.catalog());
        let index = selector.owner(catalog)?;
        let stream = &catalog.streams[index];
        let named = |&at: &usize| {
            stream.fields[at].ty == Type::Text
                && selector.names(&stream.name, &stream.fields[at].name)
        };
        let mut texts: Vec<_> = (0..stream.fields.len()).filter(named).collect();
        if texts.len() > 1 {
            texts.retain(|&at| {
                ["data", "task", "text", "label", "value"]
                    .contains(&stream.fields[at].name.as_str())
            });
        }
        let names = || stream.fields.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
        let column = match (&texts[..], selector.select(catalog)) {
            _ if stream.kind == Kind::Frames => {
                return Err(format!("{:?} is a camera, and has no single value", stream.name));
            }
            (&[only], _) => Column::Text(only),
            (_, Ok(selection)) if selection.elements.len() == 1 => Column::Number(selection),
            _ if stream.fields.is_empty() && text == stream.name => Column::Nothing,
            (_, Err(problem)) if selector.bracketed().is_some() => return Err(problem),
            (_, Err(_)) if text != stream.name => {
                let field = within(text, &stream.name).unwrap_or_default();
                return Err(format!("in {:?} {}", stream.name, unknown("field", field, names())));
            }
            _ => {
                return Err(format!(
                    "{text:?} is not one text or number; name a field, or an element in brackets. The fields are {}",
                    quoted(&names())
                ));
            }
        };
        Ok(Self { stream: index, column })
    }

    /// Each field of a stream that holds one text or number, under its name.
    pub fn of_fields(recording: &dyn Recording, stream: usize) -> Vec<(String, Self)> {
        let fields = &recording.catalog().streams[stream].fields;
        let of = |(at, field): (usize, &Field)| {
            let elements: Vec<_> =
                elements_of(fields).into_iter().filter(|it| it.field == at).collect();
            let column = match (&field.ty, elements.len()) {
                (Type::Text, _) => Column::Text(at),
                (_, 1) => Column::Number(Selection { stream, elements, is_by_place: false }),
                _ => return None,
            };
            Some((field.name.clone(), Self { stream, column }))
        };
        fields.iter().enumerate().filter_map(of).collect()
    }

    pub fn is_text(&self) -> bool {
        matches!(self.column, Column::Text(_))
    }

    /// Visits the samples that have a value, in their order.
    pub fn visit(
        &self,
        recording: &dyn Recording,
        alignment: &Alignment,
        mut visit: impl FnMut(Label),
    ) -> Result<()> {
        let (mut first, fields) = (0, &recording.catalog().streams[self.stream].fields);
        for batch in recording.read_all(self.stream, Select::All)? {
            let batch = batch?;
            let values: Vec<Option<Json>> = match &self.column {
                Column::Nothing => vec![Some(Json::Null); batch.len()],
                Column::Text(field) => {
                    let texts = batch.values[*field]
                        .as_string_opt::<i32>()
                        .into_iter()
                        .flatten()
                        .enumerate();
                    let is_present = |at: usize| {
                        !batch.codes(*field).get(at).is_some_and(|&it| Reason::is_absent(it))
                    };
                    texts
                        .map(|(at, text)| {
                            text.filter(|_| is_present(at)).map(|it| it.trim().into())
                        })
                        .collect()
                }
                Column::Number(selection) => {
                    let (numbers, exact) =
                        (selection.numbers(fields, &batch)?.values, selection.elements[0].exact);
                    numbers
                        .into_iter()
                        .map(|it| it.is_finite().then(|| number(it, exact)))
                        .collect()
                }
            };
            let starts = alignment.reference_times(self.stream, first, &batch);
            let ends = alignment.reference_end_times(self.stream, first, &batch);
            for (at, (start, value)) in starts.into_iter().zip(values).enumerate() {
                if let Some(value) = value {
                    visit(Label {
                        sample: first + at as u64,
                        start,
                        end: ends.get(at).copied().unwrap_or(start),
                        value,
                    });
                }
            }
            first += batch.len() as u64;
        }
        Ok(())
    }
}

fn number(value: f64, exact: Option<Scalar>) -> Json {
    match exact {
        Some(Scalar::Bool) => (value != 0.0).into(),
        Some(scalar) if !scalar.is_float() => (value as i64).into(),
        _ => value.into(),
    }
}
