//! Visits every page in both themes. With `SCREENSHOTS` set to a folder, it leaves a picture of
//! each there, at the usual size and at the least, and then again with a thousand entries.

use std::path::PathBuf;

use super::*;

const SIZES: [(&str, &str); 2] = [("800 560", "-small"), ("1180 780", "")];

struct Tour<'a> {
    screen: &'a Screen<'a>,
    pages: Pages,
    theme: &'a str,
    pictures: Option<PathBuf>,
}

#[test]
fn every_page_shows_its_part_of_a_piece_of_work_in_both_themes() {
    for (gtk_theme, theme) in [("Adwaita", "light"), ("Adwaita:dark", "dark")] {
        let project = Project::package("inflection");
        project.write(".gitignore", "__pycache__\n.pytest_cache\n");
        project.commit_all_in(".");
        project.write(project.home.join("config.toml"), "trace = 'detailed'\n");
        project.write(project.folder.path().join("user/.claude/settings.json"), "{}");
        let screen = Screen::new(&project);
        let pictures = std::env::var_os("SCREENSHOTS").map(PathBuf::from);
        let tour =
            Tour { screen: &screen, pages: Pages::open(&screen, gtk_theme), theme, pictures };
        let is_dark = tour.pages.evaluate("matchMedia('(prefers-color-scheme: dark)').matches");
        assert_eq!(is_dark, theme == "dark");

        for (page, advice) in [
            ("Set-up", "Language servers"),
            ("Review", "No workspace"),
            ("Activity", "No workspace"),
            ("Approvals", "Past decisions"),
            ("Workspaces", "Add"),
            ("Debug", "No calls"),
        ] {
            tour.visit(page, advice, "-empty");
        }

        let mut serve = project.command(PROGRAM);
        let mut server = Server::start(serve.env("PYTHONPATH", fixture("python")).arg("serve"));
        do_a_task(&project, &mut server);
        tour.visit("Review", "failed without the change, and passed with it", "");
        tour.comment();
        tour.visit("Workspaces", "Commands write only to the workspace", "");
        tour.pages.visit("Activity");
        tour.pages.click("inflection/__init__.py");
        tour.visit("Activity", "word.strip()", "");
        tour.pages.visit("Debug");
        tour.pages.click("find_references");
        tour.visit("Debug", "dasherize", "");
        tour.pages.click("Statistics");
        tour.visit("Debug", "p95", "-statistics");
        tour.visit("Settings", "Repeated calls", "");

        let call = reset(&mut server);
        let dialog = screen.dialog();
        tour.photograph(DIALOG, "Dialog");
        screen.xdotool(&format!("windowminimize --sync {}", dialog.id()));
        tour.visit("Approvals", "git reset --hard", "");
        tour.pages.click("Deny");
        server.finish(call).error("APPROVAL_DENIED");

        if tour.pictures.is_some() {
            tour.crowd(&mut server);
        }
    }
}

fn do_a_task(project: &Project, server: &mut Server) {
    let agent = Agent::new(project, "claude-code");
    agent.prompt("dasherize leaves spaces in. Can you fix that?");
    let criteria = json!([{ "description": "Spaces become dashes too" }]);
    let goal = "Let dasherize handle spaces";
    server.ok("task_create", json!({ "goal": goal, "acceptanceCriteria": criteria }));
    server.ok("find_references", json!({ "symbol": "dasherize" }));
    server.succeeds(line("git status --short"));

    let new = "re.sub(r'[_ ]+', '-', word.strip())";
    server.patch(&[replace("inflection/__init__.py", "word.replace('_', '-')", new)]);
    let test =
        "\n\ndef test_dasherize_spaces():\n    assert inflection.dasherize(' a b') == 'a-b'\n";
    agent.write("test_inflection.py", &(project.read("test_inflection.py") + test));
    server.ok("validate_changes", json!({ "mode": "full" }));
    server.ok("task_update", json!({ "status": "completed", "satisfyCriterionIds": ["c1"] }));
}

impl Tour<'_> {
    fn visit(&self, page: &str, words: &str, suffix: &str) {
        self.pages.visit(page);
        self.pages.wait_for(words);
        for (size, size_suffix) in SIZES.iter().filter(|_| self.pictures.is_some()) {
            let window = self.screen.window("Workgate");
            self.screen.xdotool(&format!("windowsize --sync {} {size} sleep 0.4", window.id()));
            self.photograph("Workgate", &format!("{page}{suffix}{size_suffix}"));
        }
    }

    fn photograph(&self, title: &str, name: &str) {
        if let Some(folder) = &self.pictures {
            let file = folder.join(format!("{name}-{}.png", self.theme));
            self.screen.photograph(self.screen.window(title).id(), &file);
        }
    }

    fn comment(&self) {
        for (keys, sign) in [
            ("j", "article[aria-current=true]"),
            ("n", ".diff-code-selected"),
            ("c", "textarea:focus"),
            (&format!("Should tabs count too?{ENTER}"), "div.line-comment"),
        ] {
            self.pages.press(keys);
            wait_until(|| self.pages.count(sign) == 1);
        }
        self.pages.evaluate("document.querySelectorAll('.diff-gutter-insert')[1].click()");
        self.visit("Review", "Waiting for the agent", "-comment");
    }

    fn crowd(&self, server: &mut Server) {
        for number in 0..1000 {
            let path = format!("src/part_{}/a_module_with_a_long_name_{number}.ts", number / 40);
            server.patch(&[write(&path, &format!("export const limit = {number};\n"))]);
        }
        self.pages.visit("Review");
        self.pages.wait_for("1,002 files");
        self.pages.press("s");
        self.visit("Review", "1,002 files", "-crowded");
        self.visit("Activity", "name_999", "-crowded");
        self.visit("Debug", "1,00", "-crowded");

        let mut offline = self.screen.project.serve(&["--network", "off"]);
        for _ in 0..1000 {
            offline.fails("NETWORK_DISABLED", "exec_command", networked("pass"));
        }
        self.visit("Approvals", "Refused", "-crowded");
    }
}
