//! Names for streams and recordings, from their places in a folder.

use std::cmp::Ordering;
use std::collections::HashMap;

/// Names that say nothing, so that `imu0/data.csv` is called after its folder.
const GENERIC: [&str; 9] =
    ["data", "video", "videos", "image", "images", "img", "imgs", "frames", "audio"];

pub fn is_generic(name: &str) -> bool {
    GENERIC.iter().any(|word| name.eq_ignore_ascii_case(word))
}

/// A path without the generic names at its end. One part is always left.
pub fn telling(mut parts: Vec<String>) -> Vec<String> {
    while parts.len() > 1 && parts.pop_if(|last| is_generic(last)).is_some() {}
    parts
}

/// The last part of each path, with as many parts before it as tell it from the others.
pub fn shortest_distinct(paths: &[&[String]]) -> Vec<String> {
    let name = |path: &[String], length: usize| path[path.len().saturating_sub(length)..].join("_");
    let mut lengths = vec![1; paths.len()];
    loop {
        let names: Vec<_> =
            paths.iter().zip(&lengths).map(|(path, &length)| name(path, length)).collect();
        let mut counts = HashMap::new();
        names.iter().for_each(|name| *counts.entry(name.as_str()).or_insert(0) += 1);
        let clashing = (0..paths.len()).filter(|&at| counts[names[at].as_str()] > 1);
        let growing: Vec<_> = clashing.filter(|&at| lengths[at] < paths[at].len()).collect();
        if growing.is_empty() {
            return names;
        }
        growing.into_iter().for_each(|at| lengths[at] += 1);
    }
}

/// Orders names with their numbers by value: `take_2` before `take_10`. Unlike
/// [`ca3_ingest::natural_order`] it compares text run by run, so `imu2.csv` comes before `imu.csv`.
pub fn natural_order(left: &str, right: &str) -> Ordering {
    fn runs(name: &str) -> impl Iterator<Item = (Option<usize>, &[u8])> {
        name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| {
            let zeros = run.iter().take_while(|&&byte| byte == b'0').count();
            (run[0].is_ascii_digit().then_some(run.len() - zeros), &run[zeros..])
        })
    }
    runs(left).cmp(runs(right)).then_with(|| left.cmp(right))
}
