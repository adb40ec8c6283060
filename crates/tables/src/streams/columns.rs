//! One field as table columns: its values with absent ones null, and its validity codes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt8Type;
use arrow_array::{Array, ArrayRef, UInt8Array};
use arrow_schema::Field as ArrowField;
use ca3_core::{Field, Reason, Scalar, Stream, Type, Unit, Validity, arrays, json};
use ca3_format::{Result, VALIDITY_SUFFIX};

/// The columns of one field.
#[derive(Debug, Clone)]
pub struct FieldColumns {
    field: Field,
    values: ArrowField,
    validity: Option<ArrowField>,
}

impl FieldColumns {
    /// The columns `name`, and `name.validity` if the field has a channel.
    pub fn new(stream: &Stream, field: &Field, name: &str) -> Self {
        let validity = field.validity.map(|_| {
            let ty = Type::array(&validity_shape(field), Scalar::U8);
            let reasons = [("reasons".to_owned(), json::to_json(&stream.reasons).to_string())];
            ArrowField::new(format!("{name}{VALIDITY_SUFFIX}"), arrays::data_type(&ty), false)
                .with_metadata(HashMap::from(reasons))
        });
        let values = ArrowField::new(name, arrays::data_type(&field.ty), true)
            .with_metadata(field_metadata(field));
        Self { field: field.clone(), values, validity }
    }

    /// The same without the validity column, so that only nulls mark absence.
    pub fn without_validity(self) -> Self {
        Self { validity: None, ..self }
    }

    /// The values' column.
    pub fn values(&self) -> &ArrowField {
        &self.values
    }

    /// Both columns.
    pub fn arrow_fields(&self) -> impl Iterator<Item = ArrowField> + use<> {
        [self.values.clone()].into_iter().chain(self.validity.clone())
    }

    /// The arrays for [`Self::arrow_fields`], from a batch's values and codes.
    pub fn to_arrays(
        &self,
        values: &ArrayRef,
        codes: Option<&UInt8Array>,
    ) -> Result<Vec<ArrayRef>> {
        let mut columns = vec![arrays::absent_as_null(
            &self.field,
            values,
            codes.map_or(&[], |codes| codes.values()),
        )?];
        if let (Some(_), Some(codes)) = (&self.validity, codes) {
            columns.push(arrays::reshape(Arc::new(codes.clone()), &validity_shape(&self.field))?);
        }
        Ok(columns)
    }

    /// Gives the field a channel that the file does not have, for nulls that an edit brought.
    pub(crate) fn admit_nulls(&mut self) -> &Field {
        let shaped = self.field.ty.scalar().is_some() && !self.field.ty.shape().is_empty();
        self.field.validity.get_or_insert(if shaped {
            Validity::PerElement
        } else {
            Validity::PerField
        });
        &self.field
    }

    /// The reverse of [`Self::to_arrays`]. Where an edit made nulls and codes disagree, the nulls win,
    /// since they are what readers of the table see. `None` if a null has no channel to go to.
    pub(crate) fn to_batch(
        &self,
        values: &ArrayRef,
        codes: Option<&ArrayRef>,
    ) -> Result<Option<(ArrayRef, Option<UInt8Array>)>> {
        let (field, count) = (&self.field, values.len());
        let nulls = arrays::null_elements(values);
        if field.validity.is_none() {
            return Ok(nulls.is_none().then(|| (values.clone(), None)));
        }
        let slots = count * field.validity_width();
        let per_slot = field.ty.element_count() / field.validity_width();
        let stored =
            codes.map(|codes| arrays::elements(codes).as_primitive::<UInt8Type>().values());
        let code_of = |slot: usize| {
            let is_null = nulls
                .as_ref()
                .is_some_and(|nulls| (0..per_slot).any(|at| nulls.is_null(slot * per_slot + at)));
            match stored.map_or(Reason::VALID, |codes| codes[slot]) {
                code if Reason::is_absent(code) == is_null => code,
                _ if is_null => Reason::MISSING,
                _ => Reason::VALID,
            }
        };
        let codes = UInt8Array::from_iter_values((0..slots).map(code_of));
        if nulls.is_none() {
            return Ok(Some((values.clone(), Some(codes))));
        }
        let nulled = arrays::absent_as_null(field, values, codes.values())?;
        let mut column = arrays::pack(&field.ty, &nulled)?;
        column.validity = codes.values()[..].into();
        Ok(Some((arrays::unpack(field, &column, count)?, Some(codes.clone()))))
    }
}

fn validity_shape(field: &Field) -> Vec<u32> {
    if field.validity == Some(Validity::PerElement) { field.ty.shape() } else { Vec::new() }
}

/// What a column's values mean, as Arrow field metadata: text as it is, and lists as JSON.
pub fn field_metadata(field: &Field) -> HashMap<String, String> {
    let unit = field.unit.iter().flat_map(|unit| match unit {
        Unit::Ucum(code) => vec![("unit", code.clone())],
        other => vec![("unit", "unknown".to_owned()), ("unit_text", other.text().to_owned())],
    });
    let mut metadata: HashMap<_, _> = unit.map(|(key, value)| (key.to_owned(), value)).collect();
    if let serde_json::Value::Object(described) = json::to_json(field) {
        for (key, value) in described
            .into_iter()
            .filter(|(key, _)| !["unit", "ty", "validity"].contains(&key.as_str()))
        {
            let single = value
                .as_array()
                .filter(|items| items.len() == 1 && items[0].is_number())
                .map(|items| &items[0]);
            metadata.insert(
                key,
                value.as_str().map_or_else(|| single.unwrap_or(&value).to_string(), str::to_owned),
            );
        }
    }
    metadata
}
