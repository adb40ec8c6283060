//! Finds the recordings of a batch that differ from most of the others.

use std::collections::BTreeMap;

use crate::{Policy, Summary};

/// Among fewer recordings, none is the odd one.
const FEWEST: usize = 3;
/// The most recordings that one sentence names.
const MOST_NAMED: usize = 12;
/// A share of the rows is odd if it lies this far above the usual one.
const ODD_SHARE: f64 = 0.15;

/// One figure of each recording that has it, with the words for it.
#[derive(Default)]
struct Figures<'a>(Vec<(&'a str, f64, String)>);

impl Figures<'_> {
    /// `is_odd` and `sentence` are given the median.
    fn odd(
        self,
        is_odd: impl Fn(f64, f64) -> bool,
        sentence: impl Fn(f64) -> String,
    ) -> Option<String> {
        let mut sorted: Vec<_> = self.0.iter().map(|it| it.1).collect();
        sorted.sort_by(f64::total_cmp);
        let usual = *sorted.get(sorted.len() / 2).filter(|_| sorted.len() >= FEWEST)?;
        let odd: Vec<_> = self.0.into_iter().filter(|it| is_odd(it.1, usual)).collect();
        let named = odd.iter().take(MOST_NAMED).map(|(name, _, words)| format!("{name} ({words})"));
        let more =
            odd.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {} more", more + 1));
        let list = named.chain(more).collect::<Vec<_>>().join(", ");
        (!odd.is_empty()).then(|| format!("{}: {list}", sentence(usual)))
    }
}

/// A sentence for each way in which some recordings stand out, with their names.
pub fn outliers<'a>(recordings: impl IntoIterator<Item = (&'a str, &'a Summary)>) -> Vec<String> {
    let (mut lengths, mut trims) = (Figures::default(), Figures::default());
    let mut streams = BTreeMap::<&str, [Figures; 2]>::new();
    for (name, summary) in recordings {
        let rows = summary.rows.max(1) as f64;
        lengths.0.push((name, rows, format!("{} rows", summary.rows)));
        let cuts = [&summary.trimmed_start, &summary.trimmed_end].into_iter().flatten();
        let cuts = cuts.filter(|trim| trim.by.is_some() && trim.by != summary.reference);
        let cut = cuts.clone().map(|trim| trim.duration_ns as f64 / 1e9).sum::<f64>();
        let by = cuts.max_by_key(|trim| trim.duration_ns).and_then(|trim| trim.by.as_deref());
        let share = cut / (cut + rows / summary.rate.ratio().to_f64());
        trims.0.push((name, share, format!("{cut:.2} s, by {}", by.unwrap_or_default())));
        for stream in summary.streams.iter().filter(|stream| stream.policy.is_some()) {
            let [gaps, rates] = streams.entry(&stream.name).or_default();
            let lacking = stream.gaps + stream.absent;
            if stream.policy != Some(Policy::Hold) || lacking == summary.rows {
                gaps.0.push((
                    name,
                    lacking as f64 / rows,
                    format!("{lacking} of {} rows", summary.rows),
                ));
            } else {
                gaps.0.push((name, 0.0, String::new()));
            }
            let rate =
                stream.rate_hz.filter(|_| stream.regular && stream.policy != Some(Policy::Hold));
            rates.0.extend(rate.map(|rate| (name, rate, format!("{rate:.1} Hz"))));
        }
    }
    let is_larger = |share: f64, usual: f64| share > usual + ODD_SHARE;
    let mut found = vec![
        trims.odd(is_larger, |_| "far more is trimmed from some recordings than from most".into()),
        lengths.odd(
            |rows, usual| 5.0 * rows < usual,
            |usual| format!("some recordings are far shorter than the usual {usual} rows"),
        ),
    ];
    for (stream, [gaps, rates]) in streams {
        found.push(gaps.odd(is_larger, |_| {
            format!("{stream:?} lacks far more values in some recordings than in most")
        }));
        found.push(rates.odd(
            |rate, usual| (rate / usual - 1.0).abs() > 0.2,
            |usual| format!("{stream:?} is off its usual {usual:.1} Hz in some recordings"),
        ));
    }
    found.into_iter().flatten().collect()
}
