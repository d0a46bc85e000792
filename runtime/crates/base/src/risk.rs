//! The terms in which a risky action is put to a person. Whoever plans an action describes it with
//! these, and the runtime's `approval` module decides about it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::hash::Hash;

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
    /// Declares an outcome that Workgate did not see.
    RecordChange,
    /// Looks at the screen, or sends input to other programs.
    ComputerUse,
}

/// High as soon as it has any category.
#[derive(Clone, Debug, Default)]
pub struct Risk {
    categories: BTreeSet<Category>,
    /// What is being judged, in a line for the audit record.
    pub subject: String,
}

/// What a person is shown instead of the call.
#[derive(Clone, Default)]
pub struct Consequences {
    pub effects: Vec<String>,
    /// Of the files that the effects were worked out from.
    pub state: Hash,
    pub is_undoable: bool,
    pub command: Option<String>,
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
    /// Of doing both.
    pub fn and(self, other: Self) -> Self {
        let join =
            |texts: [Option<String>; 2]| texts.into_iter().flatten().reduce(|a, b| a + "\n" + &b);
        Self {
            effects: [self.effects, other.effects].concat(),
            state: Hash::of([self.state.0, other.state.0].concat()),
            is_undoable: self.is_undoable && other.is_undoable,
            command: join([self.command, other.command]),
            diff: join([self.diff, other.diff]),
        }
    }
}

impl std::fmt::Display for Category {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}
