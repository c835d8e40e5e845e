//! What a peer can make a controller or a node spend, and that nobody else notices.

mod connections;
pub mod peer;
mod storage;
