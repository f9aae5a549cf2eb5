//! Races the library against that of SPIRV-Tools, both in this process, on a folder of modules. Each subfolder is a group.

mod chart;
mod khronos;
mod library;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::ensure;
use khronos::SpirvOpt;
use library::SpirvTools;
use spv_opt::ir::grammar::Op;
use spv_opt::{Checking, Optimizer};
use walkdir::WalkDir;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Searched for .spv files
    folder: PathBuf,
    /// Takes only every Nth module of each group
    #[arg(long, value_name = "N", default_value = "1")]
    every: std::num::NonZeroUsize,
    /// Writes the speed ratios as an SVG chart
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// The shared library SPIRV-Tools-opt, if the system does not find it by itself
    #[arg(long, value_name = "FILE")]
    library: Option<OsString>,
    /// Given to both sides, such as --target-env=vulkan1.3 or --scalar-block-layout
    #[arg(last = true)]
    flags: Vec<String>,
}

/// What is compared. A speed is theirs over ours, a size ours over theirs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Column {
    Validate,
    Optimize,
    Unchecked,
    Specialize,
    SpecializeUnchecked,
    Size,
    SpecializedSize,
}

const COLUMNS: [(Column, &str); 7] = [
    (Column::Validate, "Validate"),
    (Column::Optimize, "-O"),
    (Column::Unchecked, "-O unchecked"),
    (Column::Specialize, "Specialize"),
    (Column::SpecializeUnchecked, "Specialize unchecked"),
    (Column::Size, "-Os size"),
    (Column::SpecializedSize, "Specialized size"),
];

/// Our seconds or bytes, and theirs.
type Pair = (f64, f64);
type Row = BTreeMap<Column, Pair>;

impl Column {
    fn is_speed(self) -> bool {
        self < Column::Size
    }

    fn ratio(self, row: &Row) -> Option<f64> {
        row.get(&self).map(|(ours, theirs)| if self.is_speed() { theirs / ours } else { ours / theirs })
    }

    fn show(self, ratio: Option<f64>) -> String {
        ratio.map_or(
            String::new(),
            |it| if self.is_speed() { format!("{it:.0}×") } else { format!("{:.0}%", it * 100.0) },
        )
    }
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    ensure!(!cfg!(debug_assertions), "this build is not fit for timing; use `cargo compare`");
    let library = arguments.library.clone().unwrap_or_else(|| libloading::library_filename("SPIRV-Tools-opt"));
    let rivals = Rivals {
        ours: Optimizer::new().flags(&arguments.flags)?,
        library: SpirvTools::load(&library, &arguments.flags)?,
        command: SpirvOpt::new(&arguments.flags)?,
    };
    let titles = COLUMNS.map(|(_, title)| title).join(" | ");
    println!("| Group | Modules | {titles} |\n|---|{}", "--:|".repeat(COLUMNS.len() + 1));
    let mut rows = Vec::new();
    let mut skipped = 0;
    for (group, paths) in groups(&arguments.folder)? {
        let sample = paths.iter().step_by(arguments.every.get());
        let measured: Vec<Row> = sample.clone().filter_map(|path| rivals.measure(path).ok()).collect();
        skipped += sample.count() - measured.len();
        if !measured.is_empty() {
            let total = sum(&measured);
            print_row(&group, &measured.len().to_string(), |column| column.ratio(&total));
            rows.push((group, total));
        }
    }
    ensure!(!rows.is_empty(), "{} holds no module that both sides take", arguments.folder.display());
    let ratios = |column: Column| rows.iter().filter_map(|(_, row)| column.ratio(row)).collect::<Vec<f64>>();
    print_row("**Geometric mean**", "", |column| geometric_mean(&ratios(column)));
    print_row("**Median**", "", |column| median(ratios(column)));
    println!("\n{skipped} modules were left out: one side refused them, or ran out of time.");
    if let Some(path) = &arguments.chart {
        fs::write(path, chart::svg(&rows))?;
    }
    Ok(())
}

fn print_row(name: &str, count: &str, ratio: impl Fn(Column) -> Option<f64>) {
    println!("| {name} | {count} | {} |", COLUMNS.map(|(column, _)| column.show(ratio(column))).join(" | "));
}

fn sum(rows: &[Row]) -> Row {
    let mut total = Row::new();
    for (&column, (ours, theirs)) in rows.iter().flatten() {
        let sum = total.entry(column).or_default();
        *sum = (sum.0 + ours, sum.1 + theirs);
    }
    total
}

fn geometric_mean(values: &[f64]) -> Option<f64> {
    let sum_of_logarithms: f64 = values.iter().map(|value| value.ln()).sum();
    (!values.is_empty()).then(|| (sum_of_logarithms / values.len() as f64).exp())
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

fn groups(folder: &Path) -> anyhow::Result<BTreeMap<String, Vec<PathBuf>>> {
    let mut groups = BTreeMap::<String, Vec<PathBuf>>::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "spv") {
            let subfolder = path.strip_prefix(folder)?.parent().and_then(|parent| parent.iter().next());
            groups.entry(subfolder.map_or(".".into(), |name| name.to_string_lossy().into())).or_default().push(path);
        }
    }
    Ok(groups)
}

const RUNS: usize = 3;
/// A run that takes longer is not repeated.
const SLOW: Duration = Duration::from_millis(200);

fn best_seconds<T, E>(mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    let mut best = Duration::MAX;
    for _ in 0..RUNS {
        let start = Instant::now();
        black_box(work()?);
        best = best.min(start.elapsed());
        if best > SLOW {
            break;
        }
    }
    Ok(best.as_secs_f64())
}

struct Rivals {
    ours: Optimizer,
    library: SpirvTools,
    command: SpirvOpt,
}

impl Rivals {
    fn measure(&self, path: &Path) -> anyhow::Result<Row> {
        const STRIP: [&str; 2] = ["--strip-debug", "--strip-nonsemantic"];
        let module = self.ours.read(&fs::read(path)?)?;
        let words = module.to_words();
        // The library is given only what the command has survived.
        self.command.output_size(path, &["-O"])?;

        let their_size = |level| self.command.output_size(path, &[STRIP[0], STRIP[1], level, "--trim-capabilities"]);
        let our_size = self.ours.clone().optimize_for_size().flags(STRIP)?.run(&words)?.bytes().len();
        let mut row = Row::from([(Column::Size, (our_size as f64, their_size("-O")?.min(their_size("-Os")?)))]);

        let ours = best_seconds(|| self.ours.validate(&words))?;
        let theirs = best_seconds(|| self.library.validate(&words))?;
        row.insert(Column::Validate, (ours, theirs));

        for (column, checking) in [(Column::Optimize, Checking::Changes), (Column::Unchecked, Checking::Off)] {
            let job = self.ours.clone().checking(checking).optimize();
            let ours = best_seconds(|| job.run(&words).map(|output| output.words()))?;
            let theirs = best_seconds(|| self.library.optimize(&words, &["-O"], checking != Checking::Off))?;
            row.insert(column, (ours, theirs));
        }

        // A module's defaults need not be valid values.
        if !module.insts_where(Op::is_spec_constant).is_empty() {
            row.extend(self.measure_specialization(path, &words).unwrap_or_default());
        }
        Ok(row)
    }

    fn measure_specialization(&self, path: &Path, words: &[u32]) -> anyhow::Result<Row> {
        const FREEZE: [&str; 3] = ["--freeze-spec-const", "--fold-spec-const-op-composite", "-O"];
        let their_size = self.command.output_size(path, &FREEZE)?;
        let our_size = size_of_val(&self.ours.prepare(words)?.specialize(&[])?[..]);
        let mut row = Row::from([(Column::SpecializedSize, (our_size as f64, their_size))]);
        for (column, checking) in
            [(Column::Specialize, Checking::Changes), (Column::SpecializeUnchecked, Checking::Off)]
        {
            let prepared = self.ours.clone().checking(checking).prepare(words)?;
            let ours = best_seconds(|| prepared.specialize(&[]))?;
            let theirs = best_seconds(|| self.library.optimize(words, &FREEZE, checking != Checking::Off))?;
            row.insert(column, (ours, theirs));
        }
        Ok(row)
    }
}

#[test]
fn one_outlier_moves_the_mean_and_not_the_median() {
    assert_eq!(geometric_mean(&[1.0, 1.0, 1000.0]).map(f64::round), Some(10.0));
    assert_eq!(median(vec![1000.0, 1.0, 1.0]), Some(1.0));
    assert_eq!(median(vec![8.0, 2.0, 1.0, 4.0]), Some(3.0));
    assert_eq!(median(Vec::new()), None);
}
