//! Rotations among a part's numbers, and the ways to write them.

use std::f64::consts::FRAC_PI_2;

use ca3_core::{Role, Unit};
use glam::{DMat3, DQuat, EulerRot};

use crate::Element;
use crate::syntax::feature::Rotation;

const LOCKED_RADIANS: f64 = 1e-7;

/// Some numbers of a row that go through the steps together, by their positions in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    Plain(usize),
    /// Its x, y, z and w, which stand side by side in any order.
    Quaternion([usize; 4]),
}

/// A quaternion is known by its field's role, or by four names that differ only in x, y, z and w.
pub(super) fn groups(elements: &[Element]) -> Vec<Group> {
    let (mut groups, mut at) = (Vec::new(), 0);
    while at < elements.len() {
        let found = elements.get(at..at + 4).and_then(components);
        groups.push(
            found.map_or(Group::Plain(at), |places| Group::Quaternion(places.map(|it| at + it))),
        );
        at += if found.is_some() { 4 } else { 1 };
    }
    groups
}

fn components(four: &[Element]) -> Option<[usize; 4]> {
    let first = &four[0];
    let component = |it: &Element| match first.role {
        Some(role) if role.is_quaternion() => {
            let is_same = it.is_beside(first) && it.index / 4 == first.index / 4;
            is_same.then_some((it.index + if role == Role::QuaternionWxyz { 3 } else { 0 }) % 4)
        }
        _ => {
            let [own, model] = [it, first].map(|it| it.full_name().to_lowercase());
            let stem = model.strip_suffix(['x', 'y', 'z', 'w'])?;
            let has_no_unit = it.unit.as_ref().is_none_or(|unit| ["1", ""].contains(&unit.text()));
            ["x", "y", "z", "w"]
                .iter()
                .position(|&letter| own.strip_prefix(stem) == Some(letter))
                .filter(|_| has_no_unit)
        }
    };
    let found: Vec<_> = four.iter().map(component).collect::<Option<_>>()?;
    let places: Vec<_> =
        (0..4).map(|wanted| found.iter().position(|&it| it == wanted)).collect::<Option<_>>()?;
    places.try_into().ok()
}

/// `None` for numbers that are absent, or all zero as those of a tracker that has no pose.
pub(super) fn quaternion(row: &[f64], places: [usize; 4]) -> Option<DQuat> {
    let numbers = DQuat::from_array(places.map(|at| row[at]));
    (numbers.is_finite() && numbers.length() > 1e-6).then(|| numbers.normalize())
}

/// The same rotation, the short way round.
pub(super) fn shortest(rotation: DQuat) -> DQuat {
    // Half a turn has no short way, so its first component that is not zero decides.
    let leading =
        [rotation.w, rotation.x, rotation.y, rotation.z].into_iter().find(|&it| it != 0.0);
    if leading.is_some_and(|it| it < 0.0) { -rotation } else { rotation }
}

/// At a pitch of a quarter turn, roll and yaw are about one axis. As in SciPy, the yaw is then zero.
fn euler(rotation: DQuat) -> [f64; 3] {
    let (roll, pitch, yaw) = rotation.to_euler(EulerRot::XYZEx);
    if FRAC_PI_2 - pitch.abs() > LOCKED_RADIANS {
        return [roll, pitch, yaw];
    }
    let second_row = DMat3::from_quat(rotation).row(1);
    [libm::atan2(-second_row.z, second_row.y), pitch, 0.0]
}

impl Rotation {
    pub(super) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Xyzw => &["qx", "qy", "qz", "qw"],
            Self::Wxyz => &["qw", "qx", "qy", "qz"],
            Self::AxisAngle => &["rx", "ry", "rz"],
            Self::Euler => &["roll", "pitch", "yaw"],
            Self::SixNumbers => &["r11", "r21", "r31", "r12", "r22", "r32"],
        }
    }

    pub(super) fn unit(self) -> Option<Unit> {
        matches!(self, Self::AxisAngle | Self::Euler).then(|| Unit::ucum("rad"))
    }

    pub(super) fn write(self, rotation: DQuat, row: &mut Vec<f64>) {
        match self {
            Self::Xyzw => row.extend(rotation.to_array()),
            Self::Wxyz => row.extend([rotation.w, rotation.x, rotation.y, rotation.z]),
            Self::AxisAngle => row.extend(shortest(rotation).to_scaled_axis().to_array()),
            Self::Euler => row.extend(euler(rotation)),
            Self::SixNumbers => row.extend(&DMat3::from_quat(rotation).to_cols_array()[..6]),
        }
    }
}
