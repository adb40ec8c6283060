//! Running the ffmpeg program.
//!
//! It runs in a scratch folder and is given fixed file names there, so that no user's path has to
//! be quoted in a filter or can be taken for an option.

pub(crate) mod encoder;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use ca3_core::Cancellation;
use tempfile::TempDir;

use crate::codec::Coding;
use crate::{Error, Result, VideoCodec};

/// Enough for ffmpeg's description of a file, or for its last complaints.
const LOG_KEPT: usize = 1 << 22;
/// How long ffmpeg may run on after a cancellation.
const PATIENCE: Duration = Duration::from_millis(50);

/// A temporary folder inside `parent`, or else in the system's place for them.
pub(crate) fn scratch(parent: Option<&Path>) -> Result<TempDir> {
    let parent = match parent {
        Some(parent) if parent.as_os_str().is_empty() => PathBuf::from("."),
        Some(parent) => parent.to_owned(),
        None => std::env::temp_dir(),
    };
    tempfile::Builder::new().prefix(".ca3-video-").tempdir_in(&parent).map_err(Error::io(&parent))
}

/// `path` in the form that ffmpeg can only take for a local file.
pub(crate) fn file_url(path: &Path) -> Result<OsString> {
    let mut url = OsString::from("file:");
    url.push(std::path::absolute(path).map_err(Error::io(path))?);
    Ok(url)
}

/// Writes what ffmpeg reads from its standard input.
pub(crate) type Input<'a> = &'a mut dyn FnMut(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;

/// One run of ffmpeg.
pub(crate) struct Ffmpeg {
    command: Command,
    /// Completes "ffmpeg is needed to".
    purpose: String,
    output: Option<io::PipeWriter>,
}

/// Has `write` run ffmpeg into a pipe, while `read` empties that on another thread.
pub(crate) fn streamed<T: Send>(
    purpose: &str,
    write: impl FnOnce(io::PipeWriter) -> Result<()>,
    read: impl FnOnce(&mut io::PipeReader) -> T + Send,
) -> Result<T> {
    let (mut reader, writer) =
        io::pipe().map_err(|error| Error::FfmpegIo { purpose: purpose.to_owned(), error })?;
    std::thread::scope(|scope| {
        let reading = scope.spawn(move || read(&mut reader));
        let written = write(writer);
        let result = reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        written.map(|()| result)
    })
}

impl Ffmpeg {
    pub fn new(purpose: &str, folder: &Path) -> Self {
        let program = std::env::var_os("CA3_FFMPEG").filter(|program| !program.is_empty());
        let mut program = PathBuf::from(program.unwrap_or_else(|| "ffmpeg".into()));
        if program.components().count() > 1 {
            program = std::path::absolute(&program).unwrap_or(program);
        }
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .env("AV_LOG_FORCE_NOCOLOR", "1")
            .env("SVT_LOG", "1")
            .env_remove("FFREPORT");
        // Every thread of ours may start one, so each takes only a few for decoding and filtering.
        let threads = rayon::current_num_threads().min(4).to_string();
        command.args([
            "-nostdin",
            "-nostats",
            "-y",
            "-filter_threads",
            &threads,
            "-threads",
            &threads,
        ]);
        Self { command, purpose: purpose.to_owned(), output: None }
    }

    /// Where `pipe:1` goes.
    pub fn writing_to(self, pipe: io::PipeWriter) -> Self {
        Self { output: Some(pipe), ..self }
    }

    /// Adds the words of `arguments`, none of which holds a space.
    pub fn words(mut self, arguments: &str) -> Self {
        self.command.args(arguments.split_whitespace());
        self
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    /// Runs to the end. Success returns the errors that ffmpeg reported and went on from.
    pub fn run(mut self, input: Option<Input>) -> Result<String> {
        let purpose = self.purpose.clone();
        let output = self.output.take().map_or_else(Stdio::null, Stdio::from);
        let outcome = self.words("-hide_banner -loglevel error").finish(input, output)?;
        // Before version 6, ffmpeg can report a failed write and still exit with 0.
        let complaints =
            ["No space left", "quota exceeded", "Error writing trailer", "Error closing file"];
        if outcome.status.success() && !complaints.iter().any(|words| outcome.log.contains(words)) {
            return Ok(outcome.log);
        }
        Err(match outcome.system_error() {
            Some(error) => Error::FfmpegIo { purpose, error },
            None => Error::Ffmpeg { purpose, problem: outcome.last_words() },
        })
    }

    /// Runs to the end, and returns what ffmpeg says, whether it succeeds or not.
    pub fn ask(self) -> Result<Outcome> {
        self.finish(None, Stdio::piped())
    }

    /// Starts it, with its log in a pipe.
    pub fn spawn(&mut self, input: Stdio, output: Stdio) -> Result<Running> {
        let spawned = self.command.stdin(input).stdout(output).stderr(Stdio::piped()).spawn();
        spawned.map(Running).map_err(|error| {
            let program = Path::new(self.command.get_program()).display();
            let problem = match error.kind() {
                io::ErrorKind::NotFound => format!("the program \"{program}\" was not found"),
                _ => format!("the program \"{program}\" does not start ({error})"),
            };
            Error::FfmpegMissing { purpose: self.purpose.clone(), problem }
        })
    }

    fn finish(mut self, input: Option<Input>, output: Stdio) -> Result<Outcome> {
        let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
        let child = self.spawn(stdin, output)?;
        let failed = |error| Error::FfmpegIo { purpose: self.purpose.clone(), error };
        std::thread::scope(|scope| {
            // Dropped before the scope waits for the reader, which ends only when the child does.
            let mut child = child;
            let stderr = child.0.stderr.take();
            let (sender, ended) = mpsc::channel();
            scope.spawn(move || sender.send(tail(stderr)));
            if let (Some(input), Some(mut stdin)) = (input, child.0.stdin.take()) {
                let mut is_closed = false;
                let fed = input(&mut |bytes| {
                    Cancellation::check()?;
                    stdin.write_all(bytes).inspect_err(|_| is_closed = true).map_err(failed)
                });
                // If ffmpeg stopped reading, its own words say why.
                if !is_closed {
                    fed?;
                }
            }
            let output = tail(child.0.stdout.take());
            let log = loop {
                match ended.recv_timeout(PATIENCE) {
                    Err(RecvTimeoutError::Timeout) => Cancellation::check()?,
                    log => break log.unwrap_or_default(),
                }
            };
            Ok(Outcome { status: child.0.wait().map_err(failed)?, output, log })
        })
    }
}

/// How a run ended.
pub(crate) struct Outcome {
    status: std::process::ExitStatus,
    pub output: String,
    pub log: String,
}

impl Outcome {
    /// The failure of the system that ffmpeg reports, which it does only in words.
    fn system_error(&self) -> Option<io::Error> {
        const FAILURES: [(&str, io::ErrorKind); 5] = [
            ("No space left on device", io::ErrorKind::StorageFull),
            ("quota exceeded", io::ErrorKind::QuotaExceeded),
            ("File too large", io::ErrorKind::FileTooLarge),
            ("Read-only file system", io::ErrorKind::ReadOnlyFilesystem),
            ("Permission denied", io::ErrorKind::PermissionDenied),
        ];
        let is_told = |words| self.log.lines().any(|line| line.trim_end().ends_with(words));
        let (_, kind) = FAILURES.into_iter().find(|failure| is_told(failure.0))?;
        // Each system numbers its errors in its own way. Number 1 is a vaguer kind of denial.
        (2..2000).map(io::Error::from_raw_os_error).find(|error| error.kind() == kind)
    }

    pub fn last_words(&self) -> String {
        let lines: Vec<_> =
            self.log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        match &lines[lines.len().saturating_sub(4)..] {
            [] => format!("it ended with {}", self.status),
            last => last.join("; "),
        }
    }
}

/// A child that does not outlive this value.
pub(crate) struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Reads to the end, and keeps the last part.
fn tail(pipe: Option<impl Read>) -> String {
    let mut kept = Vec::new();
    if let Some(mut pipe) = pipe {
        while pipe
            .by_ref()
            .take(LOG_KEPT as u64)
            .read_to_end(&mut kept)
            .is_ok_and(|count| count > 0)
        {
            kept.drain(..kept.len().saturating_sub(LOG_KEPT));
        }
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// What the installed ffmpeg can do.
pub(crate) struct Abilities {
    /// Those of the codecs that are written.
    encoders: Vec<(String, VideoCodec)>,
    /// That release brought `-fps_mode`, and a rate factor for SVT-AV1.
    pub before_5_1: bool,
}

impl Abilities {
    /// Asks ffmpeg the first time.
    pub fn get(purpose: &str) -> Result<&'static Self> {
        static KNOWN: std::sync::OnceLock<Abilities> = std::sync::OnceLock::new();
        static ASKING: Mutex<()> = Mutex::new(());
        let _alone = ASKING.lock();
        if let Some(known) = KNOWN.get() {
            return Ok(known);
        }
        let outcome = Ffmpeg::new(purpose, Path::new(".")).words("-encoders").ask()?;
        if !outcome.status.success() {
            return Err(Error::Ffmpeg {
                purpose: purpose.to_owned(),
                problem: outcome.last_words(),
            });
        }
        let encoders = outcome.output.lines().filter_map(|line| {
            let name = line.split_whitespace().nth(1)?;
            let codec = line.trim_end().strip_suffix(')')?.rsplit_once("(codec ")?.1;
            Some((name.to_owned(), VideoCodec::of(Coding::from_name(codec))?))
        });
        // Builds from a repository carry no release number, but every build names its libraries.
        let version = outcome.log.lines().find_map(|line| {
            let mut numbers = line.trim().strip_prefix("libavcodec")?.split('.');
            let mut number = || numbers.next()?.trim().parse::<u32>().ok();
            Some((number()?, number()?))
        });
        let before_5_1 = version.is_some_and(|version| version < (59, 37));
        Ok(KNOWN.get_or_init(|| Self { encoders: encoders.collect(), before_5_1 }))
    }

    /// What an encoder writes, if there is one of this name.
    pub fn codec_of(&self, name: &str) -> Option<VideoCodec> {
        self.encoders.iter().find(|known| known.0 == name).map(|known| known.1)
    }

    /// Completes "This ffmpeg has".
    pub fn encoders_in_words(&self) -> String {
        let of_codec = |codec: VideoCodec| {
            let own = self.encoders.iter().filter(|known| known.1 == codec);
            let names = own.map(|known| &known.0[..]).collect::<Vec<_>>().join(", ");
            format!("for {codec}: {}", if names.is_empty() { "none" } else { &names })
        };
        [VideoCodec::H264, VideoCodec::Hevc, VideoCodec::Av1].map(of_codec).join("; ")
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_is_the_systems_own_error() {
        let arguments = "-f lavfi -i color=size=16x16:duration=1 -f rawvideo /dev/full";
        let outcome = Ffmpeg::new("write", Path::new(".")).words(arguments).run(None);
        assert!(
            matches!(&outcome, Err(Error::FfmpegIo { error, .. }) if error.raw_os_error() == Some(28)),
            "{outcome:?}"
        );
    }
}
