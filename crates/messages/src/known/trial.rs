//! Finds out which of several definitions a topic's messages follow.

use std::cmp::Reverse;

use ca3_format::Revision;

use crate::Schema;
use crate::decode::{Decoder, Row};
use crate::pass::unpacked;

/// Counts the CDR messages that each definition fits.
#[derive(Default)]
pub struct Trial {
    /// `None` for a definition that cannot be read.
    candidates: Vec<Option<(Decoder, u64)>>,
    messages: u64,
    row: Row,
    decompressed: Vec<u8>,
}

impl Trial {
    /// Adds a definition. A guess fits only a message that it uses up exactly.
    pub fn add(&mut self, schema: &Schema, is_guess: bool) {
        let decoder = Decoder::new("cdr", schema, Revision::NEWEST).ok();
        self.candidates.push(decoder.map(|decoder| (decoder.exact_if(is_guess), 0)));
    }

    /// Tries them all on a message.
    pub fn observe(&mut self, data: &[u8]) {
        let data = unpacked(data, &mut self.decompressed);
        self.messages += 1;
        for (decoder, fits) in self.candidates.iter_mut().flatten() {
            *fits += u64::from(decoder.decode(data, &mut self.row).is_ok());
        }
    }

    /// Whether there was any.
    pub fn has_messages(&self) -> bool {
        self.messages > 0
    }

    /// Whether the first definition is complete, and in a form that is read.
    pub fn reads_first(&self) -> bool {
        self.candidates.first().is_some_and(Option::is_some)
    }

    /// The position of the first of those that fit most often. `None` if no message fits any.
    pub fn best(&self) -> Option<usize> {
        let counts = self.candidates.iter().enumerate();
        let counts = counts.filter_map(|(position, it)| Some((Reverse(it.as_ref()?.1), position)));
        counts.min().filter(|(fits, _)| fits.0 > 0 || self.messages == 0).map(|best| best.1)
    }
}
