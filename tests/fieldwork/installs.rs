//! Real package managers install from their own registries, with one question.

use crate::harness::*;
use crate::user::{User, run_inside, succeeds_inside};

fn with_dependencies(dependencies: Value) -> String {
    json!({ "name": "a", "version": "1.0.0", "dependencies": dependencies }).to_string()
}

#[test]
fn the_lock_file_follows_a_new_dependency() {
    for (install, lock_file) in [("pnpm install", "pnpm-lock.yaml"), ("yarn", "yarn.lock")] {
        let manifest = with_dependencies(json!({ "defined": "0.0.0" }));
        let mut user = User::with(Project::repository(&[("package.json", &manifest)]));
        user.does(install);
        user.project.write("package.json", with_dependencies(json!({ "through": "2.3.8" })));

        succeeds_inside(&mut user.serve(), install);
        assert_has(user.project.read(lock_file), "through");
        assert_eq!(user.take_requests().len(), 1);
        assert!(!user.project.has(".pnpm-store") && !user.project.has("node_modules/.pnpm-store"));
        user.does(install);
    }
}

#[test]
fn husky_gets_its_hooks_path_from_a_person_and_its_hook_then_runs() {
    let manifest =
        json!({ "devDependencies": { "husky": "9.1.7" }, "scripts": { "prepare": "husky" } });
    let mut user = User::with(Project::repository(&[
        (".gitignore", "node_modules\n"),
        (".husky/pre-commit", "echo checked\n"),
        ("package.json", &manifest.to_string()),
    ]));
    let mut server = user.serve();

    let output = succeeds_inside(&mut server, "npm install && git add -A && git commit -m x 2>&1");
    assert_has(output, "checked");
    let asked = column(&json!(user.take_requests()), "command");
    assert!(
        asked.len() == 2 && asked[1].ends_with("git config core.hooksPath .husky/_"),
        "{asked:?}"
    );
}

#[test]
fn a_tool_is_installed_to_the_folder_that_the_request_names() {
    let mut user = User::with(Project::repository(&[]));
    let mut server = user.serve();
    assert_has(
        succeeds_inside(&mut server, "uv tool install -q pygments && pygmentize -V"),
        "Pygments",
    );

    let request = user.take_requests().remove(0);
    let named = format!("writes to {}", user.path(".local/bin").display());
    assert_has(request["consequences"].as_str().unwrap(), &named);
    assert_has(notes(&run_inside(&mut server, "touch ~/.local/bin/other")), "refused a write");
}

#[test]
fn a_target_folder_elsewhere_is_writable() {
    let mut user = User::with(Project::package("heck"));
    user.variables.push(("CARGO_TARGET_DIR", user.path("targets").display().to_string()));
    succeeds_inside(&mut user.serve(), "cargo build -q --offline 2>&1");
    assert!(user.path("targets/debug/libheck.rlib").exists());
}
