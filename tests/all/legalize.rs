//! What holds of legalization whatever the module, and what `explain` says.

use std::fs;
use std::path::Path;

use spv_opt::ir::grammar::{Capability, Extension, Version};
use spv_opt::ir::{Editor, Module, Section};
use spv_opt::{Declaration, Optimizer, Target};
use spv_opt_testkit::files::{flags, sources};

fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/files/{name}.spvasm"))).unwrap()
}

/// Each fixture that can be legalized, with its job and its output.
fn legalized() -> Vec<(String, Optimizer, Module)> {
    let paths = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/legalize"));
    let outputs = paths.into_iter().filter_map(|path| {
        let source = fs::read_to_string(&path).unwrap();
        let job = Optimizer::new().flags(flags(&source)).unwrap().legalize();
        let module = job.run(&source).ok()?.module;
        Some((path.display().to_string(), job, module))
    });
    let outputs: Vec<_> = outputs.collect();
    assert!(outputs.len() > 30);
    outputs
}

#[test]
fn a_second_run_changes_nothing() {
    for (name, job, module) in legalized() {
        assert_eq!(job.run(&module.to_words()).unwrap().words(), module.to_words(), "{name}");
    }
}

#[test]
fn removed_declarations_come_back() {
    for (name, job, module) in legalized() {
        let mut bare = Editor::new(module.clone());
        let is_kind = |each| matches!(each, Capability::Shader | Capability::Kernel);
        bare.erase_where(Section::Capabilities, |module, inst| !module.declared_capability(inst).is_some_and(is_kind));
        bare.erase_where(Section::Extensions, |_, _| true);
        let restored = job.run(bare.finish()).unwrap_or_else(|error| panic!("{name}: {error}")).module;
        assert_eq!(restored.capabilities(), module.capabilities(), "{name}");
    }
}

#[test]
fn every_target_takes_a_module_or_refuses_it() {
    for (name, _, module) in legalized() {
        for &target in Target::ALL {
            match Optimizer::new().target(target).legalize().run(&module) {
                Ok(output) => assert_eq!(output.module.version(), target.version(), "{name}"),
                Err(error) => assert!(!error.to_string().contains("a bug"), "{name}, {target}: {error}"),
            }
        }
    }
}

#[test]
fn explain_names_needs_causes_and_the_lowest_targets() {
    let explanation = Optimizer::new().explain(&fixture("legalize/storage-only-byte")).unwrap();
    assert_eq!((explanation.lowest_version, explanation.lowest_target), (Some(Version::V1_0), Some(Target::Vulkan1_0)));
    assert_eq!(explanation.unneeded, [Declaration::Capability(Capability::Int8)]);
    let need = |wanted| explanation.needs.iter().find(|need| need.declaration == wanted).unwrap();
    let storage = need(Declaration::Capability(Capability::StorageBuffer8BitAccess));
    assert!(storage.is_missing);
    assert_eq!(storage.causes[0], "%data = OpVariable %DataPtr StorageBuffer");
    assert_eq!(
        need(Declaration::Extension(Extension::KHR_8bit_storage)).causes,
        ["OpCapability StorageBuffer8BitAccess"]
    );

    let subgroups = Optimizer::new().explain(&fixture("legalize/refusal-names-line-and-target")).unwrap();
    assert_eq!((subgroups.lowest_version, subgroups.lowest_target), (Some(Version::V1_3), Some(Target::Vulkan1_1)));
}

#[test]
fn canonical_ids_survive_an_edit_elsewhere() {
    let source = fixture("legalize/select-down");
    let edited = source.replace("%S = ", "%extra = OpConstant %uint 77\n%S = ");
    let ids = |source: &str| {
        let module = Optimizer::new().flags(["--canonicalize-ids"]).unwrap().run(source).unwrap().module;
        module.all_insts().filter_map(|inst| module.result_id(inst)).collect::<Vec<u32>>()
    };
    let before = ids(&source);
    let mut after = ids(&edited);
    after.retain(|id| before.contains(id));
    assert_eq!(before, after);
}
