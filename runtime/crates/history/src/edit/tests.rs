//! Tests edits and patches of one file, named `f`, through the real write path.

#![expect(clippy::disallowed_methods, reason = "the tests play the user")]

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use workgate_base::clock::Clock;
use workgate_base::config::{Home, Settings};
use workgate_base::instance::Instance;
use workgate_sandbox::{ForwardedPorts, Sandbox};
use workgate_workspace::tree::FileList;

use super::*;
use crate::History;
use crate::test_support::NoOtherRecords;

/// An empty workspace in a temporary folder, with an editor for it.
struct TestProject {
    editor: Arc<Editor>,
    _folder: tempfile::TempDir,
}

impl TestProject {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        std::fs::create_dir(&root).unwrap();
        let home = Home::at(&folder.path().join("home")).unwrap();

        let store = Arc::new(Store::new(&home, &root));
        let workspace = Arc::new(Workspace::open(root, Settings::default()).unwrap());
        let instance = Arc::new(Instance::new(home, Clock::default()));
        let sandbox = Arc::new(Sandbox::new(instance, ForwardedPorts::default()));
        let file_list = Arc::new(FileList::new(workspace.clone(), sandbox));
        let history =
            History::new(workspace, file_list, store, Arc::new(NoOtherRecords), Clock::default());
        Self { editor: history.editor(), _folder: folder }
    }

    /// Writes `before` to the file `f` and applies the operations. Returns the new bytes of the
    /// file, and the mutation.
    fn edit(&self, before: &[u8], operations: &[PatchOperation]) -> Result<(Vec<u8>, Mutation)> {
        let file = self.editor.workspace.root().join("f");
        std::fs::write(&file, before).unwrap();
        let build =
            |plan: &mut Plan<'_>| operations.iter().try_for_each(|operation| operation.apply(plan));
        let mutation =
            self.editor.transact(&NoApprovalExpected::default(), "test", EditMode::Apply, build)?;
        Ok((std::fs::read(file).unwrap(), mutation))
    }

    fn patch(&self, before: &[u8], text: &str) -> Result<(Vec<u8>, Mutation)> {
        self.edit(before, &patch::parse(&self.editor.workspace, text)?)
    }
}

/// A requester that fails the test if the editor asks it for approval.
#[derive(Default)]
struct NoApprovalExpected(CallContext);

impl Requester for NoApprovalExpected {
    fn context(&self) -> &CallContext {
        &self.0
    }

    fn client(&self) -> &str {
        "test"
    }

    fn is_agent(&self) -> bool {
        true
    }

    fn seek_approval(&self, risk: &Risk, _: &Consequences) -> Result<()> {
        panic!("an ordinary edit asked for approval: {risk:?}")
    }
}

fn file_f() -> WorkspacePath {
    WorkspacePath::root().child("f")
}

fn replace(search: &str, replacement: &str) -> PatchOperation {
    let replacement = Replacement::literal(search.into(), replacement.into()).unwrap();
    let action = PatchAction::Replace { replacement, expected: ExpectedMatches::One, cell: None };
    PatchOperation::new(file_f(), action)
}

#[track_caller]
fn check_edit(before: impl AsRef<[u8]>, operation: PatchOperation, after: impl AsRef<[u8]>) {
    let (bytes, _) = TestProject::new().edit(before.as_ref(), &[operation]).unwrap();
    assert_eq!(bstr::BStr::new(&bytes), bstr::BStr::new(after.as_ref()));
}

#[track_caller]
fn check_hunks(before: &str, hunks: &str, after: &str) {
    let (bytes, _) = TestProject::new().patch(before.as_bytes(), &unified(hunks)).unwrap();
    assert_eq!(String::from_utf8(bytes).unwrap(), after);
}

/// Returns the error with which the operation is refused.
fn refusal(before: impl AsRef<[u8]>, operation: PatchOperation) -> String {
    TestProject::new().edit(before.as_ref(), &[operation]).err().expect("it is refused").to_string()
}

/// Returns the error with which the patch is refused.
fn patch_refusal(before: &str, text: &str) -> String {
    TestProject::new().patch(before.as_bytes(), text).err().expect("it is refused").to_string()
}

fn unified(hunks: &str) -> String {
    format!("--- a/f\n+++ b/f\n{hunks}")
}

fn envelope(hunks: &str) -> String {
    format!("*** Begin Patch\n*** Update File: f\n{hunks}*** End Patch\n")
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn line_ends_stay_as_the_file_has_them() {
    check_edit(
        "red\r\nblue\r\n",
        replace("red\nblue", "red\ngreen\nblue"),
        "red\r\ngreen\r\nblue\r\n",
    );
    check_edit("red\nblue\n", replace("red\r\nblue", "red\r\ngreen"), "red\ngreen\n");
    check_edit("k=1\nm=2\r\nn=3\n", replace("k=1", "k=9"), "k=9\nm=2\r\nn=3\n");
    check_edit("k=1\nm=2\r\nn=3\n", replace("k=1\nm=2\nn=3", "k=9\nm=2\nn=9"), "k=9\nm=2\r\nn=9\n");
    check_edit("left\nright", replace("left", "up"), "up\nright");
}

#[test]
fn an_edit_of_line_ends_alone_is_taken_literally() {
    check_edit("a\r\nb\r\n", replace("a\r\n", "a\n"), "a\nb\r\n");
}

#[test]
fn a_bom_and_the_encoding_that_it_marks_stay() {
    check_edit("\u{feff}one\ntwo\n", replace("one", "1"), "\u{feff}1\ntwo\n");
    check_edit("\u{feff}one\n", replace("\u{feff}one", "\u{feff}1"), "\u{feff}1\n");
    check_edit(utf16("\u{feff}größe\r\n"), replace("öß", "oss\n"), utf16("\u{feff}gross\r\ne\r\n"));

    let write = PatchAction::Write { content: "ü".into(), overwrite: true };
    check_edit(utf16("\u{feff}old"), PatchOperation::new(file_f(), write), utf16("\u{feff}ü"));
}

#[test]
fn a_file_in_an_unknown_encoding_takes_ascii_edits_and_others_only_with_its_name() {
    let before = b"size=4\n# gr\xFCn\n";
    check_edit(before, replace("4", "5"), b"size=5\n# gr\xFCn\n");
    assert!(refusal(before, replace("4", "ü")).contains("`encoding`"));

    let declared = |edit| PatchOperation { encoding: Some("windows-1252".into()), ..edit };
    check_edit(before, declared(replace("grün", "weiß")), b"size=4\n# wei\xDF\n");
    assert!(refusal(before, declared(replace("4", "日"))).contains("windows-1252 lacks"));
}

#[test]
fn a_replacement_is_literal() {
    let replacement = r"kill $$; echo $1 $& C:\new\1";
    check_edit("x\n", replace("x", replacement), format!("{replacement}\n"));
}

#[test]
fn a_miss_shows_the_nearest_lines_with_the_difference_visible() {
    let makefile = "all: a\n\tcc -o a a.c\nclean:\n\trm a\n";
    insta::assert_snapshot!(refusal(makefile, replace("clean:\n    rm a", "")), @"
    NO_MATCH: f: the search text was not found. The nearest text begins at line 3:
    line 4 has: →rm·a
       you gave: ····rm·a
    hint: Read the file again, and copy the text exactly. Above, → is a tab and · a space.
    ");
    let typo =
        refusal("Title\nTitle is a high-level tool.\n", replace("Title is a hihg-level", ""));
    assert!(typo.contains("line 2 has: Title is a high-level"), "{typo}");
}

#[test]
fn text_that_fits_twice_is_ambiguous() {
    assert!(
        refusal("a\nb\na\n", replace("a", "c"))
            .contains("AMBIGUOUS: f: the search text fits 2 times, at lines 1, 3")
    );
    assert!(refusal("aaa", replace("aa", "b")).starts_with("AMBIGUOUS"));
    for patch in
        [unified("@@\n-a\n+c\n"), unified("@@ -7 +7 @@\n-a\n+c\n"), envelope("@@\n-a\n+c\n")]
    {
        assert!(patch_refusal("a\nb\na\n", &patch).contains("fits 2 times, at lines 1, 3"));
    }
}

#[test]
fn a_line_number_or_an_anchor_tells_two_places_apart() {
    check_hunks("a\nb\na\n", "@@ -3 +3 @@\n-a\n+c\n", "a\nb\nc\n");

    let before = b"def a():\n    pass\ndef b():\n    pass\ndef c():\n    pass\n";
    let (anchored, _) =
        TestProject::new().patch(before, &envelope("@@ def b():\n-    pass\n+    b\n")).unwrap();
    assert_eq!(anchored, b"def a():\n    pass\ndef b():\n    b\ndef c():\n    pass\n");
    let (last, _) =
        TestProject::new().patch(b"a\na\n", &envelope("-a\n+b\n*** End of File\n")).unwrap();
    assert_eq!(last, b"a\nb\n");
}

#[test]
fn context_that_differs_in_white_space_matches_loosely_and_keeps_its_bytes() {
    let patch = unified("@@\n     if x:\n-        a\n+\t\tb\n");
    let (bytes, mutation) = TestProject::new().patch(b"\tif x:  \r\n\t\ta\r\n", &patch).unwrap();
    assert_eq!(bytes, b"\tif x:  \r\n\t\tb\r\n");
    assert_eq!(mutation.notes, ["f: loose match, ignoring white space, at line 1"]);
}

#[test]
fn the_final_newline_changes_only_when_the_diff_says_so() {
    const NO_NEWLINE: &str = "\\ No newline at end of file\n";
    check_hunks("a\nb", "@@\n a\n-b\n+c\n", "a\nc");
    check_hunks("a\nb", "@@\n b\n+c\n", "a\nb\nc");
    check_hunks("a\nb", "@@\n a\n-b\n", "a");
    check_hunks("a\nb", &format!("@@ -2 +2 @@\n-b\n{NO_NEWLINE}+b\n"), "a\nb\n");
    check_hunks("a\nb\n", &format!("@@ -2 +2 @@\n-b\n+b\n{NO_NEWLINE}"), "a\nb");
}

#[test]
fn the_slips_of_models_are_forgiven() {
    check_hunks("a\n\nb\n", "@@ -40,9 +40,1 @@\n a\n\n-b\n+c\n\n", "a\n\nc\n");
    check_hunks("-- a\nb\n", "@@ -1,2 +1,2 @@\n--- a\n+++ a\n b\n", "++ a\nb\n");

    let fenced = format!("Here it is:\n```diff\n{}```\nThat is all.", unified("@@\n-a\n+b\n"));
    assert_eq!(TestProject::new().patch(b"a\n", &fenced).unwrap().0, b"b\n");
    let with_crlf = unified("@@\n-a\n+b\n").replace('\n', "\r\n");
    assert_eq!(TestProject::new().patch(b"a\n", &with_crlf).unwrap().0, b"b\n");
}

#[test]
fn a_patch_that_would_apply_only_in_part_is_refused() {
    assert!(
        patch_refusal("a\nb\nc\n", &unified("@@\n-a\nb\n-c\n")).contains("line 5 of the patch")
    );
    assert!(
        patch_refusal("a\n", "*** Begin Patch\n*** Update File: f\n-a\n").contains("cut short")
    );
    assert!(patch_refusal("a\nb\n", "--- a/f\n+++ /dev/null\n@@\n-a\n").starts_with("CONFLICT"));
    assert!(patch_refusal("a\n", "just words").contains("names no file"));
}

/// Makes a property test run the same cases every time.
fn seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Generates bytes as real files have them: both kinds of line end, stray CRs and invalid UTF-8.
fn surrounding_bytes() -> impl Strategy<Value = Vec<u8>> {
    let pieces: Vec<&[u8]> =
        vec![b"a", b" ", b"\t", b"\n", b"\r\n", b"\r.", b"\xFC", "é".as_bytes()];
    prop::collection::vec(prop::sample::select(pieces), 0..30).prop_map(|pieces| pieces.concat())
}

#[test]
fn any_patch_leaves_the_bytes_outside_its_edits_unchanged() {
    let project = TestProject::new();
    let parts = prop::array::uniform3(surrounding_bytes());
    proptest!(seeded_config(200), |(bom: bool, is_diff: bool, [a, b, c] in parts)| {
        let start: &[u8] = if bom { b"\xEF\xBB\xBF" } else { b"" };
        let file = |one: &str, two: &str| {
            let one = format!("\n{one}\r\n");
            let two = format!("\n{two}\n");
            [start, &a, one.as_bytes(), &b, two.as_bytes(), &c].concat()
        };
        let before = file("ONE", "TWO");
        let (after, _) = if is_diff {
            project.patch(&before, &unified("@@\n-ONE\n+1\n@@\n-TWO\n+2\n"))?
        } else {
            project.edit(&before, &[replace("TWO", "2"), replace("ONE", "1")])?
        };
        prop_assert_eq!(after, file("1", "2"));
    });
}

#[test]
fn the_diff_of_any_change_applies_back_to_the_same_bytes() {
    let project = TestProject::new();
    let text = || "([ab-]{0,2}(\n|\n|\r\n)){0,14}[ab]?";
    proptest!(seeded_config(300), |(before in text(), after in text())| {
        prop_assume!(before != after);
        let write = PatchAction::Write { content: after.clone(), overwrite: true };
        let operation = PatchOperation::new(file_f(), write);
        let (_, mutation) = project.edit(before.as_bytes(), &[operation])?;

        let patch = &mutation.files[0].patch;
        let (replayed, _) = project.patch(before.as_bytes(), patch)?;
        prop_assert_eq!(String::from_utf8(replayed)?, after, "{}", patch);
    });
}

#[test]
fn a_spooled_file_replaces_the_content_whatever_has_been_read_of_it() {
    let project = TestProject::new();
    project.edit(b"old", &[]).unwrap();
    let mut spool = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut spool, b"new\0").unwrap();

    let build = |plan: &mut Plan<'_>| {
        let hash = workgate_base::hash::Hash::of("new\0");
        let content = ContentSource::Spooled(Arc::new(spool));
        let entry = plan.planned_entry(&file_f())?.with_content(hash, 4, content);
        plan.set(&file_f(), entry)
    };
    project
        .editor
        .transact(&NoApprovalExpected::default(), "test", EditMode::Apply, build)
        .unwrap();
    assert_eq!(project.editor.workspace.read(&file_f(), 9).unwrap(), b"new\0");
}

#[test]
fn an_envelope_may_have_several_hunks_with_blank_lines_or_numbers_between() {
    let patch = envelope("@@\n-a\n+A\n\n@@ -3 +3 @@\n-c\n+C\n");
    assert_eq!(TestProject::new().patch(b"a\nb\nc\n", &patch).unwrap().0, b"A\nb\nC\n");
}

#[test]
fn a_malformed_patch_is_refused_with_what_is_wrong() {
    let added = "*** Begin Patch\n*** Add File: g\n-a\n*** End Patch\n";
    for (patch, complaint) in [
        (envelope("-a\n+A\n") + "*** Delete File: g\n", "put all files in one envelope"),
        (added.to_owned(), "each line of a new file begins with +"),
        (envelope("-a\nstray\n"), "neither a hunk's line nor a header"),
        (envelope(" a\n"), "adds and removes nothing"),
        (unified("@@ -1,2 +1,2 @@\n-a\n-b\n+A\n+B\n@@ -2 +2 @@\n-b\n+x\n"), "the same lines"),
        (unified("@@ -1 +1 @@\n-absent\n+A\n"), "NO_MATCH"),
    ] {
        let refusal = patch_refusal("a\nb\n", &patch);
        assert!(refusal.contains(complaint), "{refusal}");
    }
}

#[test]
fn a_search_that_cannot_match_is_told_why() {
    for (before, search, reason) in [
        (&b"one\rtwo\r"[..], "one\ntwo", "with CR alone"),
        (b"gr\xf6\xdfe\n", "größe", "pass its `encoding`"),
    ] {
        let refusal = refusal(before, replace(search, "x"));
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[test]
fn an_envelope_of_very_many_hunks_is_placed_with_and_without_anchors() {
    let lines = |value: &str| (0..100_000).map(|n| format!("{n:x}={value}\n")).collect::<String>();
    let hunk = |n: usize| match n % 2 {
        0 => format!("@@\n-{n:x}=a\n+{n:x}=b\n"),
        _ => format!("@@ {n:x}=\n-{n:x}=a\n+{n:x}=b\n"),
    };
    let hunks: String = (0..100_000).map(hunk).collect();
    let patch = format!("*** Begin Patch\n*** Update File: f\n{hunks}*** End Patch\n");
    let (bytes, _) = TestProject::new().patch(lines("a").as_bytes(), &patch).unwrap();
    assert!(bytes == lines("b").as_bytes());
}

#[test]
fn the_largest_count_in_a_hunks_header_is_only_a_wrong_count() {
    let patch = format!("--- a/f\n+++ b/f\n@@ -1,{} +1,3 @@\n-a\n+b\n", usize::MAX);
    assert_eq!(TestProject::new().patch(b"a\n", &patch).unwrap().0, b"b\n");
}

/// Tries damaged copies of patches for the file `f`. None may panic, or be refused without a hint.
fn fuzz_patches(seeds: &[&str]) {
    let project = TestProject::new();
    let workspace = &project.editor.workspace;
    std::fs::write(workspace.root().join("f"), "class A:\n    één\r\n    two\n\nthree").unwrap();

    workgate_test_harness::fuzz(seeds, |text| {
        let outcome = project.editor.with_trial_plan(&CallContext::default(), |plan| {
            patch::parse(workspace, text)?
                .iter()
                .try_for_each(|operation| operation.apply(plan))?;
            Ok(plan.preview())
        });
        if let Err(error) = outcome {
            assert!(error.code != workgate_base::error::Code::Internal && !error.hint.is_empty());
        }
    });
}

#[test]
fn fuzzed_unified_diffs_are_applied_or_refused() {
    fuzz_patches(&[
        "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n class A:\n-    één\n+    one\n     two\n\
         @@ -5 +5,2 @@\n-three\n\\ No newline at end of file\n+3\n+4\n",
        "diff --git a/f \"b/g\\303\\251\"\nold mode 100644\nnew mode 100755\nrename from f\n\
         rename to \"g\\303\\251\"\n--- a/f\n+++ \"b/g\\303\\251\"\n@@ -2,0 +3 @@\n+x\n",
        "Prose.\ndiff --git a/n b/n\nnew file mode 120000\n--- /dev/null\n+++ b/n\n\
         @@ -0,0 +1 @@\n+f\ndiff --git a/f b/c\ncopy from f\ncopy to c\n",
        "--- f\t2020-01-01\r\n+++ /dev/null\r\n@@ -1,5 +0,0 @@\r\n-class A:\r\n-    één\r\n\
         -    two\r\n-\r\n-three\r\n",
    ]);
}

#[test]
fn fuzzed_envelopes_are_applied_or_refused() {
    fuzz_patches(&[
        "*** Begin Patch\n*** Update File: f\n*** Move to: d/g\n@@ class A:\n-  één\n+  one\n   two\n\
         @@\n-three\n+3\n*** End of File\n*** Add File: n\n+new\n*** End Patch\n",
        "*** Begin Patch\r\n*** Update File: f\r\n@@ -2,1 +2,2 @@\r\n@@ class\r\n+x\r\n@@\r\n \r\n\
         +y\r\n three\r\n*** Delete File: f\r\n*** End Patch",
    ]);
}

#[test]
fn a_preview_of_a_huge_change_has_all_counts_but_not_all_text() {
    let project = TestProject::new();
    let build = |plan: &mut Plan<'_>| {
        for digit in b'0'..=b'9' {
            let path = WorkspacePath::default().child(char::from(digit).to_string());
            let content = [&[digit; 1_999_999][..], b"\n"].concat();
            let entry = plan.planned_entry(&path)?.with_bytes(content);
            plan.set(&path, entry)?;
        }
        Ok(())
    };
    let requester = NoApprovalExpected::default();
    let mutation = project.editor.transact(&requester, "test", EditMode::DryRun, build).unwrap();

    assert_eq!(diff::line_totals(&mutation.files), (10, 0));
    assert!(mutation.files[7].patch.ends_with("777\n"));
    assert_eq!(mutation.files[8].patch, "diff --git a/8 b/8\nThe change is too large to show.\n");
}
