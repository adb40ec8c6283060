//! Names for a feature's elements and slices: as short as they can be while they differ.

use std::collections::{HashMap, HashSet};

use super::operand::Slot;
use super::part::Part;
use crate::syntax::feature::FeatureRule;

/// Fields whose names say less than their streams' do.
const NAMELESS: [&str; 3] = ["data", "value", "values"];

/// A stream's name as one word.
fn label(stream: &str) -> String {
    stream.trim_matches('/').replace('/', "_")
}

/// An element's names, from the shortest to the longest.
fn candidates(part: &Part, slot: &Slot) -> [String; 3] {
    let stream = label(&part.operand.origin.0);
    let (head, rest) = slot.name.split_at(slot.name.find('.').unwrap_or(slot.name.len()));
    if slot.field.is_none() && NAMELESS.contains(&head) {
        return [(); 3].map(|()| format!("{stream}{rest}"));
    }
    let field = slot.field.as_deref().filter(|it| !NAMELESS.contains(it));
    let with_field = field.map_or(slot.name.clone(), |field| format!("{field}.{}", slot.name));
    let with_stream = format!(
        "{stream}.{}",
        if part.operand.origin.1.is_some() { &slot.name } else { &with_field }
    );
    [slot.name.clone(), with_field, with_stream]
}

pub(super) fn element_names(rule: &FeatureRule, parts: &[Part]) -> Vec<String> {
    let of_part = |(part, rule): (&Part, &crate::syntax::feature::PartRule)| -> Vec<[String; 3]> {
        match &rule.names {
            Some(names) => names.iter().map(|name| [(); 3].map(|()| name.clone())).collect(),
            None => part.slots.iter().map(|slot| candidates(part, slot)).collect(),
        }
    };
    let all: Vec<_> = parts.iter().zip(&rule.parts).map(of_part).collect();
    let mut counts = HashMap::<_, usize>::new();
    for (length, name) in all.iter().flatten().flat_map(|names| names.iter().enumerate()) {
        *counts.entry((length, name)).or_default() += 1;
    }
    let shortest = all.iter().flat_map(|part| {
        let length =
            (0..2).find(|&length| part.iter().all(|it| counts[&(length, &it[length])] == 1));
        part.iter().map(move |names| names[length.unwrap_or(2)].clone())
    });
    distinct(shortest)
}

pub(super) fn slice_names(rule: &FeatureRule, parts: &[Part]) -> Vec<String> {
    distinct(parts.iter().zip(&rule.parts).map(|(part, rule)| {
        let (stream, field) = &part.operand.origin;
        let is_shared =
            parts.iter().any(|it| it.operand.origin.0 == *stream && it.operand.origin.1 != *field);
        let own = || match field.as_ref().filter(|_| is_shared) {
            Some(field) => format!("{}_{field}", label(stream)),
            None => label(stream),
        };
        rule.label.clone().unwrap_or_else(own)
    }))
}

/// Numbers the names that come again.
fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken = HashSet::new();
    let free = |name: String| {
        let mut candidates =
            [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
        candidates.find(|it| taken.insert(it.clone())).unwrap_or_default()
    };
    names.map(free).collect()
}
