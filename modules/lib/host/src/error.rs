//! One error type, which says what was being done, to what, and why it failed.

use std::io;
use std::path::Path;

use finding::Finding;
use rke2::faults;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[error("cannot {action}: {source}")]
pub struct Error {
    action: String,
    source: io::Error,
}

impl Error {
    pub fn new(action: impl Into<String>, source: io::Error) -> Self {
        Self { action: action.into(), source }
    }

    pub fn other(action: impl Into<String>, why: impl ToString) -> Self {
        Self::new(action, io::Error::other(why.to_string()))
    }

    pub fn kind(&self) -> io::ErrorKind {
        self.source.kind()
    }

    /// For an error that stops a module.
    pub fn finding(&self) -> Finding {
        match self.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                faults::HOST_RESOURCES.error(self.to_string()).remedy("Free space on that file system, and run again.")
            }
            _ => faults::HOST_ACCESS.error(self.to_string()),
        }
    }

    /// For an error that only leaves something unknown.
    pub fn unknown(&self) -> Finding {
        faults::CHECK_UNKNOWN.info(self.to_string())
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        error.finding()
    }
}

/// Adds the action and the path to an I/O error.
pub trait Context<T> {
    fn context(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn context(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::new(format!("{verb} {}", path.as_ref().display()), source.into()))
    }
}
