//! Reading fetches from more files than can be open at once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use ca3_core::{Ca3File, ContainerError, Hash, Recording, Result};

use crate::runs::in_file;
use crate::{Checksums, Run, RunReader, Target};

/// Well under the 256 open files that some systems allow a process.
const OPEN_FILES: usize = 128;

/// A file of a data set.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    /// Where it is.
    pub path: PathBuf,
    /// What its seal said when it was listed. A file that has been replaced since is refused.
    pub hash: Option<Hash>,
}

/// The chosen streams of many files, for one worker.
pub struct Files {
    listed: Vec<Listed>,
    streams: Vec<String>,
    checksums: Checksums,
    /// For each open file, a reader of each chosen stream.
    open: HashMap<usize, Vec<RunReader>>,
}

impl Files {
    /// Opens nothing yet. The caller has checked that each stream has the same fields in every file.
    pub fn new(listed: Vec<Listed>, streams: Vec<String>, checksums: Checksums) -> Self {
        Self { listed, streams, checksums, open: HashMap::new() }
    }

    /// Adds the runs to the targets, of which there is one for each chosen stream.
    pub fn read(&mut self, runs: &[Run], targets: &mut [Target<'_>]) -> Result<()> {
        for runs in runs.chunk_by(|a, b| a.file == b.file) {
            let file = runs[0].file;
            for (reader, target) in self.readers(file)?.iter_mut().zip(&mut *targets) {
                runs.iter().try_for_each(|run| reader.read(run.samples.clone(), target))?;
                reader.rest();
            }
            // Every file is equally likely to be next, so the first ones are as good to keep as any.
            if self.open.len() > OPEN_FILES {
                self.open.remove(&file);
            }
        }
        Ok(())
    }

    fn readers(&mut self, number: usize) -> Result<&mut Vec<RunReader>> {
        let vacant = match self.open.entry(number) {
            Entry::Occupied(open) => return Ok(open.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let unlisted = || ContainerError::Invalid(format!("there is no file number {number}"));
        let listed = self.listed.get(number).ok_or_else(unlisted)?;
        let file = Arc::new(Ca3File::open(&listed.path)?);
        let reader = |name: &String| {
            let stream = file.catalog().stream_index(name);
            let stream = stream.filter(|_| file.sealed_hash() == listed.hash).ok_or_else(|| {
                let problem = "it has been replaced since the data set was made; make that again";
                in_file(&file)(ContainerError::Invalid(problem.into()))
            })?;
            RunReader::new(Arc::clone(&file), stream, self.checksums)
        };
        Ok(vacant.insert(self.streams.iter().map(reader).collect::<Result<_>>()?))
    }
}
