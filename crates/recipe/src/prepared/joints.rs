//! Messages such as `JointTrajectory`, whose lists of numbers follow their own list of `joint_names`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Float64Array};
use ca3_core::{
    Batch, Field, Kind, Reason, Recording, Result, Scalar, Select, Stream, Type, Unit, Validity,
    arrays,
};

/// What the fields of a trajectory's last point start with. Those of its first have their plain names.
pub const LAST_POINT: &str = "last point.";
/// A message does not say which joints turn and which slide.
const QUANTITIES: [(&str, &str); 5] = [
    ("positions", "rad or m"),
    ("displacements", "rad or m"),
    ("velocities", "rad/s or m/s"),
    ("accelerations", "rad/s2 or m/s2"),
    ("effort", "N.m or N"),
];
/// With more names than this, they are labels of something else.
const MOST_JOINTS: usize = 4096;

/// How one stream's numbers are put in the order of its joints.
pub(super) struct Joints {
    names_field: usize,
    /// Every joint, in the order of first appearance.
    names: Vec<String>,
    places: HashMap<String, usize>,
    columns: Vec<Column>,
    /// The fields that stay as they are.
    others: Vec<usize>,
}

/// Numbers that have one value for each name.
struct Column {
    name: String,
    unit: &'static str,
    field: usize,
    /// In a list of points: the member, and whether the last point is meant.
    point: Option<(usize, bool)>,
}

fn last_word(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn names_field(stream: &Stream) -> Option<usize> {
    let is_names =
        |it: &Field| last_word(&it.name) == "joint_names" && it.ty == Type::list(Type::Text);
    stream
        .fields
        .iter()
        .position(is_names)
        .filter(|_| matches!(stream.kind, Kind::Signal | Kind::Events))
}

/// Whether each of a stream's messages says which joints its numbers are of.
pub(crate) fn names_joints(stream: &Stream) -> bool {
    names_field(stream).is_some() && !columns(stream).is_empty()
}

/// Whether a prepared stream's numbers are those of points.
pub(crate) fn is_trajectory(stream: &Stream) -> bool {
    stream.fields.iter().any(|field| field.name.starts_with(LAST_POINT))
}

fn unit_of(field: &Field) -> Option<&'static str> {
    let (Type::List(item) | Type::Array(_, item)) = &field.ty else { return None };
    let quantity = QUANTITIES.iter().find(|(name, _)| *name == last_word(&field.name))?;
    matches!(**item, Type::Scalar(_)).then_some(quantity.1)
}

fn columns(stream: &Stream) -> Vec<Column> {
    let mut columns = Vec::new();
    for (field, own) in stream.fields.iter().enumerate() {
        columns.extend(unit_of(own).map(|unit| Column {
            name: own.name.clone(),
            unit,
            field,
            point: None,
        }));
        let Some(prefix) =
            own.name.strip_suffix("points").filter(|_| matches!(own.ty, Type::List(_)))
        else {
            continue;
        };
        for is_last in [false, true] {
            for (at, member) in own.ty.members().iter().enumerate() {
                let name =
                    format!("{}{prefix}{}", if is_last { LAST_POINT } else { "" }, member.name);
                columns.extend(unit_of(member).map(|unit| Column {
                    name,
                    unit,
                    field,
                    point: Some((at, is_last)),
                }));
            }
        }
    }
    columns
}

/// The items of some lists, and the range of them that one list has.
fn items(lists: &ArrayRef) -> Option<(&ArrayRef, impl Fn(usize) -> Range<usize>)> {
    let (varying, fixed) = (lists.as_list_opt::<i32>(), lists.as_fixed_size_list_opt());
    let values = varying.map(|it| it.values()).or(fixed.map(|it| it.values()))?;
    let length = fixed.map_or(0, |it| it.value_length() as usize);
    Some((values, move |at: usize| match varying.map(|it| it.value_offsets()) {
        Some(offsets) => offsets[at] as usize..offsets[at + 1] as usize,
        None => at * length..(at + 1) * length,
    }))
}

impl Column {
    /// All its numbers in a batch, and those of each message.
    fn read(&self, batch: &Batch) -> Option<(Vec<f64>, Vec<Range<usize>>)> {
        let (values, range) = items(&batch.values[self.field])?;
        let is_absent = |at| {
            batch
                .codes(self.field)
                .get(at * batch.codes(self.field).len() / batch.len())
                .is_some_and(|&it| Reason::is_absent(it))
        };
        let ranges = (0..batch.len()).map(|at| if is_absent(at) { 0..0 } else { range(at) });
        let Some((member, is_last)) = self.point else {
            return Some((arrays::numbers(values).ok()?, ranges.collect()));
        };
        let (values, range) = items(values.as_struct_opt()?.column(member))?;
        let point =
            |mut points: Range<usize>| if is_last { points.next_back() } else { points.next() };
        Some((
            arrays::numbers(values).ok()?,
            ranges.map(|it| point(it).map_or(0..0, &range)).collect(),
        ))
    }
}

impl Joints {
    /// `None` for a stream that names no joint.
    pub fn find(recording: &dyn Recording, index: usize) -> Result<Option<Self>> {
        let stream = &recording.catalog().streams[index];
        let Some(names_field) = names_field(stream).filter(|_| names_joints(stream)) else {
            return Ok(None);
        };
        let columns = columns(stream);
        let is_other = |at: &usize| *at != names_field && columns.iter().all(|it| it.field != *at);
        let others = (0..stream.fields.len()).filter(is_other).collect();
        let mut joints =
            Self { names_field, names: Vec::new(), places: HashMap::new(), columns, others };
        let mut is_sent = vec![false; joints.columns.len()];
        for batch in recording.read_all(index, Select::All)? {
            let batch = batch?;
            let Some((names, range)) = items(&batch.values[names_field]) else { return Ok(None) };
            let names = names.as_string::<i32>();
            for name in (0..batch.len()).flat_map(range).map(|at| names.value(at)) {
                if !joints.places.contains_key(name) && joints.names.len() <= MOST_JOINTS {
                    joints.places.insert(name.to_owned(), joints.names.len());
                    joints.names.push(name.to_owned());
                }
            }
            for (column, is_sent) in joints.columns.iter().zip(&mut is_sent).filter(|it| !*it.1) {
                *is_sent = column
                    .read(&batch)
                    .is_some_and(|(_, ranges)| ranges.iter().any(|it| !it.is_empty()));
            }
        }
        let mut is_sent = is_sent.into_iter();
        joints.columns.retain(|_| is_sent.next() == Some(true));
        Ok((1..=MOST_JOINTS).contains(&joints.names.len()).then_some(joints))
    }

    pub fn describe(&self, stream: &mut Stream) {
        let by_joint = self.columns.iter().map(|column| {
            let field = &stream.fields[column.field];
            let own =
                column.point.map_or(field, |(member, _)| &field.ty.members()[member]).unit.clone();
            Field::new(&column.name, Type::array(&[self.names.len() as u32], Scalar::F64))
                .with_element_names(&self.names)
                .with_unit(own.unwrap_or(Unit::Unknown(column.unit.into())))
                .with_validity(Validity::PerElement)
        });
        stream.fields =
            by_joint.chain(self.others.iter().map(|&at| stream.fields[at].clone())).collect();
    }

    /// Puts each number in its joint's place. A list that is not as long as the names is missing.
    pub fn arrange(&self, mut batch: Batch) -> Result<Batch> {
        let misfit =
            || ca3_core::Error::invalid("a batch lacks the joints that its stream declares");
        let (mut values, mut validity, width) = (Vec::new(), Vec::new(), self.names.len());
        {
            let (names, named) = items(&batch.values[self.names_field]).ok_or_else(misfit)?;
            let names = names.as_string_opt::<i32>().ok_or_else(misfit)?;
            let mut places = vec![None; names.len()];
            for at in (0..batch.len()).flat_map(&named) {
                places[at] = self.places.get(names.value(at));
            }
            for column in &self.columns {
                let (numbers, ranges) = column.read(&batch).ok_or_else(misfit)?;
                let (mut own, mut codes) =
                    (vec![0.0; width * batch.len()], vec![Reason::MISSING; width * batch.len()]);
                for (sample, range) in
                    ranges.into_iter().enumerate().filter(|(at, it)| it.len() == named(*at).len())
                {
                    for (&number, place) in numbers[range].iter().zip(&places[named(sample)]) {
                        let at = sample * width + place.ok_or_else(misfit)?;
                        (own[at], codes[at]) = (number, Reason::VALID);
                    }
                }
                values.push(arrays::reshape(Arc::new(Float64Array::from(own)), &[width as u32])?);
                validity.push(Some(codes.into()));
            }
        }
        values.extend(self.others.iter().map(|&at| batch.values[at].clone()));
        validity.extend(self.others.iter().map(|&at| batch.validity.get(at).cloned().flatten()));
        (batch.values, batch.validity) = (values, validity);
        Ok(batch)
    }
}
