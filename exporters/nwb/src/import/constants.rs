//! Attributes and small datasets as metadata.

use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Dataset, Object, Value};
use serde_json::Value as Json;

use super::Metadata;
use crate::layout::session::LISTS;

const MOST_ELEMENTS: u64 = 1 << 14;
/// These say how the file is built, not what was recorded.
pub(super) const STRUCTURAL: [&str; 7] =
    ["namespace", "neurodata_type", "object_id", "colnames", "target", "help", ".specloc"];
/// What PyNWB writes where it was told nothing.
const BLANKS: [&str; 3] = ["", "no description", "no comments"];

/// An object's attributes but those in `used`, each under `prefix` and its name.
pub(super) fn attributes(
    object: &Object,
    prefix: &str,
    used: &[&str],
    notes: &mut Notes,
) -> Result<Metadata> {
    let mut metadata = Vec::new();
    for name in object.attribute_names()? {
        if STRUCTURAL.contains(&name.as_str()) || used.contains(&name.as_str()) {
            continue;
        }
        match object.attribute(&name).ok().flatten().as_ref().and_then(text) {
            Some(text) if BLANKS.contains(&text.as_str()) => {}
            Some(text) => metadata.push((format!("{prefix}{name}"), text)),
            None => {
                let problem = format!("its attribute {name:?} is neither text nor numbers");
                notes.lose(object.error(problem).to_string());
            }
        }
    }
    Ok(metadata)
}

/// A dataset under `key`, with its attributes. It is an error if it is too large for that.
pub(super) fn dataset(dataset: &Dataset, key: &str, notes: &mut Notes) -> Result<Metadata> {
    if !is_small(dataset) {
        return Err(dataset.error("it has no times, and is too large to keep as metadata"));
    }
    whole(dataset, key, notes)
}

/// The same whatever its size.
pub(super) fn whole(dataset: &Dataset, key: &str, notes: &mut Notes) -> Result<Metadata> {
    let value = dataset.value()?;
    let is_list = key.strip_prefix("general/").is_some_and(|name| LISTS.contains(&name));
    let texts = match value.texts().filter(|_| is_list) {
        Some(texts) => texts.into_iter().map(str::to_owned).collect(),
        None => vec![text(&value).ok_or_else(|| dataset.error("it is neither text nor numbers"))?],
    };
    let mut metadata: Metadata = texts.into_iter().map(|text| (key.to_owned(), text)).collect();
    metadata.extend(attributes(dataset, &format!("{key}/"), &[], notes)?);
    Ok(metadata)
}

pub(super) fn is_small(dataset: &Dataset) -> bool {
    let count = dataset.shape().iter().try_fold(1_u64, |count, &length| count.checked_mul(length));
    count.is_some_and(|count| count <= MOST_ELEMENTS)
}

/// One text or number as itself, and several as JSON.
fn text(value: &Value) -> Option<String> {
    let integer = |n: i128| u64::try_from(n).map_or_else(|_| Json::from(n as i64), Json::from);
    let float = |x: f64| if x.is_finite() { Json::from(x) } else { x.to_string().into() };
    let mut items: Vec<Json> = match (value.texts(), value.integers(), value.numbers()) {
        (Some(texts), ..) => texts.into_iter().map(Json::from).collect(),
        (_, Some(integers), _) => integers.into_iter().map(integer).collect(),
        (.., numbers) => numbers?.into_iter().map(float).collect(),
    };
    if let [only] = &items[..] {
        return Some(only.as_str().map_or(only.to_string(), str::to_owned));
    }
    for &length in value.shape().iter().skip(1).rev() {
        items = items.chunks(length.max(1) as usize).map(Json::from).collect();
    }
    Some(Json::from(items).to_string())
}
