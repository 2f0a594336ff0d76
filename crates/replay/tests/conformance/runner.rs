//! What `shaderd-replay` says of cases that fail.

use crate::changed::Changed;
use crate::rig::Rig;

#[test]
fn a_wrong_result_and_a_broken_case_fail_alone() {
    let sound = "fxc5/basic_compute".to_owned();
    let mut right = 0;
    let wrong = Changed::new(&sound).expected(|words| {
        right = u32::from_le_bytes(words[12..16].try_into().unwrap());
        words[12..16].copy_from_slice(&(!right).to_le_bytes());
    });
    let broken = Changed::new(&sound).code("compute", |code| code.truncate(4));

    let run =
        Rig::new().replay(&[wrong.name(), broken.name(), "absent".into(), sound.clone()], &[]);
    assert_eq!(run.passed, [sound]);
    let mismatch = format!("word 3: expected {:#010x}, got {right:#010x} (1 of 1024", !right);
    let starts = [&mismatch, "compute stage: malformed: ", "cannot read "];
    assert_eq!(run.failed.len(), starts.len());
    for ((_, reason), start) in run.failed.iter().zip(starts) {
        assert!(reason.starts_with(start), "{reason}");
    }
}
