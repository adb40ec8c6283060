//! Rebuilds streams from the rows of an export of ours, by its `ca3.*` columns.

use std::collections::BTreeSet;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::DataType;
use ca3_core::{Batch, Field, Stream, Type, Unit, Validity, arrays, units};
use ca3_format::Result;

use super::episode::Import;
use super::table::DataRows;
use super::timeline::Timeline;
use super::{CLOCK, columns};
use crate::layout::marks;
use crate::layout::schema::names::{ACTION, INDEX_PREFIX, STATE, TIME_PREFIX, VALID_PREFIX};
use crate::layout::schema::{Origin, Part};

/// A part whose feature is still there.
struct Found<'a> {
    part: &'a Part,
    feature: &'a str,
    start: usize,
    mask_start: usize,
}

impl Import<'_> {
    /// Gives the columns and features that it used.
    pub(super) fn restore(&mut self) -> Result<BTreeSet<String>> {
        let (mut used, mut joined) = (BTreeSet::new(), Vec::new());
        for (name, declared) in &self.dataset.info.features {
            let (Some(label), Some(origin)) = (name.strip_prefix(VALID_PREFIX), declared.origin())
            else {
                continue;
            };
            let own =
                [TIME_PREFIX, INDEX_PREFIX, VALID_PREFIX].map(|prefix| format!("{prefix}{label}"));
            if self.table.data_type(name).is_none() {
                continue;
            }
            let timeline = self.samples(&origin, &own[0], &own[1])?;
            if let Some(feature) = &origin.camera {
                match self
                    .dataset
                    .info
                    .features
                    .get(feature)
                    .map(|declared| declared.dtype.as_str())
                {
                    Some("video") => self.video(feature, &origin.stream, &timeline)?,
                    Some("image") => self.images(feature, &origin.stream, &timeline)?,
                    _ => {}
                }
                used.insert(feature.clone());
            } else {
                self.restore_signal(&origin, name, &timeline)?;
                for placed in &origin.fields {
                    let places = placed
                        .at
                        .iter()
                        .filter(|(feature, _)| self.table.data_type(feature).is_some());
                    let choice = format!("{}.{}", origin.stream, placed.part.name());
                    joined
                        .extend(places.cloned().map(|place| (place, choice.clone(), origin.kept)));
                }
            }
            used.extend(own);
        }
        joined.sort();
        for ((feature, _), choice, kept) in &joined {
            let mark = [(STATE, marks::STATE), (ACTION, marks::ACTION)]
                .into_iter()
                .find(|it| it.0 == feature);
            let is_own = *kept
                && joined.iter().filter(|it| it.0.0 == *feature || it.1 == *choice).count() == 1;
            if let Some((_, mark)) = mark.filter(|_| !is_own) {
                self.sink.add_metadata(mark, choice)?;
            }
        }
        used.extend(joined.into_iter().map(|((feature, _), ..)| feature));
        if !used.is_empty() {
            self.notes.warn(
                "this export is unverified: without its side files it is rebuilt from the rows, with the real \
                 times of the ca3.* columns but only the samples that rows show, and no hash to check",
            );
        }
        Ok(used)
    }

    /// The rows that show a new sample, at that sample's time. Blended values belong to their rows.
    fn samples(&self, origin: &Origin, times: &str, indices: &str) -> Result<Timeline> {
        let has = |column| self.table.data_type(column).is_some();
        if origin.blended || !has(times) || !has(indices) {
            return Ok(self.timeline.clone());
        }
        let (times, indices) = (self.table.integers(times)?, self.table.integers(indices)?);
        let is_new =
            |&row: &usize| indices[row] >= 0 && (row == 0 || indices[row] != indices[row - 1]);
        let (rows, ticks) = (0..indices.len()).filter(is_new).map(|row| (row, times[row])).unzip();
        Ok(Timeline::measured(rows, ticks))
    }

    fn restore_signal(&mut self, origin: &Origin, mask: &str, timeline: &Timeline) -> Result<()> {
        let (mut found, mut mask_start) = (Vec::new(), 0_usize);
        for placed in &origin.fields {
            let place =
                placed.at.iter().find(|(feature, _)| self.table.data_type(feature).is_some());
            found.extend(place.map(|(feature, start)| Found {
                part: &placed.part,
                feature,
                start: *start,
                mask_start,
            }));
            mask_start = mask_start.saturating_add(placed.part.width());
        }
        let Some(first) = found.first() else { return Ok(()) };
        let edited = |table: &DataRows| {
            table.error(format!("the features of {:?} do not fit {mask:?}", origin.stream))
        };
        let fields = found.iter().map(|it| field(it.part, self.table.data_type(it.feature)?));
        let fields: Vec<_> = fields.collect::<Option<_>>().ok_or_else(|| edited(&self.table))?;
        let mut stream = timeline.stamp(Stream::signal(
            &origin.stream,
            CLOCK,
            self.dataset.rate,
            fields.clone(),
        ));
        stream.on_change = origin.on_change;
        if origin.kept {
            self.mark_feature(&mut stream, first.feature);
        }
        if first.part.task_numbers {
            self.mark_tasks(&mut stream, first.feature)?;
        }
        let index = self.add_stream(stream)?;

        let names: Vec<_> = [mask].into_iter().chain(found.iter().map(|it| it.feature)).collect();
        for batch in self.table.read(&names)? {
            let (first_row, columns) = batch?;
            let (rows, ticks, _) = timeline.within(first_row, columns[0].len());
            let mut batch = Batch::new(ticks, Vec::new());
            for (at, (found, field)) in found.iter().zip(&fields).enumerate() {
                let values = pick(found, field, &columns[0], &columns[1 + at], &rows);
                let (values, codes) =
                    columns::values(field, &values.ok_or_else(|| edited(&self.table))?)?;
                batch.values.push(values);
                batch = batch.with_validity(at, codes);
            }
            self.sink.append(index, &batch)?;
        }
        Ok(())
    }
}

/// The field of a part, whose elements have the type that its column has now.
fn field(part: &Part, column: &DataType) -> Option<Field> {
    let element = match column {
        DataType::List(item) => item.data_type(),
        other => other,
    };
    let element = if *element == DataType::Utf8 {
        Type::Text
    } else {
        Type::Scalar(arrays::scalar_of(element)?)
    };
    let shape: Vec<_> = part.slots.iter().chain(&part.shape).copied().collect();
    let mut field = Field::new(part.name(), Type::array(&shape, element));
    field.validity = Some(if shape.is_empty() { Validity::PerField } else { Validity::PerElement });
    field.unit = part.unit.clone().map(|unit| match part.unit_unknown || !units::is_ucum(&unit) {
        true => Unit::Unknown(unit),
        false => Unit::Ucum(unit),
    });
    if !part.names.is_empty() && part.width() <= 1 << 26 {
        field.element_names = part.element_names(true);
    }
    (part.width() > 0).then_some(field)
}

/// A part's elements in some rows, null where they were filled in. `None` if the columns are too short.
fn pick(
    found: &Found,
    field: &Field,
    mask: &ArrayRef,
    column: &ArrayRef,
    rows: &[u32],
) -> Option<ArrayRef> {
    let width = found.part.width();
    let ((mask, mask_at), (values, value_at)) = (elements(mask, width), elements(column, width));
    let flags = arrays::numbers(mask).ok()?;
    let mut positions = Vec::new();
    for &row in rows {
        let (flags_start, start) =
            (mask_at(row as usize, found.mask_start)?, value_at(row as usize, found.start)?);
        positions.extend(
            (0..width).map(|at| (flags[flags_start + at] != 0.0).then_some((start + at) as u32)),
        );
    }
    let picked = arrow_select::take::take(values, &UInt32Array::from(positions), None).ok()?;
    arrays::reshape(picked, &field.ty.shape()).ok()
}

/// A column's elements, and where among them a row's stretch of `width` from some start begins.
fn elements(
    column: &ArrayRef,
    width: usize,
) -> (&ArrayRef, impl Fn(usize, usize) -> Option<usize>) {
    let lists = column.as_list_opt::<i32>();
    let locate = move |row: usize, start: usize| {
        let (first, length) = lists.map_or((row, 1), |it| {
            (it.value_offsets()[row] as usize, it.value_length(row) as usize)
        });
        (start.checked_add(width)? <= length).then(|| first + start)
    };
    (lists.map_or(column, |lists| lists.values()), locate)
}
