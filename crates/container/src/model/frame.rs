use crate::Result;
use crate::describe::{describe_struct, word_enum};
use crate::error::require;

/// A coordinate frame.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// Any text, distinct among the recording's frames.
    pub name: String,
    /// Whether x × y = z.
    pub handedness: Handedness,
    /// Where x, y and z point, if known.
    pub axes: Option<[Direction; 3]>,
    /// Where the origin is, in words.
    pub origin: String,
    /// The frame it is placed in, declared earlier.
    pub parent: Option<String>,
    /// Its place in the parent, if that is fixed.
    pub transform: Option<Transform>,
    /// The stream that gives its place in the parent, if that moves.
    pub pose_stream: Option<String>,
}
describe_struct!(Frame { name, handedness, axes, origin, parent, transform, pose_stream });

impl Frame {
    /// A frame with no parent and unknown axes.
    pub fn new(name: impl Into<String>, handedness: Handedness) -> Self {
        let name = name.into();
        Self {
            name,
            handedness,
            axes: None,
            origin: String::new(),
            parent: None,
            transform: None,
            pose_stream: None,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let placements =
            usize::from(self.transform.is_some()) + usize::from(self.pose_stream.is_some());
        require!(placements <= 1, "it has both a fixed transform and a pose stream");
        require!(placements == 0 || self.parent.is_some(), "it has a transform but no parent");
        if let Some(Transform { translation, rotation }) = &self.transform {
            require!(
                translation.iter().chain(rotation).all(|x| x.is_finite()),
                "its transform is not finite"
            );
        }
        if let Some(axes @ [x, y, z]) = self.axes {
            let Some(found) = Handedness::of(axes) else {
                return Err(crate::Error::Invalid(format!(
                    "the axes {x}, {y}, {z} are not perpendicular, or mix body and compass directions"
                )));
            };
            let stated = self.handedness;
            require!(
                found == stated,
                "the axes {x}, {y}, {z} are {found}-handed, but it is declared {stated}-handed"
            );
        }
        Ok(())
    }
}

word_enum! {
    /// Whether x × y is z or −z.
    Handedness {
        /// x × y = z.
        Right = "right",
        /// x × y = −z.
        Left = "left",
    }
}

impl Handedness {
    /// The handedness of three axes. `None` unless they are known to be perpendicular.
    pub fn of(axes: [Direction; 3]) -> Option<Self> {
        use Direction::*;
        let any_of = |set: [Direction; 4]| axes.iter().any(|axis| set.contains(axis));
        if any_of([Right, Left, Forward, Backward]) && any_of([East, West, North, South]) {
            return None;
        }
        let [x, y, z] = axes.map(Direction::vector);
        let volume: i32 = (0..3)
            .map(|i| x[i] * (y[(i + 1) % 3] * z[(i + 2) % 3] - y[(i + 2) % 3] * z[(i + 1) % 3]))
            .sum();
        match volume {
            1 => Some(Self::Right),
            -1 => Some(Self::Left),
            _ => None,
        }
    }
}

word_enum! {
    /// Where an axis points, relative to a body or to the compass.
    Direction {
        /// To the body's right.
        Right = "right",
        /// To the body's left.
        Left = "left",
        /// Ahead of the body.
        Forward = "forward",
        /// Behind the body.
        Backward = "backward",
        /// Upward.
        Up = "up",
        /// Downward.
        Down = "down",
        /// Eastward.
        East = "east",
        /// Westward.
        West = "west",
        /// Northward.
        North = "north",
        /// Southward.
        South = "south",
    }
}

impl Direction {
    fn vector(self) -> [i32; 3] {
        match self {
            Self::Right | Self::East => [1, 0, 0],
            Self::Left | Self::West => [-1, 0, 0],
            Self::Forward | Self::North => [0, 1, 0],
            Self::Backward | Self::South => [0, -1, 0],
            Self::Up => [0, 0, 1],
            Self::Down => [0, 0, -1],
        }
    }
}

/// Takes a point from a frame into its parent: rotate, then translate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Transform {
    /// The frame's origin in the parent, in metres.
    pub translation: [f64; 3],
    /// A unit quaternion, as x, y, z, w.
    pub rotation: [f64; 4],
}
describe_struct!(Transform { translation, rotation });
