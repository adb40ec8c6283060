//! Images that differ only by the numbers in their names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ca3_core::Ratio;
use ca3_format::{Error, Notes, Result};
use ca3_ingest::time::folds::Folds;
use ca3_ingest::time::form::Form;
use ca3_ingest::time::wraps::{self, Counter};
use ca3_ingest::time::{TimeOptions, padding};

use super::Context;
use super::images::Images;
use super::numbering::{self, Number, Numbered, labels_and_numbers};
use super::timestamps::Timestamps;
use crate::files::File;
use crate::table::heading::Heading;
use crate::time::{Era, SECOND, TimeUnit, decimal, names};

/// What a camera is called whose images lie in the capture's own folder with only numbers for names.
const UNNAMED: &str = "camera";

pub struct Sequence {
    /// The path that it is named after.
    pub place: Vec<String>,
    /// What its names have besides the frame's number.
    label: String,
    /// Each image with its number, in order of value. There is at least one.
    frames: Vec<(Number, File)>,
}

impl Sequence {
    /// Groups images by folder and pattern. Those with no number go to `others`.
    pub fn find(images: Vec<File>, options: &TimeOptions, others: &mut Vec<File>) -> Vec<Self> {
        let lacks_zeros =
            options.is_corrected && numbering::lack_zeros(images.iter().map(File::stem));
        let mut patterns = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for file in images {
            let stem =
                if lacks_zeros { numbering::padded(file.stem()) } else { file.stem().into() };
            let Some(name) = Numbered::new(&stem) else {
                others.push(file);
                continue;
            };
            let pattern = (file.folders().to_vec(), file.extension() == "png", name.texts.clone());
            patterns.entry(pattern).or_default().extend([(name, file)]);
        }
        let mut folders = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for ((folder, is_png, _), (names, files)) in patterns {
            let cameras = folders.entry(folder).or_default();
            for ((label, number), file) in labels_and_numbers(&names).into_iter().zip(files) {
                cameras.entry((label, is_png)).or_default().push((number, file));
            }
        }
        let mut sequences = Vec::new();
        for (folder, cameras) in folders {
            let is_shared = cameras.values().filter(|frames| frames.len() > 1).count() > 1;
            for ((label, _), mut frames) in cameras {
                let mut place = folder.clone();
                let is_stray = frames.len() == 1 && !label.is_empty();
                if place.is_empty() || is_stray || (is_shared && !label.is_empty()) {
                    place.push(if label.is_empty() { UNNAMED.to_owned() } else { label.clone() });
                }
                frames.sort_by_cached_key(|(number, _)| number.key());
                sequences.push(Self { place, label, frames });
            }
        }
        sequences
    }

    pub fn exact_place(&self) -> Vec<String> {
        let first = &self.frames[0].1;
        let folder = first.folders().last().map_or(UNNAMED, String::as_str);
        let stem = if self.label.is_empty() { folder } else { &self.label };
        first.place_of(&format!("{stem}.{}", first.extension()))
    }

    pub fn folder(&self) -> PathBuf {
        self.frames[0].1.path.parent().map(Path::to_owned).unwrap_or_default()
    }

    /// The images with their times: from a table, else from their names, else from a rate. A few
    /// snapshots are no camera, and go to `others`.
    pub(super) fn images(
        mut self,
        timestamps: Option<Timestamps>,
        name: &str,
        context: Context<'_>,
        others: &mut Vec<File>,
        notes: &mut Notes,
    ) -> Result<Option<Images>> {
        let fewest = if self.is_unix_time() && !self.frames[0].0.is_date { 2 } else { 3 };
        if self.frames.len() < fewest
            && timestamps.is_none()
            && !context.settings.mentions_stream(name)
        {
            others.extend(self.frames.into_iter().map(|(_, file)| file));
            return Ok(None);
        }
        if context.options.times.is_corrected && timestamps.is_none() {
            self.restore_zeros(name, context, notes);
        }
        if let Some(pair) = self.frames.windows(2).find(|pair| pair[0].0.key() == pair[1].0.key()) {
            let other = pair[0].1.name();
            let problem = format!(
                "it has the same number as {other}, so their order is not known. List the images with \
                 their times in a table"
            );
            return Err(Error::file(&pair[1].1.path, problem));
        }
        let mut files: Vec<_> = self.frames.iter().map(|(_, file)| file.path.clone()).collect();
        if self.names_say_more(timestamps.as_ref()) {
            let folder = self.folder();
            notes.pass_over(format!("{}: the numbers in its images' names", folder.display()));
        }
        if let Some(timestamps) = timestamps {
            return Images::stamped(files, timestamps).map(Some);
        }
        let (mut ticks, rate, era) = self.times(name, context, notes)?;
        if era == Era::Relative && context.options.times.is_corrected {
            files.rotate_left(self.unwrap(&mut ticks, name, context, notes));
        }
        Ok(Some(Images { files, ticks, rate, era: Some(era) }))
    }

    /// Whether the names hold numbers that neither give the times nor just count the images.
    fn names_say_more(&self, timestamps: Option<&Timestamps>) -> bool {
        let own: Vec<_> = self.frames.iter().map(|(number, _)| number).collect();
        let are_times = timestamps.is_none_or(|it| self.scaled(1).is_ok_and(|own| own == it.times));
        let names: Vec<_> =
            self.frames.iter().filter_map(|(_, file)| Numbered::new(file.stem())).collect();
        Numbered::telling(&names).any(|numbers| !(are_times && numbers == own))
    }

    fn times(
        &self,
        name: &str,
        context: Context<'_>,
        notes: &mut Notes,
    ) -> Result<(Vec<i64>, Option<Ratio>, Era)> {
        let Context { settings, options, .. } = context;
        let count = self.frames.len();
        if self.frames[0].0.is_date {
            let era = options.times.zone.as_ref().map_or(Era::Local, |_| Era::Unix);
            return Ok((self.dates(&options.times, notes)?, None, era));
        }
        let stated = settings.stream(name).time_unit.map(|unit| unit.0);
        if stated.is_none() && self.is_counted() {
            let rate = context.rate(name).ok_or_else(|| {
                let problem = format!(
                    "its {count} images are numbered, but have no times. Give their rate with --fps, add \
                     {name}.timestamps.csv, or list them under `attach` in recording.toml"
                );
                Error::file(self.folder(), problem)
            })?;
            let numbers = self.scaled(1)?;
            return Ok((
                numbers.iter().map(|number| number - numbers[0]).collect(),
                Some(rate),
                Era::File,
            ));
        }
        let ends = [0, count - 1].map(|at| self.frames[at].0.text.as_str());
        let unit = match self.unit(name, context) {
            Some(unit) => unit,
            None => TimeUnit::by_size(
                ends,
                count as u64,
                &self.folder(),
                "the number in its images' names",
                notes,
            )?,
        };
        let ticks = self.scaled(unit.nanoseconds())?;
        let era = Era::of([ticks[0], ticks[count - 1]]);
        Ok((ticks, None, era))
    }

    fn what(&self) -> String {
        format!("the time in the names of the images in {}", self.folder().display())
    }

    fn unit(&self, name: &str, context: Context<'_>) -> Option<TimeUnit> {
        let stated = context.settings.stream(name).time_unit.map(|unit| unit.0);
        stated.or(names::unit(&Heading::new(&self.label))).or(context.options.times.unit)
    }

    fn dates(&self, options: &TimeOptions, notes: &mut Notes) -> Result<Vec<i64>> {
        let mut times = self.scaled(SECOND)?;
        let Some(zone) = &options.zone else { return Ok(times) };
        for (time, (_, file)) in times.iter_mut().zip(&self.frames) {
            *time = zone
                .utc(*time)
                .map_err(|why| Error::file(&file.path, format!("its time {why}")))?;
        }
        if let Some(mut folds) = Folds::of(Some(zone)) {
            (0..).zip(&times).for_each(|(row, &time)| folds.observe(row, time));
            folds.finish(&self.what(), notes).apply(0, &mut times, 1);
        }
        Ok(times)
    }

    /// Gives fractions of a second the leading zeros that they lack.
    fn restore_zeros(&mut self, name: &str, context: Context<'_>, notes: &mut Notes) {
        let first = &self.frames[0].0;
        let unit = self.unit(name, context).or_else(|| TimeUnit::of_unix_time(&first.text));
        if first.is_date || unit != Some(TimeUnit::SECOND) {
            return;
        }
        let numbers: Vec<_> = self.frames.iter().map(|(number, _)| number.text.as_str()).collect();
        if let Form::Unpadded(width) =
            padding::form_of_seconds(&numbers, false, &self.what(), notes)
        {
            for (number, _) in &mut self.frames {
                let (whole, part) = number.text.split_once('.').unwrap_or_default();
                number.text = format!("{whole}.{part:0>digits$}", digits = width as usize);
            }
            self.frames.sort_by_cached_key(|(number, _)| number.key());
        }
    }

    /// Names keep no order, so a counter that started again shows as a pause longer than all the rest. Puts the
    /// times in the order in which they were taken, and returns the position of the first.
    fn unwrap(
        &self,
        ticks: &mut [i64],
        name: &str,
        context: Context<'_>,
        notes: &mut Notes,
    ) -> usize {
        let pause = |at: usize| ticks[at].abs_diff(ticks[at - 1]);
        let is_longer = |&at: &usize| pause(at) > ticks[0].abs_diff(ticks[ticks.len() - 1]) / 2;
        let Some(first) = (1..ticks.len()).find(is_longer) else { return 0 };
        let unit = self.unit(name, context).map_or(1, TimeUnit::nanoseconds);
        let mut counter = Counter::new(self.what(), Some(unit));
        let turned = ticks[first..].iter().chain(&ticks[..first]);
        (0..).zip(turned).for_each(|(row, &time)| counter.observe(row, time));
        let shifts = wraps::unwrap(&[&counter], context.options.times.wrap, notes).pop();
        let Some(shifts) = shifts.filter(|shifts| !shifts.is_empty()) else { return 0 };
        ticks.rotate_left(first);
        shifts.apply(0, ticks, 1);
        first
    }

    fn is_unix_time(&self) -> bool {
        TimeUnit::of_unix_time(&self.frames[0].0.text).is_some()
    }

    /// Whether the numbers count frames. Some may be missing, but most follow one another.
    fn is_counted(&self) -> bool {
        let numbers: Option<Vec<i64>> =
            self.frames.iter().map(|(number, _)| number.text.parse().ok()).collect();
        numbers.filter(|_| !self.is_unix_time()).is_some_and(|numbers| {
            numbers.windows(2).filter(|pair| pair[1] - pair[0] == 1).count() * 2 + 1
                >= numbers.len()
        })
    }

    fn scaled(&self, factor: i64) -> Result<Vec<i64>> {
        let scale = |(number, file): &(Number, File)| {
            let too_large =
                || Error::file(&file.path, "the number in its name is too large for a time");
            decimal::scaled(&number.text, factor).ok_or_else(too_large)
        };
        self.frames.iter().map(scale).collect()
    }
}
