//! Works through many modules on threads, and reports on them in their own order.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stderr};
use std::num::NonZeroUsize;
use std::sync::Mutex;

use indicatif::ProgressBar;
use rayon::prelude::*;

const LONGEST_RUN: usize = 64;
/// Runs are short enough that each of several threads gets this many, which evens out their work.
const RUNS_PER_THREAD: usize = 32;

/// Calls `work` on runs of items, and `report` on each result in the order of the items. Shows progress on a terminal.
pub(crate) fn for_each<'a, T: Sync, R: Send>(
    items: &'a [T],
    threads: Option<NonZeroUsize>,
    work: impl Fn(&'a [T]) -> Vec<R> + Sync,
    mut report: impl FnMut(R) + Send,
) {
    if items.len() <= 1 {
        return work(items).into_iter().for_each(report);
    }
    let progress = stderr().is_terminal().then(|| ProgressBar::new(items.len() as u64));
    let mut report = |results: Vec<R>| match &progress {
        Some(progress) => {
            progress.inc(results.len() as u64);
            progress.suspend(|| results.into_iter().for_each(&mut report));
        }
        None => results.into_iter().for_each(&mut report),
    };
    let threads = threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(items.len());
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()).flatten();
    if let Some(pool) = pool {
        let runs = items.chunks((items.len() / (threads * RUNS_PER_THREAD)).clamp(1, LONGEST_RUN));
        let queue = Mutex::new((0, BTreeMap::new(), &mut report));
        pool.install(|| {
            runs.enumerate().par_bridge().for_each(|(index, run)| {
                let results = work(run);
                let (next, waiting, report) = &mut *queue.lock().expect("reporting does not panic");
                waiting.insert(index, results);
                while let Some(results) = waiting.remove(next) {
                    report(results);
                    *next += 1;
                }
            });
        });
    } else {
        items.chunks(LONGEST_RUN).map(work).for_each(report);
    }
    progress.iter().for_each(ProgressBar::finish_and_clear);
}
