//! The datasets of `trajectory.h5`, which have a row for each step of the control loop.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use ca3_core::{Batch, Field, Kind, Ratio, Sink, Stream, TimeColumn, TimeKind, Unit};
use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Group, Value};
use ca3_ingest::Distinct;

use super::Cameras;
use crate::import::inventory::{Item, batches};
use crate::import::times::CLOCK;
use crate::import::{constants, signals};

pub(super) const MILLISECOND: Ratio = match Ratio::new(1, 1000) {
    Some(tick) => tick,
    None => Ratio::ONE,
};
const TIMES: &str = "observation/timestamp";
/// The streams that are readings or commands. The others repeat them, or describe the rig.
const SIGNALS: [&str; 4] = ["action", "camera_extrinsics", "controller_info", "robot_state"];
/// The further times of two streams.
const COLUMNS: [(&str, &str, &[&str]); 2] = [
    ("robot_state", "robot_state", &["read_start", "read_end"]),
    ("action", "control", &["policy_start", "sleep_start", "control_start", "step_end"]),
];

pub(super) struct Steps<'a> {
    pub items: &'a [Item],
    /// When each began, in milliseconds of Unix time.
    pub starts: Vec<i64>,
}

impl<'a> Steps<'a> {
    pub fn of(file: &Group, items: &'a [Item]) -> Result<Self> {
        let find = |path| times_at(items, path).transpose();
        match find("control/step_start").or_else(|| find("robot_state/read_start")) {
            Some(starts) => Ok(Self { items, starts: starts? }),
            None => Err(file.error(format!(
                "it has no times in {TIMES}/control/step_start; read it as any other file with --from hdf5 --fps 15"
            ))),
        }
    }

    /// The times at a path below `observation/timestamp`, if there is one for each step.
    pub fn times(&self, path: &str) -> Result<Option<Vec<i64>>> {
        Ok(times_at(self.items, path)?.filter(|times| times.len() == self.starts.len()))
    }

    /// The numbers in the first row of a dataset.
    pub fn first_row(&self, path: &str) -> Result<Option<Vec<f64>>> {
        let item = self.items.iter().find(|item| item.path() == path && item.rows() > 0);
        Ok(item
            .map(|item| item.read(0..1))
            .transpose()?
            .and_then(|row| ca3_core::arrays::numbers(&row).ok()))
    }

    /// Adds a stream for each group.
    pub fn write(&self, cameras: &Cameras, sink: &mut dyn Sink, notes: &mut Notes) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for item in self.items {
            if item.rows() != self.starts.len() as u64 {
                constants::add(item, sink, notes)?;
                continue;
            }
            let path = item.parents.join(".");
            let name = path.strip_prefix("observation.").unwrap_or(&path);
            groups
                .entry(if name.is_empty() { "data" } else { name }.to_owned())
                .or_default()
                .push(item);
        }
        groups
            .iter()
            .try_for_each(|(name, items)| self.write_group(name, items, cameras, sink, notes))
    }

    fn write_group(
        &self,
        name: &str,
        items: &[&Item],
        cameras: &Cameras,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<()> {
        let mut names = Distinct::default();
        let mut fields: Vec<_> = signals::fields(items, notes)?.into_iter().zip(items).collect();
        for (field, _) in &mut fields {
            field.name = names.claim(&cameras.renamed(&field.name));
            annotate(name, field);
        }
        // Rigs have other serial numbers, and so another order.
        fields.sort_by(|one, other| one.0.name.cmp(&other.0.name));
        let (fields, items): (Vec<_>, Vec<&Item>) =
            fields.into_iter().map(|(field, item)| (field, *item)).unzip();
        let mut stream = Stream::signal(name, CLOCK, MILLISECOND, fields);
        stream.kind = if SIGNALS.contains(&name) { Kind::Signal } else { Kind::Events };
        let mut further = Vec::new();
        for (_, group, columns) in COLUMNS.iter().filter(|it| it.0 == name) {
            for column in *columns {
                let Some(times) = self.times(&format!("{group}/{column}"))? else { continue };
                stream.times.push(time_column(column));
                further.push(times);
            }
        }
        let (index, all) = (sink.add_stream(stream)?, 0..self.starts.len() as u64);
        let datasets: Vec<_> = items.iter().map(|item| &item.dataset).collect();
        for rows in batches(&datasets, &[all])? {
            let rows = rows?;
            let part = |times: &[i64]| {
                Int64Array::from(times[rows.start as usize..rows.end as usize].to_vec())
            };
            let values = items.iter().map(|item| item.read(rows.clone())).collect::<Result<_>>()?;
            let times = further.iter().map(|times| Arc::new(part(times)) as ArrayRef).collect();
            sink.append(index, &Batch::new(part(&self.starts), values).with_times(times))?;
        }
        Ok(())
    }
}

pub(super) fn time_column(name: &str) -> TimeColumn {
    TimeColumn::new(name, TimeKind::I64, MILLISECOND, Some(CLOCK.into()))
}

fn times_at(items: &[Item], path: &str) -> Result<Option<Vec<i64>>> {
    let path = format!("{TIMES}/{path}");
    let item = items.iter().find(|item| item.path() == path && item.ty.shape().is_empty());
    let times = item.map(|item| item.read(0..item.rows())).transpose()?;
    let times = times.and_then(|times| Value::new(times, &[]).numbers());
    Ok(times.map(|times| times.into_iter().map(|time| time.round() as i64).collect()))
}

/// Adds what the recorder's code fixes and the file does not state. The velocities of an action have no unit: they are
/// shares of a limit.
fn annotate(stream: &str, field: &mut Field) {
    let is_state = stream.ends_with("robot_state");
    let unit = match field.name.as_str() {
        "joint_positions" | "joint_position" => Some("rad"),
        "joint_velocities" if is_state => Some("rad/s"),
        name if is_state && name.contains("torques") => Some("N.m"),
        _ => None,
    };
    field.unit = field.unit.take().or(unit.map(Unit::ucum));
    let is_pose = stream == "camera_extrinsics" || field.name.contains("cartesian_");
    if is_pose && field.ty.shape() == [6] && field.element_names.is_empty() {
        field.element_names = ["x", "y", "z", "roll", "pitch", "yaw"].map(String::from).into();
    }
}
