//! The `[limits]` section: the most that `--limit` may ask for.

use std::collections::BTreeMap;

use gangway_wire::limits::{Bound, Limit, Limits, Unit};
use toml::{Spanned, Value};

use super::Mistake;
use super::readers::with_unit;

pub(super) type LimitsSection = BTreeMap<String, Spanned<Value>>;

pub(super) fn assemble(section: LimitsSection) -> Result<Limits, Mistake> {
    let read = |(key, value): (&String, &Spanned<Value>)| {
        ceiling(key, value.get_ref()).map_err(|cause| Mistake::at(value, cause))
    };
    section.iter().map(read).collect()
}

fn ceiling(key: &str, value: &Value) -> Result<Bound, String> {
    let names = || Limit::ALL.map(|limit| limit.to_string()).join(", ");
    let unknown = |_| format!("unknown key `{key}`, expected one of {}", names());
    let limit: Limit = key.parse().map_err(unknown)?;
    let text = match limit.unit() {
        Unit::Count => Ok(value.as_str().map_or(value.to_string(), str::to_owned)),
        Unit::Bytes => with_unit(value, r#""128M" or "16G""#),
        Unit::Seconds => with_unit(value, r#""90s" or "10m""#),
    };
    let text: String = text.map_err(|error: serde::de::value::Error| error.to_string())?;
    limit.parse(&text).map_err(|error| error.to_string())
}
