//! The `import_file` tool downloads a file from a public HTTPS URL into the workspace.

use std::sync::Arc;

use url::Url;
use workgate_base::hash::Hash;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_history::edit::{ContentSource, EditMode, Plan};
use workgate_history::store::PathState;
use workgate_workspace::LastLink;

use super::{MutationReport, new_file_path};
use crate::approval::{Permit, PermittedRequester};
use crate::download::{Download, Downloader, check_url, host_of};
use crate::tools::prelude::*;

pub struct ImportFile;

/// The arguments say what to download and where to save it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    source_file: SourceFile,
    to: String,
    #[serde(default)]
    overwrite: bool,
    /// Of the download.
    expected_sha256: Option<String>,
    #[serde(default = "default_max_bytes")]
    #[schemars(range(min = 1, max = 104_857_600))]
    max_bytes: u64,
}

// The file to download, in the form in which a client passes a file that the user attached.
#[derive(Deserialize, JsonSchema)]
struct SourceFile {
    download_url: String,
    file_id: String,
    file_name: Option<String>,
    mime_type: Option<String>,
}

/// The place where the download will be saved, as it was before the download began.
struct Destination {
    /// The path as the caller gave it.
    given_path: WorkspacePath,
    may_overwrite: bool,
    /// The same path with its links followed.
    real_path: WorkspacePath,
    /// What was at that path.
    previous: PathState,
    /// The risks of writing there, each with its description for a person.
    hazards: Vec<(Category, String)>,
}

impl Tool for ImportFile {
    const NAME: &str = "import_file";
    const DESCRIPTION: &str = "Save a file from a public HTTPS URL, such as a chat attachment; \
        undoable. The user may be asked. To write text, use apply_patch.";
    const SCOPE: ToolScope = ToolScope::Write;
    const USES_NETWORK: bool = true;
    const FILE_ARGUMENTS: &[&str] = &["sourceFile"];

    type Arguments = Arguments;
    type Output = MutationReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<MutationReport> {
        // The destination is checked before anyone is asked, and before anything is fetched.
        let url = check_url(&arguments.source_file.download_url)?;
        let destination = Destination::check(call, &arguments)?;
        let permit = obtain_permit(call, &arguments, &url, &destination)?;

        let downloader = Downloader::new(&permit, &call.workspace().settings.ca_file.0)?;
        let spool_folder = call.project.store.folder();
        let download = downloader.fetch(&url, arguments.max_bytes, spool_folder, call.context())?;
        download.verify(arguments.expected_sha256.as_deref())?;

        let editor = &call.project.editor;
        let requester = PermittedRequester::new(&permit, &call.caller);
        let mutation = editor.transact(&requester, Self::NAME, EditMode::Apply, |plan| {
            destination.save(plan, download)
        })?;
        Ok(MutationReport::new(call, mutation, EditMode::Apply).without_diff())
    }
}

impl Destination {
    /// Rehearses writing an empty file, to learn whether that is allowed and what it risks.
    fn check(call: &Call<'_>, arguments: &Arguments) -> Result<Self> {
        let given_path = new_file_path(call, &arguments.to)?;
        let may_overwrite = arguments.overwrite;

        call.project.editor.with_trial_plan(call.context(), |plan| {
            let real_path =
                plan.locate_destination(&given_path, LastLink::Follow, may_overwrite)?;
            let target = plan.planned_entry(&real_path)?;
            let previous = target.state.clone();
            plan.set(&real_path, target.with_content(Hash::default(), 0, ContentSource::Stored))?;
            Ok(Self { given_path, may_overwrite, real_path, previous, hazards: plan.hazards() })
        })
    }

    /// Adds the downloaded file to the plan, unless the destination has changed since its check.
    fn save(&self, plan: &mut Plan<'_>, download: Download) -> Result<()> {
        let path = &self.real_path;
        let target = plan.planned_entry(path)?;
        let path_now =
            plan.locate_destination(&self.given_path, LastLink::Follow, self.may_overwrite)?;
        if path_now != *path || target.state != self.previous {
            let message = format!("{path} changed during the download, so nothing was written");
            return Err(Error::new(Code::Conflict, message, "Look at it, and repeat the call."));
        }

        let content = ContentSource::Spooled(Arc::new(download.file));
        plan.set(path, target.with_content(download.hash, download.size, content))
    }
}

/// Gets one permit for both the download and the write, so that a person is asked only once.
fn obtain_permit(
    call: &Call<'_>,
    arguments: &Arguments,
    url: &Url,
    destination: &Destination,
) -> Result<Permit> {
    let Destination { real_path: path, previous, hazards, .. } = destination;
    let source = &arguments.source_file;
    let name = source.file_name.as_ref().unwrap_or(&source.file_id);
    let kind = source.mime_type.as_ref().map_or(String::new(), |kind| format!(" ({kind})"));
    let verb = if previous.exists() { "overwrites" } else { "creates" };

    let mut categories = vec![Category::NetworkAccess];
    let mut effects = vec![
        format!("downloads {name:?}{kind} from {url}"),
        format!("{verb} {path} with it, at most {}", wording::size(arguments.max_bytes)),
    ];
    for (category, effect) in hazards {
        categories.push(*category);
        effects.push(effect.clone());
    }

    let consequences = Consequences {
        effects,
        state_hash: Hash::of(format!("{previous:?}")),
        is_undoable: !categories.contains(&Category::DestructiveChange),
        ..Consequences::default()
    };
    let risk = Risk::new(format!("download from {} to {path}", host_of(url)), categories);
    let approvals = &call.runtime.approvals;
    approvals.permit(call.workspace(), &call.caller, &risk, None, || consequences.clone())
}

fn default_max_bytes() -> u64 {
    50 << 20
}
