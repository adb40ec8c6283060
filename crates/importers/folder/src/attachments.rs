//! Files that hold no stream: kept if they are small, else named as lost.

use std::collections::BTreeMap;

use ca3_core::{Attachment, Sink};
use ca3_format::{AtPath, Notes, Result};

use crate::files::File;
use crate::names;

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
            if size > ca3_core::limits::CHUNK_BYTES as u64 {
                return Err("it is larger than the 1 GiB that an attachment can hold")
                    .at(&file.path);
            }
            let bytes = std::fs::read(&file.path).at(&file.path)?;
            sink.add_attachment(Attachment::new(file.relative(), media_type(&extension)), &bytes)?;
            if !is_wanted {
                total += size;
                kept.push(file.path.display().to_string());
            }
        }
    }
    if !kept.is_empty() {
        notes.warn(format!("not read as streams, but kept as attachments: {}", names::list(kept)));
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
