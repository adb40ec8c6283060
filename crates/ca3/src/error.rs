use ca3_format::Error as FormatError;

/// The result of a command.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command failed: one line for each recording that did.
#[derive(Debug)]
pub struct Error {
    /// With the recording's name, where the error would not tell it.
    failures: Vec<(Option<String>, FormatError)>,
}

/// What kind of failure an [`Error`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option is wrong or missing.
    Usage,
    /// An export is not what its manifest says.
    Mismatch,
    /// Anything else: a file that is damaged or cannot be written, a recording that does not fit.
    Failed,
}

impl Error {
    /// Its kind. Failures of several kinds are [`ErrorKind::Failed`].
    pub fn kind(&self) -> ErrorKind {
        let all =
            |test: fn(&FormatError) -> bool| self.failures.iter().all(|(_, error)| test(error));
        match (all(FormatError::is_usage), all(FormatError::is_mismatch)) {
            (true, _) => ErrorKind::Usage,
            (_, true) => ErrorKind::Mismatch,
            _ => ErrorKind::Failed,
        }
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
            Err(error) => {
                // The other kinds name a file or a stream by themselves.
                let needs_name = several || matches!(error, FormatError::Unfit(_));
                failures.push((needs_name.then(|| name.to_owned()), error));
            }
        }
    }
    if failures.is_empty() { Ok(values) } else { Err(Error { failures }) }
}

impl From<FormatError> for Error {
    fn from(error: FormatError) -> Self {
        Self { failures: vec![(None, error)] }
    }
}

impl From<ca3_core::Error> for Error {
    fn from(error: ca3_core::Error) -> Self {
        FormatError::from(error).into()
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (position, (name, error)) in self.failures.iter().enumerate() {
            f.write_str(if position > 0 { "\n" } else { "" })?;
            match name {
                Some(name) => write!(f, "recording {name}: {error}")?,
                None => write!(f, "{error}")?,
            }
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
