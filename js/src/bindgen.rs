//! Runs wasm-bindgen in the version that the lock file gives the library, so that nothing has to be installed.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let [_, library, folder] = &Vec::from_iter(std::env::args_os())[..] else { bail!("usage: bindgen WASM FOLDER") };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(library).out_name("native").web(true)?.typescript(true).remove_name_section(true);
    bindgen.generate(folder)
}
