//! Reads a wide table a band of columns at a time, since a column's decoder outweighs its values.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use arrow_select::concat::concat_batches;
use ca3_format::Result;

/// Each column that is being decoded takes about 100 kB.
pub(crate) const BAND_COLUMNS: usize = 256;
/// Setting up a band costs a look at every column.
const MOST_BANDS: usize = 32;

/// The rows of `stretches` in batches of `batch_rows`. `read` gives one stretch of some of the columns whole.
pub(crate) fn read(
    columns: Vec<usize>,
    stretches: Vec<Range<u64>>,
    batch_rows: usize,
    read: impl Fn(&[usize], Range<u64>) -> Result<RecordBatch>,
) -> impl Iterator<Item = Result<RecordBatch>> {
    let whole = move |rows: Range<u64>| -> Result<RecordBatch> {
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for band in columns.chunks(BAND_COLUMNS.max(columns.len().div_ceil(MOST_BANDS))) {
            let batch = read(band, rows.clone())?;
            fields.extend_from_slice(batch.schema_ref().fields());
            arrays.extend_from_slice(batch.columns());
        }
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
    };
    let (mut stretches, mut unread) = (stretches.into_iter(), None::<RecordBatch>);
    let mut next = move || -> Result<Option<RecordBatch>> {
        while unread.as_ref().is_none_or(|batch| batch.num_rows() < batch_rows)
            && let Some(rows) = stretches.next()
        {
            let more = whole(rows)?;
            unread = Some(match unread.take() {
                Some(rest) => concat_batches(more.schema_ref(), [&rest, &more])?,
                None => more,
            });
        }
        Ok(unread.take().map(|batch| match batch.num_rows().saturating_sub(batch_rows) {
            0 => batch,
            left => {
                unread = Some(batch.slice(batch_rows, left));
                batch.slice(0, batch_rows)
            }
        }))
    };
    std::iter::from_fn(move || next().transpose())
}

#[cfg(test)]
mod tests {
    use arrow_array::{ArrayRef, UInt64Array};

    use super::*;

    #[test]
    fn batches_are_cut_alike_wherever_the_stretches_end() {
        let cells = |columns: &[usize], rows: Range<u64>| {
            let column = |&at: &usize| {
                let values = rows.clone().map(|row| 1000 * row + at as u64);
                (at.to_string(), Arc::new(UInt64Array::from_iter_values(values)) as ArrayRef)
            };
            Ok(RecordBatch::try_from_iter(columns.iter().map(column))?)
        };
        let columns: Vec<_> = (0..600).collect();
        let found = read(columns.clone(), vec![2..3, 3..5, 5..14, 14..16], 4, cells);
        let expected = [2..6, 6..10, 10..14, 14..16].map(|rows| cells(&columns, rows).unwrap());
        assert!(found.map(Result::unwrap).eq(expected));
    }
}
