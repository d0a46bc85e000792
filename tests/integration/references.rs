//! What names mean in each language. In a fixture, `[=x]` marks a definition, and `[>x]` and `[?x]`
//! mark every place that is to be listed for it as `resolved` and as `possible`.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::harness::*;

fn check(language: &str) {
    let fixture =
        std::fs::read_to_string(repository_file(&format!("grammars/{language}/fixture.txt")))
            .unwrap();
    let mark = Regex::new(r"\[([=>?])(\w+)\]").unwrap();
    let project = Project::new(&[]);
    let (mut definitions, mut expected) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new());

    for (path, source) in fixture.split("--- ").filter_map(|file| file.split_once('\n')) {
        project.write(path, &*mark.replace_all(source, ""));
        for (line, text) in (1..).zip(source.lines()) {
            for found in mark.captures_iter(text) {
                let (before, after) = text.split_at(found.get_match().start());
                let place =
                    format!("{path}:{line}:{}", mark.replace_all(before, "").chars().count() + 1);
                let name: String = mark
                    .replace_all(after, "")
                    .chars()
                    .take_while(|letter| letter.is_alphanumeric() || "_?".contains(*letter))
                    .collect();
                let places = expected.entry(found[2].to_owned()).or_default();
                match &found[1] {
                    "=" => drop(definitions.insert(
                        found[2].to_owned(),
                        json!({ "symbol": name, "path": path, "line": line }),
                    )),
                    ">" => drop(places.insert(format!("{place} resolved"))),
                    _ => drop(places.insert(format!("{place} possible"))),
                }
            }
        }
    }

    let mut server = project.serve(&["--budget", "64000"]);
    let mut faults = Vec::new();
    for (label, named) in definitions {
        let answer = server.ok("find_references", named);
        let [paths, lines, columns, confidences] = ["path", "line", "column", "confidence"]
            .map(|field| column(&answer["references"], field));
        let found = (0..paths.len())
            .map(|at| format!("{}:{}:{} {}", paths[at], lines[at], columns[at], confidences[at]));
        let found: BTreeSet<_> = found.collect();
        faults.extend(found.difference(&expected[&label]).map(|extra| format!("{label}: {extra}")));
        faults.extend(
            expected[&label].difference(&found).map(|place| format!("{label}: no {place}")),
        );
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn in_c_and_cpp() {
    check("c");
}

#[test]
fn in_csharp() {
    check("csharp");
}

#[test]
fn in_go() {
    check("go");
}

#[test]
fn in_java() {
    check("java");
}

#[test]
fn in_kotlin() {
    check("kotlin");
}

#[test]
fn in_php() {
    check("php");
}

#[test]
fn in_python() {
    check("python");
}

#[test]
fn in_ruby() {
    check("ruby");
}

#[test]
fn in_rust() {
    check("rust");
}

#[test]
fn in_typescript_and_javascript() {
    check("typescript");
}

#[test]
fn in_vue_svelte_and_astro() {
    check("components");
}

#[test]
fn files_that_import_from_an_index_which_exports_them_all_are_resolved() {
    const USERS: usize = 200;
    let project = Project::new(&[("src/tool.ts", "export function tool() {}\n")]);
    let mut index = String::from("export * from './tool';\n");
    for user in 0..USERS {
        project.write(format!("src/user{user}.ts"), "import { tool } from '.';\ntool();\n");
        index += &format!("export * from './user{user}';\n");
    }
    project.write("src/index.ts", index);

    let query = json!({ "symbol": "tool", "confidence": "resolved" });
    assert_eq!(project.serve(&[]).ok("find_references", query)["totalResults"], 2 * USERS);
}

#[test]
fn a_real_package_in_each_language_has_its_calls_resolved_across_files() {
    for (package, symbol, path, caller) in [
        (
            "cordova-android",
            "CallbackContext.sendPluginResult",
            ".",
            "CoreAndroid.sendEventMessage",
        ),
        ("cordova-android", "PluginResult.PluginResult", "framework", "CallbackContext.success"),
        ("cordova-android", "Adb.install", ".", "install"),
        ("effect", "isSome", "src/Option.ts", "filterMap"),
        ("golang-github-spf13-cobra-dev", "Command.Commands", ".", "GenManTreeFromOpts"),
        ("googletest", "FilePath.ConcatPaths", ".", "UnitTestOptions.GetAbsolutePathToOutputFile"),
        ("php-monolog", "Utils.getClass", ".", "LineFormatter.formatException"),
        ("pythonnet", "Runtime.XDecref", ".", "NewReference.Dispose"),
        (
            "react-native-screens",
            "ScreenContainer.addScreen",
            "android",
            "ScreenContainerViewManager.addView",
        ),
        ("ruby-rack", "Utils.unescape_path", ".", "Rack.Files.get"),
        ("@vue/theme", "isActive", "src/vitepress/support/utils.ts", "hasActiveLink"),
        ("tokio", "Semaphore.try_acquire", "src/sync/batch_semaphore.rs", "Mutex.try_lock"),
        ("zstd-sys", "ZSTD_compressBlock_fast", ".", "ZSTD_selectBlockCompressor"),
    ] {
        let project = Project::package(package);
        project.write(".gitignore", "dist/\n");
        let mut server = project.serve(&["--tier", "readonly", "--budget", "64000"]);
        let answer = server.ok(
            "find_references",
            json!({ "symbol": symbol, "path": path, "confidence": "resolved", "maxResults": 1000 }),
        );
        let references = answer["references"].as_array().unwrap();
        let is_it =
            |found: &Value| found["within"] == caller && found["path"] != answer["symbol"]["path"];
        assert!(
            references.iter().any(is_it),
            "{package}: {:?}",
            references.iter().map(|found| found["within"].as_str()).collect::<Vec<_>>()
        );
        assert!(answer["index"].get("skipped").is_none(), "{}", answer["index"]);
    }
}
