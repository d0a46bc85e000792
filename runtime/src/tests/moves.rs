//! Moves that mend imports, and the note on those that do not.

use super::harness::*;

fn move_with_imports(from: &str, to: &str) -> Value {
    with(rename(from, to), json!({ "updateImports": true }))
}

/// In each file, `«old»new»` stands where the text is to change. Returns the result's text.
#[track_caller]
fn check(files: &[(&str, &str)], moves: &[(&str, &str)]) -> String {
    let marks = regex::Regex::new("«([^»]*)»([^»]*)»").unwrap();
    let project = Project::new(&[]);
    files.iter().for_each(|(path, text)| project.write(path, &*marks.replace_all(text, "$1")));
    let (before, mut server) = (project.snapshot(), project.serve(&[]));

    let operations: Vec<_> = moves.iter().map(|(from, to)| move_with_imports(from, to)).collect();
    let reply = server.call("apply_patch", json!({ "operations": operations }));
    for (path, text) in files {
        let moved = moves.iter().fold(path.to_string(), |path, (from, to)| {
            let rest =
                path.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'));
            rest.map_or(path.clone(), |rest| format!("{to}{rest}"))
        });
        assert_eq!(project.read(moved), marks.replace_all(text, "$2"), "{path}\n{}", reply.text());
    }

    server.undo(&reply.data()["mutationId"]).data();
    assert_eq!(project.snapshot(), before);
    reply.text().to_owned()
}

#[track_caller]
fn check_all_mended(files: &[(&str, &str)], moves: &[(&str, &str)]) {
    let text = check(files, moves);
    assert!(!text.contains("lead nowhere"), "{text}");
}

#[test]
fn a_move_into_another_npm_package_is_pointed_out() {
    let files = [("a/package.json", "{}"), ("b/package.json", "{}"), ("a/src/x.ts", "export {};")];
    let warns = |from, to| check(&files, &[(from, to)]).contains("is now in another package");
    assert!(warns("a/src/x.ts", "b/x.ts") && warns("a/src", "b/src"));
    assert!(!warns("a/src/x.ts", "a/x.ts") && !warns("a", "c"));
}

#[test]
fn each_form_of_a_python_import_keeps_its_style() {
    let absolute = "\
from shop.«util.text»strings.words» import slug
import shop.«util.text»strings.words»
import os, shop.«util.text»strings.words» as t
from shop.«util»strings» import «text»words as text»
«»from shop.strings import words as text  # noqa
»from shop.util import «text, »»dates  # noqa
«»from shop.strings import words as short
»from shop.util import (
    dates,  # why«
    text as short,»»
)
shop.«util.text»strings.words».slug(text.slug(shop.util.dates))
mock.patch('shop.«util.text»strings.words».slug')
print('shop.util.text')
";
    let text = check(
        &[
            ("shop/__init__.py", ""),
            ("shop/util/__init__.py", ""),
            (
                "shop/util/dates.py",
                "from «.text»..strings.words» import *\r\nif a: «»from ..strings import words as text; »from . import «text, »»b\r\n",
            ),
            (
                "shop/util/text.py",
                "from «.»..util» import dates\nfrom «._fast»..util._fast» import a\nfrom ..cart import b\n",
            ),
            ("shop/cart.py", "def f():\n    from «.util.text».strings.words» import slug\n"),
            ("tests/test_a.py", absolute),
            ("other/text.py", "from . import text\n"),
        ],
        &[("shop/util/text.py", "shop/strings/words.py")],
    );
    assert_has(&text, "still stands in tests/test_a.py");
    assert!(!text.contains("lead nowhere"), "{text}");
}

#[test]
fn a_python_package_or_a_top_level_module_moves_too() {
    check_all_mended(
        &[
            ("src/app/__init__.py", "VALUE = 1\n"),
            ("src/app/db/__init__.py", "from .models import User\nfrom «..»...» import VALUE\n"),
            ("src/app/db/models.py", "from . import User\n"),
            (
                "tests/a.py",
                "from app.«db»core.store» import models\nimport app.«db»core.store».models\n",
            ),
            ("tests/b.py", "import app\napp.«db»core.store».models.User\n"),
        ],
        &[("src/app/db", "src/app/core/store")],
    );
    check_all_mended(
        &[
            ("lib/__init__.py", ""),
            ("tools.py", ""),
            (
                "main.py",
                "import «tools»lib.kit as tools»\nfrom «tools»lib.kit» import a\ntools.a()\n",
            ),
        ],
        &[("tools.py", "lib/kit.py")],
    );
    check_all_mended(
        &[
            ("lib/__init__.py", "«from . import kit»import tools as kit»\n"),
            ("lib/kit.py", ""),
            ("main.py", "«from lib import kit»import tools as kit»\n"),
        ],
        &[("lib/kit.py", "tools.py")],
    );
}

#[test]
fn a_name_that_a_python_package_gives_to_something_else_is_left_alone() {
    check_all_mended(
        &[
            ("shop/__init__.py", "from .«save»store» import save\n"),
            ("shop/save.py", "def save(): pass\n"),
            ("main.py", "from shop import save\nimport shop\nshop.save()\n"),
        ],
        &[("shop/save.py", "shop/store.py")],
    );
}

#[test]
fn each_form_of_a_script_import_keeps_its_style() {
    let config =
        r#"{"compilerOptions": {"paths": {"@/*": ["./src/*"], "@util/*": ["./src/util/*"]}}}"#;
    let importer = "\u{feff}\
import a from './«util/date»lib/time»';
import type { B } from \"./«util/date»lib/time».js\";
export * from '@/«util/date»lib/time»';
import '«@util/date»@/lib/time»';
const c = require('./«util/date»lib/time».ts'), d = await import(`./«util/date»lib/time»`);
jest.mock('./«util/date»lib/time»');
/** @type {import('./«util/date»lib/time»').B} */
print('./util/date');
";
    let moved = "\
import '«.»../util»/date.css';
import logo from '«.»../util»/logo.svg?raw';
import { a } from '«.»../util»';
import b from '../main';
import c from '«.»../util»/generated';
import d from '../../../outside';
import e from 'react';
const page = import(`«.»../util»/pages/${name}.js`), all = import.meta.glob('«.»../util»/*.md');
";
    check_all_mended(
        &[
            ("tsconfig.json", config),
            ("src/main.ts", importer),
            ("src/util/date.ts", moved),
            ("src/util/date.css", ""),
            ("src/util/index.ts", "export { a } from '«./date»../lib/time»'\r\n"),
            ("src/util/logo.svg", ""),
        ],
        &[("src/util/date.ts", "src/lib/time.ts")],
    );
}

#[test]
fn components_and_folders_move_with_what_they_name() {
    let button = "<script setup>\nimport a from '«..»../..»/a'\nimport Icon from './Icon.svelte'\n</script>\n\
                  <template><img src=\"«..»../..»/logo.png\"></template>\n\
                  <style>@import '«..»../..»/theme.css';</style>\n";
    check_all_mended(
        &[
            (
                "src/a.js",
                "import { Button } from './«ui»kit/parts»'\nimport './«ui»kit/parts»/index.js'\n",
            ),
            ("src/App.svelte", "<script>import B from './«ui»kit/parts»/Button.vue'</script>\n"),
            ("src/logo.png", ""),
            ("src/theme.css", ""),
            ("src/ui/index.js", "export { default as Button } from './Button.vue'\n"),
            ("src/ui/Button.vue", button),
            ("src/ui/Icon.svelte", ""),
        ],
        &[("src/ui", "src/kit/parts")],
    );
}

#[test]
fn several_moves_in_one_patch_see_each_other() {
    check_all_mended(
        &[
            ("a.ts", "import '«./b»../y/b»'\n"),
            ("b.ts", "import '«./a»../x/a»'\n"),
            ("c.ts", "import './«»x/»a'\nimport './«»y/»b'\n"),
        ],
        &[("a.ts", "x/a.ts"), ("b.ts", "y/b.ts")],
    );
}

#[test]
fn what_only_a_manifest_can_mend_is_listed() {
    let manifest = r#"{"name": "kit", "exports": {"./date": "./src/date.ts"}}"#;
    let text = check(
        &[
            ("kit/package.json", manifest),
            ("kit/src/date.ts", ""),
            ("app/package.json", "{}"),
            ("app/a.ts", "\nimport 'kit/date'\n"),
        ],
        &[("kit/src/date.ts", "kit/src/time.ts")],
    );
    assert_has(&text, "lead nowhere in 1 file: app/a.ts:2. These could not be mended.");
    assert_has(&text, "still stands in kit/package.json");
}

#[test]
fn an_importer_that_never_spells_the_files_name_is_found_through_the_manifest() {
    let files = [
        ("package.json", r#"{"main": "core.js"}"#),
        ("core.js", ""),
        ("test/a.js", "const X = require('..«»/src/core»')\n"),
    ];
    assert_has(check(&files, &[("core.js", "src/core.js")]), "still stands in package.json.");

    let files = [
        ("tsconfig.json", r#"{"compilerOptions": {"paths": {"@db": ["./src/client.ts"]}}}"#),
        ("src/client.ts", ""),
        ("a.ts", "import '@db'\n"),
    ];
    assert_has(check(&files, &[("src/client.ts", "src/pool.ts")]), "nowhere in 1 file: a.ts:1.");
}

#[test]
fn style_sheets_and_pages_are_mended_too() {
    check_all_mended(
        &[
            ("a/main.css", "@import '«..».»/b/vars.css';\nb { background: url(«..».»/b/x.png) }\n"),
            ("b/vars.css", ""),
            ("b/x.png", ""),
            ("b/all.scss", "@use '../«a/»»main.css';\n"),
        ],
        &[("a/main.css", "main.css")],
    );
}

#[test]
fn a_python_import_is_mended_only_where_the_result_runs() {
    let text = check(
        &[
            ("pkg/__init__.py", "__all__ = ['util']\n"),
            ("pkg/util.py", ""),
            ("lib/__init__.py", ""),
            ("a.py", "import «pkg»pkg, lib».util\n«pkg»lib».util.f(pkg.VERSION)\n"),
            ("b.py", "import pkg.util\ndef run(lib): pkg.util.f()\n"),
            ("bin/tool", "from pkg import a, util\n"),
        ],
        &[("pkg/util.py", "lib/util.py")],
    );
    assert_has(&text, "2 files: b.py:1, pkg/__init__.py:1 (`__all__` names the module).");
    assert_has(&text, "bin/tool");

    let scripts = [("scripts/run.py", "import helper\n"), ("scripts/helper.py", "")];
    assert_has(check(&scripts, &[("scripts/run.py", "tools/run.py")]), "tools/run.py:1");
    let lone = [("config.py", ""), ("main.py", "import «»src.config as »config\n")];
    check_all_mended(&lone, &[("config.py", "src/config.py")]);

    let settings = [("app/__init__.py", ""), ("pyproject.toml", "x = 'app.cli:main'\n")];
    assert_has(check(&settings, &[("app", "shop")]), "`app` still stands in pyproject.toml.");
}

#[test]
fn a_go_package_keeps_its_name_and_a_part_of_one_is_reported() {
    let files = [
        ("go.mod", "module example.com/shop // a comment\n"),
        ("store/a.go", "// package store keeps things\npackage store\n"),
        ("store/b.go", "package store\n"),
        (
            "store/a_test.go",
            "package store_test\nimport s \"example.com/shop/«store»internal/db»\"\n",
        ),
        (
            "store/sql/c.go",
            "package sql\nimport «»store »\"example.com/shop/«store»internal/db»\"\n",
        ),
        (
            "main.go",
            "package main\nimport (\n\t\"fmt\"\n\t\"example.com/shop/«store»internal/db»/sql\"\n)\n",
        ),
    ];
    check_all_mended(&files, &[("store", "internal/db")]);

    let text = check(&files[..3], &[("store/b.go", "other/b.go")]);
    assert_has(text, "other/b.go:1 (it is in another package now)");

    let outsider =
        [files[0], files[2], ("main.go", "package main\nimport \"example.com/shop/store\"\n")];
    assert_has(check(&outsider, &[("store", "a/internal/store")]), "main.go:2");
}

#[test]
fn a_plain_move_names_the_files_whose_imports_now_lead_nowhere() {
    let project = Project::new(&[
        ("a.py", ""),
        ("b.py", "\nimport a\n"),
        ("c.py", "import a\n"),
        ("d.ts", "import './e'\n"),
        ("e.ts", ""),
        ("src/lib.rs", "mod f;\n"),
        ("src/f.rs", "pub fn f() {}\n"),
    ]);
    let mut server = project.serve(&[]);
    let operations = [
        rename("a.py", "new.py"),
        replace("c.py", "import a", "import new"),
        rename("d.ts", "sub/d.ts"),
        rename("src/f.rs", "src/g.rs"),
    ];
    let reply = server.call("apply_patch", json!({ "operations": operations }));
    assert_has(reply.text(), "in 3 files: b.py:2, sub/d.ts:1, src/lib.rs:1. Mend them, or undo");
    assert_eq!(project.read("b.py"), "\nimport a\n");

    let patch = "*** Begin Patch\n*** Update File: new.py\n*** Move to: newer.py\n*** End Patch";
    assert_has(server.call("apply_patch", json!({ "patch": patch })).text(), "c.py:1");
}
