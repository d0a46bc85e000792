//! `workgate doctor`

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use workgate_base::config::{Confirm, Layer};
use workgate_base::context::{CALL_DEADLINE, CallContext};
use workgate_base::error::{Code, Error};
use workgate_base::wording;
use workgate_code::lsp::State;
use workgate_ipc_proto::Presence;
use workgate_sandbox::Mechanism;

use super::{Outcome, say};
use crate::call::{Endpoint, Project, Runtime};
use crate::clients::Client;

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    settings: Layer,
}

enum Finding {
    Fine(String),
    /// Workgate works, but less well. With the remedy.
    Warning(String, String),
    Problem(String, String),
}

pub fn run(arguments: Arguments) -> Outcome {
    let runtime =
        super::open(arguments.folder.as_slice(), arguments.settings, Endpoint::CommandLine)?;
    let project = &runtime.projects[0];
    let checks = [
        ("sandbox", vec![sandbox(&runtime, project)]),
        ("git", vec![git(&runtime, project)]),
        ("approver", vec![approver(&runtime, project)]),
        ("watching", vec![watching(project)]),
        ("languages", language_servers(project)),
        ("clients", clients(project.workspace.root())),
    ];
    runtime.shut_down();

    let mut problems = 0;
    for (subject, findings) in checks {
        for finding in findings {
            problems += usize::from(matches!(finding, Finding::Problem(..)));
            let (grade, text, remedy) = match finding {
                Finding::Fine(text) => ("ok", text, None),
                Finding::Warning(text, remedy) => ("warning", text, Some(remedy)),
                Finding::Problem(text, remedy) => ("problem", text, Some(remedy)),
            };
            say(format!("{grade:9}{subject:11}{text}"));
            remedy.iter().for_each(|remedy| say(format!("{:20}→ {remedy}", "")));
        }
    }
    if problems == 0 {
        return Ok(());
    }
    let message = format!("found {}", wording::count(problems, "problem"));
    Err(Error::new(Code::Io, message, "The remedies are above.").into())
}

fn sandbox(runtime: &Runtime, project: &Project) -> Finding {
    const ALLOW_NAMESPACES: &str = "Allow user namespaces: install the .deb, whose AppArmor \
        profile does so on Ubuntu, or run `sudo sysctl -w user.max_user_namespaces=15000`.";

    let enforcement = runtime.sandbox.enforcement(&project.workspace.settings);
    let why = enforcement.shortfall.unwrap_or_default();
    match enforcement.mechanism {
        Mechanism::Namespaces | Mechanism::Seatbelt => Finding::Fine(format!(
            "commands are confined by {}",
            wording::variant(enforcement.mechanism)
        )),
        Mechanism::Landlock => Finding::Warning(
            format!("only Landlock confines commands, so .git is not protected: {why}"),
            ALLOW_NAMESPACES.to_owned(),
        ),
        Mechanism::Off => Finding::Warning(why, "Set `sandbox` to `required`.".to_owned()),
        Mechanism::Unavailable => Finding::Problem(
            format!("no command can run: {why}"),
            format!("{ALLOW_NAMESPACES} In a container that confines them, use --sandbox off."),
        ),
    }
}

fn git(runtime: &Runtime, project: &Project) -> Finding {
    let context = CallContext::with_timeout(CALL_DEADLINE);
    let remedy = "Install git 2.31 or later.".to_owned();
    let version =
        match workgate_workspace::git::version(&project.workspace, &runtime.sandbox, &context) {
            Ok(version) => version,
            Err(error) => return Finding::Problem(error.message, remedy),
        };
    // Older ones ignore the variables that keep a repository's settings from running programs.
    let numbers: Vec<u32> =
        version.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
    match numbers[..] >= [2, 31][..] {
        true => Finding::Fine(version),
        false => Finding::Problem(format!("{version} is too old"), remedy),
    }
}

fn approver(runtime: &Runtime, project: &Project) -> Finding {
    match project.workspace.settings.confirm {
        Confirm::Local if Presence::has_approver(&runtime.instance.home.run_folder()) => {
            Finding::Fine("one is attached".to_owned())
        }
        Confirm::Local => Finding::Warning(
            "none is attached, so risky calls are refused".to_owned(),
            "Open workgate-desktop, or run `workgate approvals watch`.".to_owned(),
        ),
        other => Finding::Warning(
            format!("with `confirm` at `{other}`, risky calls may happen without a person"),
            "Set `confirm` to `local`.".to_owned(),
        ),
    }
}

fn watching(project: &Project) -> Finding {
    let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok();
    let limit = limit.and_then(|limit| limit.trim().parse::<usize>().ok());
    let raise = "Run `sudo sysctl -w fs.inotify.max_user_watches=524288 \
        fs.inotify.max_user_instances=1024`.";
    match (project.tree.watched_folders(), limit) {
        (_, None) => Finding::Fine("sizes and times are compared on this system".to_owned()),
        (None, _) => Finding::Warning(
            "the folders cannot be watched, so each query compares sizes and times".to_owned(),
            format!("Keep the project on a local disk. If it is on one: {raise}"),
        ),
        // Each client's runtime watches them anew.
        (Some(folders), Some(limit)) if folders * 4 > limit => Finding::Warning(
            format!("{folders} folders leave few of the {limit} watches for more clients"),
            raise.to_owned(),
        ),
        (Some(folders), Some(limit)) => {
            Finding::Fine(format!("{}, of {limit} allowed", wording::count(folders, "folder")))
        }
    }
}

/// A missing server is worth a word only where the project has files for it.
fn language_servers(project: &Project) -> Vec<Finding> {
    let (servers, listing) = (&project.language_servers, project.tree.listing());
    let (missing, installed): (Vec<_>, Vec<_>) =
        servers.readiness().into_iter().partition(|server| server.state == State::Missing);
    let files = || listing.entries.iter().filter(|(_, entry)| !entry.is_ignored);
    let is_wanted =
        |languages: &str| files().any(|(path, _)| servers.server_name(path) == Some(languages));

    let installed = wording::list(installed.iter().flat_map(|server| server.languages.split(' ')));
    let mut findings = vec![Finding::Fine(match installed.is_empty() {
        true => "no language server is installed; only lsp_query needs one".to_owned(),
        false => format!("servers for {installed}"),
    })];
    for server in missing.into_iter().filter(|server| is_wanted(&server.languages)) {
        let remedy = server.install.unwrap_or_else(|| "Check `language-server`.".to_owned());
        findings.push(Finding::Warning(format!("no server for {}", server.languages), remedy));
    }
    findings
}

fn clients(root: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    for client in Client::value_variants() {
        for (registry, flag) in
            [(client.user_registry(), ""), (client.project_registry(root), " --project")]
        {
            let Ok(registry) = registry else { continue };
            let place = format!("{} ({})", client.title(), registry.file.display());
            findings.extend(match registry.entry() {
                Ok(None) => None,
                Ok(Some(entry))
                    if entry.command.is_empty() || which::which(&entry.command).is_ok() =>
                {
                    Some(Finding::Fine(place))
                }
                Ok(Some(entry)) => Some(Finding::Problem(
                    format!("{place} starts {}, which is gone", entry.command),
                    format!("Run `workgate install {}{flag}`.", wording::variant(client)),
                )),
                Err(error) => Some(Finding::Warning(error.message, "Correct the file.".to_owned())),
            });
        }
    }
    if findings.is_empty() {
        let names = wording::list(Client::value_variants().iter().map(wording::variant));
        findings.push(Finding::Warning(
            "no client has an entry for Workgate".to_owned(),
            format!("Run `workgate install CLIENT` with one of {names}."),
        ));
    }
    findings
}
