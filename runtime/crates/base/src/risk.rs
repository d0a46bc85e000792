//! Defines the terms in which a risky action is put to a person. The code that plans an action
//! describes it with these types, and the runtime's `approval` module decides about it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::hash::Hash;

// A category is one reason why an action needs approval. Doc comments here feed the JSON schema.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    DependencyChange,
    DestructiveCommand,
    /// A patch, restore or undo that overrides a guard, or whose old content cannot be kept.
    DestructiveChange,
    NetworkAccess,
    /// Publishes or pushes something.
    RemoteChange,
    /// Makes git, or the user's editor, shell or agent, run a program.
    CodeExecution,
    /// Signs with the user's key.
    Signing,
    /// Declares an outcome that Workgate did not see.
    RecordChange,
    /// Looks at the screen, or sends input to other programs.
    ComputerUse,
}

/// A risk lists the reasons why an action needs approval. It is high as soon as it has any
/// category.
#[derive(Clone, Debug, Default)]
pub struct Risk {
    categories: BTreeSet<Category>,
    /// The action that is being judged, in one line for the audit record.
    pub subject: String,
}

/// The consequences of an action are what a person is shown when asked to approve it, in place of
/// the raw call.
#[derive(Clone, Default)]
pub struct Consequences {
    /// What the action would do, in words.
    pub effects: Vec<String>,
    /// A hash of the state of the files that the effects were worked out from. An approval holds
    /// only while this stays the same.
    pub state_hash: Hash,
    pub is_undoable: bool,
    /// The command line, if the action runs a command.
    pub command: Option<String>,
    /// A diff of the changes, if there is one to show.
    pub diff: Option<String>,
}

impl Risk {
    pub fn new(subject: impl Into<String>, categories: impl IntoIterator<Item = Category>) -> Self {
        Self { categories: categories.into_iter().collect(), subject: subject.into() }
    }

    pub fn is_high(&self) -> bool {
        !self.categories.is_empty()
    }

    pub fn has(&self, category: Category) -> bool {
        self.categories.contains(&category)
    }

    pub fn is_destructive(&self) -> bool {
        self.has(Category::DestructiveCommand) || self.has(Category::DestructiveChange)
    }

    pub fn categories(&self) -> Vec<Category> {
        self.categories.iter().copied().collect()
    }
}

impl Consequences {
    /// The consequences of doing both this action and the other.
    pub fn combined_with(self, other: Self) -> Self {
        Self {
            effects: [self.effects, other.effects].concat(),
            state_hash: Hash::of([self.state_hash.0, other.state_hash.0].concat()),
            is_undoable: self.is_undoable && other.is_undoable,
            command: join_lines(self.command, other.command),
            diff: join_lines(self.diff, other.diff),
        }
    }
}

impl std::fmt::Display for Category {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// Joins two texts with a line break, or returns the only one that is there.
fn join_lines(first: Option<String>, second: Option<String>) -> Option<String> {
    match (first, second) {
        (Some(first), Some(second)) => Some(format!("{first}\n{second}")),
        (first, second) => first.or(second),
    }
}
