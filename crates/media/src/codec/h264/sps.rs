//! Reading sequence parameter sets as forgivingly as decoders do.

use h264_reader::nal::sps::SeqParameterSet;
use h264_reader::rbsp::{BitReader, decode_nal};

/// What comes before the VUI fits in this many bytes, scaling lists included.
const LONGEST_CORE: usize = 512;

/// Cameras state levels that their pictures exceed, and cut or pad the VUI, which comes last.
/// Neither changes how slices are read, so neither is held against them.
pub(super) fn parse(unit: &[u8]) -> Option<SeqParameterSet> {
    let mut payload = decode_nal(unit).ok()?.into_owned();
    // An unknown level sets no limits.
    let level_idc = std::mem::replace(payload.get_mut(2)?, u8::MAX);
    let read = |payload: &[u8]| SeqParameterSet::from_bits(BitReader::new(payload)).ok();
    // Only where the VUI's flag really stands does "no VUI, stop" make a whole set.
    let without_vui = |flag: usize| {
        let mut core = payload[..=flag / 8].to_vec();
        let last = u16::from(core.pop()?) << 8 & !(0xffff >> (flag % 8));
        core.extend((last | 0x4000 >> (flag % 8)).to_be_bytes());
        read(&core)
    };
    let sps = read(&payload)
        .or_else(|| (24..8 * payload.len().min(LONGEST_CORE)).find_map(without_vui))?;
    Some(SeqParameterSet { level_idc, ..sps })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 1600x1200 at level 3.1, which allows half of that.
    const OVERSIZED: [u8; 17] = [
        0x67, 0x42, 0x80, 0x1f, 0xda, 0x01, 0x90, 0x09, 0x7a, 0x6a, 0, 0x0c, 0, 0x0d, 0xa1, 0x42,
        0x6a,
    ];

    #[test]
    fn a_wrong_level_or_a_broken_vui_is_forgiven() {
        for unit in [&OVERSIZED[..], &OVERSIZED[..14], &[&OVERSIZED[..], &[0x55]].concat()] {
            let sps = parse(unit).unwrap();
            assert_eq!((sps.pixel_dimensions().unwrap(), sps.level_idc), ((1600, 1200), 31));
            assert_eq!(sps.vui_parameters.is_some(), unit == OVERSIZED);
        }
        assert!(parse(&OVERSIZED[..7]).is_none());
    }
}
