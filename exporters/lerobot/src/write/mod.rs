//! Writes one recording: a data file and videos for each episode, and its side data.

mod card;
mod codecs;
pub(crate) mod commit;
mod modality;
pub(crate) mod plan;
mod splits;

use ca3_format::{Error, Job, Manifest, Notes, Result, in_order};
use ca3_tables::ParquetWriter;
use ca3_tables::write_stream_tables;
use rayon::prelude::*;

use crate::layout::Version;
use crate::layout::details::{Allotment, Details, Shared, from_json};
use crate::layout::rows::{FILLING, Gaps, Rows, Tally, seconds};
use crate::layout::schema::Schema;
use crate::layout::settings::Settings;
use crate::layout::{episodes, pictures};

/// From here on, the steps of float32 timestamps vary by more than the v2.1 loader allows.
const V21_HORIZON_SECONDS: f64 = 1024.0;

pub(crate) fn recording(job: &Job<'_>) -> Result<Manifest> {
    let mut details = decide(job)?;
    let rows = Rows::new(
        &job.view,
        &details.schema,
        details.task.as_deref(),
        &details.allotment.tasks,
        |_| true,
    )?;
    let numbered = details.numbered();
    let clips = |stream| {
        let cameras = rows.cameras.iter().filter(|camera| camera.stream == stream);
        let paths =
            cameras.flat_map(|it| numbered.iter().map(move |numbered| (it.camera, numbered)));
        paths
            .map(|(it, (episode, number, _))| {
                (details.version.video_path(&it.feature, *number), episode.rows.clone())
            })
            .collect()
    };
    let cameras = || {
        let videos = ca3_archive::write_common_with(job, details.version.demands(), clips)?;
        Ok::<_, Error>((pictures::describe(job, &rows, &details, &videos)?, videos))
    };
    let tables = || rayon::join(|| write_data(job, &rows, &details), || write_streams(job));
    let (cameras, (data, streams)) = rayon::join(cameras, tables);
    let (pictures, videos) = data.and(streams).and(cameras)?;
    details.pictures = pictures;
    job.manifest(videos, details)
}

/// Cuts the episodes, and makes sure that the recording is the one that was planned for.
fn decide(job: &Job) -> Result<Details> {
    let (settings, shared) = (Settings::of(job.options)?, Shared::parse(job.shared)?);
    let allotment: Allotment = from_json(job.part)?;
    let mut notes = Notes::default();
    let own = Schema::of(&job.view, &settings, &mut notes)?;
    let episodes = episodes::cut(&job.view, &own, &settings, &mut notes)?;
    let lengths = || episodes.iter().map(|episode| episode.rows.len() as u64);
    let is_as_planned = shared.schema.clone().admit(&own).is_ok()
        && shared.fps == job.view.alignment.plan().rate
        && (episodes.len() as u64, lengths().sum()) == (allotment.episodes, allotment.rows);
    if !is_as_planned {
        return Err(Error::Unfit(
            "it has changed since the dataset was planned; plan it again".into(),
        ));
    }
    let longest = seconds(lengths().max().unwrap_or(0), shared.fps.ratio());
    if settings.version == Version::V21 && longest > V21_HORIZON_SECONDS {
        notes.warn(format!(
            "an episode lasts {longest:.0} s, and past 1024 s the v2.1 loader rejects its own float32 \
             timestamps; load it with tolerance_s=0.002, or cut it with --episodes"
        ));
    }
    notes.warnings.into_iter().for_each(|warning| job.warn(warning));
    Ok(Details {
        version: settings.version,
        lossy: job.options.lossy,
        task: settings.task,
        schema: shared.schema,
        allotment,
        episodes,
        pictures: Vec::new(),
    })
}

fn write_data(job: &Job, rows: &Rows, details: &Details) -> Result<()> {
    let filled =
        in_order(details.numbered().into_par_iter().map(|(episode, number, first_index)| {
            let mut batches = rows.of(episode, number, first_index)?;
            let path = job.files.create(&details.version.data_path(number))?;
            ParquetWriter::create(&path, rows.table.clone())?.write_all(&mut batches)?;
            if batches.is_changed() {
                job.apply(FILLING);
            }
            Ok(batches.filled())
        }))?;
    let mut tally = Tally::new(&details.schema);
    filled.iter().for_each(|episode| tally.add(episode));
    if !tally.is_empty() {
        let gaps = Gaps::new(&job.view, &details.schema)?;
        gaps.warnings(&tally, details.allotment.rows).for_each(|warning| job.warn(warning));
    }
    Ok(())
}

fn write_streams(job: &Job) -> Result<()> {
    if job.options.lossy {
        job.omit("the full-rate streams");
        return Ok(());
    }
    write_stream_tables(job)
}
