//! Defines the runtime's one error type. It has a code for programs, and a message and a hint for
//! whoever must act on it.

use std::{fmt, io};

/// This is the standard `Result`, with Workgate's [`Error`] as the default error type.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A code says what kind of failure an [`Error`] is, so that a program can react without reading
/// the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Code {
    InvalidArguments,
    NotFound,
    OutsideWorkspace,
    ProtectedPath,
    SecretFile,
    BinaryFile,
    TooLarge,
    AlreadyExists,
    NoMatch,
    Ambiguous,
    Conflict,
    NotARepository,
    CommandNotAllowed,
    NetworkDisabled,
    SandboxUnavailable,
    ApprovalUnavailable,
    ApprovalDenied,
    ApprovalPending,
    ConfirmationRequired,
    LspUnavailable,
    TaskActive,
    Io,
    Internal,
}

/// An error describes a failure to the caller, who is usually a model.
#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    /// What went wrong.
    pub message: String,
    /// What the caller can do about it.
    pub hint: String,
    /// The question to put to the user. Only [`Code::ConfirmationRequired`] comes with one.
    pub question: Option<Box<ConfirmationQuestion>>,
}

/// A confirmation question is what a `CONFIRMATION_REQUIRED` error asks of the user. Unlike the
/// error's message, it is neither redacted nor shortened.
#[derive(Clone, Debug)]
pub struct ConfirmationQuestion {
    pub text: String,
    /// The `confirmToken` with which the call can be repeated once the user agrees.
    pub token: String,
}

impl Code {
    /// The code as callers see it.
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidArguments => "INVALID_ARGUMENTS",
            Self::NotFound => "NOT_FOUND",
            Self::OutsideWorkspace => "OUTSIDE_WORKSPACE",
            Self::ProtectedPath => "PROTECTED_PATH",
            Self::SecretFile => "SECRET_FILE",
            Self::BinaryFile => "BINARY_FILE",
            Self::TooLarge => "TOO_LARGE",
            Self::AlreadyExists => "ALREADY_EXISTS",
            Self::NoMatch => "NO_MATCH",
            Self::Ambiguous => "AMBIGUOUS",
            Self::Conflict => "CONFLICT",
            Self::NotARepository => "NOT_A_REPOSITORY",
            Self::CommandNotAllowed => "COMMAND_NOT_ALLOWED",
            Self::NetworkDisabled => "NETWORK_DISABLED",
            Self::SandboxUnavailable => "SANDBOX_UNAVAILABLE",
            Self::ApprovalUnavailable => "APPROVAL_UNAVAILABLE",
            Self::ApprovalDenied => "APPROVAL_DENIED",
            Self::ApprovalPending => "APPROVAL_PENDING",
            Self::ConfirmationRequired => "CONFIRMATION_REQUIRED",
            Self::LspUnavailable => "LSP_UNAVAILABLE",
            Self::TaskActive => "TASK_ACTIVE",
            Self::Io => "IO",
            Self::Internal => "INTERNAL",
        }
    }
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into(), question: None }
    }

    /// Makes the error for a wrong argument or setting.
    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Code::InvalidArguments, message, hint)
    }

    /// Makes the error for a bug in Workgate itself.
    pub fn internal(cause: impl fmt::Display) -> Self {
        let hint = "This is a fault in Workgate. Tell the user, and try another way.";
        Self::new(Code::Internal, cause.to_string(), hint)
    }

    /// Wraps an error that the operating system gave while working on `subject`, which is usually a
    /// path. The kind of the error selects the code and the hint.
    pub fn io(subject: impl fmt::Display, cause: &io::Error) -> Self {
        use io::ErrorKind::*;

        let (code, hint) = match cause.kind() {
            NotFound => (Code::NotFound, "Check the path."),
            NotADirectory => (Code::NotFound, "Part of the path is a file, not a folder."),
            InvalidFilename => (Code::InvalidArguments, "Use a shorter, ordinary name."),
            StorageFull | QuotaExceeded => (Code::Io, "Ask the user to free some disk space."),
            PermissionDenied | ReadOnlyFilesystem => {
                (Code::Io, "Ask the user to check its permissions.")
            }
            _ => (Code::Io, "Try again, and tell the user if it keeps failing."),
        };
        Self::new(code, format!("{subject}: {cause}"), hint)
    }

    /// Says which part of a larger request failed, by putting `part` before the message.
    ///
    /// For example, `error.within("config.toml")` turns "budget: expected a number" into
    /// "config.toml: budget: expected a number". The code and the hint stay the same.
    pub fn within(mut self, part: impl fmt::Display) -> Self {
        self.message = format!("{part}: {}", self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.code.name();
        write!(out, "{code}: {}\nhint: {}", self.message, self.hint)?;
        if let Some(question) = &self.question {
            write!(out, "\nconfirmToken: {}", question.token)?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// This extension trait turns the result of a system call into a [`Result`] whose error says what
/// the call was about.
///
/// An `io::Error` does not name the file that it concerns. So there is no `From` conversion, and
/// callers write `File::open(path).about(path.display())?` to get a message such as "notes.txt: No
/// such file or directory".
pub trait About<T> {
    /// Converts a failure with [`Error::io`], naming `subject` in its message.
    fn about(self, subject: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> About<T> for Result<T, E> {
    fn about(self, subject: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::io(subject, &cause.into()))
    }
}
