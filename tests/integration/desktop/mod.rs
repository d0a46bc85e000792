//! The real app under Xvfb, with real runtimes.

mod activity;
mod approvals;
mod debug;
mod review;
mod settings;
mod setup;
mod tour;
mod workspaces;

use crate::harness::*;

const DIALOG: &str = "Workgate approval";

fn with_uncommitted_work() -> Project {
    let project = Project::repository(&[("a", "one\n")]);
    project.write("a", "two\n");
    project
}

fn reset(server: &mut Server) -> u64 {
    server.begin("exec_command", line("git reset --hard"))
}

/// Adds a folder on the Workspaces page, and waits until a runtime serves it.
fn add_workspace(pages: &Pages, folder: &std::path::Path) {
    pages.visit("Workspaces");
    pages.enter("Folder path", folder.to_str().unwrap());
    pages.wait_for(&format!("{}\n", folder.display()));
    pages.wait_for("Language servers");
}

/// Starts the selected workspace's endpoint on a free port, and returns the way to it.
fn start_endpoint(pages: &Pages, project: &Project) -> (u16, Route) {
    let port = Route::free_port();
    pages.enter("Port", &port.to_string());
    let token = run(project.command(PROGRAM).arg("token"));
    let route = Route::to(&format!("http://127.0.0.1:{port}/mcp"));
    let route = route.with("Authorization", format!("Bearer {}", token.trim()));
    wait_until(|| route.at("/healthz").status() == 200);
    (port, route)
}
