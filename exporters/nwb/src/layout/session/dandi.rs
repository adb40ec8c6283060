//! What the DANDI archive demands of a subject.

use super::{BIRTH, Facts, first};

type Rule = (&'static str, &'static str, fn(&str) -> bool);

const RULES: [Rule; 4] = [
    ("subject_id", "with no slash", |id| !id.is_empty() && !id.contains('/')),
    ("species", "such as \"Homo sapiens\"", is_species),
    ("sex", "M, F, O or U", |sex| ["M", "F", "O", "U", "XO", "XX"].contains(&sex)),
    ("age", "such as \"P30Y\"", |age| age.trim_start_matches('/').starts_with('P')),
];

/// A warning that lists what is missing or in another form, if anything is.
pub(super) fn objections(subject: &Facts) -> Option<String> {
    let objection = |(key, form, fits): Rule| match first(subject, key) {
        Some(value) if fits(value) => None,
        Some(value) => Some(format!("{key} ({form}, not {value:?})")),
        None if key == "age" && subject.contains_key(BIRTH) => None,
        None => Some(format!("{key} ({form})")),
    };
    let list = RULES.into_iter().filter_map(objection).collect::<Vec<_>>().join(", ");
    (!list.is_empty()).then(|| {
        format!(
            "the NWB file is valid, but DANDI will ask for the subject's {list}; put that in a \
             [subject] table of --config"
        )
    })
}

fn is_species(name: &str) -> bool {
    let is_binomial = |(genus, epithet): (&str, &str)| {
        genus.starts_with(|c: char| c.is_ascii_uppercase())
            && epithet.chars().all(|c| c.is_ascii_lowercase())
    };
    name.contains("/obo/NCBITaxon_") || name.split_once(' ').is_some_and(is_binomial)
}
