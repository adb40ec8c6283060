//! The order of named elements, which bags of one rig need not share.

use std::collections::BTreeMap;

use ca3_core::Catalog;
use serde::{Deserialize, Serialize};

use crate::Element;
use crate::feature::Input;
use crate::selection::elements_of;

/// By stream and field, the order of the named elements that some selector takes by their place. A dataset has that
/// of its first recording.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order(BTreeMap<String, BTreeMap<String, Vec<String>>>);

impl Order {
    /// The order that some selections are made in, where `model` is followed as far as it fits.
    pub(crate) fn of<'a>(
        inputs: impl Iterator<Item = &'a Input>,
        catalog: &Catalog,
        model: &Self,
    ) -> Self {
        let mut order = Self::default();
        for selection in inputs.map(|input| &input.selection).filter(|it| it.is_by_place) {
            let stream = &catalog.streams[selection.stream];
            for field in model
                .arranged(&stream.name, elements_of(&stream.fields))
                .chunk_by(Element::is_beside)
            {
                if field[0].is_named && selection.elements.iter().any(|it| it.is_beside(&field[0]))
                {
                    let names = field.iter().map(|it| it.name.clone()).collect();
                    order
                        .0
                        .entry(stream.name.clone())
                        .or_default()
                        .insert(field[0].path.clone(), names);
                }
            }
        }
        order
    }

    /// Puts each field's elements in its order, if they are the same ones.
    pub(crate) fn arranged(&self, stream: &str, mut elements: Vec<Element>) -> Vec<Element> {
        for field in elements.chunk_by_mut(Element::is_beside) {
            let Some(names) = self.0.get(stream).and_then(|it| it.get(&field[0].path)) else {
                continue;
            };
            let places: BTreeMap<_, _> = names.iter().zip(0..).collect();
            if places.len() == field.len() && field.iter().all(|it| places.contains_key(&it.name)) {
                field.sort_by_key(|it| places.get(&it.name).copied());
            }
        }
        elements
    }

    /// A field that both have in different ways, with the elements here and there.
    pub fn difference<'a>(&'a self, other: &'a Self) -> Option<(String, [&'a [String]; 2])> {
        let mut fields =
            self.0.iter().flat_map(|(stream, fields)| fields.iter().map(move |it| (stream, it)));
        fields.find_map(|(stream, (field, own))| {
            let theirs = other.0.get(stream)?.get(field).filter(|it| *it != own)?;
            Some((format!("{stream}.{field}"), [&own[..], theirs]))
        })
    }
}
