//! `--sync` in a check: the links are applied as an export would, or with `--max-lag` only measured.

use ca3_core::Recording;
use ca3_format::{Error, Result};
use ca3_report::{Assessment, Finding, Severity};
use ca3_timesync::Plan;

use crate::Options;
use crate::error::is_fatal;
use crate::sync::Linker;

/// The options for the rows of a recording that is no export. What stands in the way of a link is a finding.
pub(super) fn rows_options(
    (linker, options): (&Linker<'_>, &Options),
    found: &mut Assessment,
    (name, whole, chosen): (&str, &dyn Recording, &dyn Recording),
    is_drawn: bool,
) -> Result<ca3_timesync::Options> {
    if options.report.max_lag.is_some() {
        audit((linker, options), found, (whole, None), is_drawn)?;
        return Ok(options.timesync_for(chosen));
    }
    linker.rows_options(name, whole, chosen).or_else(|error| {
        unsettled(found, error)?;
        Ok(options.timesync_for(chosen))
    })
}

/// Measures the lag that remains in a recording, or in an export under its plan.
pub(super) fn audit(
    (linker, options): (&Linker<'_>, &Options),
    found: &mut Assessment,
    (whole, plan): (&dyn Recording, Option<&Plan>),
    is_drawn: bool,
) -> Result<()> {
    let links = linker.audit(whole, plan).unwrap_or_else(|error| vec![Err(error)]);
    if links.is_empty() && options.report.max_lag.is_some() {
        let message = "it lacks the streams that --sync names, so no lag was measured";
        found.add(Finding::new("unsettled-link", Severity::Error, message));
    }
    for link in links {
        match link {
            Ok(link) => found.add_lag(&link, &options.report, is_drawn),
            Err(error) => unsettled(found, error)?,
        }
    }
    Ok(())
}

fn unsettled(found: &mut Assessment, error: Error) -> Result<()> {
    if error.is_usage() || is_fatal(&error) {
        return Err(error);
    }
    found.add(Finding::new("unsettled-link", Severity::Error, error.to_string()));
    Ok(())
}
