//! Tells which values name a person or a computer.

/// Keys, in lower case and without `_`, `-` or spaces.
const PERSONAL: [(&str, &[&str]); 5] = [
    ("the host name", &["hostname", "host", "computer", "computername", "machinename", "pcname"]),
    ("the user name", &["user", "username", "login", "loginname"]),
    (
        "the address",
        &["v4address", "v6address", "ipaddress", "macaddress", "email", "emailaddress"],
    ),
    ("the name", &["firstname", "middlename", "lastname", "fullname", "surname", "technician"]),
    (
        "the patient's detail",
        &["patient", "patientname", "patientid", "patientcode", "hisid", "birthday", "birthdate"],
    ),
];
/// These are written in order to be published, so they get no warning.
const MEANT: [&str; 9] = [
    "experimenter",
    "operator",
    "author",
    "institution",
    "subject",
    "subjectid",
    "subjectname",
    "participant",
    "participantid",
];
/// Names that point at nobody, and that are words of other texts too.
const COMMON: [&str; 26] = [
    "0.0.0.0",
    "127.0.0.1",
    "admin",
    "administrator",
    "anonymous",
    "computer",
    "default",
    "false",
    "guest",
    "host",
    "jetson",
    "lab",
    "localhost",
    "none",
    "null",
    "nvidia",
    "public",
    "raspberrypi",
    "removed",
    "robot",
    "root",
    "shared",
    "true",
    "ubuntu",
    "unknown",
    "user",
];
const HOMES: [&str; 4] = ["/home/", "/users/", "/documents and settings/", "/run/media/"];

pub(super) struct Detail {
    pub what: &'static str,
    pub text: String,
    /// What drops it, without repeating it.
    pub pattern: String,
    pub is_meant: bool,
}

fn is_telling(text: &str) -> bool {
    text.chars().count() > 2
        && text.contains(|it: char| !it.is_ascii_digit())
        && text.contains(char::is_alphanumeric)
        && !COMMON.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// `keys` lead to the value.
pub(super) fn in_value(keys: &[String], value: &str) -> Vec<Detail> {
    let mut details = in_paths(value);
    let key = keys.last().and_then(|key| key.rsplit(['.', '/']).next()).unwrap_or_default();
    let word = key.to_lowercase().replace(['_', '-', ' '], "");
    let personal = PERSONAL.iter().find(|(_, words)| words.contains(&&*word));
    if (personal.is_some() || MEANT.contains(&&*word)) && is_telling(value) {
        details.push(Detail {
            what: personal.map_or("the name", |it| it.0),
            text: value.to_owned(),
            pattern: key.to_owned(),
            is_meant: personal.is_none(),
        });
    }
    details
}

/// The owners of the home folders that a text names.
fn in_paths(text: &str) -> Vec<Detail> {
    if !text.contains(['/', '\\']) {
        return Vec::new();
    }
    // Both keep every position.
    let folded = text.to_ascii_lowercase().replace('\\', "/");
    let owner = |at: usize, home: &str| {
        let before =
            folded[..at].rsplit([' ', '"', '\'', '=', ',', '>']).next().unwrap_or_default();
        let rest = &text[at + home.len()..];
        let is_in_name = |it: char| it.is_alphanumeric() || "._-@ ".contains(it);
        let (name, after) = rest.split_at(rest.find(|it| !is_in_name(it)).unwrap_or(rest.len()));
        let is_folder = after.starts_with(['/', '\\']);
        let is_path =
            !before.contains("http") && (is_folder || !before.ends_with(char::is_alphanumeric));
        let name = if is_folder { name } else { name.split(' ').next()?.trim_end_matches('.') };
        (is_path && is_telling(name)).then(|| Detail {
            what: "in a path, the user name",
            text: name.to_owned(),
            pattern: format!("*{home}*"),
            is_meant: false,
        })
    };
    let homes = HOMES.iter().flat_map(|home| folded.match_indices(home));
    homes.take(1000).filter_map(|(at, home)| owner(at, home)).collect()
}
