//! How the tool behaves among other programs: exit codes, pipes and the files that it writes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::sandbox::{Run, Sandbox, numbers};

fn with_filter() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("keys", "one\ntwo\n");
    assert_eq!(sandbox.run("build keys --keys 100 --fpr 1e-9 -o filter").ok(), "");
    sandbox
}

#[test]
fn check_has_the_exit_codes_of_grep() {
    let sandbox = with_filter();
    assert_eq!(sandbox.pipe("two\nsix\none\ntwo\n", "check filter").ok(), "two\none\ntwo\n");
    assert_eq!(sandbox.pipe("two\nsix\n", "check filter -v").ok(), "six\n");
    assert_eq!(sandbox.pipe("two", "check filter -c keys - keys").ok(), "5\n");
    assert_eq!(sandbox.pipe("six\n", "check filter -c").exits(1).stdout, b"0\n");
    assert_eq!(sandbox.run("check filter -vc keys").exits(1).stdout, b"0\n");
    assert_eq!(sandbox.run("check filter").exits(1).stderr, "");
    sandbox.run("check keys filter").fails("keys: not a bloomline filter");
    sandbox.run("check missing keys").fails("missing");
}

#[test]
fn a_missing_file_is_an_error_but_the_others_are_searched() {
    let sandbox = with_filter();
    for command in ["check filter missing keys", "dedup missing keys"] {
        assert_eq!(sandbox.run(command).fails("missing").stdout, b"one\ntwo\n");
    }
}

#[test]
fn a_damaged_filter_is_refused() {
    let sandbox = with_filter();
    let mut bytes = sandbox.read("filter");
    sandbox.write("short", &bytes[..200]);
    bytes[200] ^= 1;
    sandbox.write("changed", bytes);
    for command in ["check", "info", "add", "merge -o out"] {
        sandbox.run(&format!("{command} short")).fails("truncated");
        sandbox.run(&format!("{command} changed")).fails("damaged");
    }
}

#[test]
fn filters_pass_through_pipes() {
    let sandbox = with_filter();
    let stored = sandbox.run("build keys -o -").exits(0).stdout;
    assert_eq!(sandbox.pipe(&stored, "check - keys").ok(), "one\ntwo\n");
    sandbox.pipe(&stored, "check -").fails("cannot both come from standard input");
    sandbox.pipe(&stored, "add - keys").fails("regular file");
}

#[test]
fn results_keep_up_with_a_slow_pipe_and_end_quietly_when_nobody_reads() {
    let sandbox = with_filter();
    for (command, start) in [
        ("check filter -v", ""),
        ("check filter -v --column b", "a,b\n"),
        ("dedup", ""),
        ("dedup --fpr 1e-9", ""),
    ] {
        let mut command = sandbox.command(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        write!(input, "{start}").unwrap();
        for line in if start.is_empty() { ["1", "2"] } else { ["1,a", "2,b"] } {
            writeln!(input, "{line}").unwrap();
            assert_eq!(output.next().unwrap().unwrap(), line);
        }
        drop(output);
        // The input stays open: only the closed output can end the run. A process that another test
        // is starting may hold that open for a moment, hence more than one line.
        let mut lines = (3..).map(|line| writeln!(input, "{line},{line}"));
        assert!(lines.any(|written| written.is_err()));
        assert_eq!(Run::from(child.wait_with_output().unwrap()).exits(0).stderr, "");
    }
}

#[test]
fn no_command_complains_of_a_closed_pipe() {
    let sandbox = with_filter();
    for command in
        ["info filter", "plan --keys 9", "completions zsh", "check filter keys -c", "--help"]
    {
        let (_, closed) = std::io::pipe().unwrap();
        let run = Run::from(sandbox.command(command).stdout(closed).output().unwrap());
        assert_eq!(run.exits(0).stderr, "", "{command}");
    }
}

#[test]
fn an_output_is_never_one_of_the_inputs() {
    let sandbox = with_filter();
    let filter = sandbox.read("filter");
    fs::hard_link(sandbox.path("keys"), sandbox.path("alias")).unwrap();
    for command in [
        "build keys -o ./keys",
        "build keys -o alias",
        "build keys --like filter -o filter",
        "merge filter filter -o filter",
        "add filter filter",
    ] {
        sandbox.run(command).fails("also the output");
    }
    let open = || File::options().read(true).append(true).open(sandbox.path("keys")).unwrap();
    for command in [
        sandbox.command("build -o keys").stdin(open()),
        sandbox.command("dedup keys").stdout(open()),
        sandbox.command("check filter").stdin(open()).stdout(open()),
    ] {
        Run::from(command.output().unwrap()).fails("also the output");
    }
    assert_eq!((sandbox.read("keys"), sandbox.read("filter")), (b"one\ntwo\n".into(), filter));
}

#[test]
fn a_failed_or_killed_run_changes_no_file() {
    let sandbox = with_filter();
    let filter = sandbox.read("filter");
    for command in
        ["build keys missing -o filter", "build keys missing -o new", "add filter keys missing"]
    {
        sandbox.run(command).fails("missing");
    }
    sandbox.run("build keys -o nowhere/new").fails("cannot write nowhere/new");
    assert_eq!(sandbox.files(), ["filter", "keys"]);

    let mut child = sandbox.command("build -o filter").stdin(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so it has started to read.
    child.stdin.as_ref().unwrap().write_all(numbers(0..50_000).as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(sandbox.read("filter"), filter);
}

#[cfg(unix)]
#[test]
fn an_update_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = with_filter();
    fs::set_permissions(sandbox.path("filter"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("filter", sandbox.path("link")).unwrap();
    sandbox.pipe("six\n", "add link").ok();
    assert_eq!(sandbox.pipe("six\n", "check filter").ok(), "six\n");
    assert!(sandbox.path("link").is_symlink());
    assert_eq!(sandbox.path("filter").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let sandbox = with_filter();
    for command in ["check filter keys", "dedup keys", "build keys -o -", "info filter"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        Run::from(sandbox.command(command).stdout(full).output().unwrap()).fails("No space left");
    }
}
