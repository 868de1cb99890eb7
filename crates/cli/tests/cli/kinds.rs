//! Building, changing and merging each kind of filter.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::sandbox::{Run, Sandbox, numbers};

const CHANGING: [&str; 5] = ["bloom", "counting", "cuckoo", "quotient", "scalable"];
const REMOVING: [&str; 3] = ["counting", "cuckoo", "quotient"];
const STATIC: [&str; 3] = ["xor", "fuse", "ribbon"];

fn info(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.run("info filter --json").ok()).unwrap()
}

#[track_caller]
fn assert_holds(sandbox: &Sandbox, keys: &str) {
    assert_eq!(sandbox.pipe(keys, "check filter -v").exits(1).stdout, b"");
}

#[test]
fn every_kind_holds_each_key_once_and_meets_the_default_rate() {
    let sandbox = Sandbox::new();
    let keys = numbers(0..20_000);
    sandbox.write("strangers", numbers(20_000..220_000));
    for kind in CHANGING.into_iter().chain(STATIC) {
        let build = format!("build --kind {kind} --seed 5 -o filter");
        sandbox.pipe(keys.repeat(3), &build).exits(0).says("20,000 keys");
        assert_holds(&sandbox, &keys);
        // At 0.1%, 200 are expected, give or take 14.
        let wrong: u32 = sandbox.run("check filter strangers -c").ok().trim().parse().unwrap();
        assert!(wrong <= 250, "{kind}: {wrong}");

        let info = info(&sandbox);
        assert_eq!([&info["kind"], &info["key_type"]], [kind, "text"]);
        assert_eq!([&info["planned_keys"], &info["seed"]], [20_000, 5]);
        assert_eq!(info["promised_rate"], 0.001);
        assert!((19_500..20_500).contains(&info["keys"].as_u64().unwrap()), "{info}");
        assert!(info["false_positive_rate"].as_f64().unwrap() < 0.0011, "{info}");
        assert!(sandbox.run("info filter").ok().contains(kind));
    }
}

#[test]
fn every_kind_builds_from_nothing_and_from_one_key_many_times() {
    let sandbox = Sandbox::new();
    for kind in CHANGING.into_iter().chain(STATIC) {
        let build = format!("build --kind {kind} --fpr 1e-6 --seed 1 -o filter");
        sandbox.run(&build).exits(0).says("0 keys");
        sandbox.pipe("same\n", "check filter").exits(1);
        sandbox.pipe("same\n".repeat(5_000), &build).exits(0).says("1 key:");
        assert_eq!(sandbox.pipe("other\nsame\n", "check filter").ok(), "same\n");
    }
}

#[test]
fn the_seed_is_random_unless_given() {
    let sandbox = Sandbox::new();
    let stored = |options| sandbox.pipe("key", &format!("build -o - {options}")).exits(0).stdout;
    assert_ne!(stored(""), stored(""));
    assert_eq!(stored("--seed 3 --fpr 1%"), stored("--seed 3 --fpr 0.01"));
}

#[test]
fn too_low_a_number_of_keys_does_not_break_the_rate() {
    let sandbox = Sandbox::new();
    sandbox.pipe(numbers(0..5_000), "build --keys 10 -o filter").exits(0).says("more keys than");
    assert_eq!(info(&sandbox)["planned_keys"], 5_000);
}

#[test]
fn impossible_requests_are_errors() {
    let sandbox = Sandbox::new();
    for rate in ["0", "1", "NaN", "200%"] {
        sandbox.run(&format!("build --fpr {rate} -o filter")).fails("above 0 and below 1");
    }
    sandbox.run("build --keys 1,000 -o filter").fails("whole number");
    for kind in CHANGING {
        sandbox.run(&format!("build --kind {kind} --keys 1e15 -o filter")).fails("too large");
        sandbox.run(&format!("build --kind {kind} --fpr 1e-300 -o filter")).fails("rate");
    }
    assert!(sandbox.files().is_empty());
}

#[test]
fn adding_reports_the_rate_and_stops_at_twice_the_promise() {
    let sandbox = Sandbox::new();
    for kind in CHANGING {
        sandbox.pipe(numbers(0..500), &format!("build --kind {kind} --keys 1k -o filter")).ok();
        sandbox.pipe(numbers(500..1_000), "add filter").exits(0).says("false-positive rate");
        assert_holds(&sandbox, &numbers(0..1_000));

        let before = sandbox.read("filter");
        let flood = sandbox.pipe(numbers(1_000..9_000), "add filter");
        if kind == "scalable" {
            flood.ok();
            assert_holds(&sandbox, &numbers(0..9_000));
        } else {
            flood.fails("--keys").says("--kind scalable").says("unchanged");
            assert!(sandbox.read("filter") == before, "{kind}");
        }
    }
}

#[test]
fn each_add_stores_one_copy_and_each_remove_takes_one() {
    let sandbox = Sandbox::new();
    for kind in REMOVING {
        sandbox
            .pipe("a\na\nb\n", &format!("build --kind {kind} --keys 100 --fpr 1e-6 -o filter"))
            .ok();
        sandbox.pipe("a\na\n", "add filter").ok();
        sandbox.pipe("a\na\n", "remove filter").exits(0).says("removed 1 key:").says("rate");
        assert_eq!(sandbox.pipe("a\nb\n", "check filter").ok(), "a\nb\n");
        sandbox.pipe("a\nc\n", "remove filter").exits(0).says("1 key not in the filter");
        assert_eq!(sandbox.pipe("a\nb\n", "check filter").ok(), "b\n");
    }
}

#[test]
fn removing_many_keys_that_were_never_added_needs_force() {
    let sandbox = Sandbox::new();
    for kind in REMOVING {
        sandbox.pipe(numbers(0..1_000), &format!("build --kind {kind} --fpr 1% -o filter")).ok();
        sandbox.pipe(numbers(900..9_000), "remove filter").fails("--force");
        assert_holds(&sandbox, &numbers(0..1_000));
        sandbox.pipe(numbers(900..9_000), "remove filter --force").ok();
        sandbox.pipe(numbers(900..1_000), "check filter -v").exits(0);
    }
}

#[test]
fn a_kind_that_cannot_do_something_says_so() {
    let sandbox = Sandbox::new();
    for kind in CHANGING.into_iter().chain(STATIC) {
        sandbox.pipe("a\n", &format!("build --kind {kind} -o filter")).ok();
        let before = sandbox.read("filter");
        if !REMOVING.contains(&kind) {
            sandbox.pipe("a\n", "remove filter").fails("cannot remove").says(kind).says("counting");
        }
        if STATIC.contains(&kind) {
            sandbox.pipe("b\n", "add filter").fails("cannot add").says(kind);
        }
        if STATIC.contains(&kind) || kind == "scalable" {
            sandbox.run("merge filter filter -o both").fails("cannot be merged").says(kind);
        }
        assert_eq!((sandbox.files(), sandbox.read("filter")), (vec!["filter".into()], before));
    }
}

#[test]
fn filters_built_alike_merge() {
    let sandbox = Sandbox::new();
    for kind in ["bloom", "counting", "cuckoo", "quotient"] {
        sandbox.pipe(numbers(0..1_000), &format!("build --kind {kind} --keys 3000 -o a")).ok();
        for (name, keys) in [("b", 1_000..2_000), ("c", 2_000..3_000), ("d", 3_000..6_000)] {
            sandbox.pipe(numbers(keys), &format!("build --like a -o {name}")).ok();
        }
        sandbox.run("merge a b c -o filter").exits(0).says("false-positive rate");
        assert_holds(&sandbox, &numbers(0..3_000));
        sandbox.run("merge a b c d -o full").fails("--keys");
        sandbox.pipe(numbers(0..9_000), "build --like a -o full").fails("--keys");
        assert!(!sandbox.path("full").exists());
    }
}

#[test]
fn a_filter_like_one_that_cannot_merge_keeps_its_settings() {
    let sandbox = Sandbox::new();
    for kind in STATIC.into_iter().chain(["scalable"]) {
        sandbox
            .pipe("1\n", &format!("build --kind {kind} --as integer --seed 9 --fpr 1e-4 -o model"))
            .ok();
        sandbox.pipe(numbers(0..100), "build --like model -o filter").ok();
        assert_holds(&sandbox, &numbers(0..100));
        let info = info(&sandbox);
        assert_eq!([&info["kind"], &info["key_type"]], [kind, "integer"]);
        assert_eq!([&info["seed"], &info["promised_rate"]], [&Value::from(9), &Value::from(1e-4)]);
    }
}

#[test]
fn filters_that_differ_do_not_merge() {
    let sandbox = Sandbox::new();
    sandbox.pipe("1\n", "build --seed 1 -o first").ok();
    for (options, cause) in [
        ("--seed 2", "seed"),
        ("--seed 1 --keys 9999", "block count"),
        ("--seed 1 --as integer", "key type"),
        ("--seed 1 --kind cuckoo", "kind"),
    ] {
        sandbox.pipe("2\n", &format!("build {options} -o second")).ok();
        sandbox.run("merge first second -o filter").fails(cause).says("--like");
    }
}

#[test]
fn updates_at_once_lose_nothing() {
    let sandbox = Sandbox::new();
    sandbox
        .pipe(numbers(9_000..9_500), "build --kind counting --keys 9000 --fpr 1e-9 -o filter")
        .ok();
    let updates = (0..8).map(|part| ("add filter", numbers(part * 1_000..(part + 1) * 1_000)));
    let mut children = Vec::new();
    for (command, keys) in updates.chain([("remove filter", numbers(9_000..9_500))]) {
        let child =
            sandbox.command(command).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
        children.push(child);
    }
    // An update whose input has not ended holds up no other.
    sandbox.pipe(numbers(8_000..8_100), "add filter").ok();
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    for child in children {
        Run::from(child.wait_with_output().unwrap()).exits(0);
    }
    assert!(sandbox.pipe(numbers(0..10_000), "check filter").ok() == numbers(0..8_100));
    assert_eq!(sandbox.files(), ["filter"]);
}

#[test]
fn keys_hashed_for_a_filter_that_was_since_rebuilt_are_not_added() {
    let sandbox = Sandbox::new();
    let build = "build --keys 100k -o filter";
    sandbox.run(build).ok();
    let child =
        sandbox.command("add filter").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so it has loaded the filter.
    child.stdin.as_ref().unwrap().write_all(numbers(0..50_000).as_bytes()).unwrap();
    sandbox.run(build).ok();
    Run::from(child.wait_with_output().unwrap()).fails("replaced by another filter");
}
