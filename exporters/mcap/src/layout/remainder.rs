//! What messages have no place for: raw ticks, further times, validity codes, and the rare value that its message does
//! not give back bit for bit. It is a CA3 file, with a stream for each of the recording's.

use ca3_core::{Column, Field, Ratio, Samples, Scalar, Stream, TimeColumn, Type};

use super::values::{contents, push_length, push_sized, take, take_length};
use super::{Lane, Restored, Sample, StreamLayout, push_value};

/// The remainder of one stream.
pub(crate) struct Remainder<'a> {
    fields: &'a [Field],
    kept: &'a [usize],
    /// The fields that have validity codes, and those that messages hold.
    coded: Vec<usize>,
    held: Vec<usize>,
    pub stream: Stream,
}

impl<'a> Remainder<'a> {
    pub const CLOCK: &'static str = "ticks";

    pub fn new(stream: &'a Stream, layout: &'a StreamLayout) -> Self {
        let (fields, kept) = (&stream.fields[..], &layout.kept[..]);
        let coded: Vec<_> = (0..fields.len()).filter(|&it| fields[it].validity.is_some()).collect();
        let mut held: Vec<_> = layout.channels.iter().flat_map(|it| it.holds()).collect();
        held.sort_unstable();
        held.dedup();
        let exact = vec![Field::new("field", Scalar::U32), Field::new("value", Type::Bytes)];
        let values =
            kept.iter().map(|&it| Field::new(format!("value {it}"), fields[it].ty.clone()));
        let codes = coded.iter().map(|&it| {
            let width = fields[it].validity_width() as u32;
            Field::new(format!("codes {it}"), Type::array(&[width], Scalar::U8))
        });
        let own = values.chain(codes).chain([Field::new("exact", Type::list(Type::Struct(exact)))]);
        let mut own = Stream::events(&stream.name, Self::CLOCK, Ratio::ONE, own.collect());
        let times = stream.times.iter();
        own.times = times.map(|it| TimeColumn::new(&it.name, it.kind, it.tick, None)).collect();
        Self { fields, kept, coded, held, stream: own }
    }

    /// Appends the remainder of the sample that a lane has just composed.
    pub fn push(&self, lane: &Lane<'_>, restored: &mut Restored, out: &mut Samples<'static>) {
        let Some(sample) = lane.cursor.sample() else { return };
        push_times(sample, self.stream.fields.len(), out);
        restored.reset(self.fields);
        let mut holders = lane.codecs.iter().zip(&lane.composed).filter(|it| !it.0.channel.is_view);
        let is_whole = holders.all(|(codec, is_exact)| {
            *is_exact == Some(true) && codec.restore(self.fields, restored).is_some()
        });
        self.coded.iter().for_each(|&it| restored.blank(it, &self.fields[it], sample.codes(it)));
        let differing = self
            .held
            .iter()
            .filter(|&&field| !is_whole || restored.0[field] != sample.value(field));
        let (mut exact, mut count) = (Vec::new(), 0);
        for &field in differing {
            push_length(field, &mut exact);
            push_sized(sample.value(field), &mut exact);
            count += 1;
        }
        let values = self.kept.iter().map(|&field| sample.value(field));
        let values = values.chain(self.coded.iter().map(|&field| sample.codes(field)));
        for ((column, field), value) in out.columns.iter_mut().zip(&self.stream.fields).zip(values)
        {
            push_value(column, &field.ty, value);
        }
        if let Some(column) = out.columns.last_mut() {
            push_length(count, column.values.to_mut());
            column.values.to_mut().extend_from_slice(&exact);
            column.lengths.push(4 + exact.len() as u32);
        }
    }

    /// Completes what messages gave back with a sample of the remainder, and appends the `wanted` fields.
    pub fn complete(
        &self,
        remainder: Sample<'_>,
        restored: &mut Restored,
        wanted: &[usize],
        out: &mut Samples<'static>,
    ) -> Option<()> {
        push_times(remainder, self.fields.len(), out);
        for (at, &field) in self.kept.iter().enumerate() {
            restored.emptied(field).extend_from_slice(remainder.value(at));
        }
        for (at, &field) in self.coded.iter().enumerate() {
            let codes = remainder.value(self.kept.len() + at);
            restored.blank(field, &self.fields[field], codes);
            out.columns[field].validity.to_mut().extend_from_slice(codes);
        }
        let mut exact = contents(remainder.value(self.stream.fields.len() - 1));
        while let Some(field) = take_length(&mut exact) {
            contents(take(&Type::Bytes, &mut exact)?).clone_into(restored.0.get_mut(field)?);
        }
        for &field in wanted {
            push_value(&mut out.columns[field], &self.fields[field].ty, &restored.0[field]);
        }
        Some(())
    }
}

fn push_times(sample: Sample<'_>, columns: usize, out: &mut Samples<'static>) {
    if out.is_empty() {
        out.times = sample.times().map(|_| Default::default()).collect();
        out.columns = vec![Column::default(); columns];
    }
    for (times, time) in out.times.iter_mut().zip(sample.times()) {
        times.to_mut().extend_from_slice(time);
    }
}
