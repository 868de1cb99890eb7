//! Four worker processes, given overlapping jobs, use one live file to skip those already taken.
//!
//!     cargo run --release --example processes

#[cfg(all(unix, target_pointer_width = "64"))]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use std::env;
    use std::process::Command;

    use bloomline::*;

    const WORKERS: u64 = 4;
    const JOBS_EACH: u64 = 400_000;
    // Each worker shares half its jobs with the next.
    let jobs_of = |worker: u64| (worker * JOBS_EACH / 2..).take(JOBS_EACH as usize);
    let all_jobs: Vec<u64> = (0..(WORKERS + 1) * JOBS_EACH / 2).collect();

    if let [path, worker] = &env::args().skip(1).collect::<Vec<_>>()[..] {
        // Whichever worker comes first creates the file, and the others attach to it.
        let taken = SharedBloomFilter::open_or_create(path, all_jobs.len(), 1e-6)?;
        let done = jobs_of(worker.parse()?).filter(|job| taken.insert(job)).count();
        println!("worker {worker} did {done} of its {JOBS_EACH} jobs");
        return Ok(());
    }

    let folder = tempfile::tempdir()?;
    let (live, saved) = (folder.path().join("taken.live"), folder.path().join("taken.bloom"));
    let start =
        |worker: u64| Command::new(env::current_exe()?).arg(&live).arg(worker.to_string()).spawn();
    for mut worker in (0..WORKERS).map(start).collect::<Result<Vec<_>, _>>()? {
        if !worker.wait()?.success() {
            return Err("a worker failed".into());
        }
    }

    SharedBloomFilter::open_read_only(&live)?.save_snapshot(&saved)?;
    let snapshot = BloomFilter::load(&saved)?;
    println!("the snapshot holds {} of {} jobs", snapshot.count(&all_jobs), all_jobs.len());
    Ok(())
}

#[cfg(not(all(unix, target_pointer_width = "64")))]
fn main() {
    eprintln!("live files need a 64-bit Unix");
}
