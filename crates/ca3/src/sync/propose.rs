//! `ca3 sync` without `--sync`: tries the pairs that could have seen the same thing.

use ca3_core::Recording;
use ca3_format::{Error, Result};
use ca3_sync::Search;
use ca3_timesync::{Devices, Link};

use super::evidence;
use super::readings::{MOST_CHANNELS, Reading};
use super::settings::TIMECODE;
use super::signals::Signals;
use super::subject::{Part, Subject};
use super::take::{Aim, Take, Wanted};
use crate::Options;
use crate::error::is_fatal;

const MOST_TRIES: usize = 40;
const FEWEST_SAMPLES: u64 = 5;
const JOINT_WORDS: [&str; 4] = ["joint", "qpos", "state", "position"];

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Sound,
    Pulses,
    Rotation,
    Camera,
    Scalar,
    /// Several channels of another kind.
    Channels,
}

/// The most precise first.
const PAIRINGS: [[Family; 2]; 9] = {
    use Family::{Camera, Channels, Pulses, Rotation, Scalar, Sound};
    [
        [Sound, Sound],
        [Pulses, Pulses],
        [Rotation, Rotation],
        [Rotation, Camera],
        [Scalar, Scalar],
        [Camera, Camera],
        [Channels, Camera],
        [Channels, Channels],
        [Pulses, Sound],
    ]
};

/// The links that were found, of which none closes a circle, and why each other try failed.
pub(super) fn propose(
    recording: &dyn Recording,
    options: &Options,
) -> Result<(Vec<Link>, Vec<String>)> {
    let (catalog, rows) = (recording.catalog(), options.timesync_for(recording));
    let signals = Take::new(recording, options, &[], Aim::Move)?.signals;
    let streams = || 0..catalog.streams.len();
    // A device goes by the number of its first stream.
    let device = |a| streams().find(|&b| Devices::are_one(catalog, &rows, [a, b])).unwrap_or(a);
    let mut devices: Vec<_> = streams().map(device).collect();
    let mut pairs = plausible_pairs(&signals)?;
    if pairs.iter().all(|[a, b]| devices[a.stream] == devices[b.stream]) {
        devices = streams().collect();
    }
    // The rows follow the reference or a camera, so those stay if they can.
    let stays = |subject: &Subject| {
        let file = Devices::file_of(catalog, subject.stream);
        let main = catalog.stream_index(file).map(|index| &catalog.streams[index]);
        let is_apart =
            main.and_then(|it| catalog.clock(&it.clock)).is_none_or(|it| !it.is_reference);
        let is_camera = main.is_some_and(|it| it.picture.is_some());
        let name = &catalog.streams[subject.stream].name;
        (rows.reference.as_deref() != Some(file), is_apart, !is_camera, name)
    };
    pairs.iter_mut().for_each(|pair| pair.sort_by(|one, other| stays(other).cmp(&stays(one))));

    let (mut trees, mut found, mut refusals) = (devices.clone(), Vec::new(), Vec::new());
    for pair in pairs {
        let [from, to] = pair.each_ref().map(|subject| trees[subject.stream]);
        if from == to {
            continue;
        }
        if refusals.len() == MOST_TRIES {
            refusals.push(format!(
                "after {MOST_TRIES} pairs, no more were tried; name one with --sync A=B"
            ));
            break;
        }
        match try_pair(&signals, &pair)? {
            Ok(link) => {
                trees.iter_mut().filter(|tree| **tree == from).for_each(|tree| *tree = to);
                found.push((pair, link));
            }
            Err(reason) => refusals.push(reason),
        }
    }

    // Each tree is walked from the device that stays, so that every link's A is the one to move.
    let (mut links, mut reached) = (Vec::new(), Vec::new());
    while let Some(root) = found.iter().map(|(pair, _)| &pair[1]).min_by_key(|it| stays(it)) {
        reached.push(devices[root.stream]);
        let touches = |reached: &[usize], it: &Subject| reached.contains(&devices[it.stream]);
        while let Some(at) =
            found.iter().position(|(pair, _)| pair.iter().any(|it| touches(&reached, it)))
        {
            let ([a, b], link) = found.remove(at);
            let is_outward = touches(&reached, &b);
            reached.extend([devices[a.stream], devices[b.stream]]);
            match if is_outward { Ok(link) } else { try_pair(&signals, &[b, a])? } {
                Ok(link) => links.push(link),
                Err(reason) => refusals.push(reason),
            }
        }
    }
    if links.is_empty()
        && let Ok(take) = Take::new(recording, options, &[TIMECODE.to_owned()], Aim::Move)
    {
        match (0..take.wanted.len()).map(|link| take.find(link)).collect() {
            Ok(by_timecode) => links = by_timecode,
            Err(error) => refusals.push(error.to_string()),
        }
    }
    let mut texts: Vec<_> = links.iter().map(|link| link.sync.clone()).collect();
    texts.dedup();
    Ok((Take::new(recording, options, &texts, Aim::Move)?.joined(links)?, refusals))
}

fn try_pair(signals: &Signals<'_>, pair: &[Subject; 2]) -> Result<Result<Link, String>> {
    let (sync, search) = (format!("{}={}", pair[0].text, pair[1].text), Search::default());
    let wanted = Wanted { sync, ends: pair.each_ref().map(|it| it.stream), subjects: None, search };
    match signals.search(pair, search) {
        Ok(Ok(found)) => Ok(Ok(evidence::link(signals.named(&wanted), &found))),
        Ok(Err(refusal)) => {
            Ok(Err(format!("{}: {}", wanted.sync, evidence::reason(pair, refusal))))
        }
        Err(error) if is_fatal(&error) => Err(error),
        Err(error) => Ok(Err(error.to_string())),
    }
}

fn plausible_pairs(signals: &Signals<'_>) -> Result<Vec<[Subject; 2]>> {
    let members = members(signals)?;
    let width = |subject: &Subject| match signals.plain(subject) {
        Reading::Values(selection) => selection.elements.len(),
        _ => 0,
    };
    let mut pairs = Vec::new();
    for pairing in PAIRINGS {
        let of = |family| members.iter().enumerate().filter(move |(_, (own, _))| *own == family);
        for (first, (_, a)) in of(pairing[0]) {
            for (second, (_, b)) in of(pairing[1]) {
                let is_plausible = match pairing {
                    [Family::Channels, Family::Camera] => {
                        JOINT_WORDS.iter().any(|word| a.text.to_lowercase().contains(word))
                    }
                    [Family::Channels, _] => width(a) == width(b),
                    _ => true,
                };
                if is_plausible
                    && a.stream != b.stream
                    && (pairing[0] != pairing[1] || first < second)
                {
                    pairs.push([a.clone(), b.clone()]);
                }
            }
        }
    }
    Ok(pairs)
}

/// All that could be a side of a link, in order of name.
fn members(signals: &Signals<'_>) -> Result<Vec<(Family, Subject)>> {
    let (catalog, mut members) = (signals.recording.catalog(), Vec::new());
    for (index, stream) in catalog.streams.iter().enumerate() {
        let subject = Subject::new(&stream.name, catalog).ok();
        let Some(subject) =
            subject.filter(|_| signals.recording.sample_count(index) >= FEWEST_SAMPLES)
        else {
            continue;
        };
        let family = match (signals.plain(&subject), &subject.part) {
            (Reading::Motion(_), _) => Family::Camera,
            (Reading::Sound(_) | Reading::SoundTrack(_), _) => Family::Sound,
            (_, Part::Numbers(all)) if all.elements.len() > MOST_CHANNELS => continue,
            (_, Part::Numbers(all)) => {
                let lines = signals.lines(all)?;
                for &line in &lines {
                    let subject = Subject::new(&signals.selector(all, line), catalog)
                        .map_err(Error::Unfit)?;
                    members.push((Family::Pulses, subject));
                }
                match all.elements.len() {
                    _ if signals.turning(&subject)?.is_some() => Family::Rotation,
                    count if count == lines.len() => continue,
                    1 => Family::Scalar,
                    _ => Family::Channels,
                }
            }
            _ => Family::Pulses,
        };
        members.push((family, subject));
    }
    members.sort_by(|one, other| one.1.text.cmp(&other.1.text));
    Ok(members)
}
