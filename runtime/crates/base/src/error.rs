//! The one error type: a code for programs, and a message and a hint for whoever must act on it.

use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: String,
    pub question: Option<Box<Question>>,
}

/// What `CONFIRMATION_REQUIRED` asks. Unlike the message, it is neither redacted nor shortened.
#[derive(Clone, Debug)]
pub struct Question {
    pub text: String,
    pub token: String,
}

impl Code {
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

    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Code::InvalidArguments, message, hint)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        let hint = "This is a fault in Workgate. Tell the user, and try another way.";
        Self::new(Code::Internal, cause.to_string(), hint)
    }

    /// An error of the operating system while working on `subject`.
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

    /// Says which part of a larger request failed.
    pub fn within(mut self, part: impl fmt::Display) -> Self {
        self.message = format!("{part}: {}", self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.code.name();
        write!(out, "{code}: {}\nhint: {}", self.message, self.hint)?;
        match &self.question {
            Some(question) => write!(out, "\nconfirmToken: {}", question.token),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// Names the subject of a failed system call.
pub trait About<T> {
    fn about(self, subject: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> About<T> for Result<T, E> {
    fn about(self, subject: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::io(subject, &cause.into()))
    }
}
