//! An image feature as a camera.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use ca3_core::{Ratio, Role, Stream, Unit};
use ca3_format::{Result, Revision, inside};
use ca3_ingest::limits;
use ca3_media::{FrameBatch, Orientation, image_stream, raw_image_stream};

use super::CLOCK;
use super::episode::Import;
use super::timeline::Timeline;
use crate::layout::depth_tiff;

impl Import<'_> {
    /// Imports the images of the timeline's rows as the stream `name`. A null is a dropped frame.
    pub(super) fn images(&mut self, feature: &str, name: &str, timeline: &Timeline) -> Result<()> {
        let (mut frames, mut added) = (FrameBatch::default(), None);
        for batch in self.table.read(&[feature])? {
            let (first, columns) = batch?;
            let (positions, ticks, _) = timeline.within(first, columns[0].len());
            for (position, tick) in
                positions.into_iter().map(|position| position as usize).zip(ticks)
            {
                let Some(image) = self.image(&columns[0], position)? else { continue };
                let wrong = |problem| {
                    self.table.error(format!("{feature:?}, row {}: {problem}", first + position))
                };
                let (stream, packet) = describe(name, &image, self.revision)
                    .ok_or_else(|| wrong("it is no PNG, JPEG or depth TIFF"))?;
                let index = match &added {
                    Some((index, known)) if *known == stream => *index,
                    Some(_) => {
                        return Err(wrong(
                            "its size, format or orientation is not that of the images before it",
                        ));
                    }
                    None => {
                        added
                            .insert((
                                self.add_camera(timeline.stamp(stream.clone()), feature)?,
                                stream,
                            ))
                            .0
                    }
                };
                frames.push_image(tick, &packet);
                if frames.is_full() {
                    self.sink.append(index, &frames.take()?)?;
                }
            }
        }
        match added {
            Some((index, _)) if !frames.is_empty() => self.sink.append(index, &frames.take()?)?,
            Some(_) => {}
            None => self.notes.warn(format!("the feature {feature:?} has no image")),
        }
        Ok(())
    }

    fn add_camera(&mut self, mut stream: Stream, feature: &str) -> Result<usize> {
        self.mark_feature(&mut stream, feature);
        let data = &mut stream.fields[Stream::DATA];
        let declared =
            self.dataset.info.features.get(feature).filter(|_| data.role == Some(Role::Depth));
        for (key, value) in declared.into_iter().flat_map(|declared| declared.info()) {
            match (key.as_str(), value.as_str(), value.as_f64()) {
                ("depth_unit", Some(unit @ ("mm" | "m")), _) => data.unit = Some(Unit::ucum(unit)),
                ("depth_step_mm", _, Some(step)) => {
                    (data.unit, data.conversion) = (Some(Unit::ucum("mm")), vec![step])
                }
                _ => {}
            }
        }
        self.add_stream(stream)
    }

    /// An image's bytes, from the cell itself or from the file that it names.
    fn image<'a>(&self, column: &'a ArrayRef, row: usize) -> Result<Option<Cow<'a, [u8]>>> {
        let member =
            |name| column.as_struct_opt().map_or(Some(column), |it| it.column_by_name(name));
        let present =
            |name| member(name).filter(|member| column.is_valid(row) && member.is_valid(row));
        if let Some(bytes) = present("bytes").and_then(|bytes| bytes.as_binary_opt::<i32>()) {
            return Ok(Some(bytes.value(row).into()));
        }
        match present("path").and_then(|paths| paths.as_string_opt::<i32>()) {
            Some(paths) => {
                let path = inside(&self.dataset.root, paths.value(row))?;
                Ok(Some(limits::read_whole(&path, limits::SAMPLE_BYTES, "an image")?.into()))
            }
            None if column.is_null(row) || column.as_struct_opt().is_some() => Ok(None),
            None => Err(self.table.error(format!("an image feature holds {}", column.data_type()))),
        }
    }
}

/// The stream for images like this one, and its packet there.
fn describe<'a>(
    name: &str,
    image: &'a [u8],
    revision: Revision,
) -> Option<(Stream, Cow<'a, [u8]>)> {
    if let Ok(mut stream) = image_stream(name, CLOCK, Ratio::ONE, image) {
        if !revision.is_first() {
            Orientation::of_image(image).state(&mut stream);
        }
        return Some((stream, image.into()));
    }
    let (format, [width, height], pixels) = depth_tiff::read(image)?;
    let mut stream = raw_image_stream(name, CLOCK, Ratio::ONE, width, height, format);
    // Only the feature's `info` states a unit.
    stream.fields[Stream::DATA].unit.take_if(|_| !revision.is_first());
    Some((stream, pixels.into()))
}
