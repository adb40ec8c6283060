//! An image feature as a camera.

use std::borrow::Cow;
use std::io::Cursor;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use ca3_core::{Ratio, Role, Stream, Unit};
use ca3_format::{Result, inside};
use ca3_ingest::limits;
use ca3_media::{FrameBatch, image_stream, raw_image_stream};
use tiff::decoder::{Decoder, DecodingResult};

use super::CLOCK;
use super::episode::Import;
use super::timeline::Timeline;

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
                let (stream, packet) = describe(name, &image)
                    .ok_or_else(|| wrong("it is no PNG, JPEG or depth TIFF"))?;
                let index = match &added {
                    Some((index, known)) if *known == stream => *index,
                    Some(_) => {
                        return Err(wrong(
                            "its size or format is not that of the images before it",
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
fn describe<'a>(name: &str, image: &'a [u8]) -> Option<(Stream, Cow<'a, [u8]>)> {
    if let Ok(stream) = image_stream(name, CLOCK, Ratio::ONE, image) {
        return Some((stream, image.into()));
    }
    // LeRobot stores depth as TIFF: whole millimetres, or metres as floats.
    let mut decoder = Decoder::new(Cursor::new(image)).ok()?;
    let (width, height) = decoder.dimensions().ok()?;
    let (format, count, pixels): (_, _, Vec<u8>) = match decoder.read_image().ok()? {
        DecodingResult::U16(pixels) => {
            ("16UC1", pixels.len(), pixels.iter().flat_map(|it| it.to_le_bytes()).collect())
        }
        DecodingResult::F32(pixels) => {
            ("32FC1", pixels.len(), pixels.iter().flat_map(|it| it.to_le_bytes()).collect())
        }
        _ => return None,
    };
    let is_grey = count as u64 == u64::from(width) * u64::from(height);
    is_grey
        .then(|| (raw_image_stream(name, CLOCK, Ratio::ONE, width, height, format), pixels.into()))
}
