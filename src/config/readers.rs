//! Reads and checks one value, so that the parser can say on which line a mistake is.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use gangway_wire::units::Size;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;

use crate::values::Span;

fn parsed<T: FromStr<Err: Display>, E: Error>(value: &Value) -> Result<T, E> {
    let text = value
        .as_str()
        .ok_or_else(|| E::custom(format!("expected text in quotes, not {value}")))?;
    text.parse()
        .map_err(|cause| E::custom(format!("{text:?}: {cause}")))
}

/// A flag reads a bare number as minutes or megabytes, which nobody would guess from a file.
pub(super) fn with_unit<T: FromStr<Err: Display>, E: Error>(
    value: &Value,
    examples: &str,
) -> Result<T, E> {
    let is_number = |text: &str| text.trim().parse::<f64>().is_ok();
    if value.is_integer() || value.is_float() || value.as_str().is_some_and(is_number) {
        return Err(E::custom(format!(
            "{value} needs a unit, and quotes, as in {examples}"
        )));
    }
    parsed(value)
}

pub(super) fn whole<'de, D: Deserializer<'de>, T: TryFrom<i64>>(
    from: D,
    range: RangeInclusive<i64>,
) -> Result<T, D::Error> {
    let value = Value::deserialize(from)?;
    let number = value.as_integer().filter(|number| range.contains(number));
    let number = number.and_then(|number| number.try_into().ok());
    let (least, most) = range.into_inner();
    number.ok_or_else(|| {
        Error::custom(format!(
            "expected a whole number from {least} to {most}, not {value}"
        ))
    })
}

pub(super) fn number<'de, D: Deserializer<'de>>(
    from: D,
    range: RangeInclusive<f64>,
) -> Result<f64, D::Error> {
    let value = Value::deserialize(from)?;
    let number = value
        .as_float()
        .or(value.as_integer().map(|whole| whole as f64));
    let number = number.filter(|number| range.contains(number));
    let (least, most) = range.into_inner();
    number.ok_or_else(|| {
        Error::custom(format!(
            "expected a number from {least} to {most}, not {value}"
        ))
    })
}

pub(super) fn text<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    parsed(&Value::deserialize(from)?).map(Some)
}

pub(super) fn list<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    match Value::deserialize(from)? {
        Value::Array(items) => items.iter().map(parsed).collect(),
        other => Err(Error::custom(format!(
            r#"expected a list such as ["a", "b"], not {other}"#
        ))),
    }
}

/// For a list whose absence means all, which an empty one must not seem to deny.
pub(super) fn filled_list<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    let items = Some(list(from)?).filter(|items| !items.is_empty());
    items.ok_or_else(|| {
        Error::custom("the list is empty; name some, or leave the key out to mean all")
    })
}

pub(super) fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Span>, D::Error> {
    with_unit(&Value::deserialize(from)?, r#""8s", "10m", "2h" or "28d""#).map(Some)
}

pub(super) fn size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Size>, D::Error> {
    with_unit(&Value::deserialize(from)?, r#""128M" or "16G""#).map(Some)
}

pub(super) fn limit<'de, D: Deserializer<'de>, T: TryFrom<i64>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    whole(from, 1..=1_000_000_000).map(Some)
}

pub(super) fn priority<'de, D: Deserializer<'de>>(from: D) -> Result<i32, D::Error> {
    whole(from, -1_000_000..=1_000_000)
}
