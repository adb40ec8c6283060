//! Objects in S3 and Google Cloud Storage, through blocking calls that honour [`ca3_core::Cancellation`].

mod bucket;
mod connect;
mod error;
mod ranges;
mod transfer;

pub use bucket::{Bucket, Object};
pub use error::{Error, Result};
pub use ranges::Ranges;
