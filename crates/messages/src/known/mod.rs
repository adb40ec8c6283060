//! Definitions for ROS 2 messages whose bag holds none: the standard types, and the user's `.msg` files.

mod folder;
mod table;
mod trial;

use std::collections::BTreeSet;

use ca3_ingest::limits;

pub use self::folder::{MESSAGES, MessageFolder};
pub use self::table::Distribution;
pub use self::trial::Trial;
use crate::Schema;
use crate::schema::ros::{canonical, types_named_in};

const DIVIDER_WIDTH: usize = 80;

/// The `ros2msg` schema of a standard type, such as `sensor_msgs/msg/Imu`. It has no constants or comments.
pub fn schema(name: &str, distribution: Distribution) -> Option<Schema> {
    schema_with(name, table::layout(&canonical(name), distribution)?, distribution)
}

/// The schema of the type that `text` defines. `None` if that names a type that is not standard.
pub fn schema_with(name: &str, text: &str, distribution: Distribution) -> Option<Schema> {
    let mut is_complete = true;
    let schema = assemble(name, text, |nested| {
        let layout = table::layout(nested, distribution);
        is_complete &= layout.is_some();
        layout
    });
    is_complete.then_some(schema)
}

/// Every definition that a type may have had, the likeliest first: the user's, the distribution's, then those
/// of the others.
pub fn guesses(name: &str, distribution: Distribution, folder: &MessageFolder) -> Vec<Schema> {
    let root = canonical(name);
    let mut all = Vec::new();
    for own in [folder, &MessageFolder::default()] {
        for distribution in distribution.nearest_first() {
            let find = |name: &str| {
                let standard = table::layout(name, distribution);
                own.text(name, standard.is_some()).or(standard)
            };
            let standard = table::layouts(&root, distribution);
            let own = own.text(&root, !standard.is_empty());
            for text in own.map_or(standard, |text| vec![text]) {
                let schema = assemble(name, text, find);
                if !all.contains(&schema) {
                    all.push(schema);
                }
            }
        }
    }
    all
}

/// Appends the types inside a definition, as far as `find` knows them.
fn assemble<'a>(name: &str, text: &str, mut find: impl FnMut(&str) -> Option<&'a str>) -> Schema {
    let root = canonical(name);
    let (mut whole, mut waiting) = (text.to_owned(), types_named_in(&root, text));
    let mut seen = BTreeSet::from([root.clone()]);
    while let Some(nested) = waiting.pop().filter(|_| whole.len() <= limits::DESCRIPTION_BYTES) {
        if let Some(text) = seen.insert(nested.clone()).then(|| find(&nested)).flatten() {
            whole += &format!("\n{}\nMSG: {nested}\n{text}", "=".repeat(DIVIDER_WIDTH));
            waiting.extend(types_named_in(&nested, text));
        }
    }
    let has_middle = name.matches('/').count() > 1;
    let name = if has_middle { name.to_owned() } else { root.replacen('/', "/msg/", 1) };
    Schema { name, language: "ros2msg".into(), text: whole.into() }
}

#[cfg(test)]
mod tests {
    use ca3_format::Revision;

    use super::*;
    use crate::decode::Decoder;

    #[test]
    fn every_standard_type_can_be_decoded() {
        for name in table::names() {
            let all = guesses(name, Distribution::Humble, &MessageFolder::default());
            assert_eq!(all.first(), schema(name, Distribution::Humble).as_ref(), "{name}");
            for guess in all {
                assert_eq!(Decoder::new("cdr", &guess, Revision::NEWEST).err(), None, "{name}");
            }
        }
    }

    #[test]
    fn a_type_is_that_of_its_distribution() {
        let has_variance = |distribution| {
            let text = schema("sensor_msgs/Range", distribution).unwrap().text;
            String::from_utf8(text).unwrap().contains("variance")
        };
        assert!(!has_variance(Distribution::Humble) && has_variance(Distribution::Jazzy));
        assert_eq!(schema_with("a/B", "a/Unknown c", Distribution::Jazzy), None);
    }
}
