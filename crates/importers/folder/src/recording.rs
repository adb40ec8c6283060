//! Writes one capture as a recording.

use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Error, Notes, Result, Revision};
use ca3_ingest::first_few;

use crate::captures::Capture;
use crate::clocks::Clocks;
use crate::files::{self, File, FileKind};
use crate::inventory::{Found, Inventory, Item};
use crate::join::Base;
use crate::options::Options;
use crate::settings::Settings;
use crate::source::{Context, Source};
use crate::{attachments, retiming};

/// The revision from which a GoPro's motion sensors are streams.
const WITH_SENSORS: Revision = Revision(3);

pub fn import(capture: &Capture, options: &Options, sink: &mut dyn Sink) -> Result<Notes> {
    let mut notes = Notes::default();
    for stray in &capture.strays {
        notes.lose(format!("{} lies beside the recordings and belongs to none", stray.display()));
    }
    let mut files = list_files(&capture.path, &mut notes)?;
    let own_settings =
        files.iter().position(|(file, kind)| *kind == FileKind::Settings && file.parts.len() == 1);
    if let Some(path) = own_settings.map(|at| &files[at].0.path)
        && has_comment(&crate::text::read_whole(path)?)
    {
        notes.pass_over(format!("{}: its comments", path.display()));
    }
    let settings =
        own_settings.map(|at| files.remove(at).0.path).or(capture.shared_settings.clone());
    let settings = settings.map(|path| Settings::read(&path)).transpose()?.unwrap_or_default();
    let whole = files.iter().find(|(file, kind)| {
        *kind != FileKind::Tracking && is_whole_recording(file) && !settings.attaches(file)
    });
    let hint =
        whole.map(|(file, _)| format!("--join makes it one recording with {}", file.relative()));
    let mut written = write(files, &settings, None, options, sink, &mut notes);
    if written.is_ok() && sink.declared().streams.is_empty() {
        let problem =
            "it holds no table with times, no video, no sequence of images and no WAV file";
        written = Err(Error::file(&capture.path, problem));
    }
    // recording.toml may speak of the streams of a bag that was not read.
    written.map_err(|error| match (error, &hint) {
        (Error::File { path, problem }, Some(hint)) => {
            Error::file(path, format!("{problem}. {hint}"))
        }
        (error, _) => error,
    })?;
    notes
        .warnings
        .extend(hint.map(|it| format!("{} is read as a capture; {it}", capture.path.display())));
    options.pixels.warn_of_unused(sink.declared(), &mut notes);
    Ok(notes)
}

fn is_whole_recording(file: &File) -> bool {
    ["mcap", "bag", "db3", "h5", "hdf5"].contains(&file.extension().as_str())
}

/// Writes the streams of some files. Without a `base` to add them to, it writes nothing if there is none.
pub fn write(
    files: Vec<(File, FileKind)>,
    settings: &Settings,
    base: Option<Base<'_>>,
    options: &Options,
    sink: &mut dyn Sink,
    notes: &mut Notes,
) -> Result<()> {
    let Inventory { items, sync_files, mut others } =
        Inventory::take(files, settings, options, notes)?;
    // The column may be the base's.
    base.map_or_else(|| check_time_column(&items, options), |_| Ok(()))?;
    let context = Context { settings, options, is_alone: items.len() == 1 };
    let mut sources = Vec::new();
    // A stream that has missed its settings would be blamed for lacking what they say.
    let known: Vec<_> = items.iter().map(|item| item.name.clone()).collect();
    let blame = |error: Error| match error {
        Error::File { .. } => settings.miscased(&known).unwrap_or(error),
        other => other,
    };
    for item in items {
        sources.extend(Source::prepare(item, context, &mut others, notes).map_err(blame)?);
    }
    if sources.is_empty() && base.is_none() {
        return Ok(());
    }
    let names = |sources: &[Source]| -> Vec<_> {
        let others = base.iter().flat_map(|base| &base.catalog.streams).map(|it| it.name.clone());
        sources.iter().flat_map(Source::stream_names).chain(others).collect()
    };
    if options.pixels.revision() >= WITH_SENSORS {
        let taken = names(&sources);
        sources.iter_mut().try_for_each(|source| source.find_sensors(&taken, notes))?;
    }
    settings.check_streams(&names(&sources))?;

    let dated = base.filter(Base::is_dated).map(|base| base.path);
    let mut clocks = Clocks::plan(&sources, sync_files, dated, context, notes)?;
    retiming::unwrap(&mut sources, &mut clocks, context, notes);
    let videos = Source::time_by_videos(&mut sources, context, notes)?;
    retiming::doubt_given_rate(&sources, context, notes);
    clocks.declare(sink)?;
    settings.declare(sink)?;
    if let Some(start) = clocks.unused_start {
        sink.add_metadata(
            "start",
            &jiff::Timestamp::from_nanosecond(start.into()).unwrap_or_default().to_string(),
        )?;
    }
    attachments::write(&others, |file| settings.attaches(file), sink, notes)?;
    for (at, source) in sources.iter().enumerate() {
        source.write(clocks.of_source(videos[at].unwrap_or(at)), context, sink, notes)?;
    }
    Ok(())
}

/// A `#` that is in no key or value begins one.
fn has_comment(text: &str) -> bool {
    let signs = |text: &str| text.matches('#').count();
    toml::from_str::<toml::Table>(text).is_ok_and(|it| signs(&format!("{it:?}")) < signs(text))
}

/// A file of a folder, with what it is read as.
pub fn with_kind(file: File) -> (File, FileKind) {
    let by_content = || file.kind_by_content().filter(|&kind| kind != FileKind::Table);
    let kind = match file.kind() {
        FileKind::Other => by_content().unwrap_or(FileKind::Other),
        _ if file.path.exists() && !file.path.is_file() => FileKind::Other,
        kind => kind,
    };
    (file, kind)
}

fn list_files(path: &Path, notes: &mut Notes) -> Result<Vec<(File, FileKind)>> {
    if path.is_dir() {
        return Ok(files::list(path)?.into_iter().map(with_kind).collect());
    }
    let file = File::single(path);
    let kind = match (file.kind(), file.kind_by_content()) {
        _ if !path.is_file() => {
            return Err(Error::file(path, "it is not a plain file. Save it to one"));
        }
        (FileKind::Settings, _) => {
            return Err(Error::file(path, "import the folder that holds this file"));
        }
        (named @ (FileKind::Video | FileKind::Sound), None | Some(FileKind::Table)) => named,
        (_, found) => found.unwrap_or(FileKind::Table),
    };
    let companions = ["timestamps.csv", "sync.csv"].map(|end| path.with_extension(end));
    for companion in companions.iter().filter(|companion| companion.is_file()) {
        notes.warn(format!("{} was not used. To use it, import the folder", companion.display()));
    }
    Ok(vec![(file, kind)])
}

/// `--time-column` need not fit every table, but it must fit one.
fn check_time_column(items: &[Item], options: &Options) -> Result<()> {
    let Some(word) = &options.time_column else { return Ok(()) };
    let tables = items.iter().filter_map(|item| match &item.found {
        Found::Table(found) => Some(&found.table),
        Found::Listed(listing) => Some(&listing.table),
        _ => item.timestamps.as_ref().map(|found| &found.table),
    });
    let tables: Vec<_> = tables.collect();
    if tables.is_empty() || tables.iter().any(|table| table.find_column(word).is_some()) {
        return Ok(());
    }
    let known = tables.iter().map(|table| {
        format!("{} has {}", table.path.display(), table.list_columns(0..table.headings().len()))
    });
    Err(Error::Usage(format!(
        "--time-column: no table has a column {word:?}; {}",
        first_few(known)
    )))
}
