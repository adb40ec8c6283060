//! Time axes for datasets that have no timestamps.

use std::collections::BTreeMap;

use ca3_core::Ratio;
use ca3_format::Result;
use ca3_hdf5_io::{Group, Object};
use serde_json::Value as Json;

use super::axes::Axis;
use super::inventory::{Inventory, Item};

const ATTRIBUTES: [&str; 6] =
    ["fps", "frame_rate", "rate", "sample_rate", "sampling_rate", "sampling_frequency"];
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
    given: Option<Ratio>,
    axes: &mut [Option<Axis>],
) -> Result<()> {
    let items = &inventory.items;
    let timed: Vec<_> =
        items.iter().zip(&*axes).filter(|(_, axis)| axis.is_some()).map(|(item, _)| item).collect();
    let is_untimed = |path: &[String]| !timed.iter().any(|item| item.parents.starts_with(path));
    // Deeper groups come first, and last what holds for the whole recording.
    let mut shared = Vec::new();
    for (path, group) in inventory.groups.iter().rev().filter(|(path, _)| is_untimed(path)) {
        shared.extend(stated_rate(group)?.map(|rate| (&path[..], rate)));
    }
    if timed.is_empty() {
        let of_file =
            outside.groups.first().map(|(_, root)| stated_rate(root)).transpose()?.flatten();
        shared.extend(of_file.or(given).map(|rate| (&[][..], rate)));
    }
    let mut users = vec![Vec::new(); shared.len()];
    for (position, item) in items.iter().enumerate() {
        if axes[position].is_some() || item.rows() == 0 {
            continue;
        }
        axes[position] = stated_rate(&item.dataset)?.map(|rate| Axis::Rate(rate, item.rows()));
        let nearest = shared.iter().position(|(path, _)| item.parents.starts_with(path));
        if let (None, Some(nearest)) = (axes[position], nearest) {
            users[nearest].push(position);
        }
    }
    for ((_, rate), positions) in shared.into_iter().zip(users) {
        let usual = usual_rows(positions.iter().map(|&position| &items[position]));
        for position in positions {
            // Many writers keep one more observation than actions.
            let rows = Some(items[position].rows()).filter(|rows| rows.abs_diff(usual) <= 1);
            axes[position] = rows.map(|rows| Axis::Rate(rate, rows));
        }
    }
    Ok(())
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
    let rates =
        ATTRIBUTES.iter().map(|name| object.number_attribute(name)).collect::<Result<Vec<_>>>()?;
    Ok(rates.into_iter().flatten().find_map(ratio))
}

/// The rate at which a simulator or a controller was stepped, by the innermost group that says so.
pub(super) fn control_rate(inventory: &Inventory, outside: &Inventory) -> Option<Ratio> {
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
