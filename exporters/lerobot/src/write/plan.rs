//! Fixes the rate, the features and all numbering before anything is written.

use std::collections::{BTreeSet, HashMap};

use ca3_format::{Clips, DatasetPlan, Error, Notes, Result, View};
use ca3_media::VideoOptions;
use ca3_timesync::Fps;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::layout::MOST_EPISODES;
use crate::layout::details::{Allotment, Shared, damaged, from_json, to_json};
use crate::layout::schema::names::{ACTION, STATE};
use crate::layout::schema::{Column, Schema};
use crate::layout::settings::Settings;
use crate::layout::{episodes, marks};
use crate::write::{codecs, splits};

/// What the plan needs to know of one recording.
#[derive(Serialize, Deserialize)]
struct Survey {
    fps: Fps,
    /// The schema as JSON text, which takes far less memory than a tree.
    schema: String,
    episodes: u64,
    rows: u64,
    /// In order of appearance.
    tasks: Vec<String>,
    #[serde(default)]
    formats: codecs::Formats,
    robot_type: Option<String>,
    /// With a recipe: how many recordings were there before it, and each episode's split and rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    splits: Option<(usize, Vec<(String, u64)>)>,
}

pub(crate) fn survey(view: &View, settings: &Settings, video: &VideoOptions) -> Result<Json> {
    view.alignment.require_every_stream()?;
    // Writing finds the same notes again, and tells them.
    let notes = &mut Notes::default();
    let schema = Schema::of(view, settings, notes)?;
    let episodes = episodes::cut(view, &schema, settings, notes)?;
    let mut seen = BTreeSet::new();
    let tasks =
        episodes.iter().flat_map(|episode| &episode.tasks).filter(|&task| seen.insert(task));
    to_json(&Survey {
        fps: view.alignment.plan().rate,
        schema: to_json(&schema)?.to_string(),
        episodes: episodes.len() as u64,
        rows: episodes.iter().map(|episode| episode.rows.len() as u64).sum(),
        tasks: tasks.cloned().collect(),
        formats: codecs::formats(view, settings.version.demands(), video)?,
        robot_type: view.recording.catalog().metadata_value(marks::ROBOT_TYPE).map(str::to_owned),
        splits: view.applied().map(|applied| {
            (
                applied.earlier,
                episodes.iter().map(|it| (it.split().to_owned(), it.rows.len() as u64)).collect(),
            )
        }),
    })
}

pub(crate) fn plan(surveys: &[(String, Json)], settings: &Settings) -> Result<DatasetPlan> {
    let (model_name, model) =
        surveys.first().ok_or_else(|| Error::Unfit("there is no recording to export".into()))?;
    let model: Survey = from_json(model)?;
    let mut schema: Schema = serde_json::from_str(&model.schema).map_err(damaged)?;
    let (mut members, mut tasks, mut robots) = (Vec::new(), HashMap::new(), BTreeSet::new());
    let (mut first_episode, mut first_index) = (0, 0);
    let mut formats = codecs::Seen::default();
    for (name, survey) in surveys {
        let survey: Survey = from_json(survey)?;
        let misfit = |difference| Error::Misfit { recording: name.clone(), difference };
        if survey.fps != model.fps {
            let (found, wanted) = (survey.fps, model.fps);
            return Err(misfit(format!(
                "its rate is {found} fps, and that of {model_name:?} is {wanted}; --fps {wanted} puts all on one rate"
            )));
        }
        if survey.schema != model.schema {
            schema.admit(&serde_json::from_str(&survey.schema).map_err(damaged)?).map_err(|difference| {
                misfit(format!(
                    "compared with {model_name:?}, {difference}; choose what all share with --streams or \
                     --exclude, or export it by itself"
                ))
            })?;
        }
        let number = |task: String| {
            let next = tasks.len() as i64;
            (task.clone(), *tasks.entry(task).or_insert(next))
        };
        let Survey { episodes, rows, .. } = survey;
        let tasks = survey.tasks.into_iter().map(number).collect();
        let allotment =
            Allotment { first_episode, episodes, first_index, rows, tasks, places: Vec::new() };
        let (earlier, splits) = survey.splits.unwrap_or_default();
        members.push(splits::Member { allotment, splits, earlier });
        first_episode = episodes.saturating_add(first_episode);
        first_index = rows.saturating_add(first_index);
        robots.extend(survey.robot_type);
        formats.add(name, survey.formats);
    }
    if first_episode > MOST_EPISODES {
        return Err(Error::Unfit(format!(
            "there are {first_episode} episodes, and one dataset holds {MOST_EPISODES}; export them in parts"
        )));
    }

    splits::order(&mut members);
    let parts = members.into_iter().map(|it| to_json(&it.allotment)).collect::<Result<_>>()?;

    let mut warnings: Vec<_> = formats.warnings().collect();
    let missing = [(STATE, "--state"), (ACTION, "--action")].into_iter();
    let (features, flags): (Vec<_>, Vec<_>) =
        missing.filter(|it| schema.feature(it.0).is_none()).unzip();
    // A recipe's features are named for a model that the user knows.
    if !features.is_empty() && schema.signals.iter().filter(|it| it.is_named()).count() < 2 {
        let (features, flags) = (features.join(" and no "), flags.join(" and "));
        warnings
            .push(format!("the dataset has no {features}, which most policies need; see {flags}"));
    }
    if settings.robot_type.is_none() && robots.len() > 1 {
        warnings.push(format!(
            "the recordings name {} robot types, so the dataset names none; see --robot-type",
            robots.len()
        ));
        robots.clear();
    }
    let robot_type = settings.robot_type.clone().or(robots.pop_first());
    let cameras = schema.cameras.iter().map(|camera| {
        format!("{}: {}x{} pictures", camera.feature, camera.size[1], camera.size[0])
    });
    let columns = schema.columns().into_iter().filter(Column::is_numeric);
    let columns = columns.map(|it| format!("{}: {} [{}]", it.name, it.dtype.name(), it.width));
    let features = cameras.chain(columns).collect();
    let mut plan =
        DatasetPlan::new(to_json(&Shared { fps: model.fps, schema, robot_type })?, parts);
    (plan.warnings, plan.features) = (warnings, features);
    Ok(plan)
}

/// Recordings that fit a dataset change its features only by widening a window.
pub(crate) fn check_append(before: &DatasetPlan, after: &DatasetPlan) -> Result<()> {
    if Shared::parse(&before.shared)?.schema == Shared::parse(&after.shared)?.schema {
        return Ok(());
    }
    Err(Error::Unfit(
        "the new recordings need wider windows than the dataset has; export all of them afresh, with \
         room to spare through --window STREAM=N"
            .into(),
    ))
}

pub(crate) fn clips(view: &View, settings: &Settings) -> Result<Clips> {
    let notes = &mut Notes::default();
    let episodes = episodes::cut(view, &Schema::of(view, settings, notes)?, settings, notes)?;
    Ok((settings.version.demands(), episodes.into_iter().map(|episode| episode.rows).collect()))
}
