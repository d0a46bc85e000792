//! Grades ranked search on questions whose answers are known; `docs/index.md` has the method. Each
//! argument names a package, or a file of questions and a folder: `my.toml=/some/project`.

#![expect(clippy::print_stdout, clippy::unwrap_used, reason = "a benchmark")]
#![expect(clippy::disallowed_methods, reason = "it writes a report")]

#[expect(dead_code, unused_imports, reason = "the benchmark needs only part of it")]
#[path = "../../integration/harness/mod.rs"]
mod harness;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::harness::*;

/// The last two are held out: no weight may be chosen by looking at their results.
const PACKAGES: [&str; 5] = ["django", "tokio", "fastify", "gin", "rack"];
const RANKS: usize = 10;

const GIN: &str = "golang-github-gin-gonic-gin-dev/usr/share/gocode/src/github.com/gin-gonic/gin";
const RACK: &str = "ruby-rack/usr/share/rubygems-integration/all/gems/rack-2.2.22";

fn main() {
    let mut chosen: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if chosen.is_empty() {
        chosen = PACKAGES.map(String::from).into();
    }

    println!("| package | questions | NDCG@10 | an answer is first | one is in the first ten |");
    println!("|---|---|---|---|---|");
    let mut all = Vec::new();
    for argument in chosen {
        let (file, project) = open(&argument);
        let name = file.file_stem().unwrap().to_str().unwrap();
        let grades = grade(name, &std::fs::read_to_string(&file).unwrap(), &project);
        print_row(name, &grades);
        all.extend(grades);
    }
    print_row("all", &all);
}

/// This says how well one question was answered.
struct Grade {
    ndcg: f64,
    /// The rank of the first file that answers it, from 0.
    best_rank: Option<usize>,
}

fn open(argument: &str) -> (PathBuf, Project) {
    if let Some((file, folder)) = argument.split_once('=') {
        return (file.into(), Project::copy_of(Path::new(folder)));
    }
    let project = match argument {
        "django" => Project::unpacked(&fixture("django-5.2.7.tar.gz")),
        "gin" => Project::package(GIN),
        "rack" => Project::package(RACK),
        package => Project::package(package),
    };
    (repository_file(&format!("tests/benches/questions/{argument}.toml")), project)
}

/// Asks each question, and writes those whose answer was not first to `target/questions-NAME.txt`.
fn grade(name: &str, questions: &str, project: &Project) -> Vec<Grade> {
    let questions: BTreeMap<String, Vec<String>> = toml::from_str(questions).unwrap();
    let mut server = project.serve(&["--tier", "readonly", "--budget", "64000"]);

    let (mut grades, mut report) = (Vec::new(), String::new());
    for (question, answers) in questions {
        assert!(answers.iter().all(|path| project.has(path)), "{answers:?}");
        let arguments = json!({ "query": question, "mode": "ranked", "maxResults": 60 });
        let mut files: Vec<String> = Vec::new();
        for path in column(&server.ok("code_search", arguments)["results"], "path") {
            if !files.contains(&path) && files.len() < RANKS {
                files.push(path);
            }
        }

        let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
        let ranks = (0..files.len()).filter(|rank| answers.contains(&files[*rank]));
        let ndcg = ranks.clone().map(gain).sum::<f64>() / (0..answers.len()).map(gain).sum::<f64>();
        let best_rank = ranks.min();
        if best_rank != Some(0) {
            let first_files = &files[..files.len().min(3)];
            report +=
                &format!("{ndcg:.2} {question}\n  wanted {answers:?}\n  got {first_files:?}\n");
        }
        grades.push(Grade { ndcg, best_rank });
    }

    std::fs::write(repository_file("target").join(format!("questions-{name}.txt")), report)
        .unwrap();
    grades
}

fn print_row(name: &str, grades: &[Grade]) {
    let mean = |of: fn(&Grade) -> f64| grades.iter().map(of).sum::<f64>() / grades.len() as f64;
    println!(
        "| {name} | {} | {:.3} | {:.0} % | {:.0} % |",
        grades.len(),
        mean(|grade| grade.ndcg),
        mean(|grade| f64::from(grade.best_rank == Some(0)) * 100.0),
        mean(|grade| f64::from(grade.best_rank.is_some()) * 100.0),
    );
}
