//! Sample entries: the boxes that name a track's codec and describe its pictures.

use ca3_core::{Color, Encoding, Picture, Ratio};
use mp4_atom::{Colr, Encode, Matrix, Pasp, Visual};

use super::boxes::{Kind, children, find, optional, wrap};
use crate::codec::Coding;

/// The `schema_format` of an encoding whose configuration is a whole sample entry box.
const WHOLE_ENTRY: &str = "mp4-sample-entry";

/// The bytes of a visual sample entry before its child boxes.
pub(super) const VISUAL_FIELDS: usize = 78;

/// The codecs with a configuration box: the entry that is written, the others that are read, and the box.
const CONFIGURED: [(Coding, &Kind, &[&Kind], &Kind); 4] = [
    (Coding::H264, b"avc1", &[b"avc3"], b"avcC"),
    (Coding::Hevc, b"hvc1", &[b"hev1"], b"hvcC"),
    (Coding::Av1, b"av01", &[], b"av1C"),
    (Coding::Vp9, b"vp09", &[], b"vpcC"),
];

/// The codec and picture that a video track's entry describes.
pub(crate) fn read_visual(entry: &[u8], matrix: &Matrix) -> Option<(Encoding, Picture)> {
    let entry = children(entry).next()?;
    let (fields, boxes) = entry.body.split_at_checked(VISUAL_FIELDS)?;
    let side = |at: usize| u32::from(u16::from_be_bytes([fields[at], fields[at + 1]]));
    let mut picture = Picture::new(side(24), side(26));
    (picture.rotation, picture.mirrored) = orientation(matrix);
    let aspect = optional::<Pasp>(boxes).ok().flatten();
    let aspect = aspect.and_then(|it| Ratio::new(it.h_spacing.into(), it.v_spacing.into()));
    picture.pixel_aspect = aspect.filter(|&aspect| aspect != Ratio::ONE);
    picture.color = read_color(boxes);

    let configured =
        CONFIGURED.iter().find(|it| *it.1 == entry.kind || it.2.contains(&&entry.kind));
    let encoding = match (configured, &entry.kind, object_type(boxes)) {
        (Some((coding, .., kind)), ..) => Encoding::new(coding.name(), find(boxes, kind)?.to_vec()),
        (_, b"jpeg", _) | (_, b"mp4v", Some(0x6c)) => {
            Encoding::new(Coding::Jpeg.name(), Vec::new())
        }
        (_, b"png ", _) | (_, b"mp4v", Some(0x6d)) => Encoding::new(Coding::Png.name(), Vec::new()),
        _ => opaque(entry.whole),
    };
    Some((encoding, picture))
}

/// The encoding of a track whose packets are only kept.
pub(crate) fn opaque(entry: &[u8]) -> Encoding {
    let kind = entry.get(4..8).unwrap_or_default();
    let sound_boxes = entry.get(36..).unwrap_or_default();
    let name = match kind {
        b"mp4a" if matches!(object_type(sound_boxes), Some(0x69 | 0x6b)) => "mp3".into(),
        b"mp4a" if matches!(object_type(sound_boxes), None | Some(0x40 | 0x66..=0x68)) => {
            "aac".into()
        }
        b"Opus" => "opus".into(),
        b"fLaC" => "flac".into(),
        b"tx3g" => "mov_text".into(),
        _ => format!("mp4:{}", kind.trim_ascii_end().escape_ascii()),
    };
    let mut encoding = Encoding::new(name, entry.to_vec());
    encoding.schema_format = WHOLE_ENTRY.into();
    encoding
}

/// The sample entry that [`opaque`] kept.
pub(crate) fn whole(encoding: &Encoding) -> Option<&[u8]> {
    (encoding.schema_format == WHOLE_ENTRY).then_some(&encoding.config)
}

fn read_color(boxes: &[u8]) -> Option<Color> {
    let (kind, codes) = find(boxes, b"colr")?.split_first_chunk()?;
    let code = |at: usize| Some(u32::from(u16::from_be_bytes(*codes.get(at..)?.first_chunk()?)));
    let full_range = kind == b"nclx" && codes.get(6)? & 0x80 != 0;
    let color = Color::new(code(0)?, code(2)?, code(4)?, full_range);
    matches!(kind, b"nclx" | b"nclc").then_some(color)
}

/// The codec that an `esds` box names (ISO/IEC 14496-1).
fn object_type(boxes: &[u8]) -> Option<u8> {
    decoder_config(boxes)?.first().copied()
}

/// The rest of an `esds` box, from the body of its decoder's descriptor.
fn decoder_config(boxes: &[u8]) -> Option<&[u8]> {
    fn descriptor(bytes: &[u8], tag: u8) -> Option<&[u8]> {
        let length = bytes.strip_prefix(&[tag])?;
        length.get(length.iter().position(|byte| byte & 0x80 == 0)? + 1..)
    }
    let stream = descriptor(find(boxes, b"esds")?.get(4..)?, 3)?;
    let optional_fields = 2 * (stream.get(2)? & 0xa0).count_ones() as usize;
    descriptor(stream.get(3 + optional_fields..)?, 4)
}

/// Puts the template's 2 in a sound entry's count of channels. The codec's own configuration has the real one.
pub(crate) fn reserve_channels(entry: &mut [u8]) {
    if let Some(count) = entry.get_mut(24..26) {
        count.copy_from_slice(&[0, 2]);
    }
}

/// States an average bit rate wherever a visual entry has 0 for it.
pub(crate) fn fill_bit_rate(entry: &mut [u8], bit_rate: u32) {
    let boxes = entry.get(8 + VISUAL_FIELDS..).unwrap_or_default();
    let places = [(find(boxes, b"btrt"), 8), (decoder_config(boxes), 9)].map(|(body, at)| {
        let average = body?.get(at..at + 4).filter(|&average| average == [0; 4])?;
        Some(average.as_ptr().addr() - entry.as_ptr().addr())
    });
    for at in places.into_iter().flatten() {
        entry[at..at + 4].copy_from_slice(&bit_rate.to_be_bytes());
    }
}

/// How many instants of uncompressed sound are stored together, and in how many bytes.
/// QuickTime lists a size of 1 and leaves the real one to the entry.
pub(super) fn sound_block(entry: &[u8], listed_size: u32) -> (u32, u32) {
    let number = |at: usize, size: usize| {
        let bytes = entry.get(at..at + size).unwrap_or_default();
        bytes.iter().fold(0, |number, &byte| number << 8 | u32::from(byte))
    };
    let (instants, bytes) = match (listed_size, number(16, 2)) {
        (1, 0) => (1, number(24, 2) * number(26, 2) / 8),
        (1, 1) => (number(36, 4), number(44, 4)),
        (1, 2) => (number(68, 4), number(64, 4)),
        _ => (1, listed_size),
    };
    (instants.max(1), bytes.max(1))
}

/// The entry for pictures of this codec. `None` if an MP4 cannot describe them.
/// `in_band` says that packets may bring other parameter sets than the configuration's.
pub(crate) fn write_visual(
    encoding: &Encoding,
    picture: &Picture,
    in_band: bool,
) -> Option<Vec<u8>> {
    let coding = Coding::from_name(&encoding.name);
    let (width, height) = (picture.width.try_into().ok()?, picture.height.try_into().ok()?);
    let mut body = visual_fields(width, height)?;
    let kind = match (coding, CONFIGURED.iter().find(|it| it.0 == coding)) {
        (_, Some((_, kind, others, config))) => {
            body.extend(wrap(config, &encoding.config));
            others.first().filter(|_| in_band).unwrap_or(kind)
        }
        (Coding::Jpeg, _) => b"jpeg",
        (Coding::Png, _) => b"png ",
        _ => return whole(encoding).map(<[u8]>::to_vec),
    };
    if let Some(color) = picture.color {
        let code = |code: u32| u16::try_from(code).unwrap_or(2);
        let color = Colr::new(
            code(color.primaries),
            code(color.transfer),
            code(color.matrix),
            color.full_range,
        );
        color.ok()?.encode(&mut body).ok()?;
    }
    if let Some(aspect) = picture.pixel_aspect {
        let (h_spacing, v_spacing) =
            (aspect.numerator().try_into().ok()?, aspect.denominator().try_into().ok()?);
        Pasp { h_spacing, v_spacing }.encode(&mut body).ok()?;
    }
    Some(wrap(kind, &body))
}

/// The entry for VP8, which ffmpeg reads from an MP4 but does not write to one.
pub(crate) fn write_vp8(width: u16, height: u16) -> Option<Vec<u8>> {
    Some(wrap(b"vp08", &visual_fields(width, height)?))
}

fn visual_fields(width: u16, height: u16) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    Visual { data_reference_index: 1, width, height, ..Visual::default() }
        .encode(&mut body)
        .ok()?;
    Some(body)
}

/// The track matrix that mirrors, and then turns clockwise.
pub(crate) fn matrix(rotation: u32, mirrored: bool) -> Matrix {
    const ONE: i32 = 1 << 16;
    let (cos, sin) = [(ONE, 0), (0, ONE), (-ONE, 0), (0, -ONE)][rotation as usize / 90 % 4];
    let flip = if mirrored { -1 } else { 1 };
    Matrix { a: flip * cos, b: flip * sin, c: -sin, d: cos, ..Matrix::default() }
}

/// The rotation and mirroring that come nearest to a track matrix.
fn orientation(found: &Matrix) -> (u32, bool) {
    let distance = |&(rotation, mirrored): &(u32, bool)| {
        let it = matrix(rotation, mirrored);
        let terms = [(it.a, found.a), (it.b, found.b), (it.c, found.c), (it.d, found.d)];
        -terms.iter().map(|&(one, other)| i64::from(one) * i64::from(other)).sum::<i64>()
    };
    let all = [false, true]
        .into_iter()
        .flat_map(|mirrored| [0, 90, 180, 270].map(|turn| (turn, mirrored)));
    all.min_by_key(distance).unwrap_or_default()
}
