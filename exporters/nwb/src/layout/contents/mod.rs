//! What a file holds of a recording. Each part is stated once, to a [`Pass`] that writes or checks it.

mod cameras;
mod copies;
mod electrodes;
mod gathering;
mod intervals;
mod invalid;
mod objects;
mod pass;
mod series;
mod streams;
mod survey;
mod table;
mod times;
mod timesync;
mod units;
mod values;
mod words;

use ca3_core::{Catalog, Stream};
use ca3_format::{Result, Source};

pub(crate) use self::cameras::EXTERNAL_FILE;
pub(crate) use self::electrodes::{MEASURES, OFFSET};
pub(crate) use self::pass::Pass;
pub(crate) use self::survey::{Survey, earliest_ns};
use crate::layout::Layout;

/// A recording on its way into a file, or being compared with one.
pub(crate) struct Contents<'a> {
    pub pass: &'a Pass<'a>,
    pub source: &'a Source<'a>,
    pub layout: &'a Layout,
    /// By stream.
    pub surveys: &'a [Survey],
    /// The session's start on the clock of the rows.
    pub origin_ns: i64,
    /// Whether the file follows [`OBJECTS`](super::OBJECTS).
    pub is_revised: bool,
}

impl Contents<'_> {
    /// Everything but the cameras, which wait for their videos, and the [`relations`](Self::relations).
    pub fn tables_and_series(&self) -> Result<()> {
        self.objects()?;
        let electrodes = self.electrodes()?;
        for (index, places) in self.layout.present() {
            self.stream(index, places, &electrodes)?;
        }
        self.layout.units.iter().try_for_each(|units| self.units(units, &electrodes))?;
        self.timesync()?;
        self.invalid_times()
    }

    /// What may point at any other object. Gives the paths of the columns whose targets are missing.
    pub fn relations(&self) -> Result<Vec<String>> {
        self.links()?;
        let mut left = Vec::new();
        for (index, places) in self.layout.present() {
            left.extend(self.intervals(index, places)?);
        }
        Ok(left)
    }

    fn catalog(&self) -> &Catalog {
        self.source.recording.catalog()
    }

    fn descriptor(&self, stream: usize) -> &Stream {
        &self.catalog().streams[stream]
    }
}
