//! The objects that a guest has made, by handle.

use std::cell::RefCell;

use gangway_abi::constants::MPI_ERR_NO_MEM;

use super::fault::{Fault, Result};

/// Each kind of object has a range of this many handles, so one of another kind is never taken for it.
const MAX_HANDLES: usize = 1 << 22;

pub(super) struct Table<T> {
    first_handle: i32,
    noun: &'static str,
    error_class: i32,
    slots: RefCell<Slots<T>>,
}

struct Slots<T> {
    objects: Vec<Option<T>>,
    vacant: Vec<usize>,
}

impl<T> Table<T> {
    /// `range` must differ between tables. Range 0 holds the predefined handles.
    pub fn new(range: i32, noun: &'static str, error_class: i32) -> Self {
        Self {
            first_handle: range * MAX_HANDLES as i32,
            noun,
            error_class,
            slots: RefCell::new(Slots {
                objects: Vec::new(),
                vacant: Vec::new(),
            }),
        }
    }

    pub fn insert(&self, object: T) -> Result<i32> {
        let mut slots = self.slots.borrow_mut();
        let index = slots.vacant.pop().unwrap_or(slots.objects.len());
        if index == MAX_HANDLES {
            let cause = format!(
                "a rank may hold at most {MAX_HANDLES} {}s at once",
                self.noun
            );
            return Err(Fault::new(MPI_ERR_NO_MEM, cause));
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

    #[inline]
    fn index(&self, handle: i32) -> usize {
        handle.wrapping_sub(self.first_handle).cast_unsigned() as usize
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
