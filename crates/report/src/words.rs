//! Numbers and names as a sentence has them. `page/format.js` writes times in the same way.

const UNITS: [(&str, f64); 8] = [
    ("years", 365.25 * 86_400e9),
    ("days", 86_400e9),
    ("h", 3600e9),
    ("min", 60e9),
    ("s", 1e9),
    ("ms", 1e6),
    ("µs", 1e3),
    ("ns", 1.0),
];

/// About three significant digits.
pub(crate) fn number(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    let text = format!("{value:.*}", decimals.clamp(0.0, 9.0) as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

pub(crate) fn duration(ns: i64) -> String {
    let ns = ns as f64;
    // 90 s reads better than 1.5 min.
    let fits = |length: f64| ns.abs() >= if length > 1e9 { 2.0 * length } else { length };
    let (unit, length) = UNITS.into_iter().find(|&(_, length)| fits(length)).unwrap_or(("ms", 1e6));
    format!("{} {unit}", number(ns / length))
}

/// A time on the timeline: `4.25 s`, `30:04.25`, `2:30:04.25` or `3 d 2:30:04.25`.
pub(crate) fn moment(ns: i64) -> String {
    let hundredths = (ns.unsigned_abs() + 5_000_000) / 10_000_000;
    let sign = if ns < 0 && hundredths > 0 { "-" } else { "" };
    let (all, part) = (hundredths / 100, hundredths % 100);
    let (days, hours, minutes, seconds) = (all / 86_400, all / 3600 % 24, all / 60 % 60, all % 60);
    match all {
        0..60 => format!("{sign}{seconds}.{part:02} s"),
        60..3600 => format!("{sign}{minutes}:{seconds:02}.{part:02}"),
        3600..86_400 => format!("{sign}{hours}:{minutes:02}:{seconds:02}.{part:02}"),
        _ => format!("{sign}{days} d {hours}:{minutes:02}:{seconds:02}.{part:02}"),
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{}%", number(100.0 * share))
}

/// A number with its noun, in the plural where that is due.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

pub(crate) fn times(count: u64) -> String {
    if count == 1 { "once".to_owned() } else { format!("{count} times") }
}

/// The first `most` characters, with a mark if there are more.
pub fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A name from a file, short enough for a sentence and on one line.
pub(crate) fn name(text: &str) -> String {
    clipped(text, 120).replace(char::is_control, "\u{fffd}")
}

/// The first few of some names.
pub(crate) fn listed(names: &[String]) -> String {
    let first = Vec::from_iter(names.iter().take(4).map(|it| name(it))).join(", ");
    if names.len() > 4 { format!("{first} and {} more", names.len() - 4) } else { first }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_rounded_and_never_overflow() {
        let lengths = [0, 999, 33_366_667, 1_060_000_000, 90_000_000_000, i64::MAX].map(duration);
        assert_eq!(lengths, ["0 ms", "999 ns", "33.4 ms", "1.06 s", "90 s", "292 years"]);
        let moments = [-1, -340_000_000, 59_999_000_000, 3_723_040_000_000].map(moment);
        assert_eq!(moments, ["0.00 s", "-0.34 s", "1:00.00", "1:02:03.04"]);
        assert!(moment(i64::MIN).starts_with("-106751 d"));
    }
}
