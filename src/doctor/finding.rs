//! What a check found.

use std::fmt::Display;

use serde_json::{Value, json};

use crate::terminal::escape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    /// There was nothing to try.
    Skipped,
    /// Ordinary jobs run, but something is missing, slower or less safe.
    Warning,
    /// Ordinary jobs cannot run.
    Failed,
}

#[derive(Debug)]
pub struct Finding {
    subject: &'static str,
    pub status: Status,
    detail: String,
    pub(super) fix: Option<String>,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Skipped => "skipped",
            Self::Warning => "warning",
            Self::Failed => "failed",
        }
    }

    pub(super) fn of(self, subject: &'static str, detail: impl Display) -> Finding {
        Finding {
            subject,
            status: self,
            // The alternate form gives an error's causes too.
            detail: format!("{detail:#}").trim().into(),
            fix: None,
        }
    }
}

impl Finding {
    pub(super) fn with_fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }

    pub fn text(&self) -> String {
        let head = format!("{:9}{:10}", self.status.name(), self.subject);
        let label = if self.status == Status::Ok {
            "tip"
        } else {
            "fix"
        };
        let fix = self.fix.as_ref().map(|fix| format!("{label}: {fix}"));
        let lines = self.detail.lines().chain(fix.as_deref());
        let lines: Vec<_> = lines.map(escape).collect();
        let next_line = format!("\n{}", " ".repeat(head.len()));
        format!("{head}{}\n", lines.join(&next_line))
    }

    pub fn json(&self) -> Value {
        json!({
            "subject": self.subject,
            "status": self.status.name(),
            "detail": self.detail,
            "fix": self.fix,
        })
    }
}
