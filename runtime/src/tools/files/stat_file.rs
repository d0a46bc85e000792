use workgate_history::store::Node;
use workgate_workspace::{Kind, LastLink};

use crate::tools::prelude::*;
use crate::tools::time_of;

/// Hashing more would make a cheap call slow.
const LARGEST_HASHED: u64 = 256 << 20;

pub struct StatFile;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    path: String,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    path: WorkspacePath,
    #[serde(rename = "type")]
    kind: Kind,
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
    const SCOPE: Scope = Scope::Readonly;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let workspace = call.workspace();
        let path = workspace.resolve(&workspace.path(&arguments.path)?, LastLink::Keep)?;
        let stamp = workspace.existing(&path)?;

        // The hash of a short secret could be guessed from.
        let is_hashed = stamp.size <= LARGEST_HASHED && !workspace.hides(&path);
        let node =
            is_hashed.then(|| Node::observe_stamped(workspace, &path, Some(stamp)).ok()).flatten();
        Ok(Output {
            kind: stamp.kind,
            size: stamp.size,
            mtime: time_of(
                jiff::Timestamp::from_nanosecond(stamp.modified.into()).unwrap_or_default(),
            ),
            mode: format!("{:04o}", stamp.mode),
            symlink_target: workspace
                .link_target(&path)
                .ok()
                .map(|target| target.display().to_string()),
            sha256: node.and_then(|node| node.hash()).map(|hash| hash.to_string()),
            path,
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
