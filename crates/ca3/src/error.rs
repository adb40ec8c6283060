//! The error of a command, and which errors stop a whole batch.

use std::io;

use ca3_format::Error as FormatError;

/// The result of a command.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command failed: one line for each recording that did.
#[derive(Debug)]
pub struct Error {
    /// With the recording's name, where the error would not tell it.
    failures: Vec<(Option<String>, FormatError)>,
    /// Where the failures do not tell it.
    kind: Option<ErrorKind>,
    advice: Option<String>,
}

/// What kind of failure an [`Error`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option is wrong or missing.
    Usage,
    /// An export is not what its manifest says.
    Mismatch,
    /// A job cannot be committed until more of its shards have run.
    Unfinished,
    /// Anything else: a file that is damaged or cannot be written, a recording that does not fit.
    Failed,
}

impl Error {
    /// Its kind. Failures of several kinds are [`ErrorKind::Failed`].
    pub fn kind(&self) -> ErrorKind {
        let all =
            |test: fn(&FormatError) -> bool| self.failures.iter().all(|(_, error)| test(error));
        self.kind.unwrap_or(match (all(FormatError::is_usage), all(FormatError::is_mismatch)) {
            (true, _) => ErrorKind::Usage,
            (_, true) => ErrorKind::Mismatch,
            _ => ErrorKind::Failed,
        })
    }

    pub(crate) fn unfinished(problem: String) -> Self {
        Self { kind: Some(ErrorKind::Unfinished), ..FormatError::Unfit(problem).into() }
    }

    /// The same with what to do about it as a whole. Since other recordings were fine, it is a plain failure.
    pub(crate) fn with_advice(self, advice: String) -> Self {
        Self { advice: Some(advice), kind: Some(ErrorKind::Failed), ..self }
    }

    /// What to do about the failures together, which is not part of their text.
    pub fn advice(&self) -> Option<&str> {
        self.advice.as_deref().or_else(|| remedy_for_shortage(self.system_error()?))
    }

    /// The system's own error, where one of its calls failed.
    pub fn system_error(&self) -> Option<&io::Error> {
        self.failures.iter().find_map(|(_, error)| error.system_error())
    }

    /// The failures of some recordings, which are `several` or the only one.
    pub(crate) fn of_recordings(
        failures: impl IntoIterator<Item = (String, FormatError)>,
        several: bool,
    ) -> Self {
        let named = |(name, error): (String, FormatError)| {
            let needs_name = match error.unshared() {
                FormatError::Unfit(_) => true,
                FormatError::Misfit { .. } => false,
                // These name a file or a stream by themselves.
                _ => several,
            };
            (needs_name.then_some(name), error)
        };
        Self { failures: failures.into_iter().map(named).collect(), kind: None, advice: None }
    }

    /// Puts before each mistake in the options the words that `place` has for its keys.
    #[doc(hidden)]
    pub fn located(mut self, place: impl Fn(&[String]) -> Option<String>) -> Self {
        for (_, error) in &mut self.failures {
            if let FormatError::Recipe(mistake) = error.unshared()
                && let Some(place) = place(mistake.keys())
            {
                *error = mistake.clone().in_file(place).into();
            }
        }
        self
    }

    /// Wrong usage, in words.
    pub fn usage(problem: impl Into<String>) -> Self {
        FormatError::Usage(problem.into()).into()
    }
}

/// All the values, or an error that names every recording that failed.
pub(crate) fn all_or_named<'a, T>(
    names: impl IntoIterator<Item = &'a str>,
    results: Vec<ca3_format::Result<T>>,
) -> Result<Vec<T>> {
    let several = results.len() > 1;
    let (mut values, mut failures) = (Vec::new(), Vec::new());
    for (name, result) in names.into_iter().zip(results) {
        match result {
            Ok(value) => values.push(value),
            Err(error) => failures.push((name.to_owned(), error)),
        }
    }
    ca3_core::Cancellation::check()?;
    if failures.is_empty() { Ok(values) } else { Err(Error::of_recordings(failures, several)) }
}

/// Whether an error is the machine's or the store's, so that leaving the recording out would be wrong.
pub(crate) fn is_fatal(error: &FormatError) -> bool {
    match error.unshared() {
        FormatError::Recording(ca3_core::Error::File {
            path,
            problem: ca3_core::ContainerError::Io(_),
        }) if crate::store::is_url(path) => true,
        other => other.is_environmental(),
    }
}

/// No answer in place of an error that is not fatal.
pub(crate) fn unless_damaged<T>(result: ca3_format::Result<T>) -> ca3_format::Result<Option<T>> {
    result.map(Some).or_else(|error| if is_fatal(&error) { Err(error) } else { Ok(None) })
}

/// The remedy, if the machine has run out of something.
fn remedy_for_shortage(error: &io::Error) -> Option<&'static str> {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            Some("free some space on that disk, and run the same command again")
        }
        io::ErrorKind::FileTooLarge => {
            Some("write to a file system that takes larger files, or raise `ulimit -f`")
        }
        _ if cfg!(unix) && matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
            Some("raise `ulimit -n`, or lower --jobs")
        }
        _ => None,
    }
}

impl From<FormatError> for Error {
    fn from(error: FormatError) -> Self {
        Self { failures: vec![(None, error)], kind: None, advice: None }
    }
}

impl From<ca3_recipe::Mistake> for Error {
    fn from(mistake: ca3_recipe::Mistake) -> Self {
        FormatError::from(mistake).into()
    }
}

impl From<ca3_core::Error> for Error {
    fn from(error: ca3_core::Error) -> Self {
        FormatError::from(error).into()
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // One mistake in a recipe is met in every recording.
        let is_same = |a: &FormatError, b: &FormatError| matches!((a, b), (FormatError::Recipe(a), FormatError::Recipe(b)) if a == b);
        for (position, alike) in self.failures.chunk_by(|a, b| is_same(&a.1, &b.1)).enumerate() {
            let (name, error) = &alike[0];
            f.write_str(if position > 0 { "\n" } else { "" })?;
            match name {
                Some(name) if alike.len() > 1 => {
                    write!(f, "recording {name} and {} more: {error}", alike.len() - 1)?
                }
                Some(name) => write!(f, "recording {name}: {error}")?,
                None => write!(f, "{error}")?,
            }
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    /// The first failure.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.failures.first().map(|(_, error)| error.unshared() as _)
    }
}
