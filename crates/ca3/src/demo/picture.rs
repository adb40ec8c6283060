//! Draws a frame of the demo: the arm, and the frame's own number.

use std::ops::Range;

use super::joint_angle;

pub(super) const WIDTH: usize = 320;
pub(super) const HEIGHT: usize = 240;
/// The side of each of the 16 squares that spell the frame number, highest bit first.
const BIT: usize = WIDTH / 16;
/// Each digit as five rows of three bits.
const DIGITS: [u16; 10] =
    [0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717];
const DOT: usize = 7;
const WHITE: [u8; 3] = [255; 3];

/// RGB pixels, row by row.
pub(super) struct Picture(pub Vec<u8>);

impl Picture {
    pub fn of_scene(number: usize, seconds: f64, zoom: f64) -> Self {
        let mut picture = Self([38, 50, 66].repeat(WIDTH * HEIGHT));
        picture.fill(0..WIDTH, 205..HEIGHT, [122, 92, 60]);
        picture.draw_arm(seconds, zoom);
        picture.draw_number(number);
        picture
    }

    fn draw_arm(&mut self, seconds: f64, zoom: f64) {
        let (mut x, mut y, mut angle) = (190.0, 205.0 + 120.0 * (zoom - 1.0), 0.0);
        for joint in 0..3 {
            angle += joint_angle(joint, seconds);
            for _ in 0..11 {
                (x, y) = (x + 4.0 * zoom * angle.sin(), y - 4.0 * zoom * angle.cos());
                self.square(x, y, 5.0 * zoom, [225 - 35 * joint as u8; 3]);
            }
        }
        self.square(x, y, 9.0 * zoom, [230, 110, 40]);
    }

    fn draw_number(&mut self, number: usize) {
        for bit in 0..16 {
            self.fill(
                bit * BIT..(bit + 1) * BIT,
                0..BIT,
                if number >> (15 - bit) & 1 == 1 { WHITE } else { [0; 3] },
            );
        }
        for (place, digit) in number.to_string().bytes().enumerate() {
            for dot in
                (0..15).filter(|dot| DIGITS[usize::from(digit - b'0')] >> (14 - dot) & 1 == 1)
            {
                let (x, y) = (10 + (4 * place + dot % 3) * DOT, BIT + 10 + dot / 3 * DOT);
                self.fill(x..x + DOT, y..y + DOT, WHITE);
            }
        }
    }

    fn square(&mut self, x: f64, y: f64, half: f64, color: [u8; 3]) {
        self.fill(
            (x - half) as usize..(x + half) as usize,
            (y - half) as usize..(y + half) as usize,
            color,
        );
    }

    fn fill(&mut self, columns: Range<usize>, rows: Range<usize>, color: [u8; 3]) {
        let (left, right) = (columns.start.min(WIDTH), columns.end.min(WIDTH));
        let line = color.repeat(right - left);
        for row in rows.start..rows.end.min(HEIGHT) {
            self.0[3 * (row * WIDTH + left)..3 * (row * WIDTH + right)].copy_from_slice(&line);
        }
    }
}
