//! Cutting a table into records. Where the cuts fall depends on its samples, never on its batches.

use ca3_core::arrays::pack;
use ca3_core::{Batch, Column};
use ca3_format::{Error, Result};
use serde_json::json;

use crate::layout::describe;
use crate::layout::record::{Record, Tensor};
use crate::layout::tables::RecordTable;

/// A record takes no further sample once it holds this much.
const RECORD_BYTES: usize = 16 << 20;

/// The record that is being filled.
#[derive(Default)]
struct Open {
    number: u64,
    window: i64,
    /// Its first sample's place in the table.
    first: usize,
    count: usize,
    size: usize,
    /// For each form, the bytes of its leaves.
    leaves: Vec<Vec<Vec<u8>>>,
}

impl RecordTable<'_> {
    pub fn visit_records(mut self, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let leaves = self.forms.iter().map(|form| vec![Vec::new(); form.leaves.len()]).collect();
        let mut open = Open { leaves, ..Open::default() };
        while let Some(batch) = self.batches.next().transpose()? {
            let mut start = 0;
            let samples = batch.ticks.values().iter().zip(self.sizes(&batch)?);
            for (at, (&window, size)) in samples.enumerate() {
                if open.count > 0 && (window > open.window || open.size >= RECORD_BYTES) {
                    self.append(&batch.slice(start, at - start), &mut open)?;
                    visit(self.close(&mut open))?;
                    start = at;
                }
                open.window = open.window.max(window);
                open.count += 1;
                open.size += size;
            }
            self.append(&batch.slice(start, usize::MAX), &mut open)?;
        }
        if open.count > 0 { visit(self.close(&mut open)) } else { Ok(()) }
    }

    /// The packed bytes of each sample.
    fn sizes(&self, batch: &Batch) -> Result<Vec<usize>> {
        let fields = || self.forms.iter().map(|form| &form.field);
        let fixed = fields().map(|it| it.ty.fixed_size().unwrap_or(0) + it.validity_width()).sum();
        let mut sizes = vec![fixed; batch.len()];
        for (field, values) in fields().zip(&batch.values) {
            if field.ty.fixed_size().is_none() {
                let lengths = pack(&field.ty, values)?.lengths;
                sizes.iter_mut().zip(lengths).for_each(|(size, length)| *size += length as usize);
            }
        }
        Ok(sizes)
    }

    fn append(&self, batch: &Batch, open: &mut Open) -> Result<()> {
        let columns = self.forms.iter().zip(&batch.values).zip(&mut open.leaves);
        for (at, ((form, values), leaves)) in columns.enumerate() {
            let validity = match batch.codes(at) {
                [] => vec![0; batch.len() * form.field.validity_width()].into(),
                codes => codes.into(),
            };
            let column = Column { validity, ..pack(&form.field.ty, values)? };
            form.split(column, batch.len(), leaves).ok_or_else(|| {
                Error::Unfit(format!("{}: {:?} is malformed", self.name, form.field.name))
            })?;
        }
        Ok(())
    }

    fn close(&self, open: &mut Open) -> Record {
        let clock = self.view.alignment.plan().clock.as_ref();
        let leaves = self.forms.iter().flat_map(|form| &form.leaves);
        let fields = leaves.zip(open.leaves.iter_mut().flatten()).map(|(leaf, bytes)| {
            let elements: usize = leaf.shape.iter().map(|&length| length as usize).product();
            let tensor = Tensor {
                scalar: leaf.scalar,
                is_complex: false,
                axes: describe::axes(leaf, bytes.len() / leaf.scalar.size() / elements, clock),
                metadata: leaf.metadata.clone(),
                bytes: std::mem::take(bytes).into(),
            };
            (leaf.name.clone(), tensor)
        });
        let (fields, mut metadata) = (fields.collect(), self.metadata.clone());
        metadata.insert("window".into(), json!(open.window));
        metadata.insert("first".into(), json!(open.first));
        let id = format!("{}/{}/{:06}", self.view.name, self.name, open.number);
        open.number += 1;
        open.first += std::mem::take(&mut open.count);
        open.size = 0;
        Record { id, scene_id: Some(self.view.name.to_owned()), metadata, fields }
    }
}
