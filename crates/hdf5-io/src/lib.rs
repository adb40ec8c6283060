//! The HDF5 access that CA3's HDF5 and NWB formats share.
//!
//! Values are Arrow arrays of a core [`Type`](ca3_core::Type). Nothing is converted on the way in or out,
//! and every error names the file and the object.
//!
//! ```
//! use std::sync::Arc;
//! use arrow_array::{ArrayRef, Float32Array};
//! use ca3_core::{Reason, Scalar};
//! use ca3_hdf5_io::{ColumnReader, ColumnWriter, File, Naming};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("grip.h5");
//! let force: ArrayRef = Arc::new(Float32Array::from(vec![1.5, 0.0]));
//! let (ty, mut codes) = (Scalar::F32.into(), [Reason::VALID, Reason::DROPOUT]);
//!
//! let file = File::create(&path)?;
//! let mut column = ColumnWriter::new(&file.create_group("grip")?, "force", &ty, Naming::Groups)?;
//! column.append(&force, &codes)?;
//! column.finish()?[0].data.set("unit", "N")?;
//! file.close()?;
//!
//! let grip = File::open(&path)?.group("grip")?;
//! assert!(grip.dataset("force")?.value()?.numbers().unwrap()[1].is_nan());
//! assert_eq!(&ColumnReader::open(&grip, "force", &ty, Naming::Groups)?.read(0..2, &mut codes)?, &force);
//! # Ok::<(), ca3_format::Error>(())
//! ```
//!
//! Write a file from one thread: its bytes follow from the order of the calls, and compression runs on
//! rayon's threads by itself. Any number of threads may read. The library's global lock is held only
//! around its own calls, never around a rayon call, so work stealing cannot deadlock on it.

mod chunks;
mod codec;
mod column;
mod dataset;
mod element;
mod error;
#[allow(unsafe_code)]
mod ffi;
mod file;
mod group;
#[cfg(unix)]
mod helper;
mod object;
mod poses;
mod queue;
#[allow(unsafe_code, reason = "it is in what `H5Type` derives")]
mod records;
mod samples;
mod scales;
#[cfg(unix)]
mod trial;
mod value;
mod writer;

pub use column::{ColumnReader, ColumnWriter, Leaf, Naming, batch_end, validity_type};
pub use dataset::Dataset;
pub use file::{File, has_user_block, is_hdf5};
pub use group::{Group, Member};
#[cfg(unix)]
pub use helper::use_helper;
pub use object::{Object, ObjectId};
pub use poses::PoseTable;
pub use samples::{FieldColumns, StreamColumns};
pub use value::{Value, with_visible_nul};
pub use writer::DatasetWriter;
