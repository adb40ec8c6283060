//! The stream that holds a topic's messages field by field.

use ca3_core::{Column, Field, Kind, Scalar, Type, Validity};

use super::frames::FRAME_FIELDS;
use super::joints::Joints;
use super::output::{push_fixed, push_presence, push_varying};
use super::survey::{Meaning, Typed, Values};
use crate::decode::{Row, packed};
use crate::schema::fields;

/// Fields that describe a topic's values. One that never changes is stated once, as metadata.
const DESCRIPTIONS: [&str; 5] =
    ["header.frame_id", "frame_id", "child_frame_id", "layout.dim", "layout.data_offset"];
/// Types that hold numbers and yet are no readings of a signal.
const EVENT_TYPES: [&str; 12] = [
    "CameraCalibration",
    "CameraInfo",
    "Clock",
    "FrameTransform",
    "Grid",
    "ImageMarker",
    "InteractiveMarkerFeedback",
    "MapMetaData",
    "Marker",
    "OccupancyGrid",
    "PointCloud",
    "RawImage",
];
/// The longest list that becomes an array because its length never changes.
const MAX_ARRAY: usize = 1 << 16;

/// How a column is filled from a row.
enum Fill {
    /// With the cell from this byte on, unless that is empty or its covariance begins with -1.
    Fixed {
        from: usize,
        size: usize,
        covariance: Option<usize>,
    },
    /// With text or bytes.
    Contents,
    /// With a list or anything else whose size varies.
    Packed,
    ByJoint,
}

struct Slot {
    cell: usize,
    fill: Fill,
    has_validity: bool,
}

/// Turns rows into the columns of a stream.
pub(super) struct TableWriter {
    slots: Vec<Slot>,
    joints: Option<Joints>,
}

/// A table with what its stream declares.
pub(super) struct TableDraft {
    pub table: TableWriter,
    pub kind: Kind,
    pub fields: Vec<Field>,
    pub metadata: Vec<(String, String)>,
}

impl TableDraft {
    /// Plans the table of a topic. With `only`, it holds just those fields, as they are.
    pub fn new(typed: &Typed, only: Option<&[usize]>) -> Self {
        let joints = match &typed.meaning {
            Meaning::Joints(joints) => Some(joints.clone()),
            _ => None,
        };
        let names = joints
            .as_ref()
            .filter(|joints| joints.irregular.is_empty() && !joints.names.is_empty());
        let in_other_columns =
            [typed.stamp, typed.header_sequence, names.map(|joints| joints.name_field)];
        let (mut slots, mut fields, mut metadata) = (Vec::new(), Vec::new(), Vec::new());
        for (cell, (field, values)) in typed.fields.iter().zip(&typed.values).enumerate() {
            if in_other_columns.contains(&Some(cell))
                || only.is_some_and(|only| !only.contains(&cell))
            {
                continue;
            }
            let is_description = only.is_some() || DESCRIPTIONS.contains(&field.name.as_str());
            if let Some(constant) = values.constant.as_ref().filter(|_| is_description) {
                metadata.push((field.name.clone(), packed::describe(&field.ty, constant)));
                continue;
            }
            let (field, fill) =
                match joints.as_ref().and_then(|joints| joints.named_field(cell, field)) {
                    Some(field) => (field, Fill::ByJoint),
                    None => plan_field(typed, field, values),
                };
            slots.push(Slot { cell, fill, has_validity: field.validity.is_some() });
            fields.push(field);
        }
        let is_sampled = typed.timing.count > 0 && only.is_none() && is_signal(typed, &fields);
        let kind = if is_sampled { Kind::Signal } else { Kind::Events };
        Self { table: TableWriter { slots, joints }, kind, fields, metadata }
    }
}

fn plan_field(typed: &Typed, field: &Field, values: &Values) -> (Field, Fill) {
    let mut field = field.clone();
    let mut can_be_absent = values.is_ever_absent;
    let mut from = 0;
    if let Type::List(item) = &field.ty
        && let Type::Scalar(scalar) = **item
        && (1..=MAX_ARRAY).contains(&values.length)
        && !values.length_varies
        // An empty list of readings is no reading, but one of whole numbers may be a set, such as of keys.
        && (!values.is_ever_empty || scalar.is_float())
    {
        field.ty = Type::array(&[values.length as u32], scalar);
        can_be_absent |= values.is_ever_empty;
        from = 4;
    }
    let covariance = (typed.standard_name() == "Imu").then(|| {
        fields::find(
            &typed.fields,
            &[&format!("{}_covariance", field.name)],
            &Type::array(&[9], Scalar::F64),
        )
    });
    let covariance = covariance.flatten();
    field.validity = (can_be_absent || covariance.is_some()).then_some(Validity::PerField);
    if !field.element_names.is_empty() {
        // Odometry gives its velocities in the frame that moves.
        let is_relative = typed.standard_name() == "Odometry" && field.name.starts_with("twist.");
        let frame = typed.frame(if is_relative { &["child_frame_id"] } else { FRAME_FIELDS });
        field.frame = frame.map(String::from);
    }
    let fill = match (&field.ty, field.ty.fixed_size()) {
        (_, Some(size)) => Fill::Fixed { from, size, covariance },
        (Type::Text | Type::Bytes, _) => Fill::Contents,
        _ => Fill::Packed,
    };
    (field, fill)
}

/// Whether messages are readings: they hold fractional numbers, or nothing but numbers.
fn is_signal(typed: &Typed, fields: &[Field]) -> bool {
    let has_floats = fields.iter().any(|field| field.ty.scalar().is_some_and(Scalar::is_float));
    let all_numbers = !fields.is_empty() && fields.iter().all(|field| field.ty.scalar().is_some());
    (has_floats || all_numbers) && !EVENT_TYPES.contains(&typed.standard_name())
}

impl TableWriter {
    #[inline]
    pub fn fill(&mut self, row: &Row, columns: &mut [Column<'_>]) {
        if let Some(joints) = &mut self.joints {
            joints.follow(row);
        }
        for (slot, column) in self.slots.iter().zip(columns) {
            let cell = row.cell(slot.cell);
            let mut is_present = !cell.is_empty();
            match slot.fill {
                Fill::Fixed { from, size, covariance } => {
                    let value = cell.get(from..).unwrap_or_default();
                    let is_disowned = |field| packed::floats(row.cell(field)).next() == Some(-1.0);
                    is_present = !value.is_empty() && !covariance.is_some_and(is_disowned);
                    push_fixed(column, if is_present { value } else { &[] }, size);
                }
                Fill::Contents => push_varying(column, packed::contents(cell)),
                Fill::Packed => push_varying(column, if is_present { cell } else { &[0; 4] }),
                Fill::ByJoint => {
                    self.joints.iter().for_each(|joints| joints.push(cell, column));
                    continue;
                }
            }
            if slot.has_validity {
                push_presence(column, is_present);
            }
        }
    }
}
