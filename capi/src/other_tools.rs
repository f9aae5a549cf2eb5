//! The options of the reducer and the fuzzer. The C++ header has classes for them, so programs link against these
//! functions. Only those two tools could read the values, and spv-opt has neither, so none is kept.

use crate::handle::{Handle, lifetime, setters};

/// It has a size, so that each has an address of its own.
#[derive(Default)]
struct Unread {
    _size: u8,
}

lifetime!(Unread: spvReducerOptionsCreate, spvReducerOptionsDestroy);
lifetime!(Unread: spvFuzzerOptionsCreate, spvFuzzerOptionsDestroy);

setters! { _options: Unread;
    spvReducerOptionsSetStepLimit(_limit: u32) => ();
    spvReducerOptionsSetFailOnValidationError(_is_on: bool) => ();
    spvReducerOptionsSetTargetFunction(_id: u32) => ();
    spvFuzzerOptionsEnableReplayValidation() => ();
    spvFuzzerOptionsSetRandomSeed(_seed: u32) => ();
    spvFuzzerOptionsSetReplayRange(_range: i32) => ();
    spvFuzzerOptionsSetShrinkerStepLimit(_limit: u32) => ();
    spvFuzzerOptionsEnableFuzzerPassValidation() => ();
    spvFuzzerOptionsEnableAllPasses() => ();
}
