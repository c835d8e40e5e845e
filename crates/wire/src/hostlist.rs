//! Lists of node names as Slurm writes them: `n[1-3,5],gpu08`.

/// The most names that [`expand`] gives.
pub const MOST_NAMES: usize = 1 << 16;
/// As in DNS.
const LONGEST_NAME: usize = 255;

/// Text that is not a host list.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostListError {
    #[error("its brackets do not pair up; write it like n[1-3,5]")]
    Brackets,
    #[error("brackets hold numbers and rising ranges, like n[1-3,5]")]
    Range,
    #[error("it names more than {MOST_NAMES} nodes")]
    TooMany,
    #[error("a name in it is longer than {LONGEST_NAME} bytes")]
    TooLong,
}

/// Consecutive numbers, each padded with zeros to `width` digits.
struct Run {
    first: u64,
    last: u64,
    width: usize,
}

impl Run {
    fn between(first: &str, last: &str) -> Option<Self> {
        let number = |digits: &str| {
            let plain = digits.len() <= 18 && digits.bytes().all(|byte| byte.is_ascii_digit());
            digits.parse().ok().filter(|_| plain)
        };
        let run = Self {
            first: number(first)?,
            last: number(last)?,
            width: first.len(),
        };
        (run.first <= run.last).then_some(run)
    }

    fn digits(&self, number: u64) -> String {
        format!("{number:0width$}", width = self.width)
    }

    fn text(&self) -> String {
        match self.last - self.first {
            0 => self.digits(self.first),
            _ => format!("{}-{}", self.digits(self.first), self.digits(self.last)),
        }
    }
}

/// Writes `names` as one list, in their order. Neighbours that differ only in the number at their
/// end share brackets.
pub fn compress(names: &[String]) -> String {
    let mut groups: Vec<(&str, Vec<Run>)> = Vec::new();
    for name in names {
        let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let digits = &name[stem.len()..];
        let Some(own) = Run::between(digits, digits) else {
            groups.push((name, Vec::new()));
            continue;
        };
        match groups.last_mut() {
            Some((earlier, runs)) if *earlier == stem && !runs.is_empty() => {
                match runs.last_mut() {
                    Some(run) if run.digits(run.last + 1) == digits => run.last += 1,
                    _ => runs.push(own),
                }
            }
            _ => groups.push((stem, vec![own])),
        }
    }
    let group = |(stem, runs): &(&str, Vec<Run>)| {
        let numbers = runs.iter().map(Run::text).collect::<Vec<_>>().join(",");
        if numbers.contains([',', '-']) {
            format!("{stem}[{numbers}]")
        } else {
            format!("{stem}{numbers}")
        }
    };
    groups.iter().map(group).collect::<Vec<_>>().join(",")
}

/// The names in `list`, in its order. Commas or white space part them, and a name may have
/// several pairs of brackets: `r[1-2]n[01-04]`.
pub fn expand(list: &str) -> Result<Vec<String>, HostListError> {
    let mut bracketed = false;
    let patterns = list.split(|character: char| {
        bracketed = character == '[' || (bracketed && character != ']');
        !bracketed && (character == ',' || character.is_whitespace())
    });
    let mut names = Vec::new();
    for pattern in patterns.filter(|pattern| !pattern.is_empty()) {
        names.extend(expand_pattern(pattern, MOST_NAMES - names.len())?);
    }
    Ok(names)
}

/// The names that `pattern` stands for, if they are at most `room`.
fn expand_pattern(mut pattern: &str, room: usize) -> Result<Vec<String>, HostListError> {
    let mut names = vec![String::new()];
    while !pattern.is_empty() {
        let endings = if let Some(opened) = pattern.strip_prefix('[') {
            let (ranges, rest) = opened.split_once(']').ok_or(HostListError::Brackets)?;
            pattern = rest;
            numbers(ranges)?
        } else {
            let (text, rest) = pattern.split_at(pattern.find('[').unwrap_or(pattern.len()));
            if text.contains(']') {
                return Err(HostListError::Brackets);
            }
            pattern = rest;
            vec![text.to_owned()]
        };
        if names.len().saturating_mul(endings.len()) > room {
            return Err(HostListError::TooMany);
        }
        let longest = |texts: &[String]| texts.iter().map(String::len).max().unwrap_or(0);
        if longest(&names) + longest(&endings) > LONGEST_NAME {
            return Err(HostListError::TooLong);
        }
        names = (names.iter())
            .flat_map(|name| endings.iter().map(move |ending| format!("{name}{ending}")))
            .collect();
    }
    Ok(names)
}

fn numbers(ranges: &str) -> Result<Vec<String>, HostListError> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let run = Run::between(first.trim(), last.trim()).ok_or(HostListError::Range)?;
        if run.last - run.first >= (MOST_NAMES - numbers.len()) as u64 {
            return Err(HostListError::TooMany);
        }
        numbers.extend((run.first..=run.last).map(|number| run.digits(number)));
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn names(words: &str) -> Vec<String> {
        words.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn neighbours_share_brackets_and_keep_their_order_and_padding() {
        for (words, list) in [
            ("", ""),
            ("n1", "n1"),
            ("n1 n2 n3 n5", "n[1-3,5]"),
            ("n9 n10", "n[9-10]"),
            ("x08 x09 x10", "x[08-10]"),
            ("n01 n2", "n[01,2]"),
            ("n3 n1 login n2", "n[3,1],login,n2"),
            ("n n1 a-1 a-2", "n,n1,a-[1-2]"),
        ] {
            assert_eq!(compress(&names(words)), list);
            assert_eq!(expand(list), Ok(names(words)));
        }
    }

    #[test]
    fn a_name_may_have_several_brackets_and_spaces_part_names() {
        let expanded = expand(" r[1-2]n[01, 03]x\r\nlogin,");
        assert_eq!(expanded, Ok(names("r1n01x r1n03x r2n01x r2n03x login")));
    }

    #[test]
    fn malformed_and_endless_lists_are_refused() {
        for (list, error) in [
            ("n[1-3", HostListError::Brackets),
            ("n1]", HostListError::Brackets),
            ("n[]", HostListError::Range),
            ("n[3-1]", HostListError::Range),
            ("n[a]", HostListError::Range),
            ("n[+1]", HostListError::Range),
            ("n[0-999999999999]", HostListError::TooMany),
            ("a[1-999]b[1-999]", HostListError::TooMany),
            ("a[1-65536],b", HostListError::TooMany),
            (&"n".repeat(256), HostListError::TooLong),
        ] {
            assert_eq!(expand(list), Err(error), "{list}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn expanding_undoes_compressing(names in prop::collection::vec("[ab]-?[019]{0,3}", 0..20)) {
            prop_assert_eq!(expand(&compress(&names)), Ok(names));
        }
    }
}
