//! The statistics of the values in data files.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use arrow_schema::{Schema, SchemaRef};
use ca3_format::{Result, in_order};
use ca3_tables::ParquetFile;
use rayon::prelude::*;

use super::Stats;
use super::block::{Block, Place, widest};
use super::exact::Exact;
use crate::layout::schema::Column;

/// The values that all elements together may hold between passes: 64 MB.
const KEPT_VALUES: usize = 8 << 20;
/// The values of short files that are read side by side.
const WAVE_VALUES: usize = 1 << 20;

/// One episode's rows.
#[derive(Debug)]
pub(crate) struct DataFile {
    path: PathBuf,
    rows: u64,
    /// In a small dataset, what was read for the whole, which then serves the episode too.
    blocks: OnceLock<Arc<[Block]>>,
}

impl DataFile {
    pub(crate) fn new(path: PathBuf, rows: u64) -> Self {
        Self { path, rows, blocks: OnceLock::new() }
    }
}

/// What is gathered of one element.
struct Tally {
    value: Place,
    mask: Option<Place>,
    exact: Exact,
    /// The least and the greatest value that the mask flags.
    filled: Option<[f64; 2]>,
}

/// Describes the numeric columns of data files.
pub(crate) struct Scanner<'a> {
    columns: Vec<&'a Column>,
    schema: SchemaRef,
    /// Where each element is, and where its mask is.
    elements: Vec<(Place, Option<Place>)>,
    keeps_blocks: bool,
}

impl<'a> Scanner<'a> {
    /// For a dataset of these files.
    pub(crate) fn new(columns: &'a [Column], files: &[DataFile]) -> Self {
        let columns: Vec<_> = columns.iter().filter(|column| column.is_numeric()).collect();
        let positions: HashMap<_, _> = columns.iter().map(|it| &it.name).zip(0..).collect();
        let mut elements = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            let mut masks = column.masks.iter().flat_map(|(name, offsets)| {
                let mask = positions.get(name).copied();
                offsets.clone().map(move |offset| Some(Place { column: mask?, offset }))
            });
            elements.extend(
                (0..column.width)
                    .map(|offset| (Place { column: at, offset }, masks.next().flatten())),
            );
        }
        let fields: Vec<_> = columns.iter().map(|column| column.arrow()).collect();
        // A block of a few rows still weighs something.
        let rows: u64 = files.iter().map(|file| file.rows.max(64)).sum();
        let keeps_blocks = rows <= (KEPT_VALUES / elements.len()) as u64;
        Self { columns, schema: Arc::new(Schema::new(fields)), elements, keeps_blocks }
    }

    /// The columns that get statistics, in their order.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// The statistics of each of [`names`](Self::names), over all rows of the files.
    pub(crate) fn describe(&self, files: &[DataFile]) -> Result<Vec<Stats>> {
        let rows = files.iter().map(|file| file.rows).sum();
        let capacity = (KEPT_VALUES / self.elements.len()).max(256);
        let new =
            |value, mask| Tally { value, mask, exact: Exact::new(rows, capacity), filled: None };
        let mut tallies: Vec<_> =
            self.elements.iter().map(|&(value, mask)| new(value, mask)).collect();
        while !tallies.iter().all(|tally| tally.exact.is_done()) {
            self.pass(files, &mut tallies)?;
            tallies.par_iter_mut().for_each(|tally| {
                tally.exact.end_pass();
                // A policy normalises filled-in values too, and one outside the range would be huge.
                if tally.filled.iter().flatten().any(|&value| tally.exact.excludes(value)) {
                    *tally = new(tally.value, None);
                }
            });
        }
        let mut rest = &tallies[..];
        let stats = self.columns.iter().map(|column| {
            let own;
            (own, rest) = rest.split_at(column.width);
            Stats {
                count: own.iter().map(|tally| tally.exact.count()).max().unwrap_or(0),
                elements: own.iter().map(|tally| tally.exact.figures()).collect(),
                is_picture: false,
            }
        });
        Ok(stats.collect())
    }

    /// Feeds every block in order, so that the sums do not depend on the number of threads.
    fn pass(&self, mut files: &[DataFile], tallies: &mut [Tally]) -> Result<()> {
        while let Some(first) = files.first() {
            let mut room = (WAVE_VALUES / self.elements.len()) as u64;
            let fits =
                |file: &&DataFile| room.checked_sub(file.rows).map(|left| room = left).is_some();
            let count = files.iter().take_while(fits).count();
            if count == 0 {
                for block in self.blocks(first)? {
                    self.feed(&[Arc::new([block?])], tallies);
                }
            } else {
                self.feed(
                    &in_order(files[..count].par_iter().map(|file| self.whole(file)))?,
                    tallies,
                );
            }
            files = &files[count.max(1)..];
        }
        Ok(())
    }

    fn feed(&self, blocks: &[Arc<[Block]>], tallies: &mut [Tally]) {
        let open = tallies.par_iter_mut().filter(|tally| !tally.exact.is_done());
        open.for_each_init(Vec::new, |buffer, tally| {
            for block in blocks.iter().flat_map(|blocks| blocks.iter()) {
                let filled = block.feed(&mut tally.exact, tally.value, tally.mask, buffer);
                tally.filled = tally.filled.into_iter().chain(filled).reduce(widest);
            }
        });
    }

    fn whole(&self, file: &DataFile) -> Result<Arc<[Block]>> {
        if let Some(blocks) = file.blocks.get() {
            return Ok(blocks.clone());
        }
        let blocks: Arc<[Block]> = self.blocks(file)?.collect::<Result<_>>()?;
        Ok(if self.keeps_blocks { file.blocks.get_or_init(|| blocks).clone() } else { blocks })
    }

    fn blocks(&self, file: &DataFile) -> Result<impl Iterator<Item = Result<Block>>> {
        let batches = ParquetFile::open(&file.path)?.read(self.schema.clone(), 0..file.rows)?;
        Ok(batches.map(|batch| Block::of(&batch?)))
    }
}
