//! The `names` of a feature.

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// A list, lists under keys such as `motors`, or a position for each name.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Names {
    Name(String),
    Position(u64),
    List(Vec<Names>),
    #[serde(deserialize_with = "in_written_order")]
    Keyed(Vec<(String, Names)>),
    Other(IgnoredAny),
}

impl Names {
    /// One for each element, if they are right.
    pub(super) fn flat(&self) -> Vec<String> {
        match self {
            Self::Name(name) => vec![name.clone()],
            Self::List(items) => items.iter().flat_map(Self::flat).collect(),
            Self::Keyed(entries) => {
                let placed = entries.iter().map(|(name, value)| match value {
                    Self::Position(position) => Some((position, name)),
                    _ => None,
                });
                let Some(mut placed) = placed.collect::<Option<Vec<_>>>() else {
                    return entries.iter().flat_map(|(_, group)| group.flat()).collect();
                };
                placed.sort();
                placed.into_iter().map(|(_, name)| name.clone()).collect()
            }
            Self::Position(_) | Self::Other(_) => Vec::new(),
        }
    }
}

/// Groups follow each other as in the file, which a parsed object would forget.
fn in_written_order<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, Names)>, D::Error> {
    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, Names)>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    from.deserialize_map(Entries)
}
