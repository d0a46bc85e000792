//! The `computer_use` tool takes screenshots and sends mouse and keyboard input. It checks an
//! action and gets a permit for it; the desktop app then carries it out.

use std::sync::Arc;

use base64::Engine;
use serde::de::IntoDeserializer;
use workgate_base::config::Settings;
use workgate_base::hash::Hash;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_ipc_proto::{Button, Key, Modifier, Point, ScreenAction, ScreenState};

use crate::approval::Permit;
use crate::call::Image;
use crate::tools::prelude::*;

/// This much can be typed within one call, and read in the dialog that asks for approval.
const MAX_TYPED_CHARACTERS: usize = 2000;

pub struct ComputerUse;

/// The arguments choose the action and give its details.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    /// In pixels of the screenshot; for drag, the end.
    x: Option<u32>,
    y: Option<u32>,
    start_x: Option<u32>,
    start_y: Option<u32>,
    #[serde(default)]
    button: Button,
    #[schemars(range(min = 1, max = 3))]
    click_count: Option<u8>,
    /// For type: goes to the focused window.
    text: Option<String>,
    /// A character, F1 to F12, or a name such as Enter, Tab, Escape, Up or PageDown.
    key: Option<String>,
    #[serde(default)]
    modifiers: Vec<Modifier>,
    /// For scroll, in notches of the wheel; positive is right.
    #[serde(default)]
    #[schemars(range(min = -50, max = 50))]
    delta_x: i32,
    /// Positive is down.
    #[serde(default)]
    #[schemars(range(min = -50, max = 50))]
    delta_y: i32,
}

// What to do on the screen. With the arguments that it needs, it becomes a `ScreenAction`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Status,
    Screenshot,
    Move,
    Click,
    Drag,
    Type,
    Key,
    Scroll,
}

/// The result says whether the screen can be used, and how large it is.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    available: bool,
    /// Why the screen is not available.
    reason: Option<String>,
    coordinate_width: Option<u32>,
    coordinate_height: Option<u32>,
    /// The screenshot, as a PNG.
    #[serde(skip)]
    picture: Option<Arc<Vec<u8>>>,
}

impl Tool for ComputerUse {
    const NAME: &str = "computer_use";
    const DESCRIPTION: &str = "See the user's screen, and send mouse and keyboard input. Each \
        action but status asks the user, so for files and programs use the other tools instead. \
        Take a screenshot first: x and y are its pixels.";
    const SCOPE: ToolScope = ToolScope::Execution;
    const IS_ENABLED: fn(&Settings) -> bool = |settings| settings.computer_use;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let screen = &call.runtime.screen;
        let action = arguments.into_screen_action()?;

        let status = screen.status(call.context());
        if let ScreenAction::Status = action {
            return match status {
                Ok(status) => Output::from_screen(status),
                Err(error) => Ok(Output { reason: Some(error.message), ..Output::default() }),
            };
        }
        let status = status?;
        check_points_are_on_screen(&action, &status)?;

        // Keys are approved for the window that has the focus now, and go to no other.
        let sends_keys = matches!(action, ScreenAction::Type { .. } | ScreenAction::Key { .. });
        let focus = if sends_keys { status.focus } else { None };
        let (window_id, window_title) = focus.unzip();

        let permit = obtain_permit(call, &action, window_id, window_title)?;
        Output::from_screen(screen.perform(action, window_id, &permit, call.context())?)
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let view = View::default()
            .field("available", self.available)
            .optional("reason", self.reason.as_ref())
            .optional("coordinateWidth", self.coordinate_width)
            .optional("coordinateHeight", self.coordinate_height);
        match self.picture.clone() {
            Some(bytes) => view.image(Image { bytes, mime_type: "image/png".to_owned() }),
            None => view,
        }
    }
}

impl Output {
    fn from_screen(screen: ScreenState) -> Result<Self> {
        let decoded = screen.picture.map(|text| base64::prelude::BASE64_STANDARD.decode(text));
        let picture = decoded.transpose().map_err(Error::internal)?;
        Ok(Self {
            available: true,
            reason: None,
            coordinate_width: Some(screen.width),
            coordinate_height: Some(screen.height),
            picture: picture.map(Arc::new),
        })
    }
}

impl Arguments {
    fn into_screen_action(self) -> Result<ScreenAction> {
        Ok(match self.action {
            Action::Status => ScreenAction::Status,
            Action::Screenshot => ScreenAction::Screenshot,
            Action::Move => ScreenAction::Move { to: self.point()? },
            Action::Click => ScreenAction::Click {
                at: self.point()?,
                button: self.button,
                count: self.click_count.unwrap_or(1),
                modifiers: self.modifiers,
            },
            Action::Drag => {
                let from = self.start_point()?;
                ScreenAction::Drag { from, to: self.point()?, button: self.button }
            }
            Action::Scroll => {
                ScreenAction::Scroll { at: self.point()?, right: self.delta_x, down: self.delta_y }
            }
            Action::Key => {
                let name = required(self.key, "key")?;
                ScreenAction::Key { key: parse_key(&name)?, modifiers: self.modifiers }
            }
            Action::Type => {
                let text = required(self.text, "text")?;
                ScreenAction::Type { text: typable_text(&text)? }
            }
        })
    }

    fn point(&self) -> Result<Point> {
        Ok(Point { x: required(self.x, "x")?, y: required(self.y, "y")? })
    }

    fn start_point(&self) -> Result<Point> {
        Ok(Point { x: required(self.start_x, "startX")?, y: required(self.start_y, "startY")? })
    }
}

/// Parses one character, or a key's name. In a name, case and separators do not matter.
fn parse_key(name: &str) -> Result<Key> {
    if let Ok(character) = name.parse::<char>() {
        return Ok(Key::Letter(character));
    }

    let plain = name.to_lowercase().replace(['_', '-', ' '], "");
    if let Some(number @ 1..=12) = plain.strip_prefix('f').and_then(|number| number.parse().ok()) {
        return Ok(Key::Function(number));
    }

    Key::deserialize(plain.into_deserializer()).map_err(|_: serde::de::value::Error| {
        Error::invalid(
            format!("there is no key `{name}`"),
            "Give one character, F1 to F12, Enter, Tab, Escape, Space, Backspace, Delete, Up, \
             Down, Left, Right, Home, End, PageUp or PageDown. Control and the like go in \
             `modifiers`.",
        )
    })
}

/// Returns the text with `\n` for each `\r\n`. Refuses one that is too long, or that has control
/// characters other than newlines and tabs.
fn typable_text(text: &str) -> Result<String> {
    if text.chars().count() > MAX_TYPED_CHARACTERS {
        let message = format!("`text` has more than {MAX_TYPED_CHARACTERS} characters");
        return Err(Error::new(Code::TooLarge, message, "Type it in parts."));
    }

    let text = text.replace("\r\n", "\n");
    let is_refused = |character: char| character.is_control() && !"\n\t".contains(character);
    if text.contains(is_refused) {
        return Err(Error::invalid("`text` holds a control character", "Use action=key for it."));
    }
    Ok(text)
}

fn check_points_are_on_screen(action: &ScreenAction, screen: &ScreenState) -> Result<()> {
    let ScreenState { width, height, .. } = screen;
    match action.points().iter().find(|point| point.x >= *width || point.y >= *height) {
        None => Ok(()),
        Some(point) => Err(Error::invalid(
            format!("{point} is outside the screen of {width}×{height}"),
            "Use the pixels of a screenshot.",
        )),
    }
}

/// Gets a permit for the action. The window is the one that would receive its keys, if it has any.
fn obtain_permit(
    call: &Call<'_>,
    action: &ScreenAction,
    window_id: Option<u32>,
    window_title: Option<String>,
) -> Result<Permit> {
    let effect = describe_effect(action);
    let risk = Risk::new(&effect, [Category::ComputerUse]);

    // What is typed may be a password. So it is among the effects, which the person sees, but not
    // in the risk's subject, which goes on record.
    let mut effects = vec![effect];
    if let ScreenAction::Type { text } = action {
        effects.push(format!("{text:?}"));
    }
    if let Some(title) = window_title {
        effects.push(format!("that window is {title:?}"));
    }

    let state = Hash::of(format!("{window_id:?}"));
    let consequences = Consequences { effects, state_hash: state, ..Consequences::default() };
    let approvals = &call.runtime.approvals;
    approvals.permit(call.workspace(), &call.caller, &risk, None, || consequences.clone())
}

/// Says what the action does, without quoting any text that it types.
fn describe_effect(action: &ScreenAction) -> String {
    match action {
        ScreenAction::Status | ScreenAction::Screenshot => {
            "shows the agent everything that is on your screen".to_owned()
        }
        ScreenAction::Move { to } => format!("moves the pointer to {to}"),
        ScreenAction::Click { at, button, count, modifiers } => {
            let times = wording::count(usize::from(*count), "time");
            format!("clicks {}{button:?} at {at}, {times}", modifier_prefix(modifiers))
        }
        ScreenAction::Drag { from, to, button } => {
            format!("drags from {from} to {to} with {button:?}")
        }
        ScreenAction::Key { key, modifiers } => {
            format!("presses {}{key} in the focused window", modifier_prefix(modifiers))
        }
        ScreenAction::Scroll { at, right, down } => {
            format!("scrolls {right} right and {down} down at {at}")
        }
        ScreenAction::Type { text } => {
            let length = wording::count(text.chars().count(), "character");
            format!("types {length} into the focused window")
        }
    }
}

/// Formats the keys that are held down, as in `Control+Shift+`.
fn modifier_prefix(modifiers: &[Modifier]) -> String {
    modifiers.iter().map(|key| format!("{key:?}+")).collect()
}
