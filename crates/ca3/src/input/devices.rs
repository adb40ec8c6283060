//! What to say of device files that were given without the plug-in that reads them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ca3_format::{Entry, Error, Notes, Result};
use ca3_plugin::devices::{self, Sighting};

use super::naming::Found;

/// A folder of a hundred takes needs no hundred sentences.
const MOST_NAMED: usize = 3;

/// The error for an input that is a device's recording, or a part of one.
pub(super) fn refusal(path: &Path) -> Option<Error> {
    let seen = devices::recognise(path)?;
    Some(match seen.is_recording(path) {
        true => Error::file(path, format!("it is {seen}")),
        false => Error::file(path, format!("it is no recording by itself; {}", seen.named())),
    })
}

/// The same for an input that nothing reads, which may also be a folder with some in it.
pub(super) fn refusal_of_any(path: &Path) -> Option<Error> {
    refusal(path).or_else(|| {
        let remedy = named(&devices::within(path))?;
        Some(Error::Unrecognised { path: path.into(), remedy })
    })
}

/// Adds the device files in a capture folder to what its reading came to.
pub(super) fn name_in_capture(folder: &Path, entry: &Entry, read: Result<Notes>) -> Result<Notes> {
    let seen = || named(&devices::among(folder, entry.files()?.ok()?));
    match read {
        // A file that became no stream is in the notes.
        Ok(mut notes) if !(notes.warnings.is_empty() && notes.losses.is_empty()) => {
            notes.warnings.extend(seen().map(|it| format!("{it}. Here it gives no stream")));
            Ok(notes)
        }
        Err(Error::File { path, problem }) => {
            let seen = seen().map_or(String::new(), |it| format!(". {it}"));
            Err(Error::file(path, problem + &seen))
        }
        other => other,
    }
}

/// The losses for those among some files and folders that are passed over beside the recordings `found`.
pub(super) fn passed_over<'a>(
    paths: impl IntoIterator<Item = &'a PathBuf>,
    found: &[Found],
) -> BTreeSet<String> {
    let mut seen: Vec<_> = paths.into_iter().flat_map(|path| devices::within(path)).collect();
    seen.retain(|it| !found.iter().any(|found| found.path == it.path));
    seen.iter().map(|it| format!("{} was not read: it is {it}", it.path.display())).collect()
}

fn named(seen: &[Sighting]) -> Option<String> {
    let mut sentences: Vec<_> = seen.iter().take(MOST_NAMED).map(Sighting::named).collect();
    let more = seen.len() - sentences.len();
    sentences.extend((more > 0).then(|| format!("and there are {more} more")));
    (!seen.is_empty()).then(|| sentences.join("; "))
}
