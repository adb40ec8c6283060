//! Personal details in what a recording carries along from headers, and leaving metadata out.
//!
//! [`places`] visits every text of a recording that is no sample, [`leaves`] takes one apart if it is XML, JSON
//! or lines of settings, and [`details`] tells which values are personal.

mod details;
mod dropping;
mod leaves;
mod pattern;
mod places;

use std::collections::BTreeSet;

use ca3_core::{Recording, Result};

pub(crate) use self::dropping::{Dropped, Secrets, drop_matching};
use self::places::Headers;
use crate::first_few;

/// A larger attachment is no header, and is not searched unasked.
const LARGEST_SEARCHED: usize = 1 << 20;

/// Names the personal details in a recording's metadata and attachments, and the flags that leave them out.
pub fn personal_warning(recording: &dyn Recording) -> Result<Option<String>> {
    let mut headers = Headers::of(recording)?;
    headers
        .attachments
        .iter_mut()
        .for_each(|it| drop(it.text.take_if(|it| it.len() > LARGEST_SEARCHED)));
    let streams: BTreeSet<_> = recording.catalog().streams.iter().map(|it| &it.name[..]).collect();
    let (mut found, mut patterns) = (BTreeSet::new(), BTreeSet::new());
    headers.edit(&mut |keys, value| {
        // A topic can look like a path.
        if !streams.contains(value) {
            for detail in details::in_value(keys, value).into_iter().filter(|it| !it.is_meant) {
                found.insert(format!("{} {:?}", detail.what, detail.text));
                patterns.insert(detail.pattern);
            }
        }
        None
    });
    let flags: Vec<_> = patterns.iter().map(|it| format!("--drop-metadata '{it}'")).collect();
    Ok((!found.is_empty()).then(|| {
        format!(
            "the export carries personal details from the input's headers: {}. To leave them out, use {}",
            first_few(found),
            flags.join(" ")
        )
    }))
}
