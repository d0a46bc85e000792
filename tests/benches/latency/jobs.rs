//! Counts the calls and bytes that ten everyday jobs cost an agent, with Workgate and with a shell.
//!
//! Each script uses only what its task says and what its earlier calls have shown. The shell chains
//! all that does not depend on reading an answer, and prints no more than the job needs.

use crate::harness::*;
use crate::unpack_django;

/// Prints the method `$2` of the class `$1`, or the function `$2`, and not a line more.
const PRINT_DEFINITIONS: &str = concat!(
    r#"m(){ f=$(rg -l "^class $1\b" django); echo $f; sed -n "/^class $1\b/,\$p" $f | "#,
    r#"rg -Um1 -o "^ +def $2\(.*\n((     .*)?\n)*"; }"#,
);

/// A job is one task, scripted for both sides.
struct Job {
    name: &'static str,
    project: fn() -> Project,
    calls: Vec<(&'static str, Value)>,
    lines: Vec<String>,
    /// What both sides must have been shown.
    answers: &'static [&'static str],
    /// A line that must succeed after either side's work.
    check: &'static str,
}

/// A cost is what the model writes and reads: tools' names, arguments as JSON, and results as text.
#[derive(Clone, Copy, Default)]
struct Cost {
    calls: usize,
    bytes: usize,
}

pub fn measure() {
    println!("\n| job | Workgate: calls | bytes | shell: calls | bytes |\n|---|---|---|---|---|");
    let mut totals = [Cost::default(); 2];
    for job in reading_jobs().into_iter().chain(editing_jobs()) {
        let costs = [job.with_workgate(), job.with_a_shell()];
        print_row(job.name, costs, costs[0].calls <= costs[1].calls);
        for (total, cost) in totals.iter_mut().zip(costs) {
            total.calls += cost.calls;
            total.bytes += cost.bytes;
        }
    }
    print_row("all", totals, totals[0].bytes <= totals[1].bytes);
}

fn reading_jobs() -> Vec<Job> {
    let methods = [
        "Paginator.validate_number",
        "Signal.disconnect",
        "QuerySet.get_or_create",
        "BaseForm.full_clean",
        "SessionBase.cycle_key",
    ];
    let prints: Vec<_> =
        methods.iter().map(|name| format!("m {}", name.replace('.', " "))).collect();
    let files = ["django/middleware/gzip.py", "django/middleware/http.py", "django/views/debug.py"];

    vec![
        Job {
            name: "find and read a function",
            calls: vec![("read_symbol", json!({ "symbol": "get_random_string" }))],
            lines: vec![r"rg -U --heading '^def get_random_string\(.*\n(( .*)?\n)*'".into()],
            answers: &["django/utils/crypto.py", "secrets.choice(allowed_chars)"],
            ..Job::on_django()
        },
        Job {
            name: "read five methods",
            calls: vec![("read_symbol", json!({ "symbols": methods }))],
            lines: vec![format!("{PRINT_DEFINITIONS}; {}", prints.join("; "))],
            answers: &[
                "return number",
                "return disconnected",
                "self._post_clean()",
                "self.delete(key)",
            ],
            ..Job::on_django()
        },
        Job {
            name: "read two files and part of a third",
            calls: vec![(
                "read_file",
                json!({ "paths": [files[0], files[1], format!("{}:1-60", files[2])] }),
            )],
            lines: vec![format!("tail -n+1 {} {}; head -60 {}", files[0], files[1], files[2])],
            answers: &["class GZipMiddleware", "def needs_etag", "class CallableSettingWrapper"],
            ..Job::on_django()
        },
        Job {
            name: "find a function's callers",
            calls: vec![("find_references", json!({ "symbol": "rotate_token" }))],
            lines: vec!["rg -nw --heading -tpy rotate_token".into()],
            answers: &[
                "django/contrib/auth/__init__.py",
                "196",
                "239",
                "tests/csrf_tests/views.py",
            ],
            ..Job::on_django()
        },
        Job {
            name: "find a message, with its context",
            calls: vec![(
                "search_text",
                json!({
                    "query": "That page number is not an integer",
                    "includePatterns": ["*.py"],
                    "contextLines": 2,
                }),
            )],
            lines: vec!["rg -n --heading -C2 -tpy 'That page number is not an integer'".into()],
            answers: &["django/core/paginator.py", "default_error_messages"],
            ..Job::on_django()
        },
    ]
}

fn editing_jobs() -> Vec<Job> {
    let patch = |operations: Value| ("apply_patch", json!({ "operations": operations }));
    let moving = |from, to| with(rename(from, to), json!({ "updateImports": true }));
    let everywhere = |search: &str, replacement: &str| {
        json!({
            "op": "replace",
            "patterns": ["*"],
            "search": search,
            "replacement": replacement,
        })
    };
    let tests = "python3 -m pytest -q --tb=short -x | tail -15";
    let mend = replace("inflection/__init__.py", "'_', '+'", "'_', '-'");

    vec![
        Job {
            name: "rename a word, in 64 places",
            calls: vec![patch(json!([everywhere(
                "RemovedInDjango61Warning",
                "RemovedSoonWarning"
            )]))],
            lines: vec![
                "rg -l RemovedInDjango61Warning | xargs sed -i \
                 s/RemovedInDjango61Warning/RemovedSoonWarning/g; git diff --shortstat"
                    .into(),
            ],
            answers: &["11 files", "64"],
            check: "! rg RemovedInDjango61Warning",
            ..Job::on_django()
        },
        Job {
            name: "move a Python module, and its name in the docs",
            calls: vec![patch(json!([
                moving("django/utils/crypto.py", "django/core/crypto.py"),
                everywhere("utils.crypto", "core.crypto"),
            ]))],
            lines: vec![
                concat!(
                    r"git mv django/{utils,core}/crypto.py; rg -l 'utils\.crypto' | xargs sed -i ",
                    r"'s/utils\.crypto/core.crypto/g'; git diff --shortstat; rg -n --heading -tpy ",
                    r"'import.*\bcrypto\b|^ +crypto,|\.+crypto import' | rg -v core.crypto | ",
                    r"rg -B1 :; rg 'from \.' django/core/crypto.py",
                )
                .into(),
            ],
            check: "! rg -F utils.crypto && python3 tests/runtests.py \
                    utils_tests.test_crypto signing",
            ..Job::on_django()
        },
        Job {
            name: "move a TypeScript module",
            project: || committed(Project::package("@tanstack/table-core")),
            calls: vec![patch(json!([moving("src/utils.ts", "src/core/support.ts")]))],
            lines: vec![
                concat!(
                    r#"rg -o "'[./]*utils'" src | sed 's,/[^/]*:, ,' | sort | uniq -c; "#,
                    r#"rg "from '" src/utils.ts"#,
                )
                .into(),
                concat!(
                    r"git mv src/utils.ts src/core/support.ts; ",
                    r#"sed -i "s,'./types','../types',;s,'../utils','./support'," src/core/*.ts; "#,
                    r#"sed -i "s,/utils',/core/support'," src/{.,features,utils}/*.ts; "#,
                    r#"rg -c "/utils'" src"#,
                )
                .into(),
            ],
            check: "echo 'declare const process: any' >p.d.ts && \
                    $TSC --noEmit --strict --target es2022 --module preserve src/index.ts p.d.ts",
            ..Job::on_django()
        },
        Job {
            name: "find out why a test fails, fix it and test again",
            project: || {
                let project = Project::package("inflection");
                let path = "inflection/__init__.py";
                project.write(path, project.read(path).replace("'_', '-'", "'_', '+'"));
                committed(project)
            },
            calls: vec![
                ("exec_command", json!({ "command": tests })),
                ("read_symbol", json!({ "symbol": "dasherize" })),
                ("change_apply_and_validate", json!({ "operations": [mend], "mode": "full" })),
            ],
            lines: vec![
                tests.into(),
                r"rg -U --heading '^def dasherize\(.*\n(( .*)?\n)*'".into(),
                concat!(
                    r#"sed -i "s/'_', '+'/'_', '-'/" inflection/__init__.py; "#,
                    "python3 -m pytest -q | tail -1",
                )
                .into(),
            ],
            answers: &["dasherize", "'_', '+'", "passed"],
            check: "python3 -m pytest -q",
        },
        Job {
            name: "review the changes",
            project: || {
                let project = committed(unpack_django());
                let edit = "sed -i 's/rotate_token/renew_token/' django/middleware/csrf.py \
                            django/contrib/auth/__init__.py; echo 'Renamed.' > docs/note.txt";
                run(project.command("sh").args(["-c", edit]));
                project
            },
            calls: vec![("git_diff", json!({ "mode": "patch" }))],
            lines: vec!["git add -N . && git diff".into()],
            answers: &["+def renew_token", "+Renamed."],
            ..Job::on_django()
        },
    ]
}

impl Job {
    fn on_django() -> Self {
        Self {
            name: "",
            project: || committed(unpack_django()),
            calls: Vec::new(),
            lines: Vec::new(),
            answers: &[],
            check: "true",
        }
    }

    /// Workgate runs with the settings that `workgate install` gives Claude Code and Codex.
    fn with_workgate(&self) -> Cost {
        let project = (self.project)();
        let flags = ["serve", "--budget", "16000", "--structured", "off"];
        let mut server = Server::start(command_in(&project, PROGRAM).args(flags));
        let exchanges = self.calls.iter().map(|(tool, arguments)| {
            let reply = server.call(tool, arguments.clone());
            assert!(!reply.is_error() && !reply.text().contains("[truncated"), "{}", reply.text());
            (format!("{tool}{arguments}"), reply.text().to_owned())
        });
        self.cost_of(&project, exchanges.collect())
    }

    fn with_a_shell(&self) -> Cost {
        let project = (self.project)();
        let exchanges = self.lines.iter().map(|line| {
            let output = command_in(&project, "bash").args(["-c", line]).output().unwrap();
            let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            (format!("bash{}", json!({ "command": line })), text)
        });
        self.cost_of(&project, exchanges.collect())
    }

    /// Checks that the job has been done, and adds up its requests and replies.
    fn cost_of(&self, project: &Project, exchanges: Vec<(String, String)>) -> Cost {
        let replies: String = exchanges.iter().map(|(_, reply)| reply.as_str()).collect();
        self.answers.iter().for_each(|answer| assert_has(&replies, answer));
        run(command_in(project, "bash").args(["-c", self.check]));

        if std::env::var_os("SHOW_JOBS").is_some() {
            exchanges.iter().for_each(|(request, reply)| eprintln!("> {request}\n{reply}\n"));
        }
        let bytes = exchanges.iter().map(|(request, reply)| request.len() + reply.len()).sum();
        Cost { calls: exchanges.len(), bytes }
    }
}

fn committed(project: Project) -> Project {
    project.write(".gitignore", "__pycache__\n.pytest_cache\n");
    project.commit_all_in(".");
    project
}

fn command_in(project: &Project, program: &str) -> std::process::Command {
    let mut command = project.command(program);
    let libraries = std::env::join_paths([fixture("python"), project.root.clone()]).unwrap();
    command.env("PYTHONPATH", libraries).env("TSC", language_server("tsc"));
    command
}

fn print_row(name: &str, [ours, theirs]: [Cost; 2], meets_its_target: bool) {
    let verdict = if meets_its_target { "" } else { ", **missed**" };
    let Cost { calls, bytes } = theirs;
    println!("| {name}{verdict} | {} | {} | {calls} | {bytes} |", ours.calls, ours.bytes);
}
