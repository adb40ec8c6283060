//! The attributes by which a file explains itself.

use ca3_core::{Catalog, Clock, Field, Ratio, Stream, Unit, json};
use ca3_format::Result;
use ca3_hdf5_io::{Group, Member, Naming, Object, Value, with_visible_nul};
use serde_json::Value as Json;

/// Attributes for a group and the objects in it, each with its object's path from that group.
#[derive(Default)]
pub(crate) struct Attributes(Vec<(String, String, Value)>);

/// The path of the group itself.
pub(crate) const SELF: &str = ".";

impl Attributes {
    pub fn add(&mut self, object: &str, name: &str, value: impl Into<Value>) {
        self.0.push((object.to_owned(), with_visible_nul(name), value.into()));
    }

    pub fn add_text(&mut self, object: &str, name: &str, text: impl ToString) {
        self.add(object, name, with_visible_nul(&text.to_string()));
    }

    /// The recording's clocks without their sync pairs, its coordinate frames and its metadata.
    pub fn add_catalog(&mut self, catalog: &Catalog) {
        let without_pairs = |clock: &Clock| {
            let mut clock = clock.clone();
            clock.pairs.clear();
            json::to_json(&clock)
        };
        self.add_text(SELF, "clocks", catalog.clocks.iter().map(without_pairs).collect::<Json>());
        self.add_text(SELF, "frames", json::to_json(&catalog.frames));
        self.add_text(SELF, "metadata", json::to_json(&catalog.metadata));
    }

    /// What a stream says of itself, apart from its columns.
    pub fn add_stream(&mut self, stream: &Stream) {
        self.add_text(SELF, "name", &stream.name);
        self.add_text(SELF, "kind", stream.kind);
        if let Some(rate) = stream.rate {
            self.add(SELF, "rate", rate.to_f64());
        }
        self.add_described(
            SELF,
            json::to_json(stream),
            ["picture", "calibration", "segments", "metadata"],
        );
    }

    /// A column of raw times.
    pub fn add_ticks(&mut self, object: &str, tick: Ratio, clock: Option<&String>) {
        self.add_text(object, "seconds_per_tick", tick);
        self.add_text(object, "unit", "s");
        self.add(object, "conversion", tick.to_f64());
        clock.iter().for_each(|clock| self.add_text(object, "clock", clock));
    }

    /// A field, and the members of the structs inside it.
    pub fn add_field(&mut self, object: &str, field: &Field) {
        self.add_text(object, "name", &field.name);
        self.add_text(object, "type", &field.ty);
        match &field.unit {
            Some(Unit::Ucum(code)) => self.add_text(object, "unit", code),
            Some(other) => {
                self.add_text(object, "unit", "unknown");
                self.add_text(object, "unit_text", other.text());
            }
            None => {}
        }
        // In the field's shape, so that `values * conversion + offset` broadcasts.
        let shape: Vec<_> = field.ty.shape().into_iter().map(u64::from).collect();
        let shaped = |value: Value| Value::new(value.elements().clone(), &shape);
        for (name, numbers) in [("conversion", &field.conversion), ("offset", &field.offset)] {
            match numbers[..] {
                [] => {}
                [number] => self.add(object, name, number),
                _ => self.add(object, name, shaped(numbers[..].into())),
            }
        }
        if !field.element_names.is_empty() {
            let names: Vec<_> =
                field.element_names.iter().map(|name| with_visible_nul(name)).collect();
            self.add(object, "element_names", names);
        }
        self.add_described(
            object,
            json::to_json(field),
            ["role", "frame", "attributes", "encoding", "metadata"],
        );
        for member in field.ty.members() {
            self.add_field(&format!("{object}/{}", Naming::Groups.escape(&member.name)), member);
        }
    }

    /// Some entries of a descriptor, where it has them: text as it is, and the rest as JSON.
    fn add_described<const N: usize>(
        &mut self,
        object: &str,
        descriptor: Json,
        names: [&'static str; N],
    ) {
        for name in names {
            match &descriptor[name] {
                Json::Null => {}
                Json::Array(items) if items.is_empty() => {}
                Json::String(text) => self.add_text(object, name, text),
                other => self.add_text(object, name, other),
            }
        }
    }

    pub fn write(&self, group: &Group) -> Result<()> {
        self.for_each(group, |object, name, value| object.set(name, value.clone()))
    }

    pub fn check(&self, group: &Group) -> Result<()> {
        self.for_each(group, |object, name, value| match object.attribute(name)? {
            Some(found) if found == *value => Ok(()),
            _ => {
                Err(object
                    .mismatch(format!("the attribute {name:?} is not what the recording gives")))
            }
        })
    }

    fn for_each(
        &self,
        group: &Group,
        act: impl Fn(&Object, &str, &Value) -> Result<()>,
    ) -> Result<()> {
        for same_object in self.0.chunk_by(|a, b| a.0 == b.0) {
            let path = &same_object[0].0;
            let object: Object = match group.get(path)? {
                Some(Member::Group(group)) => (*group).clone(),
                Some(Member::Dataset(dataset)) => (*dataset).clone(),
                _ => return Err(group.mismatch(format!("{path:?} is missing"))),
            };
            same_object.iter().try_for_each(|(_, name, value)| act(&object, name, value))?;
        }
        Ok(())
    }
}
