//! `JointState`: arrays whose elements are matched by name, whatever order each message has.

use std::collections::HashMap;

use ca3_core::{Column, Field, Reason, Scalar, Type, Unit, Validity};

use crate::decode::{Row, packed};
use crate::schema::fields;

/// The arrays, with their units. A message does not say which joints turn and which slide.
const ARRAYS: [(&str, &str); 3] =
    [("position", "rad or m"), ("velocity", "rad/s or m/s"), ("effort", "N.m or N")];
/// With more names than this, they are labels of something else.
const MAX_JOINTS: usize = 4096;

#[derive(Clone)]
pub(super) struct Joints {
    pub name_field: usize,
    /// The fields that always hold one value for each name, or none.
    by_name: Vec<usize>,
    /// The fields that do not.
    pub irregular: Vec<usize>,
    /// Every joint, in the order of first appearance.
    pub names: Vec<String>,
    positions: HashMap<String, usize>,
    /// The latest list of names, and the position of each among all joints.
    latest: Vec<u8>,
    order: Vec<usize>,
    latest_is_distinct: bool,
}

impl Joints {
    pub fn new(message: &str, fields: &[Field]) -> Option<Self> {
        let numbers = Type::list(Scalar::F64);
        (message == "JointState").then_some(Self {
            name_field: fields::find(fields, &["name"], &Type::list(Type::Text))?,
            by_name: ARRAYS
                .iter()
                .filter_map(|(name, _)| fields::find(fields, &[name], &numbers))
                .collect(),
            irregular: Vec::new(),
            names: Vec::new(),
            positions: HashMap::new(),
            latest: Vec::new(),
            order: Vec::new(),
            latest_is_distinct: true,
        })
    }

    pub fn observe(&mut self, row: &Row) {
        self.follow(row);
        let named = self.latest_is_distinct.then_some(self.order.len());
        self.irregular.extend(self.by_name.extract_if(.., |&mut field| {
            let length = packed::length(row.cell(field));
            length != 0 && Some(length) != named
        }));
    }

    /// Takes the order of a message's names.
    #[inline]
    pub fn follow(&mut self, row: &Row) {
        let cell = row.cell(self.name_field);
        if cell == self.latest {
            return;
        }
        cell.clone_into(&mut self.latest);
        self.order.clear();
        self.latest_is_distinct = true;
        let mut rest = packed::contents(cell);
        while !rest.is_empty() && self.latest_is_distinct {
            let name = packed::text(packed::take(&Type::Text, &mut rest));
            let position = self.positions.get(name).copied().unwrap_or(self.names.len());
            self.latest_is_distinct = position < MAX_JOINTS && !self.order.contains(&position);
            if position == self.names.len() && self.latest_is_distinct {
                self.positions.insert(name.to_owned(), position);
                self.names.push(name.to_owned());
            }
            self.order.push(position);
        }
    }

    /// The field with an element for each joint, if this one can be matched by name.
    pub fn named_field(&self, index: usize, field: &Field) -> Option<Field> {
        let (_, unit) = ARRAYS.iter().find(|(name, _)| *name == field.name)?;
        (self.by_name.contains(&index) && !self.names.is_empty()).then(|| {
            Field::new(&field.name, Type::array(&[self.names.len() as u32], Scalar::F64))
                .with_element_names(&self.names)
                .with_unit(Unit::Unknown((*unit).into()))
                .with_validity(Validity::PerElement)
        })
    }

    /// Appends the values of the message last followed, each in its joint's place.
    #[inline]
    pub fn push(&self, cell: &[u8], column: &mut Column<'_>) {
        let (values, codes) = (column.values.to_mut(), column.validity.to_mut());
        let start = codes.len();
        codes.resize(start + self.names.len(), Reason::MISSING);
        values.resize(8 * codes.len(), 0);
        let slots = values.as_chunks_mut::<8>().0;
        for (value, &position) in packed::contents(cell).as_chunks().0.iter().zip(&self.order) {
            if let Some(slot) = slots.get_mut(start + position) {
                (*slot, codes[start + position]) = (*value, Reason::VALID);
            }
        }
    }
}
