//! GR00T's `meta/modality.json`, which names the slices of the state and the action.

use std::collections::HashSet;

use serde_json::{Map, Value as Json, json};

use crate::layout::schema::names::{self, ACTION, CAMERA_PREFIX, Distinct, STATE};
use crate::layout::schema::{Feature, Schema};

pub(crate) fn modality(schema: &Schema) -> Json {
    // Without a joined state, each observation is offered under its own key.
    let is_named = |it: &Feature| schema.parts_of(it).any(|(signal, _)| signal.is_named());
    let is_action =
        |it: &&Feature| it.name == ACTION || (is_named(it) && ca3_recipe::is_action(&it.name));
    let joined_state = schema.feature(STATE);
    let is_state = |it: &&Feature| match joined_state {
        _ if is_named(it) => it.name.starts_with("observation.") || it.name == "state",
        Some(_) => it.name == STATE,
        None => it.name.starts_with("observation."),
    };
    let numeric = || {
        schema
            .features
            .iter()
            .filter(|it| schema.parts_of(it).all(|(_, part)| part.dtype.scalar().is_some()))
    };
    let mut keys = Distinct::default();
    let videos = schema.cameras.iter().filter(|camera| !camera.is_depth).map(|camera| {
        let key =
            keys.take(&key(camera.feature.strip_prefix(CAMERA_PREFIX).unwrap_or(&camera.feature)));
        (key, json!({"original_key": camera.feature}))
    });
    let mut annotations = Map::new();
    for feature in &schema.features {
        let names_tasks = schema.parts_of(feature).any(|(_, part)| part.task_numbers);
        annotations.extend(
            feature
                .name
                .strip_prefix("annotation.")
                .filter(|_| names_tasks)
                .map(|it| (it.to_owned(), json!({}))),
        );
    }
    for key in ["human.task_description", "human.action.task_description"] {
        annotations.entry(key).or_insert(json!({"original_key": "task_index"}));
    }
    json!({
        "state": slices(schema, numeric().filter(is_state)),
        "action": slices(schema, numeric().filter(is_action)),
        "video": videos.collect::<Map<_, _>>(),
        "annotation": annotations,
    })
}

/// GR00T splits its keys at dots.
fn key(name: &str) -> String {
    names::clean(name).replace('.', "_")
}

/// Another dataset's slices, without those of features that were left out. GR00T looks all of them up.
fn still_exported(schema: &Schema, slices: &Json) -> Json {
    let mut slices = slices.clone();
    let columns: HashSet<_> = schema.columns().into_iter().map(|column| column.name).collect();
    let is_exported = |name: &str| columns.contains(name);
    if let Some(slices) = slices.as_object_mut() {
        slices.retain(|_, slice| slice["original_key"].as_str().is_none_or(is_exported));
    }
    slices
}

fn slices<'a>(schema: &'a Schema, features: impl Iterator<Item = &'a Feature>) -> Json {
    let (mut slices, mut keys) = (Map::new(), Distinct::default());
    let is_usual = |feature: &Feature| [STATE, ACTION].contains(&feature.name.as_str());
    let mut features: Vec<_> = features.collect();
    features.sort_by_key(|feature| !is_usual(feature));
    for feature in features {
        let is_usual = is_usual(feature);
        let remembered = schema.parts_of(feature).all(|(signal, _)| signal.stream == feature.name);
        if let Some(modality) = feature.modality.as_ref().filter(|_| is_usual && remembered) {
            return still_exported(schema, modality);
        }
        let mut start = 0;
        for (signal, part) in schema.parts_of(feature) {
            let stream = signal.label.strip_prefix("observation.").unwrap_or(&signal.label);
            let name = if signal.parts.len() == 1 {
                stream.to_owned()
            } else {
                format!("{stream}_{}", part.name())
            };
            let whole = (!signal.is_named()).then(|| (name, start..start + part.width()));
            let named = signal.slices.iter().map(|it| (it.name.clone(), it.elements.clone()));
            for (name, elements) in named.chain(whole) {
                let mut slice = json!({"start": elements.start, "end": elements.end});
                if !is_usual {
                    slice["original_key"] = feature.name.clone().into();
                }
                slices.insert(keys.take(&key(&name)), slice);
            }
            start += part.width();
        }
    }
    slices.into()
}
