//! Warnings and losses.

use serde::{Deserialize, Serialize};

/// What the user should hear about work that succeeded.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Notes {
    /// Worth knowing; nothing is lost.
    pub warnings: Vec<String>,
    /// What was left behind, by name. Any of these makes a command exit with 3.
    pub losses: Vec<String>,
    /// The warnings that are about an input that can be read in two ways. `ca3 check` finds fault with them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    /// What an input holds beside the recording, such as a table's title. It only keeps the input from deletion.
    #[serde(skip)]
    #[doc(hidden)]
    pub passed_over: Vec<String>,
    /// Whether the input names further files, so that its own bytes do not tell whether it has changed.
    #[serde(skip)]
    #[doc(hidden)]
    pub points_elsewhere: bool,
}

impl Notes {
    /// Adds a warning.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Names something that was left behind.
    pub fn lose(&mut self, loss: impl Into<String>) {
        self.losses.push(loss.into());
    }

    /// Warns that an input can be read in two ways. The text names the cause, and the flag that settles it.
    pub fn doubt(&mut self, doubt: impl Into<String>) {
        let doubt = doubt.into();
        self.warnings.push(doubt.clone());
        self.doubts.push(doubt);
    }

    /// Names something that is no part of the recording, and that `--delete-source` would destroy.
    pub fn pass_over(&mut self, what: impl Into<String>) {
        self.passed_over.push(what.into());
    }

    /// Adds other notes to these.
    pub fn extend(&mut self, other: Self) {
        self.warnings.extend(other.warnings);
        self.losses.extend(other.losses);
        self.doubts.extend(other.doubts);
        self.passed_over.extend(other.passed_over);
        self.points_elsewhere |= other.points_elsewhere;
    }
}
