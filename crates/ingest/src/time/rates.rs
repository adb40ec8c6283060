//! Rates that a file states for data without timestamps, and `--fps` against them.
//!
//! `--fps` sets the rate of the rows, and stands in for that of such data. Where the two are not the same,
//! taking one for the other stretches time.

use std::path::Path;

use ca3_core::Ratio;
use ca3_format::Notes;

use crate::heading::words;

/// The names under which a rate gives the times.
pub const NAMES: [&str; 6] =
    ["fps", "frame_rate", "rate", "sample_rate", "sampling_rate", "sampling_frequency"];
/// Names that may as well be those of another rate, such as a controller's, with no signs between words.
const HINTS: [&str; 12] = [
    "fs",
    "srate",
    "sfreq",
    "freq",
    "frequency",
    "samplefrequency",
    "samplingfreq",
    "controlhz",
    "hz",
    "controlrate",
    "controlfreq",
    "controlfrequency",
];

/// The hertz that a named number may stand for.
pub fn hinted(name: &str, value: f64) -> Option<f64> {
    let name = words(name).concat();
    let stem = name.strip_suffix("hz").unwrap_or(&name);
    let is_rate = NAMES.iter().any(|known| known.replace('_', "") == stem)
        || HINTS.iter().any(|&known| known == stem || known == name);
    let hertz = if name == "dt" { Some(value.recip()) } else { is_rate.then_some(value) };
    hertz.filter(|hertz| hertz.is_finite() && *hertz > 0.0)
}

fn agree(given: Ratio, hertz: f64) -> bool {
    (given.to_f64() / hertz - 1.0).abs() < 2e-4
}

/// For data that took its times from `--fps`: doubts them if all of the `hints` say otherwise. Each is what
/// states it, and its hertz.
pub fn doubt_given(path: &Path, given: Ratio, hints: &[(String, f64)], notes: &mut Notes) {
    let is_confirmed = hints.iter().any(|&(_, hertz)| agree(given, hertz));
    if let Some((source, hertz)) = hints.first().filter(|_| !is_confirmed) {
        let hertz = *hertz as f32;
        notes.doubt(format!(
            "{}: it has no timestamps and was timed by --fps {given}, but {source} says {hertz} Hz. If that is \
             right, give --fps {hertz}; for rows at another rate, import it so first and export the result",
            path.display()
        ));
    }
}

/// For data that took its times from the one rate that its file states.
pub fn warn_of_stated(path: &Path, given: Option<Ratio>, stated: Ratio, notes: &mut Notes) {
    if let Some(given) = given.filter(|&given| !agree(given, stated.to_f64())) {
        notes.warn(format!(
            "{}: its samples keep the rate of {} Hz that it states; --fps {given} sets only that of the rows",
            path.display(),
            stated.to_f64() as f32
        ));
    }
}
