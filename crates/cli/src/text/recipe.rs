//! What a recipe keeps and drops.

use std::collections::BTreeMap;

use ca3::{EpisodeOutline, FeatureOutline, Outline};

use super::{counted, table};

/// The most elements of one feature that are listed.
const MOST_ELEMENTS: usize = 64;

/// The episodes and rows of all recordings, counted. Nothing for a recipe that cuts nothing.
pub(super) fn totals<'a>(outlines: impl Iterator<Item = &'a Outline> + Clone) -> String {
    let episodes = || outlines.clone().flat_map(|outline| &outline.episodes);
    let kept = || episodes().filter(|it| it.dropped_by.is_none());
    let (mut splits, mut dropped) = (BTreeMap::<_, u64>::new(), BTreeMap::<_, (u64, u64)>::new());
    kept()
        .filter_map(|it| it.attributes.get("split")?.as_str())
        .for_each(|split| *splits.entry(split).or_default() += 1);
    for (key, episode) in episodes().filter_map(|it| Some((it.dropped_by.as_ref()?, it))) {
        let (count, rows) = dropped.entry(key).or_default();
        (*count, *rows) = (*count + 1, *rows + episode.rows);
    }
    let dropped = dropped.iter().map(|(key, (count, rows))| {
        format!("{} with {} dropped by {key}", counted(*count, "episode"), counted(*rows, "row"))
    });
    let trimmed = [
        (kept().map(|it| it.idle_rows).sum(), "trimmed as idle"),
        (kept().map(|it| it.shifted_rows).sum(), "lost to shift"),
        (outlines.clone().map(|it| it.unmarked_rows).sum(), "in no episode"),
    ];
    let trimmed = trimmed
        .into_iter()
        .filter(|it| it.0 > 0)
        .map(|(rows, how)| format!("{} {how}", counted(rows, "row")));
    let left_out: Vec<_> = dropped.chain(trimmed).collect();
    if left_out.is_empty() && splits.is_empty() {
        return String::new();
    }
    let mut text = format!(
        "Kept {} with {}",
        counted(kept().count() as u64, "episode"),
        counted(kept().map(|it| it.rows).sum(), "row")
    );
    if !splits.is_empty() {
        text += &format!(
            " ({})",
            splits
                .iter()
                .map(|(name, count)| format!("{count} {name}"))
                .collect::<Vec<_>>()
                .join(", ")
        );
    }
    if !left_out.is_empty() {
        text += &format!(". Only in the source: {}", left_out.join("; "));
    }
    text + ".\n"
}

/// A line for each episode of some recordings.
pub(super) fn episodes<'a>(outlines: impl Iterator<Item = (&'a String, &'a Outline)>) -> String {
    let line = |name: &String, it: &EpisodeOutline| {
        let fate = match &it.reason {
            Some(reason) => format!("dropped: {reason}"),
            None if it.idle_rows > 0 => {
                format!("kept, without {}", counted(it.idle_rows, "idle row"))
            }
            None => "kept".into(),
        };
        let attributes: Vec<_> =
            it.attributes.iter().map(|(name, value)| format!("{name}={value}")).collect();
        vec![
            name.clone(),
            format!("{:.2} to {:.2} s", it.start_s, it.end_s),
            counted(it.rows, "row"),
            fate,
            attributes.join(" "),
        ]
    };
    let lines: Vec<_> = outlines
        .flat_map(|(name, outline)| outline.episodes.iter().map(move |it| line(name, it)))
        .collect();
    if lines.is_empty() { String::new() } else { format!("episodes\n{}", table(&lines, &[1, 2])) }
}

/// Each feature, with its elements and their values in the first row.
pub(super) fn features(recording: &str, features: &[FeatureOutline]) -> String {
    let mut lines = Vec::new();
    for feature in features {
        let count = counted(feature.elements.len() as u64, "element");
        lines.push(vec![
            feature.name.clone(),
            feature.size.map_or(count, |[width, height]| format!("{width}x{height} pictures")),
        ]);
        for (at, name) in feature.elements.iter().enumerate().take(MOST_ELEMENTS) {
            let value = feature
                .first_row
                .get(at)
                .map(|it| it.map_or("absent".into(), |it| (it as f32).to_string()));
            lines.push(vec![format!("  {name}"), value.unwrap_or_default()]);
        }
        lines.extend(feature.elements.get(MOST_ELEMENTS).map(|_| vec!["  ...".into()]));
    }
    format!("features, with the first row of {recording}\n{}", table(&lines, &[]))
}
