//! `workgate doctor` checks what Workgate needs from this machine, and prints a remedy for each
//! thing that is amiss. It fails if it finds a problem, but not for a warning.

use std::io::Write;
use std::path::{Path, PathBuf};

use workgate_base::config::{Confirm, SettingsLayer, create_private_folder};
use workgate_base::context::{CALL_DEADLINE, CallContext};
use workgate_base::error::{About, Code, Error};
use workgate_base::wording;
use workgate_code::lsp::ServerState;
use workgate_history::store::operations::Operation;
use workgate_ipc_proto::Presence;
use workgate_sandbox::Mechanism;

use super::CliResult;
use super::output::{format_local_time, print_line};
use crate::call::{Endpoint, Project, Runtime};
use crate::clients::{Finding, Installation, McpClient};
use crate::hooks;

/// Older versions of git ignore the environment variables that keep a repository's settings from
/// running programs.
const MIN_GIT_VERSION: &[u32] = &[2, 31];

/// Each MCP client starts its own runtime, and each runtime watches all folders. The inotify limit
/// should leave room for this many runtimes.
const EXPECTED_RUNTIMES: usize = 4;

// The arguments of `workgate doctor`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsLayer,
}

/// One line of the report, with the remedy if something is amiss.
enum CheckResult {
    Fine(String),
    /// Workgate works, but less well than it could.
    Warning {
        message: String,
        remedy: String,
    },
    /// Something does not work at all.
    Problem {
        message: String,
        remedy: String,
    },
}

pub fn run(arguments: Arguments) -> CliResult {
    let folders = arguments.folder.as_slice();
    let runtime = super::open_runtime(folders, arguments.settings, Endpoint::CommandLine)?;
    let project = &runtime.projects[0];
    let checks = [
        ("sandbox", vec![check_sandbox(&runtime, project)]),
        ("git", vec![check_git(&runtime, project)]),
        ("approver", vec![check_approver(&runtime, project)]),
        ("watching", vec![check_file_watching(project)]),
        ("history", check_history(&runtime, project)),
        ("languages", check_language_servers(project)),
        ("clients", check_clients(project.workspace.root())),
    ];
    runtime.shut_down();

    let mut problem_count = 0;
    for (subject, results) in checks {
        for result in results {
            if matches!(result, CheckResult::Problem { .. }) {
                problem_count += 1;
            }
            print_result(subject, result);
        }
    }

    if problem_count == 0 {
        return Ok(());
    }
    let message = format!("found {}", wording::count(problem_count, "problem"));
    Err(Error::new(Code::Io, message, "The remedies are above.").into())
}

fn print_result(subject: &str, result: CheckResult) {
    let (grade, message, remedy) = match result {
        CheckResult::Fine(message) => ("ok", message, None),
        CheckResult::Warning { message, remedy } => ("warning", message, Some(remedy)),
        CheckResult::Problem { message, remedy } => ("problem", message, Some(remedy)),
    };
    print_line(format!("{grade:9}{subject:11}{message}"));
    if let Some(remedy) = remedy {
        print_line(format!("{:20}→ {remedy}", ""));
    }
}

fn check_sandbox(runtime: &Runtime, project: &Project) -> CheckResult {
    const ALLOW_NAMESPACES: &str = "Allow user namespaces: on Ubuntu 24.04 and later, install \
        the .deb for its AppArmor profile, or run `sudo sysctl -w \
        kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, run `sudo sysctl -w \
        user.max_user_namespaces=15000`.";

    let enforcement = runtime.sandbox.enforcement(&project.workspace.settings);
    let reason = enforcement.shortfall.unwrap_or_default();
    match enforcement.mechanism {
        Mechanism::Namespaces => CheckResult::Fine("commands are confined by namespaces".into()),
        Mechanism::Seatbelt => {
            CheckResult::Fine(format!("commands are confined by seatbelt. {reason}"))
        }
        Mechanism::Landlock => CheckResult::Warning {
            message: format!(
                "only Landlock confines commands, so .git is not protected, and only the \
                 allow-list runs: {reason}"
            ),
            remedy: ALLOW_NAMESPACES.to_owned(),
        },
        Mechanism::Off => CheckResult::Warning {
            message: reason,
            remedy: "Set `sandbox` to `required`.".to_owned(),
        },
        Mechanism::Unavailable => CheckResult::Problem {
            message: format!("no command can run: {reason}"),
            remedy: if cfg!(target_os = "linux") {
                format!("{ALLOW_NAMESPACES} In a container that confines them, use --sandbox off.")
            } else {
                "Run Workgate in WSL, or set `sandbox` to `off` to run commands unconfined.".into()
            },
        },
    }
}

fn check_git(runtime: &Runtime, project: &Project) -> CheckResult {
    let context = CallContext::with_timeout(CALL_DEADLINE);
    let remedy = "Install git 2.31 or later.".to_owned();
    let version =
        match workgate_workspace::git::version(&project.workspace, &runtime.sandbox, &context) {
            Ok(version) => version,
            Err(error) => return CheckResult::Problem { message: error.message, remedy },
        };

    let version_numbers: Vec<u32> =
        version.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
    if version_numbers.as_slice() >= MIN_GIT_VERSION {
        CheckResult::Fine(version)
    } else {
        CheckResult::Problem { message: format!("{version} is too old"), remedy }
    }
}

fn check_approver(runtime: &Runtime, project: &Project) -> CheckResult {
    match project.workspace.settings.confirm {
        Confirm::Local | Confirm::LocalOrElicit
            if Presence::has_approver(&runtime.instance.home.run_folder()) =>
        {
            CheckResult::Fine("one is attached".to_owned())
        }
        Confirm::LocalOrElicit => {
            CheckResult::Fine("none is attached, so a client that can ask you does".to_owned())
        }
        Confirm::Local => CheckResult::Warning {
            message: "none is attached, so risky calls are refused unless their client asks you"
                .to_owned(),
            remedy: "Open workgate-desktop, or run `workgate approvals watch`.".to_owned(),
        },
        other => CheckResult::Warning {
            message: format!(
                "with `confirm` at `{other}`, risky calls may happen without a person"
            ),
            remedy: "Set `confirm` to `local`.".to_owned(),
        },
    }
}

fn check_file_watching(project: &Project) -> CheckResult {
    const RAISE_LIMITS: &str = "Run `sudo sysctl -w fs.inotify.max_user_watches=524288 \
        fs.inotify.max_user_instances=1024`.";

    let limit_text = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok();
    let limit = limit_text.and_then(|text| text.trim().parse::<usize>().ok());
    match (project.file_list.watched_folders(), limit) {
        (None, limit) => CheckResult::Warning {
            message: "the folders cannot be watched, so each query compares sizes and times"
                .to_owned(),
            remedy: match limit {
                Some(_) => {
                    format!("Keep the project on a local disk. If it is on one: {RAISE_LIMITS}")
                }
                None => "Keep the project on a local disk that you can write to.".to_owned(),
            },
        },
        (Some(folders), None) => CheckResult::Fine(wording::count(folders, "folder")),
        (Some(folders), Some(limit)) if folders * EXPECTED_RUNTIMES > limit => {
            let message =
                format!("{folders} folders leave few of the {limit} watches for more clients");
            CheckResult::Warning { message, remedy: RAISE_LIMITS.to_owned() }
        }
        (Some(folders), Some(limit)) => {
            CheckResult::Fine(format!("{}, of {limit} allowed", wording::count(folders, "folder")))
        }
    }
}

/// Lists the installed servers, and warns of a missing one only if the project has files for it.
fn check_language_servers(project: &Project) -> Vec<CheckResult> {
    let servers = &project.language_servers;
    let listing = project.file_list.listing();
    let (missing, installed): (Vec<_>, Vec<_>) =
        servers.statuses().into_iter().partition(|server| server.state == ServerState::Missing);

    let installed_languages =
        wording::list(installed.iter().flat_map(|server| server.languages.split(' ')));
    let summary = if installed_languages.is_empty() {
        "no language server is installed; only lsp_query needs one".to_owned()
    } else {
        format!("servers for {installed_languages}")
    };
    let mut results = vec![CheckResult::Fine(summary)];

    for server in missing {
        let languages = server.languages.as_str();
        let has_files = listing
            .entries
            .iter()
            .any(|(path, entry)| !entry.is_ignored && servers.server_name(path) == Some(languages));
        if has_files {
            results.push(CheckResult::Warning {
                message: format!("no server for {languages}"),
                remedy: server.install.unwrap_or_else(|| "Check `language-server`.".to_owned()),
            });
        }
    }
    results
}

/// Checks that changes can be recorded, without which hooks let tools run and record nothing.
fn check_history(runtime: &Runtime, project: &Project) -> Vec<CheckResult> {
    let home = &runtime.instance.home;
    let probe = || {
        create_private_folder(&home.hooks_folder())?;
        let mut file = tempfile::tempfile_in(home.hooks_folder()).about(home.path().display())?;
        file.write_all(&[0; 1 << 16]).about(home.path().display())?;
        if project.store.exists() {
            project.store.read(Operation::latest_number).map(drop)
        } else {
            Ok(())
        }
    };
    let mut results = vec![match probe() {
        Ok(()) => CheckResult::Fine(format!("kept in {}", home.path().display())),
        Err(Error { message, .. }) => CheckResult::Problem {
            message: format!("nothing can be recorded: {message}"),
            remedy: "Make room there, mend its permissions, or set WORKGATE_HOME.".to_owned(),
        },
    }];

    for problem in hooks::recent_problems(home) {
        let (title, time) = (problem.client.title(), format_local_time(problem.time));
        results.push(CheckResult::Warning {
            message: format!("a hook of {title} gave up at {time}: {}", problem.message),
            remedy: problem.hint,
        });
    }
    results
}

/// Checks the user's and the project's settings of every known client.
fn check_clients(root: &Path) -> Vec<CheckResult> {
    let of_client =
        |client| [Installation::of_user(client), Installation::in_project(client, root)];
    let installations = McpClient::all().flat_map(of_client).flatten();
    let mut results: Vec<_> = installations.flat_map(|found| check_client(&found, root)).collect();

    if results.is_empty() {
        results.push(CheckResult::Warning {
            message: "no client has an entry for Workgate".to_owned(),
            remedy: "Run `workgate install`.".to_owned(),
        });
    }
    results
}

fn check_client(installation: &Installation, root: &Path) -> Vec<CheckResult> {
    let location =
        format!("{} ({})", installation.client.title(), installation.entry_file().display());
    let of_finding = |Finding { message, remedy, is_problem }| {
        let message = format!("{location} {message}");
        if is_problem {
            CheckResult::Problem { message, remedy }
        } else {
            CheckResult::Warning { message, remedy }
        }
    };
    match installation.check(root) {
        Ok(None) => Vec::new(),
        Ok(Some(findings)) if findings.is_empty() => vec![CheckResult::Fine(location)],
        Ok(Some(findings)) => findings.into_iter().map(of_finding).collect(),
        Err(error) => {
            vec![CheckResult::Warning {
                message: error.message,
                remedy: "Correct the file.".to_owned(),
            }]
        }
    }
}
