use shaderd_guest::{BindPoint, BindingRange, Host, Layout, SpirvVersion, SubgroupSizes};

use super::enums::{Numbered, feature_numbers, known_features, named};
use super::{InvalidField, Result, each, field, repeated, required};
use crate::v1;

impl From<&Host> for v1::Host {
    fn from(&Host { spirv_version, features, subgroup_sizes }: &Host) -> Self {
        Self {
            spirv_version: Some(v1::SpirvVersion {
                major_version: spirv_version.major.into(),
                minor_version: spirv_version.minor.into(),
            }),
            features: feature_numbers(features),
            subgroup_sizes: Some(subgroup_sizes.into()),
        }
    }
}

impl TryFrom<v1::Host> for Host {
    type Error = InvalidField;

    fn try_from(host: v1::Host) -> Result<Self> {
        let default = Self::default();
        Ok(Self {
            spirv_version: match host.spirv_version {
                Some(version) => field("spirv_version", version)?,
                None => default.spirv_version,
            },
            features: known_features(&host.features),
            subgroup_sizes: host.subgroup_sizes.map_or(default.subgroup_sizes, Into::into),
        })
    }
}

impl TryFrom<v1::SpirvVersion> for SpirvVersion {
    type Error = InvalidField;

    fn try_from(version: v1::SpirvVersion) -> Result<Self> {
        let v1::SpirvVersion { major_version: major, minor_version: minor } = version;
        match (major.try_into(), minor.try_into()) {
            (Ok(major), Ok(minor)) => Ok(Self { major, minor }),
            _ => Err(InvalidField::new(format!("{major}.{minor} is no version of SPIR-V"))),
        }
    }
}

impl From<SubgroupSizes> for v1::SubgroupSizes {
    fn from(sizes: SubgroupSizes) -> Self {
        Self { min_size: sizes.min, max_size: sizes.max }
    }
}

impl From<v1::SubgroupSizes> for SubgroupSizes {
    fn from(sizes: v1::SubgroupSizes) -> Self {
        Self { min: sizes.min_size, max: sizes.max_size }
    }
}

impl From<&Layout> for v1::Layout {
    fn from(Layout { ranges, private_data_offset }: &Layout) -> Self {
        Self { ranges: each(ranges), private_data_offset: *private_data_offset }
    }
}

impl TryFrom<v1::Layout> for Layout {
    type Error = InvalidField;

    fn try_from(v1::Layout { ranges, private_data_offset }: v1::Layout) -> Result<Self> {
        Ok(Self { ranges: repeated("ranges", ranges)?, private_data_offset })
    }
}

impl From<&BindingRange> for v1::BindingRange {
    fn from(&BindingRange { stage, ref first, count, target }: &BindingRange) -> Self {
        Self {
            stage: stage.number(),
            first: Some(first.into()),
            count,
            target: Some(target.into()),
        }
    }
}

impl TryFrom<v1::BindingRange> for BindingRange {
    type Error = InvalidField;

    fn try_from(range: v1::BindingRange) -> Result<Self> {
        Ok(Self {
            stage: named("stage", range.stage)?,
            first: required("first", range.first)?,
            count: range.count,
            target: range.target.unwrap_or_default().into(),
        })
    }
}

impl From<BindPoint> for v1::BindPoint {
    fn from(BindPoint { set, binding }: BindPoint) -> Self {
        Self { set, binding }
    }
}

impl From<v1::BindPoint> for BindPoint {
    fn from(v1::BindPoint { set, binding }: v1::BindPoint) -> Self {
        Self { set, binding }
    }
}
