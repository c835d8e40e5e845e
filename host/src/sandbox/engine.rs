//! The one wasmtime configuration, shared by the compiler and the runner.

use std::num::NonZeroUsize;

use gangway_wire::limits::{Limit, Limits};
use wasmtime::{Config, Engine, WasmBacktraceDetails};

/// Every address that a 32-bit guest can form. Reserving them all removes bounds checks from the
/// compiled code, and means that a memory never moves.
pub(super) const ADDRESS_SPACE: u64 = 1 << 32;

pub(super) const HOST_FRAMES: usize = 2 << 20;

/// The stack for a thread that runs a guest: the guest's frames, and host calls above them.
/// Untouched pages cost nothing.
pub(crate) fn thread_stack(limits: &Limits) -> usize {
    limits.get(Limit::Stack) as usize + HOST_FRAMES
}

/// The heap for exceptions in flight. It cannot grow, which [`super::growth`] relies on.
pub(super) const EXCEPTION_HEAP: u64 = 1 << 20;

pub(super) const MAX_CAPTURED_FRAMES: usize = 2048;

/// Guests compile without epochs or fuel: a job is stopped by killing its runner.
/// Their code does not depend on `limits`.
pub(crate) fn engine(limits: &Limits) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config
        .wasm_simd(true)
        .wasm_bulk_memory(true)
        .wasm_exceptions(true)
        // Its results differ between processors.
        .wasm_relaxed_simd(false)
        .wasm_gc(false)
        .wasm_multi_memory(false)
        .wasm_memory64(false)
        .wasm_custom_page_sizes(false)
        .shared_memory(false)
        .memory_reservation(ADDRESS_SPACE)
        .memory_may_move(false)
        .gc_heap_initial_size(EXCEPTION_HEAP)
        .gc_heap_reservation(EXCEPTION_HEAP)
        .gc_heap_reservation_for_growth(0)
        .gc_heap_may_move(false)
        .max_wasm_stack(limits.get(Limit::Stack) as usize)
        // No guest runs asynchronously, but wasmtime wants this to exceed the Wasm stack.
        .async_stack_size(thread_stack(limits))
        .wasm_backtrace_details(WasmBacktraceDetails::Enable)
        .wasm_backtrace_max_frames(NonZeroUsize::new(MAX_CAPTURED_FRAMES))
        // Only native debuggers read it, and registering it slows every start.
        .native_unwind_info(false);
    Engine::new(&config)
}
