//! The objects that C holds. The library knows which ones it has made, since those of SPIRV-Tools may come its way.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The address of each live object, inverted, so that a leak checker does not take it for a reference.
static LIVE: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

fn live() -> MutexGuard<'static, BTreeSet<usize>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn is_ours(address: usize) -> bool {
    live().contains(&!address)
}

/// A pointer to a `T`, as C passes it. It may be null, or another library's.
#[repr(transparent)]
pub(crate) struct Handle<T>(*mut T);

impl<T> Handle<T> {
    pub(crate) const NULL: Handle<T> = Handle(std::ptr::null_mut());

    pub(crate) fn new(object: T) -> Handle<T> {
        let handle = Handle(Box::into_raw(Box::new(object)));
        live().insert(!handle.address());
        handle
    }

    pub(crate) fn address(&self) -> usize {
        self.0.addr()
    }

    pub(crate) fn get(&self) -> Option<&T> {
        is_ours(self.address()).then(|| unsafe { &*self.0 })
    }

    pub(crate) fn get_mut(&mut self) -> Option<&mut T> {
        is_ours(self.address()).then(|| unsafe { &mut *self.0 })
    }

    /// A copy of some options. Null stands for the defaults.
    pub(crate) fn or_default(&self) -> Option<T>
    where
        T: Copy + Default,
    {
        if self.0.is_null() { Some(T::default()) } else { self.get().copied() }
    }

    pub(crate) fn change(mut self, change: impl FnOnce(&mut T)) {
        if let Some(object) = self.get_mut() {
            change(object);
        }
    }

    pub(crate) fn destroy(self) {
        let was_live = live().remove(&!self.address());
        if was_live {
            drop(unsafe { Box::from_raw(self.0) });
        }
    }
}

/// Where a function leaves a new object for its caller. It may be null, and what it points to need not be set.
#[repr(transparent)]
pub(crate) struct Out<T>(*mut Handle<T>);

impl<T> Out<T> {
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// The place at an index of the array that this is the start of.
    pub(crate) fn element(&self, index: usize) -> Out<T> {
        Out(self.0.wrapping_add(index))
    }

    pub(crate) fn clear(&self) {
        if !self.is_null() {
            unsafe { self.0.write(Handle::NULL) };
        }
    }

    pub(crate) fn put(&self, object: T) {
        if !self.is_null() {
            unsafe { self.0.write(Handle::new(object)) };
        }
    }
}

/// Exports the functions that make an object with its defaults, and destroy it.
macro_rules! lifetime {
    ($type:ty: $create:ident, $destroy:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $create() -> Handle<$type> {
            hand_on!($create());
            Handle::new(<$type>::default())
        }

        $crate::handle::destructors!($destroy: $type);
    };
}

macro_rules! destructors {
    ($($destroy:ident: $type:ty),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $destroy(object: Handle<$type>) {
            hand_on!($destroy(object) on object);
            object.destroy();
        }
    )*};
}

/// Exports functions that change an object, each written as `name(arguments) => effect;`.
macro_rules! setters {
    ($object:ident: $type:ty; $($name:ident($($argument:ident: $argument_type:ty),*) => $effect:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($object: Handle<$type> $(, $argument: $argument_type)*) {
            hand_on!($name($object $(, $argument)*) on $object);
            $object.change(|$object| $effect);
        }
    )*};
}

pub(crate) use {destructors, lifetime, setters};
