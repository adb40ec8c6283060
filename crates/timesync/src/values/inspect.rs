//! Looks at a signal's values for those that a row must not take as plain numbers.

use std::f64::consts::TAU;

use ca3_core::{Field, Reason, Recording, Role, Select, Stream, Unit, arrays};

use super::fields::{blendable, blended_places};
use crate::Result;
use crate::meaning::{has_word, is_range, message_type};
use crate::plan::{Blend, Void, Way};

const ANGLE_WORDS: [&str; 17] = [
    "angle",
    "angles",
    "azimuth",
    "bearing",
    "course",
    "direction",
    "euler",
    "heading",
    "lon",
    "longitude",
    "orientation",
    "phase",
    "pitch",
    "roll",
    "rpy",
    "theta",
    "yaw",
];
const ROTATION_VECTOR_WORDS: [&str; 5] = ["axis", "rotvec", "rx", "ry", "rz"];
const CODE_WORDS: [&str; 17] = [
    "button", "buttons", "class", "code", "event", "flag", "flags", "gear", "id", "label",
    "marker", "mode", "service", "stage", "status", "trigger", "type",
];
/// A wider field is an array of like channels.
const MOST_ELEMENTS: usize = 64;
/// Whole numbers that take no more values than this, and seldom change, are codes.
const MOST_CODES: usize = 16;
/// How far from 1 the length of a quaternion may be after rounding to two decimals.
const LENGTH_ERROR: f64 = 0.02;
const TURNS: [f64; 2] = [TAU, 360.0];

/// The positions of a satellite receiver that has no fix at some time. Drivers fill them with zeros.
pub(crate) fn void(
    recording: &dyn Recording,
    index: usize,
    stream: &Stream,
) -> Result<Option<Void>> {
    const NO_FIX: i64 = -1;
    let is_receiver = matches!(message_type(stream), "NavSatFix" | "GPSFix");
    let Some(status) = stream.field_index("status.status").filter(|_| is_receiver) else {
        return Ok(None);
    };
    let names = ["latitude", "longitude", "altitude"].map(String::from).into_iter();
    let fields = names.filter(|name| stream.field_index(name).is_some()).collect();
    let void = Void { status: stream.fields[status].name.clone(), is: NO_FIX, fields };
    if void.suits(stream) {
        for batch in recording.read_all(index, Select::All)? {
            if arrays::numbers(&batch?.values[status])?.contains(&(NO_FIX as f64)) {
                return Ok(Some(void));
            }
        }
    }
    Ok(None)
}

/// What one element's values were seen to do.
#[derive(Default)]
struct Seen {
    /// Its place among the stream's elements that can be blended.
    flat: u32,
    field: usize,
    element: usize,
    /// The last two finite values.
    recent: [Option<f64>; 2],
    range: Option<(f64, f64)>,
    count: usize,
    changes: usize,
    /// The values that differ from both neighbours.
    blips: usize,
    largest_step: f64,
    /// For each of [`TURNS`], the steps of nearly a turn, and the other large ones.
    wraps: [usize; 2],
    leaps: [usize; 2],
    has_fraction: bool,
    has_infinity: bool,
    distinct: Vec<f64>,
    /// How far from 1 the length of it and the next three elements got.
    length_error: f64,
}

impl Seen {
    fn add(&mut self, value: f64) {
        self.has_infinity |= value.is_infinite();
        if !value.is_finite() {
            return;
        }
        let [before, last] = self.recent;
        let step = last.map_or(0.0, |last| (value - last).abs());
        self.range =
            Some(self.range.map_or((value, value), |it| (it.0.min(value), it.1.max(value))));
        self.count += 1;
        self.changes += usize::from(step > 0.0);
        self.blips += usize::from(step > 0.0 && before.is_some() && before != last);
        self.largest_step = self.largest_step.max(step);
        for (at, turn) in TURNS.into_iter().enumerate() {
            self.wraps[at] += usize::from(step > 0.875 * turn);
            self.leaps[at] += usize::from(step > 0.125 * turn && step <= 0.875 * turn);
        }
        self.has_fraction = self.has_fraction || value.fract() != 0.0;
        if !self.has_fraction
            && self.distinct.len() <= MOST_CODES
            && !self.distinct.contains(&value)
        {
            self.distinct.push(value);
        }
        self.recent = [last, Some(value)];
    }

    fn is_called(&self, stream: &Stream, words: &[&str]) -> bool {
        let field = &stream.fields[self.field];
        has_word(&field.name, words)
            || field.element_names.get(self.element).is_some_and(|name| has_word(name, words))
            || (stream.fields.len() == 1 && has_word(&stream.name, words))
    }

    fn way(&self, stream: &Stream) -> Option<Way> {
        let field = &stream.fields[self.field];
        let (low, high) = self.range?;
        let unit = angle_unit(field);
        let is_angle = unit.is_some() || self.is_called(stream, &ANGLE_WORDS);
        let kind = unit.unwrap_or(usize::from(high.max(-low) > 1.01 * TAU));
        let (turn, is_signed) = (TURNS[kind], low < -TURNS[kind] / 8.0);
        let lowest = if is_signed { -turn / 2.0 } else { 0.0 };
        let wraps = match is_angle {
            true => self.largest_step > 0.75 * turn,
            false => self.leaps[kind] == 0 && (1..=self.changes / 4).contains(&self.wraps[kind]),
        };
        if wraps && low >= lowest - 0.005 * turn && high <= lowest + 1.005 * turn {
            let ways = [[Way::PositiveRadians, Way::Radians], [Way::PositiveDegrees, Way::Degrees]];
            return Some(ways[kind][usize::from(is_signed)]);
        }
        // An encoder's counts, for instance, whose turn is not known.
        let wraps_otherwise = is_angle
            && self.distinct.len() > MOST_CODES
            && unit.is_none()
            && self.largest_step > 0.9 * (high - low);
        let stays = self.distinct.len() <= MOST_CODES
            && 5 * self.changes <= self.count
            && 4 * self.blips < self.changes;
        let is_code = !self.has_fraction
            && self.changes > 0
            && !is_angle
            && (stays || self.is_called(stream, &CODE_WORDS));
        (is_code || wraps_otherwise).then_some(Way::Nearest)
    }
}

/// The position of a field's unit among [`TURNS`].
fn angle_unit(field: &Field) -> Option<usize> {
    ["rad", "deg"]
        .iter()
        .position(|&name| field.unit.as_ref().is_some_and(|unit| unit.text() == name))
}

/// Whether a field may hold anything but plain quantities.
fn is_open(field: &Field) -> bool {
    let is_quantity =
        matches!(&field.unit, Some(Unit::Ucum(code)) if code != "1") && angle_unit(field).is_none();
    let is_known = field.role.is_some_and(|role| role == Role::Audio || role.is_quaternion());
    !is_quantity && !is_known && field.ty.element_count() <= MOST_ELEMENTS
}

fn observe(recording: &dyn Recording, index: usize, stream: &Stream) -> Result<Vec<Seen>> {
    let is_watched = |field: &Field| is_open(field) || is_range(field);
    let places =
        (0..).zip(blendable(stream)).filter(|(_, (field, _))| is_watched(&stream.fields[*field]));
    let mut seen: Vec<_> = places
        .map(|(flat, (field, element))| Seen { flat, field, element, ..Seen::default() })
        .collect();
    let count = if seen.is_empty() { 0 } else { recording.sample_count(index) };
    for batch in recording.read(index, 0..count, Select::All)? {
        let (batch, mut numbers) = (batch?, vec![Vec::new(); stream.fields.len()]);
        for own in seen.chunk_by(|a, b| a.field == b.field) {
            let (at, field) = (own[0].field, &stream.fields[own[0].field]);
            numbers[at] = arrays::physical_numbers(field, &batch.values[at])?;
            let per_code = own.len() / field.validity_width().max(1);
            for (values, &code) in numbers[at].chunks_mut(per_code).zip(batch.codes(at)) {
                if Reason::is_absent(code) {
                    values.fill(f64::NAN);
                }
            }
        }
        let widths: Vec<_> = numbers.iter().map(|all| all.len() / batch.len().max(1)).collect();
        let mut values = Vec::new();
        for sample in 0..batch.len() {
            values.clear();
            values.extend(
                seen.iter().map(|it| numbers[it.field][sample * widths[it.field] + it.element]),
            );
            for (at, seen) in seen.iter_mut().enumerate() {
                seen.add(values[at]);
                if let Some(four) =
                    values.get(at..at + 4).filter(|_| seen.length_error <= LENGTH_ERROR)
                {
                    let length = four.iter().map(|value| value * value).sum::<f64>().sqrt();
                    // Trackers write zeros until they have a pose.
                    seen.length_error = seen.length_error.max(if length > 0.0 {
                        (length - 1.0).abs()
                    } else {
                        0.0
                    });
                }
            }
        }
    }
    Ok(seen)
}

/// The elements of a signal that `linear` and `mean` must not blend as plain numbers.
pub(crate) fn blends(
    recording: &dyn Recording,
    index: usize,
    stream: &Stream,
) -> Result<Vec<Blend>> {
    let seen = observe(recording, index, stream)?;
    let field = |it: &Seen| &stream.fields[it.field];
    let mut ways: Vec<_> =
        seen.iter().map(|it| it.way(stream).filter(|_| is_open(field(it)))).collect();
    // A rotation vector turns into its opposite at half a turn, and an infinite range is no distance.
    let is_vector = |it: &Seen| {
        it.is_called(stream, &ROTATION_VECTOR_WORDS)
            && it.range.is_some_and(|(low, high)| high.max(-low) <= TAU)
    };
    let flips = seen.iter().any(|it| is_vector(it) && it.largest_step > TAU / 2.0);
    let mut infinite: Vec<_> =
        seen.iter().filter(|it| it.has_infinity).map(|it| it.field).collect();
    infinite.dedup();
    for (it, way) in seen.iter().zip(&mut ways) {
        if (flips && is_vector(it)) || infinite.binary_search(&it.field).is_ok() {
            *way = Some(Way::Nearest);
        }
    }

    let is_quaternion = |four: &[Seen]| {
        four[0].length_error <= LENGTH_ERROR
            && four[3].flat - four[0].flat == 3
            && (four[0].field == four[3].field
                || four.iter().all(|it| field(it).ty.element_count() == 1))
            && four
                .iter()
                .all(|it| it.count > 1 && is_open(field(it)) && angle_unit(field(it)).is_none())
            && four.iter().any(|it| it.changes > 0 && it.has_fraction)
    };
    let mut starts: Vec<_> =
        seen.windows(4).enumerate().filter(|it| is_quaternion(it.1)).map(|it| it.0).collect();
    // Where a component stays near zero, a small neighbour can pass for it.
    starts.sort_by(|&a, &b| seen[a].length_error.total_cmp(&seen[b].length_error));
    for start in starts {
        if !ways[start..start + 4].contains(&Some(Way::Quaternion)) {
            ways[start..start + 4].fill(Some(Way::Quaternion));
        }
    }

    let mut blends = Vec::<Blend>::new();
    for (it, way) in seen.iter().zip(ways).filter_map(|(it, way)| Some((it, way?))) {
        let has_room =
            |last: &Blend| way.elements().is_none_or(|count| last.elements.len() < count);
        match blends.last_mut() {
            Some(last) if last.way == way && last.elements.end == it.flat && has_room(last) => {
                last.elements.end += 1
            }
            _ => blends.push(Blend { way, elements: it.flat..it.flat + 1 }),
        }
    }
    Ok(blends)
}

/// Names the fields with elements that are not blended at all.
pub(crate) fn notice(stream: &Stream, blends: &[Blend]) -> Option<String> {
    let picked = blended_places(stream, blends).filter(|(way, _)| *way == Way::Nearest);
    let places = picked.flat_map(|(_, places)| places);
    let mut names: Vec<_> = places.map(|(field, _)| stream.fields[field].name.as_str()).collect();
    names.dedup();
    (!names.is_empty()).then(|| {
        format!(
            "{:?} has codes, infinities or rotations that jump in {}, so those are taken from the nearest \
             sample and not blended; whole numbers with a unit are blended",
            stream.name,
            names.join(", ")
        )
    })
}

/// The field and the element of each number of a signal that is seen to be no plain one, and what it is.
pub fn ways(recording: &dyn Recording, index: usize) -> Result<Vec<((usize, usize), Way)>> {
    let stream = recording.catalog().stream(index).map_err(ca3_core::Error::from)?;
    let places: Vec<_> = blendable(stream).collect();
    let each = |blend: Blend| blend.elements.map(move |at| (at, blend.way));
    let found = blends(recording, index, stream)?.into_iter().flat_map(each);
    Ok(found.map(|(at, way)| (places[at as usize], way)).collect())
}
