use std::f64::consts::TAU;

use ca3_sync::{Signal, Sound};

use crate::world::{Clock, Dice, Trial};

const SOURCE_HZ: f64 = 8000.0;

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Speech,
    Hiss,
    Claps,
    Beeps,
    Notes,
    Metronome,
    Hum,
}

pub fn source(dice: &mut Dice, source: Source, length: f64) -> Vec<f32> {
    let mut samples = Vec::new();
    while samples.len() < (length * SOURCE_HZ) as usize {
        let (lasts, rest) = match source {
            Source::Speech => (dice.between(0.1, 0.4), dice.scale(0.02, 1.0)),
            Source::Notes => (dice.one_of(&[0.25, 0.5]), 0.0),
            Source::Claps | Source::Beeps => (0.08, dice.between(0.05, 0.2) * length.min(30.0)),
            Source::Metronome => (0.03, 0.47),
            Source::Hiss | Source::Hum => (1.0, 0.0),
        };
        let (pitch, loudness, n) =
            (dice.scale(100.0, 400.0), dice.between(0.3, 1.0), (lasts * SOURCE_HZ) as usize);
        let mut smooth = 0.0;
        samples.extend((0..n).map(|i| {
            let (time, share) = (i as f64 / SOURCE_HZ, i as f64 / n as f64);
            let tone = |hz: f64| (TAU * hz * time).sin();
            smooth = 0.7 * smooth + 0.5 * dice.noise();
            (match source {
                Source::Speech => {
                    loudness * 4.0 * share * (1.0 - share) * (smooth + (pitch * time).fract() - 0.5)
                }
                Source::Hiss => 0.5 * smooth,
                Source::Claps => 4.0 * loudness * (-6.0 * share).exp() * smooth,
                Source::Beeps => tone(1000.0),
                Source::Notes => {
                    loudness
                        * (-4.0 * share).exp()
                        * (tone(pitch) + 0.6 * tone(2.0 * pitch) + 0.4 * tone(5.0 * pitch))
                }
                Source::Metronome => (-5.0 * share).exp() * (tone(900.0) + tone(2100.0)),
                Source::Hum => tone(50.0) + 0.5 * tone(150.0) + 0.3 * tone(350.0),
            }) as f32
        }));
        samples.extend(vec![0.0; (rest * SOURCE_HZ) as usize]);
    }
    samples
}

/// A microphone with its own gain, echoes, hum and noise, that starts late and stops early.
pub fn microphone(dice: &mut Dice, source: &[f32], clock: Clock, noise: f64) -> Signal {
    let length = source.len() as f64 / SOURCE_HZ;
    let hz = if length > 100.0 {
        8000.0
    } else {
        dice.one_of(&[8000.0, 16000.0, 22050.0, 44100.0, 48000.0])
    };
    let (from, to) = (dice.between(0.0, 0.2) * length, dice.between(0.8, 1.0) * length);
    let (gain, hum) = (dice.scale(1e-3, 1e4) * dice.one_of(&[1.0, -1.0]), dice.one_of(&[0.0, 0.3]));
    let mut room = source.to_vec();
    for _ in 0..4 {
        let (delay, size) =
            ((dice.scale(0.003, 0.12) * SOURCE_HZ) as usize, dice.between(-0.5, 0.5) as f32);
        room[delay..].iter_mut().zip(source).for_each(|(sum, x)| *sum += size * x);
    }
    let (mut sound, step) = (Sound::new(hz), 1.0 / hz / (1.0 + clock.drift));
    for first in (0..((to - from) * hz) as usize).step_by(1024) {
        let sample = |i: usize| {
            let time = from + i as f64 * step;
            let place = (time * SOURCE_HZ).min(room.len() as f64 - 1.001);
            let (before, after) =
                (f64::from(room[place as usize]), f64::from(room[place as usize + 1]));
            let mains = hum * ((50.0 * time % 1.0) - 0.5).abs();
            (gain
                * (before
                    + (place - place as usize as f64) * (after - before)
                    + mains
                    + noise * dice.noise())) as f32
        };
        sound.push(
            clock.stamp(from + first as f64 * step),
            &(first..first + 1024).map(sample).collect::<Vec<_>>(),
        );
    }
    Signal::Sound(sound)
}

pub fn microphones(dice: &mut Dice, length: f64) -> Trial {
    let kind = dice.one_of(&[
        Source::Speech,
        Source::Speech,
        Source::Hiss,
        Source::Claps,
        Source::Beeps,
        Source::Notes,
    ]);
    let (samples, clocks, noise) =
        (source(dice, kind, length), Clock::pair(dice), dice.scale(0.01, 0.3));
    let signals = clocks.map(|clock| microphone(dice, &samples, clock, noise));
    Trial {
        signals,
        clocks,
        limit: 1e-3,
        label: format!("{kind:?}, {length:.0} s, noise {noise:.2}"),
    }
}

pub fn take(dice: &mut Dice) -> Trial {
    let length = dice.scale(5.0, 90.0);
    microphones(dice, length)
}

pub fn hour(dice: &mut Dice) -> Trial {
    microphones(dice, 3600.0)
}

/// A plain microphone, whose stamps are `late(time)` seconds late.
pub fn heard(source: &[f32], late: impl Fn(f64) -> f64) -> Signal {
    let (mut sound, mut dice) = (Sound::new(SOURCE_HZ), Dice::new(late(1e9).to_bits()));
    for (k, chunk) in source.chunks(256).enumerate() {
        let time = (256 * k) as f64 / SOURCE_HZ;
        let noisy: Vec<f32> = chunk.iter().map(|x| x + 0.02 * dice.noise() as f32).collect();
        sound.push(((time + late(time)) * 1e9) as i64, &noisy);
    }
    Signal::Sound(sound)
}
