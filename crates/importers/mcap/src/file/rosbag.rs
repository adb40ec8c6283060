//! The description that ROS 2 writes of a bag, in `metadata.yaml` and in a metadata record.

use yaml_rust2::{Yaml, YamlLoader};

const ROOT_KEY: &str = "rosbag2_bagfile_information";

/// What a bag's messages cannot tell. The rest of the description counts them.
#[derive(Default)]
pub(super) struct Description {
    /// The names of its files, without folders.
    pub files: Vec<String>,
    pub custom_data: Vec<(String, String)>,
}

impl Description {
    pub fn is_announced_by(start: &[u8]) -> bool {
        String::from_utf8_lossy(start).contains(ROOT_KEY)
    }

    /// An empty description for what cannot be read: the files themselves hold everything.
    pub fn parse(text: &str) -> Self {
        let documents = YamlLoader::load_from_str(text).unwrap_or_default();
        let Some(document) = documents.first() else { return Self::default() };
        let root = if document[ROOT_KEY].is_badvalue() { document } else { &document[ROOT_KEY] };
        let paths = root["relative_file_paths"].as_vec().into_iter().flatten();
        let entries = root["custom_data"].as_hash().into_iter().flatten();
        Self {
            files: paths
                .filter_map(|path| Some(path.as_str()?.rsplit(['/', '\\']).next()?.into()))
                .collect(),
            custom_data: entries.filter_map(|(key, value)| plain(key).zip(plain(value))).collect(),
        }
    }
}

fn plain(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(truth) => Some(truth.to_string()),
        _ => None,
    }
}
