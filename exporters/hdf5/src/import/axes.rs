//! Which time axis each dataset lies along.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use ca3_core::{Ratio, Scalar};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::heading::Heading;
use ca3_ingest::time::names;

use super::inventory::{Inventory, Item};
use super::rates;
use super::time_names::{TimeName, fraction_of, is_fraction, may_be_seconds, stands_still, words};
use super::times::{Settings, holds_dates};

/// A `t` this short is more likely a translation.
const SHORTEST_T: u64 = 5;

/// Where the times of a dataset's rows come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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
    notes: &mut Notes,
) -> Result<Vec<Option<Axis>>> {
    let items = &inventory.items;
    let candidates = candidates(items, settings)?;
    let candidates = Candidates::of(items, &candidates);
    let mut axes: Vec<_> =
        items.iter().map(|item| measured_axis(item, items, &candidates).map(Axis::Item)).collect();
    // What serves as an axis is no value along another.
    for axis in axes.clone().into_iter().flatten() {
        if let Axis::Item(position) = axis {
            axes[position] = Some(axis);
        }
    }
    rates::assign(inventory, outside, &settings.times, &mut axes, notes)?;
    Ok(axes)
}

/// A warning for each dataset of timestamps that had as good a claim as those chosen beside it.
pub(super) fn rivals(items: &[Item], axes: &[Option<Axis>]) -> Vec<String> {
    let is_someones_stamp = |item: &Item| {
        TimeName::parse(&item.name).is_some_and(|it| it.is_stamp && !it.owner.is_empty())
    };
    let warning = |(item, axis): (&Item, &Option<Axis>)| {
        let Some(Axis::Item(chosen)) = *axis else { return None };
        let chosen = &items[chosen];
        let is_rival = item.parents == chosen.parents
            && item.name != chosen.name
            && is_someones_stamp(item)
            && is_someones_stamp(chosen)
            && !is_fraction(chosen, item);
        is_rival.then(|| {
            let (chosen, rival) = (chosen.path(), item.path());
            format!("{chosen} gives the times, and {rival} is kept as a value; --time-column changes that")
        })
    };
    items.iter().zip(axes).filter_map(warning).collect()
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

/// The candidates, by each thing that can make one fit a dataset.
#[derive(Default)]
struct Candidates<'a> {
    by_path: HashMap<&'a str, Vec<&'a Candidate>>,
    by_group: HashMap<&'a [String], Vec<&'a Candidate>>,
    listed_by_owner: HashMap<&'a [String], Vec<&'a Candidate>>,
    general_by_rows: HashMap<u64, Vec<&'a Candidate>>,
}

impl<'a> Candidates<'a> {
    fn of(items: &'a [Item], all: &'a [Candidate]) -> Self {
        let mut found = Self::default();
        for times in all {
            let item = &items[times.position];
            found.by_path.entry(item.dataset.path()).or_default().push(times);
            found.by_group.entry(&item.parents).or_default().push(times);
            if times.is_listed {
                found.listed_by_owner.entry(&times.owner).or_default().push(times);
            }
            if times.is_general {
                found.general_by_rows.entry(item.rows()).or_default().push(times);
            }
        }
        found
    }

    /// Those that are an item's scale, lie in a group around it, or are listed under one of its names.
    fn near(&self, item: &Item, scale: Option<&str>) -> Vec<&'a Candidate> {
        let around =
            (0..=item.parents.len()).map(|depth| self.by_group.get(&item.parents[..depth]));
        let names: Vec<_> = item.parents.iter().chain([&item.name]).map(|it| words(it)).collect();
        let listed = names.iter().map(|name| self.listed_by_owner.get(&name[..]));
        let scale = scale.map(|path| self.by_path.get(path));
        around.chain(listed).chain(scale).flatten().flatten().copied().collect()
    }
}

fn candidates(items: &[Item], settings: &Settings) -> Result<Vec<Candidate>> {
    // One time beside longer datasets is when the recording was made.
    let fewest = if items.iter().any(|item| item.rows() > 1) { 2 } else { 1 };
    let is_list_of_numbers = |item: &Item| {
        item.rows() >= fewest
            && item.ty.element_count() == 1
            && item.ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool)
    };
    let is_exact =
        |it: &Item, column: &str| it.name == column || it.path() == column.trim_start_matches('/');
    let has_exact =
        settings.column.iter().any(|column| items.iter().any(|it| is_exact(it, column)));
    let seconds: Vec<_> = items.iter().filter(|item| may_be_seconds(item)).collect();
    let candidate = |(position, item): (usize, &Item)| {
        let general = Candidate { position, owner: Vec::new(), is_general: true, is_listed: false };
        if let Some(column) = &settings.column {
            let is_alike = item.name.eq_ignore_ascii_case(column) && !has_exact;
            return (is_exact(item, column) || is_alike).then_some(general);
        }
        if fraction_of(item, items).is_some() {
            return Some(general);
        } else if seconds.iter().any(|whole| is_fraction(whole, item)) {
            return None;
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
    let moves = |times: &Candidate| {
        settings.column.is_some() || !stands_still(&items[times.position], items)
    };
    let lists = items.iter().enumerate().filter(|(_, item)| is_list_of_numbers(item));
    let mut found: Vec<_> = lists.filter_map(candidate).filter(moves).collect();
    if found.is_empty() && settings.times.is_corrected {
        // What a table's time column may be besides: dates as text, or called `Zeit` or `time_min`.
        let as_in_tables = |(position, item): (usize, &Item)| {
            let is_named = item.name.len() > 1
                && settings.column.is_none()
                && names::is_plain_time(&Heading::new(&item.name));
            let general =
                Candidate { position, owner: Vec::new(), is_general: true, is_listed: false };
            match is_list_of_numbers(item) {
                true => is_named.then_some(general),
                false => candidate((position, item))
                    .or(is_named.then_some(general))
                    .filter(|_| holds_dates(item)),
            }
        };
        found.extend(items.iter().enumerate().filter_map(as_in_tables).filter(moves));
    }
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
fn measured_axis(item: &Item, items: &[Item], candidates: &Candidates) -> Option<usize> {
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
                        && below.as_ref().unwrap_or(&own_words).starts_with(&times.owner)
                        && item.path() != other.path()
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
    let near = candidates.near(item, scale.as_deref());
    let fitting = near.iter().filter(|times| items[times.position].rows() == item.rows());
    let best = fitting.filter_map(rank).max().map(|(_, position)| position);
    best.or_else(|| match candidates.general_by_rows.get(&item.rows())?[..] {
        [only] => Some(only.position),
        _ => None,
    })
}

/// The path of the dimension scale on a dataset's first axis.
fn first_scale(item: &Item) -> Option<String> {
    let axes = item.dataset.attribute("DIMENSION_LIST").ok()??;
    let scales = axes.elements().as_list_opt::<i32>()?.iter().next()??;
    scales.as_string_opt::<i32>()?.iter().next()?.map(str::to_owned)
}
