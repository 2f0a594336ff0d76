//! Finds and hashes all that a guest's output depends on.
//!
//! That is `shaderd-translate` and what it depends on, bar the other guests' front ends. Only
//! content counts: not the workspace's place, file times or line endings.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};
use walkdir::WalkDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each one's front end is the crate `shaderd-<guest>`.
pub const GUESTS: [&str; 4] = ["d3d", "maxwell", "rdna2", "dxil"];

pub struct Workspace {
    root: PathBuf,
    /// `[workspace.dependencies]`
    declared: Table,
    /// The packages of `Cargo.lock`.
    locked: Vec<Value>,
}

pub struct Fingerprint {
    pub hex: String,
    /// The files and directories that were read.
    pub inputs: Vec<PathBuf>,
}

impl Workspace {
    pub fn open(root: &Path) -> Result<Self> {
        let manifest = read_toml(&root.join("Cargo.toml"))?;
        let lock = read_toml(&root.join("Cargo.lock"))?;
        let declared = manifest.get("workspace").and_then(|table| table.get("dependencies"));
        let locked = lock.get("package").and_then(Value::as_array);
        Ok(Self {
            root: root.to_owned(),
            declared: declared
                .and_then(Value::as_table)
                .ok_or("no workspace dependencies")?
                .clone(),
            locked: locked.ok_or("Cargo.lock has no packages")?.clone(),
        })
    }

    pub fn fingerprint(&self, guest: &str) -> Result<Fingerprint> {
        let is_foreign = |name: &str| {
            name.strip_prefix("shaderd-").is_some_and(|it| it != guest && GUESTS.contains(&it))
        };
        let mut inputs = vec![self.root.join("Cargo.toml"), self.root.join("Cargo.lock")];
        // A line for each thing that counts. The set gives them an order, and stops the walks.
        let mut lines = BTreeSet::new();
        let mut crates = vec!["shaderd-translate".to_owned()];
        while let Some(name) = crates.pop() {
            if is_foreign(&name) || !lines.insert(format!("crate {name}")) {
                continue;
            }
            let directory = self.directory(&name).ok_or("shaderd-translate has no path")?;
            let parts = ["Cargo.toml", "build.rs", "src"].map(|part| directory.join(part));
            for part in parts.into_iter().filter(|part| part.exists()) {
                add_files(&name, &directory, &part, &mut lines)?;
                inputs.push(part);
            }
            // Cargo.lock does not tell dependencies from those of tests, so ask the manifest.
            for dependency in dependencies(&read_toml(&directory.join("Cargo.toml"))?) {
                if self.directory(&dependency).is_some() {
                    crates.push(dependency);
                } else {
                    self.add_registry_crate(&name, &dependency, &mut lines)?;
                }
            }
        }
        let hash = blake3::hash(Vec::from_iter(lines).join("\n").as_bytes());
        Ok(Fingerprint { hex: hash.to_hex()[..16].to_owned(), inputs })
    }

    fn directory(&self, name: &str) -> Option<PathBuf> {
        Some(self.root.join(self.declared.get(name)?.get("path")?.as_str()?))
    }

    /// Adds the features asked of `name`, and the exact version of it and of all that it uses.
    fn add_registry_crate(
        &self,
        user: &str,
        name: &str,
        lines: &mut BTreeSet<String>,
    ) -> Result<()> {
        let declaration = self.declared.get(name).ok_or_else(|| {
            format!("{user} must take {name} from [workspace.dependencies] to be fingerprinted")
        })?;
        lines.insert(format!("declared {name} {declaration:?}"));
        let name = declaration.get("package").and_then(Value::as_str).unwrap_or(name);
        let mut open: Vec<_> =
            uses(self.package(user)?).filter(|id| id.split(' ').next() == Some(name)).collect();
        while let Some(id) = open.pop() {
            let package = self.package(id)?;
            let fields = ["name", "version", "source", "checksum"].map(|key| text(package, key));
            if lines.insert(format!("locked {}", fields.join(" "))) {
                open.extend(uses(package));
            }
        }
        Ok(())
    }

    /// Cargo.lock names a package as `name`, or as `name version` where it has several.
    fn package(&self, id: &str) -> Result<&Value> {
        let is_it = |package: &&Value| {
            id.split(' ').zip(["name", "version"]).all(|(word, key)| text(package, key) == word)
        };
        Ok(self.locked.iter().find(is_it).ok_or_else(|| format!("Cargo.lock lacks {id}"))?)
    }
}

fn add_files(name: &str, base: &Path, part: &Path, lines: &mut BTreeSet<String>) -> Result<()> {
    let is_litter = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        name.starts_with(['.', '#']) || name.ends_with('~')
    };
    for entry in WalkDir::new(part).into_iter().filter_entry(|entry| !is_litter(entry)) {
        let path = entry?.into_path();
        if path.is_file() {
            let mut content = fs::read(&path)?;
            content.retain(|&byte| byte != b'\r');
            let place = path.strip_prefix(base)?.to_string_lossy().replace('\\', "/");
            lines.insert(format!("file {name}/{place} {}", blake3::hash(&content)));
        }
    }
    Ok(())
}

fn dependencies(manifest: &Table) -> Vec<String> {
    let targets = manifest.get("target").and_then(Value::as_table).into_iter().flatten();
    let tables = targets.filter_map(|(_, target)| target.get("dependencies"));
    let tables = tables.chain(manifest.get("dependencies")).filter_map(Value::as_table);
    tables.flat_map(Table::keys).cloned().collect()
}

fn uses(package: &Value) -> impl Iterator<Item = &str> {
    let ids = package.get("dependencies").and_then(Value::as_array);
    ids.into_iter().flatten().filter_map(Value::as_str)
}

fn text<'a>(package: &'a Value, key: &str) -> &'a str {
    package.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn read_toml(path: &Path) -> Result<Table> {
    let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(text.parse()?)
}
