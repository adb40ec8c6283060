//! A feature of the steps as a signal.

use ca3_core::{Batch, Column, Field, Samples, Select, Stream, Type};
use ca3_format::Result;

use crate::cells::Stored;
use crate::episode::{CLOCK, Import};

/// The name of such a signal's one field.
const FIELD: &str = "value";
const BATCH_BYTES: usize = 1 << 20;

/// The samples of a stream of one field that are not yet appended.
pub(crate) struct Pending {
    stream: usize,
    ty: Type,
    ticks: Vec<u8>,
    column: Column<'static>,
}

impl Pending {
    pub fn new(stream: usize, ty: Type) -> Self {
        Self { stream, ty, ticks: Vec::new(), column: Column::default() }
    }

    pub fn push(&mut self, step: i64, cell: &[u8]) {
        let value = if matches!(self.ty, Type::Text | Type::Bytes) { &cell[4..] } else { cell };
        self.ticks.extend(step.to_le_bytes());
        self.column.values.to_mut().extend_from_slice(value);
        self.column.lengths.extend(self.ty.fixed_size().is_none().then_some(value.len() as u32));
    }
}

impl Import<'_> {
    /// Returns how many steps it has.
    pub fn signal(&mut self, stored: &Stored<'_>) -> Result<i64> {
        let opened = stored.ty().and_then(|ty| Ok((ty, stored.cells()?)));
        let Some((ty, mut cells)) = self.unless_wrong(stored, opened)? else { return Ok(0) };
        let name = self.names.claim(&stored.feature.path[1..].join("."));
        let stream =
            Stream::signal(name, CLOCK, self.rate.inverse(), vec![Field::new(FIELD, ty.clone())]);
        let mut pending = Pending::new(self.add_stream(stream, stored)?, ty);
        let (mut step, mut cell) = (0, Vec::new());
        while self.unless_wrong(stored, cells.next(&mut cell))? == Some(true) {
            pending.push(step, &cell);
            step += 1;
            if pending.ticks.len() + pending.column.values.len() >= BATCH_BYTES {
                self.flush(&mut pending)?;
            }
        }
        self.flush(&mut pending)?;
        Ok(step)
    }

    pub fn flush(&mut self, pending: &mut Pending) -> ca3_core::Result<()> {
        let times = vec![std::mem::take(&mut pending.ticks).into()];
        let samples = Samples { times, columns: vec![std::mem::take(&mut pending.column)] };
        if !samples.is_empty() {
            let batch = Batch::from_samples(
                self.sink.declared().stream(pending.stream)?,
                &samples,
                Select::All,
            )?;
            self.sink.append(pending.stream, &batch)?;
        }
        Ok(())
    }
}
