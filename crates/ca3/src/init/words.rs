//! The words in a name, from which its meaning is guessed.

/// In lower case. They end at anything but a letter, and before a capital that follows a small letter.
#[derive(Debug, Clone, Default)]
pub(super) struct Words(Vec<String>);

impl Words {
    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut words = Vec::new();
        for run in
            names.into_iter().flat_map(|name| name.split(|letter: char| !letter.is_alphabetic()))
        {
            let letters = Vec::from_iter(run.chars());
            let parts = letters.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()));
            words.extend(parts.map(|part| String::from_iter(part).to_lowercase()));
        }
        Self(words)
    }

    /// Whether one of them is among the words of `list`, which spaces separate.
    pub fn any(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_among(word, list))
    }
}

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
