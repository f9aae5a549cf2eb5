//! `cargo bench`: each job on generated programs, or on the `.spv` files in the folder that `SPV_BENCH_DIR` names; and
//! `--legalize -O` on each shape at two sizes, whose throughput should be alike.

use std::hint::black_box;
use std::{env, fs};

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use rspirv::binary::Assemble;
use spv_opt::ir::Module;
use spv_opt::{Checking, Optimizer, Target};
use spv_opt_testkit::{random, shapes};

fn assemble(text: &str) -> Vec<u32> {
    Optimizer::new().read(text).expect("generated assembly").to_words()
}

/// The modules that every job below can take, rspirv's too.
fn modules() -> Vec<Vec<u32>> {
    let Some(folder) = env::var_os("SPV_BENCH_DIR") else {
        return (0..100).map(|seed| assemble(&random::program(seed))).collect();
    };
    let files = fs::read_dir(folder).expect("SPV_BENCH_DIR is a folder").flatten();
    let modules = files.filter_map(|file| Optimizer::new().run(&fs::read(file.path()).ok()?).ok());
    let fits = |words: &Vec<u32>| {
        rspirv::dr::load_words(words).is_ok()
            && legalizer().run(words).is_ok()
            // The defaults of some kernels leave an array empty.
            && Optimizer::new().prepare(words).and_then(|prepared| prepared.specialize(&[])).is_ok()
    };
    modules.map(|output| output.words()).filter(fits).collect()
}

fn legalizer() -> Optimizer {
    Optimizer::new().target(Target::Spv1_6).legalize()
}

fn jobs(criterion: &mut Criterion) {
    let modules = modules();
    let mut group = criterion.benchmark_group("jobs");
    group.throughput(Throughput::Bytes(modules.iter().map(|words| 4 * words.len() as u64).sum()));
    let mut measure = |name: &str, job: &dyn Fn(usize)| {
        group.bench_function(name, |bencher| bencher.iter(|| (0..modules.len()).for_each(job)));
    };

    let read = |index: usize| Module::from_words(&modules[index]).unwrap();
    let load = |index: usize| rspirv::dr::load_words(&modules[index]).unwrap();
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..modules.len()).map(|index| (read(index), load(index))).unzip();
    measure("read", &|index| _ = black_box(read(index)));
    measure("read/rspirv", &|index| _ = black_box(load(index)));
    measure("write", &|index| _ = black_box(ours[index].to_words()));
    measure("write/rspirv", &|index| _ = black_box(theirs[index].assemble()));
    measure("read+write", &|index| _ = black_box(read(index).to_words()));
    measure("read+write/rspirv", &|index| _ = black_box(load(index).assemble()));

    let bare = Optimizer::new();
    measure("validate", &|index| _ = black_box(bare.validate(&modules[index]).unwrap()));
    for (name, job) in [
        ("legalize", legalizer()),
        ("-O", bare.clone().optimize()),
        ("-O/unchecked", bare.clone().optimize().checking(Checking::Off)),
        ("-Os", bare.clone().optimize_for_size()),
    ] {
        measure(name, &|index| _ = black_box(job.run(&modules[index]).unwrap().words()));
    }
    let prepared: Vec<_> = modules.iter().map(|words| bare.prepare(words).unwrap()).collect();
    measure("specialize", &|index| _ = black_box(prepared[index].specialize(&[]).unwrap()));
}

fn growth(criterion: &mut Criterion) {
    let job = legalizer().optimize();
    let mut group = criterion.benchmark_group("shapes");
    group.sample_size(10);
    for (name, shape) in shapes::SHAPES {
        for size in [1_000, 10_000] {
            let words = assemble(&shape(size));
            group.throughput(Throughput::Bytes(4 * words.len() as u64));
            group.bench_function(BenchmarkId::new(*name, size), |bencher| {
                bencher.iter(|| job.run(&words).unwrap().words())
            });
        }
    }
}

criterion_group!(benches, jobs, growth);
criterion_main!(benches);
