//! What an export shows of its source. `spec/recipes.md` defines every step, and nothing here touches a file.
//!
//! A [`Recipe`] is what the user wrote. For one recording it goes through three steps:
//!
//! 1. [`Prepared`] turns the messages that it draws on into signals, and those are aligned.
//! 2. [`Applied`] is every decision that it then makes: the episodes, above all. An export stores it.
//! 3. [`Shown`] is the recording that a model sees. It follows from the source and the stored decisions alone.

mod applied;
mod binding;
mod episodes;
mod error;
mod feature;
mod order;
mod prepared;
mod selection;
mod selector;
mod shown;
mod syntax;

pub use applied::{Applied, Setting};
pub use episodes::{Attributes, Dropped, Episode, Line, SPLIT, TASK, split_rank, text_of};
pub use error::{Error, Mistake, Result, unknown};
pub use feature::{Feature, HELD, Slice};
pub use order::Order;
pub use prepared::{LAST_POINT, Prepared};
pub use selection::{Element, Numbers, Selection};
pub use selector::Selector;
pub use shown::Shown;
pub use syntax::{Recipe, is_action, spelt};
