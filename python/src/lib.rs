//! `spv_opt._native`. Findings cross as JSON, and the Python half makes objects of them.

#![cfg(feature = "extension")]

use std::ffi::OsString;

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use spv_opt::pack::{Pack, Writer};
use spv_opt::{LinkOptions, Optimizer, Output, Profile, SpecValue, json};

pyo3::create_exception!(_native, Failure, PyException, "Its argument is a list of findings.");

/// A module with its name.
type Named = (String, PyBackedBytes);

/// A binary, its warnings and its notes.
type Done = (Vec<u8>, String, Vec<String>);

fn failed(error: spv_opt::Error) -> PyErr {
    Failure::new_err(json::findings(&error.diagnostics()))
}

fn bad_pack(cause: impl ToString) -> PyErr {
    Failure::new_err(json::failure("pack", cause))
}

fn done(output: Output) -> Done {
    (output.bytes(), json::findings(&output.warnings), output.notes)
}

fn borrowed(modules: &[Named]) -> impl Iterator<Item = (&str, &[u8])> {
    modules.iter().map(|(name, module)| (&name[..], &module[..]))
}

fn bytes_of(words: Vec<u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[pyclass(frozen)]
struct Job(Optimizer);

#[pymethods]
impl Job {
    /// The first of `profiles` has the profile, which may build on the others.
    #[new]
    fn new(flags: Vec<String>, profiles: Vec<PyBackedBytes>, profile_name: Option<&str>) -> PyResult<Job> {
        let mut job = Optimizer::new();
        if let [first, others @ ..] = &profiles[..] {
            let profile = Profile::from_json_among(first, profile_name, others);
            job = job.profile(profile.map_err(|cause| Failure::new_err(json::failure("profile", cause)))?);
        }
        job.flags(flags).map(Job).map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn has_passes(&self) -> bool {
        self.0.has_passes() || self.0.verifies()
    }

    fn run(&self, py: Python, module: &[u8]) -> PyResult<Done> {
        py.detach(|| self.0.run(module).map(done).map_err(failed))
    }

    fn validate(&self, py: Python, module: &[u8]) -> PyResult<String> {
        Ok(json::findings(&py.detach(|| self.0.validate(module).map_err(failed))?))
    }

    fn explain(&self, py: Python, module: &[u8]) -> PyResult<String> {
        py.detach(|| json::explanation(&self.0, module).map_err(failed))
    }

    fn assemble(&self, py: Python, text: &str) -> PyResult<Vec<u8>> {
        py.detach(|| Ok(self.0.read(text).map_err(failed)?.to_bytes()))
    }

    fn disassemble(&self, py: Python, module: &[u8]) -> PyResult<String> {
        py.detach(|| Ok(self.0.read(module).map_err(failed)?.disassemble()))
    }

    fn prepare(&self, py: Python, module: &[u8]) -> PyResult<Prepared> {
        py.detach(|| self.0.prepare(module).map(Prepared).map_err(failed))
    }

    fn link(&self, py: Python, modules: Vec<Named>, switches: [bool; 4]) -> PyResult<Done> {
        let mut options = LinkOptions::default();
        [
            options.create_library,
            options.allow_partial_linkage,
            options.allow_pointer_mismatch,
            options.use_highest_version,
        ] = switches;
        py.detach(|| self.0.link(borrowed(&modules), options).map(done).map_err(failed))
    }

    fn validate_stages(&self, py: Python, modules: Vec<Named>) -> PyResult<String> {
        Ok(json::findings(&py.detach(|| self.0.validate_stages(borrowed(&modules)).map_err(failed))?))
    }

    fn run_stages(&self, py: Python, modules: Vec<Named>) -> PyResult<Vec<Done>> {
        py.detach(|| Ok(self.0.run_stages(borrowed(&modules)).map_err(failed)?.into_iter().map(done).collect()))
    }
}

#[derive(FromPyObject)]
enum Value {
    Bool(bool),
    Int(i128),
    Float(f64),
}

#[pyclass(frozen)]
struct Prepared(spv_opt::Prepared);

#[pymethods]
impl Prepared {
    fn specialize(&self, py: Python, values: Vec<(u32, Value)>) -> PyResult<Vec<u8>> {
        let convert = |(id, value)| match value {
            Value::Bool(value) => (id, SpecValue::Bool(value)),
            Value::Int(value) => (id, SpecValue::Int(value)),
            Value::Float(value) => (id, SpecValue::Float(value)),
        };
        let values: Vec<_> = values.into_iter().map(convert).collect();
        py.detach(|| self.0.specialize(&values).map(bytes_of).map_err(failed))
    }
}

#[pyfunction]
fn pack(py: Python, modules: Vec<Named>) -> PyResult<Vec<u8>> {
    py.detach(|| {
        let mut writer = Writer::new();
        for (name, module) in borrowed(&modules) {
            writer.add(name, &Optimizer::new().read(module).map_err(failed)?).map_err(bad_pack)?;
        }
        writer.finish().map_err(bad_pack)
    })
}

#[pyfunction]
fn unpack(py: Python, data: &[u8], only: Option<Vec<String>>) -> PyResult<Vec<(String, Vec<u8>)>> {
    py.detach(|| {
        let pack = Pack::open(data).map_err(bad_pack)?;
        let modules: Result<Vec<_>, _> = match &only {
            Some(names) => names.iter().map(|name| Ok((&name[..], pack.read(name)?))).collect(),
            None => pack.read_all().collect(),
        };
        Ok(modules.map_err(bad_pack)?.into_iter().map(|(name, words)| (name.into(), bytes_of(words))).collect())
    })
}

#[pyfunction]
fn list_pack(data: &[u8]) -> PyResult<Vec<(String, usize)>> {
    Ok(Pack::open(data).map_err(bad_pack)?.entries().map(|entry| (entry.name.into(), entry.bytes)).collect())
}

#[pyfunction]
fn command(py: Python, line: Vec<OsString>) -> u8 {
    py.detach(|| spv_opt_cli::main(line.into_iter()))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Failure, Job, Prepared, command, list_pack, pack, unpack};
}
