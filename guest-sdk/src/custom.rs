//! Reductions by a function of the program's own, and the exports through which the host calls it.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr;

use gangway_abi::constants::MPI_OP_NULL;

use crate::element::zeroed;
use crate::error::check;
use crate::op::{Op, sealed};
use crate::sys::{self, Handle};
use crate::{Element, Layout, Result};

/// A reduction by an associative function, for any [`Element`].
///
/// ```no_run
/// # let world = gangway_sdk::init()?;
/// use gangway_sdk::op::Custom;
///
/// let widest = Custom::commutative(|a: [f64; 2], b| [a[0].min(b[0]), a[1].max(b[1])]);
/// let [low, high] = world.all_reduce_one([0.5, 1.5], widest)?;
/// # Ok::<(), gangway_sdk::Error>(())
/// ```
///
/// The function may run during any call on this rank while the reduction is under way, so it cannot
/// capture anything, and must not pass messages itself.
#[derive(Clone, Copy, Debug)]
pub struct Custom<T> {
    combine: fn(T, T) -> T,
    commutes: bool,
}

impl<T: Element> Custom<T> {
    /// For a function whose arguments may change places.
    pub const fn commutative(combine: fn(T, T) -> T) -> Self {
        Self {
            combine,
            commutes: true,
        }
    }

    /// For a function whose first argument must come from the lower ranks.
    pub const fn ordered(combine: fn(T, T) -> T) -> Self {
        Self {
            combine,
            commutes: false,
        }
    }
}

/// Combines `count` elements at the first address into those at the second. To the host, its address
/// is that of a C function, and only the export below knows better.
#[cfg_attr(
    not(target_family = "wasm"),
    expect(dead_code, reason = "only a host calls it")
)]
struct Callback(Box<dyn Fn(*const u8, *mut u8, usize)>);

impl Callback {
    fn new<T: Element>(combine: fn(T, T) -> T) -> Self {
        let layout = Layout::of::<T>();
        Self(Box::new(move |left, right, count| {
            for offset in (0..count).map(|index| index * size_of::<T>()) {
                let (left, right) = (left.wrapping_add(offset), right.wrapping_add(offset));
                let mut pair = [zeroed::<T>(); 2];
                // SAFETY: the host has laid out the numbers of `count` elements at each address. It
                // promises neither alignment nor room for padding, so only those are touched.
                unsafe {
                    layout.copy(left, ptr::from_mut(&mut pair[0]).cast());
                    layout.copy(right, ptr::from_mut(&mut pair[1]).cast());
                    let result = combine(pair[0], pair[1]);
                    layout.copy(ptr::from_ref(&result).cast(), right);
                }
            }
        }))
    }
}

impl<T: Element> Op<T> for Custom<T> {}

impl<T: Element> sealed::Handle<T> for Custom<T> {
    /// Made on first use and kept for good, so no unfinished reduction can outlive it.
    fn handle(&self) -> Result<Handle> {
        thread_local! {
            static MADE: RefCell<BTreeMap<(TypeId, usize, bool), Handle>> = RefCell::default();
        }
        let key = (TypeId::of::<T>(), self.combine as usize, self.commutes);
        if let Some(handle) = MADE.with_borrow(|made| made.get(&key).copied()) {
            return Ok(handle);
        }
        let callback = Box::into_raw(Box::new(Callback::new(self.combine)));
        let mut handle = MPI_OP_NULL;
        // SAFETY: writes one handle, to a local. The callback is never freed.
        check(unsafe { sys::MPI_Op_create(callback.cast(), self.commutes.into(), &mut handle) })?;
        MADE.with_borrow_mut(|made| made.insert(key, handle));
        Ok(handle)
    }
}

#[cfg(target_family = "wasm")]
mod exports {
    use std::ffi::c_void;

    use super::{Callback, Handle};

    unsafe extern "C" {
        safe fn malloc(size: usize) -> *mut c_void;
        fn free(block: *mut c_void);
    }

    #[unsafe(no_mangle)]
    extern "C" fn gangway_alloc(size: usize) -> *mut c_void {
        malloc(size.max(1))
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn gangway_free(block: *mut c_void) {
        // SAFETY: the host frees only what it allocated, once.
        unsafe { free(block) }
    }

    #[unsafe(no_mangle)]
    extern "C" fn gangway_call_user_op(
        callback: &Callback,
        left: *const u8,
        right: *mut u8,
        count: &i32,
        _datatype: *const Handle,
    ) {
        callback.0(left, right, *count as usize);
    }
}
