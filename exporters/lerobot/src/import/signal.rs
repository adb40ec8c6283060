//! A column of the data file as a signal.

use std::collections::BTreeSet;

use arrow_array::cast::AsArray;
use ca3_core::{Batch, Scalar, Stream, arrays};
use ca3_format::Result;

use super::CLOCK;
use super::columns::{self, Survey};
use super::episode::Import;
use crate::layout::marks;
use crate::layout::schema::names::{ACTION, STATE};

/// The name of such a signal's one field.
const FIELD: &str = "value";

impl Import<'_> {
    pub(super) fn signal(&mut self, name: &str) -> Result<()> {
        let mut survey = Survey::default();
        for batch in self.table.read(&[name])? {
            survey.add(&batch?.1[0]);
        }
        let data_type = self.table.data_type(name);
        let Some(mut field) = data_type.and_then(|data_type| survey.field(FIELD, data_type)) else {
            self.notes.lose(format!("the column {name:?}, whose type no field has"));
            return Ok(());
        };
        if survey.hides_nulls(&field) {
            self.notes.lose(format!(
                "the nulls inside the lists of {name:?}, which became empty or zero"
            ));
        }
        let declared = self.dataset.info.features.get(name);
        let names =
            declared.and_then(|declared| Some(declared.names.as_ref()?.flat())).unwrap_or_default();
        if names.len() == field.ty.element_count() && field.ty.scalar().is_some() {
            field.element_names = names;
        }

        let mut stream = self.timeline.stamp(Stream::signal(
            name,
            CLOCK,
            self.dataset.rate,
            vec![field.clone()],
        ));
        stream.times.extend(self.timeline.time_column());
        self.mark_feature(&mut stream, name);
        if field.ty.scalar() == Some(Scalar::I64) && self.is_annotation(name) {
            self.mark_tasks(&mut stream, name)?;
        }
        let index = self.add_stream(stream)?;
        for batch in self.table.read(&[name])? {
            let (first, columns) = batch?;
            let converted = columns::values(&field, &columns[0]);
            let (values, codes) =
                converted.map_err(|error| self.table.error(format!("column {name:?}: {error}")))?;
            let (_, ticks, times) = self.timeline.within(first, values.len());
            let batch = Batch::new(ticks, vec![values]).with_times(times);
            self.sink.append(
                index,
                &if field.validity.is_some() { batch.with_validity(0, codes) } else { batch },
            )?;
        }
        Ok(())
    }

    /// Notes that a stream was a feature, so that it becomes the same one again.
    pub(super) fn mark_feature(&self, stream: &mut Stream, feature: &str) {
        stream.metadata.push((marks::FEATURE.into(), feature.into()));
        let group = [(STATE, "state"), (ACTION, "action")].into_iter().find(|it| it.0 == feature);
        if let Some(slices) = group.and_then(|(_, group)| self.dataset.modality.get(group)) {
            stream.metadata.push((marks::MODALITY.into(), slices.to_string()));
        }
    }

    /// Whether GR00T would read a column as task numbers.
    fn is_annotation(&self, name: &str) -> bool {
        let is_listed = |key| self.dataset.modality["annotation"].get(key).is_some();
        name.strip_prefix("annotation.")
            .is_some_and(|key| key.starts_with("human.") || is_listed(key))
    }

    /// Keeps the texts behind a column of task numbers, which mean nothing outside their dataset.
    pub(super) fn mark_tasks(&self, stream: &mut Stream, column: &str) -> Result<()> {
        let mut numbers = BTreeSet::new();
        for batch in self.table.read(&[column])? {
            let values = &batch?.1[0];
            let values = values.as_list_opt::<i32>().map_or(values, |lists| lists.values());
            numbers.extend(
                arrays::numbers(values).unwrap_or_default().into_iter().map(|number| number as i64),
            );
        }
        let text = |number| {
            Some((
                format!("{}{number}", marks::TASK_PREFIX),
                self.dataset.tasks.get(&number)?.clone(),
            ))
        };
        stream
            .metadata
            .extend(numbers.into_iter().map(text).collect::<Option<Vec<_>>>().unwrap_or_default());
        Ok(())
    }
}
