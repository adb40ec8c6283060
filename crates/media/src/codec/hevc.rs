//! HEVC: parameter sets, picture order and which pictures nothing refers to.

use std::collections::BTreeMap;

use super::bits::{Bits, unescaped, widen_order_count};
use super::nal::{ParameterSets, Units, push_unit, take_listed};
use super::{Access, Parser, Repeat, Shape, Traits, planar_format};

const VPS: u8 = 32;
const SPS: u8 = 33;
const PPS: u8 = 34;
const DELIMITER: u8 = 35;
const END_OF_SEQUENCE: u8 = 36;
pub(crate) const CRA: u8 = 21;

/// The NAL unit that ends a sequence.
pub(crate) const SEQUENCE_END: [u8; 2] = [END_OF_SEQUENCE << 1, 1];

/// The fields of a sequence parameter set up to the size of the picture order count.
#[derive(Clone)]
struct Sps {
    id: u32,
    sub_layers: u8,
    nested: bool,
    /// Profile, tier and level, laid out as in `hvcC`.
    profile: [u8; 12],
    chroma: u32,
    separate_planes: bool,
    size: (u32, u32),
    depths: (u32, u32),
    order_bits: u32,
}

impl Sps {
    fn parse(payload: &[u8]) -> Option<Self> {
        let head = unescaped::<160>(payload);
        let sub_layers = (head[0] >> 1 & 7) + 1;
        let mut bits = Bits::new(&head[13..]);
        let present = if sub_layers > 1 { bits.take(16)? } else { 0 };
        for layer in 0..u32::from(sub_layers) - 1 {
            let flags = present >> (14 - 2 * layer);
            bits.skip((flags >> 1 & 1) * 88 + (flags & 1) * 8);
        }
        let id = bits.golomb().filter(|&id| id < 16)?;
        let chroma = bits.golomb().filter(|&chroma| chroma < 4)?;
        let separate_planes = chroma == 3 && bits.flag()?;
        let mut size = [bits.golomb()?, bits.golomb()?];
        if bits.flag()? {
            let steps =
                [if matches!(chroma, 1 | 2) { 2 } else { 1 }, if chroma == 1 { 2 } else { 1 }];
            for (side, step) in size.iter_mut().zip(steps) {
                let margins = bits.golomb()?.checked_add(bits.golomb()?)?;
                *side = side.checked_sub(margins.checked_mul(step)?)?;
            }
        }
        let mut small = || bits.golomb().filter(|&value| value <= 12);
        Some(Self {
            id,
            sub_layers,
            nested: head[0] & 1 == 1,
            profile: *head[1..].first_chunk()?,
            chroma,
            separate_planes,
            size: size.into(),
            depths: (small()? + 8, small()? + 8),
            order_bits: small()? + 4,
        })
    }
}

/// The fields of a picture parameter set that come before a slice's picture order count.
struct Pps {
    sps_id: u32,
    has_output_flag: bool,
    extra_bits: u32,
}

/// The state that a decoder would have between packets.
#[derive(Default)]
pub(crate) struct Hevc {
    length_size: usize,
    sets: ParameterSets,
    sps: BTreeMap<u32, Sps>,
    pps: BTreeMap<u32, Pps>,
    active_sps: Option<u32>,
    /// Counts the resets of the picture order count.
    epoch: i64,
    /// The order count that the next one is relative to; `None` at the start of a sequence.
    anchor: Option<i32>,
}

impl Hevc {
    pub fn new(config: &[u8]) -> Option<Self> {
        let mut parser = Self { length_size: 4, ..Self::default() };
        if config.is_empty() {
            return Some(parser);
        }
        let (head, mut rest) = config.split_first_chunk::<23>()?;
        parser.length_size = usize::from(head[21] & 3) + 1;
        for _ in 0..head[22] {
            let (&[_, high, low], units) = rest.split_first_chunk()?;
            rest = units;
            for unit in take_listed(&mut rest, u16::from_be_bytes([high, low]).into())? {
                parser.put_set(unit);
            }
        }
        Some(parser)
    }

    fn sps(&self) -> Option<&Sps> {
        self.active_sps.and_then(|id| self.sps.get(&id)).or_else(|| self.sps.values().next())
    }

    /// Stores a parameter set. Gives its key, and whether it differs from the one it replaces.
    fn put_set(&mut self, unit: &[u8]) -> Option<((u8, u32), bool)> {
        let (kind, layer, _) = header(unit)?;
        let payload = &unit[2..];
        let id = match (kind, layer) {
            (VPS, 0) => u32::from(payload.first()? >> 4),
            (SPS, 0) => {
                let sps = Sps::parse(payload)?;
                let id = sps.id;
                self.sps.insert(id, sps);
                id
            }
            (PPS, 0) => {
                let head = unescaped::<8>(payload);
                let mut bits = Bits::new(&head);
                let (id, sps_id) = (bits.golomb().filter(|&id| id < 64)?, bits.golomb()?);
                bits.skip(1);
                let pps = Pps { sps_id, has_output_flag: bits.flag()?, extra_bits: bits.take(3)? };
                self.pps.insert(id, pps);
                id
            }
            _ => return None,
        };
        Some(((kind, id), self.sets.put(kind, id, unit)))
    }

    /// Follows the picture that `unit` begins. `None` if its header cannot be read.
    fn follow_picture(&mut self, unit: &[u8], traits: &mut Traits) -> Option<()> {
        let (kind, _, temporal_id) = header(unit)?;
        let head = unescaped::<16>(&unit[2..]);
        let mut bits = Bits::new(&head);
        bits.skip(if traits.access == Access::None { 1 } else { 2 });
        let pps = self.pps.get(&bits.golomb()?)?;
        let sps = self.sps.get(&pps.sps_id)?;
        self.active_sps = Some(sps.id);
        bits.skip(pps.extra_bits);
        bits.golomb()?;
        traits.one_picture = !pps.has_output_flag || bits.flag()?;
        bits.skip(if sps.separate_planes { 2 } else { 0 });
        let low = if traits.access == Access::Closed { 0 } else { bits.take(sps.order_bits)? };

        let resets = traits.access != Access::None && kind != CRA;
        let order = match self.anchor {
            Some(anchor) if !resets => widen_order_count(low, sps.order_bits, anchor),
            _ => {
                self.epoch += 1;
                low as i32
            }
        };
        let unused_in_its_layer = kind < 16 && kind % 2 == 0;
        let leads = (6..=9).contains(&kind);
        if self.anchor.is_none() || (temporal_id == 0 && !unused_in_its_layer && !leads) {
            self.anchor = Some(order);
        }
        traits.display = Some((self.epoch << 32) + i64::from(order));
        traits.disposable = unused_in_its_layer && temporal_id + 1 == sps.sub_layers;
        Some(())
    }
}

/// A NAL unit's type, layer and temporal id.
fn header(unit: &[u8]) -> Option<(u8, u8, u8)> {
    let &[first, second] = unit.first_chunk()?;
    Some((first >> 1 & 0x3f, (first & 1) << 5 | second >> 3, (second & 7).checked_sub(1)?))
}

impl Parser for Hevc {
    fn parse(&mut self, packet: &[u8]) -> Traits {
        let mut traits = Traits { one_picture: true, ..Traits::default() };
        let mut sets_seen = Vec::new();
        let mut pictures = 0;
        let mut understood = true;
        let mut units = Units::new(packet, self.length_size);
        for (index, unit) in units.by_ref().enumerate() {
            match header(unit) {
                Some((kind @ 0..VPS, 0, _)) => {
                    if unit.get(2).is_some_and(|byte| byte & 0x80 != 0) {
                        pictures += 1;
                        traits.access = match kind {
                            19 | 20 => Access::Closed,
                            16..=23 => Access::Open,
                            _ => Access::None,
                        };
                        understood &= self.follow_picture(unit, &mut traits).is_some();
                    }
                }
                Some((VPS..=PPS, 0, _)) => match self.put_set(unit) {
                    Some((key, changed)) => {
                        traits.changes_headers |= changed;
                        if !sets_seen.contains(&key) {
                            sets_seen.push(key);
                        }
                    }
                    None => understood = false,
                },
                Some((DELIMITER, 0, _)) if index == 0 => {
                    traits.header_offset = u8::try_from(self.length_size + unit.len()).unwrap_or(0);
                }
                Some((END_OF_SEQUENCE, ..)) => {
                    self.anchor = None;
                    understood = false;
                }
                // Filler data and SEI messages.
                Some((38..=40, 0, _)) => {}
                _ => understood = false,
            }
        }
        traits.one_picture &= pictures == 1;
        understood &= units.rest().is_empty();
        traits.has_headers = !sets_seen.is_empty();
        traits.has_all_headers = sets_seen.len() == self.sets.len();
        traits.disposable &= understood && pictures == 1;
        traits.disposable |= understood && pictures == 0;
        traits.disposable &= !traits.changes_headers;
        if traits.access == Access::Closed {
            traits.repeat = Repeat::Duplicate { from: 0 };
        }
        traits
    }

    fn shape(&self) -> Option<Shape> {
        let sps = self.sps()?;
        let (width, height) = sps.size;
        Some(Shape { width, height, pixel_format: planar_format(sps.chroma, sps.depths.0) })
    }

    fn headers(&self) -> Vec<u8> {
        self.sets.in_band(self.length_size)
    }

    fn length_size(&self) -> usize {
        self.length_size
    }

    fn config(&self) -> Option<Vec<u8>> {
        let sps = self.sps()?;
        let mut record = vec![1];
        record.extend(sps.profile);
        record.extend([0xf0, 0, 0xfc, 0xfc | sps.chroma as u8]);
        record.extend([0xf8 | (sps.depths.0 - 8) as u8, 0xf8 | (sps.depths.1 - 8) as u8, 0, 0]);
        record.extend([(sps.sub_layers & 7) << 3 | u8::from(sps.nested) << 2 | 3, 3]);
        for kind in [VPS, SPS, PPS] {
            let units = self.sets.of_kind(kind);
            let count = u8::try_from(units.clone().count()).ok().filter(|&count| count > 0)?;
            record.extend([kind, 0, count]);
            units.for_each(|unit| push_unit(&mut record, unit, 2));
        }
        Some(record)
    }
}
