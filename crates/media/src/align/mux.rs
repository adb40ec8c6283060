//! Putting a planned clip into its file.

use ca3_core::{Encoding, Picture, Ratio};

use super::encode::Encoded;
use super::plan::{Content, Plan};
use super::scan::Filler;
use super::{Clip, Demands, Scan};
use crate::codec::{Access, Coding, h264, hevc};
use crate::mp4::{Edit, Layout, Timing, Writer, entry};
use crate::record::{Insertion, Run, Runs};
use crate::source::{Packets, Source};
use crate::{ClipRecord, Error, Result, ledger};

pub(super) struct Muxer<'a> {
    pub source: &'a Source<'a>,
    /// `None` where no packet is copied.
    pub scan: Option<&'a Scan>,
    pub plan: &'a Plan,
    pub clip: &'a Clip<'a>,
    pub rate: Ratio,
    pub demands: Demands,
    pub least_delay: usize,
}

impl Muxer<'_> {
    pub fn write(&self, mut encoded: Option<Encoded>) -> Result<ClipRecord> {
        let in_band = self.needs_headers_in_band(encoded.as_ref());
        let (encoding, picture) = self.describe(encoded.as_ref(), in_band)?;
        let layout = self.layout(&encoding, &picture, encoded.as_ref(), in_band)?;

        let sync: Vec<bool> = layout.timings.iter().map(|timing| timing.is_sync).collect();
        let mut writer = Writer::create(self.clip.path, layout)?;

        let (mut runs, mut ledger) = (Runs::default(), ledger::ID.to_vec());
        let (mut packets, mut buffer) = (self.source.packets(), Vec::new());
        let (mut repeated, mut reencoded) = (0, 0);
        for (index, (slot, &is_sync)) in self.plan.slots.iter().zip(&sync).enumerate() {
            buffer.clear();
            let frame_of = |sample: usize| self.source.index.frames()[sample];
            let (packet, frame, run) = match &slot.content {
                &Content::Copy { sample } => {
                    let (packet, headers) =
                        self.copy(sample, in_band && is_sync, &mut packets, &mut buffer)?;
                    (
                        packet,
                        frame_of(sample),
                        Run::Copied { first: sample as u64, count: 1, headers },
                    )
                }
                Content::Repeat { sample, filler } => {
                    repeated += 1;
                    let packet = match filler {
                        Filler::Duplicate { from } => {
                            &self.copy(*sample, in_band && is_sync, &mut packets, &mut buffer)?.0
                                [*from..]
                        }
                        Filler::Skip { slice, layout } => {
                            self.skipped_picture(slice, in_band.then_some(*layout), &mut buffer)
                        }
                        Filler::Packet(bytes) => bytes,
                    };
                    (packet, frame_of(*sample), Run::Repeated { count: 1 })
                }
                &Content::Encoded { row } => {
                    let encoded = encoded
                        .as_mut()
                        .ok_or_else(|| self.source.error("its encoded frames are missing"))?;
                    if in_band && is_sync && !encoded.keyframes_have_headers {
                        buffer.extend_from_slice(&encoded.headers);
                    }
                    encoded.read(reencoded, &mut buffer)?;
                    self.end_sequence_before(index + 1, &mut buffer);
                    reencoded += 1;
                    (&buffer[..], Some(self.clip.frames[row]), Run::Encoded { count: 1 })
                }
            };
            writer.write(packet)?;
            ledger.extend(ledger::entry(frame, packet, is_sync));
            runs.push(run, is_sync);
        }
        let index = writer.finish(Some(&ledger))?;

        let shape = encoded.as_ref().map(|encoded| &encoded.shape).or_else(|| {
            match self.plan.slots[0].content {
                Content::Copy { sample } => self.scan?.headers_at(sample)?.shape.as_ref(),
                _ => None,
            }
        });
        Ok(ClipRecord {
            codec: if encoding.name == Coding::Jpeg.name() {
                "mjpeg".into()
            } else {
                encoding.name
            },
            pixel_format: shape.map_or("yuv420p", |shape| &shape.pixel_format).to_owned(),
            width: picture.width,
            height: picture.height,
            lead_in: self.plan.lead_in as u64,
            lead_out: self.plan.lead_out as u64,
            lead_in_visible: self.demands.shows_lead_in,
            longest_gop: sync.chunk_by(|_, &next| !next).map(<[bool]>::len).max().unwrap_or(0)
                as u64,
            copied: (self.clip.frames.len() - repeated - reencoded) as u64,
            repeated: repeated as u64,
            reencoded: reencoded as u64,
            reason: self.plan.reason.clone(),
            developed: self.source.development.is_some(),
            shape: self.source.shaped.as_ref().map(|shaped| shaped.steps.clone()),
            samples: runs.to_text(),
            index_xxh3: ledger::hash(&index),
            ledger_xxh3: ledger::hash(&ledger),
        })
    }

    /// An open HEVC keyframe resets the decoder only if the `packet` before its slot ends a sequence.
    fn end_sequence_before(&self, slot: usize, packet: &mut Vec<u8>) {
        if let (Some(scan), Some(next)) = (self.scan, self.plan.slots.get(slot))
            && let Content::Copy { sample } = next.content
            && scan.traits[sample].access == Access::Open
        {
            scan.push_unit(packet, &hevc::SEQUENCE_END);
        }
    }

    /// Whether every keyframe must bring its own headers.
    fn needs_headers_in_band(&self, encoded: Option<&Encoded>) -> bool {
        let coding =
            encoded.map_or(self.source.coding, |encoded| Coding::from_name(&encoded.encoding.name));
        // Joining keeps only the first clip's configuration, and only for H.264 makes up for that.
        if self.demands.joins && matches!(coding, Coding::Hevc | Coding::Av1) {
            return true;
        }
        let Some(scan) = self.scan else { return false };
        let adds_headers = encoded.is_some() || self.skip_layouts().next().is_some();
        // New H.264 parameter sets have ids of their own, and can join the configuration. But joining
        // passes the configuration over wherever it finds sets in the packets.
        scan.headers_vary || (adds_headers && (coding != Coding::H264 || scan.has_headers_in_band))
    }

    fn skip_layouts(&self) -> impl Iterator<Item = h264::SkipLayout> {
        self.plan.slots.iter().filter_map(|slot| match slot.content {
            Content::Repeat { filler: Filler::Skip { layout, .. }, .. } => Some(layout),
            _ => None,
        })
    }

    /// The clip's codec configuration and pictures.
    fn describe(&self, encoded: Option<&Encoded>, in_band: bool) -> Result<(Encoding, Picture)> {
        let source = self.source;
        if let (None, Some(encoded)) = (self.scan, encoded) {
            let mut picture = Picture::new(encoded.shape.width, encoded.shape.height);
            picture.pixel_aspect = source.shown().pixel_aspect;
            picture.color = encoded.color;
            return Ok((encoded.encoding.clone(), picture));
        }
        let mut encoding = source.encoding.clone();
        if let (Coding::H264, Some(scan), false) = (source.coding, self.scan, in_band) {
            let mut layouts: Vec<_> = self.skip_layouts().collect();
            layouts.sort_by_key(|layout| layout.sps_id);
            layouts.dedup_by_key(|layout| layout.sps_id);
            let skip_sets: Vec<_> =
                layouts.into_iter().filter_map(|layout| scan.skip_pps(layout)).collect();
            let patch = encoded.and_then(|encoded| h264::Config::parse(&encoded.encoding.config));
            let patch_sets = patch.into_iter().flat_map(|config| [config.sps, config.pps].concat());
            let added: Vec<&[u8]> = patch_sets.chain(skip_sets.iter().map(Vec::as_slice)).collect();
            if !added.is_empty() {
                let config = h264::extend_config(&source.encoding.config, added);
                encoding.config = config.ok_or_else(|| {
                    source.error("its configuration has no room for more parameter sets")
                })?;
            }
        }
        Ok((encoding, source.picture.clone()))
    }

    fn layout(
        &self,
        encoding: &Encoding,
        picture: &Picture,
        encoded: Option<&Encoded>,
        in_band: bool,
    ) -> Result<Layout> {
        let (slots, rate) = (&self.plan.slots, self.rate);
        let delay =
            slots.iter().enumerate().map(|(index, slot)| index.saturating_sub(slot.position));
        let delay = delay.fold(self.least_delay, usize::max) as u64;
        // Fine enough that tools which round a time to a tick, or step back by one, stay on the same frame.
        let factor = 10_000_u64.div_ceil(rate.numerator()).next_power_of_two();
        let ticks = |frames: u64| {
            let ticks = rate
                .denominator()
                .checked_mul(factor)
                .and_then(|period| period.checked_mul(frames));
            ticks.and_then(|ticks| i32::try_from(ticks).ok()).map(|ticks| ticks as u32)
        };
        let unfit =
            || Error::Invalid(format!("an MP4 cannot run at exactly {rate} frames a second"));
        let period = ticks(1).ok_or_else(unfit)?;

        let mut encoded_packets = encoded.into_iter().flat_map(|encoded| &encoded.packets);
        let timings = slots.iter().enumerate().map(|(index, slot)| {
            let is_sync = match slot.content {
                Content::Copy { sample }
                | Content::Repeat { sample, filler: Filler::Duplicate { .. } } => {
                    index == 0 || self.is_sync(sample)
                }
                Content::Repeat { .. } => false,
                Content::Encoded { .. } => {
                    encoded_packets.next().is_some_and(|(_, sample)| sample.is_sync)
                }
            };
            Some(Timing {
                duration: period,
                delay: ticks(slot.position as u64 + delay - index as u64)?,
                is_sync,
            })
        });
        let (hidden_before, shown) = match self.demands.shows_lead_in {
            true => (0, slots.len()),
            false => (self.plan.lead_in, self.clip.frames.len()),
        };
        let edit = Edit {
            start: (delay + hidden_before as u64) * u64::from(period),
            duration: shown as u64 * u64::from(period),
        };
        let too_large = || {
            self.source.error(format!(
                "an MP4 cannot hold pictures of {}x{}",
                picture.width, picture.height
            ))
        };
        let aspect = picture.pixel_aspect.map_or(1.0, Ratio::to_f64);
        // H.264 stays `avc1` with sets in its packets: more players take that than take `avc3`.
        let in_band = in_band && encoding.name != Coding::H264.name();
        Ok(Layout {
            entry: entry::write_visual(encoding, picture, in_band).ok_or_else(too_large)?,
            display_size: (
                (f64::from(picture.width) * aspect).round() as u16,
                picture.height as u16,
            ),
            matrix: entry::matrix(picture.rotation, picture.mirrored),
            timescale: i32::try_from(rate.numerator() * factor).map_err(|_| unfit())? as u32,
            timings: timings.collect::<Option<_>>().ok_or_else(unfit)?,
            open_keyframes: self.overtaken_keyframes().filter(|it| it.1).map(|it| it.0).collect(),
            edit: Some(edit).filter(|_| delay > 0 || shown < slots.len()),
        })
    }

    /// Whether a seek for some row lands on a keyframe that is shown after it.
    pub fn misleads_seeks(&self) -> bool {
        self.overtaken_keyframes().any(|(_, can_be_marked)| !can_be_marked)
    }

    /// The later keyframes whose next packet is shown before them, and whether the index can say so.
    fn overtaken_keyframes(&self) -> impl Iterator<Item = (usize, bool)> {
        self.plan.slots.windows(2).enumerate().skip(1).filter_map(|(index, pair)| {
            let Content::Copy { sample } = pair[0].content else { return None };
            let is_open = self.scan?.traits[sample].access == Access::Open;
            (self.is_sync(sample) && pair[1].position < pair[0].position)
                .then_some((index, is_open && self.source.coding == Coding::Hevc))
        })
    }

    /// Whether a reader may seek to a copied packet.
    fn is_sync(&self, sample: usize) -> bool {
        // Only HEVC promises that no later picture refers past an open keyframe.
        let trusts_open = self.source.coding == Coding::Hevc || !self.demands.seeks;
        match self.scan.map(|scan| scan.traits[sample].access) {
            Some(Access::Closed) => true,
            Some(Access::Open) => trusts_open && self.source.index.keyframes()[sample],
            _ => false,
        }
    }

    /// A source packet, with the headers that it lacks if `with_headers`.
    fn copy<'b>(
        &self,
        sample: usize,
        with_headers: bool,
        packets: &'b mut Packets,
        buffer: &'b mut Vec<u8>,
    ) -> Result<(&'b [u8], Insertion)> {
        let packet = packets.get(sample)?;
        let Some((at, headers)) =
            self.scan.filter(|_| with_headers).and_then(|scan| scan.missing_headers(sample))
        else {
            return Ok((packet, Insertion::default()));
        };
        [&packet[..at], headers, &packet[at..]]
            .iter()
            .for_each(|part| buffer.extend_from_slice(part));
        Ok((buffer, Insertion { at: at as u32, length: headers.len() as u32 }))
    }

    /// A skipped H.264 picture, behind the parameter set for `layout` if one is given.
    fn skipped_picture<'b>(
        &self,
        slice: &[u8],
        layout: Option<h264::SkipLayout>,
        buffer: &'b mut Vec<u8>,
    ) -> &'b [u8] {
        if let Some(scan) = self.scan {
            if let Some(pps) = layout.and_then(|layout| scan.skip_pps(layout)) {
                scan.push_unit(buffer, &pps);
            }
            scan.push_unit(buffer, slice);
        }
        buffer
    }
}
