//! The stretches of time that records hold. All tables of a recording share them.

use ca3_format::{Error, ExportOptions, Result, Setting, SettingKind, View};
use serde_json::Value as Json;

const WINDOW_ROWS: &str = "window-rows";
const DEFAULT_ROWS: usize = 256;

pub(crate) const SETTINGS: &[Setting] =
    &[Setting::new(WINDOW_ROWS, SettingKind::Text, "N", "The rows in each record [default: 256]")];

pub(crate) fn rows_per_window(options: &ExportOptions) -> Result<usize> {
    let Some(given) = options.setting::<Json>(WINDOW_ROWS)? else { return Ok(DEFAULT_ROWS) };
    let text = given.as_str().map_or_else(|| given.to_string(), str::to_owned);
    text.parse().ok().filter(|&rows| rows > 0).ok_or_else(|| {
        Error::Usage(format!("--{WINDOW_ROWS} takes a whole number from 1 up, not {given}"))
    })
}

/// The first row of each window, and its time. No window reaches across a pause.
pub(crate) struct Windows(Vec<(usize, i64)>);

impl Windows {
    pub fn new(view: &View<'_>, rows: usize) -> Self {
        let times = view.alignment.row_times();
        let runs = view.alignment.runs().iter();
        let firsts = runs.flat_map(|run| run.clone().step_by(rows.max(1)));
        Self(firsts.map(|row| (row, times[row])).collect())
    }

    pub fn of_row(&self, row: usize) -> i64 {
        self.0.partition_point(|&(first, _)| first <= row).saturating_sub(1) as i64
    }

    /// What comes before row 0 is in window 0.
    pub fn of_time(&self, time_ns: i64) -> i64 {
        self.0.partition_point(|&(_, start)| start <= time_ns).saturating_sub(1) as i64
    }
}
