//! Takes the checkpoint that precedes a high-risk command.

use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::redact::redact;
use workgate_base::risk::Category;
use workgate_workspace::WorkspacePath;

use super::Commands;
use super::preparation::PreparedCommand;

/// The names of the files that say what a project depends on, separated by spaces.
const MANIFESTS: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml \
    yarn.lock bun.lock bun.lockb deno.json deno.lock pyproject.toml uv.lock poetry.lock pdm.lock \
    Pipfile Pipfile.lock requirements.txt Cargo.toml Cargo.lock go.mod go.sum Gemfile \
    Gemfile.lock composer.json composer.lock pom.xml gradle.lockfile packages.lock.json \
    Package.swift Package.resolved";

impl Commands {
    /// Takes a checkpoint, after the approval and before the run, and returns its id. It covers the
    /// whole workspace for a destructive command, and only the manifests for a change of
    /// dependencies. Other commands get no checkpoint.
    pub(super) fn safety_checkpoint(
        &self,
        PreparedCommand { request, risk, .. }: &PreparedCommand,
        context: &CallContext,
    ) -> Result<Option<String>> {
        let paths = if risk.is_destructive() {
            Vec::new()
        } else if risk.has(Category::DependencyChange) {
            self.manifests(&request.cwd)
        } else {
            return Ok(None);
        };
        let label = format!("before {}", redact(&request.line()));
        Ok(Some(self.history.create_checkpoint(&label, &paths, context)?.0.id))
    }

    /// Returns the workspace's manifests, and those that a command may create in its folder.
    /// Restoring a checkpoint of these then removes a new lock file too.
    fn manifests(&self, working_folder: &WorkspacePath) -> Vec<WorkspacePath> {
        let names = || MANIFESTS.split_whitespace();
        let is_manifest =
            |path: &&WorkspacePath| names().any(|name| name.as_bytes() == path.name());

        let listing = self.file_list.listing();
        let mut paths: Vec<_> = listing.entries.keys().filter(is_manifest).cloned().collect();
        paths.extend(names().map(|name| working_folder.child(name)));
        paths.sort();
        paths
    }
}
