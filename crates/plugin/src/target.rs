//! `ca3-to-NAME` as an exporter.

use std::path::{Path, PathBuf};

use ca3_format::{
    AtPath, DatasetPlan, Error, ExportOptions, Exporter, Job, Manifest, Result, Stored,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::program::{Options, scratch_in};
use crate::times::{write_source, write_times};
use crate::{PROTOCOL, Program, read_back};

/// The files that every recording's folder has.
const TAKEN: [&str; 3] = [Manifest::FILE_NAME, "timesync.parquet", "timesync.csv"];

/// A target that is a program.
pub struct Target(Program);

/// What a manifest says of the plug-in that wrote its files.
#[derive(Serialize, Deserialize)]
pub(crate) struct Details {
    pub plugin: Written,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Written {
    protocol: u64,
    version: u32,
    pub options: Options,
    pub reads: bool,
}

impl From<Program> for Target {
    fn from(program: Program) -> Self {
        Self(program)
    }
}

impl Exporter for Target {
    fn name(&self) -> &'static str {
        self.0.name
    }

    fn check_options(&self, _options: &ExportOptions) -> Result<()> {
        self.0.description().map(drop)
    }

    fn takes_recipes(&self) -> bool {
        false
    }

    fn reads_back(&self) -> bool {
        self.0.description().is_ok_and(|it| it.reads)
    }

    fn plan(&self, surveys: &[(String, Json)], _options: &ExportOptions) -> Result<DatasetPlan> {
        // With the version in the plan, work that another version did is not resumed.
        let shared = json!({ "version": self.0.description()?.version });
        Ok(DatasetPlan::new(shared, vec![Json::Null; surveys.len()]))
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        let (program, description) = (&self.0, self.0.description()?);
        let (version, planned) = (description.version.get(), &job.shared["version"]);
        if *planned != version {
            return Err(Error::Unfit(format!(
                "the job was planned with version {planned} of {program}, and this machine has version {version}"
            )));
        }
        self.write_files(job)?;
        ca3_archive::write_timesync(job)?;
        if !description.reads {
            let why = format!("{program} cannot read its output back, so the export is unverified");
            job.omit(format!("the source: {why}"));
            job.warn(format!("{why}; keep the source"));
        }
        let (options, reads) = (program.settings.options.clone(), description.reads);
        job.manifest(
            Vec::new(),
            Details { plugin: Written { protocol: PROTOCOL, version, options, reads } },
        )
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        read_back::open(Some(&self.0), root, manifest, manifest.details()?)
    }
}

impl Target {
    /// The program works in a folder apart, so that nothing it leaves there can be published.
    fn write_files(&self, job: &Job<'_>) -> Result<()> {
        let (program, root) = (&self.0, job.files.root());
        std::fs::create_dir_all(root).at(root)?;
        let scratch = scratch_in(root)?;
        let [source, times, out] =
            ["source.ca3", "times.ca3", "out"].map(|it| scratch.path().join(it));
        let folder = out.join(job.source.name);
        std::fs::create_dir_all(&folder).at(&folder)?;
        write_source(&job.source, &source)?;
        write_times(&job.source, &times)?;
        let call = ("write", &[&*source, &times, &folder][..]);
        let notes = program.work(call, &program.settings.options, &Error::Unfit)?;

        let fault = |problem: String| Error::Unfit(format!("{program} {problem}"));
        let mut files = Vec::new();
        for path in
            everything_in(scratch.path())?.into_iter().filter(|it| *it != source && *it != times)
        {
            let Ok(within) = path.strip_prefix(&folder) else {
                let name = path.file_name().unwrap_or_default();
                return Err(fault(format!("wrote {name:?} outside the folder that it was given")));
            };
            let parts: Option<Vec<_>> = within.iter().map(|part| part.to_str()).collect();
            let name = parts
                .ok_or_else(|| fault(format!("wrote {within:?}, a name that is not UTF-8")))?;
            if !path.symlink_metadata().at(&path)?.is_file() || name.is_empty() {
                return Err(fault(format!("made {within:?}, which is no plain file or folder")));
            } else if TAKEN.iter().any(|taken| taken.eq_ignore_ascii_case(name[0])) {
                return Err(fault(format!("wrote {:?}, a name that the export needs", name[0])));
            }
            files.push((name.join("/"), path));
        }
        if files.is_empty() {
            return Err(fault("replied that it was done, but wrote no file".into()));
        }
        for (name, path) in files {
            std::fs::rename(&path, job.files.create(&job.in_folder(&name))?).at(&path)?;
        }
        notes.warnings.into_iter().for_each(|warning| job.warn(warning));
        notes.losses.into_iter().for_each(|loss| job.lose(loss));
        Ok(())
    }
}

/// All that is no folder, in order. Links are not followed.
fn everything_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().at(&folder)? {
            let entry = entry.at(&folder)?;
            let is_folder = entry.file_type().at(entry.path())?.is_dir();
            let list = if is_folder { &mut folders } else { &mut found };
            list.push(entry.path());
        }
    }
    found.sort();
    Ok(found)
}
