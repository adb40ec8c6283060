//! Chooses the definition by which each topic's messages are read.

use std::collections::{BTreeMap, HashMap};

use ca3_format::{Notes, Result};
use ca3_messages::known::{self, Distribution, MessageFolder, Trial};
use ca3_messages::{Dialect, Schema};

use crate::part::Part;
use crate::tables::Topic;

/// The definitions that one topic may follow.
pub(crate) struct Layout {
    /// The bag's own comes first, if it has one.
    candidates: Vec<Schema>,
    has_own: bool,
    /// `None` if none fits.
    chosen: Option<usize>,
    nameless: Schema,
    topic: String,
}

impl Layout {
    fn new(topic: &Topic, distribution: Distribution, folder: &MessageFolder) -> Self {
        let has_own = !topic.schema.language.is_empty();
        let mut candidates = Vec::from_iter(has_own.then(|| topic.schema.clone()));
        if topic.encoding == "cdr" {
            candidates.extend(known::guesses(&topic.schema.name, distribution, folder));
        }
        let nameless = Schema { name: topic.schema.name.clone(), ..Schema::default() };
        let chosen = (!candidates.is_empty()).then_some(0);
        Self { candidates, has_own, chosen, nameless, topic: topic.name.clone() }
    }

    pub fn schema(&self) -> &Schema {
        self.chosen.map_or(&self.nameless, |chosen| &self.candidates[chosen])
    }

    pub fn dialect(&self) -> Dialect {
        if self.has_own && self.chosen == Some(0) { Dialect::Plain } else { Dialect::Guessed }
    }

    pub fn has_guesses(&self) -> bool {
        self.candidates.len() > usize::from(self.has_own)
    }

    fn trial(&self) -> Trial {
        let mut trial = Trial::default();
        for (position, schema) in self.candidates.iter().enumerate() {
            trial.add(schema, position > 0 || !self.has_own);
        }
        trial
    }

    /// Tells whether the choice has changed.
    fn settle(&mut self, trial: &Trial, notes: &mut Notes) -> bool {
        // The first one stays, to say why, if it is the bag's own or cannot even be read.
        let keeps_first = self.has_own || !trial.reads_first();
        let before = std::mem::replace(&mut self.chosen, trial.best().or(keeps_first.then_some(0)));
        if self.has_own && self.chosen != Some(0) && trial.has_messages() {
            notes.warn(format!(
                "{}: the bag's definition of {} does not fit its messages, so they are read by a known one that does",
                self.topic, self.nameless.name
            ));
        }
        self.chosen != before
    }
}

/// The layouts of a bag. Parts that say the same of a topic share one.
pub(crate) struct Layouts {
    pub all: Vec<Layout>,
    /// For each part, the position of each topic's.
    pub of_topics: Vec<BTreeMap<i64, usize>>,
}

impl Layouts {
    pub fn new(parts: &[Part], folder: &MessageFolder) -> Self {
        let (mut all, mut positions, mut of_topics) = (Vec::new(), HashMap::new(), Vec::new());
        for part in parts {
            let mut own = BTreeMap::new();
            // A bag with more is refused when its topics are declared.
            for (&id, topic) in part.topics.iter().take(ca3_ingest::limits::STREAMS + 1) {
                let key = (&topic.name, &topic.encoding, &topic.schema.name, &topic.schema.text);
                let position = *positions.entry(key).or_insert(all.len());
                if position == all.len() {
                    all.push(Layout::new(topic, part.distribution, folder));
                }
                own.insert(id, position);
            }
            of_topics.push(own);
        }
        Self { all, of_topics }
    }

    /// Tries every candidate of some layouts on every message, and tells whether any choice has changed.
    pub fn reconsider(
        &mut self,
        doubted: &[usize],
        parts: &[Part],
        notes: &mut Notes,
    ) -> Result<bool> {
        let mut trials: BTreeMap<_, _> =
            doubted.iter().map(|&it| (it, self.all[it].trial())).collect();
        for (part, positions) in parts.iter().zip(&self.of_topics) {
            part.messages(|stored| {
                let trial = positions.get(&stored.topic).and_then(|it| trials.get_mut(it));
                trial.into_iter().for_each(|trial| trial.observe(stored.data));
                Ok(())
            })?;
        }
        let mut has_changed = false;
        for (position, trial) in trials {
            has_changed |= self.all[position].settle(&trial, notes);
        }
        Ok(has_changed)
    }
}
