//! `ca3-from-NAME` as an importer.

use std::path::Path;
use std::sync::Arc;

use ca3_format::{Detection, Entry, Error, ImportOptions, Importer, Result, Revision, Setting};
use ca3_ingest::settings::{FPS, TIME_ZONE};
use ca3_ingest::time::TimeOptions;

use crate::Program;
use crate::dated::Dated;
use crate::devices::{self, Sighting, extension};

/// A source format that is a program. It claims paths, so it belongs only in a registry whose user named it.
pub struct Source(Arc<Program>);

impl From<Program> for Source {
    fn from(program: Program) -> Self {
        Self(Arc::new(program))
    }
}

impl Importer for Source {
    fn name(&self) -> &'static str {
        self.0.name
    }

    fn settings(&self) -> &'static [Setting] {
        &[FPS, TIME_ZONE]
    }

    fn revision(&self) -> Revision {
        self.0.description().map_or(Revision::FIRST, |it| Revision(it.version.get()))
    }

    fn detect(&self, path: &Path) -> Detection {
        let (name, extension) = (self.name(), extension(path));
        let listed = || self.0.description().into_iter().flat_map(|it| &it.extensions);
        let is_listed = || listed().any(|it| it.eq_ignore_ascii_case(&extension));
        let is_its_own = match devices::recognise(path) {
            Some(seen) if seen.is_read_by(name) => seen.is_recording(path),
            Some(seen) => seen.has_reader() && is_listed(),
            // A damaged file must fail, and not be passed over.
            None => is_listed() || path.is_file() && devices::is_meant_for(name, &extension),
        };
        if is_its_own { Detection::Possible } else { Detection::No }
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        let (program, version) = (self.0.clone(), self.0.description()?.version.get());
        if options.revision < Revision(version) {
            let then = options.revision.0;
            let problem = format!(
                "it was read by version {then} of {program}, and this is version {version}; plan the export again"
            );
            return Err(Error::file(path, problem));
        }
        let mut own = program.settings.options.clone();
        let TimeOptions { fps, zone, .. } = TimeOptions::parse(options)?;
        if let Some(fps) = fps
            && program.description()?.takes_fps
        {
            own.entry(FPS.name.to_owned()).or_insert_with(|| fps.to_string());
        }
        let seen = devices::recognise(path);
        let is_known = |seen: &Sighting| seen.is_read_by(program.name);
        let hint = seen.as_ref().filter(|it| !is_known(it)).map(|it| format!(". It is {it}"));
        let known = seen.filter(is_known);
        let strangers = known.as_ref().map(|_| devices::strangers(path)).unwrap_or_default();
        let companions = [known.map(|it| it.parts()).unwrap_or_default(), strangers.clone()];

        let input = path.to_owned();
        let entry = Entry::new(move |sink, scratch| {
            let hint = hint.as_deref().unwrap_or_default();
            let blame = |problem: String| Error::file(&input, problem + hint);
            let (file, mut notes) = program.read(&input, scratch, &own, &blame)?;
            match &zone {
                Some(zone) => ca3_core::copy(&Dated::new(&file, zone, &input, &mut notes)?, sink)?,
                None => ca3_core::copy(&file, sink)?,
            }
            // `--join` takes the companions whose loss starts with their path.
            for stranger in strangers.iter().map(|it| it.display()) {
                notes.lose(format!(
                    "{stranger} is none of the device's files; to make it part of the recording, pass --join"
                ));
            }
            notes.pass_over(format!("whatever {program} does not read of it"));
            Ok(notes)
        });
        Ok(vec![entry.with_companions(companions.concat())])
    }
}
