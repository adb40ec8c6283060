//! CRC-32 as in zlib.

/// The checksum of the parts, joined.
pub(crate) fn crc32(parts: &[&[u8]]) -> u32 {
    parts.iter().fold(0, |crc, part| update(crc, part))
}

#[cfg(feature = "fast-crc")]
fn update(crc: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc);
    hasher.update(bytes);
    hasher.finalize()
}

#[cfg(not(feature = "fast-crc"))]
use portable_update as update;

#[cfg(any(test, not(feature = "fast-crc")))]
fn portable_update(crc: u32, bytes: &[u8]) -> u32 {
    const TABLE: [u32; 256] = {
        let mut table = [0; 256];
        let mut step = 0;
        while step < 256 * 8 {
            let entry = if step % 8 == 0 { step as u32 / 8 } else { table[step / 8] };
            table[step / 8] = (entry >> 1) ^ if entry & 1 == 1 { 0xEDB8_8320 } else { 0 };
            step += 1;
        }
        table
    };
    !bytes.iter().fold(!crc, |crc, &byte| (crc >> 8) ^ TABLE[usize::from(crc as u8 ^ byte)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_implementations_give_the_standard_check_value() {
        assert_eq!(crc32(&[b"1234", b"56789"]), 0xCBF4_3926);
        assert_eq!(portable_update(portable_update(0, b"1234"), b"56789"), 0xCBF4_3926);
    }
}
