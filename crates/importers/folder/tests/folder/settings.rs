//! recording.toml.

use ca3_core::{Handedness, Kind, Reason, Recording, Role, Unit, Validity};

use crate::folder;

const IMU: (&str, &str) = (
    "imu.csv",
    "n,gx [rad/s],gy [rad/s],qw,qx,qy,qz,raw,ok\n5,1,2,1,0,0,0,7.0,True\n6,,4,0,1,0,0,8,false\n",
);
const SETTINGS: &str = r#"
task = "pick"
[metadata]
rig = { id = 7 }
operator = "A"
[frames.body]
axes = ["forward", "left", "up"]
parent = "world"
translation = [0, 0, 1.5]
[frames.world]
handedness = "right"
[streams.imu]
time_column = "n"
time_unit = "ms"
rate = 29.97
on_change = true
frame = { gyro = "body" }
vectors = { gyro = ["gx", "gy"] }
quaternions = { pose = ["qw", "qx", "qy", "qz"] }
types = { gyro = "f32", raw = "i16", ok = "bool" }
units = { raw = "µV" }
conversion = { raw = 0.5 }
"#;

#[test]
fn settings_describe_streams() {
    let found = folder(&[IMU, ("recording.toml", SETTINGS)]).import();
    assert_eq!(found.fields("imu"), ["gyro: f32[2]", "pose: i64[4]", "raw: i16", "ok: bool"]);
    assert_eq!(found.ticks("imu"), [5_000_000, 6_000_000]);
    assert_eq!(
        (found.numbers("imu", 0), found.numbers("imu", 3)),
        (vec![1., 2., 0., 4.], vec![1., 0.])
    );
    assert_eq!(found.batch("imu").codes(0), [0, 0, Reason::MISSING, 0]);

    let stream = found.stream("imu");
    let [gyro, pose, raw, _] = &stream.fields[..] else { panic!() };
    assert_eq!((stream.on_change, stream.rate.unwrap().to_string()), (true, "2997/100".into()));
    assert_eq!(
        (&gyro.unit, gyro.validity),
        (&Some(Unit::ucum("rad/s")), Some(Validity::PerElement))
    );
    assert_eq!(
        (gyro.frame.as_deref(), gyro.element_names.join(" ")),
        (Some("body"), "gx gy".into())
    );
    assert_eq!(pose.role, Some(Role::QuaternionWxyz));
    assert_eq!((&raw.unit, raw.scale(0)), (&Some(Unit::ucum("uV")), (0.5, 0.0)));

    let catalog = found.recording.catalog();
    let metadata: Vec<_> =
        catalog.metadata.iter().map(|(key, value)| format!("{key}={value}")).collect();
    assert_eq!(metadata, ["task=pick", "operator=A", "rig.id=7"]);
    let body = catalog.frame("body").unwrap();
    assert_eq!(
        (body.handedness, body.transform.unwrap().translation),
        (Handedness::Right, [0., 0., 1.5])
    );
}

#[test]
fn a_table_with_no_header_takes_names_and_a_kind() {
    let settings = "[streams.a]\ncolumns = ['time_s', 'code']\nkind = 'events'";
    let found = folder(&[("a.txt", "0.5 3\n1.5 4\n"), ("recording.toml", settings)]).import();
    assert_eq!(
        (found.stream("a").kind, found.fields("a")),
        (Kind::Events, vec!["code: i64".into()])
    );
}

#[test]
fn fixed_words_have_any_case_and_names_and_units_their_own() {
    let settings = format!(
        "start = '2024-03-15t14:00:00 utc+1'{SETTINGS}kind = 'signal'\nrole = {{ gyro = 'position' }}"
    )
    .replace(r#"["qw", "qx", "qy", "qz"]"#, "{ w = 'qw', x = 'qx', y = 'qy', z = 'qz' }");
    let with = |old: &str, new: &str| {
        assert!(settings.contains(old), "{old}");
        folder(&[IMU, ("recording.toml", &settings.replace(old, new))])
    };
    let lower = with("task", "task").import();
    assert_eq!(lower.utc_epoch(), Some(1_710_507_600_000_000_000));
    for new in ["Forward", "RIGHT", "\"MS\"", "F32", "Bool", "SIGNAL", "Position", "{ W =", "Utc"] {
        assert_eq!(with(&new.to_lowercase(), new).import().hash(), lower.hash(), "{new}");
    }

    let unit = |text| with("µV", text).import().stream("imu").fields[2].unit.clone();
    assert_eq!([unit("mV"), unit("MV")], ["mV", "MV"].map(|it| Some(Unit::ucum(it))));
    with("[streams.imu]", "[streams.IMU]").fails_with(&["no stream \"IMU\"", "as \"imu\""]);
    with("gyro = \"body\"", "gyro = \"Body\"").fails_with(&["[frames.Body]"]);
}

#[test]
fn mistakes_are_named() {
    for (old, new, parts) in [
        ("on_change", "onchange", &["recording.toml", "line 16", "onchange"][..]),
        ("\"f32\"", "\"real\"", &["line 20", "\"real\" is not one of"]),
        ("[streams.imu]", "[streams.gyro]\n[streams.imu]", &["no stream \"gyro\"", "\"imu\""]),
        ("\"gy\"]", "\"gz\"]", &["imu.csv", "\"gz\""]),
        ("{ raw = 0.5 }", "{ row = 0.5 }", &["no field \"row\""]),
        ("\"qw\", \"qx\"", "\"qx\", \"qw\"", &["quaternion"]),
        ("gyro = \"body\"", "gyro = \"hand\"", &["[frames.hand]"]),
        ("parent =", "handedness = \"left\"\nparent =", &["recording.toml", "right-handed"]),
        ("raw = \"i16\"", "raw = \"bool\"", &["imu.csv", "line 2", "\"7.0\""]),
        ("raw = \"µV\"", "gx = \"deg/s\"", &["differ in their units"]),
        ("task = \"pick\"", "start = 2024-03-15T10:00:00", &["zone"]),
    ] {
        folder(&[IMU, ("recording.toml", &SETTINGS.replace(old, new))]).fails_with(parts);
    }
}
