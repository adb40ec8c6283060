//! The state and the action in bounded room, for `page/values.js`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;

use super::motion::Activity;
use super::{Stretch, Vector};
use crate::bins::{Bin, Bins};
use crate::words::{clipped, name};

/// What all recordings of a page may take together. A column is some rows of one element, in two bytes.
const COLUMNS: usize = 180_000;
const TIMES: usize = 6000;
const ELEMENTS: usize = 1200;
const MARKS: usize = 1200;
/// Levels go from 1 to 255, and 0 is no value.
const STEPS: f64 = 254.0;

#[derive(Debug, Serialize)]
pub(crate) struct Plot {
    is_guessed: bool,
    /// The time of each column's first row, and how many rows a column has.
    times: Vec<i64>,
    rows_in_column: usize,
    vectors: Vec<VectorPlot>,
    /// Elements of the state with their commands, counted through all vectors.
    pairs: Vec<(usize, usize)>,
    /// `None` if the recording is not cut.
    cuts: Option<Vec<CutPlot>>,
    cuts_left_out: usize,
    idle: Bins,
}

#[derive(Debug, Serialize)]
struct VectorPlot {
    name: String,
    is_action: bool,
    width: usize,
    /// The first ones, if not all have room.
    elements: Vec<ElementPlot>,
}

#[derive(Debug, Serialize)]
struct ElementPlot {
    name: String,
    /// `None` if it never has a value.
    range: Option<[f64; 2]>,
    /// In base 64: each column's least and greatest level within that range.
    levels: String,
}

#[derive(Debug, Serialize)]
struct CutPlot {
    marked: [i64; 2],
    kept: Option<[i64; 2]>,
    label: String,
}

/// The least and the greatest value of each element in each column.
pub(super) struct Envelopes {
    elements: Vec<Vec<[f64; 2]>>,
    rows_in_column: usize,
    among: usize,
}

const EMPTY: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

impl Envelopes {
    pub fn new(width: usize, rows: usize, among: usize) -> Self {
        let among = among.max(1);
        let drawn = width.min(ELEMENTS / among).max(1);
        let rows_in_column = rows.div_ceil((COLUMNS / drawn).min(TIMES).div_ceil(among)).max(1);
        let columns = vec![EMPTY; rows.div_ceil(rows_in_column)];
        Self { elements: vec![columns; width.min(drawn)], rows_in_column, among }
    }

    pub fn push(&mut self, row: usize, values: &[f64]) {
        for (columns, value) in self.elements.iter_mut().zip(values) {
            if let Some(column) =
                columns.get_mut(row / self.rows_in_column).filter(|_| value.is_finite())
            {
                *column = joined(*column, &[*value; 2]);
            }
        }
    }

    pub fn plot(
        self,
        activity: &Activity<'_>,
        vectors: &[Vector],
        pairs: Vec<(usize, usize)>,
        is_guessed: bool,
    ) -> Plot {
        let (alignment, room) = (activity.alignment, MARKS / self.among);
        let ends = |rows: &std::ops::Range<usize>| {
            let Stretch { start, end } = Stretch::of(alignment, rows);
            [start, end]
        };
        let mut elements = self.elements.iter();
        let vector = |vector: &Vector| VectorPlot {
            name: name(&vector.name),
            is_action: vector.is_action,
            width: vector.elements.len(),
            elements: vector.elements.iter().zip(elements.by_ref()).map(element).collect(),
        };
        let cuts = activity.cuts.iter().take(room).map(|cut| CutPlot {
            marked: ends(&cut.marked),
            kept: (!cut.kept.is_empty()).then(|| ends(&cut.kept)),
            label: clipped(&cut.label, 80),
        });
        let (mut idle, mut row) = (Bins::new(room), 0);
        for run in activity.idle.chunk_by(PartialEq::eq) {
            if run[0] {
                let [start, end] = ends(&(row..row + run.len()));
                idle.push(Bin::stretch(start, end, row as i64, run.len() as u64));
            }
            row += run.len();
        }
        let firsts = (0..alignment.row_count()).step_by(self.rows_in_column);
        Plot {
            is_guessed,
            times: firsts.map(|row| ends(&(row..row))[0]).collect(),
            rows_in_column: self.rows_in_column,
            vectors: vectors.iter().map(vector).collect(),
            pairs: pairs.into_iter().filter(|pair| pair.1 < self.elements.len()).collect(),
            cuts: activity.is_cut.then(|| cuts.collect()),
            cuts_left_out: activity.cuts.len().saturating_sub(room),
            idle,
        }
    }
}

fn joined(one: [f64; 2], other: &[f64; 2]) -> [f64; 2] {
    [one[0].min(other[0]), one[1].max(other[1])]
}

fn element((own, columns): (&String, &Vec<[f64; 2]>)) -> ElementPlot {
    let [low, high] = columns.iter().fold(EMPTY, joined);
    // Halves, since the difference of two finite numbers need not be finite. With no range, the cast gives 0.
    let share = |value: f64| (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    let level = |&value: &f64| match value.is_finite() {
        true => 1 + (share(value) * STEPS).round() as u8,
        false => 0,
    };
    ElementPlot {
        name: clipped(own, 80),
        range: (low <= high).then_some([low, high]),
        levels: BASE64_STANDARD.encode(Vec::from_iter(columns.iter().flatten().map(level))),
    }
}
