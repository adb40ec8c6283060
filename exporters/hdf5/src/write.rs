//! Writing one recording.

use ca3_core::Select;
use ca3_format::{AtPath, Job, Manifest, Result};
use ca3_hdf5_io::File;

use crate::layout::{self, aloha};

pub(crate) fn recording(job: &Job<'_>) -> Result<Manifest> {
    let path = job.files.create(&job.in_folder(&layout::file_name(job.view.name)))?;
    let file = File::create(&path)?;
    let (tables, (videos, episode)) = rayon::join(
        || write_tables(job, &file),
        || rayon::join(|| ca3_archive::write_common(job), || aloha::write(job)),
    );
    tables?;
    let (videos, episode) = (videos?, episode?);
    // An episode file has warnings of its own.
    ca3_archive::warn_of_gaps(job, episode.is_none().then_some("NaN, or 0 in integers"));
    let manifest = job.manifest(videos, episode)?;
    ca3_archive::embed_side_data(job, |name, side| {
        let mut side = std::fs::File::open(side).at(side)?;
        file.write_bytes(&format!("{}/{name}", layout::SIDE), &mut side).map(drop)
    })?;
    let json = ca3_archive::manifest::to_bytes(&manifest)?;
    file.write_bytes(layout::MANIFEST, &mut &json[..])?.set("media_type", "application/json")?;
    file.close()?;
    Ok(manifest)
}

/// One after another, which fixes where everything lies in the file. Compression is parallel anyway.
fn write_tables(job: &Job<'_>, file: &File) -> Result<()> {
    let (view, catalog) = (&job.view, job.source.recording.catalog());
    layout::root_attributes(catalog, job.content.hash).write(file)?;
    file.create_group(layout::STREAMS)?;
    (0..catalog.streams.len())
        .try_for_each(|index| layout::stream(&view.source, index, Select::All)?.write(file))?;
    layout::aligned(view)?.write(file)?;
    layout::timesync(&view.source).write(file)
}
