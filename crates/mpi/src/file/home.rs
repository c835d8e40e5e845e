//! Which node a file lives on.
//!
//! With no shared file system, each node starts with its own copy of the staged files, which its
//! ranks may change or remove through the C library. The home is the node whose state is the news.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::io::Errno;

use super::FileOrder;
use crate::{Buffer, Error, Port, Result};

/// What a node has at a path. Of two nodes, the one with the later of these is the home.
#[derive(Clone, Copy)]
pub(super) enum Presence {
    /// Not even the directory.
    Nothing,
    /// The file, as it was when the step began.
    Untouched,
    /// The directory alone. If other nodes have the file untouched, it was removed here.
    Room,
    Changed,
}

impl Port {
    /// Unless the registrar's record is no longer `was`, makes it `home`. Gives the record.
    pub(super) async fn register(
        &self,
        path: &[u8],
        was: Option<u32>,
        home: Option<u32>,
    ) -> Result<Option<u32>> {
        let (registrar, path) = (self.fabric().node_of(0), path.to_vec());
        let order = FileOrder::Register { path, was, home };
        let recorded = self.on_files(registrar, order, &Buffer::EMPTY).await?;
        Ok((recorded as u32).checked_sub(1))
    }

    /// A file that `will_change` is put on record, so that it has one home before it has changed.
    pub(super) async fn find_home(&self, path: &[u8], will_change: bool) -> Result<u32> {
        let nodes = self.fabric().nodes();
        if nodes.len() == 1 {
            return Ok(self.node());
        }
        let recorded = self.register(path, None, None).await?;
        let (mut home, mut best) = (self.node(), Presence::Nothing as i64);
        for node in recorded.into_iter().chain([self.node()]).chain(nodes) {
            let order = FileOrder::Find(path.to_vec());
            let presence = self.on_files(node, order, &Buffer::EMPTY).await?;
            if presence > best {
                (home, best) = (node, presence);
            }
            if best == Presence::Changed as i64 {
                break;
            }
        }
        if !will_change {
            return Ok(home);
        }
        // Of two ranks that make one file at once, the first decides.
        Ok((self.register(path, recorded, Some(home)).await?).unwrap_or(home))
    }

    /// Removes the file from every node, since each may have a copy that was staged in.
    pub async fn remove_file(&self, path: &Path) -> Result<()> {
        const ABSENT: Result<()> = Err(Error::File(Errno::NOENT.raw_os_error()));
        let (path, mut result) = (path.as_os_str().as_bytes(), ABSENT);
        for node in self.fabric().nodes() {
            let order = FileOrder::Remove(path.to_vec());
            match self.on_files(node, order, &Buffer::EMPTY).await.map(drop) {
                ABSENT => {}
                removed => result = Ok(removed?),
            }
        }
        let recorded = self.register(path, None, None).await?;
        self.register(path, recorded, None).await?;
        result
    }
}
