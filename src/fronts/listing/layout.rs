//! Slurm's format strings, and the tables that they describe.

use std::io::IsTerminal;

use anyhow::{Context, anyhow, ensure};

use crate::terminal::escape;

/// Far beyond any path or host list that a column has to hold.
const MAX_WIDTH: usize = 10_000;
/// Of a field that `-O` names without a width.
const NAMED_WIDTH: usize = 20;
/// The least that `%#P` gives.
const FITTED_WIDTH: usize = 9;

/// The titles of spans of time, which overflow their columns rather than be cut, as in Slurm.
const SPANS: [&str; 3] = ["TIME", "TIME_LIMIT", "TIME_LEFT"];

/// Something that can be told of a row: its letter for `-o`, its name for `-O`, its title, and
/// its value. A field with no letter has a space for one.
pub struct Field<Row>(
    pub char,
    pub &'static str,
    pub &'static str,
    pub fn(&Row) -> String,
);

pub struct Column<Row> {
    pub title: &'static str,
    pub value: fn(&Row) -> String,
    /// Zero for no padding and no cutting.
    pub width: usize,
    pub to_right: bool,
    /// Whether it widens to its longest value, and so cuts none.
    pub grows: bool,
    pub suffix: String,
}

impl<Row> Column<Row> {
    /// Left-aligned, and as long as each value.
    pub fn new(title: &'static str, value: fn(&Row) -> String, suffix: &str) -> Self {
        Self {
            title,
            value,
            width: 0,
            to_right: false,
            grows: false,
            suffix: suffix.into(),
        }
    }

    /// Takes `[.][WIDTH]` from the start of `text`, and gives the rest.
    fn take_size<'a>(&mut self, text: &'a str) -> anyhow::Result<&'a str> {
        self.to_right = text.starts_with('.');
        let text = &text[usize::from(self.to_right)..];
        if let Some(rest) = text.strip_prefix('#') {
            (self.width, self.grows) = (FITTED_WIDTH, true);
            return Ok(rest);
        }
        let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
        self.width = match &text[..text.len() - rest.len()] {
            "" => 0,
            digits => width(digits)?,
        };
        Ok(rest)
    }
}

pub fn width(digits: &str) -> anyhow::Result<usize> {
    (digits.parse().ok().filter(|&width| width <= MAX_WIDTH))
        .with_context(|| format!("a column's width is a number up to {MAX_WIDTH}, not {digits:?}"))
}

/// Whether a person reads the output. Only then may it depart from Slurm's, to cut nothing off.
pub fn is_for_a_person() -> bool {
    std::io::stdout().is_terminal()
}

pub struct Layout<Row> {
    pub prefix: String,
    pub columns: Vec<Column<Row>>,
    /// What parts the fields for a program, and so must not stand in a value.
    pub delimiter: Option<String>,
    /// Ends a value that was cut.
    pub cut_mark: Option<char>,
    /// Whether dashes underline the titles.
    pub ruled: bool,
}

impl<Row> Layout<Row> {
    pub fn new(columns: Vec<Column<Row>>) -> Self {
        let has_bars = columns.iter().any(|column| column.suffix.contains('|'));
        Self {
            prefix: String::new(),
            columns,
            delimiter: has_bars.then(|| "|".into()),
            cut_mark: None,
            ruled: false,
        }
    }

    /// Reads `-o`'s `%.18i %9P`.
    pub fn from_letters(format: &str, fields: &[Field<Row>]) -> anyhow::Result<Self> {
        anyhow::ensure!(format != "%all", "%all is not supported; name the fields");
        let (mut prefix, mut columns) = (String::new(), Vec::<Column<Row>>::new());
        let mut rest = format;
        loop {
            let text = columns.last_mut().map_or(&mut prefix, |it| &mut it.suffix);
            let Some((before, after)) = rest.split_once('%') else {
                *text += rest;
                let layout = Self::new(columns);
                return Ok(Self { prefix, ..layout });
            };
            *text += before;
            if let Some(after) = after.strip_prefix('%') {
                text.push('%');
                rest = after;
                continue;
            }
            let mut column = Column::new("", |_| String::new(), "");
            let mut letters = column.take_size(after)?.chars();
            let field = by_letter(letters.next().unwrap_or(' '), fields)?;
            (column.title, column.value) = (field.2, field.3);
            columns.push(column);
            rest = letters.as_str();
        }
    }

    /// Reads `-O`'s `JobID,Name:.30|`.
    pub fn from_names(format: &str, fields: &[Field<Row>]) -> anyhow::Result<Self> {
        let column = |item: &str| {
            let (name, size) = item.split_once(':').unzip();
            let name = name.unwrap_or(item).trim();
            let field = fields.iter().find(|it| it.1.eq_ignore_ascii_case(name));
            let field = field.ok_or_else(|| no_such_field(name, fields.iter().map(|it| it.1)))?;
            let mut column = Column::new(field.2, field.3, "");
            match size {
                Some(size) => column.suffix = column.take_size(size)?.into(),
                None => column.width = NAMED_WIDTH,
            }
            Ok(column)
        };
        let items = format.split(',').filter(|item| !item.trim().is_empty());
        let columns = items.map(column).collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(!columns.is_empty(), "the format names no field");
        Ok(Self::new(columns))
    }

    /// Has every column widen to its longest value, if `whole`.
    pub fn uncut(mut self, whole: bool) -> Self {
        self.columns.iter_mut().for_each(|it| it.grows |= whole);
        self
    }

    pub fn render(&self, rows: &[Row], with_titles: bool) -> String {
        let width = |column: &Column<Row>| {
            if column.width == 0 || !column.grows {
                return column.width;
            }
            let lengths = rows.iter().map(|it| self.cell(column, it).chars().count());
            lengths.fold(column.width.max(column.title.len()), usize::max)
        };
        let widths: Vec<_> = self.columns.iter().map(width).collect();
        let mut text = String::new();
        let mut add_line = |cell: &dyn Fn(&Column<Row>, usize) -> String| {
            text += &self.prefix;
            for (column, &width) in self.columns.iter().zip(&widths) {
                let cell = cell(column, width);
                text += &match column.to_right {
                    true => format!("{cell:>width$}"),
                    false => format!("{cell:<width$}"),
                };
                text += &column.suffix;
            }
            text.push('\n');
        };
        if with_titles {
            add_line(&|column, width| cut(column.title.into(), width, None));
        }
        if with_titles && self.ruled {
            add_line(&|column, width| match width {
                0 => "-".repeat(column.title.len()),
                _ => "-".repeat(width),
            });
        }
        for row in rows {
            add_line(&|column, width| match SPANS.contains(&column.title) {
                true => self.cell(column, row),
                false => cut(self.cell(column, row), width, self.cut_mark),
            });
        }
        text
    }

    fn cell(&self, column: &Column<Row>, row: &Row) -> String {
        let value = escape(&(column.value)(row));
        match &self.delimiter {
            Some(it) if value.contains(it) => value.replace(it, &it.escape_unicode().to_string()),
            _ => value,
        }
    }
}

pub fn by_letter<Row>(letter: char, fields: &[Field<Row>]) -> anyhow::Result<&Field<Row>> {
    let lettered = || fields.iter().filter(|field| field.0 != ' ');
    let known = lettered().map(|field| format!("%{}", field.0));
    (lettered().find(|field| field.0 == letter))
        .ok_or_else(|| no_such_field(&format!("%{letter}"), known))
}

pub fn no_such_field(name: &str, known: impl Iterator<Item: ToString>) -> anyhow::Error {
    let known: Vec<_> = known.map(|name| name.to_string()).collect();
    anyhow!(
        "the field {:?} is not supported; these are: {}",
        name.trim_end(),
        known.join(" ")
    )
}

fn cut(value: String, width: usize, mark: Option<char>) -> String {
    if width == 0 || value.chars().count() <= width {
        return value;
    }
    let kept = value.chars().take(width - usize::from(mark.is_some()));
    kept.chain(mark).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIELDS: &[Field<&str>] = &[Field('j', "Name", "NAME", |name| name.to_string())];

    fn shown(format: &str, whole: bool, name: &'static str) -> String {
        let layout = Layout::from_letters(format, FIELDS).unwrap();
        layout.uncut(whole).render(&[name], true)
    }

    #[test]
    fn widths_cut_for_programs_and_grow_for_people() {
        assert_eq!(shown("<%.3j>", false, "größer"), "<NAM>\n<grö>\n");
        assert_eq!(shown("<%.3j>", true, "größer"), "<  NAME>\n<größer>\n");
        assert_eq!(shown("%5j%% %j", false, "a"), "NAME % NAME\na    % a\n");
    }

    #[test]
    fn a_value_cannot_end_its_field_or_its_row() {
        assert_eq!(shown("%j|", false, "a|b\nc"), "NAME|\na\\u{7c}b\\nc|\n");
    }

    #[test]
    fn unknown_fields_and_endless_widths_are_refused() {
        for (format, cause) in [
            ("%y", "\"%y\" is not supported; these are: %j"),
            ("%", "\"%\" is not supported"),
            ("%99999999999999999999j", "up to 10000"),
        ] {
            let error = Layout::from_letters(format, FIELDS).err().unwrap();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
