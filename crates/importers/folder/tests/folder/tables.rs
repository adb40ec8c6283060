//! Types, absence, times and errors in one table.

use std::fmt::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt64Type};
use ca3_core::{Kind, Reason, Unit};
use ca3_format::Notes;

use crate::table;

#[test]
fn zero_nan_and_absence_stay_apart() {
    let found = table("time_ms,a,b,n\n0,0,NaN,1\n1,,-inf,NA\n2,null,0.5,0\n").import();
    assert_eq!(found.fields("t"), ["a: i64", "b: f64", "n: i64"]);
    let batch = found.batch("t");
    assert_eq!(batch.codes(0), [0, Reason::MISSING, Reason::MISSING]);
    assert_eq!(found.stream("t").fields[1].validity, None);
    assert_eq!(format!("{:?}", found.numbers("t", 1)), "[NaN, -inf, 0.5]");
    assert_eq!(batch.codes(2), [0, Reason::MISSING, 0]);
    assert_eq!(found.ticks("t"), [0, 1_000_000, 2_000_000]);
    assert_eq!((found.utc_epoch(), found.notes), (None, Notes::default()));
}

#[test]
fn no_integer_is_changed() {
    let found = table(
        "time_s,signed,unsigned,mixed,huge\n\
         0,9007199254740993,18446744073709551615,9007199254740993,123456789012345678901234567\n\
         1,-9223372036854775808,1,0.5,1\n",
    )
    .import();
    assert_eq!(found.fields("t"), ["signed: i64", "unsigned: u64", "mixed: text", "huge: text"]);
    let values = found.batch("t").values;
    assert_eq!(values[0].as_primitive::<Int64Type>().values(), &[9_007_199_254_740_993, i64::MIN]);
    assert_eq!(values[1].as_primitive::<UInt64Type>().value(0), u64::MAX);
    assert_eq!(found.texts("t", 2), ["9007199254740993", "0.5"]);
    found.assert_warns("line 2: \"9007199254740993\" would be rounded");
}

#[test]
fn a_stray_word_is_named_and_kept() {
    let found = table("time_s;x\n0;1,5\n1;about 2\n").import();
    assert_eq!(found.texts("t", 0), ["1,5", "about 2"]);
    found.assert_warns("line 3: \"about 2\" is not a number");
}

#[test]
fn units_come_from_headers() {
    let found =
        table("Time (s),Accel X (g),x [px],v (a.u.),hand (left),hand (right)\n0,1,2,3,4,5\n");
    let found = found.import();
    let fields: Vec<_> =
        found.stream("t").fields.iter().map(|it| (&*it.name, it.unit.clone())).collect();
    let expected = [
        ("Accel X", Some(Unit::ucum("[g]"))),
        ("x", Some(Unit::ucum("{pixel}"))),
        ("v", Some(Unit::Unknown("a.u.".into()))),
        ("hand (left)", None),
        ("hand (right)", None),
    ];
    assert_eq!(fields, expected);
}

#[test]
fn text_alone_is_events_and_two_times_are_intervals() {
    let events = table("label,time_s\n#1,0\nNone,1\n\"two\nlines\",2\n").import();
    assert_eq!(events.stream("t").kind, Kind::Events);
    assert_eq!(events.texts("t", 0), ["#1", "None", "two\nlines"]);

    let intervals = table("task,start_s,end_s\npick,0.5,2\n").import();
    assert_eq!(intervals.stream("t").kind, Kind::Intervals);
    assert_eq!(intervals.ticks("t"), [500_000_000]);
    assert_eq!(intervals.batch("t").times[0].as_primitive::<Int64Type>().value(0), 2_000_000_000);
    table("start_s,end_s\n2,1\n").fails_with(&["line 2", "ends before"]);
}

#[test]
fn the_time_column_is_found_by_name_then_by_content() {
    for text in [
        "exposure_time_ms,x,host_time_ns\n5,1,1710507601000000000\n4,2,1710507602000000000\n",
        "T (°C),x,timestamp\n5,1,1710507601\n4,2,1710507602\n",
        "a,x,when\n5,1,2024-03-15T13:00:01Z\n4,2,2024-03-15T13:00:02Z\n",
        "a,header.stamp.sec,header.stamp.nanosec,x\n5,1710507601,0,1\n4,1710507602,0,2\n",
        "1710507601.0 5 1\n1710507602.0 4 2\n",
    ] {
        let found = table(text).import();
        assert_eq!(
            found.ticks("t"),
            [1_710_507_601_000_000_000, 1_710_507_602_000_000_000],
            "{text}"
        );
        assert_eq!(
            (found.numbers("t", 0), found.numbers("t", 1)),
            (vec![5., 4.], vec![1., 2.]),
            "{text}"
        );
        assert_eq!(found.utc_epoch(), Some(0));
    }
}

#[test]
fn each_ambiguity_names_the_flag_that_settles_it() {
    const DAY: i64 = 86_400_000_000_000;
    for (text, flag, value, tick, number) in [
        ("time,x\n5,1\n", "--time-unit", "ms", 5_000_000, 1.0),
        // Microseconds since start-up, which are as large as Unix seconds.
        ("time,x\n1700000000,1\n1700010000,1\n", "--time-unit", "us", 1_700_000_000_000, 1.0),
        ("a_time_ns,b_time_ns\n1,2\n3,4\n", "--time-column", "b_time_ns", 2, 1.0),
        ("time,x\n01/02/1970 00:00Z,1\n", "--date-order", "dmy", 31 * DAY, 1.0),
        ("time,x\n01/02/1970 00:00Z,1\n", "--date-order", "mdy", DAY, 1.0),
        ("time_s;x\n0;1,234\n", "--decimal", "comma", 0, 1.234),
        ("time_s;x\n0;1,234\n", "--decimal", "point", 0, 1234.0),
        ("time_s;x;y\n0;1.234;0,5\n", "--decimal", "point", 0, 1.234),
        ("time_s;x;y\n0.5;1.234;1.000,5\n", "--decimal", "comma", 500_000_000, 1234.0),
        ("time,x\n1970-01-02 02:00,1\n1970-01-02 00:01Z,1\n", "--time-zone", "+02:00", DAY, 1.0),
        ("x,y\n7,8\n", "--fps", "30", 0, 7.0),
    ] {
        let found = table(text).fails_with(&["t.csv", flag]).flag(flag, value).import();
        assert_eq!((found.ticks("t")[0], found.numbers("t", 0)[0]), (tick, number), "{text}");
    }
    table("time_s,x\n0,1\n")
        .flag("--time-column", "nope")
        .fails_with(&["--time-column", "\"time_s\""]);
    table("time_s,x\n0,1\n").flag("--time-unit", "days").fails_with(&["--time-unit", "days"]);
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for (rows, problem) in [
        ("2,3\n", "this row has 2"),
        ("2,3,4,5\n3,1,1\n", "this row has 4"),
        ("Total,3,4\n", "\"Total\" in the column \"time_s\" is not a time"),
        ("#N/A,3,4\n", "is not a time"),
        ("2,\"3,4\n3,1,1\n", "quote"),
        ("1e30,3,4\n", "too large"),
    ] {
        table(&format!("time_s,x,y\r\n0,1,2\r\n\r\n1,1,2\r\n{rows}"))
            .fails_with(&["t.csv", "line 5:", problem]);
    }
    table("time_s,x,y\n0,1\n1,1,2\n2,1,2\n").fails_with(&["line 2:"]);
    table("time_s,x\n0,1,5\n1,2,5\n").fails_with(&["line 2:"]);
    table("").fails_with(&["empty"]);
}

#[test]
fn a_header_alone_is_a_stream_without_samples() {
    let found = table("time;x [m];y\n").import();
    assert_eq!(
        (found.fields("t"), found.ticks("t")),
        (vec!["x: f64".into(), "y: f64".into()], vec![])
    );
}

#[test]
fn a_long_table_is_typed_by_its_last_row_and_cut_between_rows() {
    let rows = 60_000;
    let mut text = String::from(",time_ns,x,note\r\n");
    for row in 0..rows {
        write!(text, "{row},{row},{row},\"a long, long remark\r\nabout row {row} é\"\r\n").unwrap();
    }
    let found = table(&format!("{text}{rows},{rows},0.5,\r\n")).import();
    assert_eq!(found.fields("t"), ["x: f64", "note: text"]);
    assert!(found.ticks("t").into_iter().eq(0..=rows));
    let notes = (0..rows).map(|row| format!("a long, long remark\nabout row {row} é"));
    assert!(found.texts("t", 1).into_iter().eq(notes.chain([String::new()])));
    table(&format!("{text}1,2\r\n")).fails_with(&[&format!("line {}:", 2 * rows + 2)]);
}
