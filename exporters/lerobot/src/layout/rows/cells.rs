//! One part's values as the rows will hold them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{ArrayRef, BooleanArray, PrimitiveArray, StringArray};
use ca3_core::{Batch, Field, Reason, Stream, Type, arrays};
use ca3_format::{Error, Result, View};
use ca3_recipe::HELD;

use crate::layout::marks;
use crate::layout::schema::{Dtype, Part};

/// Some rows of one part. Values of every type are 64 bits here, so that one piece of code fills
/// and joins them: a float's bits as f64, an integer, or the number of a text.
#[derive(Debug, Default)]
pub(super) struct Cells {
    pub(super) bits: Vec<u64>,
    /// 1 where the value is usable.
    pub(super) usable: Vec<u8>,
    /// Each row and element that lacks a value. The spare slots of a window do not count.
    pub(super) lacking: Vec<(usize, usize)>,
    /// The values that a recipe has filled in already, and that are only to be flagged.
    pub(super) held: Vec<usize>,
}

impl FromIterator<Option<u64>> for Cells {
    fn from_iter<I: IntoIterator<Item = Option<u64>>>(values: I) -> Self {
        let cells = values.into_iter().map(|it| (it.unwrap_or(0), u8::from(it.is_some())));
        let (bits, usable) = cells.unzip();
        Self { bits, usable, ..Self::default() }
    }
}

/// It has no early end, so that the loop takes many flags at a time.
pub(crate) fn are_all(flags: &[u8], wanted: u8) -> bool {
    flags.iter().fold(0, |others, flag| others | (flag ^ wanted)) == 0
}

/// What the readers of one stream's parts share.
pub(super) struct Fields<'a> {
    source: &'a Stream,
    /// Those of the aligned view, which are in the order of the source's.
    shown: Arc<[Field]>,
    /// The position of each field, and of each struct member among those beside it, by its path.
    positions: HashMap<Vec<&'a str>, usize>,
    is_computed: bool,
    /// The source's task numbers, as the dataset's.
    tasks: Arc<HashMap<u64, u64>>,
}

impl<'a> Fields<'a> {
    pub(super) fn of(
        view: &View<'a>,
        stream: usize,
        task_number: &dyn Fn(&str) -> Option<i64>,
    ) -> Result<Self> {
        let source = view.recording.catalog().stream(stream).map_err(ca3_core::Error::from)?;
        let (mut positions, mut open) = (HashMap::new(), vec![(Vec::new(), &source.fields[..])]);
        while let Some((above, fields)) = open.pop() {
            for (position, field) in fields.iter().enumerate() {
                let path = [&above[..], &[field.name.as_str()]].concat();
                if let Type::Struct(members) = &field.ty {
                    open.push((path.clone(), members));
                }
                positions.insert(path, position);
            }
        }
        let tasks = marks::tasks(source)
            .filter_map(|(old, task)| Some((old as u64, task_number(task)? as u64)));
        Ok(Self {
            source,
            shown: view.alignment.aligned_fields(stream).into(),
            positions,
            is_computed: view.source_of(stream).is_none(),
            tasks: Arc::new(tasks.collect()),
        })
    }

    /// The positions along a path of names.
    fn locate(&self, path: &[String]) -> Option<Vec<usize>> {
        let names: Vec<_> = path.iter().map(String::as_str).collect();
        (1..=names.len()).map(|depth| self.positions.get(&names[..depth]).copied()).collect()
    }
}

/// Reads one part out of a stream's aligned view.
pub(super) struct PartReader<'a> {
    pub(super) part: &'a Part,
    /// The field's position, then those of the members.
    path: Vec<usize>,
    leaf: Field,
    is_computed: bool,
    /// The view's fields, if infinite ranges are to be the limits that those hold.
    limits: Option<Arc<[Field]>>,
    /// Whether that has changed a value.
    pub(super) has_limited: bool,
    /// For each element of a row, its position in the view; `None` for a slot that it lacks.
    sources: Vec<Option<usize>>,
    /// Whether each of those is its own.
    is_in_order: bool,
    tasks: Arc<HashMap<u64, u64>>,
    texts: Texts,
}

impl<'a> PartReader<'a> {
    pub(super) fn new(fields: &Fields, part: &'a Part, limits_ranges: bool) -> Result<Self> {
        let Fields { source, shown, .. } = fields;
        let changed = || {
            Error::Unfit(format!(
                "{}.{} is not as the dataset was planned",
                source.name,
                part.name()
            ))
        };
        let path = fields.locate(&part.path).ok_or_else(changed)?;
        let (leaf, stored) =
            field_at(shown, &path).zip(field_at(&source.fields, &path)).ok_or_else(changed)?;
        let order = part.order_in(&stored.element_names).ok_or_else(changed)?;
        let (elements, viewed) = (part.elements(), leaf.ty.element_count());
        if stored.ty.shape() != part.shape || viewed > part.width() {
            return Err(changed());
        }
        let source_of =
            |at| Some(at / elements * elements + order[at % elements]).filter(|&at| at < viewed);
        Ok(Self {
            part,
            is_in_order: (0..part.width()).all(|at| source_of(at) == Some(at)),
            limits: (limits_ranges && path.len() == 1).then(|| shown.clone()),
            has_limited: false,
            path,
            leaf: leaf.clone(),
            is_computed: fields.is_computed,
            sources: (0..part.width()).map(source_of).collect(),
            tasks: fields.tasks.clone(),
            texts: Texts::default(),
        })
    }

    pub(super) fn read(&mut self, batch: &Batch) -> Result<Cells> {
        let member = |array: &'_ ArrayRef, at: &usize| {
            Some(array.as_struct_opt()?.columns().get(*at)?.clone())
        };
        let array = self.path[1..]
            .iter()
            .try_fold(batch.values[self.path[0]].clone(), |array, at| member(&array, at));
        let values = array.map(|array| self.convert(&array, batch)).transpose()?.flatten();
        let viewed = self.leaf.ty.element_count();
        let values =
            values.filter(|values| values.bits.len() == batch.len() * viewed).ok_or_else(|| {
                Error::Unfit(format!(
                    "the field {:?} does not hold {}",
                    self.part.name(),
                    self.part.dtype.name()
                ))
            })?;
        let codes = batch.codes(self.path[0]);
        let per_row = codes.len() / batch.len().max(1);
        let count = batch.len() * self.sources.len();
        if self.is_in_order && are_all(codes, Reason::VALID) && are_all(&values.usable, 1) {
            return Ok(values);
        }
        let mut cells = Cells { bits: vec![0; count], usable: vec![0; count], ..Cells::default() };
        if self.is_computed && codes.len() == count {
            cells.held.extend((0..count).filter(|&at| codes[at] == HELD));
        }
        let rows = cells
            .bits
            .chunks_mut(self.sources.len())
            .zip(cells.usable.chunks_mut(self.sources.len()));
        for (row, (bits, usable)) in rows.enumerate() {
            let codes = &codes[row * per_row..][..per_row];
            for ((bits, usable), source) in bits.iter_mut().zip(&mut *usable).zip(&self.sources) {
                let Some(at) = *source else { continue };
                let absent =
                    codes.get(at).or(codes.first()).is_some_and(|&code| Reason::is_absent(code));
                if !absent && values.usable[row * viewed + at] == 1 {
                    (*bits, *usable) = (values.bits[row * viewed + at], 1);
                }
            }
            if usable.contains(&0) {
                cells
                    .lacking
                    .extend(lacking(usable, self.part.elements()).map(|element| (row, element)));
            }
        }
        Ok(cells)
    }

    /// The elements in the view's order. One that LeRobot's loader could not hand on is not usable.
    fn convert(&mut self, array: &ArrayRef, batch: &Batch) -> Result<Option<Cells>> {
        let flat = arrays::elements(array);
        let values: Option<Cells> = match self.part.dtype {
            Dtype::Float32 | Dtype::Float64 => {
                let mut numbers = arrays::physical_numbers(&self.leaf, array)?;
                if let Some(fields) = &self.limits {
                    self.has_limited |=
                        ca3_timesync::limit_ranges(fields, batch, self.path[0], &mut numbers)?;
                }
                // The loader turns float64 into float32 too.
                let usable = numbers.iter().map(|&it| u8::from((it as f32).is_finite())).collect();
                let bits = numbers.into_iter().map(f64::to_bits).collect();
                Some(Cells { bits, usable, ..Cells::default() })
            }
            Dtype::String => (flat.as_string_opt::<i32>())
                .map(|texts| texts.iter().map(|text| Some(self.texts.number(text?))).collect()),
            Dtype::Int64 => flat.as_primitive_opt::<Int64Type>().map(|integers| {
                let bits = integers.values().iter().map(|&value| value as u64);
                match self.part.task_numbers {
                    true => bits.map(|old| self.tasks.get(&old).copied()).collect(),
                    false => bits.map(Some).collect(),
                }
            }),
            Dtype::Uint64 => flat.as_primitive_opt::<UInt64Type>().map(|integers| {
                integers.values().iter().map(|&value| (value >> 63 == 0).then_some(value)).collect()
            }),
            _ => Some(
                arrays::numbers(array)?
                    .into_iter()
                    .map(|value| Some(value as i64 as u64))
                    .collect(),
            ),
        };
        Ok(values)
    }

    /// The elements that bits of this part's type stand for.
    pub(super) fn array(&self, bits: &[u64]) -> ArrayRef {
        fn of<T: ArrowPrimitiveType>(bits: &[u64], value: impl Fn(u64) -> T::Native) -> ArrayRef {
            Arc::new(PrimitiveArray::<T>::from_iter_values(bits.iter().map(|&bits| value(bits))))
        }
        match self.part.dtype {
            Dtype::Float32 => of::<Float32Type>(bits, |bits| f64::from_bits(bits) as f32),
            Dtype::Float64 => of::<Float64Type>(bits, f64::from_bits),
            Dtype::Int8 => of::<Int8Type>(bits, |bits| bits as i8),
            Dtype::Int16 => of::<Int16Type>(bits, |bits| bits as i16),
            Dtype::Int32 => of::<Int32Type>(bits, |bits| bits as i32),
            Dtype::Int64 => of::<Int64Type>(bits, |bits| bits as i64),
            Dtype::Uint8 => of::<UInt8Type>(bits, |bits| bits as u8),
            Dtype::Uint16 => of::<UInt16Type>(bits, |bits| bits as u16),
            Dtype::Uint32 => of::<UInt32Type>(bits, |bits| bits as u32),
            Dtype::Uint64 => of::<UInt64Type>(bits, |bits| bits),
            Dtype::Bool => {
                Arc::new(BooleanArray::from(bits.iter().map(|&bits| bits != 0).collect::<Vec<_>>()))
            }
            Dtype::String | Dtype::Image => Arc::new(StringArray::from_iter_values(
                bits.iter().map(|&bits| self.texts.text(bits)),
            )),
        }
    }
}

/// The elements that a row lacks: in a window, those with a hole before the end of its last sample.
fn lacking(usable: &[u8], elements: usize) -> impl Iterator<Item = usize> {
    let slots = usable.iter().rposition(|&flag| flag == 1).map_or(1, |last| last / elements + 1);
    (0..elements).filter(move |at| (0..slots).any(|slot| usable[slot * elements + at] == 0))
}

/// The field at the end of a path of positions.
fn field_at<'a>(fields: &'a [Field], path: &[usize]) -> Option<&'a Field> {
    let (&first, rest) = path.split_first()?;
    rest.iter().try_fold(fields.get(first)?, |field, &member| field.ty.members().get(member))
}

/// Numbers texts from 1, so that zero is the empty one.
#[derive(Default)]
struct Texts {
    numbers: HashMap<Arc<str>, u64>,
    texts: Vec<Arc<str>>,
}

impl Texts {
    fn number(&mut self, text: &str) -> u64 {
        if let Some(&number) = self.numbers.get(text) {
            return number;
        }
        let text = Arc::<str>::from(text);
        self.texts.push(text.clone());
        self.numbers.insert(text, self.texts.len() as u64);
        self.texts.len() as u64
    }

    fn text(&self, number: u64) -> &str {
        self.texts.get((number as usize).wrapping_sub(1)).map_or("", |text| text)
    }
}
