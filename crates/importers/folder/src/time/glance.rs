//! A quick look at a column of times while its table is surveyed, which spares most tables another pass.

use ca3_ingest::time::padding::Fractions;

#[derive(Debug, Clone, Copy)]
pub struct Glance {
    pub column: usize,
    /// Whether each cell is a plain number, and none is less than the one before.
    pub rises: bool,
    pub fractions: Fractions,
    ends: Option<[f64; 2]>,
}

impl Glance {
    pub fn at(column: usize) -> Self {
        Self { column, rises: true, fractions: Fractions::default(), ends: None }
    }

    #[inline]
    pub fn observe(&mut self, cell: &str) {
        let cell = cell.trim_matches([' ', '"']);
        self.fractions.observe(cell);
        if self.rises {
            self.go_on([cell.parse().unwrap_or(f64::NAN); 2]);
        }
    }

    /// Takes in the rows that follow.
    pub fn extend(&mut self, next: Self) {
        self.fractions.extend(next.fractions);
        self.rises &= next.rises;
        next.ends.into_iter().for_each(|ends| self.go_on(ends));
    }

    #[inline]
    fn go_on(&mut self, [start, end]: [f64; 2]) {
        let [first, last] = self.ends.unwrap_or([start; 2]);
        self.rises &= last <= start;
        self.ends = Some([first, end]);
    }
}
