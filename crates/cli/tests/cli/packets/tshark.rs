//! Real captures, and tshark as the judge of what is read and written.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::craft::{LITTLE, encapsulations};
use super::{packets, pcapng, sandbox};
use crate::sandbox::Sandbox;

fn outside(name: &str) -> Vec<u8> {
    let folder = std::env::var("BLOOMLINE_TEST_DATA").expect("BLOOMLINE_TEST_DATA is not set");
    fs::read(Path::new(&folder).join(name)).unwrap()
}

/// For each frame that passes the display filter: its time, its lengths and a hash of its bytes.
fn frames(capture: &Path, filter: &str) -> Vec<String> {
    let mut tshark = Command::new("tshark");
    tshark.args(["-n", "-o", "frame.generate_md5_hash:TRUE", "-T", "fields", "-Y", filter]);
    for field in ["time_epoch", "len", "cap_len", "md5_hash"] {
        tshark.args(["-e", &format!("frame.{field}")]);
    }
    let output = tshark.arg("-r").arg(capture).output().expect("tshark is not installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect()
}

/// For each capture, each frame's source and destination.
fn expected_addresses() -> BTreeMap<String, Vec<[String; 2]>> {
    let mut captures = BTreeMap::<_, Vec<_>>::new();
    for row in String::from_utf8(outside("captures/expected.tsv")).unwrap().lines().skip(1) {
        let cells: Vec<_> = row.split('\t').map(String::from).collect();
        captures.entry(cells[0].clone()).or_default().push([cells[2].clone(), cells[3].clone()]);
    }
    assert_eq!(captures.len(), 9);
    captures
}

fn distinct(frames: &[[String; 2]]) -> Vec<&str> {
    let mut addresses: Vec<_> = frames.as_flattened().iter().map(String::as_str).collect();
    addresses.sort_unstable();
    addresses.dedup();
    addresses.retain(|address| !address.is_empty());
    addresses
}

#[test]
#[ignore = "needs BLOOMLINE_TEST_DATA"]
fn each_address_of_a_real_capture_keeps_as_many_frames_as_have_it() {
    let sandbox = Sandbox::new();
    for (name, frames) in expected_addresses() {
        sandbox.write("in", outside(&format!("captures/{name}")));
        let without_ip = frames.iter().filter(|[source, _]| source.is_empty()).count();
        for address in distinct(&frames).into_iter().chain(["203.0.113.99"]) {
            let kept = frames.iter().filter(|ends| ends.iter().any(|end| end == address)).count();
            let run = sandbox.pipe(address, "packets --list - in -o -").exits(i32::from(kept == 0));
            run.says(&format!(": {} packets read, {kept} kept", frames.len()))
                .says(&format!(" {without_ip} without IP"));
        }
    }
}

#[test]
#[ignore = "needs BLOOMLINE_TEST_DATA and tshark"]
fn tshark_reads_the_right_frames_unchanged_from_real_captures() {
    let sandbox = Sandbox::new();
    for (name, addresses) in expected_addresses() {
        let list: Vec<_> = distinct(&addresses).into_iter().skip(1).step_by(3).collect();
        sandbox.write("list", [outside("blocklist/ipsum.txt"), list.join("\n").into()].concat());
        sandbox.write("in", outside(&format!("captures/{name}")));
        let feed = String::from_utf8(sandbox.read("list")).unwrap();
        let listed: std::collections::HashSet<_> =
            feed.lines().filter_map(|line| line.split('\t').next()).collect();

        let all = frames(&sandbox.path("in"), "");
        for (flag, wanted) in [("", true), ("-v", false)] {
            let is_kept =
                |ends: &[String; 2]| ends.iter().any(|end| listed.contains(&end[..])) == wanted;
            let kept: Vec<_> = all
                .iter()
                .zip(&addresses)
                .filter(|(_, ends)| is_kept(ends))
                .map(|(frame, _)| frame.clone())
                .collect();
            sandbox
                .run(&format!("packets --list list in -o out {flag}"))
                .exits(kept.is_empty().into());
            assert_eq!(frames(&sandbox.path("out"), ""), kept, "{name} {flag}");
        }
    }
}

#[test]
#[ignore = "needs tshark"]
fn tshark_agrees_on_the_crafted_frames_and_blocks() {
    let (sandbox, mut capture) = (sandbox(), LITTLE.section(-1));
    let framed: Vec<_> =
        packets().as_flattened().iter().flat_map(|ip| encapsulations(ip)).collect();
    for (interface, (_, link, frame)) in framed.iter().enumerate() {
        capture
            .extend([LITTLE.interface(*link), LITTLE.enhanced(interface as u32, frame)].concat());
    }
    for (capture, count) in [(capture, framed.len() / 3 * 2), (pcapng().0, 6)] {
        sandbox.write("in", capture);
        sandbox.run("packets --list list in -o out").exits(0);
        let listed =
            frames(&sandbox.path("in"), "ip.addr == 192.0.2.0/25 || ipv6.addr == 2001:db8::/48");
        assert_eq!(listed.len(), count);
        assert_eq!(frames(&sandbox.path("out"), ""), listed);
    }
}
