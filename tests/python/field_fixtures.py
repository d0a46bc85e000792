"""Downloads what tests/corpora/field.txt lists, and lays the packages out as static registries.

It also installs the npm dependencies that each folder in NODE locks, in tools/node.

Usage: field_fixtures.py LIST NODE FOLDER
"""

import atexit
import base64
import functools
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from pathlib import Path

DEBIAN_SOURCES = "deb-src http://deb.debian.org/debian bookworm main\n"


def run(*words: object, cwd: Path) -> None:
    subprocess.run([str(word) for word in words], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def fetch(url: str) -> bytes:
    with urllib.request.urlopen(url) as response:
        return response.read()


def write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


@functools.cache
def apt_for_sources() -> list[str]:
    """Lists Debian's sources apart from the system's own lists. Returns the apt-get to use."""
    state = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, state)
    write(state / "sources.list", DEBIAN_SOURCES.encode())
    (state / "apt/partial").mkdir(parents=True)
    options = {
        "Dir::Etc::sourcelist": state / "sources.list",
        "Dir::Etc::sourceparts": "-",
        "Dir::State::lists": state / "apt",
        "Dir::Cache::pkgcache": "",
        "Dir::Cache::srcpkgcache": "",
        "APT::Sandbox::User": "root",
    }
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in options.items())]
    run(*apt, "update", cwd=state)
    return apt


def download(role: str, registry: str, name: str, version: str, scratch: Path) -> Path:
    """Returns the package's archive, which is the only file of its kind in `scratch`."""
    if registry == "npm":
        run("npm", "pack", "--silent", f"{name}@{version}", cwd=scratch)
    elif registry == "pypi":
        form = ["--no-binary", name] if role == "project" else []
        pip = [sys.executable, "-m", "pip", "download", "-q", "--disable-pip-version-check"]
        run(*pip, "--no-deps", *form, f"{name}=={version}", cwd=scratch)
    elif registry == "cargo":
        url = f"https://static.crates.io/crates/{name}/{name}-{version}.crate"
        write(scratch / "package.crate", fetch(url))
    else:
        source = [*apt_for_sources(), "source", "--download-only", "--tar-only"]
        run(*source, f"{name}={version}", cwd=scratch)
        return next(scratch.glob("*.orig.tar.*z"))
    return next(scratch.iterdir())


def unpack(archive: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    run("tar", "--strip-components=1", "--no-same-owner", "-xf", archive, cwd=folder)


def add_tool(archive: Path, name: str, tools: Path) -> None:
    (tools / "bin").mkdir(parents=True, exist_ok=True)
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            member = next(path for path in wheel.namelist() if path.endswith(f"/scripts/{name}"))
            write(tools / "bin" / name, wheel.read(member))
        (tools / "bin" / name).chmod(0o755)
        return

    unpack(archive, tools / name)
    for program, path in json.loads((tools / name / "package.json").read_text())["bin"].items():
        (tools / name / path).chmod(0o755)
        (tools / "bin" / program).symlink_to(Path("..", name, path))


def add_node_modules(manifests: Path, folder: Path) -> None:
    shutil.copytree(manifests, folder)
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", cwd=folder)


def add_npm_package(archive: Path, name: str, version: str, site: Path) -> None:
    with tarfile.open(archive) as tar:
        member = next(path for path in tar.getnames() if path.split("/")[1:] == ["package.json"])
        manifest = json.load(tar.extractfile(member))

    content = archive.read_bytes()
    write(site / "npm" / name / "-" / archive.name, content)
    # The server puts its own address in place of {origin}.
    manifest["dist"] = {
        "tarball": f"{{origin}}/npm/{name}/-/{archive.name}",
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode(),
    }
    page = {
        "name": name,
        "dist-tags": {"latest": version},
        "versions": {version: manifest},
        "time": {version: "2020-01-01T00:00:00Z"},
    }
    write(site / "npm" / name / "index.html", json.dumps(page).encode())


def add_wheel(archive: Path, name: str, _version: str, site: Path) -> None:
    folder = site / "pypi" / name.lower()
    write(folder / archive.name, archive.read_bytes())
    write(folder / "index.html", f'<a href="{archive.name}">{archive.name}</a>'.encode())


def add_crate(archive: Path, name: str, version: str, site: Path) -> None:
    path = f"{name[:2]}/{name[2:4]}/{name}"
    entries = fetch(f"https://index.crates.io/{path}").splitlines()
    entry = next(line for line in entries if json.loads(line)["vers"] == version)
    write(site / "cargo" / path, entry)
    write(site / "crates" / name / version / "download", archive.read_bytes())
    write(site / "cargo/config.json/index.html", b'{"dl": "{origin}/crates"}')


def add_go_module(project: Path, version: str, site: Path) -> None:
    module = (project / "go.mod").read_text().split()[1]
    escaped = "".join(f"!{letter.lower()}" if letter.isupper() else letter for letter in module)
    folder = site / "go" / escaped / "@v"
    write(folder / "list", version.encode())
    write(folder / f"{version}.info", json.dumps({"Version": version}).encode())
    write(folder / f"{version}.mod", (project / "go.mod").read_bytes())
    with zipfile.ZipFile(folder / f"{version}.zip", "w") as archive:
        for file in [project / "go.mod", *project.rglob("*.go")]:
            archive.write(file, f"{module}@{version}/{file.relative_to(project)}")


def add_gem(project: Path, site: Path) -> None:
    (site / "ruby/gems").mkdir(parents=True)
    gem = site / "ruby/gems/sync-0.5.0.gem"
    run("gem", "build", "--silent", "sync.gemspec", "-o", gem, cwd=project)
    run("gem", "generate_index", "--silent", cwd=site / "ruby")


def main(listing: Path, node: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    site = folder / "site"
    add_package = {"npm": add_npm_package, "pypi": add_wheel, "cargo": add_crate}

    entries = [line.split() for line in listing.read_text().splitlines() if line[0] != "#"]
    for role, registry, name, version in entries:
        with tempfile.TemporaryDirectory() as scratch:
            archive = download(role, registry, name, version, Path(scratch))
            if role == "project":
                unpack(archive, folder / "projects" / name)
            elif role == "tool":
                add_tool(archive, name, folder / "tools")
            else:
                add_package[registry](archive, name, version, site)

    for manifests in node.iterdir():
        add_node_modules(manifests, folder / "tools/node" / manifests.name)
    add_go_module(folder / "projects/golang-toml", "v1.2.0", site)
    add_gem(folder / "projects/ruby-sync", site)


main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]).resolve())
