//! The Workgate desktop app. It shows what the runtimes do, and asks the person to approve risky
//! actions. It decides nothing itself: all policy is in the runtimes.
//!
//! The pages call a few Tauri commands, which are forwarded to a runtime as `ipc-proto` messages.
//! For what needs no agent, the app starts the hidden `workgate attend`, which ends when the app
//! does. A shipped build drops WebKit's automation variables: only the `automation` feature lets a
//! WebDriver in.

mod approvals;
mod children;
mod commands;
mod installer;
mod instance;
mod native;
mod runtimes;
mod screen;
mod tray;
mod window;
mod workspaces;

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tauri::{AppHandle, Manager};

use self::children::HomeQueryProcess;
use self::commands::AppState;
use self::installer::ServerInstaller;
use self::instance::SingleInstance;
use self::runtimes::RuntimeRegistry;
use self::workspaces::Workspaces;

/// How often the app looks for new runtimes, and checks on the ones that it has started.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("workgate-desktop: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    #[cfg(all(target_os = "linux", not(feature = "automation")))]
    window::refuse_remote_control()?;

    let home = workgate_ipc_proto::home_folder().ok_or("set HOME or WORKGATE_HOME")?;
    let Some(instance) = SingleInstance::claim(&home)? else { return Ok(()) };
    let state = AppState {
        runtimes: Arc::new(RuntimeRegistry::default()),
        workspaces: Workspaces::load(&home),
        home_queries: HomeQueryProcess::default(),
        installer: ServerInstaller::default(),
    };

    let builder = tauri::Builder::default().manage(state).invoke_handler(commands::handler());
    let builder = builder.setup(|app| {
        let app = app.handle().clone();
        window::create(&app)?;
        tray::create(&app);
        approvals::spawn_presenter(app.clone());
        std::thread::spawn(move || poll_forever(&app, &instance));
        Ok(())
    });
    Ok(builder.run(tauri::generate_context!())?)
}

/// Does the app's periodic work, on a thread of its own.
fn poll_forever(app: &AppHandle, instance: &SingleInstance) {
    let state = app.state::<AppState>();
    loop {
        state.runtimes.discover(instance.run_folder(), app);
        state.workspaces.keep_served(&state.runtimes);
        if instance.was_launched_again() {
            window::show(app);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
