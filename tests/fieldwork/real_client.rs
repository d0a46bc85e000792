//! Runs a real client against a scripted model: in an empty network namespace, with a new home, a
//! clean environment and dummy keys.

use std::path::PathBuf;
use std::process::Command;

use crate::harness::*;

/// Where `tests/python/scripted_model.py` listens.
const MODEL: &str = "http://127.0.0.1:8099";

/// Each client's program in `tests/clients/node_modules`. Some are put in place only by an install
/// script, so those are taken from the package for this platform.
const PROGRAMS: [(&str, &str); 5] = [
    ("claude", "@anthropic-ai/claude-code-linux-x64/claude"),
    ("codex", ".bin/codex"),
    ("gemini", ".bin/gemini"),
    ("copilot", "@github/copilot-linux-x64/copilot"),
    ("opencode", "opencode-linux-x64/bin/opencode"),
];

const VARIABLES: [(&str, &str); 15] = [
    ("SHELL", "/bin/bash"),
    ("ANTHROPIC_BASE_URL", MODEL),
    ("ANTHROPIC_API_KEY", "dummy"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("DUMMY_KEY", "dummy"),
    ("GOOGLE_GEMINI_BASE_URL", MODEL),
    ("GEMINI_API_KEY", "dummy"),
    ("COPILOT_OFFLINE", "true"),
    ("COPILOT_MODEL", "claude-sonnet-4.5"),
    ("COPILOT_PROVIDER_TYPE", "anthropic"),
    ("COPILOT_PROVIDER_BASE_URL", MODEL),
    ("COPILOT_PROVIDER_API_KEY", "dummy"),
    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    // opencode would otherwise try for a minute to download its package for plugins.
    ("npm_config_fetch_retries", "0"),
    ("NO_COLOR", "1"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
}

/// A machine is a user's home with one client, and a project to work on.
pub struct Machine {
    pub client: Client,
    pub project: Project,
    /// The folder in which the client is started.
    pub folder: PathBuf,
    /// The client's flags, apart from the prompt. They allow its own tools, and none of Workgate's.
    pub flags: &'static str,
}

/// A transcript is the requests that the model got. Request N follows the answer before N.
pub struct Transcript(Vec<String>);

impl Machine {
    /// Sets the client up to use the scripted model, and then runs `workgate install`.
    pub fn new(client: Client, files: &[(&str, &str)], install_flags: &str) -> Self {
        // Codex refuses a home in the temp folder.
        let folder = folder_outside();
        let base = folder.path().canonicalize().unwrap();
        let project = Project { root: base.join("project"), home: base.join("workgate"), folder };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.commit_all_in(".");

        let (name, path) = PROGRAMS[client as usize];
        project.write("../bin/.keep", "");
        project.write("../user/.keep", "");
        project.link(
            &format!("../bin/{name}"),
            repository_file("tests/clients/node_modules").join(path),
        );
        if let Some((file, content)) = client.own_settings() {
            project.write(format!("../user/{file}"), content);
        }

        let machine = Self { client, folder: project.root.clone(), project, flags: client.flags() };
        let report = machine.workgate(&format!("install {install_flags}"));
        assert_has(report, "has Workgate for the project that it has open");
        machine
    }

    /// Runs Workgate as the person would, and returns what it prints, whatever its exit code.
    pub fn workgate(&self, arguments: &str) -> String {
        let output =
            self.isolated().arg(PROGRAM).args(arguments.split_whitespace()).output().unwrap();
        text(&output.stdout) + &text(&output.stderr)
    }

    /// Gives the client one prompt, which the model answers with the script.
    pub fn run(&self, script: &[Value]) -> Transcript {
        let words = match self.client {
            Client::Codex => "codex exec",
            Client::Opencode => "opencode run",
            _ => &format!("{} -p", PROGRAMS[self.client as usize].0),
        };
        let words = words.split(' ').chain(["Tidy-up"]).chain(self.flags.split_whitespace());
        self.run_program(script, words)
    }

    pub fn run_program<'a>(
        &self,
        script: &[Value],
        words: impl Iterator<Item = &'a str>,
    ) -> Transcript {
        self.project.write("../script.json", json!(script).to_string());
        let mut command = self.isolated();
        command.arg("python3").arg(repository_file("tests/python/scripted_model.py"));
        command.args(["../script.json", "../requests"].map(|file| self.project.path(file)));
        run(command.args(words));
        Transcript(self.project.read("../requests").lines().map(str::to_owned).collect())
    }

    /// Returns the answers with which the model changes a text in a file by the client's own tool.
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Vec<Value> {
        let file = self.project.path(path);
        let edit = match self.client {
            Client::Claude => {
                json!(["Edit", { "file_path": file, "old_string": old, "new_string": new }])
            }
            Client::Codex => {
                let file = file.display();
                let patch = format!(
                    "*** Begin Patch\n*** Update File: {file}\n@@\n-{old}\n+{new}\n*** End Patch"
                );
                return vec![codex_call("apply_patch", &json!(patch))];
            }
            Client::Gemini => json!(["replace", {
                "file_path": file, "old_string": old, "new_string": new, "instruction": "Edit."
            }]),
            Client::Copilot => json!(["edit", { "path": file, "old_str": old, "new_str": new }]),
            Client::Opencode => {
                json!(["edit", { "filePath": file, "oldString": old, "newString": new }])
            }
        };
        vec![self.read(path), edit]
    }

    pub fn read(&self, path: &str) -> Value {
        let file = self.project.path(path);
        match self.client {
            Client::Claude => json!(["Read", { "file_path": file }]),
            Client::Codex => self.shell(&format!("cat {path}")),
            Client::Gemini => json!(["read_file", { "file_path": file }]),
            Client::Copilot => json!(["view", { "path": file }]),
            Client::Opencode => json!(["read", { "filePath": file }]),
        }
    }

    pub fn shell(&self, line: &str) -> Value {
        let name = match self.client {
            Client::Claude => "Bash",
            Client::Codex => return codex_call("exec_command", &json!({ "cmd": line })),
            Client::Gemini => "run_shell_command",
            Client::Copilot | Client::Opencode => "bash",
        };
        json!([name, { "command": line, "description": "A line" }])
    }

    /// Returns the answer with which the model calls one of Workgate's tools.
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        match self.client {
            Client::Codex => codex_call(&self.name_of(tool), &arguments),
            _ => json!([self.name_of(tool), arguments]),
        }
    }

    pub fn name_of(&self, tool: &str) -> String {
        let prefix = match self.client {
            Client::Claude | Client::Codex => "mcp__workgate__",
            Client::Gemini => "mcp_workgate_",
            Client::Copilot => "workgate-",
            Client::Opencode => "workgate_",
        };
        format!("{prefix}{tool}")
    }

    /// Returns a command that runs its arguments with no network, and nothing of the real user's.
    fn isolated(&self) -> Command {
        let base = self.project.root.parent().unwrap();
        let path = [base.join("bin"), fixture("node/bin"), "/usr/bin".into(), "/bin".into()];

        let mut command = Command::new("unshare");
        command.args(["--net", "--map-root-user"]).current_dir(&self.folder);
        command.env_clear().envs(TEST_ENVIRONMENT).envs(VARIABLES);
        command.env("HOME", base.join("user")).env("WORKGATE_HOME", &self.project.home);
        command.env("PATH", std::env::join_paths(path).unwrap()).stdin(std::process::Stdio::null());
        command
    }
}

impl Client {
    fn flags(self) -> &'static str {
        match self {
            Self::Claude => "--permission-mode manual --allowedTools Bash,Edit,EnterWorktree",
            Self::Codex => "--sandbox workspace-write",
            Self::Gemini => {
                "-m gemini-2.5-pro --skip-trust --allowed-tools replace,run_shell_command"
            }
            Self::Copilot => "--allow-tool=shell --allow-tool=write",
            Self::Opencode => "",
        }
    }

    /// Returns the file by which the client finds the model, where variables do not suffice.
    fn own_settings(self) -> Option<(&'static str, String)> {
        match self {
            Self::Codex => Some((
                ".codex/config.toml",
                format!(
                    "model_provider = 'scripted'\nanalytics.enabled = false\n\n\
                     [model_providers.scripted]\nname = 'scripted'\nbase_url = '{MODEL}/v1'\n\
                     env_key = 'DUMMY_KEY'\n"
                ),
            )),
            Self::Gemini => {
                let settings =
                    json!({ "security": { "auth": { "selectedType": "gemini-api-key" } } });
                Some((".gemini/settings.json", settings.to_string()))
            }
            Self::Opencode => {
                let options = json!({ "baseURL": format!("{MODEL}/v1"), "apiKey": "dummy" });
                let provider = json!({ "anthropic": { "options": options } });
                let settings =
                    json!({ "model": "anthropic/claude-sonnet-4-5", "provider": provider });
                Some((".config/opencode/opencode.json", settings.to_string()))
            }
            Self::Claude | Self::Copilot => None,
        }
    }
}

impl Transcript {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn first(&self) -> &str {
        &self.0[0]
    }

    /// The last request holds the whole conversation.
    #[track_caller]
    pub fn assert_told(&self, part: &str) {
        assert!(self.has(part), "{part:?} is not in:\n{}", self.conversation());
    }

    pub fn has(&self, part: &str) -> bool {
        self.conversation().contains(part)
    }

    fn conversation(&self) -> String {
        let request: Value = serde_json::from_str(self.0.last().unwrap()).unwrap();
        let lists = ["messages", "input", "contents"].map(|key| request[key].as_array());
        let items = lists.into_iter().flatten().flatten().map(Value::to_string);
        // What comes before the prompt is the client's own, and long.
        let items: Vec<_> = items.skip_while(|item| !item.contains("Tidy-up")).skip(1).collect();
        items.join("\n")
    }
}

/// Codex gives its model one tool, which runs JavaScript that calls the others.
fn codex_call(tool: &str, input: &Value) -> Value {
    json!(["exec", format!("text(await tools.{tool}({input}))")])
}
