//! The description that ROS 2 writes of a bag, in `metadata.yaml` and in a metadata record.

use std::collections::HashMap;

use ca3_ingest::limits;
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

const ROOT_KEY: &str = "rosbag2_bagfile_information";
const KEYS: &str = "version storage_identifier relative_file_paths files duration starting_time message_count \
                    topics_with_message_count compression_format compression_mode custom_data ros_distro";

/// What a bag's messages cannot tell. The rest of the description counts them.
#[derive(Default)]
pub struct Description {
    /// The names of its files, without folders.
    pub files: Vec<String>,
    /// The user's own entries.
    pub custom_data: Vec<(String, String)>,
    /// Whether it says nothing else that a person may have added.
    pub is_understood: bool,
}

impl Description {
    pub(super) fn is_announced_by(start: &[u8]) -> bool {
        String::from_utf8_lossy(start).contains(ROOT_KEY)
    }

    /// An empty description for what cannot be read: the files themselves hold everything.
    pub fn parse(text: &str) -> Self {
        let documents = if is_bounded(text) {
            YamlLoader::load_from_str(text).unwrap_or_default()
        } else {
            Vec::new()
        };
        let Some(document) = documents.first() else { return Self::default() };
        let root = if document[ROOT_KEY].is_badvalue() { document } else { &document[ROOT_KEY] };
        let paths = root["relative_file_paths"].as_vec().into_iter().flatten();
        let entries = root["custom_data"].as_hash().into_iter().flatten();
        let is_known =
            |key: &Yaml| KEYS.split(' ').chain([ROOT_KEY]).any(|it| key.as_str() == Some(it));
        Self {
            is_understood: [document, root]
                .iter()
                .all(|it| it.as_hash().is_some_and(|it| it.keys().all(is_known)))
                && entries.clone().all(|(key, value)| plain(key).and(plain(value)).is_some())
                && !text.lines().any(|line| line.trim_start().starts_with('#')),
            files: paths
                .filter_map(|path| Some(path.as_str()?.rsplit(['/', '\\']).next()?.into()))
                .collect(),
            custom_data: entries.filter_map(|(key, value)| plain(key).zip(plain(value))).collect(),
        }
    }
}

/// Whether the loader can take a text. It recurses, and copies what an anchor or an alias stands for, so
/// a few lines can overflow the stack or fill the memory.
fn is_bounded(text: &str) -> bool {
    const NODE_BYTES: usize = 64;
    const MOST_BYTES: usize = 8 * limits::DESCRIPTION_BYTES;
    let mut parser = Parser::new_from_str(text);
    let (mut open, mut anchored, mut bytes) = (Vec::new(), HashMap::new(), 0);
    while bytes <= MOST_BYTES && open.len() <= limits::NESTING {
        let Ok((event, _)) = parser.next_token() else { break };
        let before = bytes;
        bytes += NODE_BYTES;
        match event {
            Event::StreamEnd => return true,
            Event::Scalar(value, _, anchor, _) => {
                bytes += value.len();
                anchored.insert(anchor, bytes - before);
            }
            Event::Alias(anchor) => bytes += anchored.get(&anchor).copied().unwrap_or(0),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, before))
            }
            Event::SequenceEnd | Event::MappingEnd => {
                anchored.extend(open.pop().map(|(anchor, start)| (anchor, bytes - start)));
            }
            _ => {}
        }
    }
    false
}

fn plain(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(truth) => Some(truth.to_string()),
        _ => None,
    }
}
