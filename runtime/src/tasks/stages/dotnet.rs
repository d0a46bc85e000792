//! Finds the validation stages of a .NET solution or project.

use workgate_workspace::WorkspacePath;

use super::toolchain::{Check, Links, PackageFolder, Toolchain};

pub const DOTNET: Toolchain = Toolchain {
    manifests: &["*.sln", "*.slnx", "*.csproj", "*.fsproj", "*.vbproj"],
    extensions: &["cs", "fs", "vb"],
    checks,
    is_part_of,
    links,
    cannot_run: &["NU1301", "NETSDK1045", "A compatible .NET SDK was not found"],
    // For a project without tests, `dotnet test` prints nothing.
    no_tests: &[""],
    ..Toolchain::PLAIN
};

/// The file is named, because `dotnet` refuses to choose in a folder with several.
fn checks(folder: &PackageFolder<'_>) -> Vec<Check> {
    let file = format!("./{}", main_manifest(folder));
    vec![
        Check::usual("build", "dotnet build --nologo").with(&file),
        Check::usual("test", "dotnet test --nologo --no-build").with(file),
    ]
}

fn is_part_of(folder: &PackageFolder<'_>, outer: &PackageFolder<'_>) -> bool {
    let solution = main_manifest(outer);
    solution.contains(".sln") && files_named_in(outer, &solution).contains(&main_manifest(folder))
}

/// One project refers to another by the path of its file.
fn links(folder: &PackageFolder<'_>) -> Links {
    let name = main_manifest(folder);
    Links { dependencies: files_named_in(folder, &name), name: Some(name) }
}

/// Returns the name of the folder's solution, or else of its project.
fn main_manifest(folder: &PackageFolder<'_>) -> String {
    let is_here = |path: &&WorkspacePath| {
        DOTNET.has_manifest(path) && path.parent().as_ref() == Some(folder.path)
    };
    let names = folder.files().filter(is_here).map(|path| String::from_utf8_lossy(path.name()));
    names.min_by_key(|name| name.ends_with("proj")).unwrap_or_default().into_owned()
}

fn files_named_in(folder: &PackageFolder<'_>, manifest: &str) -> Vec<String> {
    let text = folder.read(manifest);
    let names = text.split(['"', '\\', '/']).filter(|name| name.ends_with("proj"));
    names.map(str::to_owned).collect()
}
