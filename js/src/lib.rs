//! The exports of the WebAssembly module. Findings cross as JSON, and a failure is thrown as such a text.

#![cfg(target_family = "wasm")]
#![allow(missing_docs, reason = "the TypeScript around it is the interface")]

use spv_opt::pack::Writer;
use spv_opt::{LinkOptions, Optimizer, Profile, SpecValue, json};
use wasm_bindgen::prelude::*;

type Result<T> = std::result::Result<T, String>;

fn failed(error: spv_opt::Error) -> String {
    json::findings(&error.diagnostics())
}

fn bad_pack(cause: impl ToString) -> String {
    json::failure("pack", cause)
}

/// A module or another file, with its name.
#[wasm_bindgen]
pub struct File {
    name: String,
    bytes: Vec<u8>,
}

#[wasm_bindgen]
impl File {
    #[wasm_bindgen(constructor)]
    pub fn new(name: String, bytes: Vec<u8>) -> File {
        File { name, bytes }
    }
}

fn borrowed(files: &[File]) -> impl Iterator<Item = (&str, &[u8])> {
    files.iter().map(|file| (&file.name[..], &file.bytes[..]))
}

#[wasm_bindgen]
pub struct Output(spv_opt::Output);

#[wasm_bindgen]
impl Output {
    pub fn words(&self) -> Vec<u32> {
        self.0.words()
    }

    pub fn warnings(&self) -> String {
        json::findings(&self.0.warnings)
    }

    pub fn notes(&self) -> Vec<String> {
        self.0.notes.clone()
    }
}

#[wasm_bindgen]
pub struct Job(Optimizer);

#[wasm_bindgen]
impl Job {
    /// The first of `profiles` has the profile, which may build on the others.
    #[wasm_bindgen(constructor)]
    pub fn new(flags: Vec<String>, profiles: Vec<String>, profile_name: Option<String>) -> Result<Job> {
        let mut job = Optimizer::new();
        if let [first, others @ ..] = &profiles[..] {
            let profile = Profile::from_json_among(first, profile_name.as_deref(), others);
            job = job.profile(profile.map_err(|cause| json::failure("profile", cause))?);
        }
        job.flags(flags).map(Job).map_err(|cause| json::failure("usage", cause))
    }

    #[wasm_bindgen(js_name = hasPasses)]
    pub fn has_passes(&self) -> bool {
        self.0.has_passes() || self.0.verifies()
    }

    pub fn run(&self, module: &[u8]) -> Result<Output> {
        self.0.run(module).map(Output).map_err(failed)
    }

    pub fn validate(&self, module: &[u8]) -> Result<String> {
        Ok(json::findings(&self.0.validate(module).map_err(failed)?))
    }

    pub fn explain(&self, module: &[u8]) -> Result<String> {
        json::explanation(&self.0, module).map_err(failed)
    }

    pub fn assemble(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.0.read(text).map_err(failed)?.to_words())
    }

    pub fn disassemble(&self, module: &[u8]) -> Result<String> {
        Ok(self.0.read(module).map_err(failed)?.disassemble())
    }

    pub fn prepare(&self, module: &[u8]) -> Result<Prepared> {
        self.0.prepare(module).map(Prepared).map_err(failed)
    }

    pub fn link(&self, modules: Vec<File>, library: bool, partial: bool, casts: bool, highest: bool) -> Result<Output> {
        let mut options = LinkOptions::default();
        options.create_library = library;
        options.allow_partial_linkage = partial;
        options.allow_pointer_mismatch = casts;
        options.use_highest_version = highest;
        self.0.link(borrowed(&modules), options).map(Output).map_err(failed)
    }

    #[wasm_bindgen(js_name = validateStages)]
    pub fn validate_stages(&self, modules: Vec<File>) -> Result<String> {
        Ok(json::findings(&self.0.validate_stages(borrowed(&modules)).map_err(failed)?))
    }

    #[wasm_bindgen(js_name = runStages)]
    pub fn run_stages(&self, modules: Vec<File>) -> Result<Vec<Output>> {
        Ok(self.0.run_stages(borrowed(&modules)).map_err(failed)?.into_iter().map(Output).collect())
    }
}

#[wasm_bindgen]
pub struct Prepared(spv_opt::Prepared);

#[wasm_bindgen]
impl Prepared {
    pub fn specialize(&self, ids: Vec<u32>, values: Vec<JsValue>) -> Result<Vec<u32>> {
        let convert = |value: JsValue| {
            let plain = value.as_bool().map(SpecValue::Bool).or(value.as_f64().map(SpecValue::Number));
            let value = plain.or_else(|| i128::try_from(value).ok().map(SpecValue::Int));
            value.ok_or_else(|| json::failure("usage", "a value is no boolean, number or bigint"))
        };
        let values = ids.into_iter().zip(values).map(|(id, value)| Ok((id, convert(value)?)));
        self.0.specialize(&values.collect::<Result<Vec<_>>>()?).map_err(failed)
    }
}

#[wasm_bindgen]
pub fn pack(modules: Vec<File>) -> Result<Vec<u8>> {
    let mut writer = Writer::new();
    for (name, module) in borrowed(&modules) {
        writer.add(name, &Optimizer::new().read(module).map_err(failed)?).map_err(bad_pack)?;
    }
    writer.finish().map_err(bad_pack)
}

#[wasm_bindgen(getter_with_clone)]
pub struct Entry {
    pub name: String,
    pub bytes: usize,
    /// Empty in a listing.
    pub words: Vec<u32>,
}

#[wasm_bindgen]
pub fn unpack(data: &[u8], only: Option<Vec<String>>) -> Result<Vec<Entry>> {
    let pack = spv_opt::pack::Pack::open(data).map_err(bad_pack)?;
    let modules: std::result::Result<Vec<_>, _> = match &only {
        Some(names) => names.iter().map(|name| Ok((&name[..], pack.read(name)?))).collect(),
        None => pack.read_all().collect(),
    };
    let entry = |(name, words): (&str, Vec<u32>)| Entry { name: name.into(), bytes: size_of_val(&words[..]), words };
    Ok(modules.map_err(bad_pack)?.into_iter().map(entry).collect())
}

#[wasm_bindgen(js_name = listPack)]
pub fn list_pack(data: &[u8]) -> Result<Vec<Entry>> {
    let pack = spv_opt::pack::Pack::open(data).map_err(bad_pack)?;
    Ok(pack.entries().map(|entry| Entry { name: entry.name.into(), bytes: entry.bytes, words: Vec::new() }).collect())
}
