//! Which way up a still image is stored.

use ca3_core::{Picture, Stream};

use crate::codec::still;

/// How stored pixels become upright: they are mirrored left to right, and then turned clockwise.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Orientation {
    rotation: u32,
    mirrored: bool,
}

impl Orientation {
    /// Pictures whose bottom row comes first, as OpenGL reads them.
    pub const BOTTOM_UP: Self = Self { rotation: 180, mirrored: true };

    /// By the number that TIFF and Exif give it. One that they do not define is upright.
    pub fn from_tag(number: u16) -> Self {
        let rotation = match number {
            3 | 4 => 180,
            5 | 8 => 270,
            6 | 7 => 90,
            _ => 0,
        };
        Self { rotation, mirrored: matches!(number, 2 | 4 | 5 | 7) }
    }

    /// What the Exif data of a JPEG or a PNG says.
    pub fn of_image(image: &[u8]) -> Self {
        still::exif(image).and_then(orientation_tag).map(Self::from_tag).unwrap_or_default()
    }

    /// What a stream's descriptor says.
    pub fn of(stream: &Stream) -> Self {
        stream.picture.as_ref().map(Self::of_picture).unwrap_or_default()
    }

    pub(crate) fn of_picture(picture: &Picture) -> Self {
        Self { rotation: picture.rotation % 360, mirrored: picture.mirrored }
    }

    /// This, and then a turn clockwise by at most 360 degrees.
    pub(crate) fn then_turned(self, degrees: u32) -> Self {
        Self { rotation: (self.rotation + degrees) % 360, ..self }
    }

    /// This, and then left for right.
    pub(crate) fn then_mirrored(self) -> Self {
        Self { rotation: (360 - self.rotation) % 360, mirrored: !self.mirrored }
    }

    /// What is left of this to do once `done` has been done.
    pub(crate) fn after(self, done: Self) -> Self {
        let undone =
            if done.mirrored { done } else { Self::default().then_turned(360 - done.rotation) };
        if self.mirrored { undone.then_mirrored() } else { undone }.then_turned(self.rotation)
    }

    /// Whether rows become columns.
    pub(crate) fn transposes(self) -> bool {
        self.rotation % 180 == 90
    }

    /// The width and height that a stored size gets.
    pub(crate) fn size_of(self, [width, height]: [u32; 2]) -> [u32; 2] {
        if self.transposes() { [height, width] } else { [width, height] }
    }

    /// Where a stored point goes, both in shares of their picture's width and height.
    pub(crate) fn place_of(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let x = if self.mirrored { 1.0 - x } else { x };
        match self.rotation {
            90 => [1.0 - y, x],
            180 => [1.0 - x, 1.0 - y],
            270 => [y, 1.0 - x],
            _ => [x, y],
        }
    }

    /// ffmpeg's filters, each behind a comma.
    pub(crate) fn filters(self) -> String {
        let mirror = if self.mirrored { ",hflip" } else { "" };
        let turn = match self.rotation {
            90 => ",transpose=clock",
            180 => ",hflip,vflip",
            270 => ",transpose=cclock",
            _ => "",
        };
        format!("{mirror}{turn}")
    }

    /// Says it in a stream's descriptor.
    pub fn state(self, stream: &mut Stream) {
        if let Some(picture) = &mut stream.picture {
            (picture.rotation, picture.mirrored) = (self.rotation, self.mirrored);
        }
    }

    /// Whether the pixels are upright as they are stored.
    pub fn is_upright(self) -> bool {
        self == Self::default()
    }

    /// Turns the pixels of a picture upright, and gives its width and height then.
    pub fn apply<T: Copy>(self, pixels: Vec<T>, size: [u32; 2]) -> (Vec<T>, [u32; 2]) {
        if self.is_upright() {
            return (pixels, size);
        }
        let [width, height] = size.map(|side| side as usize);
        let upright = self.size_of(size);
        let stored = |x: usize, y: usize| {
            let (x, y) = match self.rotation {
                90 => (y, height - 1 - x),
                180 => (width - 1 - x, height - 1 - y),
                270 => (width - 1 - y, x),
                _ => (x, y),
            };
            pixels[y * width + if self.mirrored { width - 1 - x } else { x }]
        };
        let places = (0..upright[1]).flat_map(|y| (0..upright[0]).map(move |x| (x, y)));
        (places.map(|(x, y)| stored(x as usize, y as usize)).collect(), upright)
    }
}

/// The orientation in the first directory of Exif data.
fn orientation_tag(exif: &[u8]) -> Option<u16> {
    const TAG: u32 = 0x0112;
    const ENTRY_BYTES: usize = 12;
    let number = |at: usize, size: usize| {
        let bytes = exif.get(at..)?.get(..size)?.iter();
        let push = |number: u32, &byte: &u8| number << 8 | u32::from(byte);
        Some(if exif.starts_with(b"MM") { bytes.fold(0, push) } else { bytes.rfold(0, push) })
    };
    let directory = number(4, 4)? as usize;
    let mut entries =
        (0..number(directory, 2)? as usize).map(|at| directory + 2 + at * ENTRY_BYTES);
    let entry = entries.find(|&entry| number(entry, 2) == Some(TAG))?;
    // It should be a short, but some cameras write a long.
    number(entry + 8, if number(entry + 2, 2)? == 4 { 4 } else { 2 })?.try_into().ok()
}
