//! Works through many modules on threads, and reports on them in their own order.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stderr};
use std::num::NonZeroUsize;
use std::sync::Mutex;

use indicatif::ProgressBar;
use rayon::prelude::*;

/// Calls `work` on each item, and `report` on each result in the order of the items. Shows progress on a terminal.
pub(crate) fn for_each<'a, T: Sync, R: Send>(
    items: &'a [T],
    threads: Option<NonZeroUsize>,
    work: impl Fn(&'a T) -> R + Sync,
    mut report: impl FnMut(R) + Send,
) {
    if let [item] = items {
        return report(work(item));
    }
    let progress = stderr().is_terminal().then(|| ProgressBar::new(items.len() as u64));
    let mut report = |result: R| match &progress {
        Some(progress) => {
            progress.inc(1);
            progress.suspend(|| report(result));
        }
        None => report(result),
    };
    let threads = threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(items.len());
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()).flatten();
    if let Some(pool) = pool {
        let queue = Mutex::new((0, BTreeMap::new(), &mut report));
        pool.install(|| {
            items.iter().enumerate().par_bridge().for_each(|(index, item)| {
                let result = work(item);
                let (next, waiting, report) = &mut *queue.lock().expect("reporting does not panic");
                waiting.insert(index, result);
                while let Some(result) = waiting.remove(next) {
                    report(result);
                    *next += 1;
                }
            });
        });
    } else {
        items.iter().map(work).for_each(report);
    }
    if let Some(progress) = progress {
        progress.finish_and_clear();
    }
}
