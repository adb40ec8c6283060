//! Warnings that the rows may not mean what the recording meant.
//!
//! Each is a notice of an export, and a finding of its own kind in `ca3 check`.

use crate::{Alignment, arrival, bursts, disorder, files, regular, shifts, unmet};

const MOST_NAMES: usize = 4;

/// Something in a recording that allows two readings, or none that is sound.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Doubt {
    /// A word that scripts can rely on. `docs/report.md` lists them.
    pub kind: &'static str,
    /// The stream that it is about, if it is about one.
    pub stream: Option<String>,
    /// The cause, and the flag that settles it.
    pub message: String,
    /// Whether the times are known to be wrong, so that a check fails.
    pub is_fault: bool,
}

impl Doubt {
    pub(crate) fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, stream: None, message: message.into(), is_fault: false }
    }

    pub(crate) fn about(self, stream: &str) -> Self {
        Self { stream: Some(stream.to_owned()), ..self }
    }
}

/// Some names, as a list in a sentence.
pub(crate) fn first_few<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = names.len().saturating_sub(MOST_NAMES);
    let listed: Vec<_> = names.take(MOST_NAMES).map(|name| format!("{name:?}")).collect();
    listed.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// A stream's name as one word of a command line.
pub(crate) fn shell_word(name: &str) -> String {
    let is_plain = name.chars().all(|it| it.is_alphanumeric() || "/_-.:+".contains(it));
    if is_plain { name.to_owned() } else { format!("'{}'", name.replace('\'', r"'\''")) }
}

impl Alignment {
    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        let mut doubts = self.remarks.doubts.clone();
        doubts.extend(shifts::doubts(self));
        doubts.extend(shifts::leap_doubt(self));
        doubts.extend(arrival::doubts(self));
        doubts.extend(self.by_name().filter_map(|(_, it)| bursts::doubt(it, &self.plan)));
        doubts.extend(self.by_name().flat_map(|(_, it)| regular::doubts(it)));
        doubts.extend(files::doubt(self));
        doubts.extend(unmet::doubts(self));
        let matched = self.by_name().filter(|(_, aligned)| aligned.plan.policy.is_some());
        for doubt in matched.filter_map(|(_, aligned)| disorder::doubt(aligned)) {
            // Disorder makes a steady rate look uneven, and is the cause to name.
            doubts.retain(|other| other.kind != "changing-rate" || other.stream != doubt.stream);
            doubts.push(doubt);
        }
        let is_unused = |name: &String| self.remarks.unused.contains(name);
        doubts.retain(|it| it.kind != "falls-silent" || !it.stream.as_ref().is_some_and(is_unused));
        doubts
    }
}
