//! Images that differ only by the number in their names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ca3_format::{Error, Notes, Result};

use super::Context;
use super::images::Images;
use super::timestamps::Timestamps;
use crate::files::File;
use crate::table::heading::{Heading, words};
use crate::time::{Era, TimeUnit, decimal, names};

/// Fewer numbered images, with nothing to time them by, are snapshots.
const SHORTEST: usize = 3;
/// What a camera is called whose images lie in the capture's own folder with only numbers for names.
const UNNAMED: &str = "camera";

pub struct Sequence {
    /// The path that it is named after.
    pub place: Vec<String>,
    /// What its names have besides the number.
    label: String,
    /// Each image with its number, in order of value.
    frames: Vec<(String, File)>,
}

impl Sequence {
    /// Groups images by folder and pattern. Those with no number go to `others`.
    pub fn find(images: Vec<File>, others: &mut Vec<File>) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for file in images {
            let Some((number, label)) = split_number(file.stem()) else {
                others.push(file);
                continue;
            };
            let is_png = file.extension() == "png";
            groups
                .entry((file.folders().to_vec(), label, is_png))
                .or_default()
                .push((number, file));
        }
        let keys: Vec<_> = groups.keys().cloned().collect();
        let sequence = |((mut place, label, _), mut frames): (
            (Vec<String>, String, bool),
            Vec<(String, File)>,
        )| {
            let shares_folder = keys.iter().filter(|key| key.0 == place).count() > 1;
            if place.is_empty() || (shares_folder && !label.is_empty()) {
                place.push(if label.is_empty() { UNNAMED.to_owned() } else { label.clone() });
            }
            frames.sort_by_cached_key(|(number, _)| {
                let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
                (decimal::whole(whole), fraction.to_owned())
            });
            Self { place, label, frames }
        };
        groups.into_iter().map(sequence).collect()
    }

    pub fn exact_place(&self) -> Vec<String> {
        let first = &self.frames[0].1;
        let folder = first.folders().last().map_or(UNNAMED, String::as_str);
        first.place_of(&format!(
            "{}.{}",
            if self.label.is_empty() { folder } else { &self.label },
            first.extension()
        ))
    }

    pub fn folder(&self) -> PathBuf {
        self.frames[0].1.path.parent().map(Path::to_owned).unwrap_or_default()
    }

    /// The images with their times: from a table, else from their names, else from a rate.
    pub(super) fn images(
        self,
        timestamps: Option<Timestamps>,
        name: &str,
        context: Context<'_>,
        others: &mut Vec<File>,
        notes: &mut Notes,
    ) -> Result<Option<Images>> {
        let files: Vec<_> = self.frames.iter().map(|(_, file)| file.path.clone()).collect();
        if let Some(timestamps) = timestamps {
            return Images::stamped(files, timestamps).map(Some);
        }
        let (folder, count) = (self.folder(), files.len());
        let ends = [&*self.frames[0].0, &*self.frames[count - 1].0];
        let is_unix = TimeUnit::of_unix_time(ends[0]).is_some();
        if count < SHORTEST && !is_unix && !context.settings.mentions_stream(name) {
            others.extend(self.frames.into_iter().map(|(_, file)| file));
            return Ok(None);
        }
        let scaled = |factor| {
            let tick = |(number, file): &(String, File)| {
                decimal::scaled(number, factor)
                    .ok_or_else(|| Error::file(&file.path, "the number in its name is too large"))
            };
            self.frames.iter().map(tick).collect::<Result<Vec<_>>>()
        };
        // Frame numbers may have holes, but most follow one another.
        let steps_by_one = self.frames.windows(2).filter(|pair| {
            let [a, b] = [0, 1].map(|at| pair[at].0.parse::<i64>().ok());
            a.zip(b).is_some_and(|(a, b)| b - a == 1)
        });
        let is_counted = !is_unix && steps_by_one.count() * 2 >= count - 1;
        let has_fractions = self.frames.iter().any(|(number, _)| number.contains('.'));
        let stated = context.settings.stream(name).time_unit.map(|unit| unit.0);
        let in_name = || names::unit(&Heading::new(&self.label)).filter(|_| !is_counted);
        let unit = stated.or_else(in_name).or(context.options.time_unit.filter(|_| !is_counted));
        let unit = match (unit, context.rate(name)) {
            (Some(unit), _) => unit,
            (None, Some(rate))
                if !is_unix && !has_fractions && (is_counted || count < SHORTEST) =>
            {
                let numbers = scaled(1)?;
                let ticks = numbers.iter().map(|number| number - numbers[0]).collect();
                return Ok(Some(Images { files, ticks, rate: Some(rate), era: Some(Era::File) }));
            }
            (None, _) if is_counted => {
                return Err(Error::file(
                    &folder,
                    format!(
                        "its {count} images are numbered, but have no times. Give their rate with --fps, add \
                         {name}.timestamps.csv, or list them under `attach` in recording.toml"
                    ),
                ));
            }
            (None, _) => TimeUnit::by_size(
                ends,
                count as u64,
                &folder,
                "the number in its images' names",
                notes,
            )?,
        };
        let ticks = scaled(unit.nanoseconds())?;
        let era = Some(Era::of([ticks[0], ticks[count - 1]]));
        Ok(Some(Images { files, ticks, rate: None, era }))
    }
}

/// The longest number in a name (the last of equals), and the words around it.
fn split_number(stem: &str) -> Option<(String, String)> {
    let runs =
        stem.split(|c: char| !c.is_ascii_digit() && c != '.').map(|run| run.trim_matches('.'));
    let number = runs
        .filter(|run| !run.is_empty() && run.matches('.').count() <= 1)
        .max_by_key(|run| run.len())?;
    let (before, after) = stem.rsplit_once(number)?;
    let label = words(&format!("{before} {after}")).join("_");
    Some((number.to_owned(), label))
}
