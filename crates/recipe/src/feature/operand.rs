//! Where a part's numbers come from: a selection, or a pose.

use std::ops::Range;

use ca3_core::{Kind, Scalar, Unit};

use super::frames::Chain;
use super::input::{Input, Rows, Scene};
use super::rotation::{self, Group};
use crate::error::Mistake;
use crate::prepared::LAST_POINT;
use crate::selection::elements_of;
use crate::syntax::feature::Operand;
use crate::{Element, Numbers, Result, Selector};

/// An operand, found in a recording.
#[derive(Debug, Clone)]
pub(super) struct Found {
    reader: Reader,
    pub slots: Vec<Slot>,
    pub groups: Vec<Group>,
    /// The stream or the frame, and the field if there is only one.
    pub origin: (String, Option<String>),
    pub frame: Option<String>,
}

#[derive(Debug, Clone)]
enum Reader {
    Selection(Input),
    Pose(Chain),
}

/// What one number of a row is.
#[derive(Debug, Clone)]
pub(super) struct Slot {
    pub name: String,
    /// The field that it is of, if that is not in its name.
    pub field: Option<String>,
    pub unit: Option<Unit>,
    pub is_rotation: bool,
    /// Its type, for as long as no step has changed it.
    pub exact: Option<Scalar>,
}

impl Found {
    pub fn new(scene: Scene<'_>, operand: &Operand) -> Result<Self, Mistake> {
        let (place, selector, is_last_point) = match operand {
            Operand::Select { place, selector, is_last_point } => (place, selector, *is_last_point),
            Operand::Pose { place, frame, within } => {
                return Ok(Self::of_pose(Chain::new(scene, place, frame, within)?, frame, within));
            }
        };
        let of_point = |stream: &ca3_core::Stream| {
            let all = scene.order.arranged(&stream.name, elements_of(&stream.fields)).into_iter();
            all.filter_map(|it| match it.path.strip_prefix(LAST_POINT) {
                Some(path) => {
                    is_last_point.then(|| Element { path: path.to_owned(), ..it.clone() })
                }
                None => (!is_last_point).then_some(it),
            })
            .collect::<Vec<_>>()
        };
        let selector = Selector::new(selector);
        let stream = &scene.catalog.streams
            [selector.owner(scene.catalog).map_err(|it| place.mistake(it))?];
        if is_last_point && of_point(stream).is_empty() {
            return Err(place.mistake(format!(
                "{:?} is no trajectory with points; remove `point`",
                stream.name
            )));
        } else if matches!(stream.kind, Kind::Intervals | Kind::Packets) {
            return Err(place.mistake(format!(
                "{:?} holds {}, which have no value in a row",
                stream.name, stream.kind
            )));
        }
        let selection =
            selector.select_among(scene.catalog, of_point).map_err(|it| place.mistake(it))?;
        let (elements, stream) =
            (&selection.elements, &scene.catalog.streams[selection.stream].name);
        let (groups, first) = (rotation::groups(elements), &elements[0]);
        let is_rotation = groups.iter().flat_map(|group| match group {
            Group::Plain(_) => &[false][..],
            Group::Quaternion(_) => &[true; 4],
        });
        let slot = |(it, &is_rotation): (&Element, _)| Slot {
            name: it.name.clone(),
            field: it.is_named.then(|| it.path.clone()),
            unit: it.unit.clone(),
            is_rotation,
            exact: it.exact,
        };
        Ok(Self {
            slots: elements.iter().zip(is_rotation).map(slot).collect(),
            origin: (
                stream.clone(),
                elements.iter().all(|it| it.is_beside(first)).then(|| first.path.clone()),
            ),
            frame: first
                .frame
                .clone()
                .filter(|_| elements.iter().all(|it| it.frame == first.frame)),
            reader: Reader::Selection(Input::new(scene, selection)?),
            groups,
        })
    }

    fn of_pose(chain: Chain, frame: &str, within: &str) -> Self {
        let slot = |(at, name): (usize, &&str)| Slot {
            name: (*name).to_owned(),
            field: None,
            unit: (at < 3).then(|| Unit::ucum("m")),
            is_rotation: at >= 3,
            exact: None,
        };
        Self {
            reader: Reader::Pose(chain),
            slots: Chain::NAMES.iter().enumerate().map(slot).collect(),
            groups: (0..3).map(Group::Plain).chain([Group::Quaternion([3, 4, 5, 6])]).collect(),
            origin: (frame.to_owned(), None),
            frame: Some(within.to_owned()),
        }
    }

    pub fn selected(&self) -> Option<&Input> {
        match &self.reader {
            Reader::Selection(input) => Some(input),
            Reader::Pose(_) => None,
        }
    }

    pub fn inputs(&self) -> Vec<&Input> {
        match &self.reader {
            Reader::Selection(input) => vec![input],
            Reader::Pose(chain) => chain.inputs().collect(),
        }
    }

    /// The values of the rows that are `shift` after these. Beyond the recording they are missing.
    pub fn read(&self, all: &mut Rows<'_>, rows: Range<usize>, shift: isize) -> Result<Numbers> {
        let moved = |row: usize| row.saturating_add_signed(shift).min(all.alignment.row_count());
        let (there, width) = (moved(rows.start)..moved(rows.end), self.slots.len());
        let found = match &self.reader {
            _ if there.is_empty() => return Ok(Numbers::missing(width, rows.len())),
            Reader::Selection(input) => input.read(all, there.clone())?,
            Reader::Pose(chain) => chain.read(all, there.clone())?,
        };
        if there.len() == rows.len() {
            return Ok(found);
        }
        let mut numbers = Numbers::missing(width, rows.len());
        let start = if shift < 0 { (rows.len() - there.len()) * width } else { 0 };
        numbers.values[start..][..found.values.len()].copy_from_slice(&found.values);
        numbers.codes[start..][..found.codes.len()].copy_from_slice(&found.codes);
        Ok(numbers)
    }
}
