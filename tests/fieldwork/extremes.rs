//! No code ends the server or stalls it, however deep or wide it is.

use crate::harness::*;

const DEPTH: usize = 2000;
const WIDTH: usize = 30_000;
/// A rename compares each pair of namesakes, so there are fewer of those.
const NAMESAKES: usize = 400;

/// These are the forms from which a language's files are made. In them, `N` and `M` stand for a
/// number and the one before it, and `…` for what is nested or repeated.
struct Forms {
    extension: &'static str,
    /// What every file begins and ends with.
    file: &'static str,
    /// A type `C0` with a method `target`.
    base: &'static str,
    /// A type that extends the one before it, and doubles its type argument where it can.
    subtype: &'static str,
    /// An alias or a variable that is defined by the one before it, starting from `A0`.
    aliases: [&'static str; 2],
    /// A function with a parameter `x` of the given type, and the given statements.
    function: &'static str,
    block: &'static str,
    container: &'static str,
    /// The sign between the alternatives of a type.
    union: &'static str,
}

const TYPESCRIPT: Forms = Forms {
    extension: "ts",
    file: "…",
    base: "class C0<T> { target() { return this; } }",
    subtype: "class CN<T> extends CM<[T, T]> { target() { return super.target(); } }",
    aliases: ["type A0 = C0<1>;", "type AN = [AM, AM] | (() => AM);"],
    function: "function run(x: TYPE) { … }",
    block: "if (x instanceof C0) { … }",
    container: "namespace BN { … }",
    union: " | ",
};

const LANGUAGES: [Forms; 13] = [
    TYPESCRIPT,
    Forms { extension: "vue", file: "<script lang=ts>…</script>", ..TYPESCRIPT },
    Forms { extension: "svelte", file: "<script lang=ts>…</script>", ..TYPESCRIPT },
    Forms { extension: "astro", file: "---\n…\n---\n", ..TYPESCRIPT },
    Forms {
        extension: "py",
        file: "…",
        base: "class C0:\n  def target(self): return self",
        subtype: "class CN(CM):\n  def target(self): return super().target()",
        aliases: ["A0 = C0", "AN = tuple[AM, AM]"],
        function: "def run(x: TYPE): …",
        block: "[(…) for y in x if not isinstance(x, C0)]",
        container: "(lambda: …)",
        union: " | ",
    },
    Forms {
        extension: "rs",
        file: "…",
        base: "trait C0<T> { fn target(&self) -> Self { self } }",
        subtype: "trait CN<T>: CM<(T, T)> { fn other(&self) { self.target(); } }",
        aliases: ["type A0 = dyn C0<u8>;", "use AM as BN; type AN = (BN, AM);"],
        function: "fn run(x: &(dyn TYPE)) { … }",
        block: "match x { Some(x) => { m!(…) } }",
        container: "#[cfg(not(any(a)))] mod bN { use super::*; … }",
        union: " + ",
    },
    Forms {
        extension: "go",
        file: "package p\n…",
        base: "type C0 struct{}\nfunc (c C0) target() C0 { return c }",
        subtype: "type CN struct { CM }",
        aliases: ["type A0 = C0", "type AN = map[AM]AM"],
        function: "func run[T TYPE](x T) { … }",
        block: "for _, x := range x { … }",
        container: "var bN = func() { … }",
        union: " | ",
    },
    Forms {
        extension: "java",
        file: "…",
        base: "class C0<T> { C0 target() { return this; } }",
        subtype: "class CN<T> extends CM<Map<T, T>> { C0 target() { return super.target(); } }",
        aliases: ["class A0 extends C0 {}", "class AN { static AM a; }"],
        function: "class R { <T extends TYPE> void run(T x) { …; } }",
        block: "x.forEach(y -> { …; })",
        container: "class BN { … }",
        union: " & ",
    },
    Forms {
        extension: "cpp",
        file: "…",
        base: "template <class T> struct C0 { C0 target(); };",
        subtype: "template <class T> struct CN : CM<std::pair<T, T>> { void f() { target(); } };",
        aliases: ["typedef C0 A0;", "using AN = std::pair<AM, AM>;"],
        function: "void run(std::variant<TYPE> x) { …; }",
        block: "\n#if X\nfor (auto x : x) { …; }\n#endif\n",
        container: "namespace bN { … }",
        union: ", ",
    },
    Forms {
        extension: "php",
        file: "<?php\n…",
        base: "class C0 { function target() { return $this; } }",
        subtype: "class CN extends CM { function target() { return parent::target(); } }",
        aliases: ["const A0 = new C0;", "const AN = AM;"],
        function: "function run(TYPE $x) { …; }",
        block: "function () { return …; }",
        container: "function bN() { … }",
        union: "|",
    },
    Forms {
        extension: "rb",
        file: "…",
        base: "class C0; def target = self; end",
        subtype: "class CN < CM; include CM; def target = super.target; end",
        aliases: ["A0 = C0", "AN = [AM, AM]"],
        function: "def run(x = TYPE); …; end",
        block: "x.each { |x| … }",
        container: "module BN; include BM; …; end",
        union: " || ",
    },
    Forms {
        extension: "cs",
        file: "…",
        base: "partial class C0<T> { public C0 target() => this; }",
        subtype: "partial class CN<T> : CM<(T, T)> { C0 target() => base.target(); }",
        aliases: ["using A0 = C0;", "using AN = System.Tuple<AM, AM>;"],
        function: "class R { void run<T>(T x) where T : TYPE { …; } }",
        block: "x?.Select(x => { …; })",
        container: "namespace BN { partial class P { } … }",
        union: ", ",
    },
    Forms {
        extension: "kt",
        file: "…",
        base: "open class C0<T> { fun target() = this }",
        subtype: "open class CN<T> : CM<Pair<T, T>>() { fun other() = target() }",
        aliases: ["typealias A0 = C0<Int>", "typealias AN = Pair<AM, AM>"],
        function: "fun run(x: Map<TYPE>) { … }",
        block: "x.forEach { … }",
        container: "object BN {\n…\n}",
        union: ", ",
    },
];

#[test]
fn every_tool_answers_on_deep_and_wide_code_in_each_language() {
    for forms in &LANGUAGES {
        for (name, code) in forms.programs() {
            let code = forms.file.replace('…', &format!("{}\n{code}\n", forms.base));
            ask_everything(&format!("{name}.{}", forms.extension), &code);
        }
    }
}

#[test]
fn every_tool_answers_on_deep_and_wide_templates() {
    let script = "<script>export function target() {}</script>\n";
    for (path, template) in [
        ("deep.vue", nest(r#"<a-b v-for="x in x" #default="{ y }">…</a-b>"#, "{{ target() }}")),
        ("deep.svelte", nest("{#each x as x}<A {x}>…</A>{/each}", "{target()}")),
        ("deep.astro", nest("{x.map(x => <p>…</p>)}", "{target()}")),
        ("unclosed.vue", "<p a='{{ ".repeat(WIDTH) + &"</b>".repeat(WIDTH)),
        ("unclosed.svelte", "{'/* <p \"".repeat(WIDTH)),
        ("wide.vue", "<A :é=\"target(é)\"/>".repeat(WIDTH)),
    ] {
        ask_everything(path, &format!("{script}{template}"));
    }
}

impl Forms {
    fn programs(&self) -> Vec<(&'static str, String)> {
        let variable = if self.extension == "php" { "$x" } else { "x" };
        let call = if self.extension == "php" { "->target()" } else { ".target()" };
        let one_call = format!("{variable}{call}");
        let function =
            |of_type: &str, body: &str| self.function.replace("TYPE", of_type).replace('…', body);
        let series = |form, count| {
            (1..=count).map(|number| numbered(form, number) + "\n").collect::<String>()
        };

        let [first_alias, alias] = self.aliases;
        let names: Vec<_> = (0..WIDTH).map(|number| format!("C{number}")).collect();
        let generic = nest(if self.extension == "py" { "list[…]" } else { "C0<…>" }, "C0");
        vec![
            (
                "subtypes",
                series(self.subtype, NAMESAKES) + &function(&format!("C{NAMESAKES}"), &one_call),
            ),
            (
                "aliases",
                format!(
                    "{first_alias}\n{}{}",
                    series(alias, DEPTH),
                    function(&format!("A{DEPTH}"), &one_call)
                ),
            ),
            ("union", function(&names.join(self.union), &one_call)),
            ("generic", function(&generic, &one_call)),
            ("chain", function("C0", &format!("{variable}{}", call.repeat(WIDTH)))),
            ("sum", function("C0", &vec![&*one_call; WIDTH].join(" + "))),
            ("parentheses", function("C0", &format!("{}{call}", nest("(…)", variable)))),
            (
                "assignments",
                function("C0", &format!("{variable} = {one_call}; ").repeat(WIDTH / 10)),
            ),
            ("blocks", function("C0", &nest(self.block, &one_call))),
            ("containers", nest(self.container, &function("C0", &one_call))),
            ("namesakes", series(self.base, NAMESAKES) + &function("C0", &one_call)),
        ]
    }
}

fn numbered(form: &str, number: usize) -> String {
    let mut text = form.to_owned();
    for prefix in ["A", "B", "C", "b"] {
        text = text.replace(&format!("{prefix}N"), &format!("{prefix}{number}"));
        text = text.replace(&format!("{prefix}M"), &format!("{prefix}{}", number - 1));
    }
    text
}

fn nest(form: &str, innermost: &str) -> String {
    let (open, close) = form.split_once('…').unwrap();
    let opened: String = (1..=DEPTH).map(|number| numbered(open, number)).collect();
    format!("{opened}{innermost}{}", close.repeat(DEPTH))
}

/// An answer may be a refusal, but not one for lack of time or for a fault of Workgate's.
fn ask_everything(path: &str, code: &str) {
    let project = Project::repository(&[("empty", "")]);
    project.write(path, code);
    // The language servers would take longer on such code than all the rest.
    let without_servers = ["rust", "c", "go"].map(|name| format!("--language-server={name}=false"));
    let mut server = project.serve(&without_servers.each_ref().map(String::as_str));

    let first = server.ok("code_search", json!({ "query": "target", "mode": "symbol" }));
    let named =
        json!({ "symbol": "target", "path": path, "line": first["results"][0]["startLine"] });
    let edit =
        |operation| json!({ "operations": [with(named.clone(), operation)], "dryRun": true });
    for (tool, arguments) in [
        ("code_search", json!({ "query": "run the targets", "mode": "ranked" })),
        ("read_symbol", with(named.clone(), json!({ "context": "full" }))),
        ("read_symbol", json!({ "symbol": "run", "context": "full" })),
        ("find_references", with(named.clone(), json!({ "direction": "both" }))),
        ("impact_analysis", named.clone()),
        ("repo_map", json!({})),
        ("project_graph", json!({ "level": "symbol" })),
        (
            "apply_patch",
            edit(json!({ "op": "rename_symbol", "newName": "goal", "possible": "skip" })),
        ),
        ("apply_patch", json!({ "operations": [replace(path, code.lines().next().unwrap(), "")] })),
        ("apply_patch", edit(json!({ "op": "insert_after_symbol", "content": "x" }))),
        ("git_diff", json!({})),
        ("validate_changes", json!({})),
    ] {
        let started = std::time::Instant::now();
        let reply = server.call(tool, arguments);
        let text = reply.text();
        if started.elapsed().as_secs() >= 3 {
            eprintln!("{path}: {tool} took {:.0?}", started.elapsed());
        }
        let is_bad = ["ran out of time", "INTERNAL", "unknown field", "unknown variant"]
            .iter()
            .any(|sign| reply.is_error() && text.contains(sign));
        assert!(!is_bad, "{path}: {tool}: {text}");
    }
}
