//! Edits by symbol, renames, and the syntax errors that a patch reports.

use super::harness::*;

fn by_symbol(op: &str, path: &str, symbol: &str, content: &str) -> Value {
    json!({ "op": op, "path": path, "symbol": symbol, "content": content })
}

#[track_caller]
fn check(before: &str, operation: Value, after: &str) {
    let path = operation["path"].as_str().unwrap().to_owned();
    let project = Project::new(&[(&path, before)]);
    project.serve(&[]).patch(&[operation]);
    assert_eq!(project.read(&path), after);
}

/// In each file, `§` stands where the name is to change.
#[track_caller]
fn check_rename(files: &[(&str, &str)], symbol: &str) {
    let (project, old) = (Project::new(&[]), symbol.rsplit('.').next().unwrap());
    files.iter().for_each(|(path, source)| project.write(path, source.replace('§', old)));
    let (before, mut server) = (project.snapshot(), without_language_servers(&project));

    let id = server.patch(&[rename_symbol(files[0].0, symbol, "renamed")]);
    for (path, source) in files {
        assert_eq!(project.read(path), source.replace('§', "renamed"));
    }
    server.undo(&id).data();
    assert_eq!(project.snapshot(), before);
}

fn without_language_servers(project: &Project) -> Server {
    let missing = ["python", "typescript", "rust", "go", "c"].map(|name| format!("{name}=missing"));
    project.serve(&missing.iter().flat_map(|each| ["--language-server", each]).collect::<Vec<_>>())
}

const CART: &str = "class Cart:\n    @cached\n    def total(self):\n        return 1\n\nx = 1\n";

#[test]
fn a_replacement_takes_the_decorators_and_gets_the_indentation_of_its_place() {
    let after = "class Cart:\n    def total(self):\n        return 2\n\nx = 1\n";
    for content in ["def total(self):\n    return 2\n", "    def total(self):\n        return 2"] {
        check(CART, by_symbol("replace_symbol", "a.py", "Cart.total", content), after);
    }
}

#[test]
fn inserted_code_stands_outside_the_decorators_and_the_doc_comment() {
    check(
        CART,
        by_symbol("insert_after_symbol", "a.py", "total", "def tax(self):\n    pass"),
        &CART.replace("1\n\nx", "1\n\n    def tax(self):\n        pass\n\nx"),
    );
    check(
        "impl A {\n    /// Doc.\n    fn b() {}\n}\n",
        by_symbol("insert_before_symbol", "a.rs", "A::b", "fn c() {}"),
        "impl A {\n    fn c() {}\n\n    /// Doc.\n    fn b() {}\n}\n",
    );
}

#[test]
fn line_ends_tabs_and_the_byte_order_mark_are_the_files() {
    check(
        "\u{feff}class A {\r\n\tb() {\r\n\t\treturn 'é';\r\n\t}\r\n}\r\n",
        by_symbol("replace_symbol", "a.ts", "b", "b() {\n  return 2;\n}"),
        "\u{feff}class A {\r\n\tb() {\r\n\t\treturn 2;\r\n\t}\r\n}\r\n",
    );
}

/// In `marked`, `«old»new»` stands where the text is to change.
#[track_caller]
fn check_marked(op: &str, path: &str, symbol: &str, content: &str, marked: &str) {
    let marks = regex::Regex::new("«([^»]*)»([^»]*)»").unwrap();
    let operation = by_symbol(op, path, symbol, content);
    check(&marks.replace_all(marked, "$1"), operation, &marks.replace_all(marked, "$2"));
}

#[test]
fn a_replacement_leaves_what_shares_its_lines() {
    for (path, symbol, content, marked) in [
        ("a.ts", "fill", "fill() { return 2; }", "class Cup { fill() { return «1»2»; } }"),
        (
            "a.ts",
            "fill",
            "class Cup { fill() { return 2; } }",
            "class Cup { fill() { return «1»2»; } }",
        ),
        ("a.ts", "fill", "fill() { return 2; }", "class Cup {\n  fill() { return «1»2»; } }"),
        ("a.ts", "fill", "fill() { return 2; } }", "class Cup {\n  fill() { return «1»2»; } }"),
        ("a.ts", "fill", "fill() {} // empty", "class Cup { fill() {}«» // empty\n» }"),
        ("a.ts", "p", "const p = 3;", "const p = «1»3», q = 2;"),
        (
            "a.rs",
            "low",
            "low: u16, // new",
            "struct A {\n    low: «u8, // old»u16, // new»\n    b: u8,\n}",
        ),
        ("a.ts", "q", "export const q = 3;", "export const p = 1, q = «2»3»;"),
        ("a.ts", "q", "", "export const p = 1«, q = 2»»;"),
        ("a.py", "A", "", "«A = 1; »»B = 2\n"),
        ("a.go", "U", "type U string", "package a\ntype (\n\tU «int»string»\n\tV int\n)\n"),
        ("a.rs", "f", "fn f(a: u8) {}", "// SPDX-License-Identifier: MIT\nfn f(«»a: u8») {}\n"),
        ("a.c", "A", "#define A 3", "#define A «1 /* one */ + 1»3»\n"),
        ("a.vue", "a", "const a = 2", "<script setup>\nconst a = «1»2»\n</script>\n"),
        ("a.py", "A", "A = 2", "A = «1»2»  # kept\n"),
        ("a.rb", "A", "A = <<~B\n  b\nB", "A = <<~«A\n  a\nA»B\n  b\nB»\nC = 1\n"),
    ] {
        check_marked("replace_symbol", path, symbol, content, marked);
    }
}

#[test]
fn an_insertion_lands_in_no_comment_string_or_statement() {
    for (path, symbol, content, marked) in [
        ("a.rs", "A", "const B: u8 = 4;", "const A: u8 = 3; /* x,\n y */«»\nconst B: u8 = 4;»\n"),
        ("a.ts", "a", "const b = 2;", "const a = 1; // {}«»\nconst b = 2;»\n"),
        ("a.ts", "a", "const b = 2;", "const a = 1;«» const b = 2;» const c = `\n`;\n"),
        ("a.ts", "p", "function f() {}", "const p = 1, q = 2;«»\nfunction f() {}»\n"),
        ("a.ts", "fill", "pour() {}", "class Cup { fill() {}«» pour() {}» }"),
        ("a.py", "a", "def f():\n    pass", "a = 1; b = 2«»\ndef f():\n    pass»\n"),
        ("a.rs", "B", "C", "enum E {\n    A,\n    B«»,» // last«»\n    C»\n}\n"),
        ("a.go", "U", "func f() {}", "package a\ntype (\n\tU int\n\tV int\n)«»\n\nfunc f() {}»\n"),
        ("a.cc", "A", "class B {}", "class A {};«»\nclass B {};»\nint a;\n"),
        ("a.rs", "A", "B", "enum E { A,«» B,» C }\n"),
        ("A.java", "B", "C", "enum E {\n    B«»,\n    C»;\n    int size;\n}\n"),
        ("a.rb", "A", "B = 1", "A = <<~TEXT\n  a\nTEXT«»\n\nB = 1»\n"),
        ("a.vue", "a", "const b = 2", "<script setup>const a = 1«»; const b = 2»</script>\n"),
    ] {
        check_marked("insert_after_symbol", path, symbol, content, marked);
    }

    let marked = "«»function f() {}\n»/** Both. */\nconst p = 1, q = 2;\n";
    check_marked("insert_before_symbol", "a.ts", "q", "function f() {}", marked);
    let marked = "«»struct B;\n\n»#[repr(C)] // why\nstruct A;\n";
    check_marked("insert_before_symbol", "a.rs", "A", "struct B;", marked);
}

#[test]
fn a_replacement_says_that_it_has_dropped_a_decorator() {
    let project = Project::new(&[("a.py", CART), ("b.py", "C = D = 3\n")]);
    let mut server = project.serve(&[]);
    let operation = by_symbol("replace_symbol", "a.py", "total", "def total(self): pass");
    assert_has(notes(&server.ok("apply_patch", json!({ "operations": [operation] }))), "`@cached`");
    server.patch_fails("INVALID_ARGUMENTS", &[by_symbol("replace_symbol", "b.py", "C", "C = 4")]);
}

#[test]
fn a_rename_may_use_the_name_that_an_earlier_one_gave() {
    let project = Project::new(&[("a.py", "class A:\n    def m(self): pass\nA().m()\n")]);
    let renames = [rename_symbol("a.py", "A", "B"), rename_symbol("a.py", "B.m", "n")];
    without_language_servers(&project).patch(&renames);
    assert_eq!(project.read("a.py"), "class B:\n    def n(self): pass\nB().n()\n");
}

#[test]
fn indenting_new_code_changes_the_value_of_no_string() {
    for (path, before, content, after) in [
        (
            "a.py",
            "class A:\n    def f(self): pass\n",
            "def f(self):\n    '''Doc\n    more'''\n    return '''a\n  b\n \nc'''",
            "class A:\n    def f(self):\n        '''Doc\n        more'''\n        return '''a\n  b\n \nc'''\n",
        ),
        (
            "a.ts",
            "class A {\n\tf() {}\n}\n",
            "f() {\n  return `a\n  b`;\n}",
            "class A {\n\tf() {\n\t\treturn `a\n  b`;\n\t}\n}\n",
        ),
        (
            "a.rs",
            "impl A {\n    fn f() {}\n}\n",
            "fn f() {\n    r\"a\nb\";\n}",
            "impl A {\n    fn f() {\n        r\"a\nb\";\n    }\n}\n",
        ),
        (
            "a.rb",
            "class A\n  def f; end\nend\n",
            "def f\n  <<TEXT\na\nTEXT\nend",
            "class A\n  def f\n    <<TEXT\na\nTEXT\n  end\nend\n",
        ),
        (
            "a.rs",
            "impl A {\n    fn f() {}\n}\n",
            "fn f() {\n        cut_from_the_file();\n    }",
            "impl A {\n    fn f() {\n        cut_from_the_file();\n    }\n}\n",
        ),
    ] {
        check(before, by_symbol("replace_symbol", path, "f", content), after);
    }
}

#[test]
fn a_rename_sees_the_operations_before_it() {
    let project =
        Project::new(&[("a.py", "def old(): pass\nx = 1\n"), ("b.py", "from a import old\n")]);
    without_language_servers(&project).patch(&[
        replace("a.py", "x = 1", "\nx = old()"),
        write("c.py", "import a\na.old('old')\n"),
        rename("b.py", "d.py"),
        rename_symbol("a.py", "old", "new"),
        rename_symbol("a.py", "x", "y"),
    ]);
    assert_eq!(
        ["a.py", "c.py", "d.py"].map(|path| project.read(path)),
        ["def new(): pass\n\ny = new()\n", "import a\na.new('old')\n", "from a import new\n"]
    );
}

#[test]
fn a_go_method_is_renamed_with_the_interfaces_that_it_implements_and_no_others() {
    let source = "package a
type Shape interface {
\t§() int
\tSides() int
}
type Box struct{}
func (b *Box) §() int { return 1 }
func (b *Box) Sides() int { return 4 }
type Disc struct{}
func (Disc) §() int { return 3 }
func (Disc) Sides() int { return 0 }
type Room struct{}
func (Room) Area() int { return 2 }
type Field struct{}
func (Field) Area(unit string) int { return 2 }
func (Field) Sides() int { return 4 }
func sum(s Shape, b Box, r Room) int { return s.§() + b.§() + r.Area() }
";
    for symbol in ["Box.Area", "Shape.Area"] {
        check_rename(&[("a.go", source)], symbol);
    }
}

#[test]
fn a_rename_reaches_into_rusts_doctests() {
    let source = "//! ```
//! assert_eq!(shop::§(), 1);
//! ```

/// Not this total.
/// ```no_run
/// # use shop::§;
/// let größe = §();
/// ```
/// ```text
/// total()
/// ```
/// ```
/// let total = 2;
/// ```
pub fn §() -> u8 { 1 }
";
    check_rename(&[("src/lib.rs", source), ("Cargo.toml", "[package]\nname = 'shop'\n")], "total");
}

#[test]
fn a_symbol_that_is_missing_or_not_unique_changes_nothing() {
    let source = "class A:\n    def run(self): pass\nclass B:\n    def run(self): pass\n";
    let project = Project::new(&[("a.py", source)]);
    let mut server = project.serve(&[]);
    let replace = |symbol| [by_symbol("replace_symbol", "a.py", symbol, "pass")];

    assert_has(server.patch_fails("AMBIGUOUS", &replace("run")), "B.run at line 4");
    assert_has(server.patch_fails("NOT_FOUND", &replace("A.rnu")), "A.run");
    assert_eq!(project.read("a.py"), source);
}

#[test]
fn a_rename_follows_overrides_imports_and_re_exports_and_spares_namesakes() {
    check_rename(
        &[
            ("shop/base.py", "class Base:\n    def §(self):\n        return 'save'\n"),
            ("shop/__init__.py", "from .base import Base\n"),
            (
                "heir.py",
                "from shop import Base\nclass Heir(Base):\r\n    def §(self):\r\n        \
                 é = 1; super().§()\nclass Other:\n    def save(self): pass\n\
                 Heir().§(); Other().save()\n",
            ),
        ],
        "Base.save",
    );
    check_rename(
        &[
            ("a.ts", "export function §() {}\n"),
            ("index.ts", "export { § } from './a.js';\nexport { § as keep } from './a';\n"),
            ("b.ts", "import { §, keep } from '.';\n§(); keep(); // save\n"),
        ],
        "save",
    );
    check_rename(
        &[
            (
                "src/a.rs",
                "pub trait A { fn §(&self); }\npub struct B;\nimpl A for B { fn §(&self) {} }",
            ),
            ("src/lib.rs", "mod a;\nuse a::{A, B};\nfn f(b: B) { b.§(); assert!(b.§() == ()); }\n"),
        ],
        "A.save",
    );
    check_rename(
        &[("a.c", "#include \"a.h\"\nvoid §(void) {}\n"), ("a.h", "void §(void);\n")],
        "save",
    );
    check_rename(
        &[("Cart.java", "class § { §() {} static § of() { return new §(); } }\n")],
        "Cart",
    );
}

#[test]
fn a_shorthand_keeps_its_other_meaning() {
    check(
        "const size = 1;\nexport const box = { size };\n",
        rename_symbol("a.ts", "size", "width"),
        "const width = 1;\nexport const box = { size: width };\n",
    );
    check(
        "export const { size } = measure();\nuse(size);\n",
        rename_symbol("a.ts", "size", "width"),
        "export const { size: width } = measure();\nuse(width);\n",
    );
    check(
        "struct A { size: u8 }\nfn f(size: u8) -> A { A { size } }\n",
        rename_symbol("a.rs", "A.size", "width"),
        "struct A { width: u8 }\nfn f(size: u8) -> A { A { width: size } }\n",
    );
}

#[test]
fn a_shorthand_in_a_template_or_in_ruby_is_spelt_out() {
    for (path, file, before, after) in [
        (
            "a.vue",
            "<script setup>const § = 1</script>…",
            "<A :size.prop/>",
            r#"<A :size.prop="width"/>"#,
        ),
        ("a.svelte", "<script>let § = 1</script>…", "<a bind:size>", "<a bind:size={width}>"),
        ("a.svelte", "<script>let § = 1</script>…", "<A { size }/>", "<A size={width}/>"),
        ("a.astro", "---\nconst § = 1\n---\n…", "<A {size}/>", "<A size={width}/>"),
        ("a.rb", "def § = 1\n…", "box(size:)", "box(size: width)"),
    ] {
        let fill = |name, usage| file.replace('§', name).replace('…', usage);
        check(&fill("size", before), rename_symbol(path, "size", "width"), &fill("width", after));
    }
}

#[test]
fn a_new_name_that_would_mean_something_else_at_a_use_is_refused() {
    for (path, source, new_name) in [
        ("a.js", "const total = 1;\n[1].map(row => row + total);", "row"),
        (
            "a.vue",
            r#"<script setup>const total = 1</script><i v-for="row in 2">{{ total }}</i>"#,
            "row",
        ),
        (
            "a.rb",
            "class A\n  def total = 2\n  def run\n    sum = 5\n    total + sum\n  end\nend",
            "sum",
        ),
        ("a.astro", "---\nconst total = 1, Total = 'h1'\n---\n<Total/>", "heading"),
        ("a.py", "def total(): pass\nprint(total)", "None"),
    ] {
        let symbol = if path == "a.astro" { "Total" } else { "total" };
        let rename = rename_symbol(path, symbol, new_name);
        Project::new(&[(path, source)]).serve(&[]).patch_fails("ALREADY_EXISTS", &[rename]);
    }
}

#[test]
fn a_replacement_loses_no_other_name_of_its_declaration() {
    let source = "class K { int low, high; }";
    let replace_low = |content| by_symbol("replace_symbol", "a.cs", "low", content);
    let project = Project::new(&[("a.cs", source)]);
    let refusal = project.serve(&[]).patch_fails("INVALID_ARGUMENTS", &[replace_low("long low;")]);
    assert_has(refusal, "also defines high");
    check(source, replace_low("long low, high;"), "class K { long low, high; }");
}

#[test]
fn a_name_that_is_taken_or_is_no_name_is_refused() {
    let project = Project::new(&[("a.py", "def a(): pass\ndef b(): pass\ndef f(c):\n    a()\n")]);
    let mut server = project.serve(&[]);
    for (code, name) in
        [("ALREADY_EXISTS", "b"), ("ALREADY_EXISTS", "c"), ("INVALID_ARGUMENTS", "x y")]
    {
        server.patch_fails(code, &[rename_symbol("a.py", "a", name)]);
    }
}

#[test]
fn a_patch_names_the_syntax_errors_that_it_brings_and_no_older_ones() {
    let project = Project::new(&[("old.py", "def f(:\n    pass\nx = 1\n")]);
    let operations = [
        replace("old.py", "x = 1", "\n\nx = 2"),
        write("new.rs", "fn f() {\n    let x = ;\n}\n"),
        write("data.json", "{ \"a\": 1, }"),
        write("tsconfig.json", "{ \"a\": 1, } // allowed here"),
        write("data.toml", "a = 1\na = 2\n"),
        write("data.yaml", "a: [1\n"),
    ];
    let reply = project.serve(&[]).call("apply_patch", json!({ "operations": operations }));
    let paths = column(&reply.data()["syntaxErrors"], "path");
    assert_eq!(paths, ["data.json", "data.toml", "data.yaml", "new.rs"]);
    assert_has(reply.text(), "new syntax error: new.rs:2:");
}

#[test]
fn a_rename_names_the_files_that_keep_the_old_name_and_only_if_there_are_any() {
    let source = "def old(): pass\ndef other(): old()\n";
    let project = Project::new(&[("a.py", source), ("notes.md", "See old. Not gold.\n")]);
    let mut server = project.serve(&[]);
    let mut notes_of = |symbol: &str, new: &str| {
        let step =
            json!({ "op": "rename_symbol", "path": "a.py", "symbol": symbol, "newName": new });
        server.ok("apply_patch", json!({ "operations": [step] }))["notes"].to_string()
    };
    assert_has(notes_of("old", "new"), "`old` still stands in notes.md.");
    assert!(!notes_of("other", "another").contains("still"));
}
