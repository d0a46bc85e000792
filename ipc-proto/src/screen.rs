//! The jobs that the `computer_use` tool gives to the desktop app, and their outcomes.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An action that a runtime asks the desktop to perform.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScreenJob {
    pub id: String,
    pub action: ScreenAction,
    /// The id of the window for which keystrokes were approved. No other window may receive them.
    pub window: Option<u32>,
}

/// Something that an agent can do with the screen, the pointer or the keyboard.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ScreenAction {
    /// Only reports the screen's size and the focused window.
    Status,
    Screenshot,
    Move {
        to: Point,
    },
    Click {
        at: Point,
        button: Button,
        count: u8,
        modifiers: Vec<Modifier>,
    },
    Drag {
        from: Point,
        to: Point,
        button: Button,
    },
    Type {
        text: String,
    },
    Key {
        key: Key,
        modifiers: Vec<Modifier>,
    },
    /// Scrolls by `right` and `down`, which count notches of the wheel.
    Scroll {
        at: Point,
        right: i32,
        down: i32,
    },
}

/// How a [`ScreenJob`] ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ScreenOutcome {
    Done(ScreenState),
    /// The input was stopped, because it could have answered an approval request, or reached
    /// Workgate's own window or a window that was not approved.
    Refused(String),
    /// The display could not perform the action.
    Failed(String),
}

/// What the desktop reports about the screen. The size is in pixels of a screenshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScreenState {
    pub width: u32,
    pub height: u32,
    /// The id and title of the window that keys would go to, ignoring Workgate's own windows.
    pub focus: Option<(u32, String)>,
    /// The screenshot as a PNG in base64, if the action asked for one.
    pub picture: Option<String>,
}

/// A position in pixels of a screenshot, counted from its top left corner.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Point {
    pub x: u32,
    pub y: u32,
}

// A button of the mouse. A doc comment here would become part of the tool's input schema.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Button {
    #[default]
    Left,
    Middle,
    Right,
}

// A key that is held down during a click or a keystroke. A doc comment here would become part of
// the tool's input schema.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Modifier {
    Control,
    Shift,
    Alt,
    Meta,
}

/// A key that an agent can press.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Key {
    #[serde(alias = "return")]
    Enter,
    Tab,
    #[serde(alias = "esc")]
    Escape,
    Space,
    Backspace,
    Delete,
    #[serde(alias = "arrowup")]
    Up,
    #[serde(alias = "arrowdown")]
    Down,
    #[serde(alias = "arrowleft")]
    Left,
    #[serde(alias = "arrowright")]
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    /// A function key, numbered from 1 to 12.
    Function(u8),
    /// The key that types this character, which need not be a letter.
    Letter(char),
}

impl ScreenAction {
    /// Returns the points that the action moves the pointer to, in order.
    pub fn points(&self) -> Vec<Point> {
        match *self {
            Self::Move { to: at } | Self::Click { at, .. } | Self::Scroll { at, .. } => vec![at],
            Self::Drag { from, to, .. } => vec![from, to],
            Self::Status | Self::Screenshot | Self::Type { .. } | Self::Key { .. } => Vec::new(),
        }
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "({}, {})", self.x, self.y)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(number) => write!(formatter, "F{number}"),
            Self::Letter(character) => write!(formatter, "{character}"),
            named => write!(formatter, "{named:?}"),
        }
    }
}
