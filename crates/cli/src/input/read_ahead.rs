//! Reading on one thread while another uses what was read.

use std::sync::mpsc;
use std::thread;

use anyhow::{Result, anyhow};

/// Batches in flight. More would smooth out little, and leave the cache.
const BATCHES: usize = 8;

/// Calls `fill` on a thread of its own until that returns false, and `consume` here with each filled
/// batch in order. Batches are used again, so `fill` finds old contents in them.
pub fn read_ahead<B: Default + Send + 'static>(
    mut fill: impl FnMut(&mut B) -> Result<bool> + Send + 'static,
    mut consume: impl FnMut(&B) -> Result<()>,
) -> Result<()> {
    let (send_filled, filled) = mpsc::channel();
    let (send_spent, spent) = mpsc::channel();
    // Not scoped: if `consume` fails, the run must end though the reader waits on a silent pipe.
    let reader = thread::Builder::new().spawn(move || {
        for mut batch in std::iter::repeat_with(B::default).take(BATCHES).chain(spent) {
            if !fill(&mut batch)? || send_filled.send(batch).is_err() {
                break;
            }
        }
        Ok(())
    })?;
    for batch in filled {
        consume(&batch)?;
        // A reader that has ended needs no more.
        let _ = send_spent.send(batch);
    }
    reader.join().map_err(|_| anyhow!("the input could not be read to its end"))?
}
