//! `code_search` with a question in plain words.

use super::harness::*;

const SHOP: &[(&str, &str)] = &[
    (
        "shop/accounts.py",
        "def hash_password(plain):\n    # Salted, so that equal passwords differ.\n    \
         return digest(plain)\n\ndef greet(user):\n    return user.name\n",
    ),
    (
        "shop/cart.py",
        "class Cart:\n    def removeLine(self, line):\n        del self.lines[line]\n",
    ),
    ("tests/test_accounts.py", "def test_it():\n    assert hash_password('hashed password')\n"),
    ("docs/shipping.md", "# Shipping\n\nParcels abroad need a customs declaration.\n"),
    ("deploy/rollout.sh", "# Restarts the web workers one by one.\nsystemctl restart web\n"),
    (".env", "CUSTOMS_DECLARATION_PASSWORD=swordfish\n"),
];

fn ask(server: &mut Server, question: &str) -> Vec<String> {
    let answer = server.ok("code_search", json!({ "query": question }));
    assert_eq!(answer["modeUsed"], "ranked", "{question}");
    let results = &answer["results"];
    let names = column(results, "path").into_iter().zip(column(results, "qualifiedName"));
    names.map(|(path, name)| format!("{path} {name}")).collect()
}

#[test]
fn a_question_finds_symbols_docs_and_scripts_with_their_best_lines() {
    let project = Project::new(SHOP);
    let mut server = project.serve(&[]);
    for (question, best) in [
        ("where are passwords hashed", "shop/accounts.py hash_password"),
        ("how is a line deleted?", "shop/cart.py Cart.removeLine"),
        ("customs for a parcel", "docs/shipping.md shipping.md"),
        ("restarting workers", "deploy/rollout.sh rollout.sh"),
    ] {
        assert_eq!(ask(&mut server, question)[0], best);
    }

    let reply = server.call("code_search", json!({ "query": "salt a password", "path": "shop" }));
    let lines = json!([{ "line": 2, "text": "# Salted, so that equal passwords differ." }]);
    assert_eq!(reply.data()["results"][0]["lines"], lines);
    assert_eq!(reply.data()["totalResults"], 1);
    assert_has(reply.text(), "shop/accounts.py:1-3 def hash_password(plain)\n  2: # Salted");
    assert_eq!(ask(&mut server, "swordfish password").len(), 2);
}

#[test]
fn a_phrase_that_a_document_has_in_another_case_is_still_a_question() {
    let project = Project::new(SHOP);
    project.write("NEWS", "We now Hash each Password.\n");
    let mut server = project.serve(&[]);
    let reply = server.call("code_search", json!({ "query": "hash each password" }));
    assert_eq!(reply.data()["results"][0]["name"], "hash_password");
    assert_has(reply.text(), "this text is on 1 line");
    assert_eq!(
        server.ok("code_search", json!({ "query": "Hash each Password" }))["modeUsed"],
        "text"
    );
}

#[test]
fn the_answer_follows_the_disk_in_every_runtime_and_outlives_its_database() {
    let project = Project::new(SHOP);
    let (mut first, mut second) = (project.serve(&[]), project.serve(&[]));
    let question = "refund an invoice";
    assert_eq!(ask(&mut first, question), [""; 0]);

    project.write("shop/cart.py", "def undo():\n    'Refunds the invoices.'\n");
    assert_eq!(ask(&mut first, question), ["shop/cart.py undo"]);
    std::fs::rename(project.path("shop"), project.path("store")).unwrap();
    for server in [&mut second, &mut first] {
        assert_eq!(ask(server, question), ["store/cart.py undo"]);
    }

    let database = project.database().with_file_name("index.db");
    drop(second);
    for file in ["index.db-wal", "index.db-shm", "index.db"] {
        std::fs::remove_file(database.with_file_name(file)).unwrap();
    }
    assert_eq!(ask(&mut first, "invoices that are refunded"), ["store/cart.py undo"]);

    drop(first);
    std::fs::write(database, "not a database at all").unwrap();
    project.write(".gitignore", "docs/\n");
    let mut third = project.serve(&[]);
    assert_eq!(ask(&mut third, question), ["store/cart.py undo"]);
    assert_eq!(ask(&mut third, "parcels for customs"), [""; 0]);
}

#[test]
fn a_file_answers_alike_however_it_was_saved() {
    let text = "Die Größe des Cafés\r\nпароль пользователя\r\n";
    let utf_16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let project = Project::new(&[("a.txt", text), ("c.txt", &text.replace('é', "e\u{301}"))]);
    project.write("b.txt", utf_16);
    let mut server = project.serve(&[]);
    for question in ["größe cafés?", "пользователя пароль"] {
        assert_eq!(ask(&mut server, question), ["a.txt a.txt", "b.txt b.txt", "c.txt c.txt"]);
    }
}
