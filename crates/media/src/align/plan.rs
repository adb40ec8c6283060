//! Choosing, for each group of pictures, the cheapest way to show the frames that the rows name.

use std::ops::Range;

use super::EncodingReason;
use super::scan::{Filler, Scan};
use crate::codec::{Access, Coding};
use crate::source::Source;

/// What a sample of the clip is made of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Content {
    Copy { sample: usize },
    Repeat { sample: usize, filler: Filler },
    Encoded { row: usize },
}

/// A sample of the clip.
#[derive(Debug, Clone)]
pub(super) struct Slot {
    pub content: Content,
    /// Its place in presentation order, the lead-in counted.
    pub position: usize,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// In decode order.
    pub slots: Vec<Slot>,
    /// Pictures before the first row and after the last, which rows need for decoding.
    pub lead_in: usize,
    pub lead_out: usize,
    /// The rows to encode. Each stretch begins with a keyframe.
    pub patches: Vec<Range<usize>>,
    /// Why the first of them is needed.
    pub reason: Option<EncodingReason>,
}

impl Plan {
    /// One that encodes every row, for the reason that this one encodes some.
    pub fn encoding_all(self, rows: usize) -> Self {
        Self::encode_all(rows, self.reason.unwrap_or(EncodingReason::Other(String::new())))
    }

    pub fn encode_all(rows: usize, reason: EncodingReason) -> Self {
        let mut plan = Self::default();
        plan.patch(0..rows, reason);
        plan
    }

    pub fn encoded_rows(&self) -> usize {
        self.patches.iter().map(Range::len).sum()
    }

    /// Whether it has pictures that are no rows.
    pub fn has_margins(&self) -> bool {
        self.lead_in + self.lead_out > 0
    }

    fn patch(&mut self, rows: Range<usize>, reason: EncodingReason) {
        let first = self.slots.len();
        self.slots.extend(
            (first..)
                .zip(rows.clone())
                .map(|(position, row)| Slot { content: Content::Encoded { row }, position }),
        );
        match self.patches.last_mut() {
            Some(last) if last.end == rows.start => last.end = rows.end,
            _ => self.patches.push(rows),
        }
        self.reason.get_or_insert(reason);
    }
}

/// Whether a clip may have a lead-in and a lead-out.
#[derive(Clone, Copy)]
pub(super) enum Margins<'a> {
    /// Unless this says what speaks against a lead-in of so many frames.
    Allowed(&'a dyn Fn(usize) -> Option<String>),
    /// The rows that would need them are encoded.
    Forbidden,
}

/// What becomes of the pictures of a group that are shown before its first row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Earlier {
    /// They are skipped frames like any others.
    Skipped,
    /// They are the lead-in, which ends with this sample.
    LeadIn { last: usize },
    /// No picture from the first row on refers to them.
    Unused,
}

const STARTS_LATE: &str = "it starts between keyframes";

/// A frame, and how many rows in a row show it.
#[derive(Debug, Clone, Copy)]
struct Wanted {
    sample: usize,
    rows: usize,
}

/// How much of a group can be copied.
#[derive(Default)]
struct Prefix {
    /// The frames that can be shown.
    wanted: Vec<Wanted>,
    /// The sample after the last one that they need.
    end: usize,
    /// For each of them that is repeated: the sample to follow, the frame's sample, and the packet.
    fillers: Vec<(usize, Wanted, Filler)>,
    /// What stands in the way of the rest.
    obstacle: Option<String>,
}

pub(super) struct Planner<'a> {
    source: &'a Source<'a>,
    scan: &'a Scan,
    /// The first sample of each group that decodes by itself.
    group_starts: Vec<usize>,
    /// Whether the reader finds frames by seeking, and cannot be trusted with open groups.
    is_sought: bool,
}

impl<'a> Planner<'a> {
    pub fn new(source: &'a Source<'a>, scan: &'a Scan, is_sought: bool) -> Self {
        let first = source.index.keyframes().iter().position(|&keyframe| keyframe);
        let starts =
            |&sample: &usize| Some(sample) == first || scan.traits[sample].access == Access::Closed;
        Self {
            source,
            scan,
            group_starts: (0..source.sample_count()).filter(starts).collect(),
            is_sought,
        }
    }

    /// Plans a clip whose rows show `samples`. An error says why nothing of it can be copied.
    pub fn plan(&self, samples: &[usize], margins: Margins) -> Result<Plan, String> {
        let rank = &self.source.rank;
        let mut plan = Plan::default();
        let mut row = 0;
        for mut visit in samples.chunk_by(|&one, &next| {
            rank[one] <= rank[next] && self.group_of(one) == self.group_of(next)
        }) {
            let group = self
                .group_of(visit[0])
                .ok_or_else(|| format!("no keyframe comes before row {row}"))?;
            let end = row + visit.len();
            // Only a clip's first group is searched, since a group can be visited many times.
            let earlier =
                (row == 0).then(|| group.clone().filter(|&sample| rank[sample] < rank[visit[0]]));
            let lead_in: Vec<_> = earlier.into_iter().flatten().collect();
            let entry = match (lead_in.last(), margins) {
                (Some(&last), Margins::Allowed(obstacle)) => {
                    obstacle(lead_in.len()).map_or(Ok((group.start, Earlier::LeadIn { last })), Err)
                }
                (Some(_), Margins::Forbidden) => {
                    let restart = visit.iter().position(|&sample| self.can_restart_at(sample));
                    if let Some(rows @ 1..) = restart {
                        plan.patch(0..rows, EncodingReason::Other(STARTS_LATE.into()));
                        (row, visit) = (rows, &visit[rows..]);
                    }
                    restart.map(|_| (visit[0], Earlier::Unused)).ok_or_else(|| STARTS_LATE.into())
                }
                _ if row > 0 && self.scan.traits[group.start].access != Access::Closed => {
                    Err(self.open_group(group.start))
                }
                _ => Ok((group.start, Earlier::Skipped)),
            };
            let may_lead_out = end == samples.len() && matches!(margins, Margins::Allowed(_));
            let obstacle = match entry {
                Ok((start, earlier)) => {
                    let prefix = self.prefix(start, visit, earlier, may_lead_out);
                    row += prefix.wanted.iter().map(|wanted| wanted.rows).sum::<usize>();
                    if !prefix.wanted.is_empty() {
                        self.copy(&mut plan, start, &prefix, earlier)?;
                    }
                    prefix.obstacle.unwrap_or_default()
                }
                Err(obstacle) => obstacle,
            };
            if row < end {
                plan.patch(row..end, EncodingReason::Other(obstacle));
            }
            row = end;
        }
        Ok(plan)
    }

    /// Whether a sequence can begin with a packet, if the pictures that are shown before it are left out.
    /// Only HEVC promises that of a keyframe within a group.
    fn can_restart_at(&self, sample: usize) -> bool {
        self.source.coding == Coding::Hevc
            && self.source.index.keyframes()[sample]
            && self.scan.traits[sample].access != Access::None
    }

    fn group_of(&self, sample: usize) -> Option<Range<usize>> {
        let next = self.group_starts.partition_point(|&start| start <= sample);
        let end = self.group_starts.get(next).copied().unwrap_or(self.source.sample_count());
        Some(self.group_starts[next.checked_sub(1)?]..end)
    }

    /// The longest run of `visit`, from its start, that needs no picture to be decoded but not shown.
    fn prefix(
        &self,
        start: usize,
        visit: &[usize],
        earlier: Earlier,
        may_lead_out: bool,
    ) -> Prefix {
        let rank = &self.source.rank;
        let wanted: Vec<_> = visit
            .chunk_by(PartialEq::eq)
            .map(|run| Wanted { sample: run[0], rows: run.len() })
            .collect();
        let lead_in_end = if let Earlier::LeadIn { last } = earlier { last + 1 } else { 0 };
        let shown = rank[wanted[0].sample]..=rank[wanted[wanted.len() - 1].sample];
        let has_a_place = |sample: usize| {
            wanted.binary_search_by_key(&rank[sample], |wanted| rank[wanted.sample]).is_ok()
                || (earlier != Earlier::Skipped && rank[sample] < *shown.start())
                || (may_lead_out && rank[sample] > *shown.end())
        };
        let mut prefix = Prefix::default();
        let (mut end, mut latest_needed) = (start, 0);
        let (mut frames_kept, mut fillers_kept) = (0, 0);
        for (index, &frame) in wanted.iter().enumerate() {
            // All that is shown before a repeat is decoded before it, so it deepens no reordering.
            let next_end = end.max(frame.sample + 1).max(lead_in_end);
            let needed = (end..next_end).filter(|&sample| !self.scan.traits[sample].disposable);
            if let Some(skipped) = needed.clone().find(|&sample| !has_a_place(sample)) {
                prefix.obstacle = Some(format!(
                    "{} is skipped, and others depend on it",
                    self.source.name_of(skipped)
                ));
                break;
            }
            latest_needed = needed.map(|sample| rank[sample]).fold(latest_needed, usize::max);
            end = next_end;

            let mut frame = frame;
            if frame.rows > 1 {
                match self.scan.filler(frame.sample, end - 1) {
                    Some(filler) => prefix.fillers.push((end - 1, frame, filler)),
                    None => {
                        let (name, codec) =
                            (self.source.name_of(frame.sample), &self.source.encoding.name);
                        prefix.obstacle = Some(format!(
                            "{name} is repeated, which this {codec} stream has no packet for"
                        ));
                        frame.rows = 1;
                    }
                }
            }
            prefix.wanted.push(frame);
            // The copy can stop here unless a picture that is decoded already has yet to be shown.
            if latest_needed <= rank[frame.sample]
                || (index + 1 == wanted.len() && prefix.obstacle.is_none())
            {
                (frames_kept, fillers_kept, prefix.end) = (index + 1, prefix.fillers.len(), end);
            }
            if prefix.obstacle.is_some() {
                break;
            }
        }
        prefix.wanted.truncate(frames_kept);
        prefix.fillers.truncate(fillers_kept);
        prefix
    }

    /// Adds a prefix to the plan, or says why its packets cannot be used.
    fn copy(
        &self,
        plan: &mut Plan,
        start: usize,
        prefix: &Prefix,
        earlier: Earlier,
    ) -> Result<(), String> {
        let rank = &self.source.rank;
        let first_shown = rank[prefix.wanted[0].sample];
        let rows_of = |sample: usize| {
            let found =
                prefix.wanted.binary_search_by_key(&rank[sample], |wanted| rank[wanted.sample]);
            found.ok().map(|index| prefix.wanted[index].rows)
        };
        let is_kept = |&sample: &usize| {
            let traits = &self.scan.traits[sample];
            let is_earlier = rank[sample] < first_shown;
            match earlier {
                Earlier::Unused if is_earlier => false,
                Earlier::LeadIn { .. } if is_earlier && traits.one_picture => true,
                _ => !traits.disposable || rows_of(sample).is_some(),
            }
        };
        let kept: Vec<usize> = (start..prefix.end).filter(is_kept).collect();
        let mut presented = kept.clone();
        presented.sort_unstable_by_key(|&sample| rank[sample]);
        self.vet(&kept, &presented)?;

        let mut positions = vec![0; prefix.end - start];
        let mut position = plan.slots.len();
        for &sample in &presented {
            positions[sample - start] = position;
            position += rows_of(sample).unwrap_or(1);
            match rows_of(sample) {
                None if rank[sample] < first_shown => plan.lead_in += 1,
                None => plan.lead_out += 1,
                Some(_) => {}
            }
        }
        let mut fillers = prefix.fillers.iter().peekable();
        for &copied in &kept {
            plan.slots.push(Slot {
                content: Content::Copy { sample: copied },
                position: positions[copied - start],
            });
            while let Some((_, Wanted { sample, rows }, filler)) =
                fillers.next_if(|filler| filler.0 == copied)
            {
                let content = Content::Repeat { sample: *sample, filler: filler.clone() };
                let places = (1..*rows).map(|repeat| positions[sample - start] + repeat);
                plan.slots
                    .extend(places.map(|position| Slot { content: content.clone(), position }));
            }
        }
        // A filler that follows a packet without a picture has nothing to follow.
        if plan.slots.len() == position {
            Ok(())
        } else {
            Err("a repeat has no place among the packets".into())
        }
    }

    /// Checks that a decoder, fed the packets `kept`, shows one picture for each in the order `presented`.
    fn vet(&self, kept: &[usize], presented: &[usize]) -> Result<(), String> {
        let (source, traits) = (self.source, &self.scan.traits);
        for &sample in kept {
            if !traits[sample].one_picture {
                return Err(format!("{} is not exactly one picture", source.name_of(sample)));
            }
            let is_keyframe = source.index.keyframes()[sample];
            let has_leading_pictures =
                source.rank.get(sample + 1).is_some_and(|&next| next < source.rank[sample]);
            if self.is_sought && is_keyframe && has_leading_pictures && !source.coding.is_still() {
                return Err(self.open_group(sample));
            }
            if self.is_sought && is_keyframe && traits[sample].access == Access::None {
                return Err(format!(
                    "{} is marked as a keyframe, but needs earlier frames",
                    source.name_of(sample)
                ));
            }
        }
        let shape_at =
            |sample| self.scan.headers_at(sample).and_then(|headers| headers.shape.as_ref());
        let size = (source.picture.width, source.picture.height);
        if let Some(shape) = shape_at(kept[0])
            && ((shape.width, shape.height) != size
                || !source.coding.is_still()
                    && shape_at(self.group_starts[0]).is_some_and(|first| first != shape))
        {
            return Err(format!("the size or pixel format changes at {}", source.name_of(kept[0])));
        }
        let can_reorder = matches!(source.coding, Coding::H264 | Coding::Hevc);
        let is_misplaced =
            |pair: &&[usize]| match (traits[pair[0]].display, traits[pair[1]].display) {
                (Some(one), Some(next)) => one > next,
                _ => !can_reorder && pair[0] > pair[1],
            };
        match presented.windows(2).find(is_misplaced) {
            Some(pair) => {
                Err(format!("{} comes out of the decoder before its turn", source.name_of(pair[1])))
            }
            None => Ok(()),
        }
    }

    fn open_group(&self, keyframe: usize) -> String {
        format!("the keyframe at {} begins an open GOP", self.source.name_of(keyframe))
    }
}
