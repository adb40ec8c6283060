//! `{ pose = "tool0", in = "base_link" }`: the way through the tree of frames.

use std::ops::Range;

use ca3_core::{Catalog, Frame, Role, Unit, units};
use glam::{DQuat, DVec3};

use super::input::{Input, Rows, Scene};
use super::rotation::{self, Group};
use super::worst;
use crate::error::{Mistake, Place, unknown};
use crate::selection::elements_of;
use crate::{Numbers, Result, Selection};

/// The steps from two frames up to the lowest one that both lie in.
#[derive(Debug, Clone)]
pub(crate) struct Chain([Vec<Link>; 2]);

/// How a frame lies in its parent.
#[derive(Debug, Clone)]
enum Link {
    Fixed(Pose),
    /// Three numbers that `metres` turns into those, and a quaternion.
    Moving {
        input: Input,
        metres: f64,
        quaternion: [usize; 4],
    },
}

#[derive(Debug, Clone, Copy)]
struct Pose(DVec3, DQuat);

impl Pose {
    const IDENTITY: Self = Self(DVec3::ZERO, DQuat::IDENTITY);

    /// This pose in the frame that `parent` is given in.
    fn within(self, parent: Self) -> Self {
        Self(parent.0 + parent.1 * self.0, parent.1 * self.1)
    }

    fn inverse(self) -> Self {
        Self(self.1.conjugate() * -self.0, self.1.conjugate())
    }
}

/// The frames below the lowest one that both lie in.
fn lineages<'a>(
    catalog: &'a Catalog,
    place: &Place,
    frame: &str,
    within: &str,
) -> Result<[Vec<&'a Frame>; 2], Mistake> {
    let find = |name: &str| {
        catalog.frames.iter().find(|it| it.name == name || it.name == name.trim_start_matches('/'))
    };
    let lineage = |key: &str, name: &str| {
        let missing = || {
            let problem = unknown("frame", name, catalog.frames.iter().map(|it| &it.name));
            let subset =
                "With `streams` or `exclude`, only the frames that a kept field is given in remain";
            place.and(key).mistake(format!("{problem}. {subset}"))
        };
        let first = find(name).ok_or_else(missing)?;
        // A parent is declared before its children, so this ends.
        Ok::<Vec<_>, Mistake>(
            std::iter::successors(Some(first), |it| find(it.parent.as_ref()?)).collect(),
        )
    };
    let [mut own, mut other] = [lineage("pose", frame)?, lineage("in", within)?];
    let roots = [&own, &other].map(|it| it.last().map_or("", |root| root.name.as_str()));
    if roots[0] != roots[1] {
        return Err(place.mistake(format!(
            "no transform joins {frame:?}, which lies in {:?}, to {within:?}, which lies in {:?}; choose frames of one tree",
            roots[0], roots[1]
        )));
    }
    let shared =
        own.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a.name == b.name).count();
    own.truncate(own.len() - shared);
    other.truncate(other.len() - shared);
    Ok([own, other])
}

impl Chain {
    pub const NAMES: [&str; 7] = ["x", "y", "z", "qx", "qy", "qz", "qw"];

    /// The pose streams on the way.
    pub fn streams(
        catalog: &Catalog,
        place: &Place,
        frame: &str,
        within: &str,
    ) -> Result<Vec<usize>, Mistake> {
        let frames = lineages(catalog, place, frame, within)?.concat();
        Ok(frames.iter().filter_map(|it| catalog.stream_index(it.pose_stream.as_ref()?)).collect())
    }

    pub fn new(
        scene: Scene<'_>,
        place: &Place,
        frame: &str,
        within: &str,
    ) -> Result<Self, Mistake> {
        let links = |frames: Vec<&Frame>| {
            frames.into_iter().map(|it| Link::of(scene, place, it)).collect::<Result<_, _>>()
        };
        let [own, other] = lineages(scene.catalog, place, frame, within)?;
        Ok(Self([links(own)?, links(other)?]))
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.0.iter().flatten().filter_map(|link| match link {
            Link::Moving { input, .. } => Some(input),
            Link::Fixed(_) => None,
        })
    }

    /// The numbers of [`Self::NAMES`].
    pub fn read(&self, all: &mut Rows<'_>, rows: Range<usize>) -> Result<Numbers> {
        let mut codes = vec![0; rows.len()];
        let mut sides = [(); 2].map(|()| vec![Some(Pose::IDENTITY); rows.len()]);
        for (poses, links) in sides.iter_mut().zip(&self.0) {
            for link in links {
                match link {
                    Link::Fixed(parent) => {
                        poses.iter_mut().flatten().for_each(|it| *it = it.within(*parent))
                    }
                    Link::Moving { input, metres, quaternion } => {
                        let numbers = input.read(all, rows.clone())?;
                        let read = numbers.values.chunks(7).zip(numbers.codes.chunks(7));
                        for ((pose, code), (row, own)) in poses.iter_mut().zip(&mut codes).zip(read)
                        {
                            let place =
                                Some(DVec3::from_slice(row) * *metres).filter(|it| it.is_finite());
                            let parent = place.zip(rotation::quaternion(row, *quaternion));
                            *pose =
                                pose.zip(parent).map(|(pose, it)| pose.within(Pose(it.0, it.1)));
                            *code = own.iter().copied().fold(*code, worst);
                        }
                    }
                }
            }
        }
        let mut numbers = Numbers::missing(7, rows.len());
        for (row, (own, other)) in sides[0].iter().zip(&sides[1]).enumerate() {
            if let Some(Pose(place, rotation)) =
                own.zip(*other).map(|(own, other)| own.within(other.inverse()))
            {
                place.write_to_slice(&mut numbers.values[7 * row..]);
                rotation.write_to_slice(&mut numbers.values[7 * row + 3..]);
                numbers.codes[7 * row..][..7].fill(codes[row]);
            }
        }
        Ok(numbers)
    }
}

impl Link {
    fn of(scene: Scene<'_>, place: &Place, frame: &Frame) -> Result<Self, Mistake> {
        let unplaced = || {
            let (name, parent) = (&frame.name, frame.parent.as_deref().unwrap_or_default());
            place.mistake(format!(
                "nothing says where {name:?} lies in {parent:?}; that needs a fixed transform, or a stream with a position in a unit of length and a quaternion"
            ))
        };
        if let Some(fixed) = &frame.transform {
            let rotation =
                rotation::quaternion(&fixed.rotation, [0, 1, 2, 3]).ok_or_else(unplaced)?;
            return Ok(Self::Fixed(Pose(fixed.translation.into(), rotation)));
        }
        let moving = || {
            let stream = scene.catalog.stream_index(frame.pose_stream.as_ref()?)?;
            let all = elements_of(&scene.catalog.streams[stream].fields);
            let with = |test: fn(Role) -> bool| {
                all.iter().filter(move |it| it.role.is_some_and(test)).cloned()
            };
            let elements: Vec<_> =
                with(|it| it == Role::Position).chain(with(Role::is_quaternion)).collect();
            let [_, _, _, Group::Quaternion(quaternion)] = rotation::groups(&elements)[..] else {
                return None;
            };
            let metres = match &elements[0].unit {
                Some(Unit::Ucum(unit)) => units::factor(unit, "m")?,
                _ => return None,
            };
            Some((Selection { stream, elements, is_by_place: false }, metres, quaternion))
        };
        let (selection, metres, quaternion) = moving().ok_or_else(unplaced)?;
        Ok(Self::Moving { input: Input::new(scene, selection)?, metres, quaternion })
    }
}
