//! Installs a pinned version of a language server under the Workgate home.
//!
//! A package manager of the user's does the work, so the user's registries and proxies apply.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use workgate_base::config::{Home, LanguageServerChoice, create_private_folder};
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::{platform, wording};

use super::table::{ServerDefinition, built_in_servers};

/// An installation counts only once this file is in it. The file names the packages.
const RECEIPT: &str = "installed.txt";

/// The folders of an installation in which package managers put programs.
const BIN_FOLDERS: [&str; 2] = ["node_modules/.bin", "bin"];

/// Each entry is a registry, the programs that can install from it, and the words between the
/// program and the packages. `{folder}` is the installation.
const PACKAGE_MANAGERS: [(&str, &[&str], &str); 5] = [
    ("npm", &["npm"], "install --prefix {folder} --ignore-scripts --no-audit --no-fund"),
    (
        "conda",
        &["micromamba", "mamba", "conda"],
        "create --yes --prefix {folder} --override-channels --channel conda-forge",
    ),
    ("go", &["go"], "install"),
    ("gem", &["gem"], "install --no-document --install-dir {folder}"),
    ("dotnet", &["dotnet"], "tool install --tool-path {folder}/bin"),
];

/// An installation is the folder for one server under the home. It need not exist.
pub(super) struct Installation {
    pub folder: PathBuf,
}

/// Installs the server for a language, unless that version is there. Returns its packages. What the
/// package manager prints goes to standard error.
pub fn install_server(home: &Home, language: &str) -> Result<String> {
    let definition = built_in_servers().iter().find(|server| server.has_language(language));
    let definition = definition.ok_or_else(|| unknown_language(language))?;
    let installation = Installation::of(home, definition);

    let all_servers = home.language_servers_folder();
    create_private_folder(&all_servers)?;
    let lock: File = platform::open_folder_lock(&all_servers).about(all_servers.display())?;
    lock.lock().about(all_servers.display())?;

    let mut outcome = Err(no_package_manager(definition));
    for (registry, programs, arguments) in PACKAGE_MANAGERS {
        let Some(packages) = definition.packages.get(registry) else { continue };
        if installation.receipt().as_ref() == Some(packages) {
            return Ok(packages.clone());
        }

        let program = programs.iter().find_map(|name| which::which_global(name).ok());
        if let Some(program) = program.filter(|_| outcome.is_err()) {
            outcome = installation.fill(&program, arguments, packages).map(|()| packages.clone());
        }
    }
    outcome
}

impl Installation {
    pub(super) fn of(home: &Home, definition: &ServerDefinition) -> Self {
        Self { folder: home.language_servers_folder().join(definition.name()) }
    }

    /// Returns the folders with the installed programs, or none if nothing is installed.
    pub(super) fn bin_folders(&self) -> Vec<PathBuf> {
        let folders = BIN_FOLDERS.iter().map(|folder| self.folder.join(folder));
        folders.filter(|folder| folder.is_dir() && self.receipt().is_some()).collect()
    }

    fn receipt(&self) -> Option<String> {
        std::fs::read_to_string(self.folder.join(RECEIPT)).ok()
    }

    /// Replaces the folder's content by the packages. Conda's cannot be moved once installed.
    #[expect(
        clippy::disallowed_methods,
        reason = "the folder is Workgate's, and the user has asked"
    )]
    fn fill(&self, program: &Path, arguments: &str, packages: &str) -> Result<()> {
        let folder = &self.folder;
        if folder.exists() {
            std::fs::remove_dir_all(folder).about(folder.display())?;
        }

        let fill_in = |word: &str| word.replace("{folder}", &folder.to_string_lossy());
        let mut command = Command::new(program);
        command.args(arguments.split(' ').map(fill_in)).args(packages.split(' '));
        // In a project's folder, the project's settings could name another registry.
        command.current_dir(folder.parent().unwrap_or(folder)).env("GOBIN", folder.join("bin"));
        command.stdin(Stdio::null()).stdout(std::io::stderr());

        let status = command.status().about(program.display())?;
        if !status.success() {
            return Err(Error::new(
                Code::Io,
                format!("{} could not install {packages} ({status})", program.display()),
                "Its output says why.",
            ));
        }
        std::fs::write(folder.join(RECEIPT), packages).about(folder.display())
    }
}

fn unknown_language(language: &str) -> Error {
    let known = LanguageServerChoice::LANGUAGES;
    let guess = wording::did_you_mean(language, known.split(' '));
    Error::invalid(
        format!("no language server is known for `{language}`"),
        format!("{guess}The languages are: {known}."),
    )
}

fn no_package_manager(definition: &ServerDefinition) -> Error {
    let usable =
        PACKAGE_MANAGERS.iter().filter(|(name, ..)| definition.packages.contains_key(*name));
    let programs: Vec<_> = usable.flat_map(|(_, programs, _)| *programs).collect();
    let message = if programs.is_empty() {
        format!("the server for {} comes with its toolchain", definition.name())
    } else {
        format!("installing this server takes one of: {}", wording::list(programs))
    };
    Error::new(
        Code::LspUnavailable,
        message,
        format!("To install it yourself: {}", definition.install),
    )
}
