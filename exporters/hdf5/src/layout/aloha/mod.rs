//! `--layout aloha`: beside each recording's own file, `episode_<n>.hdf5` as ACT's training code reads it.

mod images;
mod selection;
mod vectors;

use std::path::Path;

use ca3_format::{
    AtPath, DatasetPlan, Error, ExportOptions, Job, Result, Rules, Setting, SettingKind, View,
    existing,
};
use ca3_hdf5_io::File;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use self::images::Camera;
use self::selection::Vector;
pub(crate) use self::vectors::FILLING;

pub(crate) const SETTINGS: &[Setting] = &[
    Setting::new(
        "layout",
        SettingKind::Text,
        "ca3|aloha",
        "With aloha, also write episode_N.hdf5 for ACT",
    ),
    Setting::new("state", SettingKind::List, "STREAM[.FIELD]", "What makes up /observations/qpos"),
    Setting::new("action", SettingKind::List, "STREAM[.FIELD]", "What makes up /action"),
    Setting::new("qvel", SettingKind::List, "STREAM[.FIELD]", "What makes up /observations/qvel"),
    Setting::new(
        "effort",
        SettingKind::List,
        "STREAM[.FIELD]",
        "What makes up /observations/effort",
    ),
];

/// What a manifest keeps of an episode file, to check it by.
#[derive(Serialize, Deserialize)]
pub(crate) struct Episode {
    path: String,
    vectors: Vec<Vector>,
    cameras: Vec<Camera>,
}

pub(crate) fn is_wanted(options: &ExportOptions) -> Result<bool> {
    let given = SETTINGS[1..].iter().find(|setting| options.settings.contains_key(setting.name));
    match (options.setting::<String>("layout")?.as_deref(), given) {
        (Some("aloha"), _) => Ok(true),
        (None | Some("ca3"), None) => Ok(false),
        (None | Some("ca3"), Some(setting)) => {
            Err(Error::Usage(format!("with --to hdf5, --{} needs --layout aloha", setting.name)))
        }
        (Some(other), _) => {
            Err(Error::Usage(format!("--layout takes ca3 or aloha, not {other:?}")))
        }
    }
}

/// What `--action` selects, but for what is the state too.
pub(crate) fn commands(options: &ExportOptions) -> Result<Vec<String>> {
    let list = |name| options.setting::<Vec<String>>(name).map(Option::unwrap_or_default);
    let (mut action, state) = (list("action")?, list("state")?);
    action.retain(|choice| !state.contains(choice));
    Ok(action)
}

/// The datasets of a recording's episode, each with the shape of its rows.
pub(crate) fn survey(view: &View<'_>, options: &ExportOptions) -> Result<Json> {
    if view.alignment.row_count() == 0 {
        return Err(Error::Unfit("the recording has no sample to make an episode of".into()));
    }
    view.alignment.require_every_stream()?;
    let mut shapes = Vec::new();
    for vector in selection::vectors(view, options)? {
        shapes.push(format!("{} {:?}", vector.path, vector.element_names(view)?.len()));
    }
    for stream in view.cameras() {
        shapes.push(format!("{} {:?}", images::path(view, stream), images::shape(view, stream)));
    }
    Ok(shapes.join(", ").into())
}

/// Numbers the episodes, which must all have the same datasets. Without the layout all surveys are null.
pub(crate) fn plan(surveys: &[(String, Json)]) -> Result<DatasetPlan> {
    if let Some((first_name, first)) = surveys.first()
        && let Some((name, other)) = surveys.iter().find(|(_, survey)| survey != first)
    {
        let difference =
            format!("it has {other}, but {first_name:?} has {first}; export it separately");
        return Err(Error::Misfit { recording: name.clone(), difference });
    }
    let part = |(number, (_, survey)): (usize, &(String, Json))| {
        Json::from((!survey.is_null()).then_some(number))
    };
    Ok(DatasetPlan::new(Json::Null, surveys.iter().enumerate().map(part).collect()))
}

/// Writes the recording's episode file, if the plan gives it a number.
pub(crate) fn write(job: &Job<'_>) -> Result<Option<Episode>> {
    let Some(number) = job.part.as_u64() else { return Ok(None) };
    let (view, path) = (&job.view, format!("episode_{number}.hdf5"));
    let file = File::create(&job.files.create(&path)?)?;
    let vectors = selection::vectors(view, job.options)?;
    vectors::table(view, &vectors, true)?.write(&file)?;
    let (warnings, is_changed) = vectors::warnings(view, &vectors)?;
    warnings.into_iter().for_each(|warning| job.warn(warning));
    if is_changed {
        job.apply(FILLING);
    }
    file.create_group(images::GROUP)?;
    for stream in view.cameras().into_iter().map(|at| &view.recording.catalog().streams[at]) {
        if ca3_media::holds_depth_codes(stream) {
            job.warn(format!(
                "{path} shows the depth video {:?} as 8-bit grey; the recording's own video keeps its values",
                stream.name
            ));
        }
    }
    let cameras = view.cameras().into_iter().map(|stream| images::write(&file, view, stream));
    let cameras = cameras.collect::<Result<_>>()?;
    file.close()?;
    Ok(Some(Episode { path, vectors, cameras }))
}

impl Episode {
    pub fn check(&self, root: &Path, view: &View<'_>, rules: &Rules) -> Result<()> {
        let file = File::open(&existing(root, &self.path)?)?;
        vectors::table(view, &self.vectors, rules.has(FILLING))
            .at(file.file_path())?
            .check(&file)?;
        self.cameras.iter().try_for_each(|camera| camera.check(&file))
    }
}
