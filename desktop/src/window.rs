//! The app's only window. Closing it only hides it, so that approval dialogs keep appearing.

use tauri::{AppHandle, Manager, WebviewUrl, WebviewWindowBuilder, WindowEvent};

const WINDOW_LABEL: &str = "main";

/// Opens the window, which can navigate only to the app's own pages.
pub fn create(app: &AppHandle) -> tauri::Result<()> {
    let window = WebviewWindowBuilder::new(app, WINDOW_LABEL, WebviewUrl::default())
        .title("Workgate")
        .inner_size(1180.0, 780.0)
        .min_inner_size(800.0, 560.0)
        .on_navigation(|url| url.scheme() == "tauri" || url.host_str() == Some("tauri.localhost"))
        .build()?;

    window.clone().on_window_event(move |event| {
        if let WindowEvent::CloseRequested { api, .. } = event {
            api.prevent_close();
            let _ = window.hide();
        }
    });
    Ok(())
}

/// Brings the window to the front, even if it is hidden or minimized.
pub fn show(app: &AppHandle) {
    if let Some(window) = app.get_webview_window(WINDOW_LABEL) {
        // A window manager may refuse each of these, and nothing more can be done then.
        let _ = window.show();
        let _ = window.unminimize();
        let _ = window.set_focus();
    }
}

/// Whether the window is visible. If the system does not say, it is assumed to be.
pub fn is_shown(app: &AppHandle) -> bool {
    app.get_webview_window(WINDOW_LABEL).is_some_and(|window| window.is_visible().unwrap_or(true))
}

/// Restarts the program without the automation and inspector variables, if any is set. They would
/// open the pages to whoever can reach a port, and Tauri and WebKit read them directly from the
/// environment.
#[cfg(all(target_os = "linux", not(feature = "automation")))]
#[expect(clippy::disallowed_methods, reason = "it only replaces this process")]
pub fn refuse_remote_control() -> std::io::Result<()> {
    use std::os::unix::process::CommandExt;

    let variables =
        ["TAURI_WEBVIEW_AUTOMATION", "WEBKIT_INSPECTOR_SERVER", "WEBKIT_INSPECTOR_HTTP_SERVER"];
    if variables.iter().all(|name| std::env::var_os(name).is_none()) {
        return Ok(());
    }

    let mut restart = std::process::Command::new(std::env::current_exe()?);
    for name in variables {
        restart.env_remove(name);
    }
    // `exec` returns only if it fails.
    Err(restart.exec())
}
