use ca3_timesync::Error;

use super::*;

/// Uses most parts of a plan. The streams are added in the order given.
fn rig(order: [&str; 3]) -> MemoryRecording {
    let mut recording = recording();
    let mut clock = Clock::against("device", "host");
    let device = |time: i64| time + time / 20_000 + if time > 900 * MS { SECOND } else { 0 };
    let instants = even(0, 10.0, 20);
    let noisy = jittered(instants.clone(), 20_000, 1);
    clock.pairs = instants
        .iter()
        .zip(noisy)
        .map(|(&time, other)| SyncPair::new(device(time), other))
        .collect();
    clock.pairs[4].other_ns += 50 * MS;
    recording.add_clock(clock).unwrap();
    for name in order {
        match name {
            "cam" => add_camera(&mut recording, name, &jittered(even(0, 10.0, 20), MS, 2)),
            "imu" => add(
                &mut recording,
                signal(name, "device"),
                &even(0, 40.0, 80).into_iter().map(device).collect::<Vec<_>>(),
            ),
            _ => add_signal(&mut recording, name, &jittered(even(0, 20.0, 40), 5 * MS, 3)),
        };
    }
    recording
}

fn resolved(recording: &MemoryRecording) -> Alignment {
    align_with(
        recording,
        json!({"align": {"imu": "window", "pose": "linear"}, "dejitter": {"pose": true}}),
    )
}

#[test]
fn neither_plan_nor_table_depends_on_the_order_of_the_streams() {
    let (first, second) =
        (resolved(&rig(["cam", "imu", "pose"])), resolved(&rig(["pose", "cam", "imu"])));
    assert_eq!((first.plan(), table(&first)), (second.plan(), table(&second)));
    let text = serde_json::to_string(first.plan()).unwrap();
    assert!(text.len() < 2000 && !text.contains('.'), "{text}");
}

#[test]
fn replay_takes_the_stored_knots_and_fits_nothing() {
    let recording = rig(["cam", "imu", "pose"]);
    let alignment = resolved(&recording);
    let mut plan = alignment.plan().clone();
    plan.clocks[0].pieces[0].knots.iter_mut().for_each(|knot| knot.other_ns += 3);
    let time = |alignment: &Alignment| alignment.matched(1, 2).unwrap().time_ns;
    assert_eq!(time(&Alignment::replay(&recording, &plan).unwrap()), time(&alignment) + 3);
}

#[test]
fn a_newer_or_foreign_plan_is_refused() {
    let recording = rig(["cam", "imu", "pose"]);
    let mut plan = resolved(&recording).plan().clone();
    assert!(matches!(
        Alignment::replay(&rig(["cam", "imu", "gaze"]), &plan),
        Err(Error::BadPlan(_))
    ));
    plan.rows.count += 1;
    assert!(matches!(Alignment::replay(&recording, &plan), Err(Error::BadPlan(_))));
    assert_eq!(plan.version, 1);
    plan.version = Plan::VERSION + 1;
    assert!(matches!(
        Alignment::replay(&recording, &plan),
        Err(Error::PlanVersion { found: 4, .. })
    ));
}

fn pointers(value: &Value, here: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(map) => map.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(list) => {
            list.iter().enumerate().map(|(n, value)| (n.to_string(), value)).collect()
        }
        _ => Vec::new(),
    };
    let below = children.iter().flat_map(|(key, value)| pointers(value, &format!("{here}/{key}")));
    below.chain([here.to_owned()]).collect()
}

#[test]
fn no_damaged_plan_causes_a_panic() {
    let recording = rig(["cam", "imu", "pose"]);
    let damages = json!([
        0,
        1,
        -1,
        i64::MAX,
        i64::MIN,
        u64::MAX,
        u32::MAX,
        1i64 << 61,
        null,
        [],
        "host",
        "device",
        "hold",
        "uniform-runs",
        "1/9223372036854775807",
        "1000000000"
    ]);
    let (mut refused, mut replayed) = (0, 0);
    for alignment in
        [resolved(&recording), align_with(&recording, json!({"fps": 7, "align": {"imu": "mean"}}))]
    {
        let sound = serde_json::to_value(alignment.plan()).unwrap();
        for pointer in pointers(&sound, "") {
            for damage in damages.as_array().unwrap() {
                let mut damaged = sound.clone();
                *damaged.pointer_mut(&pointer).unwrap() = damage.clone();
                let Ok(plan) = serde_json::from_value::<Plan>(damaged) else { continue };
                let Ok(alignment) = Alignment::replay(&recording, &plan) else {
                    refused += 1;
                    continue;
                };
                assert_eq!(table(&alignment).num_rows() as u64, alignment.summary().rows);
                (1..3).for_each(|stream| alignment.values(&recording, stream).for_each(drop));
                replayed += 1;
            }
        }
    }
    assert!(refused > 100 && replayed > 100, "{refused} and {replayed}");
}
