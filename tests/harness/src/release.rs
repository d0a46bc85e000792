//! What `tests/releases/record` has recorded of a release, and the ways to compare today's program
//! with it.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Project, Value, repository_file, run};

/// The fixtures of one release.
pub struct Release {
    folder: PathBuf,
    /// When and where the home was recorded, the ids of its records, and what approvers were told.
    pub recording: Value,
}

impl Release {
    pub fn first() -> Self {
        let folder = repository_file("tests/releases/1");
        let recording = fs::read_to_string(folder.join("recording.json")).unwrap();
        Self { recording: serde_json::from_str(&recording).unwrap(), folder }
    }

    /// The lines of one of the fixtures. There is at least one.
    pub fn lines(&self, file: &str) -> Vec<String> {
        let text = fs::read_to_string(self.folder.join(file)).unwrap();
        assert!(!text.is_empty(), "{file} is empty");
        text.lines().map(str::to_owned).collect()
    }

    /// The items of a fixture that has one JSON value a line.
    pub fn items(&self, file: &str) -> Vec<Value> {
        self.lines(file).iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The project and the home that the release left behind, unpacked in a temp folder. Nothing is
    /// changed in them but the project's path, where the home goes by it.
    pub fn unpack(&self) -> Project {
        let project = Project::new(&[]);
        let mut tar = project.command("tar");
        tar.args(["--no-same-owner", "--same-permissions", "-C", "..", "-xzf"]);
        run(tar.arg(self.folder.join("home.tar.gz")));

        let old_root = self.recorded_root();
        let new_root = project.root.to_str().unwrap();
        fs::rename(state_folder(&project.home, &old_root), state_folder(&project.home, new_root))
            .unwrap();

        let approvals = rusqlite::Connection::open(project.home.join("authority.db")).unwrap();
        for table in ["rules", "decisions"] {
            approvals.execute(&format!("UPDATE {table} SET workspace = ?"), [new_root]).unwrap();
        }
        for file in ["desktop.json", "trace.ndjson"].map(|name| project.home.join(name)) {
            project.write(&file, project.read(&file).replace(&old_root, new_root));
        }
        project
    }

    /// A recorded value, with the path of the unpacked project in place of the recorded one.
    pub fn relocated(&self, value: &Value, project: &Project) -> Value {
        let text = value.to_string().replace(&self.recorded_root(), project.root.to_str().unwrap());
        serde_json::from_str(&text).unwrap()
    }

    fn recorded_root(&self) -> String {
        format!("{}/project", self.recording["folder"].as_str().unwrap())
    }
}

/// Asserts that `today` says all that `recorded` does. Its objects may have more fields.
#[track_caller]
pub fn assert_keeps_values(today: &Value, recorded: &Value, place: &str) {
    match (today, recorded) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, field) in fields {
                assert_keeps_values(&today[name], field, &format!("{place}.{name}"));
            }
        }
        (Value::Array(items), Value::Array(recorded_items)) => {
            assert_eq!(items.len(), recorded_items.len(), "{place} is {today}, not {recorded}");
            for (item, recorded_item) in items.iter().zip(recorded_items) {
                assert_keeps_values(item, recorded_item, place);
            }
        }
        _ => assert_eq!(today, recorded, "{place}"),
    }
}

/// Asserts that `today` has each field of a recorded shape, with the same type and `type` tag. A
/// list is judged by its first item. An optional field may be null on either side.
#[track_caller]
pub fn assert_keeps_shape(today: &Value, shape: &Value, place: &str) {
    match (today, shape) {
        (Value::Object(fields), Value::Object(recorded_fields)) => {
            assert_eq!(today["type"], shape["type"], "{place} is {today}");
            for (name, recorded_field) in recorded_fields {
                assert!(fields.contains_key(name), "{place}.{name} is gone");
                assert_keeps_shape(&fields[name], recorded_field, &format!("{place}.{name}"));
            }
        }
        (Value::Array(items), Value::Array(recorded_items)) => {
            if let Some(recorded_item) = recorded_items.first() {
                assert!(!items.is_empty(), "{place} is empty");
                assert_keeps_shape(&items[0], recorded_item, place);
            }
        }
        (Value::Null, _) | (_, Value::Null) => {}
        _ => {
            let is_same_type = std::mem::discriminant(today) == std::mem::discriminant(shape);
            assert!(is_same_type, "{place} is {today}, and was like {shape}");
        }
    }
}

/// Where a home keeps a workspace's state. The rule is part of the stored format.
fn state_folder(home: &Path, root: &str) -> PathBuf {
    home.join("workspaces").join(hex::encode(&Sha256::digest(root)[..8]))
}
