//! Neighbouring columns that together are one field, such as a marker's three coordinates.

use ca3_core::{Field, Role, Scalar, Type, units};
use ca3_ingest::Distinct;

pub struct Group {
    /// Without validity, which only the rows can tell.
    pub field: Field,
    pub columns: Vec<usize>,
}

impl Group {
    /// `labelled` are its columns with their headings. A single column without one is a plain number.
    pub(super) fn new(name: &str, labelled: &[(usize, &str)], unit: &str) -> Self {
        let mut field = Field::new(name, Scalar::F64);
        field.unit = units::parse(unit, name);
        let labels: Vec<_> = labelled.iter().map(|it| it.1.to_owned()).collect();
        if labels != [""] {
            field.ty = Type::array(&[labels.len() as u32], field.ty);
            let is_new = |(at, it): (usize, &String)| !it.is_empty() && !labels[..at].contains(it);
            if labels.iter().enumerate().all(is_new) {
                field.element_names.clone_from(&labels);
            }
        }
        field.role = match labels.concat().to_lowercase().replace('r', "").as_str() {
            "xyzw" => Some(Role::QuaternionXyzw),
            "wxyz" => Some(Role::QuaternionWxyz),
            _ => None,
        }
        .filter(|_| labels.len() == 4);
        Self { field, columns: labelled.iter().map(|it| it.0).collect() }
    }

    pub(super) fn position_if(mut self, is_position: bool) -> Self {
        if is_position && (2..=3).contains(&self.columns.len()) {
            self.field.role = Some(Role::Position);
        }
        self
    }
}

/// `Model Outputs` as `model_outputs`.
pub(super) fn as_word(text: &str) -> String {
    text.to_lowercase().replace(' ', "_")
}

/// A name that comes again gets `#2`.
pub(super) fn distinct(mut groups: Vec<Group>) -> Vec<Group> {
    let mut names = Distinct::default();
    groups.iter_mut().for_each(|Group { field, .. }| field.name = names.claim(&field.name));
    groups
}
