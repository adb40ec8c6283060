//! The Ego-Exo4D layout: a recording is a capture with a timesync table, and each of its episodes is a
//! take with frame-aligned videos. `spec/egoexo.md` defines it.

mod capture;
mod entries;
mod list;

use std::path::Path;

use ca3_archive::aligned_video_path;
use ca3_format::{
    Clips, Dataset, Error, ExportOptions, Exporter, Job, Manifest, Result, Rules, Stored, View,
    existing,
};
use ca3_media::LeadIn;
use ca3_tables::{StreamTables, write_stream_tables};

use crate::capture::Capture;
use crate::list::{ListChecker, ListWriter};

const CAPTURES: &str = "captures.json";
const TAKES: &str = "takes.json";

/// The Ego-Exo4D format.
#[derive(Debug, Clone, Copy)]
pub struct EgoExo;

impl Exporter for EgoExo {
    fn name(&self) -> &'static str {
        "egoexo"
    }

    fn folder(&self, recording: &str) -> String {
        format!("captures/{recording}")
    }

    fn clips(&self, view: &View<'_>, _options: &ExportOptions) -> Result<Clips> {
        Ok((LeadIn::Hidden, Capture::of(view)?.takes.into_iter().map(|take| take.rows).collect()))
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        let view = &job.view;
        let capture = Capture::of(view)?;
        if capture.takes.is_empty() {
            job.warn("it has no take, since no row falls in an episode");
        } else if capture.cameras.is_empty() {
            job.warn("it has no camera, so its takes list no video");
        }
        let clips = |stream: usize| {
            let video = aligned_video_path(&view.names.streams[stream]);
            let clip = |take: &capture::Take| {
                (format!("{}/{video}", take.folder(view.name)), take.rows.clone())
            };
            capture.takes.iter().map(clip).collect()
        };
        let (videos, streams) = rayon::join(
            || ca3_archive::write_common_with(job, LeadIn::Hidden, clips),
            || write_stream_tables(job),
        );
        job.manifest(streams.and(videos)?, capture)
    }

    fn commit(&self, dataset: &Dataset<'_>) -> Result<()> {
        let mut captures = ListWriter::create(dataset.files.create(CAPTURES)?)?;
        let mut takes = ListWriter::create(dataset.files.create(TAKES)?)?;
        for manifest in dataset.manifests() {
            entries::visit(&manifest?, |entry| captures.push(entry), |entry| takes.push(entry))?;
        }
        captures.finish().and(takes.finish())
    }

    fn check_dataset(
        &self,
        root: &Path,
        _rules: &Rules,
        manifests: &mut dyn Iterator<Item = Result<Manifest>>,
    ) -> Result<()> {
        let mut captures = ListChecker::open(existing(root, CAPTURES)?, "capture")?;
        let mut takes = ListChecker::open(existing(root, TAKES)?, "take")?;
        for manifest in manifests {
            entries::visit(
                &manifest?,
                |entry| captures.expect(entry),
                |entry| takes.expect(entry),
            )?;
        }
        captures.finish().and(takes.finish())
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        let (recorded, path): (Capture, _) = (manifest.details()?, root.join(manifest.path()));
        Ok(StreamTables::open(root, manifest)?.also_checking(move |view| {
            if Capture::of(view)? == recorded {
                return Ok(());
            }
            Err(Error::mismatch(&path, "its takes are not those that the recording gives"))
        }))
    }
}
