//! Pairs messages with receives. Each goes to the oldest counterpart that fits, which is MPI's order.
//!
//! Both sides are kept in bins by sender, so that a rank that hears from many does not search them all.

use std::collections::VecDeque;

use crate::Mark;

const MAX_BINS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Envelope {
    /// Keeps communicators, and their collectives, apart.
    pub context: u64,
    /// The sender's rank, with any [`Mark`] in the top byte.
    pub source: u32,
    pub tag: i32,
}

impl Envelope {
    const MARK_SHIFT: u32 = 24;

    #[inline]
    pub fn marked(self, mark: Mark) -> Self {
        let source = self.source | u32::from(mark.0) << Self::MARK_SHIFT;
        Self { source, ..self }
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark((self.source >> Self::MARK_SHIFT) as u8)
    }

    #[inline]
    pub fn sender(&self) -> u32 {
        self.source & ((1 << Self::MARK_SHIFT) - 1)
    }
}

/// What a receive accepts. `None` is a wildcard.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    pub context: u64,
    pub source: Option<u32>,
    pub tag: Option<i32>,
}

impl Pattern {
    #[inline]
    pub fn accepts(&self, envelope: &Envelope) -> bool {
        self.context == envelope.context
            && self.source.is_none_or(|source| source == envelope.sender())
            && self.tag.is_none_or(|tag| tag == envelope.tag)
    }
}

struct Entry<K, V> {
    age: u64,
    key: K,
    value: V,
}

/// Receives `R` that wait for a message, and messages `M` that wait for a receive.
pub(crate) struct Matcher<R, M> {
    /// The last bin holds the receives from any source.
    receives: Vec<VecDeque<Entry<Pattern, R>>>,
    messages: Vec<VecDeque<Entry<Envelope, M>>>,
    waiting_receives: usize,
    waiting_messages: usize,
    clock: u64,
}

impl<R, M> Matcher<R, M> {
    pub fn new(ranks: usize) -> Self {
        let bins = ranks.next_power_of_two().min(MAX_BINS);
        Self {
            receives: (0..=bins).map(|_| VecDeque::new()).collect(),
            messages: (0..bins).map(|_| VecDeque::new()).collect(),
            waiting_receives: 0,
            waiting_messages: 0,
            clock: 0,
        }
    }

    #[inline]
    fn bin(&self, source: u32) -> usize {
        source as usize & (self.messages.len() - 1)
    }

    #[inline]
    pub fn keep_receive(&mut self, key: Pattern, value: R) {
        let bin = key
            .source
            .map_or(self.messages.len(), |source| self.bin(source));
        self.clock += 1;
        self.waiting_receives += 1;
        self.receives[bin].push_back(Entry {
            age: self.clock,
            key,
            value,
        });
    }

    pub fn keep_message(&mut self, key: Envelope, value: M) {
        let bin = self.bin(key.source);
        self.clock += 1;
        self.waiting_messages += 1;
        self.messages[bin].push_back(Entry {
            age: self.clock,
            key,
            value,
        });
    }

    #[inline]
    pub fn take_receive(&mut self, envelope: &Envelope) -> Option<R> {
        let (bin, index) = self.find_receive(envelope)?;
        self.waiting_receives -= 1;
        take(&mut self.receives[bin], index).map(|entry| entry.value)
    }

    #[inline]
    pub fn has_receive(&self, envelope: &Envelope) -> bool {
        self.waiting_receives > 0 && self.find_receive(envelope).is_some()
    }

    #[inline]
    fn find_receive(&self, envelope: &Envelope) -> Option<(usize, usize)> {
        let bins = [self.bin(envelope.source), self.messages.len()];
        oldest(&self.receives, bins, |pattern| pattern.accepts(envelope))
    }

    #[inline]
    pub fn take_message(&mut self, pattern: &Pattern) -> Option<(Envelope, M)> {
        let (bin, index) = self.find_message(pattern)?;
        self.waiting_messages -= 1;
        take(&mut self.messages[bin], index).map(|entry| (entry.key, entry.value))
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.receives.iter().flatten().map(|entry| &entry.key)
    }

    /// Takes out a receive by what it is, not by what it accepts.
    pub fn withdraw_receive(&mut self, is_it: impl Fn(&R) -> bool) -> Option<R> {
        let receive = withdraw(&mut self.receives, is_it)?;
        self.waiting_receives -= 1;
        Some(receive)
    }

    pub fn withdraw_message(&mut self, is_it: impl Fn(&M) -> bool) -> Option<M> {
        let message = withdraw(&mut self.messages, is_it)?;
        self.waiting_messages -= 1;
        Some(message)
    }

    #[inline]
    pub fn peek_message(&self, pattern: &Pattern) -> Option<(Envelope, &M)> {
        let (bin, index) = self.find_message(pattern)?;
        let entry = &self.messages[bin][index];
        Some((entry.key, &entry.value))
    }

    #[inline]
    fn find_message(&self, pattern: &Pattern) -> Option<(usize, usize)> {
        let bins = match pattern.source {
            _ if self.waiting_messages == 0 => return None,
            Some(source) => self.bin(source)..self.bin(source) + 1,
            None => 0..self.messages.len(),
        };
        oldest(&self.messages, bins, |envelope| pattern.accepts(envelope))
    }
}

/// It is nearly always the first, for which `remove` is slower.
#[inline]
fn take<T>(bin: &mut VecDeque<T>, index: usize) -> Option<T> {
    match index {
        0 => bin.pop_front(),
        _ => bin.remove(index),
    }
}

fn withdraw<K, V>(all: &mut [VecDeque<Entry<K, V>>], is_it: impl Fn(&V) -> bool) -> Option<V> {
    all.iter_mut().find_map(|bin| {
        let index = bin.iter().position(|entry| is_it(&entry.value))?;
        bin.remove(index).map(|entry| entry.value)
    })
}

/// The bin and index of the oldest entry that fits.
#[inline]
fn oldest<K, V>(
    all: &[VecDeque<Entry<K, V>>],
    bins: impl IntoIterator<Item = usize>,
    fits: impl Fn(&K) -> bool,
) -> Option<(usize, usize)> {
    let mut best = None;
    let mut best_age = u64::MAX;
    for bin in bins {
        let mut older = all[bin].iter().take_while(|entry| entry.age < best_age);
        if let Some(index) = older.position(|entry| fits(&entry.key)) {
            best = Some((bin, index));
            best_age = all[bin][index].age;
        }
    }
    best
}
