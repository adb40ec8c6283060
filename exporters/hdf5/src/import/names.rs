//! Which stream each dataset goes into.

use std::collections::{HashMap, HashSet};

use super::Layout;
use super::axes::Axis;
use super::inventory::Item;

/// The stream of datasets that lie in no group.
const UNGROUPED: &str = "data";

/// The datasets of one stream, by their positions.
pub(super) struct Members {
    pub name: String,
    pub axis: Axis,
    pub items: Vec<usize>,
}

/// A group is a stream, named by its path with dots, and a camera is one by itself. In the robot layouts
/// so is each main dataset, under the name that the LeRobot target looks for.
pub(super) fn stream_name(layout: Layout, item: &Item, is_camera: bool) -> String {
    let parents: Vec<_> = item.parents.iter().map(String::as_str).collect();
    let name = item.name.as_str();
    match (layout, &parents[..]) {
        (Layout::Aloha, ["observations"]) if name == "qpos" => "state".into(),
        (_, []) if ["action", "actions"].contains(&name) => "action".into(),
        (Layout::Aloha, ["observations"]) | (Layout::Aloha | Layout::Robomimic, []) => name.into(),
        (Layout::Aloha, ["observations", "images"]) | (Layout::Robomimic, ["obs"]) if is_camera => {
            name.into()
        }
        (Layout::Aloha, ["observations", inner @ ..]) if is_camera => {
            [inner, &[name]].concat().join(".")
        }
        _ if is_camera => [&parents[..], &[name]].concat().join("."),
        (_, []) => UNGROUPED.into(),
        _ => parents.join("."),
    }
}

/// Tells streams apart that want one name, by their first datasets and then by numbers.
pub(super) fn make_distinct(streams: &mut [Members], items: &[Item]) {
    let mut wanted = HashMap::<_, usize>::new();
    streams.iter().for_each(|stream| *wanted.entry(stream.name.clone()).or_default() += 1);
    let mut taken = HashSet::new();
    for stream in streams {
        let is_shared = wanted[&stream.name] > 1;
        let name = match stream.items.first().map(|&first| &items[first].name) {
            Some(first) if is_shared && stream.name == UNGROUPED => first.clone(),
            Some(first) if is_shared && stream.name != *first => format!("{}.{first}", stream.name),
            _ => stream.name.clone(),
        };
        let mut choices =
            [name.clone()].into_iter().chain((2..).map(|number: u32| format!("{name}_{number}")));
        stream.name = choices.find(|choice| taken.insert(choice.clone())).unwrap_or_default();
    }
}
