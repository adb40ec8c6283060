//! An episode's pictures: one upright RGB image for each row and camera.

use std::io::Write;
use std::ops::Range;

use ca3_core::arrays::pack;
use ca3_core::{Hash, Scalar, Type};
use ca3_format::{AtPath, Result, View};
use ca3_hdf5_io::{DatasetWriter, Group};
use ca3_media::decode_frames;
use serde::{Deserialize, Serialize};

pub(super) const GROUP: &str = "observations/images";
/// How much is decoded at once.
const ROUND_BYTES: usize = 48 << 20;

/// A dataset of pictures. Decoders differ in the last bit, so it is checked by hashes, not decoded again.
#[derive(Serialize, Deserialize)]
pub(super) struct Camera {
    path: String,
    /// The start of each row's hash.
    rows: Vec<String>,
}

pub(super) fn path(view: &View<'_>, stream: usize) -> String {
    let name = &view.names.streams[stream];
    let name =
        name.strip_prefix("observation.images.").filter(|_| view.is_named(stream)).unwrap_or(name);
    format!("{GROUP}/{name}")
}

/// Height, width and colours.
pub(super) fn shape(view: &View<'_>, stream: usize) -> [u32; 3] {
    match &view.recording.catalog().streams[stream].picture {
        Some(picture) if picture.rotation % 180 == 0 => [picture.height, picture.width, 3],
        Some(picture) => [picture.width, picture.height, 3],
        None => [0; 3],
    }
}

pub(super) fn write(
    file: &Group,
    view: &View<'_>,
    stream: usize,
    shown: Range<usize>,
) -> Result<Camera> {
    let (path, row) = (path(view, stream), Type::array(&shape(view, stream), Scalar::U8));
    let (mut writer, mut rows) = (DatasetWriter::new(file, &path, &row)?, Vec::new());
    for frames in
        view.alignment.shown_frames(stream)[shown].chunks(ROUND_BYTES.div_ceil(row.element_count()))
    {
        for image in decode_frames(view.recording, stream, frames)? {
            writer.write_all(&image.data).at(file.file_path())?;
            rows.push(short_hash(&image.data));
        }
    }
    writer.finish()?;
    Ok(Camera { path, rows })
}

impl Camera {
    pub fn check(&self, file: &Group) -> Result<()> {
        let dataset = file.dataset(&self.path)?;
        if dataset.rows() != self.rows.len() as u64 {
            return Err(dataset.mismatch(format!(
                "it has {} rows, and had {}",
                dataset.rows(),
                self.rows.len()
            )));
        }
        for (row, hash) in (0..).zip(&self.rows) {
            let pixels = dataset.read_elements(row..row + 1)?;
            if !pack(&Scalar::U8.into(), &pixels)
                .is_ok_and(|pixels| short_hash(&pixels.values) == *hash)
            {
                return Err(dataset.mismatch(format!("row {row}: the picture changed")));
            }
        }
        Ok(())
    }
}

fn short_hash(pixels: &[u8]) -> String {
    format!("{:.8}", Hash::of(pixels))
}
