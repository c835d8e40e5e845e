//! Carries a job's output to its log, and to the client of a `gangway run`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use gangway_wire::blob::CHUNK_BYTES;
use gangway_wire::frame;
use gangway_wire::gang::Stream;
use gangway_wire::job::JobId;
use gangway_wire::protocol::{Output, Reply};
use gangway_wire::units::Size;
use quinn::SendStream;
use tokio::fs::File;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc};

/// Keeps one job from filling the controller's disk.
const LOG_LIMIT: Size = Size(1 << 30);
/// How far a job may run ahead of its client before its ranks have to wait.
const WINDOW_BYTES: usize = 1 << 20;
/// What a message costs against the window beyond its bytes.
const MESSAGE_OVERHEAD: usize = 128;

/// A reply for the client, and the share of the window that it takes until it is sent.
type Queued = (Reply, Option<OwnedSemaphorePermit>);

/// The job's end of the line to a client.
#[derive(Clone)]
pub(super) struct Viewer(mpsc::UnboundedSender<Queued>);

/// The client's end. It runs dry once the job has no more to say.
pub(super) struct Feed(mpsc::UnboundedReceiver<Queued>);

pub(super) fn feed() -> (Viewer, Feed) {
    let (send, receive) = mpsc::unbounded_channel();
    (Viewer(send), Feed(receive))
}

impl Feed {
    pub async fn next(&mut self) -> Option<Queued> {
        self.0.recv().await
    }
}

/// The directory of logs: for each job that wrote anything, a file of [`Output`] frames.
pub(super) struct Logs {
    dir: PathBuf,
}

impl Logs {
    pub fn open(dir: PathBuf) -> io::Result<Self> {
        std::fs::create_dir_all(&dir)?;
        Ok(Self { dir })
    }

    fn path(&self, job: JobId) -> PathBuf {
        self.dir.join(job.to_string())
    }

    /// Sends what the job has written so far.
    pub async fn send(&self, job: JobId, to: &mut SendStream) -> io::Result<()> {
        let file = match File::open(self.path(job)).await {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        let so_far = file.metadata().await?.len();
        let mut log =
            BufReader::with_capacity(CHUNK_BYTES, tokio::io::AsyncReadExt::take(file, so_far));
        loop {
            match frame::read(&mut log).await {
                Ok(output) => frame::write(to, &Reply::Output(output)).await?,
                // The last frame may be half written, by a running job or a crash.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }
}

/// Where the output of one attempt goes.
pub(super) struct JobOutput {
    record: Mutex<Record>,
    viewer: Option<Viewer>,
    window: Arc<Semaphore>,
}

struct Record {
    log: Option<Log>,
    /// For each stream, the node whose last line has no end yet.
    open_lines: [Option<usize>; 2],
}

impl JobOutput {
    pub fn new(job: JobId, logs: Option<&Logs>, viewer: Option<Viewer>) -> Self {
        Self {
            record: Mutex::new(Record {
                log: logs.map(|logs| Log::new(logs.path(job), LOG_LIMIT)),
                open_lines: [None; 2],
            }),
            viewer,
            window: Arc::new(Semaphore::new(WINDOW_BYTES)),
        }
    }

    pub fn announce_start(&self) {
        if let Some(Viewer(viewer)) = &self.viewer {
            let _ = viewer.send((Reply::Started, None));
        }
    }

    /// Waits while the client is a window behind, which in turn makes the ranks wait.
    ///
    /// A line that one node left open is ended only if another node writes.
    pub async fn push(&self, node: usize, mut output: Output) {
        // Held to the end, so that the log and the client see one order.
        let mut record = self.record.lock().await;
        let open = &mut record.open_lines[output.stream as usize];
        if open.is_some_and(|writer| writer != node) {
            output.bytes = [b"\n", &output.bytes[..]].concat().into();
        }
        *open = (!output.bytes.ends_with(b"\n")).then_some(node);
        if let Some(log) = &mut record.log {
            log.append(&output).await;
        }
        if let Some(Viewer(viewer)) = &self.viewer {
            let cost = (output.bytes.len() + MESSAGE_OVERHEAD).min(WINDOW_BYTES) as u32;
            let credit = Arc::clone(&self.window).acquire_many_owned(cost).await.ok();
            let _ = viewer.send((Reply::Output(output), credit));
        }
    }

    /// Lets a stopped gang end without its client. Only what is already on its way piles up.
    pub fn stop_waiting_for_viewer(&self) {
        self.window.close();
    }

    /// Puts the log on disk.
    pub async fn sync(&self) {
        if let Some(log) = &mut self.record.lock().await.log {
            log.sync().await;
        }
    }
}

/// A job outlives trouble with its log, which then just ends early.
struct Log {
    path: PathBuf,
    file: Option<File>,
    limit: Size,
    written: u64,
    closed: bool,
}

impl Log {
    fn new(path: PathBuf, limit: Size) -> Self {
        Self {
            path,
            file: None,
            limit,
            written: 0,
            closed: false,
        }
    }

    async fn append(&mut self, output: &Output) {
        if self.closed {
            return;
        }
        let written = if self.written < self.limit.0 {
            self.write(output).await
        } else {
            self.closed = true;
            let notice = format!(
                "gangway: the log ends here, at its limit of {}\n",
                self.limit
            );
            self.write(&Output {
                stream: Stream::Stderr,
                bytes: notice.into(),
            })
            .await
        };
        self.close_on_failure(written);
    }

    async fn write(&mut self, output: &Output) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(
                File::options()
                    .create(true)
                    .append(true)
                    .open(&self.path)
                    .await?,
            ),
        };
        let frame = frame::encode(output)?;
        self.written += frame.len() as u64;
        file.write_all(&frame).await
    }

    async fn sync(&mut self) {
        if let Some(mut file) = self.file.take() {
            let synced = async {
                file.flush().await?;
                file.sync_all().await
            };
            self.close_on_failure(synced.await);
        }
    }

    fn close_on_failure(&mut self, result: io::Result<()>) {
        if let Err(error) = result {
            tracing::error!("cannot write {}: {error}", self.path.display());
            self.closed = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(bytes: Vec<u8>) -> Output {
        Output {
            stream: Stream::Stdout,
            bytes: bytes.into(),
        }
    }

    #[tokio::test]
    async fn a_full_log_says_so_once() {
        let dir = tempfile::tempdir().unwrap();
        let mut log = Log::new(dir.path().join("1"), Size(1024));
        for _ in 0..5 {
            log.append(&lines(vec![b'\n'; 600])).await;
        }
        log.sync().await;
        let bytes = std::fs::read(&log.path).unwrap();
        let (mut frames, mut kept) = (bytes.as_slice(), Vec::new());
        while let Ok(output) = frame::read::<Output>(&mut frames).await {
            kept.push(output.bytes);
        }
        assert_eq!(kept.len(), 3);
        assert_eq!(kept[2], "gangway: the log ends here, at its limit of 1K\n");
    }

    #[tokio::test]
    async fn an_open_line_is_ended_only_by_another_node() {
        let (viewer, mut feed) = feed();
        let output = JobOutput::new(JobId(1), None, Some(viewer));
        for (node, written, sent) in [
            (0, "a", "a"),
            (0, "b", "b"),
            (1, "c\n", "\nc\n"),
            (0, "d", "d"),
        ] {
            output.push(node, lines(written.into())).await;
            assert!(matches!(feed.next().await, Some((Reply::Output(it), _)) if it.bytes == sent));
        }
    }

    #[tokio::test]
    async fn output_waits_for_the_client_until_the_gang_is_stopped() {
        let (viewer, _feed) = feed();
        let output = JobOutput::new(JobId(1), None, Some(viewer));
        output.push(0, lines(vec![b'\n'; WINDOW_BYTES])).await;
        let mut next = std::pin::pin!(output.push(0, lines(vec![b'\n'])));
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        assert!(next.as_mut().poll(&mut context).is_pending());
        output.stop_waiting_for_viewer();
        assert!(next.poll(&mut context).is_ready());
    }
}
