//! The `stat_file` tool describes one path without showing its content.

use workgate_history::store::PathState;
use workgate_workspace::{FileKind, FileStamp, LastLink, Workspace};

use crate::tools::format_time;
use crate::tools::prelude::*;

/// Hashing a larger file would make a cheap call slow.
const MAX_HASHED_BYTES: u64 = 256 << 20;

pub struct StatFile;

/// The arguments name the path to describe.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    path: String,
}

/// The result holds the path's metadata.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    path: WorkspacePath,
    #[serde(rename = "type")]
    kind: FileKind,
    size: u64,
    mtime: String,
    mode: String,
    symlink_target: Option<String>,
    sha256: Option<String>,
}

impl Tool for StatFile {
    const NAME: &str = "stat_file";
    const DESCRIPTION: &str = "Type, size, time, mode and sha256 of a path; a link is not \
        followed. For content, use read_file.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const READS_ONE_FILE: bool = true;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let workspace = call.workspace();
        let path = workspace.resolve(&workspace.path(&arguments.path)?, LastLink::Keep)?;
        let stamp = workspace.existing_stamp(&path)?;

        let sha256 = content_hash(workspace, &path, stamp);
        let modified = jiff::Timestamp::from_nanosecond(stamp.modified.into()).unwrap_or_default();
        let link_target = workspace.link_target(&path).ok();
        Ok(Output {
            path,
            kind: stamp.kind,
            size: stamp.size,
            mtime: format_time(modified),
            mode: format!("{:04o}", stamp.mode),
            symlink_target: link_target.map(|target| target.display().to_string()),
            sha256,
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let Self { path, kind, size, mode, mtime, .. } = self;
        View::default()
            .text(format!("{path}: {kind}, {size} bytes, mode {mode}, modified {mtime}"))
            .optional("symlinkTarget", self.symlink_target.as_ref())
            .optional("sha256", self.sha256.as_ref())
    }
}

/// Hashes a file, unless it is huge or secret: a short secret could be guessed from its hash.
fn content_hash(workspace: &Workspace, path: &WorkspacePath, stamp: FileStamp) -> Option<String> {
    if stamp.size > MAX_HASHED_BYTES || workspace.hides_as_secret(path) {
        return None;
    }
    let node = PathState::observe_stamped(workspace, path, Some(stamp)).ok()?;
    node.hash().map(|hash| hash.to_string())
}
