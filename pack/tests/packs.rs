//! Writing and reading packs, and reading the one that the first release with packs has made.

use std::collections::BTreeMap;
use std::path::Path;

use spv_opt_ir::Module;
use spv_opt_ir::grammar::{Category, Version};
use spv_opt_ir::stream::Binary;
use spv_opt_pack::{Pack, ReadError, WriteError, Writer};
use spv_opt_testkit::packs::damage;
use spv_opt_testkit::random::{Rng, program};

/// Made from the project's file tests, examples and generated programs. It must never be made anew.
const VERSION_1: &[u8] = include_bytes!("version-1.spvpack");

type Modules = BTreeMap<String, Vec<u32>>;

fn assembled(source: &str) -> Vec<u32> {
    Module::read(source.as_bytes(), Version::V1_3).unwrap().to_words()
}

fn programs(count: u64) -> Modules {
    (0..count).map(|seed| (format!("programs/{seed}.spv"), assembled(&program(seed)))).collect()
}

fn packed<'a>(modules: impl IntoIterator<Item = (&'a String, &'a Vec<u32>)>) -> Vec<u8> {
    let mut writer = Writer::new();
    for (name, words) in modules {
        writer.add(name, &Module::from_words(words).unwrap()).unwrap();
    }
    writer.finish().unwrap()
}

fn unpacked(bytes: &[u8]) -> Modules {
    Pack::open(bytes).unwrap().read_all().map(|read| read.map(|(name, words)| (name.into(), words)).unwrap()).collect()
}

/// With the ids numbered by their first appearance, and no bound. A module that the grammar cannot explain stays.
fn up_to_ids(original: &[u32]) -> Vec<u32> {
    let mut words = original.to_vec();
    let mut numbers = BTreeMap::new();
    for parsed in Binary::new(original).unwrap().instructions(false) {
        let Ok(parsed) = parsed else { return original.to_vec() };
        for operand in parsed.operands.iter().filter(|operand| operand.kind.category() == Category::Id) {
            let word = &mut words[parsed.offset + usize::from(operand.offset)];
            assert!(*word < original[3]);
            let next = numbers.len() as u32;
            *word = *numbers.entry(*word).or_insert(next);
        }
    }
    words[3] = 0;
    words
}

#[test]
fn a_pack_of_version_1_still_gives_the_same_modules() {
    let modules = unpacked(VERSION_1);
    let mut all = crc32fast::Hasher::new();
    for (name, words) in &modules {
        all.update(name.as_bytes());
        words.iter().for_each(|word| all.update(&word.to_le_bytes()));
    }
    assert_eq!((modules.len(), all.finalize()), (275, 0xCE7F_F2FC));
}

#[test]
fn threads_read_single_modules_from_one_pack() {
    let modules = unpacked(VERSION_1);
    let pack = Pack::open(VERSION_1).unwrap();
    assert!(
        pack.entries().map(|entry| (entry.name, entry.bytes)).eq(modules.iter().map(|it| (&**it.0, 4 * it.1.len())))
    );
    std::thread::scope(|scope| {
        for thread in 0..3 {
            let mut share = modules.iter().skip(thread).step_by(3);
            let pack = &pack;
            scope.spawn(move || assert!(share.all(|(name, words)| pack.read(name).as_ref() == Ok(words))));
        }
    });
    assert_eq!(pack.read("none"), Err(ReadError::NotFound("none".into())));
}

#[test]
fn modules_come_back_the_same_up_to_their_ids() {
    let mut modules = programs(20);
    for (number, path) in spv_opt_testkit::files::sources(Path::new("../tests/files")).into_iter().enumerate() {
        let module = Module::read(&std::fs::read(path).unwrap(), Version::V1_3);
        modules.extend(module.map(|module| (number.to_string(), module.to_words())));
    }
    let back = unpacked(&packed(&modules));
    assert!(back.keys().eq(modules.keys()) && back.len() > 200);
    for (name, words) in &modules {
        assert!(up_to_ids(&back[name]) == up_to_ids(words), "{name}");
    }
}

#[test]
fn what_the_grammar_lacks_comes_back_word_for_word() {
    let start = "OpCapability Shader\n%70 = OpExtInstImport \"Some.Set\"\nOpMemoryModel Logical GLSL450\n";
    let known = start.replace("Some.Set", "GLSL.std.450");
    let sources = [start.into(), format!("{known}OpUnknown(60000, 3) 70 9\n"), format!("OpCapability !9999\n{known}")];
    let mut modules: Modules = (0..).map(|it: u8| it.to_string()).zip(sources.map(|it| assembled(&it))).collect();
    modules.values_mut().for_each(|words| words[3] = 1000);
    assert_eq!(unpacked(&packed(&modules)), modules);
}

#[test]
fn a_string_keeps_what_follows_its_end() {
    let mut words = assembled("OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpSourceExtension \"a\"");
    *words.last_mut().unwrap() |= 0x7700_0000;
    let modules = Modules::from([("a".into(), words)]);
    assert_eq!(unpacked(&packed(&modules))["a"][5..], modules["a"][5..]);
}

#[test]
fn the_bytes_do_not_depend_on_the_order_of_adding() {
    let modules = programs(12);
    assert!(packed(&modules) == packed(modules.iter().rev()));
}

#[test]
fn a_copy_of_a_module_costs_little() {
    let words = assembled(&program(1));
    let size =
        |copies: u32| packed(&(0..copies).map(|it| (format!("{it}.spv"), words.clone())).collect::<Modules>()).len();
    assert!(size(1) < words.len(), "a quarter of the module");
    assert!(size(101) - size(1) < 100 * words.len() / 10, "a fortieth for each copy");
}

#[test]
fn a_pack_may_be_empty() {
    assert_eq!(unpacked(&Writer::new().finish().unwrap()), Modules::new());
}

#[test]
fn names_stay_inside_a_folder_and_apart() {
    let module = Module::from_words(&assembled(&program(0))).unwrap();
    let mut writer = Writer::new();
    for name in ["", "/a", "a/", "a//b", "..", "a/../b", "./a", ".. ", "a\\b", "c:a", "a\nb", "a\0", &"a".repeat(1025)]
    {
        assert_eq!(writer.add(name, &module), Err(WriteError::Name(name.into())));
    }
    writer.add("a/..b/c d", &module).unwrap();
    for (name, taken) in [("a/..b/c d", "a/..b/c d"), ("a", "a"), ("a/..b/c d/e", "a/..b/c d")] {
        assert_eq!(writer.add(name, &module), Err(WriteError::Duplicate(taken.into())));
    }
}

#[test]
fn each_fault_of_the_file_has_its_error() {
    let bytes = packed(&programs(1));
    let error = |bytes: &[u8]| Pack::open(bytes).unwrap_err();
    assert_eq!(error(b""), ReadError::NotAPack);
    assert_eq!(error(&[3, 2, 0x23, 7].repeat(9)), ReadError::NotAPack);
    assert_eq!(error(b"SPVPACK\x02"), ReadError::Version(2));
    assert_eq!(error(&[&bytes, &b"\n"[..]].concat()), ReadError::TrailingData);
    assert_eq!(error(&[&bytes[..20], &[!bytes[20]], &bytes[21..]].concat()), ReadError::DamagedDirectory);
    (7..bytes.len()).step_by(7).for_each(|length| assert_eq!(error(&bytes[..length]), ReadError::CutShort));
}

#[test]
fn damage_never_gives_a_wrong_module() {
    let bytes = packed(&programs(5));
    let modules = unpacked(&bytes);
    let mut rng = Rng(0);
    let mut damaged_modules = 0;
    for _ in 0..1000 {
        let mut mutant = bytes.clone();
        damage(&mut rng, &mut mutant);
        let Ok(pack) = Pack::open(&mutant) else { continue };
        for read in pack.read_all() {
            match read {
                Ok((name, words)) => assert!(modules[name] == words),
                Err(_) => damaged_modules += 1,
            }
        }
    }
    assert!(damaged_modules > 300);
}
