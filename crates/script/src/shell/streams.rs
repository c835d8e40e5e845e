//! A shell's numbered streams, and the pipes between its threads.

use std::io::{self, Cursor, Read, Write};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Streams;
use crate::expand::{MAX_BYTES, too_large};
use crate::syntax::STREAMS;

/// Clones share their place in the stream, as copies of a file descriptor do.
#[derive(Clone, Default)]
pub enum Stream<'a> {
    #[default]
    Closed,
    Null,
    Input(Arc<Mutex<dyn Read + Send + 'a>>),
    Output(Arc<Mutex<dyn Write + Send + 'a>>),
}

pub type Table<'a> = [Stream<'a>; STREAMS];

pub fn table(streams: Streams<'_>) -> Table<'_> {
    let mut table = Table::default();
    table[0] = streams.stdin.map_or(Stream::Null, Stream::input);
    table[1] = Stream::output(streams.stdout);
    table[2] = Stream::output(streams.stderr);
    table
}

fn lock<T: ?Sized>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Stream<'a> {
    pub fn input(reader: impl Read + Send + 'a) -> Self {
        Self::Input(Arc::new(Mutex::new(reader)))
    }

    pub fn output(writer: impl Write + Send + 'a) -> Self {
        Self::Output(Arc::new(Mutex::new(writer)))
    }

    pub fn is_same_input(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Input(one), Self::Input(other)) if Arc::ptr_eq(one, other))
    }

    /// The end to read, then the end to write.
    pub fn pipe() -> (Self, Self) {
        let (sender, chunks) = sync_channel(PIPE_CHUNKS);
        (
            Self::input(PipeReader {
                chunks,
                current: Cursor::default(),
            }),
            Self::output(PipeWriter(sender)),
        )
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Null => Ok(0),
            Self::Input(reader) => lock(reader).read(buffer),
            _ => Err(io::Error::other("the stream is not open for reading")),
        }
    }
}

impl Write for Stream<'_> {
    /// Keeps nothing back, so that output and errors stay in order.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Null => Ok(bytes.len()),
            Self::Output(writer) => {
                let mut writer = lock(writer);
                writer.write_all(bytes)?;
                writer.flush().map(|()| bytes.len())
            }
            _ => Err(io::Error::other("the stream is not open for writing")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub const CHUNK_BYTES: usize = 64 << 10;
const PIPE_CHUNKS: usize = 16;

struct PipeWriter(SyncSender<Vec<u8>>);

impl Write for PipeWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.0
            .send(chunk.to_vec())
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct PipeReader {
    chunks: Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl Read for PipeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(self.chunks.recv().unwrap_or_default());
        }
        self.current.read(buffer)
    }
}

/// Holds the output of a command substitution, until there is too much.
#[derive(Clone)]
pub struct Capture(Arc<Mutex<Option<Vec<u8>>>>);

impl Capture {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Some(Vec::new()))))
    }

    pub fn text(self) -> Result<String, String> {
        let bytes = lock(&self.0).take().ok_or_else(too_large)?;
        Ok(String::from_utf8_lossy(&bytes).replace('\0', ""))
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut held = lock(&self.0);
        held.take_if(|held| held.len() + bytes.len() > MAX_BYTES);
        held.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
