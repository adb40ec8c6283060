//! Symmetric matrices of a few rows.

use crate::numbers::dot;

pub(crate) type Rows = Vec<Vec<f64>>;

/// The product of each row of `a` with each row of `b`.
pub(crate) fn products(a: &[Vec<f64>], b: &[Vec<f64>]) -> Rows {
    a.iter().map(|a| b.iter().map(|b| dot(a, b)).collect()).collect()
}

/// The sum of the rows, each times its weight.
pub(crate) fn blend(weights: &[f64], rows: &[Vec<f64>]) -> Vec<f64> {
    let mut sum = vec![0.0; rows.first().map_or(0, Vec::len)];
    for (weight, row) in weights.iter().zip(rows) {
        sum.iter_mut().zip(row).for_each(|(sum, x)| *sum += weight * x);
    }
    sum
}

/// Eigenvalues and their vectors, largest first, by Jacobi's rotations.
pub(crate) fn eigen(mut m: Rows) -> Vec<(f64, Vec<f64>)> {
    let n = m.len();
    let mut vectors: Rows = (0..n).map(|i| (0..n).map(|j| f64::from(i == j)).collect()).collect();
    let negligible = 1e-13 * (0..n).map(|i| m[i][i].abs()).sum::<f64>();
    for _ in 0..30 {
        let mut turned = false;
        for (p, q) in (0..n).flat_map(|p| (p + 1..n).map(move |q| (p, q))) {
            if m[p][q].abs() > negligible {
                turned = true;
                let (sin, cos) = (0.5 * (2.0 * m[p][q]).atan2(m[p][p] - m[q][q])).sin_cos();
                let turn = |x: f64, y: f64| (cos * x + sin * y, cos * y - sin * x);
                for row in &mut m {
                    (row[p], row[q]) = turn(row[p], row[q]);
                }
                for k in 0..n {
                    (m[p][k], m[q][k]) = turn(m[p][k], m[q][k]);
                    (vectors[p][k], vectors[q][k]) = turn(vectors[p][k], vectors[q][k]);
                }
            }
        }
        if !turned {
            break;
        }
    }
    let mut pairs: Vec<_> = vectors.into_iter().enumerate().map(|(i, v)| (m[i][i], v)).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs
}

/// The blends of `channels` that are orthogonal and of length one, strongest first.
pub(crate) fn whitening(channels: &[Vec<f64>]) -> Rows {
    let pairs = eigen(products(channels, channels));
    let floor = pairs.first().map_or(0.0, |top| top.0 * 1e-6).max(1e-200);
    let unit = |(power, vector): (f64, Vec<f64>)| vector.iter().map(|x| x / power.sqrt()).collect();
    pairs.into_iter().filter(|pair| pair.0 > floor).map(unit).collect()
}
