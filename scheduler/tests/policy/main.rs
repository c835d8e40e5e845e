//! Drives the policy through its public interface, on virtual time.
//!
//! `simulator` keeps its own books and checks every decision against them, `model` says afresh what
//! fits where, and `random` makes clusters and workloads from a seed. The rest are tests.

mod backfill;
mod fairness;
mod messages;
mod model;
mod preemption;
mod properties;
mod random;
mod simulator;
