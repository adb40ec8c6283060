//! Each refusal gives the true reason.

use std::f64::consts::TAU;

use ca3_sync::{ImageMotion, Refusal, Search, Series, Side, Signal, Sound, find};

use crate::rigs::pulses::at_random;
use crate::rigs::sound::{Source, heard, source};
use crate::world::{Cause, Dice, SECOND, Shape, events, plain};

fn refusal(a: &Signal, b: &Signal) -> Refusal {
    find(a, b, Search::default()).map(|found| found.offset_ns).unwrap_err()
}

fn lively(late: impl Fn(f64) -> f64) -> Signal {
    let cause = Cause::new(&mut Dice::new(1), Shape::Smooth, 4.0, 60.0);
    Signal::Values(plain(late(59.0).to_bits(), (0.0, 60.0), late, |time| cause.at(time)))
}

#[test]
fn a_constant_signal_is_named() {
    let flat = Series::scalar((0..500).map(|i| i * SECOND / 50).collect(), vec![3.0; 500]);
    assert_eq!(
        refusal(&Signal::Values(flat.clone()), &lively(|_| 0.0)),
        Refusal::Constant(Side::A)
    );
    assert_eq!(
        refusal(&events([1.0, 2.5, 3.1, 7.0]), &Signal::Light(flat.clone())),
        Refusal::Constant(Side::B)
    );
    let (mut silence, mut still) = (Sound::new(48000.0), ImageMotion::new(32, 24));
    silence.push(0, &[0.0; 96000]);
    (0..60).for_each(|frame| still.push(frame * SECOND / 30, &[90; 32 * 24]));
    let speech = heard(&source(&mut Dice::new(1), Source::Speech, 5.0), |_| 0.0);
    assert_eq!(refusal(&speech, &Signal::Sound(silence)), Refusal::Constant(Side::B));
    assert_eq!(refusal(&lively(|_| 0.0), &Signal::Camera(still)), Refusal::Constant(Side::B));
}

#[test]
fn too_little_or_malformed_input_is_named() {
    let b = lively(|_| 0.0);
    assert_eq!(refusal(&events([]), &b), Refusal::TooShort(Side::A));
    assert_eq!(refusal(&events([1.0, 2.0, 4.0]), &events([1.0])), Refusal::TooShort(Side::B));
    assert_eq!(
        refusal(&b, &Signal::Values(Series::scalar(vec![0, 1, 2], vec![1.0, 2.0, 0.0]))),
        Refusal::TooShort(Side::B)
    );
    assert_eq!(
        refusal(&Signal::Values(Series::new(vec![0, 1], 2, vec![0.0; 3])), &b),
        Refusal::Malformed(Side::A)
    );
    assert_eq!(
        refusal(&b, &Signal::Orientation(Series::new(vec![0], 3, vec![0.0; 3]))),
        Refusal::Malformed(Side::B)
    );
    let gyroscope = Signal::Gyroscope(Series::new(vec![0], 3, vec![0.0; 3]));
    assert_eq!(refusal(&events([1.0, 2.0, 4.0]), &gyroscope), Refusal::Unsuited);
}

#[test]
fn a_search_that_leaves_no_overlap_says_so() {
    let search = Search { start_ns: None, within_ns: Some(SECOND) };
    assert_eq!(find(&lively(|_| 0.0), &lively(|_| 500.0), search), Err(Refusal::NoOverlap));
}

#[test]
fn what_repeats_gives_its_period() {
    let period = |a: &Signal, b: &Signal| match refusal(a, b) {
        Refusal::Periodic { period_ns } => (period_ns as f64 / 5e7).round() / 20.0,
        other => panic!("{other}"),
    };
    let ticks = |late: f64| events((0..100).map(|i| f64::from(i) * 0.5 + late));
    assert_eq!(period(&ticks(0.0), &ticks(0.1)), 0.5);
    let wave = |seed: u64| {
        Signal::Values(plain(
            seed,
            (0.0, 30.0),
            |_| 0.0,
            |time| (TAU * time).sin() + (2.0 * TAU * time).cos(),
        ))
    };
    assert_eq!(period(&wave(1), &wave(2)), 1.0);
    let metronome = source(&mut Dice::new(1), Source::Metronome, 20.0);
    assert_eq!(period(&heard(&metronome, |_| 0.0), &heard(&metronome, |_| 0.1)), 0.5);
}

#[test]
fn a_clock_that_is_set_during_the_recording_is_noticed() {
    let pulses = at_random(&mut Dice::new(1), 0.5, 0.1, 60.0);
    let speech = source(&mut Dice::new(1), Source::Speech, 60.0);
    for (at, step) in [(30.0, 0.05), (45.0, 0.05), (48.0, 0.3), (15.0, 2.0), (30.0, 2.0)] {
        let late = |time: f64| if time < at { 1.0 } else { 1.0 + step };
        let trains =
            [events(pulses.iter().map(|p| p.0)), events(pulses.iter().map(|p| p.0 + late(p.0)))];
        for (kind, [a, b]) in [
            trains,
            [lively(|_| 0.0), lively(late)],
            [heard(&speech, |_| 0.0), heard(&speech, late)],
        ]
        .iter()
        .enumerate()
        {
            let found =
                find(a, b, Search::default()).map(|found| (found.offset_ns, found.drift_ppm));
            assert!(
                matches!(found, Err(Refusal::WindowsDisagree { .. })),
                "kind {kind}, {step} s at {at} s: {found:?}"
            );
        }
    }
}
