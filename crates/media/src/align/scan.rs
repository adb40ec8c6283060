//! One pass over a stream's packets, to learn what each may be used for.

use crate::Result;
use crate::codec::h264::{H264, Reference, SkipLayout};
use crate::codec::{self, Access, Parser, Repeat, Shape, Traits, av1, nal};
use crate::source::Source;

/// The headers in force from one keyframe on.
pub(crate) struct Headers {
    first_sample: usize,
    /// Framed as in a packet.
    pub bytes: Vec<u8>,
    pub shape: Option<Shape>,
}

/// A packet that shows an earlier picture again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Filler {
    /// The picture's own packet, from this byte on.
    Duplicate { from: usize },
    /// An H.264 slice, and the layout that its picture parameter set is made for.
    Skip { slice: Vec<u8>, layout: SkipLayout },
    /// These bytes.
    Packet(Vec<u8>),
}

pub(crate) struct Scan {
    pub traits: Vec<Traits>,
    headers: Vec<Headers>,
    /// As it stands after the last packet.
    parser: Box<dyn Parser>,
    /// Whether any packet brings headers of its own.
    pub has_headers_in_band: bool,
    /// Whether any of those differ from the configuration's.
    pub headers_vary: bool,
    /// For H.264, whether pictures from x264 may stand between all of the stream's.
    mixes_with_x264: bool,
    /// H.264 parameter set ids that the stream never uses: one for patches, then those for skipped pictures.
    free_ids: Vec<u32>,
    /// The H.264 sequence parameter sets that skipped pictures may refer to.
    skip_sps_ids: Vec<u8>,
}

impl Scan {
    /// `None` for a codec whose packets are not understood.
    pub fn read(source: &Source) -> Result<Option<Self>> {
        let Some(mut parser) = codec::parser(source.coding, &source.encoding.config) else {
            return Ok(None);
        };
        let mut packets = source.packets();
        let mut all: Vec<Traits> = Vec::with_capacity(source.sample_count());
        let mut headers: Vec<Headers> = Vec::new();
        let (mut references, mut skip_sps_ids) = (Vec::new(), Vec::new());
        let mut mixes_with_x264 = true;
        for sample in 0..source.sample_count() {
            let traits = parser.parse(packets.get(sample)?);
            if traits.access != Access::None || source.index.keyframes()[sample] {
                let (bytes, shape) = (parser.headers(), parser.shape());
                if headers.last().is_none_or(|last| last.bytes != bytes || last.shape != shape) {
                    headers.push(Headers { first_sample: sample, bytes, shape });
                }
            }
            if source.index.keyframes()[sample] {
                mixes_with_x264 &= parser.h264().is_some_and(H264::mixes_with_x264);
            }
            if let Some(h264) = parser.h264() {
                age_references(&mut references, &mut all, &traits, h264);
            }
            if let Repeat::Skip(Reference { layout, .. }) = traits.repeat {
                references.push(sample);
                if !skip_sps_ids.contains(&layout.sps_id) {
                    skip_sps_ids.push(layout.sps_id);
                }
            }
            all.push(traits);
        }
        let is_free = |&id: &u32| parser.h264().is_some_and(|h264| !h264.sets.uses_id(id));
        Ok(Some(Self {
            has_headers_in_band: all.iter().any(|traits| traits.has_headers),
            headers_vary: all.iter().any(|traits| traits.changes_headers),
            free_ids: (1..32).filter(is_free).collect(),
            traits: all,
            headers,
            parser,
            mixes_with_x264,
            skip_sps_ids,
        }))
    }

    /// The headers that a keyframe is decoded with.
    pub fn headers_at(&self, keyframe: usize) -> Option<&Headers> {
        self.headers[..self.headers.partition_point(|headers| headers.first_sample <= keyframe)]
            .last()
    }

    /// Where to insert what, so that a keyframe brings all its headers.
    pub fn missing_headers(&self, keyframe: usize) -> Option<(usize, &[u8])> {
        let traits = &self.traits[keyframe];
        let headers = self
            .headers_at(keyframe)
            .filter(|it| !traits.has_all_headers && !it.bytes.is_empty())?;
        Some((traits.header_offset.into(), &headers.bytes))
    }

    /// Whether newly encoded pictures can stand between the stream's own.
    pub fn takes_patches(&self) -> bool {
        let fits = self.mixes_with_x264 && self.patch_id().is_some();
        self.parser.length_size() == 4 && (self.parser.h264().is_none() || fits)
    }

    /// The id for the H.264 parameter sets of a patch.
    pub fn patch_id(&self) -> Option<u32> {
        self.free_ids.first().copied()
    }

    /// The `profile_idc` of an H.264 stream.
    pub fn h264_profile(&self) -> Option<u8> {
        Some(self.parser.h264()?.sps()?.profile_idc.into())
    }

    /// A packet that shows `sample` again, to be decoded right after the packet `after`.
    pub fn filler(&self, sample: usize, after: usize) -> Option<Filler> {
        match self.traits[sample].repeat {
            Repeat::Duplicate { from } if after == sample => {
                Some(Filler::Duplicate { from: from as usize })
            }
            Repeat::ShowExisting { slot } if after == sample => {
                Some(Filler::Packet(av1::show_existing(slot)))
            }
            Repeat::Skip(picture) if after - sample <= usize::from(picture.outlives) => {
                let latest = self.traits[sample..=after].iter().rev().find_map(|traits| {
                    match traits.repeat {
                        Repeat::Skip(latest) => Some(latest),
                        _ => None,
                    }
                })?;
                let odd_order_is_free = !self.parser.h264()?.has_odd_order;
                let slice =
                    picture.slice(&latest, self.skip_pps_id(picture.layout)?, odd_order_is_free)?;
                Some(Filler::Skip { slice, layout: picture.layout })
            }
            _ => None,
        }
    }

    fn skip_pps_id(&self, layout: SkipLayout) -> Option<u32> {
        self.free_ids
            .get(1 + self.skip_sps_ids.iter().position(|&id| id == layout.sps_id)?)
            .copied()
    }

    /// The picture parameter set of skipped pictures.
    pub fn skip_pps(&self, layout: SkipLayout) -> Option<Vec<u8>> {
        layout.pps(self.skip_pps_id(layout)?)
    }

    /// Appends a NAL unit, framed as the stream frames them.
    pub fn push_unit(&self, packet: &mut Vec<u8>, unit: &[u8]) {
        nal::push_unit(packet, unit, self.parser.length_size());
    }
}

/// Extends the life of the reference pictures that are still there after `next`, and forgets the others.
fn age_references(
    references: &mut Vec<usize>,
    earlier: &mut [Traits],
    next: &Traits,
    decoder: &H264,
) {
    references.retain(|&sample| {
        let Repeat::Skip(picture) = &mut earlier[sample].repeat else { return false };
        let replaced = matches!(next.repeat, Repeat::Skip(it) if it.frame_num == picture.frame_num);
        let lives = next.access != Access::Closed
            && !replaced
            && picture.outlives < u8::MAX
            && decoder.references().contains(&picture.frame_num);
        picture.outlives += u8::from(lives);
        lives
    });
}
