//! TF: each message places any number of frames, and each frame becomes a stream of its own.

use std::collections::HashMap;

use ca3_core::{Column, Field, Role, Scalar, Transform, Type, Unit, Validity};

use super::frames;
use super::output::{push_fixed, push_presence};
use super::timing::{Moment, Timing};
use crate::decode::{Row, packed};

/// The parts of a transform, by the names that ROS and Foxglove give them.
const PARTS: [&[&str]; 5] = [
    &["header.stamp", "timestamp"],
    &["header.frame_id", "parent_frame_id"],
    &["child_frame_id"],
    &["transform.translation", "translation"],
    &["transform.rotation", "rotation"],
];

fn part_types() -> [Type; 5] {
    let vector = |length| Type::array(&[length], Scalar::F64);
    [Scalar::I64.into(), Type::Text, Type::Text, vector(3), vector(4)]
}

/// One transform. A part that the message lacks is empty.
pub(super) struct Placement<'a> {
    pub stamp: i64,
    pub parent: &'a str,
    pub child: &'a str,
    pub translation: &'a [u8],
    pub rotation: &'a [u8],
}

/// Where the transforms are in a row.
enum Layout {
    /// The message is one, with its parts in these cells.
    Single([usize; 5]),
    /// This cell lists them. Each is these values, among which the parts are at these positions.
    List { cell: usize, values: Vec<Field>, parts: [usize; 5] },
}

/// All that is said about one frame within one parent.
pub(super) struct Link {
    pub parent: String,
    pub child: String,
    pub timing: Timing,
    /// Its transform, for as long as that has not changed.
    pub constant: Option<Transform>,
    /// Whether a message ever lacks the translation or the rotation.
    is_ever_partial: bool,
}

pub(super) struct Transforms {
    layout: Layout,
    pub links: Vec<Link>,
    links_of_child: HashMap<String, Vec<usize>>,
}

impl Transforms {
    pub fn new(message: &str, fields: &[Field]) -> Option<Self> {
        let layout = match (message, fields) {
            ("FrameTransform", _) => Layout::Single(find_parts(fields)?),
            (
                "TFMessage" | "tfMessage" | "FrameTransforms",
                [Field { ty: Type::List(item), .. }],
            ) => {
                let mut values = Vec::new();
                flatten("", item, &mut values);
                let parts = find_parts(&values)?;
                Layout::List { cell: 0, values, parts }
            }
            _ => return None,
        };
        Some(Self { layout, links: Vec::new(), links_of_child: HashMap::new() })
    }

    pub fn observe(&mut self, moment: Moment, row: &Row) {
        for placement in self.layout.placements(row) {
            let transform = placement.transform();
            let link =
                find_link(&self.links, &self.links_of_child, &placement).unwrap_or_else(|| {
                    let (parent, child) = (placement.parent.to_owned(), placement.child.to_owned());
                    self.links_of_child.entry(child.clone()).or_default().push(self.links.len());
                    self.links.push(Link {
                        parent,
                        child,
                        timing: Timing::default(),
                        constant: transform,
                        is_ever_partial: false,
                    });
                    self.links.len() - 1
                });
            let link = &mut self.links[link];
            link.timing.observe(Moment { stamp: placement.stamp, ..moment });
            link.is_ever_partial |=
                placement.translation.is_empty() || placement.rotation.is_empty();
            link.constant = link.constant.filter(|_| link.constant == transform);
        }
    }

    /// Each transform in a message, with the position of its link.
    pub fn placements<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = (usize, Placement<'a>)> {
        let placements = self.layout.placements(row);
        placements.filter_map(|found| {
            Some((find_link(&self.links, &self.links_of_child, &found)?, found))
        })
    }
}

fn find_link(
    links: &[Link],
    of_child: &HashMap<String, Vec<usize>>,
    found: &Placement<'_>,
) -> Option<usize> {
    of_child.get(found.child)?.iter().copied().find(|&link| links[link].parent == found.parent)
}

impl Layout {
    fn placements<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = Placement<'a>> {
        let (count, mut rest) = match self {
            Self::Single(_) => (1, &[][..]),
            Self::List { cell, .. } => {
                (packed::length(row.cell(*cell)), packed::contents(row.cell(*cell)))
            }
        };
        (0..count).map(move |_| {
            let [stamp, parent, child, translation, rotation] = match self {
                Self::Single(cells) => cells.map(|cell| row.cell(cell)),
                Self::List { values, parts, .. } => {
                    let mut found = [&[][..]; 5];
                    let mut is_flagged_missing = false;
                    for (position, field) in values.iter().enumerate() {
                        let value = packed::take(&field.ty, &mut rest);
                        let part = parts.iter().position(|&part| part == position);
                        if let Some(part) = part.filter(|_| !is_flagged_missing) {
                            found[part] = value;
                        }
                        is_flagged_missing = value == [0] && field.name.starts_with("has_");
                    }
                    found
                }
            };
            let (parent, child) = (frames::name(parent), frames::name(child));
            Placement { stamp: packed::time(stamp), parent, child, translation, rotation }
        })
    }
}

impl Placement<'_> {
    /// The transform, if it is whole and finite.
    fn transform(&self) -> Option<Transform> {
        fn finite<const N: usize>(bytes: &[u8]) -> Option<[f64; N]> {
            packed::float_array(bytes)
                .filter(|numbers| numbers.iter().all(|number| number.is_finite()))
        }
        Some(Transform { translation: finite(self.translation)?, rotation: finite(self.rotation)? })
    }
}

impl Link {
    /// The fields of its pose stream.
    pub fn fields(&self) -> Vec<Field> {
        let [.., translation, rotation] = part_types();
        let translation = Field::new("translation", translation).with_unit(Unit::ucum("m"));
        let mut fields = vec![
            translation.with_element_names(["x", "y", "z"]).with_role(Role::Position),
            Field::new("rotation", rotation)
                .with_element_names(["x", "y", "z", "w"])
                .with_role(Role::QuaternionXyzw),
        ];
        for field in &mut fields {
            field.validity = self.is_ever_partial.then_some(Validity::PerField);
            field.frame = Some(self.parent.clone()).filter(|parent| !parent.is_empty());
        }
        fields
    }

    /// Appends a transform to the columns of its pose stream.
    pub fn fill(&self, placement: &Placement<'_>, columns: &mut [Column<'_>]) {
        for (column, (value, size)) in
            columns.iter_mut().zip([(placement.translation, 24), (placement.rotation, 32)])
        {
            push_fixed(column, value, size);
            if self.is_ever_partial {
                push_presence(column, !value.is_empty());
            }
        }
    }
}

fn find_parts(fields: &[Field]) -> Option<[usize; 5]> {
    let parts = PARTS
        .iter()
        .zip(part_types())
        .map(|(names, ty)| crate::schema::fields::find(fields, names, &ty));
    parts.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// The values inside a struct, under dotted names.
fn flatten(name: &str, ty: &Type, values: &mut Vec<Field>) {
    match ty {
        Type::Struct(members) => members.iter().for_each(|member| {
            flatten(format!("{name}.{}", member.name).trim_start_matches('.'), &member.ty, values);
        }),
        _ => values.push(Field::new(name, ty.clone())),
    }
}
