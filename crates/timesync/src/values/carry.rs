//! Gives each element that a row's sample does not speak of its own last value.

use arrow_array::UInt32Array;
use ca3_core::{Field, Reason, arrays};

use super::pool::{Column, Filled};
use crate::Result;
use crate::alignment::Aligned;
use crate::arith::difference;

/// For each group of elements and each row, the last sample that speaks of it.
pub(super) fn samples(aligned: &Aligned, times: &[i64], first_row: usize) -> Vec<Vec<Option<u64>>> {
    let (track, limit) = (&aligned.track, aligned.plan.carry_ns.unwrap_or(0));
    let of_group = |group: &crate::packed::Packed| {
        let sample = |(row, &time): (usize, &i64)| {
            let shown = aligned.matches.position(row)?;
            let end = track.times().first_after(shown, time.max(track.times().get(shown)));
            let last = group.get(group.first_at_or_after(0, end as i64).checked_sub(1)?) as usize;
            (difference(time, track.times().get(last)) <= limit.into())
                .then(|| track.sample_at(last))
        };
        (first_row..).zip(times).map(sample).collect()
    };
    aligned.mentions.groups.iter().map(of_group).collect()
}

/// A field of the samples `shown`, with what is missing taken from the places of its `groups`.
pub(super) fn pick(
    pool: &Filled,
    (index, field): (usize, &Field),
    shown: &UInt32Array,
    groups: &[Option<usize>],
    carried: &[UInt32Array],
) -> Result<Column> {
    let (all, width) = (pool.column(index), groups.len());
    let mut slots = Vec::with_capacity(shown.len() * width);
    for (row, &place) in shown.values().iter().enumerate() {
        slots.extend(groups.iter().enumerate().map(|(code, group)| {
            let own = place as usize * width + code;
            let group = group.filter(|_| all.codes[own] == Reason::MISSING);
            group.map_or(own, |group| carried[group].value(row) as usize * width + code)
        }));
    }
    let indices = UInt32Array::from_iter_values(slots.iter().map(|&slot| slot as u32));
    let values = match width {
        1 => arrow_select::take::take(&all.values, &indices, None)?,
        _ => {
            let elements = arrow_select::take::take(arrays::elements(&all.values), &indices, None)?;
            arrays::reshape(elements, &field.ty.shape())?
        }
    };
    Ok(Column { values, codes: slots.iter().map(|&slot| all.codes[slot]).collect() })
}
