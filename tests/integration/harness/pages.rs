//! The app's pages, through WebKit's WebDriver. Things are found by the words that a person sees.

use std::process::Stdio;

use super::{Route, Running, Screen, Value, json, wait_until};

/// The app's pages, steered through a WebDriver session.
pub struct Pages {
    session: Route,
    _driver: Running,
}

impl Pages {
    pub fn open(screen: &Screen<'_>, theme: &str) -> Self {
        let port = Route::free_port();
        let mut driver = screen.command("WebKitWebDriver");
        driver.arg(format!("--port={port}")).env("TAURI_WEBVIEW_AUTOMATION", "true");
        let driver = Running::start(driver.env("GTK_THEME", theme).stderr(Stdio::null()));
        let route = Route::to(&format!("http://127.0.0.1:{port}/session"));
        wait_until(|| route.at("/status").status() == 200);

        let app =
            json!({ "webkitgtk:browserOptions": { "binary": screen.install("app-automated") } });
        let session = post(&route, json!({ "capabilities": { "alwaysMatch": app } })).unwrap();
        let session = route.at(&format!("/session/{}", session["sessionId"].as_str().unwrap()));
        let pages = Self { session, _driver: driver };
        pages.wait_for("Workspaces");
        pages
    }

    pub fn text(&self) -> String {
        self.evaluate("document.body?.innerText").as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        let started = std::time::Instant::now();
        wait_until(|| {
            let text = self.text();
            assert!(started.elapsed() < super::TEST_TIMEOUT / 2, "{words:?} is not in:\n{text}");
            text.contains(words)
        });
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        self.command("execute/sync", script).unwrap_or_default()
    }

    /// The first button, tab or row that has these words.
    #[track_caller]
    pub fn click(&self, words: &str) {
        let controls = "self::button or @role='option' or self::label[input]";
        self.act(&format!("//*[{controls}][contains(., '{words}')]"), "click", json!({}));
    }

    #[track_caller]
    pub fn choose(&self, label: &str, value: &str) {
        self.act(&format!("{}/option[@value='{value}']", field(label)), "click", json!({}));
    }

    /// Replaces the field's text, and presses Enter.
    #[track_caller]
    pub fn enter(&self, label: &str, text: &str) {
        self.act(&field(label), "clear", json!({}));
        self.act(&field(label), "value", json!({ "text": format!("{text}\u{e007}") }));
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

fn field(label: &str) -> String {
    format!(
        "(//*[@aria-label='{label}' or parent::label[contains(., '{label}')] \
         or @id=//label[.='{label}']/@for][self::input or self::select])"
    )
}

fn post(route: &Route, parameters: Value) -> Result<Value, String> {
    match route.send("POST", &parameters.to_string()) {
        (200, body) => Ok(serde_json::from_str::<Value>(&body).unwrap()["value"].take()),
        (_, complaint) => Err(complaint),
    }
}
