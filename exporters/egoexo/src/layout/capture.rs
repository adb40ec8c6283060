//! A recording as a capture, and its episodes as takes.

use std::ops::Range;

use arrow_array::cast::AsArray;
use ca3_core::{Select, Type};
use ca3_format::{Result, View};
use serde::{Deserialize, Serialize};

const TASK: &str = "task";

/// What a manifest keeps about its capture, from which the dataset's two lists are made.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Capture {
    /// The safe names of the cameras that have a frame, in order.
    pub cameras: Vec<String>,
    /// The Unix time of the first row, in whole seconds.
    pub recorded: Option<i64>,
    pub takes: Vec<Take>,
}

/// One episode of a capture.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Take {
    /// Counts from 1.
    pub number: usize,
    pub rows: Range<usize>,
    pub task: Option<String>,
}

impl Capture {
    pub fn of(view: &View<'_>) -> Result<Self> {
        let View { recording, alignment, names, .. } = *view;
        let catalog = recording.catalog();
        let mut cameras: Vec<_> =
            view.cameras().into_iter().map(|index| names.streams[index].clone()).collect();
        cameras.sort();

        let recorded = || {
            let epoch = catalog.clock(alignment.plan().clock.as_ref()?)?.utc_epoch_ns?;
            Some(epoch.checked_add(*alignment.row_times().first()?)?.div_euclid(1_000_000_000))
        };
        let tasks = interval_tasks(view)?;
        let takes = (1..).zip(alignment.episodes()).map(|(number, episode)| {
            let of_recipe = view.episode(number - 1).and_then(|it| it.tasks.last()).map(|it| &it.1);
            let own = of_recipe.or(episode.sample.and_then(|sample| tasks.get(sample as usize)));
            let mut stated =
                own.map(String::as_str).into_iter().chain(catalog.metadata_value(TASK));
            let task = stated.find(|task| !task.trim().is_empty()).map(str::to_owned);
            Take { number, rows: episode.rows.clone(), task }
        });
        Ok(Self { cameras, recorded: recorded(), takes: takes.collect() })
    }
}

impl Take {
    /// Readers find the capture by taking the number off, which also keeps all takes' names distinct.
    pub fn name(&self, capture: &str) -> String {
        format!("{capture}_{}", self.number)
    }

    pub fn folder(&self, capture: &str) -> String {
        format!("takes/{}", self.name(capture))
    }
}

/// The text field `task` of each interval that marks an episode; nothing if there is no such field.
fn interval_tasks(view: &View<'_>) -> Result<Vec<String>> {
    let catalog = view.source.recording.catalog();
    let find = || {
        let stream = catalog.stream_index(view.alignment.plan().episodes.as_ref()?)?;
        let field = catalog.streams[stream].field_index(TASK)?;
        (catalog.streams[stream].fields[field].ty == Type::Text).then_some((stream, field))
    };
    let Some((stream, field)) = find() else { return Ok(Vec::new()) };
    let mut tasks = Vec::new();
    for batch in view.source.recording.read_all(stream, Select::All)? {
        let batch = batch?;
        let texts = batch.values[field].as_string::<i32>();
        tasks.extend(texts.iter().map(|text| text.unwrap_or_default().to_owned()));
    }
    Ok(tasks)
}
