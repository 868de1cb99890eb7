//! Help and completions.

use crate::sandbox::Sandbox;

#[test]
fn every_command_has_examples_and_completions() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").ok();
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"completions"));
    let scripts =
        ["bash", "zsh", "fish"].map(|shell| sandbox.run(&format!("completions {shell}")).ok());
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = sandbox.run(&format!("{command} --help")).ok();
        let (_, examples) = help.split_once("Examples:").expect(command);
        assert!(examples.contains(&format!("bloomline {command}")), "{command}");
        assert!(scripts.iter().all(|script| script.contains(command)), "{command}");
    }
}

#[test]
fn a_mistyped_command_is_an_error() {
    Sandbox::new().run("completion-s").fails("unrecognized subcommand");
}
