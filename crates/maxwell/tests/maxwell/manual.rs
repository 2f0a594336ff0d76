//! The manual's lists of opcodes are the decoder's table.

use shaderd_maxwell::decode::Opcode;
use shaderd_maxwell::is_translated;
use strum::VariantArray;

const MANUAL: &str = include_str!("../../../../docs/guests/maxwell.md");

/// The mnemonics in the second column of the table under a heading.
fn listed_under(heading: &str) -> Vec<&'static str> {
    let section =
        MANUAL.split("\n#").find(|section| section.lines().next() == Some(heading)).unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|')).skip(2);
    let mut mnemonics: Vec<_> =
        rows.flat_map(|row| row.split('|').nth(2).unwrap().split_whitespace()).collect();
    mnemonics.sort_unstable();
    mnemonics
}

#[test]
fn the_manual_lists_each_opcode_as_translated_or_not() {
    for (heading, translated) in [("## Translated", true), ("## Not translated", false)] {
        let opcodes =
            Opcode::VARIANTS.iter().filter(|&&opcode| is_translated(opcode) == translated);
        let mut expected: Vec<_> = opcodes.map(|opcode| opcode.mnemonic()).collect();
        expected.sort_unstable();
        assert_eq!(listed_under(heading), expected, "{heading}");
    }
}
