//! Living beside SPIRV-Tools in one process.
//!
//! ELF has one namespace for all libraries. So once this library is loaded, glslang's calls of SPIRV-Tools arrive here,
//! although its C++ classes would take our objects for their own. Each function therefore hands on the calls that were
//! not meant for it: those on an object that we did not make, and those without an object from a library that was
//! linked with another definition. Mach-O and PE bind each import to its library, and need none of this.

/// Returns what the function that the caller meant gives, if that is not this one. `on` names the object of the call.
macro_rules! hand_on {
    ($function:ident($($argument:ident),*) $(on $object:ident)?) => {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            let name = concat!(stringify!($function), "\0");
            let object = 0 $(+ $object.address())?;
            if let Some(other) = $crate::beside::elf::intended(name, object) {
                #[allow(clippy::missing_transmute_annotations, reason = "it has the type of the function around it")]
                let other: unsafe extern "C" fn($(hand_on!(@type $argument)),*) -> _ = unsafe { std::mem::transmute(other) };
                return unsafe { other($($argument),*) };
            }
        }
    };
    (@type $argument:ident) => { _ };
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) mod elf {
    use std::ffi::{CStr, CString, c_int, c_void};
    use std::ptr::{NonNull, null_mut};
    use std::sync::atomic::{AtomicU64, Ordering};

    use crate::handle;

    type Function = NonNull<c_void>;

    /// The other definition of a function, if the call was meant for it. `name` ends in a NUL.
    #[inline(never)]
    pub(crate) fn intended(name: &str, object: usize) -> Option<Function> {
        if object != 0 && handle::is_ours(object) || is_alone() {
            return None;
        }
        let name = CStr::from_bytes_with_nul(name.as_bytes()).ok()?;
        // This function, the exported one, and its caller.
        let mut frames = [null_mut(); 3];
        unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) };
        let caller = library_at(frames[2]).map(|library| unsafe { CStr::from_ptr(library.dli_fname) });
        let linked = caller.and_then(|caller| other_definition(caller, name));
        // After a tail call, the frame is that of the caller's caller.
        linked.or_else(|| if object == 0 { None } else { any_other_definition(name) })
    }

    /// Whether no library in the process has another definition of the interface.
    fn is_alone() -> bool {
        /// The number of loads at the latest search, and in the lowest bit its result.
        static LATEST: AtomicU64 = AtomicU64::new(0);
        let mut loads = 0;
        for_each_library(&mut |library| {
            loads = library.dlpi_adds;
            false
        });
        let mut latest = LATEST.load(Ordering::Relaxed);
        if latest >> 1 != loads {
            latest = loads << 1 | u64::from(any_other_definition(c"spvContextCreate").is_none());
            LATEST.store(latest, Ordering::Relaxed);
        }
        latest & 1 == 1
    }

    fn any_other_definition(name: &CStr) -> Option<Function> {
        // The loader holds a lock during the walk, so the libraries are opened after it.
        let mut paths: Vec<CString> = Vec::new();
        for_each_library(&mut |library| {
            paths.push(unsafe { CStr::from_ptr(library.dlpi_name) }.into());
            true
        });
        paths.iter().filter(|path| !path.is_empty()).find_map(|path| other_definition(path, name))
    }

    /// What `name` is in a loaded library or its own dependencies, unless that is our function.
    fn other_definition(library: &CStr, name: &CStr) -> Option<Function> {
        let library = NonNull::new(unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })?;
        let found = NonNull::new(unsafe { libc::dlsym(library.as_ptr(), name.as_ptr()) });
        unsafe { libc::dlclose(library.as_ptr()) };
        let base = |address| library_at(address).map(|library| library.dli_fbase);
        found.filter(|found| base(found.as_ptr()) != base(is_alone as *const c_void))
    }

    fn library_at(address: *const c_void) -> Option<libc::Dl_info> {
        let mut library = unsafe { std::mem::zeroed() };
        (unsafe { libc::dladdr(address, &mut library) } != 0).then_some(library)
    }

    /// Goes on while `visit` returns true.
    fn for_each_library(mut visit: &mut dyn FnMut(&libc::dl_phdr_info) -> bool) {
        unsafe extern "C" fn step(library: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
            let visit = unsafe { &mut *visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info) -> bool>() };
            c_int::from(!visit(unsafe { &*library }))
        }
        unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
    }
}
