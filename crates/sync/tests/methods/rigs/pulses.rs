use ca3_sync::{Series, Signal};

use crate::world::{Clock, Dice, Trial};

/// When a line goes on and off, in true seconds.
pub type Pulses = Vec<(f64, f64)>;

pub fn at_random(dice: &mut Dice, interval: f64, width: f64, length: f64) -> Pulses {
    let (spread, mut time, mut pulses) = (dice.one_of(&[0.2, 0.5, 0.7]), 0.0, Vec::new());
    while time < length {
        time += interval * dice.between(1.0 - spread, 1.0 + spread);
        pulses.push((time, time + width));
    }
    pulses
}

/// A marker pulse and then 16 bits, least first, of a counter or of random numbers.
pub fn barcodes(dice: &mut Dice, counting: bool, length: f64) -> Pulses {
    let (every, first) = (dice.one_of(&[5.0, 10.0]), dice.between(0.0, 60000.0) as u32);
    let code = |k: u32| if counting { first + k } else { dice.between(0.0, 65536.0) as u32 };
    bars((0..(length / every) as u32).map(code), every)
}

pub fn bars(codes: impl Iterator<Item = u32>, every: f64) -> Pulses {
    let (bar, mut pulses) = (0.03, Pulses::new());
    for (k, code) in codes.enumerate() {
        let start = k as f64 * every;
        pulses.push((start, start + 0.02));
        for on in (0..16)
            .filter(|bit| code >> bit & 1 == 1)
            .map(|bit| start + 0.04 + f64::from(bit) * bar)
        {
            match pulses.last_mut().filter(|last| last.1 > on - 1e-6) {
                Some(last) => last.1 = on + bar,
                None => pulses.push((on, on + bar)),
            }
        }
    }
    pulses
}

/// What one device sees: a part of the train, with 10 % missed and 2 % of glitches.
pub fn seen(dice: &mut Dice, pulses: &Pulses, length: f64) -> Pulses {
    let span = dice.between(0.0, 0.3) * length..dice.between(0.7, 1.0) * length;
    let mut seen = Pulses::new();
    for pair in pulses.windows(2).filter(|pair| span.contains(&pair[0].0)) {
        seen.extend((!dice.chance(0.1)).then_some(pair[0]));
        let glitch = pair[0].1 + dice.between(0.2, 0.7) * (pair[1].0 - pair[0].1);
        seen.extend(dice.chance(0.02).then_some((glitch, glitch + 0.1 * (pair[1].0 - pair[0].1))));
    }
    seen
}

/// The mean level of a line over the exposure around each frame, from a second before to one after.
fn exposed(pulses: &Pulses, hz: f64, exposure: f64) -> Vec<(f64, f64)> {
    let (from, mut next) = (pulses[0].0.floor() - 1.0, 0);
    let level = |i: usize| {
        let time = from + i as f64 / hz;
        let (open, shut) = (time - 0.5 * exposure, time + 0.5 * exposure);
        next += pulses[next..].iter().take_while(|pulse| pulse.1 < open).count();
        let lit = pulses[next..].iter().take_while(|pulse| pulse.0 < shut);
        (time, lit.map(|pulse| pulse.1.min(shut) - pulse.0.max(open)).sum::<f64>() / exposure)
    };
    (0..((pulses[pulses.len() - 1].1 + 1.0 - from) * hz) as usize).map(level).collect()
}

/// As events, intervals or a sampled line, perhaps inverted, resolved to `resolution`.
pub fn logged(dice: &mut Dice, pulses: &Pulses, clock: Clock, resolution: f64) -> Signal {
    let stamp = |time: f64| clock.stamp((time / resolution).round() * resolution);
    match dice.one_of(&[0, 1, 2]) {
        2 if resolution >= 2e-3 => {
            let (samples, gain) =
                (exposed(pulses, 1.0 / resolution, 1e-7), dice.one_of(&[3.3, -5.0]));
            let (times, values) = samples
                .iter()
                .map(|&(time, level)| (clock.stamp(time), gain * level + 0.05 * dice.noise()))
                .unzip();
            Signal::Values(Series::scalar(times, values))
        }
        1 => {
            Signal::Intervals(pulses.iter().map(|pulse| (stamp(pulse.0), stamp(pulse.1))).collect())
        }
        _ => Signal::Events(pulses.iter().map(|pulse| stamp(pulse.0)).collect()),
    }
}

fn both(dice: &mut Dice, pulses: &Pulses, length: f64, resolutions: &[f64], label: &str) -> Trial {
    let (clocks, resolutions) =
        (Clock::pair(dice), [(); 2].map(|()| dice.one_of(resolutions) * dice.between(1.0, 1.01)));
    let signals = [0, 1].map(|side| {
        let seen = seen(dice, pulses, length);
        logged(dice, &seen, clocks[side], resolutions[side])
    });
    Trial {
        signals,
        clocks,
        limit: resolutions[0].max(resolutions[1]),
        label: format!("{label} at {resolutions:.5?} s"),
    }
}

pub fn random_hour(dice: &mut Dice) -> Trial {
    let interval = dice.scale(0.5, 10.0);
    let pulses = at_random(dice, interval, 0.05, 3600.0);
    both(dice, &pulses, 3600.0, &[3e-5, 1e-3, 4e-3, 1e-2], &format!("every {interval:.1} s"))
}

pub fn barcode_hour(dice: &mut Dice) -> Trial {
    let counting = dice.chance(0.6);
    let pulses = barcodes(dice, counting, 3600.0);
    both(dice, &pulses, 3600.0, &[3e-5, 1e-3, 4e-3], &format!("counting {counting}"))
}

/// A light at 30 fps in a room whose own light changes, against the line that drives it.
pub fn light(dice: &mut Dice) -> Trial {
    let (length, interval) = (dice.scale(120.0, 1800.0), dice.scale(0.7, 3.0));
    let width = interval * dice.between(0.1, 0.25);
    let (pulses, clocks) = (at_random(dice, interval, width, length), Clock::pair(dice));
    let (exposure, noise, room) =
        (dice.scale(1e-3, 0.033), dice.scale(0.005, 0.05), dice.one_of(&[0.0, 0.3, 1.5]));
    let frames = exposed(&seen(dice, &pulses, length), dice.one_of(&[30.0, 29.97]), exposure);
    let brightness = |&(time, level): &(f64, f64)| {
        (
            clocks[0].stamp(time),
            90.0 + 60.0 * (level + room * (0.2 * time).sin() + noise * dice.noise()),
        )
    };
    let (times, values) = frames.iter().map(brightness).unzip();
    let line = seen(dice, &pulses, length);
    let signals =
        [Signal::Light(Series::scalar(times, values)), logged(dice, &line, clocks[1], 1e-3)];
    let label = format!(
        "{length:.0} s, every {interval:.1} s, exposure {exposure:.3}, noise {noise:.3}, room {room}"
    );
    Trial { signals, clocks, limit: 5e-3, label }.either_way(dice)
}
