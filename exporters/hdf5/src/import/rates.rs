//! Time axes for datasets that have no timestamps.

use std::collections::{BTreeMap, HashMap, HashSet};

use ca3_core::Ratio;
use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Group, Object};
use ca3_ingest::time::{TimeOptions, rates};
use serde_json::Value as Json;

use super::axes::Axis;
use super::inventory::{Inventory, Item};

const CONTROL_ATTRIBUTES: [&str; 3] = ["control_freq", "control_frequency", "control_hz"];
/// Lists of up to this many numbers are often constants, such as a mean for each joint.
const SHORT_LIST: u64 = 64;
/// The same for the rows of a matrix.
const SHORT_MATRIX: u64 = 9;

/// Gives an axis to the datasets without one that have a rate. The rate of a group, or the one `given` for
/// the whole recording, counts only where there are no timestamps: beside those, the rest are constants.
pub(super) fn assign(
    inventory: &Inventory,
    outside: &Inventory,
    options: &TimeOptions,
    axes: &mut [Option<Axis>],
    notes: &mut Notes,
) -> Result<()> {
    let (items, given) = (&inventory.items, options.fps);
    let timed: Vec<_> =
        items.iter().zip(&*axes).filter(|(_, axis)| axis.is_some()).map(|(item, _)| item).collect();
    let timed_groups: HashSet<_> = timed.iter().flat_map(|item| groups_around(item)).collect();
    let is_untimed = |path: &[String]| !timed_groups.contains(path);
    // Deeper groups come first, and last what holds for the whole recording.
    let mut shared = Vec::new();
    for (path, group) in inventory.groups.iter().rev().filter(|(path, _)| is_untimed(path)) {
        shared.extend(stated_rate(group)?.map(|rate| (&path[..], rate)));
    }
    let (is_all_untimed, mut given_at) = (timed.is_empty(), None);
    if is_all_untimed {
        let of_file =
            outside.groups.first().map(|(_, root)| stated_rate(root)).transpose()?.flatten();
        let of_file =
            of_file.or_else(|| control_rate(inventory, outside).filter(|_| options.is_corrected));
        given_at = of_file.is_none().then_some(shared.len());
        shared.extend(of_file.or(given).map(|rate| (&[][..], rate)));
    }
    let mut users = vec![Vec::new(); shared.len()];
    let ranks: HashMap<_, _> = shared.iter().enumerate().rev().map(|(at, it)| (it.0, at)).collect();
    for (position, item) in items.iter().enumerate() {
        if axes[position].is_some() || item.rows() == 0 {
            continue;
        }
        axes[position] = stated_rate(&item.dataset)?.map(|rate| Axis::Rate(rate, item.rows()));
        let nearest = groups_around(item).filter_map(|path| ranks.get(path)).min().copied();
        if let (None, Some(nearest)) = (axes[position], nearest) {
            users[nearest].push(position);
        }
    }
    let mut is_given = false;
    for (at, ((_, rate), positions)) in shared.into_iter().zip(users).enumerate() {
        is_given |= Some(at) == given_at && !positions.is_empty();
        let usual = usual_rows(positions.iter().map(|&position| &items[position]));
        for position in positions {
            // Many writers keep one more observation than actions.
            let rows = Some(items[position].rows()).filter(|rows| rows.abs_diff(usual) <= 1);
            axes[position] = rows.map(|rows| Axis::Rate(rate, rows));
        }
    }
    let mut used = axes.iter().flatten().filter_map(|axis| match axis {
        Axis::Rate(rate, _) => Some(*rate),
        Axis::Item(_) => None,
    });
    if let (Some(item), Some(given), Some(first)) = (items.first(), given, used.next()) {
        let path = item.dataset.file_path();
        if is_given {
            rates::doubt_given(path, given, &hints(inventory, outside), notes);
        } else if is_all_untimed && used.all(|rate| rate == first) {
            rates::warn_of_stated(path, Some(given), first, notes);
        }
    }
    Ok(())
}

/// What may be the rate of a recording, though it gives no times: each name with its hertz.
pub(super) fn hints(inventory: &Inventory, outside: &Inventory) -> Vec<(String, f64)> {
    let mut named = Vec::new();
    for (_, group) in inventory.groups.iter().chain(&outside.groups) {
        for name in group.attribute_names().unwrap_or_default() {
            let is_hint =
                rates::hinted(&name, 1.0).is_some() && !rates::NAMES.contains(&name.as_str());
            named.extend(
                is_hint
                    .then(|| group.number_attribute(&name).ok()?)
                    .flatten()
                    .map(|value| (name, value)),
            );
        }
    }
    let single = |item: &&Item| {
        item.rows() <= 1 && item.ty.element_count() == 1 && rates::hinted(&item.name, 1.0).is_some()
    };
    for item in inventory.items.iter().chain(&outside.items).filter(single) {
        named.extend(
            item.dataset
                .value()
                .ok()
                .and_then(|value| value.number())
                .map(|value| (item.name.clone(), value)),
        );
    }
    named
        .iter()
        .filter_map(|(name, value)| Some((format!("its {name}"), rates::hinted(name, *value)?)))
        .collect()
}

/// The length of the time axis: one that several datasets share, unless they look like constants, and
/// among equals the one that accounts for the most rows.
fn usual_rows<'a>(items: impl Iterator<Item = &'a Item>) -> u64 {
    let mut by_length = BTreeMap::<u64, Vec<&Item>>::new();
    items.for_each(|item| by_length.entry(item.rows()).or_default().push(item));
    let is_long = |item: &&Item| {
        item.rows() > if item.ty.shape().is_empty() { SHORT_LIST } else { SHORT_MATRIX }
    };
    let weight = |(length, items): &(u64, Vec<&Item>)| {
        (items.len() > 1 && items.iter().any(is_long), length.saturating_mul(items.len() as u64))
    };
    by_length.into_iter().max_by_key(weight).map_or(0, |(length, _)| length)
}

fn stated_rate(object: &Object) -> Result<Option<Ratio>> {
    let rates = rates::NAMES
        .iter()
        .map(|name| object.number_attribute(name))
        .collect::<Result<Vec<_>>>()?;
    Ok(rates.into_iter().flatten().find_map(ratio))
}

/// The rate at which a simulator or a controller was stepped, by the innermost group that says so.
fn control_rate(inventory: &Inventory, outside: &Inventory) -> Option<Ratio> {
    let of_group = |(_, group): &(_, Group)| {
        let json = |name| {
            let text = group.text_attribute(name).ok().flatten();
            text.and_then(|text| serde_json::from_str::<Json>(&text).ok()).unwrap_or_default()
        };
        let (arguments, robosuite) = (json("env_args"), json("env_info"));
        let isaac_lab = &arguments["sim_args"];
        let step = isaac_lab["dt"].as_f64().zip(isaac_lab["decimation"].as_f64());
        let rate = (arguments["env_kwargs"]["control_freq"].as_f64())
            .or(robosuite["control_freq"].as_f64())
            .or(step.map(|(dt, decimation)| 1.0 / (dt * decimation)))
            .or_else(|| {
                CONTROL_ATTRIBUTES.iter().find_map(|it| group.number_attribute(it).ok()?)
            });
        ratio(rate?)
    };
    inventory.groups.iter().take(1).chain(outside.groups.iter().rev()).find_map(of_group)
}

/// A 32-bit 29.97 is read as its shortest decimal, which is what its writer meant.
fn ratio(rate: f64) -> Option<Ratio> {
    let decimal = match f64::from(rate as f32) == rate {
        true => (rate as f32).to_string(),
        false => format!("{rate:.9}"),
    };
    decimal.parse().ok()
}

/// The paths of the groups that hold an item, the recording's own included.
fn groups_around(item: &Item) -> impl Iterator<Item = &[String]> {
    (0..=item.parents.len()).map(|depth| &item.parents[..depth])
}
