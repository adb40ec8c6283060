//! Where each value of a recording is in its file. This follows from the descriptors alone, and from
//! which streams are empty and which of their fields are [`Moved`].

mod columns;
pub(crate) mod contents;
pub(crate) mod dates;
mod series;
pub(crate) mod session;
mod trial_times;

use ca3_core::{Catalog, Field, Kind, Scalar, Stream, Type};
use ca3_format::{
    Content, Manifest, Namespace, Result, VALIDITY_SUFFIX, derived_columns, stored_fields,
};
use ca3_hdf5_io::{Naming, validity_type};

pub(crate) use self::columns::{ColumnNames, is_duration};
pub(crate) use self::series::{Series, SeriesKind};
pub(crate) use self::trial_times::{Moved, TRIAL_TIMES};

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

/// The places of a recording's streams, in catalog order. One with no sample has none.
pub(crate) struct Layout {
    pub streams: Vec<Option<Places>>,
}

/// The places of one stream.
pub(crate) struct Places {
    /// The table with one row for each sample.
    pub table: String,
    /// The columns of the further times.
    pub times: Vec<String>,
    pub fields: Vec<FieldPlaces>,
    /// The ImageSeries, for a camera that gets a video.
    pub video: Option<String>,
}

pub(crate) struct FieldPlaces {
    /// The field's position in its stream.
    pub position: usize,
    pub values: Home,
    /// The column of its validity codes, and their stored type.
    pub validity: Option<(String, Type)>,
    /// The column of its instants from the session's start.
    pub moved: Option<(String, Moved)>,
}

pub(crate) enum Home {
    /// A column of the stream's table.
    Column(String),
    /// One series, or several that each hold some of the elements.
    Series(Vec<Series>),
}

/// The names given out in each of the groups that streams share.
struct Taken {
    series: Namespace,
    samples: Namespace,
    events: Namespace,
    intervals: Namespace,
}

impl Layout {
    pub fn of(catalog: &Catalog, content: &Content, moved: &[Moved]) -> Self {
        let can_be_absent = |stream: &Stream| {
            stream.kind == Kind::Signal
                && stream.fields.iter().any(|field| field.validity.is_some())
        };
        let invalid_times = catalog.streams.iter().any(can_be_absent).then_some("invalid_times");
        let mut taken = Taken {
            series: Namespace::reserving(ATTRIBUTES.into_iter().chain(["electrodes", "models"])),
            samples: Namespace::default(),
            events: Namespace::default(),
            intervals: Namespace::reserving(invalid_times),
        };
        let mut by_name: Vec<_> = catalog.streams.iter().enumerate().collect();
        by_name.sort_by_key(|(_, stream)| &stream.name);
        let mut streams: Vec<_> = catalog.streams.iter().map(|_| None).collect();
        for (index, stream) in by_name {
            let has_samples = content.streams.get(index).is_some_and(|stream| stream.samples > 0);
            streams[index] = has_samples.then(|| Places::of(stream, moved, &mut taken));
        }
        Self { streams }
    }

    /// That of an export.
    pub fn of_manifest(manifest: &Manifest) -> Result<Self> {
        Ok(Self::of(&manifest.catalog, &manifest.content, &manifest.details::<Details>()?.moved))
    }

    /// The streams that have samples, with their positions.
    pub fn present(&self) -> impl Iterator<Item = (usize, &Places)> {
        self.streams
            .iter()
            .enumerate()
            .filter_map(|(index, places)| Some((index, places.as_ref()?)))
    }
}

impl Places {
    fn of(stream: &Stream, moved: &[Moved], taken: &mut Taken) -> Self {
        let table = match stream.kind {
            Kind::Events => format!("/events/{}", taken.events.claim(&stream.name)),
            Kind::Intervals => format!("/intervals/{}", taken.intervals.claim(&stream.name)),
            _ => format!("{MISC}/{}.samples", taken.samples.claim(&stream.name)),
        };
        let mut columns = ColumnNames::of_stream(stream.kind);
        let mut place = |position: usize| {
            let field: &Field = &stream.fields[position];
            let moved = moved.iter().find(|it| it.stream == stream.name && it.field == field.name);
            let moved =
                moved.map(|it| (columns.claim(&field.name, &Scalar::F64.into()), it.clone()));
            let column = match moved {
                Some(_) => columns.claim(&format!("{}_as_recorded", field.name), &field.ty),
                None => columns.claim_field(field),
            };
            let validity = validity_type(field)
                .map(|ty| (format!("{column}{VALIDITY_SUFFIX}"), stored_type(&ty)));
            let series = series::of_field(stream, field, &mut taken.series);
            FieldPlaces {
                position,
                values: series.map_or(Home::Column(column), Home::Series),
                validity,
                moved,
            }
        };
        let fields = stored_fields(stream).map(&mut place).collect();
        let times = stream.times.iter().map(|time| columns.claim_time(time)).collect();
        let video = ca3_media::has_aligned_video(stream)
            .then(|| format!("/acquisition/{}", taken.series.claim(&stream.name)));
        Self { table, times, fields, video }
    }

    /// The paths of its series, and of all that its table can hold.
    pub fn paths(&self, stream: &Stream) -> Vec<String> {
        let fixed = ["id", "timestamp", "start_time", "stop_time", TICK];
        let fixed = fixed.iter().chain(derived_columns(stream.kind)).map(|&name| name.to_owned());
        let mut columns: Vec<_> = fixed.chain(self.times.clone()).collect();
        for field in &self.fields {
            if let Home::Column(name) = &field.values {
                let ty = stored_type(&stream.fields[field.position].ty);
                columns.extend(Naming::Table.paths(name, &ty));
            }
            columns.extend(field.moved.iter().map(|(name, _)| name.clone()));
            columns.extend(field.validity.iter().map(|(name, _)| name.clone()));
        }
        let series = self.series().map(|(_, series)| &series.path).chain(&self.video).cloned();
        columns.iter().map(|name| format!("{}/{name}", self.table)).chain(series).collect()
    }

    /// Its series, each with the field that it holds.
    pub fn series(&self) -> impl Iterator<Item = (&FieldPlaces, &Series)> {
        self.fields.iter().flat_map(|field| {
            let series = if let Home::Series(series) = &field.values { &series[..] } else { &[] };
            series.iter().map(move |series| (field, series))
        })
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
}
