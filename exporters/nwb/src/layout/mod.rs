//! Where each value of a recording is in its file. This follows from the descriptors alone, and from
//! which streams are empty and what the [`Details`] say.

mod columns;
pub(crate) mod contents;
pub(crate) mod copies;
pub(crate) mod dates;
pub(crate) mod objects;
mod places;
mod series;
pub(crate) mod session;
pub(crate) mod spikes;
mod trial_times;

use ca3_core::{Catalog, Kind, Stream, Type};
use ca3_format::{Content, Manifest, Namespace, Result, Rule};

pub(crate) use self::columns::{ColumnNames, is_duration};
use self::objects::Objects;
use self::places::{Facts, Taken};
pub(crate) use self::places::{FieldPlaces, Home, Places, Shown};
pub(crate) use self::series::{Series, SeriesKind};
use self::spikes::{Spikes, Units};
pub(crate) use self::trial_times::{Moved, TRIAL_TIMES};

/// Version 1 had no Units, no copies and no imported objects, and kept its own columns among the trials'.
pub(crate) const OBJECTS: Rule = Rule::new("nwb-objects", 2);

pub(crate) const REFERENCE_TIME: &str = "timestamps_reference_time";
pub(crate) const MANIFEST: &str = "ca3_manifest";
pub(crate) const SCRATCH: &str = "/scratch";
pub(crate) const MISC: &str = "/processing/misc";
pub(crate) const TIMESYNC: &str = "/processing/misc/timesync";
pub(crate) const INVALID_TIMES: &str = "/intervals/invalid_times";
pub(crate) const ELECTRODES: &str = "/general/extracellular_ephys/electrodes";
pub(crate) const TICK: &str = "tick";

/// PyNWB keeps a group's attributes and its members in one name space.
const ATTRIBUTES: [&str; 5] =
    ["namespace", "neurodata_type", "object_id", "description", "colnames"];
/// NWB's datasets have four axes at most, and the first is time.
const MOST_AXES: usize = 3;

/// The name of the file.
pub(crate) fn file_name(recording: &str) -> String {
    format!("{recording}.nwb")
}

/// The name in `/scratch` of some side data.
pub(crate) fn side_name(name: &str) -> String {
    format!("ca3_{name}")
}

/// The type in which values are stored: their own, but flat if they have too many axes.
pub(crate) fn stored_type(ty: &Type) -> Type {
    match ty.shape().len() > MOST_AXES {
        true => Type::array(&[ty.element_count() as u32], ty.element().clone()),
        false => ty.clone(),
    }
}

/// Whether a signal can lack a value, so that `invalid_times` is ours.
fn has_validity(catalog: &Catalog) -> bool {
    let can_be_absent = |stream: &Stream| {
        stream.kind == Kind::Signal && stream.fields.iter().any(|field| field.validity.is_some())
    };
    catalog.streams.iter().any(can_be_absent)
}

#[derive(Debug, PartialEq)]
pub(crate) struct Layout {
    /// In catalog order. A stream with no sample has no places.
    pub streams: Vec<Option<Places>>,
    pub units: Vec<Units>,
    pub objects: Objects,
}

impl Layout {
    /// `is_revised` says whether it follows [`OBJECTS`].
    pub fn of(catalog: &Catalog, content: &Content, details: &Details, is_revised: bool) -> Self {
        let has_samples =
            |&index: &usize| content.streams.get(index).is_some_and(|it| it.samples > 0);
        let mut present: Vec<_> = (0..catalog.streams.len()).filter(has_samples).collect();
        present.sort_by_key(|&index| &catalog.streams[index].name);
        let with = |objects| Self::with(catalog, &present, details, objects);
        if !is_revised {
            return with(None);
        }
        let spikes = Spikes::streams(&details.spikes, catalog);
        let layout = with(Some(Objects::of(catalog, &present, &spikes, true)));
        let lacks_electrodes = layout.present().any(|(index, places)| {
            let mut series = places.electrical(&catalog.streams[index]);
            series.any(|(series, _)| !layout.has_own_electrodes(series))
        });
        match lacks_electrodes && layout.objects.has(ELECTRODES) {
            true => with(Some(Objects::of(catalog, &present, &spikes, false))),
            false => layout,
        }
    }

    fn with(
        catalog: &Catalog,
        present: &[usize],
        details: &Details,
        objects: Option<Objects>,
    ) -> Self {
        let (is_revised, objects) = (objects.is_some(), objects.unwrap_or_default());
        let spikes = if is_revised { &details.spikes[..] } else { &[] };
        let of_spikes = Spikes::streams(spikes, catalog);
        let kept = objects.0.iter().filter(|(path, kept)| {
            kept.is_stream() || (kept.owner.is_none() && !path.starts_with("/general/"))
        });
        let names = kept.filter(|it| objects::parent(it.0) != "/processing");
        let names: Vec<_> = names.map(|(path, _)| objects::name(path)).collect();
        let reserving = |words: &[&str]| Namespace::reserving(words.iter().chain(&names).copied());
        let mut taken = Taken {
            series: reserving(&[&ATTRIBUTES[..], &["electrodes", "models"]].concat()),
            samples: Namespace::default(),
            events: Namespace::default(),
            intervals: reserving(has_validity(catalog).then_some("invalid_times").as_slice()),
        };
        let mut streams: Vec<_> = catalog.streams.iter().map(|_| None).collect();
        for &index in present {
            let (is_spikes, restored) = (of_spikes.contains(&index), objects.of_stream(index));
            let facts = Facts { is_revised, is_spikes, moved: &details.moved, restored };
            streams[index] = Some(Places::of(&catalog.streams[index], facts, &mut taken));
        }
        let mut layout = Self { streams, units: Vec::new(), objects };
        layout.units = Units::all(catalog, &layout, spikes);
        layout
    }

    /// That of an export.
    pub fn of_manifest(manifest: &Manifest) -> Result<Self> {
        let Manifest { catalog, content, rules, .. } = manifest;
        Ok(Self::of(catalog, content, &manifest.details()?, rules.has(OBJECTS)))
    }

    /// Whether a series points into the electrodes table of the file that it was imported from.
    pub fn has_own_electrodes(&self, series: &Series) -> bool {
        self.objects.has(&format!("{}/electrodes", series.path))
    }

    /// The streams that have samples, with their positions.
    pub fn present(&self) -> impl Iterator<Item = (usize, &Places)> {
        self.streams
            .iter()
            .enumerate()
            .filter_map(|(index, places)| Some((index, places.as_ref()?)))
    }
}

/// What the manifest keeps for this target.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Details {
    /// The session's start on the clock of the rows.
    pub origin_ns: i64,
    /// Its date, if the recording fixes that.
    pub anchor: Option<String>,
    pub has_invalid_times: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<Moved>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spikes: Vec<Spikes>,
}
