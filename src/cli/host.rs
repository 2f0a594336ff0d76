//! `--host`: a preset, or a file that describes a Vulkan device.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use shaderd_guest::{Feature, Features, Host, SpirvVersion, SubgroupSizes};

pub const VALUE_NAME: &str = "PRESET|FILE";
pub const HELP: &str = "The Vulkan device to translate for: default, minimal, nvidia, amd or \
intel, or a TOML file with any of the keys preset, spirv_version, subgroup_sizes, features, \
with and without";
const PRESETS: &str = "default, minimal, nvidia, amd and intel";
const MAX_FILE_BYTES: u64 = 64 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HostFile {
    preset: Option<String>,
    /// `1.5` or `"1.5"`.
    spirv_version: Option<toml::Value>,
    subgroup_sizes: Option<Vec<u32>>,
    features: Option<Vec<String>>,
    #[serde(default)]
    with: Vec<String>,
    #[serde(default)]
    without: Vec<String>,
}

/// A preset's name wins over a file of that name, which `./` reaches.
pub fn load(name: &Path) -> Result<Host> {
    if let Some(host) = name.to_str().and_then(preset) {
        return Ok(host);
    }
    let mut text = String::new();
    match File::open(name).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("the host {name:?} is neither a file nor one of the presets {PRESETS}")
        }
        result => result.map_err(Into::into).and_then(|_| parse(&text)),
    }
    .with_context(|| format!("cannot use the host file {name:?}"))
}

fn preset(name: &str) -> Option<Host> {
    let (min, max) = match name.to_ascii_lowercase().as_str() {
        "minimal" => return Some(Host::minimal()),
        "default" | "nvidia" => return Some(Host::default()),
        "amd" => (32, 64),
        "intel" => (8, 32),
        _ => return None,
    };
    Some(Host { subgroup_sizes: SubgroupSizes { min, max }, ..Host::default() })
}

fn parse(text: &str) -> Result<Host> {
    ensure!(text.len() as u64 <= MAX_FILE_BYTES, "it is longer than {MAX_FILE_BYTES} bytes");
    let file: HostFile = toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("line {}: {}", 1 + before.matches('\n').count(), error.message())
    })?;
    let name = file.preset.as_deref().unwrap_or("default");
    let mut host = preset(name).with_context(|| format!("{name:?} is not among {PRESETS}"))?;
    if let Some(version) = &file.spirv_version {
        host.spirv_version = spirv_version(version).context("spirv_version must be like 1.5")?;
    }
    if let Some(sizes) = &file.subgroup_sizes {
        let range = sizes.iter().min().zip(sizes.iter().max());
        let (&min, &max) = range.context("subgroup_sizes is empty")?;
        host.subgroup_sizes = SubgroupSizes { min, max };
    }
    if let Some(names) = &file.features {
        host.features = features(names)?;
    }
    host.features = (host.features | features(&file.with)?) - features(&file.without)?;
    host.validate()?;
    Ok(host)
}

fn spirv_version(value: &toml::Value) -> Option<SpirvVersion> {
    let text = value.as_float().map(|number| format!("{number:?}"));
    let (major, minor) = text.as_deref().or(value.as_str())?.split_once('.')?;
    Some(SpirvVersion { major: major.parse().ok()?, minor: minor.parse().ok()? })
}

fn features(names: &[String]) -> Result<Features> {
    let feature = |name: &String| {
        let is_meant = |feature: &Feature| feature.to_string().eq_ignore_ascii_case(name);
        Features::all().iter().find(is_meant).with_context(|| {
            let all: Vec<_> = Features::all().iter().map(|feature| feature.to_string()).collect();
            format!("there is no feature {name:?}, only {}", all.join(", "))
        })
    };
    names.iter().map(feature).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_changes_its_preset() {
        let text = "\u{feff}# A phone\r\npreset = 'Minimal'\r\nspirv_version = 1.5\r\n\
            subgroup_sizes = [128, 64]\r\nwith = ['Demote', 'float64']\r\nwithout = ['float64']";
        let expected = Host {
            spirv_version: SpirvVersion::VULKAN_1_2,
            features: Feature::Demote.into(),
            subgroup_sizes: SubgroupSizes { min: 64, max: 128 },
        };
        assert_eq!(parse(text).unwrap(), expected);
        assert_eq!(parse("").unwrap(), Host::default());
        assert_eq!(parse("features = []\nspirv_version = '1.3'").unwrap(), Host::minimal());
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, complaint) in [
            ("\nsubgroups = [32]", "line 2: unknown field `subgroups`"),
            ("with = ['warp']", "no feature \"warp\", only float64"),
            ("subgroup_sizes = [48]", "powers of two"),
            ("spirv_version = 1.0", "SPIR-V 1.0 is older"),
            ("spirv_version = 15", "like 1.5"),
            ("preset = 'voodoo'", "not among default"),
        ] {
            let message = format!("{:#}", parse(text).unwrap_err());
            assert!(message.contains(complaint), "{message}");
        }
    }
}
