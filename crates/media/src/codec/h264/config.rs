//! The `avcC` record (ISO/IEC 14496-15).

use h264_reader::nal::sps::SeqParameterSet;

use super::{PPS, SPS};
use crate::codec::nal::{ParameterSets, push_unit, take_listed};

/// A record taken apart.
pub(crate) struct Config<'a> {
    /// Version, profile, compatibility flags and level.
    head: [u8; 4],
    pub length_size: usize,
    pub sps: Vec<&'a [u8]>,
    pub pps: Vec<&'a [u8]>,
    /// Chroma format and bit depths, in the High profiles.
    tail: &'a [u8],
}

impl<'a> Config<'a> {
    pub fn parse(record: &'a [u8]) -> Option<Self> {
        let (&[version, profile, flags, level, lengths, count], mut rest) =
            record.split_first_chunk()?;
        let sps = take_listed(&mut rest, usize::from(count & 0x1f))?;
        let (&count, mut rest) = rest.split_first()?;
        let pps = take_listed(&mut rest, usize::from(count))?;
        let length_size = usize::from(lengths & 3) + 1;
        Some(Self { head: [version, profile, flags, level], length_size, sps, pps, tail: rest })
    }

    fn bytes(&self) -> Option<Vec<u8>> {
        let mut record = self.head.to_vec();
        record.push(0xfc | (self.length_size as u8 - 1));
        record.push(0xe0 | u8::try_from(self.sps.len()).ok().filter(|&count| count < 32)?);
        self.sps.iter().for_each(|unit| push_unit(&mut record, unit, 2));
        record.push(u8::try_from(self.pps.len()).ok()?);
        self.pps.iter().for_each(|unit| push_unit(&mut record, unit, 2));
        record.extend_from_slice(self.tail);
        Some(record)
    }
}

pub(super) fn build(sets: &ParameterSets, sps: &SeqParameterSet) -> Option<Vec<u8>> {
    sets.of_kind(PPS).next()?;
    let chroma = &sps.chroma_info;
    let tail = [
        0xfc | chroma.chroma_format.to_u32() as u8,
        0xf8 | chroma.bit_depth_luma_minus8,
        0xf8 | chroma.bit_depth_chroma_minus8,
        0,
    ];
    let config = Config {
        head: [1, sps.profile_idc.into(), sps.constraint_flags.into(), sps.level_idc],
        length_size: 4,
        sps: sets.of_kind(SPS).collect(),
        pps: sets.of_kind(PPS).collect(),
        tail: if sps.profile_idc.has_chroma_info() { &tail } else { &[] },
    };
    config.bytes()
}

/// `record` with further parameter sets after its own, and a level that covers them all.
pub(crate) fn extend_config<'a>(
    record: &'a [u8],
    units: impl IntoIterator<Item = &'a [u8]>,
) -> Option<Vec<u8>> {
    let mut config = Config::parse(record)?;
    for unit in units {
        if let &[header, _, flags, level, ..] = unit
            && header & 0x1f == SPS
        {
            config.head[2] &= flags;
            config.head[3] = config.head[3].max(level);
            config.sps.push(unit);
        } else {
            config.pps.push(unit);
        }
    }
    config.bytes()
}
