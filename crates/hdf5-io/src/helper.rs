//! The helper process, in which a crash or an endless loop of the library does no harm.
//!
//! Its standard input is a socket. It sends one byte when it is ready, and again after each file.
//! A request is the seconds for one step, the length of a path, and the path.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, Stdio};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use ca3_core::Cancellation;
use ca3_format::{AtPath, Error, Result};

use crate::error::of_system;
use crate::queue::lock;
use crate::{ffi, trial};

/// Set in the environment of a process that is started as a helper.
const ROLE: &str = "CA3_HDF5_HELPER";
/// How long a helper may run on after a cancellation.
const POLL: Duration = Duration::from_millis(50);

static COMMAND: OnceLock<(PathBuf, Vec<OsString>)> = OnceLock::new();
/// A helper serves many files, one at a time. It ends when its socket closes.
static IDLE: Mutex<Vec<Helper>> = Mutex::new(Vec::new());

/// How the library failed.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Failure {
    Crashed,
    Stuck,
}

/// Has every file tried first in a process that this command starts. That process must call this function
/// too, which there does the trials and never returns.
pub fn use_helper(program: PathBuf, arguments: Vec<OsString>) {
    if std::env::var_os(ROLE).is_some() {
        let _ = serve();
        process::exit(0);
    }
    COMMAND.get_or_init(|| (program, arguments));
}

fn serve() -> io::Result<()> {
    ffi::close_inherited_files();
    ffi::die_quietly();
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    loop {
        socket.write_all(&[0])?;
        let mut head = [[0; 4]; 2];
        socket.read_exact(head.as_flattened_mut())?;
        let [seconds, length] = head.map(u32::from_le_bytes);
        let mut path = vec![0; length as usize];
        socket.read_exact(&mut path)?;
        let path = PathBuf::from(OsString::from_vec(path));
        if catch_unwind(|| trial::walk(&path, &|| ffi::allow_seconds(seconds))).is_err() {
            process::abort();
        }
    }
}

/// How a helper fails on a file, with `seconds` of processor time for each step. `None` if it gets
/// through, or if the program names no helper.
pub(crate) fn failure_on(path: &Path, seconds: u32) -> Result<Option<Failure>> {
    let Some((program, arguments)) = COMMAND.get() else { return Ok(None) };
    let used = std::iter::from_fn(|| lock(&IDLE).pop()).find_map(Helper::if_usable);
    match used.map(|helper| helper.try_file(path, seconds)).transpose()? {
        // An earlier file may have damaged its memory, so only the crash of a fresh one counts.
        None | Some(Some(Failure::Crashed)) => {}
        Some(verdict) => return Ok(verdict),
    }
    let mut fresh = Helper::start(program, arguments)
        .map_err(|error| untried(path, &format!("{} did not start: {error}", program.display())))?;
    if !fresh.answers(path)? {
        return Err(untried(path, &format!("{} ended before it was ready", program.display())));
    }
    fresh.try_file(path, seconds)
}

/// The machine's fault, which says nothing for or against the file.
fn untried(path: &Path, why: &str) -> Error {
    let problem =
        format!("it could not be tried in a helper process ({why}); run the command again");
    of_system(path, problem, libc::ECHILD)
}

struct Helper {
    child: Child,
    socket: UnixStream,
    /// The process that started it. A forked copy of that one needs helpers of its own.
    parent: u32,
}

impl Helper {
    fn start(program: &Path, arguments: &[OsString]) -> io::Result<Self> {
        let (socket, its_end) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL))?;
        let child = Command::new(program)
            .args(arguments)
            .env(ROLE, "1")
            .stdin(OwnedFd::from(its_end))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C reaches it as a cancellation instead.
            .process_group(0)
            .spawn()?;
        Ok(Self { child, socket, parent: process::id() })
    }

    fn if_usable(mut self) -> Option<Self> {
        (self.parent == process::id() && matches!(self.child.try_wait(), Ok(None))).then_some(self)
    }

    fn try_file(mut self, path: &Path, seconds: u32) -> Result<Option<Failure>> {
        let name = std::path::absolute(path).at(path)?.into_os_string().into_vec();
        let head = [seconds, name.len() as u32].map(u32::to_le_bytes);
        let is_sent = self.socket.write_all(&[head.as_flattened(), &name].concat()).is_ok();
        if is_sent && self.answers(path)? {
            lock(&IDLE).push(self);
            return Ok(None);
        }
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        let status = self.child.wait().at(path)?;
        match status.signal() {
            Some(libc::SIGXCPU) => Ok(Some(Failure::Stuck)),
            Some(signal) if ffi::CRASHES.contains(&signal) => Ok(Some(Failure::Crashed)),
            _ => Err(untried(path, &format!("it was ended by {status}"))),
        }
    }

    /// Waits for its byte. `false` if it has ended instead.
    fn answers(&mut self, path: &Path) -> Result<bool> {
        loop {
            match self.socket.read(&mut [0]) {
                Ok(count) => return Ok(count > 0),
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock | ErrorKind::Interrupted => Cancellation::check()?,
                    ErrorKind::ConnectionReset => return Ok(false),
                    _ => return Err(error).at(path),
                },
            }
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        if self.parent == process::id() {
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}
