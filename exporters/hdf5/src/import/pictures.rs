//! Datasets of images as cameras.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use ca3_core::arrays::pack;
use ca3_core::{Role, Scalar, Sink, Stream, Type};
use ca3_format::{Notes, Result};
use ca3_ingest::first_few;
use ca3_media::{FrameBatch, image_stream, raw_image_stream};

use super::describe::annotate;
use super::inventory::{Item, batches};
use super::signals::stamp;
use super::times::{CLOCK, Times};
use super::viewing::Viewing;

/// Smaller arrays are pictures only if their name says so.
const SMALLEST: u32 = 16;
const PICTURE_WORDS: [&str; 7] = ["image", "img", "cam", "rgb", "bgr", "color", "video"];
const SIGNATURES: [&[u8]; 2] = [b"\xff\xd8\xff", b"\x89PNG"];
/// How many rows may be blank before the first image.
const PROBES: u64 = 4;

/// How a dataset holds pictures.
pub(super) enum Pictures {
    Raw {
        width: u32,
        height: u32,
        format: &'static str,
        is_depth: bool,
        /// Whether each colour is a plane of its own, as PyTorch keeps images.
        is_planar: bool,
    },
    /// JPEG or PNG files, perhaps padded with zeros, with the first of them.
    Encoded(Vec<u8>),
}

impl Pictures {
    pub fn of(item: &Item) -> Result<Option<Self>> {
        let is_file = match &item.ty {
            Type::Array(_, inner) | Type::List(inner) => **inner == Scalar::U8.into(),
            other => *other == Type::Bytes,
        };
        if !is_file {
            return Ok(Self::raw(item));
        }
        for row in 0..item.rows().min(PROBES) {
            let bytes = row_bytes(&item.read(row..row + 1)?, 0)?;
            if is_image(&bytes) && image_stream("", CLOCK, ca3_core::Ratio::ONE, &bytes).is_ok() {
                return Ok(Some(Self::Encoded(bytes)));
            }
        }
        Ok(None)
    }

    fn raw(item: &Item) -> Option<Self> {
        let path = item.path().to_lowercase();
        let (is_named, is_depth) =
            (PICTURE_WORDS.iter().any(|word| path.contains(word)), path.contains("depth"));
        let shape = item.ty.shape();
        let is_planar =
            is_named && matches!(shape[..], [3, height, width] if height.min(width) >= SMALLEST);
        let (height, width, channels) = match shape[..] {
            [channels, height, width] if is_planar => (height, width, channels),
            [height, width] => (height, width, 1),
            [height, width, channels] => (height, width, channels),
            _ => return None,
        };
        let (is_large, is_bgr) = (height.min(width) >= SMALLEST, path.contains("bgr"));
        let format = match (item.ty.scalar()?, channels) {
            (Scalar::U8, 3) if is_named || is_large => {
                if is_bgr {
                    "bgr24"
                } else {
                    "rgb24"
                }
            }
            (Scalar::U8, 4) if is_named && is_large => {
                if is_bgr {
                    "bgra"
                } else {
                    "rgba"
                }
            }
            (Scalar::U8, 1) if is_named && is_large && !is_depth => "gray",
            (Scalar::U16, 1) if is_depth && is_large => "gray16le",
            (Scalar::F32, 1) if is_depth && is_large => "grayf32le",
            _ => return None,
        };
        Some(Self::Raw { width, height, format, is_depth: is_depth && channels == 1, is_planar })
    }

    /// The camera's stream.
    pub fn stream(
        &self,
        item: &Item,
        name: &str,
        times: &Times,
        viewing: &mut Viewing,
        notes: &mut Notes,
    ) -> Result<Stream> {
        let tick = times.tick_and_column().0;
        let mut stream = match *self {
            Self::Encoded(ref first) => image_stream(name, CLOCK, tick, first)?,
            Self::Raw { width, height, format, is_depth, .. } => {
                let mut stream = raw_image_stream(name, CLOCK, tick, width, height, format);
                stream.fields[Stream::DATA].role = is_depth.then_some(Role::Depth);
                stream
            }
        };
        annotate(&mut stream.fields[Stream::DATA], item, notes)?;
        let first_file = if let Self::Encoded(first) = self { &first[..] } else { &[] };
        viewing.state(&mut stream, item, first_file, notes);
        Ok(stamp(stream, times))
    }

    /// Adds the camera with the pictures in some rows.
    pub fn write(
        &self,
        item: &Item,
        stream: Stream,
        times: &Times,
        rows: &[Range<u64>],
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<()> {
        let index = sink.add_stream(stream)?;
        let (mut frames, mut skipped) = (FrameBatch::default(), Vec::new());
        for range in batches(&[&item.dataset], rows)? {
            let range = range?;
            let (images, (ticks, further)) =
                (item.read(range.clone())?, times.read(range.clone())?);
            let mut kept = Vec::new();
            for (at, &tick) in ticks.iter().enumerate() {
                let mut image = row_bytes(&images, at)?;
                if let Self::Raw { is_planar: true, .. } = self {
                    let plane = image.len() / 3;
                    image = (0..image.len()).map(|at| image[at % 3 * plane + at / 3]).collect();
                } else if let Self::Encoded(_) = self {
                    // Neither format ends in a zero, so this removes exactly the padding.
                    image.truncate(
                        image.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1),
                    );
                    if !is_image(&image) {
                        skipped.push((range.start + at as u64).to_string());
                        continue;
                    }
                }
                frames.push_image(tick, &image);
                kept.push(at as u32);
            }
            let further =
                ca3_core::Batch::new(ticks, Vec::new()).with_times(further).take(&kept)?.times;
            sink.append(index, &frames.take()?.with_times(further))?;
        }
        if !skipped.is_empty() {
            notes.lose(
                item.dataset
                    .error(format!("these rows hold no image: {}", first_few(&skipped)))
                    .to_string(),
            );
        }
        Ok(())
    }
}

fn is_image(bytes: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| bytes.starts_with(signature))
}

fn row_bytes(rows: &ArrayRef, at: usize) -> Result<Vec<u8>> {
    if let Some(bytes) = rows.as_binary_opt::<i32>() {
        return Ok(bytes.value(at).to_vec());
    }
    let row = rows.as_list_opt::<i32>().map_or_else(|| rows.slice(at, 1), |lists| lists.value(at));
    let flat = ca3_core::arrays::elements(&row);
    let scalar = ca3_core::arrays::scalar_of(flat.data_type()).unwrap_or(Scalar::U8);
    Ok(pack(&scalar.into(), flat)?.values.into_owned())
}
