//! Real processes, some of which are killed or run out of disk.
//!
//! A child is this test binary again, running the test that started it with `CHILD` set.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use bloomline::*;

use crate::sample;

const CHILD: &str = "BLOOMLINE_TEST_CHILD";
const PATH: &str = "BLOOMLINE_TEST_PATH";

/// A child's number and file, or nothing in the parent.
fn as_child() -> Option<(u64, PathBuf)> {
    Some((env::var(CHILD).ok()?.parse().unwrap(), env::var_os(PATH).unwrap().into()))
}

/// `limits` are shell commands that run first.
fn spawn(number: u64, path: &Path, limits: &str) -> Child {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{limits} exec \"$@\""), "sh"]).arg(env::current_exe().unwrap());
    command.args(["--exact", &test, "--nocapture"]).env(CHILD, number.to_string()).env(PATH, path);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

/// Files may not grow past a few blocks. A write beyond that kills the process.
const DIE_AT_A_FEW_BLOCKS: &str = "ulimit -c 0; ulimit -f 8;";
/// The same, but the write fails, as it does on a full disk.
const FAIL_AT_A_FEW_BLOCKS: &str = "trap '' XFSZ; ulimit -f 8;";

#[test]
fn four_create_and_insert_at_once_and_one_is_killed() {
    let batch =
        |child: u64, round: u64| (0..500).map(move |key| (child, round, key)).collect::<Vec<_>>();
    let open = |path: &Path| SharedBloomFilter::open_or_create(path, 20_000_000, 0.001).unwrap();
    if let Some((child, path)) = as_child() {
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        let filter = open(&path);
        for round in 0..if child == 0 { 10_000 } else { 200 } {
            filter.insert_batch(&batch(child, round));
            println!("\nacknowledged {round}");
        }
        return;
    }

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live");
    let mut children: Vec<Child> = (0..4).map(|child| spawn(child, &path, "")).collect();
    // Closing their input starts them together.
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    let mut acknowledged = Vec::new();
    for (number, child) in (0..).zip(&mut children) {
        for line in BufReader::new(child.stdout.take().unwrap()).lines() {
            if let Some(round) = line.unwrap().strip_prefix("acknowledged ") {
                acknowledged.push((number, round.parse().unwrap()));
                if (number, round) == (0, "50") {
                    child.kill().unwrap();
                }
            }
        }
        assert_eq!(child.wait().unwrap().signal(), (number == 0).then_some(9));
    }
    let filter = open(&path);
    assert!(acknowledged.len() > 650);
    assert!(
        acknowledged.into_iter().all(|(child, round)| filter.count(&batch(child, round)) == 500)
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_process_killed_while_creating_leaves_no_broken_filter() {
    let open = |path: &Path| SharedBloomFilter::open_or_create(path, 1_000_000, 0.01);
    if let Some((_, path)) = as_child() {
        open(&path).unwrap();
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live");
    assert!(spawn(0, &path, DIE_AT_A_FEW_BLOCKS).wait().unwrap().signal().is_some());
    // It got as far as its temporary file.
    assert!(!path.exists() && fs::read_dir(&folder).unwrap().count() == 1);
    assert!(open(&path).unwrap().insert("key"));
}

#[test]
fn a_full_disk_is_an_error_that_loses_nothing() {
    if let Some((_, path)) = as_child() {
        assert!(matches!(sample(100_000).save(&path), Err(Error::Io(_))));
        let live = SharedBloomFilter::open_or_create(path.with_extension("live"), 1_000_000, 0.01);
        assert!(matches!(live, Err(Error::Io(_))));
        println!("\nboth refused");
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved");
    sample(100).save(&path).unwrap();
    let output = spawn(0, &path, FAIL_AT_A_FEW_BLOCKS).wait_with_output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("both refused")
    );
    assert_eq!(BloomFilter::load(&path).unwrap(), sample(100));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
