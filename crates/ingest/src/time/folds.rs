//! The hour that comes twice as summer time ends. The order of the rows tells which is meant.

use std::ops::Range;

use ca3_format::Notes;

use super::{SECOND, Shifts, Zone};

/// Rows that are less out of order than this were only written late.
const LEAST_FALL: i64 = 10 * SECOND;
/// A pause that no recording finds unusual.
const SHORT_PAUSE: i64 = 60 * SECOND;

/// Watches times as [`Zone::utc`] gives them.
pub struct Folds {
    zone: Zone,
    /// Times that are known to come once.
    clear: Range<i64>,
    previous: Option<i64>,
    runs: Vec<Run>,
}

/// Consecutive rows in one such hour.
struct Run {
    rows: Range<u64>,
    fold: Range<i64>,
    ends: [i64; 2],
    /// The times of the rows around it.
    before: Option<i64>,
    after: Option<i64>,
    longest_step: i64,
    /// The last row at which the time falls, and how often it does.
    fall: u64,
    falls: u64,
}

impl Folds {
    /// `None` for a zone whose offset never changes.
    pub fn of(zone: Option<&Zone>) -> Option<Self> {
        let zone = zone.filter(|zone| matches!(zone, Zone::Named(_)))?.clone();
        Some(Self { zone, clear: 0..0, previous: None, runs: Vec::new() })
    }

    /// Takes the time of the next row that has one.
    pub fn observe(&mut self, row: u64, time: i64) {
        let before = self.previous.replace(time);
        if let Some(run) = self.runs.last_mut().filter(|run| run.after.is_none()) {
            if run.fold.contains(&time) {
                return run.extend(row, time);
            }
            run.after = Some(time);
        }
        if self.clear.contains(&time) {
            return;
        }
        let fold = self.zone.next_fold(time);
        self.clear = time..fold.start;
        if fold.contains(&time) {
            self.runs.push(Run {
                rows: row..row + 1,
                fold,
                ends: [time; 2],
                before,
                after: None,
                longest_step: 0,
                fall: 0,
                falls: 0,
            });
        }
    }

    /// Moves the rows of each second hour. `what` names the times in messages.
    pub fn finish(self, what: &str, notes: &mut Notes) -> Shifts {
        let (mut shifts, mut unsettled) = (Shifts::default(), None);
        for run in &self.runs {
            match run.first_repeated_row() {
                Some(row) if row == run.rows.end => {}
                Some(row) => {
                    shifts.set(row, run.length());
                    shifts.set(run.rows.end, 0);
                }
                None => unsettled = unsettled.or(Some(run)),
            }
        }
        if let Some(Run { fold, .. }) = unsettled {
            let [first, second] = [fold.start, fold.end].map(|time| {
                let instant = jiff::Timestamp::from_second(time / SECOND).unwrap_or_default();
                instant.to_zoned_datetime(self.zone.rules())
            });
            notes.doubt(format!(
                "{what} has times from {} on that came twice as summer time ended, and their order does \
                 not tell which is meant. They were read as the first. Settle it with --time-zone {} for \
                 the first, or --time-zone {} for the second",
                first.strftime("%F %R"),
                first.strftime("%:z"),
                second.strftime("%:z"),
            ));
        }
        shifts
    }
}

impl Run {
    fn length(&self) -> i64 {
        self.fold.end - self.fold.start
    }

    fn extend(&mut self, row: u64, time: i64) {
        let step = time - self.ends[1];
        if step < -LEAST_FALL {
            (self.fall, self.falls) = (row, self.falls + 1);
        }
        (self.rows.end, self.ends[1]) = (row + 1, time);
        self.longest_step = self.longest_step.max(step);
    }

    /// The end of the rows if none is in the second hour; `None` if that cannot be told.
    fn first_repeated_row(&self) -> Option<u64> {
        let ([first, last], count) = (self.ends, self.rows.end - self.rows.start);
        let lead = self.before.map(|before| first.saturating_sub(before));
        let tail = self.after.map(|after| after.saturating_sub(last) - self.length());
        let is_close = |pause: i64| (0..=SHORT_PAUSE.max(2 * self.longest_step)).contains(&pause);
        let is_hourly = first == last
            && count % 2 == 0
            && lead.or(tail).is_some_and(|pause| pause == self.length());
        match (self.falls, lead, tail) {
            (1, ..) => Some(self.fall),
            (0, ..) if is_hourly => Some(self.rows.start + count / 2),
            (0, Some(lead), None) if is_close(lead) => Some(self.rows.end),
            (0, None, Some(tail)) if is_close(tail) => Some(self.rows.start),
            _ => None,
        }
    }
}
