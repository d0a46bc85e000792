//! Notebooks, read and edited by cell.

use super::harness::*;

/// A PNG of one pixel.
const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

/// A notebook as Jupyter saves it, with a plot of these data before its code.
fn notebook(plot: &str) -> String {
    format!(
        r##"{{
 "cells": [
  {{
   "cell_type": "markdown",
   "metadata": {{}},
   "source": "# Größe"
  }},
  {{
   "cell_type": "code",
   "execution_count": 1,
   "metadata": {{}},
   "outputs": [
    {{ "output_type": "stream", "text": ["AAAA rows\n"] }},
    {{ "output_type": "display_data", "data": {{ "image/png": "{plot}", "text/plain": ["<Figure>"] }} }},
    {{ "output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": [] }}
   ],
   "source": [
    "AAAA = load(\"a\")\n",
    "AAAA.plot()"
   ]
  }}
 ],
 "metadata": {{ "kernelspec": {{ "name": "python3" }}, "ratio": 1.50 }},
 "nbformat": 4,
 "nbformat_minor": 4
}}
"##
    )
}

fn in_cell(number: usize, operation: Value) -> Value {
    with(operation, json!({ "cell": number }))
}

#[test]
fn the_text_shows_cells_and_the_field_text_stays_the_json() {
    let json = notebook(&"AAAA".repeat(5000));
    let project = Project::new(&[("a.ipynb", &json)]);
    let pages = project.serve(&[]).pages("read_file", json!({ "path": "a.ipynb" }));

    let cells = "\n[cell 1, markdown]\n# Größe\n[cell 2, code]\nAAAA = load(\"a\")\nAAAA.plot()\n\
                 [output]\nAAAA rows\n[image/png]\nKeyError: 'x'\n";
    assert!(pages[0].text().ends_with(cells), "{}", pages[0].text());
    assert_eq!(
        pages[0].data()["cells"][0],
        json!({ "cell": 1, "type": "markdown", "source": "# Größe" })
    );

    let texts: Vec<_> = pages.iter().map(|page| page.data()["text"].take()).collect();
    assert_eq!(texts.iter().map(|text| text.as_str().unwrap()).collect::<String>(), json);
}

#[test]
fn a_notebook_above_the_limit_for_text_is_read_and_edited_and_its_plots_are_seen() {
    let project = Project::new(&[
        ("a.ipynb", &notebook(&"AAAA".repeat(1 << 20))),
        ("b.ipynb", &notebook(PIXEL)),
    ]);
    let mut server = project.serve(&[]);
    server.patch(&[replace("a.ipynb", "plot()", "hist()")]);

    let read = server.ok("read_file", json!({ "path": "a.ipynb", "pages": "2" }));
    assert_eq!(column(&read["cells"], "source"), ["AAAA = load(\"a\")\nAAAA.hist()"]);
    let plot = server.call("view_image", json!({ "path": "b.ipynb", "cell": 2 }));
    assert_eq!(plot.0["content"][1]["data"], PIXEL);
}

#[test]
fn an_edit_is_written_as_code_and_changes_only_its_cells_source() {
    let json = notebook("AAAA");
    let edited = json.replace(r#"AAAA = load(\"a\")\n","#, r#"AAAA = load(\"b\")\n","#);
    let renamed = json.replace("\"AAAA =", "\"df =").replace("\"AAAA.", "\"df.");
    let everywhere = json!({ "replaceAll": true });
    for (operation, after) in [
        (replace("a.ipynb", "load(\"a\")\nAAAA", "load(\"b\")\nAAAA"), &edited),
        (replace("a.ipynb", r#"load(\"a\")"#, r#"load(\"b\")"#), &edited),
        (in_cell(2, write("a.ipynb", "AAAA = load(\"b\")\nAAAA.plot()")), &edited),
        (with(replace("a.ipynb", "AAAA", "df"), everywhere), &renamed),
        (
            json!({ "op": "replace", "patterns": ["*"], "search": "AAAA", "replacement": "df" }),
            &renamed,
        ),
        (replace("a.ipynb", "python3", "julia"), &json.replace("python3", "julia")),
    ] {
        for ending in ["\n", "\r\n"] {
            let project = Project::new(&[("a.ipynb", &json.replace('\n', ending))]);
            project.serve(&[]).patch(std::slice::from_ref(&operation));
            assert_eq!(project.read("a.ipynb"), after.replace('\n', ending), "{operation}");
        }
    }
}

#[test]
fn cells_are_added_and_removed_in_the_files_own_layout() {
    let json = notebook("AAAA");
    let project = Project::new(&[("a.ipynb", &json)]);
    let mut server = project.serve(&[]);
    let insert = |content| json!({ "op": "insert_cell", "path": "a.ipynb", "content": content });
    let remove = |number| json!({ "op": "delete", "path": "a.ipynb", "cell": number });

    server.patch(&[
        insert("last"),
        with(in_cell(1, insert("a\nb")), json!({ "cellType": "markdown" })),
    ]);
    let first = "  {\n   \"cell_type\": \"markdown\",\n   \"metadata\": {},\n   \"source\": [\n    \
                 \"a\\n\",\n    \"b\"\n   ]\n  },\n";
    assert_has(project.read("a.ipynb"), first);
    server.patch(&[remove(4), remove(1)]);
    assert_eq!(project.read("a.ipynb"), json);

    server.patch(&[remove(1), remove(1), insert("only")]);
    let read = server.ok("read_file", json!({ "path": "a.ipynb" }));
    assert_eq!(column(&read["cells"], "source"), ["only"]);
    assert_has(server.patch_fails("NOT_FOUND", &[remove(2)]), "has 1 cell");
}

#[test]
fn an_edit_that_breaks_the_json_is_reported_and_the_file_can_still_be_read() {
    let project = Project::new(&[("a.ipynb", &notebook("AAAA"))]);
    let mut server = project.serve(&[]);
    let broken =
        server.call("apply_patch", json!({ "operations": [replace("a.ipynb", "4,", "4")] }));
    assert_has(broken.text(), "new syntax error: a.ipynb:");

    assert_has(server.call("read_file", json!({ "path": "a.ipynb" })).text(), "\"nbformat\": 4\n");
    server.patch_fails("INVALID_ARGUMENTS", &[in_cell(1, write("a.ipynb", ""))]);
}

#[test]
fn a_slip_about_cells_changes_nothing_else() {
    let json = notebook("AAAA").replace("AAAA.plot()", r#"print(\"name\")"#);
    let project = Project::new(&[("a.ipynb", &json)]);
    let mut server = project.serve(&[]);

    assert_has(server.patch_fails("INVALID_ARGUMENTS", &[in_cell(0, delete("a.ipynb"))]), "from 1");
    let retyped = with(in_cell(1, write("a.ipynb", "")), json!({ "cellType": "code" }));
    server.patch_fails("INVALID_ARGUMENTS", &[retyped]);

    server.patch(&[replace("a.ipynb", "\"name\"", "\"label\"")]);
    assert_eq!(project.read("a.ipynb"), json.replace(r#"\"name\""#, r#"\"label\""#));
    let in_metadata = json!({ "operations": [replace("a.ipynb", "python3", "julia")] });
    assert_has(server.call("apply_patch", in_metadata).text(), "was made in the JSON");
}
