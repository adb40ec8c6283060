//! Groups, and the links that paths lead through.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ca3_format::{Error, Result};
use hdf5_metno::{LocationType, ObjectReference1};

use crate::element::descriptor;
use crate::error::of_library;
use crate::ffi::{self, Link, Place};
use crate::file::{Shared, open_root};
use crate::{Dataset, Object, Value};

/// The most links that one path may lead through.
const LINK_LIMIT: usize = 32;

/// A group. Its methods take paths with slashes; when reading, a leading one starts at the root.
#[derive(Clone)]
pub struct Group {
    pub(crate) handle: hdf5_metno::Group,
    object: Object,
}

/// What a path leads to.
#[derive(Clone)]
pub enum Member {
    /// A group.
    Group(Group),
    /// A dataset.
    Dataset(Dataset),
    /// A named datatype, which holds no data.
    Datatype,
}

impl Group {
    pub(crate) fn new(handle: hdf5_metno::Group, shared: Arc<Shared>, path: String) -> Self {
        Self { object: Object { location: (*handle).clone(), shared, path }, handle }
    }

    /// The group at a path below this one, made with those above it where they are missing.
    pub fn create_group(&self, path: &str) -> Result<Self> {
        components(path).try_fold(self.clone(), |parent, name| {
            let handle = match parent.handle.link_exists(name) {
                true => parent.handle.group(name),
                false => parent.handle.create_group_builder().obj_track_times(false).create(name),
            };
            let handle = handle.map_err(|error| parent.member_failure(name, &error))?;
            Ok(Self::new(handle, self.shared.clone(), parent.path_of(name)))
        })
    }

    /// Writes a small dataset whole, uncompressed.
    pub fn write(&self, path: &str, value: impl Into<Value>) -> Result<Dataset> {
        let value = value.into();
        self.create_dataset(path, |builder, name| {
            let builder = builder.empty_as(descriptor(&value.element_type())?).no_chunk();
            let dataset = builder.shape(value.extents()).create(name)?;
            value.write(Place::Rows(&dataset, 0..value.shape.first().copied().unwrap_or(1)))?;
            Ok(dataset)
        })
    }

    /// Writes a dataset of references to objects of the same file.
    pub fn write_references(&self, path: &str, targets: &[&Object]) -> Result<Dataset> {
        let references = targets.iter().map(|target| target.reference());
        let references = references.collect::<Result<Vec<ObjectReference1>>>()?;
        self.create_dataset(path, |builder, name| {
            builder.no_chunk().with_data(&references[..]).create(name)
        })
    }

    /// Adds a soft link to an object of the same file.
    pub fn link(&self, path: &str, target: &Object) -> Result<()> {
        let (parent, name) = self.create_parent(path)?;
        let linked = parent.handle.link_soft(target.path(), name);
        linked.map_err(|error| parent.member_failure(name, &error))
    }

    /// The names in it, sorted.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = self.blame(self.handle.member_names())?;
        names.sort();
        Ok(names)
    }

    /// Whether a link in its file has been followed to another file.
    pub fn has_led_elsewhere(&self) -> bool {
        self.shared.has_followed_external_link.load(Ordering::Relaxed)
    }

    /// Whether one of its names is a soft or an external link.
    pub fn is_link(&self, name: &str) -> bool {
        !name.contains('/') && ffi::link(&self.handle, name).is_ok_and(|l| !matches!(l, Link::Hard))
    }

    /// What a path leads to, or `None` if there is no such name. It is an error if a link leads nowhere
    /// or out of the input's folder, or if a dataset cannot be read.
    pub fn get(&self, path: &str) -> Result<Option<Member>> {
        self.resolve(path, &mut 0)
    }

    /// The group at a path, which must be there.
    pub fn group(&self, path: &str) -> Result<Self> {
        self.find_group(path)?.ok_or_else(|| self.member_error(path, "there is no such group"))
    }

    /// The dataset at a path, which must be there.
    pub fn dataset(&self, path: &str) -> Result<Dataset> {
        self.find_dataset(path)?.ok_or_else(|| self.member_error(path, "there is no such dataset"))
    }

    /// What a path leads to, if that is a group.
    pub fn find_group(&self, path: &str) -> Result<Option<Self>> {
        Ok(if let Some(Member::Group(group)) = self.get(path)? { Some(group) } else { None })
    }

    /// What a path leads to, if that is a dataset.
    pub fn find_dataset(&self, path: &str) -> Result<Option<Dataset>> {
        Ok(if let Some(Member::Dataset(dataset)) = self.get(path)? { Some(dataset) } else { None })
    }

    /// Goes one name at a time, because the library would follow an external link anywhere.
    fn resolve(&self, path: &str, links: &mut usize) -> Result<Option<Member>> {
        let mut found =
            Member::Group(if path.starts_with('/') { self.root()? } else { self.clone() });
        for name in components(path) {
            match found {
                Member::Group(group) if group.handle.link_exists(name) => {
                    found = group.follow(name, links)?;
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    fn follow(&self, name: &str, links: &mut usize) -> Result<Member> {
        let failed = |error: hdf5_metno::Error| self.member_failure(name, &error);
        let (start, target) = match ffi::link(&self.handle, name).map_err(failed)? {
            Link::Hard => return self.open(name).map_err(failed),
            Link::Soft(target) => (self.clone(), target),
            Link::External { file, object } => {
                self.shared.has_followed_external_link.store(true, Ordering::Relaxed);
                (open_root(&self.linked_file(name, &file)?, self.shared.folder.clone())?, object)
            }
        };
        *links += 1;
        if *links > LINK_LIMIT {
            return Err(self.member_error(
                name,
                format!("its links lead in a circle, or past the limit of {LINK_LIMIT}"),
            ));
        }
        start.resolve(&target, links)?.ok_or_else(|| {
            self.member_error(name, format!("it links to {target:?}, which does not exist"))
        })
    }

    fn open(&self, name: &str) -> hdf5_metno::Result<Member> {
        let (shared, path) = (self.shared.clone(), self.path_of(name));
        Ok(match self.handle.loc_type_by_name(name)? {
            LocationType::Group => Member::Group(Self::new(self.handle.group(name)?, shared, path)),
            LocationType::Dataset => Member::Dataset(
                Dataset::new(self.handle.dataset(name)?, shared, path)?.backed_by_file()?,
            ),
            _ => Member::Datatype,
        })
    }

    /// The file of an external link: as named, or else by its last name, as after a folder has moved.
    fn linked_file(&self, name: &str, file: &str) -> Result<PathBuf> {
        let beside = self.file_path().parent().unwrap_or(Path::new(""));
        let names = [Some(file.as_ref()), Path::new(file).file_name()];
        let mut found = names.iter().flatten().flat_map(|name| beside.join(name).canonicalize());
        found.find(|path| path.starts_with(&self.shared.folder) && path.is_file()).ok_or_else(
            || {
                let problem = format!("it links to {file:?}, which is not in the input's folder");
                self.member_error(name, problem + "; put that file beside this one")
            },
        )
    }

    pub(crate) fn create_dataset(
        &self,
        path: &str,
        create: impl FnOnce(hdf5_metno::DatasetBuilder, &str) -> hdf5_metno::Result<hdf5_metno::Dataset>,
    ) -> Result<Dataset> {
        let (parent, name) = self.create_parent(path)?;
        create(parent.handle.new_dataset_builder(), name)
            .and_then(|handle| Dataset::new(handle, self.shared.clone(), parent.path_of(name)))
            .map_err(|error| parent.member_failure(name, &error))
    }

    fn create_parent<'a>(&self, path: &'a str) -> Result<(Self, &'a str)> {
        let (above, name) = path.rsplit_once('/').unwrap_or(("", path));
        Ok((self.create_group(above)?, name))
    }

    fn path_of(&self, name: &str) -> String {
        format!("{}/{}", self.path.trim_end_matches('/'), name.trim_start_matches('/'))
    }

    fn member_failure(&self, name: &str, error: &hdf5_metno::Error) -> Error {
        of_library(self.file_path(), error, |cause| format!("{}: {cause}", self.path_of(name)))
    }

    pub(crate) fn member_error(&self, name: &str, problem: impl std::fmt::Display) -> Error {
        Error::file(self.file_path(), format!("{}: {problem}", self.path_of(name)))
    }
}

fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

impl Deref for Group {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}
