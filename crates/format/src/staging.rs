//! A recording with all that its source and its view borrow.

use ca3_core::Recording;
use ca3_recipe::{Applied, Prepared, Shown};
use ca3_timesync::{Alignment, Plan};

use crate::{Names, Result, Source, View};

/// A recording, its rows, and what a recipe makes of them.
pub struct Staging<'a> {
    name: &'a str,
    recording: &'a dyn Recording,
    names: Names,
    rows: Rows<'a>,
}

enum Rows<'a> {
    AsRecorded(Box<Alignment>),
    Shaped(Box<Shown<'a>>, Names),
}

impl<'a> Staging<'a> {
    /// A recording without a recipe. `name` is its safe name.
    pub fn plain(name: &'a str, recording: &'a dyn Recording, alignment: Alignment) -> Self {
        let (names, rows) = (Names::of(recording.catalog()), Rows::AsRecorded(alignment.into()));
        Self { name, recording, names, rows }
    }

    /// A recording with what a recipe shows of it.
    pub fn shaped(name: &'a str, recording: &'a dyn Recording, shown: Shown<'a>) -> Self {
        let (names, shown_names) = (Names::of(recording.catalog()), Names::of(shown.catalog()));
        Self { name, recording, names, rows: Rows::Shaped(shown.into(), shown_names) }
    }

    /// What a stored plan and a stored recipe give, with no new decision.
    pub fn replay(
        name: &'a str,
        recording: &'a dyn Recording,
        plan: &Plan,
        applied: Option<&Applied>,
    ) -> Result<Self> {
        let Some(applied) = applied else {
            return Ok(Self::plain(name, recording, Alignment::replay(recording, plan)?));
        };
        let prepared = Prepared::new(recording, &applied.recipe)?;
        let alignment = Alignment::replay(&prepared, plan)?;
        Ok(Self::shaped(name, recording, Shown::new(prepared, alignment, applied.clone())?))
    }

    /// What a target is to show.
    pub fn view(&self) -> View<'_> {
        let source = |alignment| Source::new(self.name, self.recording, alignment, &self.names);
        match &self.rows {
            Rows::AsRecorded(alignment) => View::whole(source(alignment)),
            Rows::Shaped(shown, names) => View::shaped(source(shown.source_rows()), shown, names),
        }
    }

    /// All the rows of the plan, with the streams of [`Self::aligned`].
    pub fn rows(&self) -> &Alignment {
        match &self.rows {
            Rows::AsRecorded(alignment) => alignment,
            Rows::Shaped(shown, _) => shown.all_rows(),
        }
    }

    /// The recording as it was aligned: the events that features draw on are signals in it.
    pub fn aligned(&self) -> &dyn Recording {
        match &self.rows {
            Rows::AsRecorded(_) => self.recording,
            Rows::Shaped(shown, _) => shown.prepared(),
        }
    }

    /// The recipe's decisions, if there is one.
    pub fn applied(&self) -> Option<&Applied> {
        self.view().applied()
    }
}
