//! Arrow columns as fields.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use ca3_core::{Column, Field, Reason, Type, Validity, arrays};
use ca3_format::Result;
use ca3_tables::conform;

/// What a column's values turn out to be. The declared shape is not trusted, as writers get it wrong.
#[derive(Default)]
pub(super) struct Survey {
    /// For each depth of lists, their length if all have the same.
    lengths: Vec<Option<u32>>,
    has_nulls: bool,
    has_inner_nulls: bool,
}

impl Survey {
    pub(super) fn add(&mut self, column: &ArrayRef) {
        self.has_nulls |= column.null_count() > 0;
        self.has_inner_nulls |= has_inner_nulls(column);
        let (mut values, mut depth) = (column.clone(), 0);
        while let Some(lists) = values.as_list_opt::<i32>() {
            for length in (0..lists.len())
                .filter(|&at| lists.is_valid(at))
                .map(|at| lists.value_length(at) as u32)
            {
                match self.lengths.get_mut(depth) {
                    Some(known) => *known = known.filter(|&known| known == length),
                    None => self.lengths.push(Some(length).filter(|&length| length > 0)),
                }
            }
            (values, depth) = (items(&values), depth + 1);
        }
    }

    /// The field, or `None` for a type that no field has.
    pub(super) fn field(&self, name: &str, data_type: &DataType) -> Option<Field> {
        let ty = type_of(data_type)?;
        let (mut element, mut depth) = (&ty, 0);
        while let Type::List(inner) = element {
            (element, depth) = (inner, depth + 1);
        }
        let shape = self.lengths.iter().copied().collect::<Option<Vec<_>>>();
        let shape = shape.filter(|shape| shape.len() == depth && element.scalar().is_some());
        let mut field = Field::new(
            name,
            shape.map_or(ty.clone(), |shape| Type::array(&shape, element.clone())),
        );
        field.validity = match field.ty.shape().is_empty() {
            true => self.has_nulls.then_some(Validity::PerField),
            false => (self.has_nulls || self.has_inner_nulls).then_some(Validity::PerElement),
        };
        Some(field)
    }

    /// Whether nulls lie deeper than the field's validity reaches.
    pub(super) fn hides_nulls(&self, field: &Field) -> bool {
        self.has_inner_nulls && field.validity != Some(Validity::PerElement)
    }
}

/// The items of all lists of a list array.
fn items(lists: &ArrayRef) -> ArrayRef {
    let lists = lists.as_list::<i32>();
    let (start, end) =
        (lists.value_offsets()[0] as usize, lists.value_offsets()[lists.len()] as usize);
    lists.values().slice(start, end - start)
}

fn has_inner_nulls(column: &ArrayRef) -> bool {
    let has_nulls = |inner: &ArrayRef, known| inner.null_count() > known || has_inner_nulls(inner);
    match column.data_type() {
        DataType::List(_) => has_nulls(&items(column), 0),
        DataType::Struct(_) => {
            column.as_struct().columns().iter().any(|it| has_nulls(it, column.null_count()))
        }
        _ => false,
    }
}

fn type_of(data_type: &DataType) -> Option<Type> {
    Some(match data_type {
        DataType::Utf8 => Type::Text,
        DataType::Binary => Type::Bytes,
        DataType::List(item) => Type::list(type_of(item.data_type())?),
        DataType::Struct(members) => {
            let members = members
                .iter()
                .map(|member| Some(Field::new(member.name(), type_of(member.data_type())?)));
            Type::Struct(members.collect::<Option<_>>()?)
        }
        other => arrays::scalar_of(other)?.into(),
    })
}

/// A column as the values of a field, with zero for null, and their validity codes.
pub(super) fn values(field: &Field, column: &ArrayRef) -> Result<(ArrayRef, Vec<u8>)> {
    let column = conform(column, &arrays::data_type(&field.ty))?;
    let code = |present| if present { Reason::VALID } else { Reason::MISSING };
    let codes = arrays::null_elements(&column).map(|nulls| nulls.iter().map(code).collect());
    let codes: Vec<_> =
        codes.unwrap_or_else(|| vec![Reason::VALID; column.len() * field.validity_width()]);
    let packed = Column { validity: (&codes).into(), ..arrays::pack(&field.ty, &column)? };
    Ok((arrays::unpack(field, &packed, column.len())?, codes))
}
