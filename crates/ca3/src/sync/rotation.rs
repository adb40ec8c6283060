//! Finds the gyroscope or the orientation among a stream's numbers.

use ca3_core::{Recording, Role, Select, Stream, Unit, units};
use ca3_format::Result;
use ca3_recipe::{Element, Selection};
use ca3_sync::Series;

use super::readings::{MOST_CHANNELS, Reading, narrowed};

const GYROSCOPE_WORDS: [&str; 6] = ["gyr", "angular", "angvel", "omega", "rotationrate", "rotrate"];
const GYROSCOPE_NAMES: [&str; 6] = ["gx", "gy", "gz", "wx", "wy", "wz"];
const NO_READINGS: [&str; 6] = ["covariance", "bias", "accel", "offset", "temp", "joint"];
const OTHER_VECTORS: [&str; 9] =
    ["acc", "pos", "mag", "force", "torque", "joint", "grav", "linear", "translation"];
/// So many places of a stream are looked at, and so many samples at each.
const GLANCES: u64 = 12;
/// How far from 1 the length of a quaternion is that was printed with few digits.
const UNIT_SLACK: f64 = 0.02;

fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect()
}

fn label(element: &Element) -> String {
    letters(&element.full_name())
}

/// UCUM would let hertz pass for radians a second.
fn is_angular_rate(element: &Element) -> bool {
    matches!(&element.unit, Some(Unit::Ucum(code))
        if (code.contains("rad") || code.contains("deg")) && units::factor(code, "rad/s").is_some())
}

/// Whether nothing says that three numbers are something else.
pub(super) fn could_be_gyroscope(stream: &Stream, selection: &Selection) -> bool {
    let is_open = |element: &Element| {
        let words = letters(&stream.name) + &label(element);
        !matches!(element.unit, Some(Unit::Ucum(_)))
            && !OTHER_VECTORS.iter().any(|word| words.contains(word))
    };
    selection.elements.len() == 3 && selection.elements.iter().all(is_open)
}

/// The one gyroscope among the elements, or else the one orientation.
pub(super) fn rotation_in(recording: &dyn Recording, all: &Selection) -> Result<Option<Reading>> {
    let stream = &recording.catalog().streams[all.stream];
    let having = |test: &dyn Fn(&Element, &str) -> bool| {
        let passes = |&at: &usize| test(&all.elements[at], &label(&all.elements[at]));
        (0..all.elements.len()).filter(passes).collect::<Vec<_>>()
    };
    let is_reading = |label: &str| !NO_READINGS.iter().any(|word| label.contains(word));
    let named = having(&|_, label| {
        GYROSCOPE_NAMES.contains(&label)
            || (GYROSCOPE_WORDS.iter().any(|word| label.contains(word)) && is_reading(label))
    });
    let by_unit = having(&|element, label| is_angular_rate(element) && is_reading(label));
    let by_stream = having(&|_, label| letters(&stream.name).contains("gyr") && is_reading(label));
    if let Some(places) = [named, by_unit, by_stream].into_iter().find(|places| places.len() == 3) {
        return Ok(Some(Reading::Gyroscope(narrowed(all, places))));
    }

    let declared = having(&|element, _| element.role.is_some_and(Role::is_quaternion));
    let found = match declared.len() {
        0 if all.elements.len() <= MOST_CHANNELS => by_length(recording, all)?,
        4 => Some(declared),
        _ => None,
    };
    if let Some(mut places) = found {
        let first = &all.elements[places[0]];
        let is_wxyz = first.role == Some(Role::QuaternionWxyz);
        if places.len() == 4 && (is_wxyz || label(first).ends_with('w')) {
            places.rotate_left(1);
        }
        return Ok(Some(Reading::Orientation(narrowed(all, places))));
    }
    let angles = ["roll", "pitch", "yaw"].map(|word| {
        having(&|element, label| {
            label.contains(word) && !is_angular_rate(element) && !label.contains("joint")
        })
    });
    let are_single = angles.iter().all(|places| places.len() == 1);
    Ok(are_single.then(|| Reading::Angles(narrowed(all, angles.concat()))))
}

/// The places of nine numbers whose rows have length 1, or of the only four neighbours that have.
fn by_length(recording: &dyn Recording, all: &Selection) -> Result<Option<Vec<usize>>> {
    let (width, count) = (all.elements.len(), recording.sample_count(all.stream));
    if width < 4 {
        return Ok(None);
    }
    let (fields, mut values) = (&recording.catalog().streams[all.stream].fields, Vec::new());
    for start in (0..count).step_by(count.div_ceil(GLANCES).max(GLANCES) as usize) {
        let batch = recording.read_batch(all.stream, start..start + GLANCES, Select::All)?;
        values.extend(all.numbers(fields, &batch)?.values);
    }
    // The mean distance from length 1, if that is small. Rows without a reading do not count.
    let miss = |start: usize, length: usize| {
        let parts = values.chunks_exact(width).map(|row| &row[start..start + length]);
        let is_flags = parts.clone().flatten().all(|value| value.is_nan() || value.fract() == 0.0);
        let lengths = parts.map(|part| part.iter().map(|value| value * value).sum::<f64>().sqrt());
        let misses: Vec<_> = lengths.filter(|&it| it > 0.0).map(|it| (it - 1.0).abs()).collect();
        let is_unit =
            !is_flags && !misses.is_empty() && misses.iter().all(|&miss| miss < UNIT_SLACK);
        is_unit.then(|| misses.iter().sum::<f64>() / misses.len() as f64)
    };
    if width == 9 && [0, 3, 6].iter().all(|&start| miss(start, 3).is_some()) {
        return Ok(Some((0..9).collect()));
    }
    let fitting: Vec<_> =
        (0..=width - 4).filter_map(|start| Some((start, miss(start, 4)?))).collect();
    let best = fitting.iter().min_by(|one, other| one.1.total_cmp(&other.1)).map(|it| it.0);
    let is_only = |best: &usize| fitting.iter().all(|(start, _)| start.abs_diff(*best) < 4);
    Ok(best.filter(is_only).map(|start| (start..start + 4).collect()))
}

/// Roll, pitch and yaw about fixed axes, as quaternions. Without a unit, angles beyond a turn are degrees.
pub(super) fn of_angles(selection: &Selection, angles: Series) -> Series {
    let stated = match &selection.elements[0].unit {
        Some(Unit::Ucum(code)) => units::factor(code, "rad"),
        _ => None,
    };
    let are_degrees = || angles.values.iter().any(|angle| angle.abs() > 7.0);
    let factor = stated.unwrap_or_else(|| if are_degrees() { 1_f64.to_radians() } else { 1.0 });
    let quaternion = |angles: &[f64; 3]| {
        let [(sr, cr), (sp, cp), (sy, cy)] = angles.map(|angle| (angle * factor / 2.0).sin_cos());
        [
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
            cr * cp * cy + sr * sp * sy,
        ]
    };
    let values = angles.values.as_chunks().0.iter().flat_map(quaternion).collect();
    Series::new(angles.times, 4, values)
}
