//! `shaderd manuals DIR`, for packagers: man pages and shell completions.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::{Generator, Shell};

/// Fills a `share` directory.
pub fn write(mut command: Command, share: &Path) -> Result<()> {
    let directory = |name| {
        let path = share.join(name);
        fs::create_dir_all(&path).with_context(|| format!("cannot create {path:?}")).map(|()| path)
    };
    clap_mangen::generate_to(command.clone(), directory("man/man1")?)?;
    command.set_bin_name("shaderd");
    command.build();
    for (shell, folder, file) in [
        (Shell::Bash, "bash-completion/completions", "shaderd"),
        (Shell::Fish, "fish/vendor_completions.d", "shaderd.fish"),
        (Shell::Zsh, "zsh/vendor-completions", "_shaderd"),
    ] {
        shell.try_generate(&command, &mut fs::File::create(directory(folder)?.join(file))?)?;
    }
    Ok(())
}
