//! Shell arithmetic, worked out as it is read.
//!
//! brush-parser's own grammar for it takes exponential time on unclosed brackets.

use super::parameter::{element, unset};
use super::{Scope, Stop, UNKNOWN, lookup};
use crate::syntax::name_length;

const MAX_DEPTH: usize = 64;
/// The most operands in one expression, with those of the variables that it names.
const MAX_OPERANDS: usize = 10_000;

const COMMA: u8 = 1;
const ASSIGNMENT: u8 = 2;
const CONDITIONAL: u8 = 3;
const UNARY: u8 = 15;
/// With how tightly each binds. None is listed after one that starts it.
const OPERATORS: [(&str, u8); 21] = [
    ("**", 14),
    ("<<", 11),
    (">>", 11),
    ("<=", 10),
    (">=", 10),
    ("==", 9),
    ("!=", 9),
    ("&&", 5),
    ("||", 4),
    ("*", 13),
    ("/", 13),
    ("%", 13),
    ("+", 12),
    ("-", 12),
    ("<", 10),
    (">", 10),
    ("&", 8),
    ("^", 7),
    ("|", 6),
    ("?", CONDITIONAL),
    (",", COMMA),
];
const ASSIGNMENTS: [&str; 11] = [
    "=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "^=", "|=",
];

/// Gives nothing if the value is [`UNKNOWN`].
pub fn evaluate(scope: &mut dyn Scope, text: &str) -> Result<Option<i64>, Stop> {
    let mut reader = Reader {
        scope,
        depth: 0,
        operands: 0,
        is_skipping: false,
        is_unknown: false,
    };
    match reader.whole(text) {
        _ if reader.is_unknown => Ok(None),
        Err(Stop::Error(reason)) => Err(format!("{:.80}: {reason}", text.trim()).into()),
        value => value.map(Some),
    }
}

struct Reader<'a> {
    scope: &'a mut dyn Scope,
    depth: usize,
    operands: usize,
    /// In the side of `&&`, `||` or `?:` that is not taken.
    is_skipping: bool,
    is_unknown: bool,
}

fn eat(rest: &mut &str, token: &str) -> bool {
    rest.trim_start()
        .strip_prefix(token)
        .map(|after| *rest = after)
        .is_some()
}

fn malformed(rest: &str) -> Stop {
    match rest.trim() {
        "" => "the expression ends too soon".to_owned().into(),
        rest => format!("not integer arithmetic at `{rest:.20}`").into(),
    }
}

fn expect(rest: &mut &str, token: &str) -> Result<(), Stop> {
    if eat(rest, token) {
        Ok(())
    } else {
        Err(malformed(rest))
    }
}

impl Reader<'_> {
    fn whole(&mut self, text: &str) -> Result<i64, Stop> {
        self.is_unknown |= text.contains(UNKNOWN);
        let text = text.replace(UNKNOWN, "1");
        let mut rest = text.trim();
        if rest.is_empty() {
            return Ok(0);
        }
        let value = self.expression(&mut rest, COMMA)?;
        if rest.is_empty() {
            Ok(value)
        } else {
            Err(malformed(rest))
        }
    }

    /// Reads operators that bind at least as tightly as `loosest`.
    fn expression(&mut self, rest: &mut &str, loosest: u8) -> Result<i64, Stop> {
        self.depth += 1;
        self.operands += 1;
        if self.depth > MAX_DEPTH || self.operands > MAX_OPERANDS {
            return Err("the expression is too long, or nested too deeply"
                .to_owned()
                .into());
        }
        let mut left = self.operand(rest)?;
        while let Some(&(operator, binding)) = OPERATORS
            .iter()
            .find(|it| rest.trim_start().starts_with(it.0))
            && binding >= loosest
        {
            eat(rest, operator);
            left = match operator {
                "?" => {
                    let then = self.only_if(left != 0, rest, COMMA)?;
                    expect(rest, ":")?;
                    let otherwise = self.only_if(left == 0, rest, CONDITIONAL)?;
                    if left != 0 { then } else { otherwise }
                }
                "&&" => i64::from(self.only_if(left != 0, rest, binding + 1)? != 0 && left != 0),
                "||" => i64::from(self.only_if(left == 0, rest, binding + 1)? != 0 || left != 0),
                _ => {
                    let right = self.expression(rest, binding + u8::from(operator != "**"))?;
                    self.binary(left, operator, right)?
                }
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn only_if(&mut self, is_taken: bool, rest: &mut &str, loosest: u8) -> Result<i64, Stop> {
        let was_skipping = self.is_skipping;
        self.is_skipping |= !is_taken;
        let value = self.expression(rest, loosest);
        self.is_skipping = was_skipping;
        value
    }

    fn operand(&mut self, rest: &mut &str) -> Result<i64, Stop> {
        for (operator, change) in [("++", 1), ("--", -1)] {
            let mut after = *rest;
            if eat(&mut after, operator)
                && let Some(name) = take_name(&mut after)
            {
                *rest = after;
                let value = self.read(name, 0)?.wrapping_add(change);
                return self.write(name, value);
            }
        }
        if eat(rest, "(") {
            let value = self.expression(rest, COMMA)?;
            return expect(rest, ")").map(|()| value);
        }
        if let Some(sign) = ["-", "+", "!", "~"].into_iter().find(|it| eat(rest, it)) {
            let value = self.expression(rest, UNARY)?;
            return Ok(match sign {
                "-" => value.wrapping_neg(),
                "!" => i64::from(value == 0),
                "~" => !value,
                _ => value,
            });
        }
        match take_name(rest) {
            Some(name) => self.variable(name, rest),
            None => take_number(rest),
        }
    }

    fn variable(&mut self, name: &str, rest: &mut &str) -> Result<i64, Stop> {
        if eat(rest, "[") {
            let index = self.expression(rest, COMMA)?;
            expect(rest, "]")?;
            return self.read(name, index);
        }
        for (operator, change) in [("++", 1), ("--", -1)] {
            if eat(rest, operator) {
                let value = self.read(name, 0)?;
                return self.write(name, value.wrapping_add(change)).map(|_| value);
            }
        }
        let is_comparison = rest.trim_start().starts_with("==");
        let Some(assignment) = ASSIGNMENTS
            .into_iter()
            .find(|it| !is_comparison && eat(rest, it))
        else {
            return self.read(name, 0);
        };
        let mut value = self.expression(rest, ASSIGNMENT)?;
        if assignment != "=" {
            let old = self.read(name, 0)?;
            value = self.binary(old, assignment.trim_end_matches('='), value)?;
        }
        self.write(name, value)
    }

    /// A variable's text is itself an expression.
    fn read(&mut self, name: &str, index: i64) -> Result<i64, Stop> {
        if self.is_skipping {
            return Ok(0);
        }
        match lookup(self.scope, name) {
            Some(values) => self.whole(element(&values, index).map_or("", String::as_str)),
            None if self.scope.refuses_unset() => Err(unset(name)),
            None => Ok(0),
        }
    }

    fn write(&mut self, name: &str, value: i64) -> Result<i64, Stop> {
        if self.is_unknown {
            self.scope.variables().set(name, UNKNOWN)?;
        } else if !self.is_skipping {
            self.scope.variables().set(name, value.to_string())?;
        }
        Ok(value)
    }

    fn binary(&self, left: i64, operator: &str, right: i64) -> Result<i64, String> {
        Ok(match operator {
            _ if self.is_skipping || self.is_unknown => 0,
            "/" | "%" if right == 0 => return Err("division by 0".to_owned()),
            "**" => left.wrapping_pow(
                right
                    .try_into()
                    .map_err(|_| "the exponent is out of range")?,
            ),
            "*" => left.wrapping_mul(right),
            "/" => left.wrapping_div(right),
            "%" => left.wrapping_rem(right),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "<<" => left.wrapping_shl(right as u32),
            ">>" => left.wrapping_shr(right as u32),
            "<" => i64::from(left < right),
            ">" => i64::from(left > right),
            "<=" => i64::from(left <= right),
            ">=" => i64::from(left >= right),
            "==" => i64::from(left == right),
            "!=" => i64::from(left != right),
            "&" => left & right,
            "^" => left ^ right,
            "|" => left | right,
            _ => right,
        })
    }
}

fn take_name<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let text = rest.trim_start();
    let (name, after) = text.split_at(name_length(text));
    *rest = after;
    Some(name).filter(|it| !it.is_empty())
}

fn take_number(rest: &mut &str) -> Result<i64, Stop> {
    let length = rest.find(|it: char| !it.is_ascii_alphanumeric() && it != '#');
    let (text, after) = rest.split_at(length.unwrap_or(rest.len()));
    let value = integer(text).ok_or_else(|| malformed(rest))?;
    *rest = after;
    Ok(value)
}

/// Decimal, `0x1f`, `017` or `base#digits`, with no sign.
pub fn integer(text: &str) -> Option<i64> {
    let (base, digits) = match text.split_once('#').or_else(|| text.split_once(['x', 'X'])) {
        Some(("0", digits)) => (16, digits),
        Some((base, digits)) => (
            base.parse()
                .ok()
                .filter(|it| text.contains('#') && (2..=36).contains(it))?,
            digits,
        ),
        None => (if text.starts_with('0') { 8 } else { 10 }, text),
    };
    let add = |sum: i64, digit: char| {
        Some(
            sum.wrapping_mul(base.into())
                .wrapping_add(digit.to_digit(base)?.into()),
        )
    };
    digits
        .chars()
        .try_fold(0, add)
        .filter(|_| !digits.is_empty())
}
