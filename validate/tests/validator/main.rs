//! The validator's tests. `notation` explains the files in `cases/`.

mod diagnostics;
mod incremental;
mod notation;
mod rules;
mod scale;
