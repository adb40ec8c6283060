//! Tables that list image files with their times, as in the EuRoC and TUM data sets.

use std::collections::HashMap;
use std::path::PathBuf;

use ca3_format::Result;
use ca3_ingest::only;

use crate::files::File;
use crate::inventory::{TableFile, is_timestamps_name};
use crate::table::records::unquote;
use crate::table::{Table, quoted};

/// One column of file names.
pub struct Listing {
    pub table: Table,
    file: File,
    column: usize,
    /// All columns of the table that name images.
    pub file_columns: Vec<usize>,
    /// Whether this is the first of them.
    pub is_first: bool,
    pub images: Vec<PathBuf>,
}

/// The images of a capture. A name in a table is only ever looked up here, so it cannot lead elsewhere.
struct Catalogue<'a> {
    files: &'a [File],
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Catalogue<'a> {
    fn new(files: &'a [File]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        files
            .iter()
            .enumerate()
            .for_each(|(at, file)| by_name.entry(file.name()).or_default().push(at));
        Self { files, by_name }
    }

    /// The one image whose path ends most like `cell`, and among those lies nearest to the table.
    fn find(&self, cell: &str, table: &File) -> Option<usize> {
        let written: Vec<_> = cell.split(['/', '\\']).collect();
        let table_place = table.place_of(table.stem());
        let likeness = |&at: &usize| {
            let parts = &self.files[at].parts;
            let same_end =
                parts.iter().rev().zip(written.iter().rev()).take_while(|(a, b)| a == b).count();
            (same_end, parts.iter().zip(&table_place).take_while(|(a, b)| a == b).count())
        };
        let namesakes = self.by_name.get(written.last()?)?;
        let best = namesakes.iter().map(likeness).max()?;
        let at = *only(namesakes.iter().filter(|at| likeness(at) == best))?;
        // The cameras of a stereo pair give their images the same names.
        (best.0 > 1 || self.files[at].parts.starts_with(table.folders())).then_some(at)
    }

    /// The image in each row. All must be in the folder of the first, lest a missing one be replaced by
    /// another camera's of the same name.
    fn resolve(&self, found: &TableFile, column: usize) -> Result<Vec<usize>> {
        let first = found.table.sample(column).find_map(|cell| self.find(cell, &found.file));
        let folder = first.map(|at| self.files[at].folders());
        found.table.collect_rows(|row| {
            let cell = unquote(row[column]);
            let is_as_written = |file: &File| {
                file.parts.len() > 1
                    && cell
                        .replace('\\', "/")
                        .ends_with(&file.parts[file.parts.len() - 2..].join("/"))
            };
            let is_in_place = |&at: &usize| {
                Some(self.files[at].folders()) == folder || is_as_written(&self.files[at])
            };
            self.find(&cell, &found.file).filter(is_in_place).ok_or_else(|| {
                format!(
                    "the image {} is not in the folder. Add it, or remove the row",
                    quoted(&cell)
                )
            })
        })
    }
}

impl Listing {
    /// The listings among `tables`, and the other tables. Listed images are taken out of `images`.
    pub fn find(
        tables: Vec<TableFile>,
        images: &mut Vec<File>,
        others: &mut Vec<File>,
    ) -> Result<(Vec<Self>, Vec<TableFile>)> {
        let catalogue = Catalogue::new(images);
        let with_columns = |found: TableFile| {
            let names_images = |&column: &usize| {
                let known = found
                    .table
                    .sample(column)
                    .filter(|cell| catalogue.find(cell, &found.file).is_some());
                known.count() * 2 >= found.table.layout.sample.len().max(1)
            };
            ((0..found.table.headings().len()).filter(names_images).collect::<Vec<_>>(), found)
        };
        let mut tables: Vec<_> = tables.into_iter().map(with_columns).collect();
        // A table that pairs up the images of other lists, or labels them, comes after those lists.
        tables.sort_by_key(|(columns, found)| (columns.len(), found.table.headings().len()));

        let (mut listings, mut rest) = (Vec::new(), Vec::new());
        let mut is_listed = vec![false; images.len()];
        for (columns, found) in tables {
            let mut sampled = columns.iter().flat_map(|&column| found.table.sample(column));
            let is_repeat = sampled
                .any(|cell| catalogue.find(cell, &found.file).is_some_and(|at| is_listed[at]));
            drop(sampled);
            let has_times = found.table.layout.header.is_none()
                || found.table.headings().iter().any(crate::time::names::mentions_time);
            if columns.is_empty() || !has_times {
                rest.push(found);
            } else if is_repeat {
                others.push(found.file);
            } else {
                for &column in &columns {
                    let rows = catalogue.resolve(&found, column)?;
                    rows.iter().for_each(|&at| is_listed[at] = true);
                    listings.push(Self {
                        table: found.table.clone(),
                        file: found.file.clone(),
                        column,
                        file_columns: columns.clone(),
                        is_first: column == columns[0],
                        images: rows.into_iter().map(|at| images[at].path.clone()).collect(),
                    });
                }
            }
        }
        // An image that its folder's list leaves out has no time, and is no camera of its own.
        let listed = images.iter().zip(&is_listed).filter(|(_, is_listed)| **is_listed);
        let folders: std::collections::HashSet<_> =
            listed.map(|(file, _)| file.folders().to_vec()).collect();
        for (file, is_listed) in std::mem::take(images).into_iter().zip(is_listed) {
            match folders.contains(file.folders()) {
                _ if is_listed => {}
                true => others.push(file),
                false => images.push(file),
            }
        }
        Ok((listings, rest))
    }

    /// The path that it is named after.
    pub fn place(&self) -> Vec<String> {
        let stem = self.file.stem();
        match self.file_columns.len() {
            1 if is_timestamps_name(stem) && !self.file.folders().is_empty() => {
                self.file.folders().to_vec()
            }
            1 => self.file.place_of(stem.strip_suffix(".timestamps").unwrap_or(stem)),
            _ => self.exact_place(),
        }
    }

    pub fn exact_place(&self) -> Vec<String> {
        [self.file.place_of(self.file.stem()), vec![self.table.column_name(self.column)]].concat()
    }
}
