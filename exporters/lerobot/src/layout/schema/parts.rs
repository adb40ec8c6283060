//! Finds the fields that can stand in a row.

use ca3_core::{Field, Stream, Type, Unit};

use super::{Dtype, Part};
use crate::layout::marks;

/// A stream's fields, with structs taken apart.
#[derive(Default)]
pub(super) struct Leaves<'a> {
    /// Those with a fixed number of numbers, as float32 parts.
    pub(super) numeric: Vec<(Part, &'a Field)>,
    /// The others, by path.
    pub(super) other: Vec<(Vec<String>, &'a Field)>,
}

impl<'a> Leaves<'a> {
    /// `slots` is the width of the stream's window, if it is aligned by one.
    pub(super) fn of(stream: &'a Stream, slots: Option<u32>) -> Self {
        let mut leaves = Self::default();
        for field in &stream.fields {
            leaves.add(field, vec![field.name.clone()], slots, None);
        }
        leaves
    }

    fn add(
        &mut self,
        field: &'a Field,
        path: Vec<String>,
        slots: Option<u32>,
        frame: Option<&String>,
    ) {
        let frame = field.frame.as_ref().or(frame);
        if let Type::Struct(members) = &field.ty {
            for member in members {
                let path = path.iter().chain([&member.name]).cloned().collect();
                // A struct is never gathered into a window.
                self.add(member, path, None, frame);
            }
        } else if field.ty.scalar().is_some() {
            let part = Part {
                path,
                shape: field.ty.shape(),
                names: field.element_names.clone(),
                unit: field.unit.as_ref().map(|unit| unit.text().to_owned()),
                unit_unknown: matches!(field.unit, Some(Unit::Unknown(_))),
                frame: frame.cloned(),
                slots,
                ..Part::default()
            };
            self.numeric.push((part, field));
        } else {
            self.other.push((path, field));
        }
    }

    /// Gives the only field of a stream that is a feature by itself its own type in place of
    /// float32. Floats and text are kept so only if they came from LeRobot.
    pub(super) fn keep_type(&mut self, stream: &Stream, from_lerobot: bool) {
        match (&mut self.numeric[..], &self.other[..]) {
            ([(part, field)], []) if field.conversion.is_empty() && field.offset.is_empty() => {
                let kept = field.ty.scalar().filter(|scalar| from_lerobot || !scalar.is_float());
                part.dtype = kept.map_or(Dtype::Float32, Dtype::of);
                part.task_numbers =
                    part.dtype == Dtype::Int64 && marks::tasks(stream).next().is_some();
            }
            ([], [(path, field)]) if from_lerobot && field.ty == Type::Text => {
                let part = Part { path: path.clone(), dtype: Dtype::String, ..Part::default() };
                self.numeric.push((part, field));
                self.other.clear();
            }
            _ => {}
        }
    }
}
