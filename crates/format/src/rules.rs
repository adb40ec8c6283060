//! The versions of corrected behaviour, by which a later release still understands what an earlier one wrote.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A version of something that a target derives, such as what fills a gap. Version 1 is never recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    name: &'static str,
    version: u32,
}

impl Rule {
    /// A rule in one of its versions.
    pub const fn new(name: &'static str, version: u32) -> Self {
        Self { name, version }
    }
}

/// The corrected rules by which some files were written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rules(BTreeMap<String, u32>);

impl Rules {
    /// Whether this version of a rule was applied, or a later one.
    pub fn has(&self, rule: Rule) -> bool {
        self.0.get(rule.name).map_or(1, |&version| version) >= rule.version
    }

    /// Whether every rule is in its first version.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The name and the version of a rule that is newer than the `known` ones.
    pub fn unknown(&self, known: &[Rule]) -> Option<(&str, u32)> {
        let is_known =
            |name, version| known.iter().any(|it| it.name == name && it.version >= version);
        let mut rules = self.0.iter().map(|(name, &version)| (name.as_str(), version));
        rules.find(|&(name, version)| !is_known(name, version))
    }

    pub(crate) fn add(&mut self, rule: Rule) {
        if !self.has(rule) {
            self.0.insert(rule.name.to_owned(), rule.version);
        }
    }
}

/// A version of an importer. It rises with each correction that changes the hash that an input imports to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Revision(pub u32);

impl Revision {
    /// An importer as it was first released.
    pub const FIRST: Self = Self(1);
    /// With every correction that there is.
    pub const NEWEST: Self = Self(u32::MAX);

    /// Whether it is [`Self::FIRST`], which is never recorded.
    pub fn is_first(&self) -> bool {
        *self == Self::FIRST
    }
}

impl Default for Revision {
    fn default() -> Self {
        Self::FIRST
    }
}
