//! Moving a much-used module of a real project leaves its tests or its type check passing, and one
//! undo brings everything back.

use crate::harness::*;

/// Makes the moves in one patch, runs the check, and undoes the patch. Returns how many imports
/// were mended.
fn move_and_check(project: &Project, moves: &[(&str, &str)], check: &str) -> u64 {
    let passes = || {
        let mut command = project.command("bash");
        command.env("PYTHONDONTWRITEBYTECODE", "1").env("TSC", language_server("tsc"));
        run(command
            .env("PYTHONPATH", format!(".:{}", fixture("python").display()))
            .args(["-c", check]));
    };
    passes();

    let (before, mut server) = (project.snapshot(), project.serve(&[]));
    let operations: Vec<_> = moves
        .iter()
        .map(|(from, to)| with(rename(from, to), json!({ "updateImports": true })))
        .collect();
    let reply = server.call("apply_patch", json!({ "operations": operations }));
    eprintln!("{}", reply.text());
    assert!(!reply.text().contains("lead nowhere"));
    passes();

    let result = reply.data();
    server.undo(&result["mutationId"]).data();
    assert!(project.snapshot() == before);
    result["mendedImports"]["count"].as_u64().unwrap()
}

#[test]
fn in_django() {
    let project = Project::unpacked(&fixture("django-5.2.7.tar.gz"));
    let moves = [
        ("django/utils/functional.py", "django/core/lazy.py"),
        ("django/utils/timezone.py", "django/core/clock.py"),
    ];
    let tests = "python3 tests/runtests.py --parallel 1 utils_tests forms_tests \
                 timezones auth_tests.test_views model_fields";
    assert!(move_and_check(&project, &moves, tests) > 200);
}

#[test]
fn in_a_typescript_package() {
    let project = Project::package("@tanstack/table-core");
    let moves =
        [("src/utils.ts", "src/core/support/index.ts"), ("src/features", "src/table/parts")];
    // It reads `process`, whose types it does not bring along.
    project.write("src/process.d.ts", "declare const process: any\n");
    let check =
        "$TSC --noEmit --strict --target es2022 --module preserve src/index.ts src/process.d.ts";
    assert!(move_and_check(&project, &moves, check) > 100);
}
