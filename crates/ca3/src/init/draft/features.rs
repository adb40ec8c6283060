//! The `[feature]` and `[stream]` tables of a draft.

use ca3_core::{Field, Kind, Role};
use ca3_report::{clipped, counted};
use ca3_timesync::message_type;

use super::{Draft, Omit};
use crate::init::cameras::{Taken, plain, short};
use crate::init::likely::{Likely, Part, is_selectable};
use crate::init::markers;
use crate::init::stock::Listed;
use crate::init::text::quoted;

const STATE: &str = "observation.state";
const ACTION: &str = "action";
/// A wider field, such as a point cloud, is a feature only on request.
const MOST_ELEMENTS: usize = 16_384;
/// Less than this is a command that is sent now and then.
const STEADY_HZ: f64 = 2.0;

/// A selector, and a remark on it.
type Line = (String, String);

impl<'a> Draft<'a> {
    pub(super) fn features_and_episodes(&mut self) {
        let stock = self.stock;
        let shared = stock.streams.values().filter(|listed| stock.is_shared(listed));
        let mut likely = Likely::among(shared.map(|listed| &listed.stream));
        let [state, action] = ["state", "action"].map(|option| self.asked(option));
        let mut state = self.lines(state, &mut likely.state);
        let action = self.lines(action, &mut likely.action);
        let markers = markers::likely(stock);
        if markers.is_none() {
            self.intervals();
        }

        let (is_on, mut taken) = (!matches!(self.omit, Omit::Features(_)), Taken::default());
        self.text.gap();
        match self.omit {
            Omit::Features(problem) => self.explain("The features", problem),
            _ => self.text.say("Only features enter the rows. All else stays in the export, and comes back on import."),
        }
        self.cameras(is_on, &mut taken);
        let is_robot = !state.is_empty() || !action.is_empty();
        let needs_both = self.options.given.get("layout").is_some_and(|layout| layout == "aloha");
        if state.is_empty() && needs_both {
            let signals = stock
                .streams
                .values()
                .filter(|it| stock.is_shared(it) && it.stream.kind == Kind::Signal);
            let all = signals.flat_map(|listed| rest(listed, &likely));
            state = all
                .filter(|part| part.width() <= MOST_ELEMENTS)
                .map(|part| self.line(&part))
                .collect();
        }
        self.numbers(is_on, &taken.claim(STATE), &state);
        self.numbers(is_on, &taken.claim(ACTION), &action);
        if action.is_empty() && !state.is_empty() {
            self.next_state(is_on && needs_both, &state);
        }
        self.streams(&likely.action);
        self.episodes(markers, is_robot);
        self.other_signals(is_on && !is_robot && !needs_both, &likely, &mut taken);
        self.other_streams();
    }

    /// The selectors of `--state` or `--action`.
    fn asked(&self, option: &str) -> Vec<String> {
        let given = self.options.export.setting::<Vec<String>>(option);
        given.ok().flatten().unwrap_or_default()
    }

    /// What was asked for takes the place of what is likely.
    fn lines(&self, asked: Vec<String>, likely: &mut Vec<Part<'_>>) -> Vec<Line> {
        if !asked.is_empty() {
            likely.clear();
        }
        let asked = asked.into_iter().map(|selector| (selector, String::new()));
        asked
            .chain(likely.iter().flat_map(|part| self.exact(part)).map(|part| self.line(&part)))
            .collect()
    }

    /// The same numbers by name, where some recordings have more of them than others.
    fn exact<'p>(&self, part: &Part<'p>) -> Vec<Part<'p>> {
        let named = |field: &'p Field| {
            let elements = field.element_names.iter().map(String::as_str).collect();
            Part { stream: part.stream, field: Some(field), elements }
        };
        match self.stock.streams[&part.stream.name].is_narrowed && part.elements.is_empty() {
            true => part.fields().iter().map(named).collect(),
            false => vec![part.clone()],
        }
    }

    fn line(&self, part: &Part<'_>) -> Line {
        let mut units: Vec<_> = part.fields().iter().map(|field| field.unit.as_ref()).collect();
        units.dedup();
        let unit = match units[..] {
            [Some(unit @ ca3_core::Unit::Ucum(_))] => format!(" in {}", clipped(unit.text(), 20)),
            _ => String::new(),
        };
        let about = self.about(&self.stock.streams[&part.stream.name]);
        (part.selector(), format!("{}{unit}, {about}", counted(part.width() as u64, "number")))
    }

    fn numbers(&mut self, is_on: bool, name: &str, lines: &[Line]) {
        let quote = |(selector, remark): &Line| (quoted(selector), remark.clone());
        self.feature(is_on, name, &Vec::from_iter(lines.iter().map(quote)));
    }

    fn feature(&mut self, is_on: bool, name: &str, parts: &[Line]) {
        if parts.is_empty() {
            return;
        }
        self.text.gap();
        self.text.table(is_on, "feature", name);
        if let [(part, remark)] = parts {
            return self.text.line(is_on, &format!("from = [{part}]"), remark);
        }
        self.text.line(is_on, "from = [", "");
        parts
            .iter()
            .for_each(|(part, remark)| self.text.line(is_on, &format!("  {part},"), remark));
        self.text.line(is_on, "]", "");
    }

    fn next_state(&mut self, is_on: bool, state: &[Line]) {
        let shifted = |(selector, _): &Line| {
            (format!("{{ select = {}, shift = 1 }}", quoted(selector)), String::new())
        };
        self.text.gap();
        match is_on {
            true => self.warn(
                "Nothing looks like a command, so the action is the next row's state.".into(),
            ),
            false => self
                .text
                .say("Nothing looks like a command. The next row's state can stand in for one."),
        }
        self.feature(is_on, ACTION, &Vec::from_iter(state.iter().map(shifted)));
    }

    fn cameras(&mut self, is_on: bool, taken: &mut Taken) {
        let stock = self.stock;
        let cameras =
            || stock.streams.values().filter(|it| it.stream.kind == Kind::Frames && it.samples > 0);
        let is_video =
            |it: &&Listed| stock.is_shared(it) && ca3_media::has_aligned_video(&it.stream);
        let is_depth = |it: &Listed| it.stream.fields[0].role == Some(Role::Depth);
        let has_video = cameras().any(|it| is_video(&it));
        let is_usable =
            |it: &&Listed| is_video(it) || !has_video && stock.is_shared(it) && is_depth(it);
        // `image_raw/compressed` repeats `image_raw`.
        let repeats = |one: &Listed| {
            let mut others = cameras()
                .filter(is_usable)
                .filter_map(|it| one.stream.name.strip_prefix(&it.stream.name));
            others.any(|rest| rest.starts_with("/compressed"))
        };
        let (chosen, others): (Vec<_>, Vec<_>) =
            cameras().partition(|it| is_usable(it) && !repeats(it));
        let all = chosen.iter().map(|it| (it, is_on)).chain(others.iter().map(|it| (it, false)));
        for (number, (listed, is_on)) in all.enumerate() {
            self.text.gap();
            self.text.table(
                is_on,
                "feature",
                &taken.claim(&format!("observation.images.{}", short(&listed.stream.name))),
            );
            let about =
                format!("{}{}", if is_depth(listed) { "depth, " } else { "" }, self.about(listed));
            self.text.line(is_on, &format!("from = {}", quoted(&listed.stream.name)), &about);
            let Some(([width, height], _)) = listed.sizes.iter().max_by_key(|(_, count)| **count)
            else {
                continue;
            };
            if listed.sizes.len() > 1 {
                self.text.line(
                    is_on,
                    &format!("resize = [{width}, {height}]"),
                    "its size in most recordings",
                );
                self.text.line(is_on, "fit = \"pad\"", "");
            } else if number == 0 {
                let side = width.min(height) / 2 * 2;
                let square = format!(
                    "crop = [{}, {}, {side}, {side}]",
                    (width - side) / 2,
                    (height - side) / 2
                );
                if width != height {
                    self.text.line(false, &square, "x, y, width, height");
                }
                self.text.line(
                    false,
                    "resize = [224, 224]",
                    "width, height; with no step, video is copied",
                );
            }
        }
    }

    /// What a command is while none is sent.
    fn streams(&mut self, action: &[Part<'_>]) {
        let mut names: Vec<_> = action.iter().map(|part| &part.stream.name).collect();
        names.sort();
        names.dedup();
        for listed in names.into_iter().map(|name| &self.stock.streams[name]) {
            let width: usize =
                listed.stream.fields.iter().map(|field| field.ty.element_count()).sum();
            let is_velocity = message_type(&listed.stream).starts_with("Twist");
            if is_velocity || width == 1 && listed.rate_hz.is_none_or(|rate| rate < STEADY_HZ) {
                self.text.gap();
                self.text.table(is_velocity, "stream", &listed.stream.name);
                match is_velocity {
                    true => self.text.line(
                        true,
                        "on-gap = \"zero\"",
                        "a velocity that is not sent is zero",
                    ),
                    false => {
                        self.text.line(false, "initial = 0.0", "its value before it is first sent")
                    }
                }
            }
        }
    }

    /// With `is_on`, nothing is like a robot, and each signal that all recordings have is a feature.
    fn other_signals(&mut self, is_on: bool, likely: &Likely<'_>, taken: &mut Taken) {
        let stock = self.stock;
        let signals =
            stock.streams.values().filter(|it| it.stream.kind == Kind::Signal && it.samples > 0);
        let signals = signals
            .map(|listed| (listed, rest(listed, likely)))
            .filter(|(_, parts)| !parts.is_empty());
        for (number, (listed, parts)) in signals.enumerate() {
            if number == 0 {
                self.text.gap();
                self.text.say(match is_on {
                    true => {
                        "Nothing looks like a robot's state or action, so each signal is a feature."
                    }
                    false => "The other signals:",
                });
            }
            let name = &listed.stream.name;
            let is_feature = ["observation.", "action.", "next.", "annotation."]
                .iter()
                .any(|it| name.starts_with(it));
            let pieces: Vec<_> =
                name.split('.').map(plain).filter(|piece| !piece.is_empty()).take(4).collect();
            let own = match (is_feature, &pieces[..]) {
                (true, _) => pieces.join("."),
                (false, []) => "observation.signal".into(),
                (false, _) => format!("observation.{}", plain(name)),
            };
            let is_setting = listed.samples <= listed.recordings as u64;
            let fits = stock.is_shared(listed)
                && !is_setting
                && parts.iter().all(|part| part.width() <= MOST_ELEMENTS);
            let lines: Vec<_> = parts
                .iter()
                .flat_map(|part| self.exact(part))
                .map(|part| self.line(&part))
                .collect();
            // LeRobot takes any feature with `image` in its name for a camera.
            self.numbers(is_on && fits, &taken.claim(&own.replace("image", "img")), &lines);
        }
    }

    fn other_streams(&mut self) {
        let is_listed = |it: &Listed| {
            let has_numbers = it.stream.fields.iter().any(|field| field.ty.scalar().is_some());
            it.samples > 0
                && (it.stream.kind == Kind::Frames || it.stream.kind == Kind::Signal && has_numbers)
        };
        for (number, listed) in self.stock.streams.values().filter(|it| !is_listed(it)).enumerate()
        {
            if number == 0 {
                self.text.gap();
                self.text.say("The streams that are no features:");
            }
            let mut line = format!("{}: {}", quoted(&listed.stream.name), self.about(listed));
            for (field, sayings) in
                listed.sayings.iter().filter(|(_, it)| !it.values.is_empty()).take(3)
            {
                let values: Vec<_> = sayings
                    .values
                    .iter()
                    .take(5)
                    .map(|value| quoted(&clipped(value, 40)))
                    .collect();
                let more = if sayings.has_more || sayings.values.len() > 5 { ", …" } else { "" };
                line += &format!("; {} is {}{more}", clipped(field, 40), values.join(", "));
            }
            self.text.line(false, &format!("- {}", crate::init::text::one_line(&line)), "");
        }
    }
}

/// A signal's numbers that neither the state nor the action takes.
fn rest<'p>(listed: &'p Listed, likely: &Likely<'_>) -> Vec<Part<'p>> {
    let (stream, used) = (&listed.stream, likely.state.iter().chain(&likely.action));
    let used: Vec<_> =
        used.filter(|part| part.stream.name == stream.name).flat_map(Part::fields).collect();
    let is_free =
        |field: &&Field| is_selectable(field) && !used.iter().any(|it| it.name == field.name);
    let free: Vec<_> = stream.fields.iter().filter(is_free).collect();
    let part = |field| Part { stream, field, elements: Vec::new() };
    match free.len() == stream.fields.len() && !free.is_empty() {
        true => vec![part(None)],
        false => free.into_iter().map(Some).map(part).collect(),
    }
}
