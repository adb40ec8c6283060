//! What a series says besides its values and times.

use ca3_core::Stream;
use ca3_format::Result;

use super::electrodes::Electrodes;
use super::{Contents, words};
use crate::layout::{FieldPlaces, Places, Series, SeriesKind};

impl Contents<'_> {
    pub(super) fn begin_series(
        &self,
        stream: &Stream,
        places: &Places,
        field_places: &FieldPlaces,
        series: &Series,
    ) -> Result<()> {
        let (pass, field) = (self.pass, &stream.fields[field_places.position]);
        if let Some(wrapper) = series.kind.wrapper() {
            pass.group("/processing/behavior", "ProcessingModule", Some("Positions and gaze."))?;
            pass.group(&series.kind.folder(), wrapper, None)?;
        }
        let description = words::series(stream, field, series);
        let group = pass.group(&series.path, series.kind.neurodata_type(), Some(&description))?;
        if series.kind.wrapper().is_some() {
            let frame = words::reference_frame(self.catalog(), field);
            pass.note(&format!("{}/reference_frame", series.path), frame)?;
        }
        let validity = field_places.validity.as_ref().map(|(name, _)| name.as_str());
        pass.remark(
            &group,
            "comments",
            words::comments(self.catalog(), field, &places.table, validity),
        )
    }

    pub(super) fn finish_series(
        &self,
        stream: &Stream,
        series: &Series,
        electrodes: &Electrodes,
    ) -> Result<()> {
        let (pass, path) = (self.pass, &series.path);
        let data = pass.root().dataset(&format!("{path}/data"))?;
        pass.attribute(&data, "unit", &series.unit)?;
        pass.attribute(&data, "conversion", series.conversion)?;
        pass.attribute(&data, "offset", series.offset)?;
        pass.remark(&data, "resolution", -1.0)?;
        if stream.on_change {
            pass.remark(&data, "continuity", "step")?;
        }
        if series.kind != SeriesKind::Electrical {
            return Ok(());
        }
        let gains = format!("{path}/channel_conversion");
        if series.channel_conversion.is_empty() {
            pass.absent(&gains)?;
        } else {
            let gains = pass.value(&gains, &series.channel_conversion[..])?;
            pass.remark(&gains, "axis", 1_i32)?;
        }
        electrodes.region(pass, series)
    }
}
