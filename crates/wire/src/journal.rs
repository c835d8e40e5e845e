//! A list that only grows, which readers follow from a cursor. Output waits in one at each hop.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use crate::frame::{self, HEADER_BYTES};

/// How far the writer of a journal in memory may run ahead of its reader.
const WINDOW_BYTES: u64 = 1 << 20;

/// Its entries are [frames](crate::frame), and a cursor counts their bytes.
pub struct Journal<T> {
    state: watch::Sender<State>,
    entries: PhantomData<fn(T) -> T>,
}

struct State {
    storage: Storage,
    len: u64,
    closed: bool,
}

enum Storage {
    /// The file is made by the first entry.
    Disk { path: PathBuf, file: Option<File> },
    Memory {
        unread: VecDeque<Vec<u8>>,
        read: u64,
        blocks: bool,
    },
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    fn with(storage: Storage, len: u64, closed: bool) -> Self {
        Self {
            state: watch::Sender::new(State {
                storage,
                len,
                closed,
            }),
            entries: PhantomData,
        }
    }

    /// For one reader, who reads each entry once. The writer waits while that reader is behind.
    pub fn in_memory() -> Self {
        let storage = Storage::Memory {
            unread: VecDeque::new(),
            read: 0,
            blocks: true,
        };
        Self::with(storage, 0, false)
    }

    /// Goes on from what is at `path`, if anything, after showing each whole entry to `visit`.
    /// What a crash left of a last entry is cut off.
    pub fn on_disk(path: PathBuf, mut visit: impl FnMut(T)) -> io::Result<Self> {
        let (file, mut len) = (
            existing(File::options().read(true).write(true).open(&path))?,
            0,
        );
        if let Some(file) = &file {
            loop {
                match entry_at(file, len) {
                    Ok((entry, size)) => {
                        visit(entry);
                        len += size;
                    }
                    Err(error) if error.raw_os_error().is_some() => return Err(error),
                    Err(_) => break file.set_len(len)?,
                }
            }
        }
        Ok(Self::with(Storage::Disk { path, file }, len, false))
    }

    /// One that is complete, to be read only.
    pub fn finished(path: PathBuf) -> io::Result<Self> {
        let file = existing(File::open(&path))?;
        let len = file
            .as_ref()
            .map(File::metadata)
            .transpose()?
            .map_or(0, |it| it.len());
        Ok(Self::with(Storage::Disk { path, file }, len, true))
    }

    /// The cursor after the last entry.
    pub fn end(&self) -> u64 {
        self.state.borrow().len
    }

    /// Adds the entry whole or not at all. Cancel-safe.
    pub async fn append(&self, entry: &T) -> io::Result<()> {
        let has_room = |state: &State| match state.storage {
            Storage::Memory { read, blocks, .. } => !blocks || state.len - read < WINDOW_BYTES,
            Storage::Disk { .. } => true,
        };
        drop(self.state.subscribe().wait_for(has_room).await);
        let (frame, mut result) = (frame::encode(entry)?, Ok(()));
        self.state.send_modify(|state| result = state.push(frame));
        result
    }

    /// Lets the writer of a journal in memory go on without its reader, for when little is left.
    pub fn stop_blocking(&self) {
        self.state.send_modify(|state| {
            if let Storage::Memory { blocks, .. } = &mut state.storage {
                *blocks = false;
            }
        });
    }

    /// Tells readers that nothing more will come.
    pub fn close(&self) {
        self.state.send_modify(|state| state.closed = true);
    }

    /// Waits for the entry at `cursor`, and gives it with the next cursor. Gives nothing at the end
    /// of a closed journal. Cancel-safe.
    pub async fn read(&self, cursor: u64) -> io::Result<Option<(T, u64)>> {
        drop(
            (self
                .state
                .subscribe()
                .wait_for(|state| state.closed || cursor < state.len))
            .await,
        );
        let mut found = Ok(None);
        self.state.send_if_modified(|state| {
            if cursor < state.len {
                found = state
                    .take(cursor)
                    .map(|(entry, size)| Some((entry, cursor + size)));
            }
            matches!(state.storage, Storage::Memory { .. })
        });
        found
    }

    /// Puts what was appended on disk.
    pub async fn sync(&self) -> io::Result<()> {
        let (file, path) = match &self.state.borrow().storage {
            Storage::Disk {
                path,
                file: Some(file),
            } => (file.try_clone()?, path.clone()),
            _ => return Ok(()),
        };
        let sync = move || {
            file.sync_all()?;
            path.parent()
                .map_or(Ok(()), |dir| File::open(dir)?.sync_all())
        };
        tokio::task::spawn_blocking(sync).await?
    }
}

impl State {
    fn push(&mut self, frame: Vec<u8>) -> io::Result<()> {
        let size = frame.len() as u64;
        match &mut self.storage {
            Storage::Memory { unread, .. } => unread.push_back(frame),
            Storage::Disk { path, file } => {
                let file = match file {
                    Some(file) => file,
                    none => {
                        let mut options = File::options();
                        none.insert(
                            options
                                .read(true)
                                .write(true)
                                .create_new(true)
                                .mode(0o600)
                                .open(path)?,
                        )
                    }
                };
                if let Err(error) = file.write_all_at(&frame, self.len) {
                    file.set_len(self.len)?;
                    return Err(error);
                }
            }
        }
        self.len += size;
        Ok(())
    }

    fn take<T: DeserializeOwned>(&mut self, cursor: u64) -> io::Result<(T, u64)> {
        let gone = || io::Error::other("that part of the output is not kept");
        match &mut self.storage {
            Storage::Disk { file, .. } => entry_at(file.as_ref().ok_or_else(gone)?, cursor),
            Storage::Memory { unread, read, .. } => {
                let frame = unread.pop_front_if(|_| *read == cursor).ok_or_else(gone)?;
                *read += frame.len() as u64;
                Ok((frame::decode(&frame[HEADER_BYTES..])?, frame.len() as u64))
            }
        }
    }
}

fn entry_at<T: DeserializeOwned>(file: &File, at: u64) -> io::Result<(T, u64)> {
    let mut header = [0; HEADER_BYTES];
    file.read_exact_at(&mut header, at)?;
    let mut body = vec![0; frame::bounded(u32::from_le_bytes(header) as usize)?];
    file.read_exact_at(&mut body, at + HEADER_BYTES as u64)?;
    Ok((frame::decode(&body)?, (HEADER_BYTES + body.len()) as u64))
}

fn existing(opened: io::Result<File>) -> io::Result<Option<File>> {
    match opened {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    fn is_ready(future: std::pin::Pin<&mut impl Future>) -> bool {
        future
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_ready()
    }

    #[tokio::test]
    async fn a_torn_entry_is_cut_off_and_the_journal_goes_on() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("journal");
        let journal = Journal::on_disk(path.clone(), |_: String| ()).unwrap();
        for word in ["one", "two"] {
            journal.append(&word.into()).await.unwrap();
        }
        File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_len(journal.end() - 1)
            .unwrap();

        let mut seen = Vec::new();
        let journal = Journal::on_disk(path.clone(), |word: String| seen.push(word)).unwrap();
        assert_eq!(seen, ["one"]);
        let mut next = pin!(journal.read(journal.end()));
        assert!(!is_ready(next.as_mut()));
        journal.append(&"2".into()).await.unwrap();
        let (word, end) = next.await.unwrap().unwrap();
        assert_eq!(word, "2");
        assert_eq!(
            Journal::<String>::finished(path)
                .unwrap()
                .read(end)
                .await
                .unwrap(),
            None
        );
    }

    #[tokio::test]
    async fn in_memory_the_writer_waits_for_the_reader_until_told_not_to() {
        let (journal, full) = (Journal::in_memory(), "x".repeat(WINDOW_BYTES as usize));
        journal.append(&full).await.unwrap();
        let mut second = pin!(journal.append(&full));
        assert!(!is_ready(second.as_mut()));
        journal.read(0).await.unwrap();
        assert!(is_ready(second));
        let mut third = pin!(journal.append(&full));
        assert!(!is_ready(third.as_mut()));
        journal.stop_blocking();
        assert!(is_ready(third));
    }
}
