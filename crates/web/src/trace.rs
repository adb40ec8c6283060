//! The numbers of a field as the lines of a plot.

use std::ops::Range;

use ca3_container::{Column, Field, Reason, Type};

use crate::answer::{Js, object};
use crate::values::{packed, scalar, unpack};

/// For each of `lines`, every sample's number in its unit and its validity code. Line `n` is the `n`th number
/// of the struct member that `members` leads to. A number that is absent, or beyond its list, is NaN.
pub fn trace(field: &Field, column: &Column<'_>, members: &[usize], lines: Range<usize>) -> Js {
    let mut traced = vec![(Vec::new(), Vec::new()); lines.len()];
    let (mut numbers, mut line_count) = (Vec::new(), 0);
    for (bytes, codes) in packed(field, column) {
        numbers.clear();
        if let Some(kind) = field.ty.scalar() {
            // Of a wide array, only the elements that are drawn are converted.
            let elements = bytes.chunks(kind.size()).enumerate().skip(lines.start);
            for (element, bytes) in elements.take(lines.len()) {
                numbers.extend(in_unit(&scalar(kind, bytes), field.scale(element)));
            }
            line_count = field.ty.element_count();
        } else if !matches!(field.ty, Type::Text | Type::Bytes) {
            gather(field, &unpack(&field.ty, &mut &*bytes, &mut &[][..]), members, &mut numbers);
            line_count = line_count.max(numbers.len());
            numbers.drain(..lines.start.min(numbers.len()));
        }
        for (at, (line, (values, line_codes))) in lines.clone().zip(&mut traced).enumerate() {
            let code = *codes.get(line).or(codes.first()).unwrap_or(&Reason::VALID);
            let number = numbers.get(at).filter(|_| !Reason::is_absent(code));
            values.push(number.copied().unwrap_or(f64::NAN));
            line_codes.push(code);
        }
    }
    traced.truncate(line_count.saturating_sub(lines.start));
    let lines = traced.into_iter();
    let lines =
        lines.map(|(values, codes)| object!(values: Js::Floats(values), codes: Js::Bytes(codes)));
    object!(lineCount: line_count, lines: Js::from_iter(lines))
}

fn gather(field: &Field, value: &Js, members: &[usize], numbers: &mut Vec<f64>) {
    let mut elements = vec![value];
    for _ in field.ty.shape() {
        elements = elements.into_iter().flat_map(items).collect();
    }
    for (element, value) in elements.into_iter().enumerate() {
        gather_element(field, value, field.scale(element), members, numbers);
    }
}

fn gather_element(
    field: &Field,
    value: &Js,
    scale: (f64, f64),
    members: &[usize],
    numbers: &mut Vec<f64>,
) {
    match (value, members) {
        (Js::List(items), _) => {
            items.iter().for_each(|item| gather_element(field, item, scale, members, numbers));
        }
        (Js::Object(entries), &[member, ref inner @ ..]) => {
            if let Some((field, (_, value))) = field.ty.members().iter().zip(entries).nth(member) {
                gather(field, value, inner, numbers);
            }
        }
        _ => numbers.extend(in_unit(value, scale)),
    }
}

fn items(value: &Js) -> &[Js] {
    if let Js::List(items) = value { items } else { &[] }
}

fn in_unit(value: &Js, (conversion, offset): (f64, f64)) -> Option<f64> {
    let stored = match *value {
        Js::Bool(flag) => flag.into(),
        Js::Number(number) => number,
        Js::Signed(integer) => integer as f64,
        Js::Unsigned(integer) => integer as f64,
        _ => return None,
    };
    Some(stored * conversion + offset)
}
