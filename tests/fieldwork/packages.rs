//! Each way to get Workgate, for an ordinary user in an empty folder. `tests/field` has built the
//! packages. With `--nocapture`, the time from nothing to a finished job is printed.

use std::path::{Path, PathBuf};
use std::time::Instant;

use regex::bytes::Regex;

use crate::harness::*;
use crate::user::User;

const VERSION: &str = env!("CARGO_PKG_VERSION");

const BROKEN: &str = "def add(a, b):\n    return a - b\n\nassert add(1, 2) == 3\n";

/// Returns a user who has the packages in `~/packages`, and neither Rust nor Workgate.
fn new_user() -> User {
    let user = User::with(Project::new(&[]));
    std::fs::remove_file(user.path(".tools/bin/workgate")).unwrap();
    std::fs::rename(user.path(".tools/rust"), user.path(".tools/hidden-rust")).unwrap();
    assert!(!user.terminal("command -v workgate cargo rustc").status.success());

    let mut copy = user.project.command("cp");
    run(copy.arg("-r").arg(repository_file("target/packages")).arg(user.path("packages")));
    user
}

/// Runs `install`, a line that ends in `workgate install`, and then `clean_up`. A client then uses
/// nothing but what its settings say: it mends a file, changes one with its own tool, and undoes
/// that.
fn install_and_work(user: &User, way: &str, install: &str, clean_up: &str) {
    let started = Instant::now();
    assert_has(user.does(&format!("{install} claude-code")), "Claude Code has Workgate");
    user.does(clean_up);

    let settings =
        |file| serde_json::from_str::<Value>(&user.project.read(user.path(file))).unwrap();
    let entry = &settings(".claude.json")["mcpServers"]["workgate"];
    let program = entry["command"].as_str().unwrap();
    assert!(std::fs::read(program).unwrap().starts_with(b"\x7fELF"), "{program} is a script");
    let arguments = entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let mut server =
        Server::start(user.command(program).args(arguments).args(["--structured", "on"]));

    server.patch(&[write("sum.py", BROKEN)]);
    assert_eq!(server.exec(shell("python3 sum.py"))["status"], "failed");
    assert_has(server.call("read_symbol", json!({ "symbol": "add" })).text(), "a - b");
    server.patch(&[replace("sum.py", "a - b", "a + b")]);
    assert_has(server.succeeds(shell("python3 sum.py && git --version")), "git version");

    let hooks = settings(".claude/settings.json");
    let send = |name: &str| {
        let hook = hooks["hooks"][name][0]["hooks"][0]["command"].as_str().unwrap();
        assert!(hook.starts_with(program), "{hook}");
        let event = json!({
            "hook_event_name": name, "session_id": "s", "cwd": user.project.root,
            "tool_name": "Bash", "tool_use_id": "t", "tool_input": { "command": "rm sum.py" },
        });
        user.does(&format!("echo '{event}' | {hook}"));
    };
    send("PreToolUse");
    user.does("rm sum.py");
    send("PostToolUse");
    user.does(&format!("{program} undo"));
    assert_has(user.project.read("sum.py"), "a + b");
    eprintln!("{way}: {:.1?}", started.elapsed());
}

fn package_files(ending: &str) -> Vec<PathBuf> {
    let entries = repository_file("target/packages").read_dir().unwrap();
    let files = entries.map(|entry| entry.unwrap().path());
    files.filter(|file| file.to_str().unwrap().ends_with(ending)).collect()
}

/// Serves the npm packages as a registry would.
fn npm_registry(user: &User) -> WebServer {
    let site = user.path("registry");
    for archive in package_files(".tgz") {
        let mut tar = user.project.command("tar");
        let manifest = run(tar.arg("-xOf").arg(&archive).arg("package/package.json"));
        let mut manifest: Value = serde_json::from_str(&manifest).unwrap();

        let folder = manifest["name"].as_str().unwrap().replace('/', "%2f");
        manifest["dist"] = json!({ "tarball": format!("{{origin}}/{folder}/package.tgz") });
        let page = json!({
            "name": manifest["name"],
            "dist-tags": { "latest": VERSION },
            "versions": { VERSION: manifest },
        });
        user.project.write(site.join(&folder).join("index.html"), page.to_string());
        std::fs::copy(archive, site.join(folder).join("package.tgz")).unwrap();
    }
    WebServer::of(site)
}

#[test]
fn uvx_installs_a_program_that_outlasts_its_cache() {
    let install = "uv tool run --no-index --find-links ~/packages workgate install";
    install_and_work(&new_user(), "uvx", install, "uv cache clean && rm -r ~/packages");
}

#[test]
fn pipx_installs_a_program_that_outlasts_its_environment() {
    let install = "pipx install ~/packages/*.whl && workgate install";
    install_and_work(&new_user(), "pipx", install, "pipx uninstall workgate");
}

#[test]
fn npx_installs_a_program_that_outlasts_its_cache_and_needs_no_node() {
    let mut user = new_user();
    let registry = npm_registry(&user);
    user.variables.push(("npm_config_registry", registry.url("")));
    install_and_work(&user, "npx", "npx --yes workgate install", "rm -r ~/.npm ~/packages");
}

#[test]
fn the_launcher_passes_on_streams_and_exit_codes_and_says_what_is_missing() {
    let mut user = new_user();
    let registry = npm_registry(&user);
    user.variables.push(("npm_config_registry", registry.url("")));
    user.does("npm install --global --prefix ~/.local workgate");

    assert_eq!(user.terminal("workgate run -c 'exit 7'").status.code(), Some(7));
    let mut server = Server::start(user.command("workgate").arg("serve"));
    assert_eq!(server.tools().as_array().unwrap().len(), 35);
    let launcher = server.process().id();
    user.does(&format!("kill {launcher}"));
    assert!(server.process().wait().unwrap().success(), "the program has shut down in order");

    let refusal = user.terminal("rm -r ~/.local/lib/node_modules/workgate/node_modules; workgate");
    assert_has(text(&refusal.stderr), "the package @workgate/linux-");
}

#[test]
fn the_wheels_program_needs_no_glibc_after_2_28() {
    let (project, wheel) = (Project::new(&[]), package_files(".whl").remove(0));
    assert_has(wheel.to_str().unwrap(), "manylinux_2_28");
    run(project.command("python3").args(["-m", "zipfile", "--extract"]).arg(wheel).arg("."));

    let program = std::fs::read(project.path(format!("workgate-{VERSION}.data/scripts/workgate")));
    let (program, symbol_version) = (program.unwrap(), Regex::new(r"GLIBC_2\.(\d+)").unwrap());
    let minors =
        symbol_version.captures_iter(&program).map(|found| text(&found[1]).parse().unwrap());
    let newest: u32 = minors.max().unwrap();
    assert!(newest <= 28, "it needs glibc 2.{newest}");
}

/// Only root could install the package, so the user unpacks it. Apt says if it could be installed.
#[test]
fn the_deb_holds_a_program_that_installs_itself() {
    let user = new_user();
    let mut package = user.project.command(repository_file("desktop/package"));
    run(package.arg(PROGRAM).arg(fixture("app-shipped")).arg(user.path("packages")));
    assert_has(user.does("apt-get install --simulate ~/packages/*.deb"), "Inst workgate");

    let install = "dpkg-deb -x ~/packages/*.deb ~/root && ~/root/usr/bin/workgate install";
    install_and_work(&user, "deb", install, "rm -r ~/packages");
}

/// This builds the last commit, and takes minutes. Rust is needed only until it is built.
#[test]
fn cargo_installs_from_a_git_url() {
    let user = new_user();
    let in_checkout = |program| {
        let mut command = std::process::Command::new(program);
        command.current_dir(repository_file(""));
        command
    };
    let clone =
        |to: &Path| run(in_checkout("git").args(["clone", "--bare", "--no-local", "."]).arg(to));
    clone(&user.path("workgate.git"));
    let sources = run(in_checkout("cargo").args(["vendor", "--locked"]).arg(user.path("crates")));
    user.project.write(user.path(".cargo/config.toml"), sources);

    let install = "PATH=~/.tools/hidden-rust/bin:$PATH \
        cargo install --locked --git file://$HOME/workgate.git workgate && workgate install";
    install_and_work(&user, "cargo", install, "rm -r ~/crates ~/.cargo/git");
}
