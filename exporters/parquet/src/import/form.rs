//! The field that a column becomes, found by looking at its values.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, ListArray, StructArray, UInt8Array, new_null_array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field as ArrowField, FieldRef};
use arrow_select::filter::filter;
use ca3_core::{Field, Reason, Scalar, Type, Unit, Validity, arrays};
use ca3_format::Result;
use ca3_tables::conform;

use super::cells;
use super::column::with_metadata;

/// Any decimal with so many digits is given back exactly by the nearest f64.
const FLOAT_DIGITS: usize = 15;

/// What is known of the values at one depth of a column.
#[derive(Clone)]
pub(super) struct Form {
    kind: Kind,
    has_nulls: bool,
}

#[derive(Clone)]
enum Kind {
    /// With the unit that a date or a time counts.
    Flat(Type, Option<&'static str>),
    Decimal {
        fits_integer: bool,
        fits_float: bool,
    },
    /// With the least and the greatest length.
    List(Box<Form>, Option<(usize, usize)>),
    Struct(Vec<(FieldRef, Form)>),
}

impl Form {
    /// `None` for a type that no field can hold.
    pub fn new(stored: &DataType, hint: &ArrowField) -> Option<Self> {
        let inner = |field: &FieldRef, at| {
            let hint = inner_hint(hint, at).unwrap_or(field);
            Some((hint.clone(), Self::new(field.data_type(), hint)?))
        };
        let unit = cells::counted_unit(cells::meant(stored, hint.data_type())).map(|unit| unit.0);
        let kind = match stored {
            DataType::Null => Kind::Flat(Scalar::F64.into(), None),
            DataType::Utf8 => Kind::Flat(Type::Text, None),
            DataType::Binary | DataType::FixedSizeBinary(_) => Kind::Flat(Type::Bytes, None),
            DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale) => {
                Kind::Decimal { fits_integer: *scale == 0, fits_float: true }
            }
            DataType::List(item) | DataType::Map(item, _) => {
                Kind::List(Box::new(inner(item, 0)?.1), None)
            }
            DataType::Struct(members) => Kind::Struct(
                members.iter().zip(0..).map(|(it, at)| inner(it, at)).collect::<Option<_>>()?,
            ),
            _ if unit.is_some() && stored.primitive_width() == Some(4) => {
                Kind::Flat(Scalar::I32.into(), unit)
            }
            _ if unit.is_some() => Kind::Flat(Scalar::I64.into(), unit),
            _ => Kind::Flat(arrays::scalar_of(stored)?.into(), None),
        };
        Some(Self { kind, has_nulls: *stored == DataType::Null })
    }

    /// Takes the word of statistics, if nulls are all there is to know.
    pub fn settle(&mut self, has_nulls: bool) -> bool {
        let is_flat = matches!(self.kind, Kind::Flat(..));
        self.has_nulls |= is_flat && has_nulls;
        is_flat
    }

    pub fn observe(&mut self, values: &ArrayRef) -> Result<()> {
        self.has_nulls |= values.null_count() > 0;
        let present = || match values.nulls() {
            Some(nulls) => filter(values, &BooleanArray::from(nulls.inner().clone())),
            None => Ok(values.clone()),
        };
        match &mut self.kind {
            Kind::Flat(..) => {}
            Kind::Decimal { fits_integer, fits_float } => {
                for text in cells::texts(values).iter().flatten().flatten() {
                    let digits =
                        text.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit);
                    *fits_float &= digits.count() <= FLOAT_DIGITS;
                    *fits_integer &= text.parse::<i64>().is_ok();
                }
            }
            Kind::List(item, lengths) => {
                let (offsets, items) = list_parts(&present()?);
                for length in offsets.lengths() {
                    let (least, most) = lengths.unwrap_or((length, length));
                    *lengths = Some((least.min(length), most.max(length)));
                }
                item.observe(&items)?;
            }
            Kind::Struct(members) => {
                let present = present()?;
                let mut pairs = members.iter_mut().zip(present.as_struct().columns());
                pairs.try_for_each(|((_, member), values)| member.observe(values))?;
            }
        }
        Ok(())
    }

    /// Visits what the user should know about how the values are kept.
    pub fn warnings(&self, mut warn: impl FnMut(&str)) {
        if self.shape().is_none() && self.any_inside(&|form| form.has_nulls) {
            warn("has nulls inside lists, so each value that can be null became {value, present}");
        }
        let is_long =
            |form: &Self| matches!(form.kind, Kind::Decimal { .. }) && form.ty() == Type::Text;
        if is_long(self) || self.any_inside(&is_long) {
            warn("has decimals with more digits than a float holds, so they are kept as text");
        }
    }

    /// The field of a whole column.
    pub fn field(&self, name: &str) -> Field {
        let mut field = self.member(name);
        field.validity = self.has_nulls.then_some(Validity::PerField);
        if let Some((shape, element)) = self.shape() {
            field.ty = Type::array(&shape, element.ty());
            let has_nulls = self.has_nulls || self.any_inside(&|form| form.has_nulls);
            field.validity = has_nulls.then_some(Validity::PerElement);
        }
        field
    }

    /// The values and the validity codes of [`Self::field`].
    pub fn to_field(&self, values: &ArrayRef) -> Result<(ArrayRef, Option<UInt8Array>)> {
        let (field, count) = (self.field("values"), values.len());
        let (values, nulls) = match self.shape() {
            Some((shape, element)) => {
                let shaped = conform(values, &with_lengths(values.data_type(), &shape))?;
                let flat = element.convert(arrays::elements(&shaped))?;
                (arrays::reshape(flat.clone(), &shape)?, flat.logical_nulls())
            }
            None => (self.convert(values)?, values.logical_nulls()),
        };
        let code = |is_there| if is_there { Reason::VALID } else { Reason::MISSING };
        let codes = nulls.filter(|nulls| nulls.null_count() > 0);
        let codes = codes.map(|nulls| UInt8Array::from_iter_values(nulls.iter().map(code)));
        if field.validity.is_none() && !self.any_inside(&|form| form.has_nulls) {
            return Ok((values, None));
        }
        // Packing puts a zero in the place of each null.
        let plain = Field::new(field.name, field.ty);
        Ok((arrays::unpack(&plain, &arrays::pack(&plain.ty, &values)?, count)?, codes))
    }

    /// The lengths and the elements, if these are lists of numbers that have one length at each depth.
    fn shape(&self) -> Option<(Vec<u32>, &Self)> {
        let Kind::List(item, Some((least, most))) = &self.kind else { return None };
        let length = u32::try_from(*least).ok().filter(|_| least == most && *least > 0)?;
        let element = || item.ty().scalar().map(|_| (Vec::new(), &**item));
        let (inner, element) = item.shape().or_else(element)?;
        Some(([vec![length], inner].concat(), element))
    }

    fn any_inside(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        let holds = |form: &Self| test(form) || form.any_inside(test);
        match &self.kind {
            Kind::List(item, _) => holds(item),
            Kind::Struct(members) => members.iter().any(|(_, member)| holds(member)),
            _ => false,
        }
    }

    fn member(&self, name: &str) -> Field {
        let mut innermost = self;
        while let Kind::List(item, _) = &innermost.kind {
            innermost = item;
        }
        let field = Field::new(name, self.ty());
        match innermost.kind {
            Kind::Flat(_, Some(unit)) => field.with_unit(Unit::ucum(unit)),
            _ => field,
        }
    }

    fn ty(&self) -> Type {
        match &self.kind {
            Kind::Flat(ty, _) => ty.clone(),
            Kind::Decimal { fits_integer: true, .. } => Scalar::I64.into(),
            Kind::Decimal { fits_float: true, .. } => Scalar::F64.into(),
            Kind::Decimal { .. } => Type::Text,
            Kind::List(item, _) => Type::list(item.inner_member("item").ty),
            Kind::Struct(members) => Type::Struct(
                members
                    .iter()
                    .map(|(hint, it)| with_metadata(it.inner_member(hint.name()), hint))
                    .collect(),
            ),
        }
    }

    /// No validity channel reaches inside a list, so there a flag says whether a value is present.
    fn inner_member(&self, name: &str) -> Field {
        if !self.has_nulls {
            return self.member(name);
        }
        Field::new(
            name,
            Type::Struct(vec![self.member("value"), Field::new("present", Scalar::Bool)]),
        )
    }

    /// The values as [`Self::ty`], with their nulls.
    fn convert(&self, values: &ArrayRef) -> Result<ArrayRef> {
        let nulls = values.nulls().cloned();
        Ok(match (&self.kind, values.data_type()) {
            (_, DataType::Null) => new_null_array(&DataType::Float64, values.len()),
            (_, DataType::FixedSizeBinary(_)) => {
                Arc::new(values.as_fixed_size_binary().iter().collect::<BinaryArray>())
            }
            (Kind::Flat(..), _) => cells::counts(values)?,
            (Kind::Decimal { .. }, _) => match (cells::texts(values), self.ty().scalar()) {
                (Some(texts), Some(Scalar::I64)) => cells::parsed::<Int64Type>(&texts),
                (Some(texts), Some(_)) => cells::parsed::<Float64Type>(&texts),
                (Some(texts), None) => Arc::new(texts),
                (None, _) => values.clone(),
            },
            (Kind::List(item, _), _) => {
                let (offsets, items) = list_parts(values);
                let items = item.convert_inner(&items)?;
                let field = ArrowField::new_list_field(items.data_type().clone(), true);
                Arc::new(ListArray::try_new(Arc::new(field), offsets, items, nulls)?)
            }
            (Kind::Struct(members), _) => {
                let pairs = members.iter().zip(values.as_struct().columns());
                let named = pairs
                    .map(|((hint, it), values)| Ok((&hint.name()[..], it.convert_inner(values)?)));
                struct_of(named.collect::<Result<_>>()?, nulls)?
            }
        })
    }

    fn convert_inner(&self, values: &ArrayRef) -> Result<ArrayRef> {
        let converted = self.convert(values)?;
        if !self.has_nulls {
            return Ok(converted);
        }
        let nulls = values.logical_nulls();
        let present =
            nulls.map_or_else(|| BooleanBuffer::new_set(values.len()), NullBuffer::into_inner);
        struct_of(
            vec![("value", converted), ("present", Arc::new(BooleanArray::from(present)))],
            None,
        )
    }
}

/// The hint for the items of a list, or for a member of a struct.
pub(super) fn inner_hint(hint: &ArrowField, member: usize) -> Option<&FieldRef> {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView, Map, Struct};
    match hint.data_type() {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => Some(item),
        FixedSizeList(item, _) | Map(item, _) => Some(item),
        Struct(members) => members.get(member),
        _ => None,
    }
}

/// The offsets, from zero, and the items of lists or of maps.
fn list_parts(values: &ArrayRef) -> (OffsetBuffer<i32>, ArrayRef) {
    let (offsets, items): (_, &dyn Array) = match values.as_map_opt() {
        Some(map) => (map.offsets(), map.entries()),
        None => (values.as_list::<i32>().offsets(), values.as_list::<i32>().values()),
    };
    let (start, end) = (offsets[0] as usize, offsets[values.len()] as usize);
    (OffsetBuffer::from_lengths(offsets.lengths()), items.slice(start, end - start))
}

fn with_lengths(lists: &DataType, shape: &[u32]) -> DataType {
    match (lists, shape) {
        (DataType::List(item), [length, inner @ ..]) => DataType::new_fixed_size_list(
            with_lengths(item.data_type(), inner),
            *length as i32,
            true,
        ),
        _ => lists.clone(),
    }
}

fn struct_of(members: Vec<(&str, ArrayRef)>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let field = |(name, values): &(&str, ArrayRef)| {
        ArrowField::new(*name, values.data_type().clone(), true)
    };
    let fields = members.iter().map(field).collect();
    let columns = members.into_iter().map(|member| member.1).collect();
    Ok(Arc::new(StructArray::try_new(fields, columns, nulls)?))
}
