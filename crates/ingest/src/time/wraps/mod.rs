//! Counters that start again: a microcontroller's 32 bits of microseconds, or the time of day at midnight.

mod counter;
mod pairs;
mod periods;

use ca3_format::Notes;

pub use self::counter::Counter;
pub use self::pairs::count_on;
use super::{SECOND, Shifts, TimeUnit};

/// What `--time-wrap` says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wrap {
    /// Times are taken as they are.
    Never,
    /// They start again at this count, of this unit or else of their own.
    At(i64, Option<TimeUnit>),
}

impl Wrap {
    /// `none`, `65536`, `2^32` or `2^32us`.
    pub fn parse(text: &str) -> Option<Self> {
        if text == "none" {
            return Some(Self::Never);
        }
        let (count, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let count = match count.trim().split_once('^') {
            Some((base, power)) => base.parse::<i64>().ok()?.checked_pow(power.parse().ok()?)?,
            None => count.trim().parse().ok()?,
        };
        let unit = if unit.is_empty() { None } else { Some(TimeUnit::named(unit)?) };
        (count > 0).then_some(Self::At(count, unit))
    }
}

/// What makes the times of each counter go on rising. They are those of one clock, so one that began after
/// another had started again is moved to meet it.
pub fn unwrap(counters: &[&Counter], wrap: Option<Wrap>, notes: &mut Notes) -> Vec<Shifts> {
    let mut all: Vec<_> = counters.iter().map(|counter| by_itself(counter, wrap, notes)).collect();
    let Some(leader) = leader(counters, &all) else { return all };
    let leading = all[leader].clone();
    let period = leading.period.unwrap_or(1);
    for (at, (counter, shifts)) in counters.iter().zip(&mut all).enumerate() {
        let is_alike = counter.unit == counters[leader].unit && counter.fits(period);
        if at == leader || !shifts.period.map_or(is_alike, |own| own == period) {
            continue;
        }
        if shifts.period.is_none() {
            *shifts = counter.shifts(period, period / 2);
        }
        let span = counter.span(shifts);
        let turns = turns_to_meet(&counter.what, span, counters[leader], &leading, notes);
        shifts.base = turns.saturating_mul(period);
    }
    all
}

/// The longest of the counters that start again.
fn leader(counters: &[&Counter], shifts: &[Shifts]) -> Option<usize> {
    let turning = (0..shifts.len()).filter(|&at| shifts[at].base == 0 && !shifts[at].is_empty());
    turning.max_by_key(|&at| length(counters[at].span(&shifts[at])))
}

/// After how many of the leader's turns some other times of its clock begin.
fn turns_to_meet(
    what: &str,
    span: [i64; 2],
    leader: &Counter,
    shifts: &Shifts,
    notes: &mut Notes,
) -> i64 {
    let (turns, is_clear) = nearest_turn(span, leader.span(shifts), shifts.period.unwrap_or(1));
    let said = format!(
        "{} starts again, and {what} was taken to begin after {turns} of its turns",
        leader.what
    );
    match is_clear {
        true if turns == 0 => {}
        true => say_once(said, false, notes),
        false => say_once(said + ". Another turn fits as well; move it with --offset", true, notes),
    }
    turns
}

fn by_itself(counter: &Counter, wrap: Option<Wrap>, notes: &mut Notes) -> Shifts {
    let given = match (wrap, counter.unit) {
        (Some(Wrap::Never), _) => return Shifts::default(),
        (Some(Wrap::At(count, unit)), Some(own)) => {
            count.checked_mul(unit.map_or(own, TimeUnit::nanoseconds))
        }
        _ => None,
    };
    if let Some(period) = given.filter(|&period| counter.fits(period)) {
        return counter.shifts(period, period / 16);
    }
    let Some((period, is_sure)) = periods::find(counter) else { return Shifts::default() };
    let (what, seconds) = (&counter.what, period as f64 / SECOND as f64);
    let said = match counter.unit {
        None if period == TimeUnit::DAY.nanoseconds() => format!("{what} runs past midnight"),
        _ => format!("{what} starts again every {seconds} s, as a counter that is full does"),
    };
    match is_sure {
        true => say_once(
            format!("{said}, and was counted on. To keep it, use --time-wrap none"),
            false,
            notes,
        ),
        false => say_once(
            format!(
                "{said}, and was counted on. That leaves a long pause there, so the clock may have been \
                 reset. Settle it with --time-wrap {period}ns or --time-wrap none"
            ),
            true,
            notes,
        ),
    }
    counter.shifts(period, period / 2)
}

/// The turns to add to one span so that it overlaps another most, and whether no others do as well.
fn nearest_turn(own: [i64; 2], other: [i64; 2], period: i64) -> (i64, bool) {
    let (own, other, period) = (own.map(i128::from), other.map(i128::from), i128::from(period));
    let overlap = |turns: i128| {
        (own[1] + turns * period).min(other[1]) - (own[0] + turns * period).max(other[0])
    };
    let around = (other[0] - own[0]).div_euclid(period);
    let best = [around + 1, around, 0].into_iter().max_by_key(|&turns| overlap(turns)).unwrap_or(0);
    let runner_up = overlap(best - 1).max(overlap(best + 1));
    (best as i64, overlap(best) - runner_up > period / 20)
}

fn length([first, last]: [i64; 2]) -> u64 {
    first.abs_diff(last)
}

/// A camera and the other columns of its timestamps have the same times.
fn say_once(text: String, is_doubt: bool, notes: &mut Notes) {
    match is_doubt {
        _ if notes.warnings.contains(&text) => {}
        true => notes.doubt(text),
        false => notes.warn(text),
    }
}
