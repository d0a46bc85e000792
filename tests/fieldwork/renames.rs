//! Renaming all that a real project defines leaves its own build and tests as they were.

use regex::Regex;

use crate::harness::*;
use crate::user::User;

#[test]
fn in_a_vue_project() {
    let mut user = User::with(Project::copy_of(&fixture("field/projects/vue-grid-layout-v3")));
    user.does("cp -r ~/.tools/node/vue-grid-layout/node_modules . && rm -r website dist");
    let mut server = user.serve();

    // Three of its tests fail as they are published.
    let outcomes = || {
        let run = user.terminal("npx vitest run --globals --reporter json test/unit/utils");
        let report: Value = serde_json::from_slice(&run.stdout).unwrap();
        column(&report["testResults"][0]["assertionResults"], "status")
    };
    let before = outcomes();
    assert_eq!(before.iter().filter(|status| *status == "passed").count(), 14);

    let definition = r"^(?:export )?(?:function|const|let) (?<name>\w+)";
    assert!(rename_all(&user, &mut server, "src", definition, &[]) >= 110);

    // The build runs ESLint, which finds any name that a script or a template lacks.
    user.does(r#"npx eslint --quiet --rule 'vue/no-undef-properties: 2' --ext .vue,.js src"#);
    user.does("npm run build");
    assert_eq!(outcomes(), before);
}

#[test]
fn in_a_ruby_project() {
    let mut user = User::with(Project::copy_of(&fixture("field/projects/ruby-slop")));
    let mut server = user.serve();

    // Ruby itself calls these by their names.
    let hooks = ["each", "initialize", "method_missing", "respond_to_missing", "to_a", "to_s"];
    let definition = r"^ *def (?:self\.)?(?<name>\w+)(?<suffix>\??)";
    assert!(rename_all(&user, &mut server, "lib", definition, &hooks) >= 20);

    // Nothing says what type its receivers have, and the subclasses override it.
    server.patch(&[json!({
        "op": "rename_symbol", "path": "lib/slop/option.rb", "symbol": "expects_argument?",
        "newName": "takes_value?", "possible": "include",
    })]);

    assert_has(user.does("rake test"), "0 failures, 0 errors");
}

/// Renames each name that a pattern finds in a folder's files, unless that is refused because of
/// uncertain places. Returns how many were renamed.
fn rename_all(
    user: &User,
    server: &mut Server,
    folder: &str,
    definition: &str,
    to_keep: &[&str],
) -> usize {
    let definition = Regex::new(definition).unwrap();
    let (mut refused, mut count) = (0, 0);
    for path in user.does(&format!("grep -rlI . {folder} | sort")).lines() {
        for line in 1..=user.project.read(path).lines().count() {
            let text = user.project.read(path).lines().nth(line - 1).unwrap().to_owned();
            let Some(found) = definition.captures(&text) else { continue };
            let (name, suffix) =
                (&found["name"], found.name("suffix").map_or("", |it| it.as_str()));
            if to_keep.contains(&name) || name.ends_with('9') {
                continue;
            }

            let rename = json!({
                "op": "rename_symbol", "path": path, "line": line,
                "symbol": format!("{name}{suffix}"), "newName": format!("{name}9{suffix}"),
            });
            let reply = server.call("apply_patch", json!({ "operations": [rename] }));
            if reply.is_error() {
                assert_has(reply.text(), "AMBIGUOUS");
                refused += 1;
            } else {
                count += 1;
            }
        }
    }
    eprintln!("renamed {count}, refused {refused}");
    count
}
