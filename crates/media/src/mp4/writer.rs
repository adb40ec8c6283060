//! Writing a file with one track, its index first.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use mp4_atom::{
    AnySampleGroupEntry, Co64, Ctts, CttsEntry, Dinf, Dref, DrefEntry, Elst, ElstEntry, Encode,
    Ftyp, Hdlr, Matrix, Mdhd, Mvhd, Sbgp, SbgpEntry, Sgpd, SgpdEntry, Stsc, StscEntry, Stss, Stsz,
    StszSamples, Stts, SttsEntry, Tkhd, Url, Vmhd,
};

use super::boxes::{Kind, find, wrap};
use crate::codec::hevc;
use crate::{Error, Result};

const SAMPLES_PER_CHUNK: usize = 32;

/// When a sample is decoded and shown.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Timing {
    /// Until the next sample is decoded.
    pub duration: u32,
    /// From its decode time to its composition time.
    pub delay: u32,
    pub is_sync: bool,
}

/// The part of the media that is shown, in ticks.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Edit {
    pub start: u64,
    pub duration: u64,
}

/// All about a file but its packets.
pub(crate) struct Layout {
    /// A whole sample entry box.
    pub entry: Vec<u8>,
    pub display_size: (u16, u16),
    pub matrix: Matrix,
    pub timescale: u32,
    pub timings: Vec<Timing>,
    /// The HEVC keyframes that pictures shown before them depend on, in order.
    pub open_keyframes: Vec<usize>,
    pub edit: Option<Edit>,
}

impl Layout {
    /// For a file that no player sees: no size to show it at, no turn and no edit.
    pub fn bare(entry: Vec<u8>, timescale: u32, timings: Vec<Timing>) -> Self {
        Self {
            entry,
            display_size: (0, 0),
            matrix: Matrix::default(),
            timescale,
            timings,
            open_keyframes: Vec::new(),
            edit: None,
        }
    }
}

/// Takes the packets of a [`Layout`] in decode order. An unfinished file is removed.
pub(crate) struct Writer {
    file: BufWriter<File>,
    path: PathBuf,
    layout: Layout,
    head_size: u64,
    sizes: Vec<u32>,
    handler: &'static Kind,
    is_finished: bool,
}

impl Writer {
    pub fn create(path: &Path, layout: Layout) -> Result<Self> {
        // The index is as long whatever the packets' sizes are, so its place can be held.
        let head =
            head(&layout, b"vide", &vec![0; layout.timings.len()], 0).map_err(Error::io(path))?;
        let mut writer = Self {
            file: BufWriter::with_capacity(1 << 18, File::create(path).map_err(Error::io(path))?),
            path: path.to_owned(),
            head_size: head.len() as u64,
            sizes: Vec::with_capacity(layout.timings.len()),
            layout,
            handler: b"vide",
            is_finished: false,
        };
        writer.file.write_all(&vec![0; head.len()]).map_err(Error::io(path))?;
        Ok(writer)
    }

    /// The same for a track of sound, as far as ffmpeg needs it to decode one.
    pub fn of_sound(mut self) -> Self {
        self.handler = b"soun";
        self
    }

    pub fn write(&mut self, packet: &[u8]) -> Result<()> {
        let size = u32::try_from(packet.len()).map_err(io::Error::other);
        self.sizes.push(size.map_err(Error::io(&self.path))?);
        self.file.write_all(packet).map_err(Error::io(&self.path))
    }

    /// Completes the file, with `extension` as the body of a last `uuid` box.
    /// Returns the body of the `moov` box.
    pub fn finish(mut self, extension: Option<&[u8]>) -> Result<Vec<u8>> {
        let written = (|| {
            if self.sizes.len() != self.layout.timings.len() {
                return Err(io::Error::other("the video ended before its last packet"));
            }
            if let Some(body) = extension {
                self.file.write_all(&wrap(b"uuid", body))?;
            }
            self.file.rewind()?;
            let head = head(&self.layout, self.handler, &self.sizes, self.head_size)?;
            self.file.write_all(&head)?;
            self.file.flush()?;
            Ok(find(&head, b"moov").unwrap_or_default().to_vec())
        })();
        self.is_finished = written.is_ok();
        written.map_err(Error::io(&self.path))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !self.is_finished {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

fn encoded(leaf: impl Encode) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    leaf.encode(&mut bytes).map_err(io::Error::other)?;
    Ok(bytes)
}

/// Everything before the first packet, which begins at `data_start`.
pub(super) fn head(
    layout: &Layout,
    handler: &Kind,
    sizes: &[u32],
    data_start: u64,
) -> io::Result<Vec<u8>> {
    let timescale = layout.timescale;
    let media_duration = layout.timings.iter().map(|timing| u64::from(timing.duration)).sum();
    let duration = layout.edit.map_or(media_duration, |edit| edit.duration);
    let information = [
        encoded(Vmhd::default())?,
        encoded(Dinf { dref: Dref { entries: vec![DrefEntry::Url(Url::default())] } })?,
        wrap(b"stbl", &sample_table(layout, sizes, data_start)?),
    ];
    let media = [
        encoded(Mdhd {
            timescale,
            duration: media_duration,
            language: "und".into(),
            ..Mdhd::default()
        })?,
        encoded(Hdlr { handler: handler.into(), name: "VideoHandler".into() })?,
        wrap(b"minf", &information.concat()),
    ];
    let mut track = encoded(Tkhd {
        track_id: 1,
        duration,
        enabled: true,
        in_movie: true,
        matrix: layout.matrix.clone(),
        width: layout.display_size.0.into(),
        height: layout.display_size.1.into(),
        ..Tkhd::default()
    })?;
    if let Some(Edit { start, duration }) = layout.edit {
        let edit =
            ElstEntry { segment_duration: duration, media_time: Some(start), media_rate: 1.into() };
        track.extend(wrap(b"edts", &encoded(Elst { entries: vec![edit] })?));
    }
    track.extend(wrap(b"mdia", &media.concat()));
    let movie = Mvhd {
        timescale,
        duration,
        rate: 1.into(),
        volume: 1.into(),
        next_track_id: 2,
        ..Mvhd::default()
    };
    let brands = vec![b"isom".into(), b"iso2".into(), b"mp41".into()];
    let data_size = 16 + sizes.iter().map(|&size| u64::from(size)).sum::<u64>();
    let head = [
        encoded(Ftyp {
            major_brand: b"isom".into(),
            minor_version: 512,
            compatible_brands: brands,
        })?,
        wrap(b"moov", &[encoded(movie)?, wrap(b"trak", &track)].concat()),
        [b"\0\0\0\x01mdat", &data_size.to_be_bytes()[..]].concat(),
    ];
    Ok(head.concat())
}

fn sample_table(layout: &Layout, sizes: &[u32], data_start: u64) -> io::Result<Vec<u8>> {
    let timings = &layout.timings;
    let mut table = wrap(b"stsd", &[&[0, 0, 0, 0, 0, 0, 0, 1], &layout.entry[..]].concat());

    let runs = timings.chunk_by(|one, next| one.duration == next.duration);
    let runs =
        runs.map(|run| SttsEntry { sample_count: run.len() as u32, sample_delta: run[0].duration });
    table.extend(encoded(Stts { entries: runs.collect() })?);
    if timings.iter().any(|timing| timing.delay != 0) {
        let runs = timings.chunk_by(|one, next| one.delay == next.delay);
        let runs = runs.map(|run| CttsEntry {
            sample_count: run.len() as u32,
            sample_offset: run[0].delay.into(),
        });
        table.extend(encoded(Ctts { entries: runs.collect() })?);
    }
    if timings.iter().any(|timing| !timing.is_sync) {
        let numbers = (1..).zip(timings).filter(|(_, timing)| timing.is_sync);
        table.extend(encoded(Stss { entries: numbers.map(|(number, _)| number).collect() })?);
    }

    let (mut runs, mut offsets) = (Vec::<StscEntry>::new(), Vec::new());
    let mut offset = data_start;
    for (first_chunk, chunk) in (1..).zip(sizes.chunks(SAMPLES_PER_CHUNK)) {
        let samples_per_chunk = chunk.len() as u32;
        if runs.last().is_none_or(|run| run.samples_per_chunk != samples_per_chunk) {
            runs.push(StscEntry { first_chunk, samples_per_chunk, sample_description_index: 1 });
        }
        offsets.push(offset);
        offset += chunk.iter().map(|&size| u64::from(size)).sum::<u64>();
    }
    table.extend(encoded(Stsc { entries: runs })?);
    table.extend(encoded(Stsz { samples: StszSamples::Different { sizes: sizes.to_vec() } })?);
    table.extend(encoded(Co64 { entries: offsets })?);
    if !layout.open_keyframes.is_empty() {
        table.extend(open_keyframe_group(&layout.open_keyframes)?);
    }
    Ok(table)
}

/// Tells FFmpeg to seek one keyframe further back for the pictures that are shown before one of these.
fn open_keyframe_group(keyframes: &[usize]) -> io::Result<Vec<u8>> {
    let grouping_type = b"sync".into();
    let entry = AnySampleGroupEntry::UnknownGroupingType(grouping_type, vec![hevc::CRA]);
    let description = Sgpd {
        grouping_type,
        default_length: Some(1),
        default_group_description_index: None,
        static_group_description: false,
        static_mapping: false,
        essential: false,
        entries: vec![SgpdEntry { description_length: None, entry }],
    };
    let (mut entries, mut next) = (Vec::new(), 0);
    for &keyframe in keyframes {
        entries.extend([
            SbgpEntry { sample_count: (keyframe - next) as u32, group_description_index: 0 },
            SbgpEntry { sample_count: 1, group_description_index: 1 },
        ]);
        next = keyframe + 1;
    }
    let members = Sbgp { grouping_type, grouping_type_parameter: None, entries };
    Ok([encoded(description)?, encoded(members)?].concat())
}
