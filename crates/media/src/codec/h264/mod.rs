//! H.264: parameter sets, picture order and which pictures are references.

mod config;
mod repeat;
mod sps;

use h264_reader::Context;
use h264_reader::nal::pps::PicParameterSet;
use h264_reader::nal::slice::{
    DecRefPicMarking, MemoryManagementControlOperation as Operation, PicOrderCountLsb, SliceHeader,
};
use h264_reader::nal::sps::{FrameMbsFlags, PicOrderCntType, SeqParameterSet};
use h264_reader::nal::{Nal, RefNal};

pub(crate) use self::config::{Config, extend_config};
pub(crate) use self::repeat::{Reference, SkipLayout};
use super::bits::{Bits, unescaped, widen_order_count};
use super::nal::{ParameterSets, Units};
use super::{Access, Parser, Repeat, Shape, Traits, planar_format};

const SLICE: u8 = 1;
const IDR_SLICE: u8 = 5;
const SEI: u8 = 6;
const SPS: u8 = 7;
const PPS: u8 = 8;
const DELIMITER: u8 = 9;
const FILLER: u8 = 12;

/// The state that a decoder would have between packets.
#[derive(Default)]
pub(crate) struct H264 {
    length_size: usize,
    pub sets: ParameterSets,
    context: Context,
    active: Option<SeqParameterSet>,
    /// Counts the resets of the picture order count.
    epoch: i64,
    latest_reference_order: i32,
    /// The `frame_num` of each short-term reference, oldest first. `None` from a packet that does
    /// more to them than is followed here, until the next IDR picture.
    references: Option<Vec<u16>>,
    latest_frame_num: u16,
    /// Whether the latest picture's `frame_num` shows that a reference picture is missing.
    pub skipped_frame_num: bool,
    /// Whether `order + 1` can be taken by a picture of the source.
    pub has_odd_order: bool,
    /// Whether an x264 before build 151 wrote the stream. Decoders copy its 4:4:4 faults.
    from_old_x264: bool,
}

impl H264 {
    pub fn new(config: &[u8]) -> Option<Self> {
        let mut parser = Self { length_size: 4, ..Self::default() };
        if !config.is_empty() {
            let config = Config::parse(config)?;
            parser.length_size = config.length_size;
            for unit in config.sps.iter().chain(&config.pps) {
                parser.put_set(unit);
            }
        }
        Some(parser)
    }

    /// The sequence parameter set of the latest picture, or else the first one.
    pub fn sps(&self) -> Option<&SeqParameterSet> {
        self.active.as_ref().or_else(|| self.context.sps().next())
    }

    /// The `frame_num`s that a P picture could now refer to.
    pub fn references(&self) -> &[u16] {
        self.references.as_deref().unwrap_or_default()
    }

    /// Whether pictures may be shown in another order than they are decoded in.
    pub fn may_reorder(&self) -> bool {
        self.sps().is_some_and(|sps| {
            let limits =
                sps.vui_parameters.as_ref().and_then(|v| v.bitstream_restrictions.as_ref());
            sps.pic_order_cnt != PicOrderCntType::TypeTwo
                && limits.is_none_or(|limits| limits.max_num_reorder_frames > 0)
        })
    }

    /// Whether ffmpeg's decoder passes cleanly between this stream and one from today's x264.
    pub fn mixes_with_x264(&self) -> bool {
        self.sps().is_some_and(|sps| {
            let chroma = &sps.chroma_info;
            let faulty = self.from_old_x264 && chroma.chroma_format.to_u32() == 3;
            !faulty
                && !chroma.qpprime_y_zero_transform_bypass_flag
                && sps.frame_mbs_flags == FrameMbsFlags::Frames
        })
    }

    /// Stores a parameter set. Gives its key, and whether it differs from the one it replaces.
    fn put_set(&mut self, unit: &[u8]) -> Option<((u8, u32), bool)> {
        let (header, payload) = unit.split_first()?;
        let kind = header & 0x1f;
        let head = unescaped::<8>(payload);
        let id = Bits::new(&head[if kind == SPS { 3 } else { 0 }..]).golomb()?;
        if id > 255 {
            return None;
        }
        let changed = self.sets.put(kind, id, unit);
        if kind == PPS {
            let bits = RefNal::new(unit, &[], true).rbsp_bits();
            if let Ok(pps) = PicParameterSet::from_bits(&self.context, bits) {
                self.context.put_pic_param_set(pps);
            } else if changed {
                self.context = Context::new();
            }
        } else if let Some(sps) = sps::parse(unit) {
            self.context.put_seq_param_set(sps);
        } else if changed {
            // Slices must not be read by the set that this one replaced.
            self.context = Context::new();
            self.active = None;
        }
        Some(((kind, id), changed))
    }

    /// Follows the picture that `unit` begins. `None` if its header cannot be read.
    fn follow_picture(&mut self, unit: &[u8], traits: &mut Traits) -> Option<()> {
        let nal = RefNal::new(unit, &[], true);
        let header = nal.header().ok()?;
        let (slice, sps, _) =
            SliceHeader::from_bits(&self.context, &mut nal.rbsp_bits(), header, None).ok()?;
        if self.active.as_ref() != Some(sps) {
            self.active = Some(sps.clone());
        }
        let layout = SkipLayout::of(sps);
        let (frame_nums, capacity) = (1_u32 << sps.log2_max_frame_num(), sps.max_num_ref_frames);
        let is_reference = header.nal_ref_idc() != 0;

        let step = u32::from(slice.frame_num.wrapping_sub(self.latest_frame_num)) % frame_nums;
        // After a reset of all references the count goes on from 1.
        self.skipped_frame_num = step > 1
            && slice.frame_num != 1
            && traits.access != Access::Closed
            && !sps.gaps_in_frame_num_value_allowed_flag;
        if traits.access == Access::Closed {
            self.epoch += 1;
            self.latest_reference_order = 0;
            self.references = Some(Vec::new());
        } else if u32::from(slice.frame_num) != (u32::from(self.latest_frame_num) + 1) % frame_nums
        {
            self.references = None;
        }

        let order = match (&sps.pic_order_cnt, &slice.pic_order_cnt_lsb) {
            (
                PicOrderCntType::TypeZero { log2_max_pic_order_cnt_lsb_minus4: bits },
                Some(
                    PicOrderCountLsb::Frame(low)
                    | PicOrderCountLsb::FieldsAbsolute { pic_order_cnt_lsb: low, .. },
                ),
            ) => Some(widen_order_count(*low, u32::from(*bits) + 4, self.latest_reference_order)),
            _ => None,
        };
        self.has_odd_order |= order.is_some_and(|order| order % 2 != 0);
        traits.display = order.map(|order| (self.epoch << 32) + i64::from(order));
        if !is_reference {
            return Some(());
        }

        self.latest_frame_num = slice.frame_num;
        self.latest_reference_order = order.unwrap_or(0);
        if let Some(DecRefPicMarking::Adaptive(operations)) = &slice.dec_ref_pic_marking
            && operations.iter().any(|it| matches!(it, Operation::AllRefPicturesUnused))
        {
            self.epoch += 1;
            self.latest_reference_order = 0;
            traits.display = order.map(|_| self.epoch << 32);
        }
        self.references = self.references.take().and_then(|references| {
            mark(references, slice.dec_ref_pic_marking?, slice.frame_num, frame_nums, capacity)
        });
        if let (Some(layout), Some(_)) = (layout, &self.references) {
            let reference = Reference::new(layout, slice.frame_num, order.unwrap_or(0));
            traits.repeat = Repeat::Skip(reference);
        }
        Some(())
    }
}

/// The short-term references after a reference picture (H.264, 8.2.5).
fn mark(
    mut references: Vec<u16>,
    marking: DecRefPicMarking,
    frame_num: u16,
    frame_nums: u32,
    capacity: u32,
) -> Option<Vec<u16>> {
    let capacity = capacity.max(1) as usize;
    match marking {
        DecRefPicMarking::Idr { long_term_reference_flag: true, .. } => return None,
        DecRefPicMarking::Idr { .. } => {}
        DecRefPicMarking::SlidingWindow => {
            if references.len() == capacity {
                references.remove(0);
            }
        }
        DecRefPicMarking::Adaptive(operations) => {
            for operation in operations {
                let Operation::ShortTermUnusedForRef { difference_of_pic_nums_minus1 } = operation
                else {
                    return None;
                };
                let unused = u32::from(frame_num).wrapping_sub(difference_of_pic_nums_minus1);
                let unused = unused.wrapping_sub(1) % frame_nums;
                references.retain(|&kept| u32::from(kept) != unused);
            }
        }
    }
    let fits = references.len() < capacity && !references.contains(&frame_num);
    references.push(frame_num);
    fits.then_some(references)
}

fn is_old_x264(sei: &[u8]) -> bool {
    const MARK: &[u8] = b"x264 - core ";
    let Some(at) = memchr::memmem::find(sei, MARK) else { return false };
    let digits = sei[at + MARK.len()..].iter().take(4).take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |build, digit| build * 10 + u32::from(digit - b'0')) < 151
}

impl Parser for H264 {
    fn parse(&mut self, packet: &[u8]) -> Traits {
        let mut traits = Traits { disposable: true, ..Traits::default() };
        let mut sets_seen = Vec::new();
        let mut pictures = 0;
        let mut understood = true;
        let mut units = Units::new(packet, self.length_size);
        for (index, unit) in units.by_ref().enumerate() {
            match unit[0] & 0x1f {
                kind @ (SLICE | IDR_SLICE) => {
                    traits.disposable &= unit[0] & 0x60 == 0;
                    let head = unescaped::<12>(&unit[1..]);
                    let mut bits = Bits::new(&head);
                    let begins_picture = bits.golomb() == Some(0);
                    let is_intra = bits.golomb().is_some_and(|family| family % 5 == 2);
                    pictures += u32::from(begins_picture);
                    if begins_picture && pictures == 1 {
                        traits.access = match (kind, is_intra) {
                            (IDR_SLICE, _) => Access::Closed,
                            (_, true) => Access::Open,
                            _ => Access::None,
                        };
                        understood &= self.follow_picture(unit, &mut traits).is_some();
                    } else if pictures == 1 && !is_intra && traits.access == Access::Open {
                        traits.access = Access::None;
                    }
                }
                SPS | PPS => match self.put_set(unit) {
                    Some((key, changed)) => {
                        traits.changes_headers |= changed;
                        if !sets_seen.contains(&key) {
                            sets_seen.push(key);
                        }
                    }
                    None => understood = false,
                },
                DELIMITER if index == 0 => {
                    traits.header_offset = u8::try_from(self.length_size + unit.len()).unwrap_or(0);
                }
                SEI => self.from_old_x264 |= is_old_x264(unit),
                FILLER | DELIMITER => {}
                // Partitions, layers and ends of sequence have effects that are not followed.
                _ => understood = false,
            }
        }
        let interlaced = self.sps().is_some_and(|sps| sps.frame_mbs_flags != FrameMbsFlags::Frames);
        traits.one_picture = pictures == 1 || (interlaced && pictures == 2);
        understood &= units.rest().is_empty();
        traits.has_headers = !sets_seen.is_empty();
        traits.has_all_headers = sets_seen.len() == self.sets.len();
        understood &= pictures <= 1 && !interlaced;
        traits.disposable &= understood && !traits.changes_headers;
        if !understood {
            self.references = None;
            traits.repeat = Repeat::Impossible;
        }
        let stands_alone = traits.access == Access::Closed || traits.disposable;
        if stands_alone && traits.repeat == Repeat::Impossible {
            traits.repeat = Repeat::Duplicate { from: 0 };
        }
        traits
    }

    fn shape(&self) -> Option<Shape> {
        let sps = self.sps()?;
        let (width, height) = sps.pixel_dimensions().ok()?;
        let signal = sps.vui_parameters.as_ref().and_then(|vui| vui.video_signal_type.as_ref());
        let colours = signal.and_then(|signal| signal.colour_description.as_ref());
        // ffmpeg puts grey H.264 out as 4:2:0.
        let chroma = sps.chroma_info.chroma_format.to_u32().max(1);
        let depth = u32::from(sps.chroma_info.bit_depth_luma_minus8) + 8;
        let mut pixel_format = planar_format(chroma, depth);
        if chroma == 3 && colours.is_some_and(|colours| colours.matrix_coefficients == 0) {
            pixel_format = pixel_format.replace("yuv444p", "gbrp");
        } else if depth == 8 && signal.is_some_and(|signal| signal.video_full_range_flag) {
            pixel_format = pixel_format.replace("yuv", "yuvj");
        }
        Some(Shape { width, height, pixel_format })
    }

    fn headers(&self) -> Vec<u8> {
        self.sets.in_band(self.length_size)
    }

    fn length_size(&self) -> usize {
        self.length_size
    }

    fn config(&self) -> Option<Vec<u8>> {
        config::build(&self.sets, self.sps()?)
    }

    fn h264(&self) -> Option<&H264> {
        Some(self)
    }
}
