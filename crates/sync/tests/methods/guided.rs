//! A start, a limit on the lag, and the evidence of several takes.

use std::f64::consts::TAU;

use ca3_sync::{Refusal, Search, Signal, find, find_pooled};

use crate::rigs::pulses::at_random;
use crate::rigs::sound::{Source, heard, source};
use crate::rigs::waves;
use crate::world::{Cause, Dice, SECOND, Shape, assert_offset, events, plain};

#[test]
fn a_start_chooses_among_offsets_that_fit_alike() {
    let ticks = |late: f64| events((0..200).map(|i| f64::from(i) * 0.5 + late));
    let wave = |late: f64| {
        Signal::Values(plain(
            late.to_bits(),
            (0.0, 60.0),
            |_| late,
            |time| (2.0 * TAU * time).sin(),
        ))
    };
    let metronome = source(&mut Dice::new(1), Source::Metronome, 40.0);
    for [a, b] in [
        [0.0, 3.1].map(ticks),
        [0.0, 3.1].map(wave),
        [0.0, 3.1].map(|late| heard(&metronome, |_| late)),
    ] {
        let from = |start: f64| {
            find(&a, &b, Search { start_ns: Some((start * 1e9) as i64), within_ns: None })
        };
        assert_offset(from(3.0), 3.1, 1e-3);
        assert_offset(from(-9.75), -9.9, 1e-3);
        assert!(matches!(from(3.35), Err(Refusal::Periodic { .. })), "halfway between two");
    }
}

#[test]
fn a_start_does_not_overrule_the_signals() {
    let cause = Cause::new(&mut Dice::new(1), Shape::Gait, 2.0, 60.0);
    let [a, b] = [0.0, 7.0].map(|late: f64| {
        Signal::Values(plain(late.to_bits(), (0.0, 60.0), |_| late, |time| cause.at(time)))
    });
    assert_offset(find(&a, &b, Search { start_ns: Some(6 * SECOND), within_ns: None }), 7.0, 1e-3);
    let within =
        |seconds: i64| find(&a, &b, Search { start_ns: None, within_ns: Some(seconds * SECOND) });
    assert_offset(within(8), 7.0, 1e-3);
    assert_eq!(
        within(6),
        Err(Refusal::NothingInCommon),
        "a lesser peak within the limit is not the lag"
    );
}

/// Takes of four seconds on clocks of their own, in which B is `late(take)` late, and very noisy.
fn takes(noise: f64, late: impl Fn(u64) -> f64) -> Vec<[Signal; 2]> {
    let take = |take: u64| {
        let cause = Cause::new(&mut Dice::new(take), Shape::Smooth, 4.0, 4.0);
        [0, 1].map(|side| {
            let own = Cause::new(&mut Dice::new(100 + 2 * take + side), Shape::Smooth, 6.0, 4.0);
            let late = 1000.0 * take as f64 + side as f64 * late(take);
            Signal::Values(plain(
                2 * take + side,
                (0.0, 4.0),
                |_| late,
                |time| cause.at(time) + noise * own.at(time),
            ))
        })
    };
    (0..20).map(take).collect()
}

fn pooled(takes: &[[Signal; 2]]) -> Result<ca3_sync::Found, Refusal> {
    find_pooled(&takes.iter().map(|[a, b]| (a, b)).collect::<Vec<_>>(), Search::default())
}

#[test]
fn takes_that_tell_nothing_alone_settle_it_together() {
    let takes = takes(0.8, |_| 0.08);
    assert!(takes.iter().filter(|[a, b]| find(a, b, Search::default()).is_ok()).count() <= 2);
    let found = pooled(&takes).unwrap();
    assert!(
        (found.offset_ns - 80_000_000).abs() < 3 * found.uncertainty_ns
            && found.uncertainty_ns < 8_000_000,
        "{found:?}"
    );
    assert_eq!(found.drift_ppm, None);
    for pair in found.pairs {
        assert!(
            pair.a_ns % (1000 * SECOND) < 4 * SECOND && (pair.b_ns - pair.a_ns).abs() < SECOND,
            "each take's own clock: {pair:?}"
        );
    }
}

#[test]
fn takes_that_repeat_one_task_are_not_taken_for_each_other() {
    let trial = waves::commands(&mut Dice::new(1));
    let [a, b] = &trial.signals;
    let found = find_pooled(&[(a, b), (a, b)], Search::default()).unwrap();
    assert!((found.to_b(found.at_ns) - trial.true_b(found.at_ns)).abs() < 5_000_000);
}

#[test]
fn takes_with_different_offsets_are_not_pooled() {
    assert!(matches!(
        pooled(&takes(0.1, |take| if take < 15 { 0.08 } else { 0.5 })),
        Err(Refusal::WindowsDisagree { .. })
    ));
    let trains = |late: fn(u64) -> f64| {
        let take = |take: u64| {
            [0.0, late(take)].map(|late| {
                events(at_random(&mut Dice::new(take), 1.0, 0.1, 30.0).iter().map(|p| p.0 + late))
            })
        };
        pooled(&(0..4).map(take).collect::<Vec<_>>())
    };
    assert_offset(trains(|_| 0.08), 0.08, 1e-6);
    assert!(matches!(trains(|take| 0.08 * take as f64), Err(Refusal::WindowsDisagree { .. })));
}
