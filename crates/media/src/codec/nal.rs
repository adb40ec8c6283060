//! What H.264 and HEVC share: NAL unit framing and the lists of parameter sets.

use std::collections::BTreeMap;

/// The NAL units of a packet, each behind a big-endian length.
pub(crate) struct Units<'a> {
    rest: &'a [u8],
    length_size: usize,
}

impl<'a> Units<'a> {
    pub fn new(packet: &'a [u8], length_size: usize) -> Self {
        Self { rest: packet, length_size }
    }

    /// The bytes not yet returned. Any that are left at the end are not a NAL unit.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }
}

impl<'a> Iterator for Units<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let (length, rest) = self.rest.split_at_checked(self.length_size)?;
            let length = length.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            let (unit, rest) = rest.split_at_checked(length)?;
            self.rest = rest;
            if !unit.is_empty() {
                return Some(unit);
            }
        }
    }
}

/// Appends a NAL unit behind its length.
pub(crate) fn push_unit(packet: &mut Vec<u8>, unit: &[u8], length_size: usize) {
    packet.extend_from_slice(&(unit.len() as u64).to_be_bytes()[8 - length_size..]);
    packet.extend_from_slice(unit);
}

/// The NAL units of an Annex B byte stream, or `None` if it does not begin with a start code.
pub(crate) fn annex_b_units(stream: &[u8]) -> Option<Vec<&[u8]>> {
    let starts: Vec<usize> = memchr::memmem::find_iter(stream, &[0, 0, 1]).collect();
    if stream[..*starts.first()?].iter().any(|&byte| byte != 0) {
        return None;
    }
    let ends = starts.iter().skip(1).copied().chain([stream.len()]);
    let units = starts.iter().zip(ends).filter_map(|(start, end)| {
        let unit = &stream[start + 3..end];
        // A unit never ends in zero: those bytes are padding or part of a long start code.
        Some(&unit[..=unit.iter().rposition(|&byte| byte != 0)?])
    });
    Some(units.collect())
}

/// The parameter sets in force, by NAL unit type and id. That is also the order to send them in.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct ParameterSets(BTreeMap<(u8, u32), Vec<u8>>);

impl ParameterSets {
    /// Stores a set, and says whether that changed anything.
    pub fn put(&mut self, kind: u8, id: u32, unit: &[u8]) -> bool {
        let changed = self.0.get(&(kind, id)).is_none_or(|known| known != unit);
        if changed {
            self.0.insert((kind, id), unit.to_vec());
        }
        changed
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn of_kind(&self, kind: u8) -> impl Iterator<Item = &[u8]> + Clone {
        self.0.range((kind, 0)..=(kind, u32::MAX)).map(|(_, unit)| unit.as_slice())
    }

    pub fn uses_id(&self, id: u32) -> bool {
        self.0.keys().any(|key| key.1 == id)
    }

    /// All sets as they would stand at the front of a packet.
    pub fn in_band(&self, length_size: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.values().for_each(|unit| push_unit(&mut bytes, unit, length_size));
        bytes
    }
}

/// Takes `count` units with 16-bit lengths off the front of a configuration record.
pub(super) fn take_listed<'a>(record: &mut &'a [u8], count: usize) -> Option<Vec<&'a [u8]>> {
    let take = |_| {
        let (length, rest) = record.split_first_chunk()?;
        let (unit, rest) = rest.split_at_checked(usize::from(u16::from_be_bytes(*length)))?;
        *record = rest;
        Some(unit)
    };
    (0..count).map(take).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn start_codes_of_both_lengths() {
        let stream = [0, 0, 0, 1, 0x67, 1, 0, 0, 1, 0x68, 0, 0, 0, 0, 1, 0x65, 0, 0, 3, 1, 0];
        let expected: [&[u8]; 3] = [&[0x67, 1], &[0x68], &[0x65, 0, 0, 3, 1]];
        assert_eq!(annex_b_units(&stream).unwrap(), expected);
        assert_eq!(annex_b_units(&[0, 0, 0, 5, 0x65, 0, 0, 1, 9]), None);
    }

    #[test]
    fn a_length_past_the_end_is_left_over() {
        let mut units = Units::new(&[0, 1, 7, 0, 9, 1], 2);
        assert_eq!(units.by_ref().collect::<Vec<_>>(), [[7]]);
        assert_eq!(units.rest(), [0, 9, 1]);
    }
}
