//! What does not lie along time becomes the recording's metadata.

use ca3_core::Sink;
use ca3_format::{Notes, Result};
use ca3_hdf5_io::Value;

use super::describe::{attributes, to_text};
use super::inventory::{Inventory, Item};

/// The most elements in a dataset that is kept as text.
const LARGEST: u64 = 4096;
/// Where files keep what LeRobot calls the task.
const TASKS: [&str; 5] =
    ["language_instruction", "instruction", "task_description", "task_name", "lang"];
/// LIBERO and RoboCasa keep it inside JSON, in these attributes.
const DESCRIPTIONS: [&str; 2] = ["data@problem_info", "ep_meta"];

/// Adds the attributes of groups, of tables and of empty datasets, as `path@name`.
pub(super) fn add_attributes(
    inventory: &Inventory,
    sink: &mut dyn Sink,
    notes: &mut Notes,
) -> Result<()> {
    let groups = inventory.groups.iter().map(|(path, group)| (path.join("/"), &**group));
    let tables = inventory.items.iter().filter(|item| item.column == Some(0));
    let tables = tables.map(|item| (item.parents.join("/"), &*item.dataset));
    let empty = inventory.empty.iter().map(|(path, dataset)| (path.clone(), &**dataset));
    for (path, object) in groups.chain(tables).chain(empty) {
        let prefix = if path.is_empty() { path } else { path + "@" };
        attributes(object, &prefix, notes)?
            .iter()
            .try_for_each(|(key, value)| sink.add_metadata(key, value))?;
    }
    Ok(())
}

pub(super) fn add_attributes_of(item: &Item, sink: &mut dyn Sink, notes: &mut Notes) -> Result<()> {
    if item.column.is_none() {
        let pairs = attributes(&item.dataset, &(item.path() + "@"), notes)?;
        pairs.iter().try_for_each(|(key, value)| sink.add_metadata(key, value))?;
    }
    Ok(())
}

/// Keeps a small dataset under its path, and says whether it did. A large one is noted as lost.
pub(super) fn add(item: &Item, sink: &mut dyn Sink, notes: &mut Notes) -> Result<bool> {
    let (rows, shape) = (item.dataset.rows(), item.dataset.shape());
    if rows.saturating_mul(item.ty.element_count() as u64) > LARGEST {
        let problem = format!("{:?} of shape {shape:?} lies along no time axis", item.name);
        notes.lose(
            item.dataset
                .error(problem + "; give it timestamps, or an attribute `rate` in hertz")
                .to_string(),
        );
        return Ok(false);
    }
    if !item.dataset.labels().is_empty() {
        notes.pass_over(item.dataset.error("the names of its values").to_string());
    }
    let value = match item.column {
        None => item.dataset.value()?,
        Some(_) => Value::new(item.read(0..rows)?, &[rows]),
    };
    sink.add_metadata(&item.path(), &to_text(&value))?;
    add_attributes_of(item, sink, notes).map(|()| true)
}

/// robomimic lists the demos of each split under `mask`. A demo keeps only the names of its own splits.
pub(super) fn add_split(item: &Item, demo: &str, sink: &mut dyn Sink) -> Result<bool> {
    let names = (item.parents == ["mask"]).then(|| item.dataset.value()).transpose()?;
    let Some(names) = names.as_ref().and_then(Value::texts) else { return Ok(false) };
    if names.contains(&demo) {
        sink.add_metadata("mask", &item.name)?;
    }
    Ok(true)
}

pub(super) fn add_task(sink: &mut dyn Sink) -> Result<()> {
    let catalog = sink.declared();
    let task = TASKS.iter().find_map(|key| catalog.metadata_value(key)).map(str::to_owned);
    let task = task.or_else(|| {
        DESCRIPTIONS.iter().find_map(|key| {
            let json: serde_json::Value =
                serde_json::from_str(catalog.metadata_value(key)?).ok()?;
            TASKS.iter().find_map(|key| json[key].as_str()).map(str::to_owned)
        })
    });
    match task.filter(|_| catalog.metadata_value("task").is_none()) {
        Some(task) => Ok(sink.add_metadata("task", &task)?),
        None => Ok(()),
    }
}
