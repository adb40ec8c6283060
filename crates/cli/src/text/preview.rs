//! What an export would write.

use ca3::{ExportReport, Outline, Preview, RecordingPreview, VideoPreview};
use indicatif::DecimalBytes;

use super::export::{DETAILED_RECORDINGS, brief_timing, copy_advice, timing};
use super::{counted, recipe, table};

pub(crate) fn preview(report: &ExportReport, preview: &Preview) -> String {
    let recordings = &preview.recordings;
    let mut text: String = match recordings.len() <= DETAILED_RECORDINGS {
        true => recordings.iter().map(detailed).collect(),
        false => table(&recordings.iter().map(brief).collect::<Vec<_>>(), &[1, 2, 3, 4, 5, 6, 7]),
    };
    let outlines = recordings.iter().filter_map(|it| Some((&it.name, it.recipe.as_ref()?)));
    let has_row = |outline: &Outline| outline.features.iter().any(|it| !it.first_row.is_empty());
    let shown =
        outlines.clone().filter(|it| !it.1.features.is_empty()).min_by_key(|it| !has_row(it.1));
    if let Some((name, outline)) = shown {
        text += &recipe::features(name, &outline.features);
    } else if !preview.features.is_empty() {
        text += &format!("features\n  {}\n", preview.features.join("\n  "));
    }
    text += &(recipe::episodes(outlines.clone()) + &recipe::totals(outlines.map(|it| it.1)));
    let videos = recordings.iter().flat_map(|recording| &recording.videos);
    text += &copy_advice(&report.target, videos.map(|it| (it.reencoded, it.copy_saves)));
    if preview.already_exported > 0 {
        text += &format!("The export already holds {} of the inputs.\n", preview.already_exported);
    }
    let total = |count: fn(&RecordingPreview) -> u64| recordings.iter().map(count).sum();
    text + &format!(
        "Would export {} as {} to {} ({}), re-encode {}, and write about {}. Nothing was written.",
        counted(recordings.len() as u64, "recording"),
        counted(total(|it| it.episodes as u64), "episode"),
        report.out.display(),
        report.target,
        counted(total(reencoded), "frame"),
        DecimalBytes(total(|it| it.bytes))
    )
}

fn reencoded(recording: &RecordingPreview) -> u64 {
    recording.videos.iter().map(|video| video.reencoded).sum()
}

fn detailed(recording: &RecordingPreview) -> String {
    let video =
        |stream: &str| recording.videos.iter().find(|it| it.stream == stream).map(video_words);
    let episodes = counted(recording.episodes as u64, "episode");
    timing(&recording.name, &recording.timesync, video)
        + &format!("  {episodes}, about {}\n", DecimalBytes(recording.bytes))
}

fn brief(recording: &RecordingPreview) -> Vec<String> {
    let mut cells = brief_timing(&recording.name, &recording.timesync);
    cells.extend([
        format!("{} fps", recording.timesync.rate),
        counted(recording.episodes as u64, "episode"),
        format!("{} to re-encode", reencoded(recording)),
        DecimalBytes(recording.bytes).to_string(),
    ]);
    cells
}

fn video_words(video: &VideoPreview) -> String {
    match &video.reason {
        Some(reason) => {
            format!("video: {} of {} frames to re-encode ({reason})", video.reencoded, video.rows)
        }
        None => "video to copy".into(),
    }
}
