//! Grades `find_references` against real type checkers; `docs/index.md` has the method. Each
//! argument names a corpus to run, or a language and a folder: `python=/some/project`.

#![expect(
    clippy::disallowed_methods,
    clippy::print_stdout,
    clippy::unwrap_used,
    reason = "a benchmark"
)]

mod call_sites;
mod checker;
mod grading;
#[expect(dead_code, unused_imports, reason = "the benchmark needs only part of it")]
#[path = "../../integration/harness/mod.rs"]
mod harness;
mod symbols;

use std::path::Path;

use self::harness::*;

/// The name of each corpus, its language, and its folder among the packages.
const CORPORA: [(&str, &str, &str); 15] = [
    ("django", "python", ""),
    ("httpx", "python", "httpx"),
    ("jinja2", "python", "jinja2"),
    ("effect", "typescript", "effect"),
    ("table-core", "typescript", "@tanstack/table-core"),
    ("trpc", "typescript", "@trpc/server"),
    ("immer", "typescript", "immer"),
    ("tokio", "rust", "tokio"),
    ("rusqlite", "rust", "rusqlite"),
    ("serde_json", "rust", "serde_json"),
    ("cobra", "go", "golang-github-spf13-cobra-dev/usr/share/gocode/src/github.com/spf13/cobra"),
    ("gin", "go", "golang-github-gin-gonic-gin-dev/usr/share/gocode/src/github.com/gin-gonic/gin"),
    ("zstd", "c", "zstd-sys/zstd/lib"),
    ("googletest", "cpp", "googletest/usr/src/googletest"),
    ("cordova", "java", "cordova-android/framework/src"),
];

/// The position at which a name starts. Lines and columns count from 1, and columns count
/// characters.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct SourcePosition {
    path: String,
    line: u32,
    column: u32,
}

/// A file's path, and the number of one of its lines. For a line outside the project, the path is
/// empty and the number is 0.
type FileLine = (String, u32);

fn main() {
    let mut corpora: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if corpora.is_empty() {
        corpora = CORPORA.map(|(name, ..)| name.to_owned()).into();
    }

    grading::print_header();
    for corpus in corpora {
        let (language, project) = open_corpus(&corpus);
        let name = corpus.rsplit('/').next().unwrap();
        prepare_for_checker(&project, language);

        let mut server = project.serve(&["--tier", "readonly", "--budget", "64000"]);
        let calls = call_sites::checked_calls(&project, &mut server, language, name);
        grading::grade(&project, &mut server, &calls, name);
    }
}

/// Returns the language of the corpus that an argument names, and a temporary copy of its files.
fn open_corpus(argument: &str) -> (&str, Project) {
    if let Some((language, folder)) = argument.split_once('=') {
        return (language, Project::copy_of(Path::new(folder)));
    }
    match CORPORA.iter().find(|(name, ..)| *name == argument).expect("the corpus is known") {
        ("django", language, _) => (language, Project::unpacked(&fixture("django-5.2.7.tar.gz"))),
        (_, language, package) => (language, Project::package(package)),
    }
}

/// Gives the checker what a checkout of the package would have, and hides build output.
fn prepare_for_checker(project: &Project, language: &str) {
    project.write(".gitignore", "dist/\ntarget/\nnode_modules/\n");
    if language == "typescript" {
        let options =
            json!({ "strict": true, "target": "es2022", "module": "preserve", "noEmit": true });
        let config = json!({ "compilerOptions": options, "include": ["src"] });
        project.write("tsconfig.json", config.to_string());
    } else if language == "rust" {
        run(project.command("cargo").args(["fetch", "--quiet"]));
    } else if language == "go" {
        // The dependencies are not fetched, so calls into them have no answer and are dropped.
        let module = project.read("go.mod").lines().next().unwrap().to_owned();
        project.write("go.mod", format!("{module}\ngo 1.18\n"));
    } else if matches!(language, "c" | "cpp") {
        write_compile_commands(project, language);
    }
}

/// Tells clangd to compile each source file with all the project's folders of headers.
fn write_compile_commands(project: &Project, language: &str) {
    let found = run(project.command("find").args([".", "-type", "f"]));
    let folders = found.lines().filter_map(|path| Some(&path[..path.find("/include/")?]));
    let mut flags: Vec<_> =
        folders.flat_map(|top| [format!("-I{top}"), format!("-I{top}/include")]).collect();
    flags.dedup();

    let compiler = if language == "c" { "cc" } else { "c++" };
    let sources = found.lines().filter(|path| path.ends_with(".c") || path.ends_with(".cc"));
    let commands = sources.map(|file| {
        let command = format!("{compiler} {} -c {file}", flags.join(" "));
        json!({ "directory": project.root, "file": file, "command": command })
    });
    project.write("compile_commands.json", Value::from_iter(commands).to_string());
}

/// Reads one of the project's files, replacing any bytes that are not UTF-8.
fn read_source(project: &Project, path: &str) -> String {
    text(&std::fs::read(project.path(path)).unwrap())
}
