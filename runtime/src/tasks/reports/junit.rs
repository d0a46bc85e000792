//! Reads the JUnit XML that Maven and Gradle write, since they print no full report.

use std::path::Path;
use std::time::SystemTime;

use cap_std::fs::Dir;
use roxmltree::{Document, Node};
use workgate_base::redact::redact;

use super::TestReport;
use crate::tasks::failure::Failure;
use crate::tasks::places::PathResolver;

const MAX_FILE_BYTES: u64 = 64 << 20;

impl TestReport {
    /// Returns what the documents report together, or `None` if there is none or one is unreadable.
    pub fn in_junit_xml(documents: &[String], resolver: &PathResolver<'_>) -> Option<Self> {
        let mut report = Self::default();
        for text in documents {
            let document = Document::parse(text).ok()?;
            for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
                report.add_case(case, resolver);
            }
        }
        (!documents.is_empty()).then_some(report)
    }

    fn add_case(&mut self, case: Node<'_, '_>, resolver: &PathResolver<'_>) {
        let child = |name| case.children().find(|child| child.has_tag_name(name));
        if let Some(fault) = child("failure").or(child("error")) {
            let parts = ["classname", "name"].into_iter().filter_map(|name| case.attribute(name));
            let trace = redact(fault.text().or(fault.attribute("message")).unwrap_or_default());
            let message = trace.trim_start().lines().next().unwrap_or_default();
            let name = parts.collect::<Vec<_>>().join(".");
            self.failures.push(Failure::of_test(&name, resolver.first_place_in(&trace), message));
            self.counts.failed += 1;
        } else if child("skipped").is_some() {
            self.counts.skipped += 1;
        } else {
            self.counts.passed += 1;
        }
    }
}

/// Returns the text of each report in a folder below `root` that was written after `start`. One
/// that cannot be read is empty.
pub fn recent_files(root: &Path, folder: &Path, start: SystemTime) -> Vec<String> {
    let root = Dir::open_ambient_dir(root, cap_std::ambient_authority());
    let Ok(folder) = root.and_then(|root| root.open_dir(folder)) else { return Vec::new() };

    let mut texts = Vec::new();
    for entry in folder.entries().into_iter().flatten().flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        let name = entry.file_name();
        let is_report = metadata.is_file()
            && name.as_encoded_bytes().starts_with(b"TEST-")
            && metadata.modified().is_ok_and(|time| time.into_std() >= start);
        if is_report {
            let text = (metadata.len() <= MAX_FILE_BYTES).then(|| folder.read_to_string(name));
            texts.push(text.and_then(Result::ok).unwrap_or_default());
        }
    }
    texts
}
