//! A reference interpreter.
