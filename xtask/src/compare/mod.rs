//! Races the library against the Khronos tools on a folder of modules. Each subfolder is a group.

mod chart;
mod khronos;

use std::collections::BTreeMap;
use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::ensure;
use khronos::Khronos;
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
    let (job, khronos) = (Optimizer::new().flags(&arguments.flags)?, Khronos::new(&arguments.flags)?);
    let titles = COLUMNS.map(|(_, title)| title).join(" | ");
    println!("| Group | Modules | {titles} |\n|---|{}", "--:|".repeat(COLUMNS.len() + 1));
    let (mut rows, mut skipped) = (Vec::new(), 0);
    for (group, paths) in groups(&arguments.folder)? {
        let (mut total, mut count) = (Row::new(), 0);
        for path in paths.iter().step_by(arguments.every.get()) {
            let row = measure(&job, &khronos, path).unwrap_or_default();
            *if row.is_empty() { &mut skipped } else { &mut count } += 1;
            for (column, (ours, theirs)) in row {
                let sum = total.entry(column).or_default();
                *sum = (sum.0 + ours, sum.1 + theirs);
            }
        }
        if count > 0 {
            println!("| {group} | {count} | {} |", COLUMNS.map(|(it, _)| it.show(it.ratio(&total))).join(" | "));
            rows.push((group, total));
        }
    }
    ensure!(!rows.is_empty(), "{} holds no module that both sides take", arguments.folder.display());
    let mean = |column: Column| {
        let logarithms: Vec<f64> = rows.iter().filter_map(|(_, row)| column.ratio(row)).map(f64::ln).collect();
        (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
    };
    println!("| **Geometric mean** | | {} |", COLUMNS.map(|(it, _)| it.show(mean(it))).join(" | "));
    println!("\n{skipped} modules were left out: one side refused them, or ran out of time.");
    Ok(arguments.chart.as_ref().map_or(Ok(()), |path| fs::write(path, chart::svg(&rows)))?)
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

/// The best of three runs, or one if it is slow.
fn best_seconds(mut work: impl FnMut() -> Option<()>) -> Option<f64> {
    let mut best = Duration::MAX;
    for _ in 0..3 {
        let start = Instant::now();
        work()?;
        best = best.min(start.elapsed());
        if best > Duration::from_millis(200) {
            break;
        }
    }
    Some(best.as_secs_f64())
}

fn measure(job: &Optimizer, khronos: &Khronos, path: &Path) -> Option<Row> {
    const STRIP: [&str; 2] = ["--strip-debug", "--strip-nonsemantic"];
    let bytes = fs::read(path).ok()?;
    let time = |job: Optimizer| best_seconds(|| job.run(&bytes).ok().map(|output| _ = black_box(output.words())));
    let unchecked = job.clone().checking(Checking::Off);
    let their_size = |level| khronos.size(path, &[STRIP[0], STRIP[1], level, "--trim-capabilities"]);
    let our_size = job.clone().optimize_for_size().flags(STRIP).ok()?.run(&bytes).ok()?.bytes().len();
    let mut row = Row::from([
        (Column::Validate, (best_seconds(|| job.validate(&bytes).ok().map(drop))?, khronos.validation_seconds(path)?)),
        (Column::Optimize, (time(job.clone().optimize())?, khronos.seconds(path, &["-O"])?)),
        (
            Column::Unchecked,
            (time(unchecked.clone().optimize())?, khronos.seconds(path, &["-O", "--skip-validation"])?),
        ),
        (Column::Size, (our_size as f64, their_size("-O")?.min(their_size("-Os")?))),
    ]);

    if !job.read(&bytes).ok()?.insts_where(Op::is_spec_constant).is_empty() {
        let freeze = ["--freeze-spec-const", "--fold-spec-const-op-composite", "-O", "--skip-validation"];
        let mut specialized = |column, job: &Optimizer, flags| {
            let prepared = job.prepare(&bytes).ok()?;
            let seconds = best_seconds(|| prepared.specialize(&[]).ok().map(drop))?;
            let sizes = (4.0 * prepared.specialize(&[]).ok()?.len() as f64, khronos.size(path, flags)?);
            row.extend([(column, (seconds, khronos.seconds(path, flags)?)), (Column::SpecializedSize, sizes)]);
            Some(())
        };
        // A module's defaults need not be valid values.
        specialized(Column::Specialize, job, &freeze[..3])
            .and_then(|()| specialized(Column::SpecializeUnchecked, &unchecked, &freeze));
    }
    Some(row)
}
