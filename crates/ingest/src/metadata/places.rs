//! Every text of a recording that is no sample.

use ca3_core::{Catalog, Field, Recording, Result, Type};

use super::leaves::{Edit, edited};

type Pairs = Vec<(String, String)>;

/// A recording's catalog and the texts of its attachments, to be edited.
pub(crate) struct Headers {
    pub catalog: Catalog,
    /// In the catalog's order.
    pub attachments: Vec<Attached>,
}

pub(crate) struct Attached {
    /// Its position in the recording that was given.
    pub origin: usize,
    /// `None` for one that is no text, or that a stream needs as it is.
    pub(super) text: Option<String>,
    /// Whether each byte was taken for a character, since they are not UTF-8.
    is_bytewise: bool,
    is_edited: bool,
}

impl Attached {
    /// Its bytes, if they are not those that it came with.
    pub fn edited_bytes(&self) -> Option<Vec<u8>> {
        let text = self.text.as_ref().filter(|_| self.is_edited)?;
        let byte = |it: char| u8::try_from(it).unwrap_or(b'?');
        Some(if self.is_bytewise { text.chars().map(byte).collect() } else { text.clone().into() })
    }

    pub(super) fn replace(&mut self, new: Option<String>) {
        self.is_edited |= new.is_some();
        self.text = new.or(self.text.take());
    }
}

impl Headers {
    pub fn of(recording: &dyn Recording) -> Result<Self> {
        let catalog = recording.catalog().clone();
        let attached = catalog.attachments.iter().enumerate().map(|(origin, it)| {
            let is_schema = it.stream.is_some() && it.name.starts_with("schema.");
            let bytes = if is_schema { Vec::new() } else { recording.attachment(origin)? };
            let unpadded = bytes.iter().rposition(|&byte| byte != 0).map(|last| &bytes[..last]);
            let is_text = unpadded.is_some_and(|bytes| !bytes.contains(&0));
            let text = is_text.then(|| String::from_utf8(bytes));
            let is_bytewise = matches!(text, Some(Err(_)));
            let bytewise = |bytes: Vec<u8>| bytes.into_iter().map(char::from).collect();
            let text = text.map(|it| it.unwrap_or_else(|it| bytewise(it.into_bytes())));
            Ok(Attached { origin, text, is_bytewise, is_edited: false })
        });
        Ok(Self { attachments: attached.collect::<Result<_>>()?, catalog })
    }

    /// Edits each value. A pair or a fact about elements goes if nothing is left of it.
    pub(super) fn edit(&mut self, edit: &mut Edit<'_>) {
        self.each_pairs(&mut |pairs| {
            pairs.retain_mut(|(key, value)| {
                let Some(new) = edited(value, std::slice::from_ref(key), edit) else {
                    // A key can be a path.
                    return edit(&[], key).is_none_or(|it| !it.is_empty());
                };
                *value = new;
                !value.is_empty()
            });
        });
        self.each_field(&mut |field| {
            field.attributes.retain_mut(|attribute| {
                let (keys, mut is_edited) = ([attribute.name.clone()], false);
                for text in &mut attribute.texts {
                    if let Some(new) = edited(text, &keys, edit) {
                        (*text, is_edited) = (new, true);
                    }
                }
                !is_edited || attribute.texts.iter().any(|text| !text.is_empty())
            });
        });
        for (attached, described) in self.attachments.iter_mut().zip(&self.catalog.attachments) {
            edit(&[], &described.name);
            attached.replace(attached.text.as_ref().and_then(|text| edited(text, &[], edit)));
        }
    }

    pub(super) fn each_pairs(&mut self, visit: &mut dyn FnMut(&mut Pairs)) {
        visit(&mut self.catalog.metadata);
        self.catalog.streams.iter_mut().for_each(|stream| visit(&mut stream.metadata));
        self.each_field(&mut |field| visit(&mut field.metadata));
    }

    pub(super) fn each_field(&mut self, visit: &mut dyn FnMut(&mut Field)) {
        fn descend(field: &mut Field, visit: &mut dyn FnMut(&mut Field)) {
            visit(field);
            let mut ty = &mut field.ty;
            while let Type::Array(_, item) | Type::List(item) = ty {
                ty = item;
            }
            if let Type::Struct(members) = ty {
                members.iter_mut().for_each(|member| descend(member, visit));
            }
        }
        let fields = self.catalog.streams.iter_mut().flat_map(|stream| &mut stream.fields);
        fields.for_each(|field| descend(field, visit));
    }
}
