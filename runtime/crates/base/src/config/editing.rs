//! Lets the desktop app show and change `config.toml`, while keeping the user's comments.

use std::path::Path;

use clap::{Arg, ArgAction, Args};
use toml_edit::{DocumentMut, Item, TableLike, Value};
use workgate_ipc_proto::Setting;

use super::{
    BoundedNumber, Config, Home, SettingsLayer, UserPath, WORKSPACES_KEY, create_private_folder,
    list_editing, read_text, rewrite,
};
use crate::error::{Error, Result};

/// Lists every setting with the value that the file gives it: in the section of `workspace`, or
/// at the top of the file if no workspace is named.
pub fn describe(home: &Home, workspace: Option<&str>) -> Result<Vec<Setting>> {
    let file = home.settings_file();
    let document = parse_toml(&read_text(&file)?).map_err(|error| error.within(file.display()))?;
    let section = workspace.and_then(|root| workspace_section(&document, root));

    let mut settings = Vec::new();
    for flag in setting_flags().get_arguments() {
        let mut setting = describe_flag(flag);
        let global = document.get(&setting.key);
        let own = match workspace {
            Some(_) => section.and_then(|section| section.get(setting.key.as_str())),
            None => global,
        };
        setting.is_set = own.is_some();
        setting.values = own.map(texts_of).unwrap_or_default();
        if let Some(global) = global.filter(|_| workspace.is_some()) {
            setting.inherited = texts_of(global);
        }
        settings.push(setting);
    }
    Ok(settings)
}

/// Returns the entries that texts stand for. As in a flag, commas separate them, but not those that
/// may be a part of a path or of a glob's braces.
pub fn split_entries(key: &str, texts: &[String]) -> Vec<String> {
    let takes_commas = flag_of(key)
        .is_some_and(|flag| flag.get_value_delimiter().is_some() && !takes(&flag, "PATH"));

    let mut entries = Vec::new();
    for text in texts {
        if takes_commas && !text.contains('{') {
            let parts = text.split(',').map(str::trim).filter(|part| !part.is_empty());
            entries.extend(parts.map(str::to_owned));
        } else {
            entries.push(text.clone());
        }
    }
    entries
}

/// Sets a key in the section of `workspace`, or at the top of the file if no workspace is named.
/// `None` removes the key. A value that would stop Workgate from starting is refused.
pub fn change(
    home: &Home,
    workspace: Option<&str>,
    key: &str,
    values: Option<&[String]>,
) -> Result<()> {
    let value = values.map(|values| toml_value_for(key, values)).transpose()?;

    create_private_folder(home.path())?;
    rewrite(&home.settings_file(), |text| change_text(text, workspace, key, value))?;
    Ok(())
}

/// Parses TOML into a document that can be edited without losing its comments and layout.
pub fn parse_toml(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|cause: toml_edit::TomlError| {
        Error::invalid(
            cause.to_string().trim_end(),
            "Correct the TOML syntax. Nothing was changed.",
        )
    })
}

/// Returns the table with this name in `parent`. A missing table is created, but its header is
/// written to the file only once it holds a value.
pub fn get_or_create_table<'a>(
    parent: &'a mut dyn TableLike,
    name: &str,
) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        let mut table = toml_edit::Table::new();
        table.set_implicit(true);
        parent.insert(name, table.into());
    }
    parent.get_mut(name).and_then(Item::as_table_like_mut).ok_or_else(|| {
        Error::invalid(format!("`{name}` is not a table"), "Correct it. Nothing was changed.")
    })
}

/// Describes a setting as it is while the file says nothing about it.
fn describe_flag(flag: &Arg) -> Setting {
    let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
    let choices: Vec<String> = flag
        .get_possible_values()
        .into_iter()
        .filter(|choice| !choice.is_hide_set())
        .map(|choice| choice.get_name().to_owned())
        .collect();

    // Clap does not know the defaults, so they are read from the help. A boolean's help names no
    // default, as it is always false.
    let default = match help.split_once("[default: ") {
        Some((_, rest)) => Some(rest.trim_end_matches(']').to_owned()),
        None => choices.iter().find(|choice| *choice == "false").cloned(),
    };

    Setting {
        key: flag.get_long().unwrap_or_default().to_owned(),
        is_list: takes_list(flag),
        is_set: false,
        values: Vec::new(),
        inherited: Vec::from_iter(default),
        help,
        choices,
    }
}

/// Returns the text of `config.toml` with the key set to `value`, or removed if that is `None`.
fn change_text(
    text: &str,
    workspace: Option<&str>,
    key: &str,
    value: Option<Value>,
) -> Result<String> {
    let mut document = parse_toml(text)?;
    let table: &mut dyn TableLike = match workspace {
        Some(root) => {
            let name = section_name(&document, root);
            let sections = get_or_create_table(document.as_table_mut(), WORKSPACES_KEY)?;
            get_or_create_table(sections, &name)?
        }
        None => document.as_table_mut(),
    };

    let Some(mut new_value) = value else {
        return Ok(remove_key(text, workspace, key).unwrap_or_else(|| text.to_owned()));
    };
    if let Some(old_value) = table.get_mut(key).and_then(Item::as_value_mut) {
        if let (Value::Array(old), Value::Array(new)) = (&*old_value, &mut new_value) {
            *new = list_editing::with_entries(old, new);
        }
        // The decor is the spacing around the value and the comment after it.
        *new_value.decor_mut() = old_value.decor().clone();
        *old_value = new_value;
    } else {
        table.insert(key, new_value.into());
    }

    let changed = document.to_string();
    Config::parse(&changed, SettingsLayer::default())?;
    Ok(changed)
}

/// Returns the text without the key and its value, or `None` if the key is not there. It cuts out
/// their bytes, since removing a key with `toml_edit` would take the comments above it along.
fn remove_key(text: &str, workspace: Option<&str>, key: &str) -> Option<String> {
    let document = toml_edit::Document::parse(text).ok()?;
    let table = match workspace {
        Some(root) => workspace_section(&document, root)?,
        None => document.as_item(),
    };
    let (name, value) = table.as_table_like()?.get_key_value(key)?;
    let before = &text[..name.span()?.start];
    let after = &text[value.span()?.end..];

    if table.is_inline_table() {
        let after = after.trim_start();
        let after = after.strip_prefix(',').unwrap_or(after);
        return Some([before, after].concat());
    }

    // The whole line goes, except for the comments inside a list and at its end.
    let list = text[value.span()?].parse::<Value>().ok();
    let comments = list.as_ref().and_then(Value::as_array).map(list_editing::comments_in);
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let after = after.trim_start_matches([' ', '\t']);
    let after = after.strip_prefix('\n').unwrap_or(after);
    Some([&before[..line_start], &comments.unwrap_or_default(), after].concat())
}

/// Converts the texts that the desktop's page sends into a valid value for the setting. They stay
/// strings if the setting accepts those, and otherwise become numbers or booleans.
fn toml_value_for(key: &str, texts: &[String]) -> Result<Value> {
    let flag = flag_of(key);
    if flag.as_ref().is_some_and(|flag| takes(flag, "PORT")) {
        for text in texts {
            let port = text.parse::<BoundedNumber<1, 65_535>>();
            port.map_err(|cause| Error::invalid(format!("{key}: {cause}"), "Give a port."))?;
        }
    }

    let convert_and_check = |convert: fn(&str) -> Value| -> Result<Value> {
        let value: Value = match texts {
            [only] if !flag.as_ref().is_some_and(takes_list) => convert(only),
            _ => texts.iter().map(|text| convert(text)).collect(),
        };
        let line = format!("{} = {value}", toml_edit::Key::new(key));
        Config::parse(&line, SettingsLayer::default())?;
        Ok(value)
    };
    convert_and_check(string_value).or_else(|_| convert_and_check(number_or_boolean_value))
}

fn string_value(text: &str) -> Value {
    Value::from(text)
}

/// Reads the text as an integer or a boolean. Any other text stays a string.
fn number_or_boolean_value(text: &str) -> Value {
    match text.parse::<Value>() {
        Ok(value @ (Value::Integer(_) | Value::Boolean(_))) => value,
        _ => string_value(text),
    }
}

/// The section of the workspace at `root`, if the file has one.
fn workspace_section<'a>(document: &'a toml_edit::Table, root: &str) -> Option<&'a Item> {
    document.get(WORKSPACES_KEY)?.get(section_name(document, root))
}

/// The name of the section for the workspace at `root`. The user may have spelt it with `~` or
/// through a link. If there is no such section yet, the name is `root` itself.
fn section_name(document: &toml_edit::Table, root: &str) -> String {
    if let Some(sections) = document.get(WORKSPACES_KEY).and_then(Item::as_table_like) {
        for (name, _) in sections.iter() {
            if resolves_to(name, root) {
                return name.to_owned();
            }
        }
    }
    root.to_owned()
}

/// Whether a folder, as the user has spelt it, has the real path `root`.
fn resolves_to(folder: &str, root: &str) -> bool {
    let Ok(UserPath(path)) = folder.parse::<UserPath>() else {
        return false;
    };
    dunce::canonicalize(path).is_ok_and(|real| real == Path::new(root))
}

/// The item's value as the desktop shows it: one text, or one for each element of an array.
fn texts_of(item: &Item) -> Vec<String> {
    match item.as_value() {
        Some(Value::Array(values)) => values.iter().map(text_of).collect(),
        Some(value) => vec![text_of(value)],
        None => Vec::new(),
    }
}

/// The value as text, without quotes, surrounding space or comments.
fn text_of(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => value.clone().decorated("", "").to_string(),
    }
}

/// A command with a flag for each setting. A flag's long name is the setting's key in the file.
fn setting_flags() -> clap::Command {
    SettingsLayer::augment_args(clap::Command::new("workgate"))
}

fn flag_of(key: &str) -> Option<Arg> {
    setting_flags().get_arguments().find(|flag| flag.get_long() == Some(key)).cloned()
}

/// Whether the flag's help calls its value by this name.
fn takes(flag: &Arg, value_name: &str) -> bool {
    flag.get_value_names().is_some_and(|names| names.iter().any(|name| name == value_name))
}

fn takes_list(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::Append)
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "the tests play the user")]
mod tests {
    use super::*;

    /// Changes a file that holds `before`. `setting` is the key and then its values. `after` is the
    /// expected text of the file, or a part of the expected error's message.
    #[track_caller]
    fn check(before: &str, workspace: Option<&str>, setting: &[&str], after: Result<&str, &str>) {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        std::fs::write(home.settings_file(), before).unwrap();
        let values: Vec<_> = setting[1..].iter().map(ToString::to_string).collect();

        let outcome = change(&home, workspace, setting[0], (!values.is_empty()).then_some(&values));
        assert_eq!(std::fs::read_to_string(home.settings_file()).unwrap(), after.unwrap_or(before));
        match after {
            Err(part) => assert!(outcome.unwrap_err().message.contains(part)),
            Ok(_) => {
                let settings = describe(&home, workspace).unwrap();
                let described = settings.iter().find(|found| found.key == setting[0]).unwrap();
                assert_eq!(described.values, values);
            }
        }
    }

    #[test]
    fn a_change_keeps_comments_line_ends_and_the_bom() {
        let before = "\u{feff}# mine\r\ntier = 'full' # why\r\n\nbudget = 500\r\n";
        let after = "\u{feff}# mine\r\ntier = \"standard\" # why\r\n\nbudget = 500\r\n";
        check(before, None, &["tier", "standard"], Ok(after));
        check(before, None, &["tier"], Ok("\u{feff}# mine\r\n# why\r\n\nbudget = 500\r\n"));
    }

    #[test]
    fn the_comments_inside_a_list_outlast_its_entries() {
        let before = "pass-env = [ # all\n  # first\n  'A', # why A\n  'B' # why B\n]\n";
        let changed = |values: &[&str], after| {
            check(before, None, &[&["pass-env"], values].concat(), Ok(after));
        };
        changed(
            &["A", "B", "C"],
            "pass-env = [ # all\n  # first\n  'A', # why A\n  'B', # why B\n  \"C\"\n]\n",
        );
        changed(&["B"], "pass-env = [ # all\n  # first\n  # why A\n  'B' # why B\n]\n");
        changed(&[], "# all\n# first\n# why A\n# why B\n");
    }

    #[test]
    fn a_list_on_one_line_stays_on_it() {
        let before = "host-port = [1, 2, 3]\n";
        check(before, None, &["host-port", "2", "4"], Ok("host-port = [2, 4]\n"));
        check(before, None, &["host-port", "3", "1"], Ok("host-port = [3, 1]\n"));
    }

    #[test]
    fn commas_separate_entries_but_not_in_braces_paths_or_commands() {
        let split = |key, text: &str| split_entries(key, &[text.to_owned()]);
        assert_eq!(split("tools-deny", "exec_command, git_*,"), ["exec_command", "git_*"]);
        assert_eq!(split("tools-deny", "git_{diff,status}"), ["git_{diff,status}"]);
        assert_eq!(split("hidden-path", "/a,b"), ["/a,b"]);
        assert_eq!(split("validation-stage", "t=tox -e a,b"), ["t=tox -e a,b"]);
    }

    #[test]
    fn a_value_gets_the_type_of_its_setting() {
        check("", None, &["host-port", "80", "81"], Ok("host-port = [80, 81]\n"));
        check("", None, &["tool-prefix", "7"], Ok("tool-prefix = \"7\"\n"));
        check(
            "",
            Some("/"),
            &["show-secrets", "true"],
            Ok("[workspace.\"/\"]\nshow-secrets = true\n"),
        );
    }

    #[test]
    fn a_bad_value_or_a_broken_file_changes_nothing() {
        check("", None, &["budget", "5"], Err("256 to 64000"));
        check("", None, &["budget", "16,000"], Err("256 to 64000"));
        check("", None, &["host-port", "0"], Err("1 to 65535"));
        check("tier = ", None, &["budget", "500"], Err("TOML parse error"));
    }
}
