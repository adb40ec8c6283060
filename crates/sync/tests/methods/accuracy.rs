//! Each kind of evidence against its truth. `CA3_SYNC_TRIALS=N` runs N times as many seeds.

use ca3_sync::{Search, find};

use crate::rigs::{cameras, motion, pulses, sound, waves};
use crate::world::{Dice, Trial};

/// The share of arm cameras that must match. Half a minute of slow swings often cannot be told from chance.
const SLOW_ARMS: f64 = 0.8;

pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let number = |name: &str, default: u64| {
        std::env::var(name).map_or(default, |text| text.parse().unwrap())
    };
    let first = number("CA3_SYNC_SEED", 0);
    first..first + count * number("CA3_SYNC_TRIALS", 1)
}

/// Prints a row of the table in `docs/sync-accuracy.md`. An error is the worse of the overlap's two
/// ends. Only `least_share` must match, since some takes are too short or too regular to tell.
fn measure(name: &str, seeds: std::ops::Range<u64>, least_share: f64, rig: fn(&mut Dice) -> Trial) {
    let (mut errors, mut shares, mut sigmas) = (Vec::new(), Vec::new(), Vec::new());
    let (mut drifts, mut wrong) = (0, 0);
    for seed in seeds.clone() {
        let trial = rig(&mut Dice::new(seed));
        let [a, b] = &trial.signals;
        let found = match find(a, b, Search::default()) {
            Ok(found) => found,
            Err(why) => {
                println!("{name}, seed {seed}, {}: {why}", trial.label);
                continue;
            }
        };
        let error = |a_ns: i64| (found.to_b(a_ns) - trial.true_b(a_ns)).abs() as f64 / 1e9;
        let worse = error(found.overlap_ns.0).max(error(found.overlap_ns.1));
        let sigma = error(found.at_ns) * 1e9 / found.uncertainty_ns as f64;
        if worse > trial.limit || sigma > 4.0 {
            println!(
                "{name}, seed {seed}, {}: off by {:.3} ms, {sigma:.1} sigma, drift {:?}",
                trial.label,
                worse * 1e3,
                found.drift_ppm
            );
        }
        if found.method == ca3_sync::Method::Pulses {
            let wrong = found.pairs.iter().filter(|pair| {
                (pair.b_ns - trial.true_b(pair.a_ns)).abs() as f64 / 1e9
                    > (2.0 * trial.limit).max(0.04)
            });
            assert_eq!(wrong.count(), 0, "{name}, seed {seed}: wrong pairs");
        }
        drifts += usize::from(found.drift_ppm.is_some());
        // Sound that is matched by its loudness alone says that it is coarser than the limit.
        let owns_up = found.uncertainty_ns as f64 > 1e9 * trial.limit && sigma < 3.0;
        wrong += usize::from(worse > trial.limit * if sigma > 4.0 { 2.0 } else { 3.0 } && !owns_up);
        errors.push(worse * 1e3);
        shares.push(worse / trial.limit);
        sigmas.push(sigma);
    }
    let (tried, matched) = (seeds.count(), errors.len());

    errors.sort_by(f64::total_cmp);
    let within = |values: &[f64], limit: f64| values.iter().filter(|x| **x <= limit).count();
    let [one, two] = [1.0, 2.0].map(|limit| 100 * within(&sigmas, limit) / matched);
    let (reached, median, worst) = (within(&shares, 1.0), errors[matched / 2], errors[matched - 1]);
    println!(
        "| {name} | {matched} of {tried} | {reached} | {median:.3} | {worst:.3} | {drifts} | {one} %, {two} % |"
    );
    assert!(matched as f64 >= least_share * tried as f64, "{name}: too many are refused");
    assert!(reached >= matched - matched / 20, "{name}: too far from the truth");
    assert_eq!(wrong, 0, "{name}: far beyond the limit");
    assert!(matched < 30 || (one >= 55 && two >= 88), "{name}: the uncertainty is too small");
}

#[test]
fn pulses_at_random_intervals() {
    measure("Pulses at random intervals", seeds(10), 0.9, pulses::random_hour);
}

#[test]
fn barcodes() {
    measure("Barcodes", seeds(5), 0.9, pulses::barcode_hour);
}

#[test]
fn a_light() {
    measure("A light", seeds(10), 0.9, pulses::light);
}

#[test]
fn sound() {
    measure("Sound", seeds(5), 0.9, sound::take);
    // An hour takes half a minute to make, so only long runs include any.
    if seeds(1).count() >= 10 {
        measure("An hour of sound", 0..seeds(1).count() as u64 / 3, 0.9, sound::hour);
    }
}

#[test]
fn scalars() {
    measure("Scalars", seeds(30), 0.9, waves::scalars);
}

#[test]
fn spikes_do_not_make_a_near_repeat_win() {
    let trial = waves::scalars(&mut Dice::new(2_000_035));
    let found = find(&trial.signals[0], &trial.signals[1], Search::default());
    let error = found.map(|it| (it.to_b(it.at_ns) - trial.true_b(it.at_ns)).abs() as f64 / 1e9);
    assert!(error.is_err() || error.is_ok_and(|error| error < trial.limit), "{error:?}");
}

#[test]
fn rotation() {
    measure("Rotation", seeds(10), 0.9, motion::rotation);
}

#[test]
fn a_turning_camera() {
    measure("A turning camera", seeds(3), 0.9, cameras::turning);
}

#[test]
fn a_wrist_camera() {
    measure("A wrist camera", seeds(3), SLOW_ARMS, cameras::wrist);
}

#[test]
fn a_scene_camera() {
    measure("A scene camera", seeds(3), SLOW_ARMS, cameras::scene);
}

#[test]
fn commands() {
    measure("Commands", seeds(10), 0.9, waves::commands);
}
