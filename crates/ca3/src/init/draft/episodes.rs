//! The `[episode]` table of a draft.

use ca3_core::Kind;
use ca3_report::clipped;
use serde_json::Value as Json;

use super::{Draft, Omit};
use crate::init::markers::{self, Markers};
use crate::init::text::{self, key, quoted};
use crate::init::words::Words;

impl Draft<'_> {
    /// A stream of intervals that may be the episodes. This key belongs above every table.
    pub(super) fn intervals(&mut self) {
        let stock = self.stock;
        let intervals =
            stock.streams.values().filter(|it| it.stream.kind == Kind::Intervals && it.samples > 0);
        let is_called_so = |name: &str| Words::of([name]).any("episode episodes demo demos");
        let Some(listed) = intervals.min_by_key(|it| !is_called_so(&it.stream.name)) else {
            return;
        };
        if !self.is_given("episodes") {
            self.text.gap();
            let is_likely = is_called_so(&listed.stream.name) && listed.recordings == stock.read;
            let is_on = is_likely && self.may_mark();
            self.text.line(
                is_on,
                &format!("episodes = {}", quoted(&listed.stream.name)),
                &self.about(listed),
            );
        }
    }

    /// Whether markers may be in force. If not, it says why.
    fn may_mark(&mut self) -> bool {
        if let Omit::Markers(problem) = self.omit {
            self.explain("The episodes' markers", problem);
        }
        *self.omit == Omit::Nothing
    }

    pub(super) fn episodes(&mut self, markers: Option<Markers>, is_robot: bool) {
        self.text.gap();
        self.text.line(!matches!(self.omit, Omit::Features(_)), "[episode]", "");
        let mut has_filter = false;
        match markers.filter(|_| !self.is_given("episodes")) {
            Some(markers) => has_filter = self.markers(&markers),
            None => {
                self.text.line(
                    false,
                    "start = { when = \"STREAM\", is = \"start\" }",
                    "to cut a recording at its markers",
                );
                self.text.line(false, "end = { when = \"STREAM\", is = \"stop\" }", "");
            }
        }
        self.task();
        let is_attribute = |name: &str| {
            ["success", "mask", "split"].contains(&name) || name.starts_with("episode.")
        };
        let mut attributes = self
            .stock
            .metadata
            .iter()
            .filter(|(name, values)| is_attribute(name) && values.len() > 1);
        if let Some((name, values)) = attributes.next_back().filter(|_| !has_filter) {
            let name = key(name.strip_prefix("episode.").unwrap_or(name));
            let example = values
                .iter()
                .find(|it| ["true", "train"].contains(&it.as_str()))
                .or(values.first());
            let known: Vec<_> = values.iter().map(|value| quoted(&clipped(value, 30))).collect();
            let keep =
                format!("keep = {{ {name} = {} }}", quoted(example.map_or("", String::as_str)));
            self.text.line(false, &keep, &format!("the recordings say {}", known.join(", ")));
        }
        self.text.line(
            false,
            "table = \"episodes.csv\"",
            "a column recording, and any others, such as task and split",
        );
        if is_robot {
            self.text.line(
                false,
                "trim-idle = true",
                "cuts off the start and the end, where nothing moves",
            );
        }
        self.text.line(false, "min-length = \"1s\"", "");
        self.text.line(false, "splits = { train = 0.9, val = 0.1 }", "");
    }

    /// Returns whether it offers a `keep`.
    fn markers(&mut self, markers: &Markers) -> bool {
        let some = |values: &[Json]| match values {
            [only] => text::value(only),
            _ => text::value(&values.into()),
        };
        if !markers.is_everywhere {
            self.warn(format!(
                "Some recordings have no markers on {}, so none is cut. Export those apart.",
                quoted(&markers.selector)
            ));
        }
        let (is_on, when) = (markers.is_everywhere && self.may_mark(), quoted(&markers.selector));
        let kept_as = if markers.ends.len() > 1 { ", as = \"outcome\"" } else { "" };
        self.text.line(
            is_on,
            &format!("start = {{ when = {when}, is = {} }}", some(&markers.starts)),
            "",
        );
        self.text.line(
            is_on,
            &format!("end = {{ when = {when}, is = {}{kept_as} }}", some(&markers.ends)),
            "",
        );
        if markers.is_unfinished {
            self.text.line(
                is_on,
                "unfinished = \"drop\"",
                "some start has no end; \"keep\" keeps such episodes",
            );
        }
        let has_filter = markers.ends.len() > 1 && !markers.successes.is_empty();
        if has_filter {
            let keep = format!("keep = {{ outcome = {} }}", some(&markers.successes));
            self.text.line(false, &keep, "without this, those that failed are kept too");
        }
        has_filter
    }

    fn task(&mut self) {
        let such_as = |task: &str| format!("such as {}", quoted(&clipped(task, 60)));
        let stated = self.stock.metadata.get("task").and_then(|tasks| tasks.first());
        let example = "task = \"say what is done\"";
        match (markers::task(self.stock), stated) {
            _ if self.is_given("task") => {}
            (Some((selector, task)), _) => {
                let is_on = !matches!(self.omit, Omit::Features(_));
                self.text.line(is_on, &format!("task = {}", quoted(&selector)), &such_as(task));
            }
            (None, Some(task)) => self.text.line(
                false,
                example,
                &format!("in place of the recordings' own, {}", such_as(task)),
            ),
            (None, None) => self.text.line(false, example, "a text, or a stream that says it"),
        }
    }
}
