//! The electrodes table: one row for each channel of every ElectricalSeries.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, StringArray};
use ca3_core::{Attribute, Field, Scalar, Stream, Type, Unit, units};
use ca3_format::{Namespace, Result};
use ca3_hdf5_io::{Group, Object};

use super::Contents;
use super::pass::Pass;
use super::table::{DynamicTable, Heading};
use crate::layout::objects::parent;
use crate::layout::{ColumnNames, ELECTRODES, Series};

/// NWB's numeric columns, with the units that it fixes for them.
pub(crate) const MEASURES: [(&str, &str); 7] = [
    ("x", "um"),
    ("y", "um"),
    ("z", "um"),
    ("rel_x", "um"),
    ("rel_y", "um"),
    ("rel_z", "um"),
    ("imp", "Ohm"),
];
const OPTIONAL_TEXTS: [&str; 2] = ["filtering", "reference"];
const ALWAYS: [&str; 4] = ["location", "group", "group_name", "channel_name"];
pub(crate) const OFFSET: &str = "offset";
const UNKNOWN: &str = "unknown";

/// The table, and the rows of each series by its path.
#[derive(Default)]
pub(super) struct Electrodes {
    table: Option<Group>,
    rows: HashMap<String, Vec<i64>>,
    /// The name and the group of each row.
    channels: Vec<(String, Group)>,
}

struct Electrode<'a> {
    stream: &'a Stream,
    field: &'a Field,
    element: usize,
}

/// A column of the fields' attributes: its name, its unit and whether it holds text.
type Key<'a> = (&'a str, Option<&'a str>, bool);

impl Electrodes {
    /// Points a series at its rows.
    pub fn region(&self, pass: &Pass<'_>, series: &Series) -> Result<()> {
        let Some(rows) = self.rows.get(&series.path) else { return Ok(()) };
        self.point(pass, &series.path, rows, "The electrode of each column of the data.")
    }

    /// Gives the group at `path` its `electrodes`.
    pub fn point(
        &self,
        pass: &Pass<'_>,
        path: &str,
        rows: &[i64],
        description: &str,
    ) -> Result<()> {
        let region = pass.value(&format!("{path}/electrodes"), rows)?;
        pass.mark(&region, "DynamicTableRegion")?;
        pass.remark(&region, "description", description)?;
        self.table.iter().try_for_each(|table| pass.reference(&region, "table", table))
    }

    /// The row and the group of the only channel with a name.
    pub fn named(&self, name: &str) -> Option<(i64, &Group)> {
        let found = (0..).zip(&self.channels).filter(|(_, (known, _))| known == name);
        ca3_ingest::only(found).map(|(row, (_, group))| (row, group))
    }
}

impl<'a> Electrode<'a> {
    fn text(&self, name: &str) -> Option<&'a str> {
        let attribute = self.field.attributes.iter().find(|attribute| attribute.name == name)?;
        attribute.texts.get(self.element).map(String::as_str).filter(|text| !text.is_empty())
    }

    fn number(&self, key: Key<'_>) -> Option<f64> {
        self.field.attributes.iter().find_map(|attribute| {
            let (own, factor) = column_of(attribute);
            Some(attribute.numbers.get(self.element).filter(|_| own == key)? * factor)
        })
    }

    fn name(&self) -> String {
        let is_column = self.field.ty.shape().is_empty()
            && self.field.attributes.iter().all(|fact| fact.name != "location");
        let name =
            self.field.element_names.get(self.element).or(is_column.then_some(&self.field.name));
        name.cloned().unwrap_or(self.element.to_string())
    }
}

/// The column that an attribute goes in, and the factor into that column's unit.
fn column_of(attribute: &Attribute) -> (Key<'_>, f64) {
    let (name, unit) = (attribute.name.as_str(), attribute.unit.as_ref());
    let fixed = MEASURES.iter().find(|(known, _)| *known == name && attribute.texts.is_empty());
    let converted = fixed.and_then(|&(_, fixed)| match unit? {
        Unit::Ucum(code) => Some(((name, Some(fixed), false), units::factor(code, fixed)?)),
        _ => None,
    });
    converted.unwrap_or(((name, unit.map(Unit::text), !attribute.texts.is_empty()), 1.0))
}

/// An attribute gets one of NWB's own columns only if it is certain to mean the same.
fn heading(key @ (name, unit, is_text): Key<'_>, names: &mut ColumnNames) -> Heading {
    let ty = if is_text { Type::Text } else { Scalar::F64.into() };
    let is_standard = MEASURES.iter().any(|&(name, unit)| key == (name, Some(unit), false))
        || OPTIONAL_TEXTS.iter().any(|&name| key == (name, None, true));
    let column = match (is_standard, standard_names().any(|known| known == name)) {
        (true, _) => name.to_owned(),
        (false, true) => names.claim(&format!("{name}_as_given"), &ty),
        (false, false) => names.claim(name, &ty),
    };
    let unit = unit.map_or(String::new(), |unit| format!(", in {unit}"));
    Heading::derived(&column, ty, format!("The electrode's {name}{unit}."))
}

fn standard_names<'a>() -> impl Iterator<Item = &'a str> {
    MEASURES.into_iter().map(|(name, _)| name).chain(OPTIONAL_TEXTS).chain(ALWAYS)
}

fn texts(cells: impl Iterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(cells))
}

impl Contents<'_> {
    pub(super) fn electrodes(&self) -> Result<Electrodes> {
        let (mut all, mut rows) = (Vec::new(), HashMap::new());
        for (index, places) in self.layout.present() {
            let stream = self.descriptor(index);
            for (series, elements) in places.electrical(stream) {
                if self.layout.has_own_electrodes(series) {
                    continue;
                }
                let first = all.len() as i64;
                all.extend(elements.into_iter().map(|(field, element)| Electrode {
                    stream,
                    field: &stream.fields[field],
                    element,
                }));
                rows.insert(series.path.clone(), (first..all.len() as i64).collect());
            }
        }
        if all.is_empty() {
            return Ok(Electrodes::default());
        }
        let groups = self.electrode_groups(&all)?;
        let table = Some(self.electrodes_table(&all, &groups)?);
        Ok(Electrodes {
            table,
            rows,
            channels: all.iter().map(Electrode::name).zip(groups).collect(),
        })
    }

    fn electrodes_table(&self, all: &[Electrode<'_>], groups: &[Group]) -> Result<Group> {
        let pass = self.pass;
        let mut headings = vec![
            Heading::derived("location", Type::Text, "Where the electrode is."),
            Heading::derived("group_name", Type::Text, "The name of its group."),
            Heading::derived("channel_name", Type::Text, "Its name, or its place in its field."),
        ];
        let mut columns = vec![
            texts(all.iter().map(|electrode| electrode.text("location").unwrap_or(UNKNOWN))),
            texts(groups.iter().map(|group| group.path().rsplit('/').next().unwrap_or_default())),
            texts(all.iter().map(Electrode::name)),
        ];
        let attributes = all.iter().flat_map(|electrode| &electrode.field.attributes);
        let mut keys: Vec<_> = attributes.map(|attribute| column_of(attribute).0).collect();
        keys.retain(|key| !matches!(key, ("location" | "group_name", _, true)));
        keys.sort_unstable();
        keys.dedup();
        let mut names = ColumnNames::reserving(standard_names());
        for key @ (name, _, is_text) in keys {
            // SpikeInterface takes a column of that name for volts to add.
            let key_of_column = if self.is_revised && name == OFFSET {
                ("offset_as_given", key.1, is_text)
            } else {
                key
            };
            headings.push(heading(key_of_column, &mut names));
            columns.push(match is_text {
                true => texts(all.iter().map(|electrode| electrode.text(name).unwrap_or(""))),
                false => Arc::new(all.iter().map(|it| it.number(key)).collect::<Float64Array>()),
            });
        }
        let description = "One row for each channel of the electrical series.";
        let group = pass.group(ELECTRODES, "ElectrodesTable", Some(description))?;
        let mut table = DynamicTable::new(pass, group, "the electrodes", headings)?;
        table.append_derived(columns)?;
        if pass.is_writing() {
            let targets: Vec<&Object> = groups.iter().map(|group| &**group).collect();
            let column = pass.root().write_references(&format!("{ELECTRODES}/group"), &targets)?;
            pass.mark(&column, "VectorData")?;
            column.set("description", "The electrode's group.")?;
            table.also_list("group");
        }
        table.finish()
    }

    /// Each electrode's group: by its attribute `group_name`, or else by its stream.
    fn electrode_groups(&self, all: &[Electrode<'_>]) -> Result<Vec<Group>> {
        let (pass, mut made) = (self.pass, BTreeMap::<&str, Group>::new());
        let (mut names, mut devices) =
            (Namespace::reserving(["electrodes"]), Namespace::reserving(["models"]));
        let mut groups = Vec::new();
        for electrode in all {
            let name = electrode.text("group_name").unwrap_or(&electrode.stream.name);
            let imported = format!("{}/{name}", parent(ELECTRODES));
            if self.layout.objects.0.get(&imported).is_some_and(|it| it.node.is_a("ElectrodeGroup"))
            {
                made.insert(name, pass.root().group(&imported)?);
            } else if !made.contains_key(name) {
                let device = format!("/general/devices/{}", devices.claim(name));
                let device =
                    pass.group(&device, "Device", Some(&format!("What recorded {name:?}.")))?;
                let path = format!("/general/extracellular_ephys/{}", names.claim(name));
                let description = format!("The electrodes of {name:?}.");
                let group = pass.group(&path, "ElectrodeGroup", Some(&description))?;
                pass.remark(&group, "location", UNKNOWN)?;
                pass.link(&format!("{path}/device"), &device)?;
                made.insert(name, group);
            }
            groups.extend(made.get(name).cloned());
        }
        Ok(groups)
    }
}
