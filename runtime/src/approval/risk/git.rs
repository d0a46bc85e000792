//! What git's own command line means. Git gets more attention than other programs, because it
//! alone may write to `.git`.

use super::CommandLine;

const OPTIONS_WITH_A_VALUE: [&str; 7] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"];

const HARMLESS_OPTIONS: [&str; 12] = [
    "-C",
    "-P",
    "-h",
    "-v",
    "--help",
    "--version",
    "--no-pager",
    "--no-advice",
    "--no-optional-locks",
    "--no-replace-objects",
    "--literal-pathspecs",
    "--icase-pathspecs",
];

const READERS: &str = "annotate archive blame cat-file check-attr check-ignore check-ref-format \
    cherry count-objects describe diff diff-files diff-index diff-tree difftool for-each-ref \
    format-patch fsck grep help log ls-files ls-remote ls-tree merge-base name-rev range-diff \
    rev-list rev-parse shortlog show show-branch show-ref status var verify-commit verify-tag \
    version whatchanged";

const WRITERS: &str = "add am apply bisect bundle checkout-index cherry-pick clean commit \
    commit-tree filter-branch gc hash-object merge merge-tree mergetool mv notes pack-refs prune \
    read-tree rebase reflog repack replace reset restore revert rm stage stash symbolic-ref tag \
    update-index update-ref write-tree";

/// These also record remotes and upstream branches in the configuration.
const CONFIGURERS: &str = "branch checkout clone config fetch init pull push remote \
    sparse-checkout submodule switch worktree";

/// Settings that name no program. `*` stands for one or more parts of the key.
const HARMLESS_SETTINGS: &str = "user.name user.email advice.* color.* push.* pull.rebase pull.ff \
    init.defaultbranch extensions.* index.sparse core.repositoryformatversion core.filemode \
    core.bare core.logallrefupdates core.ignorecase core.precomposeunicode core.symlinks \
    core.autocrlf core.eol core.worktree core.sparsecheckout core.sparsecheckoutcone \
    branch.*.remote branch.*.merge branch.*.rebase branch.*.pushremote branch.*.description \
    remote.*.url remote.*.pushurl remote.*.fetch remote.*.push remote.*.tagopt remote.*.prune \
    remote.*.mirror remote.*.promisor remote.*.partialclonefilter submodule.active \
    submodule.*.url submodule.*.active submodule.*.branch rerere.* status.* merge.ff \
    merge.conflictstyle fetch.prune rebase.autostash rebase.autosquash diff.algorithm \
    diff.renames commit.verbose core.quotepath core.safecrlf core.whitespace core.abbrev gc.auto \
    branch.sort tag.sort";

/// What a subcommand needs of `.git`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Read,
    Write,
    Configure,
}

/// `None` for an alias or an extension, which could do anything.
pub fn need(line: CommandLine<'_>) -> Option<Need> {
    let Some(place) = subcommand_place(line) else {
        return Some(Need::Read);
    };
    let groups = [(READERS, Need::Read), (WRITERS, Need::Write), (CONFIGURERS, Need::Configure)];
    let has_it = |names: &str| names.split(' ').any(|name| name == line.0[place]);
    groups.into_iter().find(|(names, _)| has_it(names)).map(|(_, need)| need)
}

pub fn makes_a_commit(line: CommandLine<'_>) -> bool {
    let is_one = |place: usize| ["commit", "revert", "cherry-pick"].contains(&&*line.0[place]);
    line.program() == "git" && subcommand_place(line).is_some_and(is_one)
}

/// The values of git's `-C` options, in order. None for another program.
pub fn folder_options(line: CommandLine<'_>) -> impl Iterator<Item = &str> {
    let end = subcommand_place(line).filter(|_| line.program() == "git").unwrap_or(0);
    line.0[..end].windows(2).filter(|pair| pair[0] == "-C").map(|pair| pair[1].as_str())
}

pub fn is_harmless_setting(key: &str, value: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let fits = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => key.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => key == pattern,
    };
    // `helper::address` names a transport program.
    let names_a_helper =
        value.split_once("::").is_some_and(|(start, _)| !start.contains(['/', '[']));
    HARMLESS_SETTINGS.split(' ').any(fits) && !names_a_helper
}

pub(super) fn subcommand_place(line: CommandLine<'_>) -> Option<usize> {
    let mut place = 1;
    while line.0.get(place)?.starts_with('-') {
        place += if OPTIONS_WITH_A_VALUE.contains(&line.0[place].as_str()) { 2 } else { 1 };
    }
    Some(place)
}

/// Whether an option before the subcommand changes git's configuration or where it looks.
pub(super) fn is_reconfigured(line: CommandLine<'_>) -> bool {
    let end = subcommand_place(line).unwrap_or(line.0.len());
    let is_harmless =
        |pair: &[String]| pair[0] == "-C" || HARMLESS_OPTIONS.contains(&pair[1].as_str());
    !line.0[..end].windows(2).all(is_harmless)
}

pub(super) fn is_harmless_variable(name: &str) -> bool {
    ["GIT_AUTHOR_", "GIT_COMMITTER_", "LC_"].iter().any(|start| name.starts_with(start))
        || ["LANG", "TZ"].contains(&name)
}

/// Whether `git config` is asked to store something that is not known to be harmless.
pub(super) fn stores_a_risky_setting(line: CommandLine<'_>, start: usize) -> bool {
    let operands: Vec<&str> = line.operands(start).collect();
    match operands[..] {
        ["edit" | "rename-section", ..] => true,
        ["get" | "list" | "unset", ..] => false,
        ["set", key, value] | [key, value] => !is_harmless_setting(key, value),
        _ => operands.len() > 2 || line.may_have("--edit") || line.may_have("-e"),
    }
}
