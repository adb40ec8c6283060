//! What is known of an episode, and what `keep` and `splits` make of that.

use ca3_core::{Catalog, Hash};
use serde_json::Value as Json;

use super::{Attributes, SPLIT, TASK, text_of};
use crate::syntax::episode::EpisodeRule;

/// robomimic's name for the lists that a demonstration is on. A recording may have it several times.
const MASK: &str = "mask";
/// The metadata in which importers say what they know of an episode.
const KNOWN: [&str; 6] = [TASK, SPLIT, MASK, "success", "is_success", "outcome"];
const PREFIXES: [&str; 2] = ["episode.", "lerobot.episode."];
const MASKS_THAT_ARE_SPLITS: [&str; 5] = ["train", "val", "valid", "validation", "test"];

/// What the importer knew, and any other metadata that `keep` asks for.
pub(super) fn of_recording(catalog: &Catalog, rule: &EpisodeRule) -> Attributes {
    let mut attributes = Attributes::new();
    let masks: Vec<_> =
        catalog.metadata.iter().filter(|it| it.0 == MASK).map(|it| it.1.as_str()).collect();
    for (key, text) in &catalog.metadata {
        let is_known = KNOWN.contains(&key.as_str()) || rule.keep.iter().any(|it| it.0 == *key);
        let name = PREFIXES
            .iter()
            .find_map(|prefix| key.strip_prefix(prefix))
            .or(is_known.then_some(key.as_str()));
        if let Some(name) = name.filter(|name| !name.starts_with("ca3.")) {
            let value = match name {
                MASK if !masks.is_empty() => masks.join(",").into(),
                TASK | SPLIT => text.as_str().into(),
                _ => typed(text),
            };
            attributes.entry(name.to_owned()).or_insert(value);
        }
    }
    if let Some(&split) = masks.iter().find(|it| MASKS_THAT_ARE_SPLITS.contains(it)) {
        attributes.entry(SPLIT.into()).or_insert(split.into());
    }
    attributes
}

/// Metadata is text, even where the file had a flag or a number.
fn typed(text: &str) -> Json {
    let parsed = serde_json::from_str::<Json>(&text.to_lowercase()).ok();
    let is_spelt_so =
        |it: &Json| it.is_boolean() || (it.is_number() && it.to_string().as_str() == text);
    parsed.filter(is_spelt_so).unwrap_or_else(|| text.into())
}

/// Whether a value is one that a recipe names. A text there is matched exactly, and a number or a flag also by
/// the text that a table has for it.
pub(super) fn matches(value: &Json, wanted: &Json) -> bool {
    let number = |json: &Json| match json {
        Json::Bool(flag) => Some(f64::from(*flag)),
        Json::String(text) if text.trim().eq_ignore_ascii_case("true") => Some(1.0),
        Json::String(text) if text.trim().eq_ignore_ascii_case("false") => Some(0.0),
        Json::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    match (value, wanted) {
        (Json::String(text), Json::String(wanted)) => text.trim() == wanted.trim(),
        _ => number(value)
            .zip(number(wanted))
            .is_some_and(|(a, b)| a == b || a == f64::from(b as f32)),
    }
}

/// Why `keep` leaves an episode out.
pub(super) fn refusal(attributes: &Attributes, rule: &EpisodeRule) -> Option<String> {
    rule.keep.iter().find_map(|(name, wanted)| {
        let Some(value) = attributes.get(name) else { return Some(format!("it has no {name}")) };
        let masks =
            value.as_str().filter(|_| name == MASK).into_iter().flat_map(|it| it.split(','));
        let mut values = masks.map(Json::from).chain([value.clone()]);
        let is_wanted = values.any(|value| wanted.iter().any(|wanted| matches(&value, wanted)));
        (!is_wanted).then(|| format!("its {name} is {value}"))
    })
}

/// Warns of a text that `keep` would take, were it not for its letter case.
pub(super) fn near_miss(attributes: &Attributes, rule: &EpisodeRule) -> Option<String> {
    rule.keep.iter().find_map(|(name, wanted)| {
        let value = attributes.get(name).filter(|it| !wanted.iter().any(|one| matches(it, one)))?;
        let lowered = |json: &Json| Some(json.as_str()?.trim().to_lowercase());
        let text = lowered(value)?;
        let near = wanted.iter().find(|one| lowered(one).as_ref() == Some(&text))?;
        Some(format!(
            "`keep` drops the episodes whose {name} is {value}, which differs from {near} only in \
             letter case; to keep them, spell both alike or list both"
        ))
    })
}

/// Gives an episode a split unless it has one. `start` tells it from the others of its recording.
pub(super) fn choose_split(
    attributes: &mut Attributes,
    rule: &EpisodeRule,
    recording: Hash,
    start: i64,
) {
    if let Some(own) = attributes.get_mut(SPLIT) {
        *own = text_of(own).into();
        return;
    }
    let digits = format!("{:.12}", Hash::of(format!("{recording} {start}").as_bytes()));
    let mut share = u64::from_str_radix(&digits, 16).unwrap_or(0) as f64 / (1_u64 << 48) as f64;
    let chosen = rule.splits.iter().find(|it| {
        share -= it.1;
        share < 0.0
    });
    attributes
        .extend(chosen.or(rule.splits.first()).map(|it| (SPLIT.to_owned(), it.0.as_str().into())));
}
