//! Small datasets of compound elements.

use ca3_core::Scalar;
use ca3_format::Result;
use hdf5_metno::types::{CompoundField, CompoundType, TypeDescriptor};
use hdf5_metno::{H5Type, ObjectReference1};

use crate::element::descriptor;
use crate::ffi::{self, Place};
use crate::{Dataset, Group, Object};

/// Some samples of a series, as NWB refers to them.
#[derive(H5Type)]
#[repr(C)]
struct Stretch {
    idx_start: i32,
    count: i32,
    timeseries: ObjectReference1,
}

impl Group {
    /// Writes records of numbers, given as little-endian bytes with no padding.
    pub fn write_records(
        &self,
        path: &str,
        members: &[(String, Scalar)],
        shape: &[u64],
        bytes: &[u8],
    ) -> Result<Dataset> {
        self.create_dataset(path, |builder, name| {
            let (mut fields, mut size) = (Vec::new(), 0);
            for (index, (name, scalar)) in members.iter().enumerate() {
                fields.push(CompoundField::new(name, descriptor(&(*scalar).into())?, size, index));
                size += scalar.size();
            }
            let builder = builder.empty_as(TypeDescriptor::Compound(CompoundType { fields, size }));
            let extents: Vec<_> = shape.iter().map(|&length| length as usize).collect();
            let dataset = builder.no_chunk().shape(extents).create(name)?;
            ffi::write_bytes(Place::Rows(&dataset, 0..shape.first().copied().unwrap_or(1)), bytes)?;
            Ok(dataset)
        })
    }

    /// Writes NWB's references to stretches of series: each a first sample, a count and the series.
    pub fn write_stretches(
        &self,
        path: &str,
        stretches: &[(i32, i32, &Object)],
    ) -> Result<Dataset> {
        let stretch = |&(idx_start, count, series): &(i32, i32, &Object)| {
            Ok(Stretch { idx_start, count, timeseries: series.reference()? })
        };
        let stretches = stretches.iter().map(stretch).collect::<Result<Vec<_>>>()?;
        self.create_dataset(path, |builder, name| {
            builder.no_chunk().with_data(&stretches[..]).create(name)
        })
    }
}
