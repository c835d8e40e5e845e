//! A progress bar, which shows only if standard error is a terminal.

use gangway_client::Meter;
use indicatif::{ProgressBar, ProgressStyle};

const TEMPLATE: &str =
    "gangway: {msg} {wide_bar} {binary_bytes} of {binary_total_bytes}, {binary_bytes_per_sec}";

#[derive(Clone)]
pub struct Bar(ProgressBar);

impl Bar {
    /// Clears the bar afterwards, even if tasks that are being stopped still hold it.
    pub async fn during<T>(doing: &'static str, transfer: impl AsyncFnOnce(&Self) -> T) -> T {
        let style =
            ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = Self(ProgressBar::new(0).with_style(style).with_message(doing));
        let outcome = transfer(&bar).await;
        bar.0.finish_and_clear();
        outcome
    }
}

impl Meter for Bar {
    fn begin(&self, bytes: u64) {
        self.0.set_length(bytes);
        self.0.reset();
    }

    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}
