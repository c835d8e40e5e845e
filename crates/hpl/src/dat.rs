//! Reads and writes HPL.dat: two lines of titles, and then one setting to a line, known by position.
//!
//! Where HPL reads a word as 0, or runs off the end of a line or of the file, this is an error.
//! Where it maps a number that it does not know to a default, so does this.

use std::fmt::{Display, Write};
use std::ops::RangeInclusive;

use gangway_wire::hpl::{
    Factorisation, Input, MAX_BLOCK, MAX_CHOICES, MAX_SIZE, Mapping, Shape, Threshold, Topology,
};

/// The longest file that is read. A real one has about 1 KiB.
pub const MAX_BYTES: u64 = 1 << 20;

/// The settings on the last six lines, which tune parts of HPL that are built differently here.
pub(crate) const IGNORED: [&str; 6] = [
    "SWAP",
    "the swapping threshold",
    "L1",
    "U",
    "EQUIL",
    "ALIGN",
];

const ANY: RangeInclusive<i64> = i64::MIN..=i64::MAX;
const LARGEST: i64 = i32::MAX as i64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dat {
    pub input: Input,
    pub destination: Destination,
}

/// Where the report goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Stdout,
    Stderr,
    File(String),
}

/// Reads on from the file's name and a colon.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct DatError {
    pub line: usize,
    pub cause: String,
}

type Result<T> = std::result::Result<T, DatError>;

pub fn parse(bytes: &[u8]) -> Result<Dat> {
    let at_start = |cause: &str| DatError {
        line: 1,
        cause: cause.into(),
    };
    if bytes.len() as u64 > MAX_BYTES {
        return Err(at_start("this is over 1 MiB, which no HPL.dat is"));
    }
    if bytes.contains(&0) {
        return Err(at_start("this is binary or UTF-16; save it as plain text"));
    }
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    let mut lines = Lines::after_titles(text.trim_start_matches('\u{feff}'));

    let file = lines.next("the output file's name")?[0].to_owned();
    let destination = match lines.one("the output device", ANY)? {
        6 => Destination::Stdout,
        7 => Destination::Stderr,
        _ => Destination::File(file),
    };
    let sizes = lines.naturals("N", 0..=MAX_SIZE.into())?;
    let blocks = lines.naturals("NB", 1..=MAX_BLOCK.into())?;
    let mapping = match lines.one("PMAP", ANY)? {
        1 => Mapping::ColumnMajor,
        _ => Mapping::RowMajor,
    };
    let ps = lines.naturals("P", 1..=LARGEST)?;
    let qs = lines.values("Q", ps.len(), 1..=LARGEST)?;
    let input = Input {
        sizes,
        blocks,
        mapping,
        shapes: (ps.into_iter().zip(qs))
            .map(|(p, q)| Shape { p, q: q as u32 })
            .collect(),
        threshold: lines.threshold()?,
        bases: lines.choices("PFACT", factorisation)?,
        min_columns: lines.naturals("NBMIN", 1..=LARGEST)?,
        divisions: lines.naturals("NDIV", 2..=LARGEST)?,
        recursives: lines.choices("RFACT", factorisation)?,
        broadcasts: lines.choices("BCAST", topology)?,
        depths: lines.naturals("DEPTH", 0..=LARGEST)?,
    };
    for name in IGNORED {
        lines.one(name, ANY)?;
    }
    Ok(Dat { input, destination })
}

fn factorisation(number: i64) -> Factorisation {
    match number {
        0 => Factorisation::Left,
        1 => Factorisation::Crout,
        _ => Factorisation::Right,
    }
}

fn topology(number: i64) -> Topology {
    match number {
        0 => Topology::Ring,
        2 => Topology::TwoRings,
        3 => Topology::ModifiedTwoRings,
        4 => Topology::Long,
        5 => Topology::ModifiedLong,
        _ => Topology::ModifiedRing,
    }
}

/// The lines that hold words, each with its number.
struct Lines<'a> {
    unread: std::vec::IntoIter<(usize, Vec<&'a str>)>,
    last_read: usize,
}

impl<'a> Lines<'a> {
    fn after_titles(text: &'a str) -> Self {
        let words = |line: &'a str| line.split_whitespace().collect::<Vec<_>>();
        let mut lines: Vec<_> = (1..).zip(text.split(['\n', '\r']).map(words)).collect();
        // HPL's own labels start with "# of", and one that stands alone has lost its number.
        lines.retain(|(_, words)| match words[..] {
            ["#", "of", ..] => true,
            [first, ..] => !first.starts_with('#'),
            [] => false,
        });
        // A title that was blank is gone by now. The name is the last word before the numbers.
        let is_number = |at: usize| {
            lines
                .get(at)
                .is_some_and(|(_, words)| integer(words[0]).is_some())
        };
        let is_name = |&at: &usize| !is_number(at) && is_number(at + 1) && is_number(at + 2);
        let titles = match lines.get(2) {
            Some((3, _)) => 2,
            _ => (0..2).find(is_name).unwrap_or(2),
        };
        let last_read = lines.drain(..titles.min(lines.len())).next_back();
        Self {
            last_read: last_read.map_or(0, |(number, _)| number),
            unread: lines.into_iter(),
        }
    }

    fn error(&self, cause: String) -> DatError {
        let line = self.last_read;
        DatError { line, cause }
    }

    fn next(&mut self, name: &str) -> Result<Vec<&'a str>> {
        let Some((number, words)) = self.unread.next() else {
            self.last_read += 1;
            return Err(self.error(format!(
                "the file ends before {name}; it is cut short, or in another dialect than the \
                 31 lines of HPL 2.3"
            )));
        };
        self.last_read = number;
        Ok(words)
    }

    fn values(&mut self, name: &str, count: usize, range: RangeInclusive<i64>) -> Result<Vec<i64>> {
        let words = self.next(name)?;
        let values: Vec<_> = words
            .iter()
            .take(count)
            .map_while(|word| integer(word))
            .collect();
        if values.len() < count {
            let next = words.get(values.len());
            let next = next.map_or("the end of the line".into(), |word| format!("{word:.40}"));
            return Err(self.error(match count {
                1 => format!("expected a whole number for {name}, and found {next}"),
                _ => format!(
                    "expected {count} values of {name}, and found {} before {next}",
                    values.len()
                ),
            }));
        }
        match values.iter().find(|value| !range.contains(value)) {
            Some(value) => {
                let (least, most) = range.into_inner();
                Err(self.error(format!(
                    "{name} is {value}, and must be from {least} to {most}"
                )))
            }
            None => Ok(values),
        }
    }

    fn one(&mut self, name: &str, range: RangeInclusive<i64>) -> Result<i64> {
        Ok(self.values(name, 1, range)?[0])
    }

    /// A line with a count, and then a line with that many values.
    fn list(&mut self, name: &str, range: RangeInclusive<i64>) -> Result<Vec<i64>> {
        let count = self.one(&format!("the count of {name}s"), 1..=MAX_CHOICES as i64)?;
        self.values(name, count as usize, range)
    }

    fn naturals(&mut self, name: &str, range: RangeInclusive<i64>) -> Result<Vec<u32>> {
        Ok(self
            .list(name, range)?
            .into_iter()
            .map(|value| value as u32)
            .collect())
    }

    fn choices<T>(&mut self, name: &str, meaning: fn(i64) -> T) -> Result<Vec<T>> {
        Ok(self.list(name, ANY)?.into_iter().map(meaning).collect())
    }

    fn threshold(&mut self) -> Result<Threshold> {
        let word = self.next("the threshold")?[0];
        let value = uncommented(word)
            .parse()
            .ok()
            .filter(|value: &f64| value.is_finite());
        (value.map(Threshold)).ok_or_else(|| {
            self.error(format!(
                "expected a number for the threshold, and found {word:.40}"
            ))
        })
    }
}

fn uncommented(word: &str) -> &str {
    word.split_once('#').map_or(word, |(value, _)| value)
}

fn integer(word: &str) -> Option<i64> {
    uncommented(word).parse().ok()
}

/// The file that [`parse`], and HPL itself, read as `input`.
pub fn write(input: &Input) -> String {
    let mut file = File("HPLinpack benchmark input file\nWritten by gangway hpl\n".into());
    let number = |order: &Factorisation| *order as u8;
    file.line(["HPL.out"], "output file");
    file.line([6], "output device: 6 stdout, 7 stderr, else the file");
    file.list(input.sizes.iter(), "N");
    file.list(input.blocks.iter(), "NB");
    file.line([input.mapping as u8], "PMAP: 0 by rows, 1 by columns");
    file.list(input.shapes.iter().map(|shape| shape.p), "P");
    file.line(input.shapes.iter().map(|shape| shape.q), "Q");
    file.line([format!("{:?}", input.threshold.0)], "threshold");
    file.list(input.bases.iter().map(number), "PFACT");
    file.list(input.min_columns.iter(), "NBMIN");
    file.list(input.divisions.iter(), "NDIV");
    file.list(input.recursives.iter().map(number), "RFACT");
    file.list(
        input.broadcasts.iter().map(|&topology| topology as u8),
        "BCAST",
    );
    file.list(input.depths.iter(), "DEPTH");
    for (name, usual) in IGNORED.into_iter().zip([2, 64, 0, 0, 1, 8]) {
        file.line([usual], &format!("{name} (ignored by Gangway)"));
    }
    file.0
}

struct File(String);

impl File {
    fn line(&mut self, values: impl IntoIterator<Item: Display>, label: &str) {
        let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
        let _ = writeln!(self.0, "{:12} {label}", values.join(" "));
    }

    fn list(&mut self, values: impl ExactSizeIterator<Item: Display>, name: &str) {
        self.line([values.len()], &format!("how many {name}s"));
        self.line(values, name);
    }
}
