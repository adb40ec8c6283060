//! The tables of motion capture and pose tracking, whose names, units and rate take several header rows.
//!
//! Each program's module reads the header into [`Section`]s. Their rows are all numbers, and are read alike.

mod deeplabcut;
mod groups;
mod lines;
mod motive;
mod survey;
mod trc;
mod vicon;

use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_core::Ratio;
use ca3_format::{Error, Notes, Result, Revision};

pub use self::groups::Group;
use self::lines::Text;
pub use self::survey::{Grid, Seen};
pub use self::vicon::Events;
use crate::table::cell::Mark;

/// The revision from which they are not read as any other table.
pub const SINCE: Revision = Revision(3);

/// What becomes one stream.
pub enum Part {
    Samples(Section),
    Events(Events),
}

/// Rows under one header.
pub struct Section {
    pub path: PathBuf,
    title: String,
    pub timing: Timing,
    pub groups: Vec<Group>,
    pub metadata: Vec<(String, String)>,
    /// Whether its writers may put a marker that they do not see at the origin.
    pub may_hide_at_origin: bool,
    rows: Rows,
}

/// What the first columns of a row say of its time.
#[derive(Debug, Clone, Copy)]
pub enum Timing {
    /// The number of a video's frame, from 0.
    VideoFrame,
    /// A frame from 1 and a sub frame from 0, which come at this rate.
    SubFrame(Ratio),
    /// A frame, and its time in seconds.
    Seconds(Option<Ratio>),
}

enum Rows {
    Lines(Text, Range<u64>),
    #[cfg(feature = "hdf5")]
    Hdf5,
}

impl Part {
    /// What tells it from the other parts of its file.
    pub fn word(&self) -> String {
        match self {
            Self::Samples(section) => groups::as_word(&section.title),
            Self::Events(_) => "events".into(),
        }
    }
}

/// Whether a file is DeepLabCut's HDF5, and this build can read that.
#[cfg(feature = "hdf5")]
pub fn is_hdf5(path: &Path) -> bool {
    ca3_hdf5_io::PoseTable::is_in(path)
}

#[cfg(not(feature = "hdf5"))]
pub fn is_hdf5(_: &Path) -> bool {
    false
}

/// The parts of a file, if one of the known programs wrote it.
pub fn open(path: &Path, decimal: Option<Mark>, notes: &mut Notes) -> Result<Option<Vec<Part>>> {
    #[cfg(feature = "hdf5")]
    if is_hdf5(path) {
        let columns = ca3_hdf5_io::PoseTable::open(path)?.columns;
        return Ok(Some(vec![Part::Samples(deeplabcut::section(path, &columns, Rows::Hdf5)?)]));
    }
    for (delimiter, numbers, rows) in lines::glances(path) {
        for (above, head) in (0..rows.len()).map(|above| (above, &rows[above..])) {
            let text = || Text::open(path, delimiter, decimal, numbers[above]);
            let one = |section: Option<Section>| section.map(|it| vec![Part::Samples(it)]);
            let parts = match () {
                _ if vicon::begins(head) => vicon::parts(&text()?, notes)?,
                _ if deeplabcut::begins(head) => one(deeplabcut::read(text()?)?),
                _ if motive::begins(head) => one(motive::read(text()?)?),
                _ if trc::begins(head) => one(Some(trc::read(text()?, notes)?)),
                _ => continue,
            };
            if above > 0 && parts.is_some() {
                let (path, line) = (path.display(), numbers[above]);
                notes.warn(format!("{path}: what stands above line {line} was skipped"));
                notes.pass_over(format!("{path}: the title above line {line}"));
            }
            return Ok(parts);
        }
    }
    Ok(None)
}

impl Section {
    fn new(path: &Path, timing: Timing, groups: Vec<Group>, rows: Rows) -> Result<Self> {
        let (title, metadata, groups) = (String::new(), Vec::new(), groups::distinct(groups));
        let (count, limit) = (groups.len(), ca3_ingest::limits::FIELDS);
        if count > limit {
            let problem = format!(
                "its {count} fields are over the limit of {limit}. Export it with fewer markers"
            );
            return Err(Error::file(path, problem));
        }
        Ok(Self {
            path: path.to_owned(),
            title,
            timing,
            groups,
            metadata,
            may_hide_at_origin: false,
            rows,
        })
    }

    /// The numbers in a row, those of its time included.
    fn width(&self) -> usize {
        let columns = self.groups.iter().flat_map(|group| &group.columns);
        columns.max().map_or(0, |last| last + 1).max(2)
    }

    /// Gives `take` each row's line and its numbers, with NaN where there is none.
    pub fn each_row(&self, mut take: impl FnMut(u64, &[f64]) -> Result<()>) -> Result<()> {
        let width = self.width();
        match &self.rows {
            Rows::Lines(text, lines) => {
                let mut numbers = vec![0.0; width];
                text.each_line(lines.clone(), |line, cells| {
                    self.read_row(text, cells, &mut numbers)
                        .map_err(|it| text.error_at(line, it))?;
                    take(line, &numbers)
                })
            }
            #[cfg(feature = "hdf5")]
            Rows::Hdf5 => {
                let table = ca3_hdf5_io::PoseTable::open(&self.path)?;
                let step = ((1 << 17) / width).max(1);
                for first in (0..table.rows()).step_by(step) {
                    let values = table.read(first..table.rows().min(first + step as u64))?;
                    let mut rows = (first + 1..).zip(values.chunks_exact(width));
                    rows.try_for_each(|(row, numbers)| take(row, numbers))?;
                }
                Ok(())
            }
        }
    }

    /// A row may end early, after the last marker that was seen.
    fn read_row(&self, text: &Text, cells: &[&str], numbers: &mut [f64]) -> Result<(), String> {
        let (found, width) = (cells.len(), numbers.len());
        let filled = cells
            .iter()
            .rposition(|cell| !crate::table::records::is_empty(cell))
            .map_or(0, |last| last + 1);
        let is_cut =
            |group: &Group| group.columns.contains(&found) && group.columns.contains(&(found - 1));
        if filled > width || (filled == found && found < width && self.groups.iter().any(is_cut)) {
            return Err(format!(
                "the header names {width} columns, but this row has {filled}. Complete or remove the line"
            ));
        }
        numbers.fill(f64::NAN);
        for (number, cell) in numbers.iter_mut().zip(cells) {
            *number = text.number(cell)?;
        }
        Ok(())
    }
}
