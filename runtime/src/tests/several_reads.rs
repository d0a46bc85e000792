//! Several files or symbols in one read.

use proptest::prelude::*;

use super::harness::*;

fn numbers(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

#[test]
fn a_long_file_does_not_crowd_out_the_others_and_a_missing_one_fails_alone() {
    let long = numbers(5000);
    let project = Project::new(&[("a", &long), ("short", "1\n"), ("b", &long), (".env", "A=1")]);
    let mut server = project.serve(&[]);

    let read = server.ok("read_file", json!({ "paths": ["a", "short", "gone", ".env", "b"] }));
    let texts = column(&read["files"], "text");
    assert_eq!(texts[1], "1\n");
    assert!(texts[0].len() > 800 && texts[0].len().abs_diff(texts[2].len()) <= 4, "{texts:?}");
    assert_eq!(column(&read["errors"], "code"), ["NOT_FOUND", "SECRET_FILE"]);
    server.fails("NOT_FOUND", "read_file", json!({ "paths": ["gone", "lost"] }));
}

#[test]
fn each_path_may_have_its_own_lines_and_those_may_be_numbered() {
    let project = Project::new(&[("a", "x\r\ny\r\nz\r\n"), ("b", "b"), ("b:1", "odd")]);
    let arguments = json!({ "paths": ["a:2-3", "b:1"], "lineNumbers": true });
    let reply = project.serve(&[]).call("read_file", arguments);

    let hashes = column(&reply.data()["files"], "sha256");
    let expected = format!(
        "[a: lines 2-3 of 3, sha256 {}]\n2\ty\r\n3\tz\r\n[b:1: lines 1-1 of 1, sha256 {}]\n1\todd",
        &hashes[0][..8],
        &hashes[1][..8]
    );
    assert_eq!(reply.text(), expected);
    assert_eq!(column(&reply.data()["files"], "text"), ["y\r\nz\r\n", "odd"]);
}

#[test]
fn the_start_of_a_hash_guards_an_edit() {
    let project = Project::new(&[("a", "one")]);
    let mut server = project.serve(&[]);
    let hash =
        server.ok("read_file", json!({ "path": "a" }))["sha256"].as_str().unwrap().to_owned();
    let guarded = |digits| with(write("a", "two"), json!({ "expectedSha256": hash[..digits] }));

    server.patch_fails("CONFLICT", &[guarded(4)]);
    server.patch(&[guarded(8)]);
    server.patch_fails("CONFLICT", &[guarded(8)]);
}

#[test]
fn symbols_are_named_with_or_without_their_files_and_come_whole_over_the_pages() {
    let long = format!("def long():\n{}", "    pass\n".repeat(400));
    let project = Project::new(&[
        ("a.py", &format!("{long}def run(): return 'a'\n")),
        ("b.rs", "struct B;\nimpl B { fn run() {} }\n"),
    ]);
    let arguments = json!({ "symbols": ["long", "a.py:run", "B::run", "run"], "maxTokens": 2000 });
    let pages = project.serve(&[]).pages("read_symbol", arguments);

    let first = pages[0].data();
    assert_eq!(column(&first["symbols"], "qualifiedName"), ["long", "run", "B.run"]);
    assert_eq!(column(&first["errors"], "code"), ["AMBIGUOUS"]);
    let sources = pages.iter().map(|page| column(&page.data()["symbols"], "source").remove(0));
    assert_eq!(sources.collect::<String>(), long);
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn the_pages_of_several_files_add_up_to_each_file(
        texts in prop::collection::vec("([a-zé]{0,40}\r?\n){0,60}(é{0,700})?", 1..5),
        budget in 1000..3000,
    ) {
        let project = Project::new(&[]);
        let paths: Vec<_> = (0..texts.len()).map(|number| number.to_string()).collect();
        paths.iter().zip(&texts).for_each(|(path, text)| project.write(path, text));

        let mut read = vec![None::<String>; texts.len()];
        let arguments = json!({ "paths": paths, "maxTokens": budget });
        for page in project.serve(&[]).pages("read_file", arguments) {
            for file in page.data()["files"].as_array().unwrap() {
                let index: usize = file["path"].as_str().unwrap().parse().unwrap();
                let so_far = read[index].get_or_insert_default();
                prop_assert_eq!(&file["startLine"], so_far.matches('\n').count() + 1);
                so_far.push_str(file["text"].as_str().unwrap());
            }
        }
        prop_assert_eq!(read, texts.into_iter().map(Some).collect::<Vec<_>>());
    }
}
