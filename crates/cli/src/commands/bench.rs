//! `bloomline bench`

use std::hint::black_box;
use std::num::NonZero;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use bloomline::{Backend, BloomFilter, Filter};
use rayon::ThreadPoolBuilder;
use serde::Serialize;

use crate::exit::Outcome;
use crate::{progress, report, values};

const EXAMPLES: &str = "\
Examples:
  bloomline bench
  bloomline bench --backend avx2,scalar --size 1MiB --threads 1 --json";

const BITS_PER_KEY: usize = 10;
/// Keys in one call: enough for every thread to have a long run.
const KEYS_PER_THREAD: usize = 1 << 18;
/// A large filter gets longer columns, up to this many keys, as it would in use.
const LONG_COLUMN: usize = 1 << 24;
const MOST_THREADS: i64 = 1024;

/// Measure this machine's inserts and probes, by backend, size and thread count
///
/// It times batches of 64-bit keys in a Bloom filter of 10 bits per key, hashing included, and gives
/// the median.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The instruction sets [default: all that this CPU has]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    backend: Vec<Backend>,

    /// The sizes of filter
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = values::bytes)]
    #[arg(default_value = "16KiB,512KiB,8MiB,256MiB")]
    size: Vec<u64>,

    /// The numbers of threads [default: one, and one for each core]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MOST_THREADS))]
    threads: Vec<u16>,

    /// The time to spend on each figure
    #[arg(long, value_name = "N", default_value_t = 50)]
    milliseconds: u32,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    target: &'static str,
    default_backend: &'static str,
    results: Vec<Measurement>,
}

#[derive(Serialize)]
struct Measurement {
    backend: &'static str,
    bytes: u64,
    threads: usize,
    inserts_per_second: f64,
    probes_per_second: f64,
}

pub fn run(args: Args) -> Result<Outcome> {
    let backends =
        if args.backend.is_empty() { Backend::available().collect() } else { args.backend };
    let mut thread_counts: Vec<usize> = args.threads.into_iter().map(usize::from).collect();
    if thread_counts.is_empty() {
        thread_counts = vec![1, thread::available_parallelism().map_or(1, NonZero::get)];
        thread_counts.dedup();
    }
    let time = Duration::from_millis(args.milliseconds.into());

    let progress = progress::steps(
        "measuring",
        (backends.len() * args.size.len() * thread_counts.len()) as u64,
    );
    let mut results = Vec::new();
    for &backend in &backends {
        for &bytes in &args.size {
            let bytes = usize::try_from(bytes)?;
            let mut filter = BloomFilter::builder(bytes / BITS_PER_KEY * 8)
                .bytes(bytes)
                .backend(backend)
                .build()?;
            // The system supplies pages when they are first written, which is not what is measured.
            filter.clear();
            for &threads in &thread_counts {
                let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
                results.push(pool.install(|| measure(&mut filter, threads, time)));
                progress.inc(1);
            }
        }
    }
    drop(progress);
    let report = Report {
        target: bloomline::BUILD_TARGET,
        default_backend: Backend::fastest().name(),
        results,
    };
    report::print(&report, args.json, describe)?;
    Ok(Outcome::Success)
}

fn measure(filter: &mut BloomFilter, threads: usize, time: Duration) -> Measurement {
    let count = (filter.size_in_bytes() / 16).min(LONG_COLUMN).max(threads * KEYS_PER_THREAD);
    let mut keys: Vec<u64> = rand::random_iter().take(count).collect();
    let mut bitmap = vec![0; keys.len().div_ceil(64)];
    let inserts_per_second = median_speed(&mut keys, time, |keys| filter.par_insert_column(keys));
    let probes_per_second = median_speed(&mut keys, time, |keys| {
        filter.par_contains_batch(keys, &mut bitmap);
        black_box(&mut bitmap);
    });
    let (backend, bytes) = (filter.backend().name(), filter.size_in_bytes() as u64);
    Measurement { backend, bytes, threads, inserts_per_second, probes_per_second }
}

/// Keys a second. Each call gets other keys, or a large filter's lines would stay in the cache.
fn median_speed(keys: &mut [u64], time: Duration, mut call: impl FnMut(&[u64])) -> f64 {
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || started.elapsed() < time {
        keys.iter_mut().for_each(|key| *key = key.wrapping_add(1));
        let before = Instant::now();
        call(keys);
        times.push(before.elapsed());
    }
    times.sort_unstable();
    (keys.len() as f64 / times[times.len() / 2].as_secs_f64()).round()
}

fn describe(report: &Report) -> String {
    let speed =
        |per_second: f64| format!("{:7.1} M/s {:6.2} ns", per_second / 1e6, 1e9 / per_second);
    let heading = ["backend", "size", "threads", "insert", "probe"].map(String::from);
    let rows = report.results.iter().map(|row| {
        [
            row.backend.to_owned(),
            report::bytes(row.bytes),
            row.threads.to_string(),
            speed(row.inserts_per_second),
            speed(row.probes_per_second),
        ]
    });
    let table = report::table([heading].into_iter().chain(rows));
    format!("{table}\nFilters use {} on this {} machine.", report.default_backend, report.target)
}
