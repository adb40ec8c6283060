//! The options `sync` and `pool`.

use ca3_format::Result;
use ca3_recipe::Mistake;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;

use super::subject::stream_of;

pub(crate) const TIMECODE: &str = "timecode";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    /// Each is `A=B` or `timecode`.
    #[serde(deserialize_with = "links")]
    pub sync: Vec<String>,
    pub pool: bool,
}

/// One link, a list of them, or a table from each A to its B.
fn links<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let wrong = |given: &Json| {
        D::Error::custom(format!(
            "{given} is no link. Write A=B, where A is the stream to move, as in imu=wrist; or {TIMECODE}"
        ))
    };
    let listed = match Json::deserialize(deserializer)? {
        Json::Array(links) => links,
        Json::Object(table) => {
            let link = |(a, b): (String, Json)| {
                b.as_str().map_or(b.clone(), |b| format!("{a}={b}").into())
            };
            table.into_iter().map(link).collect()
        }
        one => vec![one],
    };
    let mut links = Vec::new();
    for given in &listed {
        let is_link = |text: &&str| *text == TIMECODE || sides(text).next().is_some();
        let link = given.as_str().filter(is_link).ok_or_else(|| wrong(given))?.to_owned();
        if !links.contains(&link) {
            links.push(link);
        }
    }
    Ok(links)
}

/// Each way to read a text as `A=B`. A name may hold the sign too.
pub(super) fn sides(link: &str) -> impl Iterator<Item = [&str; 2]> {
    let split = |(at, _)| [link[..at].trim(), link[at + 1..].trim()];
    link.match_indices('=').map(split).filter(|sides| !sides.contains(&""))
}

impl Settings {
    /// Fails if the A of a link is none of these streams. A recording that lacks it has nothing to move.
    pub fn check_streams<'a>(&self, names: impl Iterator<Item = &'a String>) -> Result<()> {
        let names: Vec<_> = names.map(String::as_str).collect();
        for link in &self.sync {
            if sides(link).all(|[a, _]| stream_of(a, &names).is_none())
                && let Some([a, _]) = sides(link).next()
            {
                let problem = ca3_recipe::unknown("stream", a, &names);
                return Err(Mistake::about(&["sync"], format!("--sync {link}: {problem}")).into());
            }
        }
        Ok(())
    }
}
