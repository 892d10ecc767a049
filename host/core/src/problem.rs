use std::fmt;

use serde::Serialize;

/// An error that the user can act on: a stable code, the cause, and the way out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub code: &'static str,
    pub message: String,
    pub hint: String,
}

impl Problem {
    pub fn new(code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    pub fn code_of(error: &anyhow::Error) -> Option<&'static str> {
        error.downcast_ref::<Self>().map(|problem| problem.code)
    }

    /// An error on one line, with its way out if it has one.
    pub fn explain(error: &anyhow::Error) -> String {
        let hint = error.downcast_ref::<Self>().map(|problem| format!("; {}", problem.hint));
        format!("{error:#}{}", hint.unwrap_or_default())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
