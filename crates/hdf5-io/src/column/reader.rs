//! Reading a column from its datasets.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt8Type;
use arrow_array::{Array, ArrayRef, BinaryArray, ListArray, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType;
use ca3_core::Type;
use ca3_core::arrays::{data_type, pack, reshape};
use ca3_format::{Error, Result};

use super::stored::Stored;
use super::{Naming, Step, absent, plan, text};
use crate::element::to_array;
use crate::{Dataset, Group, Value};

/// About how much one batch holds.
const BATCH_BYTES: u64 = 8 << 20;

/// Reads ranges of a column.
#[derive(Clone)]
pub struct ColumnReader {
    ty: Type,
    leaves: Vec<LeafReader>,
    is_escaped: bool,
}

#[derive(Clone)]
struct LeafReader {
    data: Stored,
    /// Outermost first.
    indexes: Vec<(Dataset, Step)>,
}

/// The part of a leaf that some rows hold.
struct Part<'a> {
    leaf: &'a LeafReader,
    /// For each index, outermost first, offsets from zero.
    levels: VecDeque<OffsetBuffer<i32>>,
    elements: ArrayRef,
}

impl ColumnReader {
    /// A column that a [`crate::ColumnWriter`] wrote. Its datasets must have the types and lengths that
    /// it would give them, except that an index may be of any integer type.
    pub fn open(group: &Group, name: &str, ty: &Type, naming: Naming) -> Result<Self> {
        let mut leaves = Vec::new();
        for plan in plan(name, ty, naming) {
            let path = plan.data_path(naming);
            let data = group.dataset(&path)?;
            let (found, expected) = (data.row_type()?, plan.row());
            if found != expected || data.shape().is_empty() {
                return Err(data.mismatch(format!("it holds {found}, not rows of {expected}")));
            }
            let paths = plan.index_paths(naming);
            let index = |(path, step): (&String, Step)| Ok((group.dataset(path)?, step));
            let indexes = paths.iter().rev().zip(plan.indexed).map(index).collect::<Result<_>>()?;
            let leaf = LeafReader { data: Stored::at(group, path, data), indexes };
            leaf.check_lengths(leaves.first().map(LeafReader::rows))?;
            leaves.push(leaf);
        }
        Ok(Self { ty: ty.clone(), leaves, is_escaped: true })
    }

    /// A column of any writer: the rows of `data`, gathered into lists by each of `indexes` in turn.
    pub fn of(data: Dataset, indexes: Vec<Dataset>) -> Result<Self> {
        let ty = indexes.iter().fold(data.row_type()?, |ty, _| Type::list(ty));
        let indexes = indexes.into_iter().rev().map(|index| (index, Step::Ragged)).collect();
        Ok(Self {
            ty,
            leaves: vec![LeafReader { data: Stored::open(data), indexes }],
            is_escaped: false,
        })
    }

    /// The type of its values.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// How many rows it has.
    pub fn rows(&self) -> u64 {
        self.leaves.first().map_or(0, LeafReader::rows)
    }

    /// A range of rows, given their validity codes, or none.
    ///
    /// Absent floats become zero again. Where a value has been put under an absent code, the value is
    /// kept and the code becomes valid, so the edit shows in the content hash.
    pub fn read(&self, rows: Range<u64>, codes: &mut [u8]) -> Result<ArrayRef> {
        let parts = self.leaves.iter().map(|leaf| leaf.read(rows.clone()));
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        if absent::any_absent(codes) {
            parts.iter().try_for_each(|part| part.revive(codes))?;
            parts.iter_mut().try_for_each(|part| part.zero_absent(codes))?;
        }
        if self.is_escaped {
            parts.iter_mut().for_each(|part| part.elements = text::unescape(&part.elements));
        }
        join(&self.ty, &mut parts)
    }
}

/// Where a batch that starts at `rows.start` should end, for its values in all `columns` to be small.
/// It has at least one row, unless `rows` is empty.
pub fn batch_end(columns: &[&ColumnReader], rows: Range<u64>) -> Result<u64> {
    let leaves = || columns.iter().flat_map(|column| &column.leaves);
    let mut count = rows.end.saturating_sub(rows.start).min(BATCH_BYTES / 32);
    while count > 1 {
        let weights = leaves().map(|leaf| leaf.weight(rows.start..rows.start + count));
        let weight = weights.collect::<Result<Vec<_>>>()?.into_iter().fold(0, u64::saturating_add);
        if weight <= BATCH_BYTES {
            break;
        }
        count = (count / weight.div_ceil(BATCH_BYTES)).max(1);
    }
    Ok(rows.start + count)
}

impl LeafReader {
    /// Names its outermost dataset.
    fn mismatch(&self, problem: &str) -> Error {
        match self.indexes.first() {
            Some((index, _)) => index.mismatch(problem),
            None => self.data.blame(|data| data.mismatch(problem)),
        }
    }

    fn rows(&self) -> u64 {
        self.indexes.first().map_or(self.data.rows, |(index, _)| index.rows())
    }

    /// Each index must end where its target does, or values would go unseen.
    fn check_lengths(&self, rows: Option<u64>) -> Result<()> {
        let mut expected = rows.unwrap_or(self.rows());
        let differs = |dataset: &Dataset, expected| {
            dataset.mismatch(format!("it has {} rows, not {expected}", dataset.rows()))
        };
        for (index, _) in &self.indexes {
            if index.rows() != expected {
                return Err(differs(index, expected));
            }
            expected = offsets(index, expected..expected)?[0];
        }
        match self.data.rows == expected {
            true => Ok(()),
            false => Err(self.data.blame(|data| differs(data, expected))),
        }
    }

    fn weight(&self, mut rows: Range<u64>) -> Result<u64> {
        let mut weight = 0_u64;
        for (index, _) in &self.indexes {
            weight = weight.saturating_add(rows.end.saturating_sub(rows.start).saturating_mul(8));
            rows =
                offsets(index, rows.start..rows.start)?[0]..offsets(index, rows.end..rows.end)?[0];
        }
        let values = rows.end.saturating_sub(rows.start).saturating_mul(self.data.row_weight);
        Ok(weight.saturating_add(values))
    }

    fn read(&self, mut rows: Range<u64>) -> Result<Part<'_>> {
        let mut levels = VecDeque::new();
        for (index, step) in &self.indexes {
            let offsets = offsets(index, rows.clone())?;
            let fits = |pair: &[u64]| match (step, pair[1].checked_sub(pair[0])) {
                (Step::Fixed(length), found) => found == Some((*length).into()),
                (_, found) => found.is_some() && pair[1] - offsets[0] <= i32::MAX as u64,
            };
            if let Some(at) = offsets.windows(2).position(|pair| !fits(pair)) {
                let (row, start, end) = (rows.start + at as u64, offsets[at], offsets[at + 1]);
                return Err(index.mismatch(format!("row {row} cannot run from {start} to {end}")));
            }
            rows = offsets[0]..offsets[offsets.len() - 1];
            levels.push_back(OffsetBuffer::from_lengths(
                offsets.windows(2).map(|pair| (pair[1] - pair[0]) as usize),
            ));
        }
        Ok(Part { leaf: self, levels, elements: self.data.read(rows)? })
    }
}

/// Where the first of some rows starts, and where each ends.
fn offsets(index: &Dataset, rows: Range<u64>) -> Result<Vec<u64>> {
    let ends = Value::new(index.read_elements(rows.start.saturating_sub(1)..rows.end)?, &[]);
    let ends = ends.integers().filter(|_| index.shape().len() == 1);
    let ends = ends.ok_or_else(|| index.error("an index must be a list of integers"))?;
    let all = (rows.start == 0).then_some(0).into_iter().chain(ends).map(u64::try_from);
    all.collect::<Result<_, _>>().map_err(|_| index.error("an offset is negative"))
}

impl Part<'_> {
    fn revive(&self, codes: &mut [u8]) -> Result<()> {
        let ragged = self.leaf.indexes.iter().position(|(_, step)| *step == Step::Ragged);
        let texts = self.elements.as_string_opt::<i32>().map(|texts| texts.offsets());
        if let Some(offsets) = ragged.map(|level| &self.levels[level]).or(texts) {
            let width = (offsets.len() - 1) / codes.len();
            absent::revive(codes, |slot| offsets[slot * width] == offsets[(slot + 1) * width]);
        } else if let Type::Scalar(scalar) = self.leaf.data.element {
            let packed = pack(&scalar.into(), &self.elements)?.values;
            let width = packed.len() / codes.len();
            absent::revive(codes, |slot| {
                absent::is_blank(&packed[slot * width..][..width], scalar)
            });
        }
        Ok(())
    }

    fn zero_absent(&mut self, codes: &[u8]) -> Result<()> {
        let (data, ty) = (&self.leaf.data, self.leaf.data.element.clone());
        if self.levels.is_empty() && matches!(ty, Type::Scalar(scalar) if scalar.is_float()) {
            let mut packed = pack(&ty, &self.elements)?.values.into_owned();
            absent::fill(&mut packed, codes, &[0]);
            self.elements = to_array(&ty, &packed, self.elements.len())
                .map_err(|e| data.blame(|it| it.error(e)))?;
        }
        Ok(())
    }
}

/// Puts the leaves of a type together, using up their levels.
fn join(ty: &Type, parts: &mut [Part<'_>]) -> Result<ArrayRef> {
    if let [only] = parts
        && only.levels.is_empty()
        && only.leaf.data.element == *ty
    {
        return Ok(only.elements.clone());
    }
    let arrow_error = |error| ca3_core::Error::from(error);
    Ok(match (ty, data_type(ty)) {
        (Type::Array(length, inner), _) => {
            parts.iter_mut().for_each(|part| drop(part.levels.pop_front()));
            reshape(join(inner, parts)?, &[*length])?
        }
        (Type::Struct(members), DataType::Struct(fields)) => {
            let mut rest = parts;
            let member = |member: &ca3_core::Field| {
                let own = rest.split_off_mut(..leaf_count(&member.ty)).unwrap_or_default();
                join(&member.ty, own)
            };
            let columns = members.iter().map(member).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new(fields, columns, None).map_err(arrow_error)?)
        }
        (Type::List(inner), DataType::List(item)) => {
            let offsets = shared_level(parts)?;
            Arc::new(
                ListArray::try_new(item, offsets, join(inner, parts)?, None)
                    .map_err(arrow_error)?,
            )
        }
        _ => {
            let offsets = shared_level(parts)?;
            let bytes = parts[0].elements.as_primitive::<UInt8Type>().values().inner().clone();
            Arc::new(BinaryArray::try_new(offsets, bytes, None).map_err(arrow_error)?)
        }
    })
}

/// The offsets of a list, which each member of a struct inside it repeats.
fn shared_level(parts: &mut [Part<'_>]) -> Result<OffsetBuffer<i32>> {
    let offsets = parts[0].levels.pop_front().unwrap_or_else(OffsetBuffer::new_empty);
    for part in &mut parts[1..] {
        if part.levels.pop_front().is_none_or(|own| own[..] != offsets[..]) {
            return Err(part.leaf.mismatch("its lists differ from those of the members beside it"));
        }
    }
    Ok(offsets)
}

fn leaf_count(ty: &Type) -> usize {
    match ty {
        Type::Array(_, inner) | Type::List(inner) => leaf_count(inner),
        Type::Struct(members) => members.iter().map(|member| leaf_count(&member.ty)).sum(),
        _ => 1,
    }
}
