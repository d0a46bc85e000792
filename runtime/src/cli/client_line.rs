//! `workgate run --client` runs a line for a client's shell tool, whose hook has rewritten the call
//! to that under `--confine`.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use workgate_base::error::{About, Error, Result};
use workgate_ipc_proto::printable;

use crate::call::{Runtime, roots};
use crate::clients::McpClient;
use crate::exec::{ClientLine, Stream};
use crate::hooks::link::{Outcome, Request, Work};
use crate::server::ipc;

/// Runs the line in the client's own runtime if that is alive, and else in `own_runtime`. Writes
/// the line's last folder to `folder_file`, and returns its exit code.
pub fn run(
    own_runtime: &Arc<Runtime>,
    client: McpClient,
    line: ClientLine,
    folder_file: Option<&Path>,
) -> Result<u8> {
    let project = &own_runtime.projects[0];
    let root = project.workspace.root();
    let request = Request { client, folder: line.folder.clone(), work: Work::Line(line) };

    let handed_over = request.hand_over(&own_runtime.instance.home, root, &mut print);
    let is_handed_over = handed_over.is_some();
    let outcome = handed_over.unwrap_or_else(|| {
        ipc::listen(own_runtime);
        request.carry_out(own_runtime, project, &mut print)
    });
    let Outcome::Line(mut end) = outcome? else {
        return Err(Error::internal("a line was answered as a step"));
    };

    match end.jobs {
        Some(jobs) if is_handed_over => end.notes.push(jobs),
        Some(_) => end.notes.push(
            "The line's jobs are stopped, since this client has no Workgate server to keep them."
                .to_owned(),
        ),
        None => {}
    }

    if let Some((file, folder)) = folder_file.zip(end.folder) {
        if folder.starts_with(root) || roots::in_other_work_tree(root, &folder).is_some() {
            let mut file =
                std::fs::OpenOptions::new().write(true).open(file).about(file.display())?;
            file.write_all(folder.as_os_str().as_encoded_bytes()).about("the line's folder")?;
        } else {
            end.notes.push("A `cd` out of the project lasts only for its line.".to_owned());
        }
    }

    for note in end.notes {
        eprintln!("workgate: {}", printable(&note));
    }
    Ok(end.exit_code)
}

fn print(stream: Stream, text: &str) -> io::Result<()> {
    stream.print(text.as_bytes())
}
