//! Runs git's low-level commands on a whole repository, for the history of its refs and index. They
//! run outside the sandbox, so no argument may come from an agent.

use std::io::Write;

use workgate_base::error::Result;
use workgate_sandbox::Sandbox;

use super::{Arguments, Git, stdout_or_error};

impl Git<'_> {
    /// Runs a command that does not look at the work tree, and returns its output. It runs at the
    /// repository's top, with `input` as its standard input.
    pub fn plumbing(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.run_at_top(arguments, input, Vec::new())
    }

    /// Works like [`Self::plumbing`], for a command that compares or writes the index. Git may then
    /// read a file, for which it would call the configured filters.
    pub fn plumbing_without_filters(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut overrides = self.filter_overrides(false);
        overrides.push(("core.trustCtime".to_owned(), "true"));
        overrides.push(("core.checkStat".to_owned(), "default"));
        self.run_at_top(arguments, input, overrides)
    }

    fn run_at_top(
        &self,
        arguments: &[&str],
        input: &[u8],
        overrides: Vec<(String, &str)>,
    ) -> Result<Vec<u8>> {
        let arguments = Arguments::of(&["--no-replace-objects"]).with_all(arguments);
        let mut launch = self.prepare_launch(arguments, overrides)?;
        launch.cwd = self.repository.top.clone().into();

        let mut process = Sandbox::run_trusted(launch)?;
        let stdin = process.stdin.take().filter(|_| !input.is_empty());
        std::thread::scope(|threads| {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its own message says why.
                threads.spawn(move || stdin.write_all(input));
            }
            stdout_or_error(process.collect_output(self.context)?)
        })
    }
}
