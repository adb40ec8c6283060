//! The values of a flat column, whatever its width or kind.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Decimal256Type, Float32Type, Float64Type};
use arrow_array::{
    Array, ArrayRef, PrimitiveArray, StringArray, downcast_integer_array, make_array,
};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType, TimeUnit};
use ca3_format::Result;
use ca3_ingest::time::SECOND;

/// What a date or a time counts: its UCUM code, and its length in nanoseconds.
pub(super) fn counted_unit(meant: &DataType) -> Option<(&'static str, i64)> {
    use DataType::{Date32, Date64, Dictionary, Duration, Time32, Time64, Timestamp};
    match meant {
        Date32 => Some(("d", 86_400 * SECOND)),
        Date64 => Some(("ms", 1_000_000)),
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => Some(match unit {
            TimeUnit::Second => ("s", SECOND),
            TimeUnit::Millisecond => ("ms", 1_000_000),
            TimeUnit::Microsecond => ("us", 1_000),
            TimeUnit::Nanosecond => ("ns", 1),
        }),
        Dictionary(_, values) => counted_unit(values),
        _ => None,
    }
}

/// What a column's integers stand for. Parquet has no type for a duration, so only the hint tells of one.
pub(super) fn meant<'a>(stored: &'a DataType, hint: &'a DataType) -> &'a DataType {
    match hint {
        DataType::Dictionary(_, values) => meant(stored, values),
        _ if stored.is_integer() && hint.is_temporal() => hint,
        _ => stored,
    }
}

/// Dates and times as the integers that they are stored as. Anything else is left alone.
pub(super) fn counts(values: &ArrayRef) -> Result<ArrayRef> {
    let integer = match values.data_type().primitive_width() {
        _ if !values.data_type().is_temporal() => return Ok(values.clone()),
        Some(4) => DataType::Int32,
        _ => DataType::Int64,
    };
    Ok(make_array(values.to_data().into_builder().data_type(integer).build()?))
}

/// Integers, dates and times, with one beyond 63 bits as the largest that fits. `None` for other types.
pub(super) fn integers(values: &ArrayRef) -> Result<Option<Vec<Option<i64>>>> {
    let counts = counts(values)?;
    let counts = counts.as_ref();
    Ok(downcast_integer_array!(
        counts => Some(counts.iter().map(|count| Some(count?.to_i64().unwrap_or(i64::MAX))).collect()),
        _ => None,
    ))
}

/// Text as it is, decimals exactly, and floats as the shortest text that reads back the same, with NaN as
/// null. `None` for other types.
pub(super) fn texts(values: &ArrayRef) -> Option<StringArray> {
    fn of_decimals<T: arrow_array::types::DecimalType>(values: &PrimitiveArray<T>) -> StringArray {
        (0..values.len())
            .map(|at| values.is_valid(at).then(|| values.value_as_string(at)))
            .collect()
    }
    fn of_floats<F: ryu::Float + PartialOrd>(
        floats: impl Iterator<Item = Option<F>>,
    ) -> StringArray {
        let (mut texts, mut buffer) =
            (arrow_array::builder::StringBuilder::new(), ryu::Buffer::new());
        for float in floats {
            let number = float.filter(|float| float.partial_cmp(float).is_some());
            texts.append_option(number.map(|number| buffer.format(number)));
        }
        texts.finish()
    }
    Some(match values.data_type() {
        DataType::Utf8 => values.as_string().clone(),
        DataType::Decimal128(..) => of_decimals(values.as_primitive::<Decimal128Type>()),
        DataType::Decimal256(..) => of_decimals(values.as_primitive::<Decimal256Type>()),
        DataType::Float32 => of_floats(values.as_primitive::<Float32Type>().iter()),
        DataType::Float64 => of_floats(values.as_primitive::<Float64Type>().iter()),
        _ => return None,
    })
}

/// Numbers from their texts.
pub(super) fn parsed<T>(texts: &StringArray) -> ArrayRef
where
    T: arrow_array::ArrowPrimitiveType<Native: std::str::FromStr>,
{
    let number = |text: Option<&str>| text?.parse::<T::Native>().ok();
    Arc::new(texts.iter().map(number).collect::<PrimitiveArray<T>>())
}
