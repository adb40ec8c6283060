//! Tables whose rows have times: intervals, events and the spikes of units.

use std::collections::HashSet;

use ca3_core::{Field, Kind, Ratio, Scalar, Stream, units};
use ca3_format::Result;
use ca3_hdf5_io::{Dataset, Group};

use super::rows::{self, Rows, Values};
use super::times::Times;
use super::{CLOCK, Reading, constants};
use crate::layout::spikes::{UNIT, UNIT_ROW};

const SPIKES: [&str; 2] = ["spike_times", "spike_times_index"];
/// Whatever the lengths of their lists.
const NOT_PER_SPIKE: [&str; 5] = ["spike_times", "electrodes", "obs_intervals", UNIT, UNIT_ROW];

impl Reading {
    pub(super) fn intervals(&mut self, table: &Group, name: &str) -> Result<Rows> {
        let ends = Some(Times::stamps(table.dataset("stop_time")?)?);
        let stream = Stream::intervals(name, CLOCK, Ratio::NANOSECOND, Vec::new());
        Ok(Rows { ends, ..self.table(table, stream, &["start_time", "stop_time"])? })
    }

    pub(super) fn events(&mut self, table: &Group, name: &str) -> Result<Rows> {
        self.table(
            table,
            Stream::events(name, CLOCK, Ratio::NANOSECOND, Vec::new()),
            &["timestamp"],
        )
    }

    /// One event for each spike, unit after unit, with the unit's id.
    pub(super) fn spikes(&mut self, table: &Group, name: &str) -> Result<Rows> {
        let (times, index) = (table.dataset(SPIKES[0])?, table.dataset(SPIKES[1])?);
        let (ends, ids) = (integers::<u64>(&index)?, integers::<i64>(&table.dataset("id")?)?);
        if ends.len() != ids.len() || !ends.is_sorted() {
            return Err(index.error("it does not rise with one entry for each unit"));
        }
        let mut fields = vec![Field::new(UNIT, Scalar::I64)];
        let mut values = vec![Values::Owners { ends: ends.clone(), ids: ids.clone() }];
        let mut used = SPIKES.map(str::to_owned).to_vec();
        if self.keeper.is_on {
            if ids.iter().collect::<HashSet<_>>().len() < ids.len() {
                fields.push(Field::new(UNIT_ROW, Scalar::I64));
                values.push(Values::Owners {
                    ends: ends.clone(),
                    ids: (0..ids.len() as i64).collect(),
                });
            }
            let listed = table.attribute("colnames")?;
            for name in listed.iter().flat_map(|names| names.texts().unwrap_or_default()) {
                if let Some((field, column)) = self.per_spike(table, name, &ends, &mut used)? {
                    fields.push(field);
                    values.push(column);
                }
            }
        }
        let mut stream = Stream::events(name, CLOCK, Ratio::NANOSECOND, fields);
        stream.metadata = self.keeper.rest(table, "", &used, &mut self.notes)?;
        stream.metadata.extend(constants::attributes(
            &times,
            "spike_times/",
            &[],
            &mut self.notes,
        )?);
        Ok(Rows { stream, group: table.clone(), times: Times::stamps(times)?, ends: None, values })
    }

    /// A column of units as a field, if it has a value for each spike.
    fn per_spike(
        &mut self,
        table: &Group,
        name: &str,
        ends: &[u64],
        used: &mut Vec<String>,
    ) -> Result<Option<(Field, Values)>> {
        let Ok((names, mut indexes)) = indexes(table, name) else { return Ok(None) };
        let by_unit = indexes.pop().and_then(|index| integers::<u64>(&index).ok());
        let data = table.find_dataset(name).ok().flatten();
        let data =
            data.filter(|_| !NOT_PER_SPIKE.contains(&name) && by_unit.as_deref() == Some(ends));
        let Some(data) = data else { return Ok(None) };
        let Ok((mut field, values)) = rows::column(name, data.clone(), indexes) else {
            return Ok(None);
        };
        field.unit = data.text_attribute("unit")?.and_then(|unit| units::parse(&unit, name));
        field.metadata = constants::attributes(&data, "", &[], &mut self.notes)?;
        used.extend(names.into_iter().chain([name.to_owned()]));
        Ok(Some((field, values)))
    }

    /// Each column becomes a field, but for `time_columns`, the first of which gives the ticks.
    fn table(&mut self, table: &Group, mut stream: Stream, time_columns: &[&str]) -> Result<Rows> {
        let times = Times::stamps(table.dataset(time_columns[0])?)?;
        let mut used: Vec<_> = time_columns.iter().map(|&name| name.to_owned()).collect();
        let listed = table.attribute("colnames")?;
        let mut names = listed.as_ref().and_then(|names| names.texts()).unwrap_or_default();
        match table.find_dataset("id")? {
            Some(ids) if !integers::<u64>(&ids).is_ok_and(|it| (0..ids.rows()).eq(it)) => {
                names.push("id")
            }
            _ => used.push("id".into()),
        }
        let mut values = Vec::new();
        for name in names {
            if used.iter().any(|known| known == name) {
                continue;
            }
            match self.column(table, name, &mut used) {
                Ok((field, column)) => {
                    stream.fields.push(field);
                    values.push(column);
                }
                Err(error) => ca3_ingest::lose(error, &mut self.notes)?,
            }
        }
        stream.metadata = self.keeper.rest(table, "", &used, &mut self.notes)?;
        for name in
            time_columns.iter().filter(|_| self.keeper.is_on && stream.kind == Kind::Intervals)
        {
            let text = table.dataset(name)?.text_attribute("description").ok().flatten();
            let text = text.filter(|text| !text.ends_with("time of epoch, in seconds"));
            stream.metadata.extend(text.map(|text| (format!("{name}/description"), text)));
        }
        Ok(Rows { stream, group: table.clone(), times, ends: None, values })
    }

    fn column(
        &mut self,
        table: &Group,
        name: &str,
        used: &mut Vec<String>,
    ) -> Result<(Field, Values)> {
        used.push(name.to_owned());
        let (data, (names, indexes)) = (table.dataset(name)?, indexes(table, name)?);
        used.extend(names);
        let (mut field, values) = rows::column(name, data.clone(), indexes)?;
        field.unit = data.text_attribute("unit")?.and_then(|unit| units::parse(&unit, name));
        field.metadata = constants::attributes(&data, "", &["unit"], &mut self.notes)?;
        Ok((field, values))
    }
}

/// The indexes of a ragged column with their names, the innermost first.
fn indexes(table: &Group, column: &str) -> Result<(Vec<String>, Vec<Dataset>)> {
    let (mut names, mut indexes, mut name) = (Vec::new(), Vec::new(), format!("{column}_index"));
    // A plain column may be called `frame_index` too, but it has no target.
    while let Some(index) = table.find_dataset(&name)? {
        if !index.attribute_names()?.iter().any(|name| name == "target") {
            break;
        }
        indexes.push(index);
        names.push(name.clone());
        name += "_index";
    }
    Ok((names, indexes))
}

fn integers<T: TryFrom<i128>>(dataset: &Dataset) -> Result<Vec<T>> {
    let all = if dataset.rows() == 0 { Some(Vec::new()) } else { dataset.value()?.integers() };
    let all = all.and_then(|all| all.into_iter().map(|number| number.try_into().ok()).collect());
    all.ok_or_else(|| dataset.error("it does not hold the integers that NWB asks for"))
}
