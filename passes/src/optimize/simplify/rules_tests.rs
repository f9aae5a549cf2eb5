//! Runs every rule in the interpreter.
