//! A screen of the test's own, with a window manager, and a person at it who is played by xdotool.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use workgate_ipc_proto::{DESKTOP_PREFIX, Presence};

use super::{PROGRAM, Project, fixture, run, text, wait_until};

/// Ended when it is dropped, with all that it has started.
pub struct Running(pub Child);

/// A virtual X display with a window manager, on which the app is started.
pub struct Screen<'a> {
    pub project: &'a Project,
    display: String,
    _processes: [Running; 2],
}

/// A window on a [`Screen`].
pub struct Window<'a> {
    screen: &'a Screen<'a>,
    id: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.process_group(0).spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::TERM);
        self.0.wait().unwrap();
    }
}

impl<'a> Screen<'a> {
    pub fn new(project: &'a Project) -> Self {
        let mut server = Command::new("Xvfb");
        server.args("-displayfd 1 -screen 0 1280x860x24 -nolisten tcp -noreset".split(' '));
        let mut server = Running::start(server.stdout(Stdio::piped()).stderr(Stdio::null()));
        let number =
            BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let display = format!(":{number}");

        let mut manager = Command::new("openbox");
        manager.stdout(Stdio::null()).stderr(Stdio::null());
        let manager = Running::start(in_session(&mut manager, project, &display));
        let screen = Self { project, display, _processes: [manager, server] };
        wait_until(|| screen.try_xdotool("get_desktop").is_some());
        screen
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.project.command(program);
        in_session(&mut command, self.project, &self.display);
        command
    }

    /// Puts the runtime where the app looks for it, and returns the app's path.
    pub fn install(&self, build: &str) -> PathBuf {
        let folder = self.project.folder.path().join("bin");
        std::fs::create_dir_all(&folder).unwrap();
        for (program, name) in [(fixture(build), "workgate-desktop"), (PROGRAM.into(), "workgate")]
        {
            let place = folder.join(name);
            if !place.exists() && std::fs::hard_link(&program, &place).is_err() {
                run(Command::new("cp").args([program, place]));
            }
        }
        folder.join("workgate-desktop")
    }

    /// Starts a bus at the session's address, where otherwise there is none. Returns it and its
    /// monitor, which writes each call for a notification to `log`.
    pub fn start_bus(&self, log: &Path) -> [Running; 2] {
        let user = self.project.folder.path().join("user");
        let (socket, settings) = (user.join("bus"), user.join("bus.conf"));
        let policy = r#"<policy context="default"><allow own="*"/>
            <allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/></policy>"#;
        let listen = format!("<type>session</type><listen>unix:path={}</listen>", socket.display());
        self.project.write(&settings, format!("<busconfig>{listen}{policy}</busconfig>"));

        let mut bus = self.command("dbus-daemon");
        let bus = Running::start(bus.arg("--config-file").arg(settings).stderr(Stdio::null()));
        wait_until(|| socket.exists());
        let mut monitor = self.command("dbus-monitor");
        monitor.arg("interface=org.freedesktop.Notifications,member=Notify");
        let monitor = Running::start(monitor.stdout(std::fs::File::create(log).unwrap()));
        // A connection loses its name once it has become a monitor.
        wait_until(|| self.project.read(log).contains("NameLost"));
        [monitor, bus]
    }

    pub fn start_app(&self) -> Running {
        self.start(&mut self.command(self.install("app-shipped")))
    }

    pub fn start(&self, app: &mut Command) -> Running {
        let app = Running::start(app.stderr(Stdio::null()));
        wait_until(|| Presence::is_any_alive(&self.project.home.join("run"), DESKTOP_PREFIX));
        self.window("Workgate");
        app
    }

    /// Waits until a window with this title is there.
    pub fn window(&'a self, title: &str) -> Window<'a> {
        let mut found = None;
        wait_until(|| {
            found = self.find(title);
            found.is_some()
        });
        Window { screen: self, id: found.unwrap() }
    }

    pub fn find(&self, title: &str) -> Option<String> {
        self.try_xdotool(&format!(
            "search --onlyvisible --limit 1 --name ^{}$",
            title.replace(' ', ".")
        ))
    }

    /// The approval dialog, once it takes input.
    pub fn dialog(&'a self) -> Window<'a> {
        let dialog = self.window("Workgate approval");
        dialog.focus();
        // Nothing but its look tells that the first moment is over, so a fixed time stands for it.
        std::thread::sleep(std::time::Duration::from_millis(1500));
        dialog
    }

    /// Arguments are separated by spaces.
    #[track_caller]
    pub fn xdotool(&self, arguments: &str) -> String {
        self.try_xdotool(arguments).expect(arguments)
    }

    pub fn photograph(&self, window: &str, file: &Path) {
        run(self.command("import").args(["-window", window]).arg(file));
    }

    fn try_xdotool(&self, arguments: &str) -> Option<String> {
        let output = self.command("xdotool").args(arguments.split(' ')).output().unwrap();
        output.status.success().then(|| text(&output.stdout).trim().to_owned())
    }
}

impl Window<'_> {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn focus(&self) {
        self.screen.xdotool(&format!("windowactivate --sync {}", self.id));
    }

    pub fn size(&self) -> [u32; 2] {
        let geometry = self.screen.xdotool(&format!("getwindowgeometry --shell {}", self.id));
        ["WIDTH=", "HEIGHT="].map(|name| {
            geometry.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse().unwrap()
        })
    }

    pub fn deny(&self) {
        self.click_button(1);
    }

    pub fn allow(&self) {
        self.click_button(9);
    }

    /// The buttons fill the dialog's foot. Clicks until it is gone, since it may be slow to arm.
    fn click_button(&self, tenths_from_left: u32) {
        let [width, height] = self.size();
        let (x, y) = (width * tenths_from_left / 10, height - 15);
        wait_until(|| {
            let is_open = self.screen.find("Workgate approval").as_ref() == Some(&self.id);
            if is_open {
                self.screen.try_xdotool(&format!(
                    "mousemove --window {} {x} {y} click 1 sleep 0.3",
                    self.id
                ));
            }
            !is_open
        });
    }
}

/// Apart from the session and the home of whoever runs the tests.
fn in_session<'a>(command: &'a mut Command, project: &Project, display: &str) -> &'a mut Command {
    for name in ["WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
        command.env_remove(name);
    }
    for name in ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"] {
        command.env_remove(name);
    }
    let user = project.folder.path().join("user");
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", user.join("bus").display()));
    command.env("DISPLAY", display).env("HOME", user).env("NO_AT_BRIDGE", "1");
    // Drawing through a GPU that is only emulated takes many times longer.
    command.env("WEBKIT_DISABLE_COMPOSITING_MODE", "1").env("WEBKIT_DISABLE_DMABUF_RENDERER", "1")
}
