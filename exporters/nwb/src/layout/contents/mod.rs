//! What a file holds of a recording. Each part is stated once, to a [`Pass`] that writes or checks it.

mod cameras;
mod electrodes;
mod invalid;
mod pass;
mod series;
mod streams;
mod survey;
mod table;
mod times;
mod timesync;
mod words;

use ca3_core::{Catalog, Stream};
use ca3_format::{Result, Source};

pub(crate) use self::cameras::EXTERNAL_FILE;
pub(crate) use self::electrodes::MEASURES;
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
}

impl Contents<'_> {
    /// Everything but the cameras, which wait for their videos.
    pub fn tables_and_series(&self) -> Result<()> {
        let electrodes = self.electrodes()?;
        for (index, places) in self.layout.present() {
            self.stream(index, places, &electrodes)?;
        }
        self.timesync()?;
        self.invalid_times()
    }

    fn catalog(&self) -> &Catalog {
        self.source.recording.catalog()
    }

    fn descriptor(&self, stream: usize) -> &Stream {
        &self.catalog().streams[stream]
    }
}
