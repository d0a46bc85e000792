//! Each table's SQL lives in one file, so that a change of the table has one place to go.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use regex::Regex;

use super::harness::*;

#[test]
fn no_table_is_named_in_the_sql_of_two_files() {
    let table_in_sql = Regex::new(r"\b(?:FROM|INTO|JOIN|UPDATE) ([a-z_]+)").unwrap();
    let mut files_by_table = BTreeMap::<String, BTreeSet<PathBuf>>::new();

    for (path, (_, content)) in snapshot_of(&repository_file("runtime")) {
        if path.extension().is_none_or(|extension| extension != "rs")
            || path.starts_with("src/tests")
        {
            continue;
        }
        for found in table_in_sql.captures_iter(&text(&content)) {
            files_by_table.entry(found[1].to_owned()).or_default().insert(path.clone());
        }
    }

    assert!(files_by_table.contains_key("operations"), "the search finds no SQL");
    files_by_table.retain(|_, files| files.len() > 1);
    assert_eq!(files_by_table, BTreeMap::new());
}
