//! A TimeSeries of any type as a stream.

use ca3_core::{Field, Ratio, Role, Stream, Unit, units};
use ca3_format::Result;
use ca3_hdf5_io::{Dataset, Group};

use super::inventory::Found;
use super::rows::{self, Rows};
use super::times::Times;
use super::{CLOCK, Reading, Source, constants};
use crate::layout::contents::EXTERNAL_FILE;
use crate::layout::objects::node::UNIT;

/// The types whose samples are things that happen.
const EVENT_TYPES: [&str; 3] = ["AnnotationSeries", "IntervalSeries", "SpikeEventSeries"];
/// The standard's members of series that are not one for each sample, whatever their length.
const CONSTANTS: [&str; 9] = [
    "control_description",
    "description",
    "dimension",
    "electrodes",
    "feature_units",
    "features",
    "field_of_view",
    "rois",
    "starting_frame",
];
const TIMES: [&str; 2] = ["timestamps", "starting_time"];

impl Reading {
    pub(super) fn series(&mut self, found: &Found, name: &str) -> Result<Source> {
        let (group, times) = (&found.group, Times::of_series(&found.group)?);
        let mut used: Vec<_> = TIMES.into_iter().chain(["data"]).map(str::to_owned).collect();
        if let Some(files) = group.find_dataset(EXTERNAL_FILE)?.filter(|files| files.rows() > 0) {
            used.extend([EXTERNAL_FILE, "format"].map(str::to_owned));
            return self.video(group, name, &files, times, &used).map(Source::Video);
        }
        let data = group.find_dataset("data")?.ok_or_else(|| group.error("it has no data"))?;
        let (mut field, values) = rows::column("data", data.clone(), Vec::new())?;
        self.scale(group, &data, name, &mut field, &mut used)?;
        self.place(found, &mut field, &mut used)?;
        self.attach_electrodes(group, &mut field, &mut used)?;

        let (mut fields, mut values) = (vec![field], vec![values]);
        for member in
            group.names()?.into_iter().filter(|name| !used.contains(name)).collect::<Vec<_>>()
        {
            let is_per_sample = |it: &Dataset| {
                let is_list = self.is_corrected
                    && !it.shape().is_empty()
                    && !it.shape().contains(&0)
                    && !CONSTANTS.contains(&member.as_str());
                it.rows() == data.rows()
                    && (member == "control" || is_list || !constants::is_small(it))
            };
            if let Some(dataset) = group.find_dataset(&member).ok().flatten().filter(is_per_sample)
            {
                let (mut field, column) = rows::column(&member, dataset.clone(), Vec::new())?;
                if self.is_corrected {
                    field.unit = dataset
                        .text_attribute("unit")?
                        .and_then(|unit| units::parse(&unit, &member));
                    field.metadata =
                        constants::attributes(&dataset, "", &["unit"], &mut self.notes)?;
                }
                fields.push(field);
                values.push(column);
                used.push(member);
            }
        }

        let times = if self.is_corrected { times.without_unwritten_end()? } else { times };
        let continuity = data.text_attribute("continuity")?;
        let are_events = continuity.as_deref() == Some("instantaneous")
            || EVENT_TYPES.iter().any(|ty| self.keeper.types.is(group, ty));
        let new = if are_events { Stream::events } else { Stream::signal };
        let mut stream = new(name, CLOCK, Ratio::NANOSECOND, fields);
        stream.on_change = !are_events && continuity.as_deref() == Some("step");
        stream.metadata = self.keeper.rest(group, "", &used, &mut self.notes)?;
        Ok(Source::Rows(Rows { stream, group: group.clone(), times, ends: None, values }))
    }

    /// The unit, and what turns stored numbers into it.
    fn scale(
        &mut self,
        series: &Group,
        data: &Dataset,
        name: &str,
        field: &mut Field,
        used: &mut Vec<String>,
    ) -> Result<()> {
        let number = |key, default| data.number_attribute(key).map(|it| it.unwrap_or(default));
        let (conversion, offset) = (number("conversion", 1.0)?, number("offset", 0.0)?);
        // Early writers put NaN for a scale that they did not know.
        if !conversion.is_finite() || !offset.is_finite() {
            let problem =
                "its conversion or offset is no number, so its values are kept with no unit";
            self.notes.warn(data.error(problem).to_string());
            field.metadata = constants::attributes(data, "", &[], &mut self.notes)?;
            return Ok(());
        }
        field.conversion.extend((conversion != 1.0).then_some(conversion));
        field.offset.extend((offset != 0.0).then_some(offset));
        if let Some(dataset) = series.find_dataset("channel_conversion")? {
            let gains =
                dataset.value()?.numbers().filter(|it| it.iter().all(|gain| gain.is_finite()));
            let gains = gains.and_then(|gains| per_element(&gains, field));
            let gains =
                gains.ok_or_else(|| dataset.error("it is not one number for each channel"))?;
            field.conversion = gains.iter().map(|gain| conversion * gain).collect();
            used.push("channel_conversion".into());
        }

        let [is_electrical, is_spatial] =
            ["ElectricalSeries", "SpatialSeries"].map(|ty| self.keeper.types.is(series, ty));
        let default = if is_electrical {
            "volts"
        } else if is_spatial {
            "meters"
        } else {
            ""
        };
        let spelled = data.text_attribute("unit")?;
        field.unit = units::parse(spelled.as_deref().unwrap_or(default), name);
        if let Some(unit) =
            field.unit.as_ref().filter(|it| is_electrical && **it != Unit::ucum("V"))
        {
            let problem = format!("its unit, {unit}, is kept, though PyNWB reports volts");
            self.notes.warn(data.error(problem).to_string());
        }
        let mut read = vec!["unit", "conversion", "offset"];
        read.extend((data.number_attribute("resolution")? == Some(-1.0)).then_some("resolution"));
        field.metadata = constants::attributes(data, "", &read, &mut self.notes)?;
        let differs = |text: &String| field.unit.as_ref().is_some_and(|unit| unit.text() != text);
        let spelled = spelled.filter(|text| self.keeper.is_on && !is_electrical && differs(text));
        field.metadata.extend(spelled.map(|text| (UNIT.to_owned(), text)));
        Ok(())
    }

    /// A SpatialSeries' role. Its frame stays text, which says nothing certain of its axes.
    fn place(&mut self, found: &Found, field: &mut Field, used: &mut Vec<String>) -> Result<()> {
        if !self.keeper.types.is(&found.group, "SpatialSeries") {
            return Ok(());
        }
        let is_in = |ty| self.keeper.types.is(&found.parent, ty);
        field.role = match is_in("EyeTracking") {
            true => Some(Role::Gaze),
            false => (!is_in("CompassDirection")).then_some(Role::Position),
        };
        if let Some(frame) = found.group.find_dataset("reference_frame")? {
            field.metadata.extend(constants::dataset(&frame, "reference_frame", &mut self.notes)?);
            used.push("reference_frame".into());
        }
        Ok(())
    }
}

/// One item for each channel as one for each element. `None` unless the field has that many channels.
pub(super) fn per_element<T: Clone>(items: &[T], field: &Field) -> Option<Vec<T>> {
    let channels = field.ty.shape().first().map_or(1, |&length| length as usize);
    let repeated =
        |item: &T| std::iter::repeat_n(item.clone(), field.ty.element_count() / channels);
    (items.len() == channels).then(|| items.iter().flat_map(repeated).collect())
}
