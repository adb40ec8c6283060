//! What `--drop-metadata` takes: `*` for any text, `?` for any character, in any case and with either slash.

/// No header nests deeper, and each level is tried against each other.
const MOST_PARTS: usize = 24;

pub(super) struct Pattern {
    pub given: String,
    folded: Vec<char>,
}

fn folded(text: &str) -> Vec<char> {
    text.chars().flat_map(char::to_lowercase).map(|it| if it == '\\' { '/' } else { it }).collect()
}

impl Pattern {
    pub fn new(given: &str) -> Self {
        Self { given: given.to_owned(), folded: folded(given) }
    }

    pub fn is_plain(&self) -> bool {
        !self.given.contains(['*', '?'])
    }

    /// Whether it matches some keys in a row, or parts of them between dots and slashes.
    pub fn matches_keys(&self, keys: &[String]) -> bool {
        let path = folded(&keys.join("."));
        let joints = (0..path.len()).filter(|&at| ['.', '/'].contains(&path[at])).take(MOST_PARTS);
        let ends: Vec<_> = joints.chain([path.len()]).collect();
        let mut starts = [0].into_iter().chain(ends.iter().map(|end| end + 1));
        starts.any(|start| ends.iter().any(|&end| start < end && self.matches(&path[start..end])))
    }

    /// Whether it matches a value. One with a slash may also match a path among other words.
    pub fn matches_value(&self, value: &str) -> bool {
        let words = value.split([' ', '"', '\'', '=']).filter(|_| self.folded.contains(&'/'));
        [value].into_iter().chain(words).any(|text| self.matches(&folded(text)))
    }

    fn matches(&self, text: &[char]) -> bool {
        let (mut at, mut read, mut last_star) = (0, 0, None);
        while read < text.len() {
            match (self.folded.get(at), last_star) {
                (Some('*'), _) => (at, last_star) = (at + 1, Some((at, read))),
                (Some(&wanted), _) if wanted == '?' || wanted == text[read] => {
                    (at, read) = (at + 1, read + 1);
                }
                (_, Some((star, from))) => {
                    (at, read, last_star) = (star + 1, from + 1, Some((star, from + 1)));
                }
                (_, None) => return false,
            }
        }
        self.folded[at..].iter().all(|&it| it == '*')
    }
}
