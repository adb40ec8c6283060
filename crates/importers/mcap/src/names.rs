use std::collections::HashSet;

/// Hands out names that are distinct and not empty.
#[derive(Default)]
pub(crate) struct Names(HashSet<String>);

impl Names {
    /// The name itself if it is free, else the first free of `name#2`, `name#3`, ...
    pub fn claim(&mut self, name: &str) -> String {
        let name = if name.is_empty() { "unnamed" } else { name };
        let mut candidate = name.to_owned();
        let mut number = 1;
        while !self.0.insert(candidate.clone()) {
            number += 1;
            candidate = format!("{name}#{number}");
        }
        candidate
    }
}
