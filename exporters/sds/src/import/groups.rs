//! The fields of one record, grouped by the times they share.

use std::collections::{BTreeMap, BTreeSet};

use ca3_core::{Field, Ratio, Stream, TimeColumn, TimeKind, Type};
use ca3_format::Namespace;
use ca3_ingest::heading::Heading;
use ca3_ingest::time::names;
use serde_json::json;

use super::Context;
use super::fields::{self, Member};
use super::timeline::{Timeline, has_places, time_unit};
use crate::layout::record::{Axis, Record};
use crate::layout::tables::TABLE;

pub(super) const CLOCK: &str = "reference";
/// The further time column that keeps float times.
const FLOAT_TIME: &str = "source_time";
const COUNTED: [&str; 6] = ["sample", "samples", "frame", "frames", "step", "steps"];

pub(super) struct Groups<'a> {
    pub timed: Vec<Group<'a>>,
    pub untimed: Vec<Member<'a>>,
    /// The fields that no type can hold.
    pub unfit: Vec<&'a str>,
}

/// A record's part of a stream.
pub(super) struct Group<'a> {
    pub stream: Stream,
    pub axis: &'a Axis,
    pub timeline: Timeline<'a>,
    pub members: Vec<Member<'a>>,
}

impl<'a> Groups<'a> {
    pub fn of(record: &'a Record, context: &Context) -> Result<Self, String> {
        let mut groups = Self { timed: Vec::new(), untimed: Vec::new(), unfit: Vec::new() };
        let (mut timed, mut clocks) = (Vec::new(), BTreeSet::new());
        let named = context.time_column.as_deref();
        let column = named.and_then(|name| match &record.fields.get_key_value(name)? {
            (name, tensor) if tensor.axes.len() == 1 => Some((name.as_str(), &tensor.axes[0])),
            _ => None,
        });
        let by_axis = by_time_axis(record, column.map(|(_, axis)| &axis.name[..]).or(named));
        for (axis, tensors) in by_axis.timed.into_iter().filter(|(axis, _)| axis.length > 0) {
            let timeline =
                Timeline::new(record, axis, column.map(|(name, _)| name), &context.times)
                    .map_err(|problem| format!("axis {:?}: {problem}", axis.name))?;
            clocks.extend(timeline.field());
            timed.push((axis, timeline, tensors));
        }
        let mut members = |tensors: Vec<Placed<'a>>| {
            let values = tensors.into_iter().filter(|(name, _)| !clocks.contains(name));
            let members = values.filter_map(|(name, axis)| {
                let member = Member::new(name, &record.fields[name], axis);
                groups.unfit.extend(member.is_none().then_some(name));
                member
            });
            members.collect::<Vec<_>>()
        };
        groups.untimed = members(by_axis.untimed);
        for (axis, timeline, tensors) in timed {
            let members = members(tensors);
            // An axis of fields that were all left out has a length that no bytes stand behind.
            if !members.is_empty() || timeline.field().is_some() {
                let stream = signal(record, axis, &timeline, &members);
                groups.timed.push(Group { stream, axis, timeline, members });
            }
        }
        Ok(groups)
    }

    /// The stream with one event for the record: its id, its metadata and what has no time axis.
    pub fn events(&self) -> Stream {
        let others = self.untimed.iter().map(|member| &member.field);
        let mut names = Namespace::reserving(others.clone().map(|field| field.name.as_str()));
        let own = ["id", "metadata"].map(|name| Field::new(names.claim(name), Type::Text));
        let fields = own.into_iter().chain(others.cloned()).collect();
        Stream::events("records", CLOCK, Ratio::NANOSECOND, fields)
    }
}

/// A field's name, and the position of its time axis.
type Placed<'a> = (&'a str, Option<usize>);

struct ByAxis<'a> {
    timed: Vec<(&'a Axis, Vec<Placed<'a>>)>,
    untimed: Vec<Placed<'a>>,
}

fn by_time_axis<'a>(record: &'a Record, named: Option<&str>) -> ByAxis<'a> {
    let axes = || record.fields.values().flat_map(|tensor| &tensor.axes);
    let is_only = axes().map(|axis| &axis.name).collect::<BTreeSet<_>>().len() == 1;
    let rank = |axis: &Axis| time_rank(axis, named, is_only);
    let best = axes().map(rank).max().flatten();
    // By name and length, then by coordinate.
    let (mut timed, mut untimed) = (BTreeMap::<_, BTreeMap<_, (_, Vec<_>)>>::new(), Vec::new());
    for (name, tensor) in &record.fields {
        let found =
            tensor.axes.iter().enumerate().find(|(_, it)| best.is_some() && rank(it) == best);
        let Some((at, axis)) = found else {
            untimed.push((name.as_str(), None));
            continue;
        };
        let places = axis.coordinate.as_ref().filter(|it| has_places(it));
        let alike = timed.entry((&axis.name, axis.length)).or_default();
        let group = alike.entry(places.map(|it| json!(it).to_string())).or_insert((axis, vec![]));
        group.1.push((name.as_str(), Some(at)));
    }
    for alike in timed.values_mut() {
        // An axis without times takes those of its namesakes, if they all agree.
        if alike.len() == 2
            && let Some((_, bare)) = alike.remove(&None)
        {
            alike.values_mut().for_each(|(_, tensors)| tensors.extend(&bare));
        }
    }
    ByAxis { timed: timed.into_values().flat_map(BTreeMap::into_values).collect(), untimed }
}

/// How surely an axis is time. Only the surest of a record count.
fn time_rank(axis: &Axis, named: Option<&str>, is_only: bool) -> Option<u8> {
    if let Some(named) = named {
        return (axis.name == named).then_some(0);
    }
    let unit = axis.coordinate.as_ref().and_then(|coordinate| coordinate.unit.as_deref());
    let role = axis.role.as_deref();
    // A mere hint, such as `epoch`, is as often a count.
    let has_name = names::rank(&Heading::new(&axis.name)) > Some(names::Rank::Hint);
    if role.map_or(has_name, |role| role == "time") {
        return Some(2);
    }
    match unit {
        Some(unit) => time_unit(unit).map(|_| 1),
        None => {
            let is_count = COUNTED.contains(&role.unwrap_or(&axis.name));
            (is_count || (is_only && role.is_none())).then_some(0)
        }
    }
}

fn signal(record: &Record, axis: &Axis, timeline: &Timeline<'_>, members: &[Member<'_>]) -> Stream {
    let stated = ["stream", TABLE].iter().find_map(|key| record.metadata.get(*key)?.as_str());
    let name = match (stated.filter(|name| !name.is_empty()), members) {
        (Some(name), _) => name,
        (None, [only]) => &only.field.name,
        (None, _) => "signal",
    };
    let fields = members.iter().map(|member| member.field.clone()).collect();
    let mut stream = Stream::signal(name, CLOCK, Ratio::NANOSECOND, fields);
    (stream.rate, stream.nominal_times) = (timeline.rate(), timeline.is_nominal());
    let float = |tick| TimeColumn::new(FLOAT_TIME, TimeKind::F64, tick, Some(CLOCK.into()));
    stream.times.extend(timeline.float_unit().map(float));
    let mut axis = axis.clone();
    if let Some(coordinate) = &mut axis.coordinate {
        (coordinate.values, coordinate.start, coordinate.step) = (None, None, None);
    }
    stream.metadata.push(("axis".into(), fields::without_blanks(json!(axis)).to_string()));
    let times = timeline.field().map(|name| &record.fields[name].metadata);
    stream.metadata.extend(times.into_iter().flat_map(fields::pairs));
    stream
}
