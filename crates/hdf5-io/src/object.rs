//! Attributes, and errors that name their place in a file.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use ca3_core::Type;
use ca3_format::{Error, Result};
use hdf5_metno::{Location, LocationToken, ObjectReference1};

use crate::element::{descriptor, to_array};
use crate::error::of_library;
use crate::ffi::{self, Place};
use crate::file::Shared;
use crate::{Group, Value};

/// What groups and datasets have in common: a place in a file, and attributes.
#[derive(Clone)]
pub struct Object {
    pub(crate) location: Location,
    pub(crate) shared: Arc<Shared>,
    pub(crate) path: String,
}

/// Equal for two objects that are open at once exactly when they are one, under whatever names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ObjectId(u64, LocationToken);

impl Object {
    /// Its path within its file, with soft links resolved.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The file that holds it.
    pub fn file_path(&self) -> &Path {
        &self.shared.path
    }

    /// The root group of the file that holds it, where the paths of its references start.
    pub fn root(&self) -> Result<Group> {
        let root = self.blame(self.location.file().and_then(|file| file.group("/")))?;
        Ok(Group::new(root, self.shared.clone(), "/".into()))
    }

    /// Its identity.
    pub fn id(&self) -> Result<ObjectId> {
        self.blame(self.location.loc_info()).map(|info| ObjectId(info.fileno, info.token))
    }

    /// An error that names the file and this object.
    pub fn error(&self, problem: impl Display) -> Error {
        Error::file(self.file_path(), format!("{}: {problem}", self.path))
    }

    /// The same for a difference between an export and its manifest.
    pub fn mismatch(&self, problem: impl Display) -> Error {
        Error::mismatch(self.file_path(), format!("{}: {problem}", self.path))
    }

    /// Adds an attribute.
    pub fn set(&self, name: &str, value: impl Into<Value>) -> Result<()> {
        let value = value.into();
        let write = || {
            let builder = self.location.new_attr_builder();
            let builder = builder.empty_as(descriptor(&value.element_type())?);
            value.write(Place::Attribute(&builder.shape(value.extents()).create(name)?))
        };
        self.blame_attribute(name, write())
    }

    /// Adds an attribute that refers to an object of the same file.
    pub fn set_reference(&self, name: &str, target: &Object) -> Result<()> {
        let reference = target.reference()?;
        let attribute = self.location.new_attr::<ObjectReference1>().create(name);
        self.blame_attribute(name, attribute.and_then(|new| new.write_scalar(&reference)))
    }

    /// The names of its attributes, sorted.
    pub fn attribute_names(&self) -> Result<Vec<String>> {
        let mut names = self.blame(self.location.attr_names())?;
        names.sort();
        Ok(names)
    }

    /// An attribute, if it has one of that name. Strings that are not UTF-8 come as bytes.
    pub fn attribute(&self, name: &str) -> Result<Option<Value>> {
        if !self.attribute_names()?.iter().any(|known| known == name) {
            return Ok(None);
        }
        let read = || {
            let attribute = self.location.attr(name)?;
            let (element, shape) = (ffi::describe(&attribute.dtype()?)?, shape_of(&attribute)?);
            // PyTables gives every node a title that holds nothing at all.
            let (packed, count) = match shape.contains(&0) {
                true => (Vec::new(), 0),
                false => (
                    ffi::read_packed(Place::Attribute(&attribute), &self.location)?,
                    attribute.size(),
                ),
            };
            let array = |text| to_array(&element.ty(text), &packed, count);
            Ok(Value { elements: array(&Type::Text).or_else(|_| array(&Type::Bytes))?, shape })
        };
        self.blame_attribute(name, read()).map(Some)
    }

    /// An attribute, if it is there and holds one text.
    pub fn text_attribute(&self, name: &str) -> Result<Option<String>> {
        Ok(self.attribute(name)?.and_then(|value| value.text().map(str::to_owned)))
    }

    /// An attribute, if it is there and holds one number.
    pub fn number_attribute(&self, name: &str) -> Result<Option<f64>> {
        Ok(self.attribute(name)?.and_then(|value| value.number()))
    }

    pub(crate) fn reference(&self) -> Result<ObjectReference1> {
        self.blame(self.location.reference("."))
    }

    pub(crate) fn blame<T>(&self, outcome: hdf5_metno::Result<T>) -> Result<T> {
        outcome.map_err(|error| self.failure(&error, ""))
    }

    /// A library error at this object, behind the words `during`.
    pub(crate) fn failure(&self, error: &hdf5_metno::Error, during: &str) -> Error {
        of_library(self.file_path(), error, |cause| format!("{}: {during}{cause}", self.path))
    }

    fn blame_attribute<T>(&self, name: &str, outcome: hdf5_metno::Result<T>) -> Result<T> {
        outcome.map_err(|error| self.failure(&error, &format!("attribute {name:?}: ")))
    }
}

/// The shape of a dataset or an attribute. One that holds nothing at all counts as an empty list.
pub(crate) fn shape_of(container: &hdf5_metno::Container) -> hdf5_metno::Result<Vec<u64>> {
    let space = container.space()?;
    Ok(if space.is_null() { vec![0] } else { space.shape().iter().map(|&n| n as u64).collect() })
}
