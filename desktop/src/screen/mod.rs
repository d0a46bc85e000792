//! Performs the screenshots, clicks and keystrokes of `computer_use`. The runtime that sends a job
//! has already obtained any approval that it needs.

mod display;
mod guard;

use std::error::Error;
use std::time::Duration;

use enigo::{Axis, Coordinate, Direction, Enigo, Keyboard, Mouse};
use parking_lot::Mutex;
use tauri::AppHandle;
use workgate_ipc_proto::{
    Button, Key, Modifier, Point, ScreenAction, ScreenJob, ScreenOutcome, ScreenState,
};

use self::display::Display;
use self::guard::{InputGuard, InputRefusal};
use crate::runtimes::RuntimeRegistry;

/// The result of a step of a job. Its error is an [`InputRefusal`], or a failure of the display.
type ScreenResult<T = ()> = Result<T, Box<dyn Error>>;

/// The pause before an action, which lets the dialog that allowed it vanish and the focus go back
/// to where it was.
const SETTLING_DELAY: Duration = Duration::from_millis(300);

/// The pause after typing. Under X11, a character that needs Shift or has no key is lent a spare
/// one until the action ends, and a window that reads the keystroke after that drops it.
const READING_DELAY: Duration = Duration::from_millis(500);

/// This lock is held during an action, so that two agents' keystrokes do not mingle.
static ACTION_LOCK: Mutex<()> = Mutex::new(());

/// A simulated pointer and keyboard, which ask the guard before they move or press anything.
struct GuardedInput<'a> {
    enigo: Enigo,
    display: &'a Display,
    guard: InputGuard<'a>,
}

/// Performs a job, and returns the outcome to send to its runtime.
pub fn perform(job: &ScreenJob, runtimes: &RuntimeRegistry, app: &AppHandle) -> ScreenOutcome {
    let guard = InputGuard { runtimes, app, approved_window: job.window };
    match perform_action(&job.action, guard) {
        Ok(state) => ScreenOutcome::Done(state),
        Err(error) if error.is::<InputRefusal>() => ScreenOutcome::Refused(error.to_string()),
        Err(error) => ScreenOutcome::Failed(format!("the display cannot do this: {error}")),
    }
}

fn perform_action(action: &ScreenAction, guard: InputGuard<'_>) -> ScreenResult<ScreenState> {
    let display = Display::primary()?;
    let enigo = Enigo::new(&Default::default())?;
    let mut input = GuardedInput { enigo, display: &display, guard };
    let mut state = ScreenState {
        width: display.width,
        height: display.height,
        focus: guard::focused_foreign_window(),
        picture: None,
    };
    if let ScreenAction::Status = action {
        return Ok(state);
    }

    let _action_lock = ACTION_LOCK.lock();
    std::thread::sleep(SETTLING_DELAY);
    match action {
        ScreenAction::Status => {}
        ScreenAction::Screenshot => state.picture = Some(display.capture()?),
        ScreenAction::Move { to } => input.move_pointer(*to)?,
        ScreenAction::Click { at, button, count, modifiers } => {
            input.hold_modifiers(modifiers)?;
            for _ in 0..*count {
                input.use_button_at(*at, *button, Direction::Click)?;
            }
        }
        ScreenAction::Drag { from, to, button } => {
            // The end is checked first, so that a drag that may not finish does not begin.
            input.guard.check_pointer(display.position_of(*to))?;
            input.use_button_at(*from, *button, Direction::Press)?;
            input.use_button_at(*to, *button, Direction::Release)?;
        }
        ScreenAction::Scroll { at, right, down } => {
            input.move_pointer(*at)?;
            input.enigo.scroll(*right, Axis::Horizontal)?;
            input.enigo.scroll(*down, Axis::Vertical)?;
        }
        ScreenAction::Key { key, modifiers } => {
            input.hold_modifiers(modifiers)?;
            input.tap_key(*key)?;
        }
        ScreenAction::Type { text } => {
            for character in text.chars() {
                input.tap_key(Key::Letter(character))?;
            }
            std::thread::sleep(READING_DELAY);
        }
    }
    Ok(state)
}

impl GuardedInput<'_> {
    fn move_pointer(&mut self, point: Point) -> ScreenResult {
        let position = self.display.position_of(point);
        self.guard.check_pointer(position)?;
        Ok(self.enigo.move_mouse(position.x, position.y, Coordinate::Abs)?)
    }

    /// Moves the pointer to a point, and there presses, releases or clicks a button.
    fn use_button_at(
        &mut self,
        point: Point,
        button: Button,
        direction: Direction,
    ) -> ScreenResult {
        let button = match button {
            Button::Left => enigo::Button::Left,
            Button::Middle => enigo::Button::Middle,
            Button::Right => enigo::Button::Right,
        };

        let move_result = self.move_pointer(point);
        // A button that is down is released even if the pointer was not allowed to move.
        if move_result.is_ok() || direction == Direction::Release {
            self.enigo.button(button, direction)?;
        }
        move_result
    }

    /// Presses and releases a key.
    fn tap_key(&mut self, key: Key) -> ScreenResult {
        self.guard.check_keystroke()?;
        Ok(self.enigo.key(to_enigo_key(key), Direction::Click)?)
    }

    /// Presses the modifier keys and leaves them down. `Enigo` releases them when it is dropped.
    fn hold_modifiers(&mut self, modifiers: &[Modifier]) -> ScreenResult {
        for modifier in modifiers {
            let key = match modifier {
                Modifier::Control => enigo::Key::Control,
                Modifier::Shift => enigo::Key::Shift,
                Modifier::Alt => enigo::Key::Alt,
                Modifier::Meta => enigo::Key::Meta,
            };
            self.guard.check_no_request_waits()?;
            self.enigo.key(key, Direction::Press)?;
        }
        Ok(())
    }
}

fn to_enigo_key(key: Key) -> enigo::Key {
    use enigo::Key::*;

    match key {
        Key::Enter | Key::Letter('\n') => Return,
        Key::Tab | Key::Letter('\t') => Tab,
        Key::Escape => Escape,
        Key::Space => Space,
        Key::Backspace => Backspace,
        Key::Delete => Delete,
        Key::Up => UpArrow,
        Key::Down => DownArrow,
        Key::Left => LeftArrow,
        Key::Right => RightArrow,
        Key::Home => Home,
        Key::End => End,
        Key::PageUp => PageUp,
        Key::PageDown => PageDown,
        Key::Function(number) => {
            let function_keys = [F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12];
            function_keys[usize::from(number.clamp(1, 12) - 1)]
        }
        Key::Letter(character) => Unicode(character),
    }
}
