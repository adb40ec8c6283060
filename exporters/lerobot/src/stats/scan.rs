//! The statistics of the usable values in data files.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use ca3_core::arrays;
use ca3_format::table::ParquetFile;
use ca3_format::{Result, in_order};
use rayon::prelude::*;

use super::Stats;
use super::exact::Exact;
use crate::schema::Column;

/// The values that all elements together may hold between passes: 64 MB.
const KEPT_VALUES: usize = 8 << 20;
/// The values of short files that are read side by side.
const WAVE_VALUES: usize = 1 << 20;

/// One episode's rows.
#[derive(Debug, Clone)]
pub(crate) struct DataFile {
    pub(crate) path: PathBuf,
    pub(crate) rows: u64,
}

/// Some rows: the elements of each column, row by row.
type Block = Vec<Vec<f64>>;

/// Describes the numeric columns of data files.
pub(crate) struct Scanner<'a> {
    columns: Vec<&'a Column>,
    schema: SchemaRef,
    elements: Vec<Element>,
}

/// Where one element's values are in a [`Block`].
#[derive(Clone, Copy)]
struct Place {
    column: usize,
    offset: usize,
    width: usize,
}

impl Place {
    fn values(self, block: &Block) -> impl Iterator<Item = f64> {
        block[self.column].chunks_exact(self.width).map(move |row| row[self.offset])
    }
}

struct Element {
    value: Place,
    mask: Option<Place>,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(columns: &'a [Column]) -> Self {
        let columns: Vec<_> = columns.iter().filter(|column| column.is_numeric()).collect();
        let place = |column: usize, offset| Place { column, offset, width: columns[column].width };
        let mut elements = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            let mut masks = column.masks.iter().flat_map(|(name, offsets)| {
                let mask = columns.iter().position(|other| &other.name == name);
                offsets.clone().map(move |offset| Some(place(mask?, offset)))
            });
            let element =
                |offset| Element { value: place(at, offset), mask: masks.next().flatten() };
            elements.extend((0..column.width).map(element));
        }
        let fields: Vec<_> = columns.iter().map(|column| column.arrow()).collect();
        Self { columns, schema: Arc::new(Schema::new(fields)), elements }
    }

    /// The columns that get statistics, in their order.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// The statistics of each of [`names`](Self::names), over all rows of the files.
    pub(crate) fn describe(&self, files: &[DataFile]) -> Result<Vec<Stats>> {
        let rows = files.iter().map(|file| file.rows).sum();
        let capacity = (KEPT_VALUES / self.elements.len()).max(256);
        let mut tallies: Vec<_> =
            self.elements.iter().map(|_| Exact::new(rows, capacity)).collect();
        while !tallies.iter().all(Exact::is_done) {
            self.pass(files, &mut tallies)?;
            tallies.par_iter_mut().for_each(Exact::end_pass);
        }
        let mut rest = &tallies[..];
        let stats = self.columns.iter().map(|column| {
            let own;
            (own, rest) = rest.split_at(column.width);
            Stats {
                count: own.iter().map(Exact::count).max().unwrap_or(0),
                elements: own.iter().map(Exact::figures).collect(),
                is_picture: false,
            }
        });
        Ok(stats.collect())
    }

    /// Feeds every block in order, so that the sums do not depend on the number of threads.
    fn pass(&self, mut files: &[DataFile], tallies: &mut [Exact]) -> Result<()> {
        while let Some(first) = files.first() {
            let mut room = (WAVE_VALUES / self.elements.len()) as u64;
            let fits =
                |file: &&DataFile| room.checked_sub(file.rows).map(|left| room = left).is_some();
            let count = files.iter().take_while(fits).count();
            if count == 0 {
                for block in self.blocks(first)? {
                    self.feed(&[block?], tallies);
                }
            } else {
                let read = |file| self.blocks(file)?.collect::<Result<Vec<_>>>();
                let read = in_order(files[..count].par_iter().map(read))?;
                self.feed(&read.into_iter().flatten().collect::<Vec<_>>(), tallies);
            }
            files = &files[count.max(1)..];
        }
        Ok(())
    }

    fn feed(&self, blocks: &[Block], tallies: &mut [Exact]) {
        let open = tallies.par_iter_mut().zip(&self.elements).filter(|(tally, _)| !tally.is_done());
        open.for_each_init(Vec::new, |usable, (tally, element)| {
            for block in blocks {
                let values = element.value.values(block);
                usable.clear();
                match element.mask {
                    None => usable.extend(values),
                    Some(mask) => usable.extend(
                        values.zip(mask.values(block)).filter(|at| at.1 != 0.0).map(|at| at.0),
                    ),
                }
                tally.feed(usable);
            }
        });
    }

    fn blocks(&self, file: &DataFile) -> Result<impl Iterator<Item = Result<Block>>> {
        let batches = ParquetFile::open(&file.path)?.read(self.schema.clone(), 0..file.rows)?;
        Ok(batches.map(move |batch| {
            batch?.columns().iter().map(|column| Ok(arrays::numbers(column)?)).collect()
        }))
    }
}
