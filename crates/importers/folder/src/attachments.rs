//! Files that hold no stream: kept if they are small, else named as lost.

use std::collections::BTreeMap;

use ca3_core::{Attachment, Sink};
use ca3_format::{Notes, Result, inside};
use ca3_ingest::{first_few, limits};

use crate::files::File;

const LARGEST: u64 = 4 << 20;
const LARGEST_TOTAL: u64 = 64 << 20;
/// More files of one type in one folder are a sensor's samples, and keeping them as blobs would hide that
/// they were not read.
const MOST_ALIKE: usize = 20;

/// `is_wanted` picks the files that recording.toml asks to attach, whatever their size and number.
pub fn write(
    files: &[File],
    is_wanted: impl Fn(&File) -> bool,
    sink: &mut dyn Sink,
    notes: &mut Notes,
) -> Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        groups.entry((is_wanted(file), file.folders(), file.extension())).or_default().push(file);
    }
    let (mut total, mut kept) = (0, Vec::new());
    for ((is_wanted, _, extension), mut group) in groups {
        group.sort_by_key(|file| file.name());
        if !is_wanted && group.len() > MOST_ALIKE {
            let (first, others) = (group[0].path.display(), group.len() - 1);
            notes.lose(format!(
                "{first} and {others} more .{extension} files were not read as a stream"
            ));
            continue;
        }
        for file in group {
            let metadata = file.path.metadata().ok().filter(|metadata| metadata.is_file());
            let Some(size) = metadata.map(|metadata| metadata.len()) else {
                notes.lose(format!("{} is a broken link or not a plain file", file.path.display()));
                continue;
            };
            if !is_wanted && (size > LARGEST || total + size > LARGEST_TOTAL) {
                notes.lose(format!(
                    "{} was not read as a stream and is too large to attach unasked. To keep it, list it \
                     under `attach` in recording.toml",
                    file.path.display()
                ));
                continue;
            }
            // A link could put any of the user's files into a recording that is then shared.
            if let Err(error) =
                inside(file.capture(), file.path.strip_prefix(file.capture()).unwrap_or(&file.path))
            {
                ca3_ingest::lose(error, notes)?;
                continue;
            }
            let bytes = limits::read_whole(&file.path, limits::CHUNK_BYTES, "an attachment")?;
            sink.add_attachment(Attachment::new(file.relative(), media_type(&extension)), &bytes)?;
            if !is_wanted {
                total += size;
                kept.push(file.path.display().to_string());
            }
        }
    }
    if !kept.is_empty() {
        notes.warn(format!("not read as streams, but kept as attachments: {}", first_few(kept)));
    }
    Ok(())
}

fn media_type(extension: &str) -> &'static str {
    match extension {
        "csv" => "text/csv",
        "jpg" | "jpeg" => "image/jpeg",
        "json" => "application/json",
        "md" => "text/markdown",
        "pdf" => "application/pdf",
        "png" => "image/png",
        "toml" => "application/toml",
        "txt" | "log" => "text/plain",
        "xml" => "application/xml",
        "yaml" | "yml" => "application/yaml",
        _ => "",
    }
}
