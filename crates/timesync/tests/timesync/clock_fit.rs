//! Simulated hours with a sync pair every 5 s and 50 µs of noise. `--nocapture` prints the figures.

use ca3_timesync::{ClockFit, ClockMap, FitMethod};

use super::*;

const SEEDS: u64 = 100;
const NOISE_NS: f64 = 50_000.0;

/// The true offset in nanoseconds after some seconds.
type Truth = fn(f64) -> f64;

fn steady(seconds: f64) -> f64 {
    20_000.0 * seconds
}

fn rate_change(seconds: f64) -> f64 {
    steady(seconds) + 5000.0 * (seconds - 1500.0).max(0.0)
}

fn step(seconds: f64) -> f64 {
    steady(seconds) + if seconds > 1802.0 { 3e9 } else { 0.0 }
}

fn fit(pairs: Vec<SyncPair>) -> ClockMap {
    let mut clock = Clock::against("device", "host");
    clock.pairs = pairs;
    ClockMap::new(ClockFit::new(&clock).unwrap(), &clock.pairs)
}

fn pair(seconds: f64, offset_ns: f64) -> SyncPair {
    let time = (seconds * 1e9) as i64;
    SyncPair::new(time, EPOCH + time + offset_ns.round() as i64)
}

fn simulate(seed: u64, truth: Truth, outliers: f64) -> ClockMap {
    let random = &mut Random(seed);
    let measure = |n| {
        let outlier = if uniform(random) < outliers { 50e6 } else { 0.0 };
        pair(f64::from(n) * 5.0, truth(f64::from(n) * 5.0) + NOISE_NS * normal(random) + outlier)
    };
    fit((0..=720).map(measure).collect())
}

/// The error and the stated uncertainty at an instant.
fn probe(map: &ClockMap, truth: Truth, seconds: f64) -> (i64, i64) {
    let exact = pair(seconds, truth(seconds));
    let error = (map.map(0, exact.time_ns).unwrap() - exact.other_ns).abs();
    (error, map.uncertainty_ns(0, exact.time_ns).unwrap())
}

/// The worst error over all seeds, and the share of errors within one and two uncertainties.
fn study(name: &str, truth: Truth, outliers: f64, pieces: usize) -> (i64, f64, f64) {
    let mut probes = Vec::new();
    for seed in 0..SEEDS {
        let map = simulate(seed, truth, outliers);
        assert_eq!(map.fit().pieces.len(), pieces, "{name}, seed {seed}");
        let instants = (0..=1000).map(|n| f64::from(n) * 3.6);
        let decided = instants.filter(|at| pieces == 1 || !(1790.0..1815.0).contains(at));
        probes.extend(decided.map(|at| probe(&map, truth, at)));
    }
    let share = |factor| {
        probes.iter().filter(|(error, u)| *error <= factor * u).count() as f64 / probes.len() as f64
    };
    let worst = probes.iter().map(|probe| probe.0).max().unwrap();
    println!("{name}: worst {worst} ns, {:.3} within u, {:.3} within 2u", share(1), share(2));
    (worst, share(1), share(2))
}

fn assert_covers((_, one, two): (i64, f64, f64)) {
    assert!((0.58..0.82).contains(&one) && (0.90..0.995).contains(&two), "{one} and {two}");
}

#[test]
fn the_uncertainty_covers_the_error_about_as_often_as_it_claims() {
    assert_covers(study("noise alone", steady, 0.0, 1));
}

#[test]
fn outliers_leave_the_fit_within_a_tenth_of_a_millisecond() {
    let result = study("5 % outliers", steady, 0.05, 1);
    assert!(result.0 < MS / 10);
    assert_covers(result);
    let map = simulate(1, steady, 0.05);
    assert!((20..55).contains(&map.fit().pieces[0].rejected.len()));
    assert!((map.fit().pieces[0].drift_ppm().unwrap() + 20.0).abs() < 0.01);
}

#[test]
fn a_change_of_rate_is_followed_within_half_a_millisecond() {
    for (name, outliers) in [("5 ppm change", 0.0), ("5 ppm change and outliers", 0.05)] {
        let result = study(name, rate_change, outliers, 1);
        assert!(result.0 < MS / 2);
        assert_covers(result);
    }
    assert_eq!(simulate(1, rate_change, 0.0).fit().pieces[0].knots.len(), 3);
}

#[test]
fn a_wandering_rate_gets_the_knots_it_needs() {
    let wander = |seconds: f64| steady(seconds) + 1e6 * (seconds / 300.0).sin();
    let result = study("3 ppm wander", wander, 0.05, 1);
    assert!(result.0 < MS / 2);
    assert_covers(result);
}

#[test]
fn a_step_is_detected_and_the_samples_beside_it_are_in_doubt() {
    for (name, outliers) in [("3 s step", 0.0), ("3 s step and outliers", 0.05)] {
        assert!(study(name, step, outliers, 2).0 < MS / 10);
    }
    let map = simulate(1, step, 0.0);
    assert!((probe(&map, step, 1802.3).1 - 3 * SECOND).abs() < MS);
    assert!(probe(&map, step, 1799.0).1 < MS / 10 && probe(&map, step, 1806.0).1 < MS / 10);
}

#[test]
fn slow_round_trips_count_for_less() {
    let pairs = (0..200).map(|n| {
        let trip = if n % 5 < 2 { 40 * MS } else { MS };
        let mut pair =
            pair(f64::from(n), if trip > MS { 10e6 } else { f64::from(n % 2) * 1e5 - 5e4 });
        pair.round_trip_ns = Some(trip);
        pair
    });
    let map = fit(pairs.collect());
    assert!(probe(&map, |_| 0.0, 100.0).0 < MS / 20);
    assert_eq!(map.fit().asymmetry_ns, 288_675);
}

#[test]
fn few_pairs_give_a_map_but_no_uncertainty() {
    let one = fit(vec![pair(10.0, 0.0)]);
    assert_eq!(one.fit().pieces[0].method, FitMethod::Offset);
    assert_eq!((one.map(0, 5), one.uncertainty_ns(0, 5)), (Some(EPOCH + 5), None));

    let two = fit(vec![pair(0.0, 0.0), pair(10.0, 1e6)]);
    assert_eq!(two.map(0, 20 * SECOND), Some(EPOCH + 20 * SECOND + 2 * MS));
    assert_eq!(two.uncertainty_ns(0, 0), None);
}

#[test]
fn one_outlier_among_a_few_pairs_is_left_out_wherever_it_is() {
    for count in 5..20 {
        for bad in 0..count {
            let random = &mut Random((count * 100 + bad) as u64);
            let error = |n| if n == bad { 80e6 } else { 0.0 };
            let pairs = (0..count)
                .map(|n| pair(n.into(), steady(n.into()) + error(n) + 2e4 * normal(random)));
            let map = fit(pairs.collect());
            assert!(probe(&map, steady, bad.into()).0 < MS / 5, "pair {bad} of {count}");
        }
    }
}

#[test]
fn a_short_burst_of_pairs_shows_no_rate() {
    let random = &mut Random(4);
    let map =
        fit((0..10).map(|n| pair(f64::from(n) / 1000.0, NOISE_NS * normal(random))).collect());
    let (error, uncertainty) = probe(&map, steady, 600.0);
    assert!(error < 13 * MS && error < uncertainty, "{error} and {uncertainty}");
}

#[test]
fn a_clock_far_off_its_rate_is_still_one_line() {
    let fast = |seconds: f64| 1e7 * seconds;
    let map = fit((0..50).map(|n| pair(f64::from(n * n), fast(f64::from(n * n)))).collect());
    assert_eq!(map.fit().pieces.len(), 1);
    assert!(probe(&map, fast, 777.0).0 <= 1);
}

#[test]
fn repeated_offsets_do_not_turn_real_measurements_into_outliers() {
    let random = &mut Random(5);
    let measured = |n: i32| if (28..82).contains(&n) { 0.0 } else { NOISE_NS * normal(random) };
    let offsets = (0..82).map(measured).zip(0..);
    let map = fit(offsets.map(|(offset, n)| pair(f64::from(n) * 5.0, offset)).collect());
    assert_eq!(map.fit().pieces[0].rejected, [0u64; 0]);
}

#[test]
fn exact_pairs_stay_exact_among_outliers_of_any_size() {
    for truth in [steady as Truth, |_| 0.0] {
        for seed in 0..30 {
            let random = &mut Random(seed);
            let mut error =
                || if uniform(random) < 0.1 { 1e9 * (uniform(random) - 0.3) } else { 0.0 };
            let map = fit((0..100).map(|n| pair(n.into(), truth(n.into()) + error())).collect());
            assert!((0..100).all(|n| probe(&map, truth, n.into()).0 <= 1000), "seed {seed}");
        }
    }
}
