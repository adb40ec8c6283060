//! Verifies and measures one recording.

use ca3_archive::Exported;
use ca3_core::{Ca3File, Recording};
use ca3_format::{Error, Result, Staging, in_order};
use ca3_report::{Assessment, Finding, Look, Severity, VerificationStatus as Status};
use ca3_timesync::{Alignment, Consensus, Span};
use rayon::prelude::*;

use super::chosen::Features;
use super::inputs::Inputs;
use super::links;
use crate::Options;
use crate::input::{Opened, Origin, Ours, Source};
use crate::new_file::scratch_in;

pub(super) struct Assessed {
    pub assessment: Assessment,
    /// Why there is nothing to show of it. The assessment says the same.
    pub error: Option<Error>,
}

struct Assessor<'a> {
    inputs: &'a Inputs<'a>,
    source: &'a Source,
    options: &'a Options,
    drawn_among: Option<usize>,
    found: Assessment,
}

/// `drawn_among` is the number of recordings on the page that this one is drawn for.
pub(super) fn assess(
    inputs: &Inputs<'_>,
    number: usize,
    options: &Options,
    drawn_among: Option<usize>,
) -> Assessed {
    let name = ca3_format::original_name(&inputs.sources[number].name);
    let source = inputs.sources[number].readable();
    let mut assessor =
        Assessor { inputs, source, options, drawn_among, found: Assessment::new(name) };
    let result = match &source.origin {
        Origin::Ours(ours) if !source.is_redescribed(options) => {
            assessor.export(ours, inputs.dataset_faults.get(&source.path).and_then(Option::as_ref))
        }
        _ => assessor.recording(),
    };
    let error = result.err();
    if let Some(error) = &error {
        assessor.error("unreadable", error.to_string());
    }
    // A failed verification is worth a page, even if nothing more can be read.
    let error = error.filter(|_| assessor.found.verification.status != Status::Failed);
    Assessed { assessment: assessor.found, error }
}

impl<'a> Assessor<'a> {
    fn recording(&mut self) -> Result<()> {
        let scratch = scratch_in(&std::env::temp_dir())?;
        let staged = self.source.stage(scratch.path(), self.options)?;
        let notes = staged.notes.clone();
        for loss in notes.losses {
            self.found.add(Finding::new("left-behind", Severity::Warning, loss));
        }
        let file = self.source.open(&staged)?;
        self.found.verification.hash = file.recorded_hash();
        match (&self.source.origin, &file) {
            (Origin::Ca3, Opened::File(file)) => self.verify_file(file),
            _ => {
                let verification = &mut self.found.verification;
                (verification.status, verification.source) = (Status::Hashed, "imported".into());
                verification.checked.push("It was read whole, and its hash was computed.".into());
                let why = match file {
                    Opened::Described(..) => {
                        "The options describe its streams, so that hash is new."
                    }
                    _ => "Its format records no hash to compare that with.",
                };
                verification.not_checked.push(why.into());
            }
        }
        self.inputs.streams_seen.add(file.catalog());
        let chosen = self.options.chosen_streams(&*file)?;
        let (linking, is_drawn) = ((&self.inputs.linker, self.options), self.drawn_among.is_some());
        let rows = links::rows_options(
            linking,
            &mut self.found,
            (&self.source.name, &*file, &chosen),
            is_drawn,
        )?;
        let staging = self.resolve(&file, &chosen, rows)?;
        self.measure(&staging)?;
        for warning in notes.warnings {
            let is_doubt = notes.doubts.contains(&warning);
            let severity = if is_doubt { Severity::Warning } else { Severity::Note };
            self.found.add(Finding::new("import", severity, warning));
        }
        Ok(())
    }

    /// A clock that nothing links is an error, but the page is the best place to see how far off it is.
    fn resolve<'r>(
        &mut self,
        file: &Opened,
        recording: &'r dyn Recording,
        mut options: ca3_timesync::Options,
    ) -> Result<Staging<'r>>
    where
        'a: 'r,
    {
        match self.stage(file, recording, options.clone()) {
            Err(error @ Error::Timesync(ca3_timesync::Error::UnlinkedClock { .. })) => {
                options.assume_synced = true;
                let Ok(assumed) = self.stage(file, recording, options) else { return Err(error) };
                let message = format!("{error}. The rest is measured as if there were none");
                self.error("unlinked-clock", message);
                Ok(assumed)
            }
            resolved => resolved,
        }
    }

    /// Only a recipe changes the rows. `--state` and `--action` alone choose what is drawn.
    fn stage<'r>(
        &mut self,
        file: &Opened,
        recording: &'r dyn Recording,
        options: ca3_timesync::Options,
    ) -> Result<Staging<'r>>
    where
        'a: 'r,
    {
        let (name, shaper) = (self.source.name.as_str(), &self.inputs.shaper);
        if shaper.recipe.is_empty() {
            let alignment = Alignment::resolve(recording, &options, Span::Overlap)?;
            return Ok(Staging::plain(name, recording, alignment));
        }
        let resolved = shaper.resolve(
            (name, file.hash()?),
            recording,
            options,
            Span::Overlap,
            &Consensus::default(),
        )?;
        for warning in resolved.warnings {
            self.found.add(Finding::new("notice", Severity::Note, warning));
        }
        resolved.staging
    }

    /// The timing, and then the content. Of that, only a wrong selector is an error.
    fn measure(&mut self, staging: &Staging<'_>) -> Result<()> {
        let (options, source) = (self.options, (staging.aligned(), staging.rows()));
        self.found.measure(source.0, source.1, &options.report, self.drawn_among)?;
        let look = match (options.general.no_verify, options.general.deep) {
            (true, _) if options.report.max_idle.is_none() && options.report.fail_on.is_empty() => {
                Look::Skip
            }
            (_, false) => Look::Usual,
            (_, true) => Look::Deep,
        };
        if look == Look::Skip && self.drawn_among.is_none() {
            return Ok(());
        }
        let (asked, is_given) = self.inputs.selectors(self.source, options)?;
        let features = match Features::of(staging, &asked) {
            Err(error) if is_given && error.is_usage() => return Err(error),
            features => features,
        };
        let chosen = features.as_ref().map_err(Error::to_string);
        let chosen = chosen.and_then(|it| it.chosen(staging).map_err(|error| error.to_string()));
        let chosen = chosen.or_else(|why| {
            let message = format!("the state and the action could not be examined: {why}");
            self.found.add(Finding::new("unexamined", Severity::Note, message));
            Features::None.chosen(staging)
        })?;
        self.found.examine(source, chosen, (&options.report, look), self.drawn_among);
        Ok(())
    }

    fn verify_file(&mut self, file: &Ca3File) {
        self.found.verification.source = "CA3 file".into();
        if !self.begin_checks() {
            return;
        }
        let verified = file.verify().map(|hash| self.found.verification.hash = Some(hash));
        let claim = match file.sealed_hash() {
            Some(_) => {
                "Every record matches its checksum, and the content has the hash in its seal."
            }
            None => {
                self.found.verification.status = Status::Hashed;
                "Every record matches its checksum. Its seal holds no hash to compare with."
            }
        };
        self.record(claim, verified.map_err(Error::from));
    }

    fn export(&mut self, ours: &Ours, dataset_fault: Option<&String>) -> Result<()> {
        self.found.verification.source = "export".into();
        let exported = match ours.open(&self.source.path) {
            Ok(exported) => exported,
            Err(error) => {
                self.fail(error.to_string());
                return Ok(());
            }
        };
        let manifest = exported.manifest();
        self.found.verification.source = format!("{} export", manifest.target);
        self.found.verification.hash = Some(manifest.content.hash);
        if self.begin_checks() {
            self.verify_export(ours, &exported);
            dataset_fault.into_iter().for_each(|fault| self.fail(fault.clone()));
        }
        if let Some(why) = exported.why_unreadable() {
            self.error("unreadable", format!("its timing cannot be measured: {why}"));
            return Ok(());
        }
        let omitted = manifest.omitted.join(", ");
        match exported.replay() {
            Ok(staging) => {
                if !omitted.is_empty() {
                    let message =
                        format!("--lossy left out {omitted}, so its content is unverified");
                    self.found.add(Finding::new("lossy", Severity::Warning, message));
                }
                let (linking, is_drawn) =
                    ((&self.inputs.linker, self.options), self.drawn_among.is_some());
                links::audit(
                    linking,
                    &mut self.found,
                    (&exported, Some(&manifest.plan)),
                    is_drawn,
                )?;
                self.measure(&staging)?;
            }
            Err(_) if !omitted.is_empty() => self.error(
                "lossy",
                format!(
                    "--lossy left out {omitted}, so its timing cannot be measured; use its source"
                ),
            ),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn verify_export(&mut self, ours: &Ours, exported: &Exported) {
        let (manifest, deep) = (exported.manifest(), self.options.general.deep);
        if matches!(ours, Ours::Listed(_, listed) if listed.hash != manifest.content.hash) {
            self.fail("its index lists it under another hash".into());
        }
        if let Some(why) = exported.why_unreadable() {
            let verification = &mut self.found.verification;
            if verification.status == Status::Verified {
                verification.status = Status::Unverified;
            }
            verification.not_checked.push(format!("Its content was not checked: {why}."));
        } else if manifest.omitted.is_empty() {
            let claim =
                "The recording, rebuilt from the export's own files, has the recorded hash.";
            if self.record(claim, exported.verify_content()) {
                let claim = "The rows, the timesync table and each video's frame order are what the \
                             stored plan gives.";
                if self.record(claim, exported.verify_rows(deep)) && !manifest.videos.is_empty() {
                    let verification = &mut self.found.verification;
                    match deep {
                        true => verification
                            .checked
                            .push("The decoded videos show those frames.".into()),
                        false => verification
                            .not_checked
                            .push("The videos were not decoded; --deep does that.".into()),
                    }
                }
            }
        } else {
            let verification = &mut self.found.verification;
            if verification.status == Status::Verified {
                verification.status = Status::Lossy;
            }
            let why =
                "It was exported with --lossy, so its content hash and its rows cannot be checked.";
            verification.not_checked.push(why.into());
        }
        if !manifest.files.is_empty() {
            let files = in_order(manifest.files.par_iter().map(|file| exported.check_file(file)));
            let claim = format!(
                "Its {} files have the hashes they were written with.",
                manifest.files.len()
            );
            self.record(&claim, files.map(drop));
        }
    }

    /// False if no check is wanted. Otherwise the recording is verified until a check fails.
    fn begin_checks(&mut self) -> bool {
        let verification = &mut self.found.verification;
        match self.options.general.no_verify {
            true => verification.not_checked.push("--no-verify turned all checks off.".into()),
            false => verification.status = Status::Verified,
        }
        !self.options.general.no_verify
    }

    /// Whether the check passed.
    fn record(&mut self, claim: &str, result: Result<()>) -> bool {
        match &result {
            Ok(()) => self.found.verification.checked.push(claim.to_owned()),
            Err(error) => self.fail(error.to_string()),
        }
        result.is_ok()
    }

    /// One change fails several checks, and only the first is a finding.
    fn fail(&mut self, problem: String) {
        if self.found.verification.status != Status::Failed {
            self.error("verification-failed", format!("verification failed: {problem}"));
        }
        self.found.verification.status = Status::Failed;
        self.found.verification.not_checked.push(format!("Failed: {problem}"));
    }

    fn error(&mut self, kind: &'static str, message: String) {
        self.found.add(Finding::new(kind, Severity::Error, message));
    }
}
