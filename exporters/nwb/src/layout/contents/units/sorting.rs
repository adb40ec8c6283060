//! A stream's spikes, unit after unit and in the order of their times.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use ca3_core::arrays::numbers;
use ca3_core::{Batch, Reason, Select, Stream, Type};
use ca3_format::Result;
use ca3_hdf5_io::Value;

use super::super::Contents;
use crate::layout::copies::floats;
use crate::layout::objects::node::SECONDS;
use crate::layout::spikes::unit_of;

const UNASSIGNED: &str = "unassigned";

/// One value, as the name of a unit or of a channel.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Label {
    Number(i64),
    Text(String),
}

pub(super) struct Unit {
    pub label: Label,
    pub samples: Vec<u64>,
    /// By field, the value that all its spikes have.
    pub constants: Vec<Option<Label>>,
}

pub(super) struct Sorting {
    pub stream: usize,
    /// By sample, from the session's start.
    pub seconds: Vec<f64>,
    pub units: Vec<Unit>,
    /// The nanoseconds that all its raw times are apart by a multiple of.
    pub step_ns: u64,
}

impl Label {
    pub fn of(text: &str) -> Self {
        let number = text.parse().ok().filter(|number: &i64| number.to_string() == text);
        number.map_or_else(|| Self::Text(text.to_owned()), Self::Number)
    }

    pub fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.clone(),
        }
    }
}

/// `None` for a field of anything but single numbers or texts.
fn labels(stream: &Stream, position: usize, batch: &Batch) -> Result<Option<Vec<Label>>> {
    let (field, values) = (&stream.fields[position], &batch.values[position]);
    let integers =
        Value::new(values.clone(), &[]).integers().filter(|_| field.scale(0) == (1.0, 0.0));
    let whole = |number: i128| {
        i64::try_from(number).map_or_else(|_| Label::Text(number.to_string()), Label::Number)
    };
    let float = |x: f64| {
        if x == (x as i64) as f64 { Label::Number(x as i64) } else { Label::Text(x.to_string()) }
    };
    let mut labels: Vec<_> = match (&field.ty, integers) {
        (Type::Text, _) => {
            values.as_string::<i32>().iter().map(|it| Label::of(it.unwrap_or(""))).collect()
        }
        (Type::Scalar(_), Some(integers)) => integers.into_iter().map(whole).collect(),
        (Type::Scalar(_), None) => {
            floats(stream, position, batch)?.into_iter().map(float).collect()
        }
        _ => return Ok(None),
    };
    let absent = labels.iter_mut().zip(batch.codes(position)).filter(|it| Reason::is_absent(*it.1));
    absent.for_each(|(label, _)| *label = Label::Text(UNASSIGNED.into()));
    Ok(Some(labels))
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Contents<'_> {
    pub(super) fn sorting(&self, (index, unit_field): (usize, Option<usize>)) -> Result<Sorting> {
        let stream = self.descriptor(index);
        let own = Label::of(unit_of(&stream.name).unwrap_or(&stream.name));
        let (mut units, mut known) = (Vec::<Unit>::new(), HashMap::new());
        let (mut sample, mut step, mut first_tick, mut seconds) = (0, 0, None, Vec::new());
        for batch in self.source.recording.read_all(index, Select::All)? {
            let batch = batch?;
            let times = self.source.alignment.reference_times(index, sample, &batch);
            seconds.extend(numbers(&self.stamps(index, &batch, SECONDS, &times))?);
            let fields = (0..stream.fields.len()).map(|field| labels(stream, field, &batch));
            let fields = fields.collect::<Result<Vec<_>>>()?;
            for (row, &tick) in batch.ticks.values().iter().enumerate() {
                let cell = |field: usize| Some(&fields[field].as_ref()?[row]);
                let label = unit_field.and_then(cell).unwrap_or(&own);
                let at = *known.entry(label.clone()).or_insert(units.len());
                if at == units.len() {
                    let constants = (0..fields.len()).map(|field| cell(field).cloned()).collect();
                    units.push(Unit { label: label.clone(), samples: Vec::new(), constants });
                }
                for (field, constant) in units[at].constants.iter_mut().enumerate() {
                    constant.take_if(|constant| Some(&*constant) != cell(field));
                }
                units[at].samples.push(sample);
                sample += 1;
                step = gcd(tick.abs_diff(*first_tick.get_or_insert(tick)), step);
            }
        }
        if units.is_empty() && unit_field.is_none() {
            units.push(Unit {
                label: own,
                samples: Vec::new(),
                constants: vec![None; stream.fields.len()],
            });
        }

        units.iter_mut().for_each(|unit| {
            unit.samples.sort_by(|&a, &b| seconds[a as usize].total_cmp(&seconds[b as usize]))
        });
        units.sort_by(|a, b| match (&a.label, &b.label) {
            (Label::Number(a), Label::Number(b)) => a.cmp(b),
            (Label::Number(_), _) => std::cmp::Ordering::Less,
            (_, Label::Number(_)) => std::cmp::Ordering::Greater,
            (Label::Text(a), Label::Text(b)) => ca3_ingest::natural_order(a, b),
        });
        let step_ns = i64::try_from(step).ok().and_then(|step| stream.tick.ticks_to_ns(step));
        Ok(Sorting { stream: index, seconds, units, step_ns: step_ns.map_or(1, i64::unsigned_abs) })
    }

    /// The seconds by which spike times can differ: a period of the recording, or else the step of those given.
    pub(super) fn resolution(&self, all: &[Sorting]) -> f64 {
        const COARSEST: f64 = 0.01;
        let period = |sorting: &Sorting| {
            let stream = self.descriptor(sorting.stream);
            let periods = stream.rate.map(|rate| rate.inverse()).into_iter().chain([stream.tick]);
            periods.map(|period| period.to_f64()).find(|period| (1e-6..=COARSEST).contains(period))
        };
        let step_ns = all.iter().fold(0, |step, sorting| gcd(step, sorting.step_ns));
        let step = gcd(step_ns, (COARSEST * 1e9) as u64) as f64 / 1e9;
        let periods: Option<Vec<_>> = all.iter().map(period).collect();
        periods.and_then(|periods| periods.into_iter().reduce(f64::min)).unwrap_or(step)
    }
}
