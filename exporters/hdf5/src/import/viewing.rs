//! What a file's attributes say about how its pictures are to be seen.

use ca3_core::Stream;
use ca3_format::Notes;
use ca3_hdf5_io::Group;
use ca3_ingest::first_few;
use ca3_ingest::pixels::{Look, Pixels};
use ca3_media::Orientation;

use super::Layout;
use super::inventory::Item;

/// The attributes in which writers name the order of the colours, or a mosaic.
const LAYOUTS: [&str; 5] =
    ["encoding", "pixel_format", "channel_order", "color_order", "color_space"];

/// What holds for all cameras of a recording.
pub(super) struct Viewing<'a> {
    pixels: &'a Pixels,
    orientation: Orientation,
    /// Whether its images may have gone through OpenCV's encoder as RGB, which takes them for BGR.
    may_be_swapped: bool,
    doubted: Vec<String>,
}

impl<'a> Viewing<'a> {
    pub fn new(file: &Group, layout: Layout, pixels: &'a Pixels) -> Self {
        // robosuite leaves pictures as OpenGL reads them, unless it is told not to.
        let convention =
            file.group("data").and_then(|data| data.text_attribute("macros_image_convention"));
        let orientation = match convention.ok().flatten().as_deref() {
            Some("opengl") => Orientation::BOTTOM_UP,
            _ => Orientation::default(),
        };
        Self { pixels, orientation, may_be_swapped: layout == Layout::Aloha, doubted: Vec::new() }
    }

    /// Says it in a camera's stream. `first_file` is its first JPEG or PNG, if it is made of such.
    pub fn state(
        &mut self,
        stream: &mut Stream,
        item: &Item,
        first_file: &[u8],
        notes: &mut Notes,
    ) {
        let text = |name| Some(item.dataset.text_attribute(name).ok()??.to_lowercase());
        let is_layout =
            |text: &String| ["bayer", "bgr", "rgb"].iter().any(|it| text.starts_with(it));
        let layout = LAYOUTS.into_iter().filter_map(text).find(is_layout);
        let mut look = Look::new(stream, first_file, layout.as_deref().unwrap_or_default());
        // HDF5's image specification names the corner at which the first pixel is shown.
        look.orientation = match text("DISPLAY_ORIGIN").as_deref() {
            Some("ur") => Orientation::from_tag(2),
            Some("lr") => Orientation::from_tag(3),
            Some("ll") => Orientation::BOTTOM_UP,
            _ if look.orientation.is_upright() => self.orientation,
            _ => look.orientation,
        };
        let name = stream.name.clone();
        self.pixels.state(&name, &look, stream, notes);
        if self.may_be_swapped
            && !first_file.is_empty()
            && !look.is_grey()
            && self.pixels.leaves_open(&name)
        {
            self.doubted.push(name);
        }
    }

    /// Tells what is doubtful about the cameras that were stated.
    pub fn tell(self, notes: &mut Notes) {
        if let Some(first) = self.doubted.first() {
            notes.doubt(format!(
                "the images of {} are taken as ordinary files, but ALOHA's own recorder compresses them with red \
                 and blue swapped; --pixels {first}=swap-red-blue or {first}=as-is, for each camera, settles it",
                first_few(&self.doubted)
            ));
        }
    }
}
