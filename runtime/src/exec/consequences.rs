//! Describes, for the person who is asked, what a high-risk command would do to the workspace as it
//! is now.

use std::collections::HashSet;
use std::fmt::Display;

use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::risk::Consequences;
use workgate_base::wording;
use workgate_history::edit::diff;
use workgate_history::record::MAX_KEPT_FILE_BYTES;
use workgate_workspace::git::{Commit, Comparison, DiffContext, Git, Revision};
use workgate_workspace::tree::{Listing, ListingEntry};
use workgate_workspace::{PathMap, Repository, Workspace, WorkspacePath};

use super::Commands;
use super::preparation::PreparedCommand;
use crate::approval::risk::{CommandLine, PreviewKind, RiskFinding, git};

/// `WorkAtRisk` describes the changes, files or commits that a git command would discard or
/// publish.
#[derive(Default)]
struct WorkAtRisk {
    /// What would happen to the work, in phrases for a person.
    effects: Vec<String>,
    /// A text that changes whenever the work does. Its hash ties an approval to what was shown.
    evidence: String,
    /// What discarding the uncommitted changes would do to the files, as a patch.
    diff: Option<String>,
    is_undoable: bool,
}

impl Commands {
    /// Works out what the command would do if it ran now.
    pub(super) fn consequences(
        &self,
        prepared: &PreparedCommand,
        context: &CallContext,
    ) -> Consequences {
        let PreparedCommand { request, risk, .. } = prepared;
        let mut effects = Vec::new();
        let mut evidence = String::new();
        let mut diff = None;
        let mut is_undoable = true;
        for finding in &prepared.assessment.findings {
            effects.push(finding.effect.clone());
            let at_risk = finding
                .preview
                .map(|preview| self.work_at_risk(prepared, finding, preview, context));
            is_undoable &= finding.is_undoable
                || matches!(at_risk, Some(Ok(WorkAtRisk { is_undoable: true, .. })));
            match at_risk {
                Some(Ok(at_risk)) => {
                    effects.extend(at_risk.effects);
                    evidence.push_str(&at_risk.evidence);
                    diff = diff.or(at_risk.diff);
                }
                Some(Err(cause)) => {
                    effects.push(format!(
                        "has effects that could not be worked out ({})",
                        cause.message
                    ));
                }
                None => {}
            }
        }
        let mut seen = HashSet::new();
        effects.retain(|effect| seen.insert(effect.clone()));

        let rights = self.describe_rights(prepared);
        evidence.extend(rights.iter().map(String::as_str));
        effects.extend(rights);
        if let Some(input) = request.input_text().filter(|input| !input.is_empty()) {
            effects.push(format!("is given this input: {:?}", wording::shorten(input, 2000)));
        }
        if !prepared.confinement.mechanism.confines() {
            effects.push("runs without a sandbox".to_owned());
        }
        if risk.is_destructive() {
            effects.push(
                "a checkpoint is taken first, with git's branches, tags, stashes and index, and \
                 without ignored folders"
                    .to_owned(),
            );
        }

        Consequences {
            effects,
            state_hash: Hash::of(evidence),
            is_undoable,
            command: Some(request.line()),
            diff,
        }
    }

    /// Asks git what work the command would affect. `preview` says which kind of work to look for.
    fn work_at_risk(
        &self,
        prepared: &PreparedCommand,
        finding: &RiskFinding,
        preview: PreviewKind,
        context: &CallContext,
    ) -> Result<WorkAtRisk> {
        let workspace = &*self.workspace;
        let not_a_repository = || {
            Error::new(
                Code::NotARepository,
                "git does not run in a repository of the workspace",
                "",
            )
        };
        let folder = prepared.working_folder_of_git(workspace).ok_or_else(not_a_repository)?;
        let repository =
            Repository::owning(&workspace.absolute(&folder)).ok_or_else(not_a_repository)?;
        let git = self.file_list.git(&repository, context);

        // With a pattern among the operands, any file may be meant.
        let named: Vec<_> =
            finding.operands.iter().filter_map(|operand| folder.join(operand)).collect();
        let is_exact =
            !finding.operands.iter().any(|operand| operand.contains(['*', '?', '[', ':']));
        let named =
            if is_exact && preview != PreviewKind::UncommittedChanges { named } else { Vec::new() };

        let words = git::without_option_values(&prepared.request.words);
        let line = CommandLine(&words);
        match preview {
            PreviewKind::UncommittedChanges => {
                let mut at_risk =
                    WorkAtRisk::of_changes(workspace, &git, Comparison::Uncommitted, &[])?;
                let target = finding.operands.first().filter(|_| line.may_have("--hard"));
                let dropped = target.map(|target| git.commits_since(&Revision::new(target)?));
                if let Some(dropped) = dropped.transpose()?.filter(|dropped| !dropped.is_empty()) {
                    at_risk.add_commits("takes off the current branch", &dropped);
                }
                Ok(at_risk)
            }
            PreviewKind::ChangesInNamedFiles => {
                // Unless the command names a source, git restores the files from the index, and
                // staged changes survive.
                let names_a_source = ["-s", "--source", "-S", "--staged", "-f", "--force"]
                    .iter()
                    .any(|option| line.may_have(option))
                    || !named.iter().all(|path| workspace.exists(path))
                    || !is_exact;
                let comparison =
                    if names_a_source { Comparison::Uncommitted } else { Comparison::Unstaged };
                WorkAtRisk::of_changes(workspace, &git, comparison, &named)
            }
            PreviewKind::UntrackedFiles => {
                let scope = if named.is_empty() { vec![folder] } else { named };
                let is_only_ignored = line.may_have("-X");
                let mut paths = git.untracked(line.may_have("-x") || is_only_ignored, &scope)?;
                if is_only_ignored {
                    let listing = self.file_list.listing();
                    let may_be_ignored = |path: &WorkspacePath| {
                        let entry = listing.entries.get(path);
                        entry.is_none_or(|entry| entry.is_ignored || entry.stamp.is_folder())
                    };
                    paths.retain(may_be_ignored);
                }
                Ok(WorkAtRisk::of_untracked(workspace, &self.file_list.listing(), &paths))
            }
            PreviewKind::UnpushedCommits => WorkAtRisk::of_push(&git, &finding.operands),
        }
    }
}

impl WorkAtRisk {
    fn of_changes(
        workspace: &Workspace,
        git: &Git<'_>,
        comparison: Comparison<'_>,
        paths: &[WorkspacePath],
    ) -> Result<Self> {
        let files = git.diff(comparison, paths, DiffContext::USUAL)?;
        let discarding = git.diff_of_discarding(comparison, paths)?;
        let patch: String = discarding.iter().map(|file| file.patch.as_str()).collect();
        let effect = match files.len() {
            0 => "discards no uncommitted changes".to_owned(),
            _ => format!("discards uncommitted changes in {}", diff::summarize(&files)),
        };
        let is_too_large = |path: &&WorkspacePath| {
            workspace
                .stamp(path)
                .ok()
                .flatten()
                .is_some_and(|stamp| stamp.size > MAX_KEPT_FILE_BYTES)
        };
        let lost: Vec<_> = files.iter().map(|file| &file.path).filter(is_too_large).collect();
        let loss = (!lost.is_empty()).then(|| {
            format!("loses for good, as too large to keep, {}", count_and_list(&lost, "file"))
        });
        Ok(Self {
            effects: [effect].into_iter().chain(loss).collect(),
            evidence: patch.clone(),
            diff: Some(patch),
            is_undoable: lost.is_empty(),
        })
    }

    fn of_untracked(workspace: &Workspace, listing: &Listing, paths: &[WorkspacePath]) -> Self {
        let is_kept = |path: &WorkspacePath| {
            let is_ordinary = |(path, entry): (&WorkspacePath, &ListingEntry)| {
                !entry.is_ignored
                    && entry.stamp.size <= MAX_KEPT_FILE_BYTES
                    && !listing.repositories.contains_key(path)
            };
            listing.entries.get_key_value(path).is_some_and(is_ordinary)
                && listing.entries.inside(path).all(is_ordinary)
        };
        let stamps: Vec<_> = paths.iter().map(|path| (path, workspace.stamp(path).ok())).collect();
        Self {
            effects: vec![format!("may delete {}", count_and_list(paths, "untracked path"))],
            evidence: format!("{stamps:?}"),
            is_undoable: paths.iter().all(is_kept),
            ..Self::default()
        }
    }

    /// The first operand is the remote. The others are refspecs, as in `+source:destination`.
    fn of_push(git: &Git<'_>, operands: &[String]) -> Result<Self> {
        let refspecs = operands.iter().skip(1);
        let sources = refspecs.filter_map(|spec| spec.trim_matches('+').split(':').next());
        let mut sources: Vec<_> = sources.collect();
        sources.extend(sources.is_empty().then_some("HEAD"));

        let mut at_risk = Self::default();
        for source in sources.into_iter().filter(|source| !source.is_empty()) {
            let commits = git.unpushed(&Revision::new(source)?)?;
            at_risk.add_commits(&format!("sends from {source}, new to every remote,"), &commits);
        }
        Ok(at_risk)
    }

    fn add_commits(&mut self, action: &str, commits: &[Commit]) {
        let subjects: Vec<_> =
            commits.iter().map(|commit| format!("{:?}", commit.subject)).collect();
        self.effects.push(format!("{action} {}", count_and_list(&subjects, "commit")));
        self.evidence.extend(commits.iter().map(|commit| commit.id.as_str()));
    }
}

/// Counts the items and names the first few, as in "2 commits: a, b".
fn count_and_list(items: &[impl Display], noun: &str) -> String {
    match wording::count(items.len(), noun) {
        count if items.is_empty() => count,
        count => format!("{count}: {}", wording::list_at_most(items, 10)),
    }
}
