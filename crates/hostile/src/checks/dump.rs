//! Whatever is read from any files is a valid request.

use std::ops::ControlFlow;
use std::path::PathBuf;

use shaderd_dumps::Contents;
use shaderd_guest::{Module, Request};
use shaderd_proto::check_membership;
use shaderd_proto::v1::Attachment;

pub type Files = Vec<(PathBuf, Vec<u8>)>;

/// Comes before each file: a line with its path, and then its bytes.
const SEPARATOR: &[u8] = b"\xfeFILE\xfe";

pub fn input(files: &Files) -> Vec<u8> {
    let file = |(path, bytes): &(PathBuf, Vec<u8>)| {
        [SEPARATOR, path.as_os_str().as_encoded_bytes(), b"\n", bytes].concat()
    };
    files.iter().flat_map(file).collect()
}

fn parse(mut input: &[u8]) -> Files {
    let mut files = Files::new();
    while let Some(start) = input.windows(SEPARATOR.len()).rposition(|it| it == SEPARATOR) {
        let mut parts = input[start + SEPARATOR.len()..].splitn(2, |&byte| byte == b'\n');
        let [path, bytes] = [(); 2].map(|()| parts.next().unwrap_or_default());
        files.push((String::from_utf8_lossy(path).into_owned().into(), bytes.to_vec()));
        input = &input[..start];
    }
    files
}

/// Translating is left to the front ends' targets.
pub fn check(input: &[u8]) -> Vec<Module> {
    let _ = shaderd_dumps::read_in_memory(&parse(input), &mut |found| {
        if let Contents::Program(program) = found.contents {
            assert_eq!(Request::new(program.shaders_with_facts()).validate(), Ok(()));
            let attachment = program
                .attachment
                .map(|it| Attachment { format: it.format, data: it.bytes.into() });
            let collection = program.title.unwrap_or_default();
            assert_eq!(check_membership(&collection, attachment.as_ref()), Ok(()));
        }
        ControlFlow::Continue(())
    });
    Vec::new()
}
