//! Goes through a recording's cameras and signals, and puts their faults into words.

use ca3_core::{Hash, Kind, Recording, Result, Stream};
use ca3_timesync::Sampling;
use rayon::prelude::*;

use super::batch::Elements;
use super::motion::{Activity, Motion};
use super::stuck::{self, LEAST_SAMPLES, Watch, Watched};
use super::{BLACK, Content, FROZEN, Look, STUCK, Stretch, camera, packets, unexamined};
use crate::words::{clipped, duration, listed, moment, name, times};
use crate::{Finding, Severity};

#[derive(Default)]
struct Examined {
    findings: Vec<Finding>,
    digest: Option<Hash>,
    varies: bool,
    elements: Elements,
}

pub(super) fn findings(
    recording: &dyn Recording,
    motion: &Motion<'_>,
    look: Look,
    content: &mut Content,
) -> Vec<Finding> {
    let mut streams: Vec<_> = recording.catalog().streams.iter().enumerate().collect();
    streams.sort_by_key(|(_, stream)| &stream.name);
    let activity = &motion.activity;
    let examine = |&(index, stream): &(usize, &Stream)| {
        let examined = match stream.kind {
            Kind::Frames => pictures(recording, activity, index, look),
            Kind::Signal => signal(recording, activity, index),
            _ => Ok(Examined::default()),
        };
        let mut examined = examined.unwrap_or_else(|error| Examined {
            findings: vec![unexamined(&name(&stream.name), &error)],
            ..Examined::default()
        });
        examined.findings.iter_mut().for_each(|it| it.stream = Some(stream.name.clone()));
        examined
    };
    let examined: Vec<_> = streams.par_iter().map(examine).collect();
    let digests = examined.iter().flat_map(|one| one.digest).flat_map(<[u8; 32]>::from);
    let digest = Hash::of(&Vec::from_iter(digests));
    content.digest = examined.iter().any(|one| one.varies).then_some(digest);
    let mut findings = Vec::new();
    for one in examined {
        findings.extend(one.findings);
        content.elements.extend(one.elements);
    }
    findings
}

fn pictures(
    recording: &dyn Recording,
    activity: &Activity<'_>,
    index: usize,
    look: Look,
) -> Result<Examined> {
    let (frames, digest) = packets::read(recording, activity.alignment, index)?;
    let mut faults = camera::faults(recording, index, &frames, look == Look::Deep);
    // A simulated camera shows one picture for as long as nothing moves.
    faults.frozen.retain(|stretch| !activity.rests_during(stretch));
    let camera = name(&recording.catalog().streams[index].name);
    let found = |kind, what: &str, places: &[Stretch]| {
        let matters = places.iter().any(|place| activity.is_exported(place));
        standstill(kind, &format!("{camera} {what}"), places, matters)
    };
    let undecoded = faults.undecoded.map(|error| {
        unexamined(&format!("the pictures of {camera}"), &clipped(&error.to_string(), 400))
    });
    let findings = [
        found(BLACK, "is black", &faults.black),
        found(FROZEN, "is frozen on one picture", &faults.frozen),
        undecoded,
    ];
    Ok(Examined {
        findings: findings.into_iter().flatten().collect(),
        digest: Some(digest),
        varies: frames.iter().skip(1).any(|frame| !frame.repeats),
        elements: Elements::default(),
    })
}

fn signal(recording: &dyn Recording, activity: &Activity<'_>, index: usize) -> Result<Examined> {
    let (stream, alignment) = (&recording.catalog().streams[index], activity.alignment);
    let (watched, digest) = stuck::watch(recording, alignment, index)?;
    let all = || watched.iter().flat_map(|field| &field.elements);
    let varies = all().any(|it| it.changes > 0) || watched.iter().any(|it| it.elements.is_empty());
    let mut examined = Examined { digest: Some(digest), varies, ..Examined::default() };
    let is_sampled = matches!(alignment.sampling(index), Sampling::Regular | Sampling::Irregular);
    if !is_sampled || activity.commands.contains(&stream.name) {
        return Ok(examined);
    }

    let (mut stuck, mut places, mut constant) = (Vec::new(), Vec::<Stretch>::new(), Vec::new());
    for field in &watched {
        let is_float = field.field.ty.scalar().is_some_and(|scalar| scalar.is_float());
        let has_lively = field.elements.iter().any(is_lively);
        for (at, watch) in field.elements.iter().enumerate() {
            let label = label(field, at, watched.len());
            let is_constant = is_float && watch.changes == 0 && watch.samples >= LEAST_SAMPLES;
            if is_constant && (!varies || has_lively && watch.value != 0.0) {
                constant.push(label.clone());
            }
            if !watch.stuck.is_empty() {
                stuck.push(label.clone());
                places.extend(&watch.stuck);
            }
            if !activity.commanded.contains(&stream.name) {
                examined.elements.add(&stream.name, label, is_lively(watch), is_constant);
            }
        }
    }
    let subject = |labels: &[String]| match labels.len() == all().count() {
        true => name(&stream.name),
        false => format!("{} ({})", name(&stream.name), listed(labels)),
    };
    places.sort_by_key(|place| place.start);
    places.dedup_by(|next, kept| {
        let overlaps = kept.overlaps(next);
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    let matters = places.iter().any(|place| activity.is_exported(place));
    let what = format!("{} is stuck at one value", subject(&stuck));
    let finding = standstill(STUCK, &what, &places, matters);
    examined.findings.extend(finding.map(|finding| finding.with("elements", stuck)));
    if !constant.is_empty() {
        let message = format!("{} never changes", subject(&constant));
        let finding = Finding::new("constant", Severity::Note, message);
        examined.findings.push(finding.with("elements", constant));
    }
    Ok(examined)
}

fn is_lively(watch: &Watch) -> bool {
    watch.samples >= LEAST_SAMPLES && 4 * watch.changes >= watch.samples
}

/// An element's name among those of a stream with so many `fields`.
fn label(watched: &Watched<'_>, element: usize, fields: usize) -> String {
    let field = watched.field;
    match field.element_names.get(element) {
        Some(own) if fields == 1 => own.clone(),
        Some(own) => format!("{}[{own}]", field.name),
        None if watched.elements.len() == 1 => field.name.clone(),
        None => format!("{}[{element}]", field.name),
    }
}

/// It `matters` unless it lies outside all that is exported.
pub(super) fn standstill(
    kind: &'static str,
    what: &str,
    places: &[Stretch],
    matters: bool,
) -> Option<Finding> {
    let longest = *places.iter().rev().max_by_key(|place| place.length())?;
    let total = places.iter().map(Stretch::length).fold(0, i64::saturating_add);
    let (length, start) = (duration(longest.length()), moment(longest.start));
    let when = match places.len() as u64 {
        1 => format!("for {length} from {start}"),
        count => format!(
            "{}, {} in all; the longest is {length} from {start}",
            times(count),
            duration(total)
        ),
    };
    let outside = if matters { "" } else { ", outside the rows that are exported" };
    let finding =
        Finding::new(kind, Severity::warning_if(matters), format!("{what} {when}{outside}"));
    Some(finding.during(longest).with("count", places.len()).with("duration_ns", total))
}
