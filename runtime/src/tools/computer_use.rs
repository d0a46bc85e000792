use std::sync::Arc;

use base64::Engine;
use serde::de::IntoDeserializer;
use workgate_base::config::Settings;
use workgate_base::hash::Hash;
use workgate_base::risk::{Category, Consequences, Risk};
use workgate_ipc_proto::{Button, Key, Modifier, Point, ScreenAction, Sight};

use crate::call::Image;
use crate::tools::prelude::*;

/// In characters: what can be typed within a call, and read in a dialog.
const LONGEST_TEXT: usize = 2000;

pub struct ComputerUse;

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

#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    available: bool,
    /// Why it is not available.
    reason: Option<String>,
    coordinate_width: Option<u32>,
    coordinate_height: Option<u32>,
    #[serde(skip)]
    picture: Option<Arc<Vec<u8>>>,
}

impl Tool for ComputerUse {
    const NAME: &str = "computer_use";
    const DESCRIPTION: &str = "See the user's screen, and send mouse and keyboard input. Each \
        action but status asks the user, so for files and programs use the other tools instead. \
        Take a screenshot first: x and y are its pixels.";
    const SCOPE: Scope = Scope::Execution;
    const SWITCH: fn(&Settings) -> bool = |settings| settings.computer_use;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let screen = &call.runtime.screen;
        let action = arguments.into_action()?;
        let status = screen.status(call.context());
        if let ScreenAction::Status = action {
            let unavailable =
                |error: Error| Output { reason: Some(error.message), ..Output::default() };
            return status.map_or_else(|error| Ok(unavailable(error)), Output::of);
        }
        let status = status?;
        check_points(&action, &status)?;
        let has_keys = matches!(action, ScreenAction::Type { .. } | ScreenAction::Key { .. });
        let (window, title) = status.focus.filter(|_| has_keys).unzip();

        // What is typed may be a password, so it is shown to the person, but not put on record.
        let (effect, typed) = describe(&action);
        let risk = Risk::new(&effect, [Category::ComputerUse]);
        let consequences = || Consequences {
            effects: [effect.clone()]
                .into_iter()
                .chain(typed.map(|text| format!("{text:?}")))
                .chain(title.iter().map(|title| format!("that window is {title:?}")))
                .collect(),
            state: Hash::of(format!("{window:?}")),
            ..Consequences::default()
        };
        let approvals = &call.runtime.approvals;
        let permit = approvals.permit(call.workspace(), &call.caller, &risk, None, consequences)?;
        Output::of(screen.perform(action, window, &permit, call.context())?)
    }
}

impl Arguments {
    fn into_action(self) -> Result<ScreenAction> {
        let point = || Ok::<_, Error>(Point { x: needed(self.x, "x")?, y: needed(self.y, "y")? });
        let (button, modifiers) = (self.button, self.modifiers);
        Ok(match self.action {
            Action::Status => ScreenAction::Status,
            Action::Screenshot => ScreenAction::Screenshot,
            Action::Move => ScreenAction::Move { to: point()? },
            Action::Click => {
                let count = self.click_count.unwrap_or(1);
                ScreenAction::Click { at: point()?, button, count, modifiers }
            }
            Action::Drag => {
                let from = Point {
                    x: needed(self.start_x, "startX")?,
                    y: needed(self.start_y, "startY")?,
                };
                ScreenAction::Drag { from, to: point()?, button }
            }
            Action::Scroll => {
                ScreenAction::Scroll { at: point()?, right: self.delta_x, down: self.delta_y }
            }
            Action::Key => {
                ScreenAction::Key { key: key_named(&needed(self.key, "key")?)?, modifiers }
            }
            Action::Type => ScreenAction::Type { text: typable(needed(self.text, "text")?)? },
        })
    }
}

fn key_named(name: &str) -> Result<Key> {
    if let Ok(letter) = name.parse::<char>() {
        return Ok(Key::Letter(letter));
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

fn typable(text: String) -> Result<String> {
    let is_unseen = |letter: char| letter.is_control() && !"\n\t".contains(letter);
    if text.chars().count() > LONGEST_TEXT {
        let message = format!("`text` has more than {LONGEST_TEXT} characters");
        return Err(Error::new(Code::TooLarge, message, "Type it in parts."));
    }
    let text = text.replace("\r\n", "\n");
    match text.contains(is_unseen) {
        true => Err(Error::invalid("`text` holds a control character", "Use action=key for it.")),
        false => Ok(text),
    }
}

fn check_points(action: &ScreenAction, Sight { width, height, .. }: &Sight) -> Result<()> {
    match action.points().iter().find(|point| point.x >= *width || point.y >= *height) {
        None => Ok(()),
        Some(point) => Err(Error::invalid(
            format!("{point} is outside the screen of {width}×{height}"),
            "Use the pixels of a screenshot.",
        )),
    }
}

/// The effect, and the text that is typed.
fn describe(action: &ScreenAction) -> (String, Option<&str>) {
    let held = |keys: &[Modifier]| keys.iter().map(|key| format!("{key:?}+")).collect::<String>();
    let effect = match action {
        ScreenAction::Status | ScreenAction::Screenshot => {
            "shows the agent everything that is on your screen".to_owned()
        }
        ScreenAction::Move { to } => format!("moves the pointer to {to}"),
        ScreenAction::Click { at, button, count, modifiers } => {
            let times = wording::count(usize::from(*count), "time");
            format!("clicks {}{button:?} at {at}, {times}", held(modifiers))
        }
        ScreenAction::Drag { from, to, button } => {
            format!("drags from {from} to {to} with {button:?}")
        }
        ScreenAction::Key { key, modifiers } => {
            format!("presses {}{key} in the focused window", held(modifiers))
        }
        ScreenAction::Scroll { at, right, down } => {
            format!("scrolls {right} right and {down} down at {at}")
        }
        ScreenAction::Type { text } => {
            let length = wording::count(text.chars().count(), "character");
            return (format!("types {length} into the focused window"), Some(text));
        }
    };
    (effect, None)
}

impl Output {
    fn of(sight: Sight) -> Result<Self> {
        let picture = sight.picture.map(|text| base64::prelude::BASE64_STANDARD.decode(text));
        Ok(Self {
            available: true,
            reason: None,
            coordinate_width: Some(sight.width),
            coordinate_height: Some(sight.height),
            picture: picture.transpose().map_err(Error::internal)?.map(Arc::new),
        })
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
            Some(bytes) => view.image(Image { bytes, mime_type: "image/png" }),
            None => view,
        }
    }
}
