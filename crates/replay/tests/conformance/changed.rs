//! A private copy of a case with its program and inputs, for a test to change.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::rig::{Rig, case};

pub struct Changed {
    root: TempDir,
}

/// Files are named from the corpus's root, and the copy's folders are these.
const CASE: &str = "guests/my cases/copy";
const PROGRAM: &str = "programs/copy";

impl Changed {
    pub fn new(name: &str) -> Self {
        let copy = Self { root: TempDir::new().unwrap() };
        let json: Value =
            serde_json::from_slice(&fs::read(case(name).join("case.json")).unwrap()).unwrap();
        let program = format!("../programs/{}", json["program"].as_str().unwrap());
        for (from, to) in [(name, CASE), (&program, PROGRAM), ("../inputs", "inputs")] {
            fs::create_dir_all(copy.path(to)).unwrap();
            for file in fs::read_dir(case(from)).unwrap().map(Result::unwrap) {
                fs::write(copy.path(to).join(file.file_name()), fs::read(file.path()).unwrap())
                    .unwrap();
            }
        }
        copy.case(|json| json["program"] = "copy".into())
    }

    /// What to give [`Rig::replay`].
    pub fn name(&self) -> String {
        self.path(CASE).display().to_string()
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.root.path().join(file)
    }

    pub fn bytes(self, file: &str, change: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut bytes = fs::read(self.path(file)).unwrap();
        change(&mut bytes);
        fs::write(self.path(file), bytes).unwrap();
        self
    }

    pub fn json(self, file: &str, change: impl FnOnce(&mut Value)) -> Self {
        self.bytes(file, |bytes| {
            let mut json = serde_json::from_slice(bytes).unwrap();
            change(&mut json);
            *bytes = json.to_string().into_bytes();
        })
    }

    pub fn case(self, change: impl FnOnce(&mut Value)) -> Self {
        self.json(&format!("{CASE}/case.json"), change)
    }

    pub fn program(self, change: impl FnOnce(&mut Value)) -> Self {
        self.json(&format!("{PROGRAM}/program.json"), change)
    }

    pub fn code(self, stage: &str, change: impl FnOnce(&mut Vec<u8>)) -> Self {
        self.bytes(&format!("{CASE}/{stage}.bin"), change)
    }

    pub fn expected(self, change: impl FnOnce(&mut Vec<u8>)) -> Self {
        self.bytes(&format!("{PROGRAM}/expected.bin"), change)
    }

    /// Changes the expected value of each pixel of a render target.
    pub fn pixels(self, change: impl Fn([f32; 4]) -> [f32; 4]) -> Self {
        self.expected(|bytes| {
            for pixel in bytes.as_chunks_mut().0.as_chunks_mut::<4>().0 {
                *pixel = change(pixel.map(f32::from_le_bytes)).map(f32::to_le_bytes);
            }
        })
    }

    #[track_caller]
    pub fn assert_passes(&self, rig: &Rig) {
        let run = rig.replay(&[self.name()], &[]);
        run.assert_no_failure();
        assert_eq!(run.passed.len(), 1);
    }
}
