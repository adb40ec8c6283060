//! Compressed data pages of numbers.

use std::cell::RefCell;

use arrow_array::ArrowNativeTypeOp;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use zstd::zstd_safe::zstd_sys::ZSTD_EndDirective;
use zstd::zstd_safe::{CCtx, CParameter, InBuffer, OutBuffer, ResetDirective};

use super::repeat;

const LEVEL: i32 = 1;
/// A chunk's encoding is chosen by trying both on so many of its values.
const TRIAL_VALUES: usize = 4096;
/// A smaller chunk is not worth the trial.
const TRIAL_FROM_BYTES: usize = 128 << 10;

/// A number, with the form that Parquet stores it in.
pub(super) trait Number: ArrowNativeTypeOp + PartialOrd {
    type Physical;
    const IS_FLOAT: bool;

    fn physical(self) -> Self::Physical;
    /// One byte of the physical form, counted from the lowest.
    fn byte(self, plane: usize) -> u8;
    fn append_plain(values: &[Self], bytes: &mut Vec<u8>);
    fn statistics(statistics: ValueStatistics<Self::Physical>) -> Statistics;
}

macro_rules! numbers {
    ($variant:ident, $physical:ty, $bits:ty: $($native:ty),+) => {$(
        impl Number for $native {
            type Physical = $physical;
            const IS_FLOAT: bool = 0.5 as $physical > 0 as $physical;

            #[inline]
            fn physical(self) -> $physical {
                self as $physical
            }

            #[inline]
            fn byte(self, plane: usize) -> u8 {
                (<$bits>::from_le_bytes(self.physical().to_le_bytes()) >> (8 * plane)) as u8
            }

            fn append_plain(values: &[Self], bytes: &mut Vec<u8>) {
                bytes.extend(values.iter().flat_map(|value| value.physical().to_le_bytes()));
            }

            fn statistics(statistics: ValueStatistics<$physical>) -> Statistics {
                Statistics::$variant(statistics)
            }
        }
    )+};
}
numbers!(Int32, i32, u32: i8, i16, i32, u8, u16, u32);
numbers!(Int64, i64, u64: i64, u64);
numbers!(Float, f32, u32: f32);
numbers!(Double, f64, u64: f64);

/// The pages of one column chunk.
pub(super) struct Pages {
    bytes: TrackedWrite<Vec<u8>>,
    encoding: Option<Encoding>,
    slots: usize,
    uncompressed_bytes: usize,
}

impl Pages {
    pub fn new(value_bytes: usize) -> Self {
        Self {
            bytes: TrackedWrite::new(Vec::with_capacity(value_bytes)),
            encoding: (value_bytes < TRIAL_FROM_BYTES).then_some(Encoding::PLAIN),
            slots: 0,
            uncompressed_bytes: 0,
        }
    }

    /// Whether the chunk's encoding has been chosen, which takes a page with values.
    pub fn has_encoding(&self) -> bool {
        self.encoding.is_some()
    }

    /// A page of `slots` values and nulls. Once the encoding is chosen, pages can be made in any order.
    pub fn page<N: Number>(
        &self,
        levels: &[u8],
        values: &[N],
        slots: usize,
    ) -> Result<CompressedPage> {
        let (encoding, compressed) = COMPRESSOR.with_borrow_mut(|compressor| {
            let encoding = match self.encoding {
                _ if values.is_empty() => Encoding::PLAIN,
                Some(encoding) => encoding,
                None => compressor.smaller_encoding(values)?,
            };
            Ok::<_, ParquetError>((encoding, compressor.compress(levels, values, encoding)?))
        })?;
        let page = Page::DataPage {
            buf: compressed.into(),
            num_values: u32::try_from(slots)?,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        Ok(CompressedPage::new(page, levels.len() + values.len() * size_of::<N::Physical>()))
    }

    /// Adds the next page, in which so many slots are null.
    pub fn push(&mut self, page: CompressedPage, nulls: u64) -> Result<()> {
        if nulls < page.num_values().into() {
            self.encoding = Some(page.encoding());
        }
        self.slots += page.num_values() as usize;
        let written = SerializedPageWriter::new(&mut self.bytes).write_page(page)?;
        self.uncompressed_bytes += written.uncompressed_size;
        Ok(())
    }

    pub fn finish(
        self,
        leaf: ColumnDescPtr,
        rows: usize,
        statistics: Statistics,
    ) -> Result<(Bytes, ColumnCloseResult)> {
        let bytes = Bytes::from(self.bytes.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(leaf)
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(LEVEL)?))
            .set_encodings(
                [Encoding::PLAIN, Encoding::RLE].into_iter().chain(self.encoding).collect(),
            )
            .set_num_values(self.slots as i64)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_data_page_offset(0)
            .set_statistics(statistics)
            .build()?;
        let closed = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok((bytes, closed))
    }
}

thread_local! {
    static COMPRESSOR: RefCell<Compressor> = RefCell::default();
}

/// Kept by each thread, since setting one up costs more than a small page.
#[derive(Default)]
struct Compressor {
    context: CCtx<'static>,
    input: Vec<u8>,
}

impl Compressor {
    /// Measured values shrink more with their bytes apart, and values that recur with them together.
    fn smaller_encoding<N: Number>(&mut self, values: &[N]) -> Result<Encoding> {
        let tried = &values[..values.len().min(TRIAL_VALUES)];
        let mut size = |encoding| self.compress(&[], tried, encoding).map(|bytes| bytes.len());
        let is_split_smaller = size(Encoding::BYTE_STREAM_SPLIT)? < size(Encoding::PLAIN)?;
        Ok(if is_split_smaller { Encoding::BYTE_STREAM_SPLIT } else { Encoding::PLAIN })
    }

    /// One Zstandard frame. Each plane of bytes ends a block, and so gets an entropy code of its own.
    fn compress<N: Number>(
        &mut self,
        levels: &[u8],
        values: &[N],
        encoding: Encoding,
    ) -> Result<Vec<u8>> {
        let width = size_of::<N::Physical>();
        let size = levels.len() + values.len() * width;
        let Self { context, input } = self;
        context.reset(ResetDirective::SessionOnly).map_err(failed)?;
        context.set_parameter(CParameter::CompressionLevel(LEVEL)).map_err(failed)?;
        context.set_pledged_src_size(Some(size as u64)).map_err(failed)?;
        let mut output = Vec::with_capacity(size + CCtx::out_size().min(size + 64));
        let mut block = |bytes: &[u8], end| {
            let mut bytes = InBuffer::around(bytes);
            loop {
                output.reserve(CCtx::out_size().min(size + 64));
                let position = output.len();
                let mut room = OutBuffer::around_pos(&mut output, position);
                if context.compress_stream2(&mut room, &mut bytes, end).map_err(failed)? == 0 {
                    return Ok::<_, ParquetError>(());
                }
            }
        };
        block(levels, ZSTD_EndDirective::ZSTD_e_flush)?;
        let planes = if encoding == Encoding::PLAIN { 1 } else { width };
        // Parquet widens small integers, and all the planes that this adds are alike.
        let repeats = match repeat::LENGTHS.contains(&values.len()) {
            true => planes.saturating_sub(size_of::<N>() + 1),
            false => 0,
        };
        for plane in 0..planes - repeats {
            input.clear();
            match encoding {
                Encoding::PLAIN => N::append_plain(values, input),
                _ => append_plane(values, plane, input),
            }
            let is_last = plane + 1 == planes;
            block(
                input,
                if is_last {
                    ZSTD_EndDirective::ZSTD_e_end
                } else {
                    ZSTD_EndDirective::ZSTD_e_flush
                },
            )?;
        }
        (1..=repeats)
            .for_each(|nth| repeat::append_block(values.len(), nth == repeats, &mut output));
        output.shrink_to_fit();
        Ok(output)
    }
}

fn append_plane<N: Number>(values: &[N], plane: usize, bytes: &mut Vec<u8>) {
    // With a constant shift, small integers need not be widened first.
    match plane {
        0 => bytes.extend(values.iter().map(|value| value.byte(0))),
        1 => bytes.extend(values.iter().map(|value| value.byte(1))),
        2 => bytes.extend(values.iter().map(|value| value.byte(2))),
        _ => bytes.extend(values.iter().map(|value| value.byte(plane))),
    }
}

fn failed(code: usize) -> ParquetError {
    ParquetError::General(zstd::zstd_safe::get_error_name(code).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_planes<N: Number<Physical = i32>>(count: usize, number: fn(u32) -> N) {
        let values: Vec<_> =
            (0..count as u32).map(|at| number(at.wrapping_mul(0x9E37_79B9) >> 9)).collect();
        let planes =
            (0..4).flat_map(|at| values.iter().map(move |it| it.physical().to_le_bytes()[at]));
        let expected: Vec<_> = b"levels".iter().copied().chain(planes).collect();
        let frame = COMPRESSOR
            .with_borrow_mut(|it| it.compress(b"levels", &values, Encoding::BYTE_STREAM_SPLIT))
            .unwrap();
        assert!(zstd::bulk::decompress(&frame, expected.len()).unwrap() == expected, "{count}");
        assert!(zstd::decode_all(&frame[..]).unwrap() == expected, "{count}");
    }

    #[test]
    fn the_planes_of_small_integers_come_back_at_every_length_of_code() {
        for count in (7..=17).flat_map(|bits| [-4, -3, 0, 1, 2, 3].map(|by| (1 << bits) + by)) {
            check_planes(count as usize, |bits| bits as i16);
            check_planes(count as usize, |bits| bits as i8);
        }
        check_planes(5000, |bits| bits as u8);
        check_planes(5000, |bits| bits as u16);
        check_planes(5000, |bits| (bits << 9) as i32);
    }
}
