//! Keeps what has no times: its values, and how it is built, so that the NWB target can write it again.

use ca3_core::arrays::pack;
use ca3_core::{Attachment, Sink, Type};
use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Dataset, Group, Member, Object, Value};

use super::constants::{self, STRUCTURAL};
use super::{Metadata, Types, types};
use crate::layout::objects::name;
use crate::layout::objects::node::{Form, NODE, Nature, Node, PLAIN_TYPES, PROSE, REFERENCE, TEXT};

/// An array is held whole.
const MOST_BYTES: u64 = 128 << 20;
const MOST_TEXTS: u64 = 1 << 17;
/// The standard's attributes and columns that hold references, which are read as paths.
const POINTING_ATTRIBUTES: [&str; 2] = ["target", "table"];
const POINTING_COLUMNS: [&str; 2] = ["group", "electrode_group"];

pub(super) struct Keeper {
    pub types: Types,
    /// Before revision 3 only small values were kept.
    pub is_on: bool,
    /// Those that wait to be attached, by their keys.
    arrays: Vec<(String, Dataset)>,
}

impl Keeper {
    pub fn new(types: Types, is_on: bool) -> Self {
        Self { types, is_on, arrays: Vec::new() }
    }

    /// The node of a stream, unless its type says it all.
    pub fn stream(&self, group: &Group) -> Option<(String, String)> {
        let node = self.node(group, Nature::Group)?;
        let is_plain = node.ty.as_deref().is_some_and(|ty| PLAIN_TYPES.contains(&ty))
            && node.extension.is_none()
            && node.attributes.keys().all(|name| PROSE.contains(&name.as_str()));
        entry("", &node).filter(|_| !is_plain)
    }

    /// The node of a group, or the type of one that cannot be written again.
    pub fn group(&self, group: &Group, key: &str) -> Option<(String, String)> {
        let unknown = || Some((format!("{key}/neurodata_type"), types::name(group)?));
        match self.node(group, Nature::Group) {
            Some(node) => entry(key, &node),
            None => unknown().filter(|_| self.is_on),
        }
    }

    pub fn link(&self, key: String, target: &Group) -> Metadata {
        let node =
            entry(&key, &Node { is: Nature::Link, ..Node::default() }).filter(|_| self.is_on);
        [(key, target.path().to_owned())].into_iter().chain(node).collect()
    }

    /// A dataset under `key`, with its attributes. It is an error if it is too large to keep.
    pub fn dataset(&mut self, dataset: &Dataset, key: &str, notes: &mut Notes) -> Result<Metadata> {
        let (element, shape) = (dataset.element_type(), dataset.shape());
        let Some(mut form) = form(&element, shape).filter(|_| self.is_on) else {
            return constants::dataset(dataset, key, notes);
        };
        let count = shape.iter().fold(1_u64, |count, &length| count.saturating_mul(length));
        let (mut metadata, nature) = match element.fixed_size() {
            None if count <= MOST_TEXTS => {
                let metadata = constants::whole(dataset, key, notes)?;
                let are_paths = metadata.first().is_some_and(|(_, text)| {
                    text.trim_start_matches(['[', '"']).starts_with("/general/")
                });
                if POINTING_COLUMNS.contains(&name(key)) && are_paths {
                    form.of = REFERENCE.into();
                }
                (metadata, Nature::Dataset(form))
            }
            Some(size)
                if (!constants::is_small(dataset) || !form.members.is_empty())
                    && count.saturating_mul(size as u64) <= MOST_BYTES =>
            {
                self.arrays.push((key.to_owned(), dataset.clone()));
                let attributes = constants::attributes(dataset, &format!("{key}/"), &[], notes)?;
                (attributes, Nature::Attached(form))
            }
            _ => (constants::dataset(dataset, key, notes)?, Nature::Dataset(form)),
        };
        if let Some(node) = self.node(dataset, nature) {
            let target = node.attributes.get("target").and(dataset.text_attribute("target")?);
            metadata.extend(target.map(|path| (format!("{key}/target"), path)));
            metadata.extend(entry(key, &node));
        }
        Ok(metadata)
    }

    /// A whole table.
    pub fn table(&mut self, table: &Group, key: &str, notes: &mut Notes) -> Result<Metadata> {
        let mut metadata = self.rest(table, &format!("{key}/"), &[], notes)?;
        metadata.extend(self.group(table, key));
        Ok(metadata)
    }

    /// All that a series or a table holds besides the members in `used`. What cannot be kept is lost.
    pub fn rest(
        &mut self,
        group: &Group,
        prefix: &str,
        used: &[String],
        notes: &mut Notes,
    ) -> Result<Metadata> {
        let mut metadata = constants::attributes(group, prefix, &[], notes)?;
        for name in group.names()?.into_iter().filter(|name| !used.contains(name)) {
            let key = format!("{prefix}{name}");
            let kept = group.get(&name).and_then(|member| match member {
                Some(Member::Dataset(member)) => self.dataset(&member, &key, notes),
                Some(Member::Group(member)) if group.is_link(&name) => Ok(self.link(key, &member)),
                Some(Member::Group(member)) if member.names()?.is_empty() => Ok(Vec::from_iter(
                    self.group(&member, &key).filter(|_| name == "reference_images"),
                )),
                Some(Member::Group(member)) if self.is_on && key == "bands" => {
                    self.table(&member, &key, notes)
                }
                Some(Member::Group(member)) => {
                    Err(member.error("a group inside a series or a table is not read"))
                }
                _ => Ok(Vec::new()),
            });
            kept.map(|kept| metadata.extend(kept))
                .or_else(|error| ca3_ingest::lose(error, notes))?;
        }
        Ok(metadata)
    }

    /// Attaches the arrays that were met since the last call to a stream, or to the recording.
    pub fn attach(
        &mut self,
        owner: Option<&str>,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<()> {
        for (key, dataset) in std::mem::take(&mut self.arrays) {
            let mut attachment = Attachment::new(key, "application/octet-stream");
            attachment.stream = owner.map(str::to_owned);
            match dataset.value() {
                Ok(value) => {
                    let packed = pack(&dataset.element_type(), value.elements())?;
                    sink.add_attachment(attachment, &packed.values)?;
                }
                Err(error) => ca3_ingest::lose(error, notes)?,
            }
        }
        Ok(())
    }

    pub fn forget_arrays(&mut self) {
        self.arrays.clear();
    }

    /// `None` for an extension that none of NWB's own types can stand for.
    fn node(&self, object: &Object, is: Nature) -> Option<Node> {
        let (own, ty) = (types::name(object), self.types.standard(object));
        if !self.is_on || (own.is_some() && ty.is_none()) {
            return None;
        }
        let mut node = Node {
            is,
            extension: own.filter(|own| Some(own) != ty.as_ref()),
            ty,
            ..Node::default()
        };
        for name in object.attribute_names().ok()? {
            let Ok(Some(value)) = object.attribute(&name) else { continue };
            if name == "colnames" {
                let names = value.texts().unwrap_or_default();
                node.columns = Some(names.into_iter().map(str::to_owned).collect());
            } else if POINTING_ATTRIBUTES.contains(&name.as_str()) && is_path(&value) {
                node.attributes.insert(name, Form::new(REFERENCE, &[]));
            } else if !STRUCTURAL.contains(&name.as_str()) {
                let scalar = ca3_core::arrays::scalar_of(value.elements().data_type());
                let element = scalar.map(Type::from).or(value.texts().map(|_| Type::Text));
                let form = element.and_then(|element| form(&element, value.shape()));
                node.attributes.extend(form.map(|form| (name, form)));
            }
        }
        Some(node)
    }
}

fn is_path(value: &Value) -> bool {
    value.text().is_some_and(|text| text.starts_with('/'))
}

fn entry(key: &str, node: &Node) -> Option<(String, String)> {
    Some((format!("{NODE}{key}"), serde_json::to_string(node).ok()?))
}

/// `None` for elements that cannot be written.
fn form(element: &Type, shape: &[u64]) -> Option<Form> {
    let scalar = |ty: &Type| if let Type::Scalar(scalar) = ty { Some(scalar.name()) } else { None };
    match element {
        Type::Text => Some(Form::new(TEXT, shape)),
        Type::Struct(members) => {
            let members =
                members.iter().map(|it| Some((it.name.clone(), scalar(&it.ty)?.to_owned())));
            Some(Form { members: members.collect::<Option<_>>()?, ..Form::new("", shape) })
        }
        other => Some(Form::new(scalar(other)?, shape)),
    }
}
