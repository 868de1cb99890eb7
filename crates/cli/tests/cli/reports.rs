//! `plan`, `bench` and `info`.

use bloomline::*;
use serde_json::Value;

use crate::sandbox::{Sandbox, numbers};

fn json(sandbox: &Sandbox, command: &str) -> Value {
    serde_json::from_str(&sandbox.run(&format!("{command} --json")).ok()).unwrap()
}

fn kinds(plan: &Value) -> Vec<&str> {
    let mut kinds: Vec<_> =
        plan["kinds"].as_array().unwrap().iter().map(|row| row["kind"].as_str().unwrap()).collect();
    kinds.sort_unstable();
    kinds
}

#[test]
fn a_plan_gives_the_sizes_that_build_makes() {
    let sandbox = Sandbox::new();
    let plan = json(&sandbox, "plan --keys 20k");
    assert_eq!(kinds(&plan).len(), 8);
    for row in plan["kinds"].as_array().unwrap() {
        let kind = row["kind"].as_str().unwrap();
        sandbox.pipe(numbers(0..20_000), &format!("build --kind {kind} --seed 1 -o filter")).ok();
        let ratio = json(&sandbox, "info filter")["bytes"].as_f64().unwrap()
            / row["bytes"].as_f64().unwrap();
        assert!((0.99..1.01).contains(&ratio), "{kind}: {ratio}");
    }
    assert!(sandbox.run("plan --keys 20k").ok().contains("20,000"));
}

#[test]
fn a_plan_finds_any_one_figure_from_the_others() {
    let sandbox = Sandbox::new();
    let bytes = json(&sandbox, "plan --keys 1e10 --fpr 1%")["bytes"].as_u64().unwrap();
    assert!((12_000_000_000..13_500_000_000).contains(&bytes));
    let keys = json(&sandbox, &format!("plan --bytes {bytes} --fpr 1%"))["keys"].as_f64().unwrap();
    assert!((1e10..1.07e10).contains(&keys), "{keys}");
    let rate = json(&sandbox, "plan --keys 1_000_000 --bytes 1.25MB")["false_positive_rate"]
        .as_f64()
        .unwrap();
    assert!((0.01..0.013).contains(&rate), "{rate}");

    assert_eq!(
        kinds(&json(&sandbox, "plan --keys 9 --remove")),
        ["counting", "cuckoo", "quotient"]
    );
    assert!(!kinds(&json(&sandbox, "plan --keys 9 --add")).contains(&"xor"));
    sandbox.run("plan --fpr 1%").fails("--keys");
    sandbox.run("plan --keys 9 --fpr 1% --bytes 64").fails("a plan takes");
    sandbox.run("plan --keys 500M --fpr 1e-12").fails("64-bit hash");
}

#[test]
fn bench_measures_each_backend_size_and_thread_count() {
    let sandbox = Sandbox::new();
    let report = json(&sandbox, "bench --size 4KiB,64KiB --threads 1,2 --milliseconds 1");
    let results = report["results"].as_array().unwrap();
    assert_eq!(results.len(), 4 * Backend::available().count());
    assert_eq!([&results[3]["bytes"], &results[3]["threads"]], [65_536, 2]);
    for speed in ["inserts_per_second", "probes_per_second"] {
        assert!(results.iter().all(|row| row[speed].as_f64().unwrap() > 0.0));
    }
    let table = sandbox.run("bench --backend scalar --size 4KiB --threads 1 --milliseconds 1").ok();
    assert!(table.lines().nth(1).unwrap().starts_with("scalar"), "{table}");
    sandbox.run("bench --backend abacus").fails("avx2");
}

#[test]
fn kinds_that_only_the_library_makes_can_be_checked_and_described() {
    let sandbox = Sandbox::new();
    let mut window = WindowBloomFilter::new(100, 1e-9).unwrap();
    window.insert("recent");
    window.save(sandbox.path("filter")).unwrap();
    assert_eq!(sandbox.pipe("old\nrecent\n", "check filter --as text").ok(), "recent\n");
    let info = json(&sandbox, "info filter");
    assert_eq!(
        [&info["kind"], &info["keys"], &info["key_type"]],
        [&"window".into(), &1.into(), &Value::Null]
    );
    sandbox.pipe("new\n", "add filter --as text").fails("kind window");
}
