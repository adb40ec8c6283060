//! An export from start to end: survey and plan, write each recording, commit, publish.

mod output;
mod report;
mod work;

use std::path::{Path, PathBuf};

use ca3_format::{Dataset, ExportOptions, Exporter, Files, Notes};

use self::output::Output;
pub(crate) use self::output::WORK_FOLDER;
pub use self::report::{ExportReport, ExportedRecording, VideoSummary};
use self::work::Context;
use crate::error::all_or_named;
use crate::index::Index;
use crate::progress::run_stage;
use crate::{Error, Options, Progress, Result, input, registry};

/// Exports the recordings in `inputs` to the folder `out`, in the target that the option `to` names.
///
/// Unless `no-verify` is set, each recording is read back and verified first. Nothing appears in `out`
/// unless every recording succeeds.
pub fn export(
    inputs: &[PathBuf],
    out: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> Result<ExportReport> {
    let no_target = || {
        Error::usage(format!(
            "say which target to write with --to: {}",
            registry::targets().join(", ")
        ))
    };
    let exporter = registry::exporter(options.general.to.as_deref().ok_or_else(no_target)?)?;
    let mut notes = Notes::default();
    let own_options = options_for(exporter, &options.export, &mut notes);
    exporter.check_options(&own_options)?;
    options.on_threads(|| {
        let (sources, found_notes) = input::find(inputs, options)?;
        notes.extend(found_notes);
        let names = || sources.iter().map(|source| source.name.as_str());
        let output = Output::open(out, options.general.overwrite)?;
        let context =
            Context { exporter, options, own_options: &own_options, output: &output, progress };

        let surveyed = run_stage(progress, "reading", &sources, |number, source| {
            context.survey(number, source)
        });
        let (works, surveys): (Vec<_>, Vec<_>) =
            all_or_named(names(), surveyed)?.into_iter().unzip();
        let plan = exporter
            .plan(&names().map(str::to_owned).zip(surveys).collect::<Vec<_>>(), &own_options)?;
        notes.warnings.extend(plan.warnings.iter().cloned());

        let written = run_stage(progress, "writing", &works, |number, work| {
            context.write(work, (&plan.shared, plan.parts.get(number).unwrap_or_default()))
        });
        let (recordings, listed): (Vec<_>, Vec<_>) =
            all_or_named(names(), written)?.into_iter().unzip();

        progress.stage("finishing", 0);
        let files = Files::new(output.staging());
        let manifests: Vec<_> = listed.iter().map(|listed| listed.manifest.clone()).collect();
        exporter.commit(&Dataset::new(&files, &own_options, &plan, &manifests))?;
        let index = Index::write(
            files.root(),
            exporter.name(),
            own_options.lossy,
            &listed,
            files.measure()?,
        )?;
        if !options.general.no_verify {
            index.check_dataset(files.root(), &listed)?;
        }
        output.publish(&index)?;
        Ok(ExportReport {
            target: exporter.name().to_owned(),
            out: out.to_owned(),
            recordings,
            notes,
        })
    })
}

/// One configuration file may serve several targets, so another target's settings are only warned about.
fn options_for(exporter: &dyn Exporter, all: &ExportOptions, notes: &mut Notes) -> ExportOptions {
    let mut own = all.clone();
    own.settings.retain(|name, _| {
        let applies = exporter.settings().iter().any(|setting| setting.name == name);
        if !applies {
            notes.warn(format!("the option {name} has no effect on {}", exporter.name()));
        }
        applies
    });
    own
}
