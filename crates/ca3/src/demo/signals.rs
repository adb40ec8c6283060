//! The demo's streams that are no cameras.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Int16Array, Int64Array, StringArray};
use ca3_core::arrays::reshape;
use ca3_core::{
    Batch, Clock, Field, Ratio, Reason, Result, Role, Scalar, Sink, Stream, SyncPair, Type, Unit,
    Validity,
};

use super::{HOST, SECONDS, joint_angle, nanoseconds, noise, times};

const JOINTS: [&str; 6] =
    ["shoulder_pan", "shoulder_lift", "elbow", "wrist_flex", "wrist_roll", "wrist_yaw"];
const BLINKS: [f64; 3] = [2.3, 6.1, 9.4];
const IMU_DRIFT: f64 = 83e-6;
/// What the IMU's clock read when the host's read zero.
const IMU_UPTIME: f64 = 5_312.25;

pub(super) fn write(sink: &mut dyn Sink) -> Result<()> {
    write_joints(sink, "state", &times(1, 0.0, 100.0, 0.0003), 0.0)?;
    write_joints(sink, "action", &times(2, 0.004, 50.0, 0.0005), 0.08)?;
    write_gaze(sink)?;
    write_imu(sink)?;
    write_gripper(sink)?;
    write_labels(sink)
}

fn add(sink: &mut dyn Sink, stream: Stream, batch: Batch) -> Result<()> {
    let stream = sink.add_stream(stream)?;
    sink.append(stream, &batch)
}

fn floats(values: impl Iterator<Item = f64>, shape: &[u32]) -> Result<ArrayRef> {
    reshape(Arc::new(Float32Array::from_iter_values(values.map(|value| value as f32))), shape)
}

/// A command is the angle that the joints reach `lead` seconds later.
fn write_joints(sink: &mut dyn Sink, name: &str, seconds: &[f64], lead: f64) -> Result<()> {
    let field = Field::new("joints", Type::array(&[6], Scalar::F32))
        .with_unit(Unit::ucum("rad"))
        .with_element_names(JOINTS);
    let angles =
        seconds.iter().flat_map(|time| (0..6).map(move |joint| joint_angle(joint, time + lead)));
    add(
        sink,
        Stream::signal(name, HOST, Ratio::NANOSECOND, vec![field]),
        Batch::new(nanoseconds(seconds), vec![floats(angles, &[6])?]),
    )
}

/// After the second blink the eye rests on the picture's corner, so true zeros stand next to absent values.
fn write_gaze(sink: &mut dyn Sink) -> Result<()> {
    let seconds = times(3, 0.35, 150.0, 0.0004);
    let is_blink = |time: &f64| BLINKS.iter().any(|start| (*start..start + 0.18).contains(time));
    let point = seconds.iter().enumerate().flat_map(|(index, time)| {
        match is_blink(time) || (6.2..6.5).contains(time) {
            true => [0.0, 0.0],
            false => [190.0 + 90.0 * joint_angle(0, *time), 95.0 - 30.0 * joint_angle(1, *time)]
                .map(|at| at + noise(4, index)),
        }
    });
    let pupil =
        seconds.iter().map(|time| if is_blink(time) { 0.0 } else { 3.4 + 0.3 * time.sin() });
    let codes: Vec<_> = seconds
        .iter()
        .map(|time| if is_blink(time) { Reason::NOT_TRACKED } else { Reason::VALID })
        .collect();
    let fields = [
        Field::new("point", Type::array(&[2], Scalar::F32))
            .with_unit(Unit::ucum("{pixel}"))
            .with_element_names(["x", "y"])
            .with_role(Role::Gaze)
            .with_frame("front_image"),
        Field::new("pupil", Scalar::F32).with_unit(Unit::ucum("mm")),
    ];
    let batch = Batch::new(nanoseconds(&seconds), vec![floats(point, &[2])?, floats(pupil, &[])?]);
    let stream = Stream::signal(
        "gaze",
        HOST,
        Ratio::NANOSECOND,
        fields.map(|field| field.with_validity(Validity::PerField)).into(),
    );
    add(sink, stream, batch.with_validity(0, codes.clone()).with_validity(1, codes))
}

/// Raw counts, stamped in microseconds by a clock of its own that runs fast.
fn write_imu(sink: &mut dyn Sink) -> Result<()> {
    sink.add_clock(Clock::against("imu", HOST))?;
    let pairs = (0..=4 * SECONDS as usize).map(|index| {
        let host = index as f64 / 4.0;
        let times = nanoseconds(&[
            IMU_UPTIME + host * (1.0 + IMU_DRIFT),
            host + 40e-6 * noise(5, index),
            300e-6,
        ]);
        let mut pair = SyncPair::new(times[0], times[1]);
        pair.round_trip_ns = Some(times[2]);
        pair
    });
    sink.add_sync_pairs("imu", &pairs.collect::<Vec<_>>())?;
    let count = (SECONDS * 1000.0) as usize;
    let sensor = |name: &str, unit: &str, per_count: f64, value: &dyn Fn(usize, f64) -> f64| {
        let mut field =
            Field::new(name, Type::array(&[3], Scalar::I16)).with_unit(Unit::ucum(unit));
        field.conversion = vec![per_count];
        let counts = (0..3 * count).map(|at| {
            let seconds = (at / 3) as f64 / 1000.0 / (1.0 + IMU_DRIFT);
            (value(at % 3, seconds) / per_count + 6.0 * noise(6, at)) as i16
        });
        (
            field.with_element_names(["x", "y", "z"]).with_frame("imu"),
            Int16Array::from_iter_values(counts),
        )
    };
    let (accel, accel_counts) = sensor("accel", "m/s2", 9.80665 / 8192.0, &|axis, time| {
        [0.0, 0.0, 9.81][axis] - joint_angle(axis, time)
    });
    let (gyro, gyro_counts) =
        sensor("gyro", "rad/s", 1.0 / 3754.9, &|axis, time| joint_angle(axis, time + 1.4));
    let mut stream = Stream::signal("imu", "imu", "1/1000000".parse()?, vec![accel, gyro]);
    stream.rate = Some("1000".parse()?);
    let ticks: Vec<_> =
        (0..count as i64).map(|index| (IMU_UPTIME * 1e6) as i64 + 1000 * index).collect();
    add(
        sink,
        stream,
        Batch::new(
            ticks,
            vec![reshape(Arc::new(accel_counts), &[3])?, reshape(Arc::new(gyro_counts), &[3])?],
        ),
    )
}

fn write_gripper(sink: &mut dyn Sink) -> Result<()> {
    let mut stream = Stream::signal(
        "gripper",
        HOST,
        Ratio::NANOSECOND,
        vec![Field::new("opening", Scalar::F32).with_unit(Unit::ucum("mm"))],
    );
    stream.on_change = true;
    let openings = floats([80.0, 0.0].into_iter().cycle().take(7), &[])?;
    add(
        sink,
        stream,
        Batch::new(nanoseconds(&[0.0, 1.5, 3.4, 5.2, 7.3, 9.0, 11.1]), vec![openings]),
    )
}

fn write_labels(sink: &mut dyn Sink) -> Result<()> {
    let texts = |texts: &[&str]| vec![Arc::new(StringArray::from(texts.to_vec())) as ArrayRef];
    // The first two fall within one video frame.
    let events = texts(&["grasp", "contact", "release", "grasp", "release", "grasp", "release"]);
    let stream =
        Stream::events("events", HOST, Ratio::NANOSECOND, vec![Field::new("label", Type::Text)]);
    add(sink, stream, Batch::new(nanoseconds(&[1.505, 1.512, 3.4, 5.2, 7.3, 9.0, 11.1]), events))?;

    let tasks = texts(&["pick up the cube", "put the cube down", "pick up the cube"]);
    let ends = Arc::new(Int64Array::from(nanoseconds(&[3.9, 7.8, 11.7])));
    let stream = Stream::intervals(
        "episodes",
        HOST,
        Ratio::NANOSECOND,
        vec![Field::new("task", Type::Text)],
    );
    add(sink, stream, Batch::new(nanoseconds(&[0.5, 4.3, 8.2]), tasks).with_times(vec![ends]))
}
