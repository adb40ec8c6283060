//! One worker's part of an epoch of block sampling.

use std::num::NonZeroU32;
use std::path::PathBuf;

use ca3_core::{Stream, json};
use ca3_sampling::{Epoch, Fetch, Files, Listed, Sampling, Share};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::buffers::{Array, Buffers, Packed, heaps};
use crate::error::Result;
use crate::file::checksums;

/// What decides the order, and a rank's part of it.
#[derive(FromPyObject)]
pub(crate) struct EpochPlan {
    lengths: Vec<u64>,
    block_size: NonZeroU32,
    fetch_blocks: NonZeroU32,
    batch_size: NonZeroU32,
    drop_last: bool,
    seed: Option<u64>,
    epoch: u64,
    rank: u64,
    world_size: u64,
}

impl EpochPlan {
    fn resolve(&self) -> Result<(Epoch, Share)> {
        let mut sampling = Sampling::default();
        sampling.block_size = self.block_size;
        sampling.fetch_blocks = self.fetch_blocks;
        sampling.batch_size = self.batch_size;
        sampling.drop_last = self.drop_last;
        sampling.seed = self.seed;
        Ok((
            Epoch::new(&self.lengths, sampling, self.epoch)?,
            Share::new(self.rank, self.world_size)?,
        ))
    }
}

/// The samples that a rank gets in an epoch.
#[pyfunction]
pub(crate) fn rank_size(plan: EpochPlan) -> Result<u64> {
    let (epoch, rank) = plan.resolve()?;
    let places = epoch.places(rank);
    Ok(places.end - places.start)
}

/// Each sample's file and index, the order to hand them out in, and each stream's fields.
type Fetched<'py> = (Array<'py, i64>, Array<'py, i64>, Array<'py, i64>, Vec<Vec<Packed<'py>>>);

#[pyclass(module = "ca3._native")]
pub(crate) struct Fetches {
    remaining: Box<dyn Iterator<Item = Fetch> + Send + Sync>,
    files: Files,
    streams: Vec<Stream>,
}

#[pymethods]
impl Fetches {
    /// `files` are paths with their sealed hashes, and `streams` descriptors that suit all of them.
    #[new]
    fn new(
        plan: EpochPlan,
        worker: (u64, u64),
        files: Vec<(PathBuf, Option<String>)>,
        streams: &str,
        check: bool,
    ) -> Result<Self> {
        let (epoch, rank) = plan.resolve()?;
        let streams: Vec<Stream> = json::from_json(serde_json::from_str(streams)?)?;
        let listed = files.into_iter().map(|(path, hash)| {
            Ok(Listed { path, hash: hash.map(|hash| hash.parse()).transpose()? })
        });
        let names = streams.iter().map(|stream| stream.name.clone()).collect();
        Ok(Self {
            remaining: Box::new(epoch.fetches(rank, Share::new(worker.0, worker.1)?)),
            files: Files::new(listed.collect::<Result<_>>()?, names, checksums(check)),
            streams,
        })
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> Result<Option<Fetched<'py>>> {
        let Some(Fetch { runs, order, .. }) = self.remaining.next() else { return Ok(None) };
        let allocate = |stream| Buffers::new(py, stream, order.len() as u64, 0);
        let mut buffers = self.streams.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let mut targets = buffers.iter_mut().map(Buffers::target).collect::<Result<Vec<_>>>()?;
        py.detach(|| self.files.read(&runs, &mut targets))?;
        let heaps: Vec<_> = targets.into_iter().map(heaps).collect();
        let fields =
            buffers.into_iter().zip(heaps).map(|(buffers, heaps)| buffers.finish(py, heaps).1);

        let samples = runs
            .iter()
            .flat_map(|run| run.samples.clone().map(|index| (run.file as i64, index as i64)));
        let (files, indices): (Vec<_>, Vec<_>) = samples.unzip();
        let order: Vec<_> = order.into_iter().map(|position| position as i64).collect();
        let [files, indices, order] =
            [files, indices, order].map(|numbers| numbers.into_pyarray(py));
        Ok(Some((files, indices, order, fields.collect())))
    }
}
