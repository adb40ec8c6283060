//! What a recording declares about itself.

mod adding;
mod camera;
mod catalog;
mod clock;
mod field;
mod frame;
mod ratio;
mod stream;
mod types;
mod validity;

pub(crate) use adding::{Adding, Name};
pub use camera::{Calibration, Color, Picture};
pub use catalog::{Attachment, Catalog};
pub use clock::{Clock, Segment, SyncPair};
pub use field::{Attribute, Encoding, Field, Role, Unit};
pub use frame::{Direction, Frame, Handedness, Transform};
pub use ratio::Ratio;
pub use stream::{Kind, Stream, TimeColumn, TimeKind};
pub use types::{Scalar, Type};
pub use validity::{Reason, Validity};

use crate::Result;
use crate::error::require;

/// Names must be present and distinct.
fn check_names<'a>(what: &str, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    for name in names {
        require!(!name.is_empty(), "a {what} has no name");
        require!(seen.insert(name), "there are two {what}s called {name:?}");
    }
    Ok(())
}
