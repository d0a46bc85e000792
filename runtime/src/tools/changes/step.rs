//! One of a patch's `operations`, as a caller writes it.

use workgate_code::index::Wanted;
use workgate_code::refactor::{Placement, Renamer, Renaming, Splice, Uncertain};
use workgate_history::edit::{Action, Operation, Plan, changed_meanwhile};
use workgate_workspace::text;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    op: Kind,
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
    possible: Uncertain,
    /// From read_file; CONFLICT if the file has changed since.
    expected_sha256: Option<String>,
    encoding: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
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

pub enum Lowered {
    Plain(Operation),
    Rename {
        renaming: Renaming,
        path: WorkspacePath,
        expected_sha256: Option<String>,
        encoding: Option<String>,
    },
}

impl Step {
    pub fn lower(mut self, call: &Call<'_>) -> Result<Lowered> {
        let named = match self.op {
            Kind::Move => needed(self.from.take(), "from")?,
            _ => needed(self.path.take(), "path")?,
        };
        let path = call.workspace().path(&named)?;
        let expected_sha256 = self.expected_sha256.take().filter(|hash| !hash.is_empty());
        let encoding = self.encoding.take().filter(|label| !label.is_empty());

        let action = match self.op {
            Kind::Write => Action::Write {
                content: needed(self.content.take(), "content")?,
                overwrite: self.overwrite,
            },
            Kind::Replace => Action::Replace {
                search: needed(self.search.take(), "search")?,
                replacement: needed(self.replacement.take(), "replacement")?,
                replace_all: self.replace_all,
            },
            Kind::Delete => Action::Delete { recursive: self.recursive },
            Kind::Move => Action::Move {
                to: call.workspace().path(&needed(self.to.take(), "to")?)?,
                overwrite: self.overwrite,
            },
            Kind::Mkdir => Action::MakeFolder,
            Kind::ReplaceSymbol => self.take_splice(&path, Placement::Instead)?,
            Kind::InsertBeforeSymbol => self.take_splice(&path, Placement::Before)?,
            Kind::InsertAfterSymbol => self.take_splice(&path, Placement::After)?,
            Kind::RenameSymbol => {
                let renaming = self.into_renaming(call, &named)?;
                return Ok(Lowered::Rename { renaming, path, expected_sha256, encoding });
            }
        };
        self.refuse_leftovers()?;
        Ok(Lowered::Plain(Operation { path, action, expected_sha256, encoding }))
    }

    fn take_splice(&mut self, path: &WorkspacePath, placement: Placement) -> Result<Action> {
        let splice = Splice {
            path: path.clone(),
            symbol: needed(self.symbol.take(), "symbol")?,
            line: self.line.filter(|line| *line > 0),
            placement,
            content: needed(self.content.take(), "content")?,
        };
        Ok(Action::EditBytes(Box::new(move |text| Ok(vec![splice.edit_in(text)?]))))
    }

    fn into_renaming(mut self, call: &Call<'_>, named: &str) -> Result<Renaming> {
        let (symbol, new_name) =
            (needed(self.symbol.take(), "symbol")?, needed(self.new_name.take(), "newName")?);
        self.refuse_leftovers()?;
        let (within, _) = call.workspace().scope(Some(named))?;
        let renamer = Renamer {
            index: &call.project.index,
            servers: &call.project.language_servers,
            context: call.context(),
        };
        renamer.prepare(
            Wanted { symbol: &symbol, within: &within, line: self.line.filter(|line| *line > 0) },
            &new_name,
            self.possible,
        )
    }

    /// A field that would be ignored shows that the caller meant something else.
    fn refuse_leftovers(&self) -> Result<()> {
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
        match fields.iter().find(|(_, value)| value.as_ref().is_some_and(|text| !text.is_empty())) {
            Some((name, _)) => Err(Error::invalid(
                format!("this op does not take `{name}`"),
                "The tool's description lists the fields of each op.",
            )),
            None => Ok(()),
        }
    }
}

impl Lowered {
    pub fn apply(&self, plan: &mut Plan<'_>, earlier: &[Self]) -> Result<()> {
        match self {
            Self::Plain(operation) => operation.apply(plan),
            Self::Rename { renaming, path, expected_sha256, encoding } => {
                plan.expect_hash(path, expected_sha256.as_deref())?;
                let follows_only_renames =
                    earlier.iter().all(|step| matches!(step, Self::Rename { .. }));
                if !follows_only_renames {
                    check_earlier_changes(plan, renaming)?;
                }
                apply_rename(plan, renaming, encoding.as_deref())
            }
        }
    }
}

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
        // The places were found before the write lock was taken.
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
