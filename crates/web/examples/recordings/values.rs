//! A recording as JSON, by way of Arrow, which the module does not use. `spelled` in `tests/inside.ts` gives
//! JavaScript's values the same spelling.

use ca3_core::arrow_array::cast::AsArray;
use ca3_core::arrow_array::types::*;
use ca3_core::arrow_array::{Array, ArrayRef};
use ca3_core::arrow_schema::DataType;
use ca3_core::{Batch, Ca3File, Field, Reason, Recording, Select, Validity};
use ca3_timesync::{Alignment, Options, Span};
use serde_json::{Value as Json, json};

use crate::Result;

pub fn print(path: &str) -> Result {
    let file = Ca3File::open(path)?;
    let alignment = Alignment::resolve(&file, &Options::default(), Span::Reference).ok();
    let mut streams = Vec::new();
    for (index, stream) in file.catalog().streams.iter().enumerate() {
        let batch = file.read_batch(index, 0..u64::MAX, Select::All)?;
        let fields = stream.fields.iter().enumerate().map(|(at, field)| {
            json!({
                "name": field.name,
                "unit": field.unit.as_ref().map(|unit| unit.text()),
                "values": with_absence(field, &batch, at),
                "codes": batch.codes(at),
            })
        });
        let exported = alignment.as_ref().map(|it| it.reference_times(index, 0, &batch));
        streams.push(json!({
            "name": stream.name,
            "kind": stream.kind.name(),
            "clock": stream.clock,
            "tick": [integer(stream.tick.numerator()), integer(stream.tick.denominator())],
            "ticks": spelled(&batch.ticks),
            "times": Vec::from_iter(batch.times.iter().map(|times| spelled(times))),
            "fields": Vec::from_iter(fields),
            "exportedTimes": exported.map(|times| Vec::from_iter(times.into_iter().map(integer))),
        }));
    }
    println!("{}", json!({ "metadata": file.catalog().metadata, "streams": streams }));
    Ok(())
}

fn with_absence(field: &Field, batch: &Batch, at: usize) -> Vec<Json> {
    fn blank(value: &mut Json, per_element: bool, codes: &mut std::slice::Iter<'_, u8>) {
        match value.as_array_mut().filter(|_| per_element) {
            Some(items) => items.iter_mut().for_each(|item| blank(item, true, codes)),
            None if codes.next().is_some_and(|&code| Reason::is_absent(code)) => {
                *value = Json::Null
            }
            None => {}
        }
    }
    let (mut values, mut codes) = (spelled(&batch.values[at]), batch.codes(at).iter());
    let per_element = field.validity == Some(Validity::PerElement);
    values.iter_mut().for_each(|value| blank(value, per_element, &mut codes));
    values
}

fn integer(integer: impl std::fmt::Display) -> Json {
    format!("bigint {integer}").into()
}

fn number(number: impl Into<f64>) -> Json {
    match number.into() {
        number if number.is_nan() => "number NaN".into(),
        number => format!("number {:016x}", number.to_bits()).into(),
    }
}

fn spelled(array: &dyn Array) -> Vec<Json> {
    macro_rules! each {
        ($ty:ty, $spell:expr) => {
            array.as_primitive::<$ty>().values().iter().copied().map($spell).collect()
        };
    }
    let list = |items: ArrayRef| Json::from(spelled(&items));
    match array.data_type() {
        DataType::Boolean => array.as_boolean().values().iter().map(Json::from).collect(),
        DataType::Int8 => each!(Int8Type, number),
        DataType::Int16 => each!(Int16Type, number),
        DataType::Int32 => each!(Int32Type, number),
        DataType::Int64 => each!(Int64Type, integer),
        DataType::UInt8 => each!(UInt8Type, number),
        DataType::UInt16 => each!(UInt16Type, number),
        DataType::UInt32 => each!(UInt32Type, number),
        DataType::UInt64 => each!(UInt64Type, integer),
        DataType::Float16 => each!(Float16Type, number),
        DataType::Float32 => each!(Float32Type, number),
        DataType::Float64 => each!(Float64Type, number),
        DataType::Utf8 => array
            .as_string::<i32>()
            .iter()
            .flatten()
            .map(|it| json!(format!("string {it}")))
            .collect(),
        DataType::Binary => {
            let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|it| format!("{it:02x}")));
            let values = array.as_binary::<i32>().iter().flatten();
            values.map(|it| json!(format!("bytes {}", hex(it)))).collect()
        }
        DataType::FixedSizeList(..) => {
            array.as_fixed_size_list().iter().flatten().map(list).collect()
        }
        DataType::List(_) => array.as_list::<i32>().iter().flatten().map(list).collect(),
        DataType::Struct(members) => {
            let columns = Vec::from_iter(array.as_struct().columns().iter().map(|it| spelled(it)));
            let members = || members.iter().map(|member| member.name()).zip(&columns);
            let row =
                |at: usize| members().map(|(name, column)| (name, column[at].clone())).collect();
            (0..array.len()).map(row).collect()
        }
        other => vec![format!("no field has the type {other}").into()],
    }
}
