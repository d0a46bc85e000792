//! The app's pages, through WebKit's WebDriver. Things are found by the words that a person sees.

use std::process::Stdio;

use super::{Route, Running, Screen, Value, json, wait_until};

/// This is WebDriver's code for that key.
pub const ENTER: &str = "\u{e007}";

/// The app's pages, steered through a WebDriver session.
pub struct Pages {
    session: Route,
    _driver: Running,
}

impl Pages {
    pub fn open(screen: &Screen<'_>, theme: &str) -> Self {
        let port = Route::free_port();
        let app = screen.install("app-automated");
        let path =
            format!("{}:{}", app.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut driver = screen.command("WebKitWebDriver");
        // A test can put programs beside the app. npm keeps the registry of whoever runs the tests.
        let npm_settings = std::env::var_os("NPM_CONFIG_USERCONFIG");
        let npm_settings =
            npm_settings.unwrap_or(std::env::home_dir().unwrap().join(".npmrc").into());
        driver.env("PATH", path).env("NPM_CONFIG_USERCONFIG", npm_settings);
        driver.arg(format!("--port={port}")).env("TAURI_WEBVIEW_AUTOMATION", "true");
        let driver = Running::start(driver.env("GTK_THEME", theme).stderr(Stdio::null()));
        let route = Route::to(&format!("http://127.0.0.1:{port}/session"));
        wait_until(|| route.at("/status").status() == 200);

        let app = json!({ "webkitgtk:browserOptions": { "binary": app } });
        let session = post(&route, json!({ "capabilities": { "alwaysMatch": app } })).unwrap();
        let session = route.at(&format!("/session/{}", session["sessionId"].as_str().unwrap()));
        let pages = Self { session, _driver: driver };
        pages.wait_for("Approvals");
        pages
    }

    pub fn text(&self) -> String {
        self.evaluate("document.body?.innerText").as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        self.wait_for_text(words, |text| text.contains(words));
    }

    #[track_caller]
    pub fn wait_until_gone(&self, words: &str) {
        self.wait_for_text(&format!("the end of {words}"), |text| !text.contains(words));
    }

    /// Counts the elements that a CSS selector finds.
    pub fn count(&self, selector: &str) -> u64 {
        let script = format!("document.querySelectorAll({selector:?}).length");
        self.evaluate(&script).as_u64().unwrap_or_default()
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        self.command("execute/sync", script).unwrap_or_default()
    }

    /// Opens a page by its name in the sidebar.
    #[track_caller]
    pub fn visit(&self, page: &str) {
        self.act(&format!("//nav/button[@aria-label='{page}']"), "click", json!({}));
        wait_until(|| self.count(&format!("main[aria-label='{page}']")) == 1);
    }

    /// The first button, tab or row that has these words, or whose label they are.
    #[track_caller]
    pub fn click(&self, words: &str) {
        self.act(&control(words), "click", json!({}));
    }

    /// Presses Enter on such a control. Unlike a click, that counts right after another.
    #[track_caller]
    pub fn activate(&self, words: &str) {
        self.act(&control(words), "value", json!({ "text": ENTER }));
    }

    /// Clicks twice with the real pointer, slowly enough for the page to change in between.
    #[track_caller]
    pub fn double_click(&self, screen: &Screen<'_>, words: &str) {
        let element = format!("document.evaluate({:?}, document).iterateNext()", control(words));
        wait_until(|| self.evaluate(&format!("{element} !== null")) == true);
        self.evaluate(&format!("{element}.scrollIntoView({{ block: 'center' }})"));
        let place = self.evaluate(&format!("{element}.getBoundingClientRect().toJSON()"));
        let middle = |start: &str, size: &str| {
            (place[start].as_f64().unwrap() + place[size].as_f64().unwrap() / 2.0).round()
        };
        let (x, y, window) =
            (middle("x", "width"), middle("y", "height"), screen.window("Workgate"));
        let pointer = format!("mousemove --window {} {x} {y}", window.id());
        screen.xdotool(&format!("{pointer} click --repeat 2 --delay 250 1"));
    }

    /// Presses each key in turn, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| {
            ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key.to_string() }))
        });
        let keyboard = json!({ "type": "key", "id": "keys", "actions": Vec::from_iter(strokes) });
        self.command("actions", json!({ "actions": [keyboard] })).unwrap();
    }

    #[track_caller]
    pub fn choose(&self, label: &str, value: &str) {
        self.act(&format!("{}/option[@value='{value}']", field(label)), "click", json!({}));
    }

    /// Replaces the field's text, and presses Enter.
    #[track_caller]
    pub fn enter(&self, label: &str, text: &str) {
        self.act(&field(label), "click", json!({}));
        self.evaluate("document.activeElement.select()");
        self.act(&field(label), "value", json!({ "text": format!("{text}{ENTER}") }));
    }

    #[track_caller]
    fn wait_for_text(&self, awaited: &str, is_right: impl Fn(&str) -> bool) {
        let started = std::time::Instant::now();
        wait_until(|| {
            let text = self.text();
            assert!(started.elapsed() < super::TEST_TIMEOUT / 2, "{awaited:?} is not in:\n{text}");
            is_right(&text)
        });
    }

    #[track_caller]
    fn act(&self, path: &str, action: &str, parameters: Value) {
        let started = std::time::Instant::now();
        wait_until(|| {
            let found = self.command("element", json!({ "using": "xpath", "value": path }));
            let outcome = found.and_then(|element| {
                let id = element.as_object().unwrap().values().next().unwrap().as_str().unwrap();
                self.command(&format!("element/{id}/{action}"), parameters.clone())
            });
            assert!(
                started.elapsed() < super::TEST_TIMEOUT / 2,
                "{path}: {outcome:?}\n{}",
                self.text()
            );
            outcome.is_ok()
        });
    }

    fn command(&self, path: &str, parameters: Value) -> Result<Value, String> {
        post(&Route::to(&format!("{}/{path}", self.session.url)), parameters)
    }
}

fn control(words: &str) -> String {
    let controls = "self::button or self::summary or @role='option' or self::label[input]";
    format!("//main//*[{controls}][contains(., '{words}') or @aria-label='{words}']")
}

fn field(label: &str) -> String {
    format!(
        "(//*[@aria-label='{label}' or parent::label[contains(., '{label}')] \
         or @id=//label[.='{label}']/@for][self::input or self::select or self::textarea])"
    )
}

fn post(route: &Route, parameters: Value) -> Result<Value, String> {
    match route.send("POST", &parameters.to_string()) {
        (200, body) => Ok(serde_json::from_str::<Value>(&body).unwrap()["value"].take()),
        (_, complaint) => Err(complaint),
    }
}
