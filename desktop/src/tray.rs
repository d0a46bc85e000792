//! The tray icon, which shows the number of waiting requests. The app works without it: launching
//! the app again shows the window, and the window has a Quit button.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tauri::AppHandle;
use tauri::menu::MenuBuilder;
use tauri::tray::TrayIconBuilder;

const TRAY_ID: &str = "workgate";

/// Adds the icon to the tray, or prints a notice if the system has no tray.
pub fn create(app: &AppHandle) {
    // Building the icon panics if the system lacks the library for tray icons.
    let outcome = catch_unwind(AssertUnwindSafe(|| build_icon(app)));
    if !matches!(outcome, Ok(Ok(()))) {
        eprintln!("workgate-desktop: there is no tray here; launch it again to show the window");
    }
}

/// Shows how many requests are waiting, in the icon's title and tooltip.
pub fn show_count(app: &AppHandle, waiting: usize) {
    let Some(tray) = app.tray_by_id(TRAY_ID) else { return };
    let title = (waiting > 0).then(|| waiting.to_string());
    let tooltip = match &title {
        Some(count) => format!("Workgate: {count} waiting"),
        None => "Workgate".to_owned(),
    };

    // Both are set, because each system shows only one of the two.
    let _ = tray.set_title(title);
    let _ = tray.set_tooltip(Some(tooltip));
}

fn build_icon(app: &AppHandle) -> tauri::Result<()> {
    let menu = MenuBuilder::new(app).text("open", "Open Workgate").text("quit", "Quit").build()?;
    let mut builder = TrayIconBuilder::with_id(TRAY_ID).menu(&menu).tooltip("Workgate");
    if let Some(icon) = app.default_window_icon() {
        builder = builder.icon(icon.clone());
    }

    let builder = builder.on_menu_event(|app, event| match event.id().as_ref() {
        "quit" => app.exit(0),
        _ => crate::window::show(app),
    });
    builder.build(app)?;
    Ok(())
}
