//! Damaged shader packs. Each module is named after its contents, so that a wrong one shows.

use std::hash::{DefaultHasher, Hash, Hasher};

use spv_opt::Optimizer;
use spv_opt::ir::Module;
use spv_opt::pack::{Pack, Writer};
use spv_opt_testkit::packs::damage;
use spv_opt_testkit::random::Rng;

use crate::fault::{Fault, Trial, guarded};
use crate::mutate;

fn name_of(words: &[u32]) -> String {
    let mut hasher = DefaultHasher::new();
    words.hash(&mut hasher);
    format!("{:x}.spv", hasher.finish())
}

fn packed<'a>(modules: impl Iterator<Item = (String, &'a Module)>) -> Vec<u8> {
    let mut writer = Writer::new();
    // Equal modules have one name, and are stored once.
    modules.for_each(|(name, module)| _ = writer.add(&name, module));
    writer.finish().expect("a pack reads back")
}

/// A damaged pack of these binaries and a mutant of each.
pub(crate) fn input(rng: &mut Rng, binaries: [&Vec<u8>; 2]) -> Vec<u8> {
    let mut mutants = binaries.map(Vec::clone);
    mutants.iter_mut().for_each(|mutant| mutate::binary(rng, mutant));
    let reader = Optimizer::new();
    let modules: Vec<Module> = binaries.into_iter().chain(&mutants).filter_map(|it| reader.read(it).ok()).collect();
    let first = packed((0..).map(|number: u32| number.to_string()).zip(&modules));
    let first = Pack::open(&first).expect("a pack reads back");
    let renumbered: Vec<Module> = first.read_all().flatten().filter_map(|(_, it)| reader.read(&it).ok()).collect();
    let mut bytes = packed(renumbered.iter().map(|module| (name_of(&module.to_words()), module)));
    damage(rng, &mut bytes);
    bytes
}

/// The reader ends without a panic, and gives no module but those that were stored.
pub(crate) fn read(input: &[u8]) -> Trial {
    guarded(|| {
        let Ok(pack) = Pack::open(input) else { return Ok(false) };
        let one_by_one = pack.entries().map(|entry| Ok((entry.name, pack.read(entry.name)?)));
        match pack.read_all().chain(one_by_one).flatten().find(|(name, words)| *name != name_of(words)) {
            Some((name, _)) => Err(Fault { kind: "wrong module".into(), details: name.into() }),
            None => Ok(true),
        }
    })
}
