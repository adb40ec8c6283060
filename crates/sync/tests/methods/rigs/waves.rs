use ca3_sync::Signal;

use crate::world::{Cause, Clock, Dice, SHAPES, Sensor, Shape, Trial};

/// A scalar with its own gain, sign, bias, wander and noise, and perhaps spikes and absent values.
pub fn scalar(dice: &mut Dice, sensor: &Sensor, cause: impl Fn(f64) -> f64, noise: f64) -> Signal {
    let (gain, bias) =
        (dice.scale(1e-3, 1e3) * dice.one_of(&[1.0, 1.0, -1.0]), dice.between(-50.0, 50.0));
    let (spikes, absent) = (dice.one_of(&[0.0, 0.0, 0.002]), dice.one_of(&[0.0, 0.0, 0.03]));
    let (wander, bend) = (dice.one_of(&[0.0, 2.0]), dice.one_of(&[0.0, 0.0, 0.1]));
    let phase = dice.between(0.0, 6.0);
    Signal::Values(sensor.record(|time| {
        let x = cause(time);
        let spike = if dice.chance(spikes) { 30.0 * dice.noise() } else { 0.0 };
        let x = x
            + bend * x * x
            + bias
            + wander * (0.03 * time + phase).sin()
            + noise * dice.noise()
            + spike;
        [if dice.chance(absent) { f64::NAN } else { gain * x }]
    }))
}

pub fn scalars(dice: &mut Dice) -> Trial {
    let slower = dice.scale(10.0, 250.0);
    let (hz, length) = (slower / dice.scale(5.0, 15.0), dice.scale(1500.0, 12000.0) / slower);
    let (shape, noise) = (dice.one_of(&SHAPES), dice.scale(0.01, 0.2));
    let (cause, clocks) = (Cause::new(dice, shape, hz, length), Clock::pair(dice));
    let rates = [slower, slower * dice.one_of(&[1.0, 1.37, 4.0])];
    let signals = [0, 1].map(|side| {
        let sensor = Sensor::new(dice, clocks[side], rates[side], length);
        scalar(dice, &sensor, |time| cause.at(time), noise)
    });
    let label =
        format!("{shape:?} of {hz:.1} Hz at {rates:.0?} Hz, {length:.0} s, noise {noise:.2}");
    Trial { signals, clocks, limit: 0.25 / slower, label }.either_way(dice)
}

/// Six joints that follow their commands, with friction and noise.
pub fn commands(dice: &mut Dice) -> Trial {
    let (length, hz, shape) = (
        dice.scale(12.0, 60.0),
        dice.scale(0.6, 2.0),
        dice.one_of(&[Shape::Moves, Shape::Smooth, Shape::Tones]),
    );
    let causes: [Cause; 6] = std::array::from_fn(|_| Cause::new(dice, shape, hz, length));
    let (clocks, rates) =
        (Clock::pair(dice), [dice.one_of(&[10.0, 30.0, 50.0]), dice.one_of(&[30.0, 100.0, 500.0])]);
    let as_velocity = dice.chance(0.25);
    let command = |cause: &Cause, time: f64| {
        if as_velocity {
            (cause.at(time + 0.01) - cause.at(time - 0.01)) / 0.02
        } else {
            cause.at(time)
        }
    };
    let commands = Sensor::new(dice, clocks[0], rates[0], length)
        .record(|time| causes.each_ref().map(|cause| command(cause, time)));
    let noise = dice.scale(0.001, 0.02);
    let response = |cause: &Cause, time: f64| {
        0.3 * (cause.at(time - 0.03) + cause.at(time) + cause.at(time + 0.03))
    };
    let states = Sensor::new(dice, clocks[1], rates[1], length)
        .record(|time| causes.each_ref().map(|cause| response(cause, time) + noise * dice.noise()));
    let label = format!("{shape:?} at {rates:?} Hz, {length:.0} s, velocity {as_velocity}");
    Trial { signals: [commands, states].map(Signal::Values), clocks, limit: 0.5 / 30.0, label }
        .either_way(dice)
}
