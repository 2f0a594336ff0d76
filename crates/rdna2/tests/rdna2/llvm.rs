//! LLVM's assembler and disassembler, which `scripts/test` installs.

use std::io::Write;
use std::process::{Command, Output, Stdio};

fn run(arguments: &[&str], input: &str) -> Output {
    let mut command = Command::new("llvm-mc-19");
    command.arg("-triple=amdgcn").args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("llvm-mc-19 must be on the path");
    // It reads everything before it writes anything.
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

/// The desktop chip's instructions, and the PlayStation 5's `v_mac` and `v_mad`.
pub fn assemble(source: &str, wave_size: u32) -> Vec<u8> {
    let features = format!("-mattr=+wavefrontsize{wave_size},+mad-mac-f32-insts");
    let output = run(&["-mcpu=gfx1030", &features, "-filetype=obj"], source);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    // The code is the third section of the ELF file, after the null one and the names.
    let field = |at: usize| usize::from_le_bytes(*output.stdout[at..].first_chunk().unwrap());
    let header = field(0x28) + 2 * 64;
    output.stdout[field(header + 0x18)..][..field(header + 0x20)].to_vec()
}

/// An instruction's text and its bytes.
pub type Listed = (String, Vec<u8>);

/// Runs each item apart, by putting a marker after it. Gives what each came to.
fn each(arguments: &[&str], items: impl Iterator<Item = String>, marker: &str) -> Vec<Vec<Listed>> {
    let input: String = items.map(|item| format!("{item}\n{marker}\n")).collect();
    let output = String::from_utf8(run(&[arguments, &["-show-encoding"]].concat(), &input).stdout);
    let mut results = vec![Vec::new()];
    for (text, bytes) in output.unwrap().lines().filter_map(|line| line.split_once("; encoding:")) {
        if text.trim() == "s_nop 0x7abc" {
            results.push(Vec::new());
            continue;
        }
        let bytes = bytes.trim_matches([' ', '[', ']']).split(',');
        let bytes = bytes.filter_map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok());
        results.last_mut().unwrap().push((text.trim().to_owned(), bytes.collect()));
    }
    results.pop();
    let rest = input.lines().nth(2 * results.len());
    assert_eq!(rest, None, "llvm-mc-19 stopped here or soon after");
    results
}

/// The encoding of each line, if it is an instruction.
pub fn assemble_each(chip: &str, lines: &[String]) -> Vec<Option<Vec<u8>>> {
    let results = each(&[&format!("-mcpu={chip}")], lines.iter().cloned(), "s_nop 0x7abc");
    results.into_iter().map(|mut listed| Some(listed.pop()?.1)).collect()
}

/// The instructions in each piece of code, up to the first word that is none.
pub fn disassemble_each(chip: &str, pieces: &[Vec<u8>]) -> Vec<Vec<Listed>> {
    let items = pieces.iter().map(|piece| format!("{piece:?}"));
    each(&[&format!("-mcpu={chip}"), "-disassemble"], items, "[0xbc,0x7a,0x80,0xbf]")
}
