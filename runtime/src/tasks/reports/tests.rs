//! Reads every recorded report in `scenarios`, and compares what it finds with a snapshot.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use workgate_history::store::PathState;
use workgate_workspace::WorkspacePath;

use super::*;
use crate::tasks::places::PathResolver;

const SCENARIOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/tasks/reports/scenarios");

/// The files of the projects from which the reports were recorded.
const FILES: &str = "calc.py tests/test_calc.py tests/test_broken.py src/calc.rs \
    tests/calc_test.rs calc/calc.go calc/calc_test.go src/calc.js test/calc.test.js \
    test/broken.test.js lib/calc.rb test/calc_test.rb spec/calc_spec.rb src/calc.php \
    tests/CalcTest.php src/calc.c tests/calc_test.c tests/calc_test.cc tests/CalcTest.cs \
    src/test/java/com/example/CalcTest.java";

fn describe(file: &Path, resolver: &PathResolver<'_>) -> String {
    let text = std::fs::read_to_string(file).unwrap();
    let report = match file.extension().unwrap().to_str() {
        Some("xml") => TestReport::in_junit_xml(std::slice::from_ref(&text), resolver),
        _ => TestReport::in_output(&text, resolver),
    };

    let mut lines = report.as_ref().map_or("no report".into(), |report| report.counts.to_string());
    if is_cut_short(&text) || sets_fail_fast(&text) {
        lines += ", cut short";
    }
    if report.as_ref().is_some_and(|report| report.has_unnamed_failures) {
        lines += ", not all named";
    }
    for failure in report.iter().flat_map(|report| &report.failures) {
        write!(lines, "\n    {}", failure.problem.to_string().trim_end()).unwrap();
    }
    lines
}

fn with_resolver(work: impl FnOnce(&PathResolver<'_>)) {
    let root = WorkspacePath::root();
    let files =
        FILES.split(' ').map(|path| (root.join(path).unwrap(), PathState::Absent)).collect();
    work(&PathResolver { root: "/project".as_ref(), cwd: &root, files: &files });
}

fn scenarios() -> Vec<PathBuf> {
    let runners = Path::new(SCENARIOS).read_dir().unwrap();
    let files = runners.filter_map(|entry| entry.ok()?.path().read_dir().ok()).flatten();
    let mut scenarios: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    scenarios.sort();
    scenarios
}

#[test]
fn each_runners_report_gives_its_counts_and_its_failures() {
    let mut all = String::new();
    with_resolver(|resolver| {
        for file in scenarios() {
            let name = file.strip_prefix(SCENARIOS).unwrap().display();
            writeln!(all, "{name}: {}", describe(&file, resolver)).unwrap();
        }
    });
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("scenarios");
    settings.set_prepend_module_to_snapshot(false);
    settings.bind(|| insta::assert_snapshot!("expected", all));
}

#[test]
fn absurd_counts_do_not_overflow_their_sum() {
    let summary = format!("test result: ok. {} passed; 0 failed; 0 ignored\n", usize::MAX);
    with_resolver(|resolver| {
        let report = TestReport::in_output(&summary.repeat(2), resolver).unwrap();
        assert_eq!(report.counts.failed, 0);
    });
}

#[test]
fn fuzzed_reports_are_read_or_passed_over() {
    let seeds: Vec<_> =
        scenarios().iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    with_resolver(|resolver| {
        workgate_test_harness::fuzz(&seeds, |text| {
            let in_xml = TestReport::in_junit_xml(&[text.to_owned()], resolver);
            for report in in_xml.into_iter().chain(TestReport::in_output(text, resolver)) {
                assert!(report.counts.ran() >= report.counts.failed);
            }
            let mut problems = crate::tasks::problems::in_output(text, resolver).into_iter();
            assert!(problems.all(|problem| problem.path.is_none_or(|path| !path.is_empty())));
        });
    });
}
