//! Telling the user of clips that some readers get wrong.

use super::policy::Written;
use crate::Error;

/// At most one warning for each kind of trouble in a stream's clips.
pub(super) fn about(stream: &str, clips: &[Written]) -> Vec<String> {
    let troubles = [hidden_frames(clips), open_groups(clips)];
    troubles.into_iter().flatten().map(|trouble| format!("stream {stream:?}: {trouble}")).collect()
}

fn hidden_frames(clips: &[Written]) -> Option<String> {
    let mut hiding = clips.iter().filter(|Written { record, .. }| {
        !record.lead_in_visible && record.lead_in + record.lead_out > 0
    });
    let Written { record, failure, .. } = hiding.next()?;
    let ends = [(record.lead_in, "before the first row"), (record.lead_out, "after the last row")];
    let ends = ends.into_iter().filter(|end| end.0 > 0).map(|(frames, place)| {
        format!("{frames} frame{} {place}", if frames == 1 { "" } else { "s" })
    });
    let ends = ends.collect::<Vec<_>>().join(" and ");
    let others = match hiding.count() {
        0 => String::new(),
        count => format!(" of one video, and frames of {count} more"),
    };
    // Without a failure of ffmpeg, a copy was asked for.
    let remedy = failure
        .as_ref()
        .map_or("--video auto encodes the rows that need them".into(), Error::to_string);
    Some(format!(
        "an edit list hides {ends}{others}. Readers that count packets, such as decord, take them \
         for rows; {remedy}"
    ))
}

fn open_groups(clips: &[Written]) -> Option<String> {
    clips.iter().any(|clip| clip.misleads_seeks).then(|| {
        "it has open GOPs, so a reader that seeks to a frame just before a keyframe gets a later \
         one, as in the source; --video encode closes them"
            .into()
    })
}
