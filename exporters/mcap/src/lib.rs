//! The MCAP target: a ROS 2 bag for each recording. `spec/mcap.md` defines it.
//!
//! `plan` chooses the topics and types of each stream, as a `layout`. That is stored in the manifest, so `read` needs
//! none of those choices made again. Other programs' files are read by `ca3-import-mcap`.

mod file;
mod layout;
mod plan;
mod read;
mod write;

use std::path::Path;

use ca3_format::{
    Clips, Error, ExportOptions, Exporter, Job, Manifest, Result, Stored, View, existing,
};
use ca3_media::{Demands, VideoCodec};

use crate::file::McapFile;
use crate::read::Export;

/// The MCAP format.
#[derive(Debug, Clone, Copy)]
pub struct Mcap;

impl Exporter for Mcap {
    fn name(&self) -> &'static str {
        "mcap"
    }

    fn check_options(&self, options: &ExportOptions) -> Result<()> {
        match options.video.whole_codec() {
            VideoCodec::H264 => Ok(()),
            codec => Err(Error::Usage(format!(
                "--to mcap encodes only h264, since Rerun takes no {codec} from a ROS 2 bag; leave --codec out, and give --encoder one for h264 or none"
            ))),
        }
    }

    fn takes_recipes(&self) -> bool {
        false
    }

    fn clips(&self, _: &View<'_>, _: &ExportOptions) -> Result<Clips> {
        // A recording is one episode, and no video shows its rows.
        Ok((Demands::PLAYER, std::iter::once(0..0).collect()))
    }

    fn encodes(
        &self,
        view: &View<'_>,
        options: &ExportOptions,
        camera: usize,
    ) -> Result<Option<String>> {
        let is_encoded = plan::is_encoded(view.source, options, camera)?;
        Ok(is_encoded.then(|| "viewers need upright H.264 without B-frames".into()))
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        write::recording(job)
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        let path = existing(root, &manifest.in_folder(&layout::file_name(&manifest.name)))?;
        Ok(Box::new(Export::open(McapFile::open(&path)?, manifest)?))
    }

    fn open_file(&self, path: &Path) -> Result<Option<(Manifest, Box<dyn Stored>)>> {
        // A file without a summary is the importer's, which saves what it can.
        let Ok(file) = McapFile::open(path) else { return Ok(None) };
        let Some(manifest) = read::manifest(&file)? else { return Ok(None) };
        let export = Export::open(file, &manifest)?;
        Ok(Some((manifest.rooted_at_folder(), Box::new(export))))
    }
}
