//! Tables whose rows have times: intervals, events and the spikes of units.

use ca3_core::{Field, Ratio, Scalar, Stream, units};
use ca3_format::Result;
use ca3_hdf5_io::{Dataset, Group};

use super::rows::{self, Rows, Values};
use super::times::Times;
use super::{CLOCK, Reading, constants};

const SPIKES: [&str; 2] = ["spike_times", "spike_times_index"];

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
        let field = Field::new("unit", Scalar::I64);
        let mut stream = Stream::events(name, CLOCK, Ratio::NANOSECOND, vec![field]);
        stream.metadata = constants::rest(table, "", &SPIKES.map(str::to_owned), &mut self.notes)?;
        stream.metadata.extend(constants::attributes(
            &times,
            "spike_times/",
            &[],
            &mut self.notes,
        )?);
        let values = vec![Values::Owners { ends, ids }];
        Ok(Rows { stream, group: table.clone(), times: Times::stamps(times)?, ends: None, values })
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
        stream.metadata = constants::rest(table, "", &used, &mut self.notes)?;
        Ok(Rows { stream, group: table.clone(), times, ends: None, values })
    }

    fn column(
        &mut self,
        table: &Group,
        name: &str,
        used: &mut Vec<String>,
    ) -> Result<(Field, Values)> {
        used.push(name.to_owned());
        let (data, mut indexes) = (table.dataset(name)?, Vec::new());
        let mut index_name = format!("{name}_index");
        // A plain column may be called `frame_index` too, but it has no target.
        while let Some(index) = table.find_dataset(&index_name)? {
            if !index.attribute_names()?.iter().any(|name| name == "target") {
                break;
            }
            indexes.push(index);
            used.push(index_name.clone());
            index_name += "_index";
        }
        let (mut field, values) = rows::column(name, data.clone(), indexes)?;
        field.unit = data.text_attribute("unit")?.and_then(|unit| units::parse(&unit, name));
        field.metadata = constants::attributes(&data, "", &["unit"], &mut self.notes)?;
        Ok((field, values))
    }
}

fn integers<T: TryFrom<i128>>(dataset: &Dataset) -> Result<Vec<T>> {
    let all = if dataset.rows() == 0 { Some(Vec::new()) } else { dataset.value()?.integers() };
    let all = all.and_then(|all| all.into_iter().map(|number| number.try_into().ok()).collect());
    all.ok_or_else(|| dataset.error("it does not hold the integers that NWB asks for"))
}
