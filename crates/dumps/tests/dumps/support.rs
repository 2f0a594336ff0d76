use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use shaderd_dumps::{Contents, Found, PassedOver, Program};
use shaderd_guest::{Answer, Failure, Question, Refusal, Request, Setting, Shader, Stage};

pub type Files = Vec<(String, Vec<u8>)>;

pub fn corpus(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/corpus").join(name)
}

pub fn sample(name: &str) -> Vec<u8> {
    fs::read(corpus("dumps").join(name)).unwrap()
}

/// The files under a sample's folder, by their paths within it.
pub fn sample_files(folder: &str) -> Files {
    let root = [corpus("dumps").join(folder)];
    let name = |path: &Path| path.strip_prefix(&root[0]).unwrap().to_str().unwrap().to_owned();
    let paths = shaderd_dumps::walk(&root).map(Result::unwrap);
    let mut files: Files = paths.map(|path| (name(&path), fs::read(path).unwrap())).collect();
    files.sort();
    files
}

/// A stage of one of the conformance cases, from which the samples were made.
pub fn case_code(case: &str, stage: Stage) -> Vec<u8> {
    fs::read(corpus(&format!("guests/uam/{case}/{stage}.bin"))).unwrap()
}

pub fn scan(path: &Path) -> Vec<Found> {
    let mut finds = Vec::new();
    let _ = shaderd_dumps::scan(&[path.to_owned()], &mut |found| {
        finds.push(found);
        ControlFlow::Continue(())
    });
    finds.sort_by(|a, b| a.origin.cmp(&b.origin));
    finds
}

/// What a folder gives.
#[derive(Debug, Default)]
pub struct Read {
    pub programs: Vec<Program>,
    /// With the record's number.
    pub damaged: Vec<(Option<u64>, Failure)>,
    pub passed_over: Vec<PassedOver>,
    pub unreadable: Vec<String>,
}

impl Read {
    pub fn folder(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        let mut read = Self::default();
        for Found { origin, contents } in scan(folder.path()) {
            match contents {
                Contents::Program(program) => read.programs.push(*program),
                Contents::Damaged(failure) => read.damaged.push((origin.record, failure)),
                Contents::PassedOver(reason) => read.passed_over.push(reason),
                Contents::Unreadable(error) => read.unreadable.push(error.to_string()),
            }
        }
        read
    }

    pub fn file(name: &str, bytes: &[u8]) -> Self {
        Self::folder(&[(name, bytes)])
    }

    /// Programs, and damaged records.
    pub fn counts(&self) -> [usize; 2] {
        [self.programs.len(), self.damaged.len()]
    }

    /// The stages of the only program.
    #[track_caller]
    pub fn shaders(&self) -> Vec<Shader> {
        assert_eq!(self.counts(), [1, 0], "{self:?}");
        self.programs[0].shaders_with_facts()
    }

    #[track_caller]
    pub fn assert_refuses(&self, words: &str) {
        let says = |it: &PassedOver| matches!(it, PassedOver::Refused(why) if why.contains(words));
        assert!(self.passed_over.iter().any(says), "{:?}", self.passed_over);
    }
}

/// How many modules a program gives.
pub fn translate(shaders: &[Shader]) -> Result<usize, Refusal> {
    let request = Request::new(shaders.to_vec());
    request.validate().unwrap();
    shaders.iter().map(|it| Ok(shaderd_translate::translate(&request, it).result?.len())).sum()
}

/// The answer to the only question of a kind, and whether it is a guess.
#[track_caller]
pub fn fact(shader: &Shader, is_wanted: impl Fn(&Question) -> bool) -> (Answer, bool) {
    let facts: Vec<_> = shader.facts.iter().filter(|fact| is_wanted(&fact.question)).collect();
    assert_eq!(facts.len(), 1, "{:?}", shader.facts);
    (facts[0].answer.clone(), facts[0].guessed)
}

#[track_caller]
pub fn setting(shader: &Shader, setting: Setting) -> (Vec<u32>, bool) {
    match fact(shader, |question| *question == Question::Setting(setting)) {
        (Answer::Words(words), guessed) => (words, guessed),
        other => panic!("{other:?}"),
    }
}

pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// `length` zeros, but for these words at these offsets.
pub fn fields(length: usize, fields: &[(usize, u32)]) -> Vec<u8> {
    let mut bytes = vec![0; length + 4];
    for &(offset, word) in fields {
        bytes[offset..].iter_mut().zip(word.to_le_bytes()).for_each(|(old, new)| *old |= new);
    }
    bytes.truncate(length);
    bytes
}
