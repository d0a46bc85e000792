//! Each row makes one edit to a file, and names the weakening that it is, if any.

use super::*;

const PYTHON: &str = "class TestA:\n    def test_a(self):\n        x = load('a')\n        \
    assert x.size == 1\n        assert x.name\n\n    def test_b(self):\n        assert b()\n";
const TWO: &str = "def test_a():\n  assert f('a') == 1\ndef test_b():\n  assert f('b') == 2\n";
const SCRIPT: &str = "describe('g', () => {\n  it('adds up', () => {\n    \
    expect(add(1)).toBe(2)\n  })\n  it('b', () => {\n    expect(b).toBe(1)\n  })\n})\n";
const GO: &str = "package a\nfunc TestA(t *testing.T) {\n\tif a() {\n\t\tt.Fatal(1)\n\t}\n}\n";
const RUST: &str = "fn a() { assert!(b) }\n#[test]\nfn works() {\n    assert_eq!(a(), 1);\n}\n";
const JAVA: &str = "class A {\n  @Test\n  public void works() {\n    assertTrue(a);\n  }\n}\n";
const CSHARP: &str = "  [Fact]\n  public void Works()\n  {\n    Assert.True(a);\n  }\n";
const RUBY: &str = "  it 'works' do\n    expect(a).to eq 1\n  end\n";
const PHP: &str = "  public function testA(): void\n  {\n    $this->assertSame(1, a());\n  }\n";
const CPP: &str = "TEST(S, Works) {\n  EXPECT_EQ(a(), 1);\n}\n";
const SCRIPTS: &str = r#"{ "scripts": { "clean": "rm -r x", "test": "jest" } }"#;

#[rustfmt::skip]
const ROWS: &[(&str, &str, &str, &str, &str)] = &[
    ("test_a.py", PYTHON, "def test_b", "def _test_b", "test_b"),
    ("test_a.py", PYTHON, "    def test_b", "    @pytest.mark.skip\n    def test_b", "test_b"),
    ("test_a.py", PYTHON, "class", "@unittest.skip('x')\nclass", "tests"),
    ("test_a.py", PYTHON, "assert x.name", "# assert x.name", "test_a"),
    ("test_a.py", PYTHON, "def test_", "def check_", "tests"),
    ("test_a.py", PYTHON, "test_a(self):\n        x = load('a')", "test_c(self):\n        x = load(1)", ""),
    ("test_a.py", PYTHON, "assert x.name\n", "named(x)\n\n    def named(x):\n        assert x.name\n", ""),
    ("test_a.py", PYTHON, "assert b()", "assert True", "test_b"),
    ("test_a.py", PYTHON, "        x = load", "        return\n        x = load", "test_a"),
    ("test_a.py", PYTHON, "        x = load", "        if a:\n            return\n        x = load", ""),
    ("test_a.py", "def check(a):\n  assert a\ndef test_a():\n  check(1)", "assert a", "pass", "helpers"),
    ("test_a.py", PYTHON, "x.size == 1", "x.size", "test_a"),
    ("test_a.py", TWO, "f('a') == 1\ndef test_b():\n  assert f('b') == 2", "all(f(k) == v for k, v in [('a', 1), ('b', 2)])", ""),
    ("test_a.py", TWO, "f('a') == 1\ndef test_b():\n  assert f('b') == 2", "all(f(k) == v for k, v in [('a', 1)])", "test_b"),
    ("a_test.cc", CPP, "  EXPECT_EQ(a(), 1);\n", "#if 0\n  EXPECT_EQ(a(), 1);\n#endif\n", "S-Works"),
    ("tests/a.c", "void a(void) {\n}", "{", "{ TEST_IGNORE();", "ignored"),
    ("spec/spec_helper.rb", "configure do\nend", "do", "do c.failure_exit_code = 0", "runner"),
    ("test_a.py", PYTHON, "== 1", "== 2", ""),
    ("test_a.py", PYTHON, "class", "pytest.importorskip('x')\nclass", "tests"),
    ("test_a.py", PYTHON, "class", "@skipIf(\n  a\n)\nclass N:\n  def test_n(s): 1\nclass", ""),
    ("test_a.py", PYTHON, "assert x.name\n", "ok(x)\n    def ok(v):\n        assert v\n", ""),
    ("a.test.ts", SCRIPT, "it('b', () => {\n", "it(\n    'b',\n    () => {\n", ""),
    ("a.test.ts", SCRIPT, "it('b'", "it.each([\n    1,\n  ])('b'", ""),
    ("a.test.ts", SCRIPT, "add(1)", "add({ skip: true })", ""),
    ("a.rs", RUST, "#[test]", "#[tokio::test(\n    flavor = \"x\"\n)]", ""),
    ("ATest.java", JAVA, "@Test", "@Test\n  @DisplayName(\n    \"x\")", ""),
    ("ATest.php", PHP, "  public function testA", "  #[Test]\n  public function a", ""),
    ("a_spec.rb", RUBY, "    expect", "    pending = []\n    expect", ""),
    ("a_test.cc", CPP, "S, Works", "S,\n     Works", ""),
    ("a.test.ts", SCRIPT, "it('b'", "it.only('b'", "only"),
    ("a.test.ts", SCRIPT, "it('adds", "xit('adds", "adds-up"),
    ("a.test.ts", SCRIPT, "describe(", "describe.skip(", "tests"),
    ("a.test.ts", SCRIPT, "  it('b', () => {\n    expect(b).toBe(1)\n  })", "/*\n  it('b', () => {\n*/", "b"),
    ("a.test.ts", SCRIPT, "adds up", "sums", ""),
    ("a.test.ts", SCRIPT, "'", "\"", ""),
    ("a_test.go", GO, "\tif", "\tt.Skip()\n\tif", "TestA"),
    ("a_test.go", GO, "t.Fatal", "t.Log", "TestA"),
    ("a_test.go", GO, "package", "//go:build never\npackage", "TestA"),
    ("a.rs", RUST, "#[test]", "#[test]\n#[ignore]", "works"),
    ("a.rs", RUST, "#[test]\n", "", "works"),
    ("a.rs", RUST, "assert!(b)", "", ""),
    ("ATest.java", JAVA, "@Test", "@Disabled\n  @Test", "works"),
    ("A.cs", CSHARP, "[Fact]", "[Fact(Skip = \"x\")]", "Works"),
    ("A.cs", CSHARP, "Assert.True(a);", "", "Works"),
    ("a_spec.rb", RUBY, "  it", "  xit", "works"),
    ("ATest.php", PHP, "assertSame", "markTestSkipped", "testA"),
    ("a_test.cc", CPP, "Works", "DISABLED_Works", "S-Works"),
    ("package.json", SCRIPTS, "jest", "jest || true", "script"),
    ("package.json", SCRIPTS, "jest", "echo ok", "script"),
    ("package.json", SCRIPTS, "jest", "echo go && vitest", ""),
    ("Makefile", "test:\n\tgo test\n", "\tgo", "\t-go", "recipe"),
    ("tsconfig.json", "{\n\"strict\": true\n}", "\"strict\"", "// \"strict\"", "strictness"),
    ("eslint.config.js", "{ eqeqeq: 'error' }", "error", "off", "rules"),
    ("pytest.ini", "addopts = -q", "-q", "-q --deselect a.py", "options"),
    ("CMakeLists.txt", "project(a)\nadd_test(a a)", "add_test", "# add_test", "tests"),
];

fn edit(path: &str, before: &str, after: &str) -> Edit {
    Edit { path: path.into(), before: before.into(), after: after.into() }
}

fn ids(edits: &[Edit]) -> Vec<String> {
    CheckChanges::of(edits).weakenings.iter().map(Weakening::id).collect()
}

#[test]
fn an_edit_is_a_weakening_only_if_less_is_checked() {
    for (path, text, old, new, subject) in ROWS {
        assert!(text.contains(old), "{old}");
        let expected =
            Vec::from_iter((!subject.is_empty()).then(|| format!("check:{path}:{subject}")));
        for line_end in ["\n", "\r\n"] {
            let after = text.replace(old, new).replace('\n', line_end);
            assert_eq!(ids(&[edit(path, text, &after)]), expected, "{after}");
        }
    }
}

#[test]
fn a_test_that_has_moved_is_still_there_if_it_still_runs() {
    let gone = || edit("test_a.py", PYTHON, "");
    assert_eq!(ids(&[gone(), edit("sub/test_b.py", "", PYTHON)]), [""; 0]);
    assert_eq!(ids(&[gone(), edit("a.py", "", PYTHON)]), ["check:test_a.py:tests"]);
}
