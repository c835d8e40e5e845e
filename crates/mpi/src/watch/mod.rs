//! Lets a runner see what its ranks do, at the cost to them of a few stores for each call.
//!
//! Each rank keeps its `gauge` up to date, naming the `function` that it is in. Another thread's
//! `observer` reads the gauges now and then, and its `sentry` looks for a deadlock. A communicator's
//! `ledger` turns a disagreement on a collective into one. `spans` are kept only when asked for.

mod function;
mod gauge;
mod ledger;
mod observer;
mod sentry;
mod spans;

pub use function::Function;
pub use gauge::{Gauge, Outer, Quest};
pub use ledger::Declaration;
pub(crate) use ledger::{Ledger, Ledgers};
pub use observer::Observer;
pub(crate) use sentry::Tally;
