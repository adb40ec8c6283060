//! Column names and the units in them.

use ca3_core::{Unit, units};

/// One cell of a header.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Heading {
    /// The whole cell.
    pub text: String,
    /// The cell without its unit. Empty for a column that has no name.
    pub name: String,
    /// The unit as written, or empty.
    pub unit: String,
}

impl Heading {
    /// Reads `x`, `x [px]` or `Gyroscope X (deg/s)`. The brackets of `q[0]` hold an index.
    pub fn new(text: &str) -> Self {
        let text = text.trim();
        let is_index = |unit: &str| !unit.is_empty() && unit.bytes().all(|b| b.is_ascii_digit());
        let (name, unit) = split_brackets(text)
            .filter(|(name, unit)| {
                !name.trim().is_empty()
                    && (!is_index(unit) || (*unit == "1" && name.ends_with(' ')))
            })
            .unwrap_or((text, ""));
        let name = if unit.is_empty() { name } else { name.trim_end_matches('_') };
        Self { text: text.to_owned(), name: name.trim().to_owned(), unit: unit.trim().to_owned() }
    }

    /// Whether a user's word means this column.
    pub fn is_called(&self, word: &str) -> bool {
        !word.is_empty() && (self.name == word || self.text == word)
    }
}

/// What stands before a text's last pair of brackets, and what is inside them.
pub fn split_brackets(text: &str) -> Option<(&str, &str)> {
    let (open, close) = [('[', ']'), ('(', ')')].into_iter().find(|pair| text.ends_with(pair.1))?;
    let mut depth = 0;
    let start = text.rfind(|c| {
        depth += i32::from(c == close) - i32::from(c == open);
        depth == 0
    })?;
    Some((&text[..start], &text[start + 1..text.len() - 1]))
}

/// Whether a text is a unit that is known whatever it measures.
pub fn is_known_unit(text: &str) -> bool {
    matches!(units::parse(text, "acceleration"), Some(Unit::Ucum(_)))
}

/// Gives distinct names to columns that share one: their whole heading, else `.1`, `.2` after it.
pub fn make_distinct(headings: &mut [Heading]) {
    let mut counts = std::collections::HashMap::new();
    for heading in headings.iter() {
        *counts.entry(heading.name.clone()).or_insert(0) += 1;
    }
    let mut taken = std::collections::HashSet::new();
    let mut repeats = std::collections::HashMap::new();
    for heading in headings.iter_mut().filter(|heading| !heading.name.is_empty()) {
        if counts[&heading.name] > 1 {
            heading.name.clone_from(&heading.text);
            // What tells `hand (left)` from `hand (right)` is no unit.
            if !is_known_unit(&heading.unit) {
                heading.unit.clear();
            }
        }
        let name = heading.name.clone();
        let repeat = repeats.entry(name.clone()).or_insert(0);
        while !taken.insert(heading.name.clone()) {
            *repeat += 1;
            heading.name = format!("{name}.{repeat}");
        }
    }
}

/// The lower-case words of a name, split at punctuation and in camelCase.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if previous.is_lowercase() && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        previous = c;
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_split_from_names() {
        for (text, name, unit) in [
            ("x [px]", "x", "px"),
            ("a(m/(s^2))", "a", "m/(s^2)"),
            ("q_RS_w []", "q_RS_w", ""),
            ("q[1]", "q[1]", ""),
            ("gain [1]", "gain", "1"),
            ("[s]", "[s]", ""),
            ("smile :)", "smile :)", ""),
        ] {
            let heading = Heading::new(text);
            assert_eq!((heading.name.as_str(), heading.unit.as_str()), (name, unit));
        }
    }
}
