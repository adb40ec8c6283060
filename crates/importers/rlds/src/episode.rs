//! One episode as a recording.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use ca3_core::{Clock, Ratio, Sink, Stream};
use ca3_format::{AtPath, Error, Notes, Result};
use ca3_ingest::pixels::Pixels;
use ca3_ingest::{Distinct, first_few};

use crate::cells::Stored;
use crate::dataset::{Dataset, Listed};
use crate::{example, shard};

pub(crate) const CLOCK: &str = "steps";

/// The import of one episode.
pub(crate) struct Import<'a> {
    pub listed: &'a Listed,
    pub rate: Ratio,
    pub pixels: &'a Pixels,
    pub sink: &'a mut dyn Sink,
    pub names: Distinct,
    pub notes: Notes,
}

impl Import<'_> {
    pub fn read(mut self, dataset: &Dataset) -> Result<Notes> {
        let Listed { shard: path, record, split, .. } = self.listed;
        if !File::open(path).and_then(|file| shard::is_sound(&file, record)).at(&**path)? {
            return Err(self.error(example::wrong(
                "it fails its checksum. --keep-going takes the other episodes",
            )));
        }
        let mut lists = example::lists(path, record).map_err(|error| self.error(error))?;
        self.sink.add_clock(Clock::reference(CLOCK))?;
        let (mut stored, mut absent) = (Vec::new(), Vec::new());
        for feature in &dataset.features.all {
            match Stored::take(feature, path, &mut lists) {
                Some(lists) => stored.push(lists),
                None if feature.is_optional || feature.sequences > 2 => {}
                None => absent.push(feature.key()),
            }
        }
        if !absent.is_empty() {
            self.notes.warn(format!(
                "these features are declared, but the episode lacks them: {}",
                first_few(absent)
            ));
        }
        if !lists.is_empty() {
            self.lose(format!(
                "features.json does not declare these keys, or as a kind that is not read: {}",
                first_few(lists.into_keys())
            ));
        }

        let mut counts = BTreeMap::new();
        for steps in stored.iter().filter(|it| it.feature.is_of_steps()) {
            let count = match self.camera(steps)? {
                Some(count) => count,
                None => self.signal(steps)?,
            };
            counts.entry(count).or_insert_with(|| format!("{} has {count}", steps.feature.key()));
        }
        if counts.len() > 1 {
            let counts = first_few(counts.into_values());
            self.notes.doubt(format!(
                "its features differ in their steps, and are paired from the start: {counts}"
            ));
        }
        self.task(&stored)?;
        for (key, value) in
            [("split", &**split), ("rlds.name", &dataset.name), ("rlds.version", &dataset.version)]
        {
            self.sink.add_metadata(key, value)?;
        }
        stored
            .iter()
            .filter(|it| !it.feature.is_of_steps())
            .try_for_each(|it| self.attribute(it))?;
        self.pixels.warn_of_unused(self.sink.declared(), &mut self.notes);
        Ok(self.notes)
    }

    /// Adds a stream that has a sample for each step.
    pub fn add_stream(&mut self, mut stream: Stream, stored: &Stored<'_>) -> Result<usize> {
        (stream.rate, stream.nominal_times) = (Some(self.rate), true);
        stream.metadata.push(("rlds.key".into(), stored.feature.key()));
        let description = Some(stored.feature.description.clone()).filter(|it| !it.is_empty());
        stream.metadata.extend(description.map(|it| ("description".into(), it)));
        Ok(self.sink.add_stream(stream)?)
    }

    /// Names a feature that cannot be read to its end as a loss, and gives `None` then.
    pub fn unless_wrong<T>(
        &mut self,
        stored: &Stored<'_>,
        outcome: io::Result<T>,
    ) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.raw_os_error().is_some() => Err(self.error(error)),
            Err(error) => {
                self.lose(format!(
                    "{}: {error}, so the rest of it was left behind",
                    stored.feature.key()
                ));
                Ok(None)
            }
            Ok(value) => Ok(Some(value)),
        }
    }

    pub fn lose(&mut self, problem: String) {
        let loss = self.error(example::wrong(problem)).to_string();
        if self.notes.losses.last() != Some(&loss) {
            self.notes.lose(loss);
        }
    }

    fn error(&self, error: io::Error) -> Error {
        let Listed { shard, number, .. } = self.listed;
        match error.raw_os_error() {
            Some(_) => Error::Caused { path: shard.to_path_buf(), cause: error.into() },
            None => Error::file(shard, format!("episode {number}: {error}")),
        }
    }
}
