//! Serde values as messages, encoded with postcard.

use std::any::type_name;

use serde::{Serialize, de::DeserializeOwned};

use crate::{Communicator, Error, Result, Source, Status, Tag};

/// Any serde value as a message. The encoding does not describe itself, so both sides must name
/// the same type, and `#[serde(untagged)]` and `#[serde(flatten)]` do not work.
impl Communicator<'_> {
    /// Sends `value` to rank `to`.
    pub fn send_value<V: Serialize + ?Sized>(&self, value: &V, to: usize, tag: u32) -> Result<()> {
        self.send(&encode(value)?, to, tag)
    }

    /// Receives what [`send_value`](Self::send_value) sent.
    pub fn receive_value<V: DeserializeOwned>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<(V, Status)> {
        let (bytes, status) = self.receive_vec(from, tag)?;
        Ok((decode(&bytes)?, status))
    }

    /// Replaces every other rank's `value` with `root`'s.
    pub fn broadcast_value<V: Serialize + DeserializeOwned>(
        &self,
        value: &mut V,
        root: usize,
    ) -> Result<()> {
        let is_root = self.rank() == root;
        let mut bytes = if is_root { encode(value)? } else { Vec::new() };
        let mut length = [bytes.len()];
        self.broadcast(&mut length, root)?;
        bytes.resize(length[0], 0);
        self.broadcast(&mut bytes, root)?;
        if !is_root {
            *value = decode(&bytes)?;
        }
        Ok(())
    }

    /// Gives `root` every rank's `value`, in order of rank, and the others `None`.
    pub fn gather_value<V: Serialize + DeserializeOwned>(
        &self,
        value: &V,
        root: usize,
    ) -> Result<Option<Vec<V>>> {
        self.gather_varying(&encode(value)?, root)?
            .map(decode_each)
            .transpose()
    }

    /// Gives every rank every rank's `value`, in order of rank.
    pub fn all_gather_value<V: Serialize + DeserializeOwned>(&self, value: &V) -> Result<Vec<V>> {
        decode_each(self.all_gather_varying(&encode(value)?)?)
    }
}

fn encode<V: Serialize + ?Sized>(value: &V) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(refusal::<V>)
}

fn decode<V: DeserializeOwned>(bytes: &[u8]) -> Result<V> {
    match postcard::take_from_bytes(bytes).map_err(refusal::<V>)? {
        (value, []) => Ok(value),
        _ => Err(refusal::<V>(
            "the message is longer; receive the type that was sent",
        )),
    }
}

fn decode_each<V: DeserializeOwned>(messages: Vec<Vec<u8>>) -> Result<Vec<V>> {
    messages.iter().map(|bytes| decode(bytes)).collect()
}

fn refusal<V: ?Sized>(cause: impl ToString) -> Error {
    Error::Value {
        type_name: type_name::<V>(),
        cause: cause.to_string(),
    }
}
