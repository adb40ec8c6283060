//! One signal's values in the rows of an episode, with what is lacking filled in.

use std::ops::Range;

use ca3_core::Batch;
use ca3_format::{Error, Result, View};
use ca3_timesync::{Policy, Values};

use super::Rows;
use super::cells::{Cells, Fields, PartReader, are_all};
use super::gaps::{ByElement, Holes};
use crate::layout::schema::names::{ACTION, STATE};
use crate::layout::schema::{Dtype, Schema, Signal};

/// Reads a signal's parts as they are, a few rows at a time.
pub(super) struct SignalReader<'a> {
    pub(super) parts: Vec<PartReader<'a>>,
    values: Values<'a>,
    unread: Option<Batch>,
}

impl<'a> SignalReader<'a> {
    pub(super) fn new(
        view: &View<'a>,
        (signal, stream): (&'a Signal, usize),
        rows: Range<usize>,
        task_number: &dyn Fn(&str) -> Option<i64>,
        limits_ranges: bool,
    ) -> Result<Self> {
        let fields = Fields::of(view, stream, task_number)?;
        let parts = signal.parts.iter().map(|part| PartReader::new(&fields, part, limits_ranges));
        let values = view.alignment.values_in(view.recording, stream, rows);
        Ok(Self { parts: parts.collect::<Result<_>>()?, values, unread: None })
    }

    /// The next rows of each part. `count` divides the alignment's batches, but for the last rows.
    pub(super) fn read(&mut self, count: usize) -> Result<Vec<Cells>> {
        let batch = self.unread.take().map(Ok).or_else(|| self.values.next()).transpose()?;
        let batch = batch.filter(|batch| batch.len() >= count);
        let batch =
            batch.ok_or_else(|| Error::Unfit("a signal has fewer rows than its episode".into()))?;
        self.unread = (batch.len() > count).then(|| batch.slice(count, batch.len()));
        let batch = batch.slice(0, count);
        self.parts.iter_mut().map(|part| part.read(&batch)).collect()
    }
}

/// For each part of each signal, whether it is a command: in an action, and not in the state.
pub(super) fn commands(schema: &Schema) -> Vec<Vec<bool>> {
    let mut commands: Vec<_> =
        schema.signals.iter().map(|signal| vec![false; signal.parts.len()]).collect();
    for feature in &schema.features {
        for &(signal, part) in &feature.parts {
            commands[signal][part] |= feature.name.split('.').next() == Some(ACTION)
                || (schema.signals[signal].is_named() && ca3_recipe::is_action(&feature.name));
        }
    }
    for &(signal, part) in schema.feature(STATE).iter().flat_map(|state| &state.parts) {
        commands[signal][part] = false;
    }
    commands
}

/// A signal's rows with no hole in them.
pub(super) struct FilledSignal<'a> {
    pub(super) reader: SignalReader<'a>,
    /// The value that fills a hole now; `None` before there has been one.
    held: ByElement<Option<u64>>,
    /// Whether holes at the start take the first usable value, and not zero.
    pub(super) looks_ahead: bool,
    /// For each part, whether it is a command, which never does.
    commands: &'a [bool],
    /// The rows so far in which something was filled in.
    pub(super) holes: ByElement<Holes>,
}

impl<'a> FilledSignal<'a> {
    pub(super) fn new(all: &'a Rows<'a>, position: usize, rows: Range<usize>) -> Result<Self> {
        let (view, signal) = (&all.view, &all.schema.signals[position]);
        let reader = all.reader(position, rows)?;
        let policy = view.alignment.plan().streams.get(&signal.stream).and_then(|plan| plan.policy);
        // Texts are numbered by the reader that met them, so another's numbers would not do.
        let is_text = signal.parts.iter().any(|part| part.dtype == Dtype::String);
        Ok(Self {
            reader,
            held: signal.parts.iter().map(|part| vec![None; part.elements()]).collect(),
            looks_ahead: !is_text && !matches!(policy, Some(Policy::Previous | Policy::Hold)),
            commands: &all.commands[position],
            holes: signal
                .parts
                .iter()
                .map(|part| vec![Holes::default(); part.elements()])
                .collect(),
        })
    }

    /// Whether [`FILLING`](super::FILLING) has changed a value.
    pub(super) fn is_changed(&self) -> bool {
        let came_late = |part: usize| {
            let mut elements = self.held[part].iter().zip(&self.holes[part]);
            self.commands[part] && elements.any(|(held, holes)| held.is_some() && holes.zeros > 0)
        };
        self.reader.parts.iter().any(|part| part.has_limited)
            || (self.looks_ahead && (0..self.held.len()).any(came_late))
    }

    /// Takes each element's first usable value in `first`, or failing that in `later`, as the one
    /// that fills holes at the start.
    pub(super) fn look_ahead(
        &mut self,
        first: &[Cells],
        mut later: impl FnMut() -> Result<Option<Vec<Cells>>>,
    ) -> Result<()> {
        let mut settle = |cells: &[Cells]| {
            let mut is_settled = true;
            let parts = self.held.iter_mut().zip(cells).zip(self.commands);
            for ((held, cells), _) in parts.filter(|(_, is_command)| !**is_command) {
                let elements = held.len();
                for (element, held) in held.iter_mut().enumerate().filter(|it| it.1.is_none()) {
                    let mut places = (element..cells.bits.len()).step_by(elements);
                    *held = places.find(|&at| cells.usable[at] == 1).map(|at| cells.bits[at]);
                    is_settled &= held.is_some();
                }
            }
            is_settled
        };
        let mut settled = settle(first);
        while !settled {
            settled = later()?.is_none_or(|cells| settle(&cells));
        }
        Ok(())
    }

    /// Gives each hole the element's last usable value. A window's slots follow each other in time.
    pub(super) fn fill(&mut self, parts: &mut [Cells], rows: usize) {
        for ((cells, held), holes) in parts.iter_mut().zip(&mut self.held).zip(&mut self.holes) {
            let (elements, width) = (held.len(), cells.bits.len() / rows);
            if are_all(&cells.usable, 1) {
                let last = &cells.bits[cells.bits.len() - elements..];
                held.iter_mut().zip(last).for_each(|(held, &bits)| *held = Some(bits));
                continue;
            }
            cells.lacking.iter().for_each(|&(_, element)| holes[element].rows += 1);
            for element in (0..elements).filter(|&element| held[element].is_none()) {
                let first =
                    (element..cells.bits.len()).step_by(elements).find(|&at| cells.usable[at] == 1);
                holes[element].zeros += first.map_or(rows, |at| at / width) as u64;
            }
            for (bits, usable) in cells.bits.chunks_mut(elements).zip(cells.usable.chunks(elements))
            {
                for ((bits, &usable), held) in bits.iter_mut().zip(usable).zip(&mut *held) {
                    *held = if usable == 1 { Some(*bits) } else { *held };
                    *bits = held.unwrap_or(0);
                }
            }
        }
    }
}
