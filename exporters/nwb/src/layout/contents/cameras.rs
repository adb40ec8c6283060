//! The ImageSeries that point at the aligned videos.

use std::sync::Arc;

use arrow_array::UInt8Array;
use ca3_core::FrameIndex;
use ca3_format::{Clip, Manifest, Result};
use ca3_hdf5_io::Value;
use ca3_media::ClipRecord;

use super::Contents;
use super::times::{SeriesTimes, Spacing};
use crate::layout::{Places, TIMESYNC};

pub(crate) const EXTERNAL_FILE: &str = "external_file";

/// A video's path from the file's folder.
fn relative_path<'a>(manifest: &Manifest, clip: &'a Clip) -> &'a str {
    clip.path.strip_prefix(&manifest.in_folder("")).unwrap_or(&clip.path)
}

impl Contents<'_> {
    pub fn cameras(&self, manifest: &Manifest) -> Result<()> {
        for (index, places) in self.layout.present() {
            let name = &self.descriptor(index).name;
            let video = manifest.videos.iter().find(|video| video.stream == *name);
            if let Some((clip, record)) =
                video.and_then(|it| it.clips.first().zip(it.record.clips.first()))
            {
                self.camera(index, places, relative_path(manifest, clip), record)?;
            }
        }
        Ok(())
    }

    fn camera(&self, index: usize, places: &Places, file: &str, record: &ClipRecord) -> Result<()> {
        let (pass, stream) = (self.pass, self.descriptor(index));
        let Some(path) = &places.video else { return Ok(()) };
        let group =
            pass.group(path, "ImageSeries", Some(&format!("The camera {:?}.", stream.name)))?;
        let comments = format!(
            "The video has {} frames, and frame i shows row i of {TIMESYNC}. Its times are when the \
             pictures were taken, so a picture that is shown again repeats its time. The source \
             frames are listed in {}.",
            record.rows(),
            places.table
        );
        if !self.layout.objects.has(path) {
            pass.remark(&group, "comments", comments)?;
        }
        if pass.is_writing() {
            let none = Value::new(Arc::new(UInt8Array::from(Vec::<u8>::new())), &[0, 0, 0]);
            group.write("data", none)?.set("unit", "n.a.")?;
            group.write("format", "external")?;
            group.write("dimension", vec![record.width as i32, record.height as i32])?;
        }
        let files = pass.value(&format!("{path}/{EXTERNAL_FILE}"), vec![file])?;
        pass.attribute(&files, "starting_frame", vec![0_i32])?;

        let (captures, mut spacing) = (self.capture_times(index)?, Spacing::default());
        spacing.extend(&captures);
        let owner = format!("stream {:?}", stream.name);
        let mut times = SeriesTimes::new(self, vec![path], spacing.regular(stream.rate), &owner)?;
        times.append(&captures)?;
        times.finish()
    }

    /// When the picture in each row was taken.
    fn capture_times(&self, index: usize) -> Result<Vec<i64>> {
        let (recording, alignment) = (self.source.recording, self.source.alignment);
        let times = self.sample_times(index)?;
        let frames = FrameIndex::read(recording, index)?;
        let time = |frame: u64| times.get(*frames.samples().get(frame as usize)? as usize).copied();
        Ok(alignment.shown_frames(index).into_iter().filter_map(time).collect())
    }
}
