//! What a series says besides its values and times.

use ca3_core::{Field, Kind, Stream};
use ca3_format::Result;
use ca3_hdf5_io::Group;

use super::electrodes::Electrodes;
use super::{Contents, words};
use crate::layout::objects::node::lookup;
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
        let description = words::series(stream, field, series);
        let Some(group) = self.series_group(series, &series.ty, &description, Some(field))? else {
            return Ok(());
        };
        let validity = field_places.validity.as_ref().map(|(name, _)| name.as_str());
        pass.remark(
            &group,
            "comments",
            words::comments(self.catalog(), field, &places.table, validity),
        )
    }

    /// `None` for an imported series, whose group is there and described.
    pub(super) fn series_group(
        &self,
        series: &Series,
        ty: &str,
        description: &str,
        field: Option<&Field>,
    ) -> Result<Option<Group>> {
        let (pass, is_restored) = (self.pass, self.layout.objects.has(&series.path));
        if let Some(wrapper) = series.kind.wrapper().filter(|_| !is_restored) {
            pass.group("/processing/behavior", "ProcessingModule", Some("Positions and gaze."))?;
            pass.group(&series.kind.folder(), wrapper, None)?;
        }
        let group = pass.group(&series.path, ty, Some(description))?;
        if let Some(field) = field.filter(|_| series.kind.wrapper().is_some()) {
            let frame = words::reference_frame(self.catalog(), field);
            pass.note(&format!("{}/reference_frame", series.path), frame)?;
        }
        Ok((!is_restored).then_some(group))
    }

    pub(super) fn finish_series(
        &self,
        stream: &Stream,
        field: Option<&Field>,
        series: &Series,
        electrodes: &Electrodes,
    ) -> Result<()> {
        let (pass, path) = (self.pass, &series.path);
        let data = pass.root().dataset(&format!("{path}/data"))?;
        pass.attribute(&data, "unit", &series.unit)?;
        pass.attribute(&data, "conversion", series.conversion)?;
        pass.attribute(&data, "offset", series.offset)?;
        let field = field.filter(|_| self.layout.objects.has(path));
        let stated = |key| lookup(&field?.metadata, key);
        let resolution = stated("resolution").and_then(|text| text.parse::<f64>().ok());
        pass.remark(&data, "resolution", resolution.unwrap_or(-1.0))?;
        let continuity = match stream.kind {
            _ if stream.on_change => Some("step"),
            Kind::Events if field.is_none() => Some("instantaneous"),
            _ => stated("continuity"),
        };
        continuity.map_or(Ok(()), |word| pass.remark(&data, "continuity", word))?;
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
