//! The user's own `.msg` files.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error, Result, Setting, SettingKind};
use ca3_ingest::{file_name, limits, visible_in};

/// `--messages`.
pub const MESSAGES: Setting = Setting::new(
    "messages",
    SettingKind::Text,
    "DIR",
    "A folder of .msg files, for the types that a ROS 2 SQLite bag does not define",
)
.varying();

const MANIFEST: &str = "package.xml";
/// The most bytes in all the files together.
const ALL_BYTES: usize = 256 << 20;

/// The definitions in a folder, at any depth.
#[derive(Debug, Default)]
pub struct MessageFolder {
    /// By `package/Name`.
    texts: HashMap<String, String>,
    /// By `Name`, those whose place does not tell their package.
    loose: HashMap<String, String>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
}

impl MessageFolder {
    /// Reads a package, a workspace, an installation, or just files. Of two definitions of one type, the one
    /// nearer to the top counts.
    pub fn read(root: &Path) -> Result<Self> {
        let wrong = |what| Error::Usage(format!("--messages names {}, {what}", root.display()));
        let root = root.canonicalize().ok().filter(|root| root.is_dir());
        let root = root.ok_or_else(|| wrong("which is no folder"))?;
        let (mut found, mut bytes) = (Self::default(), 0);
        let (mut waiting, mut visited) = (VecDeque::from([root.clone()]), HashSet::new());
        while let Some(folder) = waiting.pop_front() {
            if !visited.insert(folder.canonicalize().at(&folder)?) {
                continue;
            }
            for path in visible_in(&folder)? {
                if path.is_dir() {
                    waiting.push_back(path);
                } else if path.is_file() && path.extension().is_some_and(|it| it == "msg") {
                    bytes += found.add(&path, &folder, &root)?;
                    limits::check_size(&root, bytes as u64, ALL_BYTES, "its .msg files")?;
                }
            }
        }
        if found.texts.is_empty() { Err(wrong("which holds no .msg file")) } else { Ok(found) }
    }

    /// Returns the file's size.
    fn add(&mut self, path: &Path, folder: &Path, root: &Path) -> Result<usize> {
        let bytes = limits::read_whole(path, limits::DESCRIPTION_BYTES, "a message definition")?;
        let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let around = folder.ancestors().take_while(|it| it.starts_with(root));
        let msg = around.into_iter().find(|it| file_name(it) == "msg");
        let home = msg.and_then(Path::parent).unwrap_or(folder);
        let declared = declared_package(home);
        self.files.push(path.to_owned());
        self.files.extend(declared.as_ref().map(|_| home.join(MANIFEST)));
        if declared.is_none() && root.starts_with(home) {
            self.loose.entry(name.clone()).or_insert_with(|| text.clone());
        }
        let package = declared.unwrap_or_else(|| file_name(home));
        self.texts.entry(format!("{package}/{name}")).or_insert(text);
        Ok(bytes.len())
    }

    /// A file of no known package stands for any type of its name but a standard one.
    pub(super) fn text(&self, name: &str, is_standard: bool) -> Option<&str> {
        let loose = || self.loose.get(name.rsplit('/').next()?).filter(|_| !is_standard);
        self.texts.get(name).or_else(loose).map(String::as_str)
    }
}

/// A package's folder may be called anything.
fn declared_package(folder: &Path) -> Option<String> {
    let manifest = ca3_ingest::first_bytes(&folder.join(MANIFEST), 1 << 16);
    let manifest = String::from_utf8_lossy(&manifest);
    Some(manifest.split_once("<name>")?.1.split_once("</name>")?.0.trim().to_owned())
}
