//! Errors that stop a command. Each one ends in exit status 2.

/// What went wrong, and what to try next.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub cause: String,
    pub cure: String,
}

impl Error {
    pub fn new(cause: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { cause: cause.into(), cure: cure.into() }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
