//! The first pass over a table: what each column holds.

use std::sync::OnceLock;

use ca3_format::Result;

use super::Table;
use super::blocks::{Block, Skipped};
use super::cell::{Mark, Readings, Traits, readings};
use super::records::unquote;
use crate::time::glance::Glance;

/// What a whole table holds.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    pub rows: u64,
    /// Of the column that [`Self::with_times`] names.
    pub glance: Option<Glance>,
    pub columns: Vec<ColumnSurvey>,
    /// The cells of its first row and of its last, without quotes.
    pub ends: Option<[Vec<String>; 2]>,
    pub skipped: Skipped,
    /// By mark, once all rows are seen: the traits of the columns that only that mark can read.
    telling: OnceLock<Readings>,
}

/// What a whole column holds.
#[derive(Debug, Clone, Default)]
pub struct ColumnSurvey {
    readings: Readings,
    /// Each cell that was the first with some trait.
    examples: Vec<Example>,
    /// The number in its first row, if each row holds one more than the row before.
    counts_from: Option<u64>,
}

/// A cell to show in a message.
#[derive(Debug, Clone)]
pub struct Example {
    readings: Readings,
    pub line: u64,
    pub text: String,
}

impl ColumnSurvey {
    pub fn traits(&self, mark: Mark) -> Traits {
        self.readings[mark as usize]
    }

    /// The first cell with any of these traits.
    pub fn example(&self, mark: Mark, traits: Traits) -> Option<&Example> {
        self.examples.iter().find(|example| example.readings[mark as usize].has(traits))
    }

    /// Whether it only numbers the rows, from 0 or from 1.
    pub fn is_row_number(&self) -> bool {
        self.counts_from.is_some_and(|first| first <= 1)
    }

    /// Whether no cell holds anything.
    pub fn is_blank(&self) -> bool {
        !self.traits(Mark::Point).has(Traits::NUMBER | Traits::TEXT | Traits::NOT_AVAILABLE)
    }

    /// Adds traits, and says whether any is new.
    #[inline]
    fn widen(&mut self, [point, comma]: Readings) -> bool {
        let before = self.readings;
        self.readings = [before[0] | point, before[1] | comma];
        self.readings != before
    }

    #[inline]
    fn add(&mut self, cell: &str, row: u64, line: u64) {
        let readings = readings(cell);
        if self.widen(readings) {
            self.examples.push(Example { readings, line, text: super::quoted(&unquote(cell)) });
        }
        if row == 0 || self.counts_from.is_some() {
            let first =
                unquote(cell).parse::<u64>().ok().and_then(|number| number.checked_sub(row));
            self.counts_from = first.filter(|_| row == 0 || first == self.counts_from);
        }
    }
}

impl Survey {
    /// Reads every row, so a row that does not fit the table is found here.
    pub fn of(table: &Table) -> Result<Self> {
        Self::with_times(table, None)
    }

    /// The same for a table whose column of times is known.
    pub fn with_times(table: &Table, column: Option<usize>) -> Result<Self> {
        let width = table.layout.headings.len();
        let mut whole = Self::empty(width);
        table.for_each_block(
            &|block| Self::of_block(block, width, column.map(Glance::at)),
            &mut |part| {
                whole.extend(part);
                Ok(())
            },
        )?;
        Ok(whole)
    }

    /// Whether a column that has some of these traits can be read with this mark alone.
    pub fn shows(&self, mark: Mark, traits: Traits) -> bool {
        let only = |mark, other| {
            let is_telling = |it: &&ColumnSurvey| {
                !it.traits(mark).has(Traits::TEXT) && it.traits(other).has(Traits::TEXT)
            };
            self.columns
                .iter()
                .filter(is_telling)
                .fold(Traits::default(), |all, it| all | it.traits(mark))
        };
        let both = || [only(Mark::Point, Mark::Comma), only(Mark::Comma, Mark::Point)];
        self.telling.get_or_init(both)[mark as usize].has(traits)
    }

    fn empty(width: usize) -> Self {
        Self { columns: vec![ColumnSurvey::default(); width], ..Self::default() }
    }

    fn of_block(block: &Block<'_>, width: usize, glance: Option<Glance>) -> Result<Self> {
        let mut survey = Self { glance, ..Self::empty(width) };
        let mut ends = [Vec::new(), Vec::new()];
        survey.skipped = block.rows(|line, cells| {
            for (column, cell) in survey.columns.iter_mut().zip(cells) {
                column.add(cell, survey.rows, line);
            }
            for end in &mut ends[usize::from(survey.rows > 0)..] {
                end.clear();
                end.extend_from_slice(cells);
            }
            if let Some(glance) = &mut survey.glance {
                glance.observe(cells[glance.column]);
            }
            survey.rows += 1;
            Ok(())
        })?;
        let owned =
            |cells: Vec<&str>| cells.iter().map(|cell| unquote(cell).trim().to_owned()).collect();
        survey.ends = (survey.rows > 0).then(|| ends.map(owned));
        Ok(survey)
    }

    fn extend(&mut self, next: Self) {
        self.skipped.extend(next.skipped);
        let skipped = self.skipped;
        let Some([_, last]) = &mut self.ends else { return *self = Self { skipped, ..next } };
        let Some([_, next_last]) = next.ends else { return };
        *last = next_last;
        for (column, next) in self.columns.iter_mut().zip(next.columns) {
            let continued = next.counts_from.and_then(|first| first.checked_sub(self.rows));
            column.counts_from = continued.filter(|_| continued == column.counts_from);
            for example in next.examples {
                if column.widen(example.readings) {
                    column.examples.push(example);
                }
            }
        }
        if let Some((glance, next)) = self.glance.as_mut().zip(next.glance) {
            glance.extend(next);
        }
        self.rows += next.rows;
    }
}
