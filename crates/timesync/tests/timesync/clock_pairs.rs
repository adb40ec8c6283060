//! Simulated pairs that are few, coarse or mismatched. `--nocapture` prints the figures.

use ca3_timesync::{ClockFit, ClockMap};

use super::*;

const SEEDS: u64 = 100;

/// A device's clock, in seconds.
#[derive(Clone, Copy)]
struct Device {
    zero: f64,
    rate: f64,
}

impl Device {
    fn new(random: &mut Random) -> Self {
        Self { zero: 10.0 * uniform(random), rate: 1.0 + 40e-6 * normal(random) }
    }

    fn reads(self, host: f64) -> f64 {
        (host - self.zero) * self.rate
    }
}

fn nanos(seconds: f64) -> i64 {
    (seconds * 1e9).round() as i64
}

fn clock(pairs: impl Iterator<Item = (f64, f64)>) -> Clock {
    let mut clock = Clock::against("device", "host");
    clock.pairs = pairs.map(|(own, host)| SyncPair::new(nanos(own), nanos(host))).collect();
    clock
}

fn pulses(random: &mut Random, count: usize) -> Vec<f64> {
    let waits = (0..count).map(|_| 0.5 + 9.0 * uniform(random));
    waits.scan(10.0, |time, wait| Some(std::mem::replace(time, *time + wait))).collect()
}

#[derive(Debug)]
struct Study {
    worst_ns: i64,
    /// The share of instants with an uncertainty, and of those the shares within one and two.
    stated: f64,
    within: [f64; 2],
    /// The share of fits that have a step.
    stepped: f64,
}

fn study(name: &str, seconds: f64, pairs: impl Fn(&mut Random, Device) -> Clock) -> Study {
    let (mut probes, mut stepped) = (Vec::new(), 0.0);
    for seed in 0..SEEDS {
        let random = &mut Random(seed);
        let device = Device::new(random);
        let clock = pairs(random, device);
        let map = ClockMap::new(ClockFit::new(&clock).unwrap(), &clock.pairs);
        stepped += f64::from(map.fit().pieces.len() > 1) / SEEDS as f64;
        probes.extend((0..=40).map(|n| 10.0 + f64::from(n) * seconds / 40.0).map(|host| {
            let own = nanos(device.reads(host));
            ((map.map(0, own).unwrap() - nanos(host)).abs(), map.uncertainty_ns(0, own))
        }));
    }
    let stated: Vec<_> = probes.iter().filter_map(|&(error, u)| Some((error, u?))).collect();
    let within = [1, 2].map(|factor| {
        stated.iter().filter(|(error, u)| *error <= factor * u).count() as f64 / stated.len() as f64
    });
    let worst_ns = probes.iter().map(|probe| probe.0).max().unwrap();
    let study =
        Study { worst_ns, stated: stated.len() as f64 / probes.len() as f64, within, stepped };
    println!("{name}: {study:.2?}");
    study
}

fn assert_covers(studies: &[Study]) {
    for study in studies {
        let [one, two] = study.within;
        assert!((0.5..0.9).contains(&one) && two > 0.88, "{study:?}");
    }
}

/// The time of the frame that shows an instant, stamped anywhere from its start (0) to its end (1).
fn filmed(own: f64, hertz: f64, stamped_at: f64) -> f64 {
    ((own * hertz).floor() + stamped_at) / hertz
}

#[test]
fn blinks_seen_in_frames_are_one_line_and_uncertain_by_the_frame() {
    let cases =
        [(30.0, 1800), (30.0, 400), (30000.0 / 1001.0, 400), (30000.0 / 1001.0, 60), (240.0, 400)];
    let studies = cases.map(|(hertz, count)| {
        study(&format!("{count} blinks at {hertz:.2} fps"), count.into(), |random, device| {
            let (stamped_at, blinks) = (uniform(random), (10..10 + count).map(f64::from));
            clock(blinks.map(|host| (filmed(device.reads(host), hertz, stamped_at), host)))
        })
    });
    assert_covers(&studies);
    assert!(studies.iter().all(|study| study.stepped < 0.03), "{studies:?}");
}

#[test]
fn uneven_pulses_on_a_coarse_clock_are_uncertain_by_its_step() {
    assert_covers(&[30.0, 1.0].map(|hertz| {
        study(&format!("uneven pulses read at {hertz} Hz"), 500.0, |random, device| {
            let (stamped_at, pulses) = (uniform(random), pulses(random, 100).into_iter());
            clock(pulses.map(|host| (filmed(device.reads(host), hertz, stamped_at), host)))
        })
    }));
}

#[test]
fn a_few_close_pairs_give_no_wild_drift() {
    let studies = [2, 3, 4, 6].map(|count| {
        study(&format!("{count} pairs 1.1 s apart"), 600.0, |random, device| {
            let hosts = (0..count).map(|n| 10.0 + 1.1 * f64::from(n));
            clock(hosts.map(|host| (device.reads(host) + 3e-3 * normal(random), host)))
        })
    });
    assert_covers(&studies);
    assert!(studies.iter().all(|study| study.worst_ns < 200 * MS), "{studies:?}");
}

#[test]
fn a_few_distant_pairs_state_their_error() {
    assert_covers(&[3, 4, 6, 10].map(|count| {
        study(&format!("{count} pairs over 10 minutes"), 600.0, |random, device| {
            let hosts = (0..count).map(|n| 10.0 + 600.0 * f64::from(n) / f64::from(count - 1));
            clock(hosts.map(|host| (device.reads(host) + 3e-3 * normal(random), host)))
        })
    }));
}

#[test]
fn a_few_coarse_pairs_state_their_error_or_none() {
    let mut studies = Vec::new();
    for count in [3, 5, 8, 20] {
        for step in [0.01, 0.1, 1.0] {
            let noted = |time: f64| (time / step).round() * step;
            studies.push(study(
                &format!("{count} pairs noted to {step} s"),
                600.0,
                |random, device| {
                    let hosts = (0..count)
                        .map(|n| 10.0 + 600.0 * (n as f64 + uniform(random)) / count as f64);
                    clock(hosts.map(|host| (noted(device.reads(host)), noted(host))))
                },
            ));
        }
        for hertz in [30.0, 30000.0 / 1001.0] {
            let name = format!("{count} even blinks at {hertz:.2} fps");
            studies.push(study(&name, 600.0, |random, device| {
                let (stamped_at, blinks) = (uniform(random), (10..10 + count).map(|n| n as f64));
                clock(blinks.map(|host| (filmed(device.reads(host), hertz, stamped_at), host)))
            }));
            let name = format!("{count} uneven blinks at {hertz:.2} fps");
            studies.push(study(&name, 100.0, |random, device| {
                let (stamped_at, blinks) = (uniform(random), pulses(random, count).into_iter());
                clock(blinks.map(|host| (filmed(device.reads(host), hertz, stamped_at), host)))
            }));
        }
    }
    for study in studies {
        assert!(study.stated * (1.0 - study.within[1]) < 0.15 || study.stated == 0.0, "{study:?}");
    }
}

#[test]
fn pairs_that_are_listed_twice_state_no_uncertainty() {
    let twice = study("two pairs listed twice", 600.0, |random, device| {
        let pairs = [10.0, 610.0].map(|host| (device.reads(host) + 3e-3 * normal(random), host));
        clock(pairs.into_iter().flat_map(|pair| [pair; 2]))
    });
    assert_eq!(twice.stated, 0.0);
}

#[test]
fn mismatched_pairs_state_no_uncertainty() {
    let mismatched = |name, count, other: fn(usize) -> usize| {
        study(name, 500.0, |random, device| {
            let pulses = pulses(random, 2 * count);
            clock((0..count).map(|n| (device.reads(pulses[other(n)]), pulses[n])))
        })
    };
    let studies = [
        mismatched("off by one pulse", 100, |n| n + 1),
        mismatched("six pairs off by one pulse", 6, |n| n + 1),
        mismatched("off by one from a third on", 100, |n| n + usize::from(n > 33)),
        mismatched("pairs of another take", 100, |n| n + 100),
    ];
    assert!(studies.iter().all(|study| study.stated < 0.1), "{studies:?}");
}

/// A host's signal, and a device's whose clock reads `own` at the same instants.
fn rig(clock: Clock, own: impl Fn(f64) -> f64) -> MemoryRecording {
    let mut recording = recording();
    recording.add_clock(clock).unwrap();
    add_signal(&mut recording, "a", &even(0, 10.0, 1000));
    let times: Vec<_> = (0..1000).map(|n| nanos(own(f64::from(n) / 10.0))).collect();
    add(&mut recording, signal("b", "device"), &times);
    recording
}

#[test]
fn a_step_of_one_frame_that_the_samples_show_is_real() {
    let own = |host: f64| host + if host > 50.55 { 0.05 } else { 0.0 };
    let alignment = align(&rig(clock((0..100).map(|n| (own(n.into()), n.into()))), own));
    assert_eq!(alignment.summary().streams[1].worst_offset_ns, Some(0));
}

#[test]
fn two_pairs_around_the_samples_give_any_rate_with_a_doubt() {
    let own = |host: f64| host * 1.0008;
    let alignment = align(&rig(clock([20.0, 80.0].into_iter().map(|at| (own(at), at))), own));
    assert!(alignment.summary().streams[1].worst_offset_ns < Some(5));
    assert_eq!(doubts(&alignment), ["doubtful-drift"]);
}

#[test]
fn a_pulse_missed_late_is_named() {
    let pulses = pulses(&mut Random(1), 101);
    let late = (0..100).map(|n| (pulses[n + usize::from(n > 75)], pulses[n]));
    let even = (0..100).map(|n| (f64::from(n + i32::from(n > 75)), n.into()));
    // The fit bends towards the uneven pulses. The even ones could also be a step of the clock.
    for (clock, is_fault) in [(clock(late), true), (clock(even), false)] {
        let found = align(&rig(clock, |host| host)).summary().doubts;
        assert_eq!((found[0].kind, found[0].is_fault), ("unrelated-pairs", is_fault));
    }
}

#[test]
fn honest_pairs_raise_no_doubt() {
    for seed in 0..SEEDS {
        let random = &mut Random(seed);
        let (device, count) = (Device::new(random), 5 + random.below(60));
        let noise = random.pick(&[0.0, 1e-4, 3e-3, 0.05]);
        let hosts = match seed % 2 {
            0 => pulses(random, count),
            _ => (0..count).map(|n| 3.0 * n as f64).collect(),
        };
        let pairs =
            hosts.into_iter().map(|host| (device.reads(host) + noise * normal(random), host));
        let alignment = align(&rig(clock(pairs), |host| device.reads(host)));
        assert_eq!(doubts(&alignment), [""; 0], "seed {seed}");
    }
}
