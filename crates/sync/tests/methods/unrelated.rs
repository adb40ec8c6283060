//! A wrong match is worse than none: pairs that are unrelated, still or periodic.

use std::f64::consts::TAU;

use ca3_sync::{Search, Signal, find};

use crate::accuracy::seeds;
use crate::rigs::motion::Body;
use crate::rigs::sound::{Source, microphone, source};
use crate::rigs::{cameras, pulses, waves};
use crate::world::{Cause, Clock, Dice, SHAPES, Sensor};

type Pair = ([Signal; 2], String);

/// Two causes of one shape and pace, which is when chance fits best.
fn scalars(dice: &mut Dice) -> Pair {
    let (shape, hz, cycles, noise) = (
        dice.one_of(&SHAPES),
        dice.scale(0.3, 10.0),
        dice.scale(4.0, 150.0),
        dice.scale(1e-4, 0.3),
    );
    let signals = Clock::pair(dice).map(|clock| {
        let (cause, rate) = (Cause::new(dice, shape, hz, cycles / hz), hz * dice.scale(5.0, 30.0));
        let sensor = Sensor::new(dice, clock, rate, cycles / hz);
        waves::scalar(dice, &sensor, |time| cause.at(time), noise)
    });
    (signals, format!("{shape:?}, {cycles:.0} cycles, noise {noise:.4}"))
}

fn periodic(dice: &mut Dice) -> Pair {
    let (form, hz, cycles, noise) = (
        dice.one_of(&[0, 1, 2, 3, 4]),
        dice.scale(0.3, 10.0),
        dice.scale(5.0, 100.0),
        dice.scale(1e-4, 0.5),
    );
    let wave = |time: f64| {
        let share = (time * hz).fract();
        let sine = |harmonic: f64| (TAU * harmonic * share).sin();
        [
            sine(1.0),
            f64::from(share < 0.3),
            share,
            sine(1.0) + 0.7 * sine(2.0) + 0.4 * sine(3.0),
            (-8.0 * share).exp(),
        ][form]
    };
    let signals = Clock::pair(dice).map(|clock| {
        let rate = hz * dice.scale(8.0, 40.0);
        let sensor = Sensor::new(dice, clock, rate, cycles / hz);
        waves::scalar(dice, &sensor, wave, noise)
    });
    (signals, format!("periodic form {form}, {cycles:.0} cycles, noise {noise:.4}"))
}

/// Three axes or joints that go through one cycle again and again.
fn cycles(dice: &mut Dice) -> Pair {
    let (hz, count, noise) = (dice.scale(0.3, 3.0), dice.scale(5.0, 60.0), dice.scale(1e-4, 0.2));
    let harmonics = [(); 3]
        .map(|()| [1.0, 2.0, 3.0].map(|k| (k, dice.scale(0.1, 1.0), dice.between(0.0, TAU))));
    let kind = dice.one_of(&[Signal::Gyroscope, Signal::Values]);
    let signals = Clock::pair(dice).map(|clock| {
        let rate = hz * dice.scale(8.0, 60.0);
        kind(Sensor::new(dice, clock, rate, count / hz).record(|time| {
            let wave =
                |(k, size, phase): &(f64, f64, f64)| size * (TAU * k * hz * time + phase).sin();
            harmonics.map(|axis| axis.iter().map(wave).sum::<f64>() + noise * dice.noise())
        }))
    });
    (signals, format!("three channels, {count:.0} cycles, noise {noise:.4}"))
}

/// Noise, bias and the last digit of a sensor at rest.
fn still(dice: &mut Dice) -> Pair {
    let (length, digit, creep) =
        (dice.scale(3.0, 40.0), dice.one_of(&[1e-6, 1.0, 4.0]), dice.one_of(&[0.0, 0.5]));
    let turning = dice.chance(0.5);
    let signals = Clock::pair(dice).map(|clock| {
        let sensor = Sensor::new(dice, clock, 50.0, length);
        let mut value = |time: f64| ((dice.noise() + creep * time) / digit).round();
        if turning {
            Signal::Gyroscope(sensor.record(|time| [(); 3].map(|()| value(time))))
        } else {
            Signal::Values(sensor.record(|time| [value(time)]))
        }
    });
    (signals, format!("still, digit {digit}, creep {creep}, turning {turning}"))
}

fn bodies(dice: &mut Dice) -> Pair {
    let (length, mut label) = (dice.scale(4.0, 30.0), String::new());
    let signals = Clock::pair(dice).map(|clock| {
        let body = Body::new(dice, length, 0.5);
        label += &body.label;
        body.sensed(dice, clock, length)
    });
    (signals, label)
}

fn trains(dice: &mut Dice) -> Pair {
    let (kind, length, resolution) =
        (dice.one_of(&[0, 0, 1, 2, 3]), dice.scale(30.0, 600.0), dice.one_of(&[1e-4, 1e-3, 1e-2]));
    let signals = Clock::pair(dice).map(|clock| {
        let mut time = 0.0;
        let mut nearly_regular = |jitter: f64| {
            time += 1.0 + jitter * dice.noise();
            (time, time + 0.1)
        };
        let train = match kind {
            1 => (0..length as usize).map(|_| nearly_regular(0.0)).collect(),
            2 => (0..length as usize).map(|_| nearly_regular(0.003)).collect(),
            3 => pulses::barcodes(dice, false, length),
            _ => pulses::at_random(dice, 1.0, 0.1, length),
        };
        let seen = pulses::seen(dice, &train, length);
        pulses::logged(dice, &seen, clock, resolution)
    });
    (signals, format!("trains of kind {kind}, {length:.0} s, at {resolution} s"))
}

fn sounds(dice: &mut Dice) -> Pair {
    let kinds = [
        Source::Speech,
        Source::Hiss,
        Source::Claps,
        Source::Beeps,
        Source::Notes,
        Source::Metronome,
        Source::Hum,
    ];
    let (kind, length, noise) = (dice.one_of(&kinds), dice.scale(4.0, 15.0), dice.scale(1e-4, 0.2));
    let signals = Clock::pair(dice).map(|clock| {
        let samples = source(dice, kind, length);
        microphone(dice, &samples, clock, noise)
    });
    (signals, format!("{kind:?}, {length:.0} s, noise {noise:.4}"))
}

/// One side each of two different takes.
fn takes(dice: &mut Dice) -> Pair {
    let rig = if dice.chance(0.85) {
        waves::commands
    } else {
        dice.one_of(&[cameras::turning, cameras::wrist, cameras::scene])
    };
    let (first, second) = (rig(dice), rig(dice));
    let ([a, _], [_, b]) = (first.signals, second.signals);
    ([a, b], format!("{} against {}", first.label, second.label))
}

fn accepted(seeds: std::ops::Range<u64>) -> usize {
    let kinds = [
        scalars, periodic, trains, still, bodies, scalars, sounds, periodic, trains, scalars,
        takes, cycles,
    ];
    let accepts = |&seed: &u64| {
        let ([a, b], label) = kinds[seed as usize % kinds.len()](&mut Dice::new(seed));
        let found = find(&a, &b, Search::default());
        found
            .inspect(|found| {
                println!(
                    "seed {seed}, {label}: accepted by {:?}, score {:.2}, {} pairs",
                    found.method,
                    found.score,
                    found.pairs.len()
                )
            })
            .is_ok()
    };
    let accepted = seeds.clone().filter(accepts).count();
    println!(
        "accepted {accepted} of {} pairs that are unrelated, still or periodic",
        seeds.count()
    );
    accepted
}

#[test]
fn a_camera_fits_the_motion_of_no_other_take() {
    for rig in [cameras::turning, cameras::wrist, cameras::scene] {
        let sides = |seed: u64| {
            let mut signals = rig(&mut Dice::new(seed)).signals;
            signals.sort_by_key(|signal| !matches!(signal, Signal::Camera(_)));
            (seed, signals)
        };
        let takes: Vec<_> = seeds(2).map(sides).collect();
        let pairs = takes.iter().flat_map(|one| takes.iter().map(move |other| (one, other)));
        let accepted = pairs
            .filter(|(one, other)| one.0 != other.0)
            .filter(|(one, other)| find(&one.1[0], &other.1[1], Search::default()).is_ok());
        let accepted: Vec<_> = accepted.map(|(one, other)| (one.0, other.0)).collect();
        let tried = takes.len() * (takes.len() - 1);
        println!(
            "accepted {} of {tried} cameras against another take: {accepted:?}",
            accepted.len()
        );
        assert!(accepted.len() <= tried / 1000);
    }
}

#[test]
fn two_runs_of_a_counter_do_not_match() {
    for seed in seeds(10) {
        let dice = &mut Dice::new(seed);
        let (length, first) = (dice.scale(300.0, 3600.0), dice.between(0.0, 20000.0) as u32);
        let later = first + dice.between(1000.0, 40000.0) as u32;
        let [a, b] = [first, later].map(|first| {
            let train = pulses::bars((first..).take(length as usize / 5), 5.0);
            let (seen, [clock, _]) = (pulses::seen(dice, &train, length), Clock::pair(dice));
            Signal::Intervals(seen.iter().map(|p| (clock.stamp(p.0), clock.stamp(p.1))).collect())
        });
        let found = find(&a, &b, Search::default()).map(|found| found.pairs.len());
        assert!(found.is_err(), "seed {seed}: from {first} and {later}, {length:.0} s: {found:?}");
    }
}

#[test]
fn at_most_one_in_a_thousand_is_accepted() {
    assert!(accepted(seeds(100)) <= seeds(100).count() / 1000);
}
