//! Interprets git's command line. Git gets more attention than other programs, because it alone
//! may write to `.git`.

use super::CommandLine;

/// The options before the subcommand that take the next word as their value.
const OPTIONS_WITH_A_VALUE: [&str; 7] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"];

/// The options before the subcommand that do not count as reconfiguring git.
const HARMLESS_OPTIONS: [&str; 11] = [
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

/// The subcommands of Git LFS that leave `.git` alone, except for its own folder there.
const READING_LFS_SUBCOMMANDS: &str = "env ls-files status track untrack version";

/// The subcommands of Git LFS that fetch, send or check out large files.
const WRITING_LFS_SUBCOMMANDS: &str = "checkout fetch pull push";

/// The reading subcommands that pass the work tree's files through their filters.
const FILTERING_SUBCOMMANDS: &str = "blame describe diff diff-files diff-index lfs ls-files status";

/// The subcommands that make a commit or a tag, and so may sign it.
const SIGNING_SUBCOMMANDS: &str = "am cherry-pick commit commit-tree merge pull rebase revert tag";

/// The options that take a value, for each subcommand that an option can make safe: the letters of
/// the short ones, and the names of the long ones.
const OPTIONS_OF_SUBCOMMANDS: [(&str, &str, &str); 6] = [
    ("checkout", "bB", "--conflict --orphan --pathspec-from-file"),
    ("clean", "e", "--exclude"),
    ("config", "ft", "--blob --comment --default --file --type --url --value"),
    ("push", "o", "--exec --push-option --receive-pack --recurse-submodules --repo"),
    ("rebase", "CXsx", "--empty --exec --onto --strategy --strategy-option --whitespace"),
    ("restore", "Us", "--conflict --inter-hunk-context --pathspec-from-file --source --unified"),
];

/// The settings that `-c` may give without that counting as reconfiguring git. Those that are
/// harmless to store would not all do, since one can turn a push into a forced one.
const HARMLESS_OVERRIDES: [&str; 7] = [
    "user.name=",
    "user.email=",
    "color.",
    "advice.",
    "core.quotepath=",
    "commit.gpgsign=",
    "init.defaultbranch=",
];

/// The variables that turn git to another repository, work tree or index.
const RELOCATING_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
];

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
    branch.sort tag.sort commit.gpgsign tag.gpgsign lfs.repositoryformatversion lfs.*.access \
    lfs.*.locksverify";

/// This is the access to `.git` that a subcommand needs. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum GitDirAccess {
    #[default]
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
    let is_among_lfs = |subcommands: &str| {
        let is_next = |name| line.0.get(index + 1).is_some_and(|next| next == name);
        is_among("lfs") && subcommands.split(' ').any(is_next)
    };
    if is_among(READING_SUBCOMMANDS) || is_among_lfs(READING_LFS_SUBCOMMANDS) {
        Some(GitDirAccess::Read)
    } else if is_among(WRITING_SUBCOMMANDS) || is_among_lfs(WRITING_LFS_SUBCOMMANDS) {
        Some(GitDirAccess::Write)
    } else if is_among(CONFIGURING_SUBCOMMANDS) {
        Some(GitDirAccess::Configure)
    } else {
        None
    }
}

/// Returns the subcommand of a git command. Another program's line has none.
pub fn subcommand(line: CommandLine<'_>) -> Option<&str> {
    let index = subcommand_index(line).filter(|_| line.program() == "git")?;
    Some(&line.0[index])
}

/// Whether the line is a `git commit`, `git revert` or `git cherry-pick`.
pub fn makes_a_commit(line: CommandLine<'_>) -> bool {
    has_subcommand_among(line, "commit revert cherry-pick")
}

/// Whether the command may move or remove the folder of a worktree or a submodule.
pub fn moves_work_trees(line: CommandLine<'_>) -> bool {
    let subcommands = ["mv", "rm", "submodule deinit", "worktree move", "worktree remove"];
    subcommands.iter().any(|subcommand| line.index_after_subcommand(subcommand).is_some())
}

/// Whether the line reads files through filters such as Git LFS, which keeps what it has read.
pub fn runs_filters(line: CommandLine<'_>) -> bool {
    has_subcommand_among(line, FILTERING_SUBCOMMANDS)
}

/// Returns the setting that decides whether the line signs what it makes, if it makes anything.
pub fn signing_setting(line: CommandLine<'_>) -> Option<&'static str> {
    let is_tag = subcommand(line) == Some("tag");
    let setting = if is_tag { "tag.gpgsign" } else { "commit.gpgsign" };
    has_subcommand_among(line, SIGNING_SUBCOMMANDS).then_some(setting)
}

/// Whether the line may ask for a signature itself.
pub fn has_signing_option(line: CommandLine<'_>) -> bool {
    let is_tag = subcommand(line) == Some("tag");
    let options: &[&str] =
        if is_tag { &["-s", "-u", "--sign", "--local-user"] } else { &["-S*", "--gpg-sign"] };
    options.iter().any(|option| line.may_have(option))
}

/// Whether git is told where its repository or index is, by an option or by one of the variables.
pub fn is_relocated(line: CommandLine<'_>, is_set: impl Fn(&str) -> bool) -> bool {
    let options = &line.0[..subcommand_index(line).unwrap_or(line.0.len())];
    let relocates =
        |word: &String| word.starts_with("--git-dir") || word.starts_with("--work-tree");
    options.iter().any(relocates) || RELOCATING_VARIABLES.into_iter().any(is_set)
}

/// Whether an operand is the address of a repository on another machine.
pub fn is_remote_url(word: &str) -> bool {
    let is_ssh_login = word
        .split_once(':')
        .is_some_and(|(login, _)| login.contains('@') && !login.contains(['/', '{']));
    is_ssh_login || (word.contains("://") && !word.starts_with("file:"))
}

/// Returns the key and value that a `git config` stores.
pub fn stored_setting(line: CommandLine<'_>) -> Option<(String, String)> {
    let start = line.index_after_subcommand("config").filter(|_| line.program() == "git")?;
    match line.operands(start).collect::<Vec<_>>()[..] {
        ["set", key, value] | [key, value] => Some((key.to_owned(), value.to_owned())),
        _ => None,
    }
}

/// Returns the words with the values of options taken out, so that no value is read as options. In
/// `git clean -fe -n` and in `git clean -fevenv`, nothing asks for a dry run.
///
/// The number of words stays the same. Another program's words are returned as they are.
pub fn without_option_values(words: &[String]) -> Vec<String> {
    let line = CommandLine(words);
    let mut words = words.to_vec();
    let known = OPTIONS_OF_SUBCOMMANDS.iter().find(|(name, ..)| subcommand(line) == Some(name));
    let (Some((_, letters, names)), Some(index)) = (known, subcommand_index(line)) else {
        return words;
    };

    let is_config = subcommand(line) == Some("config");
    let mut is_value = false;
    let mut is_past_key = false;
    for word in &mut words[index + 1..] {
        if is_past_key {
            // Whatever follows the key of a setting is a value.
            *word = word.trim_start_matches('-').to_owned();
        } else if std::mem::take(&mut is_value) {
            // The name of a new branch is also an operand, and cannot begin with a dash.
            if word.starts_with('-') || !letters.contains('b') {
                "-".clone_into(word);
            }
        } else if word == "--" {
            break;
        } else if word.starts_with("--") {
            is_value = names.split(' ').any(|name| name.starts_with(word.as_str()));
        } else if word.starts_with('-')
            && let Some(at) = word.find(|letter| letters.contains(letter))
        {
            is_value = at + 1 == word.len();
            word.truncate(at + 1);
        } else {
            is_past_key = is_config && word.contains('.');
        }
    }
    words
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
    let mut options = line.0[1..options_end].iter();
    while let Some(option) = options.next() {
        let is_harmless = match option.as_str() {
            "-C" => options.next().is_some(),
            "-c" => options.next().is_some_and(|setting| {
                HARMLESS_OVERRIDES.iter().any(|key| setting.to_ascii_lowercase().starts_with(key))
            }),
            other => HARMLESS_OPTIONS.contains(&other),
        };
        if !is_harmless {
            return true;
        }
    }
    false
}

/// Whether an environment variable is known not to make git run a program.
pub fn is_harmless_variable(name: &str) -> bool {
    ["GIT_AUTHOR_", "GIT_COMMITTER_", "LC_"].iter().any(|prefix| name.starts_with(prefix))
        || ["LANG", "TZ", "GIT_LFS_SKIP_SMUDGE", "HUSKY", "SKIP"].contains(&name)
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

fn has_subcommand_among(line: CommandLine<'_>, subcommands: &str) -> bool {
    subcommand(line).is_some_and(|own| subcommands.split(' ').any(|name| name == own))
}
