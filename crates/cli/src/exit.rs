//! How a run ends, and what it says on standard error. The exit codes are grep's.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use crate::progress;

/// How a command ended, if it ran to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It did its job or, if it searches, found something.
    Success = 0,
    /// It searched and found nothing.
    NoMatch = 1,
    /// It failed, in whole or in part, and has said why.
    Failure = 2,
}

impl Outcome {
    /// The outcome of a search.
    pub fn matched(any: bool) -> Self {
        if any { Self::Success } else { Self::NoMatch }
    }
}

/// Reports a command's error, if it has one, and gives the exit code.
pub fn code_for(result: anyhow::Result<Outcome>) -> ExitCode {
    let outcome = match result {
        Ok(outcome) => outcome,
        // The reader, such as `head`, has all that it wants.
        Err(error) if is_closed_pipe(&error) => Outcome::Success,
        Err(error) => {
            note(format_args!("{error:#}"));
            Outcome::Failure
        }
    };
    ExitCode::from(outcome as u8)
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(message: impl Display) {
    progress::suspend(|| {
        let _ = writeln!(io::stderr(), "bloomline: {message}");
    });
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let io_error = match cause.downcast_ref() {
            Some(bloomline::Error::Io(inner)) => Some(inner),
            _ => cause.downcast_ref::<io::Error>(),
        };
        io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    })
}
