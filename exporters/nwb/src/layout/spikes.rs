//! Which streams hold spikes, and the Units tables that show them.

use std::collections::BTreeMap;

use ca3_core::{Catalog, Field, Kind, Stream, Type};
use ca3_format::{Error, ExportOptions, Job, Result};
use ca3_hdf5_io::Naming;
use ca3_ingest::heading::words;
use ca3_ingest::spikes::{is_named_for_spikes, unit_field};
use serde::{Deserialize, Serialize};

use super::objects::node::{TYPE, lookup};
use super::{ColumnNames, Layout, MISC, stored_type};

/// The fields of an imported Units table. It has the second only if its ids repeat.
pub(crate) const UNIT: &str = "unit";
pub(crate) const UNIT_ROW: &str = "unit_row";
const SETTING: &str = "spikes";
const UNITS: &str = "/units";
/// The columns that any table may get.
const OWN: [&str; 6] = [
    "spike_times",
    "spike_times_index",
    "unit_name",
    "electrodes",
    "electrodes_index",
    "electrode_group",
];
/// What else has a meaning to NWB or to pynapple.
const TAKEN: [&str; 7] =
    ["obs_intervals", "waveform_mean", "waveform_sd", "waveforms", "rate", "id", "description"];

/// A stream of spikes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Spikes {
    stream: String,
    /// The field that names each spike's unit. Without one the stream is one unit.
    unit: Option<String>,
}

/// What the user says of a stream.
#[derive(Deserialize)]
#[serde(untagged, expecting = "each stream takes the name of its column of units, true or false")]
pub(crate) enum Said {
    Column(String),
    IsOneUnit(bool),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Units {
    pub path: String,
    /// Each with the position of its field of units.
    pub streams: Vec<(usize, Option<usize>)>,
    /// Whether its rows and its other columns are those of an imported table.
    pub is_restored: bool,
    /// The columns of the fields that all its streams have, each with that of the first.
    pub fields: Vec<(String, Field)>,
    /// The columns of the metadata of streams that are one unit, with their keys.
    pub facts: Vec<(String, String)>,
}

impl Spikes {
    pub fn said(options: &ExportOptions) -> Result<BTreeMap<String, Said>> {
        Ok(options.setting(SETTING)?.unwrap_or_default())
    }

    pub fn find(job: &Job<'_>) -> Result<Vec<Self>> {
        let (mut said, mut found) = (Self::said(job.options)?, Vec::new());
        for stream in &job.source.recording.catalog().streams {
            let unit = match said.remove(&stream.name) {
                None => recognised(stream),
                Some(Said::IsOneUnit(false)) => None,
                Some(_) if !matches!(stream.kind, Kind::Signal | Kind::Events) => {
                    return Err(unfit(stream, &format!("it holds {}", stream.kind)));
                }
                Some(Said::IsOneUnit(true)) => Some(None),
                Some(Said::Column(name)) => Some(Some(column(stream, &name)?)),
            };
            let Some(unit) = unit else { continue };
            let plan = job.source.alignment.plan().streams.get(&stream.name);
            if stream.kind == Kind::Signal && plan.is_some_and(|plan| !plan.shifts.is_empty()) {
                let problem = "its times go back, as they do where each unit's spikes follow the last one's, \
                               and that was taken for a step of its clock. Give --keep-steps";
                return Err(unfit(stream, problem));
            }
            let unit = unit.map(|at| stream.fields[at].name.clone());
            found.push(Self { stream: stream.name.clone(), unit });
        }
        said.keys()
            .for_each(|name| job.warn(format!("[{SETTING}] names {name:?}, which is no stream")));
        Ok(found)
    }

    pub(super) fn streams(all: &[Self], catalog: &Catalog) -> Vec<usize> {
        all.iter().filter_map(|spikes| catalog.stream_index(&spikes.stream)).collect()
    }

    /// The positions of its stream and of its field.
    fn locate(&self, catalog: &Catalog) -> Option<(usize, Option<usize>)> {
        let stream = catalog.stream_index(&self.stream)?;
        let mut fields = catalog.streams[stream].fields.iter();
        Some((stream, fields.position(|field| Some(&field.name) == self.unit.as_ref())))
    }
}

fn unfit(stream: &Stream, problem: &str) -> Error {
    Error::Unfit(format!("the stream {:?} cannot give spike times: {problem}", stream.name))
}

fn column(stream: &Stream, name: &str) -> Result<usize> {
    let is_label = |field: &Field| matches!(field.ty, Type::Scalar(_) | Type::Text);
    let found = stream.fields.iter().position(|field| field.name == name && is_label(field));
    found.ok_or_else(|| {
        let known = stream.fields.iter().filter(|field| is_label(field));
        let known: Vec<_> = known.map(|field| &field.name).collect();
        unfit(stream, &format!("it has no column {name:?}; in [{SETTING}], name one of {known:?}"))
    })
}

/// `Some` for spikes, with their field of units.
fn recognised(stream: &Stream) -> Option<Option<usize>> {
    let position = |name| stream.fields.iter().position(|field| field.name == name);
    if !matches!(stream.kind, Kind::Signal | Kind::Events) || stream.on_change {
        return None;
    } else if lookup(&stream.metadata, TYPE).is_some() {
        let is_units = lookup(&stream.metadata, TYPE) == Some("Units")
            || stream.metadata.iter().any(|(key, _)| key.starts_with("spike_times/"));
        return position(UNIT_ROW).or(position(UNIT)).filter(|_| is_units).map(Some);
    }
    let is_numbered = words(&stream.name).first().is_some_and(|word| {
        ["unit", "cluster", "neuron"].contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()))
    });
    let is_times = stream.fields.is_empty() && (is_named_for_spikes(&stream.name) || is_numbered);
    let is_one_unit = stream.kind == Kind::Events && (unit_of(&stream.name).is_some() || is_times);
    if is_one_unit { Some(None) } else { unit_field(&stream.name, stream.fields.iter()).map(Some) }
}

/// Whether a field is shown as floats in its unit, since a column has no scale and no validity.
pub(crate) fn is_converted(field: &Field) -> bool {
    let is_scaled = !field.conversion.is_empty() || !field.offset.is_empty();
    field.ty.scalar().is_some() && (is_scaled || field.validity.is_some())
}

/// Whether two streams' fields can share a column.
fn is_alike(a: &Field, b: &Field) -> bool {
    (&a.name, &a.ty, &a.unit, is_converted(a)) == (&b.name, &b.ty, &b.unit, is_converted(b))
}

/// What follows `spikes/` in a stream's name.
pub(crate) fn unit_of(name: &str) -> Option<&str> {
    name.strip_prefix("spikes/").or_else(|| Some(name.split_once("/spikes/")?.1))
}

impl Units {
    /// One for each imported table, and one for all other spikes.
    pub(super) fn all(catalog: &Catalog, layout: &Layout, spikes: &[Spikes]) -> Vec<Self> {
        let mut streams: Vec<_> = spikes.iter().filter_map(|it| it.locate(catalog)).collect();
        let name = |stream: usize| &catalog.streams[stream].name;
        streams.sort_by(|a, b| ca3_ingest::natural_order(name(a.0), name(b.0)));
        let (mut all, mut others) = (Vec::new(), Vec::new());
        for stream in streams {
            match layout.objects.of_stream(stream.0).filter(|(_, node)| node.is_a("Units")) {
                Some((path, _)) => all.push(Self::new(catalog, path.into(), vec![stream], true)),
                None => others.push(stream),
            }
        }
        if others.iter().any(|&(stream, _)| layout.streams[stream].is_some()) {
            let path =
                if layout.objects.has(UNITS) { format!("{MISC}{UNITS}") } else { UNITS.into() };
            all.push(Self::new(catalog, path, others, false));
        }
        all
    }

    fn new(
        catalog: &Catalog,
        path: String,
        streams: Vec<(usize, Option<usize>)>,
        is_restored: bool,
    ) -> Self {
        let mut names = ColumnNames::reserving(OWN.into_iter().chain(TAKEN));
        let mut claim = |name: &str, ty: &Type| match OWN.contains(&name) || TAKEN.contains(&name) {
            _ if is_restored => name.to_owned(),
            true => names.claim(&format!("{name}_as_given"), ty),
            false => names.claim(name, ty),
        };
        let is_shared = |field: &Field| {
            streams.iter().all(|&(stream, unit)| {
                let fields = catalog.streams[stream].fields.iter().enumerate();
                fields.filter(|(at, _)| Some(*at) != unit).any(|(_, other)| is_alike(other, field))
            })
        };
        let has_one_leaf = |field: &Field| {
            let paths = Naming::Table.paths("", &field.ty);
            paths.iter().all(|path| !path.contains('.')) && stored_type(&field.ty) == field.ty
        };
        let fields = catalog.streams[streams[0].0].fields.iter();
        let fields = fields.filter(|it| is_shared(it) && has_one_leaf(it));
        let fields = fields.filter(|field| !(is_restored && field.name == UNIT));
        let fields = fields.map(|it| (claim(&it.name, &Type::list(it.ty.clone())), it.clone()));
        let fields = fields.collect();
        let mut facts: Vec<(String, String)> = Vec::new();
        for &(stream, _) in streams.iter().filter(|(_, unit)| unit.is_none()) {
            for (key, _) in &catalog.streams[stream].metadata {
                if !key.starts_with("ca3.") && !facts.iter().any(|(_, known)| known == key) {
                    facts.push((claim(key, &Type::Text), key.clone()));
                }
            }
        }
        Self { path, streams, is_restored, fields, facts }
    }

    /// The paths of all the columns that it can have, besides an imported table's.
    pub fn paths(&self) -> impl Iterator<Item = String> {
        let ragged = |(name, field): &(String, Field)| {
            Naming::Table.paths(name, &Type::list(field.ty.clone()))
        };
        let own = if self.is_restored { &OWN[..2] } else { &OWN };
        let own = own.iter().chain(&["id"]).map(|&name| name.to_owned());
        let facts = self.facts.iter().map(|(name, _)| name.clone());
        let names = own.chain(facts).chain(self.fields.iter().flat_map(ragged));
        names.map(|name| format!("{}/{name}", self.path))
    }
}
