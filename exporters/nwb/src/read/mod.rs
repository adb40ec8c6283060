//! Reading an exported file back.

mod additions;
mod columns;

use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_archive::document;
use ca3_core::{Batches, ByteSource, Select};
use ca3_format::{Manifest, Result, Stored, View, existing};
use ca3_hdf5_io::{File, Group, StreamColumns, is_hdf5};

use crate::layout::contents::{Contents, EXTERNAL_FILE, Pass, Survey};
use crate::layout::dates::Date;
use crate::layout::{self, Details, Layout, MANIFEST, REFERENCE_TIME, SCRATCH};

/// An exported file as it is now.
struct Export {
    file: Group,
    manifest: Manifest,
    layout: Layout,
    /// `None` for a stream with no sample.
    streams: Vec<Option<StreamColumns>>,
}

pub(crate) fn in_export(root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
    let file =
        File::open(&existing(root, &manifest.in_folder(&layout::file_name(&manifest.name)))?)?;
    Export::open(&file, manifest.clone(), Layout::of_manifest(manifest)?)
}

pub(crate) fn by_itself(path: &Path) -> Result<Option<(Manifest, Box<dyn Stored>)>> {
    let file = match is_hdf5(path).then(|| File::open(path)) {
        Some(Ok(file)) => file,
        Some(Err(error)) if error.is_environmental() => return Err(error),
        // What is damaged is left to the importers, which say how.
        _ => return Ok(None),
    };
    let Ok(Some(dataset)) = file.find_dataset(&format!("{SCRATCH}/{MANIFEST}")) else {
        return Ok(None);
    };
    let bytes = dataset.bytes(document::MAX_BYTES)?;
    let mut manifest = ca3_archive::manifest::parse(&bytes, path)?.rooted_at_folder();
    let layout = Layout::of_manifest(&manifest)?;
    follow_videos(&file, &layout, &mut manifest)?;
    Ok(Some((manifest.clone(), Export::open(&file, manifest, layout)?)))
}

/// Takes each video's path from its series, where tools that move videos keep it up to date.
fn follow_videos(file: &Group, layout: &Layout, manifest: &mut Manifest) -> Result<()> {
    for video in &mut manifest.videos {
        let stream = manifest.catalog.stream_index(&video.stream);
        let series = stream.and_then(|stream| layout.streams[stream].as_ref()?.video.as_ref());
        if let Some((series, clip)) = series.zip(video.clips.first_mut()) {
            let files = file.dataset(&format!("{series}/{EXTERNAL_FILE}"))?;
            let path = files.value()?.text().map(str::to_owned);
            clip.path = path.ok_or_else(|| files.mismatch("it no longer names one video"))?;
        }
    }
    Ok(())
}

impl Export {
    fn open(file: &Group, manifest: Manifest, layout: Layout) -> Result<Box<dyn Stored>> {
        let streams =
            manifest.catalog.streams.iter().zip(&layout.streams).map(|(stream, places)| {
                places.as_ref().map(|places| columns::open(file, stream, places)).transpose()
            });
        let streams = streams.collect::<Result<_>>()?;
        Ok(Box::new(Self { file: file.clone(), manifest, layout, streams }))
    }

    /// A date that came from the settings or is a placeholder may be corrected later.
    fn check_anchor(&self, anchor: &str) -> Result<()> {
        let dataset = self.file.dataset(REFERENCE_TIME)?;
        let found = dataset.value()?.text().unwrap_or_default().to_owned();
        match Date::parse(&found).map(Date::unix_ns) == Date::parse(anchor).map(Date::unix_ns) {
            true => Ok(()),
            false => {
                Err(dataset.mismatch(format!("found {found}, but the recording gives {anchor}")))
            }
        }
    }
}

impl Stored for Export {
    fn sample_count(&self, stream: usize) -> u64 {
        self.streams.get(stream).and_then(Option::as_ref).map_or(0, |it| it.ticks.rows())
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let descriptor = self.manifest.catalog.stream(stream).map_err(ca3_core::Error::from)?;
        let found = self.streams[stream].as_ref().zip(self.layout.streams[stream].as_ref());
        let Some((columns, places)) = found else { return Ok(Box::new(std::iter::empty())) };
        let values = move |at: usize, rows, codes: &mut [u8]| {
            let (places, columns) = (&places.fields[at], &columns.fields[at].values);
            columns::values(
                &descriptor.fields[places.position],
                &places.values,
                columns,
                rows,
                codes,
            )
        };
        Ok(columns.read(descriptor, samples, select, Box::new(values)))
    }

    fn file(&self, _stream: usize) -> PathBuf {
        self.file.file_path().to_owned()
    }

    fn embedded_side_data(&self, name: &str) -> Result<Option<Box<dyn ByteSource>>> {
        self.file.dataset(&format!("{SCRATCH}/{}", layout::side_name(name)))?.into_bytes().map(Some)
    }

    fn additions(&self) -> Result<Vec<String>> {
        additions::find(&self.file, &self.manifest, &self.layout)
    }

    fn check(&self, View { source, .. }: &View<'_>) -> Result<()> {
        let Details { origin_ns, anchor, .. } = self.manifest.details()?;
        anchor.map_or(Ok(()), |anchor| self.check_anchor(&anchor))?;
        let (pass, surveys) = (&Pass::checking(&self.file), &Survey::all(source)?);
        let is_revised = self.manifest.rules.has(layout::OBJECTS);
        let contents =
            Contents { pass, source, layout: &self.layout, surveys, origin_ns, is_revised };
        contents.tables_and_series()?;
        contents.cameras(&self.manifest)?;
        contents.relations().map(drop)
    }
}
