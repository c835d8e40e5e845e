//! The files that `-o` and `-e` name, for a batch job in a shared directory.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use gangway_wire::gang::Stream;
use gangway_wire::pattern::{self, Subject};
use gangway_wire::protocol::Share;
use gangway_wire::spec::Program;

use super::off_thread;
use super::shared_root::SharedDir;

/// Job scripts name it to be rid of a stream.
const NOWHERE: &str = "/dev/null";

#[derive(Default)]
pub(super) struct OutputFiles {
    stdout: Option<Arc<Target>>,
    stderr: Option<Arc<Target>>,
    pub notes: Vec<String>,
}

struct Target {
    name: String,
    file: File,
}

impl OutputFiles {
    pub async fn open(dir: &SharedDir, share: &Share) -> Self {
        let mut files = Self::default();
        // A script's output all passes through the node that evaluates it.
        if share.step.program == Program::Allocation {
            return files;
        }
        if let Some(pattern) = &share.files.stdout {
            files.stdout = files.target(dir, share, pattern).await;
        }
        files.stderr = match &share.files.stderr {
            Some(pattern) => files.target(dir, share, pattern).await,
            None => files.stdout.clone(),
        };
        files
    }

    async fn target(
        &mut self,
        dir: &SharedDir,
        share: &Share,
        pattern: &str,
    ) -> Option<Arc<Target>> {
        let subject = Subject {
            job: share.key.job,
            name: &share.job_name,
            owner: &share.owner,
            task: share.task,
        };
        let name = pattern::expand_on(share.hosts.first().map(String::as_str), pattern, subject);
        if name == NOWHERE {
            return None;
        }
        let (dir, path) = (dir.clone(), name.clone());
        // Neither a requeue nor another task of the array may wipe what the job has written.
        let is_first = (share.node, share.key.attempt.0) == (0, 1)
            && (share.task.is_none() || pattern.contains("%a"));
        let truncates = share.files.truncates_output && is_first;
        let open = move || {
            let file = dir.open_to_append(&path)?;
            if truncates {
                file.set_len(0)?;
            }
            Ok(file)
        };
        let opened = off_thread(open).await;
        let file = opened.map_err(|error| self.note(&name, &error)).ok()?;
        Some(Arc::new(Target { name, file }))
    }

    pub async fn append(&mut self, stream: Stream, bytes: &Bytes) {
        let slot = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        let Some(target) = slot.clone() else { return };
        let (writer, bytes) = (Arc::clone(&target), bytes.clone());
        if let Err(error) = off_thread(move || append_locked(&writer.file, &bytes)).await {
            *slot = None;
            self.note(&target.name, &error);
        }
    }

    fn note(&mut self, name: &str, error: &io::Error) {
        let note = format!("cannot write {name:.1000}: {error}; `gangway logs` has the output");
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// NFS has no append of its own: only the lock makes a node see where another left the end.
fn append_locked(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    // Where locks are not served, output that may collide is better than none.
    let locked = file.lock();
    let written = file.write_all(bytes);
    written.and(locked.map_or(Ok(()), |()| file.unlock()))
}
