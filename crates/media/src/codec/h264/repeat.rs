//! A picture that shows a reference picture again: one P slice with every macroblock skipped.
//!
//! No picture refers to it, so the source's packets decode as if it were not there. It has a
//! picture parameter set of its own, which spares it arithmetic coding and weight tables.

use std::io;

use h264_reader::nal::sps::{FrameMbsFlags, PicOrderCntType, SeqParameterSet};
use h264_reader::rbsp::{BitWrite, BitWriter, ByteWriter};

use crate::codec::bits::widen_order_count;

/// What the slice's syntax takes from the sequence parameter set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SkipLayout {
    pub sps_id: u8,
    frame_num_bits: u8,
    /// Zero where the order follows from `frame_num`.
    order_bits: u8,
    macroblocks: u32,
}

impl SkipLayout {
    /// `None` for the kinds of sequence that skipped pictures are not written for.
    pub(super) fn of(sps: &SeqParameterSet) -> Option<Self> {
        let order_bits = match sps.pic_order_cnt {
            PicOrderCntType::TypeZero { log2_max_pic_order_cnt_lsb_minus4: bits } => bits + 4,
            PicOrderCntType::TypeOne { .. } => return None,
            PicOrderCntType::TypeTwo => 0,
        };
        let plain = sps.frame_mbs_flags == FrameMbsFlags::Frames
            && !sps.chroma_info.separate_colour_plane_flag
            && sps.max_num_ref_frames > 0;
        let columns = sps.pic_width_in_mbs_minus1.checked_add(1)?;
        let macroblocks =
            columns.checked_mul(sps.pic_height_in_map_units_minus1.checked_add(1)?)?;
        (plain && macroblocks < 1 << 24).then(|| Self {
            sps_id: sps.id().id(),
            frame_num_bits: sps.log2_max_frame_num(),
            order_bits,
            macroblocks,
        })
    }

    /// The picture parameter set of skipped pictures.
    pub fn pps(self, pps_id: u32) -> Option<Vec<u8>> {
        nal_unit(0x68, |bits| {
            bits.write_ue(pps_id)?;
            bits.write_ue(self.sps_id.into())?;
            bits.write_var(2, 0_u8)?; // CAVLC, no bottom field order
            for _ in 0..3 {
                bits.write_ue(0)?; // one slice group, one reference in each list
            }
            bits.write_var(3, 0_u8)?; // no weighted prediction
            for _ in 0..3 {
                bits.write_se(0)?; // quantiser offsets
            }
            bits.write_var(3, 0b100_u8) // slices control the deblocking filter
        })
    }
}

/// A short-term reference picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Reference {
    pub layout: SkipLayout,
    pub frame_num: u16,
    order: i32,
    /// For how many of the following packets it is known to stay a reference.
    pub outlives: u8,
}

impl Reference {
    pub(super) fn new(layout: SkipLayout, frame_num: u16, order: i32) -> Self {
        Self { layout, frame_num, order, outlives: 0 }
    }

    /// The slice that repeats this picture while `latest` is the last reference decoded.
    /// `odd_order_is_free` gives it a picture order count of its own.
    pub fn slice(&self, latest: &Self, pps_id: u32, odd_order_is_free: bool) -> Option<Vec<u8>> {
        let layout = self.layout;
        let frame_nums = 1_u32 << layout.frame_num_bits;
        let order = self.order.checked_add(odd_order_is_free.into())?;
        let order_bits = u32::from(layout.order_bits);
        let low_order = order as u32 & ((1 << order_bits) - 1);
        if order_bits > 0 && widen_order_count(low_order, order_bits, latest.order) != order {
            return None;
        }
        let distance = u32::from(latest.frame_num.wrapping_sub(self.frame_num)) % frame_nums;
        nal_unit(0x01, |bits| {
            bits.write_ue(0)?; // first macroblock
            bits.write_ue(5)?; // all slices are P
            bits.write_ue(pps_id)?;
            let frame_num = (u32::from(latest.frame_num) + 1) % frame_nums;
            bits.write_var(layout.frame_num_bits.into(), frame_num)?;
            if order_bits > 0 {
                bits.write_var(order_bits, low_order)?;
            }
            bits.write_bit(false)?; // the default number of references
            bits.write_bit(distance > 0)?;
            if distance > 0 {
                // Move this picture to the front of the reference list.
                bits.write_ue(0)?;
                bits.write_ue(distance)?;
                bits.write_ue(3)?;
            }
            bits.write_se(0)?; // quantiser
            bits.write_ue(1)?; // no deblocking
            bits.write_ue(layout.macroblocks) // the run of skipped macroblocks
        })
    }
}

fn nal_unit(
    header: u8,
    fields: impl FnOnce(&mut BitWriter<ByteWriter<Vec<u8>>>) -> io::Result<()>,
) -> Option<Vec<u8>> {
    let mut bits = BitWriter::new(ByteWriter::new(vec![header]));
    fields(&mut bits).ok()?;
    bits.write_bit(true).ok()?;
    while bits.writer().is_none() {
        bits.write_bit(false).ok()?;
    }
    Some(bits.into_writer().into_writer())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_bytes() {
        let layout = SkipLayout { sps_id: 0, frame_num_bits: 4, order_bits: 0, macroblocks: 300 };
        let picture = Reference::new(layout, 13, 0);
        assert_eq!(layout.pps(1).unwrap(), [0x68, 0x53, 0x8f, 0x20]);
        assert_eq!(picture.slice(&picture, 1, true).unwrap(), [1, 0x99, 0x71, 0x40, 0x12, 0xd8]);
    }

    #[test]
    fn an_order_out_of_reach_is_refused() {
        let layout = SkipLayout { sps_id: 0, frame_num_bits: 4, order_bits: 4, macroblocks: 1 };
        let picture = Reference::new(layout, 0, 0);
        assert!(picture.slice(&Reference::new(layout, 1, 8), 1, true).is_some());
        assert!(picture.slice(&Reference::new(layout, 1, 8), 1, false).is_none());
    }
}
