//! The engine against simple sequential models, on threads and on real QUIC over loopback.

mod collectives;
mod communicators;
mod datatypes;
mod direct;
mod flow;
mod gang;
mod matching;
mod network;
mod reductions;
