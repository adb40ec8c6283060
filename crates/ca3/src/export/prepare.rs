//! How every command begins: it takes its output, ends a publication that was interrupted there, and plans.

use std::path::{Path, PathBuf};

use super::base::Base;
use super::planning::{self, Planned, Purpose};
use super::request::Request;
use super::{archives, publishing, repeated};
use crate::index::{self, Index};
use crate::work::{Access, DECISION, Output, WORK_FOLDER};
use crate::{Error, Result, input};

pub(super) fn prepare(
    request: &Request,
    paths: &[PathBuf],
    output: &mut Output,
    purpose: Purpose,
) -> Result<Planned> {
    let general = &request.options.general;
    output.check_ours()?;
    archives::choose(request.options, output)?;
    archives::check_target(request.exporter, output)?;
    check_not_own_input(request, paths, output)?;
    let is_untouched = !general.overwrite
        && !general.append
        && output.exists(index::FILE_NAME)?
        && output.children(WORK_FOLDER)?.is_empty()
        && !output.root().join(WORK_FOLDER).exists();
    let mut replaces = general.overwrite;
    if purpose != Purpose::Preview && !is_untouched {
        output.lock(Access::Alone)?;
        // If this is that command again, its overwrite is now done. If not, it goes on to replace the result.
        if publishing::resume(output)? && replaces {
            match prepare_on(Base::read(output, false)?, request, paths, output, purpose) {
                Ok(prepared) if prepared.failed.is_empty() => return Ok(prepared),
                _ => ca3_core::Cancellation::check()?,
            }
        }
    } else if output.exists(DECISION)? {
        replaces = true;
    }
    prepare_on(Base::read(output, replaces)?, request, paths, output, purpose)
}

fn prepare_on(
    base: Base,
    request: &Request,
    paths: &[PathBuf],
    output: &Output,
    purpose: Purpose,
) -> Result<Planned> {
    let mut planned = planning::plan(base, request, paths, output, purpose)?;
    let Planned { plan, inputs, memory, base, failed, .. } = &mut planned;
    if !base.may_grow(request) {
        repeated::refuse_new(request, output, plan, inputs, failed)?;
    } else if !plan.works.is_empty() {
        base.check_unedited(request, output)?;
        if purpose == Purpose::Export {
            plan.save(output)?;
            memory.send(output)?;
        }
    }
    Ok(planned)
}

/// An export that replaces its own input must keep all of it.
fn check_not_own_input(request: &Request, paths: &[PathBuf], output: &Output) -> Result<()> {
    let general = &request.options.general;
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let index = general.overwrite.then(|| Index::read(output.root()).ok()).flatten().flatten();
    let lacks_archive =
        index.is_some_and(|it| input::is_read_without_archive(&it, request.options));
    let keeps_less = general.keep_going || request.options.proves_less().is_some() || lacks_archive;
    match paths
        .iter()
        .find(|path| general.overwrite && keeps_less && real(path).starts_with(real(output.root())))
    {
        Some(path) => Err(Error::usage(format!(
            "{} would be replaced by an export that may hold less of it; choose another folder{}",
            path.display(),
            if lacks_archive { ", or give its --archive" } else { "" }
        ))),
        None => Ok(()),
    }
}
