//! `--streams`, `--exclude`, and the options for one stream, which only some recordings of a batch may have.

use std::collections::BTreeSet;
use std::sync::Mutex;

use ca3_core::{Catalog, Recording, Subset};
use ca3_format::{Error, Result, locked};
use ca3_recipe::Mistake;

use crate::Options;

impl Options {
    fn chooses(&self, stream: &str) -> bool {
        let (streams, exclude) = (&self.general.streams, &self.general.exclude);
        let is_in = |names: &[String]| names.iter().any(|listed| listed == stream);
        (streams.is_empty() || is_in(streams)) && !is_in(exclude)
    }

    /// The streams of a recording that these options choose.
    pub(crate) fn chosen_streams<'a>(
        &self,
        whole: &'a dyn Recording,
    ) -> Result<Subset<&'a dyn Recording>> {
        let catalog = whole.catalog();
        match self.general.streams.iter().find(|name| catalog.stream_index(name).is_none()) {
            Some(name) => Err(unknown("streams", name, catalog.streams.iter().map(|it| &it.name))),
            None => Ok(Subset::new(whole, |name| self.chooses(name))),
        }
    }

    /// The options for a recording's rows, without those for streams that it lacks.
    pub(crate) fn timesync_for(&self, recording: &dyn Recording) -> ca3_timesync::Options {
        self.timesync.for_streams(|_, name| recording.catalog().stream_index(name).is_some())
    }
}

/// The streams of all the recordings of a batch that have been opened.
#[derive(Default)]
pub(crate) struct StreamsSeen(Mutex<BTreeSet<String>>);

impl StreamsSeen {
    pub fn add(&self, catalog: &Catalog) {
        self.extend(catalog.streams.iter().map(|stream| stream.name.clone()));
    }

    pub fn extend(&self, names: impl IntoIterator<Item = String>) {
        locked(&self.0).extend(names);
    }

    /// Fails if a description is of a stream that none has. For a command that makes no rows.
    pub fn check_described(&self, options: &Options) -> Result<()> {
        options.descriptions.check(locked(&self.0).iter())
    }

    /// Fails if an option names a stream that none has.
    pub fn check(&self, options: &Options) -> Result<()> {
        let seen = locked(&self.0);
        if seen.is_empty() {
            return Ok(());
        }
        options.descriptions.check(seen.iter())?;
        if let Some(name) = options.general.exclude.iter().find(|name| !seen.contains(*name)) {
            return Err(unknown("exclude", name, seen.iter()));
        }
        options.sync.check_streams(seen.iter())?;
        let chosen = || seen.iter().filter(|name| options.chooses(name));
        if let Some(name) =
            options.recipe.filled_streams().find(|name| !chosen().any(|it| it == *name))
        {
            return Err(Mistake::at(
                &["stream", name],
                ca3_recipe::unknown("stream", name, chosen()),
            )
            .into());
        }
        let mut error = None;
        options.timesync.for_streams(|flag, name| {
            if error.is_none() && !chosen().any(|it| it == name) {
                error = Some(unknown(flag, name, chosen()));
            }
            true
        });
        error.map_or(Ok(()), Err)
    }
}

fn unknown<'a>(flag: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    let problem = ca3_recipe::unknown("stream", name, known);
    Mistake::about(&[flag, name], format!("--{flag} names a stream that does not exist: {problem}"))
        .into()
}
