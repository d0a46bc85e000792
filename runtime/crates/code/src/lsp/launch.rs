//! Finds a server's program, and starts it where it can write nothing of the user's.

use std::path::{Path, PathBuf};

use serde_json::Value;
use workgate_base::config::Tier;
use workgate_base::context::CallContext;
use workgate_base::error::{About, Code, Error, Result};
use workgate_sandbox::{Environment, Exit, Launch, Mechanism, Process, Sandbox};
use workgate_workspace::Workspace;
use workgate_workspace::tree::Tree;

use super::table::Server;

const PROJECT_BINS: [&str; 4] = ["node_modules/.bin", ".venv/bin", ".venv/Scripts", "venv/bin"];

pub struct Launcher<'a> {
    pub workspace: &'a Workspace,
    pub sandbox: &'a Sandbox,
    pub tree: &'a Tree,
}

/// A server's program with its arguments.
pub struct Installed {
    pub program: PathBuf,
    arguments: Vec<String>,
}

impl Launcher<'_> {
    /// The user's choice; else the project's own, where project code may run; else the PATH's.
    pub fn find(&self, server: &Server) -> Result<Installed> {
        let built_in =
            server.commands.iter().map(|line| line.split(' ').map(str::to_owned).collect());
        let commands: Vec<Vec<String>> =
            server.chosen.clone().map_or_else(|| built_in.collect(), |chosen| vec![chosen]);

        let (own, general) = (self.project_bins(), self.general_bins());
        for folders in [own, general] {
            for words in &commands {
                let programs =
                    folders.iter().filter_map(|folder| which::which(folder.join(&words[0])).ok());
                if let Some(program) = programs.into_iter().find(|program| self.is_usable(program))
                {
                    return Ok(Installed { program, arguments: words[1..].to_vec() });
                }
            }
        }
        let hint = match server.chosen {
            Some(_) => "Ask the user to check the language-server setting.".to_owned(),
            None => format!("Ask the user to run: {}", server.install),
        };
        Err(Error::new(
            Code::LspUnavailable,
            format!("`{}` is not installed", commands[0][0]),
            format!(
                "{hint}\nMeanwhile find_references, read_symbol and code_search work without it."
            ),
        ))
    }

    /// Returns the process, and the options to initialise it with.
    pub fn start(&self, server: &Server) -> Result<(Process, Value)> {
        let Installed { program, arguments } = self.find(server)?;
        let (workspace, is_trusting) = (self.workspace, self.runs_project_code());
        let policy = workspace.read_only_policy(self.tree.listing().repositories.values());
        let mut plan = self.sandbox.plan(&policy)?;
        let search_path = [self.project_bins(), self.general_bins()].concat();
        for folder in
            search_path.iter().filter_map(|bin| bin.parent()).chain(program.ancestors().nth(2))
        {
            plan.keep_visible(folder);
        }

        let name = format!(
            "language-server-{}",
            workgate_base::hash::Hash::of(format!("{:?}", (workspace.root(), &server.languages)))
                .short()
        );
        workgate_base::config::create_private_folder(&plan.temp().join(&name))?;
        let has_own_tmp = self.sandbox.require(&workspace.settings)? == Mechanism::Namespaces;
        let build = if has_own_tmp { Path::new("/tmp") } else { plan.temp() }.join(name);
        let typescript = self.typescript_for(&program).unwrap_or_default();
        let fill = |text: &str| {
            text.replace("{build}", &build.to_string_lossy())
                .replace("{typescript}", &typescript.to_string_lossy())
        };

        let mut environment = Environment::inherited(&workspace.settings.pass_env);
        environment.set_path(&search_path);
        for (variable, folder) in
            [("CARGO_TARGET_DIR", "target"), ("GOCACHE", "go"), ("XDG_CACHE_HOME", "cache")]
        {
            environment.set(variable, build.join(folder));
        }
        environment.set("CARGO_NET_OFFLINE", "true");
        environment.set("GOPROXY", "off");
        if !is_trusting {
            // A project's `.cargo/config.toml` or `rust-toolchain.toml` could name programs here.
            if let Some(toolchain) = self.default_toolchain() {
                environment.set("RUSTUP_TOOLCHAIN", toolchain);
            }
            environment.set("GOTOOLCHAIN", "local");
            environment.set("RUSTC", "rustc");
            environment.set("RUSTC_WRAPPER", "");
            environment.set("RUSTC_WORKSPACE_WRAPPER", "");
        }

        let mut options = if is_trusting || server.restricted.is_null() {
            &server.options
        } else {
            &server.restricted
        }
        .clone();
        fill_texts(&mut options, &fill);
        let launch = Launch {
            program: program.into(),
            args: arguments.iter().map(|word| fill(word).into()).collect(),
            cwd: workspace.root().into(),
            environment,
        };
        Ok((self.sandbox.spawn(&workspace.settings, launch, plan)?, options))
    }

    fn runs_project_code(&self) -> bool {
        self.workspace.settings.tier == Tier::Full
    }

    fn project_bins(&self) -> Vec<PathBuf> {
        let bins = PROJECT_BINS.iter().filter(|_| self.runs_project_code());
        bins.map(|bin| self.workspace.root().join(bin)).filter(|bin| bin.is_dir()).collect()
    }

    fn general_bins(&self) -> Vec<PathBuf> {
        let is_allowed = |folder: &&PathBuf| {
            self.runs_project_code() || !folder.starts_with(self.workspace.root())
        };
        self.sandbox.search_path().iter().filter(is_allowed).cloned().collect()
    }

    /// Some programs are there under the right name, and yet cannot serve.
    fn is_usable(&self, program: &Path) -> bool {
        match program.file_name().and_then(|name| name.to_str()) {
            // Up to version 6 TypeScript has tsserver, and from 7 on it serves by itself.
            Some("tsc") => {
                let package = dunce::canonicalize(program)
                    .ok()
                    .and_then(|real| Some(real.ancestors().nth(2)?.to_owned()));
                package.is_some_and(|package| !package.join("lib/tsserver.js").exists())
            }
            Some("typescript-language-server") => {
                let in_project =
                    self.workspace.root().join("node_modules/typescript/lib/tsserver.js");
                (self.runs_project_code() && in_project.exists())
                    || self.typescript_for(program).is_some()
            }
            // Rustup's shim fails where the component is missing.
            Some("rust-analyzer") if program.with_file_name("rustup").exists() => {
                self.answer_of(program, "--version").is_some()
            }
            _ => true,
        }
    }

    fn default_toolchain(&self) -> Option<String> {
        let rustup = self
            .general_bins()
            .into_iter()
            .map(|bin| bin.join("rustup"))
            .find(|path| path.exists())?;
        let answer = self.answer_of(&rustup, "default")?;
        Some(answer.split_whitespace().next()?.to_owned())
    }

    /// What a program of the user's own prints, away from the project, if it succeeds.
    fn answer_of(&self, program: &Path, argument: &str) -> Option<String> {
        if !self.workspace.is_foreign(program) {
            return None;
        }
        let environment = Environment::inherited(&[]);
        let launch = Launch {
            program: program.into(),
            args: vec![argument.into()],
            cwd: "/".into(),
            environment,
        };
        let context = CallContext::with_timeout(std::time::Duration::from_secs(5));
        let output = Sandbox::run_trusted(launch).ok()?.collect(&context).ok()?;
        (output.exit == Exit::Code(0)).then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// The TypeScript that was installed beside a program.
    fn typescript_for(&self, program: &Path) -> Option<PathBuf> {
        let real = dunce::canonicalize(program).about(program.display()).ok()?;
        let candidates =
            real.ancestors().map(|folder| folder.join("node_modules/typescript/lib/tsserver.js"));
        candidates.into_iter().find(|candidate| candidate.exists())
    }
}

fn fill_texts(value: &mut Value, fill: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = fill(text),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_texts(field, fill)),
        _ => {}
    }
}
