//! Blends rotations. The order of the components does not matter to any of it.

use ca3_core::Field;

type Quaternion = [f64; 4];

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
}

/// `None` for zero, infinity and NaN, which are no rotations.
pub(super) fn normalised(q: Quaternion) -> Option<Quaternion> {
    let length = dot(&q, &q).sqrt();
    (length > 0.0 && length.is_finite()).then(|| q.map(|component| component / length))
}

/// The unit quaternion in four stored numbers, the first of which is element `first` of the field.
pub(super) fn load(field: &Field, first: usize, stored: &[f64]) -> Option<Quaternion> {
    normalised(std::array::from_fn(|n| {
        let (conversion, offset) = field.scale(first + n);
        stored[n] * conversion + offset
    }))
}

pub(super) fn store(field: &Field, first: usize, q: Quaternion, stored: &mut [f64]) {
    for (n, (slot, component)) in stored.iter_mut().zip(q).enumerate() {
        let (conversion, offset) = field.scale(first + n);
        *slot = (component - offset) / conversion;
    }
}

/// `q` or `-q`, which are the same rotation: whichever is on the side of `other`.
pub(super) fn toward(other: &[f64], q: Quaternion) -> Quaternion {
    if dot(other, &q) < 0.0 { q.map(|component| -component) } else { q }
}

/// The rotation `fraction` of the short way from one unit quaternion to another.
pub(super) fn slerp(from: Quaternion, to: Quaternion, fraction: f64) -> Option<Quaternion> {
    let to = toward(&from, to);
    let angle = libm::acos(dot(&from, &to).min(1.0));
    let weight = |share: f64| if angle < 1e-6 { share } else { libm::sin(share * angle) };
    let (near, far) = (weight(1.0 - fraction), weight(fraction));
    normalised(std::array::from_fn(|n| near * from[n] + far * to[n]))
}
