//! Every way in which Node and TypeScript map an import leads to its file.

use super::harness::*;

type Files = &'static [(&'static str, &'static str)];

/// Each case is what `app/src/main.ts` imports, the file that this means, and the manifests.
const CASES: &[(&str, &str, Files)] = &[
    (
        "@/tool",
        "app/code/tool.ts",
        &[
            (
                "app/tsconfig.json",
                r#"{ "files": [], "references": [{ "path": "./tsconfig.node.json" },
                     { "path": "./tsconfig.app.json" }] }"#,
            ),
            (
                "app/tsconfig.node.json",
                r#"{ "include": ["vite.config.ts"], "compilerOptions": { "paths": { "@/*": ["./*"] } } }"#,
            ),
            (
                "app/tsconfig.app.json",
                r#"{ "include": ["src/**/*"], /* a comment */
                     "compilerOptions": { "paths": { "@/*": ["./code/*"] }, } }"#,
            ),
            ("app/tool.ts", "export function tool() {}"),
        ],
    ),
    (
        "x/deep/tool",
        "shared/deep/tool.ts",
        &[
            (
                "app/tsconfig.json",
                r#"{ "extends": ["./none", "../base"],
                     "compilerOptions": { "paths": { "x/*": ["no/*"], "x/deep/*": ["deep/*"] } } }"#,
            ),
            ("base.json", r#"{ "compilerOptions": { "baseUrl": "shared" } }"#),
        ],
    ),
    (
        "own/tool",
        "app/own/tool.ts",
        &[
            ("app/tsconfig.json", r#"{ "extends": "@shop/config/base.json" }"#),
            ("config/package.json", r#"{ "name": "@shop/config" }"#),
            (
                "config/base.json",
                r#"{ "compilerOptions": { "paths": { "own/*": ["${configDir}/own/*"] } } }"#,
            ),
        ],
    ),
    (
        "./tool",
        "app/generated/tool.ts",
        &[("app/tsconfig.json", r#"{ "compilerOptions": { "rootDirs": ["src", "generated"] } }"#)],
    ),
    (
        "./tool",
        "app/src/tool.ios.ts",
        &[("app/tsconfig.json", r#"{ "compilerOptions": { "moduleSuffixes": [".ios", ""] } }"#)],
    ),
    ("./kit", "app/src/kit/entry.js", &[("app/src/kit/package.json", r#"{ "main": "entry.js" }"#)]),
    (
        "#lib/tool",
        "app/lib/tool.ts",
        &[("app/package.json", r##"{ "imports": { "#lib/*": { "node": ["./lib/*.js"] } } }"##)],
    ),
    (
        "#kit",
        "kit/index.js",
        &[
            ("app/package.json", r##"{ "imports": { "#kit": "kit" } }"##),
            ("kit/package.json", r#"{ "name": "kit" }"#),
        ],
    ),
    (
        "app/tools/saw",
        "app/lib/saw.ts",
        &[("app/package.json", r#"{ "name": "app", "exports": { "./tools/*": "./lib/*.js" } }"#)],
    ),
    (
        "@shop/kit/saw",
        "kit/source/tools/saw.ts",
        &[
            (
                "kit/package.json",
                r#"{ "name": "@shop/kit", "exports": { "./*": { "types": "./out/tools/*.d.ts" } } }"#,
            ),
            (
                "kit/tsconfig.json",
                r#"{ "compilerOptions": { "outDir": "out", "rootDir": "source" } }"#,
            ),
        ],
    ),
    (
        "kit/saw",
        "kit/types/saw.d.ts",
        &[(
            "kit/package.json",
            r#"{ "name": "kit", "typesVersions": { "*": { "*": ["types/*"] } } }"#,
        )],
    ),
    (
        "tools",
        "kit/src/index.ts",
        &[
            ("app/package.json", r#"{ "dependencies": { "tools": "file:../kit" } }"#),
            ("kit/package.json", r#"{ "name": "kit", "main": "dist/index.js" }"#),
        ],
    ),
    ("$lib/tool", "app/src/lib/tool.ts", &[("app/package.json", "{}")]),
    ("./tool.svelte", "app/src/tool.svelte.ts", &[]),
    ("./tool.js?worker", "app/src/tool.ts", &[]),
];

#[test]
fn each_mapping_of_an_import_is_followed() {
    for (module, file, manifests) in CASES {
        let project = Project::new(manifests);
        project.write(file, "export function tool() {}\n");
        project.write("app/src/main.ts", format!("import {{ tool }} from '{module}';\ntool();\n"));

        let found =
            project.serve(&[]).ok("find_references", json!({ "symbol": "tool", "path": file }));
        assert_eq!(column(&found["references"], "confidence"), ["resolved"; 2], "{module}");
    }
}
