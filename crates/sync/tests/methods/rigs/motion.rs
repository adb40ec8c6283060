use ca3_sync::Signal;

use crate::world::{Cause, Clock, Dice, Sensor, Shape, Trial};

/// w, x, y, z.
#[derive(Clone, Copy)]
pub struct Turn(pub [f64; 4]);

impl Turn {
    pub fn about(vector: [f64; 3]) -> Self {
        let angle = vector.iter().map(|x| x * x).sum::<f64>().sqrt().max(1e-12);
        let [x, y, z] = vector.map(|x| x / angle * (0.5 * angle).sin());
        Self([(0.5 * angle).cos(), x, y, z])
    }

    pub fn any(dice: &mut Dice) -> Self {
        Self::about([(); 3].map(|()| dice.between(-2.0, 2.0)))
    }

    pub fn then(self, Self([w, x, y, z]): Self) -> Self {
        let [a, b, c, d] = self.0;
        Self([
            a * w - b * x - c * y - d * z,
            a * x + b * w + c * z - d * y,
            a * y - b * z + c * w + d * x,
            a * z + b * y - c * x + d * w,
        ])
    }

    pub fn inverse(self) -> Self {
        let [w, x, y, z] = self.0;
        Self([w, -x, -y, -z])
    }

    pub fn apply(self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let [_, x, y, z] = self.then(Self([0.0, x, y, z])).then(self.inverse()).0;
        [x, y, z]
    }
}

/// A body that turns about up to three axes.
pub struct Body {
    angles: [Cause; 3],
    reach: [f64; 3],
    pub label: String,
}

impl Body {
    pub fn new(dice: &mut Dice, length: f64, reach: f64) -> Self {
        let (shape, hz) = (
            dice.one_of(&[Shape::Smooth, Shape::Tones, Shape::Moves, Shape::Gait]),
            dice.scale(0.7, 3.0),
        );
        let reach = [1.0, dice.one_of(&[0.0, 0.5, 1.0]), dice.one_of(&[0.0, 0.3, 1.0])]
            .map(|share| share * reach / hz);
        let label = format!("{shape:?} of {hz:.1} Hz, {reach:.2?} rad, {length:.0} s");
        Self { angles: [(); 3].map(|()| Cause::new(dice, shape, hz, length)), reach, label }
    }

    pub fn at(&self, time: f64) -> Turn {
        Turn::about([0, 1, 2].map(|axis| self.reach[axis] * self.angles[axis].at(time)))
    }

    /// A gyroscope with bias, or a tracker in one of four conventions, at any mounting.
    pub fn sensed(&self, dice: &mut Dice, clock: Clock, length: f64) -> Signal {
        let (mounting, room) = (Turn::any(dice), Turn::any(dice));
        let pose = |time: f64| room.then(self.at(time)).then(mounting);
        if dice.chance(0.5) {
            let (hz, unit, noise) = (
                dice.one_of(&[100.0, 200.0, 800.0]),
                dice.one_of(&[1.0, 57.3]),
                dice.scale(0.002, 0.03),
            );
            let bias = [(); 3].map(|()| dice.between(-0.1, 0.1));
            return Signal::Gyroscope(Sensor::new(dice, clock, hz, length).record(|time| {
                let step = pose(time - 0.002).inverse().then(pose(time + 0.002)).0;
                [0, 1, 2]
                    .map(|axis| unit * (step[axis + 1] / 0.002 + bias[axis] + noise * dice.noise()))
            }));
        }
        let (hz, noise, convention) =
            (dice.one_of(&[30.0, 60.0, 120.0]), dice.scale(1e-4, 2e-3), dice.one_of(&[0, 1, 2, 3]));
        let sensor = Sensor::new(dice, clock, hz, length);
        let mut noisy = |time: f64| {
            let turn = pose(time).then(Turn::about([(); 3].map(|()| noise * dice.noise())));
            let sign = dice.one_of(&[1.0, -1.0]);
            Turn(turn.0.map(|x| sign * x))
        };
        Signal::Orientation(match convention {
            0 => sensor.record(|time| noisy(time).0),
            1 => sensor.record(|time| noisy(time).inverse().0),
            2 => sensor.record(|time| {
                let [w, x, y, z] = noisy(time).0;
                [x, y, z, w]
            }),
            _ => sensor.record::<9>(|time| {
                let turn = noisy(time);
                std::array::from_fn(|k| {
                    turn.apply([0, 1, 2].map(|axis| f64::from(axis == k % 3)))[k / 3]
                })
            }),
        })
    }
}

pub fn rotation(dice: &mut Dice) -> Trial {
    let (length, reach) = (dice.scale(20.0, 120.0), dice.scale(0.2, 1.0));
    let (body, clocks) = (Body::new(dice, length, reach), Clock::pair(dice));
    let signals = clocks.map(|clock| body.sensed(dice, clock, length));
    Trial { signals, clocks, limit: 2e-3, label: body.label }
}
