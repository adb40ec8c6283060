//! Samples as Arrow arrays, and the way to and from their stored bytes.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, NullArray, UInt8Array, UInt32Array};
use arrow_buffer::Buffer;

use crate::arrays::{adopt, is_numbers, pack, unpack};
use crate::{Chunk, Column, Error, Field, Reason, Result, Samples, Scalar, Select, Stream};

/// Consecutive samples of one stream, as Arrow arrays. See [`crate::arrays`] for their types.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Batch {
    /// The raw time of each sample.
    pub ticks: Int64Array,
    /// One `Int64` or `Float64` array per further time column.
    pub times: Vec<ArrayRef>,
    /// One array per field, without nulls: an absent slot holds zero. A field that was not selected is
    /// a `NullArray`.
    pub values: Vec<ArrayRef>,
    /// For each field with a validity channel, [`Field::validity_width`] codes per sample, flat.
    /// When writing, `None` stands for all valid.
    pub validity: Vec<Option<UInt8Array>>,
}

impl Batch {
    /// Samples that are all valid, with no further time column.
    pub fn new(ticks: impl Into<Int64Array>, values: Vec<ArrayRef>) -> Self {
        Self { ticks: ticks.into(), times: Vec::new(), validity: vec![None; values.len()], values }
    }

    /// The same samples with their further time columns.
    pub fn with_times(self, times: Vec<ArrayRef>) -> Self {
        Self { times, ..self }
    }

    /// The same samples with one field's validity codes.
    pub fn with_validity(mut self, field: usize, codes: impl Into<UInt8Array>) -> Self {
        self.validity.resize(self.validity.len().max(field + 1), None);
        self.validity[field] = Some(codes.into());
        self
    }

    /// No samples of a stream.
    pub fn empty(stream: &Stream) -> Result<Self> {
        let times = vec![Default::default(); 1 + stream.times.len()];
        Self::from_samples(
            stream,
            &Samples { times, columns: vec![Column::default(); stream.fields.len()] },
            Select::All,
        )
    }

    /// How many samples there are.
    pub fn len(&self) -> usize {
        self.ticks.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ticks.is_empty()
    }

    /// A field's validity codes; empty if it has no channel.
    pub fn codes(&self, field: usize) -> &[u8] {
        self.validity.get(field).and_then(Option::as_ref).map_or(&[], |codes| codes.values())
    }

    /// Up to `count` samples from `start`, without copying.
    pub fn slice(&self, start: usize, count: usize) -> Self {
        let start = start.min(self.len());
        let count = count.min(self.len() - start);
        let cut =
            |arrays: &[ArrayRef]| arrays.iter().map(|array| array.slice(start, count)).collect();
        let cut_codes = |codes: &UInt8Array| {
            let width = codes.len() / self.len().max(1);
            codes.slice(start * width, count * width)
        };
        Self {
            ticks: self.ticks.slice(start, count),
            times: cut(&self.times),
            values: cut(&self.values),
            validity: self.validity.iter().map(|codes| codes.as_ref().map(cut_codes)).collect(),
        }
    }

    /// The samples at these positions, in their order.
    pub fn take(&self, positions: &[u32]) -> Result<Self> {
        if let Some(position) = positions.iter().find(|&&position| position as usize >= self.len())
        {
            return Err(Error::invalid(format!(
                "a batch of {} has no sample {position}",
                self.len()
            )));
        }
        let indices = UInt32Array::from(positions.to_vec());
        let take = |array: &ArrayRef| arrow_select::take::take(array, &indices, None);
        let take_codes = |codes: &UInt8Array| {
            let width = codes.len() / self.len().max(1);
            UInt8Array::from_iter_values(
                positions
                    .iter()
                    .flat_map(|&at| &codes.values()[at as usize * width..][..width])
                    .copied(),
            )
        };
        Ok(Self {
            ticks: Int64Array::from_iter_values(
                positions.iter().map(|&at| self.ticks.value(at as usize)),
            ),
            times: self.times.iter().map(take).collect::<Result<_, _>>()?,
            values: self.values.iter().map(take).collect::<Result<_, _>>()?,
            validity: self.validity.iter().map(|codes| codes.as_ref().map(take_codes)).collect(),
        })
    }

    /// Joins batches of `stream` that have one selection.
    pub fn concat(stream: &Stream, batches: &[Self]) -> Result<Self> {
        let first = match batches {
            [] => return Self::empty(stream),
            [only] => return Ok(only.clone()),
            [first, ..] => first,
        };
        let join = |pick: &dyn Fn(&Self) -> Option<&dyn Array>| {
            let arrays: Option<Vec<_>> = batches.iter().map(pick).collect();
            let arrays =
                arrays.ok_or_else(|| Error::invalid("the batches have different columns"))?;
            Ok::<_, Error>(arrow_select::concat::concat(&arrays)?)
        };
        let times = (0..first.times.len()).map(|at| join(&|batch| Some(batch.times.get(at)?)));
        let values = (0..first.values.len()).map(|at| join(&|batch| Some(batch.values.get(at)?)));
        let validity = stream.fields.iter().enumerate().map(|(at, field)| {
            batches.iter().find_map(|batch| batch.validity.get(at)?.as_ref())?;
            let mut joined = Vec::new();
            for batch in batches {
                match batch.codes(at) {
                    [] => joined
                        .resize(joined.len() + batch.len() * field.validity_width(), Reason::VALID),
                    codes => joined.extend_from_slice(codes),
                }
            }
            Some(joined.into())
        });
        Ok(Self {
            ticks: join(&|batch| Some(&batch.ticks))?.as_primitive::<Int64Type>().clone(),
            times: times.collect::<Result<_>>()?,
            values: values.collect::<Result<_>>()?,
            validity: validity.collect(),
        })
    }

    /// Some samples of a chunk. If they are all of it, and one field of numbers, that is not copied.
    pub(crate) fn from_chunk(
        stream: &Stream,
        chunk: Chunk,
        within: Range<usize>,
        select: Select,
    ) -> Result<Self> {
        let samples = chunk.samples(within);
        let ty = match &stream.fields[..] {
            [only] if select != Select::Timing && is_numbers(&only.ty) => &only.ty,
            _ => return Self::from_samples(stream, &samples, select),
        };
        if samples.len() < chunk.sample_count() {
            return Self::from_samples(stream, &samples, select);
        }
        let mut batch = Self::from_samples(stream, &samples, Select::Timing)?;
        let (bytes, rows) = chunk.into_rows();
        batch.values[0] =
            adopt(ty, Buffer::from_vec(bytes).slice_with_length(rows.start, rows.len()))?;
        Ok(batch)
    }

    /// Builds the arrays from stored bytes, for the selected fields.
    pub fn from_samples(stream: &Stream, samples: &Samples<'_>, select: Select) -> Result<Self> {
        let count = samples.len();
        let build = || {
            if samples.times.len() != 1 + stream.times.len()
                || samples.columns.len() != stream.fields.len()
            {
                return Err(Error::invalid("the samples have other columns than the stream"));
            }
            let time = |scalar: Scalar, bytes: &[u8]| {
                unpack(
                    &Field::new("time", scalar),
                    &Column { values: bytes.into(), ..Column::default() },
                    count,
                )
            };
            let times = stream.times.iter().zip(&samples.times[1..]);
            let fields = || stream.fields.iter().zip(&samples.columns);
            let values = fields().map(|(field, column)| match is_selected(field, select) {
                true => unpack(field, column, count),
                false => Ok(Arc::new(NullArray::new(count)) as ArrayRef),
            });
            Ok(Self {
                ticks: time(Scalar::I64, &samples.times[0])?.as_primitive::<Int64Type>().clone(),
                times: times
                    .map(|(column, bytes)| time(column.kind.scalar(), bytes))
                    .collect::<Result<_>>()?,
                values: values.collect::<Result<_>>()?,
                validity: fields()
                    .map(|(field, column)| field.validity.map(|_| column.validity.to_vec().into()))
                    .collect(),
            })
        };
        build().map_err(|error| Error::invalid(format!("stream {:?}: {error}", stream.name)))
    }

    /// The stored bytes of these samples, borrowed where possible. [`Samples::check`] applies the rules.
    pub fn to_samples(&self, stream: &Stream) -> Result<Samples<'_>> {
        let invalid =
            |problem: String| Error::invalid(format!("stream {:?}: {problem}", stream.name));
        if self.times.len() != stream.times.len() || self.values.len() != stream.fields.len() {
            let (times, fields) = (self.times.len(), self.values.len());
            return Err(invalid(format!(
                "it does not have {times} further time columns and {fields} fields"
            )));
        }
        let column = |name: &str, ty, array| {
            let array: &dyn Array = array;
            if array.len() != self.len() || has_nulls(array) {
                return Err(invalid(format!(
                    "{name:?} needs {} values and no null; mark absence with validity",
                    self.len()
                )));
            }
            pack(&ty, array).map_err(|error| invalid(format!("{name:?}: {error}")))
        };
        let mut times = vec![column("tick", Scalar::I64.into(), &self.ticks)?.values];
        for (time, array) in stream.times.iter().zip(&self.times) {
            times.push(column(&time.name, time.kind.scalar().into(), array)?.values);
        }
        let columns =
            stream.fields.iter().zip(&self.values).enumerate().map(|(index, (field, array))| {
                let validity = match self.codes(index) {
                    [] => vec![0; self.len() * field.validity_width()].into(),
                    codes => codes.into(),
                };
                Ok(Column { validity, ..column(&field.name, field.ty.clone(), array)? })
            });
        Ok(Samples { times, columns: columns.collect::<Result<_>>()? })
    }

    /// The same samples with the fields that `select` leaves out made `NullArray`s.
    pub fn selected(mut self, stream: &Stream, select: Select) -> Self {
        let count = self.len();
        for (_, array) in stream
            .fields
            .iter()
            .zip(&mut self.values)
            .filter(|(field, _)| !is_selected(field, select))
        {
            *array = Arc::new(NullArray::new(count));
        }
        self
    }
}

fn is_selected(field: &Field, select: Select) -> bool {
    select == Select::All || (select == Select::Fixed && field.ty.fixed_size().is_some())
}

/// Whether there is a null at any depth, which packing would silently turn into a zero.
fn has_nulls(array: &dyn Array) -> bool {
    array.null_count() > 0
        || array.as_fixed_size_list_opt().is_some_and(|list| has_nulls(list.values()))
        || array
            .as_struct_opt()
            .is_some_and(|members| members.columns().iter().any(|member| has_nulls(member)))
        || array.as_list_opt::<i32>().is_some_and(|list| {
            let (start, end) =
                (list.value_offsets()[0] as usize, list.value_offsets()[list.len()] as usize);
            has_nulls(&list.values().slice(start, end - start))
        })
}
