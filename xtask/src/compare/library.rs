//! Bindings to the C interface of SPIRV-Tools. The library is loaded at run time, so that both sides are timed in one
//! process and the build needs no C++.

#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use anyhow::{Context, bail, ensure};
use libloading::{Library, Symbol};

type Handle = *mut c_void;

/// `spv_const_binary_t`
#[repr(C)]
struct Binary {
    code: *const u32,
    word_count: usize,
}

/// The flags of the validator that can be passed on, with their setters.
const SETTERS: [(&str, &str); 8] = [
    ("--allow-localsizeid", "spvValidatorOptionsSetAllowLocalSizeId"),
    ("--relax-block-layout", "spvValidatorOptionsSetRelaxBlockLayout"),
    ("--relax-logical-pointer", "spvValidatorOptionsSetRelaxLogicalPointer"),
    ("--relax-struct-store", "spvValidatorOptionsSetRelaxStoreStruct"),
    ("--scalar-block-layout", "spvValidatorOptionsSetScalarBlockLayout"),
    ("--skip-block-layout", "spvValidatorOptionsSetSkipBlockLayout"),
    ("--uniform-buffer-standard-layout", "spvValidatorOptionsSetUniformBufferStandardLayout"),
    ("--workgroup-scalar-block-layout", "spvValidatorOptionsSetWorkgroupScalarBlockLayout"),
];

/// Calls a function of the library by name. The types must be those of `libspirv.h`.
macro_rules! call {
    ($library:expr, $name:expr, ($($argument:expr => $type:ty),*) -> $result:ty) => {{
        // SAFETY: each call states the signature in the header, and passes handles that the library gave out.
        unsafe {
            let function: Symbol<unsafe extern "C" fn($($type),*) -> $result> = $library.get($name.as_bytes())?;
            function($($argument),*)
        }
    }};
}

/// The library, with a context and options that last as long as the process.
pub(super) struct SpirvTools {
    library: Library,
    environment: c_int,
    context: Handle,
    validator_options: Handle,
    optimizer_options: Handle,
}

impl SpirvTools {
    pub(super) fn load(path: &OsStr, flags: &[String]) -> anyhow::Result<SpirvTools> {
        // SAFETY: the user names it as SPIRV-Tools, whose initializers do no harm.
        let library = unsafe { Library::new(path) }.context("name the shared SPIRV-Tools-opt with --library")?;
        let validator_options = call!(library, "spvValidatorOptionsCreate", () -> Handle);
        let mut target = "spv1.6";
        for flag in flags {
            if let Some(name) = flag.strip_prefix("--target-env=") {
                target = name;
            } else if let Some((_, setter)) = SETTERS.iter().find(|(name, _)| name == flag) {
                call!(library, setter, (validator_options => Handle, true => bool) -> ());
            } else {
                bail!("{flag} cannot be given to the library of SPIRV-Tools");
            }
        }
        let name = CString::new(target)?;
        let mut environment = 0;
        let is_known = call!(library, "spvParseTargetEnv", (name.as_ptr() => *const c_char, &mut environment => *mut c_int) -> bool);
        ensure!(is_known, "SPIRV-Tools has no target {target}");
        let context = call!(library, "spvContextCreate", (environment => c_int) -> Handle);
        let optimizer_options = call!(library, "spvOptimizerOptionsCreate", () -> Handle);
        call!(library, "spvOptimizerOptionsSetValidatorOptions", (optimizer_options => Handle, validator_options => Handle) -> ());
        Ok(SpirvTools { library, environment, context, validator_options, optimizer_options })
    }

    pub(super) fn validate(&self, words: &[u32]) -> anyhow::Result<()> {
        let binary = Binary { code: words.as_ptr(), word_count: words.len() };
        let result = call!(self.library, "spvValidateWithOptions", (
            self.context => Handle,
            self.validator_options => Handle,
            &binary => *const Binary,
            null_mut() => *mut Handle
        ) -> c_int);
        ensure!(result == 0, "SPIRV-Tools finds the module invalid");
        Ok(())
    }

    /// Its passes can run only once, so each run has an optimizer of its own.
    pub(super) fn optimize(&self, words: &[u32], flags: &[&str], validates: bool) -> anyhow::Result<()> {
        let library = &self.library;
        let options = self.optimizer_options;
        call!(library, "spvOptimizerOptionsSetRunValidator", (options => Handle, validates => bool) -> ());
        let optimizer = call!(library, "spvOptimizerCreate", (self.environment => c_int) -> Handle);
        for &flag in flags {
            let text = CString::new(flag)?;
            let is_known = call!(library, "spvOptimizerRegisterPassFromFlag", (
                optimizer => Handle,
                text.as_ptr() => *const c_char
            ) -> bool);
            ensure!(is_known, "SPIRV-Tools has no flag {flag}");
        }
        let mut output = null_mut();
        let result = call!(library, "spvOptimizerRun", (
            optimizer => Handle,
            words.as_ptr() => *const u32,
            words.len() => usize,
            &mut output => *mut Handle,
            options => Handle
        ) -> c_int);
        call!(library, "spvBinaryDestroy", (output => Handle) -> ());
        call!(library, "spvOptimizerDestroy", (optimizer => Handle) -> ());
        ensure!(result == 0, "SPIRV-Tools cannot optimize the module");
        Ok(())
    }
}
