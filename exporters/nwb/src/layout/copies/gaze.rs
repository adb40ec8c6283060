//! Gaze points among a stream's columns, known by their names.

use ca3_core::{Field, Role, Scalar, Stream, Type, Unit};
use ca3_format::Namespace;
use ca3_ingest::heading::words;

use super::{Drawn, Element, Replica};
use crate::layout::objects::node::lookup;
use crate::layout::series::spatial_unit;
use crate::layout::{Series, SeriesKind};

/// The words for an axis. Each also says what the point is, as far as it does.
const AXES: [(&str, usize, &str); 15] = [
    ("x", 0, ""),
    ("y", 1, ""),
    ("z", 2, ""),
    ("xpos", 0, ""),
    ("ypos", 1, ""),
    ("gx", 0, ""),
    ("gy", 1, ""),
    ("gazex", 0, "gaze"),
    ("gazey", 1, "gaze"),
    ("horizontal", 0, ""),
    ("vertical", 1, ""),
    ("azimuth", 0, "angles"),
    ("elevation", 1, "angles"),
    ("fpogx", 0, "gaze"),
    ("fpogy", 1, "gaze"),
];
const TRACKERS: [&str; 7] =
    ["gaze", "eye", "eyes", "eyelink", "eyetracker", "eyetracking", "tobii"];
/// In an eye tracker's stream, a point with only these words is where the eye looks.
const OF_GAZE: [&str; 17] = [
    "gaze", "eye", "data", "pos", "position", "point", "screen", "norm", "left", "right", "l", "r",
    "mono", "angles", "px", "pix", "deg",
];
const NOT_GAZE: [&str; 8] =
    ["origin", "velocity", "vel", "speed", "acceleration", "error", "valid", "validity"];

struct Point<'a> {
    words: Vec<String>,
    field: &'a Field,
    axes: [Option<Element>; 3],
}

/// A SpatialSeries for each point with an x and a y in one unit.
pub(in crate::layout) fn gaze(stream: &Stream, taken: &mut Namespace) -> Vec<Replica> {
    let has =
        |words: &[String], known: &[&str]| words.iter().any(|it| known.contains(&it.as_str()));
    let about =
        words(&format!("{} {}", stream.name, lookup(&stream.metadata, "type").unwrap_or("")));
    let mut names = stream.fields.iter().flat_map(|it| it.element_names.iter().chain([&it.name]));
    let is_tracker = (has(&about, &TRACKERS) || names.any(|name| has(&words(name), &["pupil"])))
        && !has(&about, &NOT_GAZE)
        && !has(&about, &["hand"]);
    let mut points: Vec<Point<'_>> = Vec::new();
    for (position, field) in stream.fields.iter().enumerate().filter(|it| may_hold_gaze(it.1)) {
        for element in 0..field.ty.element_count() {
            let Some((words, axis)) = coordinate(field, element) else { continue };
            let is_gaze = field.role == Some(Role::Gaze)
                || (has(&words, &["gaze"]) && !has(&words, &NOT_GAZE))
                || (is_tracker && words.iter().all(|word| OF_GAZE.contains(&word.as_str())));
            let known =
                points.iter().position(|it| it.words == words && it.field.unit == field.unit);
            if is_gaze && known.is_none() {
                points.push(Point { words, field, axes: [None; 3] });
            }
            if is_gaze {
                let at = known.unwrap_or(points.len() - 1);
                points[at].axes[axis].get_or_insert((position, element));
            }
        }
    }
    points.retain(|point| point.axes[0].is_some() && point.axes[1].is_some());
    let is_alone = points.len() == 1 && stream.fields.len() > 1;
    let copy = |Point { mut words, field, axes }: Point<'_>| {
        let (unit, conversion) = match &field.unit {
            Some(Unit::Unknown(_)) => ("n.a.", 1.0),
            Some(unit) if unit.text() == "1" => ("n.a.", 1.0),
            _ => spatial_unit(field)?,
        };
        words.retain(|word| word != "data");
        let name = match words.join("_") {
            own if is_alone || (own.is_empty() && stream.fields.len() > 1) => stream.name.clone(),
            own => format!("{}.{}", stream.name, if own.is_empty() { "gaze" } else { &own }),
        };
        let elements: Vec<_> = axes.into_iter().flatten().collect();
        let path = format!("{}/{}", SeriesKind::Gaze.folder(), taken.claim(&name));
        let row = Type::array(&[elements.len() as u32], Scalar::F64);
        let series = Series { conversion, ..Series::new(path, SeriesKind::Gaze, row, unit) };
        Some(Replica { series, of: Drawn::Numbers(elements) })
    };
    points.into_iter().filter_map(copy).collect()
}

/// A vector of two or three with a role is a SpatialSeries already.
fn may_hold_gaze(field: &Field) -> bool {
    let is_numbers = field.ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool);
    let is_open = match field.role {
        Some(Role::Gaze) => !(2..=3).contains(&field.ty.element_count()),
        other => other.is_none(),
    };
    is_numbers && is_open && field.ty.shape().len() <= 1
}

/// The words that name an element's point, and its axis.
fn coordinate(field: &Field, element: usize) -> Option<(Vec<String>, usize)> {
    let own = field.element_names.get(element).filter(|own| **own != field.name);
    let mut words = words(&format!("{} {}", field.name, own.map_or("", String::as_str)));
    if own.is_none() && (2..=3).contains(&field.ty.element_count()) {
        return Some((words, element));
    }
    let axis = |word: &String| AXES.iter().find(|(known, ..)| known == word);
    let at = words.iter().rposition(|word| axis(word).is_some())?;
    let &(_, axis, meaning) = axis(&words.remove(at))?;
    words.extend((!meaning.is_empty()).then(|| meaning.to_owned()));
    Some((words, axis))
}
