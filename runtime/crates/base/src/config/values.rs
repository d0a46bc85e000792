//! The values that settings take. Each is checked once, where it is parsed.

use std::path::PathBuf;
use std::str::FromStr;

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    Tier { Readonly, Standard, Full }
    Confirm { Local, Token, Elicit, None, NoneWithComputerUse }
    ConfirmRepeat { Always, Auto }
    NetworkPolicy { Ask, Off, On }
    SandboxPolicy { Required, Off }
    Format { Text, Table, Json }
    Verbosity { Compact, Full }
    Switch { On, Off }
    TraceLevel { Off, Basic, Detailed }
}

/// A number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u64")]
pub struct Within<const MIN: u64, const MAX: u64>(pub u64);

impl<const MIN: u64, const MAX: u64> TryFrom<u64> for Within<MIN, MAX> {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, String> {
        if (MIN..=MAX).contains(&number) {
            Ok(Self(number))
        } else {
            Err(format!("expected a number from {MIN} to {MAX}"))
        }
    }
}

impl<const MIN: u64, const MAX: u64> FromStr for Within<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().unwrap_or(u64::MAX).try_into()
    }
}

/// A glob over names of tools or variables.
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

#[derive(Clone, Debug, Default)]
pub struct ToolPrefix(pub String);

impl FromStr for ToolPrefix {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Model providers accept only these characters, and 64 of them in a whole name.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        if text.len() <= 32 && text.chars().all(is_plain) {
            Ok(Self(text.to_owned()))
        } else {
            Err("expected at most 32 letters, digits, `_` and `-`")
        }
    }
}

/// An absolute path. Clients start servers without a shell, so `~` is expanded here.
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

/// A command line under a name: `name=program argument …`.
#[derive(Clone, Debug)]
pub struct NamedCommand {
    pub name: String,
    /// Never empty.
    pub words: Vec<String>,
}

impl FromStr for NamedCommand {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (name, line) = text.split_once('=')?;
            let words = shlex::split(line).filter(|words| !words.is_empty() && !name.is_empty())?;
            Some(Self { name: name.trim().to_owned(), words })
        };
        parse().ok_or_else(|| format!("expected NAME=PROGRAM ARGUMENTS, not `{text}`"))
    }
}

/// A language server under the name of a language, or of an extension with its dot.
#[derive(Clone, Debug)]
pub struct ServerChoice(pub NamedCommand);

impl ServerChoice {
    pub const LANGUAGES: &str = "c cpp css dockerfile go html java javascript json markdown php \
        python rust shell typescript vue yaml";
}

impl FromStr for ServerChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let command: NamedCommand = text.parse()?;
        if command.name.starts_with('.')
            || Self::LANGUAGES.split(' ').any(|name| name == command.name)
        {
            Ok(Self(command))
        } else {
            Err(format!("expected an extension such as .zig, or one of {}", Self::LANGUAGES))
        }
    }
}

macro_rules! deserialize_by_parsing {
    ($($name:ident),+) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                String::deserialize(source)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}

deserialize_by_parsing!(NameGlob, NamedCommand, ServerChoice, ToolPrefix, UserPath);
