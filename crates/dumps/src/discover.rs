//! Where emulators keep their caches and dumps unless they are told otherwise.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// The names of yuzu's folder and its forks'.
const YUZU_FAMILY: [&str; 5] = ["yuzu", "sudachi", "citron", "eden", "suyu"];
const DUMP_VARIABLES: [&str; 2] = ["VKD3D_SHADER_DUMP_PATH", "DXVK_SHADER_DUMP_PATH"];

/// The usual places that exist, each once. `variable` reads the environment.
pub fn discover(variable: impl Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
    let path = |name: &str| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = |below: &str| path("HOME").map(|home| home.join(below));
    let sandboxes = in_home(".var/app").map(|apps| children(&apps)).unwrap_or_default();
    let bases = |name: &str, default: &str, in_sandbox: &str| -> Vec<PathBuf> {
        let own = path(name).or_else(|| in_home(default));
        own.into_iter().chain(sandboxes.iter().map(|app| app.join(in_sandbox))).collect()
    };

    let mut places = Vec::new();
    for config in bases("XDG_CONFIG_HOME", ".config", "config") {
        let games = children(&config.join("Ryujinx/games"));
        places.extend(games.iter().map(|game| game.join("cache/shader")));
    }
    for data in bases("XDG_DATA_HOME", ".local/share", "data") {
        for fork in YUZU_FAMILY.map(|fork| data.join(fork)) {
            places.extend([fork.join("shader"), fork.join("dump/shaders")]);
            // Eden's lie beside whole dumped games, which are not worth a search.
            let beside_games = children(&fork.join("dump")).into_iter();
            places.extend(beside_games.filter(|file| file.extension() == Some("ash".as_ref())));
        }
    }
    for cache in bases("XDG_CACHE_HOME", ".cache", "cache") {
        places.push(cache.join("eden/shader"));
    }
    places.extend(DUMP_VARIABLES.into_iter().filter_map(path));
    // Kyty's is in the working directory.
    places.extend(path("PWD").map(|here| here.join("_Shaders")));

    let mut seen = std::collections::HashSet::new();
    places.retain(|place| place.canonicalize().is_ok_and(|real| seen.insert(real)));
    places
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
