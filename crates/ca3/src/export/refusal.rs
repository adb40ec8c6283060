//! The words in which a command is refused because its output holds other work.

use ca3_core::Hash;
use ca3_format::Error as FormatError;
use serde_json::Value as Json;

use crate::Result;
use crate::options::OptionValues;
use crate::options::letter_case::lower_words;

/// The most differences that one message lists.
const MOST_LISTED: usize = 8;

pub(super) fn source_difference(name: &str, before: Hash, now: Option<Hash>) -> Option<String> {
    match now {
        None => Some(format!("recording {name} is no longer among the inputs")),
        Some(now) if now == before => None,
        Some(now) => {
            Some(format!("recording {name} had the hash {before:.12}, and now has {now:.12}"))
        }
    }
}

pub(super) fn option_differences(before: &OptionValues, now: &OptionValues) -> Vec<String> {
    let mut before = before.clone();
    lower_words(&mut before);
    let words = |value: Option<&Json>| value.map_or("not given".into(), Json::to_string);
    let keys: std::collections::BTreeSet<_> = before.keys().chain(now.keys()).collect();
    let differing = keys.into_iter().filter(|&key| before.get(key) != now.get(key));
    differing
        .map(|key| {
            let name = (key.strip_prefix("stream."))
                .map_or_else(|| format!("--{key}"), |key| format!("the streams' `{key}`"));
            format!("{name} was {}, and is now {}", words(before.get(key)), words(now.get(key)))
        })
        .collect()
}

/// Fails with the differences, if there are any.
pub(super) fn refuse(
    out: &std::path::Path,
    what: &str,
    differences: &[String],
    remedy: &str,
) -> Result<()> {
    if differences.is_empty() {
        return Ok(());
    }
    let problem = format!("it holds {what} that differs: {}. {remedy}", some_of(differences));
    Err(FormatError::file(out, problem).into())
}

/// The first few, and how many more there are.
pub(super) fn some_of(items: &[String]) -> String {
    let listed = items[..items.len().min(MOST_LISTED)].join("; ");
    match items.len().saturating_sub(MOST_LISTED) {
        0 => listed,
        more => format!("{listed}; and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_was_stored_in_capitals_is_no_difference() {
        let options = |stream: &str, word: &str| {
            let fillings = serde_json::json!({ stream: { "on-gap": word } });
            OptionValues::from_iter([("stream".into(), fillings)])
        };
        let now = options("arm", "hold");
        assert!(option_differences(&options("arm", "Hold"), &now).is_empty());
        assert_eq!(option_differences(&options("Arm", "hold"), &now).len(), 1);
    }
}
