//! Checks one of the `operations` of `apply_patch`, and does what of its work needs no lock.

use workgate_code::index::{FileOverlay, SymbolQuery};
use workgate_code::refactor::{Placement, Renamer, Renaming, SymbolEdit, UncertainPlacePolicy};
use workgate_history::edit::{
    CellEdit, ExpectedMatches, PatchAction, PatchOperation, Replacement, WideReplacement,
};
use workgate_workspace::LastLink;
use workgate_workspace::notebook::is_notebook;
use workgate_workspace::search::PathPatterns;

use super::prepared_operation::{PreparedOperation, overlay_after};
use crate::tools::prelude::*;

// One operation as the caller writes it. Some clients reject unions in a schema, so this one struct
// has the fields of every kind of operation. A number that is 0 counts as unset.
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
    #[serde(default)]
    regex: bool,
    #[serde(default)]
    patterns: Vec<String>,
    #[serde(default)]
    exclude_patterns: Vec<String>,
    #[serde(default)]
    expected_count: usize,
    from: Option<String>,
    to: Option<String>,
    #[serde(default)]
    overwrite: bool,
    #[serde(default)]
    recursive: bool,
    #[serde(default)]
    update_imports: bool,
    symbol: Option<String>,
    line: Option<u32>,
    /// From 1.
    cell: Option<usize>,
    cell_type: Option<CellType>,
    new_name: Option<String>,
    /// For places that may not mean the symbol.
    #[serde(default)]
    possible: UncertainPlacePolicy,
    /// From read_file; CONFLICT if the file has changed since.
    expected_sha256: Option<String>,
    encoding: Option<String>,
}

// What an operation does. This decides which of its other fields it takes.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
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
    InsertCell,
}

// The kind of a new cell of a notebook.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CellType {
    Code,
    Markdown,
}

impl RequestedOperation {
    /// Checks that the operation has the fields of its kind. Each field that is used is taken out
    /// of `self`, so that whatever remains can be refused.
    pub fn prepare(
        mut self,
        call: &Call<'_>,
        earlier: &[PreparedOperation],
    ) -> Result<PreparedOperation> {
        use RequestedOperationKind as Kind;

        if self.op == Kind::Replace && !self.patterns.is_empty() {
            return self.into_wide_replacement(call);
        }
        let given_path = match self.op {
            Kind::Move => required(self.from.take(), "from")?,
            _ => required(self.path.take(), "path")?,
        };
        let path = call.workspace().path(&given_path)?;
        let (expected_sha256, encoding) = (self.expected_sha256.take(), self.encoding.take());

        if self.cell.take_if(|number| *number == 0).is_some() && is_notebook(&path) {
            let hint = "For the whole file, leave `cell` out.";
            return Err(Error::invalid("cells count from 1", hint));
        }
        if self.op == Kind::Replace && given_path.contains('*') && !call.workspace().exists(&path) {
            let hint = "Give a glob in `patterns`, without `path`.";
            return Err(Error::new(Code::NotFound, format!("there is no file {path}"), hint));
        }

        let action = match self.op {
            Kind::Write => self.take_write(&given_path)?,
            Kind::Replace => PatchAction::Replace {
                replacement: self.take_replacement()?,
                expected: self.take_expected_matches(self.replace_all),
                cell: self.cell.take(),
            },
            Kind::Delete => match self.cell.take() {
                Some(number) => PatchAction::EditCell(CellEdit::Remove { number }),
                None => PatchAction::Delete { recursive: self.recursive },
            },
            Kind::Move => {
                let to = required(self.to.take(), "to")?;
                if call.workspace().stamp(&path)?.is_some_and(|stamp| stamp.is_file()) {
                    refuse_folder_name(&to)?;
                }
                PatchAction::Move { to: call.workspace().path(&to)?, overwrite: self.overwrite }
            }
            Kind::Mkdir => PatchAction::MakeFolder,
            Kind::ReplaceSymbol => self.take_splice(&path, Placement::Instead)?,
            Kind::InsertBeforeSymbol => self.take_splice(&path, Placement::Before)?,
            Kind::InsertAfterSymbol => self.take_splice(&path, Placement::After)?,
            Kind::InsertCell => PatchAction::EditCell(CellEdit::Insert {
                number: self.cell.take(),
                kind: self.cell_type.unwrap_or(CellType::Code).name(),
                source: required(self.content.take(), "content")?,
            }),
            Kind::RenameSymbol => {
                let renaming = self.into_renaming(call, &path, earlier)?;
                return Ok(PreparedOperation::Rename { renaming, path, expected_sha256, encoding });
            }
        };

        self.refuse_unused_fields()?;
        let operation = PatchOperation { path, action, expected_sha256, encoding };
        Ok(match &operation.action {
            PatchAction::Move { to, .. } if self.update_imports => {
                PreparedOperation::MoveWithImports { to: to.clone(), operation }
            }
            _ => PreparedOperation::Plain(operation),
        })
    }

    fn take_write(&mut self, given_path: &str) -> Result<PatchAction> {
        refuse_folder_name(given_path)?;
        let content = required(self.content.take(), "content")?;
        Ok(match self.cell.take() {
            Some(number) => {
                let kind = self.cell_type.map(CellType::name);
                PatchAction::EditCell(CellEdit::SetSource { number, kind, source: content })
            }
            None => PatchAction::Write { content, overwrite: self.overwrite },
        })
    }

    fn take_replacement(&mut self) -> Result<Replacement> {
        let search = required(self.search.take(), "search")?;
        let new_text = required(self.replacement.take(), "replacement")?;
        if self.regex {
            Replacement::regex(search, new_text)
        } else {
            Replacement::literal(search, new_text)
        }
    }

    fn take_expected_matches(&mut self, allows_several: bool) -> ExpectedMatches {
        match std::mem::take(&mut self.expected_count) {
            0 if allows_several => ExpectedMatches::Any,
            0 => ExpectedMatches::One,
            count => ExpectedMatches::Exactly(count),
        }
    }

    fn into_wide_replacement(mut self, call: &Call<'_>) -> Result<PreparedOperation> {
        if self.path.is_some() {
            let hint = "Put the folder into the patterns, as in src/**/*.py.";
            return Err(Error::invalid("give either `path` or `patterns`", hint));
        }

        let (mut included, mut excluded) = (Vec::new(), std::mem::take(&mut self.exclude_patterns));
        for pattern in self.patterns.drain(..) {
            match pattern.strip_prefix('!') {
                Some(negated) => excluded.push(negated.to_owned()),
                None => included.push(pattern),
            }
        }
        self.cell.take_if(|number| *number == 0);

        let workspace = call.workspace();
        let replacement = WideReplacement {
            replacement: self.take_replacement()?,
            expected: self.take_expected_matches(true),
            included: PathPatterns::new(workspace, &included)?,
            excluded: PathPatterns::new(workspace, &excluded)?,
            encoding: self.encoding.take(),
        };
        self.refuse_unused_fields()?;

        let survey = replacement.survey(workspace, &call.project.file_list, call.context())?;
        Ok(PreparedOperation::WideReplace(Box::new(replacement), survey))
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
        Ok(PatchAction::EditBytes(Box::new(move |text| splice.edits_in(text))))
    }

    /// Finds the places to rename. That may wait for a language server, so it is done before the
    /// write lock is taken.
    fn into_renaming(
        mut self,
        call: &Call<'_>,
        path: &WorkspacePath,
        earlier: &[PreparedOperation],
    ) -> Result<Renaming> {
        let symbol = required(self.symbol.take(), "symbol")?;
        let new_name = required(self.new_name.take(), "newName")?;
        self.refuse_unused_fields()?;

        // Renames of other names leave this one's places as they are on disk, where a language
        // server can be asked about them.
        let is_unrelated_rename = |operation: &PreparedOperation| match operation {
            PreparedOperation::Rename { renaming, .. } => {
                !symbol.contains(&renaming.new) && new_name != renaming.old
            }
            _ => false,
        };
        let overlay = if earlier.iter().all(is_unrelated_rename) {
            FileOverlay::default()
        } else {
            overlay_after(call, earlier)?
        };

        let within = call.workspace().resolve(path, LastLink::Follow)?;
        if !overlay.0.keys().any(|planned| planned.is_within(&within)) {
            call.workspace().existing_stamp(&within)?;
        }
        let wanted = SymbolQuery { symbol: &symbol, within: &within, line: self.symbol_line() };
        let renamer = Renamer {
            index: &call.project.index,
            servers: &call.project.language_servers,
            context: call.context(),
            overlay: &overlay,
        };
        renamer.prepare(wanted, &new_name, self.possible)
    }

    /// Returns the line that tells symbols of one name apart.
    fn symbol_line(&self) -> Option<u32> {
        self.line.filter(|line| *line > 0)
    }

    /// Fails if a field is left, since one that would be ignored shows that the caller meant
    /// something else.
    fn refuse_unused_fields(&self) -> Result<()> {
        let has_text = |field: &Option<String>| field.as_ref().is_some_and(|text| !text.is_empty());
        let fields = [
            ("path", has_text(&self.path)),
            ("content", has_text(&self.content)),
            ("search", has_text(&self.search)),
            ("replacement", has_text(&self.replacement)),
            ("patterns", !self.patterns.is_empty()),
            ("excludePatterns", !self.exclude_patterns.is_empty()),
            ("expectedCount", self.expected_count > 0),
            ("from", has_text(&self.from)),
            ("to", has_text(&self.to)),
            ("symbol", has_text(&self.symbol)),
            ("cell", self.cell.is_some()),
            ("newName", has_text(&self.new_name)),
            ("expectedSha256", has_text(&self.expected_sha256)),
        ];
        match fields.into_iter().find(|(_, is_left)| *is_left) {
            Some((name, _)) => Err(Error::invalid(
                format!("this op does not take `{name}`"),
                "The tool's description lists the fields of each op.",
            )),
            None => Ok(()),
        }
    }
}

impl CellType {
    fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Markdown => "markdown",
        }
    }
}

/// A path that ends in a slash means a folder, and would make a file of that name.
fn refuse_folder_name(given: &str) -> Result<()> {
    if given.ends_with('/') {
        let hint = "Give the whole new path, with the file's name.";
        return Err(Error::invalid(format!("{given} names a folder"), hint));
    }
    Ok(())
}
