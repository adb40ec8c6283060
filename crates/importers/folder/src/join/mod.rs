//! The files beside a recording of another format, read as a capture and made part of it.

mod clocks;
mod sink;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ca3_core::{Ca3File, Ca3Writer, Catalog, Recording, Sink, WriterOptions};
use ca3_format::{Entry, Error, ImportOptions, Notes, Result};
use ca3_ingest::describe::{Described, Description};

use self::clocks::dated_clock;
use self::sink::{Completing, Joining};
use crate::files::{self, File, FileKind};
use crate::options::Options;
use crate::settings::Settings;
use crate::{recording, text};

/// What lies beside a recording, and is to be part of it.
#[derive(Debug, Clone)]
pub struct Beside {
    /// The recording's own file or folder.
    pub recording: PathBuf,
    /// Files and folders outside it. Those that hold no data are passed over.
    pub paths: Vec<PathBuf>,
    /// What their names begin with, which their streams' names do not.
    pub prefix: String,
    /// The `recording.toml` that applies if none is among its own files.
    pub settings: Option<PathBuf>,
}

/// The recording that a capture is added to.
#[derive(Clone, Copy)]
pub(crate) struct Base<'a> {
    pub path: &'a Path,
    pub catalog: &'a Catalog,
}

impl Base<'_> {
    /// Whether it has a clock that counts from a known date.
    pub fn is_dated(&self) -> bool {
        dated_clock(self.catalog).is_some()
    }
}

impl Beside {
    /// The `recording.toml` in a folder.
    pub fn settings_in(folder: &Path) -> Option<PathBuf> {
        files::settings_in(folder)
    }

    /// The same entry with these files, and with those in its own folder that it would leave behind.
    pub fn join(mut self, entry: Entry, options: &ImportOptions) -> Result<Entry> {
        self.paths.retain(|path| !entry.companions().contains(path));
        if self.paths.is_empty() && self.settings.is_none() && entry.companions().is_empty() {
            return Ok(entry);
        }
        let options = Options::parse(options)?;
        let companions = [entry.companions(), &self.paths].concat();
        let (name, files) = (entry.name().map(str::to_owned), entry.files().transpose()?);
        let added: Vec<_> = companions.iter().chain(&self.settings).cloned().collect();
        let basis = entry.basis().and_then(Result::ok).map(|own| [own, added].concat());
        let joined = Entry::new(move |sink, scratch| self.read(&entry, &options, sink, scratch));
        let joined = joined.based_on(basis);
        let joined = name.into_iter().fold(joined.with_companions(companions), Entry::named);
        Ok(files
            .into_iter()
            .fold(joined, |entry, files| entry.with_files(move || Ok(files.clone()))))
    }

    fn read(
        &self,
        entry: &Entry,
        options: &Options,
        sink: &mut dyn Sink,
        scratch: &Path,
    ) -> Result<Notes> {
        // Its catalog must be known before the capture is read, and its streams may yet be described.
        let path = scratch.join("joined-to.ca3");
        let mut writer = Ca3Writer::create(&path, WriterOptions::default())?;
        let mut notes = entry.read(&mut writer, scratch)?;
        writer.seal()?;
        let own = Ca3File::open(&path)?;
        let base = Base { path: &self.recording, catalog: own.catalog() };

        let mut files = Vec::new();
        for companion in entry.companions() {
            let start = format!("{} ", companion.display());
            if notes.losses.extract_if(.., |loss| loss.starts_with(&start)).count() > 0 {
                files.extend(list(companion, "")?);
            }
        }
        let own_settings =
            files.iter().position(|it| it.kind() == FileKind::Settings && it.parts.len() == 1);
        let settings_path = own_settings.map(|at| files.remove(at).path).or(self.settings.clone());
        let (settings, descriptions) = settings_path
            .map(|path| read_settings(&path, base.catalog))
            .transpose()?
            .unwrap_or_default();
        for path in &self.paths {
            let found = list(path, &self.prefix)?;
            if found.iter().any(|file| file.may_hold_data() || settings.attaches(file)) {
                files.extend(found);
            }
        }
        let described = Described::new(&own, &descriptions).map_err(|it| {
            settings.error(format!("stream {:?}, {}: {}", it.stream, it.key, it.problem))
        })?;

        let start = settings.start_ns(options)?;
        for mut clock in base.catalog.clocks.iter().cloned() {
            if clock.is_reference && !base.is_dated() {
                clock.utc_epoch_ns = start;
            }
            sink.add_clock(clock)?;
        }
        base.catalog.frames.iter().try_for_each(|frame| sink.add_frame(frame.clone()))?;
        let mut joining = Joining::new(sink, base);
        let files = files.into_iter().map(recording::with_kind).collect();
        recording::write(files, &settings, Some(base), options, &mut joining, &mut notes)?;
        joining.tell(&mut notes);
        ca3_core::copy(&described, &mut Completing(sink))?;
        Ok(notes)
    }
}

/// The file, or those in the folder, as they would lie in a capture.
fn list(path: &Path, prefix: &str) -> Result<Vec<File>> {
    let name = ca3_ingest::file_name(path);
    // Of `run.force.csv` the stream is `force`, and of `run.csv` it is `data`, as in every run.
    let name = match name.strip_prefix(prefix).filter(|_| !prefix.is_empty()) {
        Some(rest) if path.is_file() && rest.rfind('.') == Some(0) => format!("data{rest}"),
        Some(rest) if ["timestamps.csv", "sync.csv"].contains(&rest.trim_start_matches('.')) => {
            format!("data{rest}")
        }
        Some(rest) if rest.len() > 1 => rest.trim_start_matches(['.', '_', '-', ' ']).to_owned(),
        _ => name,
    };
    if !path.is_dir() {
        let file = File { path: path.to_owned(), parts: vec![name] };
        return Ok(Vec::from_iter((!files::is_ignored(file.name())).then_some(file)));
    }
    let mut files = files::list(path)?;
    files.iter_mut().for_each(|file| file.parts.insert(0, name.clone()));
    Ok(files)
}

/// A `recording.toml`, with what it says of the base's own streams apart.
fn read_settings(path: &Path, base: &Catalog) -> Result<(Settings, BTreeMap<String, Description>)> {
    let mut table: toml::Table = toml::from_str(&text::read_whole(path)?).unwrap_or_default();
    let mut descriptions = BTreeMap::new();
    for stream in &base.streams {
        let said = table.get_mut("streams").and_then(|it| it.as_table_mut()?.remove(&stream.name));
        let Some(said) = said else { continue };
        let description = said.try_into().map_err(|error: toml::de::Error| {
            Error::file(path, format!("stream {:?}: {}", stream.name, error.message().trim()))
        })?;
        descriptions.insert(stream.name.clone(), description);
    }
    // Only the text can tell the line of a mistake.
    let settings = if descriptions.is_empty() {
        Settings::read(path)?
    } else {
        Settings::of_table(table, path)?
    };
    Ok((
        settings.knowing_frames(base.frames.iter().map(|frame| frame.name.clone()).collect()),
        descriptions,
    ))
}
