//! Changes with more files than one patch may have.

use crate::harness::*;

#[test]
fn a_command_that_makes_very_many_files_is_logged_as_a_count_and_undone() {
    let thousands: usize =
        std::env::var("THOUSANDS_OF_FILES").map_or(120, |count| count.parse().unwrap());
    let project = Project::new(&[("kept", "")]);
    let script = format!(
        "import os\nfor d in range({thousands}):\n os.mkdir(f'd{{d}}')\n for f in range(1000): open(f'd{{d}}/{{f}}', 'w')"
    );
    project.serve(&[]).succeeds(with(python(&script), json!({ "timeoutMs": 600_000 })));

    let log = run(project.command(PROGRAM).arg("log"));
    assert_has(&log, &format!("and {} more files", thousands * 1000 - 100));
    assert_eq!(log.matches("    added ").count(), 100);
    run(project.command(PROGRAM).arg("undo"));
    assert_eq!(project.snapshot().len(), 1);
}
