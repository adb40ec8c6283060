//! Names what a movie holds beside its tracks' samples.

use std::io;

use ca3_core::ByteSource;
use mp4_atom::Mvhd;

use super::Movie;
use super::boxes::{Header, Kind, children, required};
use super::entry::VISUAL_FIELDS;

/// The boxes that are read, or that only tell how the movie was stored and by which program.
const PLAIN: [&Kind; 33] = [
    b"ftyp",
    b"styp",
    b"moov",
    b"mdat",
    b"moof",
    b"mfra",
    b"sidx",
    b"free",
    b"skip",
    b"wide",
    b"mvhd",
    b"mvex",
    b"iods",
    b"tkhd",
    b"tref",
    b"tapt",
    b"edts",
    b"mdia",
    b"hdlr",
    b"\xa9too",
    b"\xa9swr",
    b"\xa9enc",
    b"avcC",
    b"hvcC",
    b"av1C",
    b"vpcC",
    b"esds",
    b"glbl",
    b"colr",
    b"pasp",
    b"btrt",
    b"fiel",
    b"\0\0\0\0",
];

impl Movie {
    /// What its index holds.
    pub fn asides(&self) -> Vec<String> {
        let mut asides = Vec::new();
        if required::<Mvhd>(&self.index).is_ok_and(|header| header.creation_time != 0) {
            asides.push("the date of its making".to_owned());
        }
        let videos = self.tracks.iter().filter(|track| &track.handler == b"vide");
        let entries = videos.flat_map(|track| &track.entries);
        let mut bodies: Vec<_> =
            entries.filter_map(|entry| entry.get(8 + VISUAL_FIELDS..)).collect();
        bodies.push(&self.index);
        while let Some(body) = bodies.pop() {
            for child in children(body) {
                match &child.kind {
                    b"trak" | b"udta" | b"ilst" => bodies.push(child.body),
                    // QuickTime's has no version in front.
                    b"meta" => bodies.push(child.body.strip_prefix(&[0; 4]).unwrap_or(child.body)),
                    kind => asides.extend(named(kind)),
                }
            }
        }
        asides
    }

    /// What lies beside its index, where cameras put their telemetry.
    pub fn outside(&self) -> io::Result<Vec<String>> {
        let (size, mut start, mut asides) = (self.file.size()?, 0, Vec::new());
        while size - start >= 8 {
            let head = &mut [0; 16][..(size - start).min(16) as usize];
            self.file.read_exact_at(start, head)?;
            let Some(header) =
                Header::parse(head, size - start).filter(|it| it.size <= size - start)
            else {
                asides.push(format!("its last {} bytes", size - start));
                break;
            };
            asides.extend(named(&header.kind));
            start += header.size;
        }
        Ok(asides)
    }
}

fn named(kind: &Kind) -> Option<String> {
    let name = || kind.iter().map(|&byte| char::from(byte)).collect::<String>();
    (!PLAIN.contains(&kind)).then(|| format!("the box {:?}", name()))
}
