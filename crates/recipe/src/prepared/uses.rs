//! What aligning must know of a recipe.

use std::collections::BTreeSet;

use ca3_core::Recording;
use ca3_timesync::Uses;

use super::Prepared;
use crate::feature::Chain;
use crate::syntax::OnGap;
use crate::syntax::feature::Operand;
use crate::{Recipe, Result, Selector, is_action};

impl Prepared<'_> {
    /// What a recipe does with each stream, and which of them it takes for commands.
    pub fn uses(&self, recipe: &Recipe) -> Result<(Uses, BTreeSet<String>)> {
        let name = |index: usize| self.catalog().streams[index].name.clone();
        let mut uses = Uses::default();
        let (mut commands, mut measured) = (BTreeSet::new(), BTreeSet::new());
        for feature in &recipe.features {
            for part in &feature.parts {
                let operands = [&part.operand].into_iter().chain(&part.steps.minus);
                for (position, operand) in operands.enumerate() {
                    let streams: Vec<_> = self.streams_of(operand)?.into_iter().map(name).collect();
                    if matches!(operand, Operand::Pose { .. }) {
                        uses.interpolated.extend(streams.clone());
                    }
                    // What is shifted or subtracted is a measurement that stands in for a command.
                    let is_command = is_action(&feature.name)
                        && (position, part.steps.shift) == (0, 0)
                        && matches!(operand, Operand::Select { .. });
                    if is_command { &mut commands } else { &mut measured }.extend(streams);
                }
            }
        }
        if recipe.has_features() {
            let all = (0..self.catalog().streams.len()).map(name);
            uses.unused =
                all.filter(|it| !commands.contains(it) && !measured.contains(it)).collect();
        }
        for (stream, filling) in &recipe.fillings {
            uses.preset.extend(filling.initial.is_some().then(|| stream.clone()));
            uses.lapsing.extend((filling.on_gap == Some(OnGap::Zero)).then(|| stream.clone()));
        }
        uses.joints = self.joints.keys().copied().map(name).collect();
        Ok((uses, &commands - &measured))
    }

    /// The streams that an operand draws on.
    pub(crate) fn streams_of(&self, operand: &Operand) -> Result<Vec<usize>> {
        Ok(match operand {
            Operand::Select { place, selector, .. } => {
                vec![
                    Selector::new(selector)
                        .owner(self.catalog())
                        .map_err(|it| place.mistake(it))?,
                ]
            }
            Operand::Pose { place, frame, within } => {
                Chain::streams(self.catalog(), place, frame, within)?
            }
        })
    }
}
