//! Choosing the time among the columns of a table.

use crate::first_few;
use crate::heading::Heading;

/// The column that a user's word means: by name, in any case, or by its number from 1.
pub fn named(headings: &[&Heading], word: &str) -> Option<usize> {
    let same = |name: &str| !name.is_empty() && name.to_lowercase() == word.to_lowercase();
    (headings.iter().position(|heading| heading.is_called(word)))
        .or_else(|| headings.iter().position(|heading| same(&heading.name) || same(&heading.text)))
        .or_else(|| (0..headings.len()).nth(word.parse::<usize>().ok()?.checked_sub(1)?))
}

/// Whether the first values of a column grow, as times do and lengths do not.
pub fn rises(values: &[f64]) -> bool {
    let falls = values.windows(2).filter(|pair| pair[1] < pair[0]).count();
    values.len() < 2 || (values.last() > values.first() && falls * 5 < values.len())
}

/// The column with the strongest claim, of claims with their columns. It is an error if several are equal.
pub fn strongest<Claim: Ord>(
    claims: &[(Claim, usize)],
    name: impl Fn(usize) -> String,
) -> Result<Option<usize>, String> {
    let best = claims.iter().map(|(claim, _)| claim).max();
    let mut columns: Vec<_> =
        claims.iter().filter(|(claim, _)| Some(claim) == best).map(|&(_, column)| column).collect();
    columns.dedup();
    if columns.len() > 1 {
        let names = first_few(columns.into_iter().map(|column| format!("{:?}", name(column))));
        return Err(format!(
            "each of the columns {names} could be its time. Name one with --time-column"
        ));
    }
    Ok(columns.pop())
}
