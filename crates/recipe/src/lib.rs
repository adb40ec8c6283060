//! What an export shows of its source. A [`Recipe`] is plain data, and nothing here reads a sample.

mod selector;

pub use selector::Selector;

/// How the rows that a model sees are made from a recording. The default one shows every signal and camera as
/// it was recorded.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Recipe {}
