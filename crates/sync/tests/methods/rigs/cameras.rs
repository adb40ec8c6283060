use ca3_sync::{ImageMotion, Signal};

use super::motion::Body;
use crate::world::{Cause, Clock, Dice, Sensor, Shape, Trial};

const WIDTH: usize = 96;
const HEIGHT: usize = 72;

/// Blotches of three sizes that repeat every 64 of the smallest.
struct Texture(Vec<f64>);

impl Texture {
    fn new(dice: &mut Dice) -> Self {
        Self((0..64 * 64).map(|_| dice.noise()).collect())
    }

    fn at(&self, x: f64, y: f64) -> f64 {
        let layer = |size: f64| {
            let (x, y) = (x / size + 6400.0, y / size + 6400.0);
            let (i, j) = (x as usize, y as usize);
            let value = |i: usize, j: usize| self.0[j % 64 * 64 + i % 64];
            let row = |j: usize| value(i, j) + (x - i as f64) * (value(i + 1, j) - value(i, j));
            row(j) + (y - j as f64) * (row(j + 1) - row(j))
        };
        128.0 + 14.0 * layer(2.3) + 18.0 * layer(7.1) + 20.0 * layer(19.0)
    }
}

/// Films `scene`, which gives for each time the brightness at each place from the centre.
fn film<F: Fn(f64, f64) -> f64>(
    dice: &mut Dice,
    clock: Clock,
    length: f64,
    scene: impl Fn(f64) -> F,
) -> Signal {
    let (mut motion, noise) = (ImageMotion::new(WIDTH, HEIGHT), dice.scale(0.3, 2.0));
    for (time, stamp) in Sensor::new(dice, clock, 30.0, length).samples {
        let (picture, exposure) = (scene(time), 1.0 + 0.1 * time.sin());
        let pixel = |k: usize| {
            exposure * picture((k % WIDTH) as f64 - 47.5, (k / WIDTH) as f64 - 35.5)
                + noise * dice.noise()
        };
        motion.push(stamp, &(0..WIDTH * HEIGHT).map(pixel).map(|x| x as u8).collect::<Vec<_>>());
    }
    Signal::Camera(motion)
}

/// A camera on a body that turns, with something crossing the picture.
pub fn turning(dice: &mut Dice) -> Trial {
    let (length, reach, focal) =
        (dice.scale(12.0, 30.0), dice.scale(0.05, 0.3), dice.between(50.0, 110.0));
    let (body, clocks, texture) =
        (Body::new(dice, length, reach), Clock::pair(dice), &Texture::new(dice));
    let camera = film(dice, clocks[0], length, |time| {
        let turn = body.at(time);
        let [u, v, w] =
            [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, focal]].map(|axis| turn.apply(axis));
        let passer = 60.0 * (0.9 * time).sin();
        move |x, y| {
            let [right, down, ahead] = [0, 1, 2].map(|k| x * u[k] + y * v[k] + w[k]);
            let scale =
                2.0 * focal / (ahead + (right * right + down * down + ahead * ahead).sqrt());
            if (x - passer).abs() < 8.0 && y > -10.0 {
                texture.at(x - passer + 300.0, y)
            } else {
                texture.at(right * scale, down * scale)
            }
        }
    });
    Trial {
        signals: [camera, body.sensed(dice, clocks[1], length)],
        clocks,
        limit: 0.25 / 30.0,
        label: body.label,
    }
    .either_way(dice)
}

/// A flat arm of three links, with a camera on its wrist or one that watches it.
fn arm(dice: &mut Dice, on_wrist: bool) -> Trial {
    let (length, hz, shape) = (
        dice.scale(25.0, 60.0),
        dice.scale(0.7, 1.5),
        dice.one_of(&[Shape::Moves, Shape::Smooth, Shape::Tones]),
    );
    let (causes, reach) =
        ([(); 5].map(|()| Cause::new(dice, shape, hz, length)), dice.scale(0.1, 0.4));
    let (clocks, texture) = (Clock::pair(dice), &Texture::new(dice));
    let joints = |time: f64| causes.each_ref().map(|cause| reach * cause.at(time));
    let camera = film(dice, clocks[0], length, |time| {
        let (angles, mut heading, mut tip) = (joints(time), -0.8, [-25.0, 15.0]);
        let links = [0, 1, 2].map(|k| {
            heading += angles[k] + 0.4;
            let (from, (sin, cos)) = (tip, f64::sin_cos(heading));
            tip = [tip[0] + 18.0 * cos, tip[1] + 18.0 * sin];
            (from, sin, cos)
        });
        move |x: f64, y: f64| {
            if on_wrist {
                let (_, sin, cos) = links[2];
                let fingers = y > 18.0 && (x.abs() - 16.0 - 10.0 * angles[3]).abs() < 8.0;
                return if fingers {
                    30.0 + y
                } else {
                    texture.at(3.0 * tip[0] + x * cos - y * sin, 3.0 * tip[1] + x * sin + y * cos)
                };
            }
            links.iter().fold(0.5 * texture.at(x, y), |behind, &([x0, y0], sin, cos)| {
                let (along, across) =
                    ((x - x0) * cos + (y - y0) * sin, (y - y0) * cos - (x - x0) * sin);
                let cover = (3.5 - across.abs()).min(10.5 - (along - 9.0).abs()).clamp(0.0, 1.0);
                behind + cover * (200.0 - behind)
            })
        }
    });
    let rate = dice.one_of(&[30.0, 100.0]);
    let joints = Sensor::new(dice, clocks[1], rate, length)
        .record(|time| joints(time).map(|angle| angle + 3e-4 * dice.noise()));
    let label = format!("{shape:?} of {hz:.1} Hz, {reach:.2} rad, {length:.0} s");
    Trial { signals: [camera, Signal::Values(joints)], clocks, limit: 0.5 / 30.0, label }
        .either_way(dice)
}

pub fn wrist(dice: &mut Dice) -> Trial {
    arm(dice, true)
}

pub fn scene(dice: &mut Dice) -> Trial {
    arm(dice, false)
}
