//! `lsp_query` against the real servers.

use std::path::PathBuf;

use crate::harness::*;

const PYTHON: &[(&str, &str)] = &[
    ("shop.py", "def total(count: int) -> int:\n    \"\"\"Adds up.\"\"\"\n    return count\n"),
    ("use.py", "from shop import total\n\nlabel = \"größe 😀\"; size = total(\"x\")\n"),
];

const TYPESCRIPT: &[(&str, &str)] = &[
    ("tsconfig.json", r#"{ "compilerOptions": { "strict": true } }"#),
    ("shop.ts", "/** Adds up. */\nexport function total(count: number) {\n  return count;\n}\n"),
    ("use.ts", "import { total } from './shop';\n\nconst size = ['größe 😀', total('x')];\n"),
];

/// The lines and columns of a symbol `total`, which a file `use.*` calls wrongly.
struct Expected {
    extension: &'static str,
    definition: &'static str,
    call: &'static str,
    /// What mends the call, in `shop.*`.
    mend: [&'static str; 2],
}

fn ask(server: &mut Server, path: &str, operation: &str, more: Value) -> Value {
    let arguments = with(json!({ "path": path, "operation": operation }), more);
    let mut answer = Value::Null;
    wait_until(|| {
        answer = server.ok("lsp_query", arguments.clone());
        answer["state"] == "ready"
    });
    answer["results"].take()
}

fn places(results: &Value) -> Vec<String> {
    let place = |found: &Value| {
        format!("{}:{}:{}", found["path"].as_str().unwrap(), found["line"], found["column"])
    };
    results.as_array().unwrap().iter().map(place).collect()
}

fn errors(server: &mut Server, path: &str) -> Vec<Value> {
    let mut found = ask(server, path, "diagnostics", json!({})).as_array().unwrap().clone();
    found.retain(|finding| finding["severity"] == "error");
    found
}

fn check(project: &Project, server: &mut Server, folder: &str, expected: &Expected) {
    let [shop, user] = ["shop", "use"].map(|name| format!("{folder}{name}.{}", expected.extension));
    let line: u32 = expected.call.split(':').next().unwrap().parse().unwrap();
    let (call, before) = (json!({ "symbol": "total", "line": line }), project.snapshot());

    let definition = ask(server, &user, "definition", call.clone());
    assert_eq!(places(&definition), [format!("{shop}:{}", expected.definition)]);
    assert_has(definition[0]["text"].as_str().unwrap(), "total");
    assert_eq!(ask(server, &user, "source_definition", call.clone()), definition);
    assert_has(ask(server, &user, "hover", call)[0]["message"].as_str().unwrap(), "total");

    let references = places(&ask(server, &shop, "references", json!({ "symbol": "total" })));
    assert!(references.contains(&format!("{user}:{}", expected.call)), "{references:?}");
    let symbols = column(&ask(server, &shop, "document_symbols", json!({})), "name");
    assert!(symbols.iter().any(|name| name == "total"), "{symbols:?}");
    assert_eq!(errors(server, &user)[0]["line"], line);
    assert_eq!(project.snapshot(), before);

    // An edit by someone else, of another file than the one that is asked about.
    let [wrong, right] = expected.mend;
    project.write(&shop, project.read(&shop).replace(wrong, right));
    assert_eq!(errors(server, &user), [] as [Value; 0]);
    project.write(&shop, project.read(&shop).replace(right, wrong));
    assert_eq!(errors(server, &user)[0]["line"], line);
}

const IN_TYPESCRIPT: Expected = Expected {
    extension: "ts",
    definition: "2:17",
    call: "3:26",
    mend: ["count: number", "count: string"],
};

#[test]
fn pyright_answers_every_operation_and_follows_the_disk() {
    let project = Project::new(PYTHON);
    let mend = ["count: int", "count: str"];
    let expected = Expected { extension: "py", definition: "1:5", call: "3:27", mend };
    check(&project, &mut project.serve_with_language_servers(&[]), "", &expected);
}

#[test]
fn an_old_pyright_answers_too() {
    let project = Project::new(PYTHON);
    let bin = repository_file("tests/servers/old/node_modules/.bin");
    let mend = ["count: int", "count: str"];
    let expected = Expected { extension: "py", definition: "1:5", call: "3:27", mend };
    check(&project, &mut project.serve_with_programs(&[bin], &[]), "", &expected);
}

#[test]
fn a_server_that_never_says_it_is_ready_is_asked_after_a_silence() {
    let project = Project::new(&[("a.py", "{ \"name\": 1 }")]);
    let choice = "python=vscode-json-language-server --stdio --as=pyright-langserver";
    let mut server = project.serve_with_language_servers(&["--language-server", choice]);
    assert_eq!(column(&ask(&mut server, "a.py", "document_symbols", json!({})), "name"), ["name"]);
}

#[test]
fn pyright_finds_the_packages_of_each_folders_own_environment() {
    let project =
        Project::new(&[("api/a.py", "import left\n"), ("jobs/a.py", "import left, right\n")]);
    for (folder, package) in [("api", "left"), ("jobs", "right")] {
        let environment = project.path(folder).join(".venv");
        run(project
            .command("/usr/bin/python3")
            .args(["-m", "venv", "--without-pip"])
            .arg(&environment));
        let version = environment.join("lib").read_dir().unwrap().next().unwrap().unwrap();
        project.write(version.path().join(format!("site-packages/{package}.py")), "");
    }

    for tier in ["full", "readonly"] {
        let mut server = project.serve_with_language_servers(&["--tier", tier]);
        assert_eq!(errors(&mut server, "api/a.py"), [] as [Value; 0], "{tier}");
        let messages = column(&errors(&mut server, "jobs/a.py").into(), "message");
        assert_eq!(messages, ["Import \"left\" could not be resolved"], "{tier}");
    }
}

#[test]
fn a_server_that_dies_at_its_start_is_quoted() {
    let question = json!({ "path": "use.ts", "operation": "diagnostics" });
    let project = Project::new(TYPESCRIPT);
    project.write("node_modules/typescript/package.json", r#"{ "version": "6.0.3" }"#);
    project.write("node_modules/typescript/lib/tsserver.js", "throw new Error('half installed');");
    let mut server = project.serve_with_language_servers(&[]);
    assert_has(server.fails("LSP_UNAVAILABLE", "lsp_query", question.clone()), "half installed");

    let mut server = project.serve(&["--language-server", "typescript=echo Unknown option"]);
    assert_has(server.fails("LSP_UNAVAILABLE", "lsp_query", question), "Unknown option");
}

#[test]
fn a_server_is_installed_under_the_home_and_serves_from_there() {
    let project = Project::new(&[("Dockerfile", "FROM scratch\nCOPPY a b\n")]);
    let workgate =
        |words: &[&str]| run(project.command(PROGRAM).arg("language-servers").args(words));
    let state =
        || workgate(&[]).lines().find(|line| line.starts_with("dockerfile")).unwrap().to_owned();
    assert_has(state(), "missing    workgate language-servers install dockerfile");

    assert_has(workgate(&["install", "dockerfile"]), "dockerfile-language-server-nodejs@0.15.0");
    assert_has(state(), "installed");
    assert!(!errors(&mut project.serve(&[]), "Dockerfile").is_empty());

    let refusal = text(&project.workgate(&["language-servers", "install", "pyton"]).stderr);
    assert_has(refusal, "Did you mean `python`?");
}

#[test]
fn a_server_that_runs_the_projects_code_needs_the_full_tier() {
    let project = Project::new(&[("a.svelte", "<p></p>")]);
    let mut server = project.serve_with_language_servers(&["--tier", "standard"]);
    let question = json!({ "path": "a.svelte", "operation": "diagnostics" });
    assert_has(server.fails("LSP_UNAVAILABLE", "lsp_query", question), "full tier");
}

#[test]
fn typescript_6_serves_through_its_language_server() {
    let project = Project::new(TYPESCRIPT);
    let mut server = project.serve_with_language_servers(&["--tier", "readonly"]);
    check(&project, &mut server, "", &IN_TYPESCRIPT);
}

#[test]
fn typescript_7_serves_by_itself() {
    let project = Project::new(TYPESCRIPT);
    let bin = language_server("../typescript7/bin");
    check(&project, &mut project.serve_with_programs(&[bin], &[]), "", &IN_TYPESCRIPT);
}

fn rust_project() -> Project {
    let package = "name = \"shop\"\nversion = \"0.1.0\"\n";
    Project::new(&[
        ("Cargo.toml", &format!("[package]\n{package}edition = \"2021\"\n")),
        ("Cargo.lock", &format!("version = 3\n\n[[package]]\n{package}")),
        ("src/lib.rs", "mod shop;\n#[path = \"use.rs\"]\nmod user;\n"),
        ("src/shop.rs", "pub fn total(_count: u8) {}\n"),
        ("src/use.rs", "pub fn run() {\n    let _ = (\"größe 😀\", crate::shop::total());\n}\n"),
    ])
}

#[test]
fn rust_analyzer_is_found_behind_a_shim_that_lacks_it() {
    let project = rust_project();
    let mend = ["total(_count: u8)", "total()"];
    let expected = Expected { extension: "rs", definition: "1:8", call: "2:38", mend };
    check(&project, &mut project.serve_with_language_servers(&[]), "src/", &expected);
}

#[test]
fn build_scripts_run_only_at_the_full_tier() {
    let project = rust_project();
    project.write("build.rs", "fn main() { println!(\"cargo:rustc-cfg=has_run\"); }\n");
    let source = "#[cfg(has_run)]\nfn f() {}\n#[cfg(not(has_run))]\nfn f() {}\nfn g() { f() }\n";
    project.write("src/lib.rs", source);

    for (tier, line) in [("standard", 4), ("full", 2)] {
        let mut server = project.serve_with_language_servers(&["--tier", tier]);
        let call = json!({ "symbol": "f", "line": 5 });
        assert_eq!(ask(&mut server, "src/lib.rs", "definition", call)[0]["line"], line, "{tier}");
    }
    assert!(!project.has("target"));
}

#[test]
fn clangd_answers_for_c_and_cpp() {
    let project = Project::new(&[
        ("shop.cpp", "inline int total(int count) { return 1; }\n"),
        ("use.cpp", "#include \"shop.cpp\"\n\nint size = /* größe 😀 */ total();\n"),
        ("plain.c", "int main(void) { return missing; }\n"),
    ]);
    let mut server = project.serve_with_language_servers(&[]);
    assert_has(errors(&mut server, "plain.c")[0]["message"].as_str().unwrap(), "missing");
    assert_eq!(errors(&mut server, "use.cpp")[0]["column"], 26);

    project.write("shop.cpp", "inline int total() { return 1; }\n");
    assert_eq!(errors(&mut server, "use.cpp"), [] as [Value; 0]);
    let definition = ask(&mut server, "use.cpp", "definition", json!({ "symbol": "total" }));
    assert_eq!(places(&definition), ["shop.cpp:1:12"]);
}

#[test]
fn gopls_answers_for_go() {
    let project = Project::new(&[
        ("go.mod", "module shop\n\ngo 1.19\n"),
        ("shop.go", "package shop\n\nfunc total(count int) int { return 1 }\n"),
        ("use.go", "package shop\n\nvar Size = /* größe 😀 */ total(\"x\")\n"),
    ]);
    let mend = ["count int", "count string"];
    let expected = Expected { extension: "go", definition: "3:6", call: "3:26", mend };
    check(&project, &mut project.serve_with_language_servers(&[]), "", &expected);
}

#[test]
fn the_servers_from_npm_find_symbols_and_errors() {
    for (path, good, symbol, bad) in [
        ("a.html", "<main id=\"top\"></main>\n", "main#top", None),
        ("a.css", ".card { color: red; }\n", ".card", Some(".card { color: ; }\n")),
        ("a.json", "{ \"name\": 1 }\n", "name", Some("{ \"name\" 1 }\n")),
        ("a.yaml", "name: 1\n", "name", Some("name: [1\n")),
        ("a.php", "<?php\nfunction total() {}\n", "total", Some("<?php\nmissing();\n")),
        ("a.sh", "total() { :; }\n", "total", None),
        ("Dockerfile", "FROM scratch\n", "FROM", Some("FROM scratch\nCOPPY a b\n")),
        ("a.vue", "<template><p/></template>\n", "template", Some("<template><p></template>\n")),
        ("a.svelte", "<script>let total = 1;</script>{total}\n", "script.total", Some("{#if a}\n")),
        (
            "a.astro",
            "---\nconst total = 1;\n---\n{total}\n",
            "total",
            Some("---\nconst = 1;\n---\n"),
        ),
    ] {
        let project = Project::new(&[(path, good)]);
        let mut server = project.serve_with_language_servers(&[]);
        let symbols = column(&ask(&mut server, path, "document_symbols", json!({})), "name");
        assert!(symbols.iter().any(|name| name == symbol), "{path}: {symbols:?}");
        assert_eq!(errors(&mut server, path), [] as [Value; 0], "{path}");

        if let Some(bad) = bad {
            project.write(path, bad);
            assert!(!errors(&mut server, path).is_empty(), "{path}");
        }
    }
}

#[test]
fn a_server_that_is_loading_gives_no_answer_that_looks_final() {
    let project = Project::new(PYTHON);
    let mut server = project.serve_with_language_servers(&[]);
    let question = json!({ "path": "shop.py", "operation": "references", "symbol": "total" });

    let early = server.call("lsp_query", with(question, json!({ "waitMs": 0 })));
    assert_eq!(early.data()["state"], "indexing");
    assert_has(early.text(), "does not mean none");
    let references = ask(&mut server, "shop.py", "references", json!({ "symbol": "total" }));
    assert_eq!(places(&references), ["shop.py:1:5", "use.py:1:18", "use.py:3:27"]);
}

#[test]
fn files_that_come_and_go_are_noticed() {
    let project = Project::new(PYTHON);
    let mut server = project.serve_with_language_servers(&[]);
    let mut paths =
        || column(&ask(&mut server, "shop.py", "references", json!({ "symbol": "total" })), "path");
    assert_eq!(paths(), ["shop.py", "use.py", "use.py"]);

    project.write("more.py", "import shop\nshop.total(1)\n");
    assert_eq!(paths(), ["more.py", "shop.py", "use.py", "use.py"]);
    std::fs::remove_file(project.path("use.py")).unwrap();
    assert_eq!(paths(), ["more.py", "shop.py"]);
}

#[test]
fn a_missing_server_is_named_with_its_installation_and_the_projects_own_needs_the_full_tier() {
    let project = Project::new(PYTHON);
    let question = json!({ "path": "use.py", "operation": "diagnostics" });
    project.script("node_modules/.bin/pyright-langserver", "echo the project\\'s own >&2");
    let only_the_system = |tier: &str| {
        let mut command = project.command(PROGRAM);
        Server::start(command.args(["serve", "--tier", tier]).env("PATH", "/usr/bin:/bin"))
    };

    let missing =
        only_the_system("standard").fails("LSP_UNAVAILABLE", "lsp_query", question.clone());
    assert_has(missing, "npm install -g pyright");
    let crashed = only_the_system("full").fails("LSP_UNAVAILABLE", "lsp_query", question);
    assert_has(crashed, "the project's own");
}

/// The processes that have this word among their arguments, which only this test gives out.
fn processes_with(word: &str) -> Vec<PathBuf> {
    let has_it = |folder: &PathBuf| {
        let line = text(&std::fs::read(folder.join("cmdline")).unwrap_or_default());
        line.split('\0').any(|argument| argument == word)
    };
    std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(has_it).collect()
}

#[test]
fn a_server_restarts_after_a_crash_and_never_outlives_the_runtime() {
    let project = Project::new(&[("a.conf", "name: [1\n")]);
    let mark = format!("--mark={}", project.root.display());
    let choice = format!(".conf=vscode-json-language-server --stdio {mark}");
    let mut server = project.serve_with_language_servers(&["--language-server", &choice]);
    assert!(!errors(&mut server, "a.conf").is_empty());

    for folder in processes_with(&mark) {
        run(project.command("sh").args(["-c", "kill -9 $0"]).arg(folder.file_name().unwrap()));
    }
    assert!(!errors(&mut server, "a.conf").is_empty());
    assert!(is_running(&mark));
    server.kill();
    wait_until(|| !is_running(&mark));
}

#[test]
fn looking_for_a_server_runs_no_program_of_the_project() {
    let project = Project::new(&[("node_modules/.bin/rustup", "")]);
    let sign = project.path("ran");
    project.script("node_modules/.bin/rust-analyzer", &format!("touch {}", sign.display()));
    project.serve(&[]).ok("check_exec_environment", json!({}));
    assert!(!sign.exists());
}
