//! Finds a language server's program, and starts it in a sandbox where it cannot write to the
//! user's files.
//!
//! Below the `full` tier a project's own code must not run. So its programs are not considered,
//! and the known ways in which it could make a server run its code are turned off.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use workgate_base::config::{Home, Tier, create_private_folder};
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_sandbox::{
    Access, Environment, Exit, LaunchSpec, Mechanism, PendingProcess, Process, Sandbox, SandboxPlan,
};
use workgate_workspace::Workspace;
use workgate_workspace::tree::FileList;

use super::install::Installation;
use super::table::ServerDefinition;

/// The folders, relative to the workspace, into which a project's own tools are installed.
const PROJECT_BIN_FOLDERS: [&str; 4] =
    ["node_modules/.bin", ".venv/bin", ".venv/Scripts", "venv/bin"];

/// A server analyses each subproject by itself, so only this many are named to it.
const MAX_SUBPROJECTS: usize = 16;

const TSSERVER_SCRIPT: &str = "node_modules/typescript/lib/tsserver.js";

/// How long a program may take to answer a probe such as `--version`.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// A launcher finds and starts the language servers of one workspace.
pub struct Launcher<'a> {
    pub workspace: &'a Workspace,
    pub sandbox: &'a Sandbox,
    pub file_list: &'a FileList,
    pub home: &'a Home,
}

/// A subproject is a folder with an environment of its own, such as `api` for `api/.venv`.
pub(crate) struct Subproject {
    pub folder: PathBuf,
    /// What the server is told for this folder, in place of its usual settings.
    pub settings: Value,
}

/// The command that starts a server, with a program that was found on this machine.
pub(crate) struct ServerCommand {
    pub program: PathBuf,
    arguments: Vec<String>,
}

impl Launcher<'_> {
    /// Finds the command that the user has chosen, or else one of the built-in commands.
    ///
    /// The project's own programs come first, if its code may run, then those that Workgate has
    /// installed, and then those on the `PATH`.
    pub(crate) fn find_command(&self, definition: &ServerDefinition) -> Result<ServerCommand> {
        let candidates: Vec<Vec<String>> = match &definition.chosen {
            Some(chosen) => vec![chosen.clone()],
            None => definition.commands.iter().map(|line| split_command_line(line)).collect(),
        };

        for folders in self.program_folders(definition) {
            for words in &candidates {
                if let Some(program) = self.find_usable_program(&words[0], &folders) {
                    return Ok(ServerCommand { program, arguments: words[1..].to_vec() });
                }
            }
        }
        Err(not_installed_error(definition, &candidates[0][0]))
    }

    /// Starts a server. Returns its process, and the options with which to initialize it.
    pub fn start(&self, definition: &ServerDefinition) -> Result<(Process, Value)> {
        if definition.runs_project && !self.may_run_project_code() {
            return Err(Error::new(
                Code::LspUnavailable,
                format!(
                    "the server for {} runs the project's code, which takes the full tier",
                    definition.languages
                ),
                "find_references, read_symbol and code_search work without it.",
            ));
        }

        let ServerCommand { program, arguments } = self.find_command(definition)?;
        let search_path = self.program_folders(definition).concat();
        let installation = Installation::of(self.home, definition).folder;
        let mut plan = self.sandbox_plan(&program, &search_path)?;
        plan.add(&installation, Access::ReadOnly);
        let build_folder = self.create_build_folder(definition, &plan)?;

        let tsserver = tsserver_installed_with(&program).unwrap_or_default();
        let typescript = tsserver.parent().unwrap_or(&tsserver);
        let fill_placeholders = |text: &str| {
            text.replace("{build}", &build_folder.to_string_lossy())
                .replace("{typescript}", &typescript.to_string_lossy())
        };

        let mut options = if self.may_run_project_code() || definition.restricted.is_null() {
            definition.options.clone()
        } else {
            definition.restricted.clone()
        };
        replace_strings(&mut options, &fill_placeholders);

        let mut environment = self.server_environment(&search_path, &build_folder);
        if program.starts_with(&installation) {
            // The empty entry at the end stands for the usual places of gems.
            environment.set("GEM_PATH", format!("{}:", installation.display()));
        }
        let launch = LaunchSpec {
            program: program.into(),
            args: arguments.iter().map(|argument| fill_placeholders(argument).into()).collect(),
            cwd: self.workspace.root().into(),
            environment,
        };
        let process =
            self.sandbox.spawn(&self.workspace.settings, launch, plan, PendingProcess::piped()?)?;
        Ok((process, options))
    }

    /// Returns the folders that have an environment for this server, such as a Python `.venv`.
    pub(crate) fn subprojects(&self, definition: &ServerDefinition) -> Vec<Subproject> {
        let settings = if self.may_run_project_code() {
            &definition.environment_settings
        } else {
            &definition.restricted_environment_settings
        };

        let listing = self.file_list.listing();
        let environments = listing.entries.keys().filter(|path| definition.is_environment(path));
        let mut subprojects: Vec<_> = environments
            .filter_map(|path| Subproject::around(&self.workspace.absolute(path), settings.clone()))
            .take(MAX_SUBPROJECTS)
            .collect();
        subprojects.sort_by(|a, b| a.folder.cmp(&b.folder));
        subprojects.dedup_by(|a, b| a.folder == b.folder);
        subprojects
    }

    fn program_folders(&self, definition: &ServerDefinition) -> [Vec<PathBuf>; 3] {
        let installed = Installation::of(self.home, definition).bin_folders();
        [self.project_bin_folders(), installed, self.path_folders()]
    }

    /// Plans a sandbox in which the workspace is read-only, and there is no network.
    fn sandbox_plan(&self, program: &Path, search_path: &[PathBuf]) -> Result<SandboxPlan> {
        let policy =
            self.workspace.read_only_policy(self.file_list.listing().repositories.values());
        let mut plan = self.sandbox.plan(&policy)?;

        // The sandbox replaces the system's temp folder, which would hide tools that are installed
        // there. An installation is taken to be the parent of a folder of programs.
        for installation in search_path.iter().filter_map(|folder| folder.parent()) {
            plan.keep_visible(installation);
        }
        if let Some(installation) = program.ancestors().nth(2) {
            plan.keep_visible(installation);
        }
        Ok(plan)
    }

    /// Creates the private folder for a server's build output and caches. Returns the path at which
    /// the server sees that folder.
    fn create_build_folder(
        &self,
        definition: &ServerDefinition,
        plan: &SandboxPlan,
    ) -> Result<PathBuf> {
        let identity = format!("{:?}", (self.workspace.root(), &definition.languages));
        let name = format!("language-server-{}", Hash::of(identity).short());
        create_private_folder(&plan.temp_folder().join(&name))?;

        // In a mount namespace, the plan's temp folder appears as `/tmp`.
        let has_own_tmp =
            self.sandbox.require_mechanism(&self.workspace.settings)? == Mechanism::Namespaces;
        let temp_folder = if has_own_tmp { Path::new("/tmp") } else { plan.temp_folder() };
        Ok(temp_folder.join(name))
    }

    fn server_environment(&self, search_path: &[PathBuf], build_folder: &Path) -> Environment {
        let mut environment = Environment::inherited(&self.workspace.settings.pass_env);
        environment.set_path(search_path);

        // The server can neither write to the usual places nor download anything.
        environment.set("CARGO_TARGET_DIR", build_folder.join("target"));
        environment.set("GOCACHE", build_folder.join("go"));
        environment.set("XDG_CACHE_HOME", build_folder.join("cache"));
        environment.set("CARGO_NET_OFFLINE", "true");
        environment.set("GOPROXY", "off");

        if !self.may_run_project_code() {
            // These variables override the programs that a project could name in files such as
            // `.cargo/config.toml` and `rust-toolchain.toml`.
            if let Some(toolchain) = self.default_rust_toolchain() {
                environment.set("RUSTUP_TOOLCHAIN", toolchain);
            }
            environment.set("GOTOOLCHAIN", "local");
            environment.set("RUSTC", "rustc");
            environment.set("RUSTC_WRAPPER", "");
            environment.set("RUSTC_WORKSPACE_WRAPPER", "");
        }
        environment
    }

    fn may_run_project_code(&self) -> bool {
        self.workspace.settings.tier == Tier::Full
    }

    /// Returns the project's own folders of programs, or none if its code may not run.
    fn project_bin_folders(&self) -> Vec<PathBuf> {
        if !self.may_run_project_code() {
            return Vec::new();
        }
        let folders = PROJECT_BIN_FOLDERS.iter().map(|folder| self.workspace.root().join(folder));
        folders.filter(|folder| folder.is_dir()).collect()
    }

    /// Returns the folders on the `PATH`. Those inside the workspace are left out, unless the
    /// project's code may run.
    fn path_folders(&self) -> Vec<PathBuf> {
        let mut folders = self.sandbox.search_path().to_vec();
        if !self.may_run_project_code() {
            folders.retain(|folder| !folder.starts_with(self.workspace.root()));
        }
        folders
    }

    fn find_usable_program(&self, name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
        folders
            .iter()
            .filter_map(|folder| which::which(folder.join(name)).ok())
            .find(|program| self.is_usable(program))
    }

    /// Rules out the programs that exist under a server's name, and yet cannot act as that server.
    fn is_usable(&self, program: &Path) -> bool {
        match program.file_name().and_then(|name| name.to_str()) {
            Some("tsc") => is_tsc_with_language_server(program),
            // This server is only a front for tsserver, so it needs a TypeScript that has one.
            Some("typescript-language-server") => {
                let can_use_projects_tsserver = self.may_run_project_code()
                    && self.workspace.root().join(TSSERVER_SCRIPT).exists();
                can_use_projects_tsserver || tsserver_installed_with(program).is_some()
            }
            // Rustup's shim exists even where the component is missing, and then fails.
            Some("rust-analyzer") if program.with_file_name("rustup").exists() => {
                self.probe(program, "--version").is_some()
            }
            _ => true,
        }
    }

    /// Returns the toolchain that rustup uses where no project names another.
    fn default_rust_toolchain(&self) -> Option<String> {
        let mut candidates = self.path_folders().into_iter().map(|folder| folder.join("rustup"));
        let rustup = candidates.find(|path| path.exists())?;
        let output = self.probe(&rustup, "default")?;
        output.split_whitespace().next().map(str::to_owned)
    }

    /// Runs a program with one argument, and returns its output if it succeeds.
    ///
    /// The program runs outside the sandbox. So one that belongs to the project is refused, and the
    /// working folder is `/`, where no project's settings apply.
    fn probe(&self, program: &Path, argument: &str) -> Option<String> {
        if !self.workspace.is_external_program(program) {
            return None;
        }

        let launch = LaunchSpec {
            program: program.into(),
            args: vec![argument.into()],
            cwd: "/".into(),
            environment: Environment::inherited(&[]),
        };
        let context = CallContext::with_timeout(PROBE_TIMEOUT);
        let output = Sandbox::run_trusted(launch).ok()?.collect_output(&context).ok()?;
        if output.exit != Exit::Code(0) {
            return None;
        }
        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

impl Subproject {
    /// Fills the places of an environment's programs and packages into the settings.
    fn around(environment: &Path, mut settings: Value) -> Option<Self> {
        let programs = ["bin", "Scripts"].map(|name| environment.join(name));
        let programs = programs.into_iter().find(|folder| folder.is_dir())?;

        let versions = environment.join("lib").read_dir().into_iter().flatten().flatten();
        let libraries = versions.map(|version| version.path()).chain([environment.join("Lib")]);
        let packages =
            libraries.map(|folder| folder.join("site-packages")).find(|path| path.is_dir())?;

        replace_strings(&mut settings, &|text| {
            text.replace("{programs}", &programs.to_string_lossy())
                .replace("{packages}", &packages.to_string_lossy())
        });
        Some(Self { folder: environment.parent()?.to_owned(), settings })
    }
}

fn split_command_line(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

fn not_installed_error(definition: &ServerDefinition, program: &str) -> Error {
    let remedy = match definition.chosen {
        Some(_) => "Ask the user to check the language-server setting.".to_owned(),
        None if definition.packages.is_empty() => {
            format!("Ask the user to run: {}", definition.install)
        }
        None => format!(
            "Ask the user to run `{}`, or: {}",
            definition.install_command(),
            definition.install
        ),
    };
    Error::new(
        Code::LspUnavailable,
        format!("`{program}` is not installed"),
        format!(
            "{remedy}\nMeanwhile find_references, read_symbol and code_search work without it."
        ),
    )
}

/// Returns whether `tsc` is from TypeScript 7 or later, where it is a language server itself. Up to
/// version 6, the package has a separate tsserver instead.
fn is_tsc_with_language_server(tsc: &Path) -> bool {
    let Ok(real_path) = dunce::canonicalize(tsc) else { return false };
    let Some(package) = real_path.ancestors().nth(2) else { return false };
    !package.join("lib/tsserver.js").exists()
}

/// Finds the tsserver of the TypeScript that was installed beside a program.
fn tsserver_installed_with(program: &Path) -> Option<PathBuf> {
    let real_path = dunce::canonicalize(program).ok()?;
    real_path.ancestors().map(|folder| folder.join(TSSERVER_SCRIPT)).find(|path| path.exists())
}

/// Applies `replace` to a string, or to the strings in a value at any depth.
fn replace_strings(value: &mut Value, replace: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = replace(text),
        Value::Object(fields) => {
            for field in fields.values_mut() {
                replace_strings(field, replace);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| replace_strings(item, replace)),
        _ => {}
    }
}
