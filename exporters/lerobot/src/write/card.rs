//! The dataset card, `README.md`.

use std::collections::BTreeMap;

use ca3_core::Kind;
use ca3_format::Manifest;

use crate::layout::Version;
use crate::layout::details::{Details, Shared};
use crate::layout::meta::Totals;
use crate::layout::schema::Schema;

/// Longer lists are cut short; the manifests hold everything.
const MOST_LINES: usize = 200;

const HEAD: &str = "\
---
task_categories:
- robotics
tags:
- LeRobot
configs:
- config_name: default
  data_files: data/*/*.parquet
---

# LeRobot dataset
";

const COLUMNS: &str = "
## Timing and filled-in values

`timestamp` is the frame number divided by the rate. These columns hold what was measured:

| column | meaning |
|---|---|
| `ca3.row`, `ca3.row_time_ns` | the row's number in its recording's timesync table, and its real time |
| `ca3.index.*`, `ca3.time_ns.*` | the source sample that the row shows of a stream, and its real time |
| `ca3.valid.*` | for each element, 1 if it is usable and 0 if it was filled in; the statistics count only the usable |

";

const FOLDERS: &str =
    "Each recording's folder under `ca3/` has its timesync table and its manifest.\n";

const ARCHIVE: &str = "\
`timesync.parquet` has the timing of every stream at every row, and joins to the rows by `episode_index` and `frame_index`.

Each recording's manifest is kept apart from this dataset, in an archive that `ca3.json` pins by its hashes. `ca3 verify` \
checks the files that are here.
";

/// What the card tells, gathered one recording at a time.
#[derive(Default)]
pub(crate) struct Card {
    streams: BTreeMap<String, StreamFacts>,
    /// A line for each coordinate frame, by name.
    frames: BTreeMap<String, String>,
    recordings: Vec<String>,
    recording_count: usize,
    lossy: bool,
    is_archived: bool,
}

struct StreamFacts {
    kind: Kind,
    samples: u64,
    /// The lowest and the highest of the recordings' measured rates.
    rates: Option<(f64, f64)>,
    policy: Option<&'static str>,
}

impl Card {
    pub(crate) fn new(is_archived: bool) -> Self {
        Self { is_archived, ..Self::default() }
    }

    pub(crate) fn add(&mut self, manifest: &Manifest, details: &Details) {
        for (stream, content) in manifest.catalog.streams.iter().zip(&manifest.content.streams) {
            let plan = manifest.plan.streams.get(&stream.name);
            let policy = plan.and_then(|plan| Some(plan.policy?.as_str()));
            let first = StreamFacts { kind: stream.kind, samples: 0, rates: None, policy };
            let facts = self.streams.entry(stream.name.clone()).or_insert(first);
            facts.samples = facts.samples.saturating_add(content.samples);
            facts.policy = if facts.policy == policy { policy } else { Some("varies") };
            if let Some(rate) = plan.and_then(|plan| Some(1e9 / plan.period_ns? as f64)) {
                facts.rates = Some(
                    facts.rates.map_or((rate, rate), |(low, high)| (rate.min(low), rate.max(high))),
                );
            }
        }
        for frame in &manifest.catalog.frames {
            let axes = frame.axes.map_or(String::new(), |[x, y, z]| format!("{x}, {y}, {z}"));
            let (name, parent) =
                (text(&frame.name), text(frame.parent.as_deref().unwrap_or_default()));
            let cells = [name, frame.handedness.to_string(), axes, text(&frame.origin), parent];
            self.frames.entry(frame.name.clone()).or_insert(line(&cells));
        }
        self.lossy |= details.lossy;
        self.recording_count += 1;
        if self.recordings.len() < MOST_LINES {
            let mut numbers: Vec<_> = details.numbered().iter().map(|it| it.1).collect();
            numbers.sort_unstable();
            let ranges = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
                [first, .., last] => format!("{first} to {last}"),
                _ => run[0].to_string(),
            });
            let episodes = ranges.collect::<Vec<_>>().join(", ");
            let hash = format!("`{}`", manifest.content.hash);
            self.recordings.push(line(&[
                text(&manifest.name),
                episodes,
                details.allotment.rows.to_string(),
                hash,
            ]));
        }
    }

    pub(crate) fn text(
        &self,
        version: Version,
        shared: &Shared,
        totals: &Totals,
        recipe: Option<&str>,
    ) -> String {
        let version = if version == Version::V21 { "v2.1" } else { "v3.0" };
        let robot = text(shared.robot_type.as_deref().unwrap_or_default());
        let counts = [totals.episodes, totals.rows].map(|count| count.to_string());
        let overview = [[version.into(), shared.fps.to_string()], counts].concat();
        let mut page = format!(
            "{HEAD}\n| version | fps | episodes | frames | robot |\n|---|---|---|---|---|\n"
        );
        page += &line(&[overview, vec![robot]].concat());

        let tasks = totals
            .tasks
            .iter()
            .enumerate()
            .map(|(number, task)| line(&[number.to_string(), text(task)]));
        page += &section("Tasks", &["index", "task"], tasks, totals.tasks.len());
        let features = feature_lines(&shared.schema);
        let heads = ["feature", "elements", "stream", "field", "unit", "frame"];
        page += &section("Features", &heads, features.iter().cloned(), features.len());
        page.extend(recipe.map(recipe_section));
        let streams = self.streams.iter().map(|(name, facts)| facts.line(name));
        let heads = ["stream", "kind", "samples", "measured rate (Hz)", "matched by"];
        page += &section("Source streams", &heads, streams, self.streams.len());
        let heads = ["frame", "handedness", "x, y, z", "origin", "parent"];
        page +=
            &section("Coordinate frames", &heads, self.frames.values().cloned(), self.frames.len());
        page += COLUMNS;
        page += if self.is_archived { ARCHIVE } else { FOLDERS };
        page += match self.lossy {
            false if self.is_archived => {
                "The archive also has every stream at its full rate, events included. Given it as `--archive`, \
                 `ca3-import` rebuilds the recordings, and `ca3 verify` checks them against the hashes below.\n"
            }
            true => {
                "The full-rate streams were left out, so the recordings cannot be rebuilt from this dataset.\n"
            }
            false => {
                "It also has every stream at its full rate, events included. `ca3-import` rebuilds the recordings \
                      from this dataset, and `ca3 verify` checks it against the hashes below.\n"
            }
        };
        let heads = ["recording", "episodes", "frames", "content hash"];
        page + &section("Recordings", &heads, self.recordings.iter().cloned(), self.recording_count)
    }
}

impl StreamFacts {
    fn line(&self, name: &str) -> String {
        let rate = self.rates.map_or(String::new(), |(low, high)| {
            let (low, high) = (format!("{low:.3}"), format!("{high:.3}"));
            if low == high { low } else { format!("{low} to {high}") }
        });
        line(&[
            text(name),
            self.kind.to_string(),
            self.samples.to_string(),
            rate,
            self.policy.unwrap_or_default().into(),
        ])
    }
}

fn recipe_section(recipe: &str) -> String {
    // No text of the user's can end a fence that is longer than any of its own.
    let longest = recipe.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!(
        "\n## Recipe\n\nThe rows were made from the recordings with `ca3-export --config` and this file.\n\n{fence}toml\n{recipe}{fence}\n"
    )
}

fn feature_lines(schema: &Schema) -> Vec<String> {
    let mut lines = Vec::new();
    for camera in &schema.cameras {
        let [height, width] = camera.size;
        let unit = camera.info.get("depth_unit").and_then(|unit| unit.as_str()).unwrap_or_default();
        let size = format!("{width} x {height}");
        lines.push(line(&[
            text(&camera.feature),
            size,
            text(&camera.stream),
            String::new(),
            text(unit),
            String::new(),
        ]));
    }
    for feature in &schema.features {
        let mut start = 0;
        for (signal, part) in schema.parts_of(feature) {
            let unit = part.unit.clone().map(|it| {
                if part.unit_unknown { format!("unknown ({})", text(&it)) } else { text(&it) }
            });
            let whole =
                (start..start + part.width(), &signal.stream, Some(part.name()), unit, &part.frame);
            let slices = signal.slices.iter().map(|it| {
                (
                    it.elements.clone(),
                    &it.stream,
                    it.field.clone(),
                    it.unit.as_deref().map(text),
                    &it.frame,
                )
            });
            for (elements, stream, field, unit, frame) in
                slices.chain((!signal.is_named()).then_some(whole))
            {
                let elements = match elements.len() {
                    1 => elements.start.to_string(),
                    _ => format!("{} to {}", elements.start, elements.end - 1),
                };
                let [field, frame] =
                    [&field, frame].map(|it| text(it.as_deref().unwrap_or_default()));
                lines.push(line(&[
                    text(&feature.name),
                    elements,
                    text(stream),
                    field,
                    unit.unwrap_or_default(),
                    frame,
                ]));
            }
            start += part.width();
        }
    }
    lines
}

fn line(cells: &[impl AsRef<str>]) -> String {
    cells.iter().map(|cell| format!("| {} ", cell.as_ref())).collect::<String>() + "|\n"
}

/// A heading and a table of the first of `count` lines; nothing if there are none.
fn section(
    title: &str,
    heads: &[&str],
    lines: impl Iterator<Item = String>,
    count: usize,
) -> String {
    if count == 0 {
        return String::new();
    }
    let mut section = format!("\n## {title}\n\n{}{}|\n", line(heads), "|---".repeat(heads.len()));
    section.extend(lines.take(MOST_LINES));
    if count > MOST_LINES {
        section += &format!("\nAnd {} more.\n", count - MOST_LINES);
    }
    section
}

/// A user's text in a table cell, where it can become no markup, link or further cell.
fn text(text: &str) -> String {
    let is_harmless =
        |letter: char| letter.is_alphanumeric() || " _-./:,;'\"()[]{}%*+=?!^~°".contains(letter);
    let escape = |letter: char| match letter {
        _ if letter.is_control() => " ".to_owned(),
        _ if letter.is_ascii_punctuation() => format!("&#{};", u32::from(letter)),
        _ => letter.to_string(),
    };
    match text.trim() {
        "" => String::new(),
        text if text.chars().all(is_harmless) && !text.contains("](") => format!("`{text}`"),
        // Renderers make no links inside a code element.
        text => format!("<code>{}</code>", text.chars().map(escape).collect::<String>()),
    }
}

#[cfg(test)]
mod tests {
    use super::text;

    #[test]
    fn users_text_stays_text() {
        assert_eq!(text("/camera/image_raw"), "`/camera/image_raw`");
        assert_eq!(text("<b>|`\n#"), "<code>&#60;b&#62;&#124;&#96; &#35;</code>");
        assert_eq!(text("[a](b)"), "<code>&#91;a&#93;&#40;b&#41;</code>");
    }
}
