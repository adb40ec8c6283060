//! `--layout aloha`: beside each recording's own file, `episode_<n>.hdf5` as ACT's training code reads it.

mod images;
mod selection;
mod vectors;

use std::ops::Range;
use std::path::Path;

use ca3_format::{
    AtPath, DatasetPlan, Error, ExportOptions, Job, Result, Rules, Setting, SettingKind, View,
    existing,
};
use ca3_hdf5_io::File;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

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

/// The episode files of one recording.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Episodes {
    Others(Vec<Episode>),
    One(Episode),
}

/// The rows of an episode, and its number among the recipe's.
struct Cut {
    rows: Range<usize>,
    of_recipe: Option<usize>,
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

/// One episode for each of a recipe's, or else one of all the rows.
fn cuts(view: &View<'_>) -> Vec<Cut> {
    match view.shown().filter(|shown| shown.applied().drops_rows) {
        Some(shown) => (0..)
            .zip(shown.episodes())
            .map(|(at, it)| Cut { rows: it.rows.clone(), of_recipe: Some(at) })
            .collect(),
        None => vec![Cut { rows: 0..view.alignment.row_count(), of_recipe: None }],
    }
}

/// The datasets of a recording's episodes, each with the shape of its rows. Unless there is one episode, their
/// number follows.
pub(crate) fn survey(view: &View<'_>, options: &ExportOptions) -> Result<Json> {
    let cuts = cuts(view);
    if cuts.iter().any(|cut| cut.rows.is_empty()) {
        return Err(Error::Unfit("the recording has no sample to make an episode of".into()));
    }
    view.alignment.require_every_stream()?;
    let mut shapes = Vec::new();
    for vector in selection::vectors(view, options)? {
        shapes.push(format!("{} {:?}", vector.path, vector.element_names(view)?.len()));
    }
    let cameras = view.recording.catalog().streams.iter().enumerate();
    // A recording without an episode shows no picture, and has its cameras all the same.
    let mut cameras: Vec<_> = cameras
        .filter(|(at, it)| ca3_media::has_aligned_video(it) && view.recording.sample_count(*at) > 0)
        .collect();
    cameras.retain(|(at, _)| cuts.is_empty() || view.cameras().contains(at));
    cameras.sort_by_key(|(_, stream)| &stream.name);
    for (stream, _) in cameras {
        shapes.push(format!("{} {:?}", images::path(view, stream), images::shape(view, stream)));
    }
    let shapes = Json::from(shapes.join(", "));
    Ok(if cuts.len() == 1 { shapes } else { json!([shapes, cuts.len()]) })
}

/// Numbers the episodes, which must all have the same datasets. Without the layout all surveys are null.
pub(crate) fn plan(surveys: &[(String, Json)]) -> Result<DatasetPlan> {
    let shapes = |survey: &Json| survey.get(0).unwrap_or(survey).clone();
    if let Some((first_name, first)) = surveys.first()
        && let Some((name, other)) =
            surveys.iter().find(|(_, survey)| shapes(survey) != shapes(first))
    {
        let (other, first) = (shapes(other), shapes(first));
        let difference =
            format!("it has {other}, but {first_name:?} has {first}; export it separately");
        return Err(Error::Misfit { recording: name.clone(), difference });
    }
    let mut next = 0_u64;
    let part = |(_, survey): &(String, Json)| {
        let first = next;
        next = next.saturating_add(survey.get(1).and_then(Json::as_u64).unwrap_or(1));
        Json::from((!survey.is_null()).then_some(first))
    };
    Ok(DatasetPlan::new(Json::Null, surveys.iter().map(part).collect()))
}

/// Writes the recording's episode files, if the plan gives them numbers.
pub(crate) fn write(job: &Job<'_>) -> Result<Option<Episodes>> {
    let Some(first) = job.part.as_u64() else { return Ok(None) };
    let (view, cuts) = (&job.view, cuts(&job.view));
    let vectors = selection::vectors(view, job.options)?;
    let mut episodes = Vec::new();
    for (number, cut) in (first..).zip(&cuts) {
        let path = format!("episode_{number}.hdf5");
        let file = File::create(&job.files.create(&path)?)?;
        vectors::table(view, &vectors, cut, true)?.write(&file)?;
        file.create_group(images::GROUP)?;
        let cameras = view
            .cameras()
            .into_iter()
            .map(|stream| images::write(&file, view, stream, cut.rows.clone()));
        let cameras = cameras.collect::<Result<_>>()?;
        file.close()?;
        episodes.push(Episode { path, vectors: vectors.clone(), cameras });
    }
    let (warnings, is_changed) = vectors::warnings(view, &vectors, &cuts)?;
    warnings.into_iter().for_each(|warning| job.warn(warning));
    if is_changed {
        job.apply(FILLING);
    }
    for stream in view.cameras().into_iter().map(|at| &view.recording.catalog().streams[at]) {
        if let Some(Episode { path, .. }) =
            episodes.first().filter(|_| ca3_media::holds_depth_codes(stream))
        {
            job.warn(format!(
                "{path} shows the depth video {:?} as 8-bit grey; the recording's own video keeps its values",
                stream.name
            ));
        }
    }
    Ok(Some(match <[Episode; 1]>::try_from(episodes) {
        Ok([only]) => Episodes::One(only),
        Err(others) => Episodes::Others(others),
    }))
}

impl Episodes {
    pub fn check(&self, root: &Path, view: &View<'_>, rules: &Rules) -> Result<()> {
        let episodes = match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Others(all) => all,
        };
        let cuts = cuts(view);
        if cuts.len() != episodes.len() {
            return Err(Error::mismatch(
                root,
                format!("the episode files of {:?} are not those of its rows", view.name),
            ));
        }
        episodes.iter().zip(&cuts).try_for_each(|(episode, cut)| {
            let file = File::open(&existing(root, &episode.path)?)?;
            vectors::table(view, &episode.vectors, cut, rules.has(FILLING))
                .at(file.file_path())?
                .check(&file)?;
            episode.cameras.iter().try_for_each(|camera| camera.check(&file))
        })
    }
}
