use std::sync::Arc;

use workgate_base::hash::Hash;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_history::edit::{Content, Mode, Plan};
use workgate_workspace::LastLink;

use super::mutation::MutationReport;
use crate::approval::PermittedRequester;
use crate::download::{Downloader, check_url, host_of};
use crate::tools::prelude::*;

pub struct ImportFile;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    source_file: Source,
    to: String,
    #[serde(default)]
    overwrite: bool,
    /// Of the download.
    expected_sha256: Option<String>,
    #[serde(default = "default_size")]
    #[schemars(range(min = 1, max = 104_857_600))]
    max_bytes: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Source {
    download_url: String,
    file_id: String,
    file_name: Option<String>,
    mime_type: Option<String>,
}

impl Tool for ImportFile {
    const NAME: &str = "import_file";
    const DESCRIPTION: &str = "Save a file from a public HTTPS URL, such as a chat attachment; \
        undoable. The user may be asked. To write text, use apply_patch.";
    const SCOPE: Scope = Scope::Write;
    const FILE_ARGUMENTS: &[&str] = &["sourceFile"];

    type Arguments = Arguments;
    type Output = MutationReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<MutationReport> {
        let (workspace, editor) = (call.workspace(), &call.project.editor);
        let source = &arguments.source_file;
        let (url, named) =
            (check_url(&source.download_url)?, super::new_file_path(call, &arguments.to)?);

        // The place is checked before anyone is asked, and before anything is fetched.
        let place =
            |plan: &mut Plan<'_>| plan.vacancy(&named, LastLink::Follow, arguments.overwrite);
        let (path, present, hazards) = editor.rehearse(call.context(), |plan| {
            let path = place(plan)?;
            let present = plan.target(&path)?;
            let node = present.node.clone();
            plan.set(&path, present.with_content(Hash::default(), 0, Content::Stored))?;
            Ok((path, node, plan.hazards()))
        })?;

        let name = source.file_name.as_ref().unwrap_or(&source.file_id);
        let kind = source.mime_type.as_ref().map_or(String::new(), |kind| format!(" ({kind})"));
        let verb = if present.exists() { "overwrites" } else { "creates" };
        let (mut categories, mut effects): (Vec<_>, Vec<_>) = hazards.into_iter().unzip();
        categories.push(Category::NetworkAccess);
        effects.insert(0, format!("downloads {name:?}{kind} from {url}"));
        effects.insert(
            1,
            format!("{verb} {path} with it, at most {}", wording::size(arguments.max_bytes)),
        );

        let is_undoable = !categories.contains(&Category::DestructiveChange);
        let risk = Risk::new(format!("download from {} to {path}", host_of(&url)), categories);
        let consequences = Consequences {
            effects,
            state: Hash::of(format!("{present:?}")),
            is_undoable,
            ..Consequences::default()
        };
        let permit = call
            .runtime
            .approvals
            .permit(workspace, &call.caller, &risk, None, || consequences.clone())?;

        let downloader = Downloader::new(&permit, &workspace.settings.ca_file.0)?;
        let download = downloader.fetch(
            &url,
            arguments.max_bytes,
            call.project.store.folder(),
            call.context(),
        )?;
        download.verify(arguments.expected_sha256.as_deref())?;

        let requester = PermittedRequester::new(&permit, call.context());
        let mutation = editor.transact(&requester, Self::NAME, Mode::Apply, |plan| {
            let target = plan.target(&path)?;
            if place(plan)? != path || target.node != present {
                let message = format!("{path} changed during the download, so nothing was written");
                return Err(Error::new(
                    Code::Conflict,
                    message,
                    "Look at it, and repeat the call.",
                ));
            }
            let content = Content::Spooled(Arc::new(download.file));
            plan.set(&path, target.with_content(download.hash, download.size, content))
        })?;
        Ok(MutationReport::new(call, mutation, Mode::Apply).without_diff())
    }
}

fn default_size() -> u64 {
    50 << 20
}
