//! What is particular to AgiBot World's `proprio_stats.h5`.

use std::path::Path;

use ca3_core::{Batch, Field, Role, Sink, Stream, Unit};
use ca3_format::{Notes, Result, Revision};
use ca3_hdf5_io::Value;
use ca3_media::{FRAMES_LOST_AT_THE_END, VideoFile};

use super::axes::Axis;
use super::inventory::Item;
use super::times::{CLOCK, Times};

/// The position of `/timestamp`.
pub(super) fn main_times(items: &[Item]) -> Option<usize> {
    items.iter().position(|item| item.path() == "timestamp")
}

/// Row i of every state and action belongs to timestamp i, even where there are more rows than timestamps.
pub(super) fn correct_axes(items: &[Item], main: usize, axes: &mut [Option<Axis>]) {
    let main_axis = axes[main].filter(|&axis| axis == Axis::Item(main));
    for (item, axis) in items.iter().zip(axes) {
        let is_signal =
            item.parents.first().is_some_and(|group| group == "state" || group == "action");
        if is_index(item) {
            *axis = None;
        } else if is_signal && axis.is_none() && item.rows() > items[main].rows() {
            *axis = main_axis;
        }
    }
}

/// Whether a dataset lists the frames in which a controller was active.
pub(super) fn is_index(item: &Item) -> bool {
    item.name == "index"
        && item.parents.first().is_some_and(|group| group == "action")
        && item.ty.shape().is_empty()
}

/// Adds the units and roles that the layout fixes and the file does not state.
pub(super) fn annotate(field: &mut Field, item: &Item) {
    let (unit, role) = match (item.parents.last().map(String::as_str), item.name.as_str()) {
        (Some("joint"), "position") => (Some("rad"), None),
        (Some("end"), "position") => (Some("m"), Some(Role::Position)),
        (Some("end"), "orientation") if field.ty.shape().last() == Some(&4) => {
            (None, Some(Role::QuaternionXyzw))
        }
        _ => return,
    };
    field.unit = field.unit.take().or(unit.map(Unit::ucum));
    field.role = role.filter(|_| field.ty.scalar().is_some());
}

/// Adds a list of frames as events at those frames' times. False if it is no such list.
pub(super) fn write_index(
    item: &Item,
    name: &str,
    times: &Times,
    rows: u64,
    sink: &mut dyn Sink,
) -> Result<bool> {
    let (frames, (ticks, _)) = (item.read(0..item.rows())?, times.read(0..rows)?);
    let tick_of = |frame: f64| {
        (frame >= 0.0 && frame.fract() == 0.0).then(|| ticks.get(frame as usize).copied())?
    };
    let numbers = Value::new(frames.clone(), &[]).numbers();
    let Some(ticks) =
        numbers.and_then(|frames| frames.into_iter().map(tick_of).collect::<Option<Vec<_>>>())
    else {
        return Ok(false);
    };
    let fields = vec![Field::new(&item.name, item.ty.clone())];
    let index = sink.add_stream(Stream::events(name, CLOCK, times.tick_and_column().0, fields))?;
    sink.append(index, &Batch::new(ticks, vec![frames]))?;
    Ok(true)
}

/// Adds a video whose frames were taken at the file's timestamps. It is left behind if their numbers differ
/// by more than a recorder loses when it stops.
pub(super) fn write_video(
    path: &Path,
    name: &str,
    times: &Times,
    rows: u64,
    revision: Revision,
    sink: &mut dyn Sink,
    notes: &mut Notes,
) -> Result<()> {
    let file = VideoFile::open(path)?;
    let slack = if revision.is_first() { 0 } else { FRAMES_LOST_AT_THE_END as u64 };
    let Some(track) = file.video().filter(|track| rows.abs_diff(track.pts().len() as u64) <= slack)
    else {
        notes.lose(format!(
            "{}: it does not have one frame for each of {rows} timestamps",
            path.display()
        ));
        return Ok(());
    };
    if file.tracks().len() + file.left_behind().len() > 1 {
        notes.lose(format!("{}: only its first video track is read", path.display()));
    }
    let mut stream = track.stream(name, CLOCK);
    stream.tick = times.tick_and_column().0;
    let frames = track.pts().len();
    let (index, (ticks, _)) = (sink.add_stream(stream)?, times.read(0..rows.min(frames as u64))?);
    let counts = format!("{}: it has {frames} frames for {rows} timestamps", path.display());
    if frames > ticks.len() {
        notes.lose(format!(
            "{counts}; they are paired from the start, and the other frames are left behind"
        ));
    } else if (frames as u64) < rows {
        notes.doubt(format!(
            "{counts}; they are paired from the start. If a frame was lost before the end, the later ones come too early"
        ));
    }
    let mut batches = match frames > ticks.len() {
        true => track.batches_of(0..ticks.len(), Some(&ticks))?,
        false => track.batches(Some(&ticks))?,
    };
    Ok(batches.try_for_each(|batch| sink.append(index, &batch?))?)
}
