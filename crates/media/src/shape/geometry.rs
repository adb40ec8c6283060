//! Where the steps put each pixel.

use ca3_core::{Picture, Ratio};

use super::{Fault, Fit, Flip, Shape};
use crate::Orientation;

/// A rectangle of pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Window {
    pub corner: [u32; 2],
    pub size: [u32; 2],
}

impl Window {
    pub fn whole(size: [u32; 2]) -> Self {
        Self { corner: [0, 0], size }
    }

    /// The middle part of it. An odd pixel is left over at the right or the bottom.
    fn middle(self, size: [u32; 2]) -> Self {
        Self { corner: [0, 1].map(|at| self.corner[at] + (self.size[at] - size[at]) / 2), size }
    }
}

/// All the steps that move pixels, for one stored picture: a turn, a cut, and a place in the result.
#[derive(Debug, Clone)]
pub(super) struct Geometry {
    /// From the stored picture to the flipped and rotated one.
    pub turn: Orientation,
    /// The size of that.
    pub turned: [u32; 2],
    /// The part of that which is kept.
    pub kept: Window,
    /// The part of the result that it is scaled to fill.
    pub filled: Window,
    /// The size of the result.
    pub size: [u32; 2],
    /// The width of a pixel of the result over its height, unless it is square.
    pub pixel_aspect: Option<Ratio>,
}

impl Geometry {
    pub fn new(steps: &Shape, stored: &Picture) -> Result<Self, Fault> {
        let upright = Orientation::of_picture(stored);
        let flipped = match steps.flip {
            Some(Flip::Horizontal) => upright.then_mirrored(),
            Some(Flip::Vertical) => upright.then_mirrored().then_turned(180),
            None => upright,
        };
        let turn = flipped.then_turned(steps.rotate.unwrap_or(0).rem_euclid(360) as u32);
        let turned = turn.size_of([stored.width, stored.height]);
        if turned.contains(&0) {
            return Err(("from", "its pictures have no size".into()));
        }
        let aspect =
            stored.pixel_aspect.map(|it| if turn.transposes() { it.inverse() } else { it });
        let cropped = crop(steps.crop, turned, turn != upright)?;
        let Some(size) = steps.resize else {
            if steps.fit.is_some() {
                return Err(("fit", "fit needs a size; add resize = [width, height]".into()));
            }
            let (filled, size) = (Window::whole(cropped.size), cropped.size);
            return Ok(Self { turn, turned, kept: cropped, filled, size, pixel_aspect: aspect });
        };
        let (whole, stretch) = (Window::whole(size), aspect.map_or(1.0, Ratio::to_f64));
        let ratio = |[width, height]: [u32; 2]| f64::from(width) / f64::from(height);
        let (kept, filled) = match steps.fit.unwrap_or(Fit::Stretch) {
            Fit::Stretch => (cropped, whole),
            Fit::Pad => (cropped, whole.middle(largest(ratio(cropped.size) * stretch, size))),
            Fit::Crop => (cropped.middle(largest(ratio(size) / stretch, cropped.size)), whole),
        };
        Ok(Self { turn, turned, kept, filled, size, pixel_aspect: None })
    }

    /// Whether it does more than turn.
    pub fn cuts_or_scales(&self) -> bool {
        let whole = Window::whole(self.turned);
        (self.kept, self.filled, self.size) != (whole, whole, self.turned)
    }

    /// Shapes the pixels of a stored picture. Each takes the value under its centre, and a border is zero.
    pub fn nearest<T: Copy + Default>(&self, pixels: Vec<T>, stored: [u32; 2]) -> Vec<T> {
        let (pixels, [stride, _]) = self.turn.apply(pixels, stored);
        let [columns, rows] = [0, 1].map(|axis| {
            let (from, to) = (u64::from(self.kept.size[axis]), u64::from(self.filled.size[axis]));
            let source = |place: u32| {
                let place = u64::from(place.checked_sub(self.filled.corner[axis])?);
                let within = (place < to).then(|| (2 * place + 1) * from / (2 * to))?;
                Some(self.kept.corner[axis] as usize + within as usize)
            };
            (0..self.size[axis]).map(source).collect::<Vec<_>>()
        });
        let places = rows.iter().flat_map(|row| columns.iter().map(move |column| row.zip(*column)));
        places.map(|at| at.map_or(T::default(), |(y, x)| pixels[y * stride as usize + x])).collect()
    }
}

fn crop(crop: Option<[u32; 4]>, size: [u32; 2], is_turned: bool) -> Result<Window, Fault> {
    let Some([x, y, width, height]) = crop else { return Ok(Window::whole(size)) };
    let (right, bottom) = (u64::from(x) + u64::from(width), u64::from(y) + u64::from(height));
    if right <= size[0].into() && bottom <= size[1].into() {
        return Ok(Window { corner: [x, y], size: [width, height] });
    }
    let when = if is_turned { " once it is flipped and rotated" } else { "" };
    let problem = format!(
        "the crop reaches to x = {right} and y = {bottom}, outside the picture, which is {}x{}{when}. \
         Make it smaller; it is [x, y, width, height], and comes before resize",
        size[0], size[1]
    );
    Err(("crop", problem))
}

/// The largest size within `room` whose width over height is `ratio`.
fn largest(ratio: f64, [width, height]: [u32; 2]) -> [u32; 2] {
    let side = |length: f64, most: u32| (length.round() as u32).clamp(1, most);
    [side(f64::from(height) * ratio, width), side(f64::from(width) / ratio, height)]
}
