//! Knowing a table of sorted spikes, whose rows need not be in the order of their times.

use ca3_core::{Field, Type};

use crate::heading::words;

/// What sorters and people call the column, without a final `id` or the like.
const UNIT_COLUMNS: [&str; 7] =
    ["unit", "units", "cluster", "clusters", "neuron", "cell", "template"];
const SUFFIXES: [&str; 7] = ["id", "ids", "name", "number", "no", "index", "idx"];
const TABLES: [&str; 6] = ["spike", "spikes", "spiketimes", "units", "sorting", "neurons"];
/// These are computed from spikes.
const SUMMARIES: [&str; 7] = ["count", "counts", "rate", "rates", "binned", "band", "power"];

/// Whether a name says that its stream holds spikes.
pub fn is_named_for_spikes(name: &str) -> bool {
    has_word(name, &TABLES) && !has_word(name, &SUMMARIES)
}

/// The field that says whose spike each sample is, if the names show a table of spikes.
pub fn unit_field<'a>(
    stream: &str,
    fields: impl Iterator<Item = &'a Field> + Clone,
) -> Option<usize> {
    let rank = |field: &Field| {
        let mut words = words(&field.name).into_iter().filter(|word| word != "spike");
        let first = words.next().filter(|_| matches!(field.ty, Type::Scalar(_) | Type::Text))?;
        let rank = UNIT_COLUMNS.iter().position(|known| *known == first)?;
        words.all(|word| SUFFIXES.contains(&word.as_str())).then_some(rank)
    };
    let ranked = fields.clone().enumerate().filter_map(|(at, field)| Some((rank(field)?, at)));
    let (rank, position) = ranked.min()?;
    let field = fields.clone().nth(position)?;
    // A `unit` of text may well be one of measurement, and a `cell` part of a battery.
    let is_telling = has_word(&field.name, &["spike", "neuron"])
        || (fields.clone().count() == 1
            && field.ty != Type::Text
            && !matches!(UNIT_COLUMNS[rank], "cell" | "template"));
    let is_summary = has_word(stream, &SUMMARIES)
        || fields.clone().any(|field| has_word(&field.name, &SUMMARIES[..2]));
    ((is_named_for_spikes(stream) || is_telling) && !is_summary).then_some(position)
}

fn has_word(name: &str, known: &[&str]) -> bool {
    words(name).iter().any(|word| known.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use ca3_core::Scalar;

    use super::*;

    #[test]
    fn only_tables_of_spikes_have_a_unit() {
        let found = |stream, names: &[&str]| {
            let fields: Vec<_> = names.iter().map(|name| Field::new(*name, Scalar::I64)).collect();
            unit_field(stream, fields.iter())
        };
        assert_eq!(found("spikes", &["amplitude", "cluster_id"]), Some(1));
        assert_eq!(found("SpikeTimes", &["template", "Unit"]), Some(1));
        assert_eq!(found("probe_a", &["spike_clusters", "depth"]), Some(0));
        assert_eq!(found("probe_a", &["unit_id"]), Some(0));
        assert_eq!(found("spike_counts", &["unit", "n"]), None);
        assert_eq!(found("spikes", &["unit", "count"]), None);
        assert_eq!(found("lidar", &["cluster", "x"]), None);
        assert_eq!(found("battery", &["cell"]), None);
        assert_eq!(found("spikes", &["unit_price"]), None);
    }
}
