//! The places of one stream.

use ca3_core::{Field, Kind, Scalar, Stream, Type};
use ca3_format::{Namespace, VALIDITY_SUFFIX, derived_columns, stored_fields};
use ca3_hdf5_io::{Naming, validity_type};

use super::copies::{self, Drawn, Element, Replica};
use super::objects::node::Node;
use super::{ColumnNames, MISC, Moved, Series, SeriesKind, TICK, series, stored_type};

#[derive(Debug, PartialEq)]
pub(crate) struct Places {
    /// The table with one row for each sample.
    pub table: String,
    /// The columns of the further times.
    pub times: Vec<String>,
    pub fields: Vec<FieldPlaces>,
    /// The ImageSeries, for a camera that gets a video.
    pub video: Option<String>,
    /// The TimeIntervals of intervals, unless that is `table`.
    pub intervals: Option<String>,
    pub copies: Vec<Replica>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct FieldPlaces {
    /// The field's position in its stream.
    pub position: usize,
    pub values: Home,
    /// The column of its validity codes, and their stored type.
    pub validity: Option<(String, Type)>,
    /// Its column in the TimeIntervals.
    pub shown: Option<(String, Shown)>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Home {
    /// A column of the stream's table.
    Column(String),
    /// The path of a column of the TimeIntervals, or of a series' `control`.
    Elsewhere(String),
    /// One series, or several that each hold some of the elements.
    Series(Vec<Series>),
}

/// How a TimeIntervals shows a field.
#[derive(Debug, PartialEq)]
pub(crate) enum Shown {
    AsStored,
    /// As instants from the session's start.
    Moved(Moved),
    /// As floats, since integers have no way to say that a value is absent.
    Floats,
    /// As the ids of an imported table.
    Ids,
    /// As references to stretches of series.
    Stretches,
}

/// The names given out in each of the groups that streams share.
pub(super) struct Taken {
    pub series: Namespace,
    pub samples: Namespace,
    pub events: Namespace,
    pub intervals: Namespace,
}

/// What is known of a stream besides its descriptor.
#[derive(Clone, Copy)]
pub(super) struct Facts<'a> {
    pub is_revised: bool,
    pub is_spikes: bool,
    pub moved: &'a [Moved],
    /// Its path and node, if it is written as it was imported.
    pub restored: Option<(&'a str, &'a Node)>,
}

impl Places {
    pub(super) fn of(stream: &Stream, facts: Facts<'_>, taken: &mut Taken) -> Self {
        let own_path = facts.restored.map(|(path, _)| path.to_owned());
        let intervals = (stream.kind == Kind::Intervals).then(|| {
            let path = own_path.clone();
            path.unwrap_or_else(|| format!("/intervals/{}", taken.intervals.claim(&stream.name)))
        });
        let table = match &intervals {
            Some(path) if !facts.is_revised => path.clone(),
            None if stream.kind == Kind::Events && !facts.is_spikes => {
                format!("/events/{}", taken.events.claim(&stream.name))
            }
            _ => format!("{MISC}/{}.samples", taken.samples.claim(&stream.name)),
        };
        let mut places = Self {
            intervals: intervals.filter(|_| facts.is_revised),
            table,
            times: Vec::new(),
            fields: Vec::new(),
            video: None,
            copies: Vec::new(),
        };
        let kind = if facts.is_spikes { Kind::Signal } else { stream.kind };
        let mut columns = ColumnNames::of_stream(kind, derived_columns(stream.kind));
        places.place_fields(stream, facts, &mut columns);
        places.times = stream.times.iter().map(|time| columns.claim_time(time)).collect();
        if !facts.is_spikes {
            places.place_series(stream, facts, &mut taken.series);
        }
        places.video = ca3_media::has_aligned_video(stream).then(|| {
            own_path.unwrap_or_else(|| format!("/acquisition/{}", taken.series.claim(&stream.name)))
        });
        places
    }

    fn place_fields(&mut self, stream: &Stream, facts: Facts<'_>, columns: &mut ColumnNames) {
        let mut of_intervals = ColumnNames::of_intervals(facts.restored.is_some());
        for position in stored_fields(stream) {
            let field = &stream.fields[position];
            let mut moved = facts.moved.iter();
            let moved = moved.find(|it| it.stream == stream.name && it.field == field.name);
            let shown = match (moved, &self.intervals) {
                (Some(moved), table) => {
                    let names = if table.is_some() { &mut of_intervals } else { &mut *columns };
                    Some((
                        names.claim(&field.name, &Scalar::F64.into()),
                        Shown::Moved(moved.clone()),
                    ))
                }
                (None, Some(_)) => Some(show(field, facts.restored.is_some(), &mut of_intervals)),
                (None, None) => None,
            };
            let column = match moved {
                Some(_) => columns.claim(&format!("{}_as_recorded", field.name), &field.ty),
                None => columns.claim_field(field),
            };
            let validity = validity_type(field)
                .map(|ty| (format!("{column}{VALIDITY_SUFFIX}"), stored_type(&ty)));
            let values = match (&shown, &self.intervals) {
                (Some((name, Shown::AsStored)), Some(table)) => {
                    Home::Elsewhere(format!("{table}/{name}"))
                }
                _ => Home::Column(column),
            };
            self.fields.push(FieldPlaces { position, values, validity, shown });
        }
    }

    fn place_series(&mut self, stream: &Stream, facts: Facts<'_>, taken: &mut Namespace) {
        let mut restored = facts
            .restored
            .filter(|_| self.intervals.is_none())
            .and_then(|(path, node)| series::restored(stream, node.ty.as_deref()?, path));
        let is_free = facts.is_revised && facts.restored.is_none();
        if stream.kind == Kind::Events {
            self.copies
                .extend(restored.take().map(|series| Replica { series, of: Drawn::Stored(0) }));
            self.copies
                .extend(is_free.then(|| copies::markers(stream, taken)).into_iter().flatten());
        }
        if stream.kind != Kind::Signal {
            return;
        }
        let electrodes = if is_free { copies::electrode_columns(stream) } else { Vec::new() };
        for FieldPlaces { position, values, .. } in &mut self.fields {
            let field = &stream.fields[*position];
            let is_control = field.name == "control"
                && field.ty == Scalar::U8.into()
                && field.validity.is_none();
            if let Some(series) = restored.take() {
                *values = Home::Series(vec![series]);
            } else if let Some((path, _)) = facts.restored.filter(|_| is_control) {
                *values = Home::Elsewhere(format!("{path}/control"));
            } else if let Some(copy) =
                is_free.then(|| copies::with_offsets(stream, *position, taken)).flatten()
            {
                self.copies.push(copy);
            } else if let Some(series) =
                series::of_field(stream, field, electrodes == [*position], taken)
            {
                *values = Home::Series(series);
            }
        }
        self.copies.extend(copies::electrodes(stream, &electrodes, taken));
        if is_free {
            self.copies.extend(copies::gaze(stream, taken));
        }
    }

    /// The paths of its series, and of all that its tables can hold.
    pub fn paths(&self, stream: &Stream) -> Vec<String> {
        let fixed = ["id", "timestamp", "start_time", "stop_time", TICK];
        let own = fixed.iter().chain(derived_columns(stream.kind)).map(|&name| name.to_owned());
        let mut columns: Vec<_> = own.chain(self.times.clone()).collect();
        let mut shown = ["id", "start_time", "stop_time"].map(str::to_owned).to_vec();
        for field in &self.fields {
            let ty = stored_type(&stream.fields[field.position].ty);
            if let Home::Column(name) = &field.values {
                columns.extend(Naming::Table.paths(name, &ty));
            }
            if let Some((name, _)) = &field.shown {
                shown.extend(Naming::Table.paths(name, &ty));
                shown.extend([name.clone(), format!("{name}_index")]);
            }
            columns.extend(field.validity.iter().map(|(name, _)| name.clone()));
        }
        let intervals = self.intervals.as_ref().unwrap_or(&self.table);
        let series =
            self.series().map(|(_, series)| series).chain(self.copies.iter().map(|it| &it.series));
        let series = series.map(|series| &series.path).chain(&self.video).cloned();
        let shown = shown.iter().map(|name| format!("{intervals}/{name}"));
        columns
            .iter()
            .map(|name| format!("{}/{name}", self.table))
            .chain(shown)
            .chain(series)
            .collect()
    }

    /// The series that hold its values, each with its field.
    pub fn series(&self) -> impl Iterator<Item = (&FieldPlaces, &Series)> + Clone {
        self.fields.iter().flat_map(|field| {
            let series = if let Home::Series(series) = &field.values { &series[..] } else { &[] };
            series.iter().map(move |series| (field, series))
        })
    }

    /// Its ElectricalSeries, each with its channels.
    pub fn electrical(&self, stream: &Stream) -> impl Iterator<Item = (&Series, Vec<Element>)> {
        let own = self.series().map(|(&FieldPlaces { position, .. }, series)| {
            let elements = series.elements(stream.fields[position].ty.element_count());
            (series, elements.into_iter().map(|element| (position, element)).collect())
        });
        let copies = self.copies.iter().map(|copy| (&copy.series, copy.elements(stream)));
        own.chain(copies).filter(|(series, _)| series.kind == SeriesKind::Electrical)
    }
}

fn show(field: &Field, is_restored: bool, names: &mut ColumnNames) -> (String, Shown) {
    let is_integers = field.ty.scalar().is_some_and(|scalar| !scalar.is_float());
    let is_stretches = matches!(&field.ty, Type::List(item)
        if item.members().iter().map(|it| it.name.as_str()).eq(["idx_start", "count", "timeseries"]));
    match field.name.as_str() {
        "id" if is_restored && is_integers && field.ty.shape().is_empty() => {
            ("id".into(), Shown::Ids)
        }
        "timeseries" if is_restored && is_stretches => ("timeseries".into(), Shown::Stretches),
        name if is_integers && field.validity.is_some() => {
            (names.claim(name, &Type::array(&field.ty.shape(), Scalar::F64)), Shown::Floats)
        }
        _ => (names.claim_field(field), Shown::AsStored),
    }
}
