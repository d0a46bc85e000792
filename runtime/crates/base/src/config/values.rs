//! Defines the types of the values that settings take. Each value is checked once, when it is
//! parsed.

use std::path::PathBuf;
use std::str::FromStr;

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::host::HostPattern;

/// Declares enums whose variants are spelt in snake case in flags, `config.toml` and results.
///
/// The enums have plain comments, because doc comments would end up in the help and in schemas.
macro_rules! choices {
    ($($name:ident { $($variant:ident),+ })+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
        #[serde(rename_all = "snake_case")]
        #[value(rename_all = "snake_case")]
        pub enum $name {
            $($variant),+
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(out)
            }
        }
    )+};
}

choices! {
    // A tier is a set of tools to offer. Each tier includes the ones before it.
    Tier { Readonly, Standard, Full }
    // The confirmation mode says who approves a high-risk call.
    Confirm { Local, LocalOrElicit, Token, Elicit, None, NoneWithComputerUse }
    // This says whether a call that was just approved is asked about again when it is repeated.
    ConfirmRepeat { Always, Auto }
    // The network policy says whether commands and downloads reach the network.
    NetworkPolicy { Ask, Off, On }
    // The command policy says whether shell lines and any program may run. `Auto` allows that
    // where the sandbox protects `.git`.
    CommandPolicy { Auto, Any, Listed }
    // The sandbox policy says whether commands must be confined.
    SandboxPolicy { Required, Off }
    // The evidence says how far a changed file was checked. Each level is above those before it.
    Evidence { None, Parsed, Built, Tested }
    // The format says how results are written.
    Format { Text, Table, Json }
    // The verbosity says how much detail a result's text has.
    Verbosity { Compact, Full }
    // A switch is a boolean that is spelt `on` or `off`.
    Switch { On, Off }
    // The trace level says how much is recorded of each call.
    TraceLevel { Off, Basic, Detailed }
}

/// A bounded number lies between `MIN` and `MAX`, both included.
#[derive(Clone, Copy, Debug)]
pub struct BoundedNumber<const MIN: u64, const MAX: u64>(pub u64);

/// Port 0 does nothing, but the settings of earlier releases may have it.
pub type Port = BoundedNumber<0, 65_535>;

impl<'de, const MIN: u64, const MAX: u64> Deserialize<'de> for BoundedNumber<MIN, MAX> {
    fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        // A value that is no number counts as too large, so that its error names the range too.
        let number = u64::deserialize(source).unwrap_or(u64::MAX);
        Self::try_from(number).map_err(serde::de::Error::custom)
    }
}

impl<const MIN: u64, const MAX: u64> TryFrom<u64> for BoundedNumber<MIN, MAX> {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, String> {
        if (MIN..=MAX).contains(&number) {
            Ok(Self(number))
        } else {
            Err(format!("expected a number from {MIN} to {MAX}"))
        }
    }
}

impl<const MIN: u64, const MAX: u64> FromStr for BoundedNumber<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number: u64 = text.parse().unwrap_or(u64::MAX);
        Self::try_from(number)
    }
}

/// A name glob is a pattern for the names of tools, environment variables or hosts.
#[derive(Clone, Debug)]
pub struct NameGlob(GlobMatcher);

impl NameGlob {
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

impl FromStr for NameGlob {
    type Err = globset::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(Glob::new(text.trim())?.compile_matcher()))
    }
}

/// A tool prefix is text that is put before every tool's name.
#[derive(Clone, Debug, Default)]
pub struct ToolPrefix(pub String);

impl FromStr for ToolPrefix {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Model providers accept only these characters, and 64 of them in a whole name.
        let is_allowed =
            |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
        if text.len() <= 32 && text.chars().all(is_allowed) {
            Ok(Self(text.to_owned()))
        } else {
            Err("expected at most 32 letters, digits, `_` and `-`")
        }
    }
}

/// A user path is an absolute path from the settings. A leading `~` is expanded when it is parsed,
/// because clients start servers without a shell.
#[derive(Clone, Debug)]
pub struct UserPath(pub PathBuf);

impl FromStr for UserPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let path = PathBuf::from(text);
        match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => Ok(Self(home.join(rest))),
            _ if path.is_absolute() => Ok(Self(path)),
            _ => Err(format!("expected an absolute path or one below ~, not `{text}`")),
        }
    }
}

/// A named command is a command line with a name, written as `name=program argument …`.
#[derive(Clone, Debug)]
pub struct NamedCommand {
    pub name: String,
    /// The program and its arguments. The list is never empty.
    pub words: Vec<String>,
}

impl FromStr for NamedCommand {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("expected NAME=PROGRAM ARGUMENTS, not `{text}`");

        let (name, command_line) = text.split_once('=').ok_or_else(malformed)?;
        let words = shlex::split(command_line).ok_or_else(malformed)?;
        if name.is_empty() || words.is_empty() {
            return Err(malformed());
        }
        Ok(Self { name: name.trim().to_owned(), words })
    }
}

/// A language server choice is the command that the user wants for one language. Its name is that
/// of the language, or a file extension with its dot.
#[derive(Clone, Debug)]
pub struct LanguageServerChoice(pub NamedCommand);

impl LanguageServerChoice {
    /// The languages that can be named, separated by spaces. A test checks that they are those of
    /// the built-in table of servers.
    pub const LANGUAGES: &str = "astro c cpp csharp css dockerfile go html java javascript json \
        kotlin markdown php python ruby rust shell svelte typescript vue yaml";
}

impl FromStr for LanguageServerChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let command: NamedCommand = text.parse()?;
        let is_extension = command.name.starts_with('.');
        let is_language = Self::LANGUAGES.split(' ').any(|name| name == command.name);
        if is_extension || is_language {
            Ok(Self(command))
        } else {
            Err(format!("expected an extension such as .zig, or one of {}", Self::LANGUAGES))
        }
    }
}

/// Implements `Deserialize` through `FromStr`, so that `config.toml` and flags get the same checks.
macro_rules! deserialize_by_parsing {
    ($($name:ident),+) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                String::deserialize(source)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}

deserialize_by_parsing!(
    HostPattern,
    NameGlob,
    NamedCommand,
    LanguageServerChoice,
    ToolPrefix,
    UserPath
);
