//! The settings that are left once each later one has replaced those that it contradicts.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::mem::discriminant;

use super::{Notice, Origin, Setting};

/// Each of these adds to the earlier ones.
const ADDED_UP: [&str; 4] = ["input", "input-from", "limit", "pbs-export"];
/// Each group holds ways of saying one thing.
const RIVALS: [&[&str]; 7] = [
    &[
        "mem",
        "mem-per-cpu",
        "mem-per-gpu",
        "pbs-job-mem",
        "pbs-chunk-mem",
    ],
    &["gres", "gpus", "gpus-per-node", "gpus-per-task"],
    &["cpus-per-task", "cpus-per-gpu"],
    &["requeue", "no-requeue"],
    &["output", "pbs-output"],
    &["error", "pbs-error"],
    &["export", "pbs-export"],
];
/// Two of these in one place are a mistake, as in Slurm.
const EXCLUSIVE: [&str; 3] = ["mem", "mem-per-cpu", "mem-per-gpu"];

#[derive(Clone, Debug, Default)]
pub struct Settings(BTreeMap<String, Vec<Setting>>);

impl Settings {
    /// The weakest come first.
    pub fn merge(all: Vec<Setting>) -> Result<Self, Notice> {
        let mut merged = Self::default();
        for setting in all {
            let flag = setting.flag.as_str();
            let group = RIVALS.into_iter().find(|group| group.contains(&flag));
            for &rival in group.into_iter().flatten().filter(|&&it| it != flag) {
                if let Some(earlier) = merged.take(rival)
                    && discriminant(&earlier.origin) == discriminant(&setting.origin)
                    && [flag, rival].iter().all(|it| EXCLUSIVE.contains(it))
                {
                    let cause = format_args!("{setting} contradicts {earlier}; keep one of them");
                    return Err(setting.origin.notice(cause));
                }
            }
            // A count of nodes from elsewhere is not one of chunks, which may share a node.
            if flag == "nodes" {
                merged.take("pbs-chunks");
            }
            let earlier = merged.0.entry(flag.into()).or_default();
            if !ADDED_UP.contains(&flag) {
                earlier.clear();
            }
            earlier.push(setting);
        }
        Ok(merged)
    }

    pub fn get(&self, flag: &str) -> Option<&Setting> {
        self.0.get(flag)?.last()
    }

    pub fn take(&mut self, flag: &str) -> Option<Setting> {
        self.take_all(flag).pop()
    }

    pub fn take_all(&mut self, flag: &str) -> Vec<Setting> {
        self.0.remove(flag).unwrap_or_default()
    }

    pub fn set(&mut self, flag: &str, value: impl Display, origin: &Origin) {
        let setting = Setting {
            flag: flag.into(),
            value: Some(value.to_string()),
            origin: origin.clone(),
        };
        self.0.insert(flag.into(), vec![setting]);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Setting> {
        self.0.values().flatten()
    }

    /// Where the first of `flags` that is set was written.
    pub fn origin_of(&self, flags: &[&str]) -> &Origin {
        let setting = flags.iter().find_map(|flag| self.get(flag));
        setting.map_or(&Origin::CommandLine, |setting| &setting.origin)
    }
}
