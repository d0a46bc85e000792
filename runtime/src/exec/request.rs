//! Describes a command as a caller asks for it, and refuses what could never run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use workgate_base::config::{CommandPolicy, Settings};
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::wording;
use workgate_sandbox::Overlay;
use workgate_workspace::WorkspacePath;

use crate::approval::risk;

/// The kernel's limit on the size of one argument.
const MAX_ARGUMENT_BYTES: usize = 128 << 10;
/// A safe share of the kernel's limit on all arguments and variables together.
const MAX_COMMAND_LINE_BYTES: usize = 1 << 20;

/// The words that a shell would act on, and that a program merely gets as arguments.
const SHELL_OPERATORS: [&str; 9] = ["&&", "||", "|", ";", ">", ">>", "<", "2>&1", "&"];

/// A `CommandRequest` is a command as a caller asks for it, before anything has been checked.
#[derive(Clone, Default)]
pub struct CommandRequest {
    /// The program's name or path, then its arguments. For a shell line, it is the line alone.
    pub words: Vec<String>,
    pub is_shell_line: bool,
    /// Workgate's own commands that the shell runs before a line. They are not shown as part of it.
    pub prologue: String,
    pub cwd: WorkspacePath,
    pub variables: BTreeMap<String, String>,
    pub input: Input,
    pub wants_network: bool,
    pub lifetime: Lifetime,
    /// With an overlay, the command sees the files in that, and changes no others.
    pub overlay: Option<Arc<Overlay>>,
    /// The id of the turn that the command belongs to, if the caller knows that.
    pub turn: Option<String>,
}

/// The input says what a command reads.
#[derive(Clone)]
pub enum Input {
    /// The command gets this text, and more later if its input stays open.
    Text { text: Option<String>, stays_open: bool },
    /// The command reads the runtime's own standard input, and its output is passed on too.
    Attached,
}

/// The lifetime says how long a command may run, and whether anybody waits for it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Lifetime {
    Limited(Duration),
    /// Somebody waits for the command, however long it takes.
    #[default]
    Unlimited,
    /// The command is a server, which runs until it is stopped.
    Background,
}

/// Returns the names on the allow-list: the defaults, and those that the user added.
pub fn allowed_commands(settings: &Settings) -> BTreeSet<&str> {
    let added = settings.allow_command.iter().map(String::as_str);
    risk::DEFAULT_COMMANDS.into_iter().chain(added).collect()
}

impl Default for Input {
    fn default() -> Self {
        Self::Text { text: None, stays_open: false }
    }
}

impl CommandRequest {
    /// Returns a hash that is equal for requests that would do the same thing, however long their
    /// callers are willing to wait.
    pub fn key(&self) -> Hash {
        let parts =
            (&self.words, &self.cwd, &self.variables, self.input_text(), self.wants_network);
        let place = if self.overlay.is_some() { " in an overlay" } else { "" };
        Hash::of(format!("{parts:?}{place}"))
    }

    /// Returns the command as a person would type it into a shell.
    pub fn line(&self) -> String {
        let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let mut parts = Vec::new();
        if !self.cwd.is_root() {
            parts.push(format!("cd {} &&", quote(&self.cwd.to_string())));
        }
        parts.extend(self.variables.iter().map(|(name, value)| format!("{name}={}", quote(value))));
        if self.is_shell_line {
            parts.extend(self.words.clone());
        } else {
            parts.extend(self.words.iter().map(|word| quote(word)));
        }
        parts.join(" ")
    }

    pub(super) fn input_text(&self) -> Option<&str> {
        match &self.input {
            Input::Text { text, .. } => text.as_deref(),
            Input::Attached => None,
        }
    }

    /// Returns a warning if an argument looks as if it was meant for a shell.
    pub(super) fn note_on_operators(&self) -> Option<String> {
        // `find -exec` ends with `;`, and `expr` and `test` compare with `<` and `>`.
        let has_own_operators = ["find", "expr", "test", "["].contains(&self.words[0].as_str());
        let is_operator = |word: &&String| SHELL_OPERATORS.contains(&word.as_str());
        let operator = self.words[1..].iter().find(is_operator).filter(|_| !has_own_operators)?;
        Some(format!(
            "No shell read `{operator}`: {} got it as an argument. A shell line goes in `command` \
             alone, without `args`.",
            self.words[0]
        ))
    }

    /// Refuses a program that is not on the allow-list.
    pub(super) fn check_is_listed(&self, settings: &Settings) -> Result<()> {
        let name = &self.words[0];
        let allowed = allowed_commands(settings);
        if allowed.contains(name.as_str()) && !name.contains('/') {
            return Ok(());
        }

        let first_word = name.split_whitespace().next().unwrap_or_default();
        let bare = Path::new(first_word).file_name().unwrap_or_default().to_string_lossy();
        let mut hint = if allowed.contains(&*bare) {
            format!(
                "There is no shell. Pass command: \"{bare}\", by name, and each argument in `args`."
            )
        } else {
            format!(
                "To list, read, search or edit files, use the other tools. Allowed: {}. The user \
                 can add more with --allow-command.",
                wording::list(allowed)
            )
        };
        if settings.commands != CommandPolicy::Listed {
            hint += " The list applies to remote callers, and where no sandbox protects .git.";
        }
        Err(Error::new(
            Code::CommandNotAllowed,
            format!("`{name}` is not an allowed command"),
            hint,
        ))
    }

    /// Refuses arguments and variables that no program could be given.
    pub(super) fn check_texts(&self) -> Result<()> {
        if self.words[0].trim().is_empty() {
            return Err(Error::invalid("`command` is empty", "Give a shell line, or a program."));
        }

        let texts = || {
            self.words.iter().chain(self.variables.iter().flat_map(|(name, value)| [name, value]))
        };
        let is_invalid_name = |name: &String| {
            name.is_empty()
                || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
        };
        if texts().any(|text| text.contains('\0')) || self.variables.keys().any(is_invalid_name) {
            return Err(Error::invalid(
                "an argument or variable holds a NUL, or a variable's name is not a plain word",
                "Check `args` and `env`.",
            ));
        }
        if texts().any(|text| text.len() >= MAX_ARGUMENT_BYTES)
            || texts().map(String::len).sum::<usize>() > MAX_COMMAND_LINE_BYTES
        {
            let message = "an argument has 128 KiB or more, or all together more than 1 MiB";
            return Err(Error::new(
                Code::TooLarge,
                message,
                "Pass long input through `stdin` or a file.",
            ));
        }
        Ok(())
    }
}
