//! Spreading a batch over rayon's threads.

use rayon::prelude::*;

use super::{WORD_BITS, answers, slabs, words_for};
use crate::config::Config;
use crate::key::{Digests, Keys};

/// Keys that are worth waking a thread for: about 0.1 ms of work in the cache.
const PER_TASK: usize = 16 * slabs::IN_PLACE;

pub(crate) fn threads_for(keys: usize) -> usize {
    (keys / PER_TASK).clamp(1, rayon::current_num_threads())
}

#[track_caller]
pub(crate) fn bitmap<B: Keys + Sync + ?Sized>(
    config: &Config,
    keys: &B,
    bitmap: &mut [u64],
    answer: impl Fn(Digests<'_>, &mut [u64]) + Sync,
) {
    let tasks = answers::words_in(bitmap, keys.key_count()).par_chunks_mut(PER_TASK / WORD_BITS);
    tasks.enumerate().for_each(|(task, words)| {
        let first = task * PER_TASK;
        let rows = first..keys.key_count().min(first + PER_TASK);
        slabs::for_each_in(config, keys, rows, |start, slab| {
            let words = &mut words[(start - first) / WORD_BITS..][..words_for(slab.len())];
            answer(slab, words);
        });
    });
}
