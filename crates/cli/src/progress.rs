//! Progress bars. They appear on standard error if that is a terminal, and only once work is slow.

use std::io::{self, IsTerminal};
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const QUIET_START: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A bar that counts bytes, towards a total if one is known. Dropping it erases it.
pub fn bytes(label: &str, total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left",
        None => "{spinner} {msg} {bytes}, {bytes_per_sec}",
    };
    delayed(label, total, template)
}

/// A bar that counts steps. Dropping it erases it.
pub fn steps(label: &str, total: u64) -> ProgressBar {
    delayed(label, Some(total), "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left")
}

/// A sign of life, for work that cannot tell how far it is. Dropping it erases it.
pub fn spinner(label: &str) -> ProgressBar {
    delayed(label, None, "{spinner} {msg} {elapsed}")
}

/// Shows a [`spinner`] while `work` runs.
pub fn during<T>(label: &str, work: impl FnOnce() -> T) -> T {
    let _spinner = spinner(label);
    work()
}

/// Draws no more bars, for a run whose results or typed input share the terminal.
pub fn disable() {
    BARS.set_draw_target(ProgressDrawTarget::hidden());
}

/// Keeps the bars off the screen while `write` runs.
pub fn suspend(write: impl FnOnce()) {
    BARS.suspend(write);
}

fn delayed(label: &str, total: Option<u64>, template: &str) -> ProgressBar {
    let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
        .with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
        .with_message(label.to_owned())
        .with_finish(ProgressFinish::AndClear);
    if io::stderr().is_terminal() {
        let unless_finished = bar.downgrade();
        thread::spawn(move || {
            thread::sleep(QUIET_START);
            if let Some(bar) = unless_finished.upgrade() {
                BARS.add(bar).enable_steady_tick(REDRAW);
            }
        });
    }
    bar
}
