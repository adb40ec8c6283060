//! The list of a recipe's episodes, for a target that has none of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use ca3_format::{Result, View};
use ca3_recipe::{Attributes, text_of};
use serde_json::Value as Json;

pub(crate) const FILE_NAME: &str = "episodes.parquet";

/// The columns that the attributes of some episodes need.
#[derive(Debug, Clone, Default)]
pub struct AttributeColumns(BTreeMap<String, Kind>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Flag,
    Integer,
    Number,
    Text,
}

impl AttributeColumns {
    /// Makes room for one more episode's attributes.
    pub fn add(&mut self, attributes: &Attributes) {
        for (name, value) in attributes {
            let kind = match value {
                Json::Bool(_) => Kind::Flag,
                Json::Number(number) if number.is_i64() => Kind::Integer,
                Json::Number(_) => Kind::Number,
                _ => Kind::Text,
            };
            let column = self.0.entry(name.clone()).or_insert(kind);
            *column = match (*column, kind) {
                (one, other) if one == other => kind,
                (Kind::Integer | Kind::Number, Kind::Integer | Kind::Number) => Kind::Number,
                _ => Kind::Text,
            };
        }
    }

    /// An attribute's name in a list whose own columns are `taken`.
    pub fn name(attribute: &str, taken: impl Fn(&str) -> bool) -> String {
        if taken(attribute) { format!("attribute.{attribute}") } else { attribute.to_owned() }
    }

    /// Each attribute with its values, which are null for an episode that lacks it.
    pub fn arrays<'a>(
        &'a self,
        episodes: &'a [&Attributes],
    ) -> impl Iterator<Item = (&'a str, ArrayRef)> {
        self.0.iter().map(|(name, kind)| {
            let values = episodes.iter().map(|it| it.get(name).filter(|value| !value.is_null()));
            let array: ArrayRef = match kind {
                Kind::Flag => Arc::new(values.map(|it| it?.as_bool()).collect::<BooleanArray>()),
                Kind::Integer => Arc::new(values.map(|it| it?.as_i64()).collect::<Int64Array>()),
                Kind::Number => Arc::new(values.map(|it| it?.as_f64()).collect::<Float64Array>()),
                Kind::Text => Arc::new(values.map(|it| it.map(text_of)).collect::<StringArray>()),
            };
            (name.as_str(), array)
        })
    }
}

/// `None` unless the view has only the rows of episodes that its recipe has cut.
pub(crate) fn table(view: &View<'_>) -> Result<Option<RecordBatch>> {
    let is_listed =
        |applied: &ca3_recipe::Applied| applied.drops_rows && applied.recipe.cuts_episodes();
    let Some(episodes) = view.shown().filter(|it| is_listed(it.applied())).map(|it| it.episodes())
    else {
        return Ok(None);
    };
    let integers = |cell: fn(usize, &ca3_recipe::Episode) -> usize| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(
            episodes.iter().enumerate().map(|(at, it)| cell(at, it) as i64),
        ))
    };
    let own = [
        ("episode_index", integers(|number, _| number)),
        ("first_row", integers(|_, it| it.rows.start)),
        ("length", integers(|_, it| it.rows.len())),
    ];
    let (attributes, mut columns): (Vec<_>, _) =
        (episodes.iter().map(|it| &it.attributes).collect(), AttributeColumns::default());
    attributes.iter().for_each(|it| columns.add(it));
    let is_taken = |name: &str| own.iter().any(|it| it.0 == name);
    let more = columns
        .arrays(&attributes)
        .map(|(name, array)| (AttributeColumns::name(name, is_taken), array, true));
    let all =
        own.iter().map(|(name, array)| ((*name).to_owned(), array.clone(), false)).chain(more);
    Ok(Some(RecordBatch::try_from_iter_with_nullable(all)?))
}
