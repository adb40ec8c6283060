//! `vectors` and `quaternions`: making one field of numbers that lie in several.

use arrow_array::{ArrayRef, UInt8Array};
use ca3_core::{Batch, Column, Error, Field, Result, Scalar, Type, Unit, Validity, arrays};
use ca3_recipe::unknown;

use super::{Description, Fault};

/// A field of the recording, and one of its elements.
type Place = (usize, usize);

/// Where the values of a described field come from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Origin {
    Field(usize),
    Group(Vec<Place>),
}

/// A field before it has its unit.
pub(super) struct Planned {
    pub field: Field,
    pub origin: Origin,
    /// The unit that each element came with, or one for all.
    pub units: Vec<Option<Unit>>,
}

/// The fields with the groups among them, each where its first member stood. A field whose numbers have
/// all gone into groups is gone.
pub(super) fn plan(said: &Description, fields: &[Field]) -> Result<Vec<Planned>, Fault> {
    let kept = fields.iter().enumerate().map(|(at, field)| Planned {
        field: field.clone(),
        origin: Origin::Field(at),
        units: vec![field.unit.clone()],
    });
    let (mut kept, mut groups, mut taken) = (Vec::from_iter(kept), Vec::new(), Vec::new());
    let vectors = said.vectors.iter().map(|(name, words)| ("vectors", name, words, None));
    let quaternions =
        said.quaternions.iter().map(|(name, it)| ("quaternions", name, &it.columns, Some(it.role)));
    for (key, name, words, role) in vectors.chain(quaternions) {
        if let Some(Planned { field, .. }) =
            kept.iter_mut().find(|it| it.field.name == *name && is_made_of(&it.field, words))
        {
            field.role = role.or(field.role);
            continue;
        }
        let members = words.iter().map(|word| find(fields, word));
        let members = members.collect::<Result<Vec<_>, _>>().map_err(|problem| (key, problem))?;
        for (place, word) in &members {
            if taken.contains(place) {
                return Err((key, format!("{word:?} is used twice; a number goes into one group")));
            }
            taken.push(*place);
        }
        let mut group = group(name, members, fields).map_err(|problem| (key, problem))?;
        group.field.role = role;
        groups.push((key, group));
    }
    kept.retain(|Planned { field, origin, .. }| {
        let gone = taken.iter().filter(|place| *origin == Origin::Field(place.0)).count();
        gone == 0 || gone < field.ty.element_count() || !field.attributes.is_empty()
    });
    for (key, group) in groups {
        let name = &group.field.name;
        if kept.iter().any(|it| it.field.name == *name) {
            return Err((key, format!("it has a field {name:?} already; choose another name")));
        }
        kept.push(group);
    }
    kept.sort_by_key(|it| match &it.origin {
        Origin::Field(at) => Some((*at, 0)),
        Origin::Group(places) => places.iter().min().copied(),
    });
    Ok(kept)
}

/// Whether a field is what these words would make, as in a recording that was described before.
fn is_made_of(field: &Field, words: &[String]) -> bool {
    let names = &field.element_names;
    !words.is_empty()
        && names.len() == words.len()
        && names.iter().zip(words).all(|(name, word)| name.eq_ignore_ascii_case(word))
}

/// The number that a word means, and its name in a group. It is a field of one number, an element's name,
/// or an element as in `pose[3]`.
fn find(fields: &[Field], word: &str) -> Result<(Place, String), String> {
    let position = |name: &str| {
        let exact = fields.iter().position(|field| field.name == name);
        exact.or_else(|| fields.iter().position(|field| field.name.eq_ignore_ascii_case(name)))
    };
    let named = |at: usize, name: &str| fields[at].element_names.iter().position(|it| it == name);
    let bracketed = word.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    let place = if let Some(at) = position(word) {
        let Field { name, ty, .. } = &fields[at];
        return match ty.scalar() {
            Some(_) if ty.element_count() == 1 => Ok(((at, 0), name.clone())),
            Some(_) => {
                Err(format!("{name:?} is {ty}; name one of its numbers, as in \"{name}[0]\""))
            }
            None => Err(format!("{name:?} is {ty}, and a group needs numbers")),
        };
    } else if let Some((at, element)) = bracketed.and_then(|(name, it)| Some((position(name)?, it)))
    {
        let Field { name, ty, .. } = &fields[at];
        let index = element.trim().parse().ok().filter(|&index| index < ty.element_count());
        let missing = || format!("{name:?} is {ty}, and has no element {element}");
        (at, named(at, element).or(index).ok_or_else(missing)?)
    } else {
        let places: Vec<_> =
            (0..fields.len()).filter_map(|at| Some((at, named(at, word)?))).collect();
        match places[..] {
            [only] => only,
            [] => return Err(unknown("field", word, fields.iter().map(|field| &field.name))),
            [(at, _), ..] => {
                let name = &fields[at].name;
                return Err(format!(
                    "several fields have a {word:?}; say which, as in \"{name}[{word}]\""
                ));
            }
        }
    };
    let Field { name, ty, .. } = &fields[place.0];
    ty.scalar().ok_or_else(|| format!("{name:?} is {ty}, and a group needs numbers"))?;
    Ok((place, word.to_owned()))
}

fn group(name: &str, members: Vec<(Place, String)>, fields: &[Field]) -> Result<Planned, String> {
    let (places, names): (Vec<Place>, Vec<_>) = members.into_iter().unzip();
    let sources = || places.iter().map(|place| &fields[place.0]);
    let first = sources().next().ok_or_else(|| format!("the group {name:?} needs some numbers"))?;
    let shared =
        first.ty.scalar().filter(|&it| sources().all(|field| field.ty.scalar() == Some(it)));
    let ty = Type::array(&[places.len() as u32], shared.unwrap_or(Scalar::F64));
    let mut field = Field::new(name, ty).with_element_names(names);
    field.validity = sources().any(|it| it.validity.is_some()).then_some(Validity::PerElement);
    field.frame.clone_from(&first.frame);
    if sources().any(|it| it.frame != first.frame) {
        return Err(format!(
            "the numbers of {name:?} are in different frames; group them otherwise"
        ));
    }
    let scales = || places.iter().map(|&(at, element)| fields[at].scale(element));
    if scales().any(|scale| scale != (1.0, 0.0)) {
        (field.conversion, field.offset) = scales().unzip();
    }
    for source in sources().filter(|it| it.ty.element_count() == 1) {
        let pairs = source.metadata.iter();
        field
            .metadata
            .extend(pairs.map(|(key, text)| (format!("{}.{key}", source.name), text.clone())));
    }
    let units = sources().map(|it| it.unit.clone()).collect();
    Ok(Planned { field, origin: Origin::Group(places), units })
}

/// A group's values and validity codes, from a batch of the recording's `fields`.
pub(super) fn gather(
    group: &Field,
    places: &[Place],
    fields: &[Field],
    batch: &Batch,
) -> Result<(ArrayRef, Option<UInt8Array>)> {
    let scalar = group.ty.scalar().unwrap_or(Scalar::F64);
    let (size, rows, width) = (scalar.size(), batch.len(), places.len());
    let (mut values, mut codes) = (vec![0; rows * width * size], vec![0; rows * width]);
    for (column, &(at, element)) in places.iter().enumerate() {
        let (field, given) = (&fields[at], batch.codes(at));
        let stored = match field.ty.scalar() == Some(scalar) {
            true => arrays::pack(&field.ty, &batch.values[at])?.values,
            false => widened(field, &batch.values[at])?.into(),
        };
        let (count, code_width) = (field.ty.element_count(), field.validity_width());
        for row in 0..rows {
            let slot = row * width + column;
            values[slot * size..][..size]
                .copy_from_slice(&stored[(row * count + element) * size..][..size]);
            if !given.is_empty() {
                codes[slot] = given[row * code_width + element.min(code_width - 1)];
            }
        }
    }
    let column = Column {
        values: values.into(),
        validity: codes[..rows * group.validity_width()].into(),
        lengths: Vec::new(),
    };
    let values = arrays::unpack(group, &column, rows)?;
    Ok((values, group.validity.map(|_| codes.into())))
}

/// The bytes of a field's numbers as 64-bit floats, if that changes none.
fn widened(field: &Field, values: &ArrayRef) -> Result<Vec<u8>> {
    let numbers = arrays::numbers(values)?;
    let is_whole = field.ty.scalar().is_some_and(|scalar| !scalar.is_float());
    if let Some(large) = numbers.iter().find(|it| is_whole && it.abs() >= 2_f64.powi(53)) {
        return Err(Error::invalid(format!(
            "{:?} holds {large:e}, which would be rounded in a group with other types; leave it out",
            field.name
        )));
    }
    Ok(numbers.into_iter().flat_map(f64::to_le_bytes).collect())
}
