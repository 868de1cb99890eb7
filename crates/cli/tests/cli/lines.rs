//! Lines as people save them.

use std::io::Write;

use crate::sandbox::Sandbox;

const KEYS: &str = "alpha\n007\nzoë 柴\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_filter_and_answers() {
    let sandbox = Sandbox::new();
    sandbox.pipe(KEYS, "build --seed 1 -o clean").ok();
    let crlf = KEYS.replace('\n', "\r\n");
    let forms: [Vec<u8>; 9] = [
        crlf.clone().into(),
        "alpha\r\n007\nzoë 柴\r".into(),
        KEYS.trim_end().into(),
        format!("\u{feff}{KEYS}").into(),
        utf16(&crlf, u16::to_le_bytes),
        utf16(KEYS, u16::to_be_bytes),
        "\n\nalpha\n\r\n007\n \t \nzoë 柴\n\n".into(),
        "alpha\n007\nalpha\nzoë 柴\n007\n".into(),
        "zoë 柴\n007\nalpha\n".into(),
    ];
    for (index, form) in forms.iter().enumerate() {
        sandbox.write("keys", form);
        sandbox.run("build keys --seed 1 -o filter").exits(0).says("3 keys");
        assert!(sandbox.read("filter") == sandbox.read("clean"), "form {index}");
        assert_eq!(sandbox.pipe(form, "check clean -v").exits(1).stdout, b"", "form {index}");
        if index < 7 {
            assert_eq!(sandbox.run("check clean keys").ok().replace('\r', ""), KEYS);
        }
    }
}

#[test]
fn keys_are_their_exact_bytes() {
    let sandbox = Sandbox::new();
    sandbox.pipe(b"007\nA\ncaf\xe9\nnul\0\n", "build --fpr 1e-9 -o filter").ok();
    let found = sandbox.pipe(b"7\n007\na\ncaf\xe8\ncaf\xe9\r\nnul\nnul\0", "check filter");
    assert_eq!(found.exits(0).stdout, b"007\ncaf\xe9\r\nnul\0\n");
}

#[test]
fn spaces_around_a_key_are_kept_and_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.pipe("a \n b\n", "build --fpr 1e-9 -o kept").exits(0).says("--trim");
    assert_eq!(sandbox.pipe("a\na \n", "check kept").ok(), "a \n");
    sandbox.pipe("a \n b\n", "build --fpr 1e-9 --trim -o trimmed").ok();
    assert_eq!(sandbox.pipe("a\n\tb \n", "check trimmed --trim").ok(), "a\n\tb \n");
}

#[test]
fn text_that_only_looks_the_same_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.pipe("zoë\na b\nが\n가\n", "build --fpr 1e-9 -o filter").ok();
    for lookalike in ["zoe\u{308}\n", "a\u{a0}b\n", "か\u{3099}\n", "\u{1100}\u{1161}\n"] {
        sandbox.pipe(lookalike, "check filter").exits(1).says("--normalize");
        assert_eq!(sandbox.pipe(lookalike, "check filter --normalize").ok(), lookalike);
    }
    assert_eq!(sandbox.pipe("zoë\nが\n가\n₹ₙ\n", "check filter").exits(0).stderr, "");
}

#[test]
fn lines_of_megabytes_are_kept_whole() {
    let sandbox = Sandbox::new();
    let long = "x".repeat(5 << 20);
    sandbox.pipe(format!("a\n{long}1\nb"), "build --fpr 1e-9 -o filter").exits(0).says("3 keys");
    let lines = format!("{long}2\n{long}1\nb\n{long}2\n");
    assert!(sandbox.pipe(&lines, "check filter").ok() == format!("{long}1\nb\n"));
    assert!(sandbox.pipe(&lines, "dedup").ok() == format!("{long}2\n{long}1\nb\n"));
}

#[test]
fn a_line_past_the_limit_is_refused() {
    let sandbox = Sandbox::new();
    let mut file = std::fs::File::create(sandbox.path("endless")).unwrap();
    file.write_all(b"short\n").unwrap();
    file.set_len(257 << 20).unwrap();
    sandbox.run("build endless -o filter").fails("line 2 is longer than the limit of 256 MiB");
    assert_eq!(sandbox.files(), ["endless"]);
}

#[test]
fn files_that_are_not_lines_are_named() {
    let sandbox = Sandbox::new();
    sandbox.pipe("one\rtwo\r", "build -o filter").fails("carriage return");
    sandbox.pipe(b"\x1f\x8b\x08\0\0", "dedup").fails("gzip -dc");
    sandbox.pipe(b"PK\x03\x04", "build --column a -o filter").fails("workbook");
    sandbox.run("build . -o filter").fails("directory");
    // A gene, not a Parquet file.
    sandbox.pipe("PAR1\nPAR2\n", "build -o filter").exits(0).says("2 keys");
    sandbox.run("check filter filter").fails("this is a filter");
}

#[test]
fn a_mark_where_files_were_joined_is_not_part_of_a_key() {
    let sandbox = Sandbox::new();
    sandbox.pipe("\u{feff}alpha\n\u{feff}beta\n", "build --fpr 1e-9 -o filter").ok();
    assert_eq!(sandbox.pipe("alpha\nbeta\n", "check filter -c").ok(), "2\n");
}
