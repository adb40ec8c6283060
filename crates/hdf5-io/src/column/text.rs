//! Text that holds NUL, kept exactly in strings that end at the first one.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};

use crate::value::VISIBLE_NUL;

/// Put before itself and before a `␀` that stands for itself.
const ESCAPE: char = '␛';

/// Texts that can be told apart after NUL has become `␀`. Nearly all stay as they are.
pub(super) fn escape(array: &ArrayRef) -> ArrayRef {
    rewrite(array, |text| {
        let mark = |character| matches!(character, ESCAPE | VISIBLE_NUL).then_some(ESCAPE);
        text.chars().flat_map(|character| mark(character).into_iter().chain([character])).collect()
    })
}

/// The texts as they were before they were escaped and written.
pub(super) fn unescape(array: &ArrayRef) -> ArrayRef {
    rewrite(array, |text| {
        let mut rest = text.chars().peekable();
        let next = || {
            Some(match rest.next()? {
                VISIBLE_NUL => '\0',
                ESCAPE => {
                    rest.next_if(|&next| matches!(next, ESCAPE | VISIBLE_NUL)).unwrap_or(ESCAPE)
                }
                other => other,
            })
        };
        std::iter::from_fn(next).collect()
    })
}

fn rewrite(array: &ArrayRef, change: impl Fn(&str) -> String) -> ArrayRef {
    match array.as_string_opt::<i32>() {
        Some(texts) if texts.iter().flatten().any(|text| text.contains([ESCAPE, VISIBLE_NUL])) => {
            Arc::new(StringArray::from_iter_values(
                texts.iter().map(|text| change(text.unwrap_or(""))),
            ))
        }
        _ => array.clone(),
    }
}
