//! Names that ROS 2 accepts, for topics, types and members.

use ca3_ingest::Distinct;

/// The longest word that is kept. ROS takes topics of up to 247 characters.
const LONGEST: usize = 100;

/// Hands out names that differ from each other.
#[derive(Default)]
pub(super) struct Names(Distinct);

impl Names {
    pub fn reserve(&mut self, name: &str) {
        self.0.reserve(name);
    }

    /// Slashes and dots part its levels.
    pub fn topic(&mut self, stream: &str) -> String {
        let levels = stream.split(['/', '.']).map(plain).filter(|level| !level.is_empty());
        let mut topic: String = levels.map(|level| format!("/{}", lettered(level, "n"))).collect();
        topic.truncate(2 * LONGEST);
        self.0.claim_with(
            if topic.is_empty() { "/stream" } else { topic.trim_end_matches(['/', '_']) },
            "_",
        )
    }

    pub fn below(&mut self, topic: &str, level: &str) -> String {
        self.0.claim_with(&format!("{topic}/{level}"), "_")
    }

    /// `GripperState` for `/gripper/state`.
    pub fn type_name(&mut self, name: &str) -> String {
        let capital = |word: &str| {
            word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default()
        };
        self.0.claim_with(&lettered(plain(name).split('_').map(capital).collect(), "Type"), "N")
    }

    pub fn member(&mut self, name: &str) -> String {
        let name = lettered(plain(name).to_lowercase(), "field_");
        self.0.claim_with(name.trim_end_matches('_'), "_")
    }
}

/// The runs of ASCII letters and digits, with an underscore between them.
fn plain(name: &str) -> String {
    let runs =
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|run| !run.is_empty());
    let mut plain = runs.collect::<Vec<_>>().join("_");
    plain.truncate(LONGEST);
    plain.trim_end_matches('_').to_owned()
}

fn lettered(name: String, prefix: &str) -> String {
    match name.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
        true => name,
        false => format!("{prefix}{name}"),
    }
}
