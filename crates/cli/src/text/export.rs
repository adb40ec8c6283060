use ca3::{ExportReport, ExportedRecording, VideoSummary};

use super::{counted, duration, hertz, table};

/// With more recordings than this, each gets one line.
const DETAILED_RECORDINGS: usize = 4;
/// Reading one frame decodes half a GOP on average, which is felt in training from about here.
const LONG_GOP: u64 = 15;

pub(crate) fn export(report: &ExportReport) -> String {
    let recordings = &report.recordings;
    let mut text: String = match recordings.len() <= DETAILED_RECORDINGS {
        true => recordings.iter().map(detailed).collect(),
        false => table(&recordings.iter().map(brief).collect::<Vec<_>>(), &[1, 2, 3, 4]),
    };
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
    text + &format!(
        "Exported {} to {} ({})",
        counted(recordings.len() as u64, "recording"),
        report.out.display(),
        report.target
    )
}

fn detailed(recording: &ExportedRecording) -> String {
    let summary = &recording.timesync;
    let following =
        summary.reference.as_ref().map_or(String::new(), |stream| format!(", reference {stream}"));
    let mut text = format!(
        "{}: {} at {} fps{following}\n",
        recording.name,
        counted(summary.rows, "row"),
        summary.rate
    );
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
            let video =
                recording.videos.iter().find(|video| video.stream == stream.name).map(video_words);
            let drift = stream.drift_ppm.map(|ppm| format!("clock drifts {ppm:.0} ppm"));
            let absent = (stream.absent > 0)
                .then(|| format!("{} with absent values", counted(stream.absent, "row")));
            row.extend([
                stream.rate_hz.map_or("-".into(), hertz),
                stream.gaps.to_string(),
                stream.repeats.to_string(),
                stream.worst_offset_ns.map_or("-".into(), duration),
                [video, drift, absent].into_iter().flatten().collect::<Vec<_>>().join("; "),
            ]);
        }
        rows.push(row);
    }
    text += &table(&rows, &[1, 2, 3, 4, 5]);
    for (trim, end, verb) in
        [(&summary.trimmed_start, "start", "starts"), (&summary.trimmed_end, "end", "ends")]
    {
        if let Some(trim) = trim {
            let by =
                trim.by.as_ref().map_or(String::new(), |stream| format!(", where {stream} {verb}"));
            text += &format!("  trimmed {} at the {end}{by}\n", duration(trim.duration_ns));
        }
    }
    text + &format!("  {}\n", hash_words(recording))
}

fn brief(recording: &ExportedRecording) -> Vec<String> {
    let summary = &recording.timesync;
    let worst = summary
        .streams
        .iter()
        .filter(|stream| stream.regular)
        .filter_map(|stream| stream.worst_offset_ns)
        .max();
    vec![
        recording.name.clone(),
        counted(summary.rows, "row"),
        counted(summary.streams.iter().map(|stream| stream.gaps).sum(), "gap"),
        format!("worst offset {}", worst.map_or("-".into(), duration)),
        format!("{} re-encoded", recording.videos.iter().map(|video| video.reencoded).sum::<u64>()),
        hash_words(recording),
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
