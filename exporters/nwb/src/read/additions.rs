//! Data that another program has added to an export.

use std::collections::HashSet;

use ca3_format::{Manifest, Result};
use ca3_hdf5_io::{Group, Member};

use crate::layout::objects::node::Nature;
use crate::layout::spikes::Units;
use crate::layout::{Details, INVALID_TIMES, Layout, SCRATCH, TIMESYNC, side_name};

/// The groups in which NWB keeps data.
const PLACES: [&str; 9] = [
    "/acquisition",
    "/analysis",
    "/events",
    "/intervals",
    "/processing",
    SCRATCH,
    "/stimulus/presentation",
    "/stimulus/templates",
    "/units",
];

/// The paths of the objects and columns that were not exported.
pub(super) fn find(file: &Group, manifest: &Manifest, layout: &Layout) -> Result<Vec<String>> {
    let own =
        layout.present().map(|(index, places)| places.paths(&manifest.catalog.streams[index]));
    let units = layout.units.iter().flat_map(Units::paths);
    let objects = layout.objects.0.iter();
    let (groups, members): (Vec<_>, Vec<_>) = objects.partition(|it| it.1.node.is == Nature::Group);
    let members = members.into_iter().map(|(path, _)| path.clone());
    let own: Vec<_> = own.flatten().chain(units).chain(members).collect();
    let mut known: HashSet<_> = own.iter().map(String::as_str).chain([TIMESYNC]).collect();
    known.extend(manifest.details::<Details>()?.has_invalid_times.then_some(INVALID_TIMES));
    let above = known.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at]));
    let places = PLACES.into_iter().filter(|path| *path != "/units");
    let groups = groups.into_iter().map(|(path, _)| path.as_str());
    let above: HashSet<_> = above.chain(places).chain(groups).collect();
    let side_data = format!("{SCRATCH}/{}", side_name(""));
    let (mut pending, mut added) = (PLACES.map(str::to_owned).to_vec(), Vec::new());
    while let Some(path) = pending.pop() {
        match file.get(&path) {
            _ if known.contains(path.as_str()) || path.starts_with(&side_data) => {}
            Ok(None) => {}
            Ok(Some(Member::Group(group))) if above.contains(path.as_str()) => {
                pending.extend(group.names()?.iter().map(|name| format!("{path}/{name}")));
            }
            _ => added.push(path),
        }
    }
    added.sort();
    Ok(added)
}
