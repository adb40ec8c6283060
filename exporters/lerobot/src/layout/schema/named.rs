//! The features that a recipe names. They keep their names, or are refused.

use std::ops::Range;

use ca3_core::{Kind, Unit};
use ca3_format::{Result, View};
use ca3_recipe::Mistake;
use serde::{Deserialize, Serialize};

use super::Signal;
use super::names::{Distinct, OWN_PREFIX, clean, not_a_camera};

/// The elements of a recipe's feature that come from one place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slice {
    pub(crate) name: String,
    pub(crate) elements: Range<usize>,
    pub(crate) stream: String,
    pub(crate) field: Option<String>,
    pub(crate) unit: Option<String>,
    pub(crate) frame: Option<String>,
}

impl Signal {
    /// Whether it is a recipe's feature, which has no samples of its own.
    pub(crate) fn is_named(&self) -> bool {
        !self.slices.is_empty()
    }
}

pub(super) fn slices(view: &View, stream: usize) -> Vec<Slice> {
    let slice = |it: &ca3_recipe::Slice| Slice {
        name: it.name.clone(),
        elements: it.elements.clone(),
        stream: it.stream.clone(),
        field: it.field.clone(),
        unit: it.unit.as_ref().map(Unit::to_string),
        frame: it.frame.clone(),
    };
    view.feature(stream).iter().flat_map(|feature| &feature.slices).map(slice).collect()
}

/// Takes their names before any other stream can.
pub(super) fn take_names(view: &View, features: &mut Distinct) -> Result<()> {
    let streams = view.recording.catalog().streams.iter().enumerate();
    for (_, stream) in streams.filter(|(at, _)| view.is_named(*at)) {
        let name = &stream.name;
        let problem = if clean(name) != *name {
            format!("LeRobot cannot load a feature of that name; call it {:?}", clean(name))
        } else if stream.kind != Kind::Frames && not_a_camera(name) != *name {
            format!(
                "LeRobot takes a feature with \"image\" in its name for a camera; call it {:?}",
                not_a_camera(name)
            )
        } else if name.starts_with(OWN_PREFIX) || features.take(name) != *name {
            "the dataset has a column of that name already; choose another".into()
        } else {
            continue;
        };
        return Err(Mistake::at(&["feature", name], problem).into());
    }
    Ok(())
}
