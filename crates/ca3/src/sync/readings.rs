//! Decides what the two sides of a link are taken for. The method follows from that.

use ca3_core::{Kind, Recording, Role};
use ca3_format::{Error, Result};
use ca3_recipe::Selection;
use ca3_sync::{Series, Signal};
use ca3_timesync::Devices;

use super::rotation::{could_be_gyroscope, rotation_in};
use super::series::is_sporadic;
use super::signals::Signals;
use super::subject::{Part, Subject, is_sound_track};

/// More channels than this are not one thing that moved.
pub(super) const MOST_CHANNELS: usize = 64;

/// One way to take a signal out of a stream.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Reading {
    Motion(usize),
    Brightness(usize, Option<[u32; 4]>),
    SoundTrack(usize),
    Marks(usize),
    Sound(Selection),
    Gyroscope(Selection),
    /// A quaternion or a matrix.
    Orientation(Selection),
    /// Roll, pitch and yaw.
    Angles(Selection),
    Values(Selection),
}

/// A selection with only the elements at these places.
pub(super) fn narrowed(
    selection: &Selection,
    places: impl IntoIterator<Item = usize>,
) -> Selection {
    let mut narrow = selection.clone();
    narrow.elements = places.into_iter().map(|at| selection.elements[at].clone()).collect();
    narrow
}

/// Whether it says no more than when something happened, or was on.
pub(super) fn is_pulses(signal: &Signal) -> bool {
    match signal {
        Signal::Values(series) => series.is_two_level(),
        other => matches!(other, Signal::Events(_) | Signal::Intervals(_) | Signal::Light(_)),
    }
}

impl Signals<'_> {
    /// The readings to try, in turn.
    pub fn attempts(&self, [a, b]: &[Subject; 2]) -> Result<Vec<[Reading; 2]>> {
        let plain = [self.plain(a), self.plain(b)];
        let sounds = self.sound_of(a).zip(self.sound_of(b)).map(<[_; 2]>::from);
        let is_camera = plain.each_ref().map(|reading| matches!(reading, Reading::Motion(_)));
        if is_camera == [true, true] {
            return Ok([plain].into_iter().chain(sounds).collect());
        }
        if let Some(sounds) = sounds {
            return Ok(vec![sounds]);
        }
        let turning = [self.turning(a)?, self.turning(b)?];
        let guessed = |subject: &Subject| match &subject.part {
            Part::Numbers(selection)
                if could_be_gyroscope(self.stream(subject.stream), selection) =>
            {
                Some(Reading::Gyroscope(selection.clone()))
            }
            _ => None,
        };
        let turning = match turning {
            [Some(one), other] => other.or_else(|| guessed(b)).map(|other| [one, other]),
            [None, Some(other)] => guessed(a).map(|one| [one, other]),
            [None, None] => None,
        };
        if let Some(turning) = turning {
            // A camera may watch what turns, and not turn with it.
            let has_more = |side: usize| match (&turning[side], &plain[side]) {
                (Reading::Gyroscope(_), _) => false,
                (Reading::Orientation(part) | Reading::Angles(part), Reading::Values(all)) => {
                    (part.elements.len() + 1..=MOST_CHANNELS).contains(&all.elements.len())
                }
                _ => false,
            };
            let is_guess = |side: usize| {
                matches!(&turning[side], Reading::Gyroscope(_)) && guessed([a, b][side]).is_some()
            };
            let fits = |side: usize| is_camera[side] || has_more(side) || is_guess(side);
            let may_only_move =
                fits(0) && fits(1) && (is_camera.contains(&true) || has_more(0) && has_more(1));
            return Ok([turning].into_iter().chain(may_only_move.then_some(plain)).collect());
        }
        let [one, other] = plain;
        let (first, second) = (self.suited(a, &one, &other)?, self.suited(b, &other, &one)?);
        let pairs =
            first.iter().flat_map(|one| second.iter().map(|other| [one.clone(), other.clone()]));
        Ok(pairs.collect())
    }

    /// What a side is if the other does not matter.
    pub fn plain(&self, subject: &Subject) -> Reading {
        match &subject.part {
            Part::Pictures(None) => Reading::Motion(subject.stream),
            Part::Pictures(region) => Reading::Brightness(subject.stream, *region),
            Part::Packets => Reading::SoundTrack(subject.stream),
            Part::Marks => Reading::Marks(subject.stream),
            Part::Numbers(selection) => {
                let (fields, elements) = (&self.stream(subject.stream).fields, &selection.elements);
                if elements.iter().all(|it| fields[it.field].role == Some(Role::Audio)) {
                    return Reading::Sound(selection.clone());
                }
                // Of a joint state's fields, the efforts would only add noise.
                let is_position = |at: &usize| {
                    matches!(&*fields[elements[*at].field].name, "position" | "positions")
                };
                let positions = narrowed(selection, (0..elements.len()).filter(is_position));
                Reading::Values(if positions.elements.is_empty() {
                    selection.clone()
                } else {
                    positions
                })
            }
        }
    }

    /// A side's sound. A camera's is the first sound track of its file.
    fn sound_of(&self, subject: &Subject) -> Option<Reading> {
        let catalog = self.recording.catalog();
        let is_own = |&track: &usize| {
            is_sound_track(&catalog.streams[track])
                && Devices::file_of(catalog, track) == Devices::file_of(catalog, subject.stream)
        };
        match self.plain(subject) {
            Reading::Motion(_) => (0..catalog.streams.len()).find(is_own).map(Reading::SoundTrack),
            sound @ (Reading::Sound(_) | Reading::SoundTrack(_)) => Some(sound),
            _ => None,
        }
    }

    pub fn turning(&self, subject: &Subject) -> Result<Option<Reading>> {
        match &subject.part {
            Part::Pictures(None) => Ok(Some(Reading::Motion(subject.stream))),
            Part::Numbers(selection) if self.sound_of(subject).is_none() => {
                rotation_in(&self.recording, selection)
            }
            _ => Ok(None),
        }
    }

    /// What `own` becomes in view of the other side.
    fn suited(&self, subject: &Subject, own: &Reading, other: &Reading) -> Result<Vec<Reading>> {
        let is_scalar = |it: &Reading| matches!(it, Reading::Values(it) if it.elements.len() == 1);
        let meets_pulses = || -> Result<bool> {
            let is_always = matches!(other, Reading::Marks(_) | Reading::Brightness(..));
            Ok(is_always || (is_scalar(other) && is_pulses(&*self.get(other)?)))
        };
        let meets_sound = matches!(other, Reading::Sound(_) | Reading::SoundTrack(_));
        Ok(match own {
            &Reading::Motion(camera) if meets_pulses()? => vec![Reading::Brightness(camera, None)],
            &Reading::Motion(camera) if is_scalar(other) => {
                vec![own.clone(), Reading::Brightness(camera, None)]
            }
            // A sound card may have recorded a trigger line.
            Reading::Sound(all) if all.elements.len() <= MOST_CHANNELS && meets_pulses()? => {
                let lines = self.lines(all)?.into_iter().take(1);
                let line = lines.map(|line| Reading::Values(narrowed(all, [line])));
                line.chain([own.clone()]).collect()
            }
            Reading::Values(all) if all.elements.len() > MOST_CHANNELS => {
                return Err(self.too_many(subject, all, "too many to compare at once"));
            }
            Reading::Values(all) if meets_sound || meets_pulses()? => {
                let is_log =
                    matches!(&*self.get(own)?, Signal::Values(it) if is_sporadic(&it.times));
                match &self.lines(all)?[..] {
                    &[line] => vec![Reading::Values(narrowed(all, [line]))],
                    [] if is_log => vec![Reading::Marks(subject.stream)],
                    // A gripper's command has two levels too, and its response many.
                    [] if is_scalar(own) || is_scalar(other) => vec![own.clone()],
                    _ => return Err(self.too_many(subject, all, "and the other side needs one")),
                }
            }
            _ => vec![own.clone()],
        })
    }

    /// The places of the elements that rest at two levels.
    pub fn lines(&self, all: &Selection) -> Result<Vec<usize>> {
        let Signal::Values(series) = &*self.get(&Reading::Values(all.clone()))? else {
            return Ok(vec![0]);
        };
        let column =
            |at: usize| series.values.iter().skip(at).step_by(series.width).copied().collect();
        let is_line = |&at: &usize| Series::scalar(Vec::new(), column(at)).is_two_level();
        Ok((0..series.width).filter(is_line).collect())
    }

    /// The selector of one element.
    pub fn selector(&self, selection: &Selection, place: usize) -> String {
        let stream = self.stream(selection.stream);
        match selection.elements.len() {
            1 if stream.kind == Kind::Signal => stream.name.clone(),
            _ => format!("{}.{}", stream.name, selection.elements[place].full_name()),
        }
    }

    fn too_many(&self, subject: &Subject, all: &Selection, why: &str) -> Error {
        let count = all.elements.len();
        let choices = ca3_ingest::first_few((0..count).map(|at| self.selector(all, at)));
        Error::Usage(format!(
            "--sync: {} has {count} numbers, {why}. Choose among {choices}",
            subject.text
        ))
    }
}
