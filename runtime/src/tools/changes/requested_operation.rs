//! Checks one of the `operations` of `apply_patch`, and turns it into edits of a plan.

use workgate_code::index::SymbolQuery;
use workgate_code::refactor::{Placement, Renamer, Renaming, SymbolEdit, UncertainPlacePolicy};
use workgate_history::edit::{PatchAction, PatchOperation, Plan, changed_meanwhile};
use workgate_workspace::text;

use crate::tools::prelude::*;

// One operation as the caller writes it. Some clients reject unions in a schema, so this one struct
// has the fields of every kind of operation.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequestedOperation {
    op: RequestedOperationKind,
    path: Option<String>,
    content: Option<String>,
    search: Option<String>,
    replacement: Option<String>,
    #[serde(default)]
    replace_all: bool,
    from: Option<String>,
    to: Option<String>,
    #[serde(default)]
    overwrite: bool,
    #[serde(default)]
    recursive: bool,
    symbol: Option<String>,
    line: Option<u32>,
    new_name: Option<String>,
    /// For places that may not mean the symbol.
    #[serde(default)]
    possible: UncertainPlacePolicy,
    /// From read_file; CONFLICT if the file has changed since.
    expected_sha256: Option<String>,
    encoding: Option<String>,
}

// What an operation does. This decides which of its other fields it takes.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum RequestedOperationKind {
    Write,
    Replace,
    Delete,
    Move,
    Mkdir,
    ReplaceSymbol,
    InsertBeforeSymbol,
    InsertAfterSymbol,
    RenameSymbol,
}

/// An operation whose fields have been checked, and which is ready to be applied to a plan.
pub enum PreparedOperation {
    /// An operation that the editor carries out by itself.
    Plain(PatchOperation),
    /// The rename of a symbol, whose places in all files have been found.
    Rename {
        renaming: Renaming,
        /// The path that the caller named, to which `expected_sha256` applies.
        path: WorkspacePath,
        expected_sha256: Option<String>,
        encoding: Option<String>,
    },
}

impl RequestedOperation {
    /// Checks that the operation has the fields of its kind. Each text field that is used is taken
    /// out of `self`, so that whatever remains can be refused.
    pub fn prepare(mut self, call: &Call<'_>) -> Result<PreparedOperation> {
        let given_path = match self.op {
            RequestedOperationKind::Move => required(self.from.take(), "from")?,
            _ => required(self.path.take(), "path")?,
        };
        let path = call.workspace().path(&given_path)?;
        let expected_sha256 = self.expected_sha256.take().filter(|hash| !hash.is_empty());
        let encoding = self.encoding.take().filter(|label| !label.is_empty());

        let action = match self.op {
            RequestedOperationKind::Write => PatchAction::Write {
                content: required(self.content.take(), "content")?,
                overwrite: self.overwrite,
            },
            RequestedOperationKind::Replace => PatchAction::Replace {
                search: required(self.search.take(), "search")?,
                replacement: required(self.replacement.take(), "replacement")?,
                replace_all: self.replace_all,
            },
            RequestedOperationKind::Delete => PatchAction::Delete { recursive: self.recursive },
            RequestedOperationKind::Move => PatchAction::Move {
                to: call.workspace().path(&required(self.to.take(), "to")?)?,
                overwrite: self.overwrite,
            },
            RequestedOperationKind::Mkdir => PatchAction::MakeFolder,
            RequestedOperationKind::ReplaceSymbol => self.take_splice(&path, Placement::Instead)?,
            RequestedOperationKind::InsertBeforeSymbol => {
                self.take_splice(&path, Placement::Before)?
            }
            RequestedOperationKind::InsertAfterSymbol => {
                self.take_splice(&path, Placement::After)?
            }
            RequestedOperationKind::RenameSymbol => {
                let renaming = self.into_renaming(call, &given_path)?;
                return Ok(PreparedOperation::Rename { renaming, path, expected_sha256, encoding });
            }
        };

        self.refuse_unused_fields()?;
        Ok(PreparedOperation::Plain(PatchOperation { path, action, expected_sha256, encoding }))
    }

    /// Makes the action that puts `content` before a symbol, after it, or in its place.
    fn take_splice(&mut self, path: &WorkspacePath, placement: Placement) -> Result<PatchAction> {
        let splice = SymbolEdit {
            path: path.clone(),
            symbol: required(self.symbol.take(), "symbol")?,
            line: self.symbol_line(),
            placement,
            content: required(self.content.take(), "content")?,
        };
        Ok(PatchAction::EditBytes(Box::new(move |text| Ok(vec![splice.edit_in(text)?]))))
    }

    /// Finds the places to rename. That may wait for a language server, so it is done before the
    /// write lock is taken.
    fn into_renaming(mut self, call: &Call<'_>, given_path: &str) -> Result<Renaming> {
        let symbol = required(self.symbol.take(), "symbol")?;
        let new_name = required(self.new_name.take(), "newName")?;
        self.refuse_unused_fields()?;

        let (within, _) = call.workspace().resolve_existing(Some(given_path))?;
        let wanted = SymbolQuery { symbol: &symbol, within: &within, line: self.symbol_line() };
        let renamer = Renamer {
            index: &call.project.index,
            servers: &call.project.language_servers,
            context: call.context(),
        };
        renamer.prepare(wanted, &new_name, self.possible)
    }

    /// Returns the line that tells symbols of one name apart. A `line` of 0 counts as unset.
    fn symbol_line(&self) -> Option<u32> {
        self.line.filter(|line| *line > 0)
    }

    /// Fails if a text field is left, since a field that would be ignored shows that the caller
    /// meant something else.
    fn refuse_unused_fields(&self) -> Result<()> {
        let fields = [
            ("path", &self.path),
            ("content", &self.content),
            ("search", &self.search),
            ("replacement", &self.replacement),
            ("from", &self.from),
            ("to", &self.to),
            ("symbol", &self.symbol),
            ("newName", &self.new_name),
        ];
        for (name, value) in fields {
            if value.as_ref().is_some_and(|text| !text.is_empty()) {
                return Err(Error::invalid(
                    format!("this op does not take `{name}`"),
                    "The tool's description lists the fields of each op.",
                ));
            }
        }
        Ok(())
    }
}

impl PreparedOperation {
    /// Adds the operation to a plan to which the `earlier` ones have been applied.
    pub fn apply(&self, plan: &mut Plan<'_>, earlier: &[Self]) -> Result<()> {
        match self {
            Self::Plain(operation) => operation.apply(plan),
            Self::Rename { renaming, path, expected_sha256, encoding } => {
                plan.expect_hash(path, expected_sha256.as_deref())?;

                // Renames of other names leave this one's places valid. Other edits may not.
                let follows_only_renames =
                    earlier.iter().all(|operation| matches!(operation, Self::Rename { .. }));
                if !follows_only_renames {
                    check_earlier_changes(plan, renaming)?;
                }
                apply_rename(plan, renaming, encoding.as_deref())
            }
        }
    }
}

/// Fails if an earlier operation changed a file in which the old name occurs, since the rename's
/// places were found on disk.
fn check_earlier_changes(plan: &mut Plan<'_>, renaming: &Renaming) -> Result<()> {
    for path in plan.changed_paths() {
        let bytes = plan.read(&path).ok();
        let text = bytes.as_deref().and_then(text::readable);
        renaming.check_earlier_change(&path, text.as_deref())?;
    }
    Ok(())
}

fn apply_rename(plan: &mut Plan<'_>, renaming: &Renaming, encoding: Option<&str>) -> Result<()> {
    for (path, hash) in renaming.files() {
        // The places were found before the write lock was taken, so the file may have changed.
        if plan.hash_on_disk(path)? != Some(hash) {
            return Err(changed_meanwhile(path));
        }
        plan.edit_bytes(path, encoding, |text| renaming.edits_in(path, text))?;
    }

    for note in &renaming.notes {
        plan.note(note.clone());
    }
    Ok(())
}
