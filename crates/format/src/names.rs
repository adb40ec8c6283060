//! Names made safe for files and columns, by percent-encoding. Decoding always gives the name back,
//! unless it was too long for a file and had to be cut.

use std::collections::HashSet;

use ca3_core::{Catalog, Hash};

use crate::derived_columns;

/// Leaves room in a 255-byte file name for a prefix and an extension.
const LONGEST: usize = 200;
const WINDOWS_DEVICES: [&str; 4] = ["con", "prn", "aux", "nul"];

/// What follows a field's name in the name of its validity column.
pub const VALIDITY_SUFFIX: &str = ".validity";

/// Gives out names that are safe and differ from each other, even where case is ignored.
#[derive(Debug, Clone, Default)]
pub struct Namespace {
    taken: HashSet<String>,
}

impl Namespace {
    /// A namespace that never gives out these words.
    pub fn reserving<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self { taken: words.into_iter().map(str::to_lowercase).collect() }
    }

    /// The name itself if it is plain and free. Otherwise its unsafe characters are encoded, and then as
    /// many from its start as it takes.
    pub fn claim(&mut self, name: &str) -> String {
        self.claim_with(name, |safe| vec![safe.to_owned()])
    }

    /// As [`Self::claim`], for a name that is used only through the names derived from it.
    pub fn claim_with(&mut self, name: &str, derived: impl Fn(&str) -> Vec<String>) -> String {
        let mut forced = 0;
        loop {
            let safe = encode(name, forced);
            let keys: Vec<_> = derived(&safe).iter().map(|key| key.to_lowercase()).collect();
            if !keys.iter().any(|key| self.taken.contains(key)) {
                self.taken.extend(keys);
                return safe;
            }
            forced += 1;
        }
    }
}

fn encode(name: &str, forced: usize) -> String {
    let stem = name.split('.').next().unwrap_or_default().to_lowercase();
    let is_port = matches!(
        stem.as_bytes(),
        [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    );
    let forced = forced + usize::from(is_port || WINDOWS_DEVICES.contains(&stem.as_str()));
    let mut safe = String::new();
    for (position, (offset, c)) in name.char_indices().enumerate() {
        // A leading sign would start a formula in a spreadsheet, or an option in a command. Some
        // spreadsheets start a new cell at a semicolon.
        let is_unsafe = c.is_control()
            || "%/\\:*?\"<>|;".contains(c)
            || (position == 0 && ". =+-@".contains(c))
            || (offset + c.len_utf8() == name.len() && ". ".contains(c));
        if is_unsafe || position < forced {
            safe.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            safe.push(c);
        }
    }
    // More than every character is forced only for a name that was claimed before.
    if safe.len() > LONGEST || name.is_empty() || forced > name.chars().count() {
        let cut = (0..=safe.len().min(LONGEST - 18))
            .rfind(|&end| safe.is_char_boundary(end))
            .unwrap_or(0);
        safe = format!("{}%~{:.16}", &safe[..cut], Hash::of(format!("{forced} {name}").as_bytes()));
    }
    safe
}

/// The name behind a safe name.
pub fn original_name(safe: &str) -> String {
    let mut parts = safe.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let byte = part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend(&part.as_bytes()[if byte.is_some() { 2 } else { 0 }..]);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The safe names of a recording's streams and columns, in catalog order.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Names {
    /// Each stream's name, for its files and as the prefix of its columns.
    pub streams: Vec<String>,
    /// Each stream's fields.
    pub fields: Vec<Vec<String>>,
    /// Each stream's further time columns.
    pub times: Vec<Vec<String>>,
}

impl Names {
    /// Names are given out in the order of the streams' own names, so they do not depend on the order in
    /// which streams were declared.
    pub fn of(catalog: &Catalog) -> Self {
        let count = catalog.streams.len();
        let mut names = Self {
            streams: vec![String::new(); count],
            fields: vec![Vec::new(); count],
            times: vec![Vec::new(); count],
        };
        let mut by_name: Vec<_> = catalog.streams.iter().enumerate().collect();
        by_name.sort_by_key(|(_, stream)| &stream.name);
        // One namespace of `<stream>.<column>` keeps the aligned table's columns distinct too.
        let (mut streams, mut columns) = (Namespace::default(), Namespace::default());
        for (index, stream) in by_name {
            let prefix = streams.claim(&stream.name);
            let reserved = derived_columns(stream.kind).iter().chain(&["tick"]);
            columns.taken.extend(reserved.map(|word| format!("{prefix}.{word}").to_lowercase()));
            let mut claim = |name: &String| {
                columns.claim_with(name, |safe| {
                    vec![format!("{prefix}.{safe}"), format!("{prefix}.{safe}{VALIDITY_SUFFIX}")]
                })
            };
            names.fields[index] = stream.fields.iter().map(|field| claim(&field.name)).collect();
            names.times[index] = stream.times.iter().map(|column| claim(&column.name)).collect();
            names.streams[index] = prefix;
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use ca3_core::{Clock, Field, Ratio, Scalar, Stream};

    use super::*;

    #[test]
    fn plain_names_are_left_alone() {
        for name in ["imu", "gyro x", "observation.state", "眼", "a[0]", "left-arm_2"] {
            assert_eq!(Namespace::default().claim(name), name);
        }
    }

    #[test]
    fn unsafe_names_are_encoded() {
        let cases = [
            ("/tf", "%2Ftf"),
            ("..", "%2E%2E"),
            ("=1+1", "%3D1+1"),
            ("a;=1", "a%3B=1"),
            ("50%", "50%25"),
            ("a\0", "a%00"),
            ("NUL", "%4EUL"),
        ];
        for (name, safe) in cases {
            assert_eq!(Namespace::default().claim(name), safe);
            assert_eq!(original_name(safe), name);
        }
    }

    #[test]
    fn names_stay_distinct_whatever_their_case_or_length() {
        let mut namespace = Namespace::default();
        let long = "é".repeat(300);
        let names = ["imu", "IMU", "imu", "x", "x", "x", "", "", &long, &format!("{long}2")]
            .map(|name| namespace.claim(name));
        assert_eq!(names[..2], ["imu", "%49MU"]);
        assert_eq!(
            names.iter().map(|name| name.to_lowercase()).collect::<HashSet<_>>().len(),
            names.len()
        );
        assert!(names.iter().all(|name| (1..=LONGEST).contains(&name.len())));
    }

    #[test]
    fn fields_keep_clear_of_reserved_and_joined_names() {
        let mut catalog = Catalog::default();
        catalog.add_clock(Clock::reference("host")).unwrap();
        for (name, fields) in [("a.b", &["c"][..]), ("a", &["tick", "x", "x.validity", "b.c"])] {
            let fields = fields.iter().map(|name| Field::new(*name, Scalar::U8)).collect();
            catalog.add_stream(Stream::signal(name, "host", Ratio::ONE, fields)).unwrap();
        }
        assert_eq!(
            Names::of(&catalog).fields,
            [vec!["%63"], vec!["%74ick", "x", "%78.validity", "b.c"]]
        );
    }
}
