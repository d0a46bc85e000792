//! `config.toml` as the desktop shows and changes it, with the user's comments kept.

use std::path::Path;

use clap::{Arg, ArgAction, Args};
use toml_edit::{DocumentMut, Item, TableLike, Value};
use workgate_ipc_proto::Setting;

use super::{Config, Home, Layer, UserPath, create_private_folder, read_text, rewrite};
use crate::error::{Error, Result};

const SECTIONS: &str = "workspace";

/// Every setting, with what the workspace's section says of it, or else the top of the file.
pub fn describe(home: &Home, workspace: Option<&str>) -> Result<Vec<Setting>> {
    let file = home.settings_file();
    let document = parse_toml(&read_text(&file)?).map_err(|error| error.within(file.display()))?;
    let section = workspace.map(|root| {
        document.get(SECTIONS).and_then(|sections| sections.get(section_name(&document, root)))
    });

    let describe = |flag: &Arg| {
        let key = flag.get_long().unwrap_or_default();
        let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
        let choices = flag.get_possible_values().into_iter().filter(|each| !each.is_hide_set());
        let choices: Vec<_> = choices.map(|each| each.get_name().to_owned()).collect();
        let default = match help.split_once("[default: ") {
            Some((_, rest)) => Some(rest.trim_end_matches(']').to_owned()),
            None => choices.iter().find(|choice| *choice == "false").cloned(),
        };

        let global = document.get(key).map(texts_of);
        let (values, inherited) = match section {
            Some(section) => (section.and_then(|own| own.get(key)).map(texts_of), global),
            None => (global, None),
        };
        Setting {
            key: key.to_owned(),
            is_list: is_list(flag),
            values: values.unwrap_or_default(),
            inherited: inherited.unwrap_or_else(|| Vec::from_iter(default)),
            help,
            choices,
        }
    };
    Ok(flags().get_arguments().map(describe).collect())
}

/// With no values, the key is removed. A change that would stop the next start is refused.
pub fn change(home: &Home, workspace: Option<&str>, key: &str, values: &[String]) -> Result<()> {
    let value = (!values.is_empty()).then(|| value_for(key, values)).transpose()?;
    create_private_folder(home.path())?;
    rewrite(&home.settings_file(), |text| {
        let mut document = parse_toml(text)?;
        let table = match workspace {
            Some(root) => {
                let name = section_name(&document, root);
                table_in(table_in(document.as_table_mut(), SECTIONS)?, &name)?
            }
            None => document.as_table_mut(),
        };
        match (table.get_mut(key).and_then(Item::as_value_mut), value) {
            (Some(old), Some(mut new)) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            (None, Some(new)) => drop(table.insert(key, new.into())),
            (_, None) => return Ok(without_key(text, workspace, key)),
        }
        let changed = document.to_string();
        Config::parse(&changed, Layer::default()).map(|_| changed)
    })?;
    Ok(())
}

pub fn parse_toml(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|cause: toml_edit::TomlError| {
        Error::invalid(
            cause.to_string().trim_end(),
            "Correct the TOML syntax. Nothing was changed.",
        )
    })
}

/// Made if it is missing, and written only once it holds a value.
pub fn table_in<'a>(parent: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        let mut table = toml_edit::Table::new();
        table.set_implicit(true);
        parent.insert(name, table.into());
    }
    parent.get_mut(name).and_then(Item::as_table_like_mut).ok_or_else(|| {
        Error::invalid(format!("`{name}` is not a table"), "Correct it. Nothing was changed.")
    })
}

/// By its bytes, since `toml_edit` would take the comments above the key along.
fn without_key(text: &str, workspace: Option<&str>, key: &str) -> String {
    let remove = || {
        let document = toml_edit::Document::parse(text).ok()?;
        let table = match workspace {
            Some(root) => document.get(SECTIONS)?.get(section_name(&document, root))?,
            None => document.as_item(),
        };
        let (name, value) = table.as_table_like()?.get_key_value(key)?;
        let (mut start, mut end) = (name.span()?.start, value.span()?.end);
        if table.is_inline_table() {
            let rest = text[end..].trim_start();
            return Some([&text[..start], rest.strip_prefix(',').unwrap_or(rest)].concat());
        }
        start = text[..start].rfind('\n').map_or(0, |before| before + 1);
        end = text.len() - text[end..].trim_start_matches([' ', '\t']).len();
        Some([&text[..start], text[end..].strip_prefix('\n').unwrap_or(&text[end..])].concat())
    };
    remove().unwrap_or_else(|| text.to_owned())
}

/// The page sends text. It becomes a number or a switch where the setting takes one.
fn value_for(key: &str, texts: &[String]) -> Result<Value> {
    let is_list = flags().get_arguments().any(|flag| flag.get_long() == Some(key) && is_list(flag));
    let checked = |read: fn(&String) -> Value| {
        let value = if is_list { texts.iter().map(read).collect() } else { read(&texts[0]) };
        let line = format!("{} = {value}", toml_edit::Key::new(key));
        Config::parse(&line, Layer::default()).map(|_| value)
    };
    checked(|text| text.into()).or_else(|_| {
        checked(|text| match text.parse() {
            Ok(value @ (Value::Integer(_) | Value::Boolean(_))) => value,
            _ => text.into(),
        })
    })
}

/// As the user has spelt it, which may be with `~` or through a link.
fn section_name(top: &toml_edit::Table, root: &str) -> String {
    let is_it = |name: &&str| {
        let real = name.parse::<UserPath>().ok().and_then(|path| dunce::canonicalize(path.0).ok());
        real.as_deref() == Some(Path::new(root))
    };
    let sections = top.get(SECTIONS).and_then(Item::as_table_like);
    let mut names = sections.into_iter().flat_map(|table| table.iter().map(|(name, _)| name));
    names.find(is_it).unwrap_or(root).to_owned()
}

fn texts_of(item: &Item) -> Vec<String> {
    let text = |value: &Value| match value.as_str() {
        Some(text) => text.to_owned(),
        None => value.clone().decorated("", "").to_string(),
    };
    match item.as_value() {
        Some(Value::Array(values)) => values.iter().map(text).collect(),
        value => value.into_iter().map(text).collect(),
    }
}

fn flags() -> clap::Command {
    Layer::augment_args(clap::Command::new("workgate"))
}

fn is_list(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::Append)
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "the tests play the user")]
mod tests {
    use super::*;

    #[track_caller]
    fn check(before: &str, workspace: Option<&str>, setting: &[&str], after: Result<&str, &str>) {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        std::fs::write(home.settings_file(), before).unwrap();
        let values: Vec<_> = setting[1..].iter().map(ToString::to_string).collect();

        let outcome = change(&home, workspace, setting[0], &values);
        assert_eq!(std::fs::read_to_string(home.settings_file()).unwrap(), after.unwrap_or(before));
        match after {
            Err(part) => assert!(outcome.unwrap_err().message.contains(part)),
            Ok(_) => {
                let settings = describe(&home, workspace).unwrap();
                assert_eq!(
                    settings.iter().find(|one| one.key == setting[0]).unwrap().values,
                    values
                );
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
        check("tier = ", None, &["budget", "500"], Err("TOML parse error"));
    }
}
