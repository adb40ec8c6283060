//! Writing a column as datasets.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt8Array, UInt64Array};
use arrow_buffer::ScalarBuffer;
use ca3_core::arrays::pack;
use ca3_core::{Scalar, Type};
use ca3_format::Result;

use super::{Leaf, LeafPlan, Naming, Step, absent, plan, text};
use crate::{DatasetWriter, Group};

/// Writes values of any type, batch by batch. Make all of a table's writers before filling any.
///
/// In text, NUL is written as `␀`, and a real `␀` or `␛` gets a `␛` before it.
pub struct ColumnWriter {
    group: Group,
    leaves: Vec<LeafWriter>,
}

struct LeafWriter {
    plan: LeafPlan,
    data: DatasetWriter,
    /// Outermost first, each with its last end offset.
    indexes: Vec<(DatasetWriter, u64)>,
}

impl ColumnWriter {
    /// A column called `name`, which is used as it is. [`Naming::paths`] says which names it takes.
    pub fn new(group: &Group, name: &str, ty: &Type, naming: Naming) -> Result<Self> {
        let leaf = |plan: LeafPlan| {
            let index =
                |path: &String| Ok((DatasetWriter::new(group, path, &Scalar::U64.into())?, 0));
            let indexes =
                plan.index_paths(naming).iter().rev().map(index).collect::<Result<_>>()?;
            Ok(LeafWriter {
                data: DatasetWriter::new(group, &plan.data_path(naming), &plan.row())?,
                indexes,
                plan,
            })
        };
        let leaves = plan(name, ty, naming).into_iter().map(leaf).collect::<Result<_>>()?;
        Ok(Self { group: group.clone(), leaves })
    }

    /// The same writer with its text in compressed strings of `width` bytes, for short words that repeat.
    pub fn with_text_width(mut self, width: usize) -> Self {
        let narrow =
            |leaf: LeafWriter| LeafWriter { data: leaf.data.with_text_width(width), ..leaf };
        self.leaves = self.leaves.into_iter().map(narrow).collect();
        self
    }

    /// Appends rows. Floats under an absent code are written as NaN. There may be no codes, one for each
    /// row or one for each element; the codes themselves are not written.
    pub fn append(&mut self, values: &ArrayRef, codes: &[u8]) -> Result<()> {
        for leaf in &mut self.leaves {
            let unfit = |problem| self.group.member_error(&leaf.plan.path, problem);
            let (lengths, flat) = descend(values, &leaf.plan.steps)
                .ok_or_else(|| unfit(format!("it cannot take {} values", values.data_type())))?;
            for ((index, end), lengths) in leaf.indexes.iter_mut().zip(lengths) {
                let ends = lengths.map(|length| {
                    *end += length;
                    *end
                });
                index.append(&(Arc::new(UInt64Array::from_iter_values(ends)) as ArrayRef))?;
            }
            match leaf.plan.scalar {
                Some(float)
                    if float.is_float() && leaf.indexes.is_empty() && absent::any_absent(codes) =>
                {
                    if !flat.len().is_multiple_of(codes.len()) {
                        return Err(unfit("the validity codes do not fit the values".into()));
                    }
                    let mut packed = pack(&float.into(), &flat)?.values.into_owned();
                    absent::fill(&mut packed, codes, absent::nan(float));
                    leaf.data.append_packed(&packed)?;
                }
                _ => leaf.data.append(&text::escape(&flat))?,
            }
        }
        Ok(())
    }

    /// Ends the column and returns its datasets, ready for attributes.
    pub fn finish(self) -> Result<Vec<Leaf>> {
        let finish = |LeafWriter { plan, data, indexes }| {
            let data = data.finish()?;
            let indexes = indexes.into_iter().rev().map(|(index, _)| index.finish());
            Ok(Leaf { members: plan.members, data, indexes: indexes.collect::<Result<_>>()? })
        };
        self.leaves.into_iter().map(finish).collect()
    }
}

type Lengths = Box<dyn Iterator<Item = u64>>;

/// The lengths of the arrays and lists on the way to a leaf, outermost first, and the leaf's elements.
fn descend(values: &ArrayRef, steps: &[Step]) -> Option<(Vec<Lengths>, ArrayRef)> {
    let (mut levels, mut array) = (Vec::<Lengths>::new(), values.clone());
    for &step in steps {
        array = match step {
            Step::Member(position) => array.as_struct_opt()?.columns().get(position)?.clone(),
            Step::Fixed(length) => {
                let list =
                    array.as_fixed_size_list_opt().filter(|l| l.value_length() == length as i32)?;
                levels.push(Box::new(std::iter::repeat_n(length.into(), list.len())));
                list.values().clone()
            }
            Step::Ragged => {
                let (offsets, items) = match array.as_binary_opt::<i32>() {
                    Some(bytes) => {
                        let items =
                            UInt8Array::new(ScalarBuffer::from(bytes.values().clone()), None);
                        (bytes.offsets().clone(), Arc::new(items) as ArrayRef)
                    }
                    None => {
                        array.as_list_opt().map(|l| (l.offsets().clone(), l.values().clone()))?
                    }
                };
                let (start, end) = (offsets[0] as usize, offsets[array.len()] as usize);
                levels.push(Box::new(
                    (1..offsets.len()).map(move |at| (offsets[at] - offsets[at - 1]) as u64),
                ));
                items.slice(start, end - start)
            }
        };
    }
    Some((levels, array))
}
