//! An episode's vectors: physical values as `f32`, with the last usable one held through gaps.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float32Array, Int64Array};
use ca3_archive::AttributeColumns;
use ca3_core::arrays::{physical_numbers, reshape};
use ca3_core::{Reason, Scalar, Type};
use ca3_format::{Error, Result, Rule, View};
use ca3_recipe::HELD;
use ca3_timesync::limit_ranges;

use super::Cut;
use super::selection::{QPOS, QVEL, Vector};
use crate::layout::attributes::{Attributes, SELF};
use crate::layout::table::{Cells, Column, ColumnGroup, TIME};

/// A command never borrows a later value, and an infinite range is the sensor's limit.
pub(crate) const FILLING: Rule = Rule::new("filling", 2);
/// The most elements that a warning names.
const MOST_NAMED: usize = 6;

/// The vectors, which of their values are measured (under `valid`), and the rows' times.
/// `is_corrected` says whether they follow [`FILLING`].
pub(super) fn table<'a>(
    view: &View<'a>,
    vectors: &[Vector],
    cut: &Cut,
    is_corrected: bool,
) -> Result<ColumnGroup<'a>> {
    let View { recording, alignment, .. } = *view;
    let (mut columns, mut attributes) =
        (vec![Column::new(TIME, Scalar::I64)], Attributes::default());
    let is_simulated = recording
        .catalog()
        .metadata_value("sim")
        .is_some_and(|sim| sim.eq_ignore_ascii_case("true"));
    attributes.add(SELF, "sim", is_simulated);
    attributes.add(SELF, "compress", false);
    attributes.add(SELF, "fps", alignment.rate().to_f64());
    attributes.add_text(SELF, "recording", view.name);
    let own = ["sim", "compress", "fps", "recording"];
    for (name, value) in
        cut.of_recipe.and_then(|it| view.episode(it)).into_iter().flat_map(|it| &it.attributes)
    {
        let name = &AttributeColumns::name(name, |name| own.contains(&name));
        match (value.as_bool(), value.as_i64(), value.as_f64()) {
            (Some(flag), ..) => attributes.add(SELF, name, flag),
            (_, Some(integer), _) => attributes.add(SELF, name, integer),
            (.., Some(number)) => attributes.add(SELF, name, number),
            _ => attributes.add_text(SELF, name, value.as_str().unwrap_or_default()),
        }
    }
    let (mut sources, mut unknown_width) = (Vec::new(), None);
    for vector in vectors {
        let names = vector.element_names(view)?;
        let shape = [names.len() as u32];
        columns.push(Column::new(&vector.path, Type::array(&shape, Scalar::F32)));
        columns.push(Column::new(
            format!("valid/{}", last_name(vector)),
            Type::array(&shape, Scalar::Bool),
        ));
        attributes.add(&vector.path, "names", names);
        let mut first = first_usable(view, vector, &cut.rows, is_corrected)?;
        let commands = vector.commands(view, vectors)?;
        for (first, _) in first.iter_mut().zip(commands).filter(|it| is_corrected && it.1) {
            *first = 0.0;
        }
        sources.push((rows(view, vector, &cut.rows, is_corrected)?, first));
        if vector.path == QPOS && !has_qvel(vectors) {
            unknown_width = Some(shape[0]);
        }
    }
    // ACT reads qvel, and does not use it.
    columns
        .extend(unknown_width.map(|width| Column::new(QVEL, Type::array(&[width], Scalar::F32))));
    let batches =
        alignment.row_times()[cut.rows.clone()].chunks(alignment.batch_rows()).map(move |times| {
            let mut arrays: Vec<ArrayRef> = vec![Arc::new(Int64Array::from(times.to_vec()))];
            for (rows, held) in &mut sources {
                let Numbers { mut values, filled, .. } =
                    rows.next().transpose()?.unwrap_or_default();
                let mut usable: Vec<_> = values.iter().map(|value| value.is_finite()).collect();
                filled.into_iter().for_each(|at| usable[at] = false);
                let usable = BooleanArray::from(usable);
                values.chunks_exact_mut(held.len()).for_each(|row| hold(row, held));
                let shape = [held.len() as u32];
                arrays.extend([
                    reshape(Arc::new(Float32Array::from(values)), &shape)?,
                    reshape(Arc::new(usable), &shape)?,
                ]);
            }
            if let Some(width) = unknown_width {
                let unknown = Float32Array::from(vec![f32::NAN; times.len() * width as usize]);
                arrays.push(reshape(Arc::new(unknown), &[width])?);
            }
            Ok(arrays.into_iter().map(|values| Some(Cells::new(values, None))).collect())
        });
    Ok(ColumnGroup { path: SELF.to_owned(), columns, attributes, batches: Box::new(batches) })
}

/// What the user should know about the episode before training on it, and whether [`FILLING`] has changed it.
pub(super) fn warnings(
    view: &View<'_>,
    vectors: &[Vector],
    cuts: &[Cut],
) -> Result<(Vec<String>, bool)> {
    let (mut warnings, mut is_changed) = (Vec::new(), false);
    for vector in vectors {
        let names = vector.element_names(view)?;
        let (mut held, mut zeros) = (vec![0; names.len()], vec![0; names.len()]);
        for cut in cuts {
            let mut awaited = vector.commands(view, vectors)?;
            for batch in rows(view, vector, &cut.rows, true)? {
                let batch = batch?;
                is_changed |= batch.has_limited;
                for (at, value) in (0..names.len()).cycle().zip(batch.values) {
                    match (value.is_finite(), awaited[at]) {
                        (true, _) => awaited[at] = false,
                        (false, true) => zeros[at] += 1,
                        (false, false) => held[at] += 1,
                    }
                }
            }
        }
        let (path, name) = (&vector.path, last_name(vector));
        if let Some((count, names)) = tally(&held, &names) {
            warnings.push(format!(
                "{count} values of /{path} are held from another row, in {names}; /valid/{name} marks them"
            ));
        }
        if let Some((count, names)) = tally(&zeros, &names) {
            is_changed = true;
            warnings.push(format!(
                "{count} values of /{path} come before the first command and hold 0, in {names}; \
                 /valid/{name} marks them"
            ));
        }
    }
    if !has_qvel(vectors) {
        warnings.push(format!(
            "/{QVEL} is all NaN; name the velocities with --qvel if your policy uses them"
        ));
    }
    if view.alignment.runs().len() > 1 && cuts.iter().any(|cut| cut.of_recipe.is_none()) {
        warnings.push(format!("the episode spans a long pause, which shows only in /{TIME}"));
    }
    Ok((warnings, is_changed))
}

/// The sum of the elements' counts, and the names of the first that have any.
fn tally(counts: &[usize], names: &[String]) -> Option<(usize, String)> {
    let mut named = counts.iter().zip(names).filter(|it| *it.0 > 0).map(|it| it.1.as_str());
    let mut list = named.by_ref().take(MOST_NAMED).collect::<Vec<_>>().join(", ");
    if let more @ 1.. = named.count() {
        list += &format!(" and {more} more");
    }
    Some((counts.iter().sum(), list)).filter(|(count, _)| *count > 0)
}

fn has_qvel(vectors: &[Vector]) -> bool {
    vectors.iter().any(|vector| vector.path == QVEL)
}

fn last_name(vector: &Vector) -> &str {
    vector.path.rsplit('/').next().unwrap_or_default()
}

fn hold(row: &mut [f32], held: &mut [f32]) {
    for (value, held) in row.iter_mut().zip(held) {
        if value.is_finite() { *held = *value } else { *value = *held }
    }
}

/// What each element starts with, where its first rows have no value.
fn first_usable(
    view: &View<'_>,
    vector: &Vector,
    shown: &Range<usize>,
    limits_ranges: bool,
) -> Result<Vec<f32>> {
    let names = vector.element_names(view)?;
    let (mut first, mut batches) =
        (vec![f32::NAN; names.len()], rows(view, vector, shown, limits_ranges)?);
    while let Some(lacking) = first.iter().position(|value| !value.is_finite()) {
        let (path, name) = (&vector.path, &names[lacking]);
        let empty =
            || Error::Unfit(format!("{name:?} has no value in any row; leave it out of /{path}"));
        for (at, value) in batches.next().ok_or_else(empty)??.values.into_iter().enumerate() {
            if !first[at % names.len()].is_finite() {
                first[at % names.len()] = value;
            }
        }
    }
    Ok(first)
}

/// Some rows of a vector.
#[derive(Default)]
struct Numbers {
    /// Flat, with NaN for what is absent.
    values: Vec<f32>,
    /// Those that a recipe has filled in already.
    filled: Vec<usize>,
    /// Whether an infinite range has become the sensor's limit.
    has_limited: bool,
}

fn rows<'a>(
    view: &View<'a>,
    vector: &Vector,
    shown: &Range<usize>,
    limits_ranges: bool,
) -> Result<impl Iterator<Item = Result<Numbers>> + use<'a>> {
    let (view @ View { recording, alignment, .. }, fields) = (*view, vector.fields(view)?);
    let width: usize = fields.iter().map(|(.., field)| field.ty.element_count()).sum();
    let mut streams: Vec<_> = fields.iter().map(|(stream, ..)| *stream).collect();
    streams.sort_unstable();
    streams.dedup();
    let mut shown_streams: Vec<_> = streams
        .iter()
        .map(|&stream| alignment.values_in(recording, stream, shown.clone()))
        .collect();
    let all_fields: Vec<_> = streams.iter().map(|&it| alignment.aligned_fields(it)).collect();
    Ok(alignment.row_times()[shown.clone()].chunks(alignment.batch_rows()).map(move |times| {
        let batches =
            shown_streams.iter_mut().filter_map(Iterator::next).collect::<Result<Vec<_>, _>>()?;
        let (mut joined, mut start) = (vec![f32::NAN; times.len() * width], 0);
        let (mut has_limited, mut filled) = (false, Vec::new());
        for (stream, at, field) in &fields {
            let place = streams.partition_point(|other| other < stream);
            let batch = &batches[place];
            let (count, codes) = (field.ty.element_count(), batch.codes(*at));
            let per_code = count / field.validity_width().max(1);
            let mut numbers = physical_numbers(field, &batch.values[*at])?;
            has_limited |=
                limits_ranges && limit_ranges(&all_fields[place], batch, *at, &mut numbers)?;
            for (element, value) in numbers.into_iter().enumerate() {
                let at = element / count * width + start + element % count;
                let code = codes.get(element / per_code).copied().unwrap_or(Reason::VALID);
                if !Reason::is_absent(code) {
                    joined[at] = value as f32;
                }
                filled.extend((code == HELD && view.source_of(*stream).is_none()).then_some(at));
            }
            start += count;
        }
        Ok(Numbers { values: joined, filled, has_limited })
    }))
}
