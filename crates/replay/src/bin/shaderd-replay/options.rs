use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use shaderd_guest::Features;
use shaderd_replay::vulkan::Restrictions;

/// Runs conformance cases through the shaderd daemon and a Vulkan device, and checks the results.
///
/// It asks the daemon at SHADERD_SOCKET, and starts one if none is running. It prefers a discrete
/// GPU; the Vulkan loader's VK_DRIVER_FILES picks another driver.
#[derive(Debug, Parser)]
#[command(version)]
pub struct Options {
    /// Directories that hold a case.json, with programs/ and inputs/ three levels above
    #[arg(value_name = "CASE_DIR", required = true)]
    pub cases: Vec<PathBuf>,

    /// Keep every module, as DIR/TOOLCHAIN.CASE.STAGE.spv
    #[arg(long, value_name = "DIR")]
    pub spirv_out: Option<PathBuf>,

    /// Hide these features of the device, or `all` of them, to run the translator's fallbacks
    #[arg(long, value_name = "FEATURE", value_delimiter = ',', value_parser = parse_features)]
    pub without: Vec<Features>,

    /// Use the device as at most this version of Vulkan
    #[arg(long, value_name = "VERSION", default_value = "1.3", value_parser = ["1.1", "1.2", "1.3"])]
    pub vulkan: String,

    /// Fail a case that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = 1..=86_400)]
    pub timeout: i64,

    /// How many cases to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    /// Run one case for the parent process. `--spirv-out` is then the start of a file name.
    #[arg(long, hide = true)]
    pub child: bool,
}

impl Options {
    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.timeout.unsigned_abs())
    }

    pub fn restrictions(&self) -> Restrictions {
        let minor_version = match self.vulkan.as_str() {
            "1.1" => 1,
            "1.2" => 2,
            _ => 3,
        };
        Restrictions { hidden: self.without.iter().copied().sum(), minor_version }
    }
}

fn parse_features(text: &str) -> Result<Features, String> {
    let name = text.trim().to_ascii_lowercase().replace('-', "_");
    if name == "all" {
        return Ok(Features::all());
    }
    Features::all().iter().find(|feature| feature.to_string() == name).map(Into::into).ok_or_else(
        || {
            let names: Vec<_> = Features::all().iter().map(|feature| feature.to_string()).collect();
            format!("expected all, or any of {}", names.join(", "))
        },
    )
}

#[cfg(test)]
mod tests {
    use shaderd_guest::Feature;

    use super::*;

    fn hidden(list: &str) -> Option<Features> {
        let options = Options::try_parse_from(["shaderd-replay", "--without", list, "case"]);
        Some(options.ok()?.restrictions().hidden)
    }

    #[test]
    fn features_are_named_as_people_type_them() {
        assert_eq!(
            hidden("Demote, robust-buffers"),
            Some(Feature::Demote | Feature::RobustBuffers)
        );
        assert_eq!(hidden("all"), Some(Features::all()));
        assert_eq!(hidden("float65"), None);
    }
}
