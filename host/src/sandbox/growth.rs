//! Bounds on a rank's memory and tables. Growth passes through here, so this is also what keeps
//! [`GuestMemory`] up to date.

use std::ops::Range;
use std::sync::Arc;

use gangway_mpi::Gauge;
use wasmtime::ResourceLimiter;

use super::GuestMemory;
use super::engine::{ADDRESS_SPACE, EXCEPTION_HEAP};
use crate::budget::heap;

const MAX_TABLES: usize = 8;

/// Growth that a rank was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Memory {
        limit: u64,
        wanted: u64,
    },
    /// It was within its limit, but the host's objects had taken the room.
    Crowded {
        limit: u64,
    },
    AddressSpace,
    Table,
}

pub(super) struct Growth {
    max_memory: u64,
    max_elements: u64,
    /// Set once the rank is instantiated.
    memory: Option<GuestMemory>,
    /// The growth last allowed, to be undone if it turns out to fail.
    allowed: Option<Range<usize>>,
    refusal: Option<Refusal>,
    /// What the process's memory has been charged for all the growth.
    charged: u64,
    gauge: Option<Arc<Gauge>>,
}

impl Drop for Growth {
    fn drop(&mut self) {
        heap::refund(self.charged);
    }
}

impl Growth {
    pub(super) fn new(max_memory: u64, max_elements: u64) -> Self {
        Self {
            max_memory,
            max_elements,
            memory: None,
            allowed: None,
            refusal: None,
            charged: 0,
            gauge: None,
        }
    }

    /// # Safety
    /// `memory` must be attached to the one linear memory of the store that this governs.
    pub(super) unsafe fn follow(&mut self, memory: GuestMemory, gauge: Arc<Gauge>) {
        gauge.note_memory(memory.size() as u64);
        (self.memory, self.gauge) = (Some(memory), Some(gauge));
    }

    /// The latest refusal: the likely cause if the rank goes on to fail.
    pub(super) fn refusal(&self) -> Option<Refusal> {
        self.refusal
    }
}

impl ResourceLimiter for Growth {
    // wasmtime asks here for the exception heap too, without saying which memory it means. That
    // heap is made during instantiation and every attempt to grow it fails, so any growth that
    // succeeds later is the linear memory's.
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.allowed = None;
        if self.memory.is_some_and(|memory| memory.size() != current) {
            return Ok(false);
        }
        let (limit, wanted) = (self.max_memory, desired as u64);
        if wanted > ADDRESS_SPACE {
            self.refusal = Some(Refusal::AddressSpace);
            return Ok(false);
        }
        if wanted > limit.max(EXCEPTION_HEAP) {
            self.refusal = Some(Refusal::Memory { limit, wanted });
            return Ok(false);
        }
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        if !heap::try_charge((desired - current) as u64) {
            self.refusal = Some(Refusal::Crowded { limit });
            return Ok(false);
        }
        self.charged += (desired - current) as u64;
        self.allowed = Some(current..desired);
        if let Some(memory) = self.memory {
            // SAFETY: before any other code runs on this thread, wasmtime either grows the memory
            // in place or calls `memory_grow_failed`.
            unsafe { memory.set_size(desired) };
        }
        self.gauge.iter().for_each(|it| it.note_memory(wanted));
        Ok(true)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        let Some(growth) = self.allowed.take() else {
            return Ok(());
        };
        heap::refund(growth.len() as u64);
        self.charged -= growth.len() as u64;
        if let Some(memory) = self.memory {
            // SAFETY: the memory had this size before, and never shrinks.
            unsafe { memory.set_size(growth.start) };
        }
        Ok(())
    }

    fn table_growing(
        &mut self,
        _current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if desired as u64 > self.max_elements {
            self.refusal = Some(Refusal::Table);
        }
        Ok(desired as u64 <= self.max_elements)
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }
}
