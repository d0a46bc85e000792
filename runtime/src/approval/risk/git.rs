//! Interprets git's command line. Git gets more attention than other programs, because it alone
//! may write to `.git`.

use super::CommandLine;

/// The options before the subcommand that take the next word as their value.
const OPTIONS_WITH_A_VALUE: [&str; 7] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"];

/// The options before the subcommand that do not count as reconfiguring git.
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

/// The subcommands that only read `.git`.
const READING_SUBCOMMANDS: &str = "annotate archive blame cat-file check-attr check-ignore \
    check-ref-format cherry count-objects describe diff diff-files diff-index diff-tree difftool \
    for-each-ref format-patch fsck grep help log ls-files ls-remote ls-tree merge-base name-rev \
    range-diff rev-list rev-parse shortlog show show-branch show-ref status var verify-commit \
    verify-tag version whatchanged";

/// The subcommands that write to `.git`, but not to its configuration.
const WRITING_SUBCOMMANDS: &str = "add am apply bisect bundle checkout-index cherry-pick clean \
    commit commit-tree filter-branch gc hash-object merge merge-tree mergetool mv notes pack-refs \
    prune read-tree rebase reflog repack replace reset restore revert rm stage stash symbolic-ref \
    tag update-index update-ref write-tree";

/// The subcommands that also write the configuration, where they record remotes and upstream
/// branches.
const CONFIGURING_SUBCOMMANDS: &str = "branch checkout clone config fetch init pull push remote \
    sparse-checkout submodule switch worktree";

/// The settings that cannot name a program. `*` stands for one or more parts of the key.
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

/// This is the access to `.git` that a subcommand needs. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GitDirAccess {
    Read,
    Write,
    Configure,
}

/// Returns the access that a git command needs, or `None` if its subcommand is unknown. That is an
/// alias or an extension, which could do anything.
pub fn required_access(line: CommandLine<'_>) -> Option<GitDirAccess> {
    let Some(index) = subcommand_index(line) else {
        return Some(GitDirAccess::Read);
    };

    let is_among = |subcommands: &str| subcommands.split(' ').any(|name| name == line.0[index]);
    if is_among(READING_SUBCOMMANDS) {
        Some(GitDirAccess::Read)
    } else if is_among(WRITING_SUBCOMMANDS) {
        Some(GitDirAccess::Write)
    } else if is_among(CONFIGURING_SUBCOMMANDS) {
        Some(GitDirAccess::Configure)
    } else {
        None
    }
}

/// Whether the line is a `git commit`, `git revert` or `git cherry-pick`.
pub fn makes_a_commit(line: CommandLine<'_>) -> bool {
    let is_committing_subcommand =
        |index: usize| matches!(line.0[index].as_str(), "commit" | "revert" | "cherry-pick");
    line.program() == "git" && subcommand_index(line).is_some_and(is_committing_subcommand)
}

/// Returns the values of git's `-C` options, in order. Another program's line yields nothing.
pub fn folder_options(line: CommandLine<'_>) -> impl Iterator<Item = &str> {
    let options_end = match subcommand_index(line) {
        Some(index) if line.program() == "git" => index,
        _ => 0,
    };
    line.0[..options_end].windows(2).filter(|pair| pair[0] == "-C").map(|pair| pair[1].as_str())
}

/// Whether a setting is known not to make git run a program.
pub fn is_harmless_setting(key: &str, value: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let matches_key = |pattern: &str| match pattern.split_once('*') {
        Some((prefix, suffix)) => {
            key.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix))
        }
        None => key == pattern,
    };

    // A URL of the form `helper::address` names a transport program. After a `/` or a `[`, the
    // colons are only part of a path or of an IPv6 address.
    let names_a_helper =
        value.split_once("::").is_some_and(|(helper, _)| !helper.contains(['/', '[']));

    HARMLESS_SETTINGS.split(' ').any(matches_key) && !names_a_helper
}

/// Returns the index of the first word after git's own options, if there is such a word.
pub(super) fn subcommand_index(line: CommandLine<'_>) -> Option<usize> {
    let mut index = 1;
    while line.0.get(index)?.starts_with('-') {
        let takes_value = OPTIONS_WITH_A_VALUE.contains(&line.0[index].as_str());
        index += if takes_value { 2 } else { 1 };
    }
    Some(index)
}

/// Whether an option before the subcommand changes git's configuration or where it looks.
pub(super) fn is_reconfigured(line: CommandLine<'_>) -> bool {
    let options_end = subcommand_index(line).unwrap_or(line.0.len());
    // Each word is judged together with the word before it, since it may be the value of `-C`.
    let is_harmless =
        |pair: &[String]| pair[0] == "-C" || HARMLESS_OPTIONS.contains(&pair[1].as_str());
    !line.0[..options_end].windows(2).all(is_harmless)
}

/// Whether an environment variable is known not to make git run a program.
pub(super) fn is_harmless_variable(name: &str) -> bool {
    ["GIT_AUTHOR_", "GIT_COMMITTER_", "LC_"].iter().any(|prefix| name.starts_with(prefix))
        || ["LANG", "TZ"].contains(&name)
}

/// Whether `git config` is asked to store something that is not known to be harmless. `start` is
/// the index of the word after `config`.
pub(super) fn stores_a_risky_setting(line: CommandLine<'_>, start: usize) -> bool {
    let operands: Vec<&str> = line.operands(start).collect();
    match operands[..] {
        ["edit" | "rename-section", ..] => true,
        ["get" | "list" | "unset", ..] => false,
        ["set", key, value] | [key, value] => !is_harmless_setting(key, value),
        _ => operands.len() > 2 || line.may_have("--edit") || line.may_have("-e"),
    }
}
