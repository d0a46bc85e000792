//! Turns a rename whose places are known into byte edits.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_grammars::Shorthand;
use workgate_workspace::text::Text;
use workgate_workspace::{ByteEdit, WorkspacePath};

use super::{same_length_text, word_offsets};

// This says whether a rename fails because of uncertain places, changes them or leaves them. The
// doc comment below is part of a tool's schema.
/// What becomes of the places that may or may not mean the symbol.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UncertainPlacePolicy {
    #[default]
    Refuse,
    Include,
    Skip,
}

/// A renaming is a prepared rename: the old and new names, and the places to change in each file.
pub struct Renaming {
    pub old: String,
    pub new: String,
    pub(super) files: BTreeMap<WorkspacePath, FileRenaming>,
    /// Remarks for the caller, such as which uncertain places were changed or left.
    pub notes: Vec<String>,
}

/// This holds the places that a rename changes in one file.
///
/// A place is identified by its index among the occurrences of the old name. Unlike an offset, that
/// index stays valid when another rename changes the file first.
pub(super) struct FileRenaming {
    /// The hash of the content in which the places were found.
    pub hash: Hash,
    /// The number of times that the old name occurs in that content, whatever it means there.
    pub(crate) occurrence_count: usize,
    /// The indexes of the occurrences to change. Where an occurrence is a shorthand, as in
    /// `Point { x }`, the value says whether its key or its value is renamed.
    pub places: BTreeMap<usize, Option<Shorthand>>,
}

impl FileRenaming {
    /// Returns the edits to a text, or `None` if that has another number of occurrences by now.
    pub(super) fn edits(&self, source: &str, old: &str, new: &str) -> Option<Vec<ByteEdit>> {
        let starts: Vec<_> = word_offsets(source, old).collect();
        if starts.len() != self.occurrence_count {
            return None;
        }

        let edits = self.places.iter().map(|(index, shorthand)| {
            let name = starts[*index]..starts[*index] + old.len();
            let (range, spelling) = match shorthand {
                Some(shorthand) => shorthand.spell_out(source, name, new),
                None => (name, new.to_owned()),
            };
            ByteEdit { range, replacement: spelling.into() }
        });
        Some(edits.collect())
    }
}

impl Renaming {
    /// Returns the files to edit, each with the hash of the content in which its places were found.
    pub fn files(&self) -> impl Iterator<Item = (&WorkspacePath, Hash)> {
        self.files.iter().map(|(path, file)| (path, file.hash))
    }

    /// Returns the edits for one of [`Self::files`], given its present text.
    pub fn edits_in(&self, path: &WorkspacePath, text: &Text) -> Result<Vec<ByteEdit>> {
        text.check_new_text(self.new.as_bytes())?;
        let edits = self.files[path].edits(&same_length_text(&text.body), &self.old, &self.new);
        edits.ok_or_else(|| self.out_of_order(path))
    }

    /// Builds the error for a rename that comes too late in its patch.
    fn out_of_order(&self, path: &WorkspacePath) -> Error {
        Error::new(
            Code::Conflict,
            format!("an earlier rename changed the places where `{}` occurs in {path}", self.old),
            "Make the two changes in separate calls.",
        )
    }
}
