//! One run of a plug-in's process, of which nothing outlives the call.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use ca3_core::Cancellation;
use ca3_format::{AtPath, Result};
use serde_json::Value as Json;

use crate::program::scratch_in;
use crate::replies::{self, Replies};

const POLL: Duration = Duration::from_millis(10);
const LOOK_AT_OUTPUT: Duration = Duration::from_secs(1);
/// For the pipes to close once the group is dead. Only a process that has left the group keeps them open.
const DRAIN: Duration = Duration::from_secs(1);
const TAIL_BYTES: usize = 2000;
const TAIL_LINES: usize = 12;
/// The variables that tell a program where its temporary files go.
const TEMPORARY: &[&str] = if cfg!(windows) { &["TMPDIR", "TMP", "TEMP"] } else { &["TMPDIR"] };

pub(crate) struct Call<'a> {
    pub program: &'a Path,
    pub verb: &'a str,
    /// The last is the output.
    pub paths: &'a [PathBuf],
    pub request: Json,
    pub timeout: Duration,
}

/// The plug-in and all that it starts, which are killed when this is dropped.
struct Group {
    plugin: Option<Child>,
    /// It kills the group when its input gets a line or ends, and so even if this process is killed outright.
    guard: Option<Child>,
}

impl Call<'_> {
    /// The inner error is the program's fault, in words that follow its name.
    pub fn run(&self) -> Result<Result<Replies, String>> {
        Cancellation::check()?;
        let temporary = scratch_in(&std::env::temp_dir())?;
        // A file, since a program that does not read a pipe would block its writer.
        let request = temporary.path().join("request.json");
        std::fs::write(&request, format!("{}\n", self.request)).at(&request)?;
        let mut command = Command::new(self.program);
        command.arg(self.verb).args(self.paths);
        let folder = std::path::absolute(temporary.path()).at(temporary.path())?;
        command.envs(TEMPORARY.iter().map(|name| (name, &folder)));
        command.stdin(File::open(&request).at(&request)?);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());

        let mut group = Group::around(&mut command).at(self.program)?;
        let plugin = match command.spawn() {
            Ok(plugin) => group.plugin.insert(plugin),
            Err(error) => {
                let hint = "if it is a script, check the program that its first line names";
                return Ok(Err(format!("could not be started: {error}; {hint}")));
            }
        };
        let (lines, tail) = (replies::lines(plugin.stdout.take()), tail_of(plugin.stderr.take()));
        let mut replies = Replies::default();
        let ended = self.watch(plugin, &lines, &mut replies);
        drop(group);
        let ended = ended?.and_then(|status| {
            let end = Instant::now() + DRAIN;
            while let Some(left) = end.checked_duration_since(Instant::now())
                && let Ok(line) = lines.recv_timeout(left)
            {
                replies.take(&line)?;
            }
            Ok(status)
        });
        let printed = tail.recv_timeout(DRAIN).unwrap_or_default();
        Ok(match (replies.error.take(), ended) {
            (Some(error), _) => Err(format!("failed: {error}")),
            (None, Ok(status)) if status.success() => Ok(replies),
            (None, Ok(status)) => Err(format!("failed ({status}){printed}")),
            (None, Err(problem)) => Err(problem + &printed),
        })
    }

    fn watch(
        &self,
        plugin: &mut Child,
        lines: &Receiver<Vec<u8>>,
        replies: &mut Replies,
    ) -> Result<Result<ExitStatus, String>> {
        let (mut moved, mut looked, mut seen) = (Instant::now(), Instant::now(), None);
        loop {
            Cancellation::check()?;
            if let Some(status) = plugin.try_wait().at(self.program)? {
                return Ok(Ok(status));
            }
            match lines.recv_timeout(POLL).map(|line| replies.take(&line)) {
                Ok(Ok(true)) => moved = Instant::now(),
                Ok(Err(problem)) => return Ok(Err(problem)),
                Ok(Ok(false)) | Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL),
            }
            if looked.elapsed() > LOOK_AT_OUTPUT || moved.elapsed() > self.timeout {
                let state = self.paths.last().and_then(|output| last_change(output));
                looked = Instant::now();
                if std::mem::replace(&mut seen, state) != state {
                    moved = looked;
                } else if moved.elapsed() > self.timeout {
                    return Ok(Err(format!(
                        "made no progress for {:?}, and was stopped; if it needs longer, raise --plugin-timeout",
                        self.timeout
                    )));
                }
            }
        }
    }
}

impl Group {
    #[cfg(unix)]
    fn around(command: &mut Command) -> std::io::Result<Self> {
        use std::os::unix::process::CommandExt;

        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"]).env_clear();
        guard.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let guard = guard.spawn()?;
        command.process_group(guard.id().cast_signed());
        Ok(Self { plugin: None, guard: Some(guard) })
    }

    #[cfg(not(unix))]
    fn around(_: &mut Command) -> std::io::Result<Self> {
        Ok(Self { plugin: None, guard: None })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // A failure here means that the process has gone already.
        if let Some(plugin) = &mut self.plugin {
            let _ = plugin.kill().and_then(|()| plugin.wait());
        }
        if let Some(guard) = &mut self.guard {
            let _ = guard.stdin.take().map(|mut input| input.write_all(b"\n"));
            let _ = guard.wait();
        }
    }
}

/// The latest time of change and the size of a file, or of all in a folder.
fn last_change(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = path.symlink_metadata().ok()?;
    let inside = metadata.is_dir().then(|| path.read_dir().ok()).flatten().into_iter().flatten();
    let own = (metadata.modified().ok()?, metadata.len());
    let states = inside.flatten().filter_map(|entry| last_change(&entry.path()));
    Some(states.fold(own, |all, one| (all.0.max(one.0), all.1.saturating_add(one.1))))
}

/// The end of what a program prints, as the end of a message.
fn tail_of(pipe: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    let Some(mut pipe) = pipe else { return receiver };
    std::thread::spawn(move || {
        let (mut tail, mut piece) = (Vec::new(), [0; 1 << 14]);
        while let Ok(count @ 1..) = pipe.read(&mut piece) {
            tail.extend_from_slice(&piece[..count]);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        let text = String::from_utf8_lossy(&tail);
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        sender.send(match &lines[lines.len().saturating_sub(TAIL_LINES)..] {
            [] => String::new(),
            [line] => format!(". It printed: {line}"),
            last => format!(". Last it printed:\n  {}", last.join("\n  ")),
        })
    });
    receiver
}
