//! The calibration of cameras whose pictures a recipe has cut, turned or resized.

use ca3_core::json::to_json;
use ca3_format::{Job, Result};
use serde_json::{Map, Value as Json};

const FILE_NAME: &str = "calibration.json";

/// Writes that of every camera in the view, if any is no longer the source's.
pub(crate) fn write(job: &Job<'_>) -> Result<()> {
    let (view, sources) = (&job.view, &job.source.recording.catalog().streams);
    let (mut all, mut is_changed) = (Map::new(), false);
    for (at, stream) in view.recording.catalog().streams.iter().enumerate() {
        let Some(calibration) = &stream.calibration else { continue };
        let own = view.source_of(at).and_then(|source| sources.get(source)?.calibration.as_ref());
        is_changed |= own.map(to_json) != Some(to_json(calibration));
        all.insert(stream.name.clone(), to_json(calibration));
    }
    if !is_changed {
        return Ok(());
    }
    job.files.write(&job.in_folder(FILE_NAME), format!("{:#}\n", Json::from(all)))
}
