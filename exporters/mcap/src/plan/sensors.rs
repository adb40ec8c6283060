//! The well-known types that a stream's units and roles make it fit. No unit is guessed.

use ca3_core::{Field, Handedness, Kind, Role, Stream, Type, Unit, units};
use ca3_format::Result;
use ca3_ingest::heading::words;
use ca3_ingest::only;

use super::standard::{self, floats};
use super::{Planner, frame_of};
use crate::layout::{Channel, Fill, Run};

/// The arrays of a `JointState`, with their units for joints that turn and that slide, and the words that name them.
const JOINT_ARRAYS: [(&str, [&str; 2], &[&str]); 3] = [
    (
        "position",
        ["rad", "m"],
        &["position", "positions", "pos", "angle", "angles", "qpos", "joint", "joints"],
    ),
    ("velocity", ["rad/s", "m/s"], &["velocity", "velocities", "vel", "qvel"]),
    ("effort", ["N.m", "N"], &["effort", "efforts", "torque", "torques"]),
];

impl Planner<'_> {
    /// None if no type fits. The first need not hold all fields.
    pub(super) fn well_known(&mut self, stream: &Stream) -> Result<Vec<Channel>> {
        if let ([Field { ty: Type::Text, validity: None, .. }], Kind::Events) =
            (&stream.fields[..], stream.kind)
        {
            let data = |_: &str| Some(Fill::Value { field: 0, nan: false });
            return Ok(vec![standard::channel(
                self.names.topic(&stream.name),
                "std_msgs/msg/String",
                "",
                data,
            )?]);
        }
        // ROS knows only right-handed frames.
        let frame = frame_of(stream).unwrap_or_default();
        let is_left = self
            .catalog
            .frames
            .iter()
            .any(|it| it.name == frame && it.handedness == Handedness::Left);
        if stream.kind != Kind::Signal || is_left {
            return Ok(Vec::new());
        }
        match self.imu(stream, frame)? {
            Some(imu) => Ok(vec![imu]),
            None => match self.pose(stream, frame)? {
                poses if !poses.is_empty() => Ok(poses),
                _ => self.joints(stream).map(Vec::from_iter),
            },
        }
    }

    fn imu(&mut self, stream: &Stream, frame: &str) -> Result<Option<Channel>> {
        let parts = [
            ("orientation", quaternion(stream)),
            ("angular_velocity", vector(stream, "rad/s")),
            ("linear_acceleration", vector(stream, "m/s2")),
        ];
        let names = stream.fields.iter().map(|field| &field.name).chain([&stream.name]);
        let is_called_so = names
            .map(|it| it.to_lowercase())
            .any(|it| ["imu", "gyro", "acc"].iter().any(|word| it.contains(word)));
        let sensors = parts[1..].iter().filter(|part| part.1.is_some()).count();
        if sensors + usize::from(is_called_so) < 2 {
            return Ok(None);
        }
        let fill = |member: &str| {
            let (name, part) = parts.iter().find(|part| member.starts_with(part.0))?;
            match (member == *name, part) {
                (true, None) if member == "orientation" => Some(floats(&[0.0, 0.0, 0.0, 1.0])),
                (true, part) => part.clone(),
                // That is how an Imu says that it has no such sensor.
                (false, None) => Some(floats(&[-1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])),
                (false, _) => None,
            }
        };
        standard::channel(self.names.topic(&stream.name), "sensor_msgs/msg/Imu", frame, fill)
            .map(Some)
    }

    /// A pose, and its transform for each frame that it moves.
    fn pose(&mut self, stream: &Stream, frame: &str) -> Result<Vec<Channel>> {
        let Some((position, rotation)) = vector(stream, "m").zip(quaternion(stream)) else {
            return Ok(Vec::new());
        };
        let moved =
            self.catalog.frames.iter().filter(|it| it.pose_stream.as_ref() == Some(&stream.name));
        let links: Vec<_> = moved
            .filter_map(|it| {
                Some((
                    it.parent.as_deref()?,
                    it.name.as_str(),
                    [position.clone(), rotation.clone()],
                ))
            })
            .collect();
        let frame = links.first().filter(|_| frame.is_empty()).map_or(frame, |link| link.0);
        let fill = |member: &str| match member {
            "pose.position" => Some(position.clone()),
            "pose.orientation" => Some(rotation.clone()),
            _ => None,
        };
        let topic = self.names.topic(&stream.name);
        let mut channels =
            vec![standard::channel(topic, "geometry_msgs/msg/PoseStamped", frame, fill)?];
        // A changing `/tf_static` goes back as it was.
        if !links.is_empty()
            && super::recorded::origin(stream).is_none_or(|it| !it.0.ends_with("tf_static"))
        {
            channels.push(Channel { is_view: true, ..standard::transforms("/tf", links)? });
        }
        Ok(channels)
    }

    fn joints(&mut self, stream: &Stream) -> Result<Option<Channel>> {
        let mut arrays = JOINT_ARRAYS.map(|(_, units, words)| joint_array(stream, units, words));
        let Some(first) = arrays.iter().flatten().next().map(|run| &stream.fields[run.field])
        else {
            return Ok(None);
        };
        for run in &mut arrays {
            run.take_if(|run| {
                let Field { ty, element_names, .. } = &stream.fields[run.field];
                ty.shape() != first.ty.shape()
                    || !(element_names.is_empty() || *element_names == first.element_names)
            });
        }
        let mut joints = first.element_names.clone();
        joints
            .extend((joints.len()..first.ty.element_count()).map(|joint| format!("joint_{joint}")));
        let fill = |member: &str| match JOINT_ARRAYS.iter().position(|array| array.0 == member) {
            Some(array) => arrays[array].clone().map(Fill::Joints),
            None => (member == "name")
                .then(|| Fill::JointNames(arrays.iter().flatten().map(|it| it.field).collect())),
        };
        let channel = standard::channel(
            self.names.topic(&stream.name),
            "sensor_msgs/msg/JointState",
            "",
            fill,
        )?;
        Ok(Some(Channel { joints, ..channel }))
    }
}

fn factor(field: &Field, unit: &str) -> Option<f64> {
    match field.unit.as_ref().filter(|_| field.ty.scalar().is_some())? {
        Unit::Ucum(own) if own == unit => Some(1.0),
        Unit::Ucum(own) => units::factor(own, unit),
        _ => None,
    }
}

/// The stream's one vector in such a unit: a field of three elements, or three fields that are named after the axes.
fn vector(stream: &Stream, unit: &str) -> Option<Fill> {
    let runs = stream
        .fields
        .iter()
        .enumerate()
        .filter_map(|(at, field)| Some((field, Run::whole(at, factor(field, unit)?))));
    let runs: Vec<_> = runs.collect();
    let axis = |name: &str, axis: &str| {
        words(name).iter().any(|it| it == axis) || name.to_lowercase().ends_with(axis)
    };
    let runs = match &runs[..] {
        [(field, run)] if field.ty.shape() == [3] => {
            let named = |it| {
                only(
                    (0..field.element_names.len()).filter(|&at| axis(&field.element_names[at], it)),
                )
            };
            let elements = ["x", "y", "z"].map(named).into_iter().collect::<Option<Vec<_>>>();
            let elements = elements.filter(|it| it[0] != it[1] && it[1] != it[2] && it[0] != it[2]);
            vec![Run { elements: elements.unwrap_or_default(), ..run.clone() }]
        }
        [_, _, _] if runs.iter().all(|(field, _)| field.ty.shape().is_empty()) => {
            let named = |it| {
                only(runs.iter().filter(|(field, _)| axis(&field.name, it))).map(|it| it.1.clone())
            };
            ["x", "y", "z"].map(named).into_iter().collect::<Option<_>>()?
        }
        _ => return None,
    };
    Some(Fill::Numbers(runs))
}

fn quaternion(stream: &Stream) -> Option<Fill> {
    let is_one = |field: &Field| {
        field.role.is_some_and(Role::is_quaternion)
            && field.ty.shape() == [4]
            && field.ty.scalar().is_some()
    };
    let field = only((0..stream.fields.len()).filter(|&field| is_one(&stream.fields[field])))?;
    let is_w_first = stream.fields[field].role == Some(Role::QuaternionWxyz);
    let elements = if is_w_first { vec![1, 2, 3, 0] } else { Vec::new() };
    Some(Fill::Numbers(vec![Run { field, elements, factor: 1.0 }]))
}

/// The stream's one field with a value of this kind for each joint.
fn joint_array(stream: &Stream, units: [&str; 2], known: &[&str]) -> Option<Run> {
    let speaks_of_joints = |name: &str| words(name).iter().any(|word| word.starts_with("joint"));
    let run = |(at, field): (usize, &Field)| {
        let (words, names) = (words(&field.name), &field.element_names);
        let mut distinct = names.clone();
        distinct.sort();
        distinct.dedup();
        let has_names =
            !names.is_empty() && !names.iter().any(|name| ["x", "y", "z"].contains(&name.as_str()));
        let is_so_named = match &words[..] {
            [word] => {
                known.contains(&word.as_str())
                    && (has_names || word.starts_with(['q', 'j']) || speaks_of_joints(&stream.name))
            }
            [joint, word] => joint.starts_with("joint") && known.contains(&word.as_str()),
            _ => false,
        };
        let fits =
            field.ty.shape().len() == 1 && field.ty.scalar().is_some() && field.role.is_none();
        (is_so_named && fits && distinct.len() == names.len()).then_some(())?;
        match field.unit {
            Some(Unit::Ucum(_)) => {
                units.iter().find_map(|unit| factor(field, unit)).map(|it| Run::whole(at, it))
            }
            _ => Some(Run::whole(at, 1.0)),
        }
    };
    only(stream.fields.iter().enumerate().filter_map(run))
}
