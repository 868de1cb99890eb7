//! `bloomline packets` on crafted captures.

mod craft;
mod lists;
mod tshark;

use std::io::{Read, Write};
use std::process::Stdio;

use crate::sandbox::Sandbox;
use craft::*;

const KEEP: &str = "packets --list list -o -";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("list", "192.0.2.0/25\n2001:db8::/48\n");
    sandbox
}

/// Listed by source, listed by destination, and not listed.
fn packets() -> [[Vec<u8>; 3]; 2] {
    [("192.0.2.127", "192.0.2.128"), ("2001:db8::1", "2001:db8:1::1")]
        .map(|(listed, other)| [ip(listed, other), ip(other, listed), ip(other, other)])
}

#[test]
fn addresses_are_found_under_every_link_layer() {
    let sandbox = sandbox();
    for packets in packets() {
        let [from, to, other] = packets.map(|packet| encapsulations(&packet));
        for (((name, link, from), (.., to)), (.., other)) in from.iter().zip(&to).zip(&other) {
            let capture = pcap(*link, &[other, from, other, to]);
            let kept = sandbox.pipe(&capture, KEEP).exits(0).says("4 packets read, 2 kept");
            assert_eq!(kept.stdout, pcap(*link, &[from, to]), "{name}");
            let others = sandbox.pipe(&capture, &format!("{KEEP} -v")).exits(0);
            assert_eq!(others.stdout, pcap(*link, &[other, other]), "{name}");
        }
    }
}

#[test]
fn a_cut_frame_is_listed_once_the_whole_address_is_there() {
    let sandbox = sandbox();
    for ([from, ..], source_end) in packets().iter().zip([16, 24]) {
        for (name, link, frame) in encapsulations(from) {
            let start = frame.windows(from.len()).position(|part| part == from).unwrap();
            let cuts: Vec<_> = (0..=frame.len()).map(|length| &frame[..length]).collect();
            let kept = sandbox.pipe(pcap(link, &cuts), KEEP).exits(0).stdout;
            assert_eq!(kept, pcap(link, &cuts[start + source_end..]), "{name}");
        }
    }
}

#[test]
fn only_the_outer_ip_header_counts() {
    let [[listed, _, other], _] = packets();
    let mut tunnel = [&other[..20], &listed].concat();
    tunnel[9] = 4;
    let arp = ethernet(&[&[8, 6], &listed]);
    let frames = [ethernet(&[&[8, 0], &tunnel]), arp, Vec::new()];
    let run = sandbox().pipe(pcap(ETHERNET, &frames), KEEP).exits(1).says("0 listed, 2 without IP");
    assert_eq!(run.stdout, pcap(ETHERNET, &frames[..0]));
    let run = sandbox().pipe(pcap(ETHERNET, &frames), &format!("{KEEP} -v")).exits(0);
    assert_eq!(run.stdout, pcap(ETHERNET, &frames));
}

#[test]
fn pcap_keeps_its_byte_order_and_its_precision() {
    let [[listed, _, other], _] = packets();
    for (order, nanoseconds) in [(LITTLE, true), (BIG, false), (BIG, true)] {
        // The upper bits of the link type announce a checksum.
        let kept = [order.pcap_header(RAW | 0x2400_0000, nanoseconds), order.pcap_record(&listed)]
            .concat();
        let capture = [&kept[..], &order.pcap_record(&other)].concat();
        assert_eq!(sandbox().pipe(capture, KEEP).exits(0).stdout, kept);
    }
}

/// Two sections with every kind of packet block, and what is to be kept of them.
fn pcapng() -> (Vec<u8>, Vec<u8>) {
    let [[listed, _, other], [listed_6, ..]] = packets();
    let (mut capture, mut kept) = (Vec::new(), Vec::new());
    for (order, raw, framed) in [(BIG, 0, 2), (LITTLE, 0, 1)] {
        let mut blocks = vec![(order.interface(RAW), true)];
        // An idle interface of an unknown type, in one section only.
        blocks.extend(order.big_endian.then(|| (order.interface(147), true)));
        blocks.extend([
            (order.interface(ETHERNET), true),
            (order.enhanced(framed, &ethernet(&[&[8, 0], &listed])), true),
            (order.enhanced(raw, &other), false),
            (order.block(5, &[raw, 400_000, 9], &[]), true),
            (order.simple(&listed_6), true),
            (order.simple(&other), false),
            (order.obsolete(framed, &ethernet(&[&[8, 0], &listed])), true),
            (order.obsolete(raw, &other), false),
            (order.block(0x4000_0bad, &[32_473], b"private"), false),
        ]);
        capture.extend(order.section(blocks.iter().map(|(block, _)| block.len() as i32).sum()));
        kept.extend(order.section(-1));
        for (block, keep) in blocks {
            capture.extend(&block);
            kept.extend(block.iter().filter(|_| keep));
        }
    }
    (capture, kept)
}

#[test]
fn pcapng_keeps_its_sections_and_interfaces() {
    let (capture, kept) = pcapng();
    assert_eq!(sandbox().pipe(capture, KEEP).exits(0).says("12 packets read, 6 kept").stdout, kept);
}

#[test]
fn a_long_capture_with_long_packets_is_cut_in_the_right_places() {
    let [[listed, _, other], [listed_6, ..]] = packets();
    let frame = |n: usize| {
        let padding = if n % 5000 == 1 { 700_000 } else { n % 97 };
        [[&listed, &listed_6, &other][n * n % 7 % 3].clone(), vec![n as u8; padding]].concat()
    };
    let frames: Vec<_> = (0..30_000).map(frame).collect();
    let kept: Vec<_> = frames.iter().filter(|frame| !frame.starts_with(&other)).collect();
    let sandbox = sandbox();
    sandbox.write("in", pcap(RAW, &frames));
    sandbox.run("packets --list list in -o out").exits(0);
    assert!(sandbox.read("out") == pcap(RAW, &kept));
    assert!(sandbox.pipe(sandbox.read("in"), KEEP).stdout == pcap(RAW, &kept));
}

#[test]
fn a_packet_comes_out_while_the_pipe_is_still_open() {
    let (sandbox, capture) = (sandbox(), pcap(RAW, &packets()[0][..1]));
    let mut command = sandbox.command(KEEP);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    capture.chunks(3).for_each(|part| input.write_all(part).unwrap());
    let mut output = vec![0; capture.len()];
    child.stdout.take().unwrap().read_exact(&mut output).unwrap();
    assert_eq!(output, capture);

    // With its reader gone, as after `head`, the run ends quietly.
    input.write_all(&capture[24..]).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_capture_that_ends_mid_packet_keeps_those_before() {
    let (sandbox, [[listed, ..], _]) = (sandbox(), packets());
    let ng = [LITTLE.section(-1), LITTLE.interface(RAW), LITTLE.enhanced(0, &listed)].concat();
    for (whole, next) in
        [(pcap(RAW, &[&listed]), LITTLE.pcap_record(&listed)), (ng, LITTLE.enhanced(0, &listed))]
    {
        for cut in [1, 15, 17, next.len() - 1] {
            let run = sandbox.pipe([&whole, &next[..cut]].concat(), "packets --list list -o out");
            run.exits(0).says("truncated").says("1 kept");
            assert_eq!(sandbox.read("out"), whole);
        }
    }
}

#[test]
fn a_bad_capture_is_an_error_and_leaves_the_old_output() {
    let (sandbox, [[listed, ..], _]) = (sandbox(), packets());
    let ng = |link, block: Vec<u8>| [LITTLE.section(-1), LITTLE.interface(link), block].concat();
    let changed = |mut bytes: Vec<u8>, at: usize| {
        bytes[at] = 0x7c;
        bytes
    };
    sandbox.write("out", "old");
    for (capture, message) in [
        (Vec::new(), "empty"),
        (b"192.0.2.1\n".to_vec(), "not a pcap or pcapng capture"),
        (pcap(RAW, &[&listed])[..20].to_vec(), "ends before a capture's header"),
        (pcap(127, &[&listed]), "link type 127 is not supported"),
        (ng(127, LITTLE.enhanced(0, &listed)), "link type 127 is not supported"),
        (ng(RAW, LITTLE.enhanced(3, &listed)), "interface 3 was never described"),
        (ng(RAW, changed(LITTLE.enhanced(0, &listed), 20)), "damaged"),
        (ng(RAW, changed(LITTLE.enhanced(0, &listed), 56)), "damaged"),
        (
            changed(pcap(RAW, &[&listed, &listed]), 24 + 44 + 11),
            "after packet 1: a record is longer",
        ),
    ] {
        sandbox.pipe(capture, "packets --list list -o out").fails(message);
        assert!(sandbox.files() == ["list", "out"] && sandbox.read("out") == b"old");
    }
}

#[test]
fn an_input_is_never_the_output() {
    let sandbox = sandbox();
    sandbox.write("in", pcapng().0);
    sandbox.run("packets --list list in -o ./in").fails("also the output");
    sandbox.run("packets --list list in -o list").fails("also the output");
    sandbox.run("packets --list - -o out").fails("both come from standard input");
    assert_eq!(sandbox.read("in"), pcapng().0);
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_live_capture_and_loses_no_packet() {
    let (sandbox, [[listed, ..], _]) = (sandbox(), packets());
    // More than a pipe holds, so the tool is reading by the time that all is written.
    let capture = pcap(RAW, &vec![listed; 50_000]);
    let mut command = sandbox.command("packets --list list -o kept");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(&capture).unwrap();
    let interrupt = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    crate::sandbox::Run::from(child.wait_with_output().unwrap()).exits(0).says("interrupted");
    assert!(sandbox.read("kept") == capture);
}

#[test]
fn a_damaged_length_does_not_pass_for_a_capture_cut_short() {
    let (sandbox, [[listed, ..], _]) = (sandbox(), packets());
    let mut capture = pcap(RAW, &vec![listed; 50_000]);
    capture[32..36].copy_from_slice(&10_000_000u32.to_le_bytes());
    sandbox.write("in", capture);
    sandbox.run("packets --list list in -o kept").fails("packet 1 is longer than its snap length");
}
