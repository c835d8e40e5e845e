//! The calls of a rank that is traced.

use std::time::Instant;

use gangway_wire::profile::Errand;
use gangway_wire::timeline::Span;
use parking_lot::Mutex;

/// Calls that only look, and come closer than this many nanoseconds, make one span.
const BURST: u64 = 20_000;

pub(super) struct Spans {
    epoch: Instant,
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    /// A callback's calls lie within their caller's. `sent` is the rank's total at the start.
    open: Vec<Span>,
    closed: Vec<Span>,
    /// The start of the last call that was given out before its end.
    announced: Option<u64>,
    room: usize,
    is_cut: bool,
}

/// What has been recorded since the last time. A span's function is still its id.
pub(super) struct Batch {
    pub spans: Vec<Span>,
    pub is_cut: bool,
}

impl Spans {
    pub fn new(epoch: Instant, room: usize) -> Self {
        let book = Book {
            room,
            ..Book::default()
        };
        Self {
            epoch,
            book: Mutex::new(book),
        }
    }

    fn now(&self) -> u64 {
        self.epoch.elapsed().as_nanos() as u64
    }

    #[cold]
    pub fn open(&self, function: u32, sent: u64) {
        let start = self.now();
        self.book.lock().open.push(Span {
            function,
            start,
            end: start,
            errand: None,
            sent,
            calls: 1,
        });
    }

    #[cold]
    pub fn close(&self, errand: Option<Errand>, sent: u64) {
        let (end, mut book) = (self.now(), self.book.lock());
        let Some(mut span) = book.open.pop() else {
            return;
        };
        (span.end, span.errand, span.sent) = (end, errand, sent.wrapping_sub(span.sent));
        let only_looks = |it: &Span| it.errand.is_none() && it.sent == 0 && it.calls < u32::MAX;
        let is_brief = only_looks(&span) && span.end - span.start < BURST;
        if let Some(last) = book.closed.last_mut().filter(|_| is_brief)
            && (last.function == span.function && only_looks(last))
            && (last.end..last.end + BURST).contains(&span.start)
        {
            (last.end, last.calls) = (end, last.calls + 1);
        } else if book.room > 0 {
            book.room -= 1;
            book.closed.push(span);
        } else {
            book.is_cut = true;
        }
    }

    pub fn take(&self) -> Batch {
        let mut book = self.book.lock();
        let mut spans = std::mem::take(&mut book.closed);
        // The rank may be killed in it.
        if let Some(&open) = book.open.first()
            && book.room > 0
            && book.announced.replace(open.start) != Some(open.start)
        {
            book.room -= 1;
            spans.push(Span {
                sent: 0,
                calls: 0,
                ..open
            });
        }
        let is_cut = book.is_cut;
        Batch { spans, is_cut }
    }
}
