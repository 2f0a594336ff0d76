//! Runs what the README shows, with this build in place of a release build.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::guide::shell;
use crate::sandbox::{Ran, Sandbox};

const README: &str = include_str!("../../README.md");

fn commands() -> impl Iterator<Item = &'static str> {
    README.lines().filter_map(|line| line.strip_prefix("    "))
}

fn spans() -> impl Iterator<Item = &'static str> {
    README.split('`').skip(1).step_by(2)
}

fn output(sandbox: &Sandbox, script: &str) -> String {
    let ran = Ran::of(&mut shell(sandbox, script));
    assert_eq!(ran.code, 0, "{script}: {ran:?}");
    ran.stdout
}

#[test]
fn the_first_command_prints_what_it_says() {
    let sandbox = Sandbox::new();
    let arguments = commands().find_map(|it| it.strip_prefix("cargo run --release --locked -- "));
    let printed = [(); 2].map(|()| output(&sandbox, &format!("shaderd {}", arguments.unwrap())));
    let promised = Vec::from_iter(spans().filter(|span| span.contains(" programs: ")));
    assert_eq!(promised, printed.each_ref().map(|text| text.trim_end()));

    let others = spans().filter_map(|span| span.strip_prefix("target/release/"));
    let printed = String::from_iter(others.map(|command| output(&sandbox, command)));
    assert!(printed.ends_with("the daemon has stopped\n"), "{printed}");
}

#[test]
fn the_example_misses_and_then_hits() {
    let sandbox = Sandbox::new();
    let command = commands().find(|command| command.starts_with("build/lookup")).unwrap();
    assert!(output(&sandbox, command).contains("draw 1: miss"));
    assert!(output(&sandbox, command).contains("draw 1: hit"));
}

#[test]
fn the_manuals_links_lead_somewhere() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = WalkDir::new(root.join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    for page in pages.filter(|path| path.is_file()).chain([root.join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let prose = String::from_iter(text.split('`').step_by(2));
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{page:?} links to {link}");
            assert!(anchor.is_empty() || has_anchor(&target, anchor), "{page:?} links to {link}");
        }
    }
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    let mut headings = text.lines().filter_map(|line| line.strip_prefix('#'));
    headings.any(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|it| it.is_alphanumeric() || "-_".contains(*it)).eq(anchor.chars())
    })
}
