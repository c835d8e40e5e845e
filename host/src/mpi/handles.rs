//! The objects that a guest has made, by handle.

use std::cell::RefCell;

use gangway_wire::job::exit;
use gangway_wire::limits::{Bound, Limit};

use super::fault::{Fatal, Fault, Result};

/// Each kind of object has a range of this many handles, so one of another kind is never taken for it.
const MAX_HANDLES: usize = 1 << 22;
const _: () = assert!(Limit::Handles.most() <= MAX_HANDLES as u64);

pub(super) struct Table<T> {
    first_handle: i32,
    noun: &'static str,
    error_class: i32,
    bound: Bound,
    slots: RefCell<Slots<T>>,
}

struct Slots<T> {
    objects: Vec<Option<T>>,
    vacant: Vec<usize>,
}

impl<T> Table<T> {
    /// `range` must differ between tables. Range 0 holds the predefined handles.
    pub fn new(range: i32, noun: &'static str, error_class: i32, bound: Bound) -> Self {
        Self {
            first_handle: range * MAX_HANDLES as i32,
            noun,
            error_class,
            bound,
            slots: RefCell::new(Slots {
                objects: Vec::new(),
                vacant: Vec::new(),
            }),
        }
    }

    #[inline(always)]
    pub fn insert(&self, object: T) -> Result<i32> {
        let mut slots = self.slots.borrow_mut();
        let index = slots.vacant.pop().unwrap_or(slots.objects.len());
        if index >= MAX_HANDLES.min(self.bound.value as usize) {
            return Err(self.overflow());
        }
        if index == slots.objects.len() {
            slots.objects.push(None);
        }
        slots.objects[index] = Some(object);
        Ok(self.first_handle + index as i32)
    }

    /// `act` must not use this table.
    #[inline]
    pub fn with<R>(&self, handle: i32, act: impl FnOnce(&mut T) -> R) -> Result<R> {
        let mut slots = self.slots.borrow_mut();
        let object = slots
            .objects
            .get_mut(self.index(handle))
            .and_then(Option::as_mut);
        object.map(act).ok_or_else(|| self.refusal(handle))
    }

    #[inline]
    pub fn get(&self, handle: i32) -> Result<T>
    where
        T: Clone,
    {
        self.with(handle, |object| object.clone())
    }

    pub fn remove(&self, handle: i32) -> Result<T> {
        let mut slots = self.slots.borrow_mut();
        let index = self.index(handle);
        let object = slots
            .objects
            .get_mut(index)
            .and_then(Option::take)
            .ok_or_else(|| self.refusal(handle))?;
        slots.vacant.push(index);
        Ok(object)
    }

    /// Drops the object where it lies, if there is one that passes the test. Says whether it did.
    #[inline]
    pub fn discard_if(&self, handle: i32, passes: impl FnOnce(&T) -> bool) -> bool {
        let (slots, index) = (&mut *self.slots.borrow_mut(), self.index(handle));
        let slot = slots.objects.get_mut(index);
        let Some(slot) = slot.filter(|it| it.as_ref().is_some_and(passes)) else {
            return false;
        };
        *slot = None;
        slots.vacant.push(index);
        true
    }

    #[inline]
    fn index(&self, handle: i32) -> usize {
        handle.wrapping_sub(self.first_handle).cast_unsigned() as usize
    }

    #[cold]
    fn overflow(&self) -> Fault {
        let Self { bound, noun, .. } = self;
        let remedy = bound.limit.remedy();
        Fault::End(wasmtime::Error::new(Fatal {
            exit_code: exit::ENDED_BY_GANGWAY,
            summary: format!("hit its {bound} with {noun}s that it has not freed; {remedy}"),
        }))
    }

    #[cold]
    fn refusal(&self, handle: i32) -> Fault {
        let cause = format!(
            "{handle:#x} is not a valid {} here: it is null, predefined, freed or never made",
            self.noun
        );
        Fault::new(self.error_class, cause)
    }
}
