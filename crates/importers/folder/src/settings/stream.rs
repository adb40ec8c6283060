//! What recording.toml says about one stream.

use std::collections::{BTreeMap, HashMap};

use ca3_core::{Field, Kind, Ratio, Role, Stream, Type, units};
use ca3_ingest::describe::values::{PerField, Quaternion, Word, pairs};
use serde::Deserialize;

use super::CellType;
use super::geometry::CalibrationSettings;
use crate::table::heading::Heading;
use crate::time::TimeUnit;

/// A `[streams.NAME]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StreamSettings {
    pub kind: Option<Word<Kind>>,
    on_change: bool,
    pub rate: Option<Word<Ratio>>,
    pub clock: Option<String>,
    /// Names for the columns, in place of a header.
    pub columns: Option<Vec<String>>,
    #[serde(alias = "time")]
    pub time_column: Option<String>,
    pub end_column: Option<String>,
    pub time_unit: Option<Word<TimeUnit>>,
    pub vectors: BTreeMap<String, Vec<String>>,
    pub quaternions: BTreeMap<String, Quaternion>,
    #[serde(alias = "type")]
    pub types: PerField<CellType>,
    #[serde(alias = "unit")]
    pub units: PerField<String>,
    conversion: PerField<f64>,
    offset: PerField<f64>,
    #[serde(alias = "roles")]
    role: PerField<Word<Role>>,
    #[serde(alias = "frames")]
    frame: PerField<String>,
    calibration: Option<CalibrationSettings>,
    metadata: toml::Table,
}

impl StreamSettings {
    pub fn may_be_intervals(&self) -> bool {
        self.kind.is_none_or(|kind| kind.0 == Kind::Intervals)
    }

    /// Whether it says what a table's columns are, which then outranks what a tracker's header says.
    pub fn lays_out_columns(&self) -> bool {
        self.columns.is_some()
            || self.time_column.is_some()
            || !self.vectors.is_empty()
            || !self.quaternions.is_empty()
    }

    /// Adds the settings that mean the same for every source. `headings` are those of a table, whose
    /// types and units are already in place.
    pub fn describe(
        &self,
        stream: &mut Stream,
        headings: Option<&[Heading]>,
    ) -> Result<(), String> {
        match (stream.kind, self.kind.map(|kind| kind.0)) {
            (Kind::Signal | Kind::Events, Some(kind @ (Kind::Signal | Kind::Events))) => {
                stream.kind = kind
            }
            (Kind::Events, None) if self.on_change => stream.kind = Kind::Signal,
            (Kind::Signal | Kind::Events, Some(Kind::Intervals)) => {
                return Err("intervals need an `end_column`".into());
            }
            (found, Some(kind)) if kind != found => {
                return Err(format!("it holds {found}, not {kind}"));
            }
            _ => {}
        }
        stream.on_change = self.on_change;
        stream.rate = self.rate.map(|rate| rate.0).or(stream.rate);
        stream.metadata.extend(pairs(&self.metadata));
        if let Some(settings) = &self.calibration {
            stream.calibration = Some(settings.calibration(stream.picture.as_ref())?);
        }
        // The other fields of a camera only order its packets.
        let described = if stream.kind == Kind::Frames { 1 } else { stream.fields.len() };
        let fields = &mut stream.fields[..described];
        self.check_names(fields, headings)?;
        let texts = headings.unwrap_or_default().iter().map(|it| (&it.name, it.text.as_str()));
        let texts: HashMap<_, _> = texts.rev().collect();
        for field in fields {
            let heading = texts.get(&field.name).copied().unwrap_or_default();
            self.describe_field(field, heading, headings.is_some());
        }
        Ok(())
    }

    fn describe_field(&self, field: &mut Field, heading: &str, has_unit: bool) {
        fn pick<'a, T>(values: &'a PerField<T>, field: &Field, heading: &str) -> Option<&'a T> {
            values
                .named(&[&field.name, heading])
                .or(values.for_all().filter(|_| field.ty != Type::Text))
        }
        if let Some(text) = pick(&self.units, field, heading).filter(|_| !has_unit) {
            field.unit = units::parse(text, &field.name);
        }
        if let Some(&conversion) = pick(&self.conversion, field, heading) {
            field.conversion = vec![conversion];
        }
        if let Some(&offset) = pick(&self.offset, field, heading) {
            field.offset = vec![offset];
        }
        field.role = pick(&self.role, field, heading).map(|role| role.0).or(field.role);
        field.frame = pick(&self.frame, field, heading).cloned();
    }

    /// A setting that would have no effect is a mistake.
    fn check_names(&self, fields: &[Field], headings: Option<&[Heading]>) -> Result<(), String> {
        let has_groups = !self.vectors.is_empty() || !self.quaternions.is_empty();
        let has_types = self.types.for_all().is_some() || !self.types.names().is_empty();
        if headings.is_none() && (has_groups || has_types) {
            return Err("only a table has `types`, `vectors` and `quaternions`".into());
        }
        let means = |word: &str, name: &String| {
            word == name
                || headings.unwrap_or_default().iter().any(|it| it.name == *name && it.text == word)
        };
        let is_field = |word: &&str| fields.iter().any(|field| means(word, &field.name));
        let is_element = |word: &&str| {
            fields.iter().flat_map(|field| &field.element_names).any(|name| means(word, name))
        };
        let of_columns = [self.types.names(), self.units.names()].concat();
        let of_fields =
            [self.conversion.names(), self.offset.names(), self.role.names(), self.frame.names()];
        let mut words =
            of_columns.into_iter().filter(|word| !is_element(word)).chain(of_fields.concat());
        words.find(|word| !is_field(word)).map_or(Ok(()), |word| {
            let known =
                ca3_ingest::first_few(fields.iter().map(|field| format!("{:?}", field.name)));
            Err(format!("it has no field {word:?}, only {known}"))
        })
    }
}
