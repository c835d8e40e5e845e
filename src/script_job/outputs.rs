//! The files that take a script's output.

use std::path::Path;

use anyhow::bail;
use gangway_script::directives::{Dialect, Origin, Setting, Settings};
use rustix::fs::{Access, access};

use crate::transfer::Draft;

/// Leaves them in `--output` and `--error`, under their scheduler's usual names if they have no others.
pub(super) fn resolve(settings: &mut Settings, dialect: Dialect) {
    let is_array = settings.get("array").is_some();
    let mark = settings.take("pbs-index-mark");
    let mark = mark.as_ref().map_or(".", Setting::text);
    let pbs_name = |stream: char| match is_array {
        true => format!("%x.{stream}%A{mark}%a"),
        false => format!("%x.{stream}%j"),
    };
    for (flag, stream) in [("output", 'o'), ("error", 'e')] {
        if let Some(path) = settings.take(&format!("pbs-{flag}")) {
            let (text, name) = (path.text(), pbs_name(stream));
            let pattern = if text.ends_with('/') || Path::new(text).is_dir() {
                format!("{}/{name}", text.trim_end_matches('/'))
            } else if is_array && mark == "-" && !text.contains("%a") && text != "/dev/null" {
                format!("{text}-%a")
            } else {
                text.into()
            };
            settings.set(flag, pattern, &path.origin);
        } else if dialect == Dialect::Pbs && settings.get(flag).is_none() {
            settings.set(flag, pbs_name(stream), &Origin::CommandLine);
        }
    }
    let join = settings.take("pbs-join");
    if let Some(join) = join.filter(|join| join.text() != "n")
        && let Some(error) = settings.take("error")
        && join.text() == "eo"
    {
        settings.set("output", error.text(), &error.origin);
    }
    if settings.get("output").is_none() {
        let usual = match is_array {
            true => "slurm-%A_%a.out",
            false => "slurm-%j.out",
        };
        settings.set("output", usual, &Origin::CommandLine);
    }
}

/// Refuses a file that could never be written. The script may count on the directory of one.
pub(super) fn prepare(draft: &mut Draft, settings: &Settings) -> anyhow::Result<()> {
    let dir = Path::new(&draft.spec.files.submit_dir).to_owned();
    for setting in ["output", "error"].iter().filter_map(|it| settings.get(it)) {
        let path = dir.join(setting.text());
        let refusal = |cause: &str| setting.origin.notice(format_args!("{setting}: {cause}"));
        if setting.text().ends_with('/') || path.is_dir() {
            bail!("{}", refusal("this is a directory; add a file's name"));
        }
        let is_fixed = |parent: &&Path| {
            let inside = parent.strip_prefix(&dir).unwrap_or(parent);
            !inside.to_string_lossy().contains('%')
        };
        let Some(parent) = path.ancestors().skip(1).find(is_fixed) else {
            continue;
        };
        // Results can be fetched to elsewhere, so the job's own directory need not be writable.
        let nearest = parent.ancestors().find(|it| it.exists()).unwrap_or(parent);
        let is_usable = nearest.starts_with(&dir) || access(nearest, Access::WRITE_OK).is_ok();
        if !(path.exists() || nearest.is_dir() && is_usable) {
            let cause = format!("you cannot make files in {}", nearest.display());
            bail!("{}", refusal(&cause));
        }
        draft.needed_dirs.push(parent.into());
    }
    Ok(())
}
