//! What crosses a process boundary in Gangway.
//!
//! | Module | Holds |
//! |---|---|
//! | [`spec`], [`wishes`], [`units`] | what a job asks for; where and when; times and sizes |
//! | [`limits`], [`mail`] | what else a job may spend; when its owner wants mail |
//! | [`hpl`], [`gpu`] | the parameters of the native kernel; how devices are named |
//! | [`native`] | the kernels that a node allows, and the devices that a job asks for |
//! | [`job`] | a job's ids, states and record |
//! | [`gang`] | what runners report, and learn about each other |
//! | [`profile`], [`timeline`], [`collectives`] | where ranks' time goes; each of their calls; what they must agree on |
//! | [`protocol`], [`frame`] | the messages of the controller, and their encoding |
//! | [`identity`], [`tls`], [`link`] | keys, mutual TLS, and QUIC connections to a controller |
//! | [`cluster`] | the file that tells a client where a cluster is |
//! | [`member`], [`node`] | roles and tokens; what a node offers |
//! | [`blob`], [`manifest`] | files named by their hash, and lists of them |
//! | [`journal`], [`pattern`] | output on its way, and the names of its files |
//! | [`hostlist`] | lists of node names, as Slurm writes them |
//! | [`text`] | makes users' text harmless to show |

pub mod blob;
pub mod cluster;
pub mod collectives;
pub mod frame;
pub mod gang;
pub mod gpu;
pub mod hostlist;
pub mod hpl;
pub mod identity;
pub mod job;
pub mod journal;
pub mod limits;
pub mod link;
pub mod mail;
pub mod manifest;
pub mod member;
pub mod native;
pub mod node;
pub mod pattern;
pub mod profile;
pub mod protocol;
pub mod spec;
pub mod text;
pub mod timeline;
pub mod tls;
pub mod units;
pub mod wishes;
