//! Prometheus's text format, version 0.0.4.

#[derive(Default)]
pub struct Exposition(pub String);

impl Exposition {
    /// Each sample has a value for each of `labels`.
    pub fn gauge<const N: usize, S: AsRef<str>>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        samples: impl IntoIterator<Item = ([S; N], f64)>,
    ) {
        self.0 += &format!("# HELP gangway_{name} {help}\n# TYPE gangway_{name} gauge\n");
        for (values, number) in samples {
            let pair = |(label, value): (&&str, &S)| format!("{label}={}", quote(value.as_ref()));
            let pairs: Vec<_> = labels.iter().zip(&values).map(pair).collect();
            self.0 += &format!("gangway_{name}{{{}}} {number}\n", pairs.join(","));
        }
    }
}

fn quote(value: &str) -> String {
    let escaped = value.replace('\\', r"\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('\n', r"\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_cannot_end_its_quotes_or_its_line() {
        let mut text = Exposition::default();
        text.gauge("x", "Help.", ["a", "b"], [(["\\\"} 1\ny", "é"], 1e12)]);
        let sample = r#"gangway_x{a="\\\"} 1\ny",b="é"} 1000000000000"#;
        let expected = format!("# HELP gangway_x Help.\n# TYPE gangway_x gauge\n{sample}\n");
        assert_eq!(text.0, expected);
    }
}
