//! GoPro's metadata format: nested items, each with a key, a type, and a number of samples of one size.

type Key = [u8; 4];

struct Item<'a> {
    key: Key,
    ty: u8,
    sample_bytes: usize,
    body: &'a [u8],
}

/// The items in `bytes`, up to the first that does not fit.
fn items(mut bytes: &[u8]) -> impl Iterator<Item = Item<'_>> {
    std::iter::from_fn(move || {
        let (&key, rest) = bytes.split_first_chunk()?;
        let (&[ty, size, high, low], rest) = rest.split_first_chunk()?;
        let length = usize::from(size) * usize::from(u16::from_be_bytes([high, low]));
        let body = rest.get(..length)?;
        bytes = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some(Item { key, ty, sample_bytes: size.into(), body })
    })
}

impl Item<'_> {
    /// The bytes of one number, if it holds numbers.
    fn number_bytes(&self) -> Option<usize> {
        match self.ty {
            b's' | b'S' => Some(2),
            b'l' | b'L' | b'f' => Some(4),
            b'J' => Some(8),
            _ => None,
        }
    }

    fn numbers(&self) -> Vec<f64> {
        fn each<const N: usize>(body: &[u8], read: impl Fn([u8; N]) -> f64) -> Vec<f64> {
            body.as_chunks().0.iter().copied().map(read).collect()
        }
        match self.ty {
            b's' => each(self.body, |bytes| i16::from_be_bytes(bytes).into()),
            b'S' => each(self.body, |bytes| u16::from_be_bytes(bytes).into()),
            b'l' => each(self.body, |bytes| i32::from_be_bytes(bytes).into()),
            b'L' => each(self.body, |bytes| u32::from_be_bytes(bytes).into()),
            b'f' => each(self.body, |bytes| f32::from_be_bytes(bytes).into()),
            b'J' => each(self.body, |bytes| u64::from_be_bytes(bytes) as f64),
            _ => Vec::new(),
        }
    }
}

/// What one packet holds of one sensor: its samples, and the items that describe them.
pub(super) struct Readings<'a> {
    key: Key,
    items: &'a [u8],
}

impl<'a> Readings<'a> {
    /// Those of the first device in the packet that has the sensor.
    pub fn find(packet: &'a [u8], key: &Key) -> Option<Self> {
        let within = |bytes, key: Key| {
            items(bytes).filter(move |item| item.key == key && item.ty == 0).map(|item| item.body)
        };
        let mut streams = within(packet, *b"DEVC").flat_map(|device| within(device, *b"STRM"));
        let found = streams.find(|stream| items(stream).any(|item| item.key == *key))?;
        Some(Self { key: *key, items: found })
    }

    fn item(&self, key: &Key) -> Option<Item<'a>> {
        items(self.items).find(|item| item.key == *key)
    }

    /// The text of an item, which is Latin-1.
    pub fn text(&self, key: &Key) -> Option<String> {
        let bytes = self.item(key)?.body.iter().take_while(|&&byte| byte != 0);
        Some(bytes.map(|&byte| char::from(byte)).collect())
    }

    pub fn number(&self, key: &Key) -> Option<f64> {
        self.item(key)?.numbers().first().copied()
    }

    /// The samples in their unit, flat. `None` unless each is three numbers.
    pub fn vectors(&self) -> Option<Vec<f32>> {
        let scales = self.item(b"SCAL").map_or(vec![1.0], |item| item.numbers());
        if !matches!(scales.len(), 1 | 3) || !scales.iter().all(|scale| scale.is_normal()) {
            return None;
        }
        let mut values = Vec::new();
        for item in items(self.items).filter(|item| item.key == self.key && !item.body.is_empty()) {
            item.number_bytes().filter(|bytes| 3 * bytes == item.sample_bytes)?;
            let both = item.numbers().into_iter().zip(scales.iter().cycle());
            values.extend(both.map(|(value, scale)| (value / scale) as f32));
        }
        Some(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(key: &Key, ty: u8, size: u8, body: &[u8]) -> Vec<u8> {
        let count = (body.len() / usize::from(size)) as u16;
        let mut bytes = [key, &[ty, size][..], &count.to_be_bytes(), body].concat();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes
    }

    fn packet() -> Vec<u8> {
        let samples = [2_i16, -4, 6].map(i16::to_be_bytes).concat();
        let gyro = [
            item(b"SIUN", b'c', 5, b"rad/s"),
            item(b"SCAL", b's', 2, &[0, 4]),
            item(b"GYRO", b's', 6, &samples),
        ];
        let streams = [
            item(b"STRM", 0, 1, &item(b"SHUT", b'f', 4, &[0; 4])),
            item(b"STRM", 0, 1, &gyro.concat()),
        ];
        item(b"DEVC", 0, 1, &streams.concat())
    }

    #[test]
    fn readings_are_scaled_and_padding_is_skipped() {
        let packet = packet();
        let readings = Readings::find(&packet, b"GYRO").unwrap();
        assert_eq!(readings.vectors().unwrap(), [0.5, -1.0, 1.5]);
        assert_eq!(readings.text(b"SIUN").unwrap(), "rad/s");
        assert!(Readings::find(&packet, b"ACCL").is_none());
    }

    #[test]
    fn a_damaged_packet_gives_whole_samples_or_none() {
        let whole = packet();
        for (at, byte) in
            (0..whole.len()).flat_map(|at| [0, 1, 3, b'J', 255].map(|byte| (at, byte)))
        {
            let mut damaged = whole.clone();
            damaged[at] = byte;
            let values = Readings::find(&damaged, b"GYRO").and_then(|it| it.vectors());
            assert_eq!(values.map_or(0, |values| values.len()) % 3, 0);
            assert!(Readings::find(&whole[..at], b"GYRO").is_none());
        }
    }
}
