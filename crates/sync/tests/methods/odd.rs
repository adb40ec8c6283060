//! Signals as they really come.

use ca3_sync::{ImageMotion, Method, Search, Series, Signal, Sound, find, find_pooled};

use crate::rigs::pulses::{at_random, bars};
use crate::rigs::sound::{Source, heard, source};
use crate::world::{Cause, Dice, SECOND, Shape, assert_offset, events, plain};

fn matched(a: &Signal, b: &Signal) -> Result<ca3_sync::Found, ca3_sync::Refusal> {
    find(a, b, Search::default())
}

fn pair(length: f64, late: impl Fn(f64) -> f64) -> [Series; 2] {
    let cause = Cause::new(&mut Dice::new(1), Shape::Smooth, 5.0, length);
    [
        plain(1, (0.0, length), |_| 0.0, |time| cause.at(time)),
        plain(2, (0.0, length), late, |time| cause.at(time)),
    ]
}

#[test]
fn disorder_stray_stamps_and_codes_for_no_reading_do_no_harm() {
    let [a, mut b] = pair(40.0, |_| 1e6);
    b.times[..3].fill(0);
    b.values.iter_mut().step_by(700).for_each(|x| *x = -9999.0);
    b.values[50] = f64::INFINITY;
    b.times.reverse();
    b.values.reverse();
    assert_offset(matched(&Signal::Values(a), &Signal::Values(b)), 1e6, 2.5e-3);
}

#[test]
fn samples_stamped_in_bursts_are_late_by_half_a_burst() {
    let [a, b] = pair(60.0, |time| 0.045 - (time + 0.005) % 0.05 + 0.005);
    assert_offset(matched(&Signal::Values(a), &Signal::Values(b)), 0.025, 5e-3);
}

#[test]
fn video_at_29_97_labelled_30_shows_its_drift() {
    let [a, b] = pair(300.0, |time| time * 1e-3).map(Signal::Values);
    let pulses = at_random(&mut Dice::new(1), 1.0, 0.1, 300.0);
    let speech = source(&mut Dice::new(1), Source::Speech, 100.0);
    let trains = [1.0, 1.001].map(|rate| events(pulses.iter().map(|pulse| pulse.0 * rate)));
    for [a, b] in [[a, b], trains, [0.0, 1e-3].map(|drift| heard(&speech, |time| time * drift))] {
        let drift = matched(&a, &b).unwrap().drift_ppm.unwrap();
        assert!((drift - 1000.0).abs() < 5.0, "{drift}");
    }
}

#[test]
fn a_short_take_has_no_drift() {
    let [a, b] = pair(6.0, |time| 2.0 + time * 50e-6).map(Signal::Values);
    assert_eq!(matched(&a, &b).unwrap().drift_ppm, None);
}

#[test]
fn a_clip_is_found_in_a_long_recording() {
    let cause = Cause::new(&mut Dice::new(1), Shape::Smooth, 5.0, 900.0);
    let [a, b] = [((0.0, 900.0), 0.0), ((611.0, 619.0), -600.0)].map(|(span, late)| {
        Signal::Values(plain(late as u64, span, |_| late, |time| cause.at(time)))
    });
    assert_offset(matched(&a, &b), -600.0, 2.5e-3);
    let hiss = source(&mut Dice::new(1), Source::Hiss, 120.0);
    assert_offset(
        matched(&heard(&hiss[560_000..584_000], |_| 1.0), &heard(&hiss, |_| 0.0)),
        69.0,
        1e-3,
    );
}

#[test]
fn fast_signals_with_nothing_slow_in_them_are_matched_over_a_long_time() {
    let cause = Cause::new(&mut Dice::new(1), Shape::Smooth, 40.0, 500.0);
    let shaking = |time: f64| cause.at(time) * (200.0 * time + 30.0 * (0.1 * time).sin()).sin();
    let [a, b] = [(1, 0.0), (2, 80e-6)].map(|(seed, drift)| {
        Signal::Values(plain(seed, (0.0, 500.0), |time| time * drift, shaking))
    });
    assert_offset(matched(&a, &b), 0.02, 2.5e-3);
}

#[test]
fn one_clap_is_enough() {
    let mut clap = vec![0.0; 80_000];
    clap[30_000..30_600].copy_from_slice(&source(&mut Dice::new(1), Source::Claps, 1.0)[..600]);
    let found = matched(&heard(&clap, |_| 0.0), &heard(&clap[9000..], |_| 4.0));
    assert_eq!(found.as_ref().unwrap().drift_ppm, None);
    assert_offset(found, 4.0 - 9000.0 / 8000.0, 1e-3);
}

#[test]
fn beeps_match_the_events_that_caused_them() {
    let beeps = source(&mut Dice::new(1), Source::Beeps, 90.0);
    let starts = (1..beeps.len())
        .filter(|&i| beeps[i] != 0.0 && beeps[i.saturating_sub(50)..i].iter().all(|x| *x == 0.0));
    let found = matched(&heard(&beeps, |_| 5.0), &events(starts.map(|i| i as f64 / 8000.0)));
    assert_eq!(found.as_ref().unwrap().method, Method::Pulses);
    assert_offset(found, -5.0, 1e-3);
}

#[test]
fn a_line_logged_on_change_has_its_edges_at_the_samples() {
    let pulses = at_random(&mut Dice::new(1), 1.0, 0.1, 40.0);
    let (times, values) = pulses
        .iter()
        .flat_map(|p| [(p.0, 1.0), (p.1, 0.0)])
        .map(|(time, x)| ((time * 1e9) as i64, x))
        .unzip();
    let line = Signal::Values(Series::scalar(times, values));
    assert_offset(matched(&line, &events(pulses.iter().map(|p| p.0 + 2.0))), 2.0, 1e-6);
    assert_offset(
        matched(&line, &events(pulses.iter().flat_map(|p| [p.0 + 2.0, p.1 + 2.0]))),
        2.0,
        1e-6,
    );
}

#[test]
fn two_minutes_of_a_counter_are_enough() {
    for first in [0, 777, 12_241, 21_845, 65_000] {
        let train = bars((first..).take(24), 5.00007);
        let [a, b] = [(35.0, 31.0), (0.0, 0.0)].map(|(from, late): (f64, f64)| {
            let stamp = |time: f64| ((time + late) * 1e9) as i64;
            let seen = train.iter().filter(|pulse| pulse.0 > from);
            Signal::Intervals(seen.map(|pulse| (stamp(pulse.0), stamp(pulse.1))).collect())
        });
        assert_offset(matched(&a, &b), -31.0, 1e-6);
    }
}

#[test]
fn events_that_a_timer_rounds_alike_are_no_surer_than_its_tick() {
    let mut dice = Dice::new(1);
    let mut tick = 0;
    let ticks: Vec<i64> = (0..300)
        .map(|_| {
            tick += dice.between(100.0, 300.0) as i64;
            tick
        })
        .collect();
    // Each pulse comes 1.9 ms after a tick of 4 ms, and is stamped with that tick.
    let [a, b] =
        [0, 1_900_000].map(|late| ticks.iter().map(|tick| tick * 4_000_000 + late).collect());
    let found = matched(&Signal::Events(a), &Signal::Events(b)).unwrap();
    assert!(found.offset_ns.abs() < 2 * found.uncertainty_ns, "{} ns", found.uncertainty_ns);
}

#[test]
fn the_evidence_lies_on_the_clocks_that_it_belongs_to() {
    let [a, b] = pair(40.0, |_| 500.0).map(Signal::Values);
    let found = matched(&a, &b).unwrap();
    assert!((found.at_ns - 20 * SECOND).abs() < SECOND / 10 && found.pairs.len() >= 6);
    assert!(found.pairs.iter().all(|pair| pair.b_ns - found.to_b(pair.a_ns) == pair.residual_ns
        && pair.residual_ns.abs() < 3_000_000));
    assert!((100..=600).contains(&found.overlay.a.len()));
    for (a, b) in found.overlay.a.iter().zip(&found.overlay.b) {
        assert!(
            (found.to_b(a.0) - b.0).abs() < 1_000_000 && (a.1 - b.1).abs() < 0.4,
            "{a:?} {b:?}"
        );
    }
}

fn nonsense(dice: &mut Dice) -> Signal {
    let (count, step) =
        (dice.one_of(&[0, 1, 3, 9, 40, 300]), dice.one_of(&[0, 1, 10_000_000, i64::MAX / 200]));
    let (first, wild) =
        (dice.one_of(&[0, i64::MIN, i64::MAX - 1000]), dice.one_of(&[0.0, 0.02, 0.5]));
    let time = |i: i64| {
        if dice.chance(wild) {
            dice.one_of(&[0, i64::MIN, i64::MAX])
        } else {
            first.saturating_add(i.saturating_mul(step))
        }
    };
    let (times, width): (Vec<i64>, usize) =
        ((0..count).map(time).collect(), dice.one_of(&[1, 1, 3, 4, 9]));
    let digits = dice.one_of(&[0.6, 1e6]);
    let value = |_| {
        if dice.chance(wild) {
            dice.one_of(&[f64::NAN, f64::INFINITY, 1e308, -1e308, 1e-308])
        } else {
            (dice.between(0.0, 2.0) * digits).floor()
        }
    };
    let series = Series::new(times.clone(), width, (0..times.len() * width).map(value).collect());
    match dice.one_of(&[0, 1, 2, 3, 3, 4, 5, 6, 7]) {
        0 => Signal::Events(times),
        1 => Signal::Intervals(
            times
                .iter()
                .map(|&time| (time, time.saturating_add(dice.one_of(&[-5, 0, 4_000_000]))))
                .collect(),
        ),
        2 => Signal::Light(series),
        3 => Signal::Values(series),
        4 => Signal::Gyroscope(series),
        5 => Signal::Orientation(series),
        6 => {
            let mut sound = Sound::new(dice.one_of(&[8000.0, 8000.0, 44100.0, 2.0, 0.0, f64::NAN]));
            times.iter().take(40).for_each(|&time| {
                sound.push(time, &series.values.iter().map(|&x| x as f32).collect::<Vec<_>>())
            });
            Signal::Sound(sound)
        }
        _ => {
            let (width, height) = dice.one_of(&[(18, 18), (19, 41), (40, 30), (0, 3)]);
            let mut motion = ImageMotion::new(width, height);
            times.iter().for_each(|&time| {
                motion.push(
                    time,
                    &(0..width * height)
                        .map(|_| dice.between(0.0, 256.0) as u8)
                        .collect::<Vec<_>>(),
                )
            });
            Signal::Camera(motion)
        }
    }
}

#[test]
fn nonsense_is_refused_or_matched_but_never_panics() {
    let mut refused = 0;
    for seed in crate::accuracy::seeds(400) {
        let mut dice = Dice::new(seed);
        let (a, b) = (nonsense(&mut dice), nonsense(&mut dice));
        let limits = [None, None, Some(0), Some(i64::MIN), Some(i64::MAX)];
        let search = Search { start_ns: dice.one_of(&limits), within_ns: dice.one_of(&limits) };
        let run = || {
            [
                find(&a, &b, search),
                find(&a, &a, search),
                find_pooled(&[(&a, &b), (&b, &a), (&a, &a)], search),
            ]
        };
        let results = std::panic::catch_unwind(run).unwrap_or_else(|_| panic!("seed {seed}"));
        refused += usize::from(results[0].is_err());
    }
    assert!(refused > 380);
}
