//! `start` and `end`: from markers to stretches of time.

use std::collections::BTreeSet;

use ca3_core::Kind;
use serde_json::Value as Json;

use super::attributes::matches;
use super::labels::{Label, Labels};
use super::marked::Span;
use super::{Attributes, Cutter, text_of};
use crate::Result;
use crate::error::quoted;
use crate::syntax::episode::Marker;

/// A value that comes again sooner than this is a state that is being published, and no new marker.
const LEAST_PAUSE_NS: i64 = 500_000_000;
const MOST_VALUES: usize = 32;

/// What the stream of a marker says.
#[derive(Default)]
struct Heard {
    /// The times at which it fires, with the value.
    fired: Vec<(i64, Json)>,
    /// Whether the first of those is the stream's first sample.
    fires_at_once: bool,
    /// The times at which one of its values comes again after a pause, with no other between.
    repeats: Vec<(i64, Json)>,
    /// The first of its different values.
    values: BTreeSet<String>,
}

impl Cutter<'_> {
    fn listen(&self, marker: &Marker, is_end: bool) -> Result<Heard> {
        let recording = self.prepared.source;
        let labels = Labels::select(recording, &marker.when)
            .map_err(|it| marker.place.and("when").mistake(it))?;
        let is_interval = recording.catalog().streams[labels.stream].kind == Kind::Intervals;
        let (mut heard, mut last) = (Heard::default(), None::<Label>);
        let (mut has_others, mut is_published) = (false, false);
        labels.visit(recording, self.alignment, |label| {
            let is_wanted =
                marker.is.is_empty() || marker.is.iter().any(|it| matches(&label.value, it));
            let again = last.as_ref().filter(|last| last.value == label.value && !is_interval);
            let firing = || (if is_end { label.end } else { label.start }, label.value.clone());
            match again.map(|last| label.start.saturating_sub(last.start)) {
                None if is_wanted => heard.fired.push(firing()),
                Some(pause) if is_wanted && pause >= LEAST_PAUSE_NS => heard.repeats.push(firing()),
                Some(_) => is_published = true,
                None => {}
            }
            heard.fires_at_once |= last.is_none() && is_wanted;
            has_others |= !is_wanted;
            if heard.values.len() < MOST_VALUES && again.is_none() {
                heard.values.insert(text_of(&label.value));
            }
            last = Some(label);
        })?;
        // A stream that says nothing else is a button, and each press counts.
        if !has_others {
            heard.fired.append(&mut heard.repeats);
        } else if is_published {
            heard.repeats.clear();
        }
        heard.fired.sort_by_key(|it| it.0);
        Ok(heard)
    }

    /// The stretches between the markers.
    pub(super) fn between_markers(&self, warnings: &mut Vec<String>) -> Result<Vec<Span>> {
        let (start, end) = (self.rule.start.as_ref(), self.rule.end.as_ref());
        let starts = start.map(|it| self.listen(it, false)).transpose()?.unwrap_or_default();
        let ends = end.map(|it| self.listen(it, true)).transpose()?.unwrap_or_default();
        let kept = |marker: Option<&Marker>, value: &Json| {
            marker?.attribute.clone().map(|name| (name, value.clone()))
        };
        // At one instant, an episode ends before the next starts.
        let mut all: Vec<_> = ends.fired.iter().map(|it| (it.0, false, &it.1)).collect();
        all.extend(starts.fired.iter().map(|it| (it.0, true, &it.1)));
        all.sort_by_key(|it| (it.0, it.1));

        let begin =
            |time, attributes| Span { start: time, end: i64::MAX, attributes, ..Span::default() };
        let mut open = start.is_none().then(|| begin(i64::MIN, Attributes::new()));
        let (mut spans, mut strays) = (Vec::new(), Vec::new());
        for (number, &(time, is_start, value)) in all.iter().enumerate() {
            match (open.take(), is_start) {
                (Some(span), true) if end.is_some() => {
                    spans.push(self.unfinished(Span { end: time, ..span }, &ends)?)
                }
                (Some(mut span), _) => {
                    span.attributes.extend(kept(end, value));
                    spans.push(Span { end: time, ..span });
                }
                // A state that is published begins with its value at rest.
                (None, false) if number > 0 || !ends.fires_at_once => strays.push(time),
                (None, _) => {}
            }
            if is_start || start.is_none() {
                open = Some(begin(time, kept(start, value).into_iter().collect()));
            }
        }
        match open {
            Some(span) if start.is_some() && end.is_some() => {
                spans.push(self.unfinished(span, &ends)?)
            }
            Some(span) if start.is_some() || self.rule.keeps_unfinished == Some(true) => {
                spans.push(span)
            }
            _ => {}
        }

        if let (Some(marker), true) = (start.or(end), spans.is_empty()) {
            let heard = if start.is_some() { &starts } else { &ends };
            warnings.push(format!(
                "{} never fires, so there is no episode; {}",
                marker.place,
                values(marker, heard)
            ));
        } else if let Some(&first) = strays.first() {
            let (count, at) = (strays.len(), self.seconds(first));
            warnings.push(format!(
                "ends with no start make no episode: {count}, the first at {at:.2} s"
            ));
        }
        let is_within = |time: i64| spans.iter().any(|it| it.start < time && time < it.end);
        if let Some((time, value)) = starts.repeats.iter().find(|it| is_within(it.0)) {
            let at = self.seconds(*time);
            warnings.push(format!("the start {value} comes again at {at:.2} s with nothing between; the episode begins at the earlier one"));
        }
        Ok(spans)
    }

    fn unfinished(&self, span: Span, ends: &Heard) -> Result<Span> {
        match (self.rule.keeps_unfinished, &self.rule.end) {
            (None, Some(end)) => {
                let until = if span.end == i64::MAX {
                    "the recording ends".into()
                } else {
                    format!("the next starts at {:.2} s", self.seconds(span.end))
                };
                Err(end.place.mistake(format!(
                    "the episode that starts at {:.2} s has no end before {until}; {}. Add the value that ends it to `is`, \
                     or say unfinished = \"drop\" or \"keep\" under [episode]",
                    self.seconds(span.start),
                    values(end, ends)
                )).into())
            }
            (keeps, _) => Ok(Span { is_unfinished: keeps == Some(false), ..span }),
        }
    }
}

fn values(marker: &Marker, heard: &Heard) -> String {
    match Vec::from_iter(heard.values.iter().cloned()) {
        none if none.is_empty() => format!("{:?} has no value", marker.when),
        values => format!("{:?} takes the values {}", marker.when, quoted(&values)),
    }
}
