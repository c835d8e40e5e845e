//! Values that a guest caches on communicators, datatypes and windows.

use gangway_abi::constants::*;

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, callback_result, require};
use super::kinds::{Kind, OfComm, OfWin};

const DUP_FN: Pointer = MPI_DUP_FN as Pointer;

#[derive(Clone, Copy)]
pub(super) struct Keyval {
    noun: &'static str,
    on_copy: Pointer,
    on_delete: Pointer,
    state: Pointer,
    is_freed: bool,
    /// A key that is freed lasts until its last attribute has gone.
    attributes: usize,
}

impl Call<'_> {
    fn keyval<K: Kind>(&self, key: i32) -> Result<Keyval> {
        let keyval = self.rank.keyvals.get(key)?;
        let cause = format_args!("the key was made for a {}, not a {}", keyval.noun, K::NOUN);
        require(keyval.noun == K::NOUN, MPI_ERR_KEYVAL, cause)?;
        Ok(keyval)
    }

    fn change_keyval(&self, key: i32, change: impl FnOnce(&mut Keyval)) -> Result {
        let is_over = self.rank.keyvals.with(key, |keyval| {
            change(keyval);
            keyval.is_freed && keyval.attributes == 0
        })?;
        if is_over {
            self.rank.keyvals.remove(key)?;
        }
        Ok(())
    }

    fn attribute(&self, object: i32, key: i32) -> Option<Pointer> {
        let labels = self.rank.labels.borrow();
        let found = labels
            .get(&object)?
            .attributes
            .iter()
            .find(|it| it.0 == key);
        found.map(|&(_, value)| value)
    }

    /// With `None` the attribute goes. No callback is called.
    fn store_attribute(&self, object: i32, key: i32, value: Option<Pointer>) -> Result {
        let had_one = self.attribute(object, key).is_some();
        self.change_keyval(key, |keyval| {
            keyval.attributes += usize::from(value.is_some());
            keyval.attributes -= usize::from(had_one);
        })?;
        self.with_label(object, |label| {
            label.attributes.retain(|it| it.0 != key);
            label.attributes.extend(value.map(|value| (key, value)));
        });
        Ok(())
    }

    /// Has the guest delete the old value, if there is one. It stays if that fails.
    fn replace_attribute(&mut self, object: i32, key: i32, value: Option<Pointer>) -> Result {
        let Keyval {
            on_delete, state, ..
        } = self.rank.keyvals.get(key)?;
        if let Some(old) = self.attribute(object, key).filter(|_| on_delete != 0) {
            let arguments = (on_delete, object, key, old, state);
            callback_result(self.call_guest("gangway_call_delete_attr", arguments)?)?;
        }
        self.store_attribute(object, key, value)
    }

    /// Deletes an object's attributes, the last first, and forgets its name and hints.
    pub(super) fn strip(&mut self, object: i32) -> Result {
        while let Some((key, _)) = self.with_label(object, |it| it.attributes.last().copied()) {
            self.replace_attribute(object, key, None)?;
        }
        self.rank.labels.borrow_mut().remove(&object);
        Ok(())
    }

    /// Gives `to` the attributes of `from` that their callbacks pass on; or none, if one fails.
    pub(super) fn copy_attributes(&mut self, from: i32, to: i32) -> Result {
        let attributes = self.with_label(from, |label| label.attributes.clone());
        let copied = attributes.into_iter().try_for_each(|(key, value)| {
            let copy = self.copy_of_attribute(from, key, value)?;
            self.store_attribute(to, key, copy)
        });
        if matches!(copied, Err(Fault::Mpi { .. })) {
            self.strip(to)?;
        }
        copied
    }

    fn copy_of_attribute(
        &mut self,
        object: i32,
        key: i32,
        value: Pointer,
    ) -> Result<Option<Pointer>> {
        let Keyval { on_copy, state, .. } = self.rank.keyvals.get(key)?;
        if on_copy <= DUP_FN {
            return Ok((on_copy == DUP_FN).then_some(value));
        }
        let ([copy, keep], code) = self.by_reference([0, 0], |call, at| {
            let arguments = (on_copy, object, key, state, value, at, at + 4);
            call.call_guest("gangway_call_copy_attr", arguments)
        })?;
        callback_result(code).map(|()| (keep != 0).then_some(copy))
    }

    /// The guest gets a pointer to the value, so the values must lie in its memory.
    fn comm_attribute(&mut self, key: i32) -> Result<Option<Pointer>> {
        let attributes = [
            (MPI_TAG_UB, i32::MAX),
            (MPI_IO, MPI_ANY_SOURCE),
            (MPI_HOST, MPI_PROC_NULL),
            (MPI_WTIME_IS_GLOBAL, 0),
            (MPI_APPNUM, 0),
            (MPI_LASTUSEDCODE, self.last_error_code()),
            (MPI_UNIVERSE_SIZE, self.rank.world.comm.size() as i32),
        ];
        self.publish(&self.rank.attributes, &attributes, key)
    }

    /// Where the value of `key` lies, if it is among `attributes`. `home` remembers their place.
    pub(super) fn publish(
        &mut self,
        home: &std::cell::OnceCell<Pointer>,
        attributes: &[(i32, i32)],
        key: i32,
    ) -> Result<Option<Pointer>> {
        let Some(index) = attributes.iter().position(|it| it.0 == key) else {
            return Ok(None);
        };
        let values: Vec<_> = attributes.iter().map(|it| it.1).collect();
        let at = match home.get() {
            Some(&at) => at,
            None => self.allocate(size_of_val(&values[..]) as u64)?,
        };
        home.get_or_init(|| at);
        self.write_array(at, &values)?;
        Ok(Some(at + 4 * index as Pointer))
    }
}

pub(super) fn create_keyval<K: Kind>(
    call: &mut Call,
    on_copy: Pointer,
    on_delete: Pointer,
    key: Pointer,
    state: Pointer,
) -> Result {
    let keyval = Keyval {
        noun: K::NOUN,
        on_copy,
        on_delete,
        state,
        is_freed: false,
        attributes: 0,
    };
    call.write(key, call.rank.keyvals.insert(keyval)?)
}

pub(super) fn free_keyval<K: Kind>(call: &mut Call, at: Pointer) -> Result {
    let key = call.read(at)?;
    call.keyval::<K>(key)?;
    call.change_keyval(key, |keyval| keyval.is_freed = true)?;
    call.write(at, MPI_KEYVAL_INVALID)
}

pub(super) fn set<K: Kind>(call: &mut Call, object: i32, key: i32, value: Pointer) -> Result {
    K::check(call, object)?;
    call.keyval::<K>(key)?;
    call.replace_attribute(object, key, Some(value))
}

pub(super) fn delete<K: Kind>(call: &mut Call, object: i32, key: i32) -> Result {
    K::check(call, object)?;
    call.keyval::<K>(key)?;
    call.replace_attribute(object, key, None)
}

pub(super) fn get<K: Kind>(
    call: &mut Call,
    object: i32,
    key: i32,
    value: Pointer,
    flag: Pointer,
) -> Result {
    K::check(call, object)?;
    let mut found = match K::NOUN {
        OfComm::NOUN => call.comm_attribute(key)?,
        OfWin::NOUN => call.win(object)?.attribute(call, key)?,
        _ => None,
    };
    if found.is_none() {
        call.keyval::<K>(key)?;
        found = call.attribute(object, key);
    }
    call.write_flag(flag, found.is_some())?;
    found.map_or(Ok(()), |found| call.write(value, found))
}
