//! What only all of a section's rows together can tell.

/// What the rows hold of one group.
#[derive(Clone, Default)]
pub struct Seen {
    pub has_gaps: bool,
    at_origin: bool,
    /// Of its other places: the last, the least distance from the origin, and the longest step.
    last: Option<[f64; 3]>,
    nearest: Option<f64>,
    longest_step: f64,
}

impl Seen {
    pub fn place(&mut self, place: [f64; 3]) {
        let from =
            |other: [f64; 3]| (0..3).map(|it| (place[it] - other[it]).powi(2)).sum::<f64>().sqrt();
        let distance = from([0.0; 3]);
        self.at_origin |= distance == 0.0;
        if distance > 0.0 {
            self.nearest = Some(distance.min(self.nearest.unwrap_or(distance)));
            self.longest_step = self.longest_step.max(self.last.map_or(0.0, from));
        }
        self.last = (distance > 0.0).then_some(place);
    }

    /// Whether it is at the origin at times, and could not have moved there.
    pub fn hides_at_origin(&self) -> bool {
        self.at_origin && self.nearest.is_none_or(|nearest| nearest > 3.0 * self.longest_step)
    }
}

/// Whether times are those of a rate, rounded to the digits that they are written with.
#[derive(Default)]
pub struct Grid {
    digits: i32,
    worst: f64,
    repeats: bool,
    /// The first and the last time, and the number of steps between them.
    pub span: Option<(f64, f64, u64)>,
}

impl Grid {
    pub fn add(&mut self, seconds: f64, hertz: f64) {
        let off_whole = |value: f64| (value - value.round()).abs();
        while self.digits < 6 && off_whole(seconds * 10_f64.powi(self.digits)) > 1e-6 {
            self.digits += 1;
        }
        self.worst = self.worst.max(off_whole(seconds * hertz) / hertz);
        self.repeats |=
            self.span.is_some_and(|it| (it.1 * hertz).round() == (seconds * hertz).round());
        self.span = Some(self.span.map_or((seconds, seconds, 0), |it| (it.0, seconds, it.2 + 1)));
    }

    pub fn fits(&self) -> bool {
        !self.repeats && self.worst <= 0.501 * 10_f64.powi(-self.digits)
    }
}
