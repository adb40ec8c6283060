//! The objects of an imported file, written again from the metadata and the attachments.

use std::sync::Arc;

use arrow_array::Float64Array;
use ca3_core::arrays::{reshape, scalar_of};
use ca3_core::{Batch, Scalar, Type};
use ca3_format::{Error, Result};
use ca3_hdf5_io::{Dataset, Member, Object, Value};
use ca3_ingest::time::nanoseconds;

use super::{Contents, values};
use crate::layout::objects::node::{Form, Nature, REFERENCE};
use crate::layout::objects::{Kept, items};

/// The texts that NWB asks of a type, and that `--drop-metadata` may have taken.
const REQUIRED: [(&str, &str); 6] = [
    ("ImagingPlane", "indicator"),
    ("ImagingPlane", "location"),
    ("IntracellularElectrode", "description"),
    ("OpticalChannel", "description"),
    ("OptogeneticStimulusSite", "description"),
    ("OptogeneticStimulusSite", "location"),
];

impl Contents<'_> {
    /// All but what points at other objects.
    pub(super) fn objects(&self) -> Result<()> {
        for (path, kept) in &self.layout.objects.0 {
            match &kept.node.is {
                Nature::Group if self.pass.is_writing() => {
                    self.describe(&*self.pass.root().create_group(path)?, path, kept)?;
                    let required = REQUIRED.iter().filter(|(ty, _)| kept.node.is_a(ty));
                    let paths = required.map(|(_, name)| format!("{path}/{name}"));
                    for missing in paths.filter(|path| !self.layout.objects.has(path)) {
                        self.pass.note(&missing, "unknown")?;
                    }
                }
                Nature::Dataset(form) | Nature::Attached(form) if form.of != REFERENCE => {
                    let dataset = self.dataset(path, kept, form)?;
                    dataset.map_or(Ok(()), |dataset| self.describe(&dataset, path, kept))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn links(&self) -> Result<()> {
        let (root, catalog) = (self.pass.root(), self.catalog());
        let objects = || self.layout.objects.0.iter().filter(|_| self.pass.is_writing());
        for (path, kept) in objects() {
            let text = kept.value(catalog).unwrap_or_default();
            if let Nature::Dataset(form) = &kept.node.is
                && form.of == REFERENCE
            {
                let paths = items(text, form).unwrap_or_default();
                let targets = paths.iter().map(|it| self.object(it)).collect::<Result<Vec<_>>>()?;
                let column = root.write_references(path, &Vec::from_iter(&targets))?;
                self.describe(&column, path, kept)?;
            } else if kept.node.is == Nature::Link {
                root.link(path, &self.object(text)?)?;
            }
        }
        for (path, kept) in objects() {
            for (name, _) in kept.node.attributes.iter().filter(|(_, form)| form.of == REFERENCE) {
                let target = self.object(kept.attribute(catalog, name).unwrap_or_default())?;
                self.object(path)?.set_reference(name, &target)?;
            }
        }
        Ok(())
    }

    /// The numbers or texts of a dataset.
    pub(super) fn value_of(&self, path: &str, kept: &Kept) -> Result<Value> {
        let value = match (&kept.node.is, kept.attachment(self.catalog())) {
            (Nature::Attached(form), Some(at)) => {
                values::unpacked(&self.source.recording.attachment(at)?, form)
            }
            (Nature::Dataset(form), _) => {
                kept.value(self.catalog()).and_then(|text| values::parsed(text, form))
            }
            _ => None,
        };
        value.ok_or_else(|| unreadable(path))
    }

    fn object(&self, path: &str) -> Result<Object> {
        match self.pass.root().get(path)? {
            Some(Member::Group(group)) => Ok((*group).clone()),
            Some(Member::Dataset(dataset)) => Ok((*dataset).clone()),
            _ => Err(unreadable(path)),
        }
    }

    /// Gives the dataset if it was written. Single values describe, and may be edited like any description.
    fn dataset(&self, path: &str, kept: &Kept, form: &Form) -> Result<Option<Dataset>> {
        let pass = self.pass;
        if !pass.is_writing() && (form.shape.is_empty() || !form.members.is_empty()) {
            return Ok(None);
        }
        if !form.members.is_empty() {
            let member =
                |(name, scalar): &(String, String)| Some((name.clone(), scalar.parse().ok()?));
            let members: Option<Vec<(String, Scalar)>> = form.members.iter().map(member).collect();
            let found = members.zip(kept.attachment(self.catalog()));
            let (members, at) = found.ok_or_else(|| unreadable(path))?;
            let bytes = self.source.recording.attachment(at)?;
            return pass.root().write_records(path, &members, &form.shape, &bytes).map(Some);
        }
        let mut value = self.value_of(path, kept)?;
        if let Some(stream) = kept.owner.filter(|_| kept.key == "obs_intervals") {
            value = self.session_seconds(stream, &value).unwrap_or(value);
        }
        let scalar = scalar_of(value.elements().data_type());
        let is_large = matches!(kept.node.is, Nature::Attached(_)) && !form.shape.contains(&0);
        let Some((scalar, (_, row))) = scalar.filter(|_| is_large).zip(form.shape.split_first())
        else {
            return Ok(Some(pass.value(path, value)?).filter(|_| pass.is_writing()));
        };
        let row: Vec<_> = row.iter().map(|&length| length as u32).collect();
        let mut column =
            pass.derived_column(path, &Type::array(&row, scalar), "the imported array")?;
        column.append(&reshape(value.elements().clone(), &row)?, &[])?;
        Ok(column.finish()?.pop().map(|leaf| leaf.data))
    }

    /// Seconds on a stream's own clock, moved as its samples are.
    fn session_seconds(&self, stream: usize, seconds: &Value) -> Option<Value> {
        let moved = |second: f64| {
            let Some(tick) = nanoseconds(second) else { return second };
            let stamps = self.descriptor(stream).times.iter();
            let stamps = stamps.map(|_| Arc::new(Float64Array::from(vec![second])) as _).collect();
            let batch = Batch::new(vec![tick], Vec::new()).with_times(stamps);
            let time = self.source.alignment.reference_times(stream, 0, &batch).pop();
            let time = time.filter(|time| time.checked_sub(self.origin_ns) != Some(tick));
            time.map_or(second, |time| self.second(time))
        };
        let moved = Float64Array::from_iter_values(seconds.numbers()?.into_iter().map(moved));
        Some(Value::new(Arc::new(moved), seconds.shape()))
    }

    /// Its type, and the attributes that are no references.
    fn describe(&self, object: &Object, path: &str, kept: &Kept) -> Result<()> {
        kept.node.ty.iter().try_for_each(|ty| self.pass.mark(object, ty))?;
        for (name, form) in kept.node.attributes.iter().filter(|(_, form)| form.of != REFERENCE) {
            // The metadata does not keep what PyNWB writes where it was told nothing.
            let blank = match name.as_str() {
                "description" => "no description",
                "comments" => "no comments",
                _ => "",
            };
            let is_text = form.of.parse::<Scalar>().is_err();
            let text = kept.attribute(self.catalog(), name).or(is_text.then_some(blank));
            let value = text.and_then(|text| values::parsed(text, form));
            value.map_or(Ok(()), |value| object.set(name, value))?;
        }
        let is_column = kept.node.ty.as_ref().is_some_and(|ty| ty.starts_with("Vector"));
        if is_column && !kept.node.attributes.contains_key("description") {
            object.set("description", "no description")?;
        }
        if let Some(columns) = kept.node.columns.as_ref().filter(|_| !kept.is_stream()) {
            let is_there = |name: &&String| self.layout.objects.has(&format!("{path}/{name}"));
            object.set("colnames", columns.iter().filter(is_there).cloned().collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

fn unreadable(path: &str) -> Error {
    Error::Unfit(format!(
        "what the recording keeps of the NWB object {path} is damaged; import its file again"
    ))
}
