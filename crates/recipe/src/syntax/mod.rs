//! A recipe as it is written, and all that can be checked without a recording.

pub(crate) mod episode;
pub(crate) mod feature;
mod value;

use std::collections::BTreeMap;

use ca3_core::{Catalog, Kind};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use self::episode::EpisodeRule;
use self::feature::FeatureRule;
pub use self::value::spelt;
use self::value::{Parsed, Value};
use crate::error::{Mistake, Place};
use crate::{Selector, prepared};

/// The features that flags such as `--state` ask for: the flag and its selectors, by feature.
const JOINED: &str = "joined";

/// How the rows that a model sees are made from a recording. The default one shows every signal and camera as
/// it was recorded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Map<String, Json>", into = "Map<String, Json>")]
pub struct Recipe {
    /// As it was written, which is how it is stored.
    given: Map<String, Json>,
    pub(crate) features: Vec<FeatureRule>,
    pub(crate) fillings: BTreeMap<String, Filling>,
    pub(crate) episode: Option<EpisodeRule>,
    pub(crate) resize: Option<[u32; 2]>,
}

/// What stands in where a stream has no value.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Filling {
    pub place: Place,
    pub initial: Option<Initial>,
    pub on_gap: Option<OnGap>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Initial {
    /// One for all elements, or one for each.
    InOrder(Vec<f64>),
    ByName(BTreeMap<String, f64>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnGap {
    Zero,
    Hold,
    Split,
    Error,
}

/// Whether a feature's name says that it holds commands.
pub fn is_action(feature: &str) -> bool {
    matches!(feature.split('.').next(), Some("action" | "actions" | "base_action"))
}

impl Recipe {
    /// The options that are part of a recipe.
    pub const KEYS: [&str; 4] = ["feature", "episode", "stream", "resize"];
    /// Those of a `[stream.NAME]` table.
    pub const STREAM_KEYS: [&str; 2] = ["initial", "on-gap"];

    /// Its options, as they were given.
    pub fn options(&self) -> &Map<String, Json> {
        &self.given
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.features.is_empty()
            && self.fillings.is_empty()
            && self.episode.is_none()
            && self.resize.is_none()
    }

    /// The path of the table of episodes.
    pub fn table(&self) -> Option<&str> {
        self.episode.as_ref()?.table.as_deref()
    }

    /// The same with another path for that table, if it has one.
    pub fn with_table(mut self, path: &str) -> Self {
        let rule = self.episode.as_mut().filter(|rule| rule.table.is_some());
        if let (Some(rule), Some(given)) = (rule, self.given.get_mut("episode")) {
            (rule.table, given["table"]) = (Some(path.to_owned()), path.into());
        }
        self
    }

    /// The attributes that `keep` asks for.
    pub fn kept_attributes(&self) -> impl Iterator<Item = &String> {
        self.episode.iter().flat_map(|rule| &rule.keep).map(|it| &it.0)
    }

    /// The splits that it gives a share.
    pub fn splits(&self) -> impl Iterator<Item = &str> {
        self.episode
            .iter()
            .flat_map(|rule| &rule.splits)
            .filter(|it| it.1 > 0.0)
            .map(|it| it.0.as_str())
    }

    /// The streams that it fills in.
    pub fn filled_streams(&self) -> impl Iterator<Item = &String> {
        self.fillings.keys()
    }

    /// Whether the streams that no feature draws on are in the rows too.
    pub(crate) fn shows_the_rest(&self) -> bool {
        self.features.iter().all(|feature| feature.is_of_flag)
    }

    /// Whether the selectors of a flag such as `--state` ask for more than whole fields of signals.
    pub fn is_needed_for(selectors: &[String], catalog: &Catalog) -> bool {
        selectors.iter().map(|text| Selector::new(text)).any(|selector| {
            let Ok(stream) = selector.owner(catalog).map(|at| &catalog.streams[at]) else {
                return false;
            };
            let elements = crate::selection::elements_of(&stream.fields);
            let is_plain = elements.iter().any(|it| selector.covers(&stream.name, &it.path));
            match stream.kind {
                Kind::Signal if is_plain => false,
                Kind::Signal | Kind::Events if selector.bracketed().is_some() => true,
                Kind::Signal | Kind::Events => {
                    prepared::names_joints(stream) || selector.select(catalog).is_ok()
                }
                _ => false,
            }
        })
    }

    /// Whether it has a `[feature]` table, so that only features are in the rows.
    pub fn has_features(&self) -> bool {
        !self.shows_the_rest()
    }

    /// Whether it has any feature, even one that a flag asks for.
    pub fn names_features(&self) -> bool {
        !self.features.is_empty()
    }

    /// The same with the feature that a flag asks for.
    pub fn joining(&self, flag: &str, feature: &str, selectors: &[String]) -> Parsed<Self> {
        if self.features.iter().any(|it| it.name == feature) {
            let problem =
                format!("the recipe has a feature {feature:?} already; remove one of the two");
            return Err(Mistake::about(&[flag], format!("--{flag}: {problem}")));
        }
        let mut given = self.given.clone();
        given.entry(JOINED).or_insert(json!({}))[feature] =
            json!({ "flag": flag, "from": selectors });
        Self::try_from(given)
    }
}

impl From<Recipe> for Map<String, Json> {
    fn from(recipe: Recipe) -> Self {
        recipe.given
    }
}

impl TryFrom<Map<String, Json>> for Recipe {
    type Error = Mistake;

    fn try_from(given: Map<String, Json>) -> Parsed<Self> {
        let json = Json::Object(given.clone());
        let top = Value { json: &json, place: Place::default() };
        top.allow(&[&Self::KEYS[..], &[JOINED]].concat())?;
        let entries = |key| top.optional(key, Value::entries).map(Option::unwrap_or_default);
        let mut features = Vec::new();
        for (name, table) in entries("feature")? {
            features.push(FeatureRule::parse(name, &table)?);
        }
        for (name, table) in entries(JOINED)? {
            features.push(FeatureRule::of_flag(name, &table)?);
        }
        let filling = |(name, table): (&str, Value)| Ok((name.to_owned(), Filling::parse(&table)?));
        Ok(Self {
            features,
            fillings: entries("stream")?.into_iter().map(filling).collect::<Parsed<_>>()?,
            episode: top.optional("episode", EpisodeRule::parse)?,
            resize: top.optional("resize", size)?,
            given,
        })
    }
}

impl Filling {
    fn parse(table: &Value) -> Parsed<Self> {
        table.allow(&Recipe::STREAM_KEYS)?;
        let number =
            |value: &Value| value.json.as_bool().map_or_else(|| value.number(), |it| Ok(it.into()));
        let initial = |value: &Value| match value.entries() {
            Ok(named) => {
                let each =
                    named.iter().map(|(name, value)| Ok(((*name).to_owned(), number(value)?)));
                each.collect::<Parsed<_>>().map(Initial::ByName)
            }
            Err(_) => {
                value.items()?.iter().map(number).collect::<Parsed<_>>().map(Initial::InOrder)
            }
        };
        let words = [
            ("zero", OnGap::Zero),
            ("hold", OnGap::Hold),
            ("split", OnGap::Split),
            ("error", OnGap::Error),
        ];
        Ok(Self {
            place: table.place.clone(),
            initial: table.optional("initial", initial)?,
            on_gap: table.optional("on-gap", |value| value.word(&words))?,
        })
    }

    /// Whether it puts values into the rows.
    pub fn gives_values(&self) -> bool {
        self.initial.is_some() || matches!(self.on_gap, Some(OnGap::Zero | OnGap::Hold))
    }
}

/// `224x224`, or `[224, 224]`.
fn size(value: &Value) -> Parsed<[u32; 2]> {
    let of_text = |text: &str| {
        let (width, height) = text.split_once(['x', 'X', '×'])?;
        Some([width.trim().parse().ok()?, height.trim().parse().ok()?])
    };
    let size =
        value.json.as_str().map_or_else(|| <[u32; 2]>::deserialize(value.json).ok(), of_text);
    let Some([width, height]) = size else {
        return value.wrong("a width and a height, such as 224x224");
    };
    let checked = ca3_media::Shape::resizing(width, height).check();
    checked.map(|()| [width, height]).map_err(|(_, problem)| value.place.mistake(problem))
}
