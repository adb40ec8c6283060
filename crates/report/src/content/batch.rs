//! What shows only beside other recordings: duplicates, odd lengths, and sensors that work in those.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ca3_core::Hash;

use super::{DUPLICATE, LONG, SHORT, STUCK, Stretch};
use crate::words::{duration, listed, moment, name};
use crate::{Assessment, Finding, Options, Severity};

/// Among fewer episodes, none is the usual one.
const LEAST_EPISODES: usize = 4;
/// An odd length differs from the median by this factor, and by so many robust standard deviations.
const ODD_FACTOR: f64 = 2.0;
const ODD_DEVIATIONS: f64 = 3.5;
/// The standard deviation of a normal distribution, in median absolute deviations.
const NORMAL_SPREAD: f64 = 1.4826;
/// So many elements of a recording are remembered.
const MOST_ELEMENTS: usize = 256;

#[derive(Debug)]
pub(super) struct Episode {
    pub place: Stretch,
    /// Whether it is all of its recording.
    pub is_whole: bool,
    /// Of its state and action, if they vary.
    pub digest: Option<Hash>,
}

/// A recording's elements that change all the time, and those that never do.
#[derive(Debug, Default)]
pub(super) struct Elements {
    lively: Vec<u64>,
    /// Streams and labels.
    constant: Vec<(String, String)>,
}

impl Elements {
    pub fn add(&mut self, stream: &str, label: String, is_lively: bool, is_constant: bool) {
        if is_lively && self.lively.len() < MOST_ELEMENTS {
            self.lively.push(key(stream, &label));
        } else if is_constant && self.constant.len() < MOST_ELEMENTS {
            self.constant.push((stream.to_owned(), label));
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.lively.extend(other.lively);
        self.constant.extend(other.constant);
    }
}

fn key(stream: &str, label: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((stream, label))
}

/// Adds the findings that come of comparing the recordings of a batch, which are in the order of the inputs.
pub fn compare(all: &mut [Assessment], options: &Options) {
    let found = [odd_lengths(all), duplicates(all), lifeless(all)];
    for (number, finding) in found.into_iter().flatten() {
        all[number].add_content(finding, options);
    }
}

fn episodes(all: &[Assessment]) -> impl Iterator<Item = (usize, &Episode)> {
    let numbered = all.iter().enumerate();
    numbered.flat_map(|(number, one)| one.content.episodes.iter().map(move |it| (number, it)))
}

impl Episode {
    fn title(&self) -> String {
        match self.is_whole {
            true => "the recording".into(),
            false => format!("the episode from {}", moment(self.place.start)),
        }
    }
}

fn odd_lengths(all: &[Assessment]) -> Vec<(usize, Finding)> {
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
    };
    let size = |episode: &Episode| (episode.place.length().max(1) as f64).ln();
    let sizes: Vec<_> = episodes(all).map(|(_, episode)| size(episode)).collect();
    if sizes.len() < LEAST_EPISODES {
        return Vec::new();
    }
    let (count, usual) = (sizes.len(), median(sizes.clone()));
    let spread = NORMAL_SPREAD * median(sizes.iter().map(|size| (size - usual).abs()).collect());
    let (limit, usual_ns) =
        (ODD_FACTOR.ln().max(ODD_DEVIATIONS * spread), usual.exp().round() as i64);
    let odd = episodes(all).filter(|(_, episode)| (size(episode) - usual).abs() > limit);
    let finding = |(number, episode): (usize, &Episode)| {
        let (kind, word) =
            if size(episode) < usual { (SHORT, "shorter") } else { (LONG, "longer") };
        let length = episode.place.length();
        let message = format!(
            "{} is far {word} than the others: {}, where the median of {count} is {}",
            episode.title(),
            duration(length),
            duration(usual_ns)
        );
        let finding = Finding::new(kind, Severity::Warning, message).during(episode.place);
        (number, finding.with("duration_ns", length).with("median_ns", usual_ns))
    };
    odd.map(finding).collect()
}

/// Each copy is reported once, as a copy of the first.
fn duplicates(all: &[Assessment]) -> Vec<(usize, Finding)> {
    let (mut recordings, mut episodes, mut found) = (HashMap::new(), HashMap::new(), Vec::new());
    let finding = |message: String, first: usize| {
        Finding::new(DUPLICATE, Severity::Warning, message).with("of", all[first].name.as_str())
    };
    for (number, one) in all.iter().enumerate() {
        let has_rows = one.timing.as_ref().is_some_and(|timing| timing.rows > 0);
        let digests = [
            (one.verification.hash.filter(|_| has_rows), "content hash"),
            (one.content.digest, "values"),
        ];
        let firsts = digests
            .map(|(digest, what)| Some((*recordings.entry(digest?).or_insert(number), what)));
        if let Some((first, what)) =
            firsts.into_iter().flatten().find(|(first, _)| *first != number)
        {
            let message =
                format!("it is a duplicate of {}, with the same {what}", name(&all[first].name));
            found.push((number, finding(message, first)));
            continue;
        }
        for episode in &one.content.episodes {
            let Some(digest) = episode.digest else { continue };
            let (first, original) = *episodes.entry(digest).or_insert((number, episode));
            if !std::ptr::eq(original, episode) {
                let other = match original.is_whole {
                    true => name(&all[first].name),
                    false => format!("{} in {}", original.title(), name(&all[first].name)),
                };
                let message = format!(
                    "{} is a duplicate of {other}, with the same state and action",
                    episode.title()
                );
                found.push((number, finding(message, first).during(episode.place)));
            }
        }
    }
    found
}

/// Elements that never change in one recording, and change all the time in three of four.
fn lifeless(all: &[Assessment]) -> Vec<(usize, Finding)> {
    let mut lively = HashMap::<u64, usize>::new();
    for key in all.iter().flat_map(|one| &one.content.elements.lively) {
        *lively.entry(*key).or_default() += 1;
    }
    let mut found = Vec::new();
    for (number, one) in all.iter().enumerate() {
        let mut streams = BTreeMap::<_, Vec<String>>::new();
        for (stream, label) in &one.content.elements.constant {
            if lively
                .get(&key(stream, label))
                .is_some_and(|&count| count > 1 && 4 * (count + 1) > 3 * all.len())
            {
                streams.entry(stream).or_default().push(label.clone());
            }
        }
        for (stream, labels) in streams {
            let (own, length) = (name(stream), one.timing.as_ref().map_or(0, |it| it.duration_ns));
            let message = format!(
                "{own} ({}) is stuck at one value throughout, and varies in the other recordings",
                listed(&labels)
            );
            let finding = Finding::new(STUCK, Severity::Warning, message).about(Some(stream));
            found.push((
                number,
                finding.with("count", 1).with("duration_ns", length).with("elements", labels),
            ));
        }
    }
    found
}
