//! Small statistics that every method needs.

/// The value below which `share` of them lie, or zero if there are none.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((last as f64 * share).round() as usize, f64::total_cmp).1
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// Zero if there are none.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / f64::max(count, 1.0)
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Four sums, so that the additions do not wait for one another.
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// The differences between neighbours.
pub(crate) fn steps(values: &[f64]) -> impl Iterator<Item = f64> + Clone {
    values.windows(2).map(|pair| pair[1] - pair[0])
}

pub(crate) fn most<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> f64) -> Option<T> {
    items
        .into_iter()
        .map(|item| (key(&item), item))
        .reduce(|a, b| if b.0 > a.0 { b } else { a })
        .map(|best| best.1)
}

/// The mean of each value and its neighbours within `radius`.
pub(crate) fn running_mean(values: &[f64], radius: usize) -> Vec<f64> {
    let mut sums = vec![0.0; values.len() + 1];
    for (i, value) in values.iter().enumerate() {
        sums[i + 1] = sums[i] + value;
    }
    let around = |i: usize| {
        let (from, to) = (i.saturating_sub(radius), (i + radius + 1).min(values.len()));
        (sums[to] - sums[from]) / (to - from) as f64
    };
    (0..values.len()).map(around).collect()
}

/// The weights of the samples at -1, 0, 1 and 2 for a value at `x`, from 0 to 1.
pub(crate) fn cubic(x: f64) -> [f64; 4] {
    let (before, after, far) = (x + 1.0, x - 1.0, x - 2.0);
    [
        -x * after * far / 6.0,
        before * after * far / 2.0,
        -before * x * far / 2.0,
        before * x * after / 6.0,
    ]
}

/// How far from the middle of three samples their parabola peaks.
pub(crate) fn vertex(before: f64, peak: f64, after: f64) -> f64 {
    let bend = 2.0 * peak - before - after;
    if bend > 0.0 { (0.5 * (after - before) / bend).clamp(-0.5, 0.5) } else { 0.0 }
}

/// The places where `values` peak.
pub(crate) fn summits(values: &[f64]) -> impl Iterator<Item = usize> {
    (1..values.len().saturating_sub(1))
        .filter(|&i| values[i] > values[i - 1] && values[i] >= values[i + 1])
}

/// Keeps the `count` items with the highest keys, highest first.
pub(crate) fn keep_top<T>(items: &mut Vec<T>, count: usize, key: impl Fn(&T) -> f64) {
    let falling = |a: &T, b: &T| key(b).total_cmp(&key(a));
    if items.len() > count {
        items.select_nth_unstable_by(count, falling);
        items.truncate(count);
    }
    items.sort_by(falling);
}

/// Times are seconds from an origin near the signal, since Unix seconds step by 238 ns as floats.
pub(crate) fn seconds(time_ns: i64, origin_ns: i64) -> f64 {
    (i128::from(time_ns) - i128::from(origin_ns)) as f64 / 1e9
}

pub(crate) fn nanoseconds(seconds: f64) -> i64 {
    (seconds * 1e9).round() as i64
}
