//! How a camera's pictures are to be seen: what their file says, what their values show, and `--pixels`.

use ca3_core::{Catalog, Role, Stream};
use ca3_format::{Error, ImportOptions, Notes, Result, Revision};
use ca3_media::{Development, Levels, Orientation, is_grey_image};

use crate::settings::PIXELS;

/// The word for pictures that are right as they are stored.
const AS_IS: &str = "as-is";
/// The depths of the sensors whose samples are put into 16 bits as they are.
const SENSOR_BITS: [u32; 4] = [8, 10, 12, 14];
/// Samples that fit so many of 16 bits look black.
const DARK_BITS: u32 = 12;

/// What the user says about images.
#[derive(Debug, Clone, Default)]
pub struct Pixels {
    revision: Revision,
    /// Cameras, each with one word in lower case.
    words: Vec<(String, String)>,
}

/// What an input tells about the images of one camera.
#[derive(Debug, Clone)]
pub struct Look {
    /// Which way up they are stored.
    pub orientation: Orientation,
    stated: Development,
    is_grey: bool,
    /// What their 16-bit samples reach, until they are seen to fill the range.
    levels: Option<Levels>,
}

impl Look {
    /// `first_file` is the first JPEG or PNG, and empty for raw pixels. `encoding` is what the input calls their
    /// layout, such as `bayer_rggb12`.
    pub fn new(stream: &Stream, first_file: &[u8], encoding: &str) -> Self {
        let format = pixel_format(stream);
        let is_grey = is_grey_image(first_file) || ["gray", "gray16le"].contains(&format);
        let stated = Development {
            // A picture in colour has been through its mosaic already.
            mosaic: Development::mosaic_of(encoding).filter(|_| is_grey),
            bits: Development::bits_of(encoding),
            // Of an image file, `bgr` only says what OpenCV will decode it to.
            swaps_red_blue: encoding.starts_with("bgr") && format.starts_with("rgb"),
        };
        let is_shown =
            stream.fields[Stream::DATA].role.is_none() || stated != Development::default();
        let orientation = Orientation::of_image(first_file);
        Self { orientation, stated, is_grey, levels: is_shown.then(Levels::default) }
    }

    /// Whether the images are files with one channel, or such pixels.
    pub fn is_grey(&self) -> bool {
        self.is_grey
    }

    /// Whether [`Self::observe`] can still learn from another image.
    pub fn wants_images(&self) -> bool {
        self.levels.is_some()
    }

    /// Takes in the values of an image.
    pub fn observe(&mut self, stream: &Stream, image: &[u8]) {
        let levels = self.levels.and_then(|levels| Some(Levels::of(stream, image)?.max(levels)));
        self.levels =
            levels.filter(|it| sensor_bits(it.highest).is_some() || it.usual_bits <= DARK_BITS);
    }
}

impl Pixels {
    /// Reads [`PIXELS`].
    pub fn parse(options: &ImportOptions) -> Result<Self> {
        let given = options.settings.get(PIXELS.name).into_iter();
        let items =
            given.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        let split = |text: &str| {
            text.rsplit_once('=').map(|(name, word)| (name.to_owned(), word.to_ascii_lowercase()))
        };
        let words = items.map(|item| match item.as_str().and_then(split) {
            Some((name, word)) if word == AS_IS || Development::default().with(&word).is_some() => {
                Ok((name, word))
            }
            _ => Err(Error::Usage(format!(
                "--pixels takes CAMERA=HOW, not {item}. HOW is 8bit to 16bit, swap-red-blue, bayer_rggb, \
                 bayer_bggr, bayer_gbrg, bayer_grbg or as-is"
            ))),
        });
        Ok(Self { revision: options.revision, words: words.collect::<Result<_>>()? })
    }

    /// The revision of the importer. The first states nothing of how images are to be seen.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// Whether it is for the importer to raise its doubts about a camera's colours.
    pub fn leaves_open(&self, camera: &str) -> bool {
        !self.revision.is_first() && self.given(camera).is_none()
    }

    /// Whether a camera is turned as its files say.
    pub fn turns(&self, camera: &str) -> bool {
        !self.revision.is_first()
            && !self.words.iter().any(|(name, word)| name == camera && word == AS_IS)
    }

    /// Says in a camera's stream how to see its images.
    pub fn state(&self, camera: &str, look: &Look, stream: &mut Stream, notes: &mut Notes) {
        if self.revision.is_first() {
            return;
        }
        if self.turns(camera) {
            look.orientation.state(stream);
        }
        let given = self.given(camera);
        if given == Some(Development::default()) {
            return;
        }
        let mut all = given.unwrap_or_default();
        all.mosaic = all.mosaic.or(look.stated.mosaic);
        all.swaps_red_blue |= look.stated.swaps_red_blue;
        if stream.fields[Stream::DATA].role == Some(Role::Depth) {
            // 16-bit grey is taken for depth only as long as nothing says what else it is.
            let is_light = look.stated.bits.is_some() && !camera.to_lowercase().contains("depth");
            let is_unsaid = all == Development::default() && !is_light;
            if is_unsaid || pixel_format(stream).starts_with("grayf32") {
                return;
            }
            let data = &mut stream.fields[Stream::DATA];
            (data.role, data.unit) = (None, None);
        }
        let is_odd = stream.picture.as_ref().is_some_and(|it| (it.width | it.height) % 2 == 1);
        if all.mosaic.take_if(|_| is_odd).is_some() {
            notes.warn(format!(
                "{camera}: a mosaic of odd width or height is shown as it is, in grey"
            ));
        }
        if let (Some(levels), None) = (look.levels, all.bits) {
            let stated = look.stated.bits.filter(|bits| levels.highest >> bits == 0);
            all.bits = stated.or_else(|| guess_bits(camera, levels, notes));
        }
        all.state(stream);
    }

    /// Warns of what was said in vain about a recording.
    pub fn warn_of_unused(&self, catalog: &Catalog, notes: &mut Notes) {
        for (name, word) in &self.words {
            let stream = catalog.stream_index(name).map(|index| &catalog.streams[index]);
            let asks_nothing = [AS_IS, "16bit"].contains(&word.as_str());
            let is_obeyed = |it: &Stream| asks_nothing || Development::is_stated(it);
            if !stream.filter(|it| it.picture.is_some()).is_some_and(is_obeyed) {
                notes.warn(format!("--pixels names {name}, which is no camera that takes {word}"));
            }
        }
    }

    fn given(&self, camera: &str) -> Option<Development> {
        let mut words = self.words.iter().filter(|(name, _)| name == camera).peekable();
        words.peek()?;
        Some(words.fold(Development::default(), |all, (_, word)| all.with(word).unwrap_or(all)))
    }
}

fn pixel_format(stream: &Stream) -> &str {
    stream.picture.as_ref().and_then(|picture| picture.pixel_format.as_deref()).unwrap_or_default()
}

fn sensor_bits(highest: u16) -> Option<u32> {
    SENSOR_BITS.into_iter().find(|bits| highest >> bits == 0)
}

/// The bits that unstated 16-bit images fill, if that is fewer.
fn guess_bits(camera: &str, levels: Levels, notes: &mut Notes) -> Option<u32> {
    let Levels { highest, usual_bits } = levels;
    let bits = sensor_bits(highest).filter(|_| highest > 0);
    if let Some(bits) = bits {
        notes.doubt(format!(
            "{camera}: no value of its 16-bit images is above {highest}, so they are shown as {bits}-bit; \
             --pixels {camera}={bits}bit, or the camera's own depth up to 16bit, settles it"
        ));
    } else if usual_bits > 0 {
        let bits = usual_bits.max(8);
        notes.doubt(format!(
            "{camera}: its 16-bit images look black, since all but a few values fit {bits} bits; --pixels \
             {camera}={bits}bit brightens them, and {camera}=16bit keeps them so"
        ));
    }
    bits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_has_any_case_and_a_camera_its_own() {
        let mut options = ImportOptions::default();
        options.settings.insert("pixels".into(), vec!["Left=As-Is", "left=BAYER_RGGB"].into());
        let words = [("Left".into(), "as-is".into()), ("left".into(), "bayer_rggb".into())];
        assert_eq!(Pixels::parse(&options).unwrap().words, words);
    }
}
