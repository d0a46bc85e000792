//! What `log`, `diff` and `undo` share: the flags that choose a project, a range and paths, and the
//! opening of that project's history.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use workgate_base::config::Config;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_history::range::Range;
use workgate_workspace::WorkspacePath;

use super::CliError;
use crate::call::{Endpoint, Project, Runtime, roots};

// A range of changes. At most one of the flags can be given.
#[derive(clap::Args)]
#[group(id = "range", multiple = false)]
pub struct RangeFlags {
    /// The changes of a task [default: the active task, else the last]
    #[arg(long, value_name = "ID")]
    task: Option<Option<String>>,
    /// The changes of a turn of the conversation [default: the last]
    #[arg(long, value_name = "ID")]
    turn: Option<Option<String>>,
    /// The changes after this mutation or checkpoint
    #[arg(long, value_name = "ID")]
    since: Option<String>,
    /// The last N changes by agents
    #[arg(long, value_name = "N")]
    steps: Option<NonZeroUsize>,
}

// The files to which a range is narrowed, and the project whose history is meant.
#[derive(clap::Args)]
pub struct PlaceFlags {
    /// Only this file or folder; can be repeated
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The project's folder [default: the current one, or the project around it]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

impl RangeFlags {
    /// Returns the range that the flags or a mutation's id name, if they name one.
    pub fn resolve(&self, project: &Project, id: Option<&String>) -> Result<Option<Range>> {
        Ok(Some(match (id, self) {
            (Some(id), _) => Range::Mutation(id.clone()),
            (_, Self { task: Some(Some(id)), .. }) => Range::Task(id.clone()),
            (_, Self { task: Some(None), .. }) => project.history.latest_task()?,
            (_, Self { turn: Some(Some(id)), .. }) => Range::Turn(id.clone()),
            (_, Self { turn: Some(None), .. }) => project.history.latest_turn()?,
            (_, Self { since: Some(id), .. }) => Range::Since(id.clone()),
            (_, Self { steps: Some(count), .. }) => Range::Steps(count.get()),
            _ => return Ok(None),
        }))
    }
}

impl PlaceFlags {
    /// Creates a runtime whose only project is the one that is meant.
    pub(super) fn open_runtime(&self) -> Result<Arc<Runtime>, CliError> {
        let home = super::locate_home()?;
        let config =
            Config::load(&home, super::settings_from_environment()?).map_err(CliError::Usage)?;

        let mut root = super::canonical_root(self.workspace.as_ref())?;
        if self.workspace.is_none() {
            root = roots::with_history(&home, &config, &root);
        }
        super::open_runtime_with(home, &config, &[root], Endpoint::CommandLine)
    }

    /// Returns the paths, which count from the project's folder as those in the log do.
    pub fn paths(&self, project: &Project) -> Result<Vec<WorkspacePath>> {
        let confine =
            |path: &PathBuf| project.workspace.confine(path.as_os_str().as_encoded_bytes());
        self.paths.iter().map(confine).collect()
    }
}

/// Settles what dead runtimes left unfinished, so that the history includes it.
pub fn settle_history(project: &Project) -> Result<()> {
    project.recover(None, &CallContext::default())?;
    project.commands.adopt_orphans()
}
