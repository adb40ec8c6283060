//! The commands, as functions and as programs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ca3::{Options, Quiet};
use ca3_cli::{Config, Program};
use pyo3::prelude::*;
use serde_json::Value as Json;

use crate::error::{Result, usage};
use crate::threads::interruptibly;

/// Runs a command with options as JSON, and gives its report as JSON.
#[pyfunction]
pub(crate) fn command(
    py: Python<'_>,
    name: &str,
    inputs: Vec<PathBuf>,
    out: PathBuf,
    options: &str,
    config: Option<PathBuf>,
) -> Result<String> {
    // The file's own inputs and output give way to the arguments, as they do to those of a command.
    let (config, given) =
        (config.as_deref().map(Config::read).transpose()?, serde_json::from_str::<Json>(options)?);
    let options = &Config::under(config.as_ref(), &given)?;
    let locate = |error| config.iter().fold(error, |error, config| config.locate(error, &given));
    let first = inputs.first().ok_or_else(|| usage("no input was given"))?;
    interruptibly(py, || {
        Ok(match name {
            "export" => serde_json::to_string(
                &ca3::export(&inputs, &out, options, &Quiet).map_err(locate)?,
            )?,
            "import" => serde_json::to_string(
                &ca3::import(&inputs, &out, options, &Quiet).map_err(locate)?,
            )?,
            "verify" => serde_json::to_string(&ca3::verify(first, options, &Quiet)?)?,
            "recover" => serde_json::to_string(&ca3::recover(first, &out, options)?)?,
            "report" => serde_json::to_string(
                &ca3::report(&inputs, &out, options, &Quiet).map_err(locate)?,
            )?,
            "check" => {
                serde_json::to_string(&ca3::check(&inputs, options, &Quiet).map_err(locate)?)?
            }
            "sync" => serde_json::to_string(&ca3::sync(&inputs, options, &Quiet).map_err(locate)?)?,
            "init" => serde_json::to_string(&ca3::init(&inputs, options, &Quiet)?)?,
            "plan" => serde_json::to_string(
                &ca3::job::plan(&inputs, &out, options, &Quiet).map_err(locate)?,
            )?,
            "commit" => serde_json::to_string(&ca3::job::commit(first, options, &Quiet)?)?,
            _ => return Err(usage(format!("there is no command {name:?}"))),
        })
    })
}

/// Runs one shard of a job, and gives its report as JSON.
#[pyfunction]
pub(crate) fn run_shard(
    py: Python<'_>,
    out: PathBuf,
    shard: &str,
    options: &str,
) -> Result<String> {
    let (shard, options) = (shard.parse()?, &Options::from_json(serde_json::from_str(options)?)?);
    interruptibly(py, || Ok(serde_json::to_string(&ca3::job::run(&out, shard, options, &Quiet)?)?))
}

/// Runs one of the three programs, and gives its exit code.
#[pyfunction]
pub(crate) fn program(py: Python<'_>, name: &str, arguments: Vec<OsString>) -> u8 {
    let program = match name {
        "ca3-export" => Program::Export,
        "ca3-import" => Program::Import,
        _ => Program::Ca3,
    };
    find_plugins_beside(py, |sys| sys.getattr("argv")?.get_item(0));
    py.detach(|| ca3_cli::run(program, [name.into()].into_iter().chain(arguments)))
}

/// An environment that is not activated has its plug-ins beside its interpreter and its commands. `program` takes
/// the path of one from `sys`, where an embedded interpreter has none.
pub(crate) fn find_plugins_beside<'py>(
    py: Python<'py>,
    program: impl FnOnce(Bound<'py, PyModule>) -> PyResult<Bound<'py, PyAny>>,
) {
    let path = py.import("sys").and_then(program).ok().and_then(|it| it.extract::<PathBuf>().ok());
    let Some(folder) = path.as_deref().and_then(Path::parent) else { return };
    ca3_plugin::also_look_in(folder);
    // There, only a virtual environment has its interpreter among its commands.
    if cfg!(windows) {
        ca3_plugin::also_look_in(&folder.join("Scripts"));
    }
}

/// Names the command in whose process HDF5 files are tried first. There, it does the trials and exits.
#[pyfunction]
#[cfg_attr(not(all(unix, feature = "hdf5")), allow(unused_variables))]
pub(crate) fn use_helper(program: PathBuf, arguments: Vec<OsString>) {
    #[cfg(all(unix, feature = "hdf5"))]
    ca3_hdf5_io::use_helper(program, arguments);
}
