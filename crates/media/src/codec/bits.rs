//! Reading the bit fields of codec headers.

/// Reads most significant bit first. Every read gives `None` past the end.
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub fn flag(&mut self) -> Option<bool> {
        let byte = self.bytes.get(self.position / 8)?;
        let bit = byte >> (7 - self.position % 8) & 1;
        self.position += 1;
        Some(bit == 1)
    }

    /// An unsigned field of at most 32 bits.
    pub fn take(&mut self, count: u32) -> Option<u32> {
        (0..count).try_fold(0, |value: u32, _| Some(value << 1 | u32::from(self.flag()?)))
    }

    pub fn skip(&mut self, count: u32) {
        self.position += count as usize;
    }

    /// An unsigned Exp-Golomb field: `ue(v)` in H.264 and HEVC, `uvlc()` in AV1.
    pub fn golomb(&mut self) -> Option<u32> {
        let mut zeros = 0;
        while !self.flag()? {
            zeros += 1;
            if zeros == 32 {
                return None;
            }
        }
        Some((1 << zeros) - 1 + self.take(zeros)?)
    }
}

/// The first `N` bytes of a NAL unit's payload without emulation prevention, padded with zeros.
pub(super) fn unescaped<const N: usize>(payload: &[u8]) -> [u8; N] {
    let mut zeros = 0;
    let kept = payload.iter().filter(|&&byte| {
        let escape = zeros >= 2 && byte == 3;
        zeros = if byte == 0 { zeros + 1 } else { 0 };
        !escape
    });
    let mut head = [0; N];
    head.iter_mut().zip(kept).for_each(|(slot, byte)| *slot = *byte);
    head
}

/// A picture order count from its low `bits` bits: the candidate nearest to `previous`.
pub(super) fn widen_order_count(low: u32, bits: u32, previous: i32) -> i32 {
    let range = 1_i32 << bits;
    let step = (low as i32).wrapping_sub(previous) & (range - 1);
    // At exactly half the range both standards count forward.
    previous.wrapping_add(if step > range / 2 { step - range } else { step })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn golomb_codes() {
        let mut bits = Bits::new(&[0b1010_0110, 0b0100_0000]);
        let values: Vec<_> = std::iter::from_fn(|| bits.golomb()).collect();
        assert_eq!(values, [0, 1, 2, 3]);
        assert_eq!(Bits::new(&[0; 16]).golomb(), None);
    }

    #[test]
    fn escapes_are_removed_once() {
        assert_eq!(unescaped::<7>(&[0, 0, 3, 3, 0, 0, 3, 1]), [0, 0, 3, 0, 0, 1, 0]);
    }

    #[test]
    fn order_counts_wrap_both_ways() {
        assert_eq!(widen_order_count(2, 4, 14), 18);
        assert_eq!(widen_order_count(14, 4, 18), 14);
        assert_eq!(widen_order_count(0, 4, 8), 16);
        assert_eq!(widen_order_count(8, 4, 0), 8);
        assert_eq!(widen_order_count(14, 4, 0), -2);
    }
}
