//! Finds the files of a ROS 2 bag in its folder.

use std::path::{Path, PathBuf};

use ca3_format::{Detection, Error, Result};
use ca3_ingest::{file_name, limits, visible_in};

use super::{Bag, Description};

const DESCRIPTION: &str = "metadata.yaml";

/// A way in which ROS 2 stores a bag.
#[derive(Debug, Clone, Copy)]
pub struct Storage {
    /// What messages call it.
    pub name: &'static str,
    /// How the names of its files end, in lower case.
    pub endings: &'static [&'static str],
    /// Whether the second file begins where the first ends.
    pub continues: fn(&Path, &Path) -> bool,
}

impl Storage {
    /// Whether a folder is one bag of this kind. One that has lost its files counts too, so that it gets an
    /// error that says so.
    pub fn detect(&self, folder: &Path) -> Detection {
        let parts = self.contents(folder).map(|contents| contents.0).unwrap_or_default();
        // Opening the bag tells why its description cannot be read.
        match has_description(folder).unwrap_or(true) {
            true if !parts.is_empty() => Detection::Certain,
            true => Detection::Possible,
            false if self.is_split_bag(folder, &parts) => Detection::Certain,
            _ => Detection::No,
        }
    }

    /// The bag in a folder.
    pub fn find(&self, folder: &Path) -> Result<Bag> {
        let (files, others) = self.contents(folder)?;
        let mut bag = Bag { files, others, ..Bag::default() };
        if has_description(folder)? {
            self.follow_description(folder, &mut bag)?;
        } else if !self.is_split_bag(folder, &bag.files) {
            let problem = "it has no metadata.yaml, and holds no numbered parts of one bag";
            return Err(Error::file(folder, problem));
        } else if bag.files.len() > 1 {
            bag.notes.warn(format!(
                "there is no metadata.yaml; the numbered {} files are read as the parts of one bag",
                self.name
            ));
        }
        bag.description = Some(folder.join(DESCRIPTION)).filter(|file| file.is_file());
        Ok(bag)
    }

    /// The parts in a folder by name, with numbers by value, and whatever else is in sight there.
    pub fn contents(&self, folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let mut paths = visible_in(folder)?;
        paths.retain(|path| file_name(path) != DESCRIPTION);
        let (mut parts, others): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| self.is_part(path));
        parts.sort_by_key(|part| self.stem(part).len());
        // Playing a compressed bag leaves each part decompressed beside it.
        parts.dedup_by(|compressed, plain| compressed.with_extension("") == *plain);
        Ok((parts, others))
    }

    fn follow_description(&self, folder: &Path, bag: &mut Bag) -> Result<()> {
        let Description { files, custom_data, is_understood } = read_description(folder)?;
        if bag.files.is_empty() {
            let problem = match files.iter().find(|file| folder.join(file).is_file()) {
                Some(file) => format!("its file {file:?} is not stored as {}", self.name),
                None => "none of this bag's files is here. Copy the whole folder again".into(),
            };
            return Err(Error::file(folder, problem));
        }
        let listed: Vec<_> = files.iter().map(|file| self.stem(file.as_ref())).collect();
        bag.files.sort_by_cached_key(|part| {
            listed.iter().position(|name| *name == self.stem(part)).unwrap_or(usize::MAX)
        });
        let present: Vec<_> = bag.files.iter().map(|part| self.stem(part)).collect();
        // Renaming a bag's only file loses nothing.
        if (listed.len(), present.len()) != (1, 1) {
            for (file, _) in files.iter().zip(&listed).filter(|it| !present.contains(it.1)) {
                bag.notes.lose(format!("metadata.yaml lists {file:?}, which is not there"));
            }
        }
        if !is_understood {
            bag.notes.pass_over(format!(
                "{}: its comments, or entries that ROS does not write",
                folder.join(DESCRIPTION).display()
            ));
        }
        bag.custom_data = custom_data;
        Ok(())
    }

    /// Whether files are the parts of a bag whose recorder stopped before it wrote `metadata.yaml`. They are
    /// numbered, and are named after their folder or each begin where the one before ends.
    fn is_split_bag(&self, folder: &Path, parts: &[PathBuf]) -> bool {
        let series = |part: &PathBuf| self.numbered(part).map(|(series, _)| series);
        let Some(first) = parts.first().and_then(series) else { return false };
        let continues = |pair: &[PathBuf]| (self.continues)(&pair[0], &pair[1]);
        parts.iter().all(|part| series(part).as_ref() == Some(&first))
            && (first == file_name(&folder.canonicalize().unwrap_or_default())
                || (parts.len() > 1 && parts.windows(2).all(continues)))
    }

    /// `take` and 3, for `take_3.mcap`.
    pub fn numbered(&self, part: &Path) -> Option<(String, u32)> {
        let stem = self.stem(part);
        let (series, digits) = stem.rsplit_once('_')?;
        let number = digits.parse::<u32>().ok().filter(|number| number.to_string() == digits)?;
        Some((series.to_owned(), number))
    }

    /// Whether a file's name has one of the endings.
    pub fn is_part(&self, path: &Path) -> bool {
        self.stem(path) != file_name(path)
    }

    /// A file's name without that ending.
    pub fn stem(&self, path: &Path) -> String {
        let mut name = file_name(path);
        let lower = name.to_ascii_lowercase();
        let ending = self.endings.iter().find(|ending| lower.ends_with(**ending));
        name.truncate(name.len() - ending.map_or(0, |ending| ending.len()));
        name
    }
}

fn has_description(folder: &Path) -> Result<bool> {
    Ok(Description::is_announced_by(&limits::read_start(&folder.join(DESCRIPTION), 1024)?))
}

fn read_description(folder: &Path) -> Result<Description> {
    let text =
        limits::read_whole(&folder.join(DESCRIPTION), limits::DESCRIPTION_BYTES, "a description")?;
    Ok(Description::parse(&String::from_utf8_lossy(&text)))
}
