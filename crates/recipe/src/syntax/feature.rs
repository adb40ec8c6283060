//! `[feature.NAME]`.

use ca3_media::Shape;
use serde::Deserialize;
use serde_json::Value as Json;

use super::value::{Parsed, Value, spelt};
use crate::error::Place;

const PART_KEYS: [&str; 14] = [
    "select",
    "pose",
    "in",
    "point",
    "shift",
    "minus",
    "rotation",
    "unit",
    "scale",
    "add",
    "clip",
    "threshold",
    "names",
    "as",
];
const TAKEN_NAMES: [&str; 3] = ["row", "time_ns", "episode_index"];
/// Rows that far apart are read together.
const MOST_SHIFT: i64 = 100_000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FeatureRule {
    pub name: String,
    pub place: Place,
    pub is_of_flag: bool,
    /// Never empty.
    pub parts: Vec<PartRule>,
    pub names: Option<Vec<String>>,
    pub shape: Shape,
}

/// Some numbers, and the steps that they go through.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PartRule {
    pub place: Place,
    pub operand: Operand,
    pub steps: Steps,
    pub names: Option<Vec<String>>,
    /// What `modality.json` calls it.
    pub label: Option<String>,
}

/// A list of numbers has one for all elements, or one for each.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Steps {
    pub shift: isize,
    pub minus: Option<Operand>,
    pub rotation: Option<Rotation>,
    pub unit: Option<String>,
    pub scale: Option<Vec<f64>>,
    pub add: Option<Vec<f64>>,
    pub clip: Option<[Vec<f64>; 2]>,
    pub threshold: Option<Vec<f64>>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Operand {
    Select { place: Place, selector: String, is_last_point: bool },
    Pose { place: Place, frame: String, within: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rotation {
    Xyzw,
    Wxyz,
    AxisAngle,
    Euler,
    SixNumbers,
}

impl FeatureRule {
    pub(super) fn parse(name: &str, table: &Value) -> Parsed<Self> {
        let inner = table.entries()?;
        // `[feature.observation.state]` is a table within a table.
        if let Some((rest, _)) =
            inner.iter().find(|(_, it)| table.get("from").is_none() && it.json.is_object())
        {
            let problem =
                format!("a name with a dot needs quotes, as in [feature.\"{name}.{rest}\"]");
            return Err(table.place.mistake(problem));
        }
        if let Some((key, value)) =
            inner.iter().find(|(key, _)| *key != "names" && PART_KEYS.contains(key))
        {
            let problem = format!(
                "it is a step of a part, as in from = [{{ select = \"...\", {key} = ... }}]"
            );
            return Err(value.place.mistake(problem));
        }
        table.allow(&[&["from", "names"], Shape::KEYS].concat())?;
        if name.trim().is_empty() {
            return Err(table.place.mistake("a feature needs a name"));
        } else if TAKEN_NAMES.contains(&name) {
            return Err(table
                .place
                .mistake("the rows have a column of that name already; choose another"));
        }
        let from = table.required("from", "the streams that it is made of")?;
        Ok(Self {
            name: name.to_owned(),
            place: table.place.clone(),
            is_of_flag: false,
            parts: from.items()?.iter().map(PartRule::parse).collect::<Parsed<_>>()?,
            names: table.optional("names", Value::texts)?,
            shape: shape(table)?,
        })
    }

    pub(super) fn of_flag(name: &str, table: &Value) -> Parsed<Self> {
        let place = Place::of(&[&table.required("flag", "the option that asks for it")?.text()?]);
        let part = |item: Value| PartRule::parse(&Value { place: place.clone(), ..item });
        let parts = table
            .required("from", "its selectors")?
            .items()?
            .into_iter()
            .map(part)
            .collect::<Parsed<_>>()?;
        Ok(Self {
            name: name.to_owned(),
            place,
            is_of_flag: true,
            parts,
            names: None,
            shape: Shape::default(),
        })
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.parts.iter().flat_map(|part| [&part.operand].into_iter().chain(&part.steps.minus))
    }
}

fn shape(table: &Value) -> Parsed<Shape> {
    let mut steps = serde_json::Map::new();
    for (key, value) in table.entries()? {
        let key = spelt(key);
        if Shape::KEYS.contains(&key.as_str()) {
            let alone = Json::from_iter([(key.clone(), value.json.clone())]);
            Shape::deserialize(alone).map_err(|error| value.place.mistake(error))?;
            steps.insert(key, value.json.clone());
        }
    }
    let shape =
        Shape::deserialize(Json::Object(steps)).map_err(|error| table.place.mistake(error))?;
    shape.check().map_err(|(key, problem)| table.place.and(key).mistake(problem))?;
    Ok(shape)
}

impl PartRule {
    fn parse(value: &Value) -> Parsed<Self> {
        if value.json.is_object() {
            value.allow(&PART_KEYS)?;
        }
        let rotations = [
            ("quaternion-xyzw", Rotation::Xyzw),
            ("quaternion-wxyz", Rotation::Wxyz),
            ("axis-angle", Rotation::AxisAngle),
            ("euler-xyz", Rotation::Euler),
            ("6d", Rotation::SixNumbers),
        ];
        let shift = |value: &Value| match value.json.as_i64() {
            Some(rows) if (-MOST_SHIFT..=MOST_SHIFT).contains(&rows) => Ok(rows as isize),
            _ => {
                value.wrong(&format!("a whole number of rows, from -{MOST_SHIFT} to {MOST_SHIFT}"))
            }
        };
        let minus = |value: &Value| {
            if value.json.is_object() {
                value.allow(&PART_KEYS[..4])?;
            }
            Operand::parse(value)
        };
        let steps = Steps {
            shift: value.optional("shift", shift)?.unwrap_or(0),
            minus: value.optional("minus", minus)?,
            rotation: value.optional("rotation", |it| it.word(&rotations))?,
            unit: value.optional("unit", Value::text)?,
            scale: value.optional("scale", Value::numbers)?,
            add: value.optional("add", Value::numbers)?,
            clip: value.optional("clip", limits)?,
            threshold: value.optional("threshold", Value::numbers)?,
        };
        Ok(Self {
            place: value.place.clone(),
            operand: Operand::parse(value)?,
            steps,
            names: value.optional("names", Value::texts)?,
            label: value.optional("as", Value::text)?,
        })
    }
}

/// JSON has no infinity, so `inf` arrives as null.
fn limits(value: &Value) -> Parsed<[Vec<f64>; 2]> {
    let wanted = "the lowest and the highest value, as in [0, 1]";
    let [low, high] = &value.items()?[..] else { return value.wrong(wanted) };
    let side = |it: &Value, open| if it.json.is_null() { Ok(vec![open]) } else { it.numbers() };
    let (low, high) = (side(low, f64::NEG_INFINITY)?, side(high, f64::INFINITY)?);
    let mut pairs = low.iter().cycle().zip(high.iter().cycle()).take(low.len().max(high.len()));
    if pairs.all(|(low, high)| low <= high) { Ok([low, high]) } else { value.wrong(wanted) }
}

impl Operand {
    fn parse(value: &Value) -> Parsed<Self> {
        let place = value.place.clone();
        if !value.json.is_object() {
            return Ok(Self::Select { place, selector: value.text()?, is_last_point: false });
        }
        let stray = |key| {
            value.get(key).map_or(Ok(()), |it| {
                Err(it.place.mistake("`in` goes with `pose`, and `point` with `select`"))
            })
        };
        match (value.get("select"), value.get("pose")) {
            (Some(select), None) => {
                stray("in")?;
                let point =
                    value.optional("point", |it| it.word(&[("first", false), ("last", true)]))?;
                Ok(Self::Select {
                    selector: select.text()?,
                    place: select.place,
                    is_last_point: point == Some(true),
                })
            }
            (None, Some(pose)) => {
                stray("point")?;
                let within = value.required("in", "the frame that the pose is given in")?.text()?;
                Ok(Self::Pose { place, frame: pose.text()?, within })
            }
            _ => Err(place.mistake("it needs either `select`, or `pose` and `in`")),
        }
    }
}
