//! The session's clock, and its details under the keys that the NWB target reads.

use ca3_core::Clock;
use ca3_format::Notes;
use ca3_hdf5_io::Group;
use jiff::tz::TimeZone;

use super::{CLOCK, Metadata};
use crate::layout::REFERENCE_TIME;
use crate::layout::dates::Date;
use crate::layout::session::{START, key_of_path};

/// Takes metadata that is keyed by paths, and renames the session's and the subject's.
pub(super) fn clock(
    file: &Group,
    zone: Option<&TimeZone>,
    metadata: &mut Metadata,
    notes: &mut Notes,
) -> Clock {
    for (key, text) in metadata.iter_mut() {
        if let Some(date) =
            Date::parse_in(text, zone).filter(|_| key == START || key == REFERENCE_TIME)
        {
            *text = date.to_string();
        }
    }
    let stated =
        |wanted: &str| metadata.iter().find(|(key, _)| key == wanted).map(|(_, text)| text);
    let zero = stated(REFERENCE_TIME).or(stated(START));
    let mut clock = Clock::reference(CLOCK);
    clock.utc_epoch_ns = zero.and_then(|text| Date::parse(text)?.unix_ns().try_into().ok());
    if let Some(text) = zero.filter(|_| clock.utc_epoch_ns.is_none()) {
        notes.warn(format!(
            "{}: its times count from {text:?}, which cannot be tied to UTC; if that only lacks \
             its zone, give --time-zone",
            file.file_path().display()
        ));
    }
    metadata.iter_mut().for_each(|(key, _)| *key = key_of_path(key));
    clock
}
