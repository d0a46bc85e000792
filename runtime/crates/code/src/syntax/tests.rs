//! Valid code passes, and broken code fails.

use super::*;

fn comparison(path: &str, text: &str) -> SyntaxComparison {
    compare(&WorkspacePath::root().join(path).unwrap(), text, || None)
}

const ELSE_BEFORE_ENDIF: &str =
    "int f(int a) {\n#ifdef B\n  if (a) return 1;\n  else\n#endif\n  return 2;\n}\n";

#[test]
fn valid_code_has_no_errors() {
    for (path, text) in [
        ("a.tsx", "const a = <h2>Soups & stews</h2>;"),
        ("a.js", "const a = <b>&</b>;\nif (!a) return;"),
        ("a.js", "// @flow\nconst a: ?number = 1;"),
        ("a.ts", "interface Box<in out T> { item: T }\nconst a = <T>(b: T) => <string>b;"),
        ("a.d.ts", "export const a: number;"),
        ("a.py", "type A[T = int] = list[T]\nprint(f\"{a[\"b\"]}\")\n"),
        ("a.rs", "unsafe extern \"C\" { pub safe fn f(); }\nfn g() { if let A = a && b {} }"),
        ("a.c", ELSE_BEFORE_ENDIF),
        ("a.go", "package a\nvar b, c, d = new(3), new(f(1)), new([]int)\n"),
        ("templates/a.yaml", "{{- if .Values.on }}\nname: {{ .Name }}\n{{- end }}\n"),
        ("application.yml", "version: @project.version@\n"),
        ("appsettings.json", "{} // a note"),
        ("tsconfig.app.json", "{\n  /* Bundler mode */\n  \"a\": 1,\n}"),
    ] {
        for line_end in ["\n", "\r\n"] {
            assert_eq!(comparison(path, &text.replace('\n', line_end)).introduced, [], "{text}");
        }
    }
}

#[test]
fn broken_code_has_an_error_on_its_line() {
    for (path, text, line) in [
        ("a.py", "def f(r):\n    a = 1\n        return a\n", 3),
        ("a.py", "if a:\nb = 1\n", 2),
        ("a.tsx", "a();\nconst a = <h2>x</h3>;", 2),
        ("a.js", "a();\nlet é: number;", 2),
        ("a.rs", "fn f() {\n    let a = ;\n}", 2),
        ("a.c", "int f(void) {\n  return 1\n}\n", 2),
        ("a.c", &ELSE_BEFORE_ENDIF.replace("return 2;\n}", "return 2;"), 1),
        ("a.go", "package a\nvar b = new(3 +)\n", 2),
        ("ci.yml", "a: ${{ b }}\n  c: d\n", 2),
    ] {
        let first = comparison(path, text).introduced.into_iter().next();
        assert_eq!(first.and_then(|problem| problem.line), Some(line), "{text}");
    }
}

#[test]
fn what_was_not_checked_is_said() {
    for (path, text) in [("a.c", ELSE_BEFORE_ENDIF), ("a.yaml", "{{- end }}\na: {{ .B }} c")] {
        assert!(comparison(path, text).gap.is_some(), "{text}");
    }
}

#[test]
fn no_depth_of_nesting_overflows_the_stack() {
    for (path, start) in [("a.py", "a = "), ("a.ts", "a = "), ("a.rs", "const A: u8 = ")] {
        for level in ["(", "!", "-", "&", "|a|", "a=>", "a?a:", "a<", "(\")\",", "[\"]\","] {
            let SyntaxComparison { introduced, gap } =
                comparison(path, &format!("{start}{}", level.repeat(3000)));
            assert!(!introduced.is_empty() || gap.is_some(), "{path} {level}");
        }
    }
}
