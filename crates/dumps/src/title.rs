//! A Switch game's id, which emulators and players put in the names of folders and archives.

use std::path::Path;

const DIGITS: usize = 16;

/// The id that is nearest to the end of `path`.
pub fn find(path: &Path) -> Option<String> {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let text = whole.to_string_lossy();
    let mut words = text.rsplit(|character: char| !character.is_ascii_alphanumeric());
    words.find(|word| is_id(word)).map(str::to_ascii_lowercase)
}

pub fn is_id(word: &str) -> bool {
    word.len() == DIGITS && word.bytes().all(|digit| digit.is_ascii_hexdigit())
}
