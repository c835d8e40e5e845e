//! What the survey has found on the submitting machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{is_known, is_wholly_unknown};
use crate::expand::pattern::{self, Tree};
use crate::{Remark, Survey, SurveyedModule, SurveyedStep, paths};

const MAX_WARNINGS: usize = 50;

/// The submitting machine's files, seen from a directory.
pub struct Disk<'a>(pub &'a Path);

impl Tree for Disk<'_> {
    fn names_in(&self, dir: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.join(dir))
            .into_iter()
            .flatten()
            .flatten();
        entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect()
    }

    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }
}

/// What exists under this absolute path, whose unknown parts match anything.
pub fn matches(path: &Path) -> Vec<PathBuf> {
    let mut escaped = String::new();
    pattern::escape(&path.to_string_lossy(), &mut escaped);
    let names = pattern::glob(&Disk(Path::new("/")), &escaped).unwrap_or_default();
    names.into_iter().map(PathBuf::from).collect()
}

fn is_module(path: &Path) -> bool {
    std::fs::File::open(path).is_ok_and(crate::builtins::test::starts_as_module)
}

pub struct Findings<'a> {
    root: &'a Path,
    files: BTreeSet<PathBuf>,
    dirs: BTreeSet<PathBuf>,
    /// Paths already looked up as inputs, since loops name the same ones again.
    inputs: BTreeSet<PathBuf>,
    steps: Vec<SurveyedStep>,
    step_keys: BTreeSet<String>,
    warnings: Vec<Remark>,
    /// What `cp` and `mv` will make, and from what.
    pub copies: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    /// What `mkdir` will make.
    pub new_dirs: BTreeSet<PathBuf>,
    /// What the script asks about, and so may expect to be absent.
    pub tested: BTreeSet<PathBuf>,
}

impl<'a> Findings<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self {
            root,
            files: BTreeSet::new(),
            dirs: BTreeSet::new(),
            inputs: BTreeSet::new(),
            steps: Vec::new(),
            step_keys: BTreeSet::new(),
            warnings: Vec::new(),
            copies: BTreeMap::new(),
            new_dirs: BTreeSet::new(),
            tested: BTreeSet::new(),
        }
    }

    fn is_below_root(&self, path: &Path) -> bool {
        path.starts_with(self.root) && path != self.root
    }

    /// Whether it is outside the job's directory, whatever its unknown parts turn out to be.
    pub fn is_outside(&self, path: &Path) -> bool {
        let text = path.to_string_lossy();
        let known = text.split(crate::expand::UNKNOWN).next().unwrap_or("");
        let may_lead_in = !is_known(&text) && self.root.to_string_lossy().starts_with(known);
        !path.starts_with(self.root) && !may_lead_in && !paths::is_device(&text)
    }

    pub fn input(&mut self, path: &Path) {
        let relative = path
            .strip_prefix(self.root)
            .unwrap_or(path)
            .to_string_lossy();
        if self.is_below_root(path)
            && !is_wholly_unknown(&relative)
            && self.inputs.insert(path.to_owned())
        {
            self.files.extend(matches(path));
        }
    }

    /// Keeps as much of a directory as exists.
    pub fn dir(&mut self, path: &Path) {
        let mut below_root = path.ancestors().take_while(|it| self.is_below_root(it));
        let existing = |dir: &Path| {
            let relative = dir.strip_prefix(self.root).unwrap_or(dir);
            let mut dirs = match is_wholly_unknown(&relative.to_string_lossy()) {
                true => Vec::new(),
                false => matches(dir),
            };
            dirs.retain(|it| it.is_dir());
            Some(dirs).filter(|it| !it.is_empty())
        };
        let found = below_root.find_map(existing);
        self.dirs.extend(found.into_iter().flatten());
    }

    /// The programs that this path may be when the script gets to it.
    pub fn programs(&self, path: &Path) -> Vec<SurveyedModule> {
        let mut found = Vec::new();
        let mut seen = BTreeSet::from([path.to_owned()]);
        let mut pending = vec![path.to_owned()];
        while let Some(candidate) = pending.pop().filter(|_| seen.len() < 1000) {
            for existing in matches(&candidate).into_iter().filter(|it| it.is_file()) {
                let name = match is_known(&path.to_string_lossy()) {
                    true => path,
                    false if is_module(&existing) => &existing,
                    // Such as the source of one.
                    false => continue,
                };
                found.push(SurveyedModule {
                    name: name.to_owned(),
                    path: existing,
                });
            }
            for copy in candidate.ancestors() {
                let below = candidate.strip_prefix(copy).unwrap_or(&candidate);
                let sources = self.copies.get(copy).into_iter().flatten();
                let sources = sources.map(|it| {
                    it.components()
                        .chain(below.components())
                        .collect::<PathBuf>()
                });
                pending.extend(sources.filter(|it| seen.insert(it.clone())));
            }
        }
        found
    }

    pub fn step(&mut self, step: SurveyedStep) {
        if self.step_keys.insert(format!("{step:?}")) {
            self.steps.push(step);
        }
    }

    pub fn warn(&mut self, warning: Remark) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn into_survey(self) -> Survey {
        Survey {
            steps: self.steps,
            files: self.files.into_iter().collect(),
            dirs: self.dirs.into_iter().collect(),
            warnings: self.warnings,
        }
    }
}
