//! Each untidy form of a table gives the hash of its clean form.

use crate::{folder, table};

const CLEAN: &str = "time [s],x [m],count,label\n\
                     1710507601.25,1234.5,1200,open\n\
                     1710507601.5,-0.25,,café\n\
                     1710507602,nan,0,shut\n";

fn with_times(header: &str, times: [&str; 3]) -> String {
    let clean = ["1710507601.25", "1710507601.5", "1710507602"];
    let text = CLEAN.replace("time [s]", header);
    clean
        .into_iter()
        .zip(times)
        .fold(text, |text, (old, new)| text.replace(&format!("\n{old},"), &format!("\n{new},")))
}

#[test]
fn spellings_of_one_table_have_one_hash() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let quoted =
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
    let indexed = CLEAN
        .lines()
        .zip(["", "0", "1", "2"])
        .map(|(line, index)| format!("{index},{line}\n"))
        .collect();
    let forms = [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', ", "),
        CLEAN.replace(",,", ",NA,").replace(',', "   "),
        format!("# {}", CLEAN.replace(",,", ",NA,").replace(',', " ")),
        european.replace("1234,5", "1.234,5").replace("1200", "1.200"),
        european.replace("1234,5", "1\u{a0}234,5"),
        format!("sep=;\n{european}"),
        european,
        CLEAN.replace("1234.5", "\"1,234.5\"").replace("1200", "\"1,200\""),
        CLEAN.replace("1234.5", "+1.2345E+03").replace("-0.25", "−.25"),
        CLEAN.replace("nan", "-1.#IND").replace(",,", ",#N/A,"),
        CLEAN.replace("nan", "-NaN").replace(",,", ",NULL,"),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        CLEAN.replace(" [", "（").replace(']', "）"),
        CLEAN.replace('\n', ",\n"),
        format!("{header}\n{}", rows.replace('\n', ",\n")),
        format!("{header},\n{rows}"),
        CLEAN.replace('\n', "\n\n   \n,,,\n"),
        format!("{CLEAN}\0\0\0\0\0\0"),
        format!("#{CLEAN}"),
        format!("# logged at time 5, \"by hand\n// v2\n{header}\n# paused\n{rows}# end\n"),
        format!("Bench test 3\n\nRate,100\nStart time,10:00:00,,\n\n{CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
        CLEAN.replace("shut\n", &format!("shut\n{header}\n")),
        format!("time,x,count,label\ns,m,,\n{rows}"),
        format!("time,x,count,label\n[s],[m],[-],[]\n{rows}"),
        format!(",Position,,\n{CLEAN}"),
        quoted,
        indexed,
        with_times("timestamp", ["1710507601250", "1710507601500", "1710507602000"]),
        with_times("TimeUS", ["1710507601250000", "1.7105076015e15", "1710507602000000"]),
        with_times(
            "time",
            ["2024-03-15T13:00:01.25Z", "2024-03-15 18:30:01.5+05:30", "2024-03-15T09:00:02-0400"],
        ),
        with_times(
            "time",
            ["2024-03-15 13:00:01.25", "2024-03-15 13:00:01.5", "2024-03-15 13:00:02"],
        ),
        with_times(
            "Date,Time",
            ["15/03/2024,13:00:01.25", "15/03/2024,13:00:01.5", "15/03/2024,1:00:02 PM"],
        ),
    ];
    let clean = table(CLEAN).import();
    assert_eq!(clean.fields("t"), ["x: f64", "count: i64", "label: text"]);
    let differing = forms.iter().filter_map(|text| match table(text).try_all() {
        Ok(found) if found[0].1.hash() == clean.hash() && found[0].1.notes.losses.is_empty() => {
            None
        }
        Ok(found) => Some(format!("{text:?}: {:?}", found[0].1.fields("t"))),
        Err(error) => Some(format!("{text:?}: {error}")),
    });
    let differing: Vec<_> = differing.collect();
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}

#[test]
fn encodings_and_places_do_not_change_the_hash() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    let clean = table(CLEAN).import().hash();
    for (name, bytes) in [
        ("t.csv", utf16(&marked, u16::to_le_bytes)),
        ("t.csv", utf16(&marked, u16::to_be_bytes)),
        ("t.csv", utf16(CLEAN, u16::to_le_bytes)),
        ("t.csv", CLEAN.chars().map(|c| c as u8).collect()),
        ("t.CSV", CLEAN.into()),
        ("t.txt", CLEAN.into()),
        ("logs (copy 2)/t.csv", CLEAN.into()),
        ("t/data.csv", CLEAN.into()),
    ] {
        assert_eq!(folder(&[]).with(name, bytes).import().hash(), clean, "{name}");
    }
}

#[test]
fn a_long_text_is_not_cut_inside_a_character_or_a_line_end() {
    for padding in 0..6 {
        let rows: String = (0..30_000).map(|row| format!("{row},é€\r\n")).collect();
        let text = format!("time_s,note{}\r\n{rows}bad,row\r\n", " ".repeat(padding));
        table(&text).fails_with(&["line 30002:"]);
    }
}

#[test]
fn narrow_tables_are_not_misread() {
    let one_column = table("time_s\n0,5\n1,25\n").import();
    assert_eq!(one_column.ticks("t"), [500_000_000, 1_250_000_000]);
    let lists = table("time_s,ids\n0.5,1;2;3\n1.5,4;5;6\n").import();
    assert_eq!(lists.texts("t", 0), ["1;2;3", "4;5;6"]);
    let below_details = table("rate,100\ngain,2\nlabel,time_s\nopen,1\nshut,2\n").import();
    assert_eq!(below_details.texts("t", 0), ["open", "shut"]);
    below_details.assert_warns("2 lines above the table");
    let holed = table("x,when\n,2024-03-15T13:00:01Z\n5,2024-03-15T13:00:02Z\n").import();
    assert_eq!((holed.fields("t"), holed.ticks("t").len()), (vec!["x: i64".into()], 2));
    let array = table(",0,1\n2024-03-15T13:00:01Z,6,7\n").import();
    assert_eq!(array.fields("t"), ["0: i64", "1: i64"]);
    let numbered = table("time_s,0,1\n5,6,7\n").import();
    assert_eq!(numbered.fields("t"), ["0: i64", "1: i64"]);
}

#[test]
fn damaged_text_is_read_or_refused_by_name() {
    let pieces = [
        "\"", ",", ";", "\n", "\r", "\t", " ", "#", "é", "e9", "-", ".", ":", "[", ")", "\0", "NA",
        "",
    ];
    let dated = with_times("Date,Time", ["15/03/2024,13:00:01"; 3]);
    let mut state = 7_usize;
    let mut below = |limit: usize| {
        state = (state * 75 + 74) % 65_537;
        state % limit
    };
    for round in 0..400 {
        let mut text: Vec<_> = [CLEAN, &dated][round % 2].chars().map(String::from).collect();
        for _ in 0..=below(6) {
            let at = below(text.len());
            text[at] = pieces[below(pieces.len())].into();
        }
        text.truncate(if round % 5 == 0 { below(text.len()) } else { usize::MAX });
        if let Err(error) = table(&text.concat()).try_all() {
            assert!(error.to_string().contains("t.csv"), "{:?}: {error}", text.concat());
        }
    }
}
