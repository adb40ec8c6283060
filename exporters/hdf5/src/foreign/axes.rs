//! Which time axis each dataset lies along.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use ca3_core::{Ratio, Scalar};
use ca3_format::{Error, Result};
use ca3_hdf5_io::Object;

use super::inventory::{Inventory, Item};
use super::times::{Settings, TimeName, words};

const RATE_ATTRIBUTES: [&str; 6] =
    ["fps", "frame_rate", "rate", "sample_rate", "sampling_rate", "sampling_frequency"];
/// A `t` this short is more likely a translation.
const SHORTEST_T: u64 = 5;

/// Where the times of a dataset's rows come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Axis {
    /// The item at this position.
    Item(usize),
    /// A rate, and a number of rows.
    Rate(Ratio, u64),
}

/// The axis of each item; `None` for one that does not lie along time. A dataset of times is its own axis.
pub(super) fn assign(
    inventory: &Inventory,
    outside: &Inventory,
    settings: &Settings,
) -> Result<Vec<Option<Axis>>> {
    let items = &inventory.items;
    let candidates = candidates(items, settings)?;
    let mut axes: Vec<_> =
        items.iter().map(|item| measured_axis(item, items, &candidates).map(Axis::Item)).collect();
    // What serves as an axis is no value along another.
    for axis in axes.clone().into_iter().flatten() {
        if let Axis::Item(position) = axis {
            axes[position] = Some(axis);
        }
    }
    // The datasets that take their rate from one place, which is a path or the command line.
    let mut by_rate: BTreeMap<Option<String>, (Ratio, Vec<usize>)> = BTreeMap::new();
    let has_times = axes.iter().any(Option::is_some);
    for (position, item) in
        items.iter().enumerate().filter(|(at, item)| axes[*at].is_none() && item.rows() > 0)
    {
        let stated = stated_rate(item, inventory, outside)?
            .filter(|(place, _)| !has_times || !place.is_empty());
        let given = || settings.rate.filter(|_| !has_times).map(|rate| (None, rate));
        if let Some((place, rate)) = stated.map(|(place, rate)| (Some(place), rate)).or_else(given)
        {
            by_rate.entry(place).or_insert((rate, Vec::new())).1.push(position);
        }
    }
    for (rate, positions) in by_rate.into_values() {
        let usual = usual_rows(positions.iter().map(|&position| &items[position]));
        // Many writers keep one more observation than actions.
        for position in
            positions.into_iter().filter(|&position| items[position].rows().abs_diff(usual) <= 1)
        {
            axes[position] = Some(Axis::Rate(rate, items[position].rows()));
        }
    }
    Ok(axes)
}

/// The number of rows that the most values have, so that no crowd of short constants outvotes the data.
fn usual_rows<'a>(items: impl Iterator<Item = &'a Item>) -> u64 {
    let mut votes = BTreeMap::new();
    for item in items {
        let (datasets, rows) = votes.entry(item.rows()).or_insert((0_u64, 0_u64));
        (*datasets, *rows) = (*datasets + 1, rows.saturating_add(item.rows()));
    }
    // A length that several datasets share is the time axis, even beside one much longer dataset.
    votes
        .into_iter()
        .max_by_key(|&(length, (datasets, rows))| (datasets > 1 && length > 9, rows))
        .map_or(0, |(length, _)| length)
}

struct Candidate {
    position: usize,
    /// The words that name whose times these are; none if they are a whole group's.
    owner: Vec<String>,
    /// Whether it may time datasets that its name does not mention.
    is_general: bool,
    /// Whether it lies in a group of times, as `timestamps/cam` does.
    is_listed: bool,
}

fn candidates(items: &[Item], settings: &Settings) -> Result<Vec<Candidate>> {
    let is_list_of_numbers = |item: &Item| {
        item.rows() > 0
            && item.ty.element_count() == 1
            && item.ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool)
    };
    let candidate = |(position, item): (usize, &Item)| {
        let general = Candidate { position, owner: Vec::new(), is_general: true, is_listed: false };
        if let Some(column) = &settings.column {
            return (item.name == *column || item.path() == column.trim_start_matches('/'))
                .then_some(general);
        }
        let in_group_of_times = item
            .parents
            .last()
            .and_then(|group| TimeName::parse(group))
            .is_some_and(|name| name.owner.is_empty());
        match TimeName::parse(&item.name) {
            Some(_) if item.name.len() == 1 && item.rows() < SHORTEST_T => None,
            Some(TimeName { owner, is_stamp, .. }) => {
                Some(Candidate { is_general: is_stamp || owner.is_empty(), owner, ..general })
            }
            None => in_group_of_times.then(|| Candidate {
                owner: words(&item.name),
                is_general: false,
                is_listed: true,
                position,
            }),
        }
    };
    let found: Vec<_> = items
        .iter()
        .enumerate()
        .filter(|(_, item)| is_list_of_numbers(item))
        .filter_map(candidate)
        .collect();
    match (&settings.column, items.first()) {
        (Some(column), Some(item)) if found.is_empty() => {
            let file = item.dataset.file_path().display();
            Err(Error::Usage(format!(
                "{file}: --time-column names {column:?}, which is no list of numbers there"
            )))
        }
        _ => Ok(found),
    }
}

/// The times with as many rows that fit best: the attached dimension scale, then those named after the
/// dataset, then those of the nearest group around it, then the only such times anywhere.
fn measured_axis(item: &Item, items: &[Item], candidates: &[Candidate]) -> Option<usize> {
    let fitting = || candidates.iter().filter(|times| items[times.position].rows() == item.rows());
    let scale = first_scale(item);
    let own_words = words(&item.name);
    let rank = |times: &&Candidate| {
        let other = &items[times.position];
        let is_scale = other.column.is_none() && scale.as_deref() == Some(other.dataset.path());
        let is_around = item.parents.starts_with(&other.parents);
        let below =
            item.parents.get(other.parents.len()).filter(|_| is_around).map(|group| words(group));
        let is_named = !times.owner.is_empty()
            && match times.is_listed {
                true => {
                    item.path() != other.path()
                        && (own_words == times.owner
                            || item.parents.iter().any(|group| words(group) == times.owner))
                }
                false => {
                    is_around
                        && item.path() != other.path()
                        && below.as_ref().unwrap_or(&own_words).starts_with(&times.owner)
                }
            };
        let key = (
            is_scale,
            is_named,
            other.parents.len(),
            times.owner.is_empty(),
            std::cmp::Reverse(times.position),
        );
        (is_scale || is_named || (is_around && times.is_general)).then_some((key, times.position))
    };
    let best = fitting().filter_map(|times| rank(&times)).max().map(|(_, position)| position);
    let mut general = fitting().filter(|times| times.is_general);
    best.or_else(|| general.next().filter(|_| general.next().is_none()).map(|only| only.position))
}

/// The path of the dimension scale on a dataset's first axis.
fn first_scale(item: &Item) -> Option<String> {
    let axes = item.dataset.attribute("DIMENSION_LIST").ok()??;
    let scales = axes.elements().as_list_opt::<i32>()?.iter().next()??;
    scales.as_string_opt::<i32>()?.iter().next()?.map(str::to_owned)
}

/// A rate in an attribute of the dataset or of the nearest group around it, with the path of its holder.
fn stated_rate(
    item: &Item,
    inventory: &Inventory,
    outside: &Inventory,
) -> Result<Option<(String, Ratio)>> {
    let around = inventory.groups.iter().rev().filter(|(path, _)| item.parents.starts_with(path));
    let around = around.map(|(path, group)| (path.join("/"), &**group));
    let root = outside.groups.first().map(|(_, root)| (String::new(), &**root));
    let holders = [(item.dataset.path().to_owned(), &*item.dataset as &Object)]
        .into_iter()
        .chain(around)
        .chain(root);
    for (place, holder) in holders {
        for name in
            holder.attribute_names()?.iter().filter(|name| RATE_ATTRIBUTES.contains(&name.as_str()))
        {
            let rate =
                holder.number_attribute(name)?.and_then(|rate| format!("{rate:.6}").parse().ok());
            if let Some(rate) = rate {
                return Ok(Some((place, rate)));
            }
        }
    }
    Ok(None)
}
