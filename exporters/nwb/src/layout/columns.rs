//! The names of a table's columns.

use ca3_core::{Field, Kind, Scalar, TimeColumn, Type, Unit};
use ca3_format::{Namespace, VALIDITY_SUFFIX};
use ca3_hdf5_io::Naming;

use super::{ATTRIBUTES, TICK};

const OF_ANY_TABLE: [&str; 3] = ["id", "columns", "meanings_tables"];
const OF_INTERVALS: [&str; 6] =
    ["start_time", "stop_time", "tags", "tags_index", "timeseries", "timeseries_index"];

/// Gives out the column names of one table.
pub(crate) struct ColumnNames {
    kind: Kind,
    /// Whether the names were those of an NWB table.
    is_restored: bool,
    taken: Namespace,
}

impl ColumnNames {
    /// For a table whose own columns are `words`.
    pub fn reserving<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let words = words.into_iter().chain(ATTRIBUTES).chain(OF_ANY_TABLE);
        Self { kind: Kind::Signal, is_restored: false, taken: Namespace::reserving(words) }
    }

    pub(super) fn of_stream(kind: Kind, derived: &[&str]) -> Self {
        let of_nwb: &[&str] = match kind {
            Kind::Events => &["timestamp", "duration", "annotation", "source_description"],
            Kind::Intervals => &OF_INTERVALS,
            _ => &["timestamp"],
        };
        let words = of_nwb.iter().chain(derived).chain(&[TICK]);
        Self { kind, ..Self::reserving(words.copied()) }
    }

    /// For a TimeIntervals with none of our columns.
    pub(super) fn of_intervals(is_restored: bool) -> Self {
        Self { kind: Kind::Intervals, is_restored, ..Self::reserving(OF_INTERVALS) }
    }

    /// A field that is just what NWB means by one of its optional columns becomes that column.
    pub(super) fn claim_field(&mut self, field: &Field) -> String {
        let is_standard = match (self.kind, field.name.as_str()) {
            (Kind::Events, "annotation") => field.ty == Type::Text,
            (Kind::Events, _) => is_duration(field),
            (Kind::Intervals, "tags") => field.ty == Type::list(Type::Text),
            _ => false,
        };
        if is_standard && field.validity.is_none() {
            return field.name.clone();
        }
        self.claim(&field.name, &field.ty)
    }

    pub(super) fn claim_time(&mut self, time: &TimeColumn) -> String {
        self.claim(&time.name, &Scalar::I64.into())
    }

    pub fn claim(&mut self, name: &str, ty: &Type) -> String {
        // Readers take a column of intervals that ends in `_time` for seconds.
        let is_float = matches!(ty, Type::Scalar(scalar) if scalar.is_float());
        let guards_time = self.kind == Kind::Intervals && !is_float && !self.is_restored;
        let column = |safe: &str| match safe.strip_suffix("_time") {
            Some(stem) if guards_time => format!("{stem}%5Ftime"),
            _ => safe.to_owned(),
        };
        column(&self.taken.claim_with(name, |safe| {
            let column = column(safe);
            let mut names = Naming::Table.paths(&column, ty);
            // Readers take `a_index` for the index of `a`, if there is an `a`.
            names.extend(names.clone().iter().map(|name| format!("{name}_index")));
            names.extend([format!("{column}{VALIDITY_SUFFIX}"), column]);
            names
        }))
    }
}

/// Whether a field of events is NWB's `duration`.
pub(crate) fn is_duration(field: &Field) -> bool {
    field.name == "duration"
        && matches!(field.ty, Type::Scalar(Scalar::F32 | Scalar::F64))
        && field.unit == Some(Unit::ucum("s"))
        && field.scale(0) == (1.0, 0.0)
}
