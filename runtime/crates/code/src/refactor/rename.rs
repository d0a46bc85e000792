//! Turns a rename whose places are known into byte edits.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_grammars::Shorthand;
use workgate_workspace::text::Text;
use workgate_workspace::{ByteEdit, WorkspacePath};

use super::{as_source, occurrences};

/// What becomes of the places that may or may not mean the symbol.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Uncertain {
    #[default]
    Refuse,
    Include,
    Skip,
}

pub struct Renaming {
    pub old: String,
    pub(super) new: String,
    pub(super) files: BTreeMap<WorkspacePath, FileRenaming>,
    pub notes: Vec<String>,
}

/// Places are counted among the occurrences of the name, which other renames leave as they are.
pub struct FileRenaming {
    pub hash: Hash,
    pub occurrences: usize,
    pub places: BTreeMap<usize, Option<Shorthand>>,
}

impl Renaming {
    /// The files to edit, each with the hash of the content in which its places were found.
    pub fn files(&self) -> impl Iterator<Item = (&WorkspacePath, Hash)> {
        self.files.iter().map(|(path, file)| (path, file.hash))
    }

    /// The places were found on disk, so an earlier operation of the same patch must not have
    /// touched them or made new ones. `text` is what that operation has left in the file.
    pub fn check_earlier_change(&self, path: &WorkspacePath, text: Option<&str>) -> Result<()> {
        let has_the_name = text.is_some_and(|text| occurrences(text, &self.old).next().is_some());
        if has_the_name || self.files.contains_key(path) {
            return Err(self.out_of_order(path));
        }
        Ok(())
    }

    /// The edits of one of [`Self::files`], given its present text.
    pub fn edits_in(&self, path: &WorkspacePath, text: &Text) -> Result<Vec<ByteEdit>> {
        let Self { old, new, .. } = self;
        text.accept(new.as_bytes())?;

        let file = &self.files[path];
        let starts: Vec<_> = occurrences(&as_source(&text.body), old).collect();
        if starts.len() != file.occurrences {
            return Err(self.out_of_order(path));
        }

        let mut edits = Vec::new();
        for (ordinal, shorthand) in &file.places {
            let spelling = match shorthand {
                None => new.clone(),
                Some(Shorthand::Key) => format!("{new}: {old}"),
                Some(Shorthand::Value) => format!("{old}: {new}"),
            };
            let start = starts[*ordinal];
            edits.push(ByteEdit { range: start..start + old.len(), replacement: spelling.into() });
        }
        Ok(edits)
    }

    fn out_of_order(&self, path: &WorkspacePath) -> Error {
        Error::new(
            Code::Conflict,
            format!("an earlier operation changed {path}, where `{}` occurs", self.old),
            "Put the rename first, and write the later operations with the new name.",
        )
    }
}
