//! Changes the data of a settings file at a path of keys.

use serde_json::{Value, json};
use workgate_base::error::Result;

use super::malformed_file_error;

pub fn get<'a>(settings: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().fold(settings, |value, key| &value[key])
}

pub fn set(settings: &mut Value, keys: &[&str], value: Value) -> Result<()> {
    *get_or_insert(settings, keys, Value::Null)? = value;
    Ok(())
}

/// Returns the value at `keys`, having put `default` there if the user has put nothing.
pub fn get_or_insert<'a>(
    settings: &'a mut Value,
    keys: &[&str],
    default: Value,
) -> Result<&'a mut Value> {
    let mut value = settings;
    let mut name = "its top".to_owned();
    for key in keys {
        if value.is_null() {
            *value = json!({});
        }
        let not_an_object = || malformed_file_error(format!("{name} is not an object"));
        value = value.as_object_mut().ok_or_else(not_an_object)?.entry(*key).or_insert(Value::Null);
        name = format!("`{key}`");
    }
    if value.is_null() {
        *value = default;
    }
    Ok(value)
}

/// Puts an item into a list, in the place of the one that `is_earlier_version` or else at its end.
pub fn put_item(
    settings: &mut Value,
    keys: &[&str],
    item: Value,
    is_earlier_version: impl Fn(&Value) -> bool,
) -> Result<()> {
    let not_a_list = || malformed_file_error(format!("`{}` is not a list", keys.join(".")));
    let list = get_or_insert(settings, keys, json!([]))?.as_array_mut().ok_or_else(not_a_list)?;
    match list.iter_mut().find(|own| is_earlier_version(own)) {
        Some(earlier) => *earlier = item,
        None => list.push(item),
    }
    Ok(())
}

pub fn add_item(settings: &mut Value, keys: &[&str], item: &str) -> Result<()> {
    put_item(settings, keys, item.into(), |own| own == item)
}

/// Removes a value, and the objects that held nothing else.
pub fn remove(settings: &mut Value, keys: &[&str]) {
    let (Some((key, rest)), Some(object)) = (keys.split_first(), settings.as_object_mut()) else {
        return;
    };
    let Some(inner) = object.get_mut(*key).filter(|inner| !get(inner, rest).is_null()) else {
        return;
    };
    remove(inner, rest);
    if rest.is_empty() || *inner == json!({}) {
        object.shift_remove(*key);
    }
}

/// Removes the items of a list that are Workgate's, and the list if it held nothing else.
pub fn remove_items(settings: &mut Value, keys: &[&str], is_ours: impl Fn(&Value) -> bool) {
    let list = keys.iter().try_fold(&mut *settings, |value, key| value.get_mut(key));
    if let Some(list) = list.and_then(Value::as_array_mut).filter(|list| !list.is_empty()) {
        list.retain(|item| !is_ours(item));
        if list.is_empty() {
            remove(settings, keys);
        }
    }
}
