//! No valid file of the real packages has a syntax error, and a broken one has.

use std::path::{Path, PathBuf};

use workgate_code::syntax;
use workgate_workspace::{WorkspacePath, text};

use crate::harness::*;

/// The files that their projects have broken on purpose.
const BROKEN: [&str; 2] = ["javascript.js", "tests_syntax_error.py"];

fn files_below(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let kind = entry.file_type().unwrap();
        if kind.is_dir() {
            files_below(&entry.path(), found);
        } else if kind.is_file() {
            found.push(entry.path());
        }
    }
}

#[test]
fn only_the_files_that_are_meant_to_be_broken_have_syntax_errors() {
    let django = Project::unpacked(&fixture("django-5.2.7.tar.gz"));
    let mut files = Vec::new();
    for folder in [&django.root, &fixture("packages"), &fixture("python")] {
        files_below(folder, &mut files);
    }

    let (mut count, mut with_gaps, mut broken) = (0, 0, Vec::new());
    for file in files {
        let path = WorkspacePath::root().child(file.file_name().unwrap());
        if !syntax::is_source(&path) {
            continue;
        }
        let bytes = std::fs::read(&file).unwrap();
        let Some(source) = text::readable(&bytes) else { continue };
        let comparison = syntax::compare(&path, &source, || None);
        count += 1;
        with_gaps += usize::from(comparison.gap.is_some());
        if let Some(first) = comparison.introduced.first() {
            eprintln!("{}: {first}", file.display());
            broken.push(path.to_string());
        }
    }
    eprintln!("{count} source files, of which {with_gaps} were not fully checked");
    assert!(count > 5000);
    broken.sort();
    assert_eq!(broken, BROKEN);
}
