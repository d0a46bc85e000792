//! Keeps an agent's input away from Workgate, so that it cannot answer an approval request or
//! change a setting. The checks run before every single key and click, since the previous one may
//! have changed what is on the screen.

use std::fmt;

use tauri::AppHandle;
use xcap::Window;

use super::ScreenResult;
use super::display::DesktopPosition;
use crate::runtimes::RuntimeRegistry;

/// The checks that each key and click of one job must pass.
pub struct InputGuard<'a> {
    pub runtimes: &'a RuntimeRegistry,
    pub app: &'a AppHandle,
    /// The id of the only window that may receive keys.
    pub approved_window: Option<u32>,
}

/// The reason why the guard stopped an input.
#[derive(Debug)]
pub enum InputRefusal {
    /// An approval request is waiting, and the input could answer it.
    RequestWaiting,
    /// The input would reach one of this app's windows.
    OwnWindow,
    /// The keys would reach a window other than the approved one.
    FocusMoved,
}

/// Returns the id and title of the focused window, ignoring this app's own windows. While one of
/// those has the focus, it returns the topmost other window, which is likely to get the focus back.
pub fn focused_foreign_window() -> Option<(u32, String)> {
    let mut windows = Window::all().ok()?;
    windows.retain(|window| !is_own_window(window) && !window.is_minimized().unwrap_or(true));
    let window = windows.iter().find(|window| has_focus(window)).or(windows.first())?;

    let names = [window.app_name(), window.title()].into_iter().flatten();
    let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    Some((window.id().ok()?, names.join(": ")))
}

impl InputGuard<'_> {
    /// Refuses all input while any approval request is waiting.
    pub fn check_no_request_waits(&self) -> ScreenResult {
        if self.runtimes.requests().is_empty() {
            Ok(())
        } else {
            Err(InputRefusal::RequestWaiting.into())
        }
    }

    /// Refuses a keystroke unless it would go to the approved window.
    pub fn check_keystroke(&self) -> ScreenResult {
        let focused_window = self.check_target(has_focus)?;
        if focused_window == self.approved_window {
            Ok(())
        } else {
            Err(InputRefusal::FocusMoved.into())
        }
    }

    /// Refuses pointer input at a position where it could reach one of this app's windows.
    pub fn check_pointer(&self, position: DesktopPosition) -> ScreenResult {
        self.check_target(|window| receives_pointer(window, position))?;
        Ok(())
    }

    /// Finds the topmost window that would receive the input, and returns its id. Refuses the input
    /// if that window is this app's own, or if a request is waiting.
    fn check_target(&self, receives_input: impl Fn(&Window) -> bool) -> ScreenResult<Option<u32>> {
        // The windows are listed from the topmost down.
        let windows = Window::all()?;
        if crate::window::is_shown(self.app) && !windows.iter().any(is_own_window) {
            return Err("its window manager does not say where the windows are".into());
        }
        self.check_no_request_waits()?;

        match windows.iter().find(|window| receives_input(window)) {
            Some(window) if is_own_window(window) => Err(InputRefusal::OwnWindow.into()),
            Some(window) => Ok(Some(window.id()?)),
            None => Ok(None),
        }
    }
}

/// Whether a window counts as receiving pointer input at this position. If the system does not say
/// where a window is, only this app's own windows are assumed to cover the position.
fn receives_pointer(window: &Window, position: DesktopPosition) -> bool {
    let is_under_pointer = covers(window, position).unwrap_or(is_own_window(window));
    // Another program's window counts only if it has the focus. Otherwise it may be on another
    // virtual desktop, where it would not shield a window of this app that is listed below it.
    is_under_pointer && (is_own_window(window) || has_focus(window))
}

fn covers(window: &Window, position: DesktopPosition) -> ScreenResult<bool> {
    let left = window.x()?;
    let top = window.y()?;
    Ok(!window.is_minimized()?
        && (left..left + window.width()? as i32).contains(&position.x)
        && (top..top + window.height()? as i32).contains(&position.y))
}

/// Whether a window has the focus. If the system does not say, this app's own windows are assumed
/// to have it, so that the input is refused.
fn has_focus(window: &Window) -> bool {
    window.is_focused().unwrap_or(is_own_window(window))
}

fn is_own_window(window: &Window) -> bool {
    window.pid().is_ok_and(|pid| pid == std::process::id())
}

impl fmt::Display for InputRefusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::RequestWaiting => "input was stopped, because a request is waiting for the user",
            Self::FocusMoved => "input was stopped, because the focus has moved",
            Self::OwnWindow => "input was stopped, because it would reach Workgate's own window",
        })
    }
}

impl std::error::Error for InputRefusal {}
