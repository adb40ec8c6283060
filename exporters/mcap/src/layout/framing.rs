//! Packets as messages hold them, which is not as an MP4 does.

use ca3_core::Encoding;
use serde::{Deserialize, Serialize};

const START_CODE: [u8; 4] = [0, 0, 0, 1];
const TEMPORAL_DELIMITER: [u8; 2] = [0x12, 0];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Framing {
    /// What goes before every packet.
    pub prefix: Vec<u8>,
    pub units: Units,
    /// What a keyframe gets if it has no parameter sets or sequence header, framed already.
    pub headers: Vec<u8>,
    /// Whether these are taken out again on the way back.
    pub strips: bool,
}

/// What a packet is made of. NAL units follow lengths of so many bytes, for which they get start codes.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Units {
    #[default]
    Opaque,
    H264(u8),
    Hevc(u8),
    Av1,
}

impl Framing {
    /// That of a video codec that messages can hold. `keyframe` is the stream's first.
    pub fn of_video(encoding: &Encoding, keyframe: &[u8]) -> Option<Self> {
        let config = &encoding.config[..];
        let (units, prefix, headers) = match encoding.name.as_str() {
            "h264" => (Units::H264((config.get(4)? & 3) + 1), vec![], avc_sets(config)?),
            "hevc" => (Units::Hevc((config.get(21)? & 3) + 1), vec![], hevc_sets(config)?),
            "av1" => (Units::Av1, TEMPORAL_DELIMITER.into(), config.get(4..)?.into()),
            "vp9" => Default::default(),
            _ => return None,
        };
        Some(Self { prefix, units, headers, strips: !units.has_headers(keyframe) })
    }

    pub fn frame(&self, packet: &[u8], is_keyframe: bool, out: &mut Vec<u8>) {
        out.extend(&self.prefix);
        let needs_headers = is_keyframe && !self.units.has_headers(packet);
        let mut headers = needs_headers.then_some(&self.headers);
        let Some(length_size) = self.units.length_size() else {
            out.extend(headers.into_iter().flatten());
            return out.extend_from_slice(packet);
        };
        for unit in nal_units(packet, length_size) {
            out.extend(headers.take_if(|_| !self.units.is_delimiter(unit)).into_iter().flatten());
            out.extend(START_CODE);
            out.extend_from_slice(unit);
        }
    }

    pub fn unframe(&self, data: &[u8], out: &mut Vec<u8>) {
        let mut rest = data.get(self.prefix.len()..).unwrap_or_default();
        let mut headers = Some(&self.headers[..]).filter(|_| self.strips);
        loop {
            if let Some(after) = headers.and_then(|headers| rest.strip_prefix(headers)) {
                (rest, headers) = (after, None);
            }
            let length_size = self.units.length_size();
            let Some((length_size, body)) = length_size.zip(rest.strip_prefix(&START_CODE)) else {
                return out.extend_from_slice(rest);
            };
            let length = memchr::memmem::find(body, &START_CODE).unwrap_or(body.len());
            out.extend(&(length as u32).to_be_bytes()[4 - length_size..]);
            out.extend_from_slice(&body[..length]);
            rest = &body[length..];
        }
    }
}

impl Units {
    fn length_size(self) -> Option<usize> {
        match self {
            Self::H264(size) | Self::Hevc(size) => Some(size.clamp(1, 4).into()),
            _ => None,
        }
    }

    fn is_delimiter(self, unit: &[u8]) -> bool {
        if let Self::H264(_) = self { unit[0] & 0x1f == 9 } else { unit[0] >> 1 == 35 }
    }

    fn has_headers(self, packet: &[u8]) -> bool {
        let mut units = nal_units(packet, self.length_size().unwrap_or(4));
        match self {
            Self::Opaque => true,
            Self::H264(_) => units.any(|unit| unit[0] & 0x1f == 7),
            Self::Hevc(_) => units.any(|unit| unit[0] >> 1 == 33),
            Self::Av1 => packet.first().is_some_and(|header| header >> 3 == 1),
        }
    }
}

fn take_unit<'a>(bytes: &mut &'a [u8], length_size: usize) -> Option<&'a [u8]> {
    let length = bytes.split_off(..length_size)?;
    bytes.split_off(..length.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
}

/// None is empty.
fn nal_units(mut packet: &[u8], length_size: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || take_unit(&mut packet, length_size)).filter(|unit| !unit.is_empty())
}

fn push_sets(config: &mut &[u8], count: usize, out: &mut Vec<u8>) -> Option<()> {
    (0..count)
        .try_for_each(|_| take_unit(config, 2).map(|it| out.extend(START_CODE.iter().chain(it))))
}

fn avc_sets(config: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut sets) = (config.get(5..)?, Vec::new());
    for mask in [0x1f, 0xff] {
        let count = rest.split_off_first()? & mask;
        push_sets(&mut rest, count.into(), &mut sets)?;
    }
    Some(sets)
}

fn hevc_sets(config: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut sets) = (config.get(23..)?, Vec::new());
    for _ in 0..*config.get(22)? {
        let head = rest.split_off(..3)?;
        push_sets(&mut rest, u16::from_be_bytes([head[1], head[2]]).into(), &mut sets)?;
    }
    Some(sets)
}
