//! Info objects, and the hints of communicators, windows and files.

use gangway_abi::constants::*;

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, require};
use super::kinds::Kind;

const MAX_KEYS: usize = 4096;

/// Keys and values, in the order in which the keys were first set.
#[derive(Clone, Default)]
pub(super) struct Info(Vec<(Vec<u8>, Vec<u8>)>);

impl Info {
    pub fn of<V: AsRef<[u8]>>(pairs: &[(&str, V)]) -> Self {
        let owned = |(key, value): &(&str, V)| (key.as_bytes().into(), value.as_ref().into());
        Self(pairs.iter().map(owned).collect())
    }

    fn position(&self, key: &[u8]) -> Option<usize> {
        self.0.iter().position(|pair| pair.0 == key)
    }
}

impl Call<'_> {
    fn read_info<R>(&self, handle: i32, act: impl FnOnce(&Info) -> R) -> Result<R> {
        if handle != MPI_INFO_ENV {
            return self.rank.infos.with(handle, |info| act(info));
        }
        Ok(act(&Info::of(&[
            ("host", self.rank.processor_name.clone()),
            ("maxprocs", self.rank.world.comm.size().to_string()),
        ])))
    }

    /// An info argument, which may be null.
    pub(super) fn hints(&self, handle: i32) -> Result<Info> {
        match handle {
            MPI_INFO_NULL => Ok(Info::default()),
            _ => self.read_info(handle, Info::clone),
        }
    }

    /// An object is made with all the hints that it knows, and others are ignored.
    pub(super) fn take_hints(&self, object: i32, given: Info) {
        self.with_label(object, |label| {
            for (key, value) in given.0 {
                if let Some(known) = label.hints.position(&key) {
                    label.hints.0[known].1 = value;
                }
            }
        });
    }

    fn read_key(&self, at: Pointer) -> Result<Vec<u8>> {
        let limit = MPI_MAX_INFO_KEY as usize - 1;
        let key = self.read_text(at, limit)?.filter(|key| !key.is_empty());
        key.ok_or_else(|| {
            Fault::new(
                MPI_ERR_INFO_KEY,
                format_args!("a key must have 1 to {limit} characters"),
            )
        })
    }

    fn info_value(&self, info: i32, key: Pointer, flag: Pointer) -> Result<Option<Vec<u8>>> {
        let key = self.read_key(key)?;
        let value = self.read_info(info, |info| Some(info.0[info.position(&key)?].1.clone()))?;
        self.write_flag(flag, value.is_some())?;
        Ok(value)
    }
}

pub(super) fn create(call: &mut Call, at: Pointer) -> Result {
    call.write(at, call.rank.infos.insert(Info::default())?)
}

pub(super) fn dup(call: &mut Call, info: i32, at: Pointer) -> Result {
    call.write(
        at,
        call.rank.infos.insert(call.read_info(info, Info::clone)?)?,
    )
}

pub(super) fn free(call: &mut Call, at: Pointer) -> Result {
    call.rank.infos.remove(call.read(at)?)?;
    call.write(at, MPI_INFO_NULL)
}

pub(super) fn set(call: &mut Call, info: i32, key: Pointer, value: Pointer) -> Result {
    let (key, limit) = (call.read_key(key)?, MPI_MAX_INFO_VAL as usize);
    let value = call.read_text(value, limit)?.ok_or_else(|| {
        Fault::new(
            MPI_ERR_INFO_VALUE,
            format_args!("a value may have at most {limit} characters"),
        )
    })?;
    call.rank.infos.with(info, |info| {
        if let Some(known) = info.position(&key) {
            info.0[known].1 = value;
            return Ok(());
        }
        let cause = format_args!("an info object may have at most {MAX_KEYS} keys");
        require(info.0.len() < MAX_KEYS, MPI_ERR_NO_MEM, cause)?;
        info.0.push((key, value));
        Ok(())
    })?
}

pub(super) fn delete(call: &mut Call, info: i32, key: Pointer) -> Result {
    let key = call.read_key(key)?;
    let had_it = call.rank.infos.with(info, |info| {
        info.position(&key).map(|at| info.0.remove(at)).is_some()
    })?;
    let cause = format_args!("the info object has no key \"{}\"", key.escape_ascii());
    require(had_it, MPI_ERR_INFO_NOKEY, cause)
}

pub(super) fn get(
    call: &mut Call,
    info: i32,
    key: Pointer,
    max_len: i32,
    at: Pointer,
    flag: Pointer,
) -> Result {
    require(max_len >= 0, MPI_ERR_ARG, "the length is negative")?;
    match call.info_value(info, key, flag)? {
        Some(value) => call
            .write_string(at, &value, max_len as usize + 1)
            .map(drop),
        None => Ok(()),
    }
}

pub(super) fn get_valuelen(
    call: &mut Call,
    info: i32,
    key: Pointer,
    len: Pointer,
    flag: Pointer,
) -> Result {
    let value = call.info_value(info, key, flag)?;
    value.map_or(Ok(()), |value| call.write(len, value.len() as i32))
}

pub(super) fn get_nkeys(call: &mut Call, info: i32, count: Pointer) -> Result {
    call.write(count, call.read_info(info, |info| info.0.len())? as i32)
}

pub(super) fn get_nthkey(call: &mut Call, info: i32, index: i32, at: Pointer) -> Result {
    let key = call.read_info(info, |info| Some(info.0.get(index as usize)?.0.clone()))?;
    let key = key.ok_or_else(|| {
        Fault::new(
            MPI_ERR_ARG,
            format_args!("the info object has no key number {index}"),
        )
    })?;
    call.write_string(at, &key, MPI_MAX_INFO_KEY as usize)
        .map(drop)
}

pub(super) fn set_hints<K: Kind>(call: &mut Call, object: i32, info: i32) -> Result {
    K::check(call, object)?;
    call.take_hints(object, call.hints(info)?);
    Ok(())
}

pub(super) fn get_hints<K: Kind>(call: &mut Call, object: i32, at: Pointer) -> Result {
    K::check(call, object)?;
    let hints = call.with_label(object, |label| label.hints.clone());
    call.write(at, call.rank.infos.insert(hints)?)
}
