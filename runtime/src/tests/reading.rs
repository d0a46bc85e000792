//! Reading, listing and searching.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use sha2::{Digest, Sha256};

use super::harness::*;

#[test]
fn a_range_of_lines_comes_with_its_ends_and_the_hash_of_the_whole_file() {
    let content = "\u{feff}one\r\ntwo\r\nthree";
    let project = Project::new(&[("a", content), ("empty", "")]);
    let mut server = project.serve(&[]);

    let read = server.ok("read_file", json!({ "path": project.path("a"), "endLine": 2 }));
    let hash = hex::encode(Sha256::digest(content));
    let expected = json!({
        "text": "one\r\ntwo\r\n",
        "sha256": hash,
        "startLine": 1,
        "endLine": 2,
        "totalLines": 3,
        "lossy": false,
        "truncated": false,
    });
    assert_eq!(read, expected);
    assert_eq!(server.ok("stat_file", json!({ "path": "a" }))["sha256"], hash);
    assert_eq!(server.ok("read_file", json!({ "path": "empty" }))["totalLines"], 0);
    assert_has(
        server.fails("INVALID_ARGUMENTS", "read_file", json!({ "path": "a", "startLine": 9 })),
        "has 3 lines",
    );
}

#[test]
fn other_encodings_are_read_and_searched_as_text() {
    let project = Project::new(&[]);
    project.write(
        "wide",
        "\u{feff}a\r\ngrün\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    project.write("latin", b"# gr\xFCn\n");
    project.write("binary", b"gr\0\x01");
    let mut server = project.serve(&[]);

    assert_eq!(server.ok("read_file", json!({ "path": "wide" }))["text"], "a\r\ngrün\r\n");
    let found = server.ok("search_text", json!({ "query": "^GRÜN$", "regex": true }));
    assert_eq!(
        found["matches"],
        json!([{ "path": "wide", "line": 2, "column": 1, "text": "grün" }])
    );
    assert_eq!(server.ok("read_file", json!({ "path": "latin" }))["lossy"], true);
    assert_eq!(
        server.ok("read_file", json!({ "path": "latin", "encoding": "windows-1252" }))["text"],
        "# grün\n"
    );
    server.fails("BINARY_FILE", "read_file", json!({ "path": "binary" }));
}

#[test]
fn a_wrong_name_is_answered_with_the_real_one() {
    let project =
        Project::new(&[("sen\u{303}al.txt", ""), ("src/Main.rs", ""), ("deep/er/util.py", "")]);
    let mut server = project.serve(&[]);
    for (asked, real) in [
        ("se\u{f1}al.txt", "sen\u{303}al.txt"),
        ("SRC/main.rs", "src/Main.rs"),
        ("src\\Main.rs", "src/Main.rs"),
        ("src/util.py", "deep/er/util.py"),
    ] {
        assert_has(
            server.fails("NOT_FOUND", "read_file", json!({ "path": asked })),
            &format!("Did you mean {real}?"),
        );
    }
}

#[test]
fn any_name_is_listed_in_a_form_that_reads_it_back() {
    let project = Project::new(&[("new\nline", "1"), ("-dash [x] \\x41", "2")]);
    project.write(OsStr::from_bytes(b"gr\xFCn"), "3");
    let mut server = project.serve(&[]);

    let paths = column(&server.ok("list_dir", json!({}))["entries"], "path");
    assert_eq!(paths, ["-dash [x] \\x41", "gr\\xFCn", "new\\x0Aline"]);
    let texts: Vec<_> = paths
        .iter()
        .map(|path| server.ok("read_file", json!({ "path": path }))["text"].take())
        .collect();
    assert_eq!(texts, ["2", "3", "1"]);
}

#[test]
fn a_match_deep_in_a_long_line_gets_a_window_and_its_column() {
    let project = Project::new(&[(
        "min.js",
        &format!("{}needle{}", "é".repeat(1_000_000), "x".repeat(1_000_000)),
    )]);
    let found =
        project.serve(&[]).ok("search_text", json!({ "query": "needle" }))["matches"][0].take();
    assert_eq!(found["column"], 1_000_001);
    assert!(
        found["text"].as_str().is_some_and(|text| text.contains("éneedlex") && text.len() < 300)
    );
}

#[test]
fn searches_select_by_patterns_place_and_case() {
    let project = Project::new(&[
        ("a.py", "Hit\n"),
        ("src/b.py", "hit hit\n"),
        ("src/gen/c.py", "hit\n"),
        ("src/d.rs", "hit\n"),
        (".ci/e.py", "hit\n"),
    ]);
    let mut server = project.serve(&[]);
    let mut files =
        |arguments| column(&server.ok("search_files", arguments)["files"], "path").join(" ");
    assert_eq!(files(json!({ "patterns": ["*.py"], "excludePatterns": ["gen"] })), "a.py src/b.py");
    assert_eq!(files(json!({ "patterns": ["src/*.{py,rs}"] })), "src/b.py src/d.rs");
    assert_eq!(files(json!({ "patterns": ["gen/*"], "path": "src" })), "src/gen/c.py");
    assert_eq!(files(json!({ "patterns": [".ci/**"] })), ".ci/e.py");

    let mut lines = |more| {
        column(&server.ok("search_text", with(json!({ "query": "hit" }), more))["matches"], "path")
            .join(" ")
    };
    assert_eq!(lines(json!({})), "a.py src/b.py src/d.rs src/gen/c.py");
    assert_eq!(
        lines(json!({ "caseSensitive": true, "includePatterns": ["*.py"], "includeHidden": true })),
        ".ci/e.py src/b.py src/gen/c.py"
    );
    assert_eq!(lines(json!({ "path": "src/d.rs" })), "src/d.rs");

    server.fails("OUTSIDE_WORKSPACE", "search_files", json!({ "patterns": ["../*"] }));
    server.fails("INVALID_ARGUMENTS", "search_text", json!({ "query": "(", "regex": true }));
    let listed = server.ok("list_dir", json!({ "path": "src", "recursive": true, "maxDepth": 1 }));
    assert_eq!(column(&listed["entries"], "type"), ["file", "file", "directory"]);
}

#[test]
fn no_path_or_link_leads_out_of_the_workspace() {
    let project = Project::new(&[("../outside/f", "private"), ("in/f", "public")]);
    project.link("out", "../outside");
    project.link("absolute", project.folder.path().join("outside/f"));
    project.link("inside", project.path("in"));
    let mut server = project.serve(&[]);

    for path in [
        "../outside/f",
        "in/../../outside/f",
        "out/f",
        "absolute",
        &project.path("../outside/f").display().to_string(),
    ] {
        server.fails("OUTSIDE_WORKSPACE", "read_file", json!({ "path": path }));
        server.patch_fails("OUTSIDE_WORKSPACE", &[write(path, "")]);
    }
    assert_eq!(
        server.ok(
            "search_text",
            json!({
                "query": "private",
                "includeIgnored": true,
            })
        )["totalResults"],
        0
    );
    assert_eq!(server.ok("read_file", json!({ "path": "inside/f" }))["text"], "public");
    assert_eq!(project.read("../outside/f"), "private");
}

#[test]
fn a_fifo_or_a_broken_link_never_hangs_a_call() {
    let project = Project::new(&[("a", "hit")]);
    run(project.command("mkfifo").args(["fifo", ".gitignore", "AGENTS.md"]));
    project.link("dangling", "gone");
    project.link("circle", "circle");
    let mut server = project.serve(&[]);

    server.fails("INVALID_ARGUMENTS", "read_file", json!({ "path": "fifo" }));
    server.patch_fails("INVALID_ARGUMENTS", &[replace("fifo", "a", "b")]);
    server.fails("NOT_FOUND", "read_file", json!({ "path": "dangling" }));
    server.fails("NOT_FOUND", "view_image", json!({ "path": "circle" }));
    assert_eq!(server.ok("stat_file", json!({ "path": "dangling" }))["symlinkTarget"], "gone");
    assert_eq!(server.ok("search_text", json!({ "query": "hit" }))["totalResults"], 1);
    assert_eq!(server.ok("workspace_onboarding", json!({}))["files"], json!([]));
    server.ok("checkpoint_write", json!({ "action": "create" }));
}

#[test]
fn secret_files_stay_out_of_reads_searches_and_diffs_unless_the_user_says_otherwise() {
    let project = Project::repository(&[(".env", "KEY=swordfish\n"), (".env.example", "KEY=\n")]);
    project.write("id_rsa", "swordfish");
    project.write(".env", "KEY=swordfish2\n");
    project.link("alias", ".env");
    let mut server = project.serve(&[]);

    for path in [".env", "alias", "id_rsa"] {
        server.fails("SECRET_FILE", "read_file", json!({ "path": path }));
        server.fails("SECRET_FILE", "search_text", json!({ "query": "s", "path": path }));
        server.fails("SECRET_FILE", "copy_file", json!({ "from": path, "to": "plain" }));
        server.patch_fails("SECRET_FILE", &[replace(path, "x", "y")]);
    }
    server.patch_fails("SECRET_FILE", &[rename(".env", "plain")]);
    server.fails("SECRET_FILE", "git_history", json!({ "action": "blame", "path": ".env" }));
    for (tool, arguments) in [
        ("search_text", json!({ "query": "sword", "includeHidden": true })),
        ("git_diff", json!({ "mode": "patch" })),
        ("git_history", json!({ "action": "show" })),
        ("apply_patch", json!({ "operations": [delete(".env")], "dryRun": true })),
    ] {
        assert!(!server.ok(tool, arguments).to_string().contains("swordfish"), "{tool}");
    }
    server.ok("read_file", json!({ "path": ".env.example" }));
    assert_eq!(
        project.serve(&["--show-secrets"]).ok("read_file", json!({ "path": "id_rsa" }))["text"],
        "swordfish"
    );
}

#[test]
fn onboarding_follows_imports_and_the_clients_own_settings() {
    let claude = "See @docs/rules.md. Not `@docs/quoted.md`, a@b.md, @.env or @../outside.md.\n\
                  ```\n@docs/quoted.md\n```\n";
    let project = Project::new(&[
        ("CLAUDE.md", claude),
        ("docs/rules.md", "\u{feff}@./more/style.md\r\n@../CLAUDE.md\r\n"),
        ("docs/more/style.md", "style"),
        ("docs/quoted.md", "quoted"),
        ("../outside.md", "outside"),
        (".env", "KEY=1"),
        (".rules", "zed"),
        (".gemini/settings.json", r#"{"context": {"fileName": ["CONTEXT.md"]}} // a comment"#),
        ("CONTEXT.md", "gemini"),
        (".codex/config.toml", "project_doc_fallback_filenames = ['TEAM.md']"),
        ("TEAM.md", "codex"),
        ("opencode.json", r#"{"instructions": ["guides/*.md", "https://example.com/a.md"]}"#),
        ("guides/a.md", "opencode"),
    ]);
    let files = project.serve(&[]).ok("workspace_onboarding", json!({}))["files"].take();
    assert_eq!(
        column(&files, "path").join(" "),
        "CLAUDE.md docs/rules.md docs/more/style.md .rules CONTEXT.md TEAM.md guides/a.md"
    );
}

#[test]
fn onboarding_gathers_guidance_and_knows_when_it_is_unchanged() {
    let project = Project::new(&[
        ("AGENTS.md", "agents"),
        ("GEMINI.md", "gemini"),
        ("README.rst", "readme"),
        (".cursor/rules/style.mdc", "cursor"),
        (".github/copilot-instructions.md", "copilot"),
        (".claude/skills/deploy/SKILL.md", "---\r\nname: deploy\r\n---\r\nthe long body"),
        ("api/AGENTS.md", "nested"),
    ]);
    project.link("CLAUDE.md", "AGENTS.md");
    let mut server = project.serve(&[]);

    let first = server.ok("workspace_onboarding", json!({}));
    let expected = "AGENTS.md GEMINI.md .github/copilot-instructions.md .cursor/rules/style.mdc \
        .claude/skills/deploy/SKILL.md README.rst";
    assert_eq!(column(&first["files"], "path").join(" "), expected);
    assert!(first.to_string().contains("name: deploy") && !first.to_string().contains("long body"));
    assert_has(
        server.call("workspace_onboarding", json!({ "focus": "api/v1/x.py" })).text(),
        "==> api/AGENTS.md <==\nnested",
    );

    let again = json!({ "knownFingerprint": first["guidanceFingerprint"] });
    let same = server.ok("workspace_onboarding", again.clone());
    assert_eq!((&same["unchanged"], &same["files"]), (&json!(true), &json!([])));
    project.write("GEMINI.md", "edited");
    assert_eq!(server.ok("workspace_onboarding", again)["unchanged"], false);
}

#[test]
fn patterns_may_be_absolute_or_hold_plain_brackets_and_what_is_left_out_is_said() {
    let project = Project::new(&[("app/[id]/page.tsx", ""), ("data.bin", "a\0")]);
    let mut server = project.serve(&[]);
    for pattern in ["app/[id]/page.tsx", project.path("app/**/*.tsx").to_str().unwrap()] {
        let found = server.ok("search_files", json!({ "patterns": [pattern] }));
        assert_eq!(column(&found["files"], "path"), ["app/[id]/page.tsx"]);
    }
    server.fails("BINARY_FILE", "search_text", json!({ "query": "a", "path": "data.bin" }));
    let listing = server.ok("list_dir", json!({ "recursive": true, "maxDepth": 2 }));
    assert_eq!(listing["unopenedFolders"], 1);
}

#[test]
fn a_repeated_search_sees_each_change_whatever_name_and_times_it_was_made_under() {
    let project = Project::new(&[("a", "plain"), ("b", "plain"), ("c", "plain")]);
    project.write("node_modules/d", "plain");
    let mut server = project.serve(&[]);
    let mut holding = |query: &str| {
        let found = server.ok("search_text", json!({ "query": query, "includeIgnored": true }));
        column(&found["matches"], "path").join(" ")
    };
    assert_eq!(holding("risks"), "");

    let modified = project.path("a").metadata().unwrap().modified().unwrap();
    project.write("a", "RISKS");
    std::fs::File::open(project.path("a")).unwrap().set_modified(modified).unwrap();
    std::fs::hard_link(project.path("b"), project.path("link")).unwrap();
    project.write("link", "risks");
    project.write("c", "ri\u{17f}\u{212a}s");
    project.write("node_modules/d", "risks");
    assert_eq!(holding("risks"), "a b c link node_modules/d");

    std::fs::hard_link(project.path("b"), project.path("../outside")).unwrap();
    project.write("../outside", "safe");
    assert_eq!(holding("safe"), "b link");
}

#[test]
fn a_nul_far_into_a_text_file_hides_no_line() {
    let project = Project::new(&[]);
    project.write("log", format!("needle\n{}\0\nneedle\n", "hay\n".repeat(3000)));
    project.write("binary", "needle\n\0");
    let found = project.serve(&[]).ok("search_text", json!({ "query": "needle" }));
    assert_eq!(column(&found["matches"], "line"), ["1", "3003"]);
}

#[test]
fn a_workspace_that_was_replaced_is_not_answered_for() {
    let project = Project::new(&[("a", "old")]);
    let mut server = project.serve(&[]);
    std::fs::rename(&project.root, project.root.with_extension("old")).unwrap();
    project.write("a", "new");
    assert_has(server.fails("CONFLICT", "read_file", json!({ "path": "a" })), "restart");
    server.patch_fails("CONFLICT", &[write("a", "newer")]);
}

#[test]
fn onboarding_gives_instructions_whole_and_only_the_start_of_a_long_readme() {
    let long = |word: &str| format!("{word:9}\n").repeat(400);
    let project = Project::new(&[("AGENTS.md", &long("rule")), ("README.md", &long("manual"))]);
    let found = project.serve(&[]).ok("workspace_onboarding", json!({ "maxTokens": 16_000 }));
    let abridged = format!("{}[It goes on at line 301.]\n", &long("manual")[..3000]);
    assert_eq!(column(&found["files"], "text"), [long("rule"), abridged]);
}
