//! The text of the recipe, from top to bottom.

mod episodes;
mod features;

use ca3_core::Kind;
use ca3_format::{Exporter, SettingKind};
use ca3_report::{clipped, counted};

use super::InitReport;
use super::stock::{Listed, Stock};
use super::text::{self, Text, key, quoted};
use crate::Options;

/// Options that say how a command runs, or that other parts of the recipe stand for.
const NOT_CARRIED: [&str; 10] = [
    "to",
    "jobs",
    "dry-run",
    "overwrite",
    "deep",
    "state",
    "action",
    "feature",
    "episode",
    "filling",
];
/// A target with one rate takes recordings that differ by a tenth. This keeps clear of that.
const ALIKE_RATES: f64 = 1.05;

/// What is commented out because a dry run failed with it, and what that said.
#[derive(PartialEq)]
pub(super) enum Omit {
    Nothing,
    Markers(String),
    Features(String),
}

pub(super) struct Draft<'a> {
    stock: &'a Stock,
    options: &'a Options,
    exporter: &'a dyn Exporter,
    omit: &'a Omit,
    text: Text,
    warnings: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn write(
        stock: &'a Stock,
        options: &'a Options,
        exporter: &'a dyn Exporter,
        omit: &'a Omit,
    ) -> InitReport {
        let mut draft =
            Self { stock, options, exporter, omit, text: Text::default(), warnings: Vec::new() };
        draft.heading();
        draft.options();
        match exporter.takes_recipes() {
            true => draft.features_and_episodes(),
            false => draft.exclusions(),
        }
        InitReport {
            recipe: draft.text.0.trim_end().to_owned() + "\n",
            problem: None,
            warnings: draft.warnings,
        }
    }

    /// Says it in the recipe, and to whoever runs the command.
    fn warn(&mut self, warning: String) {
        self.text.say(&warning);
        self.warnings.push(warning);
    }

    fn is_given(&self, option: &str) -> bool {
        self.options.given.contains_key(option)
    }

    fn heading(&mut self) {
        let Stock { recordings, read, .. } = *self.stock;
        let all = counted(recordings as u64, "recording");
        let from = if read < recordings { format!("{read} of {all}") } else { all };
        self.text.say(&format!(
            "A recipe drafted from {from}. Its choices are guesses, so see what they give:"
        ));
        self.text.0 += "#   ca3-export INPUT --config recipe.toml -o OUT --dry-run\n\n";
        self.text.line(true, &format!("to = {}", quoted(self.exporter.name())), "");
    }

    fn options(&mut self) {
        let is_carried = |name: &str| !NOT_CARRIED.contains(&name) && !name.starts_with("stream.");
        for (name, value) in self.options.given.iter().filter(|(name, _)| is_carried(name)) {
            self.text.line(true, &format!("{} = {}", key(name), text::value(value)), "");
        }
        let mut rates = self.stock.rates.clone();
        rates.sort_by(f64::total_cmp);
        if let ([least, .., most] | [least @ most], false) = (&rates[..], self.is_given("fps")) {
            let fps = format!("fps = {}", hertz(rates[(rates.len() - 1) / 2]));
            match self.exporter.has_one_rate() && *most > least * ALIKE_RATES {
                true => self.text.line(
                    true,
                    &fps,
                    &format!("the recordings have from {} to {}", hertz(*least), hertz(*most)),
                ),
                false => self.text.line(
                    false,
                    &fps,
                    "evenly spaced rows, in place of those of the reference stream",
                ),
            }
        }
        let is_own =
            |name: &str| NOT_CARRIED.contains(&name) || ["task", "qvel", "effort"].contains(&name);
        for setting in self
            .exporter
            .settings()
            .iter()
            .filter(|it| it.kind == SettingKind::Text && !is_own(it.name))
        {
            if !self.is_given(setting.name) {
                let example = setting.value_name.split('|').nth(1).unwrap_or(setting.value_name);
                self.text.line(
                    false,
                    &format!("{} = {}", setting.name, quoted(example)),
                    setting.help,
                );
            }
        }
        if let Some(unlinked) = self.stock.unlinked.as_ref().filter(|_| !self.is_given("sync")) {
            self.text.gap();
            self.warn(format!(
                "Check this, since the recipe takes two clocks to read the same: {unlinked}"
            ));
            self.text.line(true, "assume-synced = true", "`ca3 sync INPUT` looks for a link");
        }
    }

    /// For a target that writes every stream as it is.
    fn exclusions(&mut self) {
        self.text.gap();
        self.text.say(&format!(
            "{} holds the streams as they are, with no features.",
            self.exporter.name()
        ));
        if !self.is_given("exclude") {
            self.text.say("Streams to leave out:");
            self.text.line(true, "exclude = [", "");
            for listed in self.stock.streams.values() {
                let line = format!("  # {},", quoted(&listed.stream.name));
                self.text.line(true, &line, &self.about(listed));
            }
            self.text.line(true, "]", "");
        }
    }

    /// A stream in a few words.
    fn about(&self, listed: &Listed) -> String {
        let sizes = listed.sizes.keys().map(|[width, height]| format!("{width}x{height}"));
        let mut facts: Vec<_> = sizes.collect();
        facts.push(match (listed.stream.kind, listed.rate_hz) {
            _ if listed.samples == 0 => "no samples".into(),
            (Kind::Signal | Kind::Frames, Some(rate)) => format!("{} Hz", hertz(rate)),
            (Kind::Events, _) => counted(listed.samples, "event"),
            (Kind::Intervals, _) => counted(listed.samples, "interval"),
            _ => counted(listed.samples, "sample"),
        });
        if (1..self.stock.read).contains(&listed.recordings) {
            facts.push(format!("only in {} of {} recordings", listed.recordings, self.stock.read));
        }
        facts.extend(listed.meets_no_row.then(|| "its times meet no row".into()));
        facts.join(", ")
    }

    /// Why a part is commented out, if that is the part that `problem` is about.
    fn explain(&mut self, what: &str, problem: &str) {
        let first = clipped(problem.lines().next().unwrap_or_default(), 400);
        self.warn(format!("{what} are commented out, since the export fails with them: {first}"));
    }
}

/// Three digits, or the whole number that it is close to.
fn hertz(rate: f64) -> String {
    match rate >= 1.0 && (rate - rate.round()).abs() < rate / 200.0 {
        true => rate.round().to_string(),
        false => format!("{rate:.2e}").parse().unwrap_or(rate).to_string(),
    }
}
