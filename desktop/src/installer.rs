//! Runs `workgate language-servers install`, and keeps its progress for the pages.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use workgate_ipc_proto::{InstallationState, ServerInstallation};

use crate::children::{spawn, workgate_command};

const KEPT_LINES: usize = 12;

/// The installations that the app has started, by their language.
#[derive(Clone, Default)]
pub struct ServerInstaller(Arc<Mutex<BTreeMap<String, ServerInstallation>>>);

impl ServerInstaller {
    /// Starts to install a language's server, unless that is under way.
    pub fn start(&self, language: String) -> Result<(), String> {
        let state = InstallationState::Running;
        let mut installations = self.0.lock();
        if installations.get(&language).is_some_and(|known| known.state == state) {
            return Ok(());
        }

        let mut command = workgate_command();
        command.args(["language-servers", "install", "--", &language]);
        // Away from a terminal, npm is otherwise silent until it is done.
        command.env("npm_config_loglevel", "http");
        let child =
            spawn(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()))?;

        let installation = ServerInstallation { language: language.clone(), state, output: vec![] };
        installations.insert(language.clone(), installation);
        let installer = self.clone();
        std::thread::spawn(move || installer.follow(&language, child));
        Ok(())
    }

    pub fn overview(&self) -> Vec<ServerInstallation> {
        self.0.lock().values().cloned().collect()
    }

    fn follow(&self, language: &str, mut child: Child) {
        let stderr = BufReader::new(child.stderr.take().expect("standard error is piped"));
        for line in stderr.split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line).trim().to_owned();
            self.update(language, |installation| {
                let output = &mut installation.output;
                output.extend(Some(line).filter(|line| !line.is_empty()));
                output.drain(..output.len().saturating_sub(KEPT_LINES));
            });
        }

        let state = match child.wait() {
            Ok(status) if status.success() => InstallationState::Succeeded,
            _ => InstallationState::Failed,
        };
        self.update(language, |installation| installation.state = state);
    }

    fn update(&self, language: &str, change: impl FnOnce(&mut ServerInstallation)) {
        self.0.lock().get_mut(language).map(change);
    }
}
