//! The datasets of a column, of which only so many stay open.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;
use ca3_core::Type;
use ca3_format::{Error, Result};

use crate::queue::lock;
use crate::{Dataset, Group};

/// The library takes 11 kB for an open dataset, and 75 kB if it has chunks.
const MOST_OPEN: usize = 512;
/// What a closed dataset reads at least, and keeps for the next time.
const AHEAD_BYTES: u64 = 4 << 10;

/// The library is one for the whole process.
static OPEN: AtomicUsize = AtomicUsize::new(0);

/// Reads the elements of a dataset.
#[derive(Clone)]
pub(super) struct Stored {
    pub element: Type,
    pub rows: u64,
    pub row_weight: u64,
    access: Arc<Access>,
}

enum Access {
    Open(Dataset),
    Closed(Closed),
}

/// A dataset that is opened for each read.
struct Closed {
    group: Group,
    path: String,
    /// The rows that were read last, and their elements.
    ahead: Mutex<Option<(Range<u64>, ArrayRef)>>,
}

impl Stored {
    pub fn open(dataset: Dataset) -> Self {
        OPEN.fetch_add(1, Ordering::Relaxed);
        Self::with(&dataset.clone(), Access::Open(dataset))
    }

    /// The same for the dataset at a path, which is closed if many are open.
    pub fn at(group: &Group, path: String, dataset: Dataset) -> Self {
        if OPEN.load(Ordering::Relaxed) < MOST_OPEN {
            return Self::open(dataset);
        }
        // A short one then need not be opened again. If this fails, so does the read that wants it.
        let is_short = dataset.rows().saturating_mul(dataset.row_weight()) <= AHEAD_BYTES;
        let whole = is_short.then(|| dataset.read_elements(0..dataset.rows()).ok()).flatten();
        let ahead = Mutex::new(whole.map(|elements| (0..dataset.rows(), elements)));
        Self::with(&dataset, Access::Closed(Closed { group: group.clone(), path, ahead }))
    }

    fn with(dataset: &Dataset, access: Access) -> Self {
        let (element, rows) = (dataset.element_type(), dataset.rows());
        Self { element, rows, row_weight: dataset.row_weight(), access: Arc::new(access) }
    }

    /// The elements of a range of rows, flat.
    pub fn read(&self, rows: Range<u64>) -> Result<ArrayRef> {
        let Closed { group, path, ahead } = match &*self.access {
            Access::Open(dataset) => return dataset.read_elements(rows),
            Access::Closed(closed) => closed,
        };
        let part = |(held, elements): &(Range<u64>, ArrayRef)| {
            let is_held = !rows.is_empty() && held.start <= rows.start && rows.end <= held.end;
            is_held.then(|| {
                let width = elements.len() / (held.end - held.start) as usize;
                let [start, end] =
                    [rows.start, rows.end].map(|it| (it - held.start) as usize * width);
                elements.slice(start, end - start)
            })
        };
        if let Some(elements) = lock(ahead).as_ref().and_then(part) {
            return Ok(elements);
        }
        let dataset = group.dataset(path)?;
        let end = self.rows.min(rows.start.saturating_add(AHEAD_BYTES / self.row_weight.max(1)));
        if rows.is_empty() || end <= rows.end {
            return dataset.read_elements(rows);
        }
        let more = (rows.start..end, dataset.read_elements(rows.start..end)?);
        let elements = part(&more);
        *lock(ahead) = Some(more);
        elements.map_or_else(|| dataset.read_elements(rows.clone()), Ok)
    }

    /// An error about the dataset.
    pub fn blame(&self, error: impl FnOnce(&Dataset) -> Error) -> Error {
        match &*self.access {
            Access::Open(dataset) => error(dataset),
            Access::Closed(closed) => {
                closed.group.dataset(&closed.path).map_or_else(|other| other, |it| error(&it))
            }
        }
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        if matches!(self, Self::Open(_)) {
            OPEN.fetch_sub(1, Ordering::Relaxed);
        }
    }
}
