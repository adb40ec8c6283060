//! AV1: the sequence header, and frame headers as far as the reference slots they refresh.

use super::bits::Bits;
use super::{Access, Parser, Repeat, Shape, Traits, planar_format};

const SEQUENCE_HEADER: u8 = 1;
pub(crate) const TEMPORAL_DELIMITER: u8 = 2;
const FRAME_HEADER: u8 = 3;
const FRAME: u8 = 6;

const KEY_FRAME: u32 = 0;
const INTRA_ONLY_FRAME: u32 = 2;
const SWITCH_FRAME: u32 = 3;

/// An open bitstream unit.
pub(crate) struct Obu<'a> {
    pub kind: u8,
    spatial_layer: u8,
    pub whole: &'a [u8],
    payload: &'a [u8],
}

impl Obu<'_> {
    pub fn is_frame(&self) -> bool {
        matches!(self.kind, FRAME | FRAME_HEADER)
    }
}

/// The units of a packet, or `None` if they do not add up to it.
pub(crate) fn units(mut packet: &[u8]) -> Option<Vec<Obu<'_>>> {
    let mut units = Vec::new();
    while let Some(&header) = packet.first() {
        let extension = if header & 4 != 0 { Some(*packet.get(1)?) } else { None };
        let mut start = 1 + usize::from(extension.is_some());
        let mut end = packet.len();
        if header & 2 != 0 {
            let digits = packet[start..].iter().take(8).position(|byte| byte & 0x80 == 0)? + 1;
            let size = packet[start..start + digits].iter().rev();
            let size = size.fold(0_u64, |size, byte| size << 7 | u64::from(byte & 0x7f));
            start += digits;
            end = start.checked_add(usize::try_from(size).ok()?)?;
        }
        let (whole, rest) = packet.split_at_checked(end)?;
        let spatial_layer = extension.map_or(0, |byte| byte >> 3 & 3);
        units.push(Obu { kind: header >> 3 & 0xf, spatial_layer, whole, payload: &whole[start..] });
        packet = rest;
    }
    Some(units)
}

/// The packet that shows a reference slot.
pub(crate) fn show_existing(slot: u8) -> Vec<u8> {
    vec![FRAME_HEADER << 3 | 2, 1, 0x88 | slot << 4]
}

#[derive(Default)]
struct Sequence {
    unit: Vec<u8>,
    profile: u32,
    level: u32,
    tier: bool,
    is_still: bool,
    /// Whether frame headers have none of the fields for layers, decoder models and frame ids.
    is_plain: bool,
    size: (u32, u32),
    /// `None` where each frame chooses.
    screen_content: Option<bool>,
    integer_motion: Option<bool>,
    order_hint_bits: u32,
    depth: u32,
    chroma: u32,
    chroma_position: u32,
    is_rgb: bool,
}

impl Sequence {
    fn parse(unit: &Obu) -> Option<Self> {
        let bits = &mut Bits::new(unit.payload);
        let mut sequence = Self { unit: unit.whole.to_vec(), is_plain: true, ..Self::default() };
        sequence.profile = bits.take(3)?;
        bits.skip(1);
        sequence.is_still = bits.flag()?;
        if sequence.is_still {
            sequence.level = bits.take(5)?;
        } else {
            sequence.read_operating_points(bits)?;
        }
        let (width_bits, height_bits) = (bits.take(4)? + 1, bits.take(4)? + 1);
        sequence.size = (bits.take(width_bits)? + 1, bits.take(height_bits)? + 1);
        if !sequence.is_still && bits.flag()? {
            sequence.is_plain = false;
            bits.skip(7);
        }
        bits.skip(3);
        if !sequence.is_still {
            bits.skip(4);
            let has_order_hint = bits.flag()?;
            bits.skip(if has_order_hint { 2 } else { 0 });
            sequence.screen_content = if bits.flag()? { None } else { Some(bits.flag()?) };
            if sequence.screen_content != Some(false) && !bits.flag()? {
                sequence.integer_motion = Some(bits.flag()?);
            }
            sequence.order_hint_bits = if has_order_hint { bits.take(3)? + 1 } else { 0 };
        }
        bits.skip(3);
        sequence.read_colours(bits)?;
        Some(sequence)
    }

    fn read_operating_points(&mut self, bits: &mut Bits) -> Option<()> {
        let mut delay_bits = None;
        if bits.flag()? {
            bits.skip(64);
            if bits.flag()? {
                bits.golomb()?;
            }
            if bits.flag()? {
                delay_bits = Some(bits.take(5)? + 1);
                bits.skip(42);
                self.is_plain = false;
            }
        }
        let has_display_delay = bits.flag()?;
        for point in 0..=bits.take(5)? {
            self.is_plain &= bits.take(12)? == 0;
            let level = bits.take(5)?;
            let tier = level > 7 && bits.flag()?;
            if point == 0 {
                (self.level, self.tier) = (level, tier);
            }
            if let Some(delay_bits) = delay_bits
                && bits.flag()?
            {
                bits.skip(2 * delay_bits + 1);
            }
            if has_display_delay && bits.flag()? {
                bits.skip(4);
            }
        }
        Some(())
    }

    fn read_colours(&mut self, bits: &mut Bits) -> Option<()> {
        let deep = bits.flag()?;
        self.depth =
            8 + 2 * u32::from(deep) + 2 * u32::from(deep && self.profile == 2 && bits.flag()?);
        let grey = self.profile != 1 && bits.flag()?;
        self.is_rgb = bits.flag()? && bits.take(24)? == 0x01_0d_00 && !grey;
        bits.skip(if self.is_rgb { 0 } else { 1 });
        self.chroma = match self.profile {
            _ if grey => 0,
            _ if self.is_rgb => 3,
            0 => 1,
            1 => 3,
            _ if self.depth < 12 => 2,
            _ if !bits.flag()? => 3,
            _ => 2 - u32::from(bits.flag()?),
        };
        self.chroma_position = if self.chroma == 1 { bits.take(2)? } else { 0 };
        Some(())
    }

    /// The slots that a frame refreshes. `bits` stands after its `show_frame` flag.
    fn refreshed_slots(&self, bits: &mut Bits, kind: u32, shown: bool) -> Option<u8> {
        if kind == SWITCH_FRAME || (kind == KEY_FRAME && shown) {
            return Some(0xff);
        }
        if !self.is_plain {
            return None;
        }
        bits.skip(if shown { 0 } else { 1 });
        let resilient = bits.flag()?;
        bits.skip(1);
        let screen_content = self.screen_content.or_else(|| bits.flag())?;
        bits.skip(u32::from(screen_content && self.integer_motion.is_none()));
        bits.skip(1 + self.order_hint_bits);
        bits.skip(if resilient || matches!(kind, KEY_FRAME | INTRA_ONLY_FRAME) { 0 } else { 3 });
        Some(bits.take(8)? as u8)
    }
}

/// The state that a decoder would have between packets.
#[derive(Default)]
pub(crate) struct Av1 {
    sequence: Option<Sequence>,
    /// The slots that may hold a key frame. Showing one of those resets the decoder.
    key_slots: u8,
}

impl Av1 {
    pub fn new(config: &[u8]) -> Self {
        let units = config.get(4..).and_then(units).unwrap_or_default();
        let header = units.iter().find(|unit| unit.kind == SEQUENCE_HEADER);
        Self { sequence: header.and_then(Sequence::parse), key_slots: 0xff }
    }

    /// Follows one frame header, which begins at `offset` in its packet. Says whether it is shown.
    fn follow_frame(&mut self, unit: &Obu, offset: u32, traits: &mut Traits) -> Option<bool> {
        let bits = &mut Bits::new(unit.payload);
        let is_still = self.sequence.as_ref().is_some_and(|sequence| sequence.is_still);
        let sequence = self.sequence.as_ref();
        traits.repeat = Repeat::Impossible;
        if !is_still && bits.flag()? {
            let slot = bits.take(3)? as u8;
            if self.key_slots >> slot & 1 == 1 || !sequence.is_some_and(|it| it.is_plain) {
                self.key_slots = 0xff;
                traits.disposable = false;
            } else {
                traits.repeat = Repeat::ShowExisting { slot };
            }
            return Some(true);
        }
        let (kind, shown) =
            if is_still { (KEY_FRAME, true) } else { (bits.take(2)?, bits.flag()?) };
        let slots = sequence.and_then(|sequence| sequence.refreshed_slots(bits, kind, shown));
        traits.disposable &= slots == Some(0);
        match slots {
            Some(slots) if kind != KEY_FRAME => self.key_slots &= !slots,
            _ => self.key_slots |= slots.unwrap_or(0xff),
        }
        traits.repeat = match slots {
            _ if !shown => Repeat::Impossible,
            Some(_) if kind == KEY_FRAME => {
                traits.access = Access::Closed;
                Repeat::Duplicate { from: 0 }
            }
            Some(0) => Repeat::Duplicate { from: offset },
            Some(slots) if sequence.is_some_and(|sequence| sequence.is_plain) => {
                Repeat::ShowExisting { slot: slots.trailing_zeros() as u8 }
            }
            _ => Repeat::Impossible,
        };
        Some(shown)
    }

    fn follow(&mut self, packet: &[u8]) -> Option<Traits> {
        let mut traits = Traits { disposable: true, ..Traits::default() };
        let (mut offset, mut shown) = (0, 0);
        let mut layered = false;
        for unit in units(packet)? {
            layered |= unit.spatial_layer > 0;
            match unit.kind {
                TEMPORAL_DELIMITER if offset == 0 => {
                    traits.header_offset = u8::try_from(unit.whole.len()).ok()?;
                }
                SEQUENCE_HEADER => {
                    (traits.has_headers, traits.has_all_headers) = (true, true);
                    if self.sequence.as_ref().is_none_or(|known| known.unit != unit.whole) {
                        (traits.changes_headers, traits.disposable) = (true, false);
                        self.sequence = Sequence::parse(&unit);
                    }
                }
                _ if unit.is_frame() && unit.spatial_layer == 0 => {
                    shown += u32::from(self.follow_frame(&unit, offset, &mut traits)?);
                }
                _ => {}
            }
            offset = offset.checked_add(u32::try_from(unit.whole.len()).ok()?)?;
        }
        traits.one_picture = shown == 1;
        if layered {
            (traits.disposable, traits.repeat) = (false, Repeat::Impossible);
        }
        Some(traits)
    }
}

impl Parser for Av1 {
    fn parse(&mut self, packet: &[u8]) -> Traits {
        self.follow(packet).unwrap_or_else(|| {
            self.key_slots = 0xff;
            Traits::default()
        })
    }

    fn shape(&self) -> Option<Shape> {
        let sequence = self.sequence.as_ref()?;
        let mut pixel_format = planar_format(sequence.chroma, sequence.depth);
        if sequence.is_rgb {
            pixel_format = pixel_format.replace("yuv444p", "gbrp");
        }
        Some(Shape { width: sequence.size.0, height: sequence.size.1, pixel_format })
    }

    fn headers(&self) -> Vec<u8> {
        self.sequence.as_ref().map(|sequence| sequence.unit.clone()).unwrap_or_default()
    }

    fn config(&self) -> Option<Vec<u8>> {
        let it = self.sequence.as_ref()?;
        let flags =
            [it.tier, it.depth > 8, it.depth == 12, it.chroma == 0, it.chroma < 3, it.chroma < 2];
        let flags = flags.iter().fold(0, |byte, &flag| byte << 1 | u8::from(flag));
        let head =
            [0x81, (it.profile << 5 | it.level) as u8, flags << 2 | it.chroma_position as u8, 0];
        Some([&head, it.unit.as_slice()].concat())
    }
}
