//! `$name` and the forms of `${…}`.

use super::pattern::Pattern;
use super::{
    Fields, MAX_BYTES, Scope, Stop, UNKNOWN, Values, lookup, number, one, pattern, separators,
    text, too_large,
};
use crate::syntax::{Elements, Operation, Parameter, is_name};

pub fn unset(name: &str) -> Stop {
    Stop::Fatal(format!("{name}: unbound variable"))
}

/// A negative index counts from the end.
pub fn element(values: &[String], index: i64) -> Option<&String> {
    let index = if index < 0 {
        index + values.len() as i64
    } else {
        index
    };
    values.get(usize::try_from(index).ok()?)
}

fn select(scope: &mut dyn Scope, parameter: &Parameter) -> Result<Option<Values>, Stop> {
    let values = lookup(scope, &parameter.name);
    let index = match &parameter.elements {
        Elements::Each | Elements::Joined => return Ok(values.filter(|it| !it.is_empty())),
        Elements::First => Some(0),
        Elements::At(index) => number(scope, index)?,
    };
    Ok(values.and_then(|values| match index {
        Some(index) if **values != [UNKNOWN.to_string()] => one(element(&values, index)?),
        _ => one(UNKNOWN),
    }))
}

pub(super) fn expand(
    scope: &mut dyn Scope,
    parameter: &Parameter,
    is_quoted: bool,
    into: &mut Fields,
) -> Result<(), Stop> {
    let name = &parameter.name;
    let is_list = matches!(parameter.elements, Elements::Each | Elements::Joined);
    let mut values = select(scope, parameter)?;
    if let Operation::IfAbsent {
        operator,
        has_colon,
        word,
    } = &parameter.operation
    {
        let is_absent = values.as_ref().is_none_or(|it| *has_colon && **it == [""]);
        match (operator, is_absent) {
            ('-', true) | ('+', false) => {
                into.push_result("", is_quoted)?;
                return into.add(scope, word, true);
            }
            ('=', true) if is_name(name) => {
                let value = text(scope, word)?;
                values = one(&value);
                scope.variables().set(name, value).map_err(Stop::Fatal)?;
            }
            ('=' | '?', true) => {
                let reason = Some(text(scope, word)?).filter(|it| !it.is_empty());
                let reason = reason.as_deref().unwrap_or("parameter null or not set");
                return Err(Stop::Fatal(format!("{name}: {reason}")));
            }
            // In a survey, the word may yet be needed, so its commands are checked.
            _ if values
                .as_ref()
                .is_some_and(|it| **it == [UNKNOWN.to_string()]) =>
            {
                text(scope, word)?;
            }
            _ => {}
        }
    } else if values.is_none() && !is_list && scope.refuses_unset() {
        return Err(unset(name));
    }
    let values = values
        .or_else(|| one("").filter(|_| !is_list))
        .unwrap_or_default();
    let results =
        apply(scope, parameter, is_list, &values)?.unwrap_or_else(|| vec![UNKNOWN.into()]);
    let is_joined = matches!(parameter.elements, Elements::Joined);
    if is_joined && is_quoted || into.separators.is_none() {
        let glue = if is_joined {
            separators(scope.variables()).chars().take(1).collect()
        } else {
            " ".to_owned()
        };
        return into.push(&results.join(&glue), is_quoted);
    }
    for (index, result) in results.iter().enumerate() {
        if index > 0 {
            into.end();
        }
        into.push_result(result, is_quoted)?;
    }
    Ok(())
}

/// Gives nothing if the result is [`UNKNOWN`].
fn apply(
    scope: &mut dyn Scope,
    parameter: &Parameter,
    is_list: bool,
    values: &[String],
) -> Result<Option<Vec<String>>, Stop> {
    let each = values.iter();
    Ok(Some(match &parameter.operation {
        Operation::Value | Operation::IfAbsent { .. } => values.to_vec(),
        Operation::Length | Operation::Slice(..) if each.clone().any(|it| it.contains(UNKNOWN)) => {
            return Ok(None);
        }
        Operation::Length if is_list => vec![values.len().to_string()],
        Operation::Length => each.map(|it| it.chars().count().to_string()).collect(),
        Operation::Trim {
            is_suffix,
            is_longest,
            pattern: word,
        } => {
            let pattern = pattern(scope, word)?;
            let trim = |text: &String| match is_suffix {
                true => {
                    text[..text.len() - pattern.suffix(text, *is_longest).unwrap_or(0)].to_owned()
                }
                false => text[pattern.prefix(text, *is_longest).unwrap_or(0)..].to_owned(),
            };
            each.map(trim).collect()
        }
        Operation::Replace {
            mode,
            pattern: word,
            with,
        } => {
            let (pattern, with) = (pattern(scope, word)?, text(scope, with)?);
            let mut room = MAX_BYTES;
            let replaced = each.map(|it| replace(it, &pattern, *mode, &with, &mut room));
            replaced
                .collect::<Option<_>>()
                .ok_or_else(|| Stop::Fatal(too_large()))?
        }
        Operation::Case { is_upper, is_all } => {
            let change = |text: &String| {
                let first = text.chars().next().map_or(0, char::len_utf8);
                let (head, tail) = text.split_at(if *is_all { text.len() } else { first });
                (if *is_upper {
                    head.to_uppercase()
                } else {
                    head.to_lowercase()
                }) + tail
            };
            each.map(change).collect()
        }
        Operation::Slice(offset, length) => {
            let offset = number(scope, offset)?;
            let length = length
                .as_ref()
                .map_or(Ok(Some(i64::MAX)), |it| number(scope, it))?;
            let Some((offset, length)) = offset.zip(length) else {
                return Ok(None);
            };
            if !is_list {
                let characters = |text: &String| text.chars().collect::<Vec<_>>();
                each.map(|it| slice(&characters(it), offset, length).iter().collect())
                    .collect()
            } else if is_name(&parameter.name) {
                slice(values, offset, length).to_vec()
            } else {
                slice(
                    &[&scope.special("0").unwrap_or_default()[..], values].concat(),
                    offset,
                    length,
                )
                .to_vec()
            }
        }
    }))
}

/// A negative offset or length counts from the end.
fn slice<T>(items: &[T], offset: i64, length: i64) -> &[T] {
    let count = items.len() as i64;
    let start = if offset < 0 { offset + count } else { offset };
    let end = if length < 0 {
        length + count
    } else {
        start.saturating_add(length).min(count)
    };
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    range
        .and_then(|(start, end)| items.get(start..end))
        .unwrap_or(&[])
}

/// Gives nothing once the replacements have used up `room`.
fn replace(
    text: &str,
    pattern: &Pattern,
    mode: Option<char>,
    with: &str,
    room: &mut usize,
) -> Option<String> {
    let mut result = String::new();
    let mut rest = text;
    loop {
        let found = match mode {
            Some('#') => pattern.prefix(rest, true).map(|length| (0, length)),
            Some('%') => pattern
                .suffix(rest, true)
                .map(|length| (rest.len() - length, length)),
            _ => rest.char_indices().find_map(|(at, _)| {
                Some((
                    at,
                    pattern
                        .prefix(&rest[at..], true)
                        .filter(|length| *length > 0)?,
                ))
            }),
        };
        if let Some((at, length)) = found {
            *room = room.checked_sub(with.len())?;
            result.extend([&rest[..at], with]);
            rest = &rest[at + length..];
        }
        if found.is_none() || mode != Some('/') {
            return Some(result + rest);
        }
    }
}
