//! What an export wrote.

use ca3::{ExportReport, ExportedRecording, Policy, Summary, VideoSummary};
use indicatif::DecimalBytes;

use super::{counted, duration, hertz, table};

/// With more recordings than this, each gets one line.
pub(super) const DETAILED_RECORDINGS: usize = 4;
/// Reading one frame decodes half a GOP on average, which is felt in training from about here.
const LONG_GOP: u64 = 15;

pub(crate) fn export(report: &ExportReport) -> String {
    let recordings = &report.recordings;
    let mut text: String = match recordings.len() <= DETAILED_RECORDINGS {
        true => recordings.iter().map(detailed).collect(),
        false => table(&recordings.iter().map(brief).collect::<Vec<_>>(), &[1, 2, 3, 4]),
    };
    text += &super::recipe::totals(recordings.iter().filter_map(|it| it.recipe.as_ref()));
    let copied =
        recordings.iter().flat_map(|recording| &recording.videos).filter(|video| video.copied > 0);
    if let Some(gop) = copied
        .map(|video| video.longest_gop)
        .max()
        .filter(|&gop| gop >= LONG_GOP && report.target == "lerobot")
    {
        text += &format!(
            "The copied video has up to {gop} frames between keyframes; `--video encode --gop 2` loads faster in training.\n"
        );
    }
    let videos = recordings.iter().flat_map(|recording| &recording.videos);
    text += &copy_advice(&report.target, videos.map(|it| (it.reencoded, it.copy_saves)));
    let resumed = recordings.iter().filter(|recording| recording.resumed).count() as u64;
    if resumed > 0 {
        text += &format!("{} had been written before.\n", counted(resumed, "recording"));
    }
    if !report.deleted.is_empty() {
        text += &format!("Deleted {}.\n", counted(report.deleted.len() as u64, "source file"));
    }
    if !report.failures.is_empty() {
        let names: Vec<_> = report.failures.iter().map(|failure| &failure.name[..]).collect();
        text += &format!("Failed, and left out: {}\n", names.join(", "));
    }
    text + &format!(
        "Exported {} to {} ({})",
        counted(recordings.len() as u64, "recording"),
        report.out.display(),
        report.target
    )
}

/// What `--video copy` would save and cost, given each video's encoded rows and `copy_saves`.
pub(super) fn copy_advice(
    target: &str,
    videos: impl Iterator<Item = (u64, Option<u64>)>,
) -> String {
    let (frames, bytes) = videos
        .filter_map(|(frames, bytes)| Some((frames, bytes?)))
        .fold((0, 0), |all, video| (all.0 + video.0, all.1 + video.1));
    if frames == 0 {
        return String::new();
    }
    let space = match bytes {
        0 => String::new(),
        _ => format!(", and about {}", DecimalBytes(bytes)),
    };
    let editing =
        if target == "lerobot" { ", and LeRobot could not delete episodes from them" } else { "" };
    format!(
        "`--video copy` would keep the JPEGs' exact pixels, and save encoding {}{space}.\n\
         The videos would be as large as the JPEGs, browsers would not play them{editing}.\n",
        counted(frames, "frame")
    )
}

fn detailed(recording: &ExportedRecording) -> String {
    let video =
        |stream: &str| recording.videos.iter().find(|it| it.stream == stream).map(video_words);
    timing(&recording.name, &recording.timesync, video) + &format!("  {}\n", hash_words(recording))
}

/// A recording's rows and streams. `video` says what becomes of a camera.
pub(super) fn timing(
    name: &str,
    summary: &Summary,
    video: impl Fn(&str) -> Option<String>,
) -> String {
    let following =
        summary.reference.as_ref().map_or(String::new(), |stream| format!(", reference {stream}"));
    let mut text =
        format!("{name}: {} at {} fps{following}\n", counted(summary.rows, "row"), summary.rate);
    let mut rows = vec![
        ["stream", "samples", "real rate", "gaps", "repeats", "worst offset", ""]
            .map(str::to_owned)
            .to_vec(),
    ];
    let mut streams: Vec<_> = summary.streams.iter().collect();
    streams.sort_by_key(|stream| (stream.policy.is_none(), &stream.name));
    for stream in streams {
        let mut row = vec![stream.name.clone(), stream.samples.to_string()];
        if stream.policy.is_some() {
            let video = video(&stream.name);
            let drift = stream.drift_ppm.map(|ppm| format!("clock drifts {ppm:.0} ppm"));
            let absent = (stream.absent > 0)
                .then(|| format!("{} with absent values", counted(stream.absent, "row")));
            // Its repeats and its offset are then no fault.
            let held = (stream.policy == Some(Policy::Hold))
                .then(|| "each value holds until the next".to_owned());
            row.extend([
                stream.rate_hz.map_or("-".into(), hertz),
                stream.gaps.to_string(),
                stream.repeats.to_string(),
                stream.worst_offset_ns.map_or("-".into(), duration),
                [video, held, drift, absent].into_iter().flatten().collect::<Vec<_>>().join("; "),
            ]);
        }
        rows.push(row);
    }
    text += &table(&rows, &[1, 2, 3, 4, 5]);
    text += &super::links::lines(summary.links.iter());
    for (trim, end, verb) in
        [(&summary.trimmed_start, "start", "starts"), (&summary.trimmed_end, "end", "ends")]
    {
        if let Some(trim) = trim {
            let by =
                trim.by.as_ref().map_or(String::new(), |stream| format!(", where {stream} {verb}"));
            text += &format!("  trimmed {} at the {end}{by}\n", duration(trim.duration_ns));
        }
    }
    text
}

fn brief(recording: &ExportedRecording) -> Vec<String> {
    let reencoded: u64 = recording.videos.iter().map(|video| video.reencoded).sum();
    let mut cells = brief_timing(&recording.name, &recording.timesync);
    cells.extend([format!("{reencoded} re-encoded"), hash_words(recording)]);
    cells
}

pub(super) fn brief_timing(name: &str, summary: &Summary) -> Vec<String> {
    let worst = summary
        .streams
        .iter()
        .filter(|stream| stream.regular)
        .filter_map(|stream| stream.worst_offset_ns)
        .max();
    vec![
        name.to_owned(),
        counted(summary.rows, "row"),
        counted(summary.streams.iter().map(|stream| stream.gaps).sum(), "gap"),
        format!("worst offset {}", worst.map_or("-".into(), duration)),
    ]
}

fn video_words(video: &VideoSummary) -> String {
    let VideoSummary { copied, repeated, reencoded, .. } = *video;
    match (repeated, reencoded, &video.reason) {
        (0, 0, _) if copied == 0 => "no video".to_owned(),
        (0, 0, _) => "video copied".to_owned(),
        (_, 0, _) => format!("video copied, {} repeated", counted(repeated, "frame")),
        (_, _, reason) => {
            let reason = reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
            format!("video: {copied} copied, {repeated} repeated, {reencoded} re-encoded{reason}")
        }
    }
}

fn hash_words(recording: &ExportedRecording) -> String {
    format!("{} {}", if recording.verified { "verified" } else { "unverified" }, recording.hash)
}
