//! Quick validation finds the imports and references that a change has left without a target.

use super::harness::tasks::*;
use super::harness::*;

const FILES: &[(&str, &str)] = &[
    ("shop/__init__.py", "from .tax import rate\n"),
    (
        "shop/tax.py",
        "def rate():\n    return 1\n\nclass Cart:\n    def total(self):\n        return 2\n",
    ),
    (
        "app.py",
        "from shop import rate\nfrom shop.tax import Cart\nimport missing\nCart().total()\n",
    ),
    ("web/sum.ts", "export function sum() {\n  const sum = 1;\n}\nexport default 1;\n"),
    ("web/main.ts", "import one from './sum';\nimport { sum as add } from './sum';\n"),
    ("fast.py", "def run(): pass\n"),
    ("main.py", "try:\n    from fast import run\nexcept ImportError:\n    pass\n"),
    ("go.mod", "module example.org/m\n"),
    ("a.go", "package m\nfunc min(a, b int) int { return a }\n"),
    ("b.go", "package m\nvar least = min(1, 2)\n"),
];

/// Makes the changes, and checks the places that the `diagnostics` stage reports.
#[track_caller]
fn check(operations: &[Value], expected: &[&str]) {
    let project = Project::repository(FILES);
    let mut server = project.serve(&[]);
    server.patch(operations);
    let search = json!({ "query": "Cart" });
    let before = server.ok("code_search", search.clone());

    assert_eq!(problems(&validate(&mut server, "quick")), expected);
    assert_eq!(server.ok("code_search", search), before);
}

#[test]
fn a_renamed_definition_leaves_its_users_dangling() {
    check(&[replace("shop/tax.py", "def rate", "def ratio")], &["app.py:1", "shop/__init__.py:1"]);
    check(
        &[replace("shop/tax.py", "def total(self):", "def sum(self): # was total")],
        &["app.py:4"],
    );
    check(&[replace("web/sum.ts", "function sum", "function add")], &["web/main.ts:2"]);
    check(&[write("shop/__init__.py", "")], &["app.py:1"]);
}

#[test]
fn a_file_that_is_gone_leaves_its_importers_dangling() {
    check(&[delete("web/sum.ts")], &["web/main.ts:1", "web/main.ts:2"]);
}

#[test]
fn a_name_that_still_has_a_meaning_is_not_dangling() {
    let old = "def rate():\n    return 1";
    let moved = write("shop/rates.py", old);
    check(&[replace("shop/tax.py", old, "from .rates import rate"), moved], &[]);
    check(&[replace("shop/tax.py", old, "from elsewhere import *")], &[]);
    check(&[replace("shop/tax.py", old, "globals()['rate'] = int")], &[]);
    check(&[delete("a.go")], &[]);
    check(
        &[replace(
            "shop/tax.py",
            "Cart:\n    def total(self):\n        return 2",
            "Cart(Base): pass",
        )],
        &[],
    );
    check(&[delete("fast.py")], &[]);
}

#[test]
fn a_new_import_of_a_missing_module_or_name_dangles() {
    check(&[write("web/new.ts", "import { sum } from './smu';\n")], &["web/new.ts:1"]);
    check(&[write("web/new.ts", "import a from './no/folder';\n")], &["web/new.ts:1"]);
    check(&[replace("web/main.ts", "sum as add", "sum as add,\n  total")], &["web/main.ts:3"]);
    check(
        &[write("shop/new.py", "from .tax import rate\nfrom .tax import fee\n")],
        &["shop/new.py:2"],
    );
}

#[test]
fn a_new_import_that_something_may_satisfy_does_not_dangle() {
    let importer = write("web/new.ts", "import one, { total } from './lib';\n");
    for (path, text) in [
        ("web/lib.ts", "export const total = 1;\n"),
        ("web/lib.ts", "export * from 'elsewhere';\n"),
        ("web/lib.js", "module.exports = require('elsewhere');\n"),
        ("web/lib/index.ts", ""),
        ("web/lib.json", "{}"),
    ] {
        check(&[importer.clone(), write(path, text)], &[]);
    }
    for (path, text) in [
        ("web/new.ts", "// @ts-expect-error\nimport { a } from './built';\n"),
        ("web/new.ts", "import { url } from './sum?worker';\n"),
        ("shop/new.py", "if FAST:\n    from .fast import (\n        run,\n    )\n"),
        ("shop/new.py", "try: from ._version import it\nexcept ImportError: pass\n"),
        ("bin/start.rb", "require './from/the/working/folder'\n"),
    ] {
        check(&[write(path, text)], &[]);
    }
    check(&[write("src/net.rs", "pub mod tcp;\n"), write("src/net/tcp.rs", "")], &[]);
    check(&[write("web/new.ts", "import * as all from './sum';\n")], &[]);
    check(&[write("shop/new.py", "from . import tax\nfrom .tax import __file__\n")], &[]);
}
